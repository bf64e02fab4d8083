//! Which references are live at each safepoint, and the word of the frame in which each is kept across one.

use brolga_classfile::Kind;
use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use super::{BlockId, Cfg, Graph, Value};

/// Sets hold indices into `references`.
pub struct Liveness {
    pub references: Vec<Value>,
    indices: Vec<Option<u32>>,
    /// Without the block's own parameters.
    pub live_in: Vec<FixedBitSet>,
    /// What each safepoint must keep: what is used after it, or by its exit.
    pub across: HashMap<Value, FixedBitSet>,
    /// The references that are live across any safepoint.
    pub crossing: FixedBitSet,
    /// The word of each of those. References that are never live together share one.
    pub homes: Vec<u16>,
    pub word_count: usize,
}

impl Liveness {
    pub fn new(graph: &Graph, cfg: &Cfg) -> Liveness {
        let values = cfg.order.iter().flat_map(|&block| graph[block].params.iter().chain(&graph[block].nodes)).copied();
        let references: Vec<_> = values.filter(|&value| graph[value].kind == Kind::Reference).collect();
        let mut indices = vec![None; graph.node_count()];
        references.iter().enumerate().for_each(|(index, value)| indices[value.index()] = Some(index as u32));
        let empty = FixedBitSet::with_capacity(references.len());
        let (homes, live_in) = (vec![0; references.len()], vec![empty.clone(); graph.block_count()]);
        let mut this =
            Liveness { references, indices, live_in, across: HashMap::new(), crossing: empty, homes, word_count: 0 };

        let mut live_at_definition = vec![FixedBitSet::new(); this.references.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in cfg.order.iter().rev() {
                let live = this.scan(graph, block, &mut live_at_definition);
                has_changed |= cfg.is_cycle_header(block) && live != this.live_in[block.index()];
                this.live_in[block.index()] = live;
            }
        }
        this.across.values().for_each(|live| this.crossing.union_with(live));
        // Definitions come in dominator order, so whatever is live at one already has its word.
        for index in this.crossing.ones() {
            let taken: Vec<_> =
                live_at_definition[index].intersection(&this.crossing).map(|other| this.homes[other]).collect();
            this.homes[index] = (0..u16::MAX).find(|word| !taken.contains(word)).expect("a free word");
            this.word_count = this.word_count.max(usize::from(this.homes[index]) + 1);
        }
        this
    }

    pub fn index(&self, value: Value) -> Option<usize> {
        self.indices[value.index()].map(|index| index as usize)
    }

    pub fn is_live_into(&self, block: BlockId, value: Value) -> bool {
        self.index(value).is_some_and(|index| self.live_in[block.index()].contains(index))
    }

    /// Walks a block backwards, and returns what is live into it.
    fn scan(&mut self, graph: &Graph, block: BlockId, live_at_definition: &mut [FixedBitSet]) -> FixedBitSet {
        let mut live = FixedBitSet::with_capacity(self.references.len());
        graph[block].edges.iter().for_each(|edge| live.union_with(&self.live_in[edge.target.index()]));
        live.extend(graph[block].outputs().filter_map(|output| self.index(output)));
        for &value in graph[block].params.iter().chain(&graph[block].nodes).rev() {
            let node = &graph[value];
            if let Some(index) = self.index(value) {
                live.remove(index);
                live_at_definition[index].clone_from(&live);
            }
            if let Some(exit) = node.exit {
                graph.visit_placed(exit.state, &mut |used| live.extend(self.index(used)));
            }
            if node.op.is_safepoint() {
                self.across.insert(value, live.clone());
            }
            live.extend(node.args.iter().filter_map(|&arg| self.index(arg)));
        }
        live
    }
}
