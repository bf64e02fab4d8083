//! Loop unswitching: takes a branch whose condition does not change out of a small loop, by making a copy of the loop for
//! each outcome.
//!
//! ```text
//! do { if (c) x(); else y(); } while (…);      =>      if (c) do { x(); } while (…);
//!                                                      else   do { y(); } while (…);
//! ```
//!
//! # Algorithm
//!
//! 1. Take the hottest small innermost loop that makes enough iterations and has such a branch. The branch must run in at
//!    least half of the iterations, and both its sides must stay in the loop.
//! 2. Copy the loop, and make the preheader branch on the condition: to the original if it holds, and otherwise to the copy.
//! 3. Restore SSA form after the two loops.
//!
//! Needs the condition hoisted. Both copies keep the branch, which the simplifier then folds, since the preheader's test
//! decides it. One run unswitches one loop. `hoisting` follows, for what was behind the branch and now runs in every iteration.
//! It does not unswitch on a `switch`.

use super::loop_copy::{LoopCopy, merge_results};
use crate::ir::{Cfg, Control, Edge, Graph, Loop, Test, Value};
use crate::oracle::Oracle;

const MAX_NODES: usize = 80;
const MIN_TRIPS: f32 = 8.0;
/// A branch that runs in a smaller share of the iterations is not worth a copy.
const FREQUENT: f32 = 0.5;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    let mut loops = cfg.loops();
    loops.sort_by(|a, b| graph[b.header].frequency.total_cmp(&graph[a.header].frequency));
    for found in &loops {
        // The shape is out of date after one change.
        if unswitch(graph, &cfg, found) {
            return true;
        }
    }
    false
}

/// The condition of the first branch that is worth taking out of the loop, and how likely it is to hold.
fn invariant_branch(graph: &Graph, found: &Loop) -> Option<(Value, f32)> {
    for block in found.blocks.iter().map(|&block| &graph[block]) {
        if block.control == Control::Branch
            && block.edges.iter().all(|edge| found.contains(edge.target))
            && let Some(condition) = block.operand
            && found.is_invariant(graph, condition)
            && block.frequency >= FREQUENT * graph[found.header].frequency
        {
            return Some((condition, block.edges[0].probability));
        }
    }
    None
}

/// Returns whether the loop has been copied.
fn unswitch(graph: &mut Graph, cfg: &Cfg, found: &Loop) -> bool {
    let Some(preheader) = found.preheader(graph) else { return false };
    let is_worthwhile = found.is_innermost
        && found.nodes(graph).count() <= MAX_NODES
        && graph[found.header].frequency >= MIN_TRIPS * graph[preheader].frequency;
    if !is_worthwhile {
        return false;
    }
    let Some((condition, probability)) = invariant_branch(graph, found) else { return false };

    fired!("unswitching/loop");
    let (copy, entry) = (LoopCopy::new(graph, found, 1.0 - probability), graph[preheader].edges[0].clone());
    let other = Edge::new(copy.twins[&found.header], &entry.args, 1.0 - probability);
    graph[preheader].branch(Test::is(condition), Edge { probability, ..entry }, other);
    merge_results(graph, cfg, found, &[copy]);
    true
}
