//! The optimisations, and their order. Each can be turned off by name with `-XX:DisablePasses`.
//!
//! A pass is a function that changes the graph in place, and returns whether it has. If so, the checker runs (in a debug
//! build or under the fuzzer), then `clean_up`, then `simplification` and the clean-up again. So a pass may leave constants
//! unfolded, nodes unused and parameters redundant.
//!
//! After a first simplification there are three stages:
//!
//! 1. [`OBJECTS`] removes allocations. Peeling and duplication are here because they let more objects be removed.
//! 2. [`CONTROL`] shapes branches and loops, and takes checks out of loops. It ends by making tasks of the loops that
//!    other cores may share.
//! 3. [`LOOPS`] transforms the loops, which by now have few checks left, and ends with some passes over single blocks. It also
//!    runs on the graph of each task.
//!
//! Five files are no passes, but serve them: `available`, `bypass`, `candidates`, `counted_loop` and `loop_copy`.
//!
//! # Words for loops
//!
//! | Word | Meaning |
//! |---|---|
//! | Header | The block at which each iteration starts. Its parameters are the loop's variables. |
//! | Preheader | The only block that enters the loop, if it leads nowhere else |
//! | Latch | A block with a *back edge*, which goes to the header |
//! | Rotated | With its test in the latch, as in `do … while` |
//! | Trips | The iterations in one run of the loop |
//! | Poll | The [`Op::LoopEntry`](crate::ir::Op::LoopEntry) at the top of the header, where the thread can be stopped |

mod access_merging;
mod allocation_sinking;
mod available;
mod bypass;
mod candidates;
mod clean_up;
mod counted_loop;
mod dead_stores;
mod duplication;
mod escape_analysis;
mod hoisting;
mod if_conversion;
mod jamming;
mod live_ranges;
mod lock_coarsening;
mod loop_copy;
mod parallelization;
mod peeling;
mod predictive_commoning;
mod range_checks;
mod rare_calls;
mod rotation;
mod simplification;
mod strides;
mod strip_mining;
mod unrolling;
mod unswitching;
mod vectorization;

use std::io::{self, Write};

use brolga_runtime::execution::promotion;
use brolga_runtime::execution::schedule::{self, Event};

pub(crate) use self::counted_loop::{CountedLoop, element_index, step_of};
use crate::builder::PRESIZING;
use crate::ir::check::{self, Checker, Liberty};
use crate::ir::{Graph, Task};
use crate::oracle::Oracle;

/// A name, and a function that returns whether it changed the graph.
type Pass = (&'static str, fn(&mut Graph, &dyn Oracle) -> bool);

const SIMPLIFICATION: Pass = ("simplification", simplification::run);

const ESCAPE_ANALYSIS: Pass = ("escape-analysis", escape_analysis::run);
const ALLOCATION_SINKING: Pass = ("allocation-sinking", allocation_sinking::run);
const HOISTING: Pass = ("hoisting", hoisting::run);

/// Each group runs up to that many times, for as long as its passes change the graph. A pass that does is followed
/// by the simplifier.
type Pipeline = &'static [(&'static [Pass], usize)];

/// These use the builder's checkpoints, which would be in the way of the others.
const OBJECTS: Pipeline = &[
    (&[ESCAPE_ANALYSIS], 4),
    (&[("peeling", peeling::run)], 2),
    (&[("duplication", duplication::run)], 3),
    (&[ESCAPE_ANALYSIS], 2),
    (&[ALLOCATION_SINKING, ESCAPE_ANALYSIS], 3),
];
const CONTROL: Pipeline = &[
    (&[("if-conversion", if_conversion::run)], 2),
    (&[("rotation", rotation::run)], 1),
    (&[HOISTING], 2),
    (&[("unswitching", unswitching::run), HOISTING], 3),
    (&[("cursors", predictive_commoning::run_for_cursors)], 1),
    (&[("range-checks", range_checks::run)], 1),
    (&[("parallelization", parallelization::run)], 1),
];
/// These also run on each task.
const LOOPS: Pipeline = &[
    (&[("jamming", jamming::run)], 1),
    (&[("vectorization", vectorization::run)], 1),
    (&[("access-merging", access_merging::run)], 1),
    (&[("predictive-commoning", predictive_commoning::run)], 1),
    (&[("strides", strides::run)], 1),
    (&[("strip-mining", strip_mining::run)], 1),
    (&[("unrolling", unrolling::run)], 1),
    (&[("dead-stores", dead_stores::run)], 1),
    (&[("lock-coarsening", lock_coarsening::run)], 1),
    (&[("live-ranges", live_ranges::run)], 1),
];

/// What the builder does on its way, under names of the same sort.
const BUILDER_PASSES: [&str; 5] = ["inlining", "speculation", "class-hierarchy", "intrinsics", PRESIZING];

/// Without this, `vectorization` keeps to 128 bits.
pub(crate) const WIDE_VECTORIZATION: &str = "wide-vectorization";

/// What the lowering does around calls that seldom run.
const RARE_CALLS: &str = "rare-calls";

/// What the back end does to the machine code.
pub(crate) const PEEPHOLE: &str = "peephole";

/// Every pass heads a group. The rest of a group only tidies up after it.
pub fn names() -> impl Iterator<Item = &'static str> {
    let mut passes = Vec::new();
    for (name, _) in OBJECTS.iter().chain(CONTROL).chain(LOOPS).map(|(group, _)| group[0]) {
        if !passes.contains(&name) {
            passes.push(name);
        }
    }
    BUILDER_PASSES.into_iter().chain([SIMPLIFICATION.0]).chain(passes).chain([
        WIDE_VECTORIZATION,
        RARE_CALLS,
        PEEPHOLE,
        promotion::PASS,
    ])
}

/// `shown` names the passes whose graphs are to be printed.
pub fn optimize(graph: &mut Graph, oracle: &dyn Oracle, disabled: &[String], shown: &[String]) {
    if disabled.iter().any(|name| name == WIDE_VECTORIZATION) {
        graph.vector_bytes = 16;
    }
    let mut optimizer = Optimizer::new(graph, oracle, disabled, shown);
    if shown.iter().any(|name| BUILDER_PASSES.contains(&name.as_str())) {
        optimizer.print("after", "the builder");
    }
    optimizer.run(SIMPLIFICATION);
    optimizer.run_all(OBJECTS);
    clean_up::drop_checkpoints(optimizer.graph);
    optimizer.check("the clean-up", Liberty::Prunes);
    optimizer.run_all(CONTROL);
    optimizer.run_all(LOOPS);
    clean_up::finish(graph);
    if !disabled.iter().any(|name| name == RARE_CALLS) {
        graph.rare_calls = rare_calls::find(graph);
    }
    if !graph.rare_calls.is_empty() {
        schedule::note(Event::Optimized(RARE_CALLS));
    }
    for Task { graph, rehearsal, plan, scope } in &mut graph.tasks {
        if let Some(rehearsal) = rehearsal {
            Optimizer::new(rehearsal, oracle, disabled, &[]).run(SIMPLIFICATION);
        }
        let mut optimizer = Optimizer::new(graph, oracle, disabled, &[]);
        optimizer.run(SIMPLIFICATION);
        optimizer.run_all(LOOPS);
        clean_up::finish(graph);
        let in_lanes = graph.routines.iter().find(|routine| routine.scope == *scope).map(|routine| routine.granule);
        plan.granule = in_lanes.or(graph.jammed.contains(scope).then_some(jamming::FACTOR)).unwrap_or(1) as u32;
    }
}

/// Does only what shows how much of each inlined method is left.
pub fn simplify_for_trial(graph: &mut Graph, oracle: &dyn Oracle, disabled: &[String]) {
    let mut optimizer = Optimizer::new(graph, oracle, disabled, &[]);
    optimizer.run(SIMPLIFICATION);
    optimizer.run_all(&[(&[ESCAPE_ANALYSIS], 2)]);
}

struct Optimizer<'a> {
    graph: &'a mut Graph,
    oracle: &'a dyn Oracle,
    disabled: &'a [String],
    shown: &'a [String],
    checker: Option<Checker>,
}

impl<'a> Optimizer<'a> {
    /// Takes a graph that has just been built, and cleans it up.
    fn new(graph: &'a mut Graph, oracle: &'a dyn Oracle, disabled: &'a [String], shown: &'a [String]) -> Self {
        let checker = check::is_enabled().then(|| Checker::new(graph));
        let checker = checker.map(|it| it.unwrap_or_else(|fault| panic!("after the builder: {fault}\n{graph}")));
        let mut optimizer = Optimizer { graph, oracle, disabled, shown, checker };
        optimizer.clean_up();
        optimizer
    }

    fn run_all(&mut self, pipeline: Pipeline) {
        for &(group, rounds) in pipeline {
            for &pass in group.iter().cycle().take(rounds * group.len()) {
                if !self.run(pass) {
                    break;
                }
                self.run(SIMPLIFICATION);
            }
        }
    }

    /// Returns whether the pass has changed the graph.
    fn run(&mut self, (name, pass): Pass) -> bool {
        if self.disabled.iter().any(|other| other == name) {
            return false;
        }
        let is_shown = self.shown.iter().any(|other| other == name);
        if is_shown {
            self.print("before", name);
        }
        if !pass(self.graph, self.oracle) {
            return false;
        }
        schedule::note(Event::Optimized(name));
        // What the checker is to allow this pass, beyond what any pass may do.
        let liberty = match name {
            "simplification" => Liberty::Prunes,
            "escape-analysis" => Liberty::RemovesObjects,
            "parallelization" | "jamming" | "vectorization" | "access-merging" | "dead-stores" => {
                Liberty::BypassesStores
            }
            "lock-coarsening" => Liberty::JoinsLocks,
            _ => Liberty::None,
        };
        self.check(name, liberty);
        self.clean_up();
        if is_shown {
            self.print("after", name);
        }
        true
    }

    fn clean_up(&mut self) {
        clean_up::run(self.graph);
        self.check("the clean-up", Liberty::Prunes);
    }

    fn check(&mut self, after: &str, liberty: Liberty) {
        if let Some(checker) = &mut self.checker
            && let Err(fault) = checker.check(self.graph, liberty)
        {
            panic!("after {after}: {fault}\n{}", self.graph);
        }
    }

    fn print(&self, when: &str, pass: &str) {
        let method =
            self.graph.scopes.iter().find(|scope| scope.caller.is_none()).map(|scope| scope.method().to_string());
        let _ = writeln!(io::stdout(), "\n{} {when} {pass}\n{}", method.unwrap_or_default(), self.graph);
    }
}
