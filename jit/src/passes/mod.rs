//! The optimisations, and their order. Each can be turned off by name with `-XX:DisablePasses`.

mod allocation_sinking;
mod available;
mod candidates;
mod clean_up;
mod counted_loop;
mod escape_analysis;
mod hoisting;
mod if_conversion;
mod loop_copy;
mod main_loop;
mod peeling;
mod range_checks;
mod rotation;
mod simplification;
mod strip_mining;
mod unrolling;
mod unswitching;
mod vector_loop;
mod vectorization;
mod wide_vectorization;

use brolga_runtime::execution::schedule::{self, Event};

use crate::ir::Graph;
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
    (&[ESCAPE_ANALYSIS], 2),
    (&[ALLOCATION_SINKING, ESCAPE_ANALYSIS], 3),
];
const CONTROL: Pipeline = &[
    (&[("if-conversion", if_conversion::run)], 2),
    (&[("rotation", rotation::run)], 1),
    (&[HOISTING], 2),
    (&[("unswitching", unswitching::run), HOISTING], 3),
    (&[("range-checks", range_checks::run)], 1),
    (&[("strip-mining", strip_mining::run)], 1),
    (&[("wide-vectorization", wide_vectorization::run)], 1),
    (&[("vectorization", vectorization::run)], 1),
    (&[("unrolling", unrolling::run)], 1),
];

/// What the builder does on its way, under names of the same sort.
const BUILDER_PASSES: [&str; 4] = ["inlining", "speculation", "class-hierarchy", "intrinsics"];

/// What the back end does to the machine code.
pub(crate) const PEEPHOLE: &str = "peephole";

pub fn names() -> impl Iterator<Item = &'static str> {
    let mut passes = Vec::new();
    for (name, _) in OBJECTS.iter().chain(CONTROL).map(|(group, _)| group[0]) {
        if !passes.contains(&name) {
            passes.push(name);
        }
    }
    BUILDER_PASSES.into_iter().chain([SIMPLIFICATION.0]).chain(passes).chain([PEEPHOLE])
}

pub fn optimize(graph: &mut Graph, oracle: &dyn Oracle, disabled: &[String]) {
    let run = |graph: &mut Graph, (name, pass): Pass| {
        let has_changed = !disabled.iter().any(|other| other == name) && pass(graph, oracle);
        if has_changed {
            schedule::note(Event::Optimized(name));
            check(graph, name);
            clean_up::run(graph);
            check(graph, "the clean-up");
        }
        has_changed
    };
    check(graph, "the builder");
    clean_up::run(graph);
    run(graph, SIMPLIFICATION);
    let run_all = |graph: &mut Graph, pipeline: Pipeline| {
        let mut step = |pass: Pass| run(graph, pass).then(|| run(graph, SIMPLIFICATION));
        for &(group, rounds) in pipeline {
            (0..rounds).try_for_each(|_| group.iter().try_for_each(|&pass| step(pass).map(drop)));
        }
    };
    run_all(graph, OBJECTS);
    clean_up::drop_checkpoints(graph);
    run_all(graph, CONTROL);
    clean_up::finish(graph);
}

fn check(graph: &Graph, after: &str) {
    if cfg!(debug_assertions)
        && let Err(fault) = graph.check()
    {
        panic!("after {after}: {fault}\n{graph}");
    }
}
