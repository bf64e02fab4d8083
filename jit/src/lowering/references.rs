//! Keeps track of where each reference is: in a register, in its word of the frame, or in both.
//!
//! The collector updates words and knows no registers. So a reference is stored before the first safepoint that it
//! crosses, and loaded when it is next needed. Around a safepoint on a cold path, that happens within the cold path,
//! and the hot one keeps its registers.

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use super::Lowering;
use crate::ir::{BlockId, Liveness, Value};

/// A loop that calls in at least this share of its iterations keeps no reference in a register.
const CALLS_OFTEN: f32 = 0.3;
/// One that is used in a smaller share is not worth a register either.
const USED_OFTEN: f32 = 0.1;

/// Means something only for references that are live, and that cross a safepoint.
#[derive(Clone)]
pub struct Places {
    pub in_register: FixedBitSet,
    pub in_slot: FixedBitSet,
}

impl Places {
    pub fn empty(liveness: &Liveness) -> Places {
        let empty = FixedBitSet::with_capacity(liveness.values.len());
        Places { in_register: empty.clone(), in_slot: empty }
    }
}

impl Lowering<'_> {
    pub(super) fn crossing_index(&self, value: Value) -> Option<usize> {
        self.liveness.index(value).filter(|&index| self.liveness.crossing.contains(index))
    }

    pub(super) fn store_slot(&mut self, value: clif::Value, slot: usize) {
        self.slot_count = self.slot_count.max(slot + 1);
        self.builder.ins().stack_store(I64, value, self.slot_area, 8 * slot as i32);
    }

    fn set_variable(&mut self, index: usize, value: clif::Value) {
        self.builder.def_var(self.variables[index].expect("it crosses a safepoint"), value);
        self.places.in_register.insert(index);
    }

    pub(super) fn define_reference(&mut self, index: usize, value: clif::Value) {
        self.set_variable(index, value);
        self.places.in_slot.remove(index);
    }

    fn reload(&mut self, index: usize) {
        if !self.places.in_register.contains(index) {
            debug_assert!(self.places.in_slot.contains(index));
            let value =
                self.builder.ins().stack_load(I64, I64, self.slot_area, 8 * i32::from(self.liveness.homes[index]));
            self.set_variable(index, value);
        }
    }

    pub(super) fn reference(&mut self, index: usize) -> clif::Value {
        self.reload(index);
        self.builder.use_var(self.variables[index].expect("it crosses a safepoint"))
    }

    fn spill(&mut self, index: usize) {
        if !self.places.in_slot.put(index) {
            debug_assert!(self.places.in_register.contains(index));
            let value = self.reference(index);
            self.store_slot(value, self.liveness.homes[index].into());
        }
    }

    /// Stores what is live across a safepoint, and returns the slots that hold it.
    pub(super) fn prepare_safepoint(&mut self, node: Value) -> SmallVec<[u16; 8]> {
        let (liveness, live) = (self.liveness, &self.liveness.across[&node]);
        for index in live.ones() {
            self.spill(index);
        }
        self.places.in_register.clear();
        self.young.clear();
        self.recent.clear();
        live.ones().map(|index| liveness.homes[index]).collect()
    }

    /// Moves the `live` references to where they are `wanted`.
    pub(super) fn conform(&mut self, wanted: &Places, live: &FixedBitSet) {
        let liveness = self.liveness;
        for index in live.intersection(&liveness.crossing) {
            if wanted.in_slot.contains(index) {
                self.spill(index);
            }
            if wanted.in_register.contains(index) {
                self.reload(index);
            }
        }
        self.places.clone_from(wanted);
    }

    /// Where a block wants its references, given where the forward edges into it have them, likeliest first.
    pub(super) fn choose_places<'p>(&self, block: BlockId, mut arriving: impl Iterator<Item = &'p Places>) -> Places {
        let (graph, live) = (self.graph, &self.liveness.live_in[block.index()]);
        let mut places = arriving.next().expect("a forward edge").clone();
        for other in arriving {
            // Rather than make another path store a reference that is in a register anyway, forget that it is stored.
            places.in_slot.difference_with(&places.in_register.difference(&other.in_slot).collect());
        }
        let Some(found) = self.cfg.natural_loop(block) else { return places };
        let nodes = |share: f32| {
            found
                .nodes(graph)
                .map(|value| &graph[value])
                .filter(move |node| graph[node.block].frequency >= share * graph[block].frequency)
        };
        if nodes(0.0).any(|node| node.op.is_safepoint()) {
            places.in_slot.union_with(live);
        }
        places.in_register.difference_with(&places.in_slot);
        if !nodes(CALLS_OFTEN).any(|node| node.op.is_call()) {
            places
                .in_register
                .extend(nodes(USED_OFTEN).flat_map(|node| &node.args).filter_map(|&arg| self.crossing_index(arg)));
        }
        places
    }
}
