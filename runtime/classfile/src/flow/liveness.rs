//! Which locals may still be read: the classic backward data-flow analysis, over the blocks.
//!
//! ```text
//! live_in(block) = read(block) ∪ (live_in(successors) − written(block)) ∪ live_in(handlers)
//! ```
//!
//! The sets start empty, and the blocks are swept from last to first until no loop header's set changes. Only `live_in`
//! is kept. What is live within a block is found again from its successors when it is asked for.
//!
//! An exception may come before any of a block's stores, so whatever a handler needs is live throughout the range that
//! it covers. Return addresses are never live, since expanding the subroutines has made them constants.

use super::Block;
use crate::{Code, Instruction};
use fixedbitset::FixedBitSet;

/// What a run of instructions does to the locals.
struct Transfer {
    /// Read before being written.
    read: FixedBitSet,
    written: FixedBitSet,
}

impl Transfer {
    fn of(code: Code, start: u16, end: u16) -> Transfer {
        let none = FixedBitSet::with_capacity(code.max_locals.into());
        let (mut read, mut written) = (none.clone(), none);
        for (_, instruction) in code.instructions_in(start, end) {
            match instruction {
                Instruction::Load(_, local) | Instruction::Increment(local, _) if !written.contains(local.into()) => {
                    read.insert(local.into());
                }
                Instruction::Store(kind, local) => {
                    written.insert_range(local.into()..usize::from(local) + kind.slots())
                }
                _ => {}
            }
        }
        Transfer { read, written }
    }

    /// Sets `live` to what is live before the run, which ends `block`.
    fn apply(&self, blocks: &[Block], block: usize, live: &mut FixedBitSet) {
        live.clear();
        for &successor in &blocks[block].successors {
            live.union_with(&blocks[successor].live_in);
        }
        live.difference_with(&self.written);
        live.union_with(&self.read);
        for &(_, handler) in &blocks[block].handlers {
            live.union_with(&blocks[handler].live_in);
        }
    }
}

/// Fills in every block's `live_in`.
pub(super) fn solve(blocks: &mut [Block], code: Code) {
    let transfers: Vec<_> = blocks.iter().map(|block| Transfer::of(code, block.start, block.end)).collect();
    let mut live = FixedBitSet::with_capacity(code.max_locals.into());
    for block in blocks.iter_mut() {
        block.live_in = live.clone();
    }
    let mut is_stale = true;
    while is_stale {
        is_stale = false;
        for (block, transfer) in transfers.iter().enumerate().rev() {
            transfer.apply(blocks, block, &mut live);
            if live != blocks[block].live_in {
                std::mem::swap(&mut live, &mut blocks[block].live_in);
                // In this order, only a loop header has predecessors that were visited before it.
                is_stale |= blocks[block].is_loop_header;
            }
        }
    }
}

pub(super) fn before(blocks: &[Block], code: Code, block: usize, pc: u16) -> FixedBitSet {
    let mut live = FixedBitSet::with_capacity(code.max_locals.into());
    Transfer::of(code, pc, blocks[block].end).apply(blocks, block, &mut live);
    live
}

pub(super) fn backwards(blocks: &[Block], code: Code, block: usize) -> impl Iterator<Item = FixedBitSet> {
    let Block { start, end, ref handlers, .. } = blocks[block];
    let mut live = before(blocks, code, block, end);
    code.instructions_in(start, end).collect::<Vec<_>>().into_iter().rev().map(move |(_, instruction)| {
        match instruction {
            Instruction::Load(_, local) | Instruction::Increment(local, _) => live.insert(local.into()),
            Instruction::Store(kind, local) => {
                live.remove_range(local.into()..usize::from(local) + kind.slots());
                // The store does not kill what a handler needs.
                for &(_, handler) in handlers {
                    live.union_with(&blocks[handler].live_in);
                }
            }
            _ => {}
        }
        live.clone()
    })
}
