//! Floating-point building blocks, made of the operations of [`Lanes`].

use super::{Integer, Lanes, Real};

pub const SIGN: u64 = 1 << 63;
pub const FRACTION_BITS: u32 = 52;
pub const EXPONENT_BIAS: f64 = 1023.0;

/// 1.5 * 2^52. Doubles near it are one apart, so adding it rounds a number to an integer, and leaves that integer in
/// the low bits of the sum, in two's complement.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

pub trait Arithmetic: Lanes {
    #[inline(always)]
    fn number(&mut self, value: f64) -> Self::Word {
        self.constant(value.to_bits())
    }

    #[inline(always)]
    fn add(&mut self, a: Self::Word, b: Self::Word) -> Self::Word {
        self.real(Real::Add, a, b)
    }

    #[inline(always)]
    fn sub(&mut self, a: Self::Word, b: Self::Word) -> Self::Word {
        self.real(Real::Sub, a, b)
    }

    #[inline(always)]
    fn mul(&mut self, a: Self::Word, b: Self::Word) -> Self::Word {
        self.real(Real::Mul, a, b)
    }

    #[inline(always)]
    fn plus(&mut self, a: Self::Word, addend: f64) -> Self::Word {
        let addend = self.number(addend);
        self.add(a, addend)
    }

    #[inline(always)]
    fn times(&mut self, a: Self::Word, factor: f64) -> Self::Word {
        let factor = self.number(factor);
        self.mul(a, factor)
    }

    #[inline(always)]
    fn below(&mut self, a: Self::Word, limit: f64) -> Self::Mask {
        let limit = self.number(limit);
        self.less(a, limit)
    }

    #[inline(always)]
    fn with_bits(&mut self, op: Integer, a: Self::Word, bits: u64) -> Self::Word {
        let bits = self.constant(bits);
        self.integer(op, a, bits)
    }

    #[inline(always)]
    fn abs(&mut self, a: Self::Word) -> Self::Word {
        self.with_bits(Integer::And, a, !SIGN)
    }

    /// The first `bits` significant bits of `a`. A product is exact if its factors have at most 53 between them.
    #[inline(always)]
    fn truncate(&mut self, a: Self::Word, bits: u32) -> Self::Word {
        self.with_bits(Integer::And, a, u64::MAX << (f64::MANTISSA_DIGITS - bits))
    }

    /// Dekker's Fast2Sum: the rounded sum and its exact error. `a` must be a multiple of the ulp of `b`, as it is if
    /// it is zero or the larger in magnitude.
    #[inline(always)]
    fn fast_two_sum(&mut self, a: Self::Word, b: Self::Word) -> (Self::Word, Self::Word) {
        let sum = self.add(a, b);
        let taken = self.sub(a, sum);
        (sum, self.add(taken, b))
    }

    /// A polynomial in `x`, constant term first, by Estrin's scheme. Each round joins neighbouring terms and squares
    /// the variable, so the longest chain of dependent operations grows with the logarithm of the degree.
    #[inline(always)]
    fn polynomial<const N: usize>(&mut self, x: Self::Word, coefficients: [f64; N]) -> Self::Word {
        let mut terms = [x; N];
        for i in 0..N {
            terms[i] = self.number(coefficients[i]);
        }
        let mut power = x;
        for round in 0..N.next_power_of_two().ilog2() {
            if round > 0 {
                power = self.mul(power, power);
            }
            let distance = 1 << round;
            // Constant bounds let the compiler unroll this completely.
            for i in 0..N {
                if i % (2 * distance) == 0 && i + distance < N {
                    let upper = self.mul(terms[i + distance], power);
                    terms[i] = self.add(terms[i], upper);
                }
            }
        }
        terms[0]
    }
}

impl<L: Lanes> Arithmetic for L {}
