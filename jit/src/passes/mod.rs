//! The optimisations, and their order. Each can be turned off by name with `-XX:DisablePasses`.

mod available;
mod clean_up;
mod counted_loop;
mod escape_analysis;
mod hoisting;
mod if_conversion;
mod range_checks;
mod rotation;
mod simplification;
mod unrolling;

use brolga_runtime::execution::schedule::{self, Event};

use crate::ir::Graph;
use crate::oracle::Oracle;

/// A name, and a function that returns whether it changed the graph.
type Pass = (&'static str, fn(&mut Graph, &dyn Oracle) -> bool);

const SIMPLIFICATION: Pass = ("simplification", simplification::run);

/// Each with how often it may run in a row. One that changes the graph is followed by the simplifier.
const PIPELINE: &[(Pass, usize)] = &[
    (("escape-analysis", escape_analysis::run), 4),
    (("if-conversion", if_conversion::run), 2),
    (("rotation", rotation::run), 1),
    (("hoisting", hoisting::run), 1),
    (("range-checks", range_checks::run), 1),
    (("unrolling", unrolling::run), 1),
];

/// What the builder does on its way, under names of the same sort.
const BUILDER_PASSES: [&str; 4] = ["inlining", "speculation", "class-hierarchy", "intrinsics"];

pub fn names() -> impl Iterator<Item = &'static str> {
    BUILDER_PASSES.into_iter().chain([SIMPLIFICATION.0]).chain(PIPELINE.iter().map(|&((name, _), _)| name))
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
    for &(pass, rounds) in PIPELINE {
        for _ in 0..rounds {
            if !run(graph, pass) {
                break;
            }
            run(graph, SIMPLIFICATION);
        }
    }
    clean_up::finish(graph);
}

fn check(graph: &Graph, after: &str) {
    if cfg!(debug_assertions)
        && let Err(fault) = graph.check()
    {
        panic!("after {after}: {fault}\n{graph}");
    }
}
