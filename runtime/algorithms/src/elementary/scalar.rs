//! The functions of one number: each algorithm in a single lane, and the C library for the arguments it leaves out.

use super::{Function, Integer, Lanes, Real};

pub fn exp(x: f64) -> f64 {
    evaluate(Function::Exp, x, f64::exp)
}

pub fn log(x: f64) -> f64 {
    evaluate(Function::Log, x, f64::ln)
}

pub fn sin(x: f64) -> f64 {
    evaluate(Function::Sin, x, f64::sin)
}

pub fn cos(x: f64) -> f64 {
    evaluate(Function::Cos, x, f64::cos)
}

#[inline(always)]
fn evaluate(function: Function, x: f64, fallback: fn(f64) -> f64) -> f64 {
    let mut lane = OneLane { is_valid: true };
    let result = function.over(&mut lane, x);
    if lane.is_valid { result } else { call_rarely(fallback, x) }
}

/// Out of line, or the compiler may call the C library for every argument and select afterwards.
#[cold]
#[inline(never)]
fn call_rarely(fallback: fn(f64) -> f64, x: f64) -> f64 {
    fallback(x)
}

pub(super) struct OneLane {
    /// Whether every requirement so far has held.
    pub is_valid: bool,
}

impl Lanes for OneLane {
    type Word = f64;
    type Mask = bool;

    #[inline(always)]
    fn constant(&mut self, bits: u64) -> f64 {
        f64::from_bits(bits)
    }

    #[inline(always)]
    fn real(&mut self, op: Real, a: f64, b: f64) -> f64 {
        match op {
            Real::Add => a + b,
            Real::Sub => a - b,
            Real::Mul => a * b,
            Real::Div => a / b,
        }
    }

    #[inline(always)]
    fn integer(&mut self, op: Integer, a: f64, b: f64) -> f64 {
        let (a, b) = (a.to_bits(), b.to_bits());
        f64::from_bits(match op {
            Integer::Add => a.wrapping_add(b),
            Integer::Sub => a.wrapping_sub(b),
            Integer::And => a & b,
            Integer::Or => a | b,
            Integer::Xor => a ^ b,
        })
    }

    #[inline(always)]
    fn shift_left(&mut self, a: f64, distance: u32) -> f64 {
        f64::from_bits(a.to_bits() << distance)
    }

    #[inline(always)]
    fn shift_right(&mut self, a: f64, distance: u32) -> f64 {
        f64::from_bits(a.to_bits() >> distance)
    }

    #[inline(always)]
    fn less(&mut self, a: f64, b: f64) -> bool {
        a < b
    }

    #[inline(always)]
    fn select(&mut self, mask: bool, holds: f64, fails: f64) -> f64 {
        if mask { holds } else { fails }
    }

    #[inline(always)]
    fn require(&mut self, mask: bool) {
        self.is_valid &= mask;
    }

    #[inline(always)]
    fn choose(
        &mut self,
        mask: bool,
        holds: impl FnOnce(&mut Self) -> f64,
        fails: impl FnOnce(&mut Self) -> f64,
    ) -> f64 {
        if mask { holds(self) } else { fails(self) }
    }
}
