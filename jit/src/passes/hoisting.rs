//! Loop-invariant code motion: moves arithmetic, loads that the loop does not overwrite, and guards to the preheader.
//!
//! ```text
//! do {                                      guard(p != null);  a = p.array;
//!     guard(p != null);  a = p.array;       guard(a != null);  n = a.length;
//!     guard(a != null);  n = a.length;  =>  do {
//!     guard(i below n);  sum += a[i];           guard(i below n);  sum += a[i];
//! } while (++i < end);                      } while (++i < end);
//! ```
//!
//! # Algorithm
//!
//! For each loop, collect what its nodes may write. Then visit the nodes in order, but skip the blocks that run in few of
//! the iterations. A node can move if its operands and its [guards](crate::ir::guards) are all outside the loop, and it is
//!
//! - pure;
//! - a plain load from a location that the loop does not write;
//! - a guard that runs in every iteration, or that tests a reference's class or nullness; or
//! - a test for stale code, in a loop where the code cannot go stale.
//!
//! While the pass may speculate, a block that [stores to a fixed element](is_store_to_fixed_element) is treated as if it ran in
//! every iteration.
//!
//! A node that has moved is outside the loop for those after it, and inner loops come first. So one run takes a whole
//! chain of checks and loads out of a nest.
//!
//! # Speculation
//!
//! A guard that has moved takes the frame state of the loop's entry. If it fails, the interpreter runs the loop from its
//! start, so an exception is still thrown in the iteration that causes it, or not at all if none reaches the check.
//!
//! The pass also speculates that arrays differ. An element is loaded before a loop that stores into other arrays of its kind:
//!
//! ```text
//! do { c[j] += a[k] * b[j]; } while (…);      =>      guard(a != c);  t = a[k];  do { c[j] += t * b[j]; } while (…);
//! ```
//!
//! A failure is recorded at the loop's header. After the first, the next compilation makes no such guesses, and moves only
//! checks that the loop has itself ([`speculation_exit_before`]). After the second it moves no guards ([`exit_before`]).
//!
//! # Before and after
//!
//! Comes after `rotation`, so that the preheader runs only if the body does. Needs the edges from accesses to their guards,
//! and keeps them true. Adds no blocks but those of [`Graph::normalize_loops`]. It never moves a store, an allocation or a
//! call, and moves nothing down to after the loop.

use brolga_classfile::Kind;
use brolga_runtime::method_area::code_cache::Reason;
use brolga_runtime::method_area::profile::Events;

use crate::ir::{
    Access, BlockId, Cfg, Comparison, Exit, Graph, Location, Loop, Op, Order, Substitution, Value, Writes,
};
use crate::oracle::{Oracle, is_immutable};

/// What runs in a smaller share of the iterations stays where it is.
const FREQUENT: f32 = 0.2;
/// Speculating that arrays differ takes a guard for each that is stored into. It pays for so many, in so long a loop.
const MAX_TARGETS: usize = 3;
const MIN_TRIPS: f32 = 4.0;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    let mut has_changed = false;
    for found in cfg.loops() {
        has_changed |= hoist(graph, &cfg, &found);
    }
    has_changed
}

/// The exit for a check that is moved to the end of the preheader: that of the loop's poll, in the first iteration.
/// `None` if moved checks have failed twice at this loop, or the code may not speculate.
pub fn exit_before(graph: &mut Graph, found: &Loop) -> Option<Exit> {
    let exit = graph[found.poll(graph)?].exit.filter(|exit| exit.reason != Reason::Unexpected)?;
    let mut initial = Substitution::of(&graph[found.header].params, &graph[found.preheader(graph)?].edges[0].args);
    Some(Exit { state: initial.apply(graph, exit.state), ..exit })
}

/// The same for a guess that the loop itself does not check. Such guesses are the first to be given up when a guard
/// before the loop fails.
pub fn speculation_exit_before(graph: &mut Graph, found: &Loop) -> Option<Exit> {
    let exit = exit_before(graph, found)?;
    matches!(exit.reason, Reason::Lost { events, .. } if events == Events::HOISTING_FAILED_ONCE.bits()).then_some(exit)
}

/// The arrays that a load's must differ from for the loop to leave its element alone. `None` if it is no such load, or
/// the speculation is not worth its guards.
fn possible_aliases(graph: &Graph, found: &Loop, writers: &[Value], load: Value) -> Option<Vec<Value>> {
    let Op::Load(Access { location: location @ Location::Element(_), order: Order::Plain, .. }) = graph[load].op else {
        return None;
    };
    let mut arrays = Vec::new();
    for writer in writers.iter().map(|&writer| &graph[writer]) {
        match writer.op.writes() {
            Writes::Only(other) if other != location => {}
            _ if writer.op.access().is_some_and(|access| access.location == location) => arrays.push(writer.args[0]),
            // No guard can tell which array this writes, as with a call.
            _ => return None,
        }
    }
    arrays.sort_unstable();
    arrays.dedup();
    let may_differ = |&array: &Value| found.is_invariant(graph, array) && array != graph[load].args[0];
    (arrays.len() <= MAX_TARGETS && arrays.iter().all(may_differ)).then_some(arrays)
}

/// Whether it stores a number to the same element in each iteration that runs it, as in `if (x > best[t][s]) best[t][s] = x`.
/// However seldom that is, its checks are expected to hold, and an outer loop's lanes need its address before the loop.
fn is_store_to_fixed_element(graph: &Graph, found: &Loop, node: Value) -> bool {
    fn is_fixed(graph: &Graph, found: &Loop, value: Value, depth: u32) -> bool {
        let node = &graph[value];
        let is_repeatable = node.op.is_speculable() || matches!(node.op, Op::Load(_)) && node.kind == Kind::Reference;
        found.is_invariant(graph, value)
            || is_repeatable && depth > 0 && node.args.iter().all(|&arg| is_fixed(graph, found, arg, depth - 1))
    }
    let Op::Store(Access { location: Location::Element(kind), .. }) = graph[node].op else { return false };
    kind != Kind::Reference && graph[node].args[..2].iter().all(|&operand| is_fixed(graph, found, operand, 3))
}

/// Returns whether anything has moved.
fn hoist(graph: &mut Graph, cfg: &Cfg, found: &Loop) -> bool {
    let Some(preheader) = found.preheader(graph) else { return false };
    let exit = exit_before(graph, found);
    let writers = Vec::from_iter(found.nodes(graph).filter(|&node| graph[node].op.writes() != Writes::Nothing));
    let writes = Vec::from_iter(writers.iter().map(|&node| graph[node].op.writes()));
    let speculation_exit = speculation_exit_before(graph, found)
        .filter(|_| graph[found.header].frequency >= MIN_TRIPS * graph[preheader].frequency);
    let writes_anything = writes.contains(&Writes::Anything);
    let may_go_stale = found.nodes(graph).any(|node| graph[node].op.may_go_stale());
    let is_unchanged = |location| match location {
        _ if writes.contains(&Writes::Only(location)) => false,
        Location::Field(field) => !writes_anything || is_immutable(field),
        Location::Element(_) => !writes_anything,
        Location::Raw(_) => false,
    };
    let before = graph[preheader].nodes.len();
    for &block in &found.blocks {
        let is_sure = runs_in_every_iteration(cfg, found, block)
            || speculation_exit.is_some()
                && graph[block].nodes.iter().any(|&node| is_store_to_fixed_element(graph, found, node));
        if !is_sure && graph[block].frequency < FREQUENT * graph[found.header].frequency {
            continue;
        }
        for value in std::mem::take(&mut graph[block].nodes) {
            let node = &graph[value];
            let is_safe =
                !node.op.needs_guards() || node.guards.as_ref().is_some_and(|it| it.are_outside(graph, found));
            if !is_safe || !node.args.iter().all(|&arg| found.is_invariant(graph, arg)) {
                graph.place(block, value);
                continue;
            }
            let mut moves = match node.op {
                Op::Guard(_) => {
                    exit.is_some() && node.exit.is_some() && (is_sure || tests_reference(graph, node.args[0]))
                }
                Op::CheckAssumptions => exit.is_some() && !may_go_stale,
                Op::Load(access) => access.order == Order::Plain && is_unchanged(access.location),
                op => op.is_pure(),
            };
            if !moves
                && let Some(exit) = speculation_exit
                && let Some(arrays) = possible_aliases(graph, found, &writers, value)
            {
                for array in arrays {
                    fired!("hoisting/load, if the arrays differ");
                    let check =
                        graph.push_guard(preheader, (Comparison::Eq, false), [graph[value].args[0], array], exit);
                    // The load must stay behind this guard if it goes on to leave an outer loop.
                    graph[value].guards.get_or_insert_default().checks.push(check);
                }
                moves = true;
            }
            if moves && graph[value].exit.is_some() {
                fired!("hoisting/guard");
                graph[value].exit = exit;
            }
            if moves && matches!(graph[value].op, Op::Load(_)) {
                fired!("hoisting/load");
            }
            graph.place(if moves { preheader } else { block }, value);
        }
    }
    graph[preheader].nodes.len() > before
}

/// Whether every iteration that goes round again passes through the block.
pub fn runs_in_every_iteration(cfg: &Cfg, found: &Loop, block: BlockId) -> bool {
    found.back_edges.iter().all(|&(latch, _)| cfg.dominates(block, latch))
}

/// Whether a condition is about an object's class or nullness, which seldom depends on the path that leads to it.
fn tests_reference(graph: &Graph, condition: Value) -> bool {
    graph[condition]
        .args
        .first()
        .is_some_and(|&operand| graph[operand].op == Op::ClassOf || graph[operand].kind == Kind::Reference)
}
