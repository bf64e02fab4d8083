//! Divergence analysis of a loop nest: its blocks and inner loops in the order in which lanes go through them, and
//! which of its values and paths are the same for all lanes.
//!
//! A *region* is the body of one loop. Its *items* are its own blocks and the loops directly inside it, in a
//! topological order that ends with the latch. A group with a lane that takes a [side exit](crate::loops::Body) is
//! given up, so side exits are left out of all that follows.
//!
//! A value is *uniform* if all lanes that compute it get the same, and otherwise *varying*. A branch on a varying value
//! *diverges*: lanes go both ways, so both ways run, each under a mask. A parameter of a block where such paths meet
//! is varying whatever it is given. A loop diverges if lanes can leave it at different times, and then all that it
//! computes is varying after it:
//!
//! ```text
//! for (i …) {                            // the lanes
//!     x = a[i];                          // varying, since `i` is
//!     y = x < 0 ? 1 : 2;                 // varying, since lanes come by both edges
//!     for (k = 0; k < n; k++) …          // `k` is uniform, and so is the loop
//!     for (j = 0; j < x; j++) …          // the loop diverges: `j` is uniform within it, and varying after it
//! }
//! ```
//!
//! # Algorithm
//!
//! All this depends on itself, so it starts from "uniform" and is iterated to a fixed point (Karrenberg and Hack,
//! "Whole-function vectorization", 2011). The header's inductions and reductions vary. Then each round has two parts:
//!
//! 1. For each region, inner ones first, compute the dominators and post-dominators of its items. An item is a
//!    divergent join if some item on a path to it from its immediate dominator diverges. That gives its [`Lanes`], and
//!    shows whether every exit is taken by all lanes or by none.
//! 2. Mark each node with a varying operand, and each parameter that has a varying argument or is a divergent join's.
//!
//! Needs properly nested loops: an inner loop's exits have to stay within the loop around it, and not go to its header.

use std::ops::Deref;

use brolga_classfile::Kind;
use fixedbitset::FixedBitSet;

use super::{Obstacle, translation};
use crate::ir::{Binary, BlockId, Cfg, Control, Edge, Fence, Graph, Loop, Op, Value};
use crate::loops::{Body, obstacle};

/// Sets of items fit a word.
const MAX_BLOCKS: usize = 64;
const MAX_NODES: usize = 700;
/// After an iteration that leaves the likeliest path, the ordinary loop does all the rest.
const MAX_OFF_PATH: f32 = 0.15;

#[derive(Clone, Copy, PartialEq)]
pub enum Item {
    Block(BlockId),
    /// By its place in [`Nest::regions`].
    Loop(usize),
}

/// Which lanes run an item.
#[derive(Clone, Copy, PartialEq)]
pub enum Lanes {
    /// Those that run this earlier item. The first item names itself.
    SameAs(usize),
    /// Those of this earlier item, or none.
    AllOrNoneOf(usize),
    /// Those that its edges bring.
    Own,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub item: Item,
    pub lanes: Lanes,
    /// Whether different lanes can come by different edges.
    pub is_divergent_join: bool,
}

pub struct Region<'a> {
    pub found: &'a Loop,
    pub steps: Vec<Step>,
    pub is_divergent: bool,
}

impl Region<'_> {
    pub fn latch(&self) -> (BlockId, usize) {
        self.found.back_edges[0]
    }
}

pub struct Nest<'a> {
    body: Body<'a>,
    /// The first is the loop whose iterations become lanes.
    pub regions: Vec<Region<'a>>,
    varying: FixedBitSet,
    /// Whether it is worth trying even if an inner loop has to store its lanes one by one.
    pub may_scatter_in_loops: bool,
}

impl<'a> Deref for Nest<'a> {
    type Target = Body<'a>;

    fn deref(&self) -> &Body<'a> {
        &self.body
    }
}

/// Whether it is what a mask of the Vector API compiles to, or what is left of a vector's object.
pub fn is_from_vector_api(op: Op) -> bool {
    matches!(op, Op::Bits | Op::Fence(Fence::Publish))
}

fn reason_against(graph: &Graph, block: BlockId) -> Option<Obstacle> {
    if matches!(graph[block].control, Control::Switch(_)) {
        return Some(obstacle::SWITCH);
    }
    graph[block].nodes.iter().find_map(|&node| translation::reason_against(&graph[node]))
}

impl<'a> Nest<'a> {
    /// `loops` are all of the graph's, each with a preheader and with one back edge from a block of its own.
    pub fn new(graph: &'a Graph, cfg: &'a Cfg, loops: &'a [Loop], found: &'a Loop) -> Result<Nest<'a>, Obstacle> {
        let body = Body::new(graph, cfg, found, reason_against)?;
        if body.blocks.len() > MAX_BLOCKS || body.nodes().count() > MAX_NODES {
            return Err(obstacle::LARGE_BODY);
        }
        let mut nest = Nest {
            body,
            regions: Vec::new(),
            varying: FixedBitSet::with_capacity(graph.node_count()),
            may_scatter_in_loops: false,
        };
        nest.add_region(loops, found)?;
        Ok(nest)
    }

    /// For `packs`: one path round an innermost loop, on which nothing varies.
    pub fn of_likeliest_path(graph: &'a Graph, cfg: &'a Cfg, found: &'a Loop) -> Result<Nest<'a>, Obstacle> {
        let body = Body::of_likeliest_path(graph, cfg, found);
        for node in body.nodes().map(|node| &graph[node]) {
            if !is_from_vector_api(node.op)
                && let Some(reason) = translation::reason_against(node)
            {
                return Err(reason);
            }
        }
        let has_switch = body.blocks.iter().any(|&block| matches!(graph[block].control, Control::Switch(_)));
        if has_switch || body.has_raw_access() || body.share_off_path() > MAX_OFF_PATH {
            return Err(obstacle::NOT_PACKED);
        }
        let regions = vec![Region { found, steps: Vec::new(), is_divergent: false }];
        Ok(Nest { body, regions, varying: FixedBitSet::with_capacity(graph.node_count()), may_scatter_in_loops: false })
    }

    /// Adds the loop's region, and then those of its inner loops. Returns its number.
    fn add_region(&mut self, loops: &'a [Loop], found: &'a Loop) -> Result<usize, Obstacle> {
        let (number, latch) = (self.regions.len(), found.back_edges[0].0);
        self.regions.push(Region { found, steps: Vec::new(), is_divergent: false });
        let (mut items, mut inner_loops) = (Vec::new(), Vec::<&Loop>::new());
        for block in self.blocks_of(found).collect::<Vec<_>>() {
            if inner_loops.iter().any(|inner| inner.contains(block)) || block == latch && block != found.header {
                continue;
            }
            if block == found.header || !self.cfg.is_cycle_header(block) {
                items.push(Item::Block(block));
                continue;
            }
            let inner = loops.iter().find(|inner| inner.header == block).ok_or(obstacle::TANGLED)?;
            if self.exits_of(inner).any(|(_, edge)| !found.contains(edge.target) || edge.target == found.header) {
                return Err(obstacle::TANGLED);
            }
            inner_loops.push(inner);
            items.push(Item::Loop(self.add_region(loops, inner)?));
        }
        if !self.contains(found.header) || !self.contains(latch) || latch == found.header && items.len() > 1 {
            return Err(obstacle::TANGLED);
        }
        if latch != found.header {
            items.push(Item::Block(latch));
        }
        let step = |item| Step { item, lanes: Lanes::SameAs(0), is_divergent_join: false };
        self.regions[number].steps = items.into_iter().map(step).collect();
        Ok(number)
    }

    pub fn outermost(&self) -> &'a Loop {
        self.regions[0].found
    }

    /// The edges that leave a loop, each with its source.
    pub fn exits_of(&self, found: &Loop) -> impl Iterator<Item = (BlockId, &'a Edge)> {
        let edges = self.blocks_of(found).flat_map(|block| self.edges(block).map(move |edge| (block, edge)));
        edges.filter(|(_, edge)| !found.contains(edge.target))
    }

    /// The edges that leave an item.
    pub fn edges_from(&self, item: Item) -> Vec<&'a Edge> {
        match item {
            Item::Block(block) => self.edges(block).collect(),
            Item::Loop(inner) => self.exits_of(self.regions[inner].found).map(|(_, edge)| edge).collect(),
        }
    }

    pub fn first_block(&self, item: Item) -> BlockId {
        match item {
            Item::Block(block) => block,
            Item::Loop(inner) => self.regions[inner].found.header,
        }
    }

    /// The values of an inner loop that the rest of the nest uses.
    pub fn results_of(&self, found: &Loop) -> Vec<Value> {
        let outside = self.blocks.iter().filter(|&&block| !found.contains(block));
        let used = outside.flat_map(|&block| self.uses_in(block));
        let mut results = Vec::from_iter(used.filter(|&value| !found.is_invariant(self.graph, value)));
        results.sort_unstable();
        results.dedup();
        results
    }

    pub fn is_in_inner_loop(&self, value: Value) -> bool {
        self.regions[1..].iter().any(|inner| !inner.found.is_invariant(self.graph, value))
    }

    pub fn is_varying(&self, value: Value) -> bool {
        self.varying.contains(value.index())
    }

    /// Whether it is varying where that block uses it.
    pub fn is_varying_in(&self, block: BlockId, value: Value) -> bool {
        let has_left = |it: &Region| it.found.contains(self.graph[value].block) && !it.found.contains(block);
        self.is_varying(value) || self.regions.iter().any(|region| region.is_divergent && has_left(region))
    }

    /// Whether most of what varies takes 64 bits.
    pub fn is_mostly_wide(&self) -> bool {
        let loads_and_tests =
            self.nodes().filter(|&node| self.is_varying(node)).filter_map(|node| match self.graph[node].op {
                Op::Compare(_) => Some(self.graph[self.graph[node].args[0]].kind),
                Op::Load(_) | Op::Binary(_) => Some(self.graph[node].kind),
                _ => None,
            });
        loads_and_tests.map(|kind| if matches!(kind, Kind::Long | Kind::Double) { 2 } else { -1 }).sum::<i32>() > 0
    }

    /// Whether it is a multiple of something varying, as the start of each lane's row in a flat matrix is.
    pub fn is_start_of_row(&self, term: Value) -> bool {
        self.is_varying(term) && matches!(self.graph[term].op, Op::Binary(Binary::Mul | Binary::Shl))
    }

    /// Whether an inner loop loads along such rows.
    pub fn walks_rows(&self) -> bool {
        let graph = self.graph;
        let loads = self.nodes().filter(|&node| matches!(graph[node].op, Op::Load(_)) && self.is_in_inner_loop(node));
        loads
            .filter_map(|load| graph[load].args.get(1))
            .any(|&index| graph[index].args.iter().any(|&term| self.is_start_of_row(term)))
    }

    /// Finds all that varies, given the outermost header's parameters that do.
    pub fn propagate_divergence(&mut self, sources: impl Iterator<Item = Value>) {
        self.varying.extend(sources.map(Value::index));
        loop {
            let before = self.divergence_counts();
            // An inner loop has a higher number than the region in which it is an item.
            for region in (0..self.regions.len()).rev() {
                self.classify(region);
            }
            for index in 0..self.blocks.len() {
                self.propagate_in(self.blocks[index]);
            }
            if self.divergence_counts() == before {
                return;
            }
        }
    }

    /// How many values vary, and how many loops diverge. Neither ever falls, so a round that leaves both has changed
    /// nothing.
    fn divergence_counts(&self) -> (usize, usize) {
        (self.varying.count_ones(..), self.regions.iter().filter(|region| region.is_divergent).count())
    }

    fn propagate_in(&mut self, block: BlockId) {
        let graph = self.graph;
        let mut steps = self.regions.iter().flat_map(|region| &region.steps);
        let is_join = steps.any(|step| step.item == Item::Block(block) && step.is_divergent_join);
        // The outermost header's parameters vary or not by their recurrences, whatever the back edge passes.
        if block != self.regions[0].found.header {
            for &param in &graph[block].params {
                if is_join || self.arguments_of(param).any(|(arg, _)| self.is_varying_in(block, arg)) {
                    self.varying.insert(param.index());
                }
            }
        }
        for &node in &graph[block].nodes {
            if graph[node].args.iter().any(|&arg| self.is_varying_in(block, arg)) && !self.is_taken_for_uniform(node) {
                self.varying.insert(node.index());
            }
        }
    }

    /// Rows mostly have one length. So one that ends an inner loop counts as uniform, and each group checks that it is.
    fn is_taken_for_uniform(&self, node: Value) -> bool {
        let tests = self.regions[1..].iter().filter_map(|inner| self.graph[inner.latch().0].operand);
        self.graph[node].op == Op::Length && tests.flat_map(|test| &self.graph[test].args).any(|&it| it == node)
    }

    fn diverges(&self, item: Item) -> bool {
        match item {
            Item::Loop(inner) => self.regions[inner].is_divergent,
            Item::Block(block) => {
                self.edges(block).count() > 1
                    && self.graph[block].operand.is_some_and(|it| self.is_varying_in(block, it))
            }
        }
    }

    /// Says which lanes run each of a region's items, and whether the region diverges.
    fn classify(&mut self, number: usize) {
        let Region { found, ref steps, is_divergent } = self.regions[number];
        let (mut steps, count) = (steps.clone(), steps.len());
        let position = |block| steps.iter().position(|step| self.first_block(step.item) == block);
        // Each set has a bit for each item. Without the back edge, every edge goes to a higher bit, so one sweep
        // computes each set.
        let (mut successors, mut exits) = (vec![0u64; count], 0u64);
        for (index, step) in steps.iter().enumerate() {
            for edge in self.edges_from(step.item).into_iter().filter(|edge| edge.target != found.header) {
                match position(edge.target) {
                    Some(target) => successors[index] |= 1 << target,
                    None => exits |= 1 << index,
                }
            }
        }
        let members = |set: u64| (0..count).filter(move |index| set >> index & 1 == 1);
        // An exit counts against post-dominance only in a divergent loop. When any other is left, no lane remains to
        // miss what follows in it.
        let (mut reachable, mut post_dominators) = (vec![0u64; count], vec![0u64; count]);
        for index in (0..count).rev() {
            let ends_here = index + 1 == count || is_divergent && exits >> index & 1 == 1;
            let later = members(successors[index])
                .fold(if ends_here { 0 } else { u64::MAX }, |all, it| all & post_dominators[it]);
            post_dominators[index] = later | 1 << index;
            reachable[index] = members(successors[index]).fold(1 << index, |any, it| any | reachable[it]);
        }
        // `has_all_lanes` has the items that are run by all lanes of the iteration, or by none.
        let (mut dominators, mut has_all_lanes) = (vec![1u64; count], 1u64);
        for index in 1..count {
            let predecessors = (0..index).filter(|&source| successors[source] >> index & 1 == 1);
            let above = predecessors.fold(u64::MAX >> (64 - index), |all, source| all & dominators[source]);
            dominators[index] = above | 1 << index;
            // The immediate dominator is the last of them.
            let dominator = above.ilog2() as usize;
            let mut between =
                members(reachable[dominator]).filter(|&it| it != index && reachable[it] >> index & 1 == 1);
            steps[index].is_divergent_join = between.any(|it| self.diverges(steps[it].item));
            steps[index].lanes = if post_dominators[dominator] >> index & 1 == 1 {
                Lanes::SameAs(dominator)
            } else if steps[index].is_divergent_join {
                Lanes::Own
            } else {
                Lanes::AllOrNoneOf(dominator)
            };
            if steps[index].lanes != Lanes::Own {
                has_all_lanes |= (has_all_lanes >> dominator & 1) << index;
            }
        }
        let is_partial = |index: usize| has_all_lanes >> index & 1 == 0 || self.diverges(steps[index].item);
        let is_divergent = is_divergent || members(exits).any(is_partial);
        self.regions[number] = Region { found, steps, is_divergent };
    }
}
