//! Cranelift's instruction for each of the graph's operations, on scalars or on the lanes of a vector.

use brolga_classfile::Kind;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::FuncInstBuilder;
use strum::VariantArray;

use crate::ir::{Binary, Comparison, Unary};

cases!("lowering", Binary::VARIANTS);
cases!("lowering", Unary::VARIANTS);
cases!("lowering", Comparison::VARIANTS);

pub fn float_binary(ins: FuncInstBuilder, op: Binary, a: Value, b: Value) -> Value {
    match op {
        Binary::Add => ins.fadd(a, b),
        Binary::Sub => ins.fsub(a, b),
        Binary::Mul => ins.fmul(a, b),
        Binary::Div => ins.fdiv(a, b),
        Binary::Min => ins.fmin(a, b),
        Binary::Max => ins.fmax(a, b),
        _ => unreachable!("not an operation on floating point"),
    }
}

pub fn integer_binary(ins: FuncInstBuilder, op: Binary, a: Value, b: Value) -> Value {
    fired!("lowering", op);
    match op {
        Binary::Add => ins.iadd(a, b),
        Binary::Sub => ins.isub(a, b),
        Binary::Mul => ins.imul(a, b),
        Binary::Div | Binary::Rem => unreachable!("division has a case of its own"),
        Binary::Shl => ins.ishl(a, b),
        Binary::Shr => ins.sshr(a, b),
        Binary::Ushr => ins.ushr(a, b),
        Binary::And => ins.band(a, b),
        Binary::Or => ins.bor(a, b),
        Binary::Xor => ins.bxor(a, b),
        Binary::Min => ins.smin(a, b),
        Binary::Max => ins.smax(a, b),
        Binary::RotateLeft => ins.rotl(a, b),
        Binary::MulHigh => ins.smulhi(a, b),
        Binary::UnsignedMulHigh => ins.umulhi(a, b),
    }
}

pub fn unary(ins: FuncInstBuilder, op: Unary, is_float: bool, a: Value) -> Value {
    fired!("lowering", op);
    match op {
        Unary::Neg if is_float => ins.fneg(a),
        Unary::Neg => ins.ineg(a),
        Unary::Abs if is_float => ins.fabs(a),
        Unary::Abs => ins.iabs(a),
        Unary::Sqrt => ins.sqrt(a),
        Unary::Floor => ins.floor(a),
        Unary::Ceil => ins.ceil(a),
        Unary::Rint => ins.nearest(a),
        Unary::BitCount => ins.popcnt(a),
        Unary::LeadingZeros => ins.clz(a),
        Unary::TrailingZeros => ins.ctz(a),
        Unary::ReverseBytes => ins.bswap(a),
    }
}

pub fn integer_condition(comparison: Comparison) -> IntCC {
    match comparison {
        Comparison::Eq => IntCC::Equal,
        Comparison::Lt => IntCC::SignedLessThan,
        Comparison::Le => IntCC::SignedLessThanOrEqual,
        Comparison::Below => IntCC::UnsignedLessThan,
    }
}

pub fn compare(ins: FuncInstBuilder, comparison: Comparison, kind: Kind, a: Value, b: Value) -> Value {
    fired!("lowering", comparison);
    match comparison {
        _ if !kind.is_float() => ins.icmp(integer_condition(comparison), a, b),
        Comparison::Eq => ins.fcmp(FloatCC::Equal, a, b),
        Comparison::Le => ins.fcmp(FloatCC::LessThanOrEqual, a, b),
        Comparison::Lt | Comparison::Below => ins.fcmp(FloatCC::LessThan, a, b),
    }
}
