//! Copies a whole loop, for the passes that then lead into the copy in their own ways.
//!
//! `peeling`, `unswitching` and `unrolling` each take three steps:
//!
//! 1. [`LoopCopy::new`] makes a *twin* of each block. Edges within the loop go to the twins, and edges out of it keep their
//!    targets. Values from outside the loop are shared.
//! 2. The pass redirects edges, so that the copy is reached.
//! 3. [`merge_results`] restores SSA form. Each of the loop's values now has several definitions, and code after the loop
//!    may be reached from any of them. The graph is not kept in loop-closed form, so the uses have to be searched for.

use hashbrown::{HashMap, HashSet};

use crate::ir::{BlockId, Cfg, Graph, Loop, Substitution, Value};

pub struct LoopCopy {
    /// The copy of each block.
    pub twins: HashMap<BlockId, BlockId>,
    copies: Substitution,
    defined: HashSet<Value>,
}

impl LoopCopy {
    /// The copy takes `share` of the loop's frequency, and leaves by the same exits. Nothing leads to it yet.
    pub fn new(graph: &mut Graph, found: &Loop, share: f32) -> LoopCopy {
        let (mut copies, mut twins, mut defined) = (Substitution::default(), HashMap::new(), HashSet::new());
        for &block in &found.blocks {
            let (twin, params) = graph.add_block_like(block, graph[block].frequency * share);
            graph[block].frequency *= 1.0 - share;
            for (&param, copy) in graph[block].params.iter().zip(params) {
                copies.insert(param, copy);
            }
            twins.insert(block, twin);
        }
        // The blocks are in reverse postorder, so each node is copied after its operands.
        for &block in &found.blocks {
            let (original, twin) = (graph[block].clone(), twins[&block]);
            for &node in &original.nodes {
                graph.copy_node(node, twin, &mut copies);
            }
            defined.extend(original.params.iter().chain(&original.nodes));
            let end = &mut graph[twin];
            (end.control, end.operand, end.edges) = (original.control, original.operand, original.edges);
            for edge in &mut end.edges {
                edge.target = *twins.get(&edge.target).unwrap_or(&edge.target);
            }
            graph.map_outputs(twin, &mut |graph, output| copies.apply(graph, output));
            graph.edit_guards(&[twin], |guards| {
                guards.branch = guards.branch.map(|branch| *twins.get(&branch).unwrap_or(&branch));
            });
        }
        LoopCopy { twins, copies, defined }
    }

    /// The copy of one of the loop's values. Any other value is its own.
    pub fn of(&self, value: Value) -> Value {
        self.copies.get(value)
    }
}

/// Once the copies of a loop are connected, gives the code after it the values of whichever ran. `cfg` is from before.
pub fn merge_results(graph: &mut Graph, cfg: &Cfg, found: &Loop, copies: &[LoopCopy]) {
    let users = cfg.order.iter().copied().filter(|&block| !found.contains(block) && cfg.dominates(found.header, block));
    let defined = &copies[0].defined;
    let homes: HashMap<_, _> = defined.iter().map(|&value| (value, graph[value].block)).collect();
    graph.merge_definitions(users.collect(), defined, |value| {
        let home = homes[&value];
        copies.iter().map(move |copy| (copy.twins[&home], copy.of(value)))
    });
}
