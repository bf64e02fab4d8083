//! Keeps track of where each reference is: in a register, in its stack slot, or in both.
//!
//! The collector moves objects. It updates the stack slots that a call's site lists, and knows no registers. So a reference
//! that is live across a safepoint must be in its slot during it, and any copy in a register is stale afterwards.
//! [`Liveness`] finds those references and gives each a slot. All others are ordinary Cranelift values. "In a register"
//! means that the reference's Cranelift variable is up to date: the register allocator may still spill that.
//!
//! [`Places`] has two bits for each such reference, of which at least one is set while it is live. Stores and loads are
//! lazy:
//!
//! | At | The code | In a register | In its slot |
//! |---|---|---|---|
//! | its definition | | yes | no |
//! | a safepoint | stores it, unless it is in its slot | no | yes |
//! | a use | loads it, unless it is in a register | yes | as before |
//!
//! An SSA value never changes and the collector keeps the slot current, so one store serves a row of safepoints:
//!
//! ```text
//! v = load a.next
//! call f()          store v
//! call g()
//! load v.x          reload v
//! load v.y
//! ```
//!
//! The slow path of a poll or an allocation is a safepoint in a cold block. It stores and reloads within that block, and
//! [conforms](Lowering::conform) to the places from before it, so the hot path keeps its registers.
//!
//! Where paths meet, they must agree. [`Lowering::choose_places`] decides for the block, following its likeliest edge, and
//! each edge conforms to that. A loop that has a safepoint wants its references stored before it is entered, so that no
//! iteration stores them again.
//!
//! [`check`](super::check) proves of the result that no address lives across a safepoint.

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
        // Store before the loop what its safepoints would otherwise store in each iteration.
        if nodes(0.0).any(|node| node.op.is_safepoint()) {
            places.in_slot.union_with(live);
        }
        // What is in its slot stays in a register only if the loop uses it often, and seldom calls.
        places.in_register.difference_with(&places.in_slot);
        if !nodes(CALLS_OFTEN).any(|node| node.op.is_call()) {
            places
                .in_register
                .extend(nodes(USED_OFTEN).flat_map(|node| &node.args).filter_map(|&arg| self.crossing_index(arg)));
        }
        places
    }
}
