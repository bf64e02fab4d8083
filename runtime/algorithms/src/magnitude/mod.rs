//! Arithmetic on unsigned numbers whose 32-bit digits come most significant first.
//!
//! The work is done on 64-bit limbs, least significant first. A product is made in *strips*: a few limbs of one factor
//! times all of the other. A strip is summed a column at a time, which keeps the running sum in three registers:
//!
//! ```text
//!                   x0·y4 x0·y3 x0·y2 x0·y1 x0·y0
//!             x1·y4 x1·y3 x1·y2 x1·y1 x1·y0
//!       x2·y4 x2·y3 x2·y2 x2·y1 x2·y0
//!       └── tail ─┘ └──── middle ───┘ └── head ─┘
//! ```
//!
//! The height is a constant, so the columns are unrolled. Columns of the whole product each have a different height, and
//! their loops cost as much as their multiplications.

#[cfg(target_arch = "x86_64")]
mod ifma;

use fearless_simd::Level;
use smallvec::{Array, SmallVec};

use crate::wide;

/// Numbers of up to 6000 bits need no allocation.
type Limbs = SmallVec<[u64; 96]>;
type Product = SmallVec<[u64; 256]>;

/// The rows in a strip. Those left over are strips of one.
const ROWS: usize = 4;

#[inline(always)]
fn join([high, low]: [u32; 2]) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline(always)]
fn split(limb: u64) -> [u32; 2] {
    [(limb >> 32) as u32, limb as u32]
}

/// Fills an empty vector with zeroes, faster than `resize` and in place.
#[inline(always)]
fn zeroes<A: Array<Item = u64>>(limbs: &mut SmallVec<A>, count: usize) -> &mut [u64] {
    if count > A::size() {
        limbs.grow(count);
    }
    // SAFETY: there is room for that many, and they are written first.
    unsafe {
        limbs.as_mut_ptr().write_bytes(0, count);
        limbs.set_len(count);
    }
    limbs
}

#[inline(always)]
fn read(digits: &[u32], limbs: &mut Limbs) {
    let (top, pairs) = digits.as_rchunks();
    let places = zeroes(limbs, pairs.len() + top.len());
    for (limb, &pair) in places.iter_mut().zip(pairs.iter().rev()) {
        *limb = join(pair);
    }
    if let &[digit] = top {
        places[pairs.len()] = digit.into();
    }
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
    low: u64,
    middle: u64,
    high: u64,
}

impl Column {
    /// Comes before the column's products, when the sum is too small to overflow.
    #[inline(always)]
    fn add_to_carries(&mut self, limb: u64) {
        let (low, carries) = self.low.overflowing_add(limb);
        (self.low, self.middle) = (low, self.middle.wrapping_add(carries.into()));
    }

    /// LLVM would save and restore each carry flag, which takes twice as long.
    #[cfg(target_arch = "x86_64")]
    #[inline(always)]
    fn add_product(&mut self, a: u64, b: u64) {
        // SAFETY: it changes only the flags and the registers that it names.
        unsafe {
            std::arch::asm!(
                "mul {a}",
                "add {low}, rax",
                "adc {middle}, rdx",
                "adc {high}, 0",
                a = in(reg) a,
                low = inout(reg) self.low,
                middle = inout(reg) self.middle,
                high = inout(reg) self.high,
                inout("rax") b => _,
                out("rdx") _,
                options(pure, nomem, nostack),
            );
        }
    }

    #[cfg(not(target_arch = "x86_64"))]
    #[inline(always)]
    fn add_product(&mut self, a: u64, b: u64) {
        let before = u128::from(self.middle) << 64 | u128::from(self.low);
        let (sum, carries) = before.overflowing_add(u128::from(a) * u128::from(b));
        *self = Column { low: sum as u64, middle: (sum >> 64) as u64, high: self.high.wrapping_add(carries.into()) };
    }

    /// Returns the column's limb, and moves on to the next.
    #[inline(always)]
    fn finish(&mut self) -> u64 {
        let limb = self.low;
        *self = Column { low: self.middle, middle: self.high, high: 0 };
        limb
    }
}

/// Adds `x` times `y` to `total`, and `carry` at the limb after the length of `y`. Returns the carry out of the limbs
/// that the product spans. `y` is no shorter than `x`.
///
/// If there is an `inverse`, then `x` is instead chosen to make the lowest limbs zero, as Montgomery's reduction does.
#[inline(always)]
fn add_strip<const HEIGHT: usize>(
    total: &mut [u64],
    mut x: [u64; HEIGHT],
    y: &[u64],
    inverse: Option<u64>,
    carry: u64,
) -> u64 {
    let (first, last): (&[u64; HEIGHT], &[u64; HEIGHT]) = y.first_chunk().zip(y.last_chunk()).expect("y is longer");
    let (head, rest) = total.split_at_mut(HEIGHT);
    let (middle, rest) = rest.split_at_mut(y.len() - HEIGHT);
    let mut column = Column::default();
    for (index, limb) in head.iter_mut().enumerate() {
        column.add_to_carries(*limb);
        for row in 0..index {
            column.add_product(x[row], first[index - row]);
        }
        if let Some(inverse) = inverse {
            x[index] = column.low.wrapping_mul(inverse);
        }
        column.add_product(x[index], first[0]);
        *limb = column.finish();
    }
    for (limb, window) in middle.iter_mut().zip(y[1..].array_windows::<HEIGHT>()) {
        column.add_to_carries(*limb);
        for row in 0..HEIGHT {
            column.add_product(x[row], window[HEIGHT - 1 - row]);
        }
        *limb = column.finish();
    }
    column.add_to_carries(carry);
    for (index, limb) in rest[..HEIGHT].iter_mut().enumerate() {
        column.add_to_carries(*limb);
        for row in index + 1..HEIGHT {
            column.add_product(x[row], last[HEIGHT + index - row]);
        }
        *limb = column.finish();
    }
    column.finish()
}

/// Evaluates `$body` for each strip of `$rows` rows, with its first row as `$at` and its height as the constant.
macro_rules! for_each_strip {
    ($rows:expr, |$at:ident, $HEIGHT:ident| $body:expr) => {
        for strip in 0..$rows / ROWS {
            const $HEIGHT: usize = ROWS;
            let $at = strip * ROWS;
            $body;
        }
        for $at in $rows / ROWS * ROWS..$rows {
            const $HEIGHT: usize = 1;
            $body;
        }
    };
}

#[inline(always)]
fn rows<const HEIGHT: usize>(limbs: &[u64], at: usize) -> [u64; HEIGHT] {
    *limbs[at..].first_chunk().expect("a strip is within its factor")
}

/// `product` starts as zeroes.
fn multiply(a: &[u64], b: &[u64], product: &mut [u64]) {
    let (x, y) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    for_each_strip!(x.len(), |at, HEIGHT| add_strip::<HEIGHT>(&mut product[at..], rows(x, at), y, None, 0));
}

/// Each strip multiplies its limbs by themselves and by twice the limbs above them, which nearly halves the work.
/// `product` starts as zeroes, and has one limb to spare.
fn square(a: &[u64], product: &mut [u64]) {
    let mut twice = Limbs::new();
    let (y, mut carry) = (zeroes(&mut twice, a.len() + 1), 0);
    for (doubled, &limb) in y.iter_mut().zip(a) {
        (*doubled, carry) = (limb << 1 | carry, limb >> 63);
    }
    y[a.len()] = carry;
    for_each_strip!(a.len(), |at, HEIGHT| {
        let x = rows::<HEIGHT>(a, at);
        y[at..at + HEIGHT].copy_from_slice(&x);
        // This bit came from the strip's own limbs.
        y[at + HEIGHT] &= !1;
        add_strip(&mut product[2 * at..], x, &y[at..], None, 0)
    });
}

/// Adds the multiple of `modulus` that clears the low half of `total`. Returns the carry out of the high half.
fn reduce(total: &mut [u64], modulus: &[u64], inverse: u64) -> u64 {
    let mut carry = 0;
    for_each_strip!(modulus.len(), |at, HEIGHT| {
        carry = add_strip(&mut total[at..], [0; HEIGHT], modulus, Some(inverse), carry)
    });
    carry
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

    /// Lends the product, which has `length` limbs, to `finish`.
    #[inline(always)]
    fn with_product(&self, length: usize, finish: impl FnOnce(&mut [u64])) {
        let mut limbs = Product::new();
        let limbs = zeroes(&mut limbs, length + 1);
        if self.b.is_empty() {
            square(&self.a, limbs)
        } else {
            multiply(&self.a, &self.b, limbs)
        }
        finish(&mut limbs[..length]);
    }

    /// `product` has as many digits as the factors together.
    pub fn multiply(&self, product: &mut [u32]) {
        self.with_product(product.len() / 2 + 1, |limbs| write(product, |index| limbs[index]));
    }

    /// The product divided by 2 to the power of the modulus's length in bits, modulo `modulus`.
    ///
    /// All have the same even number of digits, and the factors are less than the modulus. Its product with `inverse`
    /// is -1 modulo 2⁶⁴.
    pub fn montgomery(&self, modulus: &[u32], inverse: u64, product: &mut [u32]) {
        self.montgomery_at(Level::new(), modulus, inverse, product);
    }

    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables, reason = "there is one level"))]
    fn montgomery_at(&self, level: Level, modulus: &[u32], inverse: u64, product: &mut [u32]) {
        let mut limbs = Limbs::new();
        read(modulus, &mut limbs);
        let modulus = &limbs[..];
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = level.as_avx512()
            && ifma::LIMBS.contains(&modulus.len())
        {
            let mut result = Limbs::new();
            let result = zeroes(&mut result, modulus.len());
            let b = if self.b.is_empty() { &self.a } else { &self.b };
            let carry = ifma::montgomery(simd, [&self.a, b, modulus], inverse, result);
            return write_residue(product, result, carry, modulus);
        }
        self.with_product(2 * modulus.len(), |total| {
            let carry = reduce(total, modulus, inverse);
            write_residue(product, &total[modulus.len()..], carry, modulus);
        });
    }
}

/// Writes the remainder of a number that is less than twice the modulus. `carry` is its limb above the others.
#[inline(always)]
fn write_residue(digits: &mut [u32], limbs: &[u64], carry: u64, modulus: &[u64]) {
    let is_too_large = (carry != 0) | limbs.iter().rev().ge(modulus.iter().rev());
    let (mask, mut borrow) = (u64::from(is_too_large).wrapping_neg(), false);
    for (pair, (limb, subtrahend)) in digits.as_chunks_mut().0.iter_mut().rev().zip(limbs.iter().zip(modulus)) {
        let difference;
        (difference, borrow) = limb.borrowing_sub(subtrahend & mask, borrow);
        *pair = split(difference);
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
        for (a, b, seed) in (1..28).flat_map(|a| (1..28).flat_map(move |b| [(a, b, 0), (a, b, 77)])) {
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

    /// Montgomery's product, by halving once for each bit.
    fn montgomery_by_bits(a: &[u32], b: &[u32], modulus: &[u32]) -> Vec<u32> {
        let widen = |digits: &[u32]| [&[0], digits].concat();
        let (b, modulus, mut total) = (widen(b), widen(modulus), vec![0; a.len() + 1]);
        for bit in a.iter().rev().flat_map(|digit| (0..32).map(move |bit| digit >> bit & 1)) {
            accumulate::<false>(&mut total, &b, bit);
            let is_odd = total[a.len()] & 1;
            accumulate::<false>(&mut total, &modulus, is_odd);
            let source = widen(&total);
            shift_left(&mut total, &source, 31);
        }
        let is_too_large = total >= modulus;
        accumulate::<true>(&mut total, &modulus, is_too_large.into());
        total.split_off(1)
    }

    #[test]
    fn a_montgomery_product_is_the_one_made_bit_by_bit() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in (2..140).step_by(2).chain([192, 194, 196, 256, 260, 262, 512]) {
            for is_extreme in [false, true] {
                let mut digit = || if is_extreme && random.u8(..16) > 0 { !0 } else { random.u32(..) };
                let mut numbers = [(); 3].map(|()| (0..count).map(|_| digit()).collect::<Vec<u32>>());
                numbers.iter_mut().for_each(|number| number[count - 1] &= !1);
                numbers.sort();
                let [a, b, mut modulus] = numbers;
                modulus[count - 1] |= 1;
                let low = join(*modulus.last_chunk().unwrap());
                let inverse = (0..6).fold(1_u64, |x, _| x.wrapping_mul(2_u64.wrapping_sub(low.wrapping_mul(x))));
                for b in [&b, &a] {
                    let (mut factors, mut product) = (Factors::default(), vec![0; count]);
                    factors.read(&a, b);
                    let expected = montgomery_by_bits(&a, b, &modulus);
                    for level in crate::vectors::levels() {
                        factors.montgomery_at(level, &modulus, inverse.wrapping_neg(), &mut product);
                        assert_eq!(product, expected, "{count} digits at {level:?}");
                    }
                }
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
