//! The quick way between a frame's slots and the argument registers, for the signatures that nearly all methods have.
//!
//! It always moves every register that it can plan for, so it has no branch to mispredict.

use std::num::NonZeroU32;

use brolga_classfile::Kind;

use super::{Registers, target};
use crate::{Slot, Thread};

/// The integer registers after the one that holds the method, and the float ones.
pub(super) const INTEGERS: usize = 5;
pub(super) const FLOATS: usize = 3;
/// The slot that stands for each register without an argument. It lies beyond the arguments.
const SPARE_SLOT: u32 = 15;

/// The slot of each register, in four bits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) struct RegisterPlan(pub NonZeroU32);

impl RegisterPlan {
    /// `None` if there are too many arguments of one sort.
    pub fn new(arguments: impl Iterator<Item = (usize, Kind)>) -> Option<RegisterPlan> {
        let (mut integers, mut floats, mut bits) = (0..INTEGERS, INTEGERS..INTEGERS + FLOATS, u32::MAX);
        for (slot, kind) in arguments {
            let register = if matches!(kind, Kind::Float | Kind::Double) { floats.next() } else { integers.next() }?;
            // Eight arguments of two slots each start at 14 at the latest.
            bits ^= (SPARE_SLOT ^ slot as u32) << (4 * register);
        }
        NonZeroU32::new(bits).map(RegisterPlan)
    }

    #[inline(always)]
    fn slot(self, register: usize) -> usize {
        (self.0.get() >> (4 * register) & SPARE_SLOT) as usize
    }

    /// Calls compiled code.
    ///
    /// # Safety
    /// `function` takes `method` and the arguments in `slots`, and returns a `result`. 16 slots can be read.
    #[inline(always)]
    pub unsafe fn call(self, thread: &Thread, function: usize, method: u32, slots: *const Slot, result: Kind) -> Slot {
        // SAFETY: the caller's contract.
        unsafe {
            let read = |register| slots.add(self.slot(register)).read().0;
            let (integers, floats) = (std::array::from_fn(read), std::array::from_fn(|index| read(INTEGERS + index)));
            target::call_planned(function, method, integers, floats, thread).of_kind(result)
        }
    }

    /// Takes the arguments of a call from compiled code.
    ///
    /// # Safety
    /// 16 slots can be written.
    #[inline(always)]
    pub unsafe fn receive(self, registers: &Registers, slots: *mut Slot) {
        let values = registers.integers[1..][..INTEGERS].iter().chain(&registers.floats[..FLOATS]);
        // SAFETY: the caller's contract.
        values.enumerate().for_each(|(register, &value)| unsafe { slots.add(self.slot(register)).write(value) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::execution::slot_indices;

    #[test]
    fn each_sort_fills_its_own_registers() {
        use Kind::*;
        let plan = |kinds: &[Kind]| RegisterPlan::new(slot_indices(kinds.iter().copied())).map(|plan| plan.0.get());
        assert_eq!(plan(&[Reference, Double, Long, Float, Byte]), Some(0xf51f_f630));
        assert_eq!(plan(&[Long, Long, Long, Long, Long, Double, Double, Double]), Some(0xeca8_6420));
        assert_eq!((plan(&[Int; 6]), plan(&[Float; 4])), (None, None));
    }
}
