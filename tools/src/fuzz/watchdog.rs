//! Tells when to stop waiting for a process: it hangs, or the user has pressed Ctrl-C.
//!
//! A busy machine must not make a hang. So the time that counts is what the process has spent computing, or with all
//! its threads asleep, and not what it has spent waiting for a core.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::Stop;

/// How often a process that keeps us waiting is looked at.
pub const INTERVAL: Duration = Duration::from_millis(100);
/// The unit of times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// From now on, Ctrl-C and `SIGTERM` only set a flag.
pub fn catch_interruptions() {
    extern "C" fn on_signal(_: libc::c_int) {
        IS_INTERRUPTED.store(true, Relaxed);
    }
    for signal in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handler does nothing but store to an atomic.
        unsafe { libc::signal(signal, on_signal as *const () as usize) };
    }
}

pub fn check_interruption() -> Result<(), Stop> {
    if IS_INTERRUPTED.load(Relaxed) { Err(Stop::Interrupted) } else { Ok(()) }
}

/// A task's state, and the processor time of it and of its children that have ended.
fn status(folder: impl AsRef<std::path::Path>) -> Option<(char, Duration)> {
    let text = fs::read_to_string(folder.as_ref().join("stat")).ok()?;
    let fields: Vec<_> = text.rsplit_once(") ")?.1.split(' ').collect();
    let ticks: Option<u32> = fields.get(11..15)?.iter().map(|field| field.parse::<u32>().ok()).sum();
    Some((fields[0].chars().next()?, TICK * ticks?))
}

/// Of the fuzzer, and of the workers that it has ended.
pub fn processor_time() -> Duration {
    status("/proc/self").map(|(_, time)| time).unwrap_or_default()
}

pub struct Watchdog {
    process: u32,
    limit: Duration,
    last_look: Instant,
    /// The process's time at the first look.
    first_time: Option<Duration>,
    asleep: Duration,
}

impl Watchdog {
    pub fn new(process: u32, limit: Duration) -> Watchdog {
        Watchdog { process, limit, last_look: Instant::now(), first_time: None, asleep: Duration::ZERO }
    }

    pub fn has_hung(&mut self) -> Result<bool, Stop> {
        check_interruption()?;
        if self.last_look.elapsed() < INTERVAL {
            return Ok(false);
        }
        self.last_look = Instant::now();
        let folder = format!("/proc/{}", self.process);
        let mut tasks = fs::read_dir(format!("{folder}/task"))?.flatten().filter_map(|task| status(task.path()));
        if tasks.all(|(state, _)| !matches!(state, 'R' | 'D')) {
            self.asleep += INTERVAL;
        }
        let time = status(&folder).map(|(_, time)| time).unwrap_or_default();
        Ok(time.saturating_sub(*self.first_time.get_or_insert(time)) + self.asleep > self.limit)
    }
}
