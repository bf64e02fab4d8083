//! Notices whether Java threads run at the same time. The compiler then makes code that writes less to shared lines.
//!
//! Threads report from their slow paths. Reports that keep alternating between threads raise a score, and a run of
//! reports from one thread lowers it, so the JDK's own threads, which wake now and then, never add up to much.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use super::Carrier;

const SCORE_PER_SWITCH: u32 = 4;
/// The score stays here once it has got here.
const PARALLEL: u32 = 64;

static LAST_THREAD: AtomicUsize = AtomicUsize::new(0);
static SCORE: AtomicU32 = AtomicU32::new(0);

/// Whether threads have ever kept running at the same time.
pub fn is_parallel() -> bool {
    SCORE.load(Relaxed) >= PARALLEL
}

/// A thread's report, and its chance to become the sole one. Races may lose a report, which only delays the answer.
#[inline]
pub(crate) fn note_running(thread: &Carrier) {
    thread.try_to_be_sole();
    let score = SCORE.load(Relaxed);
    if score >= PARALLEL {
        return;
    }
    if LAST_THREAD.load(Relaxed) == thread.address() {
        SCORE.store(score.saturating_sub(1), Relaxed);
    } else {
        LAST_THREAD.store(thread.address(), Relaxed);
        SCORE.store(score + SCORE_PER_SWITCH, Relaxed);
    }
}
