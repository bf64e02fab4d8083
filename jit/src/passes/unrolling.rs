//! Unrolls a small counted loop. If it polls, it then does so once for several iterations.

use super::counted_loop::{CountedLoop, element_index};
use super::main_loop::{MainLoop, simple_loop};
use crate::ir::{Graph, Loop, Op, Substitution, Value, Values};
use crate::oracle::Oracle;

/// The most nodes that the unrolled body may have.
const BUDGET: usize = 80;
const MAX_FACTOR: usize = 4;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    cfg.loops().iter().filter(|found| unroll(graph, found).is_some()).count() > 0
}

fn unroll(graph: &mut Graph, found: &Loop) -> Option<()> {
    let original = graph[found.header].clone();
    let factor = 1 << (BUDGET / original.nodes.len().max(1)).min(MAX_FACTOR).checked_ilog2()?;
    let (counted, _) = simple_loop(graph, found).filter(|&(_, trips)| factor > 1 && trips >= 4 * factor)?;
    let position = original.params.iter().position(|&param| param == counted.counter.param)?;
    fired!("unrolling/loop");
    let main = MainLoop::new(graph, &counted, factor);
    let mut values: Values = original.params.iter().map(|&param| graph.add_param_like(main.block, param)).collect();
    let mut first = None;
    for round in 0..factor {
        let mut copies = Substitution::of(&original.params, &values);
        for &node in &original.nodes {
            let is_repeated_poll = round > 0 && graph[node].op == Op::LoopEntry;
            if is_repeated_poll || matches!(graph[node].op, Op::BoundedLoop { .. }) {
                continue;
            }
            let copy = graph.copy_node(node, main.block, &mut copies);
            if let Some(first) = &first {
                share_index(graph, &counted, node, copy, first, round);
            }
        }
        values = original.edges[found.back_edges[0].1].args.iter().map(|&arg| copies.get(arg)).collect();
        first.get_or_insert(copies);
    }
    main.connect(graph, &counted, values[position], &values);
    graph[main.after].jump(found.header, &values);
    Some(())
}

/// Makes a later copy of an access use the first copy's index, which saves computing its own. Both indices are in
/// range and differ by a constant, so neither has wrapped around.
fn share_index(
    graph: &mut Graph,
    counted: &CountedLoop,
    original: Value,
    copy: Value,
    first: &Substitution,
    round: usize,
) {
    let Some(index) = element_index(graph, original) else { return };
    let Some(growth) = counted.growth(graph, index) else { return };
    let copy = &mut graph[copy];
    fired!("unrolling/shared index");
    copy.args[1] = first.get(index);
    if let Op::Load(access) | Op::Store(access) = &mut copy.op {
        access.displacement += growth as i32 * round as i32;
    }
}
