//! Full unrolling by peeling: replaces a small loop of a few iterations by that many copies of its body.
//!
//! ```text
//! for (i = 0; i < 2; i++) sum += a[i];      =>      sum += a[0];  sum += a[1];
//! ```
//!
//! The counter is then a constant in each copy. That lets `escape_analysis` replace a small array, such as that of a call's
//! variable arguments, by its elements.
//!
//! # Algorithm
//!
//! 1. Choose the small innermost loops without calls that have a counter with a constant start and a narrow range. The range
//!    divided by the step is the most iterations that the loop can make.
//! 2. Peel one iteration: copy the loop, send the way in to the copy, and send the copy's back edge to the original header.
//!    The copy is no cycle, so it loses its poll.
//! 3. Do that once for each iteration, and once more for the test that ends the loop.
//!
//! Needs the ranges that the simplifier gives counters, and comes before `rotation`. The pass folds no test and removes no
//! loop: the simplifier finds that the original can no longer be reached. So the code is right whatever the count is.

use super::counted_loop::step_of;
use super::loop_copy::{LoopCopy, merge_results};
use crate::ir::{Graph, Loop};
use crate::oracle::Oracle;

const MAX_TRIPS: i64 = 8;
/// Each copy looks at the whole graph.
const MAX_LOOPS: usize = 12;
/// The most nodes in all the copies.
const BUDGET: usize = 200;
/// A loop that is entered less often for each call is not worth the code.
const MIN_FREQUENCY: f32 = 0.1;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let mut cfg = graph.normalize_loops();
    let chosen: Vec<_> =
        cfg.loops().iter().filter_map(|found| Some((found.header, trips(graph, found)?))).take(MAX_LOOPS).collect();
    for &(header, trips) in &chosen {
        if cfg.natural_loop(header).is_none_or(|found| found.polls_for_others(graph)) {
            continue;
        }
        // The last copy only makes the test that ends the loop.
        for left in (1..=trips + 1).rev() {
            let found = cfg.natural_loop(header).expect("it is still a loop");
            fired!("peeling/iteration");
            let copy = LoopCopy::new(graph, &found, 1.0 / (left as f32 + 0.01));
            let first = copy.twins[&header];
            for &(source, edge) in &found.entries {
                graph[source].edges[edge].target = first;
            }
            for &(latch, edge) in &found.back_edges {
                graph[copy.twins[&latch]].edges[edge].target = header;
            }
            // This is the copy's poll.
            graph[first].nodes.remove(0);
            merge_results(graph, &cfg, &found, &[copy]);
            cfg = graph.normalize_loops();
        }
    }
    !chosen.is_empty()
}

/// The most iterations that the loop can make, if it is worth peeling.
fn trips(graph: &Graph, found: &Loop) -> Option<usize> {
    let (preheader, &[back_edge]) = (&graph[found.preheader(graph)?], &found.back_edges[..]) else { return None };
    let trips = graph[found.header].params.iter().enumerate().find_map(|(position, &param)| {
        let (step, range) = (step_of(graph, back_edge, position)?, graph[param].stamp);
        graph.as_integer(preheader.edges[0].args[position])?;
        range.max.checked_sub(range.min)?.checked_div(step.checked_abs()?).filter(|&trips| trips <= MAX_TRIPS)
    })? as usize;
    let is_small =
        found.nodes(graph).count() * trips <= BUDGET && !found.nodes(graph).any(|node| graph[node].op.is_call());
    (found.is_innermost && found.poll(graph).is_some() && is_small && preheader.frequency >= MIN_FREQUENCY)
        .then_some(trips)
}
