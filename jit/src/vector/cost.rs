//! Estimates, in cycles, of what a loop takes as scalar code and as a routine.
//!
//! They are sums of throughputs, weighted by the profile, for a core that issues about four instructions a cycle. A
//! floating-point sum is also bound by its latency, and a branch costs what it is mispredicted. They only have to tell a
//! clear gain from a loss.
//!
//! ```text
//! an iteration of scalar code = max(its blocks' throughput, its longest recurrence) + its inner loops
//! a group                     = max(its instructions' throughput, lanes * steps of an in-order reduction * their latency)
//! a run of a routine          = the call + the whole groups + the remainder
//! ```
//!
//! The remainder is done by last groups, by the ordinary loop, or by both. A routine is costed on its finished vector
//! form, so gathers, masks and run-time checks count as what they have turned into.

use brolga_classfile::Kind;
use hashbrown::HashMap;

use super::Target;
use super::form::{self, Program, Stage};
use super::translation::Layout;
use crate::ir::{Binary, BlockId, Graph, Leaf, Loop, Op, Unary, Value};

const MISPREDICTION: f32 = 15.0;
/// Of a floating-point sum or product.
const LATENCY: f32 = 3.0;
/// From a floating-point store to a load of the same place.
const FORWARDING: f32 = 6.0;
/// Passing arguments, saving registers, and the loops around the groups ending at unforeseen times.
const CALL: f32 = 15.0;

fn of_node(graph: &Graph, value: Value) -> f32 {
    let node = &graph[value];
    match node.op {
        Op::Binary(Binary::Div | Binary::Rem) => match node.kind {
            Kind::Float | Kind::Double => 4.0,
            _ if graph.as_integer(node.args[1]).is_some() => 1.5,
            Kind::Int => 6.0,
            _ => 9.0,
        },
        Op::Binary(Binary::Min | Binary::Max) if node.kind.is_float() => 2.0,
        Op::Unary(Unary::Sqrt) if node.kind == Kind::Float => 4.5,
        Op::Unary(Unary::Sqrt) => 7.0,
        Op::Leaf(Leaf::Intrinsic(_)) => 22.0,
        Op::Load(_) | Op::Length | Op::ClassOf => 0.45,
        Op::Store(_) => 0.7,
        Op::Bits => 0.6 * node.args.len() as f32,
        Op::Convert(_) if graph[node.args[0]].kind.is_float() => 1.0,
        Op::LoopEntry | Op::Compare(_) => 0.1,
        _ if node.kind.is_float() => 0.45,
        _ => 0.3,
    }
}

fn of_block(graph: &Graph, found: &Loop, id: BlockId) -> f32 {
    let block = &graph[id];
    let stays = block.edges.len() == 2 && block.edges.iter().all(|edge| found.contains(edge.target));
    let rarer = if stays { block.edges[0].probability.min(block.edges[1].probability) } else { 0.0 };
    // Half of the branches that go both ways follow a pattern.
    block.nodes.iter().map(|&node| of_node(graph, node)).sum::<f32>() + 0.3 + rarer * MISPREDICTION / 2.0
}

/// The longest chain of floating-point operations from a parameter of the header round to itself.
fn recurrence_latency(graph: &Graph, found: &Loop) -> f32 {
    let (latch, back) = found.back_edges[0];
    let mut longest = 0.0f32;
    for (&param, &next) in graph[found.header].params.iter().zip(&graph[latch].edges[back].args) {
        if !graph[param].kind.is_float() {
            continue;
        }
        let mut ready = HashMap::<_, _>::from_iter([(param, 0.0f32)]);
        for node in found.nodes(graph) {
            let operands = graph[node].args.iter().filter_map(|arg| ready.get(arg).copied());
            if let Some(start) = operands.reduce(f32::max) {
                ready.insert(node, start + LATENCY.max(2.0 * of_node(graph, node)));
            }
        }
        longest = longest.max(ready.get(&next).copied().unwrap_or(0.0));
    }
    longest.max(latency_through_memory(graph, found))
}

/// What a floating-point sum takes that is loaded and stored in each iteration.
fn latency_through_memory(graph: &Graph, found: &Loop) -> f32 {
    let mut longest = 0.0f32;
    for node in found.nodes(graph).map(|node| &graph[node]) {
        let Op::Store(access) = node.op else { continue };
        let (address, stored) = node.args.split_at(access.address_operands());
        let is_reloaded = |&it: &Value| graph[it].op == Op::Load(access) && graph[it].args[..] == *address;
        let is_fixed = address.iter().all(|&operand| found.is_invariant(graph, operand));
        if access.kind.is_float() && is_fixed && graph[stored[0]].args.iter().any(is_reloaded) {
            let share = graph[node.block].frequency / graph[found.header].frequency;
            longest = longest.max(share.min(1.0) * (LATENCY + FORWARDING));
        }
    }
    longest
}

/// One iteration of scalar code. `inner` has the loops directly inside, each with what one run of it costs.
pub fn scalar_iteration(graph: &Graph, found: &Loop, inner: &[(&Loop, f32)]) -> f32 {
    let share = |block: BlockId| graph[block].frequency / graph[found.header].frequency;
    let own = found.blocks.iter().filter(|&&block| !inner.iter().any(|(it, _)| it.contains(block)));
    let throughput: f32 = own.map(|&block| share(block).min(1.0) * of_block(graph, found, block)).sum();
    let loops: f32 =
        inner.iter().map(|(it, cost)| share(it.entries[0].0).min(1.0) * (cost + MISPREDICTION / 3.0)).sum();
    throughput.max(recurrence_latency(graph, found)) + loops
}

fn of_instruction(op: form::Op, target: Target) -> f32 {
    use form::Op::*;
    let is_wide = target != Target::Portable;
    match op {
        Label(_) | Arguments => 0.0,
        Move | Constant(_) => 0.15,
        Jump(_) | Branch(..) | Return | Binary(..) | Extend | TrailingZeros | FullMask(..) | Logic(_) => 0.3,
        Lanewise(crate::ir::Binary::Div, Kind::Float) => 3.5,
        Lanewise(crate::ir::Binary::Div, _) => 5.0,
        Unary(crate::ir::Unary::Sqrt, Kind::Float) => 5.0,
        Unary(crate::ir::Unary::Sqrt, _) => 8.0,
        Lanewise(crate::ir::Binary::Mul, Kind::Long) | Cast(Kind::Long | Kind::Double, _) if !is_wide => 3.0,
        Narrow(Kind::Double, Kind::Int) if !is_wide => 8.0,
        Gather(_) => 2.0 + 1.6 * (target.bytes() / 8) as f32,
        StoreLanes(..) | Narrow(..) | Splat(_) | FirstLane | MaskBits(_) | BranchOnAny(..) | Permute(_) => 1.0,
        Store(..) | Choose(..) | LoadBlock(..) | LoadLanes(..) | Widen(..) => 0.6,
        _ => 0.4,
    }
}

fn throughput(program: &Program, stage: Stage) -> f32 {
    let code = program.code.iter().filter(|inst| inst.stage == stage);
    code.map(|inst| inst.frequency * of_instruction(inst.op, program.target)).sum()
}

/// What a routine's parts cost.
pub struct Estimate {
    /// The iterations of a whole group and of the last, and whether that one runs under a mask.
    sizes: (usize, usize, bool),
    call: f32,
    whole: f32,
    last: f32,
}

impl Estimate {
    /// `ordered_steps` are the additions that each iteration has to wait for. `changes` is the share of iterations that
    /// cut their group short.
    pub fn new(program: &Program, layout: Layout, ordered_steps: usize, changes: f32) -> Estimate {
        let of_stage =
            |stage: Stage, lanes: usize| throughput(program, stage).max((lanes * ordered_steps) as f32 * LATENCY);
        let (whole, last) = (of_stage(Stage::WholeGroup, layout.whole()), of_stage(Stage::LastGroup, layout.least()));
        // Each change of a steady value wastes about a whole group and a last one, and is not predicted.
        let repeats = changes * layout.whole() as f32 * (whole + last + 2.0 * MISPREDICTION);
        Estimate {
            sizes: (layout.whole(), layout.least(), layout.masks_last),
            call: CALL + of_stage(Stage::Call, 0),
            whole: whole + repeats,
            last,
        }
    }

    pub fn of_packs(program: &Program) -> Estimate {
        let [call, whole] = [Stage::Call, Stage::WholeGroup].map(|stage| throughput(program, stage));
        Estimate { sizes: (1, 1, true), call: CALL + call, whole, last: 0.0 }
    }

    /// A run of so many iterations, where one of the ordinary loop costs `scalar`.
    pub fn run(&self, iterations: usize, is_counted: bool, scalar: f32) -> f32 {
        let (whole, least, masks_last) = self.sizes;
        let (groups, rest) = (self.whole * (iterations / whole) as f32, iterations % whole);
        let tail = match (is_counted, masks_last) {
            // The group in which the loop ends is given up.
            (false, _) => self.whole + scalar * iterations.min(whole / 2) as f32,
            (true, true) => self.last * rest.div_ceil(least) as f32,
            (true, false) => self.last * (rest / least) as f32 + scalar * (rest % least) as f32,
        };
        self.call + groups + tail
    }
}
