//! Statements that go wrong if the compiler is mistaken, even by one, about the range of an integer.
//!
//! A range that is too narrow folds a test for the value that it leaves out. So the integers here have few values, and
//! are tested for those at their ends.

use brolga_classfile::Condition;

use super::idioms::Hole;
use super::loops::suffix;
use super::types::{self, INT, LONG, Type};
use super::{Bounded, Generator, Local};
use crate::fuzz::tree::{Node, Sort};

/// A field that holds 0, though the compiler cannot know that.
pub const ZERO: &str = "Main.zero:I";

const PROBED_SECTIONS: [&str; 7] = ["lanes", "widths", "selections", "algebra", "division", "conversions", "bits"];

/// An integer whose range the compiler can work out.
pub(super) struct Ranged {
    pub node: Node,
    pub ends: [i64; 2],
}

impl Generator {
    pub(super) fn integer_type(&mut self) -> Type {
        if self.uses(LONG) && self.chance(25) { LONG } else { INT }
    }

    pub(super) fn integer(&mut self, of: Type, number: i64) -> Node {
        self.node(Sort::Value(of), types::push(of, number), Vec::new())
    }

    /// An integer from `least` to a little more. The range follows from a mask, from tests, or from a choice.
    pub(super) fn ranged(&mut self, of: Type, least: i64) -> Ranged {
        let width = self.pick(&[0, 1, 1, 1, 3, 3, 7]);
        let (prefix, widen) = (types::prefix(of), types::conversion(INT, of));
        let push = |offset: i64| types::push(of, least.wrapping_add(offset));
        let (text, child) = match self.rng.u32(..10) {
            _ if width == 0 => return Ranged { node: self.integer(of, least), ends: [least; 2] },
            0..5 => (format!("_, push {width}, iand, {widen}, {}, {prefix}add", push(0)), self.leaf(INT)),
            5..7 => (
                format!("_, push 1, iand, ifeq .most, {}, goto .end, .most:, {}, .end:", push(0), push(width)),
                self.leaf(INT),
            ),
            _ => {
                let (below, above) =
                    (self.pick(&[(0, "lt"), (-1, "le"), (-1, "eq")]), self.pick(&[(0, "gt"), (1, "ge")]));
                let hide = if below.1 == "eq" { String::new() } else { format!("getstatic {ZERO}, iadd") };
                let (dup, pop) = types::dup_and_pop(of);
                let [too_small, too_large] = [below, (width + above.0, above.1)]
                    .map(|(edge, when)| format!("{dup}, {}, {}{when} .outside", push(edge), types::comparison(of)));
                let text = format!(
                    "_, push {}, iand, {hide}, {widen}, {}, {prefix}add, {too_small}, {too_large}, goto .end,
                     .outside:, {pop}, {}, .end:",
                    2 * width + 1,
                    push(-1),
                    push((width + self.rng.i64(0..2)) / 2)
                );
                (text, self.leaf(INT))
            }
        };
        Ranged { node: self.node(Sort::Value(of), text, vec![child]), ends: [least, least.wrapping_add(width)] }
    }

    /// Code that shows in the round's result that it has run.
    fn mark(&mut self) -> String {
        format!("getstatic Main.sum:J, push {}L, ladd, putstatic Main.sum:J", self.rng.u32(..))
    }

    /// Shows how the local compares with the value.
    pub(super) fn probe(&mut self, local: Local, condition: Condition, value: Node) -> Node {
        let (test, mark) = (types::comparison(local.of), self.mark());
        let text = format!("{}, _, {test}{} .other, {mark}, .other:", local.load(), suffix(condition.negated()));
        self.statement_of(text, vec![value])
    }

    /// An operation on ranged integers, whose result is probed for what the same operation makes of their ends.
    pub(super) fn ranged_operation(&mut self, (): ()) -> Option<Node> {
        let (result, mut operands, mut near) = (self.integer_type(), Vec::new(), self.number());
        let fill = |this: &mut Self, hole| {
            let (Hole::Value(of @ (INT | LONG)) | Hole::Leaf(of @ (INT | LONG))) = hole else {
                operands.push(None);
                let number = near.wrapping_add(this.rng.i64(-1..5));
                let Hole::Constant(of @ (INT | LONG)) = hole else { return None };
                return if this.chance(50) { Some(this.integer(of, number)) } else { None };
            };
            near = if this.chance(55) { this.rng.i64(-5..6) } else { near.wrapping_add(this.rng.i64(-4..3)) };
            let Ranged { node, ends } = this.ranged(of, near);
            operands.push(Some((of, ends)));
            Some(node)
        };
        let is_probed = |section: &str| PROBED_SECTIONS.contains(&section);
        let operation = self.with_depth(0, |this| this.idiom_among(result, is_probed, fill))?;
        self.scoped(|this| {
            let (local, declaration) = this.initialized(result, operation.clone());
            let mut statements = vec![declaration, this.observe_local(local)];
            let corner = this.rng.usize(..);
            for corner in [corner, !corner] {
                let mut at_corner = operation.clone();
                for (position, (child, operand)) in at_corner.children.iter_mut().zip(&operands).enumerate() {
                    if let Some((of, ends)) = operand {
                        *child = this.integer(of, ends[corner >> position & 1]);
                    }
                }
                statements.push(this.probe(local, Condition::Eq, at_corner));
            }
            Some(Node::sequence(statements))
        })
    }

    /// A test of a value that moves in step with a loop. It only just holds until the last rounds, when the value passes
    /// the limit or wraps around.
    pub(super) fn moving_test(&mut self, (): ()) -> Option<Node> {
        let Bounded { code, least, most } = self.scope.bounded.last().filter(|_| self.scope.trips > 1)?.clone();
        let factor: i64 = self.pick(&[1, 1, 1, -1, 2, -3, 1000, 1 << 16]);
        let [first, last] = [least, most].map(|end| i64::from(end) * factor);
        let (low, high, any) = (first.min(last), first.max(last), self.number() >> 32);
        let offset = self.pick(&[0, any, i64::from(i32::MAX) - high, i64::from(i32::MIN) - low]);
        let (limit, fails) = self.pick(&[(low, "lt"), (low - 1, "le"), (high, "gt"), (high + 1, "ge")]);
        let slide = self.pick(&[1, -1]) * self.pick(&[1, 1, factor, (high - low) / 2]);
        let [factor, slide, limit, offset] = [factor, slide, limit + offset, offset].map(|it| types::push(INT, it));
        let text = format!(
            "{code}, {factor}, imul, {}, {slide}, imul, {offset}, iadd, iadd, {limit}, if_icmp{fails} .failed, goto .end,
             .failed:, {}, .end:",
            self.drift(),
            self.mark()
        );
        Some(self.statement_of(text, Vec::new()))
    }
}
