//! Makes a *task* of a counted loop: a function that runs any stretch of its iterations on any thread, and the plan by
//! which [the runtime](brolga_runtime::execution::sharing) decides whether stretches may run at the same time.
//!
//! This is the compiler's half of speculative loop parallelisation. It proves nothing about which arrays alias. It
//! describes the accesses, and the runtime tests them on the actual objects:
//!
//! ```text
//! for (i = 0; i < n; i++) {           task:       the loop, from a given `i` and `sum` up to a given limit
//!     b[i] = a[i + k];        =>      carried:    `i` is an induction with step 1, and `sum` a reduction by addition
//!     sum += b[i];                    footprint:  writes b[i] and reads a[i + k], which may alias
//! }
//! ```
//!
//! 1. [`body`] selects the blocks that need no Java thread: those with arithmetic, guards, plain loads, and stores of
//!    numbers.
//! 2. [`draft`] classifies the carried values, and puts each in the runtime's terms.
//! 3. `footprint` describes the accesses to what the loop stores to.
//! 4. `outline` copies the loop to a graph of its own.
//! 5. `rehearsal` cuts a second copy down to its checks, if that can spare the runtime its undo log.
//!
//! Steps 3 and 4 number the values from before the loop as they meet them, in one list of [`Arguments`]. `work`
//! estimates how long an iteration takes.
//!
//! Needs a loop in rotated form, with a preheader and one back edge. The method's own graph is only read:
//! `passes::parallelization` adds the call.

mod footprint;
mod outline;
mod rehearsal;
mod work;

use brolga_classfile::Kind;
use brolga_runtime::Class;
use brolga_runtime::execution::sharing::plan::{self, Number, Operator, Plan, carried_argument};
pub use work::Work;

use crate::ir::{Binary, BlockId, Cfg, Graph, Leaf, Location, Loop, Node, Op, Order, Stamp, Task, Value};
use crate::loops::recurrence::{self, Carried, Recurrence};
use crate::loops::{self, Body, Obstacle, obstacle};
use crate::passes::CountedLoop;

/// A second copy of a larger loop takes too long to compile.
const MAX_NODES: usize = 3000;
/// Each change of a steady value ends a batch, so it has to be rarer than in lanes.
const MAX_CHANGES: f32 = 0.02;

cases!("carried by a task", ["Reduction", "Affine", "Sum", "Latest", "Steady"]);

pub struct Draft {
    pub task: Task,
    /// The arguments after those of the carried values.
    pub operands: Vec<Operand>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Value(Value),
    Class(&'static Class),
}

/// Numbers what the task and its plan need from before the loop.
struct Arguments {
    first: usize,
    operands: Vec<Operand>,
}

impl Arguments {
    fn number(&mut self, operand: Operand) -> usize {
        if let Some(known) = self.operands.iter().position(|&other| other == operand) {
            return self.first + known;
        }
        self.operands.push(operand);
        self.first + self.operands.len() - 1
    }
}

/// Why only a Java thread can run a node. A task has no thread of its own, and its stores have to be undoable.
fn reason_against(graph: &Graph, node: &Node) -> Option<Obstacle> {
    Some(match node.op {
        Op::Guard(_) | Op::LoopEntry | Op::CheckAssumptions => return None,
        Op::Load(access) | Op::Store(access) => match access.location {
            _ if access.order != Order::Plain => obstacle::VOLATILE,
            Location::Raw(_) => obstacle::RAW_MEMORY,
            _ if matches!(node.op, Op::Store(_)) && access.kind == Kind::Reference => obstacle::REFERENCE_STORE,
            _ => return None,
        },
        // These may ask the runtime.
        Op::IsSubtype if graph.as_class(node.args[1]).is_none_or(|class| class.display_index.is_none()) => {
            obstacle::CALL
        }
        Op::Dispatch(_) | Op::CurrentThread { .. } => obstacle::CALL,
        // It could read what no access in the plan names.
        Op::Leaf(_) if node.args.iter().any(|&arg| graph[arg].kind == Kind::Reference) => obstacle::CALL,
        Op::Leaf(Leaf::Share(_)) => obstacle::SHARED_INSIDE,
        op if op.is_pure() => return None,
        Op::Allocate(_) | Op::Box(_) => obstacle::ALLOCATION,
        Op::Lock | Op::Unlock | Op::Atomic(_) | Op::Fence(_) => obstacle::SYNCHRONIZATION,
        _ => obstacle::CALL,
    })
}

pub fn body<'a>(graph: &'a Graph, cfg: &'a Cfg, found: &'a Loop) -> Result<Body<'a>, Obstacle> {
    // The Vector API's lanes are packed again with the help of frame states, which a task lacks.
    if !graph.lane_counts.is_empty() {
        return Err(obstacle::VECTOR_API);
    }
    let body = Body::new(graph, cfg, found, |graph, block: BlockId| {
        graph[block].nodes.iter().find_map(|&node| reason_against(graph, &graph[node]))
    })?;
    if !body.contains(found.header) || !body.contains(found.back_edges[0].0) {
        return Err(obstacle::TANGLED);
    }
    if body.nodes().count() > MAX_NODES { Err(obstacle::LARGE_BODY) } else { Ok(body) }
}

/// `loops` are all of the graph's.
pub fn draft(body: &Body, loops: &[Loop], counted: &CountedLoop, is_eager: bool) -> Result<Draft, Obstacle> {
    // The runtime looks after the counter's own test.
    let latch_test = body.graph[counted.found.back_edges[0].0].operand;
    if body.checks_for_the_next(|_| true).iter().any(|check| Some(check.condition) != latch_test) {
        return Err(obstacle::LATE_EXIT);
    }
    let carried = recurrence::classify(body, if is_eager { f32::INFINITY } else { MAX_CHANGES })?;
    let planned = carried.iter().map(|it| plan_for(body, it)).collect::<Result<Vec<_>, _>>()?;
    let mut arguments = Arguments { first: carried_argument(carried.len()), operands: Vec::new() };
    let footprint = footprint::describe(body, loops, counted, &carried, &mut arguments)?;
    let graph = outline::outline(body, counted, &carried, &planned, &mut arguments);
    // With these, the runtime may drop a chunk that has passed all its checks. So it needs the undo log anyway.
    let may_be_dropped = |it: &plan::Carried| matches!(it.recurrence, plan::Recurrence::Steady | plan::Recurrence::Sum);
    let mut rehearsal = None;
    if !footprint.accesses.is_empty() && !planned.iter().any(may_be_dropped) {
        rehearsal = rehearsal::cut_down(outline::outline(body, counted, &carried, &planned, &mut arguments));
    }
    let plan = Plan {
        task_offset: 0,
        rehearsal_offset: None,
        argument_count: arguments.first + arguments.operands.len(),
        counter: carried.iter().position(|it| it.param == counted.counter.param).expect("a parameter"),
        carried: planned,
        is_inclusive: counted.is_inclusive,
        keeps_last_iteration: true,
        granule: 1,
        is_eager,
        footprint,
    };
    let scope = loops::scope_of(body.graph, body.found);
    Ok(Draft { task: Task { graph, rehearsal, plan, scope }, operands: arguments.operands })
}

fn number_of(kind: Kind) -> Number {
    match kind {
        Kind::Long => Number::Long,
        Kind::Float => Number::Float,
        Kind::Double => Number::Double,
        _ => Number::Int,
    }
}

fn plan_for(body: &Body, Carried { param, recurrence, .. }: &Carried) -> Result<plan::Carried, Obstacle> {
    let (graph, number) = (body.graph, number_of(body.graph[*param].kind));
    let recurrence = match *recurrence {
        Recurrence::Induction { step } => {
            // Even a range that ends where the type does says that the value never wraps around.
            let range = Some(graph[*param].stamp).filter(|&range| range != Stamp::of(graph[*param].kind));
            let furthest = range.map(|range| if step > 0 { range.max } else { range.min });
            plan::Recurrence::Induction { step, furthest }
        }
        Recurrence::Reduction(op) => {
            fired!("carried by a task", "Reduction");
            plan::Recurrence::Reduction(match op {
                Binary::Add => Operator::Add,
                Binary::Mul => Operator::Mul,
                Binary::And => Operator::And,
                Binary::Or => Operator::Or,
                Binary::Xor => Operator::Xor,
                Binary::Min => Operator::Min,
                Binary::Max => Operator::Max,
                _ => unreachable!("{op:?} is no reduction"),
            })
        }
        Recurrence::Ordered(ref chain) => {
            // Integer sums and products compose to `a * x + b`, even as they wrap around. Floating-point steps do not
            // compose, so the task lists their terms, and that list can only stand for a sum.
            let is_integer = matches!(number, Number::Int | Number::Long);
            let is_allowed = |value: &Value| match graph[*value].op {
                Op::Parameter | Op::Binary(Binary::Add | Binary::Sub) => true,
                op => op == Op::Binary(Binary::Mul) && is_integer,
            };
            if !chain.iter().all(is_allowed) {
                return Err(obstacle::CARRIED_VALUE);
            }
            fired!("carried by a task", if is_integer { "Affine" } else { "Sum" });
            if is_integer { plan::Recurrence::Affine } else { plan::Recurrence::Sum }
        }
        Recurrence::Latest => {
            fired!("carried by a task", "Latest");
            plan::Recurrence::Latest
        }
        Recurrence::Steady(_) => {
            fired!("carried by a task", "Steady");
            plan::Recurrence::Steady
        }
    };
    Ok(plan::Carried { number, recurrence })
}
