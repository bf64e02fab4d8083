//! Removes the range checks of a counted loop, and its poll where the loop is known to be short.
//!
//! Guards before the loop cover the first and the last index. If one fails, the loop runs in the interpreter, so the
//! exception is still thrown in the iteration that causes it.
//!
//! Needs loops in rotated form, with the arrays' lengths hoisted.

use brolga_classfile::Kind;

use super::counted_loop::{CountedLoop, element_index};
use super::hoisting::{exit_before, runs_in_every_iteration};
use crate::ir::{Binary, Cfg, Comparison, Exit, Graph, Loop, Node, Op, Value};
use crate::oracle::Oracle;

/// With fewer iterations than this, the guards cost more than the checks.
const MIN_TRIPS: f32 = 2.0;
const SHORT: i64 = 1 << 18;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    cfg.loops().iter().filter(|found| remove_checks(graph, &cfg, found).is_some()).count() > 0
}

/// The index, its growth and the length of a check that can be moved.
fn movable_check(graph: &Graph, counted: &CountedLoop, node: Value) -> Option<(Value, i64, Value)> {
    let [condition] = graph.operands(node, Op::Guard(true))?;
    let [index, length] = graph.operands(condition, Op::Compare(Comparison::Below))?;
    let is_movable = graph[index].kind == Kind::Int && counted.found.is_invariant(graph, length);
    Some((index, counted.growth(graph, index).filter(|_| is_movable)?, length))
}

fn remove_checks(graph: &mut Graph, cfg: &Cfg, found: &Loop) -> Option<()> {
    let counted = CountedLoop::of(graph, found)?;
    let every_iteration = || found.blocks.iter().filter(|&&block| runs_in_every_iteration(cfg, found, block));
    let steps_through_array = |&node: &Value| {
        element_index(graph, node).and_then(|index| counted.growth(graph, index)).is_some_and(|growth| growth != 0)
    };
    // One pass over an array holds up a collection little longer than copying it would.
    let is_short = counted.is_shorter_than(graph, SHORT)
        || every_iteration().flat_map(|&block| &graph[block].nodes).any(steps_through_array);
    let has_stopped_polling = is_short && stop_polling(graph, found);
    let nodes = every_iteration().flat_map(|&block| &graph[block].nodes);
    let checks: Vec<_> = nodes.filter_map(|&node| Some((node, movable_check(graph, &counted, node)?))).collect();
    let pays = !checks.is_empty() && graph[found.header].frequency >= MIN_TRIPS * graph[counted.preheader].frequency;
    let Some(exit) = exit_before(graph, found).filter(|_| pays) else { return has_stopped_polling.then_some(()) };

    let taken = counted.back_edges_taken(graph);
    let last_of = |graph: &mut Graph, first: Value, growth: i64| {
        let (first, distance) = (counted.widen(graph, first), counted.compute_with(graph, Binary::Mul, taken, growth));
        counted.compute(graph, Binary::Add, first, distance)
    };
    // The value of the counter that ends the loop must not have wrapped around.
    let last = last_of(graph, counted.counter.initial, counted.counter.step);
    let end = counted.compute_with(graph, Binary::Add, last, counted.counter.step - i64::from(i32::MIN));
    let ints = graph.integer(Kind::Long, 1 << 32);
    guard_below(graph, &counted, end, ints, exit);
    for (guard, (index, growth, length)) in checks {
        let first = counted.first_value(graph, index);
        guard_below(graph, &counted, first, length, exit);
        // A negative length fails here, so every index lies between two that are not negative.
        let (last, length) = (last_of(graph, first, growth), counted.widen(graph, length));
        let length = counted.compute_with(graph, Binary::Max, length, 0);
        guard_below(graph, &counted, last, length, exit);
        let block = graph[guard].block;
        graph[block].nodes.retain(|&node| node != guard);
    }
    Some(())
}

fn guard_below(graph: &mut Graph, counted: &CountedLoop, value: Value, limit: Value, exit: Exit) {
    let is_below = graph.push(counted.preheader, Op::Compare(Comparison::Below), &[value, limit], Kind::Int);
    graph.append(counted.preheader, Node { exit: Some(exit), ..Node::new(Op::Guard(true), &[is_below], Kind::Void) });
}

fn stop_polling(graph: &mut Graph, found: &Loop) -> bool {
    let entry = graph[found.header].nodes[0];
    let polls = found.is_innermost && graph[entry].op == Op::LoopEntry { polls: true };
    if polls {
        graph[entry].op = Op::LoopEntry { polls: false };
    }
    polls
}
