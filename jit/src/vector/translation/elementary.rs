//! `Math`'s elementary functions in lanes. The algorithms are those of the scalar functions, so the bits are too.
//!
//! Each is written once, against the trait [`elementary::Lanes`]. Here that is implemented by writing an instruction
//! for each step.

use brolga_algorithms::elementary::{self, Function};
use brolga_classfile::Kind;
use brolga_runtime::Method;

use super::lanes::{Group, Mask, Parts};
use crate::ir::{Binary, Comparison};
use crate::vector::form::{Class, Op, Var, Writer};

cases!("elementary in lanes", [Function::Exp, Function::Log, Function::Sin, Function::Cos]);

/// The method is one that the runtime replaces.
pub fn function_of(method: &Method) -> Option<Function> {
    match method.name.0 {
        b"exp" => Some(Function::Exp),
        b"log" => Some(Function::Log),
        b"sin" => Some(Function::Sin),
        b"cos" => Some(Function::Cos),
        _ => None,
    }
}

impl Group {
    /// A group with an argument that the algorithm does not cover is given up.
    pub fn elementary(&mut self, function: Function, argument: &Parts) -> Parts {
        fired!("elementary in lanes", function);
        let (mut results, mut requirements) = (Parts::new(), Vec::new());
        for &part in argument {
            let mut lanes = OnePart { writer: &mut self.writer, requirements: Parts::new() };
            results.push(function.over(&mut lanes, part));
            requirements.push(lanes.requirements);
        }
        for number in 0..requirements[0].len() {
            let parts = requirements.iter().map(|of_part| of_part[number]).collect();
            self.require(&Mask { lanes: Kind::Long, parts }, true);
        }
        results
    }
}

/// Runs one of `Math`'s functions on one part.
struct OnePart<'a> {
    writer: &'a mut Writer,
    /// What the result needs, to count.
    requirements: Parts,
}

impl elementary::Lanes for OnePart<'_> {
    type Word = Var;
    type Mask = Var;

    fn constant(&mut self, bits: u64) -> Var {
        let entry = self.writer.pooled(bits.to_le_bytes().into());
        self.writer.vector(Op::Constant(entry), &[])
    }

    fn real(&mut self, op: elementary::Real, a: Var, b: Var) -> Var {
        let op = match op {
            elementary::Real::Add => Binary::Add,
            elementary::Real::Sub => Binary::Sub,
            elementary::Real::Mul => Binary::Mul,
            elementary::Real::Div => Binary::Div,
        };
        self.writer.vector(Op::Lanewise(op, Kind::Double), &[a, b])
    }

    fn integer(&mut self, op: elementary::Integer, a: Var, b: Var) -> Var {
        let op = match op {
            elementary::Integer::Add => Binary::Add,
            elementary::Integer::Sub => Binary::Sub,
            elementary::Integer::And => Binary::And,
            elementary::Integer::Or => Binary::Or,
            elementary::Integer::Xor => Binary::Xor,
        };
        self.writer.vector(Op::Lanewise(op, Kind::Long), &[a, b])
    }

    fn shift_left(&mut self, a: Var, distance: u32) -> Var {
        let distance = self.writer.constant(distance.into());
        self.writer.vector(Op::Shift(Binary::Shl, Kind::Long), &[a, distance])
    }

    fn shift_right(&mut self, a: Var, distance: u32) -> Var {
        let distance = self.writer.constant(distance.into());
        self.writer.vector(Op::Shift(Binary::Ushr, Kind::Long), &[a, distance])
    }

    fn less(&mut self, a: Var, b: Var) -> Var {
        self.writer.pure(Op::Compare(Comparison::Lt, Kind::Double), &[a, b], Class::Mask)
    }

    fn select(&mut self, mask: Var, holds: Var, fails: Var) -> Var {
        self.writer.vector(Op::Blend(Kind::Long), &[mask, holds, fails])
    }

    fn require(&mut self, mask: Var) {
        self.requirements.push(mask);
    }
}
