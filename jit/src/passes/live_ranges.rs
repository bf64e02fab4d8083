//! Gives a hot loop its own copies of the floating-point values that have had to live across a call.
//!
//! No floating-point register survives a call on x86-64, and only a few do on AArch64. Cranelift's register allocator
//! keeps such a value in the frame, and splits its range around each use. In a loop, it then loads the value in each
//! iteration and stores it back on the back edge. A copy that is made just before the loop meets no call, and so keeps
//! a register.
//!
//! ```text
//! x = …;  call();                            x = …;  call();  y = Copy x;
//! do { a[i] *= x; } while (…);       =>      do { a[i] *= y; } while (…);
//! ```
//!
//! This is live-range splitting, for an innermost loop that makes no calls. Liveness is not computed: a value is taken to
//! have crossed a call if its block dominates one that calls. Frame states keep the original.
//!
//! Comes after the passes that move or vectorise code, which know nothing of copies.

use crate::ir::{BlockId, Graph, Op, Substitution, Value};
use crate::loops::profiled_trips;
use crate::oracle::Oracle;

/// A shorter loop does not make up for the copies.
const MIN_TRIPS: f32 = 8.0;
/// More would not all get registers anyway.
const MAX_VALUES: usize = 8;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let (cfg, before) = (graph.normalize_loops(), graph.node_count());
    let calls = |block: &BlockId| {
        graph[*block].nodes.iter().any(|&node| graph[node].op.is_call() || matches!(graph[node].op, Op::Leaf(_)))
    };
    let calling = Vec::from_iter(cfg.order.iter().copied().filter(calls));
    for found in cfg.loops() {
        let Some(preheader) = found.preheader(graph) else { continue };
        let is_hot = found.is_innermost && profiled_trips(graph, &found) >= MIN_TRIPS;
        if !is_hot || calling.iter().any(|&block| found.contains(block)) {
            continue;
        }
        let is_from_outside = |value: &Value| {
            graph[*value].kind.is_float() && !graph[*value].op.is_floating() && found.is_invariant(graph, *value)
        };
        let mut values =
            Vec::from_iter(found.nodes(graph).flat_map(|node| &graph[node].args).copied().filter(is_from_outside));
        values.sort_unstable();
        values.dedup();
        if values.len() > MAX_VALUES {
            continue;
        }
        values.retain(|&value| calling.iter().any(|&block| cfg.dominates(graph[value].block, block)));
        let mut copies = Substitution::default();
        for value in values {
            fired!("live-ranges/copy before a loop");
            copies.insert(value, graph.push(preheader, Op::Copy, &[value], graph[value].kind));
        }
        for node in Vec::from_iter(found.nodes(graph)) {
            for arg in &mut graph[node].args {
                *arg = copies.get(*arg);
            }
        }
    }
    graph.node_count() > before
}
