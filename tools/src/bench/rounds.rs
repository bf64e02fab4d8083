//! The order of the runs: each subject's warm-up, then the rounds that are measured, then the runs with the probe.
//!
//! Every run is a fresh process. A round runs each subject once, in a random order, so that a disturbance falls on all
//! of them and two subjects can be compared round by round.
//!
//! The probe adds a little to a process's time, so a program is timed without it, as any other tool would time it. It
//! adds nothing to a call's, so the runs of a method all have it.

use super::Options;
use super::outcome::Outcome;
use super::results::Run;
use super::subject::{Subject, Workload};
use crate::clock;
use crate::report::Progress;

/// A subject is steady when a run is no longer this much faster than the best before it.
const IMPROVEMENT: f64 = 0.95;
const MAX_WARM_UP_RUNS: usize = 10;
const LEAST_ROUNDS: usize = 10;
const PROBED_RUNS: usize = 3;

/// Makes runs, and checks each one's outcome against the first's.
struct Runner<'a> {
    workload: &'a Workload,
    ignores_outcomes: bool,
    first: Option<(String, Outcome)>,
}

impl Runner<'_> {
    fn run(&mut self, subject: &Subject, has_probe: bool) -> Result<Run, String> {
        let (run, outcome) = subject.run(self.workload, has_probe)?;
        match &self.first {
            _ if self.ignores_outcomes => {}
            Some((name, first)) => first.compare(name, &outcome, &subject.name)?,
            None => self.first = Some((subject.name.clone(), outcome)),
        }
        Ok(run)
    }
}

pub(super) fn measure(
    subjects: &mut [Subject],
    workload: &Workload,
    options: &Options,
    progress: &Progress,
) -> Result<(), String> {
    let mut runner = Runner { workload, ignores_outcomes: options.ignore_output, first: None };
    let (count, is_method) = (subjects.len(), matches!(workload, Workload::Method(_)));
    for (index, subject) in subjects.iter_mut().enumerate() {
        progress.show(index, count, &format!("warming up: {}", subject.name));
        while needs_warm_up(subject) {
            subject.warm_up.push(runner.run(subject, is_method)?.time);
        }
    }
    let (mut order, started): (Vec<_>, _) = ((0..count).collect(), clock::now());
    for round in 0.. {
        let rounds =
            options.runs.map_or_else(|| rounds_for(options.seconds, round, clock::now() - started), usize::from);
        if round >= rounds {
            break;
        }
        fastrand::shuffle(&mut order);
        for (done, &index) in order.iter().enumerate() {
            let subject = &mut subjects[index];
            progress.show(round * count + done, rounds * count, &subject.name);
            subject.runs.push(runner.run(subject, is_method)?);
        }
    }
    for (index, subject) in subjects.iter_mut().enumerate().filter(|(_, it)| it.is_brolga() && !is_method) {
        progress.show(index, count, &format!("looking inside: {}", subject.name));
        subject.probed = (0..PROBED_RUNS).map(|_| runner.run(subject, true)).collect::<Result<_, _>>()?;
    }
    Ok(())
}

/// How many rounds it takes to fill `seconds`, at the pace of those that are done.
fn rounds_for(seconds: u32, done: usize, elapsed: f64) -> usize {
    let filling = if done == 0 { 0.0 } else { done as f64 * f64::from(seconds) / elapsed };
    LEAST_ROUNDS.max(filling.ceil() as usize)
}

fn needs_warm_up(subject: &Subject) -> bool {
    let is_improving = match &subject.warm_up[..] {
        [] | [_] => false,
        [earlier @ .., last] => earlier.iter().all(|time| *last < IMPROVEMENT * time),
    };
    let done = subject.warm_up.len();
    done < subject.least_warm_up_runs() || done < MAX_WARM_UP_RUNS && is_improving
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_go_on_until_they_are_enough_and_the_time_is_filled() {
        let rounds = |each: f64| (0..).find(|&done| done >= rounds_for(10, done, done as f64 * each));
        assert_eq!([0.125, 0.3, 1.0, 60.0].map(rounds), [80, 34, 10, 10].map(Some));
    }
}
