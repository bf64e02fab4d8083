//! The native method stack (JVMS §2.5.6): the OS thread's own, which holds C, Rust and compiled frames.

use std::cell::Cell;
use std::io;
use std::mem::MaybeUninit;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{Carrier, Thread};
use crate::Throws;
use crate::platform::arch;
use crate::platform::os_thread::{self, ERROR_RESERVE, FRAME_FACTOR, GUARD, NATIVE_RESERVE};
use crate::thread::runtime;

/// How much of the error's reserve a [critical section](super::critical_sections) may take.
const CRITICAL_RESERVE: usize = 16 << 10;
const HEADROOM: usize = 12 << 10;

/// The lowest limit that leaves both reserves mapped.
fn mapped_limit() -> usize {
    os_thread::own_stack().map_or(0, |area| area.gap().end + ERROR_RESERVE + NATIVE_RESERVE)
}

#[repr(C)]
pub(super) struct NativeMethodStack {
    /// `limit`, or the highest address when the thread has a request. See [`super::requests`].
    pub tripwire: AtomicUsize,
    limit: AtomicUsize,
    /// The limit while the reserve is closed, and what that comes to once the whole stack is mapped.
    usual_limit: Cell<usize>,
    final_limit: usize,
}

impl NativeMethodStack {
    pub fn of_current_thread(stack_size: usize) -> io::Result<Self> {
        let (mut attributes, mut lowest, mut size) = (MaybeUninit::uninit(), std::ptr::null_mut(), 0);
        // SAFETY: the attributes are initialised by the first call, and destroyed by the last.
        unsafe {
            match libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) {
                0 => libc::pthread_attr_getstack(attributes.as_ptr(), &mut lowest, &mut size),
                error => return Err(io::Error::from_raw_os_error(error)),
            };
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
        // A thread that native code attaches may have a small stack.
        let floor = lowest as usize + ERROR_RESERVE + NATIVE_RESERVE.min(size / 4);
        let final_limit = floor.max(arch::stack_pointer().saturating_sub(stack_size.saturating_mul(FRAME_FACTOR)));
        let limit = final_limit.max(mapped_limit());
        Ok(NativeMethodStack { tripwire: limit.into(), limit: limit.into(), usual_limit: limit.into(), final_limit })
    }

    pub fn trip(&self, has_request: bool) {
        self.tripwire.store(if has_request { usize::MAX } else { self.limit.load(SeqCst) }, SeqCst);
    }
}

impl Carrier {
    #[inline(always)]
    fn has_native_room(&self, pointer: usize) -> bool {
        pointer >= self.native_method_stack.limit.load(Relaxed) || self.grow_native_stack(pointer)
    }

    /// Maps more of the stack, until `pointer` is within its limit. False if there is no more.
    #[cold]
    fn grow_native_stack(&self, pointer: usize) -> bool {
        let (stack, Some(area)) = (&self.native_method_stack, os_thread::own_stack()) else { return false };
        while pointer < stack.limit.load(Relaxed) {
            let bytes = (area.mapped().1 / 2 * 3).min(area.bytes() - GUARD);
            if stack.usual_limit.get() == stack.final_limit || !area.grow(0, bytes) {
                return false;
            }
            let is_whole = bytes == area.bytes() - GUARD;
            stack.usual_limit.set(if is_whole { stack.final_limit } else { stack.final_limit.max(mapped_limit()) });
            self.open_native_reserve(self.uses_reserves());
        }
        true
    }

    /// Whether the native stack has that much room.
    pub(crate) fn has_native_headroom(&self) -> bool {
        self.has_native_room(arch::stack_pointer() - HEADROOM * FRAME_FACTOR)
    }

    pub(super) fn open_native_reserve(&self, is_open: bool) {
        let stack = &self.native_method_stack;
        stack.limit.store(stack.usual_limit.get() - if is_open { ERROR_RESERVE } else { 0 }, SeqCst);
        self.reset_tripwire();
    }
}

impl Thread {
    /// Comes before anything that may recurse through Rust or C.
    #[inline]
    pub fn check_native_stack(&mut self) -> Throws<()> {
        match self.has_native_room(arch::stack_pointer()) {
            true => Ok(()),
            false => self.overflow_native_stack(),
        }
    }

    #[cold]
    fn overflow_native_stack(&mut self) -> Throws<()> {
        match self.has_native_room(arch::stack_pointer() + CRITICAL_RESERVE) && self.is_in_critical_section() {
            true => Ok(()),
            false => Err(runtime().stack_overflow(self)),
        }
    }

    /// Throws `StackOverflowError` unless both stacks have room for a hundred or so ordinary frames.
    pub(crate) fn check_headroom(&mut self) -> Throws<()> {
        let headroom = if self.uses_reserves() { 0 } else { HEADROOM };
        let pointer = arch::stack_pointer() - headroom * FRAME_FACTOR;
        match self.has_native_room(pointer) && self.has_vm_stack_room(headroom) {
            true => Ok(()),
            false => Err(runtime().stack_overflow(self)),
        }
    }
}
