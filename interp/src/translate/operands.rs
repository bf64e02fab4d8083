//! The simulated operand stack.
//!
//! An operand may be in a local or in a deeper operand's slot for as long as nothing overwrites that. A deeper
//! operand outlives it, so only a write to a local has to move anything out of the way.

use std::ops::Range;

use brolga_classfile::{Kind, Shuffle};

use super::{Form, Translator};
use crate::machine::Operation;
use crate::op::Op;

/// Where the value of an operand slot is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Register(u16),
    Constant(u64),
    /// The second half of a long or a double.
    Nothing,
}

impl Translator<'_> {
    /// The slot that the JVMS gives the operand at `index`.
    pub(super) fn home(&self, index: usize) -> u16 {
        self.source.code.max_locals + index as u16
    }

    #[inline(always)]
    pub(super) fn push(&mut self, kind: Kind, operand: Operand) {
        if kind != Kind::Void {
            self.stack.push(operand);
        }
        if kind.slots() == 2 {
            self.stack.push(Operand::Nothing);
        }
    }

    /// Pushes operands that are in their own slots.
    pub(super) fn push_in_place(&mut self, count: usize) {
        for _ in 0..count {
            self.stack.push(Operand::Register(self.home(self.stack.len())));
        }
    }

    fn copy(&mut self, to: u16, operand: Operand) {
        match operand {
            Operand::Register(from) if from != to => self.emit_move(to, from),
            Operand::Constant(bits) => self.emit(Op::with_constant(Operation::Constant, to, 0, bits)),
            _ => {}
        }
    }

    /// Moves come in runs before calls, and one instruction holds up to three.
    fn emit_move(&mut self, to: u16, from: u16) {
        let pair = u32::from(to) | u32::from(from) << 16;
        match self.last_fusible() {
            Some(op) if op.operation == Operation::Move => (op.operation, op.x) = (Operation::Move2, pair),
            Some(op) if op.operation == Operation::Move2 => (op.operation, op.y) = (Operation::Move3, pair),
            _ => self.emit(Op::new(Operation::Move, to, from, 0)),
        }
    }

    /// Moves operands into their own slots.
    pub(super) fn settle(&mut self, indices: Range<usize>) {
        for index in indices {
            let home = self.home(index);
            let operand = std::mem::replace(&mut self.stack[index], Operand::Register(home));
            self.copy(home, operand);
        }
    }

    /// The register that holds an operand. A constant is put in one.
    pub(super) fn register(&mut self, index: usize) -> u16 {
        if let Operand::Register(register) = self.stack[index] {
            return register;
        }
        self.settle(index..index + 1);
        self.home(index)
    }

    /// Saves those of the deepest `height` operands that a write to `local` would destroy.
    pub(super) fn protect(&mut self, local: u16, height: usize) {
        for index in 0..height {
            if self.stack[index] == Operand::Register(local) {
                self.settle(index..index + 1);
            }
        }
    }

    pub(super) fn store(&mut self, kind: Kind, local: u16) {
        let base = self.stack.len() - kind.slots();
        if self.stack[base] != Operand::Register(local) {
            self.protect(local, base);
            self.copy(local, self.stack[base]);
        }
        self.stack.truncate(base);
    }

    /// Replaces `popped` slots with a result, which `emit` must write to the register that it is given.
    pub(super) fn produce(&mut self, popped: usize, result: Kind, emit: impl FnOnce(&mut Self, u16)) {
        let base = self.stack.len() - popped;
        let destination = match self.following_store() {
            Some(local) if result != Kind::Void => {
                self.protect(local, base);
                local
            }
            _ => self.home(base),
        };
        emit(self, destination);
        self.stack.truncate(base);
        self.push(result, Operand::Register(destination));
    }

    pub(super) fn shuffle(&mut self, shuffle: Shuffle) {
        let (popped, pushed) = shuffle.effect();
        let base = self.stack.len() - popped;
        let home = self.home(base);
        let lives_here = |operand: &Operand| matches!(*operand, Operand::Register(register) if register >= home);
        let reorders = pushed.first().is_some_and(|&first| first != 0);
        let must_move = self.stack[base..].iter().any(lives_here) && reorders;
        if !(must_move || (self.form != Form::Fused && !pushed.is_empty())) {
            return shuffle.apply(&mut self.stack);
        }
        self.settle(base..self.stack.len());
        let operation = match shuffle {
            Shuffle::Dup => Operation::Dup,
            Shuffle::DupX1 => Operation::DupX1,
            Shuffle::DupX2 => Operation::DupX2,
            Shuffle::Dup2 => Operation::Dup2,
            Shuffle::Dup2X1 => Operation::Dup2X1,
            Shuffle::Dup2X2 => Operation::Dup2X2,
            Shuffle::Swap | Shuffle::Pop | Shuffle::Pop2 => Operation::Swap,
        };
        self.emit(Op::new(operation, home, 0, 0));
        self.push_in_place(pushed.len() - popped);
    }
}
