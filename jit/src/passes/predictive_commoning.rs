//! Passes what one iteration stores to the next in a register, if that is going to load it.
//!
//! ```text
//! for (j = 1; …)                             last = a[0];
//!     a[j] = (a[j - 1] + b[j]) / 2;    =>    for (j = 1; …) a[j] = last = (last + b[j]) / 2;
//! ```
//!
//! Such a loop cannot be vectorised, and each iteration waits for the one before. The way through memory takes about as
//! long as the arithmetic. Relaxation, running sums, the tables of dynamic programming and `total[i] += x` are examples.
//!
//! The stores stay, so an exit finds memory as it should be. Every path round the loop has to store to the place, and
//! nothing else may. A guard before the loop shows that its other stores are to other objects.
//!
//! # Algorithm
//!
//! For each plain load of a number from an invariant object, in an innermost counted loop:
//!
//! 1. [`Flow::to`] finds the stores to that object. For an element, each store's index must equal the load's index of the
//!    next iteration. The indices are compared as [polynomials](Polynomial).
//! 2. [`Flow::comes_round`] checks that no path stores before the load, and that every path has stored by the back edge.
//! 3. [`Flow::load_before`] loads the first iteration's value in the preheader, behind any guards that this needs.
//! 4. [`Flow::carry`] gives the header a parameter, to which the back edge passes the value last stored. It replaces the load.
//!
//! Only a distance of one iteration is handled, and only from a store to a load: `a[j] = a[j - 2]` and
//! `b[j] = a[j] + a[j - 1]` stay as they are.
//!
//! Needs loops in rotated form. Comes after the vectoriser, which does better with a sum that is still in memory.
//! Only a *cursor*, the field in `buffer[this.position++]`, has its turn before the range checks are removed. In a register it
//! is an induction variable, so its checks go too. That is the pass `cursors`.

use std::collections::BTreeMap;

use brolga_classfile::Kind;
use hashbrown::HashMap;

use super::counted_loop::CountedLoop;
use super::hoisting::speculation_exit_before;
use crate::ir::{
    Access, Binary, BlockId, Cfg, Comparison, Constant, Graph, Location, Loop, Op, Order, Substitution, Value, Values,
    Variables, Writes,
};
use crate::loops::profiled_trips;
use crate::oracle::Oracle;

/// A shorter loop does not make up for what comes before it.
const MIN_TRIPS: f32 = 6.0;
/// Each takes a guard.
const MAX_ALIASES: usize = 3;
/// A larger index is not looked into.
const MAX_DEPTH: u32 = 6;
const MAX_TERMS: usize = 16;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    carry_loads(graph, |_, _, _| true)
}

pub fn run_for_cursors(graph: &mut Graph, _: &dyn Oracle) -> bool {
    carry_loads(graph, is_cursor)
}

/// Whether the node loads an `int` from a field, and the loop has a guard on that, or on a sum with it.
fn is_cursor(graph: &Graph, found: &Loop, load: Value) -> bool {
    fn has_term(graph: &Graph, value: Value, term: Value, depth: u32) -> bool {
        let is_open = matches!(graph[value].op, Op::Guard(_) | Op::Compare(_) | Op::Binary(Binary::Add | Binary::Sub));
        value == term
            || is_open && depth > 0 && graph[value].args.iter().any(|&arg| has_term(graph, arg, term, depth - 1))
    }
    let checks_it = |node: Value| matches!(graph[node].op, Op::Guard(_)) && has_term(graph, node, load, MAX_DEPTH);
    matches!(graph[load].op, Op::Load(Access { location: Location::Field(_), kind: Kind::Int, .. }))
        && found.nodes(graph).any(checks_it)
}

fn carry_loads(graph: &mut Graph, is_wanted: fn(&Graph, &Loop, Value) -> bool) -> bool {
    let (cfg, mut replaced) = (graph.normalize_loops(), Substitution::default());
    for found in cfg.loops().iter().filter(|found| found.is_innermost) {
        let Some(counted) = CountedLoop::of(graph, found).filter(|_| profiled_trips(graph, found) >= MIN_TRIPS) else {
            continue;
        };
        for load in Vec::from_iter(found.nodes(graph)) {
            if is_wanted(graph, found, load)
                && let Some(flow) = Flow::to(graph, &cfg, &counted, load)
                && let Some(first) = flow.load_before(graph, &counted)
            {
                replaced.insert(load, flow.carry(graph, &cfg, &counted, first));
            }
        }
    }
    let has_changed = !replaced.is_empty();
    replaced.apply_everywhere(graph, &cfg);
    has_changed
}

/// An `int` as a sum of products, each with its coefficient. Equal polynomials have equal values, overflow or not.
#[derive(PartialEq)]
struct Polynomial(BTreeMap<Values, i32>);

impl Polynomial {
    /// What the value is so many iterations later. `None` unless its factors are invariants and inductions.
    fn of(graph: &Graph, counted: &CountedLoop, value: Value, later: i64, depth: u32) -> Option<Polynomial> {
        let term = |factors: &[Value], coefficient: i64| (Values::from_slice(factors), coefficient as i32);
        let operand = |index: usize| Polynomial::of(graph, counted, graph[value].args[index], later, depth - 1);
        let terms = match graph[value].op {
            Op::Const(Constant::Int(constant)) => vec![term(&[], constant.into())],
            Op::Parameter if let Some(induction) = counted.induction(value) => {
                vec![term(&[value], 1), term(&[], later * induction.step)]
            }
            Op::Binary(Binary::Add) if depth > 0 => Vec::from_iter(operand(0)?.0.into_iter().chain(operand(1)?.0)),
            Op::Binary(Binary::Sub) if depth > 0 => {
                Vec::from_iter(operand(1)?.times(&[term(&[], -1)]).into_iter().chain(operand(0)?.0))
            }
            Op::Binary(Binary::Mul) if depth > 0 => operand(0)?.times(&Vec::from_iter(operand(1)?.0)),
            Op::Binary(Binary::Shl) if let (Some(distance), 1..) = (graph.as_integer(graph[value].args[1]), depth) => {
                operand(0)?.times(&[term(&[], 1 << (distance & 31))])
            }
            _ if counted.found.is_invariant(graph, value) => vec![term(&[value], 1)],
            _ => return None,
        };
        let mut sum = BTreeMap::<Values, i32>::new();
        for (factors, coefficient) in terms {
            let total = sum.entry(factors).or_default();
            *total = total.wrapping_add(coefficient);
        }
        sum.retain(|_, coefficient| *coefficient != 0);
        (sum.len() <= MAX_TERMS).then_some(Polynomial(sum))
    }

    fn times(&self, others: &[(Values, i32)]) -> Vec<(Values, i32)> {
        let mut products = Vec::new();
        for (ours, a) in &self.0 {
            for (theirs, b) in others {
                let mut factors = Values::from_iter(ours.iter().chain(theirs).copied());
                factors.sort_unstable();
                products.push((factors, a.wrapping_mul(*b)));
            }
        }
        products
    }
}

/// A load, and the stores of the iteration before that it gets its value from.
struct Flow {
    load: Value,
    access: Access,
    stores: Vec<Value>,
    /// The other objects whose elements of that kind, or that field, the loop stores to.
    possible_aliases: Vec<Value>,
}

impl Flow {
    fn to(graph: &Graph, cfg: &Cfg, counted: &CountedLoop, load: Value) -> Option<Flow> {
        let Op::Load(access) = graph[load].op else { return None };
        let (found, object) = (counted.found, graph[load].args[0]);
        let is_number = matches!(access.kind, Kind::Int | Kind::Long | Kind::Float | Kind::Double);
        if !is_number || access.order != Order::Plain || access.is_raw() || !found.is_invariant(graph, object) {
            return None;
        }
        let mut flow = Flow { load, access, stores: Vec::new(), possible_aliases: Vec::new() };
        for node in found.nodes(graph) {
            match graph[node].op.writes() {
                Writes::Nothing => {}
                Writes::Only(location) if location != access.location => {}
                _ if graph[node].op != Op::Store(access) => return None,
                _ if graph[node].args[0] == object => flow.stores.push(node),
                _ if !found.is_invariant(graph, graph[node].args[0]) => return None,
                _ if flow.possible_aliases.contains(&graph[node].args[0]) => {}
                _ => flow.possible_aliases.push(graph[node].args[0]),
            }
        }
        if flow.stores.is_empty() || flow.possible_aliases.len() > MAX_ALIASES {
            return None;
        }
        if access.address_operands() == 2 {
            let index = |node: Value, later| Polynomial::of(graph, counted, graph[node].args[1], later, MAX_DEPTH);
            let next = index(load, 1)?;
            if !flow.stores.iter().all(|&store| index(store, 0).as_ref() == Some(&next)) {
                return None;
            }
        }
        flow.comes_round(graph, cfg, counted).then_some(flow)
    }

    /// Whether no path has stored before the load, and every path has by the back edge.
    fn comes_round(&self, graph: &Graph, cfg: &Cfg, counted: &CountedLoop) -> bool {
        // Whether some path has stored by the end of a block, and whether all have.
        let mut at_end = HashMap::<BlockId, (bool, bool)>::new();
        for &block in &counted.found.blocks {
            let (mut some, mut all) = (false, block != counted.found.header);
            for (source, _) in cfg.predecessors(block).iter().filter(|_| block != counted.found.header) {
                // Only an irreducible cycle has a way into a block from a later one.
                let Some(&(some_before, all_before)) = at_end.get(source) else { return false };
                (some, all) = (some || some_before, all && all_before);
            }
            for node in &graph[block].nodes {
                if *node == self.load && some {
                    return false;
                }
                if self.stores.contains(node) {
                    (some, all) = (true, true);
                }
            }
            at_end.insert(block, (some, all));
        }
        at_end[&counted.found.back_edges[0].0].1
    }

    /// Loads the first iteration's value in the preheader. `None` if that needs guards, and there can be none.
    fn load_before(&self, graph: &mut Graph, counted: &CountedLoop) -> Option<Value> {
        let (preheader, object) = (counted.preheader, graph[self.load].args[0]);
        let is_safe = graph[self.load].guards.as_ref().is_some_and(|guards| guards.are_outside(graph, counted.found));
        let length = if is_safe { None } else { Some(self.length_before(graph, counted)?) };
        let exit = if is_safe && self.possible_aliases.is_empty() {
            None
        } else {
            Some(speculation_exit_before(graph, counted.found)?)
        };
        let mut operands = Values::from_slice(&[object]);
        if let Some(&index) = graph[self.load].args.get(1) {
            operands.push(counted.first_value(graph, index));
        }
        if let Some(exit) = exit {
            for &other in &self.possible_aliases {
                fired!("predictive-commoning/objects that have to differ");
                graph.push_guard(preheader, (Comparison::Eq, false), [object, other], exit);
            }
            if let Some(length) = length {
                fired!("predictive-commoning/load with checks of its own");
                // If the first index is out of range, the first iteration does not get past that, and any value will do.
                let zero = graph.int(0);
                graph.push_guard(preheader, (Comparison::Below, true), [zero, length], exit);
                let is_within =
                    graph.push(preheader, Op::Compare(Comparison::Below), &[operands[1], length], Kind::Int);
                operands[1] = graph.push(preheader, Op::Select, &[is_within, operands[1], zero], Kind::Int);
            }
        }
        Some(graph.push(preheader, Op::Load(self.access), &operands, self.access.kind))
    }

    /// The length that the load's own check compares its index with, if that has been read before the loop.
    fn length_before(&self, graph: &Graph, counted: &CountedLoop) -> Option<Value> {
        let (&[array, index], guards) = (&graph[self.load].args[..], graph[self.load].guards.as_ref()?) else {
            return None;
        };
        let mut inside = guards.checks.iter().filter(|&&check| !counted.found.is_invariant(graph, check));
        let (Some(&check), None) = (inside.next(), inside.next()) else { return None };
        let [checked, length] = graph.operands(graph[check].args[0], Op::Compare(Comparison::Below))?;
        let is_its_own = checked == index && graph.operands(length, Op::Length) == Some([array]);
        let is_all = guards.branch.is_none_or(|block| !counted.found.contains(block));
        (is_its_own && is_all && counted.found.is_invariant(graph, length)).then_some(length)
    }

    /// Gives the header a parameter for the value, and returns it.
    fn carry(&self, graph: &mut Graph, cfg: &Cfg, counted: &CountedLoop, first: Value) -> Value {
        fired!("predictive-commoning/load");
        let (mut variables, (latch, back)) = (Variables::new(cfg), counted.found.back_edges[0]);
        let mut in_latch = None;
        for &store in &self.stores {
            let (block, stored) = (graph[store].block, graph[store].args[self.access.address_operands()]);
            variables.assign((), block, stored);
            if block == latch {
                in_latch = Some(stored);
            }
        }
        let last = in_latch.unwrap_or_else(|| variables.at_start(graph, (), self.access.kind, latch));
        graph[counted.preheader].edges[0].args.push(first);
        graph[latch].edges[back].args.push(last);
        graph.add_param(counted.found.header, self.access.kind)
    }
}
