//! Takes a branch whose condition does not change out of a small loop, by making a copy of the loop for each outcome.
//!
//! Needs the condition hoisted. Both copies keep the branch, which the simplifier then folds.

use super::loop_copy::{LoopCopy, merge_results};
use crate::ir::{Cfg, Control, Edge, Graph, Loop, Test};
use crate::oracle::Oracle;

const MAX_NODES: usize = 80;
const MIN_TRIPS: f32 = 8.0;
/// A branch that runs in a smaller share of the iterations is not worth a copy.
const FREQUENT: f32 = 0.5;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    let mut loops = cfg.loops();
    loops.sort_by(|a, b| graph[b.header].frequency.total_cmp(&graph[a.header].frequency));
    loops.iter().any(|found| unswitch(graph, &cfg, found).is_some())
}

fn unswitch(graph: &mut Graph, cfg: &Cfg, found: &Loop) -> Option<()> {
    let (preheader, iterations) = (found.preheader(graph)?, graph[found.header].frequency);
    let is_worthwhile = found.is_innermost && found.nodes(graph).count() <= MAX_NODES;
    (is_worthwhile && iterations >= MIN_TRIPS * graph[preheader].frequency).then_some(())?;
    let (condition, probability) = found.blocks.iter().map(|&block| &graph[block]).find_map(|block| {
        let is_inward = block.control == Control::Branch && block.edges.iter().all(|edge| found.contains(edge.target));
        let condition = block.operand.filter(|&condition| is_inward && found.is_invariant(graph, condition))?;
        (block.frequency >= FREQUENT * iterations).then(|| (condition, block.edges[0].probability))
    })?;

    fired!("unswitching/loop");
    let (copy, entry) = (LoopCopy::new(graph, found, 1.0 - probability), graph[preheader].edges[0].clone());
    let other = Edge::new(copy.twins[&found.header], &entry.args, 1.0 - probability);
    graph[preheader].branch(Test::is(condition), Edge { probability, ..entry }, other);
    merge_results(graph, cfg, found, &[copy]);
    Some(())
}
