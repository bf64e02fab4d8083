//! Arithmetic on unsigned numbers whose 32-bit digits come most significant first.
//!
//! The work is done on 64-bit limbs, least significant first. A product is made a column at a time, which keeps the
//! running sum in three registers.

use smallvec::{SmallVec, smallvec};

use crate::wide;

/// Numbers of up to 4096 bits need no allocation.
type Limbs = SmallVec<[u64; 64]>;

#[inline(always)]
fn join([high, low]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline(always)]
fn split(limb: u64) -> [u32; 2] {
    [(limb >> 32) as u32, limb as u32]
}

#[inline(always)]
fn read(digits: &[u32], limbs: &mut Limbs) {
    let (top, pairs) = digits.as_rchunks();
    limbs.extend(pairs.iter().rev().map(|&pair| join(pair)));
    limbs.extend(top.first().map(|&digit| digit.into()));
}

/// Fills `digits` with the limbs that `limb` gives for 0, 1 and so on.
#[inline(always)]
fn write(digits: &mut [u32], mut limb: impl FnMut(usize) -> u64) {
    let (top, pairs) = digits.as_rchunks_mut();
    let count = pairs.len();
    for index in 0..count + top.len() {
        let digits = split(limb(index));
        if index < count { pairs[count - 1 - index] = digits } else { top[0] = digits[1] }
    }
}

/// The sum of one column of a product, with the carries from those before it.
#[derive(Clone, Copy, Default)]
struct Column {
    low: u128,
    high: u64,
}

impl Column {
    #[inline(always)]
    fn add(&mut self, term: u128) {
        let (low, carries) = self.low.overflowing_add(term);
        *self = Column { low, high: self.high.wrapping_add(carries.into()) };
    }

    #[inline(always)]
    fn add_product(&mut self, a: u64, b: u64) {
        self.add(u128::from(a) * u128::from(b));
    }

    /// Adds each `a[i] * b[j]` for which `i + j` is `index`.
    #[inline(always)]
    fn add_products(&mut self, index: usize, a: &[u64], b: &[u64]) {
        let (a, b) = (&a[(index + 1).saturating_sub(b.len()).min(a.len())..], &b[..b.len().min(index + 1)]);
        a.iter().zip(b.iter().rev()).for_each(|(&a, &b)| self.add_product(a, b));
    }

    /// [`Self::add_products`] of `a` with itself, in half the multiplications.
    #[inline(always)]
    fn add_square(&mut self, index: usize, a: &[u64]) {
        let mut half = Column::default();
        half.add_products(index, &a[..index.div_ceil(2)], a);
        self.add(half.low << 1);
        self.high += half.high << 1 | (half.low >> 127) as u64;
        if index.is_multiple_of(2) {
            self.add_product(a[index / 2], a[index / 2]);
        }
    }

    /// Returns the column's limb, and moves on to the next.
    #[inline(always)]
    fn finish(&mut self) -> u64 {
        let limb = self.low as u64;
        *self = Column { low: self.low >> 64 | u128::from(self.high) << 64, high: 0 };
        limb
    }
}

/// One factor to square, or two to multiply. They are copies, so the product may overwrite the originals.
#[derive(Default)]
pub struct Factors {
    a: Limbs,
    /// Empty for a square.
    b: Limbs,
}

impl Factors {
    /// Neither is empty.
    #[inline(always)]
    pub fn read(&mut self, a: &[u32], b: &[u32]) {
        read(a, &mut self.a);
        if !std::ptr::eq(a, b) {
            read(b, &mut self.b);
        }
    }

    #[inline(always)]
    fn add_to(column: &mut Column, index: usize, a: &[u64], b: &[u64]) {
        if b.is_empty() { column.add_square(index, a) } else { column.add_products(index, a, b) }
    }

    /// `product` has as many digits as the factors together.
    pub fn multiply(&self, product: &mut [u32]) {
        let (mut column, a, b) = (Column::default(), &self.a[..], &self.b[..]);
        write(product, |index| {
            Self::add_to(&mut column, index, a, b);
            column.finish()
        });
    }

    /// The product divided by 2 to the power of the modulus's length in bits, modulo `modulus`.
    ///
    /// All have the same even number of digits, and the factors are less than the modulus. Its product with `inverse`
    /// is -1 modulo 2⁶⁴.
    pub fn montgomery(&self, modulus: &[u32], inverse: u64, product: &mut [u32]) {
        let (mut column, a, b, mut limbs) = (Column::default(), &self.a[..], &self.b[..], Limbs::new());
        read(modulus, &mut limbs);
        let (modulus, length) = (&limbs[..], limbs.len());
        // First the multiple of the modulus that clears the low half. The high half replaces it as it is used up.
        let mut result: Limbs = smallvec![0; length];
        let result = &mut result[..];
        for index in 0..length {
            Self::add_to(&mut column, index, a, b);
            column.add_products(index, &result[..index], modulus);
            result[index] = (column.low as u64).wrapping_mul(inverse);
            column.add_product(result[index], modulus[0]);
            column.finish();
        }
        for index in length..2 * length {
            Self::add_to(&mut column, index, a, b);
            column.add_products(index, result, modulus);
            result[index - length] = column.finish();
        }
        let is_too_large = column.finish() != 0 || result.iter().rev().ge(modulus.iter().rev());
        let (mask, mut borrow) = (u64::from(is_too_large).wrapping_neg(), false);
        write(product, |index| {
            let difference;
            (difference, borrow) = result[index].borrowing_sub(modulus[index] & mask, borrow);
            difference
        });
    }
}

/// Adds `factor` times `source` to `target`, which is as long, or subtracts it. Returns the carry or the borrow.
#[inline]
pub fn accumulate<const SUBTRACTS: bool>(target: &mut [u32], source: &[u32], factor: u32) -> u32 {
    let ((top, pairs), (source_top, source_pairs)) = (target.as_rchunks_mut(), source.as_rchunks());
    let step = |target: u64, source: u64, carry: u64| {
        let (low, high) = source.carrying_mul(factor.into(), carry);
        let (result, overflows) = if SUBTRACTS { target.overflowing_sub(low) } else { target.overflowing_add(low) };
        (result, high.wrapping_add(overflows.into()))
    };
    let mut carry = 0;
    for (target, &source) in pairs.iter_mut().rev().zip(source_pairs.iter().rev()) {
        let result;
        (result, carry) = step(join(*target), join(source), carry);
        *target = split(result);
    }
    let ([target], &[source]) = (top, source_top) else { return carry as u32 };
    let [high, low] = split(step((*target).into(), source.into(), carry).0);
    *target = low;
    if SUBTRACTS { high.wrapping_neg() } else { high }
}

/// Shifts left by 1 to 31 bits. `source` has one more digit than `target`, to supply the last bits.
pub fn shift_left(target: &mut [u32], source: &[u32], bits: u32) {
    wide!(for (target, (high, low)) in target.iter_mut().zip(source.iter().zip(&source[1..])) {
        *target = high.wrapping_shl(bits) | low.wrapping_shr(bits.wrapping_neg());
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn digits(count: usize, seed: u32) -> Vec<u32> {
        (1..=count as u32).map(|i| if seed == 0 { !0 } else { (i * seed).wrapping_mul(0x9e37_79b9) }).collect()
    }

    #[test]
    fn a_product_by_columns_is_the_product_by_rows() {
        for (a, b, seed) in (1..12).flat_map(|a| (1..12).flat_map(move |b| [(a, b, 0), (a, b, 77)])) {
            let (a, b) = (digits(a, seed), digits(b, 3 * seed));
            for b in [&b, &a] {
                let (mut by_rows, mut by_columns) = (vec![0; a.len() + b.len()], vec![1; a.len() + b.len()]);
                for (index, &digit) in a.iter().enumerate().rev() {
                    by_rows[index] = accumulate::<false>(&mut by_rows[index + 1..][..b.len()], b, digit);
                }
                let mut factors = Factors::default();
                factors.read(&a, b);
                factors.multiply(&mut by_columns);
                assert_eq!(by_columns, by_rows);
            }
        }
    }

    #[test]
    fn subtracting_undoes_adding() {
        for (count, seed) in (0..8).flat_map(|count| [(count, 0), (count, 5)]) {
            let (mut target, source) = (digits(count, seed), digits(count, 7 * seed));
            let carry = accumulate::<false>(&mut target, &source, !seed);
            assert_eq!((accumulate::<true>(&mut target, &source, !seed), target), (carry, digits(count, seed)));
        }
    }
}
