//! Counts the Java threads, for the management beans and for the end of the process.

use parking_lot::{Condvar, Mutex};

/// How many platform threads there are, and have been.
#[derive(Clone, Copy)]
pub struct Census {
    pub live: usize,
    pub daemons: usize,
    pub peak: usize,
    pub started: usize,
}

pub static CENSUS: Mutex<Census> = Mutex::new(Census { live: 0, daemons: 0, peak: 0, started: 0 });
static THREAD_ENDED: Condvar = Condvar::new();

pub(super) fn add(is_daemon: bool) {
    let mut census = CENSUS.lock();
    census.live += 1;
    census.daemons += usize::from(is_daemon);
    census.peak = census.peak.max(census.live);
    census.started += 1;
}

pub(super) fn remove(is_daemon: bool) {
    let mut census = CENSUS.lock();
    census.live -= 1;
    census.daemons -= usize::from(is_daemon);
    THREAD_ENDED.notify_all();
}

/// Blocks until no more than `own` threads are left that are not daemons.
pub(super) fn await_non_daemons(own: usize) {
    THREAD_ENDED.wait_while(&mut CENSUS.lock(), |census| census.live - census.daemons > own);
}
