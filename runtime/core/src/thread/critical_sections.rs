//! Stretches of the class library that a `StackOverflowError` must not cut short.
//!
//! An overflow between the steps that take a lock of `java.util.concurrent` would leave it held by nobody. One in the
//! `finally` that ends a scoped value's scope would leave the value bound. That a call has had room once proves nothing,
//! because the callee may since have been compiled, or the caller deoptimised.
//!
//! So a stack check that is about to fail looks at the innermost frames. Within such a stretch it lets the call go a
//! little way into the reserve. No limit moves, so the first check after the stretch throws the error.

use super::Carrier;
use crate::layout::method_area::MethodFlags;

/// How deep the calls of a method with `@ReservedStackAccess` are followed.
const RESERVED_DEPTH: usize = 32;
/// The same for the calls that restore the bindings. This ends before the program's own code, which is also called from
/// there, and which could use the room up.
const BINDING_DEPTH: usize = 2;

impl Carrier {
    #[cold]
    pub(super) fn is_in_critical_section(&self) -> bool {
        let is_within = |depth: usize, flag: MethodFlags| {
            self.java_frames().take(depth).any(|frame| frame.method.flags.contains(flag))
        };
        !self.uses_reserves()
            && (is_within(RESERVED_DEPTH, MethodFlags::RESERVED_STACK_ACCESS)
                || is_within(BINDING_DEPTH, MethodFlags::BINDS_SCOPED_VALUES))
    }
}
