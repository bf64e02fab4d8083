//! How compiled code leaves the VM for a C function that it calls itself.
//!
//! It makes three calls in a row, with its references saved in its frame as for any call:
//!
//! 1. [`leave_stub`] copies the code's frame pointer and the return address into a [`Transition`] in that frame, and
//!    the thread leaves the VM. The pair looks like the start of a callee's frame. So until step 3 is over, a stack walk
//!    finds the code stopped at this first call.
//! 2. The C function.
//! 3. [`return_from_c`] saves `errno` if that is wanted, and the thread enters the VM again.

use crate::Thread;
use crate::engine::execution::stubs::Runtime;
use crate::platform::arch;
use crate::thread::{Frame, FrameKind, LocalFrame};

#[repr(C)]
pub struct Transition {
    /// The frame pointer and the return address, which the stub writes.
    caller: [usize; 2],
    /// The function may make local references through JNI.
    handle_mark: usize,
    local_frame: LocalFrame,
}

/// The address of a function that takes the thread and a [`Transition`].
pub fn leave_stub() -> usize {
    arch::leave_stub::<Runtime> as *const () as usize
}

/// # Safety
/// Only [`leave_stub`] leads here.
#[inline(always)]
pub(crate) unsafe fn leave_for_c(thread: &mut Thread, transition: *mut Transition) {
    // SAFETY: the caller's contract. The record has no slots, and `return_from_c` pops it.
    unsafe {
        (*transition).handle_mark = thread.handle_mark();
        let record = Frame::new(FrameKind::Compiled, None, thread.free_slots(), 0, transition as usize);
        thread.push_frame_into_reserve(record);
        (*transition).local_frame = thread.leave_for_c();
    }
}

/// # Safety
/// The transition is the one that the thread last left by. `errno` is null, or can be written.
pub unsafe extern "C" fn return_from_c(thread: &mut Thread, transition: *const Transition, errno: *mut i32) {
    // SAFETY: the caller's contract.
    unsafe {
        super::capture_errno(errno);
        thread.return_from_c((*transition).local_frame);
        thread.release_handles((*transition).handle_mark);
        thread.pop_frame();
    }
}
