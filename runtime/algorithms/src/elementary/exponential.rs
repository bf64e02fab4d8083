//! The exponential, for every argument.
//!
//! With `k` the integer nearest to `x / ln 2`, let `r = x - k LN_2_HIGH`, which is exact and within ±0.3466, and
//! `low = k LN_2_LOW`, which is below 2^-33. Then
//!
//! ```text
//! exp x = 2^k (1 + r + r²/2 + r³ P(r)) (1 - low)
//! ```
//!
//! The head is `1 + r + r²/2`.
//!
//! Before the last rounding the error is below 0.08 ulp: 0.03 from rounding `r²`, 0.04 from evaluating and adding the
//! cubic term, which is below 0.008, and 0.005 from the fit. A subnormal result is rounded only once too.
//!
//! Where `k` is not 0, the next argument changes the result by at least 0.35 ulp, so it is monotonic. Where `k` is 0,
//! that change shrinks with `r`, but the error shrinks with `r²`.

use std::f64::consts::LOG2_E;

use super::arithmetic::{Arithmetic, EXPONENT_BIAS, FRACTION_BITS, ROUNDER};
use super::{Integer, LN_2_HIGH, LN_2_LOW, Lanes};

/// `(exp(r) - 1 - r - r²/2) / r³` on [-0.3466, 0.3466].
const P: [f64; 10] = [
    0.16666666666666669,
    0.041666666666666664,
    0.008333333333330063,
    0.0013888888888886552,
    0.00019841269863050506,
    2.4801587317142276e-05,
    2.7557268464831627e-06,
    2.7557282973002415e-07,
    2.510038319586702e-08,
    2.091123498804083e-09,
];

/// Arguments smaller than this in magnitude have normal results.
const ORDINARY: f64 = 708.0;
/// The first double above 1024 ln 2.
const FIRST_INFINITE: f64 = 709.7827128933841;
/// The first double above -1022 ln 2.
const FIRST_NORMAL: f64 = -708.3964185322641;
/// Results round to zero from -1075 ln 2 down. This is a little lower.
const VANISHING: f64 = -746.0;

#[inline(always)]
pub fn exp<L: Lanes>(lanes: &mut L, x: L::Word) -> L::Word {
    let quotient = lanes.times(x, LOG2_E);
    let rounded = lanes.plus(quotient, ROUNDER + EXPONENT_BIAS);
    let k = lanes.plus(rounded, -(ROUNDER + EXPONENT_BIAS));
    let high = lanes.times(k, LN_2_HIGH);
    let low = lanes.times(k, LN_2_LOW);
    let r = lanes.sub(x, high);
    let (head, tail) = exp_of_difference(lanes, r, low);
    let power = lanes.shift_left(rounded, FRACTION_BITS);

    let magnitude = lanes.abs(x);
    let is_ordinary = lanes.below(magnitude, ORDINARY);
    lanes.choose(
        is_ordinary,
        |lanes| {
            let sum = lanes.add(head, tail);
            lanes.mul(sum, power)
        },
        |lanes| scale_extreme(lanes, x, head, tail, power),
    )
}

/// `exp(r - low)` as a head and a tail.
#[inline(always)]
fn exp_of_difference<L: Lanes>(lanes: &mut L, r: L::Word, low: L::Word) -> (L::Word, L::Word) {
    let one = lanes.number(1.0);
    let square = lanes.mul(r, r);
    let half_square = lanes.times(square, 0.5);
    let linear = lanes.add(one, r);
    let head = lanes.add(linear, half_square);

    // Taking the terms back from the head, largest first, leaves the error of both additions.
    let error = lanes.sub(one, head);
    let error = lanes.add(error, r);
    let error = lanes.add(error, half_square);
    let excess = lanes.mul(head, low);
    let correction = lanes.sub(error, excess);

    // The factor `1 - low` joins the cube while the polynomial, which takes longer, is under way.
    let factor = lanes.sub(one, low);
    let factor = lanes.mul(factor, r);
    let cube = lanes.mul(factor, square);
    let series = lanes.polynomial(r, P);
    let rest = lanes.mul(cube, series);
    (head, lanes.add(correction, rest))
}

/// `2^k (head + tail)` where that may be subnormal, zero, infinite or NaN.
/// `power` has the bits of `2^k`, but they may have wrapped around, so it only serves as an integer.
#[inline(always)]
fn scale_extreme<L: Lanes>(lanes: &mut L, x: L::Word, head: L::Word, tail: L::Word, power: L::Word) -> L::Word {
    let exponent = lanes.with_bits(Integer::Sub, power, 1f64.to_bits());

    // Subnormals are as far apart as the doubles just above 2^-1022. So adding that number, scaled by 2^-k like the
    // head, rounds at the right place, and its bits can be subtracted afterwards. It also avoids multiplying into the
    // subnormals, which is very slow on many CPUs.
    let zero = lanes.number(0.0);
    let least_normal = lanes.number(f64::MIN_POSITIVE);
    let is_subnormal = lanes.below(x, FIRST_NORMAL);
    let bias = lanes.integer(Integer::Sub, least_normal, exponent);
    let adjustment = lanes.integer(Integer::Sub, zero, bias);
    let adjustment = lanes.select(is_subnormal, adjustment, exponent);
    let bias = lanes.select(is_subnormal, bias, zero);
    let (head, error) = lanes.fast_two_sum(bias, head);
    let tail = lanes.add(error, tail);
    let sum = lanes.add(head, tail);
    let result = lanes.integer(Integer::Add, sum, adjustment);

    let vanishes = lanes.below(x, VANISHING);
    let result = lanes.select(vanishes, zero, result);
    let is_finite = lanes.below(x, FIRST_INFINITE);
    let infinity_or_nan = lanes.plus(x, f64::INFINITY);
    lanes.select(is_finite, result, infinity_or_nan)
}
