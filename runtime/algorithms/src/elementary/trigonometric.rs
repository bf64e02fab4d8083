//! The sine and cosine of a number below 2^20 in magnitude.
//!
//! Cody and Waite's reduction writes `|x| = k π/2 + r + low`, with `r` within about ±π/4 and `low` the part that does
//! not fit in `r`. It takes π/2 to 140 bits, so its error is about `k` times 2^-140. No argument comes nearer to a
//! multiple of π/2 than 2^-61, so even then the difference has 59 good bits. The last two bits of `k` choose the sign,
//! and one of
//!
//! ```text
//! sin(r + low) = r + SIXTH r³ + r³ S(r²) + low cos r
//! cos(r + low) = 1 - r²/2     + r⁴ C(r²) - low sin r
//! ```
//!
//! The second terms are too large to round. So `r` is split, and the head takes the term of its first few bits, which
//! is exact. The tail takes the difference.
//!
//! Before the last rounding the sine's error is below 0.05 ulp. The cosine's is below 0.13 ulp: 0.08 from evaluating
//! and adding the quartic term, which is below 0.016, 0.04 from taking `sin r` to be `r`, and 0.005 from the fit.
//!
//! At ±π/4 the next argument changes the result by at least 0.7 ulp, so it is monotonic. Towards an extremum that
//! change shrinks no faster than `r²`, and the error shrinks faster.

use std::f64::consts::FRAC_2_PI;

use super::arithmetic::{Arithmetic, ROUNDER, SIGN};
use super::{Integer, Lanes};

/// Below this, `k` has at most 20 bits.
pub const LIMIT: f64 = (1 << 20) as f64;

/// π/2 as a sum. Each part is what the earlier ones leave, rounded to a multiple of 2^-32, of 2^-53, of 2^-86, and to a
/// double. The first three have at most 33 bits, so their products with `k` are exact.
const HALF_PI: [f64; 4] = [1.5707963267341256, 6.077105485502443e-11, -4.9789962508669555e-17, 3.5215598651832e-27];

/// -1/6 to 14 bits, so that its product with the cube of 13 bits is exact. `S` makes up the difference.
const SIXTH: f64 = -10923.0 / 65536.0;
const HIGH_BITS: u32 = 13;

/// `(sin(r) - r) / r³ - SIXTH` as a function of `r²` on [0, 0.617].
const S: [f64; 7] = [
    5.086263020833345e-06,
    0.008333333333333331,
    -0.0001984126984126506,
    2.755731921933466e-06,
    -2.505210623088241e-08,
    1.6058531370931902e-10,
    -7.586682497157786e-13,
];

/// `(cos(r) - 1 + r²/2) / r⁴` as a function of `r²` on [0, 0.617].
const C: [f64; 6] = [
    0.041666666666666664,
    -0.0013888888888887395,
    2.480158729876295e-05,
    -2.755731727031051e-07,
    2.087614597263508e-09,
    -1.1382611119025631e-11,
];

#[inline(always)]
pub fn sin<L: Lanes>(lanes: &mut L, x: L::Word) -> L::Word {
    // The sign goes on last, since the sums would lose that of -0.0.
    let sign = lanes.with_bits(Integer::And, x, SIGN);
    let result = shifted_sine(lanes, x, 0.0);
    lanes.integer(Integer::Xor, result, sign)
}

#[inline(always)]
pub fn cos<L: Lanes>(lanes: &mut L, x: L::Word) -> L::Word {
    shifted_sine(lanes, x, 1.0)
}

/// `sin(|x| + quarter_turns π/2)`.
#[inline(always)]
fn shifted_sine<L: Lanes>(lanes: &mut L, x: L::Word, quarter_turns: f64) -> L::Word {
    let x = lanes.abs(x);
    let is_in_range = lanes.below(x, LIMIT);
    lanes.require(is_in_range);

    let quotient = lanes.times(x, FRAC_2_PI);
    let quadrant = lanes.plus(quotient, ROUNDER + quarter_turns);
    let k = lanes.plus(quadrant, -(ROUNDER + quarter_turns));
    let angle = reduce(lanes, x, k);

    // Only doubles can be compared, so the quadrant's last bit becomes the sign of 1.
    let parity = lanes.shift_left(quadrant, 63);
    let parity = lanes.with_bits(Integer::Or, parity, 1f64.to_bits());
    let is_odd = lanes.below(parity, 0.0);
    let result = lanes.choose(is_odd, |lanes| cosine(lanes, angle), |lanes| sine(lanes, angle));

    let half_turns = lanes.shift_left(quadrant, 62);
    let sign = lanes.with_bits(Integer::And, half_turns, SIGN);
    lanes.integer(Integer::Xor, result, sign)
}

/// The angle `r + low`, with what both series need.
#[derive(Clone, Copy)]
struct Reduced<Word> {
    r: Word,
    low: Word,
    /// `r²`, rounded.
    square: Word,
    /// The first [`HIGH_BITS`] of `r`.
    high: Word,
    /// `high²`, exactly.
    high_square: Word,
    /// `r - high`, exactly.
    difference: Word,
    /// `r + high`.
    sum: Word,
}

#[inline(always)]
fn reduce<L: Lanes>(lanes: &mut L, x: L::Word, k: L::Word) -> Reduced<L::Word> {
    // Unless `k` is 0, the first two differences are multiples of 2^-53 and less than 1, so they are exact.
    let part = lanes.times(k, HALF_PI[0]);
    let r = lanes.sub(x, part);
    let part = lanes.times(k, HALF_PI[1]);
    let r = lanes.sub(r, part);
    let part = lanes.times(k, -HALF_PI[2]);
    let (r, error) = lanes.fast_two_sum(r, part);
    let part = lanes.times(k, HALF_PI[3]);
    let low = lanes.sub(error, part);

    let high = lanes.truncate(r, HIGH_BITS);
    Reduced {
        r,
        low,
        square: lanes.mul(r, r),
        high,
        high_square: lanes.mul(high, high),
        difference: lanes.sub(r, high),
        sum: lanes.add(r, high),
    }
}

#[inline(always)]
fn sine<L: Lanes>(lanes: &mut L, angle: Reduced<L::Word>) -> L::Word {
    let Reduced { r, low, square, high, high_square, difference, sum } = angle;
    let term = lanes.times(high, SIXTH);
    let term = lanes.mul(term, high_square);
    let (head, error) = lanes.fast_two_sum(r, term);

    // r³ - high³ = (r - high) (r (r + high) + high²)
    let factor = lanes.mul(r, sum);
    let factor = lanes.add(factor, high_square);
    let missing = lanes.times(difference, SIXTH);
    let missing = lanes.mul(missing, factor);

    let slope = lanes.times(square, -0.5);
    let slope = lanes.plus(slope, 1.0);
    let shift = lanes.mul(low, slope);
    let correction = lanes.add(missing, shift);
    let correction = lanes.add(correction, error);

    let cube = lanes.mul(r, square);
    let series = lanes.polynomial(square, S);
    let rest = lanes.mul(cube, series);
    let tail = lanes.add(correction, rest);
    lanes.add(head, tail)
}

#[inline(always)]
fn cosine<L: Lanes>(lanes: &mut L, angle: Reduced<L::Word>) -> L::Word {
    let Reduced { r, low, square, high_square, difference, sum, .. } = angle;
    let one = lanes.number(1.0);
    let term = lanes.times(high_square, -0.5);
    let (head, error) = lanes.fast_two_sum(one, term);

    // r² - high² = (r - high) (r + high)
    let missing = lanes.times(difference, -0.5);
    let missing = lanes.mul(missing, sum);

    let shift = lanes.mul(low, r);
    let correction = lanes.sub(missing, shift);
    let correction = lanes.add(correction, error);

    let fourth_power = lanes.mul(square, square);
    let series = lanes.polynomial(square, C);
    let rest = lanes.mul(fourth_power, series);
    let tail = lanes.add(correction, rest);
    lanes.add(head, tail)
}
