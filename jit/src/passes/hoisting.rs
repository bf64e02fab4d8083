//! Moves what does not change out of loops: arithmetic, loads that the loop does not overwrite, and guards.
//!
//! A guard that fails before the loop resumes the interpreter at the loop's entry, so an exception is still thrown in
//! the iteration that causes it. A load is safe only after the tests of its operands. So a value that a test inside
//! the loop has looked at is *doubted*, and so is whatever is computed from it, even before the loop. Nothing that
//! depends on a check moves if it uses one.
//!
//! An element is loaded before a loop that stores into other arrays of its kind, on the bet that they are other arrays.

use brolga_classfile::Kind;
use brolga_runtime::method_area::code_cache::Reason;
use brolga_runtime::method_area::profile::Events;
use hashbrown::HashSet;

use crate::ir::{
    Access, BlockId, Cfg, Comparison, Exit, Graph, Location, Loop, Node, Op, Order, Substitution, Value, Writes,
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
    let entry = &graph[*graph[found.header].nodes.first()?];
    let exit = entry.exit.filter(|exit| entry.op == Op::LoopEntry && exit.reason != Reason::Unexpected)?;
    let mut initial = Substitution::of(&graph[found.header].params, &graph[found.preheader(graph)?].edges[0].args);
    Some(Exit { state: initial.apply(graph, exit.state), ..exit })
}

#[derive(Default)]
struct Doubts {
    values: HashSet<Value>,
    /// Arrays whose length is.
    lengths: HashSet<Value>,
    /// A test of constants has not been folded. What follows it may be dead code that is never safe to run.
    everything: bool,
}

impl Doubts {
    fn add_test(&mut self, graph: &Graph, condition: Value) {
        let Node { op, ref args, .. } = graph[condition];
        let is_constant = |value: &Value| graph[*value].op.is_floating();
        self.everything |= op.is_floating() || matches!(op, Op::Compare(_)) && args.iter().all(is_constant);
        for &operand in
            graph[condition].args.iter().chain([&condition]).filter(|&&operand| !graph[operand].op.is_floating())
        {
            self.values.insert(operand);
            self.values.extend(graph.operands::<1>(operand, Op::ClassOf).into_iter().flatten());
            self.add_lengths(graph, operand, 3);
        }
    }

    /// A bound may be computed from a length, as that of a string of two-byte characters is.
    fn add_lengths(&mut self, graph: &Graph, bound: Value, depth: u32) {
        match graph[bound].op {
            Op::Length => _ = self.lengths.insert(graph[bound].args[0]),
            Op::Binary(_) | Op::Convert(_) if depth > 0 => {
                graph[bound].args.iter().for_each(|&arg| self.add_lengths(graph, arg, depth - 1))
            }
            _ => {}
        }
    }

    fn concern(&self, graph: &Graph, value: Value) -> bool {
        let (mut work, mut seen) = (vec![value], HashSet::new());
        while let Some(node) = work.pop().map(|value| &graph[value]) {
            let reads_length = matches!(node.op, Op::Load(Access { location: Location::Element(_), .. }))
                || node.op == Op::Length && !seen.is_empty();
            if node.args.iter().any(|arg| self.values.contains(arg))
                || reads_length && self.lengths.contains(&node.args[0])
            {
                return true;
            }
            // What is known of these follows from what is known of their operands.
            let is_derived = |op: Op| match op {
                Op::Load(access) => access.location == Location::Element(Kind::Reference),
                _ => op.is_pure() || matches!(op, Op::Allocate(_)),
            };
            work.extend(node.args.iter().filter(|&&arg| is_derived(graph[arg].op) && seen.insert(arg)));
        }
        false
    }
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

/// `None` if nothing moved.
fn hoist(graph: &mut Graph, cfg: &Cfg, found: &Loop) -> Option<()> {
    let (preheader, exit) = (found.preheader(graph)?, exit_before(graph, found));
    let writers = Vec::from_iter(found.nodes(graph).filter(|&node| graph[node].op.writes() != Writes::Nothing));
    let writes = Vec::from_iter(writers.iter().map(|&node| graph[node].op.writes()));
    // This is the first bet to be given up when a guard before the loop fails.
    let is_untried =
        |exit: &Exit| matches!(exit.reason, Reason::Lost { events, .. } if events == Events::HOISTING_DOUBTED.bits());
    let bet =
        exit.filter(|exit| is_untried(exit) && graph[found.header].frequency >= MIN_TRIPS * graph[preheader].frequency);
    let writes_anything = writes.contains(&Writes::Anything);
    let may_go_stale = found.nodes(graph).any(|node| graph[node].op.may_go_stale());
    let is_unchanged = |location| match location {
        _ if writes.contains(&Writes::Only(location)) => false,
        Location::Field(field) => !writes_anything || is_immutable(field),
        Location::Element(_) => !writes_anything,
        Location::Raw(_) => false,
    };
    let (mut doubts, before) = (Doubts::default(), graph[preheader].nodes.len());
    for &block in &found.blocks {
        let always_runs = runs_in_every_iteration(cfg, found, block);
        let is_frequent = always_runs || graph[block].frequency >= FREQUENT * graph[found.header].frequency;
        for value in std::mem::take(&mut graph[block].nodes) {
            let node = &graph[value];
            let is_invariant = node.args.iter().all(|&arg| found.is_invariant(graph, arg));
            let is_doubted = is_invariant && (doubts.everything || doubts.concern(graph, value));
            let can_move = match node.op {
                Op::Guard(_) => {
                    exit.is_some() && node.exit.is_some() && (always_runs || tests_reference(graph, node.args[0]))
                }
                Op::CheckAssumptions => exit.is_some() && !may_go_stale,
                Op::Load(access) => !is_doubted && access.order == Order::Plain && is_unchanged(access.location),
                op => op.is_speculable() || op.is_pure() && !is_doubted,
            };
            let rivals = bet
                .filter(|_| !can_move && is_frequent && is_invariant && !is_doubted)
                .and_then(|exit| Some((exit, rival_arrays(graph, found, &writers, value)?)));
            let moves = (can_move || rivals.is_some()) && is_frequent && is_invariant;
            // A guard that moves still passes a doubt on from one of its operands to the other.
            if matches!(node.op, Op::Guard(_)) && (!moves || is_doubted) {
                doubts.add_test(graph, node.args[0]);
            }
            if moves && node.exit.is_some() {
                graph[value].exit = exit;
            }
            if let Some((exit, arrays)) = rivals {
                for array in arrays {
                    graph.push_guard(preheader, (Comparison::Eq, false), [graph[value].args[0], array], exit);
                }
            }
            graph.place(if moves { preheader } else { block }, value);
        }
        if let Some(tested) = graph[block].operand {
            doubts.add_test(graph, tested);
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
