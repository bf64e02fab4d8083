//! Tracks the return addresses of `jsr`, which tell the copies of a subroutine's blocks apart.
//!
//! Two paths share a block only if they hold the same return addresses in the same slots, so every `ret` has one
//! target. Addresses that no `ret` can reach are forgotten: otherwise leaving a subroutine by a jump or an exception
//! would duplicate all the code after it.
//!
//! ```text
//! 0: jsr 7                   0: jsr  ->  7: astore_1; ret 1     // the copy for the return address 3
//! 3: jsr 7           =>      3: jsr  ->  7: astore_1; ret 1     // the copy for 6
//! 6: return                  6: return
//! 7: astore_1; ret 1
//! ```
//!
//! A [`Context`] is stepped over a block along with its frame. At each edge, [`ReturnLocals::prune`] drops the
//! addresses in dead locals, and what is left picks the target's copy. That takes a liveness analysis of its own, which
//! runs on single instructions because there are no blocks yet.

use crate::{Code, ConstantPool, Instruction};
use fixedbitset::FixedBitSet;
use hashbrown::{HashMap, hash_map::Entry};

/// The slots that hold a return address, each with the pc that it stands for.
#[derive(Clone, PartialEq, Eq, Hash, Default)]
pub(super) struct Context(Vec<(usize, u16)>);

impl Context {
    /// Removes the address in `slot`. It may be returned to only once.
    pub fn take(&mut self, slot: usize) -> Option<u16> {
        let position = self.0.iter().position(|&(holder, _)| holder == slot)?;
        Some(self.0.swap_remove(position).1)
    }

    /// The addresses in the first `height` slots.
    pub fn below(&self, height: usize) -> Context {
        Context(self.0.iter().copied().filter(|&(slot, _)| slot < height).collect())
    }

    /// Steps over an instruction that is valid in a frame of `height` slots.
    pub fn advance(&mut self, pool: ConstantPool, instruction: &Instruction, height: usize, next: u16) {
        match *instruction {
            Instruction::Jsr(_) => self.0.push((height, next)),
            Instruction::Shuffle(shuffle) => {
                let base = height - shuffle.effect().0;
                let mut top: Vec<_> = (base..height).map(|slot| self.take(slot)).collect();
                shuffle.apply(&mut top);
                self.0.extend((base..).zip(top).filter_map(|(slot, address)| Some((slot, address?))));
            }
            Instruction::Store(kind, local) => {
                let (local, base) = (usize::from(local), height - kind.slots());
                let stored = self.take(base);
                self.0.retain(|&(slot, _)| slot < base && !(local..local + kind.slots()).contains(&slot));
                self.0.extend(stored.map(|address| (local, address)));
            }
            _ => {
                let popped = instruction.stack_effect(pool).map_or(0, |(popped, _)| popped);
                self.0.retain(|&(slot, _)| slot < height - popped);
            }
        }
    }
}

/// For each local that some `ret` reads, the pcs from which such a `ret` may be reached before a store to the local.
pub(super) struct ReturnLocals {
    locals: usize,
    needed: HashMap<usize, FixedBitSet>,
}

impl ReturnLocals {
    /// Analyses code that decodes. Any `ret` is taken to lead to the instruction after any `jsr`.
    pub fn new(code: Code) -> Self {
        let length = code.bytecode.len();
        let mut predecessors = vec![Vec::new(); length + 1];
        let (mut returns, mut follows_call) = (Vec::new(), FixedBitSet::with_capacity(length + 1));
        for (pc, instruction) in code.instructions() {
            let next = usize::from(code.instruction(pc).1);
            instruction.for_each_target(|target| predecessors[usize::from(target)].push(pc));
            match instruction {
                Instruction::Jsr(_) => follows_call.insert(next),
                Instruction::Ret(local) => returns.push((pc, local)),
                _ if instruction.falls_through() => predecessors[next].push(pc),
                _ => {}
            }
        }
        let mut needed = HashMap::new();
        for &(_, local) in &returns {
            let Entry::Vacant(entry) = needed.entry(local.into()) else { continue };
            let reaching = entry.insert(FixedBitSet::with_capacity(length));
            let mut pending: Vec<u16> = returns.iter().filter(|&&(_, read)| read == local).map(|&(pc, _)| pc).collect();
            // Every `ret` is a predecessor of each instruction after a `jsr`. The first of those drains this, so that
            // no `ret` is added again.
            let mut other_returns = returns.iter().map(|&(pc, _)| pc);
            while let Some(pc) = pending.pop() {
                let overwrites = matches!(code.instruction(pc).0, Instruction::Store(_, stored) if stored == local);
                if overwrites || reaching.put(pc.into()) {
                    continue;
                }
                pending.extend(&predecessors[usize::from(pc)]);
                if follows_call.contains(pc.into()) {
                    pending.extend(&mut other_returns);
                }
                for row in code.handlers().filter(|row| row.handler == pc) {
                    let covered = code.instructions_in(row.start, row.end).map(|(pc, _)| pc);
                    pending.extend(covered.filter(|&pc| !reaching.contains(pc.into())));
                }
            }
        }
        ReturnLocals { locals: code.max_locals.into(), needed }
    }

    /// The part of `context` that matters from `pc` on, in a canonical order.
    pub fn prune(&self, context: &Context, pc: u16) -> Context {
        let matters = |slot| slot >= self.locals || self.needed.get(&slot).is_some_and(|pcs| pcs.contains(pc.into()));
        let mut kept: Vec<_> = context.0.iter().copied().filter(|&(slot, _)| matters(slot)).collect();
        kept.sort_unstable();
        Context(kept)
    }
}
