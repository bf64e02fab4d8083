//! Finds the calls that run in few of their loop's iterations, or in few calls of the method. See `lowering::rare_calls`.
//!
//! A call is rare if its block runs less than a tenth as often as the method, or as the header of some loop around it. This
//! runs after the last pass, and changes nothing in the graph.

use crate::ir::{Cfg, Graph, Value};

const RARE: f32 = 0.1;

/// The result is sorted.
pub fn find(graph: &Graph) -> Vec<Value> {
    let cfg = Cfg::new(graph);
    // For each block, the most that the method or a loop around the block runs.
    let mut usual = vec![1.0f32; graph.block_count()];
    for found in cfg.loops() {
        for block in &found.blocks {
            usual[block.index()] = usual[block.index()].max(graph[found.header].frequency);
        }
    }
    let rare = cfg.order.iter().filter(|&&block| graph[block].frequency < RARE * usual[block.index()]);
    let nodes = rare.flat_map(|&block| graph[block].nodes.iter().copied());
    let mut calls = Vec::from_iter(nodes.filter(|&node| graph[node].op.overwrites_registers()));
    calls.sort_unstable();
    calls
}
