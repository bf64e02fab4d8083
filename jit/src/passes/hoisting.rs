//! Moves what does not change out of loops: arithmetic, loads that the loop does not overwrite, and guards.
//!
//! A guard that fails before the loop resumes the interpreter at the loop's entry, so an exception is still thrown in
//! the iteration that causes it. An access moves once its operands and its guards are all outside the loop. Nodes are
//! visited in order, and inner loops first, so one run takes a whole chain of checks and loads out of a nest.
//!
//! An element is loaded before a loop that stores into other arrays of its kind, on the bet that they are other arrays.

use brolga_classfile::Kind;
use brolga_runtime::method_area::code_cache::Reason;
use brolga_runtime::method_area::profile::Events;

use crate::ir::{
    Access, BlockId, Cfg, Comparison, Exit, Graph, Location, Loop, Op, Order, Substitution, Value, Writes,
};
use crate::oracle::{Oracle, is_immutable};

/// What runs in a smaller share of the iterations stays where it is.
const FREQUENT: f32 = 0.2;
/// A bet that arrays differ takes a guard for each that is stored into. It pays for so many, in so long a loop.
const MAX_TARGETS: usize = 3;
const MIN_TRIPS: f32 = 4.0;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    cfg.loops().iter().filter(|found| hoist(graph, &cfg, found).is_some()).count() > 0
}

/// The exit for a check that is moved to the end of the preheader, unless moving checks has failed before.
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
/// the bet is not worth making.
fn rival_arrays(graph: &Graph, found: &Loop, writers: &[Value], load: Value) -> Option<Vec<Value>> {
    let Op::Load(Access { location: location @ Location::Element(_), order: Order::Plain, .. }) = graph[load].op else {
        return None;
    };
    let mut arrays = Vec::new();
    for writer in writers.iter().map(|&writer| &graph[writer]) {
        match writer.op.writes() {
            Writes::Only(other) if other != location => {}
            _ => arrays.push(writer.op.access().filter(|access| access.location == location).map(|_| writer.args[0])?),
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

/// `None` if nothing moved.
fn hoist(graph: &mut Graph, cfg: &Cfg, found: &Loop) -> Option<()> {
    let (preheader, exit) = (found.preheader(graph)?, exit_before(graph, found));
    let writers = Vec::from_iter(found.nodes(graph).filter(|&node| graph[node].op.writes() != Writes::Nothing));
    let writes = Vec::from_iter(writers.iter().map(|&node| graph[node].op.writes()));
    let bet = speculation_exit_before(graph, found)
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
            || bet.is_some() && graph[block].nodes.iter().any(|&node| is_store_to_fixed_element(graph, found, node));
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
                && let Some(exit) = bet
                && let Some(arrays) = rival_arrays(graph, found, &writers, value)
            {
                for array in arrays {
                    fired!("hoisting/load, if the arrays differ");
                    let check =
                        graph.push_guard(preheader, (Comparison::Eq, false), [graph[value].args[0], array], exit);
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
    (graph[preheader].nodes.len() > before).then_some(())
}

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
