//! The types in a frame's locals and on its operand stack.

use super::Method;
use super::error::{Failure, Verdict, require};
use super::types::Type;
use crate::descriptor;

pub(super) const BAD_OPERAND: &str = "Bad type on operand stack";

#[derive(Clone, Default)]
pub(super) struct Frame {
    /// The locals beyond these are `Top`.
    pub locals: Vec<Type>,
    pub stack: Vec<Type>,
    /// Whether this is a constructor that has yet to call another.
    pub is_this_uninitialized: bool,
}

/// Appends a value's one or two slots.
pub(super) fn append(slots: &mut Vec<Type>, value: Type) {
    slots.push(value);
    if value.is_wide() {
        slots.push(Type::SecondHalf);
    }
}

impl Frame {
    pub fn local(&self, index: usize) -> Type {
        self.locals.get(index).copied().unwrap_or(Type::Top)
    }

    /// Assigns a local, and spoils any long or double that it overlaps.
    pub fn set_local(&mut self, index: usize, value: Type) {
        let end = index + 1 + usize::from(value.is_wide());
        if self.locals.len() < end {
            self.locals.resize(end, Type::Top);
        }
        if index > 0 && self.locals[index - 1].is_wide() {
            self.locals[index - 1] = Type::Top;
        }
        if self.local(end) == Type::SecondHalf {
            self.locals[end] = Type::Top;
        }
        // For a value of one slot, the next line overwrites this.
        self.locals[end - 1] = Type::SecondHalf;
        self.locals[index] = value;
    }

    pub fn replace(&mut self, old: Type, new: Type) {
        for slots in [&mut self.locals, &mut self.stack] {
            for slot in slots {
                if *slot == old {
                    *slot = new;
                }
            }
        }
    }

    /// Pops one slot, whatever it holds.
    pub fn pop_slot(&mut self) -> Verdict<Type> {
        self.stack.pop().ok_or_else(|| Failure::new("Operand stack underflow").because("Attempt to pop empty stack."))
    }

    /// Pops a reference, initialised or not.
    pub fn pop_reference(&mut self) -> Verdict<Type> {
        let value = self.pop_slot()?;
        require(value.is_reference(), BAD_OPERAND).map_err(|failure| failure.because("Expected a reference"))?;
        Ok(value)
    }
}

impl Method<'_, '_> {
    /// The frame in which the method starts.
    pub(super) fn initial_frame(&mut self) -> Frame {
        let is_this_uninitialized = self.member.name == "<init>" && self.file.super_class != 0;
        let mut locals = Vec::new();
        if !self.is_static() {
            locals.push(if is_this_uninitialized { Type::UninitializedThis } else { self.types.this });
        }
        for parameter in descriptor::parameters(self.member.descriptor) {
            append(&mut locals, self.types.of_descriptor(parameter));
        }
        Frame { locals, stack: Vec::new(), is_this_uninitialized }
    }

    /// Pops a value that is assignable to `expected`, and returns its own type.
    pub(super) fn pop(&mut self, frame: &mut Frame, expected: Type) -> Verdict<Type> {
        let mut found = frame.pop_slot()?;
        if expected.is_wide() && found == Type::SecondHalf {
            found = frame.pop_slot()?;
        }
        if self.types.is_assignable(found, expected)? {
            Ok(found)
        } else {
            Err(self.types.mismatch(BAD_OPERAND, found, expected))
        }
    }
}
