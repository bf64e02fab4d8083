//! Takes the poll out of an innermost counted loop, and bounds the work that the loop does without one.
//!
//! A poll takes time, and keeps a frame state alive. The loop's cost for an iteration says how many iterations,
//! a *strip*, may go by without one (see `ir::polls`). The pass then takes the first of three ways that applies:
//!
//! 1. The ranges of the counter's start and limit show that the loop ends within a strip. Nothing is added.
//! 2. The profile has only short runs of the loop. A guard before it checks that this one is within a strip.
//! 3. The loop is strip-mined:
//!
//! ```text
//! do { body } while (++i < n);      =>      for (;;) {
//!                                               int end = min(n, i + STRIP);
//!                                               do { body } while (++i < end);
//!                                               if (i >= n) break;
//!                                               poll;
//!                                           }
//! ```
//!
//! `i + STRIP` may wrap around. The inner loop then ends early, or when its own counter has wrapped as far, so the bound
//! still holds. But a counter that can step over its limit by overflowing would never stop, so in each way the limit is
//! kept at least a step short of the last `int`.
//!
//! Needs loops in rotated form. Comes after the passes that move guards out of loops, which use the poll's state.

use brolga_classfile::Kind;
use brolga_runtime::method_area::code_cache::Reason;
use brolga_runtime::method_area::profile::Events;

use super::counted_loop::CountedLoop;
use super::hoisting::exit_before;
use crate::ir::{Binary, Comparison, Exit, Graph, Loop, Op, Substitution, Value, Values};
use crate::oracle::Oracle;

/// A loop that the profile gives fewer iterations than this is expected never to need a second strip.
const SHORT_TRIPS: f32 = 500.0;
/// With fewer iterations than this, setting up a strip costs more than the polls.
const MIN_TRIPS: f32 = 8.0;
/// The share of strips that are expected to be followed by another.
const GOES_ON: f32 = 0.001;

pub fn run(graph: &mut Graph, oracle: &dyn Oracle) -> bool {
    let mut has_changed = false;
    for found in graph.normalize_loops().loops() {
        if found.is_innermost
            && !found.polls_for_others(graph)
            && let Some(counted) = CountedLoop::of(graph, &found)
        {
            has_changed |= bound(graph, oracle, &counted);
        }
    }
    has_changed
}

/// Returns whether the loop has lost its poll.
pub(super) fn bound(graph: &mut Graph, oracle: &dyn Oracle, counted: &CountedLoop) -> bool {
    let found = counted.found;
    let Some(poll) = found.poll(graph) else { return false };
    let Some(cost) = found.cost(graph) else { return false };
    let step = counted.counter.step;
    let mut iterations = (graph.max_work / cost).clamp(1, (i64::from(i32::MAX) / step.abs()) as u32);
    let strip = Strip { counted, span: (i64::from(iterations) * step.abs()) as i32 };
    let trips = graph[found.header].frequency / graph[counted.preheader].frequency;
    if let Some(distance) = strip.longest_distance(graph).filter(|&distance| distance <= strip.span.into()) {
        fired!("strip-mining/short by its ranges");
        iterations = (distance / step.abs()) as u32;
    } else {
        match exit_if_long(graph, oracle, found, poll) {
            Some(exit) if trips < SHORT_TRIPS => {
                fired!("strip-mining/guard on the length");
                strip.guard(graph, exit)
            }
            _ if trips >= MIN_TRIPS => {
                fired!("strip-mining/outer loop");
                strip.mine(graph, poll)
            }
            _ => return false,
        }
    }
    // The body runs once before the first test.
    (graph[poll].op, graph[poll].exit) = (Op::BoundedLoop { iterations: iterations + 1 }, None);
    true
}

/// The exit for a guard that the loop is short, unless it has been long before.
fn exit_if_long(graph: &mut Graph, oracle: &dyn Oracle, found: &Loop, poll: Value) -> Option<Exit> {
    let scope = graph[poll].scope;
    let position = graph.scopes[scope as usize];
    if oracle.events(position.body, position.pc).contains(Events::LONG) {
        return None;
    }
    Some(Exit { reason: Reason::Lost { scope, events: Events::LONG.bits() }, ..exit_before(graph, found)? })
}

struct Strip<'a> {
    counted: &'a CountedLoop<'a>,
    /// How far the counter moves in one. Positive.
    span: i32,
}

impl Strip<'_> {
    fn goes_up(&self) -> bool {
        self.counted.counter.step > 0
    }

    /// The two values, as the lower and the higher if the counter gets to the first before the second.
    fn ascending<T>(&self, earlier: T, later: T) -> [T; 2] {
        if self.goes_up() { [earlier, later] } else { [later, earlier] }
    }

    /// The furthest limit that the counter cannot step over by overflowing.
    fn safe_limit(&self) -> i32 {
        let step = self.counted.counter.step as i32;
        let overshoot = if self.counted.is_inclusive { step } else { step - step.signum() };
        (if self.goes_up() { i32::MAX } else { i32::MIN }) - overshoot
    }

    /// How far the limit can be from the start, by their ranges. `None` if the counter may overflow.
    fn longest_distance(&self, graph: &Graph) -> Option<i64> {
        let (initial, limit) = (graph[self.counted.counter.initial].stamp, graph[self.counted.limit].stamp);
        let [low, high] = self.ascending(initial, limit);
        let furthest = if self.goes_up() { initial.max.max(limit.max) } else { initial.min.min(limit.min) };
        i32::try_from(furthest + self.counted.counter.step).ok()?;
        Some((high.max - low.min).max(0))
    }

    /// Makes the preheader exit unless the loop ends within a strip.
    fn guard(&self, graph: &mut Graph, exit: Exit) {
        let &CountedLoop { preheader, limit, counter, is_inclusive, .. } = self.counted;
        let [low, high] = self.ascending(counter.initial, limit);
        let distance = graph.push(preheader, Op::Binary(Binary::Sub), &[high, low], Kind::Int);
        // A counter that starts at a limit which excludes it may overflow in its first step. This fails the guard then.
        let adjustment = graph.int(if is_inclusive { 0 } else { -1 });
        let distance = graph.push(preheader, Op::Binary(Binary::Add), &[distance, adjustment], Kind::Int);
        let (span, safe_limit) = (graph.int(self.span), graph.int(self.safe_limit()));
        graph.push_guard(preheader, (Comparison::Below, true), [distance, span], exit);
        graph.push_guard(preheader, (Comparison::Lt, false), self.ascending(safe_limit, limit), exit);
    }

    /// Puts a loop around the loop, with a copy of the poll on its back edge.
    fn mine(&self, graph: &mut Graph, poll: Value) {
        let &CountedLoop { found, preheader, limit, counter, .. } = self.counted;
        let (params, outer) = (graph[found.header].params.clone(), graph.add_block(graph[preheader].frequency));

        graph[preheader].edges[0].target = outer;
        let mut starts = Values::new();
        let mut end = limit;
        for &param in &params {
            let start = graph.add_param_like(outer, param);
            graph[start].stamp = graph[param].stamp;
            starts.push(start);
            if param == counter.param {
                let nearer = Op::Binary(if self.goes_up() { Binary::Min } else { Binary::Max });
                let span = graph.int(if self.goes_up() { self.span } else { -self.span });
                let reach = graph.push(outer, Op::Binary(Binary::Add), &[start, span], Kind::Int);
                for other in [graph.int(self.safe_limit()), reach] {
                    end = graph.push(outer, nearer, &[end, other], Kind::Int);
                }
            }
        }
        graph[outer].jump(found.header, &starts);

        let (nexts, polling) = self.counted.stop_at(graph, end, GOES_ON);
        graph.copy_node(poll, polling, &mut Substitution::of(&params, &nexts));
        graph[polling].jump(outer, &nexts);
    }
}
