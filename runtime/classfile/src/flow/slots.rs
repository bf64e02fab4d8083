//! The kind of value in each slot of a frame, and how an instruction changes it.

use super::FlowError;
use crate::{Code, ConstantPool, Instruction, Kind, Utf8, descriptor};

/// What a local or an operand slot holds.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Slot {
    /// Nothing yet, values of conflicting kinds, or the second half of a long or a double.
    Unusable,
    Int,
    Long,
    Float,
    Double,
    Reference,
    ReturnAddress,
}

impl From<Kind> for Slot {
    #[inline]
    fn from(kind: Kind) -> Slot {
        match kind {
            Kind::Boolean | Kind::Byte | Kind::Char | Kind::Short | Kind::Int => Slot::Int,
            Kind::Long => Slot::Long,
            Kind::Float => Slot::Float,
            Kind::Double => Slot::Double,
            Kind::Reference => Slot::Reference,
            Kind::Void => Slot::Unusable,
        }
    }
}

/// A frame's `max_locals` locals, and then its operand stack.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Slots(pub Vec<Slot>);

impl Slots {
    /// The frame when the method is entered.
    pub fn on_entry(code: Code, method: Utf8, is_static: bool) -> Result<Slots, FlowError> {
        let locals = usize::from(code.max_locals);
        let mut slots = Slots(Vec::with_capacity(locals + usize::from(code.max_stack)));
        if !is_static {
            slots.push(Kind::Reference);
        }
        for parameter in descriptor::parameters(method) {
            slots.push(Kind::of(parameter));
        }
        if slots.0.len() > locals {
            return Err(FlowError::ArgumentsDoNotFit);
        }
        slots.0.resize(locals, Slot::Unusable);
        Ok(slots)
    }

    #[inline]
    fn push(&mut self, kind: Kind) {
        if kind != Kind::Void {
            self.0.push(kind.into());
        }
        if kind.slots() == 2 {
            self.0.push(Slot::Unusable);
        }
    }

    /// Steps over one instruction.
    #[inline]
    pub fn advance(&mut self, pool: ConstantPool, code: &Code, instruction: &Instruction) -> Result<(), FlowError> {
        let locals = usize::from(code.max_locals);
        let (popped, pushed) = match *instruction {
            Instruction::Shuffle(shuffle) => (shuffle.effect().0, Kind::Void),
            _ => instruction.stack_effect(pool).ok_or(FlowError::NotLoadable)?,
        };
        let base = self.0.len().checked_sub(popped).filter(|&base| base >= locals).ok_or(FlowError::StackUnderflow)?;
        let local = |index: u16, kind: Kind| {
            let index = usize::from(index);
            if index + kind.slots() <= locals { Ok(index) } else { Err(FlowError::LocalIndex) }
        };
        match *instruction {
            Instruction::Load(kind, index) => _ = local(index, kind)?,
            Instruction::Increment(index, _) | Instruction::Ret(index) => _ = local(index, Kind::Int)?,
            Instruction::Store(kind, index) => self.store(local(index, kind)?, kind, self.0[base]),
            _ => {}
        }
        match *instruction {
            Instruction::Shuffle(shuffle) => shuffle.apply(&mut self.0),
            Instruction::Jsr(_) => self.0.push(Slot::ReturnAddress),
            _ => {
                self.0.truncate(base);
                self.push(pushed);
            }
        }
        if self.0.len() > locals + usize::from(code.max_stack) {
            return Err(FlowError::StackOverflow);
        }
        Ok(())
    }

    fn store(&mut self, local: usize, kind: Kind, operand: Slot) {
        self.0[local] = if operand == Slot::ReturnAddress { operand } else { kind.into() };
        if kind.slots() == 2 {
            self.0[local + 1] = Slot::Unusable;
        }
        // It has overwritten the second half of a long or a double.
        if local > 0 && matches!(self.0[local - 1], Slot::Long | Slot::Double) {
            self.0[local - 1] = Slot::Unusable;
        }
    }
}
