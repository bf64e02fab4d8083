//! Java's conversions in lanes, and its division of integers, which no vector instruction does and `double`s can.
//!
//! The CPUs' conversions to an integer differ from Java's for NaN and for numbers that are too large. So NaN is
//! replaced by zero first, and the large numbers are clamped or blended in.
//!
//! A quotient of `int`s is computed in `double`s and truncated, which is exact. One of `long`s is only estimated so,
//! and then corrected by its remainder. Where a sequence covers only some operands, a group with any other is given up.

use brolga_classfile::Kind::{self, *};

use super::lanes::{Fallible, Group, Parts};
use crate::coverage::pairs;
use crate::ir::{Binary, Comparison, Unary};
use crate::loops::obstacle;
use crate::vector::form::Op;

/// Adding this to a whole number of less than [`EXACT`] leaves that in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
const EXACT: f64 = (1u64 << 51) as f64;

cases!("division in lanes", divisions());

fn divisions() -> impl Iterator<Item = (Binary, Kind, &'static str)> {
    let operations = pairs(&[Binary::Div, Binary::Rem], &[Int, Long]);
    operations.flat_map(|(op, lanes)| [(op, lanes, "by a reciprocal"), (op, lanes, "by lanes")])
}

impl Group {
    pub fn widen(&mut self, a: &Parts, from: Kind, to: Kind) -> Parts {
        a.iter()
            .flat_map(|&part| [false, true].map(|it| self.writer.vector(Op::Widen(from, to, it), &[part])))
            .collect()
    }

    pub fn narrow(&mut self, a: &Parts, from: Kind, to: Kind) -> Parts {
        a.chunks(2).map(|pair| self.writer.vector(Op::Narrow(from, to), pair)).collect()
    }

    /// Extends the low bits of each `int`.
    pub fn extend(&mut self, a: &Parts, from: Kind) -> Parts {
        let unused = 32 - 8 * from.bytes();
        if matches!(from, Char | Boolean) {
            return self.plain_with(Binary::And, Int, a, (u32::MAX >> unused).into());
        }
        let raised = self.shift_with(Binary::Shl, Int, a, unused);
        self.shift_with(Binary::Shr, Int, &raised, unused)
    }

    pub fn convert(&mut self, a: &Parts, from: Kind, to: Kind) -> Fallible<Parts> {
        Ok(match (from, to) {
            _ if from == to => a.clone(),
            (_, Byte | Char | Short) => {
                let ints = self.convert(a, from, Int)?;
                self.extend(&ints, to)
            }
            (Int, Long | Double) | (Float, Double) => self.widen(a, from, to),
            (Int, Float) => self.apply(Op::Cast(from, to), &[a]),
            (Long, Int) | (Double, Float) => self.narrow(a, from, to),
            (Long, Float) if self.target.has(Op::Narrow(from, to)) => self.narrow(a, from, to),
            (Long, Double) => self.long_to_double(a),
            (Float, Long) => {
                let doubles = self.widen(a, from, Double);
                self.convert(&doubles, Double, to)?
            }
            (Double, Int) => {
                let (number, greatest) = (self.without_nan(a, from), self.real(from, i32::MAX.into()));
                let clamped = self.plain(Binary::Min, from, &number, &greatest);
                self.narrow(&clamped, from, to)
            }
            (Double, Long) if !self.target.has(Op::Cast(from, to)) => {
                fired!("vectorization/double to long without an instruction");
                self.require_below(a, EXACT);
                self.small_to_long(a)
            }
            (Float, Int) | (Double, Long) => {
                let greatest = if to == Int { i32::MAX.into() } else { i64::MAX };
                let (number, limit) = (self.without_nan(a, from), self.real(from, greatest as f64));
                let (truncated, greatest) = (self.apply(Op::Cast(from, to), &[&number]), self.constant(to, greatest));
                let is_too_large = self.compare(Comparison::Le, from, &limit, a);
                self.blend(&is_too_large, to, &greatest, &truncated)
            }
            _ => return Err(obstacle::NO_INSTRUCTION),
        })
    }

    /// Zero in place of NaN.
    fn without_nan(&mut self, a: &Parts, lanes: Kind) -> Parts {
        let (is_number, zero) = (self.compare(Comparison::Eq, lanes, a, a), self.constant(lanes, 0));
        self.blend(&is_number, lanes, a, &zero)
    }

    /// Gives the group up unless the `double`s are smaller than this.
    fn require_below(&mut self, a: &Parts, limit: f64) {
        let (magnitude, limit) = (self.plain_with(Binary::And, Double, a, i64::MAX), self.real(Double, limit));
        let is_small = self.compare(Comparison::Lt, Double, &magnitude, &limit);
        self.require(&is_small, true);
    }

    /// Truncates `double`s of less than [`EXACT`].
    fn small_to_long(&mut self, a: &Parts) -> Parts {
        if self.target.has(Op::Cast(Double, Long)) {
            return self.apply(Op::Cast(Double, Long), &[a]);
        }
        let (sign, rounder) = (self.plain_with(Binary::And, Double, a, i64::MIN), self.real(Double, ROUNDER));
        let magnitude = self.plain(Binary::Xor, Double, a, &sign);
        let whole = self.apply(Op::Unary(Unary::Floor, Double), &[&magnitude]);
        let whole = self.plain(Binary::Or, Double, &whole, &sign);
        let shifted = self.plain(Binary::Add, Double, &whole, &rounder);
        self.plain(Binary::Sub, Long, &shifted, &rounder)
    }

    fn long_to_double(&mut self, a: &Parts) -> Parts {
        if self.target.has(Op::Cast(Long, Double)) {
            return self.apply(Op::Cast(Long, Double), &[a]);
        }
        // Each half becomes the fraction of a power of two. The upper one is made unsigned first. Taking away all that
        // was added is exact, so the only rounding is in the last sum.
        fired!("vectorization/long to double without an instruction");
        let [low_power, high_power] = [52, 84].map(|exponent| 2f64.powi(exponent));
        let low = self.plain_with(Binary::And, Long, a, u32::MAX.into());
        let low = self.plain_with(Binary::Or, Long, &low, low_power.to_bits() as i64);
        let high = self.shift_with(Binary::Ushr, Long, a, 32);
        let high = self.plain_with(Binary::Xor, Long, &high, high_power.to_bits() as i64 | 1 << 31);
        let added = self.real(Double, high_power + 2f64.powi(63) + low_power);
        let high = self.plain(Binary::Sub, Double, &high, &added);
        self.plain(Binary::Add, Double, &high, &low)
    }

    /// `Div` or `Rem` by a positive power of two.
    pub fn divide_by_power(&mut self, op: Binary, lanes: Kind, a: &Parts, divisor: i64) -> Parts {
        // Division rounds towards zero, so a negative dividend is raised by one less than the divisor.
        let zero = self.constant(lanes, 0);
        fired!("vectorization/division by a power of two");
        let (is_negative, raised) =
            (self.compare(Comparison::Lt, lanes, a, &zero), self.plain_with(Binary::Add, lanes, a, divisor - 1));
        let adjusted = self.blend(&is_negative, lanes, &raised, a);
        if op == Binary::Div {
            return self.shift_with(Binary::Shr, lanes, &adjusted, divisor.ilog2() as usize);
        }
        let whole = self.plain_with(Binary::And, lanes, &adjusted, -divisor);
        self.plain(Binary::Sub, lanes, a, &whole)
    }

    /// `Div` or `Rem`. `is_uniform` is about the divisor, whose reciprocal may then be computed before a loop.
    pub fn divide(&mut self, op: Binary, lanes: Kind, a: &Parts, b: &Parts, is_uniform: bool) -> Fallible<Parts> {
        fired!("division in lanes", (op, lanes, if is_uniform { "by a reciprocal" } else { "by lanes" }));
        let (dividend, divisor) = (self.convert(a, lanes, Double)?, self.convert(b, lanes, Double)?);
        let estimate = if is_uniform {
            // This is a little too large, so that a whole quotient is not missed. Any other quotient of `int`s is too far
            // from a whole number to reach it.
            let one = self.real(Double, if lanes == Int { 1.0 + 2f64.powi(-40) } else { 1.0 });
            let reciprocal = self.plain(Binary::Div, Double, &one, &divisor);
            self.plain(Binary::Mul, Double, &dividend, &reciprocal)
        } else {
            self.plain(Binary::Div, Double, &dividend, &divisor)
        };
        if lanes == Long {
            return self.correct_quotient(op, a, b, &estimate);
        }
        // The one quotient that does not fit, of the least `int` and -1, wraps around to the dividend.
        let (quotient, minus_one) = (self.narrow(&estimate, Double, Int), self.constant(Int, -1));
        let (is_negation, negated) =
            (self.compare(Comparison::Eq, Int, b, &minus_one), self.unary(Unary::Neg, Int, a)?);
        let quotient = self.blend(&is_negation, Int, &negated, &quotient);
        if op == Binary::Div {
            return Ok(quotient);
        }
        let whole = self.plain(Binary::Mul, Int, &quotient, b);
        Ok(self.plain(Binary::Sub, Int, a, &whole))
    }

    /// An estimate of a quotient of `long`s has had four roundings, so if it is below 2^49 it is off by one at most. The
    /// remainder, computed exactly, shows which way. The group is given up for a larger one, or a divisor that is
    /// negative or near overflow.
    fn correct_quotient(&mut self, op: Binary, a: &Parts, b: &Parts, estimate: &Parts) -> Fallible<Parts> {
        let (zero, limit) = (self.constant(Long, 0), self.constant(Long, 1 << 62));
        let is_in_range = self.compare(Comparison::Below, Long, b, &limit);
        self.require(&is_in_range, true);
        self.require_below(estimate, EXACT / 4.0);
        // The magnitudes are divided. That of the least `long` is itself, which is right modulo 2^64.
        let (is_negative, magnitude) = (self.compare(Comparison::Lt, Long, a, &zero), self.unary(Unary::Abs, Long, a)?);
        let estimate = self.plain_with(Binary::And, Double, estimate, i64::MAX);
        let quotient = self.small_to_long(&estimate);
        let whole = self.binary(Binary::Mul, Long, &quotient, b)?;
        let rest = self.plain(Binary::Sub, Long, &magnitude, &whole);
        let (is_high, is_right) =
            (self.compare(Comparison::Lt, Long, &rest, &zero), self.compare(Comparison::Lt, Long, &rest, b));
        let (result, step) = if op == Binary::Div { (quotient, self.constant(Long, -1)) } else { (rest, b.clone()) };
        let [if_high, if_low] = [Binary::Add, Binary::Sub].map(|op| self.plain(op, Long, &result, &step));
        let result = self.blend(&is_right, Long, &result, &if_low);
        let result = self.blend(&is_high, Long, &if_high, &result);
        let negated = self.unary(Unary::Neg, Long, &result)?;
        Ok(self.blend(&is_negative, Long, &negated, &result))
    }
}
