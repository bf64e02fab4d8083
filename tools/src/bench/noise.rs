//! The warnings that say when a result is not to be trusted.

use super::results::{Comparison, Summary};
use super::statistics::{mean, median, variance};

/// A standard deviation above this share of the mean is noise, and so is a run this many times the median.
const NOISY: f64 = 0.1;
const OUTLYING: f64 = 1.5;
/// Fewer outliers than one run in this many hardly move the mean.
const RARE: usize = 50;
/// An interval whose ends are this many times apart says little.
const VAGUE: f64 = 1.5;

/// Called when no subject is running.
pub fn warnings(subjects: &[Summary], comparisons: &[Comparison]) -> Vec<String> {
    subjects.iter().filter_map(unsteadiness).chain(vagueness(comparisons)).chain(busy_machine()).collect()
}

fn unsteadiness(subject: &Summary) -> Option<String> {
    let (name, times) = (&subject.name, subject.figures(|run| run.time));
    let (spread, limit) = (variance(&times).sqrt() / mean(&times), OUTLYING * median(&times));
    let outliers = times.iter().filter(|&&time| time > limit).count();
    let unsteady = subject.runs.iter().filter(|run| run.is_unsteady).count();
    if outliers * RARE >= times.len() {
        Some(format!("\"{name}\" is noisy: {outliers} of its runs took over {OUTLYING} times the median."))
    } else if spread > NOISY {
        Some(format!("\"{name}\" is noisy: its standard deviation is {:.0}% of its mean.", 100.0 * spread))
    } else if unsteady > 0 {
        Some(format!("\"{name}\" did not become steady in {unsteady} of its runs."))
    } else {
        None
    }
}

fn vagueness(comparisons: &[Comparison]) -> Option<String> {
    let is_vague = |it: &Comparison| !it.is_significant && it.ratio.high > VAGUE * it.ratio.low;
    let advice = "Some intervals are wide enough to hide a real difference. More --runs would narrow them.";
    comparisons.iter().any(is_vague).then(|| advice.to_owned())
}

fn busy_machine() -> Option<String> {
    let running = || {
        std::thread::sleep(std::time::Duration::from_millis(5));
        std::fs::read_to_string("/proc/loadavg").ok()?.split(' ').nth(3)?.split('/').next()?.parse::<f64>().ok()
    };
    // The count of runnable threads includes the one that reads it.
    let others = median(&[running()?, running()?, running()?]) - 1.0;
    let processors = std::thread::available_parallelism().ok()?.get();
    (others >= processors as f64 / 2.0)
        .then(|| format!("The machine is busy: {others} other threads were competing for its {processors} processors."))
}
