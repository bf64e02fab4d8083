//! Compares a result with one that `--json` printed earlier.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::results::Report;
use super::statistics::Interval;
use super::subject::{Subject, Workload};

/// As much of a saved [`Report`] as a comparison needs.
#[derive(Deserialize)]
pub struct Baseline {
    command: String,
    is_method: bool,
    subjects: Vec<Saved>,
}

#[derive(Deserialize)]
struct Saved {
    name: String,
    runs: Vec<SavedRun>,
}

#[derive(Deserialize)]
struct SavedRun {
    time: f64,
    peak_memory: f64,
}

#[derive(Serialize)]
pub struct Change {
    pub subject: String,
    pub measure: &'static str,
    /// Now, over then.
    pub ratio: Interval,
    /// The whole interval is beyond the tolerance.
    pub is_regression: bool,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Baseline, String> {
        let json = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let complain =
            |cause: &dyn std::fmt::Display| format!("{} is not a result of bench --json: {cause}", path.display());
        let baseline: Baseline = serde_json::from_slice(&json).map_err(|error| complain(&error))?;
        let is_sound =
            |it: &Saved| it.runs.len() > 1 && it.runs.iter().all(|run| run.time > 0.0 && run.peak_memory > 0.0);
        match baseline.subjects.iter().find(|subject| !is_sound(subject)) {
            Some(subject) => Err(complain(&format_args!("\"{}\" needs two runs with positive figures", subject.name))),
            None => Ok(baseline),
        }
    }

    fn saved(&self, name: &str) -> Option<&Saved> {
        self.subjects.iter().find(|saved| saved.name == name)
    }

    /// A check that compares nothing must not pass.
    pub fn check(&self, subjects: &[Subject], workload: &Workload) -> Result<(), String> {
        let is_comparable = self.is_method == matches!(workload, Workload::Method(_))
            && subjects.iter().any(|subject| self.saved(&subject.name).is_some());
        if is_comparable {
            return Ok(());
        }
        let names: Vec<_> = self.subjects.iter().map(|saved| &saved.name).collect();
        Err(format!("the baseline has nothing in common with this run. It times {} on {names:?}.", self.command))
    }

    pub fn compare(&self, report: &mut Report, tolerance_percent: u16) {
        if self.command != report.command {
            report.warnings.push(format!("The baseline is of another command: {}", self.command));
        }
        for now in &report.subjects {
            let Some(then) = self.saved(&now.name) else {
                report.warnings.push(format!("The baseline does not have \"{}\".", now.name));
                continue;
            };
            let saved = |figure: fn(&SavedRun) -> f64| then.runs.iter().map(figure).collect::<Vec<_>>();
            for (measure, ratio) in [
                ("time", Interval::of_ratio(&now.figures(|run| run.time), &saved(|run| run.time))),
                ("peak memory", Interval::of_ratio(&now.figures(|run| run.peak_memory), &saved(|run| run.peak_memory))),
            ] {
                let is_regression = ratio.low > 1.0 + f64::from(tolerance_percent) / 100.0;
                report.changes.push(Change { subject: now.name.clone(), measure, ratio, is_regression });
            }
        }
    }
}
