//! Where a continuation starts on the stack of the thread that runs it. See `execution::continuation`.

use std::cell::Cell;

use super::{Carrier, Frame, FrameKind, Handle, Thread};
use crate::platform::arch::EscapePoint;

/// It lies on the native stack, and a [`FrameKind::ContinuationEntry`] record has its address.
pub struct ContinuationEntry {
    /// The `Continuation`.
    pub continuation: Handle,
    pub is_virtual_thread: bool,
    /// The continuation's own entries in the lock stack start here.
    pub(crate) lock_depth: usize,
    /// The thread's [`Thread::foreign_calls`] when it entered.
    pub(crate) foreign_calls: u32,
    /// How often `Continuation.pin` has been called, less `unpin`.
    pub(crate) pins: Cell<u32>,
    pub(crate) escape: EscapePoint,
    /// The entry of the continuation that this one runs in, or null.
    pub(crate) parent: *const ContinuationEntry,
}

impl Frame {
    pub(crate) fn continuation_entry(&self) -> Option<&ContinuationEntry> {
        // SAFETY: such a record is popped before its entry ends.
        (self.kind.get() == FrameKind::ContinuationEntry).then(|| unsafe { &*(self.pc.get() as *const _) })
    }
}

impl Carrier {
    /// The entries of the continuations that are running, innermost first.
    pub fn continuation_entries(&self) -> impl Iterator<Item = &ContinuationEntry> {
        // SAFETY: an entry is unlinked before it ends.
        let (first, parent) =
            unsafe { (self.continuation.get().as_ref(), |entry: &&ContinuationEntry| entry.parent.as_ref()) };
        std::iter::successors(first, parent)
    }

    /// The entry of the virtual thread whose frames are on this one.
    pub fn virtual_thread_entry(&self) -> Option<&ContinuationEntry> {
        self.continuation_entries().find(|entry| entry.is_virtual_thread)
    }
}

impl Thread {
    /// Runs Java code for a Rust or C function, whose frame cannot be frozen. So that code cannot yield past it.
    #[inline(always)]
    pub(crate) fn foreign_call<R>(&mut self, call: impl FnOnce(&mut Thread) -> R) -> R {
        self.foreign_calls.update(|calls| calls + 1);
        let result = call(self);
        self.foreign_calls.update(|calls| calls - 1);
        result
    }
}
