//! Operations on all the lanes of a group, with Java's results, from whatever instructions the target has.
//!
//! A group has at least as many lanes as a vector has `int`s. A value of the group takes one vector or several, its
//! *parts*, in the order of the lanes. A uniform value has the same variable for each, and value numbering keeps that
//! from costing more than one.
//!
//! This is what LLVM calls type legalisation. With 256-bit vectors and eight lanes, an `int` has one part and a
//! `double` two, so an addition of `double`s is two instructions, and a mask from a comparison of `int`s is widened
//! before it blends them.

use brolga_classfile::Kind;
use smallvec::SmallVec;

use crate::ir::{Binary, Comparison, Unary};
use crate::loops::obstacle;
use crate::vector::form::{Class, Label, Logic, Op, Place, Var, Writer};
use crate::vector::{Obstacle, Target};
use brolga_runtime::barriers;

pub type Parts = SmallVec<[Var; 4]>;
pub type Fallible<T> = Result<T, Obstacle>;

#[derive(Clone, PartialEq)]
pub struct Mask {
    /// An integer kind of the size of its lanes.
    pub lanes: Kind,
    pub parts: Parts,
}

/// The integer kind of the same size.
pub fn bits_of(kind: Kind) -> Kind {
    [Kind::Byte, Kind::Short, Kind::Int, Kind::Long][kind.bytes().ilog2() as usize]
}

/// Writes the code for a group.
pub struct Group {
    pub writer: Writer,
    pub target: Target,
    /// The number of lanes.
    pub size: usize,
    /// Where a group is given up.
    pub give_up: Label,
    /// The lanes that are running. `None` is all.
    pub active: Option<Mask>,
}

impl Group {
    /// How many lanes of that kind a vector has.
    pub fn width(&self, lanes: Kind) -> usize {
        self.target.bytes() / lanes.bytes()
    }

    pub fn part_count(&self, lanes: Kind) -> usize {
        self.size / self.width(lanes)
    }

    pub fn repeated(&self, vector: Var, lanes: Kind) -> Parts {
        Parts::from_elem(vector, self.part_count(lanes))
    }

    /// The operation on each part of its operands.
    pub fn each(&mut self, op: Op, operands: &[&Parts], class: Class) -> Parts {
        let part = |index| self.writer.pure(op, &Parts::from_iter(operands.iter().map(|it| it[index])), class);
        (0..operands[0].len()).map(part).collect()
    }

    pub fn apply(&mut self, op: Op, operands: &[&Parts]) -> Parts {
        self.each(op, operands, Class::Vector)
    }

    fn checked(&mut self, op: Op, operands: &[&Parts]) -> Fallible<Parts> {
        if self.target.has(op) { Ok(self.apply(op, operands)) } else { Err(obstacle::NO_INSTRUCTION) }
    }

    pub fn constant(&mut self, lanes: Kind, bits: i64) -> Parts {
        let bytes = bits.to_le_bytes()[..lanes.bytes()].repeat(8 / lanes.bytes());
        let entry = self.writer.pooled(bytes);
        let vector = self.writer.vector(Op::Constant(entry), &[]);
        self.repeated(vector, lanes)
    }

    pub fn real(&mut self, lanes: Kind, value: f64) -> Parts {
        self.constant(
            lanes,
            if lanes == Kind::Float { (value as f32).to_bits().into() } else { value.to_bits() as i64 },
        )
    }

    /// Each lane has its number times `step`.
    pub fn ramp(&mut self, lanes: Kind, step: i64) -> Parts {
        let width = self.width(lanes);
        let mut parts = Parts::new();
        for first in (0..self.size).step_by(width) {
            let numbers = (first..first + width).map(|lane| step.wrapping_mul(lane as i64));
            let entry =
                self.writer.pooled(numbers.flat_map(|it| it.to_le_bytes().into_iter().take(lanes.bytes())).collect());
            parts.push(self.writer.vector(Op::Constant(entry), &[]));
        }
        parts
    }

    pub fn splat(&mut self, lanes: Kind, scalar: Var) -> Parts {
        if let Some(bits) = self.writer.as_constant(scalar) {
            return self.constant(lanes, bits);
        }
        let vector = self.writer.vector(Op::Splat(bits_of(lanes)), &[scalar]);
        self.repeated(vector, lanes)
    }

    /// Assigns each variable its part. There may be more variables than parts, as for the totals in a last group.
    pub fn assign(&mut self, variables: &Parts, parts: &Parts) {
        for (&variable, &part) in variables.iter().zip(parts) {
            self.writer.assign(variable, part);
        }
    }

    pub fn first_lane(&mut self, parts: &Parts) -> Var {
        self.writer.pure(Op::FirstLane, &[parts[0]], Class::Scalar)
    }

    /// Gives each 32-bit lane of a vector the one that `source` names.
    pub fn permute(&mut self, vector: Var, source: impl Fn(u32) -> u32) -> Var {
        let pattern = (0..self.width(Kind::Int) as u32).flat_map(|lane| source(lane).to_le_bytes());
        let entry = self.writer.pooled(pattern.collect());
        self.writer.vector(Op::Permute(entry), &[vector])
    }

    pub fn reversed(&mut self, parts: &Parts, lanes: Kind) -> Parts {
        let flipped = (self.width(Kind::Int) - lanes.bytes() / 4) as u32;
        parts.iter().rev().map(|&part| self.permute(part, |lane| lane ^ flipped)).collect()
    }

    pub fn store_parts(&mut self, place: Place, parts: &Parts) {
        for (number, &part) in parts.iter().enumerate() {
            let place = place.plus(number * self.target.bytes());
            self.writer.effect(Op::StoreLanes(Kind::Int, Kind::Int, place.address), &[place.base, place.index, part]);
        }
    }

    /// Copies the lanes to new scratch memory, where each can be had by its number.
    pub fn spill(&mut self, parts: &Parts) -> Place {
        let place = self.writer.scratch(parts.len() * self.target.bytes());
        self.store_parts(place, parts);
        place
    }

    pub fn load_splat(&mut self, lanes: Kind, place: Place) -> Var {
        self.writer.fixed(Op::LoadSplat(bits_of(lanes), place.address), &[place.base, place.index], Class::Vector)
    }

    // Masks.

    pub fn full_mask(&mut self, is_set: bool, lanes: Kind) -> Mask {
        let part = self.writer.pure(Op::FullMask(is_set, bits_of(lanes)), &[], Class::Mask);
        Mask { lanes: bits_of(lanes), parts: self.repeated(part, lanes) }
    }

    /// The first so many lanes.
    pub fn prefix(&mut self, count: Var, lanes: Kind) -> Mask {
        let (numbers, count) = (self.ramp(lanes, 1), self.splat(lanes, count));
        self.compare(Comparison::Lt, lanes, &numbers, &count)
    }

    /// The mask's parts for lanes of that kind.
    pub fn mask_for(&mut self, mask: &Mask, lanes: Kind) -> Parts {
        let mut parts = Parts::new();
        if lanes.bytes() > mask.lanes.bytes() {
            for &part in &mask.parts {
                parts.extend(
                    [false, true].map(|is_upper| self.writer.pure(Op::WidenMask(is_upper), &[part], Class::Mask)),
                );
            }
        } else if lanes.bytes() < mask.lanes.bytes() {
            parts.extend(mask.parts.chunks(2).map(|pair| self.writer.pure(Op::NarrowMask, pair, Class::Mask)));
        } else {
            parts.clone_from(&mask.parts);
        }
        parts
    }

    /// It has the first operand's lanes.
    pub fn logic(&mut self, logic: Logic, a: &Mask, b: &Mask) -> Mask {
        let other = self.mask_for(b, a.lanes);
        Mask { lanes: a.lanes, parts: self.each(Op::Logic(logic), &[&a.parts, &other], Class::Mask) }
    }

    /// The running lanes in which the mask is as expected.
    pub fn among_active(&mut self, mask: &Mask, expected: bool) -> Mask {
        let active = match self.active.clone() {
            None if expected => return mask.clone(),
            None => self.full_mask(true, mask.lanes),
            Some(active) => Mask { lanes: mask.lanes, parts: self.mask_for(&active, mask.lanes) },
        };
        self.logic(if expected { Logic::And } else { Logic::Without }, &active, mask)
    }

    pub fn jump_on_any(&mut self, mask: &Mask, expected: bool, label: Label) {
        let either = |a, b| if a == b { a } else { self.writer.pure(Op::Logic(Logic::Or), &[a, b], Class::Mask) };
        let any = mask.parts.iter().copied().reduce(either).expect("a mask has a part");
        self.writer.effect(Op::BranchOnAny(expected, label), &[any]);
    }

    /// Gives the group up unless the mask is as expected in every running lane.
    pub fn require(&mut self, mask: &Mask, expected: bool) {
        let failing = self.among_active(mask, !expected);
        self.jump_on_any(&failing, true, self.give_up);
    }

    /// A scalar with a bit for each lane.
    pub fn mask_bits(&mut self, mask: &Mask) -> Var {
        let mut all = self.writer.constant(0);
        for (number, &part) in mask.parts.iter().enumerate() {
            let bits = self.writer.pure(Op::MaskBits(mask.lanes), &[part], Class::Scalar);
            let bits = self.writer.binary_with(Binary::Shl, Kind::Long, bits, (number * self.width(mask.lanes)) as i64);
            all = self.writer.binary(Binary::Add, Kind::Long, bits, all);
        }
        all
    }

    pub fn compare(&mut self, comparison: Comparison, lanes: Kind, a: &Parts, b: &Parts) -> Mask {
        let op = Op::Compare(comparison, lanes);
        if self.target.has(op) {
            return Mask { lanes: bits_of(lanes), parts: self.each(op, &[a, b], Class::Mask) };
        }
        // Only the unsigned comparison can be missing. Flipping the sign bits makes it a signed one.
        let sign = self.sign_bit(lanes);
        let [a, b] = [a, b].map(|operand| self.plain(Binary::Xor, lanes, operand, &sign));
        self.compare(Comparison::Lt, lanes, &a, &b)
    }

    pub fn blend(&mut self, mask: &Mask, lanes: Kind, holds: &Parts, fails: &Parts) -> Parts {
        if holds == fails {
            return holds.clone();
        }
        let mask = self.mask_for(mask, lanes);
        self.apply(Op::Blend(bits_of(lanes)), &[&mask, holds, fails])
    }

    // Arithmetic.

    fn sign_bit(&mut self, lanes: Kind) -> Parts {
        self.constant(lanes, 1 << (8 * lanes.bytes() - 1))
    }

    /// An operation that every target has.
    pub fn plain(&mut self, op: Binary, lanes: Kind, a: &Parts, b: &Parts) -> Parts {
        let is_bitwise = matches!(op, Binary::And | Binary::Or | Binary::Xor);
        self.apply(Op::Lanewise(op, if is_bitwise { Kind::Int } else { lanes }), &[a, b])
    }

    pub fn plain_with(&mut self, op: Binary, lanes: Kind, a: &Parts, bits: i64) -> Parts {
        let b = self.constant(lanes, bits);
        self.plain(op, lanes, a, &b)
    }

    pub fn shift_with(&mut self, op: Binary, lanes: Kind, a: &Parts, distance: usize) -> Parts {
        let distance = self.writer.constant(distance as i64);
        self.shift(op, lanes, a, distance)
    }

    /// By a scalar that has been reduced. The lanes are `Int` or `Long`.
    pub fn shift(&mut self, op: Binary, lanes: Kind, a: &Parts, distance: Var) -> Parts {
        if self.target.has(Op::Shift(op, lanes)) {
            return a.iter().map(|&part| self.writer.vector(Op::Shift(op, lanes), &[part, distance])).collect();
        }
        // Flipping the shifted sign and subtracting it extends it.
        let sign = self.sign_bit(lanes);
        let [shifted, sign] = [a, &sign].map(|operand| self.shift(Binary::Ushr, lanes, operand, distance));
        let flipped = self.plain(Binary::Xor, lanes, &shifted, &sign);
        self.plain(Binary::Sub, lanes, &flipped, &sign)
    }

    /// Java's operation, but for a division of integers. A shift's distance is in lanes of the same kind.
    pub fn binary(&mut self, op: Binary, lanes: Kind, a: &Parts, b: &Parts) -> Fallible<Parts> {
        use Binary::*;
        let is_native = self.target.has(Op::Lanewise(op, lanes));
        Ok(match op {
            // Each order gives another operand where they are zeroes of both signs, or one is NaN. Together their bits
            // make the negative zero, or a NaN. For `Max`, subtracting the bits that differ makes the zero positive.
            Min | Max if lanes.is_float() => {
                let (one, other) = (self.plain(op, lanes, a, b), self.plain(op, lanes, b, a));
                let both = self.plain(Or, lanes, &one, &other);
                if op == Min {
                    return Ok(both);
                }
                let difference = self.plain(Xor, lanes, &one, &other);
                self.plain(Sub, lanes, &both, &difference)
            }
            Shl | Shr | Ushr if is_native => {
                let distance = self.plain_with(And, lanes, b, 8 * lanes.bytes() as i64 - 1);
                self.plain(op, lanes, a, &distance)
            }
            // A negative number is the complement of one that is not.
            Shr if self.target.has(Op::Lanewise(Ushr, lanes)) => {
                fired!("vectorization/signed shift by lanes from an unsigned one");
                let signs = self.shift_with(Shr, lanes, a, 8 * lanes.bytes() - 1);
                let positive = self.plain(Xor, lanes, a, &signs);
                let shifted = self.binary(Ushr, lanes, &positive, b)?;
                self.plain(Xor, lanes, &shifted, &signs)
            }
            RotateLeft => {
                fired!("vectorization/rotation by lanes");
                let back = self.unary(Unary::Neg, lanes, b)?;
                let (up, down) = (self.binary(Shl, lanes, a, b)?, self.binary(Ushr, lanes, a, &back)?);
                self.plain(Or, lanes, &up, &down)
            }
            _ if is_native => self.plain(op, lanes, a, b),
            Min | Max if lanes == Kind::Long => {
                fired!("vectorization/min or max of longs by a blend");
                let is_less = self.compare(Comparison::Lt, lanes, a, b);
                if op == Min { self.blend(&is_less, lanes, a, b) } else { self.blend(&is_less, lanes, b, a) }
            }
            Mul if lanes == Kind::Long => {
                fired!("vectorization/product of longs from halves");
                // The product of the two high halves lies beyond 64 bits.
                let [a_high, b_high] = [a, b].map(|operand| self.shift_with(Ushr, lanes, operand, 32));
                let [low, left, right] =
                    [[a, b], [&a_high, b], [a, &b_high]].map(|pair| self.apply(Op::MulHalves, &pair));
                let middle = self.plain(Add, lanes, &left, &right);
                let middle = self.shift_with(Shl, lanes, &middle, 32);
                self.plain(Add, lanes, &low, &middle)
            }
            _ => return Err(obstacle::NO_INSTRUCTION),
        })
    }

    pub fn unary(&mut self, op: Unary, lanes: Kind, a: &Parts) -> Fallible<Parts> {
        let sign = 1 << (8 * lanes.bytes() - 1);
        Ok(match op {
            Unary::Neg if lanes.is_float() => self.plain_with(Binary::Xor, lanes, a, sign),
            Unary::Abs if lanes.is_float() => self.plain_with(Binary::And, lanes, a, !sign),
            Unary::Neg => {
                let zero = self.constant(lanes, 0);
                self.plain(Binary::Sub, lanes, &zero, a)
            }
            _ if self.target.has(Op::Unary(op, lanes)) || lanes.bytes() < 4 => {
                self.checked(Op::Unary(op, lanes), &[a])?
            }
            Unary::Abs => {
                let negated = self.unary(Unary::Neg, lanes, a)?;
                self.binary(Binary::Max, lanes, a, &negated)?
            }
            Unary::BitCount => self.count_bits(lanes, a),
            Unary::ReverseBytes => self.reverse_bytes(lanes, a),
            _ => return Err(obstacle::NO_INSTRUCTION),
        })
    }

    /// Swaps neighbouring fields of one byte, of two, and of four.
    fn reverse_bytes(&mut self, lanes: Kind, a: &Parts) -> Parts {
        fired!("vectorization/reversed bytes");
        let mut swapped = a.clone();
        for (bits, lower) in [(8, 0x00ff_00ff_00ff_00ff), (16, 0x0000_ffff_0000_ffff), (32, 0xffff_ffff)] {
            if bits < 8 * lanes.bytes() {
                let upper = self.shift_with(Binary::Ushr, lanes, &swapped, bits);
                let [down, low] = [&upper, &swapped].map(|fields| self.plain_with(Binary::And, lanes, fields, lower));
                let up = self.shift_with(Binary::Shl, lanes, &low, bits);
                swapped = self.plain(Binary::Or, lanes, &up, &down);
            }
        }
        swapped
    }

    /// Adds neighbouring fields of one bit, of two, of four and so on.
    fn count_bits(&mut self, lanes: Kind, a: &Parts) -> Parts {
        fired!("vectorization/bit count without an instruction");
        let mut counts = a.clone();
        for (bits, fields) in [(1, 0x5555_5555_5555_5555), (2, 0x3333_3333_3333_3333), (4, 0x0f0f_0f0f_0f0f_0f0f)] {
            let upper = self.shift_with(Binary::Ushr, lanes, &counts, bits);
            let [upper, lower] = [&upper, &counts].map(|half| self.plain_with(Binary::And, lanes, half, fields));
            counts = self.plain(Binary::Add, lanes, &upper, &lower);
        }
        // From here on, no sum overflows its byte.
        for bits in [8, 16, 32].into_iter().filter(|&bits| bits < 8 * lanes.bytes()) {
            let upper = self.shift_with(Binary::Ushr, lanes, &counts, bits);
            counts = self.plain(Binary::Add, lanes, &upper, &counts);
        }
        self.plain_with(Binary::And, lanes, &counts, 0xff)
    }

    pub fn multiply_add(&mut self, lanes: Kind, operands: [&Parts; 3]) -> Fallible<Parts> {
        self.checked(Op::MulAdd(lanes), &operands)
    }
}

impl barriers::Machine for Group {
    type Word = Parts;

    fn shift_left(&mut self, words: Parts, bits: u32) -> Parts {
        self.shift_with(Binary::Shl, Kind::Long, &words, bits as usize)
    }

    fn shift_right(&mut self, words: Parts, bits: u32) -> Parts {
        self.shift_with(Binary::Ushr, Kind::Long, &words, bits as usize)
    }
}
