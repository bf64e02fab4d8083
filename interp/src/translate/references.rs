//! Records which slots hold live references at each instruction that can reach a safepoint.
//!
//! A map describes the frame before its instruction. It has the locals that the flow analysis finds live, and
//! wherever each reference operand really is, which may be a local that is otherwise dead.

use brolga_classfile::{Instruction, Slot, Slots};

use super::Translator;
use super::operands::Operand;

#[derive(Default)]
pub struct ReferenceMaps {
    /// For each instruction, the start and end of its part of `slots`. The list may stop short.
    pub spans: Vec<(u32, u32)>,
    pub slots: Vec<u16>,
}

#[derive(Default)]
pub(super) struct Recorder {
    pub maps: ReferenceMaps,
    /// The kinds before the current bytecode.
    kinds: Slots,
    /// The live locals before each bytecode that is left in the block, the current one last.
    live: Vec<brolga_classfile::FixedBitSet>,
}

impl ReferenceMaps {
    fn set(&mut self, index: usize, candidates: impl Iterator<Item = usize>) {
        let mut slots: smallvec::SmallVec<[u16; 16]> = candidates.map(|slot| slot as u16).collect();
        slots.sort_unstable();
        slots.dedup();
        if !self.slots.ends_with(&slots) {
            self.slots.extend(&slots);
        }
        self.spans.resize(index, (0, 0));
        self.spans.push(((self.slots.len() - slots.len()) as u32, self.slots.len() as u32));
    }
}

fn references(kinds: &[Slot], candidates: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
    candidates.filter(|&slot| kinds.get(slot) == Some(&Slot::Reference))
}

/// The `record` methods describe the instruction that was emitted last.
impl Translator<'_> {
    pub(super) fn start_recording(&mut self) {
        if let Some(recorder) = &mut self.recorder {
            recorder.kinds.0.clone_from(&self.flow.blocks[self.block].entry);
            recorder.live = self.flow.live_locals_backwards(self.source.code, self.block).collect();
        }
    }

    pub(super) fn step_recording(&mut self, instruction: &Instruction) {
        if let Some(recorder) = &mut self.recorder {
            recorder.kinds.advance(self.source.pool, &self.source.code, instruction).expect("the flow analysis did");
            recorder.live.pop();
        }
    }

    pub(super) fn record_frame(&mut self) {
        let Some(Recorder { maps, kinds, live }) = &mut self.recorder else { return };
        let operands = self.stack.iter().zip(&kinds.0[self.source.code.max_locals.into()..]);
        let operands = operands.filter_map(|(operand, kind)| match (operand, kind) {
            (Operand::Register(register), Slot::Reference) => Some(usize::from(*register)),
            _ => None,
        });
        let locals = references(&kinds.0, live.last().expect("one for each bytecode").ones());
        maps.set(self.out.ops.len() - 1, locals.chain(operands));
    }

    pub(super) fn record_entry(&mut self, block: usize) {
        let (Some(recorder), block) = (&mut self.recorder, &self.flow.blocks[block]) else { return };
        let operands = self.source.code.max_locals.into()..block.entry.len();
        recorder.maps.set(self.out.ops.len() - 1, references(&block.entry, block.live_in.ones().chain(operands)));
    }

    /// Dead arguments count too: they may yet be locked, or passed on to compiled code.
    pub(super) fn record_arguments(&mut self) {
        let Some(recorder) = &mut self.recorder else { return };
        let kinds = Slots::on_entry(self.source.code, self.source.descriptor, self.source.is_static());
        let kinds = kinds.expect("the flow analysis did").0;
        recorder.maps.set(self.out.ops.len() - 1, references(&kinds, 0..kinds.len()));
    }
}
