//! `Float.floatToFloat16` and `float16ToFloat`, as arithmetic without branches, so that a loop of them can run in lanes.
//!
//! A half has 5 bits of exponent and 10 of fraction, and a `float` 8 and 23. So a normal number converts by a shift and a
//! change of bias. A subnormal half is a multiple of 2^-24, which floating-point arithmetic itself can scale and round.

use brolga_classfile::Kind;

use super::Builder;
use crate::ir::{Binary, Comparison, Constant, Op, Value};

/// How many more bits of fraction a `float` has.
const SHIFT: i32 = 13;
/// What a `float`'s exponent field exceeds a half's by, in its place.
const REBIAS: i32 = (127 - 15) << 23;
const HALF_INFINITY: i32 = 0x7c00;
const HALF_SIGN: i32 = 0x8000;
/// The least normal half, and the least power of two that is too large for one.
const LEAST_NORMAL: f32 = 1.0 / 16384.0;
const TOO_LARGE: f32 = 65536.0;

impl Builder<'_> {
    pub(super) fn half_to_float(&mut self, half: Value) -> Value {
        fired!("intrinsic/float16ToFloat");
        let magnitude = self.with_int(Binary::And, half, HALF_SIGN - 1);
        let shifted = self.with_int(Binary::Shl, magnitude, SHIFT);
        let normal = self.with_int(Binary::Add, shifted, REBIAS);
        let not_finite = self.with_int(Binary::Or, shifted, f32::INFINITY.to_bits() as i32);
        // The fraction is put under the least normal number's leading bit, which is then taken away again.
        let raised = self.with_int(Binary::Or, shifted, LEAST_NORMAL.to_bits() as i32);
        let subnormal = self.add_as_floats(raised, -LEAST_NORMAL);
        let finite = self.if_below(magnitude, 1 << 10, subnormal, normal);
        let bits = self.if_below(magnitude, HALF_INFINITY, finite, not_finite);
        let sign = self.with_int(Binary::And, half, HALF_SIGN);
        let sign = self.with_int(Binary::Shl, sign, 16);
        let bits = self.emitter.binary(Binary::Or, bits, sign);
        self.emit(Op::Reinterpret, &[bits], Kind::Float)
    }

    pub(super) fn float_to_half(&mut self, float: Value) -> Value {
        fired!("intrinsic/floatToFloat16");
        let bits = self.emit(Op::Reinterpret, &[float], Kind::Int);
        let magnitude = self.with_int(Binary::And, bits, i32::MAX);
        // Adding just under half of the last place rounds to nearest. Its own bit then sends a tie to the even side.
        let shifted = self.with_int(Binary::Ushr, magnitude, SHIFT);
        let is_odd = self.with_int(Binary::And, shifted, 1);
        let rounded = self.with_int(Binary::Add, magnitude, (1 << (SHIFT - 1)) - 1 - REBIAS);
        let rounded = self.emitter.binary(Binary::Add, rounded, is_odd);
        let normal = self.with_int(Binary::Shr, rounded, SHIFT);
        // The last place of 0.5 is 2^-24, so a sum with that has the multiple in its fraction.
        let sum = self.add_as_floats(magnitude, 0.5);
        let subnormal = self.with_int(Binary::Sub, sum, 0.5_f32.to_bits() as i32);
        // A NaN's fraction is folded into ten bits, so that it cannot become an infinity's.
        let mut nan = self.with_int(Binary::And, shifted, HALF_SIGN - 1);
        for (distance, mask) in [(4, 0x1ff), (0, 0xf)] {
            let part = self.with_int(Binary::Ushr, magnitude, distance);
            let part = self.with_int(Binary::And, part, mask);
            nan = self.emitter.binary(Binary::Or, nan, part);
        }
        let infinity = self.graph().int(HALF_INFINITY);
        let not_finite = self.if_below(magnitude, f32::INFINITY.to_bits() as i32 + 1, infinity, nan);
        let finite = self.if_below(magnitude, LEAST_NORMAL.to_bits() as i32, subnormal, normal);
        let half = self.if_below(magnitude, TOO_LARGE.to_bits() as i32, finite, not_finite);
        let sign = self.with_int(Binary::Shr, bits, 16);
        let sign = self.with_int(Binary::And, sign, -HALF_SIGN);
        self.emitter.binary(Binary::Or, half, sign)
    }

    /// The bits of the sum of `addend` and the `float` with these bits.
    fn add_as_floats(&mut self, bits: Value, addend: f32) -> Value {
        let float = self.emit(Op::Reinterpret, &[bits], Kind::Float);
        let addend = self.graph().constant(Constant::Float(addend.to_bits()));
        let sum = self.emitter.binary(Binary::Add, float, addend);
        self.emit(Op::Reinterpret, &[sum], Kind::Int)
    }

    fn if_below(&mut self, value: Value, limit: i32, then: Value, otherwise: Value) -> Value {
        let limit = self.graph().int(limit);
        let is_below = self.emit(Op::Compare(Comparison::Lt), &[value, limit], Kind::Int);
        self.emit(Op::Select, &[is_below, then, otherwise], Kind::Int)
    }
}
