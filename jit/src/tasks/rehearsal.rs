//! Cuts a copy of a task down to its checks. A chunk that passes this *rehearsal* cannot fail, so nothing has to be saved
//! for undoing it. That matters to a loop that does little for each element that it stores:
//!
//! ```text
//! for (i …) {                                        for (i …) {
//!     row = a[i];  check row and its length;             row = a[i];  check row and its length;
//!     for (j = 0; j < n; j++) row[j] -= f * p[j];  =>    work += n * cost;  check work;
//! }                                                  }
//! ```
//!
//! It keeps the guards, the branches that decide which of them run, and what those are computed from. If any of that is
//! loaded from a field or a kind of array that the loop stores to, the rehearsal could see another value, so there is none.
//! Nor is there if an innermost loop of a nest has checks of its own, or if none of them stores, since the rehearsal
//! would then cost more than saving does.
//!
//! A chunk that cannot be undone must not stop for a poll either, so the rehearsal also counts its work, and limits that.
//!
//! # Algorithm
//!
//! 1. Choose the loops to *skip*: the innermost counted ones that have no guard and no side exit.
//! 2. Take the backward slice of the guards, and of the skipped loops' bounds. A branch is in the slice unless its arms
//!    meet again with no guard, no loop and no needed parameter on the way.
//! 3. Remove every store.
//! 4. Count the work: once for each iteration of a loop that stays, and all at once before a loop that is skipped.
//! 5. Turn each branch outside the slice into a jump. A skipped loop's latch jumps out of it.
//!
//! What nothing uses any more is left for the clean-up to remove.

use brolga_classfile::Kind;
use brolga_runtime::execution::sharing::plan::{MOST_REHEARSED_WORK, WORK};
use hashbrown::HashSet;

use super::outline::argument_access;
use crate::ir::{Binary, BlockId, Cfg, Comparison, Control, Graph, Loop, Op, Value};
use crate::loops::directly_inside;
use crate::passes::CountedLoop;

/// A counter that starts and ends within this distance of zero does not overflow.
const SAFE_MAGNITUDE: i64 = 1 << 30;

/// `task` has just been outlined. `None` if it has no rehearsal.
pub(super) fn cut_down(mut task: Graph) -> Option<Graph> {
    let cfg = task.normalize_loops();
    let loops = cfg.loops();
    let is_nest = loops.len() > 1;
    let mut skipped = Vec::new();
    for found in loops.iter().filter(|found| found.is_innermost) {
        if let Some(counted) = CountedLoop::of(&task, found)
            && cannot_fail(&task, found)
        {
            skipped.push(counted);
        } else if is_nest {
            return None;
        }
    }
    let stores = |&block: &BlockId| task[block].nodes.iter().any(|&it| matches!(task[it].op, Op::Store(_)));
    if is_nest && !skipped.iter().any(|counted| counted.found.blocks.iter().any(stores)) {
        return None;
    }
    // Only a natural loop has its work counted. And an assumption may fail between the rehearsal and the task.
    let is_irreducible = |&block: &BlockId| cfg.is_cycle_header(block) && !loops.iter().any(|it| it.header == block);
    let may_go_stale = |&block: &BlockId| task[block].nodes.iter().any(|&it| task[it].op == Op::CheckAssumptions);
    if cfg.order.iter().any(|block| is_irreducible(block) || may_go_stale(block)) {
        return None;
    }
    let ignored = Slice { graph: &task, cfg: &cfg, skipped: &skipped, joins: HashSet::new() }.ignored_branches()?;

    // The costs are those of the task, so they are taken while the stores are still there.
    let costs = Vec::from_iter(loops.iter().map(|found| own_cost(&task, &loops, found)));
    for &block in &cfg.order {
        let nodes = task[block].nodes.iter().copied().filter(|&node| !matches!(task[node].op, Op::Store(_)));
        task[block].nodes = nodes.collect();
    }
    for (found, cost) in loops.iter().zip(costs) {
        let cost = task.integer(Kind::Long, cost);
        match skipped.iter().find(|counted| counted.found.header == found.header) {
            Some(counted) => skip(&mut task, counted, cost),
            None => add_work(&mut task, found.header, cost),
        }
    }
    // An arm that is always taken now has nothing that is used, so the clean-up removes its loads before they could fault.
    for (block, edge) in ignored {
        let edge = task[block].edges[edge].clone();
        task[block].jump(edge.target, &edge.args);
    }
    fired!("parallelization/rehearsal");
    Some(task)
}

fn has_guard(graph: &Graph, block: BlockId) -> bool {
    graph[block].nodes.iter().any(|&node| matches!(graph[node].op, Op::Guard(_)))
}

/// Whether the only way out of a counted loop is its end.
fn cannot_fail(graph: &Graph, found: &Loop) -> bool {
    let edges = found.blocks.iter().flat_map(|&block| &graph[block].edges);
    edges.filter(|edge| !found.contains(edge.target)).count() == 1
        && !found.blocks.iter().any(|&block| has_guard(graph, block))
}

/// The most that an iteration costs, but for its inner loops.
fn own_cost(graph: &Graph, loops: &[Loop], found: &Loop) -> i64 {
    let cost = |it: &Loop| i64::from(it.cost(graph).expect("a task calls nothing"));
    cost(found) - directly_inside(loops, found).into_iter().map(cost).sum::<i64>()
}

/// Counts all of a loop's iterations at once, and takes its poll away. Its latch is one of the ignored branches.
fn skip(graph: &mut Graph, counted: &CountedLoop, cost: Value) {
    // The number of iterations is right only if the counter does not overflow.
    for end in [counted.counter.initial, counted.limit] {
        let end = counted.widen(graph, end);
        let shifted = counted.compute_with(graph, Binary::Add, end, SAFE_MAGNITUDE);
        require_below(graph, counted.preheader, shifted, 2 * SAFE_MAGNITUDE);
    }
    let taken = counted.back_edges_taken(graph);
    let iterations = counted.compute_with(graph, Binary::Add, taken, 1);
    let work = counted.compute(graph, Binary::Mul, iterations, cost);
    add_work(graph, counted.preheader, work);
    if counted.found.poll(graph).is_some() {
        graph[counted.found.header].nodes.remove(0);
    }
}

/// Adds to the count in the argument [`WORK`], and fails if that has got too high.
fn add_work(graph: &mut Graph, block: BlockId, work: Value) {
    let (access, [no_object, address]) = argument_access(graph, block, WORK, Kind::Long);
    let before = graph.push(block, Op::Load(access), &[no_object, address], Kind::Long);
    let total = graph.push(block, Op::Binary(Binary::Add), &[before, work], Kind::Long);
    graph.push(block, Op::Store(access), &[no_object, address, total], Kind::Void);
    require_below(graph, block, total, MOST_REHEARSED_WORK as i64);
}

fn require_below(graph: &mut Graph, block: BlockId, value: Value, limit: i64) {
    let limit = graph.integer(Kind::Long, limit);
    let is_below = graph.push(block, Op::Compare(Comparison::Below), &[value, limit], Kind::Int);
    graph.push(block, Op::Guard(true), &[is_below], Kind::Void);
}

/// Finds what the checks depend on (Weiser, "Program slicing", 1981).
struct Slice<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    skipped: &'a [CountedLoop<'a>],
    /// The blocks with a parameter that is needed, so that it matters by which edge they are reached.
    joins: HashSet<BlockId>,
}

impl Slice<'_> {
    /// Each branch that no check depends on, with the edge to take instead. `None` if a check depends on what is stored,
    /// or on the result of a skipped loop.
    fn ignored_branches(mut self) -> Option<Vec<(BlockId, usize)>> {
        let graph = self.graph;
        // A join that is needed makes the branches before it matter, whose conditions may need more joins. So this is
        // repeated until no join is added.
        loop {
            let (mut ignored, mut roots) = (Vec::new(), Vec::new());
            roots.extend(self.skipped.iter().flat_map(|counted| [counted.counter.initial, counted.limit]));
            for &block in &self.cfg.order {
                roots.extend(graph[block].nodes.iter().filter(|&&node| matches!(graph[node].op, Op::Guard(_))));
                if !matches!(graph[block].control, Control::Branch | Control::Switch(_)) {
                    continue;
                }
                match self.skipped_around(block).map(|found| found.back_edges[0]) {
                    Some((latch, back)) => ignored.push((block, if block == latch { 1 - back } else { 0 })),
                    None if self.makes_no_difference(block) => ignored.push((block, 0)),
                    None => roots.extend(graph[block].operand),
                }
            }
            let known_joins = self.joins.len();
            if !self.is_computable(roots) {
                return None;
            }
            if self.joins.len() == known_joins {
                return Some(ignored);
            }
        }
    }

    fn skipped_around(&self, block: BlockId) -> Option<&Loop> {
        self.skipped.iter().map(|counted| counted.found).find(|found| found.contains(block))
    }

    /// Whether all paths from a branch meet again, with no check and no loop on the way.
    fn makes_no_difference(&self, branch: BlockId) -> bool {
        // The frontier has the blocks that the paths have got to. The earliest of them is passed next, so that no path
        // goes beyond the block where they meet.
        let (mut block, mut frontier) = (branch, Vec::new());
        loop {
            for edge in &self.graph[block].edges {
                if self.cfg.is_cycle_header(edge.target) || self.joins.contains(&edge.target) {
                    return false;
                }
                if !frontier.contains(&edge.target) {
                    frontier.push(edge.target);
                }
            }
            if frontier.len() == 1 {
                return true;
            }
            block = *self.cfg.order.iter().find(|it| frontier.contains(it)).expect("they can be reached");
            frontier.retain(|&other| other != block);
            if self.graph[block].edges.is_empty() || has_guard(self.graph, block) {
                return false;
            }
        }
    }

    /// Whether the rehearsal gets the same values as the task does. Notes the joins on the way.
    fn is_computable(&mut self, mut work: Vec<Value>) -> bool {
        let (graph, mut seen) = (self.graph, HashSet::new());
        let nodes = self.cfg.order.iter().flat_map(|&block| &graph[block].nodes);
        let stores = nodes.filter(|&&node| matches!(graph[node].op, Op::Store(_)));
        let written = Vec::from_iter(stores.filter_map(|&store| graph[store].op.access()).map(|it| it.location));
        while let Some(value) = work.pop() {
            let node = &graph[value];
            if !seen.insert(value) {
                continue;
            }
            let may_be_stale = node.op.access().is_some_and(|access| written.contains(&access.location));
            if may_be_stale || self.skipped_around(node.block).is_some() {
                return false;
            }
            work.extend(&node.args);
            if let Some(position) = graph[node.block].params.iter().position(|&param| param == value) {
                self.joins.insert(node.block);
                let edges = self.cfg.predecessors(node.block).iter();
                work.extend(edges.map(|&(source, edge)| graph[source].edges[edge].args[position]));
            }
        }
        true
    }
}
