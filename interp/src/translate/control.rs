//! Translates the bytecodes that end a block. Blocks are laid out in the flow graph's order.
//!
//! Every edge that leads backwards passes through a `Loop`, which counts it. Every so many counts it *ticks*: it
//! polls for safepoints, and may enter compiled code.

use brolga_classfile::{Access, Condition, Instruction, Kind, Switch, descriptor};

use super::operands::Operand;
use super::{Cell, Translator, values};
use crate::machine::Operation::{self, *};
use crate::op::Op;

/// In the order of [`Condition`].
type Branches = [Operation; 6];
const INT: Branches = [IfEqInt, IfNeInt, IfLtInt, IfGeInt, IfGtInt, IfLeInt];
const INT_CONSTANT: Branches =
    [IfEqIntConstant, IfNeIntConstant, IfLtIntConstant, IfGeIntConstant, IfGtIntConstant, IfLeIntConstant];
const LONG: Branches = [IfEqLong, IfNeLong, IfLtLong, IfGeLong, IfGtLong, IfLeLong];
const LONG_CONSTANT: Branches =
    [IfEqLongConstant, IfNeLongConstant, IfLtLongConstant, IfGeLongConstant, IfGtLongConstant, IfLeLongConstant];
/// These treat unordered operands as `fcmpg` does: as if the left were greater.
const FLOAT: Branches = [IfEqFloat, IfNeFloat, IfLtFloat, IfGeFloat, IfGtFloat, IfLeFloat];
const DOUBLE: Branches = [IfEqDouble, IfNeDouble, IfLtDouble, IfGeDouble, IfGtDouble, IfLeDouble];

impl Translator<'_> {
    /// Translates `instruction` if it ends the block.
    pub(super) fn control(&mut self, instruction: &Instruction) -> bool {
        match *instruction {
            Instruction::If(condition, _) | Instruction::IfNull(condition, _) => {
                self.stack.push(Operand::Constant(0));
                let is_int = matches!(instruction, Instruction::If(..));
                self.branch(if is_int { Kind::Int } else { Kind::Reference }, condition, 0);
            }
            Instruction::IfCompare(kind, condition, _) => self.branch(kind, condition, 0),
            // Subroutines are expanded, so a return address needs no value.
            Instruction::Goto(_) | Instruction::Jsr(_) | Instruction::Ret(_) => {
                self.mark_step(self.out.ops.len());
                self.push_in_place(matches!(instruction, Instruction::Jsr(_)).into());
                self.leave_block(self.stack.len());
                self.jump(self.flow.blocks[self.block].successors[0]);
            }
            Instruction::Switch(switch) => self.switch(switch),
            Instruction::Return(kind) => self.leave(kind),
            Instruction::Throw => {
                let exception = self.register(self.stack.len() - 1);
                self.emit_safepoint(Throw, 0, exception, 0);
            }
            _ => return false,
        }
        true
    }

    /// Notes that the next instruction leads to `target`.
    fn aim(&mut self, target: usize) {
        self.jumps.push((self.out.ops.len(), self.block, target));
    }

    /// Passes control to another block.
    pub(super) fn jump(&mut self, target: usize) {
        if target <= self.block {
            let mut op = Op::new(Loop, 0, 0, 0);
            if let Some(&mut Op { operation: AddIntConstant, a, b, x, .. }) = self.last_fusible()
                && a == b
                && let Ok(amount) = i16::try_from(x as i32)
            {
                op = Op::new(IncrementLoop, a, amount as u16, 0);
                self.out.ops.pop();
            }
            self.emit_loop(op, target);
        } else if target != self.block + 1 {
            self.aim(target);
            self.emit(Op::new(Jump, 0, 0, 0));
        }
    }

    fn emit_loop(&mut self, op: Op, header: usize) {
        self.aim(header);
        self.pc = self.flow.blocks[header].start;
        self.emit_profiled(op, Cell::Profile);
        self.record_entry(header);
    }

    /// Compares the top two operands. `unordered` is what the bytecode makes of a NaN.
    pub(super) fn branch(&mut self, kind: Kind, mut condition: Condition, unordered: i8) {
        let base = self.stack.len() - 2 * kind.slots();
        self.leave_block(base);
        let (mut left, mut right) = (base, base + kind.slots());
        let is_integral = !matches!(kind, Kind::Float | Kind::Double);
        if unordered < 0 || (is_integral && matches!(self.stack[left], Operand::Constant(_))) {
            (left, right, condition) = (right, left, condition.swapped());
        }
        let small = match self.stack[right] {
            Operand::Constant(bits) if kind == Kind::Int => i16::try_from(bits as i32).ok(),
            Operand::Constant(bits) if is_integral => i16::try_from(bits as i64).ok(),
            _ => None,
        };
        let branches = match (kind, small) {
            (Kind::Float, _) => FLOAT,
            (Kind::Double, _) => DOUBLE,
            (Kind::Int, None) => INT,
            (Kind::Int, Some(_)) => INT_CONSTANT,
            // A reference is its address.
            (_, None) => LONG,
            (_, Some(_)) => LONG_CONSTANT,
        };
        let (left, right) = (self.register(left), small.map_or_else(|| self.register(right), |value| value as u16));
        let successors = &self.flow.blocks[self.block].successors;
        self.aim(successors[0]);
        self.emit_profiled(Op::new(branches[condition as usize], left, right, 0), Cell::Counters);
        self.jump(successors[1]);
    }

    fn switch(&mut self, switch: Switch) {
        let top = self.stack.len() - 1;
        self.leave_block(top);
        let keys = switch.cases().map(|(key, _)| key);
        let is_dense = keys.clone().is_sorted_by(|earlier, later| earlier + 1 == *later);
        let op = Op::new(if is_dense { DenseSwitch } else { SparseSwitch }, switch.len() as u16, self.register(top), 0);
        self.emit_profiled(op, Cell::Counters);
        for (key, &target) in keys.chain([0]).zip(&self.flow.blocks[self.block].successors) {
            self.aim(target);
            self.emit(Op { y: key as u32, ..Op::new(Jump, 0, 0, 0) });
        }
    }

    fn leave(&mut self, kind: Kind) {
        if self.source.access.contains(Access::SYNCHRONIZED) {
            self.emit_safepoint(UnlockMethod, 0, 0, 0);
        }
        if kind == Kind::Void {
            return self.emit(Op::new(
                if self.source.name == "<init>" { ReturnConstructed } else { ReturnVoid },
                0,
                0,
                0,
            ));
        }
        let declared = if kind == Kind::Int { Kind::of(descriptor::result(self.source.descriptor)) } else { kind };
        if matches!(declared, Kind::Byte | Kind::Char | Kind::Short) && !self.is_narrow(declared) {
            self.unary(values::conversion(Kind::Int, declared), kind, kind);
        }
        let top = self.stack.len() - kind.slots();
        let op = match (self.stack[top], declared) {
            (Operand::Constant(bits), Kind::Boolean) => Op::with_constant(ReturnConstant, 0, 0, bits & 1),
            (Operand::Constant(bits), _) => Op::with_constant(ReturnConstant, 0, 0, bits),
            (_, Kind::Boolean) => Op::new(ReturnBoolean, 0, self.register(top), 0),
            _ => Op::new(Return, 0, self.register(top), 0),
        };
        self.emit(op);
    }

    /// Whether the top operand has just been narrowed to that kind, or loaded as one.
    fn is_narrow(&mut self, kind: Kind) -> bool {
        let (top, sources) =
            (self.stack.last().copied(), [values::conversion(Kind::Int, kind), values::element_load(kind)]);
        self.last_fusible().is_some_and(|op| sources.contains(&op.operation) && top == Some(Operand::Register(op.a)))
    }

    /// Fills in each jump's distance, given where the blocks start.
    pub(super) fn resolve_jumps(&mut self, starts: &[usize]) {
        let mut done = 0;
        while let Some(&(index, from, to)) = self.jumps.get(done) {
            let mut target = starts[to];
            if to <= from && !matches!(self.out.ops[index].operation, Loop | IncrementLoop) {
                target = self.out.ops.len();
                self.emit_loop(Op::new(Loop, 0, 0, 0), to);
            }
            self.out.ops[index].x = (target.wrapping_sub(index) as u32).wrapping_mul(size_of::<Op>() as u32);
            done += 1;
        }
    }
}
