//! Makes escape analysis partial: an object that escapes only on rare paths is copied where each of them starts.
//!
//! The copy takes the object's place from there on, so the object itself no longer escapes. `escape_analysis` runs next
//! and removes it, which leaves an allocation only on the rare paths.
//!
//! ```text
//! p = new Point(a, b);          p = new Point(a, b);
//! if (rare) {                   if (rare) {                                        if (rare) {
//!     log(p);           =>          q = new Point();  q.x = p.x;  q.y = p.y;  =>       q = new Point();  q.x = a;  q.y = b;
//!     return 0;                     log(q);  return 0;                                 log(q);  return 0;
//! }                             }                                                  }
//! return p.x;                   return p.x;                                        return a;
//! ```
//!
//! The aim is that of Stadler, Würthinger and Mössenböck's partial escape analysis (2014). The method is simpler: no state
//! of an object is tracked through the graph.
//!
//! # Algorithm
//!
//! For each allocation that [could be replaced](Candidate::of), the most frequent first:
//!
//! 1. Find the blocks in which it escapes. Here, being passed along an edge counts as an escape.
//! 2. From each, walk up the dominator tree to the nearest block that can *start* a rare path. Such a block begins with an
//!    [`Op::Checkpoint`], and the object is dead on every edge that leaves the blocks it dominates, or comes back to it.
//!    So nothing can see both the object and its copy. Give up if the walk reaches the allocation's own block.
//! 3. Give up unless the starts together run clearly less often than the allocation.
//! 4. At each start, allocate the copy, copy every field or element, and add a constructor's fence. Rename the object to
//!    the copy in all the blocks that the start dominates, frame states included.
//!
//! # Before and after
//!
//! An allocation exits if the heap is full, so it needs a frame state. That is what the checkpoint is for. The builder puts
//! one on the unusual side of a branch while it holds a new object, and they are dropped before the loop passes.
//! The pass adds no blocks. By itself it only adds work, so it relies on `escape_analysis` to follow.
//!
//! # What it does not do
//!
//! - It does not sink into a path that rejoins the others while the object is still in use.
//! - It does not sink an object that is locked anywhere.

use brolga_classfile::Kind;

use super::candidates::{Candidate, Use};
use crate::ir::{Access, BlockId, Cfg, Graph, Liveness, Node, Op, Order, Substitution, Value};
use crate::oracle::Oracle;

/// The share of an object's allocations that may remain.
const WORTHWHILE: f32 = 0.7;
/// Each attempt looks at the whole graph.
const MAX_ATTEMPTS: usize = 16;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = Cfg::new(graph);
    let nodes = || cfg.order.iter().flat_map(|&block| graph[block].nodes.iter().copied());
    if !nodes().any(|node| graph[node].op == Op::Checkpoint) {
        return false;
    }
    let mut objects: Vec<_> = nodes().filter_map(|node| Some((node, Candidate::of(graph, &graph[node])?))).collect();
    objects.sort_by(|a, b| graph[graph[b.0].block].frequency.total_cmp(&graph[graph[a.0].block].frequency));
    // Copying one object does not change where another is live.
    let (liveness, mut has_changed) = (Liveness::new(graph, &cfg), false);
    for (object, candidate) in objects.into_iter().take(MAX_ATTEMPTS) {
        for start in rare_paths(graph, &cfg, &liveness, object, &candidate).unwrap_or_default() {
            copy_at(graph, &cfg, start, object, &candidate);
            has_changed = true;
        }
    }
    has_changed
}

/// The starts of rare paths, which between them dominate every escape. `None` if the object is to stay as it is.
fn rare_paths(
    graph: &Graph,
    cfg: &Cfg,
    liveness: &Liveness,
    object: Value,
    candidate: &Candidate,
) -> Option<Vec<BlockId>> {
    let (home, mut starts) = (graph[object].block, Vec::new());
    // Whether the object is dead wherever control leaves the blocks that `start` dominates, or comes round to `start`.
    let is_final = |start: BlockId| {
        let mut edges =
            cfg.order.iter().filter(|&&block| cfg.dominates(start, block)).flat_map(|&block| &graph[block].edges);
        edges.all(|edge| {
            edge.target != start && cfg.dominates(start, edge.target) || !liveness.is_live_into(edge.target, object)
        })
    };
    let has_checkpoint =
        |block: BlockId| graph[block].nodes.first().is_some_and(|&node| graph[node].op == Op::Checkpoint);
    for &block in cfg.order.iter().filter(|&&block| cfg.precedes(home, block) || block == home) {
        let mut escapes = graph[block].outputs().any(|output| output == object);
        for node in graph[block].nodes.iter().map(|&node| &graph[node]).filter(|node| node.args.contains(&object)) {
            match candidate.use_by(graph, node).filter(|_| !node.args[1..].contains(&object)) {
                Some(Use::Locking) => return None,
                harmless => escapes |= harmless.is_none(),
            }
        }
        if escapes && !starts.iter().any(|&start| cfg.dominates(start, block)) {
            let dominators = std::iter::successors(Some(block), |&block| Some(cfg.dominator(block)));
            let start = dominators
                .take_while(|&block| block != home)
                .find(|&block| has_checkpoint(block) && is_final(block))?;
            // One copy serves all the paths below it.
            starts.retain(|&other| !cfg.dominates(start, other));
            starts.push(start);
        }
    }
    let remaining: f32 = starts.iter().map(|&start| graph[start].frequency).sum();
    (remaining <= WORTHWHILE * graph[home].frequency).then_some(starts)
}

/// Makes a copy of the object after the checkpoint of `start`, and uses it from there on.
fn copy_at(graph: &mut Graph, cfg: &Cfg, start: BlockId, object: Value, candidate: &Candidate) {
    let rest = graph[start].nodes.split_off(1);
    let Node { exit, scope, .. } = graph[graph[start].nodes[0]];
    fired!("allocation-sinking/object");
    let copy = graph.append(start, Node { exit, scope, ..graph[object].clone() });
    let fields = candidate.class.instance_fields();
    let addresses: Vec<(Access, Option<Value>)> = match candidate.class.element_kind() {
        // A `Box` takes its number as an operand, so there is nothing to store.
        _ if candidate.cache.is_some() => {
            fired!("allocation-sinking/box");
            Vec::new()
        }
        Some(kind) => {
            fired!("allocation-sinking/array");
            (0..candidate.parts.len())
                .map(|index| (Access::element(Access::element_kind(kind)), Some(graph.int(index as i32))))
                .collect()
        }
        None => fields.map(|field| (Access { order: Order::Plain, ..Access::field(field) }, None)).collect(),
    };
    for (access, index) in addresses {
        let part = graph.push(start, Op::Load(access), &[&[object], index.as_slice()].concat(), access.kind.widened());
        graph.push(start, Op::Store(access), &[&[copy], index.as_slice(), &[part]].concat(), Kind::Void);
    }
    graph.push(start, Op::Fence(crate::ir::Fence::Publish), &[], Kind::Void);

    // The loads that fill the copy must go on reading the original, so they are out of the block during the renaming.
    let mut renaming = Substitution::of(&[object], &[copy]);
    let copying = std::mem::replace(&mut graph[start].nodes, rest);
    for &block in cfg.order.iter().filter(|&&block| cfg.dominates(start, block)) {
        graph.map_block(block, &mut |graph, value| renaming.apply(graph, value));
    }
    graph[start].nodes.splice(0..0, copying);
}
