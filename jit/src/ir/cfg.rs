//! The shape of a graph: block order, predecessors, dominators and natural loops. It is a snapshot: a pass that changes an
//! edge has to make a new one.
//!
//! 1. A depth-first search from the entry gives the reachable blocks in reverse postorder. Each block then comes after all its
//!    predecessors, but for those that close a cycle.
//! 2. Immediate dominators come from the iteration of Cooper, Harvey and Kennedy ("A Simple, Fast Dominance Algorithm", 2001).
//! 3. The dominator tree is numbered in preorder. The blocks that one dominates are then a range of numbers, so
//!    [`Cfg::dominates`] takes constant time.
//!
//! Loops are found on demand. A block is a *cycle header* if an edge leads to it from itself or a later block. If it dominates
//! the sources of all such edges, it starts a *natural loop*: the blocks that reach those edges without passing the header.
//!
//! ```text
//! entry -> a,  a -> b,  b -> a                      a natural loop, whose header is `a`
//! entry -> a,  a -> b,  b -> a,  entry -> b         an irreducible cycle: it has two ways in
//! ```
//!
//! An irreducible cycle is compiled, but is no [`Loop`], so the loop passes do not transform it. There is no tree of loops:
//! [`Cfg::loops`] lists inner ones first, and [`Loop::contains`] tells how they nest.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::{BlockId, Graph};

pub struct Cfg {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<BlockId>,
    position: Vec<u32>,
    /// Each edge into a block, as its source and its index there.
    predecessors: Vec<SmallVec<[(BlockId, usize); 2]>>,
    dominator: Vec<BlockId>,
    /// The numbers of the blocks that each dominates, in a preorder of the dominator tree. Its own is the first.
    dominated: Vec<Range<u32>>,
}

pub struct Loop {
    pub header: BlockId,
    /// In reverse postorder, with those of inner loops.
    pub blocks: Vec<BlockId>,
    members: FixedBitSet,
    /// The edges into the header from outside, and from inside.
    pub entries: Vec<(BlockId, usize)>,
    pub back_edges: Vec<(BlockId, usize)>,
    pub is_innermost: bool,
}

impl Loop {
    pub fn contains(&self, block: BlockId) -> bool {
        self.members.contains(block.index())
    }

    pub fn is_invariant(&self, graph: &Graph, value: super::Value) -> bool {
        !self.contains(graph[value].block)
    }

    /// The only way in, if it is a block that leads nowhere else.
    pub fn preheader(&self, graph: &Graph) -> Option<BlockId> {
        if let [(block, _)] = self.entries[..] { (graph[block].edges.len() == 1).then_some(block) } else { None }
    }

    pub fn nodes(&self, graph: &Graph) -> impl Iterator<Item = super::Value> {
        self.blocks.iter().flat_map(|&block| graph[block].nodes.iter().copied())
    }
}

impl Cfg {
    pub fn new(graph: &Graph) -> Cfg {
        let count = graph.block_count();
        let mut order = Vec::new();
        let mut position = vec![u32::MAX; count];
        // Each block on the path, with how many of its edges have been followed. Until the order is known, `position`
        // only marks the blocks that have been seen.
        let mut stack = vec![(BlockId::ENTRY, 0)];
        while let Some((block, next)) = stack.pop() {
            // The last edge is followed first, so that the reversed order has the first edge's target first where it can.
            let Some(edge) = graph[block].edges.iter().nth_back(next) else {
                order.push(block);
                continue;
            };
            stack.push((block, next + 1));
            if std::mem::replace(&mut position[edge.target.index()], 0) == u32::MAX {
                stack.push((edge.target, 0));
            }
        }
        order.reverse();
        let mut predecessors = vec![SmallVec::new(); count];
        for (index, &block) in order.iter().enumerate() {
            position[block.index()] = index as u32;
            for (slot, edge) in graph[block].edges.iter().enumerate() {
                predecessors[edge.target.index()].push((block, slot));
            }
        }
        let mut cfg = Cfg {
            order,
            position,
            predecessors,
            dominator: vec![BlockId(u32::MAX); count],
            dominated: vec![0..1; count],
        };
        cfg.find_dominators();
        cfg.number_dominator_tree();
        cfg
    }

    /// Cooper, Harvey and Kennedy's iteration.
    fn find_dominators(&mut self) {
        self.dominator[0] = BlockId::ENTRY;
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for index in 1..self.order.len() {
                let block = self.order[index];
                let sources = self.predecessors(block).iter().map(|&(source, _)| source);
                let visited = sources.filter(|source| self.dominator[source.index()].0 != u32::MAX);
                let dominator =
                    visited.reduce(|a, b| self.common_dominator(a, b)).expect("an earlier block leads here");
                has_changed |= std::mem::replace(&mut self.dominator[block.index()], dominator) != dominator;
            }
        }
    }

    fn number_dominator_tree(&mut self) {
        // First the size of each subtree, in `end`. Then each child takes the next part of its parent's range.
        for block in self.order[1..].iter().rev() {
            self.dominated[self.dominator[block.index()].index()].end += self.dominated[block.index()].end;
        }
        let mut next_child = vec![1; self.dominated.len()];
        for block in &self.order[1..] {
            let (parent, size) = (self.dominator[block.index()].index(), self.dominated[block.index()].end);
            let start = self.dominated[parent].start + next_child[parent];
            next_child[parent] += size;
            self.dominated[block.index()] = start..start + size;
        }
    }

    fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            if self.precedes(a, b) { b = self.dominator(b) } else { a = self.dominator(a) }
        }
        a
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.position[block.index()] != u32::MAX
    }

    pub fn precedes(&self, a: BlockId, b: BlockId) -> bool {
        self.position[a.index()] < self.position[b.index()]
    }

    pub fn predecessors(&self, block: BlockId) -> &[(BlockId, usize)] {
        &self.predecessors[block.index()]
    }

    /// The immediate one. The entry is its own.
    pub fn dominator(&self, block: BlockId) -> BlockId {
        self.dominator[block.index()]
    }

    /// Both are reachable.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        self.dominated[a.index()].contains(&self.dominated[b.index()].start)
    }

    /// Whether a later block, or the block itself, leads to it.
    pub fn is_cycle_header(&self, block: BlockId) -> bool {
        self.predecessors(block).iter().any(|&(source, _)| !self.precedes(source, block))
    }

    /// The loop that `header` starts. `None` if it starts none, or if the cycle has other ways in.
    pub fn natural_loop(&self, header: BlockId) -> Option<Loop> {
        if !self.is_cycle_header(header) {
            return None;
        }
        let (entries, back_edges): (Vec<_>, Vec<_>) =
            self.predecessors(header).iter().partition(|&&(source, _)| self.precedes(source, header));
        if !back_edges.iter().all(|&(source, _)| self.dominates(header, source)) {
            return None;
        }
        let mut members = FixedBitSet::with_capacity(self.position.len());
        members.insert(header.index());
        let mut blocks = vec![header];
        let mut work: Vec<_> = back_edges.iter().map(|&(source, _)| source).collect();
        while let Some(block) = work.pop() {
            if !members.put(block.index()) {
                blocks.push(block);
                work.extend(self.predecessors(block).iter().map(|&(source, _)| source));
            }
        }
        blocks.sort_by_key(|block| self.position[block.index()]);
        let is_innermost = !blocks[1..].iter().any(|&block| self.is_cycle_header(block));
        Some(Loop { header, blocks, members, entries, back_edges, is_innermost })
    }

    /// Inner loops come before the loops around them.
    pub fn loops(&self) -> Vec<Loop> {
        self.order.iter().rev().filter_map(|&header| self.natural_loop(header)).collect()
    }
}
