//! A routine's vector instructions, before they have registers.

use brolga_classfile::Kind;
use iced_x86::Code;
use smallvec::SmallVec;

use super::VECTOR_BYTES;
use crate::ir::Access;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Vector {
    pub number: usize,
    /// Whether it is the same in every stride.
    pub is_invariant: bool,
}

#[derive(Clone, Copy)]
pub enum Operand {
    Vector(Vector),
    /// Its low 256 bits.
    Half(Vector),
    /// The stride's elements in the access with this number.
    Elements(usize),
    /// The invariant argument with this number.
    Invariant(usize),
    /// The number of the stride's lowest iteration.
    Iteration,
    /// The bytes 0 to 15.
    LaneNumbers,
    /// The mask that a comparison sets.
    Condition,
    Immediate(u8),
}

impl Operand {
    pub fn vector(self) -> Option<Vector> {
        if let Operand::Vector(vector) | Operand::Half(vector) = self { Some(vector) } else { None }
    }

    pub fn is_invariant(self) -> bool {
        match self {
            Operand::Vector(vector) | Operand::Half(vector) => vector.is_invariant,
            Operand::Invariant(_) | Operand::LaneNumbers | Operand::Immediate(_) => true,
            Operand::Elements(_) | Operand::Iteration | Operand::Condition => false,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Mask {
    None,
    /// Only the lanes, which are of that kind, that belong to an iteration. A load clears the others.
    Iterations(Kind),
    Condition,
}

pub struct Step {
    pub code: Code,
    /// The destination, then the sources.
    pub operands: SmallVec<[Operand; 4]>,
    pub mask: Mask,
}

#[derive(Default)]
pub struct Program {
    pub accesses: Vec<Access>,
    /// The number of the access that should be aligned.
    pub leading_access: usize,
    pub descends: bool,
    pub before: Vec<Step>,
    pub body: Vec<Step>,
    pub after: Vec<Step>,
    /// Its first lane is the routine's result.
    pub result: Option<Vector>,
    pub vector_count: usize,
    pub widest_lane: usize,
}

impl Program {
    pub fn stride(&self) -> usize {
        VECTOR_BYTES / self.widest_lane
    }

    pub fn new_vector(&mut self, lanes: Kind, is_invariant: bool) -> Vector {
        self.widest_lane = self.widest_lane.max(lanes.bytes());
        self.vector_count += 1;
        Vector { number: self.vector_count - 1, is_invariant }
    }

    pub fn push(&mut self, code: Code, operands: &[Operand], mask: Mask) {
        self.body.push(Step { code, operands: operands.into(), mask });
    }

    /// A step that makes a new vector. It comes before the loop if it can.
    pub fn compute(&mut self, code: Code, sources: &[Operand], lanes: Kind) -> Vector {
        let result = self.new_vector(lanes, sources.iter().all(|source| source.is_invariant()));
        let operands = [Operand::Vector(result)].iter().chain(sources).copied().collect();
        let steps = if result.is_invariant { &mut self.before } else { &mut self.body };
        steps.push(Step { code, operands, mask: Mask::None });
        result
    }
}
