//! Removes the range checks of a counted loop, by what HotSpot calls loop predication.
//!
//! A check is any guard that compares a value which moves in step with the loop to one that does not move. Such a value is
//! linear in the number of the iteration. So if the check holds in the first and the last, and nothing wraps around, it holds
//! in all. Guards before the loop test that:
//!
//! ```text
//! do {                                       guard(the counter does not overflow);
//!     guard(i + k below a.length);           guard(i + k below a.length);
//!     a[i + k] = 0;                  =>      guard((long) last + k below a.length);      // `last` is the final `i`
//! } while (++i < n);                         do { a[i + k] = 0; } while (++i < n);
//! ```
//!
//! If one fails, the loop runs in the interpreter, so the exception is still thrown in the iteration that causes it. A guard
//! may also fail for a loop that would have left early. That is correct too, and after two failures the checks stay in the loop.
//!
//! # Algorithm
//!
//! 1. A loop that steps by one and ends on `i == n` is made to run while `i` is short of `n`, behind a guard that it starts
//!    so. It is then a counted loop.
//! 2. Collect the checks in the blocks that run in every iteration.
//! 3. In the preheader, compute how often the back edge is taken, and guard that the counter stays an `int`.
//! 4. For each check, guard the first value. Compute the last as a `long`, where it cannot wrap around, and guard that.
//! 5. Remove the check, and make the accesses that depended on it depend on the new guards.
//!
//! Needs loops in rotated form, with the arrays' lengths hoisted. Adds no blocks but those of [`Graph::normalize_loops`].
//! It leaves a check that only some iterations make, and one whose index is not linear, as in `a[b[i]]`. It does not split
//! the loop into parts with and without checks.

use brolga_classfile::Kind;

use super::counted_loop::{CountedLoop, step_of};
use super::hoisting::{exit_before, runs_in_every_iteration};
use crate::ir::{Binary, Cfg, Comparison, Control, Graph, Loop, Node, Op, Value};
use crate::oracle::Oracle;

/// With fewer iterations than this, the guards cost more than the checks.
const MIN_TRIPS: f32 = 4.0;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let mut cfg = graph.normalize_loops();
    let is_long = |graph: &Graph, found: &Loop| {
        found.preheader(graph).is_some_and(|it| graph[found.header].frequency >= MIN_TRIPS * graph[it].frequency)
    };
    let mut has_changed = false;
    for found in cfg.loops() {
        if is_long(graph, &found) {
            has_changed |= count_up_to_limit(graph, &found);
        }
    }
    // That swaps the edges of a latch, which the shape records by their index.
    if has_changed {
        cfg = Cfg::new(graph);
    }
    for found in cfg.loops() {
        if is_long(graph, &found) {
            has_changed |= remove_checks(graph, &cfg, &found);
        }
    }
    has_changed
}

/// A guard that can be moved.
struct Check {
    guard: Value,
    comparison: Comparison,
    expected: bool,
    /// The operands, and which of them moves, by how much in each iteration.
    operands: [Value; 2],
    moving: usize,
    growth: i64,
}

impl Check {
    fn of(graph: &Graph, counted: &CountedLoop, guard: Value) -> Option<Check> {
        let Node { op: Op::Guard(expected), ref args, exit: Some(_), .. } = graph[guard] else { return None };
        let Op::Compare(comparison) = graph[args[0]].op else { return None };
        let operands = graph.operands(args[0], Op::Compare(comparison))?;
        let moving = usize::from(counted.found.is_invariant(graph, operands[0]));
        // The values that pass must be one interval, so that the two ends speak for all between them.
        let is_interval = comparison == Comparison::Lt || comparison == Comparison::Below && expected && moving == 0;
        let is_movable = is_interval
            && graph[operands[0]].kind == Kind::Int
            && counted.found.is_invariant(graph, operands[1 - moving]);
        Some(Check {
            guard,
            comparison,
            expected,
            operands,
            moving,
            growth: counted.growth(graph, operands[moving]).filter(|_| is_movable)?,
        })
    }
}

/// Makes a loop that ends when its counter equals the limit, as an iterator's does, end when it reaches it.
/// Returns whether it has.
fn count_up_to_limit(graph: &mut Graph, found: &Loop) -> bool {
    let (Some(preheader), &[(latch, back)]) = (found.preheader(graph), &found.back_edges[..]) else { return false };
    // The loop has to go round when the comparison fails, which is by the second edge.
    if graph[latch].control != Control::Branch || back != 1 {
        return false;
    }
    let Some(condition) = graph[latch].operand else { return false };
    let Some(operands) = graph.operands::<2>(condition, Op::Compare(Comparison::Eq)) else { return false };
    let Some(position) = graph[latch].edges[back].args.iter().position(|arg| operands.contains(arg)) else {
        return false;
    };
    let next = graph[latch].edges[back].args[position];
    let (limit, initial) = (operands[usize::from(operands[0] == next)], graph[preheader].edges[0].args[position]);
    if graph[next].kind != Kind::Int || !found.is_invariant(graph, limit) {
        return false;
    }
    // A longer step could pass the limit without equalling it.
    let Some(step @ (1 | -1)) = step_of(graph, (latch, back), position) else { return false };
    let Some(exit) = exit_before(graph, found) else { return false };
    fired!("range-checks/loop that ends on equality");
    let short_of_limit = |value| if step > 0 { [value, limit] } else { [limit, value] };
    graph.push_guard(preheader, (Comparison::Lt, true), short_of_limit(initial), exit);
    graph[latch].operand = Some(graph.push(latch, Op::Compare(Comparison::Lt), &short_of_limit(next), Kind::Int));
    graph[latch].edges.swap(0, 1);
    true
}

/// Returns whether it has removed any.
fn remove_checks(graph: &mut Graph, cfg: &Cfg, found: &Loop) -> bool {
    let Some(counted) = CountedLoop::of(graph, found) else { return false };
    let every_iteration = found.blocks.iter().filter(|&&block| runs_in_every_iteration(cfg, found, block));
    let nodes = every_iteration.flat_map(|&block| &graph[block].nodes);
    let checks: Vec<_> = nodes.filter_map(|&node| Check::of(graph, &counted, node)).collect();
    if checks.is_empty() {
        return false;
    }
    let Some(exit) = exit_before(graph, found) else { return false };

    let dominated = Vec::from_iter(cfg.order.iter().copied().filter(|&block| cfg.dominates(found.header, block)));
    let taken = counted.back_edges_taken(graph);
    let last_of = |graph: &mut Graph, first: Value, growth: i64| {
        let (first, distance) = (counted.widen(graph, first), counted.compute_with(graph, Binary::Mul, taken, growth));
        counted.compute(graph, Binary::Add, first, distance)
    };
    let stays_an_int = |graph: &mut Graph, value: Value| {
        let operands =
            [counted.compute_with(graph, Binary::Add, value, -i64::from(i32::MIN)), graph.integer(Kind::Long, 1 << 32)];
        graph.push_guard(counted.preheader, (Comparison::Below, true), operands, exit)
    };
    // `taken` is right only if the counter does not overflow, in the step that ends the loop as in the others.
    let last = last_of(graph, counted.counter.initial, counted.counter.step);
    let end = counted.compute_with(graph, Binary::Add, last, counted.counter.step);
    let counter_is_exact = stays_an_int(graph, end);
    for Check { guard: node, comparison, expected, mut operands, moving, growth } in checks {
        operands[moving] = counted.first_value(graph, operands[moving]);
        let mut guards =
            vec![counter_is_exact, graph.push_guard(counted.preheader, (comparison, expected), operands, exit)];
        (operands[moving], operands[1 - moving]) =
            (last_of(graph, operands[moving], growth), counted.widen(graph, operands[1 - moving]));
        if comparison == Comparison::Below {
            fired!("range-checks/index");
            // A negative length fails here, so every index lies between two that are not negative.
            operands[1] = counted.compute_with(graph, Binary::Max, operands[1], 0);
        } else {
            fired!("range-checks/signed comparison");
            guards.push(stays_an_int(graph, operands[moving]));
        }
        guards.push(graph.push_guard(counted.preheader, (comparison, expected), operands, exit));
        graph.replace_check(&dominated, node, &guards);
        let block = graph[node].block;
        graph[block].nodes.retain(|&other| other != node);
    }
    true
}
