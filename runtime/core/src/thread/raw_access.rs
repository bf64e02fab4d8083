//! Accesses to memory outside the heap, which may fail: a mapped file may have been truncated, or its disk be full.
//!
//! Such an access raises `SIGBUS`. The handler skips the instruction, so a load gives no real value and a store does
//! nothing, and asks the thread to throw `InternalError`. A native method throws it before it returns. Compiled code,
//! which tests nothing after an access, throws it at its next poll or when it returns to the interpreter.

use std::cell::Cell;
use std::sync::atomic::{Ordering, compiler_fence};

use super::{Carrier, Request};

thread_local! {
    static IS_ACCESSING: Cell<bool> = const { Cell::new(false) };
}

/// Runs an access that may fail. It must come to an end, and do no harm, if any of its loads and stores are skipped.
#[inline(always)]
pub fn guarded<R>(access: impl FnOnce() -> R) -> R {
    IS_ACCESSING.set(true);
    compiler_fence(Ordering::SeqCst);
    let result = std::hint::black_box(access());
    compiler_fence(Ordering::SeqCst);
    IS_ACCESSING.set(false);
    result
}

/// Whether an access has failed, and the calling thread has not thrown yet.
#[inline]
pub fn has_failed() -> bool {
    Carrier::current().is_some_and(|thread| thread.is_asked_to(Request::ReportFault))
}

/// For the handler of `SIGBUS`. Returns whether the instruction is to be skipped; if not, the VM itself has failed.
pub fn note_fault(is_in_compiled_code: bool) -> bool {
    let Some(thread) = Carrier::current() else { return false };
    if !is_in_compiled_code && !IS_ACCESSING.get() {
        return false;
    }
    thread.request(Request::ReportFault);
    true
}
