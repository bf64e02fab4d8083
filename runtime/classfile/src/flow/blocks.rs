//! Finds the reachable blocks and their entry states with a worklist, and puts them in reverse postorder.

use super::subroutines::{Context, ReturnLocals};
use super::{Block, Flow, FlowError, Slot, Slots};
use crate::{Code, ConstantPool, DecodeError, Instruction};
use fixedbitset::FixedBitSet;
use hashbrown::HashMap;

/// Bounds the expansion of subroutines, in bytes of code and slots of entry states. It can be exponential.
const MAX_EXPANSION: usize = 1 << 22;

struct Discovery<'a> {
    pool: ConstantPool<'a>,
    code: Code<'a>,
    /// The pcs at which a block starts.
    leaders: FixedBitSet,
    /// Present if the method has subroutines.
    return_locals: Option<ReturnLocals>,
    blocks: Vec<Block>,
    contexts: Vec<Context>,
    index: HashMap<(u16, Context), usize>,
    pending: Vec<usize>,
    is_pending: Vec<bool>,
    expansion: usize,
}

pub(super) fn discover(pool: ConstantPool, code: Code, mut slots: Slots) -> Result<Flow, FlowError> {
    let (leaders, has_subroutines) = find_leaders(code)?;
    let count = leaders.count_ones(..);
    let mut discovery = Discovery {
        pool,
        code,
        leaders,
        return_locals: has_subroutines.then(|| ReturnLocals::new(code)),
        blocks: Vec::with_capacity(count),
        contexts: Vec::with_capacity(count),
        index: HashMap::with_capacity(count),
        pending: Vec::new(),
        is_pending: Vec::with_capacity(count),
        expansion: 0,
    };
    discovery.merge(0, &slots.0, &Context::default())?;
    while let Some(block) = discovery.pending.pop() {
        discovery.is_pending[block] = false;
        discovery.visit(block, &mut slots)?;
    }
    Ok(Flow { blocks: in_reverse_postorder(discovery.blocks), has_subroutines })
}

/// Decodes the whole method, and returns where blocks start and whether there is a `jsr`.
fn find_leaders(code: Code) -> Result<(FixedBitSet, bool), FlowError> {
    let length = code.bytecode.len();
    let (mut starts, mut leaders) = (FixedBitSet::with_capacity(length + 1), FixedBitSet::with_capacity(length + 1));
    let (mut pc, mut has_subroutines) = (0, false);
    while usize::from(pc) < length {
        let (instruction, next) = code.decode(pc)?;
        starts.insert(pc.into());
        let mut ends_block = !instruction.falls_through();
        instruction.for_each_target(|target| {
            leaders.insert(target.into());
            ends_block = true;
        });
        if ends_block {
            leaders.insert(next.into());
        }
        has_subroutines |= matches!(instruction, Instruction::Jsr(_));
        pc = next;
    }
    starts.insert(length);
    leaders.insert(length);
    if !leaders.is_subset(&starts) {
        return Err(DecodeError::Target.into());
    }
    for handler in code.handlers() {
        let pcs = [handler.start, handler.end, handler.handler].map(usize::from);
        if handler.start >= handler.end || pcs[2] == length || !pcs.iter().all(|&pc| starts.contains(pc)) {
            return Err(FlowError::HandlerRange);
        }
        leaders.extend(pcs);
    }
    Ok((leaders, has_subroutines))
}

impl Discovery<'_> {
    /// Lets `slots` flow into the block at `pc`, and returns that block.
    fn merge(&mut self, pc: u16, slots: &[Slot], context: &Context) -> Result<usize, FlowError> {
        if usize::from(pc) == self.code.bytecode.len() {
            return Err(FlowError::FallsOffEnd);
        }
        let context = self.return_locals.as_ref().map_or_else(Context::default, |locals| locals.prune(context, pc));
        let fresh = self.blocks.len();
        let block = *self.index.entry((pc, context.clone())).or_insert(fresh);
        let mut changed = block == fresh;
        if changed {
            self.blocks.push(Block { start: pc, entry: slots.to_vec(), ..Block::default() });
            self.contexts.push(context);
            self.is_pending.push(false);
        } else if self.blocks[block].entry.len() != slots.len() {
            return Err(FlowError::InconsistentStack);
        }
        for (known, &incoming) in self.blocks[block].entry.iter_mut().zip(slots) {
            if *known != incoming && *known != Slot::Unusable {
                (*known, changed) = (Slot::Unusable, true);
            }
        }
        if changed && !std::mem::replace(&mut self.is_pending[block], true) {
            self.pending.push(block);
        }
        Ok(block)
    }

    /// Lets the locals flow into the handlers of `block`.
    fn merge_handlers(&mut self, block: usize, slots: &Slots, context: &Context) -> Result<(), FlowError> {
        if self.code.max_stack == 0 {
            return Err(FlowError::StackOverflow);
        }
        let (start, locals) = (self.blocks[block].start, usize::from(self.code.max_locals));
        let caught = [&slots.0[..locals], &[Slot::Reference]].concat();
        let context = context.below(locals);
        let covering = self.code.handlers().filter(|handler| handler.covers(start));
        let handlers = covering.map(|row| Ok((row.catch_type, self.merge(row.handler, &caught, &context)?)));
        let handlers = handlers.collect::<Result<_, FlowError>>()?;
        self.blocks[block].handlers = handlers;
        Ok(())
    }

    fn visit(&mut self, block: usize, slots: &mut Slots) -> Result<(), FlowError> {
        slots.0.clone_from(&self.blocks[block].entry);
        let (start, mut context) = (self.blocks[block].start, self.contexts[block].clone());
        let is_covered = self.code.handlers().any(|handler| handler.covers(start));
        let (mut pc, mut locals_changed) = (start, true);
        let last = loop {
            if is_covered && locals_changed {
                self.merge_handlers(block, slots, &context)?;
            }
            let (instruction, next) = self.code.decode(pc)?;
            let height = slots.0.len();
            slots.advance(self.pool, &self.code, &instruction)?;
            if self.return_locals.is_some() {
                context.advance(self.pool, &instruction, height, next);
            }
            (pc, locals_changed) = (next, matches!(instruction, Instruction::Store(..)));
            if self.leaders.contains(pc.into()) {
                break instruction;
            }
        };
        if self.return_locals.is_some() && self.blocks[block].end == 0 {
            self.expansion += usize::from(pc - start) + slots.0.len() + size_of::<Block>() / 8;
            if self.expansion > MAX_EXPANSION {
                return Err(FlowError::TooComplex);
            }
        }
        self.blocks[block].end = pc;

        let mut targets = smallvec::SmallVec::<[u16; 2]>::new();
        last.for_each_target(|target| targets.push(target));
        if let Instruction::Ret(local) = last {
            targets.push(context.take(local.into()).ok_or(FlowError::NoReturnAddress(local))?);
        } else if last.falls_through() {
            targets.push(pc);
        }
        let successors = targets.iter().map(|&target| self.merge(target, &slots.0, &context));
        let successors = successors.collect::<Result<_, _>>()?;
        self.blocks[block].successors = successors;
        Ok(())
    }
}

/// Sorts and renumbers the blocks, and marks the loop headers.
fn in_reverse_postorder(mut blocks: Vec<Block>) -> Vec<Block> {
    if let [only] = &mut blocks[..] {
        let has_edges = only.edges().next().is_some();
        only.is_loop_header = has_edges;
        return blocks;
    }
    const UNSEEN: usize = usize::MAX;
    let mut number = vec![UNSEEN; blocks.len()];
    let mut order = Vec::with_capacity(blocks.len());
    // Handlers are explored first and fall-throughs last, which keeps the result close to the bytecode's order.
    let edges = |block: usize| {
        let block = &blocks[block];
        block.handlers.iter().map(|&(_, handler)| handler).chain(block.successors.iter().copied())
    };
    let mut path = vec![(0, edges(0))];
    number[0] = 0;
    while let Some((block, remaining)) = path.last_mut() {
        if let Some(next) = remaining.find(|&next| number[next] == UNSEEN) {
            number[next] = 0;
            path.push((next, edges(next)));
        } else {
            number[*block] = blocks.len() - 1 - order.len();
            order.push(*block);
            path.pop();
        }
    }
    drop(path);
    let mut sorted: Vec<Block> = order.iter().rev().map(|&old| std::mem::take(&mut blocks[old])).collect();
    for from in 0..sorted.len() {
        let mut block = std::mem::take(&mut sorted[from]);
        for to in block.successors.iter_mut().chain(block.handlers.iter_mut().map(|(_, handler)| handler)) {
            *to = number[*to];
            sorted[*to].is_loop_header |= *to <= from;
        }
        block.is_loop_header |= sorted[from].is_loop_header;
        sorted[from] = block;
    }
    sorted
}
