//! A [coverage point](crate::coverage) for each instruction that a target has for the vector form, by the kind of its lanes.

use brolga_classfile::Kind::{self, *};

use super::Target;
use super::form::{Address, Op, Program};
use crate::coverage::pairs;
use crate::ir::{Binary, Comparison, Unary};

cases!("lanes", all());

/// Comes when the program is turned into machine code.
pub fn record(program: &Program) {
    for inst in &program.code {
        fired!("lanes", (program.target, name(inst.op)));
    }
}

fn name(op: Op) -> String {
    match op {
        Op::LoadLanes(elements, lanes, _) => format!("load {elements:?} as {lanes:?}"),
        Op::StoreLanes(elements, lanes, _) => format!("store {elements:?} from {lanes:?}"),
        Op::Widen(from, to, _) => format!("Widen {from:?} {to:?}"),
        Op::Interleave(lanes, _) => format!("Interleave {lanes:?}"),
        Op::Gather(_) => "Gather".into(),
        Op::Permute(_) => "Permute".into(),
        _ => format!("{op:?}").replace('(', " "),
    }
}

fn all() -> Vec<(Target, String)> {
    let mut cases = Vec::new();
    for target in [Target::Portable, Target::Avx2, Target::Avx512] {
        if Some(target) <= Target::widest() {
            cases.extend(operations().into_iter().filter(|&op| target.has(op)).map(|op| (target, name(op))));
            // Whether the portable target has these is known only once there is a VM.
            if target > Target::Portable {
                cases.extend([Float, Double].map(|lanes| (target, name(Op::MulAdd(lanes)))));
            }
        }
    }
    cases
}

/// Those that the translation asks for, of a target that has them.
fn operations() -> Vec<Op> {
    use Binary::*;
    use Unary::*;
    const INTEGERS: &[Kind] = &[Int, Long];
    const REALS: &[Kind] = &[Float, Double];
    let mut ops = vec![Op::Gather(0), Op::Permute(0), Op::Cast(Int, Float), Op::Cast(Float, Int)];
    ops.extend([Op::Cast(Long, Double), Op::Cast(Double, Long)]);
    ops.extend([(Int, Long), (Int, Double), (Float, Double), (Reference, Long)].map(|(a, b)| Op::Widen(a, b, false)));
    ops.extend([(Long, Int), (Long, Float), (Double, Int), (Double, Float)].map(|(a, b)| Op::Narrow(a, b)));
    ops.extend([Int, Long].map(|lanes| Op::Interleave(lanes, false)));
    ops.extend([Int, Long].map(Op::Blend));
    ops.extend([And, Or, Xor].map(|op| Op::Lanewise(op, Int)));
    let lanewise = pairs(&[Add, Sub, Mul, Div, Min, Max, Shl, Shr, Ushr], &[Byte, Short, Int, Long, Float, Double]);
    ops.extend(lanewise.map(|(op, lanes)| Op::Lanewise(op, lanes)));
    ops.extend(pairs(&[Shl, Shr, Ushr], INTEGERS).map(|(op, lanes)| Op::Shift(op, lanes)));
    let unary = pairs(&[Abs, BitCount, LeadingZeros], INTEGERS).chain(pairs(&[Sqrt, Floor, Ceil, Rint], &[Double]));
    ops.extend(unary.chain([(Sqrt, Float)]).map(|(op, lanes)| Op::Unary(op, lanes)));
    let [integral, real] = [Comparison::Below, Comparison::Le].map(|own| [Comparison::Eq, Comparison::Lt, own]);
    ops.extend(pairs(&integral, INTEGERS).chain(pairs(&real, REALS)).map(|(test, lanes)| Op::Compare(test, lanes)));
    let address = Address { scale: 1, offset: 0 };
    let whole = [Byte, Char, Short, Int, Long, Float, Double].map(|elements| (elements, elements.widened()));
    for (elements, lanes) in whole.into_iter().chain([(Byte, Byte), (Short, Short)]) {
        ops.extend([Op::LoadLanes(elements, lanes, address), Op::StoreLanes(elements, lanes, address)]);
    }
    ops
}
