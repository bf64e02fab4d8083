//! Decides, by measuring, whether a loop is shared.
//!
//! It compares the processor time that a unit of work takes in the ordinary loop with what it takes when shared. That
//! counts each thread for the whole of each batch, whether it works, waits, or finds no core. So one test covers loops
//! that are too short, memory that is too costly, and cores that others want.
//!
//! ```text
//!             ┌── too costly before and after ──> Resting
//! Timing ─────┤                                      │ for much longer each time
//!    ^        └── otherwise ──> Sharing <────────────┘
//!    └ too costly, or now and then ┘
//! ```
//!
//! Iterations can get more costly as a loop goes on, so a bad result is held against the timing after it as well.
//!
//! Single measurements are noisy, and the first after a rest finds the helpers' caches cold. So sharing has a *credit*,
//! which good measurements and rests add to, and it is too costly only once bad ones have used that up.

use std::mem::take;
use std::time::Duration;

/// Sharing may take this much more processor time.
const TOLERANCE: f64 = 1.22;
/// How much time makes one measurement, for each thread.
const WINDOW: Duration = Duration::from_millis(2);
const SHORTEST_REST: Duration = Duration::from_millis(4);
const LONGEST_REST: Duration = Duration::from_secs(1);
/// In nanoseconds. This bounds what is lost before sharing gives way to others who want the cores.
const MOST_CREDIT: f64 = 16e6;
/// The share of a rest that the attempt after it may lose.
const CREDIT_FOR_RESTING: f64 = 0.01;
/// The ordinary loop is timed again after so many good measurements in a row, and each time that the number doubles.
const FIRST_RETIMING: u32 = 8;
/// Nanoseconds for a unit of work, until it has been timed.
const FIRST_GUESS: f64 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Timing,
    /// Among at most so many threads.
    Sharing(usize),
    Resting,
}

pub struct Governor {
    processors: usize,
    phase: Phase,
    threads: usize,
    /// What has been measured in this window.
    work: f64,
    time: Duration,
    cost_alone: f64,
    /// The cost of sharing, if it has just been found too costly.
    rejected_cost: Option<f64>,
    /// Nanoseconds that sharing may yet take beyond the tolerance.
    credit: f64,
    good_windows: u32,
    rest: Duration,
    rest_end: Duration,
}

impl Governor {
    pub fn new(processors: usize) -> Governor {
        Governor {
            processors,
            phase: Phase::Timing,
            threads: processors,
            work: 0.0,
            time: Duration::ZERO,
            cost_alone: FIRST_GUESS,
            rejected_cost: None,
            credit: 0.0,
            good_windows: 0,
            rest: SHORTEST_REST,
            rest_end: Duration::ZERO,
        }
    }

    /// Nanoseconds for a unit of work in the ordinary loop.
    pub fn cost_alone(&self) -> f64 {
        self.cost_alone
    }

    pub fn phase(&mut self, now: Duration) -> Phase {
        if self.phase == Phase::Resting && now >= self.rest_end {
            self.phase = Phase::Sharing(self.threads);
        }
        self.phase
    }

    /// Returns the work and the nanoseconds of a window, once it is full.
    fn measure(&mut self, work: f64, time: Duration, window: Duration) -> Option<(f64, f64)> {
        (self.work, self.time) = (self.work + work, self.time + time);
        if self.time < window {
            return None;
        }
        Some((take(&mut self.work), take(&mut self.time).as_nanos() as f64))
    }

    pub fn note_alone(&mut self, work: f64, processor_time: Duration, now: Duration) {
        let Some((work, nanoseconds)) = self.measure(work, processor_time, WINDOW) else { return };
        self.cost_alone = nanoseconds / work;
        let cost_ratio = self.rejected_cost.take().map_or(1.0, |shared| shared / self.cost_alone);
        if cost_ratio > TOLERANCE {
            self.threads /= 2;
        }
        if self.threads >= 2 {
            self.phase = Phase::Sharing(self.threads);
            return;
        }
        (self.phase, self.threads, self.rest_end) = (Phase::Resting, self.processors, now + self.rest);
        self.credit = CREDIT_FOR_RESTING * self.rest.as_nanos() as f64;
        // The more costly an attempt has been, the longer it is until the one after next.
        self.rest = self.rest.mul_f64(cost_ratio.clamp(4.0, 16.0)).min(LONGEST_REST);
    }

    pub fn note_shared(&mut self, work: f64, processor_time: Duration) {
        let Phase::Sharing(threads) = self.phase else { return };
        let Some((work, nanoseconds)) = self.measure(work, processor_time, WINDOW * threads as u32) else { return };
        let margin = TOLERANCE * self.cost_alone * work - nanoseconds;
        self.credit = (self.credit + margin).min(MOST_CREDIT);
        if self.credit < 0.0 {
            (self.phase, self.rejected_cost) = (Phase::Timing, Some(nanoseconds / work));
            (self.credit, self.good_windows) = (0.0, 0);
        }
        if margin < 0.0 {
            return;
        }
        self.rest = (self.rest / 4).max(SHORTEST_REST);
        self.good_windows = self.good_windows.saturating_add(1);
        if self.good_windows >= FIRST_RETIMING && self.good_windows.is_power_of_two() {
            self.phase = Phase::Timing;
            // Cores may have come free. More threads have to earn their own credit.
            if self.threads < self.processors {
                (self.threads, self.credit) = ((2 * self.threads).min(self.processors), 0.0);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs batches that take a millisecond alone, and returns the share of them that each number of threads has had.
    /// `cost` is the processor time of a batch when it is shared, in milliseconds.
    fn simulate(processors: usize, cost: impl Fn(usize, u32) -> f64) -> Vec<f64> {
        const BATCHES: u32 = 20_000;
        let (mut governor, mut now, mut shares) =
            (Governor::new(processors), Duration::ZERO, vec![0.0; processors + 1]);
        for batch in 0..BATCHES {
            let alone = Duration::from_millis(1);
            let (threads, time) = match governor.phase(now) {
                Phase::Sharing(threads) => (threads, alone.mul_f64(cost(threads, batch))),
                _ => (1, alone),
            };
            now += time / threads as u32;
            match governor.phase {
                Phase::Timing => governor.note_alone(1e6, time, now),
                _ => governor.note_shared(1e6, time),
            }
            shares[threads] += 1.0 / f64::from(BATCHES);
        }
        shares
    }

    #[test]
    fn a_loop_is_shared_while_that_pays() {
        assert!(simulate(2, |_, _| 1.1)[2] > 0.99);
        assert!(simulate(2, |_, _| 1.4)[2] < 0.06);
    }

    #[test]
    fn it_gives_way_to_other_work_and_comes_back() {
        let shared = simulate(2, |_, batch| if (5000..15_000).contains(&batch) { 2.0 } else { 1.05 })[2];
        assert!((0.44..0.51).contains(&shared), "{shared}");
    }

    #[test]
    fn it_rides_out_noise() {
        assert!(simulate(2, |_, batch| if batch % 100 >= 95 { 2.0 } else { 1.15 })[2] > 0.99);
    }

    #[test]
    fn it_settles_for_fewer_threads() {
        assert!(simulate(16, |threads, _| if threads > 4 { 2.0 } else { 1.1 })[4] > 0.8);
    }
}
