//! Proves of the lowered code, in debug builds and under the fuzzer, the two things that the collector relies on.
//!
//! - **No address lives across a safepoint.** The collector updates only the stack slots. So no Cranelift value that
//!   is a reference, or is computed from one, may be used after a call that may collect, if it was made before.
//! - **A store of a reference marks its card**, on every path, before the next safepoint or return. An object that this
//!   code has just allocated needs no mark. By the first rule, its address is in hand only until the next safepoint.
//!
//! The lowering says which values are references and which calls may collect. All else is read from the function.

use brolga_runtime::memory::CARD_TABLE;
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{Block, BlockArg, Function, Inst, InstructionData, Opcode, Value};
use fixedbitset::FixedBitSet;

/// What the lowering has noted on its way.
#[derive(Default)]
pub struct Notes {
    pub references: Vec<Value>,
    pub allocations: Vec<Value>,
    pub safepoints: EntitySet<Inst>,
    /// Comparisons that repeat an earlier one next to a branch. Old addresses compare as the new ones do.
    pub repeated_comparisons: EntitySet<Inst>,
}

pub fn check(function: &Function, notes: &Notes) -> Result<(), String> {
    let mut code = Code { function, notes, addresses: Vec::new(), numbers: SecondaryMap::new() };
    code.find_addresses();
    code.check_liveness()?;
    code.instructions().try_for_each(|inst| code.check_barrier(inst))
}

struct Code<'a> {
    function: &'a Function,
    notes: &'a Notes,
    /// The references, and the values that are computed from them.
    addresses: Vec<Value>,
    /// The place of each in `addresses`.
    numbers: SecondaryMap<Value, Option<usize>>,
}

impl<'a> Code<'a> {
    fn instructions(&self) -> impl Iterator<Item = Inst> + use<'a> {
        let layout = &self.function.layout;
        layout.blocks().flat_map(|block| layout.block_insts(block))
    }

    fn resolved(&self, value: Value) -> Value {
        self.function.dfg.resolve_aliases(value)
    }

    fn number(&self, value: Value) -> Option<usize> {
        self.numbers[self.resolved(value)]
    }

    fn definition(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.function.dfg;
        dfg.value_def(self.resolved(value)).inst().map(|inst| dfg.insts[inst])
    }

    fn successors(&self, inst: Inst) -> impl Iterator<Item = Block> {
        let dfg = &self.function.dfg;
        let calls = dfg.insts[inst].branch_destination(&dfg.jump_tables, &dfg.exception_tables);
        calls.iter().map(|call| call.block(&dfg.value_lists))
    }

    fn add_address(&mut self, value: Value) {
        let value = self.resolved(value);
        if self.numbers[value].is_none() {
            self.numbers[value] = Some(self.addresses.len());
            self.addresses.push(value);
        }
    }

    fn find_addresses(&mut self) {
        use Opcode::*;
        let dfg = &self.function.dfg;
        for &reference in &self.notes.references {
            self.add_address(reference);
        }
        let mut known = 0;
        while std::mem::replace(&mut known, self.addresses.len()) < self.addresses.len() {
            for inst in self.instructions() {
                let data = &dfg.insts[inst];
                if matches!(data.opcode(), Iadd | Ishl | Ushr | Bor | Bitcast | Ireduce | Uextend | Select)
                    && dfg.inst_args(inst).iter().any(|&arg| self.number(arg).is_some())
                {
                    self.add_address(dfg.first_result(inst));
                }
                for call in data.branch_destination(&dfg.jump_tables, &dfg.exception_tables) {
                    let params = dfg.block_params(call.block(&dfg.value_lists));
                    for (arg, &param) in call.args(&dfg.value_lists).zip(params) {
                        if matches!(arg, BlockArg::Value(value) if self.number(value).is_some()) {
                            self.add_address(param);
                        }
                    }
                }
            }
        }
    }

    /// The usual backward analysis, of addresses alone.
    fn check_liveness(&self) -> Result<(), String> {
        let (dfg, layout) = (&self.function.dfg, &self.function.layout);
        let blocks = Vec::from_iter(layout.blocks());
        let mut live_in = SecondaryMap::<Block, FixedBitSet>::new();
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for &block in blocks.iter().rev() {
                let mut live = FixedBitSet::with_capacity(self.addresses.len());
                for inst in layout.block_insts(block).rev() {
                    for successor in self.successors(inst) {
                        live.union_with(&live_in[successor]);
                    }
                    for defined in dfg.inst_results(inst).iter().filter_map(|&it| self.number(it)) {
                        live.remove(defined);
                    }
                    if self.notes.safepoints.contains(inst)
                        && let Some(number) = live.minimum()
                    {
                        return Err(format!(
                            "the address {} lives across the safepoint {inst}",
                            self.addresses[number]
                        ));
                    }
                    if !self.notes.repeated_comparisons.contains(inst) {
                        live.extend(dfg.inst_values(inst).filter_map(|value| self.number(value)));
                    }
                }
                for defined in dfg.block_params(block).iter().filter_map(|&it| self.number(it)) {
                    live.remove(defined);
                }
                has_changed |= live != live_in[block];
                live_in[block] = live;
            }
        }
        Ok(())
    }

    /// The operands of an addition, with the one that is an address first.
    fn as_sum(&self, value: Value) -> Option<[Value; 2]> {
        let InstructionData::Binary { opcode: Opcode::Iadd, args: [a, b] } = self.definition(value)? else {
            return None;
        };
        Some(if self.number(b).is_some() { [b, a] } else { [a, b] })
    }

    /// An address as a value and a constant that is added to it.
    fn split(&self, address: Value, offset: i64) -> (Value, i64) {
        if let Some([base, addend]) = self.as_sum(address)
            && let Some(InstructionData::UnaryImm { imm, .. }) = self.definition(addend)
        {
            return self.split(base, offset + imm.bits());
        }
        (self.resolved(address), offset)
    }

    /// The reference that an address was computed from.
    fn object_of(&self, address: Value) -> Value {
        match self.definition(address) {
            _ if let Some([base, _]) = self.as_sum(address) => self.object_of(base),
            Some(InstructionData::LoadNoOffset { opcode: Opcode::Bitcast, arg, .. }) => self.object_of(arg),
            _ => self.resolved(address),
        }
    }

    /// The address whose card the instruction marks, or tests in order to mark it.
    fn carded(&self, inst: Inst) -> Option<(Value, i64)> {
        let (InstructionData::Store { args: [_, card], offset, .. } | InstructionData::Load { arg: card, offset, .. }) =
            self.function.dfg.insts[inst]
        else {
            return None;
        };
        let (card, table) = self.split(card, offset.into());
        match self.definition(card)? {
            InstructionData::Binary { opcode: Opcode::Ushr, args: [slot, _] } if table == CARD_TABLE.start() as i64 => {
                Some(self.split(slot, 0))
            }
            _ => None,
        }
    }

    fn check_barrier(&self, store: Inst) -> Result<(), String> {
        let (dfg, layout) = (&self.function.dfg, &self.function.layout);
        let (stored, address, offset) = match dfg.insts[store] {
            InstructionData::Store { args: [stored, address], offset, .. } => (stored, address, offset.into()),
            InstructionData::StoreNoOffset { args: [stored, address], .. }
            | InstructionData::AtomicRmw { args: [address, stored], .. }
            | InstructionData::AtomicCas { args: [address, _, stored], .. } => (stored, address, 0),
            _ => return Ok(()),
        };
        // A reference takes 32 bits in the heap, and a whole word anywhere else.
        let is_into_heap =
            self.number(address).is_some() && self.number(stored).is_some() && dfg.value_type(stored) == I32;
        if !is_into_heap || self.notes.allocations.iter().any(|&new| self.resolved(new) == self.object_of(address)) {
            return Ok(());
        }
        let slot = self.split(address, offset);
        let (mut work, mut seen) = (Vec::from_iter(layout.next_inst(store)), EntitySet::new());
        while let Some(inst) = work.pop() {
            if !seen.insert(inst) || self.carded(inst) == Some(slot) {
                continue;
            }
            if self.notes.safepoints.contains(inst) || dfg.insts[inst].opcode().is_return() {
                return Err(format!("the store {store} reaches {inst} without marking its card"));
            }
            work.extend(layout.next_inst(inst));
            work.extend(self.successors(inst).filter_map(|block| layout.first_inst(block)));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use brolga_runtime::memory::CARD_SHIFT;
    use cranelift_codegen::cursor::{Cursor, FuncCursor};
    use cranelift_codegen::ir::InstBuilder;
    use cranelift_codegen::ir::types::I64;

    use super::super::FLAGS;
    use super::*;

    /// Checks a function of two references, whose body `build` makes.
    fn verdict(build: impl FnOnce(&mut FuncCursor, [Value; 2], &mut Notes)) -> Result<(), String> {
        let mut function = Function::new();
        let block = function.dfg.make_block();
        let references = [I64; 2].map(|of_type| function.dfg.append_block_param(block, of_type));
        let (mut cursor, mut notes) = (FuncCursor::new(&mut function), Notes::default());
        notes.references.extend(references);
        cursor.insert_block(block);
        build(&mut cursor, references, &mut notes);
        cursor.ins().return_(&[]);
        check(&function, &notes)
    }

    #[test]
    fn an_address_dies_at_a_safepoint() {
        let load_after = |collects: bool| {
            verdict(|cursor, [array, _], notes| {
                let element = cursor.ins().iadd_imm_u(array, 16);
                let call = cursor.ins().nop();
                notes.safepoints.extend(collects.then_some(call));
                cursor.ins().load(I32, FLAGS, element, 0);
            })
        };
        assert_eq!(load_after(false), Ok(()));
        assert_eq!(load_after(true), Err("the address v3 lives across the safepoint inst2".into()));
    }

    #[test]
    fn an_element_of_a_new_array_needs_no_mark_with_its_index_first() {
        let verdict = verdict(|cursor, [array, stored], notes| {
            notes.allocations.push(array);
            let (packed, distance) = (cursor.ins().ireduce(I32, stored), cursor.ins().iconst(I64, 8));
            let element = cursor.ins().iadd(distance, array);
            cursor.ins().store(FLAGS, packed, element, 16);
        });
        assert_eq!(verdict, Ok(()));
    }

    #[test]
    fn a_stored_reference_marks_its_own_card_unless_the_object_is_new() {
        let store = |marked_offset: Option<i64>, is_new: bool| {
            verdict(|cursor, [object, stored], notes| {
                notes.allocations.extend(is_new.then_some(object));
                let packed = cursor.ins().ireduce(I32, stored);
                cursor.ins().store(FLAGS, packed, object, 12);
                if let Some(offset) = marked_offset {
                    let slot = cursor.ins().iadd_imm_u(object, offset);
                    let (card, dirty) =
                        (cursor.ins().ushr_imm_u(slot, i64::from(CARD_SHIFT)), cursor.ins().iconst(I32, 1));
                    cursor.ins().store(FLAGS, dirty, card, CARD_TABLE.offset as i32);
                }
            })
        };
        assert_eq!([store(Some(12), false), store(None, true)], [Ok(()), Ok(())]);
        for verdict in [store(None, false), store(Some(0), false)] {
            assert!(verdict.is_err_and(|fault| fault.ends_with("without marking its card")));
        }
    }
}
