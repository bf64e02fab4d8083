//! Loops of a few iterations or none between ranged integers, whose counter is probed for the range that it is given.

use brolga_classfile::Condition::{self, Eq, Ge, Le, Lt, Ne};

use super::loops::{Counting, suffix, wall};
use super::types::{self, INT};
use super::{Generator, Local};
use crate::fuzz::tree::Node;

/// More than the counter needs to get to its limit.
const TRIPS: i32 = 16;

/// From where to where a counter goes.
struct Span {
    counter: Local,
    limit: Local,
    step: i32,
    /// What must hold between the counter and the limit for the loop to go on.
    comparison: Condition,
    may_wrap: bool,
    /// Of the ranges of the counter's first value, and then of the limit.
    ends: [i64; 4],
}

impl Generator {
    /// Also returns the statement that sets the counter and the limit.
    fn span(&mut self) -> (Span, Node) {
        let (of, step) = (self.integer_type(), self.pick(&[1, 1, 1, 2, 3]) * self.pick(&[1, -1]));
        let (may_wrap, stride) = (self.chance(30), i64::from(step));
        let start = if may_wrap { wall(of, step) - stride * self.rng.i64(0..8) } else { self.rng.i64(-4..3) };
        let steps = self.pick(&[-2, -1, 0, 0, 1, 2, 3, 4, 6]);
        let [first, last] = [start, start.wrapping_add(stride * steps)].map(|least| self.ranged(of, least));
        let ([counter, limit], comparison) = ([(); 2].map(|()| self.declare(of, true)), self.pick(&[Lt, Lt, Le, Ne]));
        let comparison = if step > 0 { comparison } else { comparison.swapped() };
        let ends = [first.ends[0], first.ends[1], last.ends[0], last.ends[1]];
        let setup = format!("_, {}, _, {}", counter.store(), limit.store());
        let setup = self.statement_of(setup, vec![first.node, last.node]);
        (Span { counter, limit, step, comparison, may_wrap, ends }, setup)
    }

    /// For values that the counter may only just have, or only just not.
    fn counter_probes(&mut self, span: &Span) -> Node {
        let (step, sign) = (i64::from(span.step), i64::from(span.step.signum()));
        let [lowest, highest, ..] = span.ends;
        let (behind, ahead) = if sign > 0 { ((Le, lowest), (Ge, highest)) } else { ((Ge, highest), (Le, lowest)) };
        let furthest = span.ends[if sign > 0 { 3 } else { 2 }];
        let start = self.pick(&[behind, (behind.0, behind.1.wrapping_sub(sign)), ahead, ahead]);
        let end = furthest.wrapping_add(self.pick(&[-sign, 0, step - sign, step, step + sign]));
        let probes = [start, (self.pick(&[Eq, ahead.0]), end)].map(|(condition, number)| {
            let value = self.integer(span.counter.of, number);
            self.probe(span.counter, condition, value)
        });
        Node::sequence(probes.into())
    }

    pub(super) fn short_loop(&mut self, (): ()) -> Option<Node> {
        if TRIPS > self.most_trips() {
            return None;
        }
        self.scoped(|this| {
            let (span, setup) = this.span();
            let Span { counter, limit, step, comparison, may_wrap, .. } = span;
            let counting = Counting {
                counter,
                setup: "_".into(),
                operands: vec![setup],
                limit: limit.load(),
                comparison,
                step,
                needs_fuel: may_wrap || comparison == Ne,
                trips: TRIPS,
            };
            let body = |this: &mut Self| if this.chance(40) { this.block(1) } else { this.counter_probes(&span) };
            Some(Node::sequence(vec![this.counted(counting, body), this.counter_probes(&span)]))
        })
    }

    /// Loops in a row that are small enough to be peeled, each of which uses what the one before has left.
    pub(super) fn successive_loops(&mut self, (): ()) -> Option<Node> {
        if TRIPS > self.most_trips() {
            return None;
        }
        self.scoped(|this| {
            let first = this.leaf(INT);
            let (mut before, declaration) = this.initialized(INT, first);
            let mut statements = vec![declaration];
            for _ in 0..this.pick(&[2, 2, 3]) {
                let least = this.pick(&[0, 0, 1]);
                let end = this.ranged(INT, least).node;
                let [counter, limit, total] = [(); 3].map(|()| this.declare(INT, true));
                let counting = Counting {
                    counter,
                    setup: format!("push 0, dup, {}, {}, _, {}", counter.store(), total.store(), limit.store()),
                    operands: vec![end],
                    limit: limit.load(),
                    comparison: Lt,
                    step: 1,
                    needs_fuel: false,
                    trips: 9,
                };
                let text = format!("{}, {}, iadd, push 31, imul, {}", total.load(), before.load(), total.store());
                statements.push(this.scoped(|this| this.counted(counting, |this| this.statement_of(text, Vec::new()))));
                before = total;
            }
            statements.push(this.observe_local(before));
            Some(Node::sequence(statements))
        })
    }

    /// A loop with a second way round, which moves the counter by another step, or leaves out its test.
    pub(super) fn forked_loop(&mut self, (): ()) -> Option<Node> {
        self.fuelled(|this, spend| {
            let (span, setup) = this.span();
            let Span { counter, limit, step, comparison, .. } = span;
            let (skips_test, fuel) = (this.chance(50), this.counter());
            let other_step = if skips_test { step } else { this.pick(&[-3 * step, -step, 0, 3 * step]) };
            let fork = format!("{fuel}, push 1, iand, ifeq .on, {}, goto .top, .on:", counter.increment(other_step));
            let test = format!("{}{} .left", types::comparison(counter.of), suffix(comparison.negated()));
            let test = format!("{}, {}, {test}", counter.load(), limit.load());
            let [first, second] = if skips_test { [fork, test] } else { [test, fork] };
            let text =
                format!("_, .top:, {spend}, _, {first}, {second}, {}, goto .top, .left:, _", counter.increment(step));
            (text, vec![setup, this.counter_probes(&span), this.counter_probes(&span)])
        })
    }
}
