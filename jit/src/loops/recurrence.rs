//! Classifies the values that a loop carries from one iteration to the next, which are the parameters of its header.
//! The class decides how an iteration can run before the earlier ones are done. Below, a lane stands for a chunk of a
//! task too.
//!
//! The first of these that fits is taken. If none does, the loop has to run in order.
//!
//! | Class | Example | Test |
//! |---|---|---|
//! | Induction | `i += 2` | The back edge passes the parameter plus a constant. |
//! | Latest | `last = a[i]` | It is a number, and the body does not use it. |
//! | Reduction | `count += a[i]` | Its chain has one operation, which is associative and commutative. |
//! | Ordered | `h = 31 * h + a[i]` | Its chain mixes operations or rounds, and has no `min` or `max`. |
//! | Steady | `if (a[i] < least) least = a[i]` | It is a number that the profile shows seldom to change. |
//!
//! A parameter's *chain* is all that the body computes from it. For a reduction, ordered or not, the chain may have
//! only *steps*, which combine one value of the chain with a *term* from outside it, and merges of its own values. No
//! branch, guard, store or other parameter of the header may use it. So the terms can be computed without knowing the
//! running total.
//!
//! Uses in frame states and on side exits do not count, because the transformed copy has neither.

use brolga_classfile::Kind;
use hashbrown::{HashMap, HashSet};

use super::{Body, Obstacle, obstacle};
use crate::ir::{Binary, Op, Value};
use crate::passes::step_of;

pub enum Recurrence {
    /// It grows by a constant, so each lane computes its own.
    Induction { step: i64 },
    /// It accumulates with an operation whose order does not matter, and is used for nothing else. Each lane keeps a
    /// total of its own, and they are combined at the end.
    Reduction(Binary),
    /// An in-order reduction, such as a floating-point sum or a hash. The lanes compute its terms, which are then
    /// applied in the loop's order. This is its chain, of which the nodes are the steps.
    Ordered(HashSet<Value>),
    /// Each iteration sets it, and none uses it, as with the last index that an iterator has given. The last lane has it.
    Latest,
    /// A conditional update that is rare, as that of a running maximum is: it happens in this share of the iterations.
    /// All lanes speculate that the value stays as it was, and only those up to the first that changes it count
    /// (Baghsorkhi and others, "FlexVec", 2016).
    Steady(f32),
}

pub struct Carried {
    pub param: Value,
    /// What the back edge gives it.
    pub next: Value,
    pub recurrence: Recurrence,
}

/// `max_changes` is the greatest share of the iterations in which a steady value may change.
pub fn classify(body: &Body, max_changes: f32) -> Result<Vec<Carried>, Obstacle> {
    let (graph, (latch, back)) = (body.graph, body.found.back_edges[0]);
    let mut all = Vec::new();
    for (position, &param) in graph[body.found.header].params.iter().enumerate() {
        let next = graph[latch].edges[back].args[position];
        let recurrence = if let Some(step) = step_of(graph, (latch, back), position) {
            Recurrence::Induction { step }
        } else if graph[param].kind != Kind::Reference && !is_used(body, param) {
            Recurrence::Latest
        } else if let Some(accumulation) = as_accumulation(body, param, next) {
            accumulation
        } else {
            let share = changes(body, param, next, &mut HashSet::new()) / graph[latch].frequency;
            if share > max_changes || graph[param].kind == Kind::Reference {
                return Err(obstacle::CARRIED_VALUE);
            }
            Recurrence::Steady(share)
        };
        all.push(Carried { param, next, recurrence });
    }
    Ok(all)
}

/// Frame states and side exits aside.
fn is_used(body: &Body, param: Value) -> bool {
    body.blocks.iter().any(|&block| body.uses_in(block).any(|used| used == param))
}

/// How often `value` is something other than the parameter: the frequency of the edges that bring another value to the
/// joins that it comes through. It is infinite if `value` is no join's parameter.
fn changes(body: &Body, param: Value, value: Value, seen: &mut HashSet<Value>) -> f32 {
    let is_join = |value: Value| {
        let block = body.graph[value].block;
        body.graph[value].op == Op::Parameter && body.contains(block) && block != body.found.header
    };
    if !is_join(value) {
        return f32::INFINITY;
    }
    let mut total = 0.0;
    for (arg, frequency) in body.arguments_of(value).filter(|&(arg, _)| arg != param) {
        if !is_join(arg) {
            total += frequency;
        } else if seen.insert(arg) {
            // No more changes can come by an edge than the edge is taken.
            total += changes(body, param, arg, seen).min(frequency);
        }
    }
    total
}

/// The parameter's chain: itself, and all in the body that is computed from it.
pub fn dependents(body: &Body, param: Value) -> HashSet<Value> {
    let (graph, mut chain) = (body.graph, HashSet::from([param]));
    // A back edge may add a parameter whose uses have been passed, so this is repeated until nothing is added.
    loop {
        let known = chain.len();
        for &block in &body.blocks {
            for &node in &graph[block].nodes {
                if graph[node].args.iter().any(|arg| chain.contains(arg)) {
                    chain.insert(node);
                }
            }
            for edge in body.edges(block) {
                for (arg, &param) in edge.args.iter().zip(&graph[edge.target].params) {
                    if chain.contains(arg) {
                        chain.insert(param);
                    }
                }
            }
        }
        if chain.len() == known {
            return chain;
        }
    }
}

/// The reduction, ordered or not, that the parameter is.
fn as_accumulation(body: &Body, param: Value, next: Value) -> Option<Recurrence> {
    use Binary::*;
    let (graph, chain, mut ops) = (body.graph, dependents(body, param), Vec::new());
    for &value in chain.iter().filter(|&&value| value != param) {
        let node = &graph[value];
        let operands = Vec::from_iter(node.args.iter().map(|arg| chain.contains(arg)));
        match (node.op, &operands[..]) {
            // Another carried value would need the running total.
            (Op::Parameter, _) if node.block == body.found.header => return None,
            (Op::Parameter, _) if body.arguments_of(value).all(|(arg, _)| chain.contains(&arg)) => {}
            (Op::Select, [false, true, true]) => {}
            // Partial totals of a subtraction are combined by adding them.
            (Op::Binary(Sub), [true, false]) => ops.push(Add),
            (Op::Binary(op @ (Add | Mul | And | Or | Xor | Min | Max)), [true, false] | [false, true]) => ops.push(op),
            _ => return None,
        }
    }
    let is_tested = body.blocks.iter().filter_map(|&block| graph[block].operand).any(|it| chain.contains(&it));
    if is_tested || !chain.contains(&next) {
        return None;
    }
    let op = *ops.first()?;
    let rounds = graph[param].kind.is_float() && !matches!(op, Min | Max);
    if !rounds && ops.iter().all(|&other| other == op) {
        return Some(Recurrence::Reduction(op));
    }
    let is_ordered = !ops.iter().any(|op| matches!(op, Min | Max)) && takes_every_step(body, param, &chain);
    if is_ordered { Some(Recurrence::Ordered(chain)) } else { None }
}

/// Whether each step that runs builds on the last one and is kept. Only then is the result that of applying, in order,
/// the terms of the steps that have run. A select would drop a step that has run.
fn takes_every_step(body: &Body, param: Value, chain: &HashSet<Value>) -> bool {
    let graph = body.graph;
    // The chain's latest value at the start of each block, on which all edges into the block have to agree.
    let mut at_start = HashMap::<_, _>::from_iter([(body.found.header, param)]);
    for &block in &body.blocks {
        let mut current = at_start[&block];
        for &node in graph[block].nodes.iter().filter(|&node| chain.contains(node)) {
            if !graph[node].args.contains(&current) || graph[node].op == Op::Select {
                return false;
            }
            current = node;
        }
        for edge in body.edges(block) {
            let mut passed = current;
            for (&arg, &param) in
                edge.args.iter().zip(&graph[edge.target].params).filter(|(arg, _)| chain.contains(*arg))
            {
                if arg != current {
                    return false;
                }
                passed = param;
            }
            if *at_start.entry(edge.target).or_insert(passed) != passed {
                return false;
            }
        }
    }
    true
}
