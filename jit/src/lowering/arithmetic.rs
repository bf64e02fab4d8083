//! Operations on numbers, with Java's results at the edges.

use brolga_classfile::Kind;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::{Lowering, instructions, memory_type, register_type};
use crate::ir::{Binary, Op, Value};

impl Lowering<'_> {
    pub(super) fn arithmetic(&mut self, value: Value) -> clif::Value {
        let (node, of_type) = (&self.graph[value], self.type_of(value));
        let from = self.graph[node.args[0]].kind;
        let a = if node.op == Op::Select { self.condition(node.args[0]) } else { self.get(node.args[0]) };
        let [b, c] = [1, 2].map(|index| match node.args.get(index) {
            // The instruction itself can read this one from memory.
            Some(&arg) if let (Op::Binary(_), Some(constant)) = (node.op, self.graph.as_constant(arg)) => {
                self.constant(constant)
            }
            Some(&arg) => self.get(arg),
            None => a,
        });
        match node.op {
            Op::Binary(op) if from.is_float() => instructions::float_binary(self.ins(), op, a, b),
            Op::Binary(op @ (Binary::Div | Binary::Rem)) => self.divide(op, node, a, b),
            Op::Binary(Binary::Mul) if let Some(factor) = self.graph.as_integer(node.args[1]) => {
                self.multiply_by_constant(a, factor)
            }
            Op::Binary(Binary::Add)
                if let Some(sum) = self.hash_step(node.args[0], b).or_else(|| self.hash_step(node.args[1], a)) =>
            {
                sum
            }
            Op::Binary(Binary::And) if let Some(low) = self.unextended(a, node.args[1]) => {
                fired!("lowering/mask of an extension");
                self.ins().uextend(of_type, low)
            }
            Op::Binary(op) => instructions::integer_binary(self.ins(), op, a, b),
            Op::Unary(op) => instructions::unary(self.ins(), op, from.is_float(), a),
            Op::Convert(to) => self.convert(a, from, to),
            Op::Reinterpret => self.reinterpret(a, of_type),
            Op::Compare(comparison) => instructions::compare(self.ins(), comparison, from, a, b),
            Op::ThreeWay(unordered) => {
                let (less, greater) = match (from.is_float(), unordered < 0) {
                    (false, _) => {
                        fired!("lowering/lcmp");
                        (self.ins().icmp(IntCC::SignedLessThan, a, b), self.ins().icmp(IntCC::SignedGreaterThan, a, b))
                    }
                    (true, true) => {
                        fired!("lowering/fcmpl");
                        (
                            self.ins().fcmp(FloatCC::UnorderedOrLessThan, a, b),
                            self.ins().fcmp(FloatCC::GreaterThan, a, b),
                        )
                    }
                    (true, false) => {
                        fired!("lowering/fcmpg");
                        (
                            self.ins().fcmp(FloatCC::LessThan, a, b),
                            self.ins().fcmp(FloatCC::UnorderedOrGreaterThan, a, b),
                        )
                    }
                };
                let [less, greater] = [less, greater].map(|truth| self.ins().uextend(I32, truth));
                self.ins().isub(greater, less)
            }
            Op::Select => {
                fired!("lowering/select");
                self.ins().select(a, b, c)
            }
            Op::MulAdd => self.ins().fma(a, b, c),
            _ => unreachable!("not arithmetic"),
        }
    }

    pub(super) fn bits(&mut self, truths: &[Value]) -> clif::Value {
        let mut bits = self.integer(I64, 0);
        for (position, &truth) in (0..).zip(truths) {
            let truth = self.get(truth);
            let truth = self.ins().uextend(I64, truth);
            let bit = self.ins().ishl_imm_u(truth, position);
            bits = self.ins().bor(bits, bit);
        }
        bits
    }

    /// `31 * hash + next` as `32 * hash + (next - hash)`, which takes a step less from one hash to the next.
    fn hash_step(&mut self, product: Value, next: clif::Value) -> Option<clif::Value> {
        let graph = self.graph;
        let [hash, factor] = graph.operands(product, Op::Binary(Binary::Mul))?;
        let power = graph.as_integer(factor)?.checked_add(1).filter(|&power| power > 4 && power.count_ones() == 1)?;
        if !matches!(graph[hash].op, Op::Parameter | Op::Binary(Binary::Add)) {
            return None;
        }
        fired!("lowering/step of a hash");
        let hash = self.get(hash);
        let (shifted, rest) = (self.ins().ishl_imm_u(hash, i64::from(power.ilog2())), self.ins().isub(next, hash));
        Some(self.ins().iadd(shifted, rest))
    }

    /// The narrow value that `a` is the sign extension of, if `mask` keeps just its bits.
    fn unextended(&self, a: clif::Value, mask: Value) -> Option<clif::Value> {
        let low = self.operand(a, clif::Opcode::Sextend)?;
        (self.graph.as_integer(mask)? == (1 << self.builder.func.dfg.value_type(low).bits()) - 1).then_some(low)
    }

    fn convert(&mut self, a: clif::Value, from: Kind, to: Kind) -> clif::Value {
        let of_type = register_type(to);
        match (from.is_float(), to) {
            (true, Kind::Double) => self.ins().fpromote(of_type, a),
            (true, Kind::Float) => self.ins().fdemote(of_type, a),
            (true, _) => {
                fired!("lowering/saturating conversion");
                self.ins().fcvt_to_sint_sat(of_type, a)
            }
            (false, Kind::Float | Kind::Double) => self.ins().fcvt_from_sint(of_type, a),
            (false, Kind::Long) => self.ins().sextend(of_type, a),
            (false, _) => {
                let low = self.ins().ireduce(memory_type(to), a);
                self.unpacked(low, to)
            }
        }
    }
}
