//! Recognises a rotated loop whose `int` counter moves by a constant step towards a limit that does not change.
//!
//! ```text
//! preheader:  Jump header(initial)
//! header(i):  …                                          do { … } while ((i += step) < limit);
//! latch:      next = Add i, step
//!             Branch (Lt next, limit) header(next), out
//! ```
//!
//! A basic *induction variable* is a parameter of the header to which the only back edge passes itself plus a constant. The
//! *counter* is the one whose next value the latch compares with an invariant. The graph has only `Lt`, so there are four forms:
//!
//! | Goes round while | The comparison | The back edge is taken if it | Step |
//! |---|---|---|---|
//! | `next < limit` | `Lt next, limit` | holds | positive |
//! | `next <= limit` | `Lt limit, next` | fails | positive |
//! | `next > limit` | `Lt limit, next` | holds | negative |
//! | `next >= limit` | `Lt next, limit` | fails | negative |
//!
//! A derived induction variable, such as `2 * i + k`, is not listed. [`CountedLoop::growth`] finds its step on demand.
//!
//! Being counted does not mean that the loop has no other exits, or that its counter cannot overflow. Each pass that relies
//! on either has to see to it.
//!
//! [`counter_range`] is separate. The simplifier uses it for loops that have not been rotated.

use brolga_classfile::Kind;

use super::hoisting::runs_in_every_iteration;
use crate::ir::{
    Binary, Block, BlockId, Cfg, Comparison, Control, Edge, Graph, Location, Loop, Op, Stamp, Test, Value, Values,
};

/// Keeps the products of coefficients and `int`s far from overflowing a `long`.
const MAX_COEFFICIENT: i64 = 1 << 20;

/// A parameter of a loop's header that grows by a constant.
#[derive(Clone, Copy)]
pub struct Induction {
    pub param: Value,
    pub initial: Value,
    pub step: i64,
}

/// The body runs once, and again for as long as the next value of the counter has not passed the bound.
pub struct CountedLoop<'a> {
    pub found: &'a Loop,
    pub preheader: BlockId,
    pub counter: Induction,
    pub inductions: Vec<Induction>,
    pub limit: Value,
    pub is_inclusive: bool,
}

impl<'a> CountedLoop<'a> {
    pub fn of(graph: &Graph, found: &'a Loop) -> Option<Self> {
        CountedLoop::of_kind(graph, found, Kind::Int)
    }

    /// The methods that compute in the preheader are only for `int`s.
    pub fn of_kind(graph: &Graph, found: &'a Loop, kind: Kind) -> Option<Self> {
        let (preheader, &[(latch, back)]) = (found.preheader(graph)?, &found.back_edges[..]) else { return None };
        let latch = &graph[latch];
        if latch.control != Control::Branch || found.contains(latch.edges[1 - back].target) {
            return None;
        }
        let induction = |(position, &param): (usize, &Value)| {
            let next = latch.edges[back].args[position];
            let is_modest =
                |step: &i64| graph[param].kind == kind && (1..MAX_COEFFICIENT).contains(&step.saturating_abs());
            let step = step_of(graph, found.back_edges[0], position).filter(is_modest)?;
            Some((next, Induction { param, initial: graph[preheader].edges[0].args[position], step }))
        };
        let (nexts, inductions): (Vec<_>, Vec<_>) =
            graph[found.header].params.iter().enumerate().filter_map(induction).unzip();
        let [left, right] = graph.operands(latch.operand?, Op::Compare(Comparison::Lt))?;
        let (next, limit) = if nexts.contains(&left) { (left, right) } else { (right, left) };
        let counter = inductions[nexts.iter().position(|&other| other == next)?];
        let goes_up = (next == left) == (back == 0);
        let is_counted = found.is_invariant(graph, limit) && goes_up == (counter.step > 0);
        is_counted.then_some(CountedLoop { found, preheader, counter, inductions, limit, is_inclusive: back == 1 })
    }

    pub fn induction(&self, param: Value) -> Option<Induction> {
        self.inductions.iter().copied().find(|induction| induction.param == param)
    }

    /// The most iterations that the ranges of the start and the limit allow, unless the counter overflows.
    pub fn most_trips(&self, graph: &Graph) -> f32 {
        let (first, limit, step) = (graph[self.counter.initial].stamp, graph[self.limit].stamp, self.counter.step);
        let distance = if step > 0 { limit.max.saturating_sub(first.min) } else { first.max.saturating_sub(limit.min) };
        (distance / step.abs()) as f32 + 1.0
    }

    /// Makes the latch compare with `end`, and the block after it with the loop's own limit. If the loop is not over by
    /// that, which is expected in that share of the cases, it goes to a new block. Returns what the back edge passes, and
    /// that block.
    pub fn stop_at(&self, graph: &mut Graph, end: Value, goes_on: f32) -> (Values, BlockId) {
        let ((latch, back), entries) = (self.found.back_edges[0], graph[self.preheader].frequency);
        let [after, unfinished] = [entries, entries * goes_on].map(|frequency| graph.add_block(frequency));
        let own_test = graph[graph[latch].operand.expect("a latch branches")].clone();
        let operands: Values = own_test.args.iter().map(|&arg| if arg == self.limit { end } else { arg }).collect();
        graph[latch].operand = Some(graph.push(latch, own_test.op, &operands, Kind::Int));
        let (nexts, way_out) = (graph[latch].edges[back].args.clone(), graph[latch].edges[1 - back].clone());
        graph[latch].edges[1 - back] = Edge::new(after, &[], way_out.probability);
        let test = Test { condition: graph.append(after, own_test), expected: back == 0 };
        graph[after].branch(test, Edge::new(unfinished, &[], goes_on), Edge { probability: 1.0 - goes_on, ..way_out });
        (nexts, unfinished)
    }

    /// Appends `long` arithmetic to the preheader.
    pub fn compute(&self, graph: &mut Graph, op: Binary, left: Value, right: Value) -> Value {
        graph.push(self.preheader, Op::Binary(op), &[left, right], Kind::Long)
    }

    pub fn compute_with(&self, graph: &mut Graph, op: Binary, left: Value, right: i64) -> Value {
        let right = graph.integer(Kind::Long, right);
        self.compute(graph, op, left, right)
    }

    pub fn widen(&self, graph: &mut Graph, value: Value) -> Value {
        graph.push(self.preheader, Op::Convert(Kind::Long), &[value], Kind::Long)
    }

    /// The furthest value of the counter that goes round again, as a `long`.
    pub fn bound(&self, graph: &mut Graph) -> Value {
        let limit = self.widen(graph, self.limit);
        self.compute_with(graph, Binary::Add, limit, if self.is_inclusive { 0 } else { -self.counter.step.signum() })
    }

    /// How often the back edge is taken if the loop runs to its end and the counter does not overflow, as a `long`.
    pub fn back_edges_taken(&self, graph: &mut Graph) -> Value {
        let (bound, initial) = (self.bound(graph), self.widen(graph, self.counter.initial));
        let [from, to] = if self.counter.step > 0 { [initial, bound] } else { [bound, initial] };
        let distance = self.compute(graph, Binary::Sub, to, from);
        let distance = self.compute_with(graph, Binary::Max, distance, 0);
        self.compute_with(graph, Binary::Div, distance, self.counter.step.abs())
    }

    /// How much an `int` grows in each iteration, if it is a sum of induction variables and invariants.
    pub fn growth(&self, graph: &Graph, value: Value) -> Option<i64> {
        self.growth_within(graph, value, 6)
    }

    fn growth_within(&self, graph: &Graph, value: Value, depth: u32) -> Option<i64> {
        if self.found.is_invariant(graph, value) {
            return Some(0);
        }
        let (node, depth) = (&graph[value], depth.checked_sub(1)?);
        let of = |index: usize| self.growth_within(graph, node.args[index], depth);
        let growth = match node.op {
            Op::Parameter => self.induction(value)?.step,
            Op::Binary(Binary::Add) => of(0)? + of(1)?,
            Op::Binary(Binary::Sub) => {
                fired!("induction/difference");
                of(0)? - of(1)?
            }
            Op::Binary(Binary::Mul) => {
                fired!("induction/product");
                of(0)? * graph.as_integer(node.args[1])?
            }
            Op::Binary(Binary::Shl) => {
                fired!("induction/shift");
                of(0)? << (graph.as_integer(node.args[1])? & 31)
            }
            _ => return None,
        };
        (growth.abs() < MAX_COEFFICIENT).then_some(growth)
    }

    /// Computes in the preheader what a value that has a [`Self::growth`] is in the first iteration.
    pub fn first_value(&self, graph: &mut Graph, value: Value) -> Value {
        if let Some(induction) = self.induction(value) {
            return induction.initial;
        }
        if self.found.is_invariant(graph, value) {
            return value;
        }
        let args = [0, 1].map(|index| self.first_value(graph, graph[value].args[index]));
        graph.push(self.preheader, graph[value].op, &args, Kind::Int)
    }
}

/// The range of a header's parameter that moves by a constant step, in a loop that tests it at the top against a limit
/// which keeps it from wrapping around. It starts within `initial`.
pub fn counter_range(graph: &Graph, cfg: &Cfg, found: &Loop, position: usize, initial: Stamp) -> Option<Stamp> {
    let param = graph[found.header].params[position];
    let mut steps = found.back_edges.iter().map(|&edge| step_of(graph, edge, position));
    let step = steps.next()?.filter(|&step| steps.all(|other| other == Some(step)))?;
    let any = Stamp::of(graph[param].kind);
    let bound_by = |block: &Block| {
        let [left, right] =
            graph.operands(block.operand.filter(|_| block.control == Control::Branch)?, Op::Compare(Comparison::Lt))?;
        let stays = [0, 1].map(|index| found.contains(block.edges[index].target));
        let (limit, strictly) = (graph[if left == param { right } else { left }].stamp, i64::from(stays[0]));
        let leaves_loop = stays[0] != stays[1];
        let tests_param = (left == param) != (right == param);
        let moves_towards_limit = (step > 0) == ((left == param) == stays[0]);
        if !leaves_loop || !tests_param || !moves_towards_limit {
            return None;
        }
        let range = match step > 0 {
            true => {
                fired!("range/rising counter");
                Stamp::range(initial.min, limit.max.checked_add(step - strictly)?.max(initial.max))
            }
            false => {
                fired!("range/falling counter");
                Stamp::range(limit.min.checked_add(step + strictly)?.min(initial.min), initial.max)
            }
        };
        // A range that does not fit the kind means that the counter may wrap around.
        range.is_within(any).then_some(range)
    };
    let mut tests = found.blocks.iter().filter(|&&block| runs_in_every_iteration(cfg, found, block));
    tests.find_map(|&block| bound_by(&graph[block]))
}

/// The index, if the node reads or writes an element.
pub fn element_index(graph: &Graph, node: Value) -> Option<Value> {
    matches!(graph[node].op.access()?.location, Location::Element(_)).then(|| graph[node].args[1])
}

/// The constant by which a back edge moves one of the header's parameters.
pub fn step_of(graph: &Graph, (latch, edge): (BlockId, usize), position: usize) -> Option<i64> {
    let edge = &graph[latch].edges[edge];
    let [base, step] = graph.operands(edge.args[position], Op::Binary(Binary::Add))?;
    graph.as_integer(step).filter(|_| base == graph[edge.target].params[position])
}
