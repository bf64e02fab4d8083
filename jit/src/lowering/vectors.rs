//! The operations that move values into, out of and between the lanes of vectors.

use cranelift_codegen::ir::types::I8X16;
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::Lowering;
use crate::ir::{Op, Value};

impl Lowering<'_> {
    pub(super) fn rearrange(&mut self, value: Value) -> clif::Value {
        let (node, of_type) = (&self.graph[value], self.type_of(value));
        let args: Vec<_> = node.args.iter().map(|&arg| self.get(arg)).collect();
        match node.op {
            Op::Splat => {
                let is_wider = self.type_of(node.args[0]) != of_type.lane_type();
                let lane = if is_wider { self.ins().ireduce(of_type.lane_type(), args[0]) } else { args[0] };
                self.ins().splat(of_type, lane)
            }
            Op::Lane(lane) => {
                fired!("vectorization/lane");
                self.ins().extractlane(args[0], lane)
            }
            Op::Ramp { first, step } => {
                fired!("vectorization/ramp");
                let bytes = (0..4).flat_map(|lane| (first + lane * step).to_le_bytes());
                let constant = self.builder.func.dfg.constants.insert(bytes.collect());
                self.ins().vconst(of_type, constant)
            }
            Op::Widen { is_upper_half: false, is_signed: true } => self.ins().swiden_low(args[0]),
            Op::Widen { is_upper_half: true, is_signed: true } => {
                fired!("vectorization/signed widening");
                self.ins().swiden_high(args[0])
            }
            Op::Widen { is_upper_half: false, is_signed: false } => self.ins().uwiden_low(args[0]),
            Op::Widen { is_upper_half: true, is_signed: false } => {
                fired!("vectorization/unsigned widening");
                self.ins().uwiden_high(args[0])
            }
            _ => {
                fired!("vectorization/pack");
                let width = node.kind.bytes() as u8;
                let bytes = (0..32u8).filter(|byte| (byte / width).is_multiple_of(2));
                let mask = self.builder.func.dfg.immediates.push(bytes.collect());
                let [low, high] = [args[0], args[1]].map(|half| self.reinterpret(half, I8X16));
                let packed = self.ins().shuffle(low, high, mask);
                self.reinterpret(packed, of_type)
            }
        }
    }
}
