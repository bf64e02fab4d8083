//! Which references are live at each safepoint, and the stack slot in which each is kept across one. The collector finds and
//! updates them there. A rare call counts as a safepoint, whatever it calls.
//!
//! ```text
//! v1 = Allocate …
//! v2 = Allocate …          across: v1              v1 gets slot 0
//! Call f, v1               across: v2              v2 gets slot 1, since v1 is live where it is defined
//! Return v2
//! ```
//!
//! # Algorithm
//!
//! 1. Backward data flow, with a bit set for each block. Blocks are scanned in postorder, again and again until the set at
//!    no cycle's header changes. A frame state uses every value in it. A safepoint has to keep what is used after it or by its
//!    exit, but neither its own result nor a value that is only its operand.
//! 2. Each reference that crosses a safepoint gets the lowest slot that no other has which is live at its definition. This is
//!    greedy colouring in dominance order. In SSA form that is enough: if two values are ever live together, one is live where
//!    the other is defined.
//!
//! A reference has one slot for its whole life. Like [`Cfg`], the result is a snapshot. The passes that remove allocations use
//! it too, to ask whether an object is live into a block.

use brolga_classfile::Kind;
use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use super::{BlockId, Cfg, Graph, Value};

/// Sets hold indices into `values`.
pub struct Liveness {
    pub values: Vec<Value>,
    indices: Vec<Option<u32>>,
    /// Without the block's own parameters.
    pub live_in: Vec<FixedBitSet>,
    /// What each safepoint must keep: what is used after it, or by its exit.
    pub across: HashMap<Value, FixedBitSet>,
    /// The references that are live across any safepoint.
    pub crossing: FixedBitSet,
    /// The stack slot of each of those. References that are never live together share one.
    pub homes: Vec<u16>,
    /// How many stack slots they take.
    pub slot_count: usize,
}

impl Liveness {
    pub fn new(graph: &Graph, cfg: &Cfg) -> Liveness {
        let mut this = Liveness::unsolved(graph, cfg, |kind| kind == Kind::Reference);
        let mut live_at_definition = vec![FixedBitSet::new(); this.values.len()];
        let is_point = |node: Value| graph[node].op.is_safepoint() || graph.is_rare_call(node);
        this.solve(graph, cfg, &is_point, &mut live_at_definition);
        this.homes = vec![0; this.values.len()];
        // Definitions come in dominator order, so whatever is live at one already has its slot.
        for index in this.crossing.ones() {
            let taken: Vec<_> =
                live_at_definition[index].intersection(&this.crossing).map(|other| this.homes[other]).collect();
            this.homes[index] = (0..u16::MAX).find(|slot| !taken.contains(slot)).expect("a free slot");
            this.slot_count = this.slot_count.max(usize::from(this.homes[index]) + 1);
        }
        this
    }

    /// The same for numbers, across the calls that overwrite registers. They get no stack slots.
    pub fn of_numbers(graph: &Graph, cfg: &Cfg) -> Liveness {
        let mut this = Liveness::unsolved(graph, cfg, |kind| !matches!(kind, Kind::Reference | Kind::Void));
        this.solve(graph, cfg, &|node| graph[node].op.overwrites_registers(), &mut []);
        this
    }

    fn unsolved(graph: &Graph, cfg: &Cfg, is_wanted: fn(Kind) -> bool) -> Liveness {
        let values = cfg.order.iter().flat_map(|&block| graph[block].params.iter().chain(&graph[block].nodes)).copied();
        let values: Vec<_> = values.filter(|&value| is_wanted(graph[value].kind)).collect();
        let mut indices = vec![None; graph.node_count()];
        for (index, value) in values.iter().enumerate() {
            indices[value.index()] = Some(index as u32);
        }
        let empty = FixedBitSet::with_capacity(values.len());
        let live_in = vec![empty.clone(); graph.block_count()];
        Liveness { values, indices, live_in, across: HashMap::new(), crossing: empty, homes: Vec::new(), slot_count: 0 }
    }

    /// Finds what lives across each node that `is_point`. `live_at_definition` may be empty.
    fn solve(
        &mut self,
        graph: &Graph,
        cfg: &Cfg,
        is_point: &dyn Fn(Value) -> bool,
        live_at_definition: &mut [FixedBitSet],
    ) {
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in cfg.order.iter().rev() {
                let live = self.scan(graph, block, is_point, live_at_definition);
                // Any other block is scanned before all its predecessors, so they see its change in this sweep.
                has_changed |= cfg.is_cycle_header(block) && live != self.live_in[block.index()];
                self.live_in[block.index()] = live;
            }
        }
        for live in self.across.values() {
            self.crossing.union_with(live);
        }
    }

    pub fn index(&self, value: Value) -> Option<usize> {
        self.indices[value.index()].map(|index| index as usize)
    }

    pub fn is_live_into(&self, block: BlockId, value: Value) -> bool {
        self.index(value).is_some_and(|index| self.live_in[block.index()].contains(index))
    }

    /// Walks a block backwards, and returns what is live into it.
    fn scan(
        &mut self,
        graph: &Graph,
        block: BlockId,
        is_point: &dyn Fn(Value) -> bool,
        live_at_definition: &mut [FixedBitSet],
    ) -> FixedBitSet {
        let mut live = FixedBitSet::with_capacity(self.values.len());
        for edge in &graph[block].edges {
            live.union_with(&self.live_in[edge.target.index()]);
        }
        live.extend(graph[block].outputs().filter_map(|output| self.index(output)));
        for &value in graph[block].params.iter().chain(&graph[block].nodes).rev() {
            let node = &graph[value];
            if let Some(index) = self.index(value) {
                live.remove(index);
                if let Some(set) = live_at_definition.get_mut(index) {
                    set.clone_from(&live);
                }
            }
            if let Some(exit) = node.exit {
                graph.visit_placed(exit.state, &mut |used| live.extend(self.index(used)));
            }
            if is_point(value) {
                self.across.insert(value, live.clone());
            }
            live.extend(node.args.iter().filter_map(|&arg| self.index(arg)));
        }
        live
    }
}
