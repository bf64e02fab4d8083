//! If-conversion: turns a branch that only chooses between values into selects, which cannot be mispredicted.
//!
//! ```text
//! if (c) x = a + 1; else x = b;      =>      t = a + 1;  x = Select c, t, b;
//! ```
//!
//! # Algorithm
//!
//! 1. A small switch becomes a chain of branches, the likeliest key first. Step 2 and the vectoriser know only branches.
//! 2. Find each branch whose two sides lead to the same block, directly or through one block of
//!    [speculable](Op::is_speculable) nodes. Move those nodes before the branch, add a `Select` for each argument in which
//!    the sides differ, and jump.
//!
//! Both sides then always run, and the result waits for the condition. So step 2 needs the sides to be small, and one of:
//!
//! - The profile says that the branch is unpredictable.
//! - It adds one to a count, as in `if (c) n++`.
//! - It keeps the greater or the lesser of the values that it compares. For integers, the simplifier makes that `Max` or `Min`.
//!
//! A nested choice takes one round for each level. The pass leaves a branch alone if it chooses between floating-point
//! values, or if a side has a load, a guard, a division or an effect.

use brolga_classfile::Kind;

use crate::ir::{Binary, Block, BlockId, Cfg, Comparison, Control, Edge, Graph, Op, Test, Values};
use crate::lowering::MAX_COMPARED_KEYS;
use crate::oracle::Oracle;

/// A branch that goes one way more often than this is predicted well enough.
const PREDICTABLE: f32 = 0.88;
/// The most nodes, the selects among them, that may run needlessly.
const MAX_COST: usize = 6;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let mut cfg = Cfg::new(graph);
    let mut has_changed = false;
    for &block in &cfg.order {
        has_changed |= expand_switch(graph, block);
    }
    if has_changed {
        cfg = Cfg::new(graph);
    }
    for &block in &cfg.order {
        has_changed |= convert(graph, &cfg, block);
    }
    has_changed
}

/// Compares with each key in turn, the likeliest first. Returns whether the block ended in a small switch.
fn expand_switch(graph: &mut Graph, mut block: BlockId) -> bool {
    let Block { control: Control::Switch(keys), operand: Some(value), edges, frequency, .. } = &graph[block] else {
        return false;
    };
    if keys.len() > MAX_COMPARED_KEYS {
        return false;
    }
    fired!("if-conversion/small switch");
    let (mut cases, default) = (Vec::from_iter(keys.iter().copied().zip(edges.clone())), edges[keys.len()].clone());
    let (value, frequency, mut left) = (*value, *frequency, edges.iter().map(|edge| edge.probability).sum::<f32>());
    cases.sort_by(|(_, a), (_, b)| b.probability.total_cmp(&a.probability));
    for (key, edge) in cases {
        let (key, probability) = (graph.int(key), (edge.probability / left.max(f32::EPSILON)).clamp(0.0001, 0.9999));
        left = (left - edge.probability).max(0.0);
        let matches = Test::is(graph.push(block, Op::Compare(Comparison::Eq), &[value, key], Kind::Int));
        let next = graph.add_block(frequency * left.max(0.0001));
        graph[block].branch(matches, Edge { probability, ..edge }, Edge::new(next, &[], 1.0 - probability));
        block = next;
    }
    graph[block].jump(default.target, &default.args);
    true
}

/// Where one side of a branch ends up, and the block that it passes through.
fn arm(graph: &Graph, cfg: &Cfg, edge: &Edge) -> (Edge, Option<BlockId>) {
    let block = &graph[edge.target];
    let is_light = block.control == Control::Jump && block.nodes.iter().all(|&node| graph[node].op.is_speculable());
    match is_light && cfg.predecessors(edge.target).len() == 1 && block.params.is_empty() {
        true => (block.edges[0].clone(), Some(edge.target)),
        false => (edge.clone(), None),
    }
}

/// Returns whether the block ended in a branch that has now become selects.
fn convert(graph: &mut Graph, cfg: &Cfg, id: BlockId) -> bool {
    let block = &graph[id];
    let (Control::Branch, Some(condition)) = (&block.control, block.operand) else { return false };
    let is_predictable = block.edges.iter().any(|edge| edge.probability >= PREDICTABLE);
    let [(holds, first), (fails, second)] = [0, 1].map(|index| arm(graph, cfg, &block.edges[index]));
    let nodes: Vec<_> = first.into_iter().chain(second).flat_map(|arm| graph[arm].nodes.clone()).collect();
    let pairs = || holds.args.iter().copied().zip(fails.args.iter().copied());
    let mut choices = pairs().filter(|(a, b)| a != b);
    // Adding a condition to a count costs less than any branch.
    let counts = |(a, b)| {
        graph
            .operands(a, Op::Binary(Binary::Add))
            .is_some_and(|[base, by]| base == b && graph.as_integer(by) == Some(1))
    };
    let is_count = nodes.len() == 1
        && choices.clone().count() == 1
        && choices.clone().all(|(a, b)| counts((a, b)) || counts((b, a)));
    // Keeping the greater or the lesser lets a loop be vectorised.
    let compared = graph.operands(condition, Op::Compare(Comparison::Lt));
    let is_extreme = nodes.is_empty()
        && choices.clone().count() == 1
        && choices.clone().all(|(a, b)| compared == Some([a, b]) || compared == Some([b, a]));
    // Cranelift selects between floating-point values with a branch.
    let is_worthwhile = holds.target == fails.target
        && (is_count || is_extreme || !is_predictable)
        && nodes.len() + choices.clone().count() <= MAX_COST
        && choices.all(|(a, _)| !graph[a].kind.is_float());
    if !is_worthwhile {
        return false;
    }
    if is_count {
        fired!("if-conversion/count");
    } else if is_extreme {
        fired!("if-conversion/greater or lesser");
    } else {
        fired!("if-conversion/unpredictable branch");
    }
    for node in nodes {
        graph.place(id, node);
    }
    for arm in first.into_iter().chain(second) {
        graph[arm] = Default::default();
    }
    let mut args = Values::new();
    for (a, b) in pairs() {
        args.push(if a == b { a } else { graph.push(id, Op::Select, &[condition, a, b], graph[a].kind) });
    }
    graph[id].jump(holds.target, &args);
    true
}
