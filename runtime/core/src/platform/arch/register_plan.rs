//! The quick way between a frame's slots and the argument registers, for the signatures that nearly all methods have.
//!
//! It always moves every register that it can plan for, so it has no branch to mispredict.

use std::num::NonZeroU32;

use brolga_classfile::Kind;

use super::{Registers, target};

/// The integer registers after the first, which holds the method or the `JNIEnv *`, and the float ones.
pub(super) const INTEGERS: usize = 5;
pub(super) const FLOATS: usize = 3;
/// The slot that stands for each register without an argument. It lies beyond the arguments.
const SPARE_SLOT: u32 = 15;

/// The slot of each register, in four bits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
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

    /// The slot of the argument in that register. The integer registers come first.
    #[inline(always)]
    pub fn slot(self, register: usize) -> usize {
        (self.0.get() >> (4 * register) & SPARE_SLOT) as usize
    }

    /// Fills each register with what `read` makes of its slot's index, which is below 16.
    #[inline(always)]
    pub fn load(self, read: impl Fn(usize) -> u64) -> Loaded {
        let read = |register| read(self.slot(register));
        Loaded { integers: std::array::from_fn(read), floats: std::array::from_fn(|index| read(INTEGERS + index)) }
    }

    /// Takes the arguments of a call from compiled code.
    ///
    /// # Safety
    /// 16 slots can be written.
    #[inline(always)]
    pub unsafe fn receive(self, registers: &Registers, slots: *mut u64) {
        for register in 0..INTEGERS + FLOATS {
            let value = if register < INTEGERS {
                registers.integers[1 + register]
            } else {
                registers.floats[register - INTEGERS]
            };
            // SAFETY: the caller's contract.
            unsafe { slots.add(self.slot(register)).write(value) };
        }
    }
}

/// The arguments of a call, but for the first.
pub(crate) struct Loaded {
    pub integers: [u64; INTEGERS],
    floats: [u64; FLOATS],
}

impl Loaded {
    /// Takes the first of each sort.
    #[inline(always)]
    pub fn of(integers: &[u64], floats: &[u64]) -> Loaded {
        Loaded { integers: std::array::from_fn(|at| integers[at]), floats: std::array::from_fn(|at| floats[at]) }
    }

    /// # Safety
    /// `function` takes `first` and these arguments, and returns a `result`.
    #[inline(always)]
    pub unsafe fn call(self, thread: usize, function: usize, first: usize, result: Kind) -> u64 {
        let (integers, floats) = (self.integers, self.floats);
        // SAFETY: the caller's contract.
        unsafe { target::call_planned(function, first, integers, floats, thread) }.of_kind(result)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slot_indices(kinds: impl Iterator<Item = Kind>) -> impl Iterator<Item = (usize, Kind)> {
        kinds.scan(0, |next, kind| Some((std::mem::replace(next, *next + kind.slots()), kind)))
    }

    #[test]
    fn each_sort_fills_its_own_registers() {
        use Kind::*;
        let plan = |kinds: &[Kind]| RegisterPlan::new(slot_indices(kinds.iter().copied())).map(|plan| plan.0.get());
        assert_eq!(plan(&[Reference, Double, Long, Float, Byte]), Some(0xf51f_f630));
        assert_eq!(plan(&[Long, Long, Long, Long, Long, Double, Double, Double]), Some(0xeca8_6420));
        assert_eq!((plan(&[Int; 6]), plan(&[Float; 4])), (None, None));
    }
}
