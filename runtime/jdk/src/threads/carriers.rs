//! Keeps the OS thread of a virtual thread that has ended, for the next one that starts.
//!
//! A platform thread always gets a new one, since native code can see what an earlier thread has left there.

use std::sync::Arc;
use std::time::Duration;

use brolga_runtime::{Object, Thread};
use parking_lot::{Condvar, Mutex};

use super::{bind, enlist};

/// Each pause of the collector visits every thread, idle or not.
const MOST_IDLE: usize = 256;
const PATIENCE: Duration = Duration::from_secs(1);

struct Idle {
    thread: &'static Thread,
    has_work: Arc<Condvar>,
}

/// The most recent is last. The lock is never held across a safepoint.
static IDLE: Mutex<Vec<Idle>> = Mutex::new(Vec::new());

/// Starts a virtual thread on an idle OS thread, if there is one. The caller is inside the VM.
pub(super) fn hand_over(object: Object) -> bool {
    let mut all = IDLE.lock();
    let Some(Idle { thread, has_work }) = all.pop() else { return false };
    // It waits outside the VM, and touches none of its cells before it has had the lock again.
    bind(thread, object);
    enlist(thread);
    drop(all);
    has_work.notify_one();
    true
}

/// Waits for [`hand_over`] to bind another virtual thread to the calling one. False if it has not.
pub(super) fn await_next(thread: &'static Thread) -> bool {
    thread.recycle();
    let has_work = Arc::new(Condvar::new());
    let place = |all: &[Idle]| all.iter().rposition(|idle| Arc::ptr_eq(&idle.has_work, &has_work));
    thread.outside(|| {
        let mut all = IDLE.lock();
        if all.len() == MOST_IDLE {
            return false;
        }
        all.push(Idle { thread, has_work: has_work.clone() });
        has_work.wait_while_for(&mut all, |all| place(all).is_some(), PATIENCE);
        place(&all).map(|index| all.remove(index)).is_none()
    })
}
