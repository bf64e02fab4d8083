//! The number-theoretic transforms of ML-KEM (FIPS 203 §4.3) and ML-DSA (FIPS 204 §7.5).
//!
//! A transform is a run of *layers*. In each, the 256 coefficients form 128 pairs that are `HALF` apart, and each pair goes
//! through a butterfly with a power of the ring's root of unity. The pairs are independent, so they are done 16 at a time,
//! with a table that repeats each power for as many pairs as use it.
//!
//! Products are Montgomery's, with signed results, and sums are not reduced. No branch or index depends on a coefficient.

use std::array::from_fn;

use crate::wide;

pub const DEGREE: usize = 256;
pub type Polynomial = [i32; DEGREE];

const PAIRS: usize = DEGREE / 2;
const LANES: usize = 16;

/// The integers modulo a prime, with a root of unity of order 2^(`LAYERS` + 1).
pub trait Ring {
    const MODULUS: i32;
    const ROOT: i64;
    const LAYERS: u32;
    /// A product is divided by 2 to this power.
    const RADIX_BITS: u32;
    /// The modulus's inverse, modulo the radix.
    const INVERSE: i32;

    fn product(a: i32, b: i32) -> i32;
}

pub struct Kem;
pub struct Dsa;

impl Ring for Kem {
    const MODULUS: i32 = 3329;
    const ROOT: i64 = 17;
    const LAYERS: u32 = 7;
    const RADIX_BITS: u32 = 20;
    const INVERSE: i32 = power(Self::MODULUS as i64, (1 << 19) - 1, 1 << 20) as i32;

    #[inline(always)]
    fn product(a: i32, b: i32) -> i32 {
        let (whole, spare) = (a.wrapping_mul(b), i32::BITS - Self::RADIX_BITS);
        let quotient = whole.wrapping_mul(Self::INVERSE << spare) >> spare;
        (whole >> Self::RADIX_BITS) - ((quotient * Self::MODULUS) >> Self::RADIX_BITS)
    }
}

impl Ring for Dsa {
    const MODULUS: i32 = 8_380_417;
    const ROOT: i64 = 1753;
    const LAYERS: u32 = 8;
    const RADIX_BITS: u32 = 32;
    const INVERSE: i32 = (Self::MODULUS as u32).wrapping_pow((1 << 31) - 1) as i32;

    #[inline(always)]
    fn product(a: i32, b: i32) -> i32 {
        let high_half = |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32;
        high_half(a, b).wrapping_sub(high_half(a.wrapping_mul(b).wrapping_mul(Self::INVERSE), Self::MODULUS))
    }
}

const fn power(mut base: i64, mut exponent: u32, modulus: i64) -> i64 {
    let mut result = 1;
    while exponent > 0 {
        if exponent & 1 != 0 {
            result = result * base % modulus;
        }
        (base, exponent) = (base * base % modulus, exponent >> 1);
    }
    result
}

/// The number times the radix, as the residue that is nearest to zero.
const fn in_montgomery_form<R: Ring>(number: i64) -> i32 {
    let residue = ((number << R::RADIX_BITS) % R::MODULUS as i64) as i32;
    if residue > R::MODULUS / 2 { residue - R::MODULUS } else { residue }
}

const fn bit_reversed<R: Ring>(index: usize) -> u32 {
    (index as u32).reverse_bits() >> (u32::BITS - R::LAYERS)
}

/// The factor for each pair of a layer. The inverse transform has them negated, and in the opposite order.
const fn factors<R: Ring>(half: usize, is_inverse: bool) -> [i32; PAIRS] {
    let (mut factors, mut pair, groups) = ([0; PAIRS], 0, PAIRS / half);
    while pair < PAIRS {
        let group = if is_inverse { groups - 1 - pair / half } else { pair / half };
        let factor = in_montgomery_form::<R>(power(R::ROOT, bit_reversed::<R>(groups + group), R::MODULUS as i64));
        factors[pair] = if is_inverse { -factor } else { factor };
        pair += 1;
    }
    factors
}

#[inline(always)]
fn layer<R: Ring, const HALF: usize, const IS_INVERSE: bool>(coefficients: &mut Polynomial) {
    let first_of = |pair: usize| pair / HALF * 2 * HALF + pair % HALF;
    for (run, factors) in const { &factors::<R>(HALF, IS_INVERSE) }.as_chunks::<LANES>().0.iter().enumerate() {
        let part = &mut coefficients[first_of(run * LANES)..][..first_of(LANES - 1) + HALF + 1];
        let (mut low, mut high) = ([0; LANES], [0; LANES]);
        for lane in 0..LANES {
            (low[lane], high[lane]) = (part[first_of(lane)], part[first_of(lane) + HALF]);
        }
        for lane in 0..LANES {
            let (a, b) = (low[lane], high[lane]);
            (low[lane], high[lane]) = if IS_INVERSE {
                (a.wrapping_add(b), R::product(a.wrapping_sub(b), factors[lane]))
            } else {
                let scaled = R::product(b, factors[lane]);
                (a.wrapping_add(scaled), a.wrapping_sub(scaled))
            };
        }
        for lane in 0..LANES {
            (part[first_of(lane)], part[first_of(lane) + HALF]) = (low[lane], high[lane]);
        }
    }
}

pub fn transform<R: Ring>(coefficients: &mut Polynomial) {
    wide!({
        layer::<R, 128, false>(coefficients);
        layer::<R, 64, false>(coefficients);
        layer::<R, 32, false>(coefficients);
        layer::<R, 16, false>(coefficients);
        layer::<R, 8, false>(coefficients);
        layer::<R, 4, false>(coefficients);
        layer::<R, 2, false>(coefficients);
        if R::LAYERS == 8 {
            layer::<R, 1, false>(coefficients);
        }
    })
}

/// Undoes [`transform`], but for a factor of 2 for each layer.
pub fn transform_back<R: Ring>(coefficients: &mut Polynomial) {
    wide!({
        if R::LAYERS == 8 {
            layer::<R, 1, true>(coefficients);
        }
        layer::<R, 2, true>(coefficients);
        layer::<R, 4, true>(coefficients);
        layer::<R, 8, true>(coefficients);
        layer::<R, 16, true>(coefficients);
        layer::<R, 32, true>(coefficients);
        layer::<R, 64, true>(coefficients);
        layer::<R, 128, true>(coefficients);
    })
}

/// Takes out the factor that [`transform_back`] leaves.
pub fn rescale<R: Ring>(coefficients: &mut Polynomial) {
    let factor = const { in_montgomery_form::<R>(power((R::MODULUS as i64 + 1) / 2, R::LAYERS, R::MODULUS as i64)) };
    wide!(for coefficient in coefficients {
        *coefficient = R::product(*coefficient, factor);
    })
}

/// The product of two of ML-KEM's transforms. Each pair of coefficients is a line, modulo X² less an odd power of the root.
pub fn multiply_lines(a: &[i16; DEGREE], b: &[i16; DEGREE]) -> [i16; DEGREE] {
    const SQUARES: [i32; PAIRS] = {
        let (mut squares, mut pair) = ([0; PAIRS], 0);
        while pair < PAIRS {
            let square = power(Kem::ROOT, 2 * bit_reversed::<Kem>(pair) + 1, Kem::MODULUS as i64);
            squares[pair] = in_montgomery_form::<Kem>(square);
            pair += 1;
        }
        squares
    };
    // A product with this makes up for the radix that another has been divided by.
    const RADIX: i32 = in_montgomery_form::<Kem>(1 << Kem::RADIX_BITS);
    wide!({
        let mut result = [0; DEGREE];
        for (pair, line) in result.as_chunks_mut::<2>().0.iter_mut().enumerate() {
            let [[a0, a1], [b0, b1]] = [a, b].map(|it| from_fn(|term| i32::from(it[2 * pair + term])));
            let constant = Kem::product(a0, b0) + Kem::product(Kem::product(a1, b1), SQUARES[pair]);
            let slope = Kem::product(a0, b1) + Kem::product(a1, b0);
            *line = [Kem::product(constant, RADIX) as i16, Kem::product(slope, RADIX) as i16];
        }
        result
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that the transforms turn `multiply` into the product modulo X^256 + 1.
    fn check_product<R: Ring>(multiply: impl Fn(Polynomial, Polynomial) -> Polynomial) {
        let (mut random, modulus) = (fastrand::Rng::with_seed(1), i64::from(R::MODULUS));
        let [mut a, mut b]: [Polynomial; 2] = from_fn(|_| from_fn(|_| random.i32(0..R::MODULUS)));
        let mut expected = [0; DEGREE];
        for (i, j) in (0..DEGREE).flat_map(|i| (0..DEGREE).map(move |j| (i, j))) {
            expected[(i + j) % DEGREE] += i64::from(a[i]) * i64::from(b[j]) * if i + j < DEGREE { 1 } else { -1 };
        }
        transform::<R>(&mut a);
        transform::<R>(&mut b);
        let mut product = multiply(a.map(|it| it % R::MODULUS), b.map(|it| it % R::MODULUS));
        transform_back::<R>(&mut product);
        rescale::<R>(&mut product);
        assert_eq!(product.map(|it| i64::from(it).rem_euclid(modulus)), expected.map(|it| it.rem_euclid(modulus)));
    }

    #[test]
    fn transforms_multiply_polynomials() {
        check_product::<Kem>(|a, b| multiply_lines(&a.map(|it| it as i16), &b.map(|it| it as i16)).map(i32::from));
        let product = |a: i32, b: i32| (i64::from(a) * i64::from(b) % i64::from(Dsa::MODULUS)) as i32;
        check_product::<Dsa>(|a, b| from_fn(|index| product(a[index], b[index])));
    }
}
