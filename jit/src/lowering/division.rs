//! Integer division and remainder. By a constant, they are a multiplication (Granlund and Montgomery, 1994).

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::{Lowering, Recent};
use crate::ir::{Binary, Node, Op, Value};

impl Lowering<'_> {
    /// `a` and `b` are the node's operands, lowered.
    pub(super) fn divide(&mut self, op: Binary, node: &Node, a: clif::Value, b: clif::Value) -> clif::Value {
        fired!("lowering", op);
        let Some(divisor) = self.graph.as_integer(node.args[1]).filter(|divisor| divisor.unsigned_abs() > 1) else {
            let is_quotient =
                |&it: &Value| self.graph[it].op == Op::Binary(Binary::Div) && self.graph[it].args == node.args;
            if op == Binary::Rem && !self.graph[node.block].nodes.iter().any(is_quotient) {
                return self.ins().srem(a, b);
            }
            let divide = |this: &mut Self| this.divide_by_variable(a, b, node.args[1]);
            let quotient = self.remembered(Recent::Division([node.args[0], node.args[1]]), divide);
            if op == Binary::Div {
                return quotient;
            }
            fired!("division/remainder from its quotient");
            let whole = self.ins().imul(quotient, b);
            return self.ins().isub(a, whole);
        };
        // Unlike the dividend's own range, the result's takes in the tests on the way here.
        let (magnitude, may_be_negative) = (divisor.unsigned_abs(), node.stamp.min < 0);
        let divide = |this: &mut Self| this.divide_by_constant(a, magnitude, may_be_negative);
        let quotient = self.remembered(Recent::Quotient(a, magnitude), divide);
        if op == Binary::Div {
            if divisor > 0 {
                return quotient;
            }
            fired!("division/by a negative constant");
            return self.ins().ineg(quotient);
        }
        fired!("division/remainder by a constant");
        let whole = self.multiply_by_constant(quotient, divisor.wrapping_abs());
        self.ins().isub(a, whole)
    }

    /// Cranelift's division traps on the most negative value divided by -1.
    fn divide_by_variable(&mut self, a: clif::Value, b: clif::Value, divisor: Value) -> clif::Value {
        if self.graph[divisor].stamp.min >= 0 {
            fired!("division/by what is not negative");
            return self.ins().sdiv(a, b);
        }
        fired!("division/by what may be -1");
        // A branch, unlike a select, adds nothing to the time until the quotient is there.
        let (negating, done) = (self.new_block(true), self.new_block(self.is_in_cold_block()));
        let (is_minus_one, of_type) = (self.ins().icmp_imm_s(IntCC::Equal, b, -1), self.type_of(divisor));
        let result = self.builder.append_block_param(done, of_type);
        self.continue_if(is_minus_one, false, negating);
        let quotient = self.ins().sdiv(a, b);
        self.jump(done, &[quotient]);
        self.switch_to(negating);
        let negated = self.ins().ineg(a);
        self.jump(done, &[negated]);
        self.switch_to(done);
        result
    }

    fn divide_by_constant(&mut self, a: clif::Value, divisor: u64, may_be_negative: bool) -> clif::Value {
        let of_type = self.builder.func.dfg.value_type(a);
        let (bits, log) = (i64::from(of_type.bits()), i64::from((divisor - 1).ilog2() + 1));
        let sign = self.ins().sshr_imm_u(a, bits - 1);
        if divisor.is_power_of_two() {
            fired!("division/by a power of two");
            let bias = self.ins().ushr_imm_u(if log == 1 { a } else { sign }, bits - log);
            let biased = self.ins().iadd(a, bias);
            return self.ins().sshr_imm_u(biased, log);
        }
        // It has as many bits as `a`, the highest set.
        let multiplier = self.integer(I64, ((1u128 << (bits + log - 1)) / u128::from(divisor) + 1) as i64);
        let floor = if of_type == I32 {
            fired!("division/int by a constant");
            let wide = if may_be_negative { self.ins().sextend(I64, a) } else { self.ins().uextend(I64, a) };
            let product = self.ins().imul(wide, multiplier);
            let shifted = self.ins().sshr_imm_u(product, bits + log - 1);
            self.ins().ireduce(I32, shifted)
        } else if may_be_negative {
            fired!("division/signed long by a constant");
            let high = self.ins().smulhi(a, multiplier);
            let high = self.ins().iadd(high, a);
            self.ins().sshr_imm_u(high, log - 1)
        } else {
            fired!("division/unsigned long by a constant");
            let high = self.ins().umulhi(a, multiplier);
            self.ins().ushr_imm_u(high, log - 1)
        };
        if may_be_negative { self.ins().isub(floor, sign) } else { floor }
    }

    /// A shift and an addition are quicker than a multiplication.
    pub(super) fn multiply_by_constant(&mut self, a: clif::Value, factor: i64) -> clif::Value {
        let of_type = self.builder.func.dfg.value_type(a);
        let power = |rest: &i64| {
            factor
                .checked_sub(*rest)
                .filter(|&power| power > 1 && power.count_ones() == 1 && power.ilog2() < of_type.bits())
        };
        let Some((rest, power)) = [0, 1, -1].iter().find_map(|rest| Some((rest, power(rest)?))) else {
            let factor = self.integer(of_type, factor);
            return self.ins().imul(a, factor);
        };
        let shifted = self.ins().ishl_imm_u(a, i64::from(power.ilog2()));
        match rest {
            0 => {
                fired!("lowering/times a power of two");
                shifted
            }
            1 => {
                fired!("lowering/times one more than a power");
                self.ins().iadd(a, shifted)
            }
            _ => {
                fired!("lowering/times one less than a power");
                self.ins().isub(shifted, a)
            }
        }
    }
}
