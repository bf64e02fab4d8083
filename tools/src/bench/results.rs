//! What the runs add up to. Times are in seconds, and sizes in bytes.

use serde::Serialize;

use super::baseline::Change;
use super::noise;
use super::probe::{Log, Mark};
use super::statistics::{Interval, median};
use super::subject::{Subject, Workload};

#[derive(Default, Serialize)]
pub struct Run {
    /// Of the process, or of one call.
    pub time: f64,
    pub processor_time: Option<f64>,
    pub peak_memory: f64,
    /// Only a run with the probe has these.
    #[serde(skip_serializing_if = "Option::is_none")]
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
    /// These two are of one typical run. The curve has a method's time for a call, as the run went on.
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

fn figures(runs: &[Run], figure: fn(&Run) -> f64) -> Vec<f64> {
    runs.iter().map(figure).collect()
}

impl Summary {
    fn new(Subject { name, warm_up, mut runs, mut probed, .. }: Subject) -> Summary {
        let time = Interval::of_mean(&figures(&runs, |run| run.time));
        let processor_time = runs.iter().map(|run| run.processor_time).collect::<Option<Vec<_>>>();
        let processor_time = processor_time.map(|times| median(&times));
        let peak_memory = median(&figures(&runs, |run| run.peak_memory));
        let watched = if probed.is_empty() { &mut runs } else { &mut probed };
        let (internals, middle) = (Internals::medians(watched), median(&figures(watched, |run| run.time)));
        let distance = |run: &Run| (run.time - middle).abs();
        let typical = watched.iter_mut().min_by(|one, other| distance(one).total_cmp(&distance(other)));
        let typical = typical.expect("there are at least three runs");
        let (marks, curve) = (std::mem::take(&mut typical.marks), std::mem::take(&mut typical.curve));
        Summary { name, time, processor_time, peak_memory, internals, warm_up, runs, marks, curve }
    }

    pub fn figures(&self, figure: fn(&Run) -> f64) -> Vec<f64> {
        figures(&self.runs, figure)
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
        let warnings = noise::warnings(&subjects, &comparisons);
        let is_method = matches!(workload, Workload::Method(_));
        Report { command, is_method, confidence: 0.99, subjects, comparisons, changes: Vec::new(), warnings }
    }
}
