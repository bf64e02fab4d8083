//! Selects the blocks of a loop, with its inner loops, that a transformed copy of it has.
//!
//! An edge that leaves the loop, or leads to a rare block that cannot be transformed, is a *side exit*. The copy gives
//! up an iteration that takes one, and leaves it to the ordinary loop. So a call on a cold path costs the loop nothing:
//!
//! ```text
//! do {                                       do {
//!     if (a[i] < 0) report(i);      =>           if (a[i] < 0) side exit;
//!     b[i] = a[i];                               b[i] = a[i];
//! } while (++i < n);                         } while (++i < n);
//! ```
//!
//! 1. Going forwards, take each block that can be transformed, and that is the header or follows a block that has been
//!    taken. If such a block cannot be transformed and is not rare, neither can the loop.
//! 2. Going backwards, drop each block whose edges are all side exits. The edges into it become side exits in turn.
//!
//! That may drop the header or the latch, so the callers test for both. [`Body::of_likeliest_path`] is another
//! selection: one path round the loop, as a tracing compiler would take.

use fixedbitset::FixedBitSet;

use super::Obstacle;
use crate::ir::{Access, BlockId, Cfg, Edge, Graph, Loop, Value};

/// A block may be left to the ordinary loop if it runs in a smaller share of the iterations.
const RARE: f32 = 0.0005;

pub struct Body<'a> {
    pub graph: &'a Graph,
    pub cfg: &'a Cfg,
    /// It has a preheader and one back edge.
    pub found: &'a Loop,
    /// The selected blocks, in reverse postorder.
    pub blocks: Vec<BlockId>,
    members: FixedBitSet,
}

impl<'a> Body<'a> {
    /// `reason_against` says why a block cannot be transformed.
    pub fn new(
        graph: &'a Graph,
        cfg: &'a Cfg,
        found: &'a Loop,
        reason_against: fn(&Graph, BlockId) -> Option<Obstacle>,
    ) -> Result<Body<'a>, Obstacle> {
        let mut members = FixedBitSet::with_capacity(graph.block_count());
        for &block in &found.blocks {
            let is_reached = block == found.header
                || cfg.predecessors(block).iter().any(|&(source, _)| members.contains(source.index()));
            if !is_reached {
                continue;
            }
            match reason_against(graph, block) {
                None => members.insert(block.index()),
                Some(reason) if graph[block].frequency >= RARE * graph[found.header].frequency => return Err(reason),
                Some(_) => {}
            }
        }
        // The header comes last, so it is still there when the latch is tested.
        for &block in found.blocks.iter().rev() {
            if !graph[block].edges.iter().any(|edge| members.contains(edge.target.index())) {
                members.remove(block.index());
            }
        }
        let blocks = Vec::from_iter(found.blocks.iter().copied().filter(|block| members.contains(block.index())));
        Ok(Body { graph, cfg, found, blocks, members })
    }

    /// The blocks of the likeliest path round a loop that has none inside it. Each other edge is a side exit, even if
    /// it leads to one of them.
    pub fn of_likeliest_path(graph: &'a Graph, cfg: &'a Cfg, found: &'a Loop) -> Body<'a> {
        let mut blocks = vec![found.header];
        loop {
            let edges = graph[blocks[blocks.len() - 1]].edges.iter().filter(|edge| found.contains(edge.target));
            match edges.max_by(|a, b| a.probability.total_cmp(&b.probability)) {
                Some(edge) if edge.target != found.header => blocks.push(edge.target),
                _ => break,
            }
        }
        let mut members = FixedBitSet::with_capacity(graph.block_count());
        members.extend(blocks.iter().map(|block| block.index()));
        Body { graph, cfg, found, blocks, members }
    }

    /// The edge by which such a path leaves one of its blocks.
    pub fn edge_on_path(&self, block: BlockId) -> usize {
        let next = self.blocks.iter().skip_while(|&&other| other != block).nth(1).unwrap_or(&self.found.header);
        let edges = self.graph[block].edges.iter().enumerate().filter(|(_, edge)| edge.target == *next);
        edges.max_by(|a, b| a.1.probability.total_cmp(&b.1.probability)).expect("the path goes on").0
    }

    /// The share of the iterations that leave such a path for another way round the loop.
    pub fn share_off_path(&self) -> f32 {
        let leaving = |&block: &BlockId| {
            let others = self.graph[block].edges.iter().enumerate().filter(move |it| it.0 != self.edge_on_path(block));
            others.filter(|(_, edge)| self.found.contains(edge.target)).map(|(_, edge)| edge.probability)
        };
        self.blocks.iter().flat_map(leaving).sum()
    }

    /// What such a path gives a parameter of a block after the header.
    pub fn passed_on_path(&self, param: Value) -> Value {
        let (graph, block) = (self.graph, self.graph[param].block);
        let source = self.blocks[self.blocks.iter().position(|&other| other == block).expect("it is on the path") - 1];
        let position = graph[block].params.iter().position(|&other| other == param).expect("a parameter");
        graph[source].edges[self.edge_on_path(source)].args[position]
    }

    pub fn contains(&self, block: BlockId) -> bool {
        self.members.contains(block.index())
    }

    pub fn blocks_of(&self, found: &Loop) -> impl Iterator<Item = BlockId> {
        found.blocks.iter().copied().filter(|&block| self.contains(block))
    }

    pub fn nodes(&self) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|&block| self.graph[block].nodes.iter().copied())
    }

    pub fn has_raw_access(&self) -> bool {
        self.nodes().filter_map(|node| self.graph[node].op.access()).any(Access::is_raw)
    }

    /// A block's edges, but for its side exits.
    pub fn edges(&self, block: BlockId) -> impl Iterator<Item = &'a Edge> {
        self.graph[block].edges.iter().filter(|edge| self.contains(edge.target))
    }

    /// What a block uses, frame states and side exits aside.
    pub fn uses_in(&self, block: BlockId) -> impl Iterator<Item = Value> {
        let operands = self.graph[block].nodes.iter().flat_map(|&node| &self.graph[node].args);
        operands.chain(&self.graph[block].operand).chain(self.edges(block).flat_map(|edge| &edge.args)).copied()
    }

    /// What the edges within the body give a parameter, each with the edge's frequency.
    pub fn arguments_of(&self, param: Value) -> impl Iterator<Item = (Value, f32)> {
        let (graph, block) = (self.graph, self.graph[param].block);
        let position = graph[block].params.iter().position(|&other| other == param).expect("a parameter");
        let edges = self.cfg.predecessors(block).iter().filter(|&&(source, _)| self.contains(source));
        edges.map(move |&(source, index)| {
            let edge = &graph[source].edges[index];
            (edge.args[position], graph[source].frequency * edge.probability)
        })
    }
}
