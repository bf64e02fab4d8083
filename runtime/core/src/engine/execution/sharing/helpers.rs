//! The threads that help with a batch. They are not Java threads, and the collector does not know them: they touch the
//! heap only while the batch's owner is inside the VM and waits for them.
//!
//! Waking a thread takes longer than many a whole batch. So while batches follow each other closely, a helper spins
//! between them, and the governor counts that time against sharing.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::MOST_THREADS;
use super::batch::{Batch, Workspace};
use crate::platform::clock::elapsed;
use crate::platform::os_thread;

const SPIN: Duration = Duration::from_micros(25);
/// So much of the time that a helper needs to wake is no processor's.
const WAKING: Duration = Duration::from_micros(20);
/// Enough for a task's frame and a routine's.
const STACK_SIZE: usize = 256 << 10;

/// Each has cache lines of its own.
#[repr(align(128))]
struct Mailbox {
    has_batch: AtomicBool,
    batch: Mutex<Option<Arc<Batch>>>,
    delivered: Condvar,
}

/// By the number of the thread, where 0 is the batch's owner.
static MAILBOXES: [Mailbox; MOST_THREADS] =
    [const { Mailbox { has_batch: AtomicBool::new(false), batch: Mutex::new(None), delivered: Condvar::new() } };
        MOST_THREADS];
pub static WORKSPACES: [Workspace; MOST_THREADS] = [const { Workspace::new() }; MOST_THREADS];

// Only the sole thread uses these.
static STARTED: AtomicUsize = AtomicUsize::new(0);
/// In nanoseconds of [`elapsed`] time.
static LAST_END: AtomicU64 = AtomicU64::new(0);
/// Whether the latest batch has come soon after the one before.
static IS_WORTH_SPINNING: AtomicBool = AtomicBool::new(false);

/// Returns whether there are so many helpers, which the system may refuse.
pub fn recruit(count: usize) -> bool {
    while STARTED.load(Relaxed) < count {
        let number = STARTED.load(Relaxed) + 1;
        if os_thread::spawn([STACK_SIZE], move || serve(number)).is_err() {
            return false;
        }
        STARTED.store(number, Relaxed);
    }
    true
}

/// Runs a batch on this thread and on helpers that have been recruited, until none of them is at it any more. Returns
/// the time that each of them has taken a core for, or has waited for one.
pub fn run(batch: &Arc<Batch>) -> Duration {
    let start = elapsed();
    let gap = start.saturating_sub(Duration::from_nanos(LAST_END.load(Relaxed)));
    // A test's batches are too many and too short to spin after.
    let have_spun = IS_WORTH_SPINNING.swap(gap < SPIN && !batch.is_eager(), Relaxed);
    for mailbox in &MAILBOXES[1..batch.threads()] {
        let _unread = mailbox.batch.lock().replace(batch.clone());
        mailbox.has_batch.store(true, Relaxed);
        mailbox.delivered.notify_one();
    }
    batch.work(0);
    batch.close();
    wait_until(|| batch.has_no_helpers());
    let end = elapsed();
    LAST_END.store(end.as_nanos() as u64, Relaxed);
    let spun = if have_spun { gap.min(SPIN) } else { Duration::ZERO };
    let slept = if have_spun && gap < SPIN { Duration::ZERO } else { WAKING };
    (end - start + spun).saturating_sub(slept)
}

fn serve(number: usize) {
    os_thread::set_name("loop helper");
    let mailbox = &MAILBOXES[number];
    loop {
        let mut slot = mailbox.batch.lock();
        mailbox.delivered.wait_while(&mut slot, |slot| slot.is_none());
        let batch = slot.take().expect("one has been delivered");
        mailbox.has_batch.store(false, Relaxed);
        drop(slot);
        batch.help(number);
        drop(batch);
        if IS_WORTH_SPINNING.load(Relaxed) {
            spin_until(|| mailbox.has_batch.load(Relaxed));
        }
    }
}

/// Returns whether the condition has come to hold in time.
fn spin_until(condition: impl Fn() -> bool) -> bool {
    let deadline = elapsed() + SPIN;
    while elapsed() < deadline {
        if condition() {
            return true;
        }
        std::hint::spin_loop();
    }
    false
}

/// Waits for another thread's chunk. If that takes long, the other may need this core.
pub fn wait_until(condition: impl Fn() -> bool) {
    if !(0..4).any(|_| spin_until(&condition)) {
        while !condition() {
            std::thread::sleep(SPIN);
        }
    }
}
