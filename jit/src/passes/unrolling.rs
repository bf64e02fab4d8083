//! Unrolls a small counted loop, with any branches and early exits in it. If it polls, it then does so once for several
//! iterations.
//!
//! A *main loop* of several copies of the body comes before the original:
//!
//! ```text
//! do { body } while (++i < n);      =>      while (i < n - 4) { body; i++; body; i++; body; i++; body; i++; }
//!                                           do { body } while (++i < n);
//! ```
//!
//! It stops while at least one iteration is left, and the original finishes. So the code after the loop sees a copy's
//! values only by an early exit.
//!
//! # Algorithm
//!
//! 1. Choose a factor of two or four, by the loop's size and its iterations in the profile. The loop must be innermost, and
//!    must not call or allocate.
//! 2. Make that many copies of the loop, and chain them: each latch jumps to the next copy without a test. Only the first
//!    copy keeps the poll, or the bound that stands in its place.
//! 3. Let the later copies use the first one's indices with a displacement, so that `a[i + 1]` takes no addition.
//! 4. Compute the main loop's limit as a `long`, and clamp it to an `int`, so that it cannot wrap around. Test the counter
//!    against it before the first copy and after the last.
//! 5. If the loop has early exits, restore SSA form after it.
//!
//! Needs loops in rotated form. Checks that are still in the loop are copied with it.

use brolga_classfile::Kind;

use super::counted_loop::{CountedLoop, element_index};
use super::hoisting::runs_in_every_iteration;
use super::loop_copy::{LoopCopy, merge_results};
use crate::ir::{Binary, BlockId, Cfg, Comparison, Edge, Graph, Loop, Op, Test, Value};
use crate::oracle::Oracle;

/// The most nodes that the unrolled body may have.
const BUDGET: usize = 80;
const MAX_FACTOR: usize = 4;
/// Each unrolling looks at the whole graph.
const MAX_LOOPS: usize = 48;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let loops = graph.normalize_loops().loops();
    let mut chosen = Vec::from_iter(loops.iter().filter_map(|found| Some((found, factor(graph, found)?))));
    chosen.sort_by(|(a, _), (b, _)| graph[b.header].frequency.total_cmp(&graph[a.header].frequency));
    for &(found, factor) in chosen.iter().take(MAX_LOOPS) {
        if let Some(counted) = CountedLoop::of(graph, found) {
            unroll(graph, &counted, factor);
        }
    }
    !chosen.is_empty()
}

/// How many copies the main loop is to have, if the loop is worth unrolling.
fn factor(graph: &Graph, found: &Loop) -> Option<usize> {
    let is_simple = |node: Value| match graph[node].op {
        // Unrolled iterations can share a lock.
        Op::LoopEntry | Op::Lock => true,
        op => !op.is_safepoint() && !matches!(op, Op::Leaf(_)),
    };
    if !found.is_innermost || !found.nodes(graph).all(is_simple) {
        return None;
    }
    // A block's end counts as a node.
    let size = found.nodes(graph).count() + found.blocks.len() - 1;
    let factor = 1 << (BUDGET / size.max(1)).min(MAX_FACTOR).checked_ilog2()?;
    let trips = graph[found.header].frequency / graph[CountedLoop::of(graph, found)?.preheader].frequency;
    (factor > 1 && trips as usize >= 4 * factor).then_some(factor)
}

fn unroll(graph: &mut Graph, counted: &CountedLoop, factor: usize) {
    fired!("unrolling/loop");
    let (cfg, found) = (Cfg::new(graph), counted.found);
    let (header, (latch, back)) = (found.header, found.back_edges[0]);
    let entries = graph[counted.preheader].frequency;
    let rounds = graph[header].frequency / factor as f32 - entries / 2.0;

    let mut copies: Vec<LoopCopy> = Vec::new();
    for round in 0..factor {
        let copy = LoopCopy::new(graph, found, rounds / graph[header].frequency);
        let start = copy.twins[&header];
        if let Some(previous) = copies.last() {
            let end = &mut graph[previous.twins[&latch]];
            let values = end.edges[back].args.clone();
            end.jump(start, &values);
            if found.poll(graph).is_some() || graph.bound_of(header).is_some() {
                graph[start].nodes.remove(0);
            }
            share_indices(graph, &cfg, counted, [&copies[0], &copy], round);
        } else if let Some(bound) = graph.bound_of(header) {
            let mark = graph[start].nodes[0];
            graph[mark].op = Op::BoundedLoop { iterations: bound / factor as u32 };
        }
        copies.push(copy);
    }

    let limit = limit_for_rounds(graph, counted, factor);
    let (start, end) = (copies[0].twins[&header], copies[factor - 1].twins[&latch]);
    let may_enter = has_room(graph, counted, counted.preheader, counted.counter.initial, limit);
    let skip = Edge { probability: 0.1, ..graph[counted.preheader].edges[0].clone() };
    graph[counted.preheader].branch(may_enter, Edge::new(start, &skip.args, 0.9), skip);

    let (next, after) = (graph[end].edges[back].args.clone(), graph.add_block(entries));
    let position = graph[header].params.iter().position(|&param| param == counted.counter.param);
    let goes_on = has_room(graph, counted, end, next[position.expect("the counter is a parameter")], limit);
    let leaves = 1.0 / (rounds / entries).max(2.0);
    graph[end].branch(goes_on, Edge::new(start, &next, 1.0 - leaves), Edge::new(after, &[], leaves));
    graph[after].jump(header, &next);

    let leaves_early =
        |&block: &BlockId| block != latch && graph[block].edges.iter().any(|it| !found.contains(it.target));
    if found.blocks.iter().any(leaves_early) {
        fired!("unrolling/early exit");
        merge_results(graph, &cfg, found, &copies);
    } else if found.blocks.len() > 1 {
        fired!("unrolling/branches");
    }
}

/// What the counter must be short of, for a whole round of the main loop and one more iteration to be left.
fn limit_for_rounds(graph: &mut Graph, counted: &CountedLoop, factor: usize) -> Value {
    let (step, bound) = (counted.counter.step, counted.bound(graph));
    let limit = counted.compute_with(graph, Binary::Add, bound, step.signum() - step * factor as i64);
    let (clamp, edge) = if step > 0 { (Binary::Max, i32::MIN) } else { (Binary::Min, i32::MAX) };
    let limit = counted.compute_with(graph, clamp, limit, edge.into());
    graph.push(counted.preheader, Op::Convert(Kind::Int), &[limit], Kind::Int)
}

/// Appends to the block the test that the counter is short of that limit.
fn has_room(graph: &mut Graph, counted: &CountedLoop, block: BlockId, counter: Value, limit: Value) -> Test {
    let operands = if counted.counter.step > 0 { [counter, limit] } else { [limit, counter] };
    Test::is(graph.push(block, Op::Compare(Comparison::Lt), &operands, Kind::Int))
}

/// Makes the accesses of a later copy use the first copy's indices, which saves computing their own. That is only for
/// those that every iteration makes. Both indices are then in range and differ by a constant, so neither has wrapped around.
fn share_indices(graph: &mut Graph, cfg: &Cfg, counted: &CountedLoop, [first, later]: [&LoopCopy; 2], round: usize) {
    let found = counted.found;
    for &block in found.blocks.iter().filter(|&&block| runs_in_every_iteration(cfg, found, block)) {
        for original in graph[block].nodes.clone() {
            let Some(index) = element_index(graph, original) else { continue };
            let Some(growth) = counted.growth(graph, index) else { continue };
            fired!("unrolling/shared index");
            let copy = &mut graph[later.of(original)];
            copy.args[1] = first.of(index);
            if let Op::Load(access) | Op::Store(access) = &mut copy.op {
                access.displacement += growth as i32 * round as i32;
            }
        }
    }
}
