//! Takes the range checks and the poll out of an innermost loop whose counter rises by a *stride* that is not a constant, as
//! in a sieve, or in a walk down a column of a flat matrix.
//!
//! ```text
//! do {                                     guard(0 < stride && stride <= MAX - max(j, n, 0));
//!     poll;                                guard(j below a.length);
//!     guard(j below a.length);      =>     guard(n <= a.length);
//!     a[j] = 0;                            do { a[j] = 0; } while ((j += stride) < n);
//! } while ((j += stride) < n);
//! ```
//!
//! Such a loop is not counted: its last index would take a division. But once the first guard has shown that the counter
//! rises and cannot overflow, its values are some of those that a step of one would give. So whatever holds for that loop
//! holds for this one, and `strip_mining` bounds it as if it were.
//!
//! Only a check of the counter itself is removed. For `a[j + k]`, a guard on `n + k` would fail in many correct programs.
//!
//! Needs loops in rotated form, with the arrays' lengths hoisted.

use brolga_classfile::Kind;

use super::counted_loop::{CountedLoop, Induction};
use super::hoisting::{exit_before, runs_in_every_iteration};
use super::strip_mining;
use crate::ir::{Binary, Cfg, Comparison, Control, Exit, Graph, Loop, Op, Value};
use crate::oracle::Oracle;

/// With fewer iterations than this, the guards cost more than they save.
const MIN_TRIPS: f32 = 8.0;

pub fn run(graph: &mut Graph, oracle: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    let loops = cfg.loops();
    let mut guarded = Vec::new();
    for found in loops.iter().filter(|found| found.is_innermost) {
        let Some((as_counted, stride)) = recognize(graph, found) else { continue };
        let is_long = graph[found.header].frequency >= MIN_TRIPS * graph[as_counted.preheader].frequency;
        if !is_long || found.cost(graph).is_none() || found.polls_for_others(graph) {
            continue;
        }
        let Some(exit) = exit_before(graph, found) else { continue };
        fired!("strides/loop");
        let rises = guard_stride(graph, &as_counted, stride, exit);
        remove_checks(graph, &cfg, &as_counted, rises, exit);
        guarded.push(as_counted);
    }
    // This adds blocks, so it comes after all that needs the dominators.
    for as_counted in &guarded {
        strip_mining::bound(graph, oracle, as_counted);
    }
    !guarded.is_empty()
}

/// The loop as if its step were one, and its stride.
fn recognize<'a>(graph: &Graph, found: &'a Loop) -> Option<(CountedLoop<'a>, Value)> {
    let (preheader, &[(latch, back)]) = (found.preheader(graph)?, &found.back_edges[..]) else { return None };
    let latch = &graph[latch];
    if latch.control != Control::Branch || found.contains(latch.edges[1 - back].target) {
        return None;
    }
    // The loop goes round if `next < limit` holds, or if `limit < next` fails.
    let [left, right] = graph.operands(latch.operand?, Op::Compare(Comparison::Lt))?;
    let is_inclusive = back == 1;
    let (next, limit) = if is_inclusive { (right, left) } else { (left, right) };
    let position = latch.edges[back].args.iter().position(|&arg| arg == next)?;
    let param = graph[found.header].params[position];
    let stride = match graph.operands(next, Op::Binary(Binary::Add))? {
        [first, stride] | [stride, first] if first == param => stride,
        _ => return None,
    };
    let is_variable = graph.as_integer(stride).is_none();
    let are_invariant = found.is_invariant(graph, stride) && found.is_invariant(graph, limit);
    if graph[param].kind != Kind::Int || !is_variable || !are_invariant {
        return None;
    }
    let counter = Induction { param, initial: graph[preheader].edges[0].args[position], step: 1 };
    Some((CountedLoop { found, preheader, counter, inductions: Vec::new(), limit, is_inclusive }, stride))
}

/// Guards that the counter rises, and that no step from its start or from within its limit overflows.
fn guard_stride(graph: &mut Graph, counted: &CountedLoop, stride: Value, exit: Exit) -> Value {
    let compute =
        |graph: &mut Graph, op, left, right| graph.push(counted.preheader, Op::Binary(op), &[left, right], Kind::Int);
    let [zero, minus_one, most] = [0, -1, i32::MAX].map(|number| graph.int(number));
    let highest = compute(graph, Binary::Max, counted.counter.initial, counted.limit);
    let highest = compute(graph, Binary::Max, highest, zero);
    let room = compute(graph, Binary::Sub, most, highest);
    let one_less = compute(graph, Binary::Add, stride, minus_one);
    graph.push_guard(counted.preheader, (Comparison::Below, true), [one_less, room], exit)
}

fn remove_checks(graph: &mut Graph, cfg: &Cfg, counted: &CountedLoop, rises: Value, exit: Exit) {
    let &CountedLoop { found, preheader, counter, limit, is_inclusive, .. } = counted;
    let dominated = Vec::from_iter(cfg.order.iter().copied().filter(|&block| cfg.dominates(found.header, block)));
    for &block in found.blocks.iter().filter(|&&block| runs_in_every_iteration(cfg, found, block)) {
        for check in graph[block].nodes.clone() {
            if graph[check].op != Op::Guard(true) || graph[check].exit.is_none() {
                continue;
            }
            let Some([index, length]) = graph.operands(graph[check].args[0], Op::Compare(Comparison::Below)) else {
                continue;
            };
            if index != counter.param || !found.is_invariant(graph, length) {
                continue;
            }
            fired!("strides/range check");
            // Were the length negative, the two guards would mean something else.
            let zero = graph.int(0);
            let length = graph.push(preheader, Op::Binary(Binary::Max), &[length, zero], Kind::Int);
            let first = graph.push_guard(preheader, (Comparison::Below, true), [counter.initial, length], exit);
            let last = match is_inclusive {
                true => graph.push_guard(preheader, (Comparison::Lt, true), [limit, length], exit),
                false => graph.push_guard(preheader, (Comparison::Lt, false), [length, limit], exit),
            };
            graph.replace_check(&dominated, check, &[rises, first, last]);
            graph[block].nodes.retain(|&other| other != check);
        }
    }
}
