//! Finds the reachable blocks and their entry states with a worklist, and puts them in reverse postorder.
//!
//! ```text
//! 0: iload_0                 block 0    0..4    [Int, Unusable]    to 2 and 1
//! 1: ifeq 6
//! 4: fconst_0        =>      block 1    4..6    [Int, Unusable]    to 2
//! 5: fstore_1
//! 6: return                  block 2    6..7    [Int, Unusable]    // local 1 is a float on one path only
//! ```
//!
//! 1. Scan the code, and mark where blocks start: at each target, after each instruction that jumps or does not fall
//!    through, and at the start, the end and the handler of each row of the exception table. So a block is either
//!    wholly inside a row's range or wholly outside it.
//! 2. Starting from the method's entry, take a block from the worklist, step its frame over its instructions, and merge
//!    that into its successors and handlers. A block is made when something first flows into it, so dead code gets
//!    none.
//! 3. A merge makes each slot that differs `Unusable`, and puts the block back on the worklist if that has changed one.
//!    A slot can change only once, so this ends.
//! 4. Number the blocks by a depth-first search. An edge that does not go to a higher number marks a loop header.
//!
//! With [subroutines](super::subroutines), a block is identified by its pc and its pending return addresses. Without
//! them, a caller that wants only the edges gets empty frames, and step 2 reads only the last instruction of each
//! block.

use super::subroutines::{Context, ReturnLocals};
use super::{Block, Flow, FlowError, Slot, Slots};
use crate::{Code, ConstantPool, DecodeError, Instruction, Selection};
use hashbrown::{HashMap, hash_map::Entry};
use smallvec::{SmallVec, smallvec};

/// Bounds the expansion of subroutines, in bytes of code and slots of entry states. It can be exponential.
const MAX_EXPANSION: usize = 1 << 22;

/// What is known about one pc, as a set of these bits.
const STARTS_INSTRUCTION: u8 = 1;
const STARTS_BLOCK: u8 = 2;

struct Discovery<'a> {
    pool: ConstantPool<'a>,
    code: Code<'a>,
    /// Whether to follow the kinds in the slots. Otherwise every frame is empty.
    follows_slots: bool,
    /// By pc, the end of the code included.
    marks: SmallVec<[u8; 256]>,
    /// Present if the method has subroutines.
    return_locals: Option<ReturnLocals>,
    blocks: Vec<Block>,
    /// By pc: one more than the block that starts there with no return address pending, or zero.
    originals: SmallVec<[u32; 128]>,
    /// The other blocks, and the return addresses of each.
    copies: HashMap<(u16, Context), u32>,
    contexts: HashMap<usize, Context>,
    pending: SmallVec<[usize; 16]>,
    is_pending: SmallVec<[bool; 64]>,
    expansion: usize,
}

/// Finds the blocks. `entry` makes the first frame, and is called only if the slots must be followed.
pub(super) fn discover(
    pool: ConstantPool,
    code: Code,
    wants_slots: bool,
    entry: impl FnOnce() -> Result<Slots, FlowError>,
) -> Result<Flow, FlowError> {
    let mut discovery = Discovery {
        pool,
        code,
        follows_slots: wants_slots,
        marks: smallvec![0; code.bytecode.len() + 1],
        return_locals: None,
        blocks: Vec::new(),
        originals: smallvec![0; code.bytecode.len()],
        copies: HashMap::new(),
        contexts: HashMap::new(),
        pending: SmallVec::new(),
        is_pending: SmallVec::new(),
        expansion: 0,
    };
    let has_subroutines = discovery.mark()?;
    if has_subroutines {
        (discovery.follows_slots, discovery.return_locals) = (true, Some(ReturnLocals::new(code)));
    }
    let mut slots = if discovery.follows_slots { entry()? } else { Slots::default() };
    discovery.merge(0, &slots.0, &Context::default())?;
    while let Some(block) = discovery.pending.pop() {
        discovery.is_pending[block] = false;
        discovery.visit(block, &mut slots)?;
    }
    Ok(Flow { blocks: in_reverse_postorder(discovery.blocks), has_subroutines })
}

impl Discovery<'_> {
    /// Marks where instructions and blocks start, and returns whether there is a `jsr`.
    fn mark(&mut self) -> Result<bool, FlowError> {
        static CONTROL: Selection = Selection::with(&[]);
        let (marks, mut has_subroutines) = (&mut self.marks[..], false);
        self.code.scan(&CONTROL, |pc, selected| {
            marks[usize::from(pc)] |= STARTS_INSTRUCTION;
            let Some((instruction, next)) = selected else { return };
            let mut ends_block = !instruction.falls_through();
            instruction.for_each_target(|target| {
                marks[usize::from(target)] |= STARTS_BLOCK;
                ends_block = true;
            });
            if ends_block {
                marks[usize::from(next)] |= STARTS_BLOCK;
            }
            has_subroutines |= matches!(instruction, Instruction::Jsr(_));
        })?;
        let length = self.code.bytecode.len();
        marks[length] = STARTS_INSTRUCTION | STARTS_BLOCK;
        // That mark alone is a target in the middle of an instruction.
        if marks.contains(&STARTS_BLOCK) {
            return Err(DecodeError::Target.into());
        }
        for handler in self.code.handlers() {
            let pcs = [handler.start, handler.end, handler.handler].map(usize::from);
            if handler.start >= handler.end
                || pcs[2] == length
                || pcs.iter().any(|&pc| marks.get(pc).is_none_or(|&m| m == 0))
            {
                return Err(FlowError::HandlerRange);
            }
            for pc in pcs {
                marks[pc] |= STARTS_BLOCK;
            }
        }
        self.blocks.reserve_exact(marks.iter().filter(|&&mark| mark & STARTS_BLOCK != 0).count());
        Ok(has_subroutines)
    }

    /// The block at `pc` for these return addresses. If there is none yet, it is the next to be added.
    fn identify(&mut self, pc: u16, context: &Context) -> Result<usize, FlowError> {
        let fresh = self.blocks.len();
        let number = match self.return_locals.as_ref().map(|locals| locals.prune(context, pc)) {
            Some(context) if context != Context::default() => match self.copies.entry((pc, context.clone())) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(vacant) => {
                    self.contexts.insert(fresh, context);
                    vacant.insert(0)
                }
            },
            _ => self.originals.get_mut(usize::from(pc)).ok_or(FlowError::FallsOffEnd)?,
        };
        if *number == 0 {
            *number = fresh as u32 + 1;
        }
        Ok(*number as usize - 1)
    }

    /// Lets `slots` flow into the block at `pc`, and returns that block.
    fn merge(&mut self, pc: u16, slots: &[Slot], context: &Context) -> Result<usize, FlowError> {
        let block = self.identify(pc, context)?;
        let mut changed = block == self.blocks.len();
        if changed {
            self.blocks.push(Block { start: pc, entry: slots.to_vec(), ..Block::default() });
            self.is_pending.push(false);
        } else if self.blocks[block].entry.len() != slots.len() {
            return Err(FlowError::InconsistentStack);
        }
        for (known, &incoming) in self.blocks[block].entry.iter_mut().zip(slots) {
            if *known != incoming && *known != Slot::Unusable {
                (*known, changed) = (Slot::Unusable, true);
            }
        }
        if changed && !self.is_pending[block] {
            self.is_pending[block] = true;
            self.pending.push(block);
        }
        Ok(block)
    }

    /// Lets the locals flow into the handlers of `block`.
    fn merge_handlers(&mut self, block: usize, slots: &Slots, context: &Context) -> Result<(), FlowError> {
        let (start, locals) = (self.blocks[block].start, usize::from(self.code.max_locals));
        let mut covering = self.code.handlers().filter(|handler| handler.covers(start)).peekable();
        if covering.peek().is_none() {
            return Ok(());
        } else if self.code.max_stack == 0 {
            return Err(FlowError::StackOverflow);
        }
        let caught = if self.follows_slots { [&slots.0[..locals], &[Slot::Reference]].concat() } else { Vec::new() };
        let context = context.below(locals);
        self.blocks[block].handlers.clear();
        for row in covering {
            let handler = self.merge(row.handler, &caught, &context)?;
            self.blocks[block].handlers.push((row.catch_type, handler));
        }
        Ok(())
    }

    /// Steps `slots` and `context` over a block's instructions.
    fn follow(&mut self, block: usize, slots: &mut Slots, context: &mut Context) -> Result<(), FlowError> {
        let (mut pc, end, mut instruction) = (self.blocks[block].start, self.blocks[block].end, Instruction::Nop);
        while pc < end {
            // A handler gets the locals as they are before each instruction. `instruction` is still the previous one
            // here, so a store that ends the block does not count.
            if matches!(instruction, Instruction::Store(..)) && !self.blocks[block].handlers.is_empty() {
                self.merge_handlers(block, slots, context)?;
            }
            pc = self.code.read_instruction(pc, &mut instruction);
            let height = slots.0.len();
            slots.advance(self.pool, &self.code, &instruction)?;
            if self.return_locals.is_some() {
                context.advance(self.pool, &instruction, height, pc);
            }
        }
        Ok(())
    }

    fn visit(&mut self, block: usize, slots: &mut Slots) -> Result<(), FlowError> {
        let start = usize::from(self.blocks[block].start);
        let length = self.marks[start + 1..].iter().position(|mark| mark & STARTS_BLOCK != 0);
        let end = start + 1 + length.ok_or(FlowError::FallsOffEnd)?;
        let mut context = Context::default();
        if self.return_locals.is_some() {
            context = self.contexts.get(&block).cloned().unwrap_or_default();
            // Each block counts once, at its first visit.
            if self.blocks[block].end == 0 {
                self.expansion += end - start + self.blocks[block].entry.len() + size_of::<Block>() / 8;
            }
            if self.expansion > MAX_EXPANSION {
                return Err(FlowError::TooComplex);
            }
        }
        self.blocks[block].end = end as u16;
        slots.0.clone_from(&self.blocks[block].entry);
        self.merge_handlers(block, slots, &context)?;
        if self.follows_slots {
            self.follow(block, slots, &mut context)?;
        }

        let (mut last, mut targets) = (Instruction::Nop, SmallVec::<[u16; 4]>::new());
        self.code
            .read_instruction(self.marks[..end].iter().rposition(|&mark| mark != 0).unwrap_or(0) as u16, &mut last);
        last.for_each_target(|target| targets.push(target));
        if let Instruction::Ret(local) = last {
            targets.push(context.take(local.into()).ok_or(FlowError::NoReturnAddress(local))?);
        } else if last.falls_through() {
            targets.push(end as u16);
        }
        self.blocks[block].successors.clear();
        for &target in &targets {
            let successor = self.merge(target, &slots.0, &context)?;
            self.blocks[block].successors.push(successor);
        }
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
    let mut numbers: SmallVec<[usize; 32]> = smallvec![UNSEEN; blocks.len()];
    let mut unnumbered = blocks.len();
    // Each block on the path, and how many of its edges have been explored. Handlers come first and fall-throughs
    // last, which keeps the result close to the bytecode's order.
    let mut path: SmallVec<[(usize, usize); 16]> = smallvec![(0, 0)];
    numbers[0] = 0;
    while let Some((block, explored)) = path.last_mut() {
        let Block { handlers, successors, .. } = &blocks[*block];
        let edge = *explored;
        *explored += 1;
        match handlers.get(edge).map(|(_, handler)| handler).or_else(|| successors.get(edge - handlers.len())) {
            Some(&next) if numbers[next] == UNSEEN => {
                numbers[next] = 0;
                path.push((next, 0));
            }
            Some(_) => {}
            None => {
                unnumbered -= 1;
                numbers[*block] = unnumbered;
                path.pop();
            }
        }
    }
    let mut headers = SmallVec::<[usize; 8]>::new();
    for (block, &from) in blocks.iter_mut().zip(&numbers) {
        for to in block.successors.iter_mut().chain(block.handlers.iter_mut().map(|(_, handler)| handler)) {
            *to = numbers[*to];
            if *to <= from {
                headers.push(*to);
            }
        }
    }
    // Each swap puts one block in its final place.
    for place in 0..blocks.len() {
        while numbers[place] != place {
            let destination = numbers[place];
            blocks.swap(place, destination);
            numbers.swap(place, destination);
        }
    }
    for &header in &headers {
        blocks[header].is_loop_header = true;
    }
    blocks
}
