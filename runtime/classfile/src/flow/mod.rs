//! A method's control flow: its blocks, the kind of each frame slot, and which locals are live.
//!
//! The analysis loads no class. It rejects code whose shape is unsound (a stack that overflows, a jump into an
//! instruction) and leaves types to the verifier. Subroutines are expanded, with one copy of a block for each set of
//! pending return addresses, so that `jsr` and `ret` are plain jumps.
//!
//! | Module | Job |
//! |---|---|
//! | `blocks` | the blocks and their edges, by a forward data-flow analysis |
//! | `slots` | what an instruction does to the kinds in a frame |
//! | `subroutines` | which copy of a block a path belongs to |
//! | `liveness` | the locals that may still be read, by a backward analysis |
//! | `monitors` | how many monitors are held at a pc |

mod blocks;
mod liveness;
mod monitors;
mod slots;
mod subroutines;

pub use slots::{Slot, Slots};

use crate::{Code, ConstantPool, DecodeError, Utf8};
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;
use std::fmt;

/// The control-flow graph of one method.
pub struct Flow {
    /// The reachable blocks, in reverse postorder over normal and exception edges. Block 0 is the entry.
    pub blocks: Vec<Block>,
    pub has_subroutines: bool,
}

/// The instructions in `start..end`, which are entered only at the top and share their handlers.
#[derive(Default, Debug)]
pub struct Block {
    pub start: u16,
    pub end: u16,
    /// After a conditional branch, `[taken, next]`. After a switch, the cases in order and then the default.
    pub successors: SmallVec<[usize; 2]>,
    /// The catch type and the block of each handler, in the order of the exception table.
    pub handlers: SmallVec<[(u16, usize); 1]>,
    /// Whether this block or a later one leads here.
    pub is_loop_header: bool,
    /// The `max_locals` locals and then the operand stack, on entry.
    pub entry: Vec<Slot>,
    /// The locals that may be read before they are written. A long or a double marks only its first slot.
    pub live_in: FixedBitSet,
}

impl Block {
    /// The blocks that control can pass to, normally or by an exception.
    pub fn edges(&self) -> impl Iterator<Item = usize> {
        self.successors.iter().copied().chain(self.handlers.iter().map(|&(_, handler)| handler))
    }
}

/// Why code has no sound control flow.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FlowError {
    Decode(DecodeError),
    HandlerRange,
    FallsOffEnd,
    StackUnderflow,
    StackOverflow,
    InconsistentStack,
    LocalIndex,
    ArgumentsDoNotFit,
    NotLoadable,
    NoReturnAddress(u16),
    /// Expanding the subroutines would take unreasonable space.
    TooComplex,
}

impl From<DecodeError> for FlowError {
    fn from(error: DecodeError) -> Self {
        FlowError::Decode(error)
    }
}

impl fmt::Display for FlowError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            FlowError::Decode(error) => return error.fmt(f),
            FlowError::HandlerRange => "Illegal exception table range",
            FlowError::FallsOffEnd => "Falling off the end of the code",
            FlowError::StackUnderflow => "Unable to pop operand off an empty stack",
            FlowError::StackOverflow => "Stack size too large",
            FlowError::InconsistentStack => "Inconsistent stack height",
            FlowError::LocalIndex => "Illegal local variable number",
            FlowError::ArgumentsDoNotFit => "Arguments can't fit into locals",
            FlowError::NotLoadable => "Illegal type in constant pool",
            FlowError::NoReturnAddress(local) => return write!(f, "Register {local} does not contain return address"),
            FlowError::TooComplex => "Subroutines are nested too deeply",
        })
    }
}

impl std::error::Error for FlowError {}

impl Flow {
    pub fn new(pool: ConstantPool, code: Code, descriptor: Utf8, is_static: bool) -> Result<Flow, FlowError> {
        let mut flow = Flow::without_liveness(pool, code, descriptor, is_static)?;
        liveness::solve(&mut flow.blocks, code);
        Ok(flow)
    }

    /// The same graph with every `live_in` left empty, for the passes that do not need it.
    pub fn without_liveness(
        pool: ConstantPool,
        code: Code,
        descriptor: Utf8,
        is_static: bool,
    ) -> Result<Flow, FlowError> {
        blocks::discover(pool, code, true, || Slots::on_entry(code, descriptor, is_static))
    }

    /// The same graph of verified code, found without looking inside the blocks: `entry` may be left empty too.
    pub fn outline(pool: ConstantPool, code: Code, descriptor: Utf8, is_static: bool) -> Result<Flow, FlowError> {
        blocks::discover(pool, code, false, || Slots::on_entry(code, descriptor, is_static))
    }

    /// The block that contains `pc`. With subroutines, it is the first of the copies.
    ///
    /// # Panics
    /// If the instruction is unreachable.
    pub fn block_at(&self, pc: u16) -> usize {
        self.blocks.iter().position(|block| (block.start..block.end).contains(&pc)).expect("the pc is reachable")
    }

    /// The locals that are live before the instruction at `pc` in `block`, with those that its handlers need.
    pub fn live_locals(&self, code: Code, block: usize, pc: u16) -> FixedBitSet {
        liveness::before(&self.blocks, code, block, pc)
    }

    /// [`Self::live_locals`] for every instruction of a block, from the last to the first, in linear time.
    pub fn live_locals_backwards(&self, code: Code, block: usize) -> impl Iterator<Item = FixedBitSet> {
        liveness::backwards(&self.blocks, code, block)
    }
}
