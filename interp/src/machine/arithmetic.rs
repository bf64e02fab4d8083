//! The handlers that compute on slots alone.

use brolga_classfile::Shuffle;
use brolga_runtime::{Slot, errors};

use super::{Machine, Step, Word};

/// Whether an instruction holds the register of its last operand, or the operand itself.
#[derive(Clone, Copy)]
pub(super) enum Mode {
    Register,
    Immediate,
}

impl Machine<'_> {
    #[inline(always)]
    fn right<T: Word>(&self, mode: Mode) -> T {
        match mode {
            Mode::Register => self.get(self.ip.x()),
            Mode::Immediate => T::from_bits(self.ip.constant()),
        }
    }

    #[inline(always)]
    pub(super) fn unary<T: Word, R: Word>(&mut self, operator: impl Fn(T) -> R) -> Step {
        self.finish(operator(self.get(self.ip.b())))
    }

    #[inline(always)]
    pub(super) fn binary<T: Word, U: Word>(&mut self, mode: Mode, operator: impl Fn(T, U) -> T) -> Step {
        self.finish(operator(self.get(self.ip.b()), self.right(mode)))
    }

    #[inline(always)]
    pub(super) fn divide<T: Word>(&mut self, mode: Mode, operator: impl Fn(T, T) -> T) -> Step {
        if self.right::<T>(mode).bits() == 0 {
            return self.slowly(|m| Err(errors::division_by_zero(m.thread)));
        }
        self.binary(mode, operator)
    }

    #[inline(always)]
    pub(super) fn compare<T: Word + PartialOrd>(&mut self) -> Step {
        let ordering = self.get::<T>(self.ip.b()).partial_cmp(&self.right(Mode::Register));
        self.finish(ordering.map_or(self.ip.y() as i32, |ordering| ordering as i32))
    }

    #[inline(always)]
    pub(super) fn moves<const N: usize>(&mut self, pairs: [u32; N]) -> Step {
        self.set(self.ip.a(), self.get::<Slot>(self.ip.b()));
        for pair in pairs {
            self.set(pair & 0xffff, self.get::<Slot>(pair >> 16));
        }
        self.next()
    }

    #[inline(always)]
    pub(super) fn shuffle(&mut self, shuffle: Shuffle) -> Step {
        let ((popped, pushed), base) = (shuffle.effect(), u32::from(self.ip.a()));
        let operand = |index: u32| if (index as usize) < popped { self.get(base + index) } else { Slot(0) };
        let operands = [operand(0), operand(1), operand(2), operand(3)];
        for (register, &index) in (base..).zip(pushed) {
            self.set(register, operands[index]);
        }
        self.next()
    }
}
