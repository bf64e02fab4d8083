//! What the runs add up to. Times are in seconds, and sizes in bytes.

use serde::Serialize;

use super::baseline::Change;
use super::probe::{Log, Mark};
use super::statistics::{Interval, mean, median, variance};
use super::subject::{Subject, Workload};

/// A standard deviation above this share of the mean is noise, and so is a run this many times the median.
const NOISY: f64 = 0.1;
const OUTLYING: f64 = 1.5;
/// An interval whose ends are this many times apart says little.
const VAGUE: f64 = 1.5;

#[derive(Default, Serialize)]
pub struct Run {
    /// Of the process, or of one call.
    pub time: f64,
    pub processor_time: Option<f64>,
    pub peak_memory: f64,
    /// Only brolga tells of these.
    pub internals: Option<Internals>,
    /// The method's warm-up ran out of time.
    pub is_unsteady: bool,
    #[serde(skip)]
    pub marks: Vec<Mark>,
    #[serde(skip)]
    pub curve: Vec<(f64, f64)>,
}

#[derive(Clone, Serialize)]
pub struct Internals {
    /// By the process, or by one call.
    pub allocated: f64,
    pub collections: f64,
    pub paused: f64,
    pub longest_pause: f64,
    pub compile_time: f64,
    pub code_size: f64,
    pub deoptimizations: f64,
}

impl Internals {
    pub fn new(log: &Log) -> Internals {
        Internals {
            allocated: log.totals.allocated as f64,
            collections: log.totals.collections as f64,
            paused: log.totals.paused,
            longest_pause: log.totals.longest_pause,
            compile_time: log.compile_time,
            code_size: log.marks.iter().filter_map(|mark| mark.bytes).sum::<usize>() as f64,
            deoptimizations: log.marks.iter().filter(|mark| mark.bytes.is_none()).count() as f64,
        }
    }

    fn medians(runs: &[Run]) -> Option<Internals> {
        let all: Vec<_> = runs.iter().map(|run| run.internals.as_ref()).collect::<Option<_>>()?;
        let of = |figure: fn(&Internals) -> f64| median(&all.iter().map(|it| figure(it)).collect::<Vec<_>>());
        Some(Internals {
            allocated: of(|it| it.allocated),
            collections: of(|it| it.collections),
            paused: of(|it| it.paused),
            longest_pause: of(|it| it.longest_pause),
            compile_time: of(|it| it.compile_time),
            code_size: of(|it| it.code_size),
            deoptimizations: of(|it| it.deoptimizations),
        })
    }
}

#[derive(Serialize)]
pub struct Summary {
    pub name: String,
    /// The mean. The other figures are medians.
    pub time: Interval,
    pub processor_time: Option<f64>,
    pub peak_memory: f64,
    pub internals: Option<Internals>,
    warm_up: Vec<f64>,
    pub runs: Vec<Run>,
    /// These two are of the run whose time is the median. The curve has a method's time for a call, as the run went on.
    marks: Vec<Mark>,
    curve: Vec<(f64, f64)>,
}

/// How many times as long `slower` takes as `faster`.
#[derive(Serialize)]
pub struct Comparison {
    pub faster: String,
    pub slower: String,
    pub ratio: Interval,
    pub is_significant: bool,
}

#[derive(Serialize)]
pub struct Report {
    pub command: String,
    pub is_method: bool,
    confidence: f64,
    pub subjects: Vec<Summary>,
    pub comparisons: Vec<Comparison>,
    /// Since the baseline.
    pub changes: Vec<Change>,
    pub warnings: Vec<String>,
}

impl Summary {
    fn new(Subject { name, warm_up, mut runs, .. }: Subject) -> Summary {
        let all = |figure: fn(&Run) -> Option<f64>| runs.iter().map(figure).collect::<Option<Vec<_>>>();
        let times: Vec<_> = runs.iter().map(|run| run.time).collect();
        let processor_time = all(|run| run.processor_time).map(|times| median(&times));
        let peak_memory = median(&runs.iter().map(|run| run.peak_memory).collect::<Vec<_>>());
        let distance = |run: &Run| (run.time - median(&times)).abs();
        let typical = runs.iter_mut().min_by(|one, other| distance(one).total_cmp(&distance(other)));
        let typical = typical.expect("there are at least two runs");
        let (marks, curve) = (std::mem::take(&mut typical.marks), std::mem::take(&mut typical.curve));
        let (time, internals) = (Interval::of_mean(&times), Internals::medians(&runs));
        Summary { name, time, processor_time, peak_memory, internals, warm_up, runs, marks, curve }
    }

    pub fn figures(&self, figure: fn(&Run) -> f64) -> Vec<f64> {
        self.runs.iter().map(figure).collect()
    }

    fn warning(&self) -> Option<String> {
        let (name, times) = (&self.name, self.figures(|run| run.time));
        let spread = variance(&times).sqrt() / mean(&times);
        let outliers = times.iter().filter(|&&time| time > OUTLYING * median(&times)).count();
        let unsteady = self.runs.iter().filter(|run| run.is_unsteady).count();
        Some(match () {
            _ if outliers > 0 => {
                format!("\"{name}\" is noisy: {outliers} of its runs took over {OUTLYING} times the median.")
            }
            _ if spread > NOISY => {
                format!("\"{name}\" is noisy: its standard deviation is {:.0}% of its mean.", 100.0 * spread)
            }
            _ if unsteady > 0 => format!("\"{name}\" did not become steady in {unsteady} of its runs."),
            _ => return None,
        })
    }
}

impl Comparison {
    fn new(one: &Summary, other: &Summary) -> Comparison {
        let ratio = |slower: &Summary, faster: &Summary| {
            Interval::of_paired_ratio(&slower.figures(|run| run.time), &faster.figures(|run| run.time))
        };
        let (slower, faster) = if ratio(one, other).value >= 1.0 { (one, other) } else { (other, one) };
        let ratio = ratio(slower, faster);
        Comparison {
            faster: faster.name.clone(),
            slower: slower.name.clone(),
            ratio,
            is_significant: !ratio.contains(1.0),
        }
    }
}

impl Report {
    pub fn new(command: String, workload: &Workload, subjects: Vec<Subject>) -> Report {
        let subjects: Vec<_> = subjects.into_iter().map(Summary::new).collect();
        let pairs = (0..subjects.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let comparisons: Vec<_> =
            pairs.map(|(earlier, later)| Comparison::new(&subjects[earlier], &subjects[later])).collect();
        let mut warnings: Vec<_> = subjects.iter().filter_map(Summary::warning).collect();
        let is_vague = |it: &Comparison| !it.is_significant && it.ratio.high > VAGUE * it.ratio.low;
        let advice = "Some intervals are wide enough to hide a real difference. More --runs would narrow them.";
        warnings.extend(comparisons.iter().any(is_vague).then(|| advice.to_owned()));
        warnings.extend(busy_machine());
        let is_method = matches!(workload, Workload::Method(_));
        Report { command, is_method, confidence: 0.99, subjects, comparisons, changes: Vec::new(), warnings }
    }
}

/// Called when no subject is running.
fn busy_machine() -> Option<String> {
    let running = || {
        std::thread::sleep(std::time::Duration::from_millis(5));
        std::fs::read_to_string("/proc/loadavg").ok()?.split(' ').nth(3)?.split('/').next()?.parse::<f64>().ok()
    };
    let others = median(&[running()?, running()?, running()?]) - 1.0;
    let processors = std::thread::available_parallelism().ok()?.get();
    (others >= processors as f64 / 2.0)
        .then(|| format!("The machine is busy: {others} other threads were competing for its {processors} processors."))
}
