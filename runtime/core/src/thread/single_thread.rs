//! Lets the only thread that is running Java code update the heap without atomic instructions.
//!
//! Most programs have one busy thread, and still lock and swap all the time: in `StringBuffer`, streams, `Random` and
//! the concurrent maps. While every other thread is outside the VM, that thread may become the *sole* one. Its compiled
//! code then uses plain loads and stores for locks, volatile stores and atomic updates of objects. The idea is that of
//! biased locking, with one bias for the whole heap, which is revoked at a safepoint.
//!
//! # Becoming sole
//!
//! A thread tries from its slow paths, such as allocation's ([`Carrier::try_to_be_sole`]):
//!
//! 1. It takes the list of threads, or gives up if that is held.
//! 2. It writes its address to `SOLE`, and fences (see `fences`).
//! 3. It looks whether every other thread is outside. *Bystanders*, such as compiler threads, do not count, as they take no
//!    monitor and update no object.
//! 4. If so, and the mode is not forbidden, it sets its `sole_mask`, which compiled code tests. Otherwise it clears `SOLE`.
//!
//! A thread that enters the VM says so first, and reads `SOLE` second. With steps 2 and 3 that is a Dekker-style handshake,
//! so either the entering thread sees the claim, or the claimant sees it inside.
//!
//! # Ending the mode
//!
//! A thread that finds another in `SOLE` goes outside again, waits for the list of threads, and calls `end`. That stops
//! the sole thread as any safepoint would, and clears its mask and `SOLE`.
//!
//! ```text
//! A:  claims ── plain updates ─────────────── polls, stops ─────────── atomic updates
//! B:  blocked ─────── wakes, sees A in SOLE ── stops A ── clears both ── enters, atomic updates
//! ```
//!
//! No Java thread can tell, because the stop orders all that A has done before all that B will do. For the same reason the
//! mask needs only `Relaxed`: another thread writes it only while its owner is stopped.
//!
//! After each try and each end, no thread tries for `RESTRAINT` times as long as that took. This limits what the mode
//! costs threads that take turns.
//!
//! # Forbidding it
//!
//! Native code and other processes could tell, since they run without entering: C code may update an array atomically,
//! and a protocol in shared memory may count on a volatile store as a fence. So the mode is [`forbid`]den for good before
//! a program gets any such observer, which is when it loads a library that is not the JDK's, or maps a file, and
//! from the start in a VM that another program embeds.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::time::Duration;

use super::safepoint::{self, ThreadList};
use super::{Carrier, fences};
use crate::platform::clock::elapsed;
use crate::thread::schedule;

/// After trying for the mode or ending it, no thread tries for this many times as long as that took.
const RESTRAINT: u32 = 100;
const LEAST_PAUSE: Duration = Duration::from_micros(200);

/// The thread that is sole, or is trying to be. Only the holder of the list of threads changes it.
static SOLE: AtomicPtr<Carrier> = AtomicPtr::new(std::ptr::null_mut());
/// In nanoseconds of [`elapsed`] time. It only grows.
static NEXT_TRY: AtomicU64 = AtomicU64::new(0);
const FORBIDDEN: u64 = u64::MAX;

/// Ends the mode for good, by the time that the calling thread is next inside the VM: if another is sole, entering ends that.
pub fn forbid() {
    NEXT_TRY.store(FORBIDDEN, SeqCst);
    if let Some(thread) = Carrier::current() {
        thread.sole_mask.store(0, Relaxed);
    }
}

/// Whether a schedule lifts the pauses, those that earlier schedules have left included.
fn is_favoured() -> bool {
    schedule::current().is_some_and(|schedule| schedule.favours_sole_thread())
}

fn pause_after(start: Duration) {
    if is_favoured() {
        return;
    }
    let end = elapsed();
    NEXT_TRY.fetch_max((end + (end - start) * RESTRAINT + LEAST_PAUSE).as_nanos() as u64, SeqCst);
}

impl Carrier {
    pub fn is_sole(&self) -> bool {
        self.sole_mask.load(Relaxed) != 0
    }

    /// Becomes the sole thread if it can. This is no safepoint, and is cheap enough for any slow path.
    #[inline]
    pub fn try_to_be_sole(&self) {
        if self.is_sole() || self.is_bystander {
            return;
        }
        let start = elapsed();
        if (start.as_nanos() as u64) < NEXT_TRY.load(SeqCst) && !is_favoured() {
            return;
        }
        if let Some(threads) = safepoint::try_threads() {
            self.claim(&threads);
            pause_after(start);
        }
    }

    /// Whether it is the sole thread, and no other is at work on an array outside the VM.
    pub fn has_heap_to_itself(&self) -> bool {
        self.is_sole() && !self.is_beside_pins.get()
    }

    fn claim(&self, threads: &ThreadList) {
        // A thread that enters says so, then reads `SOLE`. So either it sees this claim, or the test below sees it.
        SOLE.store(self.address() as *mut Carrier, SeqCst);
        fences::fence_entering_threads();
        let is_rival = |other: &&Carrier| other.address() != self.address() && !other.is_bystander;
        let are_outside = threads.iter().copied().filter(is_rival).all(|other| other.is_outside.load(SeqCst));
        // One of them may have forbidden the mode before it left.
        if are_outside && NEXT_TRY.load(SeqCst) != FORBIDDEN {
            // They can pin or unpin nothing while they are outside.
            self.is_beside_pins.set(threads.iter().copied().filter(is_rival).any(|other| other.pins.has_any()));
            self.sole_mask.store(usize::MAX, Relaxed);
        } else {
            SOLE.store(std::ptr::null_mut(), SeqCst);
        }
    }

    /// Whether this thread has to call [`end`] before it may be inside the VM.
    #[inline(always)]
    pub(super) fn is_excluded(&self) -> bool {
        let sole = SOLE.load(SeqCst) as usize;
        sole != 0 && sole != self.address() && !self.is_bystander
    }
}

/// Leaves no thread sole. `caller` is the sole thread itself, or is outside the VM, or is not yet in the list.
pub(super) fn end(caller: &Carrier, threads: &ThreadList) {
    // SAFETY: a thread calls this before it leaves the list, which is held.
    let Some(sole) = (unsafe { SOLE.load(SeqCst).as_ref() }) else { return };
    let start = elapsed();
    safepoint::stop(caller, threads, &[sole], || {
        sole.sole_mask.store(0, Relaxed);
        SOLE.store(std::ptr::null_mut(), SeqCst);
    });
    pause_after(start);
}
