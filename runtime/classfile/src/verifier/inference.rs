//! Verification by type inference (JVMS §4.10.2): the types at each block are found by iterating to a fixed point.
//!
//! It runs on [`Flow`]'s blocks, in which subroutines are already expanded, so `jsr` and `ret` need no rules beyond
//! those of a jump. That accepts all that the specification's algorithm accepts, and is what both tiers execute.
//!
//! 1. Check the operands of every instruction, since unreachable code has no block.
//! 2. Give the first block the frame that the method starts with.
//! 3. Take the earliest block whose entry has changed, and step a copy of that frame over its instructions. Merge the
//!    result into its successors. Merge the locals into its handlers at its start, and again whenever they may have
//!    changed.
//!
//! ```text
//! if (c) x = "s"; else x = new int[1];      x is 'java/lang/String' or '[I'     // `x.hashCode()` passes
//! if (c) y = 1;   else y = 1f;              y is top                            // any load of `y` fails
//! ```
//!
//! A merge only moves a type upwards, and a method mentions only so many names, so this ends. A local may become `Top`,
//! and fails only if it is then loaded. An operand that does is an error at once.

use super::Method;
use super::error::{Failure, Verdict, require};
use super::frame::Frame;
use super::types::Type;
use crate::{Block, Flow, Instruction};
use fixedbitset::FixedBitSet;

/// The types at the entry of each block that has been reached, and the blocks whose types have changed.
struct Worklist {
    entries: Vec<Option<Frame>>,
    stale: FixedBitSet,
}

impl Method<'_, '_> {
    pub(super) fn infer(&mut self) -> Verdict {
        for (pc, instruction) in self.code.instructions() {
            self.pc = pc;
            self.check_operands(instruction)?;
        }
        let flow = Flow::without_liveness(self.pool, self.code, self.member.descriptor, self.is_static());
        let blocks = flow.map_err(Failure::new)?.blocks;
        let mut work = Worklist { entries: vec![None; blocks.len()], stale: FixedBitSet::with_capacity(blocks.len()) };
        let initial = self.initial_frame();
        self.flow_into(&mut work, 0, &initial, &[])?;
        while let Some(index) = work.stale.minimum() {
            work.stale.remove(index);
            let entry = work.entries[index].clone().unwrap_or_default();
            self.infer_block(&mut work, &blocks[index], entry)?;
        }
        Ok(())
    }

    fn infer_block(&mut self, work: &mut Worklist, block: &Block, mut frame: Frame) -> Verdict {
        let mut locals_changed = true;
        for (pc, instruction) in self.code.instructions_in(block.start, block.end) {
            self.pc = pc;
            if locals_changed {
                self.flow_into_handlers(work, block, &frame)?;
            }
            self.execute(&mut frame, instruction)?;
            // A constructor that throws leaves its object half built, so the handler must accept it either way.
            if self.is_constructor_call(instruction) {
                self.flow_into_handlers(work, block, &frame)?;
            }
            locals_changed = matches!(instruction, Instruction::Store(..) | Instruction::New(_));
        }
        for &successor in &block.successors {
            self.flow_into(work, successor, &frame, &frame.stack)?;
        }
        Ok(())
    }

    fn flow_into_handlers(&mut self, work: &mut Worklist, block: &Block, frame: &Frame) -> Verdict {
        for &(catch_type, handler) in &block.handlers {
            let caught = self.caught_type(catch_type);
            self.flow_into(work, handler, frame, &[caught])?;
        }
        Ok(())
    }

    /// Merges `frame`'s locals and `stack` into a block's entry. The flow analysis has matched the stacks' heights.
    fn flow_into(&mut self, work: &mut Worklist, block: usize, frame: &Frame, stack: &[Type]) -> Verdict {
        let Some(entry) = &mut work.entries[block] else {
            work.entries[block] = Some(Frame { stack: stack.to_vec(), ..frame.clone() });
            work.stale.insert(block);
            return Ok(());
        };
        let mut changed = frame.is_this_uninitialized && !entry.is_this_uninitialized;
        entry.is_this_uninitialized |= changed;
        let locals = entry.locals.iter_mut().zip((0..).map(|index| frame.local(index)));
        for (known, incoming) in locals.chain(entry.stack.iter_mut().zip(stack.iter().copied())) {
            let merged = self.types.merge(*known, incoming);
            changed |= *known != merged;
            *known = merged;
        }
        if changed {
            work.stale.insert(block);
        }
        require(!entry.stack.contains(&Type::Top), "Mismatched stack types")
    }
}
