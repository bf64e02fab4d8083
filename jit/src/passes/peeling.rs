//! Replaces a small loop of a few iterations by that many copies of its body.
//!
//! Its counter is then a constant in each, which lets a small array, such as that of a call's variable arguments, be
//! replaced by its elements. Needs the ranges that the simplifier gives counters, and leaves it to fold the copies' tests.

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
            found.entries.iter().for_each(|&(source, edge)| graph[source].edges[edge].target = first);
            found.back_edges.iter().for_each(|&(latch, edge)| graph[copy.twins[&latch]].edges[edge].target = header);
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
