//! What a thread is asked to do at its next poll.
//!
//! A request is a bit in one word of the thread. On x86-64, and at a method's entry, compiled code does not read that
//! word: it compares the stack pointer with the *tripwire*, which is the stack's limit, or the highest address while
//! there is a request. So one comparison serves as stack check and as poll.
//!
//! The word and the wire are written separately, and without a lock, since a signal handler may make a request:
//!
//! ```text
//! to request:            to withdraw:
//!   A. set the bit         1. clear the bit
//!   B. trip the wire       2. reset the wire to the stack's limit
//!                          3. read the word, and trip the wire if any bit is set
//! ```
//!
//! The invariant is that once these steps are over, the wire is tripped if any bit is set. The danger is that step 2 undoes
//! step B of another request. But then A came before 3, which sees the bit and trips the wire again. Every step is `SeqCst`,
//! because this needs one order of the accesses to both words.
//!
//! The wire may also be left tripped with no request. That costs one call of the runtime, whose poll resets it.
//!
//! The polls here first read the word with `Relaxed`. A request stays until it is withdrawn, so a later poll sees one that
//! this poll has missed.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::{Carrier, Thread};
use crate::Throws;
use crate::layout::errors;

#[derive(Clone, Copy)]
#[repr(u32)]
pub(crate) enum Request {
    /// Stop until the world goes on. See [`super::safepoint`].
    Stop = 1,
    /// Say which compiled code is running. See `execution::sampling`.
    Sample = 1 << 1,
    /// Throw `InternalError`. See [`super::raw_access`].
    ReportFault = 1 << 2,
    /// Tell the schedule of each safepoint. See [`Thread::report_safepoints`].
    ReportSafepoints = 1 << 3,
    /// Only for the tasks of a loop that the thread is sharing: fail. See `execution::sharing`.
    AbandonChunks = 1 << 4,
}

impl Carrier {
    /// Any thread may call this, and so may a signal handler.
    pub(crate) fn request(&self, request: Request) {
        self.requests.fetch_or(request as u32, SeqCst);
        self.native_method_stack.trip(true);
    }

    pub(crate) fn withdraw(&self, request: Request) {
        self.requests.fetch_and(!(request as u32), SeqCst);
        self.reset_tripwire();
    }

    pub(crate) fn reset_tripwire(&self) {
        self.native_method_stack.trip(false);
        if self.requests.load(SeqCst) != 0 {
            self.native_method_stack.trip(true);
        }
    }

    /// A bit for each, for code that polls on this thread's behalf.
    pub(crate) fn requests(&self) -> &AtomicU32 {
        &self.requests
    }

    #[inline(always)]
    pub(crate) fn is_asked_to(&self, request: Request) -> bool {
        self.requests.load(SeqCst) & request as u32 != 0
    }

    #[inline(always)]
    pub(super) fn is_asked_either(&self, first: Request, second: Request) -> bool {
        self.requests.load(SeqCst) & (first as u32 | second as u32) != 0
    }

    /// Withdraws the request, and returns whether there was one. Only the thread itself calls this.
    #[inline(always)]
    pub(crate) fn take_request(&self, request: Request) -> bool {
        let is_asked = self.is_asked_to(request);
        if is_asked {
            self.withdraw(request);
        }
        is_asked
    }

    /// Whether there is one that [`Self::serve_requests`] would end, so that a caller may serve them until there is none.
    #[inline(always)]
    pub fn has_requests(&self) -> bool {
        self.requests.load(Relaxed) & !(Request::ReportSafepoints as u32) != 0
    }
}

impl Thread {
    /// The poll of the interpreter and of native methods, where an exception may be thrown. A safepoint.
    #[inline(always)]
    pub fn serve_requests(&mut self) -> Throws<()> {
        if self.requests.load(Relaxed) == 0 {
            return Ok(());
        }
        std::hint::cold_path();
        self.poll();
        // No compiled code is running.
        self.take_request(Request::Sample);
        self.report_fault()
    }

    /// Throws if an access to raw memory has failed since this was last called.
    #[inline(always)]
    pub fn report_fault(&mut self) -> Throws<()> {
        if self.take_request(Request::ReportFault) {
            return Err(self.throw(errors::INTERNAL, "a fault occurred in an unsafe memory access operation"));
        }
        Ok(())
    }
}
