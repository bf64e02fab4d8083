//! The *vector form*: a routine's instructions, for any CPU, before they have registers.
//!
//! It is a list with labels and jumps, over variables that may be assigned many times. A vector has the target's width
//! and no type of its own: each operation says what its lanes are. A mask has one truth value for each lane of a
//! vector, so it belongs to one size of lane. A scalar has 64 bits, of which an `int` uses the low half.
//!
//! Only the [`Writer`] makes a program, and `tidying` cleans it up. The operations are those that some target has an
//! instruction for, with that instruction's meaning and not always Java's. [`Target::has`] says which a translation may
//! use.

mod lifetimes;
mod tidying;
mod writer;

use std::fmt;

use brolga_classfile::Kind;
pub use lifetimes::lifetimes;
use smallvec::SmallVec;
pub use writer::{Condition, Place, Writer};

use super::Target;
use crate::ir::{Binary, Comparison, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Var(u32);

impl Var {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Scalar,
    Vector,
    Mask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Register(Class),
    Constant(i64),
    /// The address of the routine's scratch memory.
    Scratch,
}

/// An instruction with an address has a base and an index as its first operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    pub scale: u8,
    pub offset: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Logic {
    And,
    Or,
    /// The first operand without the second.
    Without,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// The address of the routine's arguments. It comes first.
    Arguments,
    Move,
    Label(Label),
    Jump(Label),
    /// Jumps if the comparison of two scalars has this outcome.
    Branch(Comparison, Kind, bool, Label),
    /// Jumps if "some lane of the mask is set" has this outcome.
    BranchOnAny(bool, Label),
    Return,

    // Scalars, which are `Int` or `Long`.
    Binary(Binary, Kind),
    /// An `int` as a `long`.
    Extend,
    TrailingZeros,
    /// Compares two operands, and gives the third if that holds, or else the fourth.
    Choose(Comparison, Kind),
    /// Extends an element as Java does. A reference stays compressed.
    Load(Kind, Address),
    Store(Kind, Address),

    // Vectors.
    /// By its place in [`Program::pool`].
    Constant(usize),
    Splat(Kind),
    LoadSplat(Kind, Address),
    /// The first 64 bits, as a scalar.
    FirstLane,
    /// Elements of the first kind, in lanes of the second. A mask may follow the other operands.
    LoadLanes(Kind, Kind, Address),
    StoreLanes(Kind, Kind, Address),
    /// Loads 64 bits from each of a vector of addresses, plus this. With AVX-512, only where a mask is set.
    Gather(i32),
    /// Loads the 16 bytes with this number. The rest is from a third operand, unless the number is 0.
    LoadBlock(u8, Address),
    /// Within each 16 bytes, takes lanes from two vectors in turn: those of the lower half, or of the upper.
    Interleave(Kind, bool),
    /// Gives each 32-bit lane the one that a constant of the pool names.
    Permute(usize),
    /// A shift does not reduce its distance. `Min` and `Max` of floating-point numbers give the second operand if
    /// the two are equal or unordered.
    Lanewise(Binary, Kind),
    /// By a scalar, which is less than a lane's bits.
    Shift(Binary, Kind),
    Unary(Unary, Kind),
    MulAdd(Kind),
    /// The unsigned products of the low halves of 64-bit lanes.
    MulHalves,
    /// Between kinds of one size. A number that is too small for an integer gives the least one. One that is too large,
    /// or NaN, gives anything.
    Cast(Kind, Kind),
    /// The lower or the upper half of the lanes, as a kind of twice the size. A `Reference` is unsigned.
    Widen(Kind, Kind, bool),
    /// The lanes of two vectors, as a kind of half the size.
    Narrow(Kind, Kind),

    // Masks.
    Compare(Comparison, Kind),
    /// A mask, and the vectors for where it is set and where it is not.
    Blend(Kind),
    /// All or none, for lanes of this kind.
    FullMask(bool, Kind),
    Logic(Logic),
    /// From 32-bit lanes to 64-bit ones: the lower or the upper half.
    WidenMask(bool),
    NarrowMask,
    /// A scalar with a bit for each lane.
    MaskBits(Kind),
}

impl Op {
    pub fn target(self) -> Option<Label> {
        match self {
            Op::Jump(label) | Op::Branch(.., label) | Op::BranchOnAny(_, label) => Some(label),
            _ => None,
        }
    }
}

/// The parts of a routine, whose costs are added up separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// What runs about once for each call.
    Call,
    WholeGroup,
    LastGroup,
}

#[derive(Clone)]
pub struct Inst {
    pub op: Op,
    pub result: Option<Var>,
    pub args: SmallVec<[Var; 4]>,
    pub stage: Stage,
    /// How often it is expected to run each time that its stage does.
    pub frequency: f32,
}

pub struct Program {
    pub target: Target,
    pub code: Vec<Inst>,
    pub variables: Vec<Storage>,
    /// Each is a whole vector, or 8 bytes that fill one.
    pub pool: Vec<Vec<u8>>,
    pub label_count: usize,
    pub scratch_bytes: usize,
}

impl Program {
    pub fn constant(&self, var: Var) -> Option<i64> {
        if let Storage::Constant(value) = self.variables[var.index()] { Some(value) } else { None }
    }

    pub fn class(&self, var: Var) -> Class {
        if let Storage::Register(class) = self.variables[var.index()] { class } else { Class::Scalar }
    }

    fn spell(&self, var: Var) -> String {
        match self.variables[var.index()] {
            Storage::Constant(value) => value.to_string(),
            Storage::Scratch => "scratch".into(),
            Storage::Register(_) => format!("v{}", var.0),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for inst in &self.code {
            let result = inst.result.map(|result| self.spell(result) + " = ").unwrap_or_default();
            let args = Vec::from_iter(inst.args.iter().map(|&arg| self.spell(arg))).join(", ");
            match inst.op {
                Op::Label(Label(number)) => writeln!(f, " {number}:")?,
                op => writeln!(f, "  {}", format!("{result}{op:?} {args}").trim_end())?,
            }
        }
        Ok(())
    }
}
