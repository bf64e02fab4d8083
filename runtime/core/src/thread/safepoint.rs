//! Stops the world, or one thread, at safepoints.
//!
//! A thread is either *inside* the VM, where it may hold raw references and must poll, or *outside*: in native code or
//! blocked. Outside counts as stopped, so nobody waits for a thread that sleeps or runs C code. A poll that finds a request
//! just leaves the VM and enters it again, and it is the entering that waits.
//!
//! The interpreter polls at its ticks, and where it catches. Compiled code polls in its stack check, and in its loops.
//!
//! # The protocol
//!
//! It is a Dekker-style handshake: each side writes its own flag, and then reads the other's.
//!
//! The stopper (`stop`):
//!
//! 1. Holds the list of threads. So there is one stopper at a time, and no thread attaches or detaches.
//! 2. Sets `Request::Stop` in each other thread.
//! 3. Fences, on behalf of the entering threads too if they make no fence of their own: see `fences`.
//! 4. Waits until it has seen each of them outside.
//! 5. Runs its action, withdraws the requests, and signals `RESUMED`.
//!
//! A thread that enters (`enter`):
//!
//! 1. Clears `is_outside`.
//! 2. Looks for a request to stop, and for another thread's being the sole one (see [`single_thread`]).
//! 3. If it finds either, leaves again without having touched anything, waits for that to end, and starts over.
//!
//! A thread that leaves (`leave`) sets `is_outside`, and then signals `STOPPED` if it finds a request.
//!
//! ```text
//! stopper:  request ── sees it inside, waits ──────── sees it outside ── action ── withdraw, signal
//! thread:   runs ───────────── polls ── leaves, signals ── tries to enter, leaves, waits ───────────── enters
//! ```
//!
//! # Memory ordering
//!
//! - On entry, neither side's read may pass its own write, or each could miss the other. Hence `SeqCst`, or the asymmetric
//!   fence.
//! - Leaving is a `Release` store, which the stopper's load acquires. So the action sees all that the thread did inside.
//!   The look for a request may pass that store. That loses only a signal, and the stopper looks again after
//!   `LONGEST_SLEEP`.
//! - The entering thread's read of its requests acquires their withdrawal. So it sees all that the action did.
//!
//! # Invariants
//!
//! - A thread that is outside touches no handle or frame, and no object but the elements of an array that it has pinned.
//! - A thread never blocks inside the VM on anything whose holder may reach a safepoint. The stopper would wait for it, it for
//!   the holder, and the holder for the stopper. The list of threads is such a thing, so it is waited for outside.

use std::sync::Condvar;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use super::{Carrier, Request, Thread, fences, single_thread};
use crate::Object;
use crate::thread::schedule;

/// Leaving takes no fence, so a thread may just miss a request, and send no signal. It is seen outside at the next look.
const LONGEST_SLEEP: Duration = Duration::from_millis(5);

/// In no order. Held for as long as any thread is stopped.
static THREADS: Mutex<Vec<&'static Carrier>> = Mutex::new(Vec::new());
/// Not `parking_lot`'s: a thread signals when it is already in one of that crate's queues, and cannot join a second.
static SIGNAL: std::sync::Mutex<()> = std::sync::Mutex::new(());
static STOPPED: Condvar = Condvar::new();
static RESUMED: Condvar = Condvar::new();

/// The list of threads, while it is held.
pub(super) type ThreadList = MutexGuard<'static, Vec<&'static Carrier>>;

/// Proof that no other thread is inside the VM.
pub struct World<'a> {
    /// The calling thread is among them.
    pub threads: &'a [&'static Carrier],
    /// The calling thread.
    pub thread: &'a Thread,
}

impl World<'_> {
    /// For the collector: see [`Carrier::update_roots`].
    pub(crate) fn update_roots(&self, forward: &mut impl FnMut(Object<'static>) -> Object<'static>) {
        self.threads.iter().for_each(|thread| thread.update_roots(forward));
    }
}

pub(super) fn register(thread: &'static Carrier) {
    let mut threads = wait_for_threads(thread);
    thread.list_index.set(threads.len());
    threads.push(thread);
}

pub(super) fn unregister(thread: &mut Thread) {
    let mut threads = lock_threads(thread);
    // Read only now: until the list is held, another thread's leaving may move this one.
    let index = thread.list_index.get();
    single_thread::end(thread, &threads);
    threads.swap_remove(index);
    if let Some(moved) = threads.get(index) {
        moved.list_index.set(index);
    }
}

/// Asks each thread that is running Java code to take a sample. Returns at once if the world is stopped.
pub(crate) fn request_samples() {
    let Some(threads) = try_threads() else { return };
    for thread in threads.iter().filter(|thread| !thread.is_outside()) {
        thread.request(Request::Sample);
    }
}

/// A safepoint.
///
/// A thread that has waited for the list keeps it. Were it to let go and try again, then on a busy machine the waiting
/// threads could hand the lock to each other again and again.
fn lock_threads(thread: &mut Thread) -> ThreadList {
    // Only the holder of the list can keep a thread out, so this one enters again at once.
    let carrier = thread.carrier();
    try_threads().unwrap_or_else(|| thread.outside(|| wait_for_threads(carrier)))
}

pub(super) fn try_threads() -> Option<ThreadList> {
    THREADS.try_lock()
}

/// Waits for the list, and leaves nothing in the way of the thread's entering the VM.
fn wait_for_threads(thread: &Carrier) -> ThreadList {
    let threads = THREADS.lock();
    if thread.is_excluded() {
        single_thread::end(thread, &threads);
    }
    threads
}

/// Runs `action` on the list of threads, while none of them can detach. It must not reach a safepoint.
pub fn with_threads<R>(thread: &mut Thread, action: impl FnOnce(&Thread, &[&'static Carrier]) -> R) -> R {
    let threads = lock_threads(thread);
    action(thread, &threads)
}

/// Runs `action` while every other thread is outside the VM. This is itself a safepoint; `action` must not reach one.
pub fn stop_the_world<R>(thread: &mut Thread, action: impl FnOnce(&World) -> R) -> R {
    let threads = lock_threads(thread);
    stop(thread, &threads, &threads, || action(&World { threads: &threads, thread }))
}

/// Runs `action` on one thread while that is outside the VM, and lets the others run. `find` names the thread, at a time
/// when none can detach. This is itself a safepoint; neither function may reach one.
pub fn stop_one<R>(
    thread: &mut Thread,
    find: impl FnOnce() -> Option<&'static Carrier>,
    action: impl FnOnce(&Thread, &Carrier) -> R,
) -> Option<R> {
    let threads = lock_threads(thread);
    let subject = find()?;
    Some(stop(thread, &threads, &[subject], || action(thread, subject)))
}

/// Runs `action` while those of `threads` that are not the calling one are outside the VM.
pub(super) fn stop<R>(thread: &Carrier, _: &ThreadList, threads: &[&'static Carrier], action: impl FnOnce() -> R) -> R {
    let others = || threads.iter().filter(|other| other.address() != thread.address());
    for other in others() {
        other.request(Request::Stop);
    }
    // From here on, a thread that enters sees its request. One that has entered before is seen inside.
    fences::fence_entering_threads();
    for other in others() {
        let mut looks = 0;
        while !wait_until(&STOPPED, LONGEST_SLEEP, || other.is_outside.load(SeqCst)) {
            if let Some(schedule) = schedule::current() {
                schedule.at_late_thread(other, looks);
                looks += 1;
            }
        }
    }
    thread.report_arrival();
    let result = action();
    thread.report_departure();
    for other in others() {
        other.withdraw(Request::Stop);
    }
    signal(&RESUMED);
    result
}

/// Returns whether the condition came to hold in time.
fn wait_until(event: &Condvar, timeout: Duration, condition: impl Fn() -> bool) -> bool {
    // A running thread reaches its poll in less time than it takes to sleep and wake.
    for _ in 0..500 {
        if condition() {
            return true;
        }
        std::hint::spin_loop();
    }
    let Ok(guard) = SIGNAL.lock() else { return false };
    event.wait_timeout_while(guard, timeout, |()| !condition()).is_ok_and(|(_, wait)| !wait.timed_out())
}

#[cold]
fn signal(event: &Condvar) {
    // A waiter holds the lock from its last test until it sleeps, so the signal cannot fall between the two.
    let _guard = SIGNAL.lock();
    event.notify_all();
}

impl Carrier {
    #[inline(always)]
    pub fn must_stop(&self) -> bool {
        self.is_asked_to(Request::Stop)
    }

    /// Starts or ends telling the schedule wherever this thread could be stopped, whether or not another asks it to.
    pub fn report_safepoints(&self, is_on: bool) {
        if is_on { self.request(Request::ReportSafepoints) } else { self.withdraw(Request::ReportSafepoints) }
    }

    #[inline(always)]
    fn report_arrival(&self) {
        if self.is_asked_to(Request::ReportSafepoints) {
            std::hint::cold_path();
            if let Some(schedule) = schedule::current() {
                schedule.at_safepoint(self);
            }
        }
    }

    #[inline(always)]
    fn report_departure(&self) {
        if self.is_asked_to(Request::ReportSafepoints) {
            std::hint::cold_path();
            if let Some(schedule) = schedule::current() {
                schedule.after_safepoint();
            }
        }
    }

    /// From here until [`Self::enter`], the thread touches no object, handle or frame.
    #[inline]
    pub(crate) fn leave(&self) {
        self.report_arrival();
        self.is_outside.store(true, Release);
        if self.must_stop() {
            signal(&STOPPED);
        }
    }

    #[inline]
    pub(crate) fn enter(&self) {
        debug_assert!(self.is_outside());
        while !self.try_enter() {
            self.wait_to_enter();
        }
    }

    #[inline(always)]
    fn try_enter(&self) -> bool {
        self.announce_entry();
        !self.must_stop() && !self.is_excluded()
    }

    #[cold]
    fn wait_to_enter(&self) {
        // The failed try has said that this thread is inside, and the stopper may be waiting for it.
        self.leave();
        wait_until(&RESUMED, Duration::MAX, || !self.must_stop());
        if self.is_excluded() {
            drop(wait_for_threads(self));
        }
    }

    /// Only the thread itself can rely on the answer.
    pub fn is_outside(&self) -> bool {
        self.is_outside.load(Relaxed)
    }

    /// Ends what [`Self::leave`] began, where that was a safepoint of the thread's own work.
    #[inline]
    pub(super) fn come_back(&self) {
        self.enter();
        self.report_departure();
    }

    /// Runs something that touches objects. This is the calling thread, and it is outside the VM.
    #[inline]
    pub fn inside<R>(&self, action: impl FnOnce(&mut Thread) -> R) -> R {
        assert!(self.is_outside());
        debug_assert!(Carrier::current().is_some_and(|current| current.address() == self.address()));
        self.enter();
        // SAFETY: whatever has left the VM has taken the earlier `Thread` mutably, and has it still.
        let result = action(unsafe { Thread::at(self.address()) });
        self.leave();
        result
    }

    /// Undoes [`Thread::stay_outside`], so that the thread can detach.
    ///
    /// # Safety
    /// This is the calling thread, it is outside the VM, and no earlier `Thread` is used again.
    #[expect(clippy::mut_from_ref, reason = "the result has no size, and so aliases nothing")]
    pub unsafe fn stay_inside(&'static self) -> &'static mut Thread {
        self.enter();
        // SAFETY: the caller's contract.
        unsafe { Thread::at(self.address()) }
    }
}

impl Thread {
    /// Leaves the VM, to come back only by [`Carrier::inside`] or [`Carrier::stay_inside`].
    pub fn stay_outside(&'static mut self) -> &'static Carrier {
        self.leave();
        self.carrier()
    }

    /// A safepoint.
    #[inline]
    pub fn poll(&mut self) {
        if self.is_asked_either(Request::Stop, Request::ReportSafepoints) {
            self.outside(|| ());
        }
    }

    /// Runs something that may block or take long.
    #[inline]
    pub fn outside<R>(&mut self, action: impl FnOnce() -> R) -> R {
        self.leave();
        let result = action();
        self.come_back();
        result
    }
}
