//! Tail duplication: copies a block where paths meet to the end of one of them, if what that path brings decides the
//! block's tests.
//!
//! A parameter knows only what is true on all paths. In a copy that has one predecessor, it is that path's own value:
//!
//! ```text
//! x = c ? new Box(n) : null;          =>      if (c) { x = new Box(n); use(x.n); }
//! if (x != null) use(x.n);
//! ```
//!
//! The simplifier then folds the copy's tests. An object that escaped only by meeting another value no longer does.
//! The paths meet again after the copy, so the next round may push that point further down.
//!
//! # Algorithm
//!
//! 1. For each edge into a small block that has several predecessors, estimate the gain without copying anything: put the
//!    edge's arguments in place of the parameters, and count the branch and the guards that this decides, and the new
//!    objects that the block accesses.
//! 2. Of a block's edges whose gain covers its size, choose the most frequent. Of all those, keep the most frequent few.
//! 3. For each, copy the block and send the edge to the copy. The block's values now have two definitions, so
//!    [`Graph::merge_definitions`] restores SSA form in the blocks that it dominated.
//!
//! Needs the stamps of the simplifier, and leaves all folding to it. The estimate may be wrong, which only wastes code.
//!
//! # What it does not do
//!
//! - It does not copy the header of a cycle, since that would make the cycle irreducible.
//! - It does not run at the first level, which has no time for it.

use hashbrown::HashSet;

use super::candidates::{Candidate, Use};
use crate::ir::{BlockId, Cfg, Comparison, Constant, Control, Graph, Op, Stamp, Substitution, Value};
use crate::oracle::Oracle;

/// Each copy takes time in proportion to the whole graph.
const MAX_COPIES: usize = 12;
const MAX_NODES: usize = 60;
/// A path that is rarer than this, for each call of the method, is not worth more code.
const RARE: f32 = 0.02;
/// How many nodes may be copied to remove one of each of these.
const GUARD_GAIN: usize = 4;
const BRANCH_GAIN: usize = 16;
const OBJECT_GAIN: usize = 40;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    if !graph.is_second_level {
        return false;
    }
    let cfg = Cfg::new(graph);
    let mut chosen = Vec::new();
    for &block in cfg.order.iter().filter(|&&block| is_plain_merge(graph, &cfg, block)) {
        let edges = cfg.predecessors(block).iter().copied().filter(|&edge| frequency_of(graph, edge) >= RARE);
        let paying = edges.filter(|&edge| gain(graph, edge) >= graph[block].nodes.len().max(1));
        chosen.extend(paying.max_by(|&a, &b| frequency_of(graph, a).total_cmp(&frequency_of(graph, b))));
    }
    chosen.sort_by(|&a, &b| frequency_of(graph, b).total_cmp(&frequency_of(graph, a)));
    chosen.truncate(MAX_COPIES);
    for &edge in &chosen {
        duplicate(graph, edge);
    }
    !chosen.is_empty()
}

fn frequency_of(graph: &Graph, (source, index): (BlockId, usize)) -> f32 {
    graph[source].frequency * graph[source].edges[index].probability
}

/// A copy of a cycle's header would be a second way into the cycle.
fn is_plain_merge(graph: &Graph, cfg: &Cfg, block: BlockId) -> bool {
    cfg.predecessors(block).len() > 1 && !cfg.is_cycle_header(block) && graph[block].nodes.len() <= MAX_NODES
}

/// How many nodes it is worth copying for the edge.
fn gain(graph: &Graph, (source, index): (BlockId, usize)) -> usize {
    let edge = &graph[source].edges[index];
    let block = &graph[edge.target];
    let brought = Substitution::of(&block.params, &edge.args);
    let is_branch = matches!(block.control, Control::Branch | Control::Switch(_));
    let mut gain = 0;
    if is_branch && block.operand.is_some_and(|operand| is_decided(graph, operand, &brought)) {
        gain += BRANCH_GAIN;
    }
    let mut objects = HashSet::new();
    for node in block.nodes.iter().map(|&node| &graph[node]) {
        let Some(&first) = node.args.first() else { continue };
        if matches!(node.op, Op::Guard(_)) && is_decided(graph, first, &brought) {
            gain += GUARD_GAIN;
        }
        let candidate = Candidate::of(graph, &graph[brought.get(first)]).filter(|_| block.params.contains(&first));
        if let Some(Use::Access(_) | Use::Query(_)) = candidate.and_then(|candidate| candidate.use_by(graph, node)) {
            objects.insert(first);
        }
    }
    gain + OBJECT_GAIN * objects.len()
}

/// Whether a value is likely to be a constant once the parameters are what one path brings.
fn is_decided(graph: &Graph, value: Value, brought: &Substitution) -> bool {
    let node = &graph[value];
    let stamp_brought = |param: Value| (brought.get(param) != param).then(|| graph[brought.get(param)].stamp);
    let is_known = |operand: Value| graph.as_constant(operand).is_some() || is_decided(graph, operand, brought);
    match node.op {
        Op::Parameter => graph.as_constant(brought.get(value)).is_some(),
        Op::ClassOf => stamp_brought(node.args[0]).is_some_and(|stamp| stamp.exact_class().is_some()),
        Op::Compare(Comparison::Eq) if graph.as_constant(node.args[1]) == Some(Constant::Null) => {
            stamp_brought(node.args[0]).is_some_and(|stamp| stamp.single_value().is_some())
        }
        Op::Compare(Comparison::Lt) if let Some(bound) = graph.as_integer(node.args[1]) => {
            stamp_brought(node.args[0]).is_some_and(|Stamp { min, max, .. }| max < bound || min >= bound)
        }
        Op::Compare(_) | Op::IsSubtype => node.args.iter().all(|&operand| is_known(operand)),
        _ => false,
    }
}

fn duplicate(graph: &mut Graph, (source, index): (BlockId, usize)) {
    let (cfg, block) = (Cfg::new(graph), graph[source].edges[index].target);
    let (original, frequency) = (graph[block].clone(), frequency_of(graph, (source, index)));
    fired!("duplication/block");
    let (twin, params) = graph.add_block_like(block, frequency);
    graph[block].frequency = (original.frequency - frequency).max(RARE * original.frequency);
    graph[source].edges[index].target = twin;

    let mut copies = Substitution::of(&original.params, &params);
    for &node in &original.nodes {
        graph.copy_node(node, twin, &mut copies);
    }
    let end = &mut graph[twin];
    (end.control, end.operand, end.edges) = (original.control, original.operand, original.edges);
    graph.map_outputs(twin, &mut |graph, output| copies.apply(graph, output));

    // The blocks below may now be reached through either the block or its twin.
    let defined = original.params.iter().chain(&original.nodes).copied().collect();
    let users = cfg.order.iter().copied().filter(|&other| other != block && cfg.dominates(block, other));
    graph.merge_definitions(users.collect(), &defined, |value| [(twin, copies.get(value))]);
}
