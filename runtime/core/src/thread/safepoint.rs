//! Stopping the world.
//!
//! A thread is either inside the VM, where it may hold raw references and must poll, or outside: in native code or
//! blocked. Outside counts as stopped, and a thread that comes back waits for the world to go on. A thread never
//! blocks inside the VM on anything whose holder may reach a safepoint.

use std::sync::Condvar;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use parking_lot::{Mutex, MutexGuard};

use super::{Thread, solitude};
use crate::Object;

pub(super) const OUTSIDE: u32 = 1;
const STOP: u32 = 2;
/// See [`solitude`].
pub(super) const SIDELINED: u32 = 4;

/// Held for as long as the world is stopped.
static THREADS: Mutex<Vec<&'static Thread>> = Mutex::new(Vec::new());
/// Not `parking_lot`'s: a thread signals when it is already in one of that crate's queues, and cannot join a second.
static SIGNAL: std::sync::Mutex<()> = std::sync::Mutex::new(());
static STOPPED: Condvar = Condvar::new();
static RESUMED: Condvar = Condvar::new();

/// Proof that no other thread is inside the VM.
pub struct World<'a> {
    /// The calling thread is among them.
    pub threads: &'a [&'static Thread],
}

impl World<'_> {
    /// For the collector: see [`Thread::update_roots`].
    pub(crate) fn update_roots(&self, forward: &mut impl FnMut(Object) -> Object) {
        self.threads.iter().for_each(|thread| thread.update_roots(forward));
    }
}

pub(super) fn register(thread: &'static Thread) {
    let mut threads = THREADS.lock();
    if !thread.is_bystander {
        solitude::end(&threads);
    }
    threads.push(thread);
}

pub(super) fn unregister(thread: &Thread) {
    lock_threads(thread).retain(|other| other.address() != thread.address());
}

pub(super) fn try_threads() -> Option<MutexGuard<'static, Vec<&'static Thread>>> {
    THREADS.try_lock()
}

/// A safepoint. The thread does not hold the list while it enters the VM again, since it may need the list for that.
fn lock_threads(thread: &Thread) -> MutexGuard<'static, Vec<&'static Thread>> {
    loop {
        match try_threads() {
            Some(threads) => return threads,
            None => thread.outside(|| drop(THREADS.lock())),
        }
    }
}

/// Runs `action` on the list of threads, while none of them can detach. It must not reach a safepoint.
pub fn with_threads<R>(thread: &Thread, action: impl FnOnce(&[&'static Thread]) -> R) -> R {
    action(&lock_threads(thread))
}

/// Runs `action` while every other thread is outside the VM. This is itself a safepoint; `action` must not reach one.
pub fn stop_the_world<R>(thread: &Thread, action: impl FnOnce(&World) -> R) -> R {
    stop_others(&lock_threads(thread), Some(thread), action)
}

/// The caller holds the list. `running` is the caller, unless that is outside.
pub(super) fn stop_others<R>(
    threads: &[&'static Thread],
    running: Option<&Thread>,
    action: impl FnOnce(&World) -> R,
) -> R {
    let others = || threads.iter().filter(|other| Some(other.address()) != running.map(Thread::address));
    for other in others() {
        other.state.fetch_or(STOP, SeqCst);
        other.native_method_stack.trip(true);
    }
    for other in others() {
        wait_until(&STOPPED, || other.state.load(SeqCst) & OUTSIDE != 0);
    }
    let result = action(&World { threads });
    for other in others() {
        other.native_method_stack.trip(false);
        other.state.fetch_and(!STOP, SeqCst);
    }
    signal(&RESUMED);
    result
}

fn wait_until(event: &Condvar, condition: impl Fn() -> bool) {
    // A running thread reaches its poll in less time than it takes to sleep and wake.
    if !(0..500).any(|_| {
        condition() || {
            std::hint::spin_loop();
            false
        }
    }) {
        drop(SIGNAL.lock().and_then(|guard| event.wait_while(guard, |()| !condition())));
    }
}

#[cold]
fn signal(event: &Condvar) {
    let _guard = SIGNAL.lock();
    event.notify_all();
}

impl Thread {
    #[inline(always)]
    pub fn must_stop(&self) -> bool {
        self.state.load(SeqCst) & STOP != 0
    }

    /// A safepoint.
    #[inline]
    pub fn poll(&self) {
        if self.must_stop() {
            self.outside(|| ());
        }
    }

    /// From here until [`Self::enter`], the thread touches no object, handle or frame.
    #[inline]
    pub fn leave(&self) {
        if self.state.fetch_or(OUTSIDE, SeqCst) & STOP != 0 {
            signal(&STOPPED);
        }
    }

    #[inline]
    pub fn enter(&self) {
        while let Err(state) = self.state.compare_exchange(OUTSIDE, 0, SeqCst, Relaxed) {
            self.wait_to_enter(state);
        }
    }

    #[cold]
    fn wait_to_enter(&self, state: u32) {
        debug_assert!(self.is_outside());
        if state & STOP != 0 {
            wait_until(&RESUMED, || !self.must_stop());
        } else {
            solitude::end(&THREADS.lock());
        }
    }

    pub fn is_outside(&self) -> bool {
        self.state.load(Relaxed) & OUTSIDE != 0
    }

    /// Runs something that may block or take long.
    #[inline]
    pub fn outside<R>(&self, action: impl FnOnce() -> R) -> R {
        self.leave();
        let result = action();
        self.enter();
        result
    }

    /// Runs something that touches objects, on a thread that is outside.
    #[inline]
    pub fn inside<R>(&self, action: impl FnOnce() -> R) -> R {
        self.enter();
        let result = action();
        self.leave();
        result
    }
}
