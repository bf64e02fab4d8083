//! How each parameter of the outermost header gets from one iteration to the next, which decides how lanes can have it
//! before the earlier ones are done.

use brolga_classfile::Kind;
use hashbrown::{HashMap, HashSet};

use super::Obstacle;
use super::nest::Nest;
use crate::ir::{Binary, Op, Value};
use crate::passes::step_of;
use crate::vector::obstacle;

/// A value that changes in a greater share of the iterations is not worth speculating on.
const MAX_CHANGES: f32 = 0.08;

pub enum Recurrence {
    /// It grows by a constant, so each lane computes its own.
    Induction { step: i64 },
    /// It accumulates with an operation whose order does not matter, and is used for nothing else. Each lane keeps a
    /// total of its own, and they are combined at the end.
    Reduction(Binary),
    /// A floating-point sum or product. The lanes compute its terms, which are then applied in the loop's order. These
    /// are its values, of which the nodes are the steps.
    Ordered(HashSet<Value>),
    /// It seldom changes, as a running maximum does: in this share of the iterations. All lanes take it as it was, and
    /// only those up to the first that changes it count (Baghsorkhi and others, "FlexVec", 2016).
    Steady(f32),
}

pub struct Carried {
    pub param: Value,
    /// What the back edge gives it.
    pub next: Value,
    pub recurrence: Recurrence,
}

pub fn classify(nest: &Nest) -> Result<Vec<Carried>, Obstacle> {
    let (graph, (latch, back)) = (nest.graph, nest.regions[0].latch());
    let mut all = Vec::new();
    for (position, &param) in graph[nest.outermost().header].params.iter().enumerate() {
        let next = graph[latch].edges[back].args[position];
        let recurrence = if let Some(step) = step_of(graph, (latch, back), position) {
            Recurrence::Induction { step }
        } else if let Some(accumulation) = as_accumulation(nest, param, next) {
            accumulation
        } else {
            let share = changes(nest, param, next, &mut HashSet::new()) / graph[latch].frequency;
            if share > MAX_CHANGES || graph[param].kind == Kind::Reference {
                return Err(obstacle::CARRIED_VALUE);
            }
            Recurrence::Steady(share)
        };
        all.push(Carried { param, next, recurrence });
    }
    Ok(all)
}

/// How often `value` is something other than the parameter.
fn changes(nest: &Nest, param: Value, value: Value, seen: &mut HashSet<Value>) -> f32 {
    let is_join = |value: Value| {
        let block = nest.graph[value].block;
        nest.graph[value].op == Op::Parameter && nest.contains(block) && block != nest.outermost().header
    };
    if !is_join(value) {
        return f32::INFINITY;
    }
    let mut total = 0.0;
    for (arg, frequency) in nest.arguments_of(value).filter(|&(arg, _)| arg != param) {
        if !is_join(arg) {
            total += frequency;
        } else if seen.insert(arg) {
            total += changes(nest, param, arg, seen).min(frequency);
        }
    }
    total
}

/// The parameter, and all in the nest that is computed from it.
fn dependents(nest: &Nest, param: Value) -> HashSet<Value> {
    let (graph, mut chain, mut known) = (nest.graph, HashSet::from([param]), 0);
    while std::mem::replace(&mut known, chain.len()) < chain.len() {
        for &block in &nest.blocks {
            for &node in &graph[block].nodes {
                if graph[node].args.iter().any(|arg| chain.contains(arg)) {
                    chain.insert(node);
                }
            }
            for edge in nest.edges(block) {
                for (arg, &param) in edge.args.iter().zip(&graph[edge.target].params) {
                    if chain.contains(arg) {
                        chain.insert(param);
                    }
                }
            }
        }
    }
    chain
}

fn as_accumulation(nest: &Nest, param: Value, next: Value) -> Option<Recurrence> {
    use Binary::*;
    let (graph, chain, mut ops) = (nest.graph, dependents(nest, param), Vec::new());
    for &value in chain.iter().filter(|&&value| value != param) {
        let node = &graph[value];
        let operands = Vec::from_iter(node.args.iter().map(|arg| chain.contains(arg)));
        match (node.op, &operands[..]) {
            (Op::Parameter, _) if node.block == nest.outermost().header => return None,
            (Op::Parameter, _) if nest.arguments_of(value).all(|(arg, _)| chain.contains(&arg)) => {}
            (Op::Select, [false, true, true]) => {}
            (Op::Binary(Sub), [true, false]) => ops.push(Add),
            (Op::Binary(op @ (Add | Mul | And | Or | Xor | Min | Max)), [true, false] | [false, true]) => ops.push(op),
            _ => return None,
        }
    }
    let is_tested = nest.blocks.iter().filter_map(|&block| graph[block].operand).any(|it| chain.contains(&it));
    let op = *ops.first().filter(|_| chain.contains(&next) && !is_tested)?;
    if matches!(graph[param].kind, Kind::Float | Kind::Double) && ops.iter().all(|op| matches!(op, Add | Mul)) {
        return takes_every_step(nest, param, &chain).then_some(Recurrence::Ordered(chain));
    }
    ops.iter().all(|&other| other == op).then_some(Recurrence::Reduction(op))
}

/// Whether each step that runs, which is at most once, builds on the last one and is kept.
fn takes_every_step(nest: &Nest, param: Value, chain: &HashSet<Value>) -> bool {
    let graph = nest.graph;
    let mut at_start = HashMap::<_, _>::from_iter([(nest.outermost().header, param)]);
    for &block in &nest.blocks {
        let mut current = at_start[&block];
        for &node in graph[block].nodes.iter().filter(|&node| chain.contains(node)) {
            if !graph[node].args.contains(&current) || graph[node].op == Op::Select || nest.is_in_inner_loop(node) {
                return false;
            }
            current = node;
        }
        for edge in nest.edges(block) {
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
