//! Keeps a call that seldom runs from costing the hot path its registers.
//!
//! Cranelift's register allocator knows no frequencies. A value that lives across any call gets one of the few registers
//! that calls preserve, or else stays in the frame, even in a hot loop. So around a [rare call](Graph::rare_calls), each
//! live number is stored and loaded again, and to the allocator none lives across it:
//!
//! ```text
//! loop:  sum += …;  if (full) { saved = sum;  grow();  sum = saved; }
//! ```
//!
//! Such a number is a variable of Cranelift's front end, which adds the parameters where the paths meet. References
//! are treated in the same way by [`super::references`].

use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, StackSlotData, StackSlotKind};
use cranelift_frontend::Variable;
use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

use super::Lowering;
use crate::ir::{Cfg, Graph, Liveness, Value};

/// More numbers than this would not all get registers anyway.
const MAX_SAVED: usize = 24;

#[derive(Default)]
pub struct SavedNumbers {
    /// For each rare call.
    across: HashMap<Value, Vec<Value>>,
    /// Each number that is saved anywhere has an entry, and a variable once it is defined.
    variables: HashMap<Value, Option<Variable>>,
    slot: Option<clif::StackSlot>,
}

impl SavedNumbers {
    pub fn new(graph: &Graph, cfg: &Cfg) -> SavedNumbers {
        let mut saved = SavedNumbers::default();
        if graph.rare_calls.is_empty() {
            return saved;
        }
        let mut liveness = Liveness::of_numbers(graph, cfg);
        let rare = Vec::from_iter(graph.rare_calls.iter().filter_map(|call| liveness.across.remove_entry(call)));
        let mut across_frequent = FixedBitSet::new();
        for live in liveness.across.values() {
            across_frequent.union_with(live);
        }
        for (call, mut live) in rare {
            // Nothing is gained for a number that lives across a frequent call too, or that the rare block has made.
            live.difference_with(&across_frequent);
            let numbers = live.ones().map(|index| liveness.values[index]);
            let numbers = Vec::from_iter(numbers.filter(|&number| graph[number].block != graph[call].block));
            if numbers.len() <= MAX_SAVED {
                saved.variables.extend(numbers.iter().map(|&number| (number, None)));
                saved.across.insert(call, numbers);
            }
        }
        saved
    }

    pub fn variable(&self, number: Value) -> Option<Variable> {
        *self.variables.get(&number)?
    }
}

impl Lowering<'_> {
    /// Gives a number its variable, if it needs one. A condition is left alone, so that its branch can still see what it tests.
    pub(super) fn define_saved(&mut self, number: Value, lowered: clif::Value) {
        let of_type = self.builder.func.dfg.value_type(lowered);
        if let Some(entry) = self.saved.variables.get_mut(&number).filter(|_| of_type != I8) {
            let variable = *entry.insert(self.builder.declare_var(of_type));
            self.builder.def_var(variable, lowered);
        }
    }

    /// Lowers a call of any sort.
    pub(super) fn call_and_save(&mut self, call: Value) -> Option<clif::Value> {
        let numbers = self.saved.across.remove(&call).unwrap_or_default();
        let variables = Vec::from_iter(numbers.into_iter().filter_map(|number| self.saved.variable(number)));
        if variables.is_empty() {
            return self.call(call);
        }
        fired!("lowering/numbers saved around a rare call");
        let new_slot = || self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3));
        let slot = *self.saved.slot.get_or_insert_with(new_slot);
        let size = &mut self.builder.func.sized_stack_slots[slot].size;
        *size = (*size).max(8 * variables.len() as u32);
        let mut places = Vec::new();
        for (offset, variable) in (0..).step_by(8).zip(variables) {
            let number = self.builder.use_var(variable);
            self.ins().stack_store(I64, number, slot, offset);
            places.push((variable, self.builder.func.dfg.value_type(number), offset));
        }
        let result = self.call(call);
        for (variable, of_type, offset) in places {
            let number = self.ins().stack_load(I64, of_type, slot, offset);
            self.builder.def_var(variable, number);
        }
        result
    }
}
