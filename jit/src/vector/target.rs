//! The widths of vector that routines are made for, and what each has an instruction for.

use std::sync::LazyLock;

use brolga_classfile::Kind;

use super::form::Op;
use crate::backend;
use crate::ir::{Binary, Comparison, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// Cranelift's 128 bits: SSE or NEON.
    Portable,
    Avx2,
    Avx512,
}

/// The first CPUs with AVX-512 slow down when it is used. They are the ones that cannot count bits in a vector.
fn widest_of_cpu() -> Option<Target> {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        if !has!("sse4.2") {
            return None;
        }
        if has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") {
            let has_avx512 = has!("avx512bw") && has!("avx512dq") && has!("avx512cd") && has!("avx512vl");
            return Some(if has_avx512 && has!("avx512vpopcntdq") { Target::Avx512 } else { Target::Avx2 });
        }
    }
    Some(Target::Portable)
}

impl Target {
    /// The widest that the CPU has.
    pub fn widest() -> Option<Target> {
        static OF_CPU: LazyLock<Option<Target>> = LazyLock::new(widest_of_cpu);
        *OF_CPU
    }

    /// The widest that has no more bytes than this.
    pub fn within(self, bytes: usize) -> Target {
        let narrower = [Target::Avx512, Target::Avx2].into_iter().find(|target| target.bytes() <= bytes);
        self.min(narrower.unwrap_or(Target::Portable))
    }

    pub fn bytes(self) -> usize {
        16 << self as usize
    }

    /// Whether a load or a store of such elements can take a mask.
    pub fn masks_accesses(self, elements: Kind) -> bool {
        self == Target::Avx512 || self == Target::Avx2 && elements.bytes() >= 4
    }

    pub fn has(self, op: Op) -> bool {
        use Binary::*;
        let (is_avx512, is_avx2) = (self == Target::Avx512, self == Target::Avx2);
        match op {
            Op::Lanewise(Add | Sub | And | Or | Xor, _) => true,
            Op::Lanewise(Mul, Kind::Short | Kind::Int) => true,
            Op::Lanewise(Mul | Div | Min | Max, Kind::Float | Kind::Double) | Op::Lanewise(Min | Max, Kind::Int) => {
                true
            }
            Op::Lanewise(Mul, Kind::Long) | Op::Shift(Shr, Kind::Long) => !is_avx2,
            Op::Lanewise(Min | Max | Shr, Kind::Long) => is_avx512,
            Op::Lanewise(Shl | Shr | Ushr, Kind::Int | Kind::Long) => self != Target::Portable,
            Op::Shift(Shl | Shr | Ushr, Kind::Int | Kind::Long) => true,
            Op::Unary(Unary::Abs, Kind::Int) | Op::Unary(Unary::Sqrt, _) => true,
            Op::Unary(Unary::Floor | Unary::Ceil | Unary::Rint, Kind::Double) => true,
            Op::Unary(Unary::Abs | Unary::BitCount | Unary::LeadingZeros, Kind::Int | Kind::Long) => is_avx512,
            Op::Compare(Comparison::Below, _) => is_avx512,
            Op::Cast(Kind::Long | Kind::Double, _) => !is_avx2,
            Op::Narrow(Kind::Long, Kind::Float) => is_avx512,
            Op::MulAdd(_) => self != Target::Portable || backend::has_fused_multiply_add(),
            Op::Lanewise(..) | Op::Shift(..) | Op::Unary(..) => false,
            _ => true,
        }
    }
}
