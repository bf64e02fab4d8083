//! The clocks: those that the library reads, and those by which the VM paces its own work.

use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime};

/// The time since it was first asked for, which is about when a method first got warm.
pub fn elapsed() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

/// The processor time that the calling thread has used.
pub fn thread_time() -> Duration {
    Duration::from_nanos(read_clock(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or_default() as u64)
}

pub fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub fn current_time_millis() -> i64 {
    since_epoch().as_millis() as i64
}

/// The monotonic clock itself, as on HotSpot, so that values can be compared with other processes'.
#[inline]
pub fn nano_time() -> i64 {
    read_clock(libc::CLOCK_MONOTONIC).unwrap_or_default()
}

/// In nanoseconds.
#[inline]
pub fn read_clock(clock: libc::clockid_t) -> Option<i64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    if unsafe { libc::clock_gettime(clock, &mut time) } != 0 {
        return None;
    }
    Some(time.tv_sec * 1_000_000_000 + time.tv_nsec)
}

/// The nanoseconds since a second of the epoch, or -1 if that is too far away.
pub fn nano_time_adjustment(second: i64) -> i64 {
    let now = since_epoch();
    let seconds = (now.as_secs() as i64).checked_sub(second).filter(|seconds| seconds.unsigned_abs() < 1 << 32);
    seconds.map_or(-1, |seconds| seconds * 1_000_000_000 + i64::from(now.subsec_nanos()))
}
