//! Conditional branches, switches and returns.

use std::cmp::Ordering;

use brolga_classfile::{Condition, Kind, Switch};
use brolga_runtime::execution::schedule::{self, Event};
use brolga_runtime::method_area::code_cache::Reason;

use super::analysis::MAX_TRIPS;
use super::paths::Path;
use super::{Builder, Frame};
use crate::ir::{Comparison, Control, Edge, Op, Test, Value};

/// A branch that has run less often than this says too little about where it does not go.
const MIN_SAMPLES: u32 = 20;

const SWITCHES_WHOLE_AFTER: u32 = 3;
/// An allocation may be moved to a side of a branch that has a smaller share.
const UNUSUAL: f32 = 0.7;

impl Builder<'_> {
    /// Moves to a new block that the current one leads to, and returns the edge.
    fn open_successor(&mut self, from: crate::ir::BlockId, probability: f32) -> Edge {
        let frequency = self.graph()[from].frequency * probability;
        let block = self.graph().add_block(frequency);
        self.emitter.enter(block, from);
        Edge::new(block, &[], probability)
    }

    /// Splits the current path into the one on which the test holds and the one on which it fails.
    pub(super) fn fork(&mut self, test: Test, probability: f32) -> [Option<Path>; 2] {
        if let Some(holds) = self.emitter.outcome(test) {
            return [holds, !holds].map(|is_taken| is_taken.then(|| self.path()));
        }
        let (from, probability) = (self.emitter.block, probability.clamp(0.0001, 0.9999));
        let [(holds, first), (fails, second)] =
            [(test, probability), (!test, 1.0 - probability)].map(|(test, probability)| {
                let edge = self.open_successor(from, probability);
                self.emitter.assume(test);
                (edge, self.path())
            });
        self.graph()[from].branch(test, holds, fails);
        [Some(first), Some(second)]
    }

    /// Runs `action` only where the test holds, and goes on where both paths meet.
    pub(super) fn when(
        &mut self,
        test: Test,
        probability: f32,
        action: impl FnOnce(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let [holds, fails] = self.fork(test, probability);
        let done = self.along(holds, action);
        self.merge(fails.into_iter().chain(done).collect())
    }

    /// Runs `action` on a path that has been set aside, and sets it aside again.
    pub(super) fn along(&mut self, path: Option<Path>, action: impl FnOnce(&mut Self) -> Option<()>) -> Option<Path> {
        self.resume(path?);
        action(self)?;
        Some(self.path())
    }

    /// Pushes a value on a path that has been set aside.
    pub(super) fn push_along(&mut self, path: Option<Path>, value: Value) -> Option<Path> {
        self.resume(path?);
        self.push(value);
        Some(self.path())
    }

    fn test(&mut self, condition: Condition, left: Value, right: Value) -> Test {
        let node = &self.emitter.graph[left];
        let (mut a, mut b, mut holds_if_unordered) = (left, right, false);
        if let (Op::ThreeWay(unordered), Some(0)) = (node.op, self.emitter.graph.as_integer(right)) {
            fired!("builder/branch on a three-way comparison");
            (a, b) = (node.args[0], node.args[1]);
            holds_if_unordered = condition.holds(unordered.cmp(&0));
        }
        let is_float = self.emitter.graph[a].kind.is_float();
        // Every comparison fails on NaN, so a condition that holds on it is the negation of one.
        let is_negated = match condition {
            Condition::Eq | Condition::Ne => condition == Condition::Ne,
            _ if is_float => holds_if_unordered,
            _ => condition.holds(Ordering::Equal),
        };
        let test = match if is_negated { condition.negated() } else { condition } {
            Condition::Eq | Condition::Ne => self.emitter.compare(Comparison::Eq, a, b),
            Condition::Lt => self.emitter.compare(Comparison::Lt, a, b),
            Condition::Gt => self.emitter.compare(Comparison::Lt, b, a),
            Condition::Le => self.emitter.compare(Comparison::Le, a, b),
            Condition::Ge => self.emitter.compare(Comparison::Le, b, a),
        };
        if is_negated { !test } else { test }
    }

    /// The share of each successor of the current instruction. One that can be left out has none.
    fn shares(&mut self) -> Vec<f32> {
        let counts = self.counts();
        let total: f32 = counts.iter().sum();
        // A large switch would otherwise cost a compilation for each case that turns up.
        let prunes = self.trusts_profile() && (counts.len() == 2 || self.invalidations < SWITCHES_WHOLE_AFTER);
        let prior = if prunes && total >= MIN_SAMPLES as f32 { 0.0 } else { 0.5 };
        counts.iter().map(|&count| (count + prior) / (total + prior * counts.len() as f32)).collect()
    }

    fn successor(&self, index: usize) -> usize {
        self.top().analysis.flow.blocks[self.top().block].successors[index]
    }

    pub(super) fn branch(&mut self, condition: Condition, left: Value, right: Value) -> Option<()> {
        let test = self.test(condition, left, right);
        let shares = match self.emitter.outcome(test) {
            Some(holds) => [holds, !holds].map(f32::from).into(),
            None => self.shares(),
        };
        if self.emitter.outcome(test).is_none() && shares.contains(&0.0) {
            schedule::note(Event::Optimized("speculation"));
            fired!("builder/branch never taken");
            self.guard(if shares[0] == 0.0 { !test } else { test }, Reason::Unexpected)?;
        }
        // Frequencies must add up again after a loop whose count of iterations has been capped.
        let least = |index: usize| {
            if self.top().analysis.leaves_loop(self.top().block, self.successor(index)) { 1.0 / MAX_TRIPS } else { 0.0 }
        };
        let probability = shares[0].clamp(least(0), 1.0 - least(1));
        let is_open = self.emitter.outcome(test).is_none();
        let may_sink = is_open && self.holds_new_object();
        for (index, path) in self.fork(test, probability).into_iter().enumerate() {
            self.along(path, |this| {
                if may_sink && shares[index] < UNUSUAL {
                    fired!("builder/checkpoint for sinking");
                    this.with_exit(Op::Checkpoint, &[], Kind::Void);
                }
                this.count_successor(index, is_open);
                this.jump(index)
            });
        }
        None
    }

    fn holds_new_object(&self) -> bool {
        let mut slots = self.activations.iter().flat_map(|activation| &activation.frame.slots[..activation.top_before]);
        slots.any(|&value| matches!(self.emitter.graph[self.likely_origin(value)].op, Op::Allocate(_) | Op::Box(_)))
    }

    /// Goes to one of the successors of the current block of bytecode.
    pub(super) fn jump(&mut self, index: usize) -> Option<()> {
        self.go_to(self.successor(index));
        None
    }

    pub(super) fn switch(&mut self, switch: Switch, value: Value) -> Option<()> {
        let default = switch.len();
        if let Some(key) = self.emitter.stamp(value).single_value() {
            fired!("builder/switch on a constant");
            let index = switch.cases().position(|(case, _)| i64::from(case) == key).unwrap_or(default);
            self.count_successor(index, false);
            return self.jump(index);
        }
        let shares = self.shares();
        // Cases with one target share a block, and so do those that have never been taken.
        let mut groups: Vec<(Option<usize>, f32)> = Vec::new();
        let mut group_of = Vec::new();
        let is_taken = |target| (0..=default).any(|index| shares[index] > 0.0 && self.successor(index) == target);
        for (index, share) in shares.iter().enumerate() {
            let target = Some(self.successor(index)).filter(|&target| *share > 0.0 || is_taken(target));
            let group = groups.iter().position(|&(other, _)| other == target).unwrap_or(groups.len());
            groups.resize(groups.len().max(group + 1), (target, 0.0));
            groups[group].1 += share;
            group_of.push(group);
        }
        let (from, start) = (self.emitter.block, self.path());
        let mut edges = Vec::new();
        for (group, &(target, share)) in groups.iter().enumerate() {
            self.resume(start.clone());
            edges.push(self.open_successor(from, share));
            match target {
                Some(target) => {
                    // The first case of a group is counted for all of them.
                    self.count_successor(group_of.iter().position(|&it| it == group)?, true);
                    self.go_to(target);
                }
                None => {
                    fired!("builder/case never taken");
                    let reason = self.located(Reason::Unexpected);
                    self.deoptimize::<()>(reason);
                }
            }
        }
        let cases: Vec<_> =
            switch.cases().enumerate().filter(|&(index, _)| group_of[index] != group_of[default]).collect();
        let block = &mut self.graph()[from];
        block.control = Control::Switch(cases.iter().map(|&(_, (key, _))| key).collect());
        block.operand = Some(value);
        let indices = cases.iter().map(|&(index, _)| index).chain([default]);
        block.edges =
            indices.map(|index| Edge { probability: shares[index], ..edges[group_of[index]].clone() }).collect();
        None
    }

    pub(super) fn complete_normally(&mut self, kind: Kind) -> Option<()> {
        let result = if kind == Kind::Void {
            None
        } else {
            let value = self.pop(kind);
            Some(self.emitter.narrow(value, self.method().result))
        };
        if self.method().is_synchronized() {
            fired!("builder/synchronized method");
            self.with_exit(Op::Unlock, &[self.top().monitor], Kind::Void);
        }
        // The library relies on a `@Stable` field that a constructor sets being published as a final one is.
        let is_frozen = |field: &brolga_runtime::Field| {
            !field.is_static() && (field.is_stable || field.access.contains(brolga_classfile::Access::FINAL))
        };
        if self.method().is_constructor() && self.method().class().fields.iter().any(is_frozen) {
            fired!("builder/fence after a constructor");
            self.emit(Op::Fence(crate::ir::Fence::Publish), &[], Kind::Void);
        }
        if self.activations.len() == 1 {
            let block = &mut self.emitter.graph[self.emitter.block];
            (block.control, block.operand) = (Control::Return, result);
        } else {
            let path = self.path_with(Frame { slots: vec![result.unwrap_or(Value::DEAD)], top: 1 });
            self.top_mut().returns.push(path);
        }
        None
    }
}
