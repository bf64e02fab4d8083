//! The natural logarithm of a positive normal number.
//!
//! Write `x = 2^k m` with `m` between √½ and √2. Let `f = m - 1`, which is exact, and `s = f / (2 + f)`, which is
//! within ±0.1716. Then
//!
//! ```text
//! log x = k ln 2 + 2 atanh s = k ln 2 + 2s + s³ P(s²)
//! ```
//!
//! The rounding of the division alone could cost more than an ulp. So the head takes only the first 26 bits of `s`, and
//! the rest comes from the division's remainder.
//!
//! Before the last rounding the error is below 0.1 ulp: 0.07 from evaluating and adding the cubic term, which is below
//! 0.0035, and 0.03 from the fit. That is less than 2^-57, and the next argument changes the result by at least 2^-53,
//! so it is monotonic.

use std::f64::consts::FRAC_1_SQRT_2;

use super::arithmetic::{Arithmetic, EXPONENT_BIAS, FRACTION_BITS, ROUNDER};
use super::{Integer, LN_2_HIGH, LN_2_LOW, Lanes, Real};

/// `(2 atanh(s) - 2s) / s³` as a function of `s²` on [0, 0.02944].
const P: [f64; 7] = [
    0.666666666666667,
    0.3999999999989945,
    0.28571428626001427,
    0.22222211130560726,
    0.18182889433757515,
    0.15331711346672997,
    0.14616576421644387,
];

#[inline(always)]
pub fn log<L: Lanes>(lanes: &mut L, x: L::Word) -> L::Word {
    let largest_subnormal = lanes.constant(f64::MIN_POSITIVE.to_bits() - 1);
    let is_large_enough = lanes.less(largest_subnormal, x);
    lanes.require(is_large_enough);
    let is_finite = lanes.below(x, f64::INFINITY);
    lanes.require(is_finite);

    let (k, m) = decompose(lanes, x);
    let f = lanes.plus(m, -1.0);
    let divisor = lanes.plus(m, 1.0);
    let s = lanes.real(Real::Div, f, divisor);
    let (twice_high, twice_low) = refine_quotient(lanes, f, s);

    let k_high = lanes.times(k, LN_2_HIGH);
    let k_low = lanes.times(k, LN_2_LOW);
    let (head, error) = lanes.fast_two_sum(k_high, twice_high);
    let correction = lanes.add(error, k_low);
    let correction = lanes.add(correction, twice_low);

    let square = lanes.mul(s, s);
    let cube = lanes.mul(s, square);
    let series = lanes.polynomial(square, P);
    let rest = lanes.mul(cube, series);
    let tail = lanes.add(correction, rest);
    lanes.add(head, tail)
}

/// `k` and `m`, both as doubles.
#[inline(always)]
fn decompose<L: Lanes>(lanes: &mut L, x: L::Word) -> (L::Word, L::Word) {
    // This carries into the exponent just when the significand is √2 or more.
    let least = FRAC_1_SQRT_2.to_bits();
    let carried = lanes.with_bits(Integer::Add, x, 1f64.to_bits() - least);
    let fraction = lanes.with_bits(Integer::And, carried, (1 << FRACTION_BITS) - 1);
    let m = lanes.with_bits(Integer::Add, fraction, least);

    let exponent = lanes.shift_right(carried, FRACTION_BITS);
    let exponent = lanes.with_bits(Integer::Or, exponent, ROUNDER.to_bits());
    (lanes.plus(exponent, -(ROUNDER + EXPONENT_BIAS)), m)
}

/// `2f / (2 + f)` in two parts, to about 75 bits, given the rounded `s`.
#[inline(always)]
fn refine_quotient<L: Lanes>(lanes: &mut L, f: L::Word, s: L::Word) -> (L::Word, L::Word) {
    let high = lanes.truncate(s, 26);
    let twice_high = lanes.add(high, high);

    // The remainder is `f - high (2 + f)`. Splitting `f` makes the products exact.
    let f_high = lanes.truncate(f, 26);
    let f_low = lanes.sub(f, f_high);
    let product_high = lanes.mul(high, f_high);
    let product_low = lanes.mul(high, f_low);
    let remainder = lanes.sub(f, twice_high);
    let remainder = lanes.sub(remainder, product_high);
    let remainder = lanes.sub(remainder, product_low);

    // `2 / (2 + f)` is `1 - s`, which saves a second division.
    let one = lanes.number(1.0);
    let reciprocal = lanes.sub(one, s);
    (twice_high, lanes.mul(remainder, reciprocal))
}
