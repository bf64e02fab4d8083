//! Removes a store to a field that the same block overwrites before anything could read it.
//!
//! ```text
//! Store position v1, v2;  v3 = Load …;  Store position v1, v4      =>      v3 = Load …;  Store position v1, v4
//! ```
//!
//! Each block is walked backwards, with the later stores that nothing has come between. An exit counts as reading every
//! field, so this comes after the passes that take guards out of loops, and after unrolling.
//!
//! A store matches a later one only if it has the same field and the same SSA value as its object. The pass does not remove
//! stores to elements, or look beyond a block.

use crate::ir::{Access, Cfg, Graph, Location, Node, Op, Order, Value};
use crate::oracle::Oracle;

/// Keeps each step quick in huge blocks.
const CAPACITY: usize = 32;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let mut has_changed = false;
    for block in Cfg::new(graph).order {
        let dead = dead_among(graph, &graph[block].nodes);
        graph[block].nodes.retain(|node| dead.binary_search(node).is_err());
        has_changed |= !dead.is_empty();
    }
    has_changed
}

/// The result is sorted.
fn dead_among(graph: &Graph, nodes: &[Value]) -> Vec<Value> {
    // Each is a field and its object.
    let mut overwritten: Vec<(Location, Value)> = Vec::new();
    let mut dead = Vec::new();
    for &value in nodes.iter().rev() {
        let node = &graph[value];
        match node.op {
            Op::Store(Access { location: field @ Location::Field(_), order: Order::Plain, .. }) => {
                if overwritten.contains(&(field, node.args[0])) {
                    fired!("dead-stores/field that is overwritten");
                    dead.push(value);
                } else if overwritten.len() < CAPACITY {
                    overwritten.push((field, node.args[0]));
                }
            }
            // Its object may be any of them, under another name.
            Op::Load(Access { location: field @ Location::Field(_), order: Order::Plain, .. }) => {
                overwritten.retain(|&(other, _)| other != field);
            }
            _ if ignores_fields(node) => {}
            _ => overwritten.clear(),
        }
    }
    dead.sort_unstable();
    dead
}

/// Whether the node neither reads a field, nor lets the interpreter or another thread rely on one.
fn ignores_fields(node: &Node) -> bool {
    match node.op {
        Op::Load(access) | Op::Store(access) => access.order == Order::Plain && access.location != Location::Raw(None),
        op => op.is_pure() || op == Op::KeepAlive,
    }
}
