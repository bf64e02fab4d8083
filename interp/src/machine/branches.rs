//! The handlers that jump within a method. Each counts the way that it goes.

use std::cmp::Ordering;

use brolga_classfile::Condition;
use brolga_runtime::method_area::{self, profile::Counter, profile::Profile};

use super::arithmetic::Mode;
use super::{Machine, Step, Word};

impl Machine<'_> {
    #[inline(always)]
    fn count(&self, way: usize) {
        // SAFETY: a branch has a counter for each way.
        unsafe { method_area::at::<Counter>(self.ip.y().wrapping_add((way * size_of::<Counter>()) as u32)) }.bump();
    }

    #[inline(always)]
    pub(super) fn branch<T: Word + PartialOrd>(&mut self, mode: Mode, condition: Condition) -> Step {
        let left = self.get::<T>(self.ip.a());
        let right = match mode {
            Mode::Register => self.get(self.ip.b()),
            Mode::Immediate => T::from_bits(i64::from(self.ip.b() as i16) as u64),
        };
        let (is_less, is_at_most) = (left < right, left <= right);
        let is_taken = match condition {
            Condition::Eq => left == right,
            Condition::Ne => left != right,
            Condition::Lt => is_less,
            Condition::Ge => !is_less,
            Condition::Gt => !is_at_most,
            Condition::Le => is_at_most,
        };
        if is_taken {
            self.count(0);
            // Keeps this a branch. As a conditional move, it would make every later instruction wait for the test.
            std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
            self.go(self.ip.target())
        } else {
            self.count(1);
            self.next()
        }
    }

    #[inline(always)]
    pub(super) fn iterate(&mut self) -> Step {
        // SAFETY: a loop has the profile.
        if unsafe { self.ip.y_as::<Profile>() }.count_iteration() {
            return self.slowly(|m| m.tick(Some(m.ip.pc()), m.ip.target()));
        }
        self.proceed(self.ip.target())
    }

    #[inline(always)]
    pub(super) fn increment_and_iterate(&mut self) -> Step {
        self.set(self.ip.a(), self.get::<i32>(self.ip.a()).wrapping_add((self.ip.b() as i16).into()));
        self.iterate()
    }

    #[inline(always)]
    fn key(&self, case: usize) -> i32 {
        self.ip.skip(1 + case).y() as i32
    }

    #[inline(always)]
    fn take_case(&mut self, case: usize) -> Step {
        self.count(case);
        self.go(self.ip.skip(1 + case).target())
    }

    #[inline(always)]
    pub(super) fn dense_switch(&mut self) -> Step {
        let case = self.get::<i32>(self.ip.b()).wrapping_sub(self.key(0)) as u32;
        self.take_case(case.min(self.ip.a().into()) as usize)
    }

    #[inline(always)]
    pub(super) fn sparse_switch(&mut self) -> Step {
        let (key, mut low, mut high) = (self.get::<i32>(self.ip.b()), 0, usize::from(self.ip.a()));
        while low < high {
            let middle = low.midpoint(high);
            match self.key(middle).cmp(&key) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return self.take_case(middle),
                Ordering::Greater => high = middle,
            }
        }
        self.take_case(self.ip.a().into())
    }
}
