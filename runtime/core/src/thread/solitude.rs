//! Lets a thread that is the only one running Java code do without atomic instructions on the heap.
//!
//! Most programs have one busy thread, and still lock and swap all the time: in `StringBuffer`, streams, `Random` and
//! the concurrent maps. A thread becomes *alone* by marking all the others, which must be outside the VM, as
//! *sidelined*. One that is sidelined, or new, cannot enter until it has stopped the world and ended that. So a thread
//! that finds itself alone stays so until its next safepoint.
//!
//! Compiler threads are bystanders, and do not count: they take no monitor and update no object.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Duration;

use super::Thread;
use super::safepoint::{self, SIDELINED};
use crate::clock::elapsed;

/// After trying or ending it, no thread tries for this many times as long as that took.
const RESTRAINT: u32 = 100;
const LEAST_PAUSE: Duration = Duration::from_micros(200);
/// The JDK's own threads, which wake now and then, cause fewer failed tries than this in a row.
const PARALLEL_FAILURES: u32 = 4;

/// In nanoseconds of [`elapsed`] time.
static NEXT_TRY: AtomicU64 = AtomicU64::new(0);

/// Whether any thread may be alone or sidelined. The list of threads guards it.
static IS_IN_FORCE: AtomicBool = AtomicBool::new(false);

static FAILURES: AtomicU32 = AtomicU32::new(0);

/// Whether threads have ever kept running at the same time.
pub fn is_parallel() -> bool {
    FAILURES.load(Relaxed) >= PARALLEL_FAILURES
}

fn pause_after(action: impl FnOnce()) {
    let start = elapsed();
    action();
    let end = elapsed();
    NEXT_TRY.store((end + (end - start) * RESTRAINT + LEAST_PAUSE).as_nanos() as u64, Relaxed);
}

impl Thread {
    fn is_alone(&self) -> bool {
        self.solitude.load(Relaxed) != 0
    }

    /// Becomes alone if it can. This is no safepoint, and is cheap enough for any slow path.
    #[inline]
    pub(crate) fn seek_solitude(&self) {
        if !self.is_alone() && !self.is_bystander && elapsed().as_nanos() as u64 >= NEXT_TRY.load(Relaxed) {
            pause_after(|| safepoint::try_threads().into_iter().for_each(|threads| self.sideline(&threads)));
        }
    }

    fn sideline(&self, threads: &[&'static Thread]) {
        let others = || threads.iter().filter(|other| other.address() != self.address() && !other.is_bystander);
        let are_outside = || others().all(|other| other.is_outside.load(SeqCst));
        let mark = || others().for_each(|other| _ = other.requests.fetch_or(SIDELINED, SeqCst));
        if are_outside().then(mark).is_some_and(|()| are_outside()) {
            self.solitude.store(usize::MAX, Relaxed);
            IS_IN_FORCE.store(true, Relaxed);
            FAILURES.store(if is_parallel() { PARALLEL_FAILURES } else { 0 }, Relaxed);
        } else {
            FAILURES.store(PARALLEL_FAILURES.min(FAILURES.load(Relaxed) + 1), Relaxed);
            release(threads);
        }
    }
}

fn release(threads: &[&'static Thread]) {
    for thread in threads {
        thread.solitude.store(0, Relaxed);
        if thread.requests.load(Relaxed) & SIDELINED != 0 {
            thread.requests.fetch_and(!SIDELINED, SeqCst);
        }
    }
}

/// Leaves no thread alone or sidelined. The caller holds the list, and is outside the VM or not yet in the list.
pub(super) fn end(threads: &[&'static Thread]) {
    if !IS_IN_FORCE.swap(false, Relaxed) {
        return;
    }
    if threads.iter().any(|thread| thread.is_alone()) {
        pause_after(|| safepoint::stop_others(threads, None, |_| release(threads)));
    } else {
        // The one that was alone has gone.
        release(threads);
    }
}
