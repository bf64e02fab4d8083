//! Counts the Java threads, for the management beans and for the end of the process.

use parking_lot::{Condvar, Mutex};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    User,
    Daemon,
    Virtual,
}

/// How many threads there are, and have been. All but `virtuals` count platform threads only.
#[derive(Clone, Copy)]
pub struct Census {
    pub live: usize,
    pub daemons: usize,
    pub peak: usize,
    pub started: usize,
    pub virtuals: usize,
}

pub static CENSUS: Mutex<Census> = Mutex::new(Census { live: 0, daemons: 0, peak: 0, started: 0, virtuals: 0 });
static THREAD_ENDED: Condvar = Condvar::new();

pub(super) fn add(sort: Sort) {
    let mut census = CENSUS.lock();
    if sort == Sort::Virtual {
        census.virtuals += 1;
        return;
    }
    census.live += 1;
    census.daemons += usize::from(sort == Sort::Daemon);
    census.peak = census.peak.max(census.live);
    census.started += 1;
}

pub(super) fn remove(sort: Sort) {
    let mut census = CENSUS.lock();
    if sort == Sort::Virtual {
        census.virtuals -= 1;
        return;
    }
    census.live -= 1;
    census.daemons -= usize::from(sort == Sort::Daemon);
    THREAD_ENDED.notify_all();
}

/// Blocks until no more than `own` threads are left that are not daemons.
pub(super) fn await_non_daemons(own: usize) {
    THREAD_ENDED.wait_while(&mut CENSUS.lock(), |census| census.live - census.daemons > own);
}
