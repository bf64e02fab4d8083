//! Blocking: `park`, `sleep`, interruption, and the one way in which they and monitors wait.
//!
//! Every wait goes through [`Thread::block`] to `parking_lot_core`, which queues threads under a *key*, much as a futex does:
//!
//! | Wait | Key | Ended early by |
//! |---|---|---|
//! | `LockSupport.park` | The thread's address | `unpark`, or an interrupt |
//! | `Thread.sleep` | The thread's address plus 8 | An interrupt |
//! | `Object.wait` | The odd key of a ticket (see `monitor_queues`) | A release after `notify`, or an interrupt |
//! | `monitorenter` | The same | A release |
//!
//! A thread that blocks:
//!
//! 1. Locks its key's queue, tests whether it still has to wait, and joins. Waking takes the same lock, so a wake-up cannot
//!    fall between the test and the joining.
//! 2. Unlocks the queue, sets its status, and runs `once_queued`. It is still inside the VM, so these may touch objects.
//! 3. Leaves the VM, and sleeps. Safepoints do not wait for it.
//! 4. Enters the VM when it wakes, which may wait for a safepoint to end, and sets its status again.
//!
//! `unpark` and `interrupt` learn from `parked_on` whether to wake the thread, and under which key. That is a Dekker-style
//! handshake:
//!
//! ```text
//! the thread that blocks:                      the thread that wakes it:
//!   1. write the key to `parked_on`              1. set the permit, or the interrupt status
//!   2. read the permit, or the status            2. read `parked_on`, and wake the thread under that key
//! ```
//!
//! Either the first sees the reason not to wait, or the second sees the key. Neither read may pass the write before it, so
//! the accesses are `SeqCst`. The interrupt status is a field of the Java object, so each side has a `SeqCst` fence for that.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;
use std::time::{Duration, Instant};

use parking_lot_core::{DEFAULT_UNPARK_TOKEN, FilterOp, ParkResult, ParkToken};

use super::{Carrier, Status, Thread};
use crate::layout::errors;
use crate::layout::known::known;
use crate::thread::runtime;
use crate::{Reference, Throws};

/// A shorter wait could run out before it reached the kernel. Back-off loops call `parkNanos(1)` to leave the processor,
/// and would spin instead.
const SHORTEST_WAIT: Duration = Duration::from_micros(5);

/// Wakes the thread that is parked under `key`, if there is one.
pub(super) fn wake(key: usize) {
    // SAFETY: the keys are ours, and the callback does not park.
    unsafe { parking_lot_core::unpark_one(key, |_| DEFAULT_UNPARK_TOKEN) };
}

impl Carrier {
    /// Wakes this thread, whose `interrupted` field the caller has set. The caller keeps it from detaching.
    pub fn interrupt(&self) {
        fence(SeqCst);
        self.has_permit.store(true, SeqCst);
        let only_this = |token: ParkToken| if token.0 == self.address() { FilterOp::Unpark } else { FilterOp::Skip };
        // SAFETY: the keys are ours, and the callbacks do not park.
        unsafe { parking_lot_core::unpark_filter(self.parked_on.load(SeqCst), only_this, |_| DEFAULT_UNPARK_TOKEN) };
    }

    /// `LockSupport.unpark` of this thread. The caller keeps it from detaching.
    pub fn unpark(&self) {
        let had_permit = self.has_permit.swap(true, SeqCst);
        if !had_permit && self.parked_on.load(SeqCst) == self.address() {
            wake(self.address());
        }
    }
}

impl Thread {
    /// Parks under `key` if `should_park`, which runs inside the VM under the queue's lock. `once_queued` follows it,
    /// and may wake others.
    pub(super) fn block(
        &mut self,
        key: usize,
        status: Status,
        timeout: Option<Duration>,
        should_park: impl FnOnce(&Thread) -> bool,
        once_queued: impl FnOnce(&Thread),
    ) {
        let timeout = timeout.map(|timeout| if timeout.is_zero() { timeout } else { timeout.max(SHORTEST_WAIT) });
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let before_sleep = || {
            let counter = if status == Status::Blocked { &self.times_blocked } else { &self.times_waited };
            counter.update(|times| times + 1);
            runtime().set_status(self, self, status);
            once_queued(self);
            self.leave();
        };
        // SAFETY: the keys are ours, and the callbacks do not park.
        let result = unsafe {
            parking_lot_core::park(
                key,
                || should_park(self),
                before_sleep,
                |_, _| (),
                ParkToken(self.address()),
                deadline,
            )
        };
        // `Invalid` means that `should_park` said no, and the thread has never left the VM.
        if result != ParkResult::Invalid {
            self.enter();
            // After a monitor's queues the thread still needs the lock, and its caller says when it has it.
            let needs_lock = matches!(status, Status::Blocked | Status::Waiting { .. });
            runtime().set_status(self, self, if needs_lock { Status::Blocked } else { Status::Runnable });
        }
    }

    /// Like [`Self::block`], but an interrupt prevents or ends the wait.
    pub(super) fn block_interruptibly(
        &mut self,
        key: usize,
        status: Status,
        timeout: Option<Duration>,
        should_park: impl FnOnce(&Thread) -> bool,
        once_queued: impl FnOnce(&Thread),
    ) {
        self.parked_on.store(key, SeqCst);
        self.block(key, status, timeout, |thread| !thread.is_interrupted() && should_park(thread), once_queued);
        self.parked_on.store(0, SeqCst);
    }

    fn is_interrupted(&self) -> bool {
        fence(SeqCst);
        self.platform_object.get(self).is_some_and(|object| object.get::<u8>(known().thread_interrupted) != 0)
    }

    /// Clears the interrupt status and throws `InterruptedException`, if it is set.
    pub(crate) fn check_interrupt(&mut self, message: Option<&str>) -> Throws<()> {
        let Some(object) = self.platform_object.get(self) else { return Ok(()) };
        if !self.is_interrupted() {
            return Ok(());
        }
        object.set(known().thread_interrupted, 0u8);
        Err(self.throw_new(errors::INTERRUPTED, message, None))
    }

    /// `LockSupport.park`.
    pub fn park(&mut self, timeout: Option<Duration>) {
        if !self.has_permit.swap(false, SeqCst) {
            let status = Status::Parked { timed: timeout.is_some() };
            self.block_interruptibly(self.address(), status, timeout, |thread| !thread.has_permit.load(SeqCst), |_| ());
            self.has_permit.store(false, SeqCst);
        }
    }

    /// `Thread.sleep`. Programs use a sleep of no time to yield.
    pub fn sleep(&mut self, duration: Duration) -> Throws<()> {
        let start = Instant::now();
        let mut left = duration;
        if left.is_zero() {
            self.outside(std::thread::yield_now);
        }
        loop {
            self.check_interrupt(Some("sleep interrupted"))?;
            if left.is_zero() {
                return Ok(());
            }
            // Not the key of `park`: an unpark must not end a sleep.
            self.block_interruptibly(self.address() + 8, Status::Sleeping, Some(left), |_| true, |_| ());
            left = duration.saturating_sub(start.elapsed());
        }
    }
}
