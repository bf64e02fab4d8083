//! The fence between a thread's saying that it is inside the VM, and its looking for a reason to stay out.
//!
//! Whoever gives it such a reason then looks whether it is outside, and each of the two needs a fence to be sure of seeing
//! the other. At first each has its own. That is a quarter of the time of a trivial JNI call, so once a thread has made many of
//! those, the fences become *asymmetric*: a thread that enters has none, and the other has the kernel make one on every
//! core that is running this process (`membarrier(2)`).
//!
//! The change is safe at any time. One who still finds the fences symmetric has given the reason before the change, and
//! so before any thread has read that it needs no fence.

use std::sync::Once;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};

use super::{Carrier, LocalFrame, Thread};
use crate::platform::os_thread::membarrier;

/// So many calls lose about as much time on their fences as the change takes, which waits for the kernel.
const MANY_CALLS: u32 = 1 << 20;

static ARE_ASYMMETRIC: AtomicBool = AtomicBool::new(false);

/// Comes between giving other threads a reason to stay outside, and looking whether they are.
pub(super) fn fence_entering_threads() {
    if ARE_ASYMMETRIC.load(SeqCst) && membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED).is_err() {
        crate::platform::console::fatal("the kernel has begun to refuse membarrier");
    }
}

/// Where the kernel refuses, the fences stay as they are.
#[cold]
fn make_asymmetric() {
    static ATTEMPT: Once = Once::new();
    ATTEMPT.call_once(|| {
        let commands = [libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED];
        ARE_ASYMMETRIC.store(commands.into_iter().try_for_each(membarrier).is_ok(), SeqCst);
    });
}

impl Carrier {
    /// Says that the thread is inside the VM, before any load that follows.
    #[inline(always)]
    pub(super) fn announce_entry(&self) {
        if ARE_ASYMMETRIC.load(SeqCst) {
            self.is_outside.store(false, Relaxed);
            compiler_fence(SeqCst);
        } else {
            self.is_outside.store(false, SeqCst);
        }
    }
}

impl Thread {
    /// Leaves the VM for one of the program's C functions, which gets a frame of local references.
    #[inline(always)]
    pub(crate) fn leave_for_c(&mut self) -> LocalFrame {
        let caller = self.open_local_frame();
        self.leave();
        self.c_calls.set(self.c_calls.get().wrapping_add(1));
        if self.c_calls.get() == MANY_CALLS {
            make_asymmetric();
        }
        caller
    }

    /// Takes what [`Self::leave_for_c`] gave. The caller releases the handles.
    #[inline(always)]
    pub(crate) fn return_from_c(&mut self, caller: LocalFrame) {
        self.come_back();
        self.close_local_frame(caller);
    }

    #[inline(always)]
    pub(crate) fn call_outside<R>(&mut self, call: impl FnOnce() -> R) -> R {
        let caller = self.leave_for_c();
        let result = call();
        self.return_from_c(caller);
        result
    }
}
