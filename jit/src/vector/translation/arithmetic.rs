//! Translates the nodes of a block. A uniform integer is computed as a scalar where there is an instruction for it, a
//! linear one by its origin and stride, and all else in lanes.
//!
//! ```text
//! t = k * 4           uniform      t = k * 4, in a scalar register
//! u = i + t           linear       origin = origin of i + t, with the stride of i
//! v = u * u           varying      w = splat(u in the first lane) + [0, 1, 2, 3];  v = w * w
//! ```
//!
//! A guard gives the group up unless it holds in every running lane. It takes the first of these ways that applies:
//!
//! 1. A uniform condition is one branch.
//! 2. A range check of a linear index is one scalar comparison, of the greater of its two ends.
//! 3. Any other comparison of a linear value with a uniform one is made for the first lane and the last.
//! 4. Otherwise the lanes are compared, and the mask is tested.
//!
//! The second and the third need a small constant stride, and all of the group's lanes to be running.

use brolga_classfile::Kind;

use super::lanes::{Fallible, Parts};
use super::{Shape, Translator, as_number, elementary};
use crate::ir::{Binary, Comparison, Leaf, Node, Op, Unary, Value};
use crate::loops::obstacle;
use crate::vector::form::{Condition, Label, Var};

/// A linear index with a greater stride is checked lane by lane.
const MAX_CHECKED_STRIDE: i64 = 1 << 20;
/// A preview computes a shared operand once for each use, so its work may double with each level.
const MAX_PREVIEW_DEPTH: u32 = 8;

impl Translator<'_> {
    pub(super) fn node(&mut self, value: Value) -> Fallible<()> {
        let node = &self.graph[value];
        let shape = match node.op {
            Op::LoopEntry | Op::BoundedLoop { .. } | Op::KeepAlive => return Ok(()),
            Op::Guard(expected) => return self.guard(node.args[0], expected),
            Op::Store(_) => return self.store(value),
            _ if self.updates.iter().any(|update| update.absorbs(value)) => return Ok(()),
            Op::Compare(_) if self.routine.int_lanes != Kind::Int && self.only_counts(value) => return Ok(()),
            Op::Load(_) | Op::Length | Op::ClassOf => self.load(value)?,
            _ if let Some(&terms) = self.ordered.get(&value) => {
                // A rehearsal has no place for the terms, and does not need them.
                if let Some(terms) = terms {
                    self.add_term(value, terms)?;
                }
                return Ok(());
            }
            _ => self.compute(value)?,
        };
        self.shapes.insert(value, shape);
        Ok(())
    }

    /// Whether it is the test of a counted loop, and nothing else. No group needs that, and narrow lanes cannot make it.
    fn only_counts(&self, test: Value) -> bool {
        let (latch, uses) = (self.nest.regions[0].latch().0, self.nest.uses_in(self.block));
        let is_latch_test = self.block == latch && self.graph[latch].operand == Some(test);
        self.routine.counter.is_some() && is_latch_test && uses.filter(|&used| used == test).count() == 1
    }

    fn compute(&mut self, value: Value) -> Fallible<Shape> {
        let (node, is_uniform) = (&self.graph[value], self.is_uniform(value));
        let without_lanes = if is_uniform { self.as_scalar(node) } else { self.as_linear(node) };
        if let Some(shape) = without_lanes {
            return Ok(shape);
        }
        if is_uniform {
            self.need_whole_ints()?;
        }
        if let Op::Compare(comparison) = node.op {
            self.need_whole_ints()?;
            let (a, b, lanes) = (self.vector(node.args[0])?, self.vector(node.args[1])?, self.graph[node.args[0]].kind);
            return Ok(Shape::Mask(self.group.compare(comparison, as_number(lanes), &a, &b)));
        }
        self.note_if_nearly_consecutive(value);
        let parts = self.in_lanes(node)?;
        Ok(if is_uniform && !node.kind.is_float() {
            fired!("vectorization/uniform integer from lanes");
            Shape::Scalar(self.group.first_lane(&parts))
        } else {
            Shape::Vector(parts)
        })
    }

    /// The shape that a value would have here, if only arithmetic is missing for that. Nothing is remembered.
    pub(super) fn preview(&mut self, value: Value) -> Option<Shape> {
        self.preview_within(value, MAX_PREVIEW_DEPTH)
    }

    fn preview_within(&mut self, value: Value, depth: u32) -> Option<Shape> {
        let node = &self.graph[value];
        if self.shapes.contains_key(&value) || self.nest.outermost().is_invariant(self.graph, value) {
            return Some(self.shape(value));
        }
        if depth == 0 || !matches!(node.op, Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl)) {
            return None;
        }
        let operands = [self.preview_within(node.args[0], depth - 1)?, self.preview_within(node.args[1], depth - 1)?];
        // `compute` looks its operands up, so those that have no shape yet get one for as long as it takes.
        let mut added = Vec::new();
        for (&arg, shape) in node.args.iter().zip(operands) {
            if self.shapes.insert(arg, shape).is_none() {
                added.push(arg);
            }
        }
        let shape = self.compute(value).ok();
        for arg in added {
            self.shapes.remove(&arg);
        }
        shape
    }

    fn as_scalar(&mut self, node: &Node) -> Option<Shape> {
        use Binary::*;
        let (kind, from) = (node.kind, self.graph[node.args[0]].kind);
        if kind.is_float() || from.is_float() {
            return None;
        }
        let operands = Parts::from_iter(node.args.iter().map(|&arg| self.scalar(arg)));
        let (a, writer) = (operands[0], &mut self.group.writer);
        Some(Shape::Scalar(match node.op {
            Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor | Shl | Shr | Ushr | Min | Max)) => {
                writer.binary(op, kind, a, operands[1])
            }
            Op::Unary(op @ (Unary::Neg | Unary::Abs)) => {
                let negated = writer.binary_with(Mul, kind, a, -1);
                if op == Unary::Neg { negated } else { writer.binary(Max, kind, a, negated) }
            }
            Op::Convert(Kind::Long) => writer.extend(a),
            Op::Convert(Kind::Int) => a,
            Op::Convert(to) => {
                let unused = 32 - 8 * to.bytes() as i64;
                let raised = writer.binary_with(Shl, kind, a, unused);
                writer.binary_with(if to == Kind::Char { Ushr } else { Shr }, kind, raised, unused)
            }
            Op::Compare(comparison) => {
                return Some(Shape::Test(Condition::new(comparison, as_number(from), a, operands[1])));
            }
            Op::Select => {
                let condition = self.condition(node.args[0]);
                self.group.writer.choose(condition, operands[1], operands[2])
            }
            _ => return None,
        }))
    }

    /// The origin and the stride of a linear or a uniform integer.
    fn origin_and_stride(&mut self, value: Value) -> Option<[Var; 2]> {
        match self.shape(value) {
            Shape::Linear { origin, stride } => Some([origin, stride]),
            shape if self.is_uniform(value) => Some([self.scalar_of(&shape), self.group.writer.constant(0)]),
            _ => None,
        }
    }

    fn as_linear(&mut self, node: &Node) -> Option<Shape> {
        let kind = node.kind;
        if !matches!(kind, Kind::Int | Kind::Long) || !matches!(self.graph[node.args[0]].kind, Kind::Int | Kind::Long) {
            return None;
        }
        let a = self.origin_and_stride(node.args[0])?;
        let [origin, stride] = match node.op {
            Op::Binary(op @ (Binary::Add | Binary::Sub)) => {
                let b = self.origin_and_stride(node.args[1])?;
                [0, 1].map(|part| self.group.writer.binary(op, kind, a[part], b[part]))
            }
            Op::Binary(op @ (Binary::Mul | Binary::Shl)) if self.is_uniform(node.args[1]) => {
                let by = self.scalar(node.args[1]);
                a.map(|part| self.group.writer.binary(op, kind, part, by))
            }
            Op::Binary(Binary::Mul) if self.is_uniform(node.args[0]) => {
                let b = self.origin_and_stride(node.args[1])?;
                b.map(|part| self.group.writer.binary(Binary::Mul, kind, part, a[0]))
            }
            // All lanes have the same low bits, as a check of an address's alignment finds.
            Op::Binary(Binary::And) => {
                let (mask, step) = (self.graph.as_integer(node.args[1])?, self.group.writer.as_constant(a[1])?);
                if !(1..=0xff).contains(&mask) || mask & (mask + 1) != 0 || step & mask != 0 {
                    return None;
                }
                fired!("vectorization/low bits that no lane changes");
                [self.group.writer.binary_with(Binary::And, kind, a[0], mask), self.group.writer.constant(0)]
            }
            Op::Unary(Unary::Neg) => a.map(|part| self.group.writer.binary_with(Binary::Mul, kind, part, -1)),
            Op::Convert(Kind::Int) => a.map(|part| match self.group.writer.as_constant(part) {
                Some(number) => self.group.writer.constant((number as i32).into()),
                None => part,
            }),
            // An `int` stays linear as a `long` only if it does not wrap around, which the counter does not.
            Op::Convert(Kind::Long) if self.routine.counter == Some(node.args[0]) => {
                fired!("vectorization/counter as a long");
                a.map(|part| self.group.writer.extend(part))
            }
            Op::Convert(Kind::Long) if self.nest.has_raw_access() => self.extend_linear(a)?,
            _ => return None,
        };
        Some(Shape::Linear { origin, stride })
    }

    /// A linear `int` with a small stride, as a `long`. The group is given up if it has wrapped around by its last lane.
    fn extend_linear(&mut self, [origin, stride]: [Var; 2]) -> Option<[Var; 2]> {
        let writer = &mut self.group.writer;
        let step = writer.as_constant(stride).filter(|step| step.unsigned_abs() <= 8)?;
        fired!("vectorization/linear int as a long");
        let (origin, end) = (writer.extend(origin), writer.binary(Binary::Add, Kind::Long, self.first, self.count));
        let last = writer.binary_with(Binary::Add, Kind::Long, end, -1);
        let distance = writer.binary_with(Binary::Mul, Kind::Long, last, step);
        let exact = writer.binary(Binary::Add, Kind::Long, origin, distance);
        let wrapped = writer.extend(exact);
        writer.jump_if(!Condition::new(Comparison::Eq, Kind::Long, exact, wrapped), self.group.give_up);
        Some([origin, stride])
    }

    pub(super) fn is_nearly_consecutive(&self, value: Value) -> bool {
        match self.shapes.get(&value) {
            Some(&Shape::Linear { stride, .. }) => self.group.writer.as_constant(stride) == Some(1),
            _ => self.nearly_consecutive.contains(&value),
        }
    }

    /// Clamping an index, or wrapping it around, leaves it alone away from the edges.
    fn note_if_nearly_consecutive(&mut self, value: Value) {
        use Binary::*;
        let Node { op, ref args, .. } = self.graph[value];
        let holds = match op {
            Op::Binary(Add | Min | Max) if self.is_uniform(args[0]) => self.is_nearly_consecutive(args[1]),
            Op::Binary(And) if self.graph.as_integer(args[1]).is_some_and(|mask| mask < 127) => false,
            Op::Binary(Add | Sub | Min | Max | And | Rem) => {
                self.is_nearly_consecutive(args[0]) && self.is_uniform(args[1])
            }
            Op::Select | Op::Unary(Unary::Abs) => args.iter().any(|&arg| self.is_nearly_consecutive(arg)),
            _ => false,
        };
        if holds {
            self.nearly_consecutive.insert(value);
        }
    }

    fn in_lanes(&mut self, node: &Node) -> Fallible<Parts> {
        use Binary::*;
        let (lanes, args) = (self.lanes(node.kind)?, &node.args);
        if lanes.bytes() < 4 {
            // The low bits of these depend only on the operands' low bits.
            match node.op {
                Op::Binary(Add | Sub | Mul | And | Or | Xor) | Op::Unary(Unary::Neg) => {}
                Op::Convert(to) if to.bytes() >= lanes.bytes() => return self.vector(args[0]),
                _ => return Err(obstacle::NEEDS_WIDER_LANES),
            }
        }
        if node.op == Op::Select {
            let (mask, holds, fails) = (self.mask(args[0])?, self.vector(args[1])?, self.vector(args[2])?);
            return Ok(self.group.blend(&mask, lanes, &holds, &fails));
        }
        let (a, from) = (self.vector(args[0])?, self.graph[args[0]].kind);
        match node.op {
            Op::Binary(op @ (Shl | Shr | Ushr | RotateLeft)) => self.shift(op, lanes, &a, args[1]),
            Op::Binary(op @ (Div | Rem)) if !lanes.is_float() => match self.graph.as_integer(args[1]) {
                Some(divisor @ 2..) if divisor.count_ones() == 1 => {
                    Ok(self.group.divide_by_power(op, lanes, &a, divisor))
                }
                _ => {
                    let (b, is_uniform) = (self.vector(args[1])?, self.is_uniform(args[1]));
                    // A reciprocal pays only if it is computed before the loop.
                    let is_older = is_uniform && self.group.writer.is_older(b[0], a[0]);
                    self.group.divide(op, lanes, &a, &b, is_older)
                }
            },
            Op::Binary(op) => {
                let b = self.vector(args[1])?;
                self.group.binary(op, lanes, &a, &b)
            }
            Op::Unary(op) => self.group.unary(op, lanes, &a),
            Op::Convert(to) => self.group.convert(&a, from, to),
            Op::Reinterpret => Ok(a),
            Op::MulAdd => {
                let (b, c) = (self.vector(args[1])?, self.vector(args[2])?);
                self.group.multiply_add(lanes, [&a, &b, &c])
            }
            Op::ThreeWay(unordered) => {
                fired!("vectorization/three-way comparison");
                let (b, mut result) = (self.vector(args[1])?, self.group.constant(lanes, unordered.into()));
                for (comparison, [a, b], answer) in
                    [(Comparison::Lt, [&a, &b], -1), (Comparison::Eq, [&a, &b], 0), (Comparison::Lt, [&b, &a], 1)]
                {
                    let (holds, answer) =
                        (self.group.compare(comparison, from, a, b), self.group.constant(lanes, answer));
                    result = self.group.blend(&holds, lanes, &answer, &result);
                }
                Ok(result)
            }
            Op::Leaf(Leaf::Intrinsic(method)) if let Some(function) = elementary::function_of(method) => {
                Ok(self.group.elementary(function, &a))
            }
            op => unreachable!("{op} is a reason against the nest"),
        }
    }

    pub(super) fn shift(&mut self, op: Binary, lanes: Kind, a: &Parts, distance: Value) -> Fallible<Parts> {
        if !self.is_uniform(distance) {
            let distance = self.vector(distance)?;
            let distance = self.group.convert(&distance, Kind::Int, lanes)?;
            return self.group.binary(op, lanes, a, &distance);
        }
        let distance = self.scalar(distance);
        let mut by = |op: Binary, sign: i64| {
            let distance = self.group.writer.binary_with(Binary::Mul, Kind::Int, distance, sign);
            let reduced = self.group.writer.binary_with(Binary::And, Kind::Int, distance, 8 * lanes.bytes() as i64 - 1);
            self.group.shift(op, lanes, a, reduced)
        };
        if op != Binary::RotateLeft {
            return Ok(by(op, 1));
        }
        fired!("vectorization/rotation by a scalar");
        let (up, down) = (by(Binary::Shl, 1), by(Binary::Ushr, -1));
        Ok(self.group.plain(Binary::Or, lanes, &up, &down))
    }

    /// Jumps if a uniform condition is as expected.
    pub(super) fn jump_if(&mut self, condition: Value, expected: bool, label: Label) {
        if let Shape::Mask(mask) = self.shape(condition) {
            fired!("vectorization/uniform test in lanes");
            return self.group.jump_on_any(&mask, expected, label);
        }
        let condition = self.condition(condition);
        self.group.writer.jump_if(if expected { condition } else { !condition }, label);
    }

    /// Gives the group up unless the condition is as expected in every running lane.
    pub(super) fn guard(&mut self, condition: Value, expected: bool) -> Fallible<()> {
        if self.settled.contains(&(condition, expected)) {
            return Ok(());
        }
        if self.is_uniform(condition) {
            self.jump_if(condition, !expected, self.group.give_up);
        } else if let Some(is_within) = self.range_check(condition)
            && expected
        {
            fired!("vectorization/range check of a linear index");
            self.group.writer.jump_if(!is_within, self.group.give_up);
        } else if !self.guard_at_ends(condition, expected) {
            let mask = self.mask(condition)?;
            self.group.require(&mask, expected);
        }
        Ok(())
    }

    /// Does the same by testing only the first lane and the last, if the condition compares a linear integer with a uniform
    /// one. The lanes between them are in order, unless they wrap around, for which the group is given up too. Returns
    /// whether it has been such a condition.
    pub(super) fn guard_at_ends(&mut self, condition: Value, expected: bool) -> bool {
        let Node { op: Op::Compare(comparison), ref args, .. } = self.graph[condition] else { return false };
        let (kind, shapes) = (self.graph[args[0]].kind, [args[0], args[1]].map(|operand| self.preview(operand)));
        let (origin, stride, fixed, is_left) = match shapes {
            [Some(Shape::Linear { origin, stride }), Some(Shape::Scalar(fixed))] => (origin, stride, fixed, true),
            [Some(Shape::Scalar(fixed)), Some(Shape::Linear { origin, stride })] => (origin, stride, fixed, false),
            _ => return false,
        };
        let Some(step) = self.small_step(stride) else { return false };
        if !self.all_lanes_run() || comparison == Comparison::Eq && step != 0 {
            return false;
        }
        fired!("vectorization/linear value tested at its ends");
        let (first, give_up) = (self.first_of(origin, stride, kind), self.group.give_up);
        let last = self.last_of(first, step, kind);
        let writer = &mut self.group.writer;
        if step != 0 {
            // The comparison is a strict order, signed or unsigned, so it holds here if the lanes wrap in that order.
            let [lower, higher] = if step > 0 { [first, last] } else { [last, first] };
            writer.jump_if(Condition::new(comparison, kind, higher, lower), give_up);
        }
        for end in [first, last] {
            let [left, right] = if is_left { [end, fixed] } else { [fixed, end] };
            let holds = Condition::new(comparison, kind, left, right);
            writer.jump_if(if expected { !holds } else { holds }, give_up);
        }
        true
    }

    /// One comparison for all lanes, if the condition has a linear index below a uniform length: as an unsigned `long`,
    /// the index is greatest at one of its ends.
    fn range_check(&mut self, condition: Value) -> Option<Condition> {
        let [index, length] = self.graph.operands(condition, Op::Compare(Comparison::Below))?;
        let Shape::Linear { origin, stride } = self.shape(index) else { return None };
        let step = self.small_step(stride)?;
        if !self.all_lanes_run() || !self.is_uniform(length) || self.graph[length].op != Op::Length {
            return None;
        }
        let (first, length) = (self.first_of(origin, stride, Kind::Int), self.scalar(length));
        let first = self.group.writer.extend(first);
        let last = self.last_of(first, step, Kind::Long);
        let writer = &mut self.group.writer;
        let greatest = writer.choose(Condition::new(Comparison::Below, Kind::Long, first, last), last, first);
        Some(Condition::new(Comparison::Below, Kind::Long, greatest, writer.extend(length)))
    }

    /// The stride, if it is a constant so small that a group's values wrap around at most once.
    fn small_step(&self, stride: Var) -> Option<i64> {
        self.group.writer.as_constant(stride).filter(|step| step.unsigned_abs() < MAX_CHECKED_STRIDE as u64)
    }

    /// The last lane of a linear value.
    fn last_of(&mut self, first: Var, step: i64, kind: Kind) -> Var {
        let writer = &mut self.group.writer;
        let others = writer.binary_with(Binary::Add, kind, self.count, -1);
        let distance = writer.binary_with(Binary::Mul, kind, others, step);
        writer.binary(Binary::Add, kind, first, distance)
    }
}
