//! The time by which the VM paces its own work.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

/// The time since it was first asked for, which is about when a method first got warm.
pub fn elapsed() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}
