//! Turns an unpredictable branch that only chooses between values into selects. A small switch first becomes branches,
//! which this pass and the vectoriser know.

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
    let has_switches = cfg.order.iter().filter(|&&block| expand_switch(graph, block).is_some()).count() > 0;
    if has_switches {
        cfg = Cfg::new(graph);
    }
    cfg.order.iter().filter(|&&block| convert(graph, &cfg, block).is_some()).count() > 0 || has_switches
}

/// Compares with each key in turn, the likeliest first.
fn expand_switch(graph: &mut Graph, mut block: BlockId) -> Option<()> {
    let Block { control: Control::Switch(keys), operand: Some(value), edges, frequency, .. } = &graph[block] else {
        return None;
    };
    (keys.len() <= MAX_COMPARED_KEYS).then_some(())?;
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
    Some(())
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

fn convert(graph: &mut Graph, cfg: &Cfg, id: BlockId) -> Option<()> {
    let block = &graph[id];
    let condition = block.operand.filter(|_| block.control == Control::Branch)?;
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
    is_worthwhile.then_some(())?;
    if is_count {
        fired!("if-conversion/count");
    } else if is_extreme {
        fired!("if-conversion/greater or lesser");
    } else {
        fired!("if-conversion/unpredictable branch");
    }
    nodes.into_iter().for_each(|node| graph.place(id, node));
    first.into_iter().chain(second).for_each(|arm| graph[arm] = Default::default());
    let args: Values = pairs()
        .map(|(a, b)| if a == b { a } else { graph.push(id, Op::Select, &[condition, a, b], graph[a].kind) })
        .collect();
    graph[id].jump(holds.target, &args);
    Some(())
}
