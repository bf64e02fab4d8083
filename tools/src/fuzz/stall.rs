//! Tells when a thread takes too long to reach a safepoint.
//!
//! The time that counts is what that thread has spent computing since it was asked to stop, so waiting for a core
//! counts for nothing. A virtual machine's host can take the core away without the kernel knowing. That shows as one
//! large step of the thread's clock, so each step counts only up to a limit.

use std::time::Duration;

/// Compiled code polls about every millisecond.
pub const LIMIT: Duration = Duration::from_millis(200);
const LARGEST_STEP: Duration = Duration::from_millis(10);

/// Only one thread at a time waits for others to stop, and for one of them at a time.
#[derive(Default)]
pub struct Stall {
    last_reading: Duration,
    total: Duration,
}

impl Stall {
    /// Takes a reading of the thread's clock, and says whether the limit has been passed.
    pub fn is_too_long(&mut self, reading: Duration, is_first: bool) -> bool {
        let step = reading.saturating_sub(self.last_reading).min(LARGEST_STEP);
        self.total = if is_first { Duration::ZERO } else { self.total + step };
        self.last_reading = reading;
        self.total > LIMIT
    }
}

/// Of a thread of this process. It is zero if the kernel does not say.
pub fn processor_time(thread: libc::pid_t) -> Duration {
    let text = std::fs::read_to_string(format!("/proc/self/task/{thread}/schedstat")).unwrap_or_default();
    Duration::from_nanos(text.split(' ').next().and_then(|field| field.parse().ok()).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether these readings, in milliseconds, make a finding.
    fn stalls(readings: impl IntoIterator<Item = u64>) -> bool {
        let mut stall = Stall::default();
        let mut readings = readings.into_iter().map(Duration::from_millis).enumerate();
        readings.any(|(look, reading)| stall.is_too_long(reading, look == 0))
    }

    #[test]
    fn only_steady_computing_counts() {
        assert!(stalls((0..50).map(|look| 7000 + 5 * look)));
        assert!(!stalls([7000; 10_000]));
        assert!(!stalls([7000, 7001, 9000, 9001]));
    }
}
