//! Outlines a loop: copies it into a graph of its own, which takes the addresses of the requests that it polls and of
//! its arguments.
//!
//! ```text
//!                                        i, sum, a, end = the arguments;
//! do {                                   do {
//!     guard(i below a.length);    =>         if (!(i below a.length)) return 0;
//!     sum += a[i];                           sum += a[i];
//! } while (++i < n);                     } while (++i < end);
//!                                        store `sum` among the arguments;  return 1;
//! ```
//!
//! The copy has no frame states. It returns 0 where a guard fails or an iteration takes a side exit, and the runtime
//! then undoes all that it has stored. At the loop's end it leaves the carried values among the arguments, but for the
//! inductions, which the runtime computes itself.
//!
//! 1. Copy the body's blocks. A value from before the loop becomes an argument, unless it is a constant.
//! 2. Make the latch compare the counter with the end of the chunk.
//! 3. Start each carried value from its argument.
//! 4. Rewrite each in-order reduction so that a chunk does not need the value that it starts with. That takes a second
//!    argument, the value's *companion*:
//!
//! | In the loop | In the task | Afterwards, in the runtime |
//! |---|---|---|
//! | `sum += x` in floating point | `terms[count++] = x` | It adds the terms in their order. |
//! | `h = 31 * h + x` | `b = 31 * b + x;  a = 31 * a`, from 0 and 1 | `h = a * h + b` |

use brolga_classfile::Kind;
use brolga_runtime::execution::sharing::plan::{self, LIMIT, MOST_TERMS, carried_argument};
use hashbrown::{HashMap, HashSet};

use super::{Arguments, Operand};
use crate::ir::{
    Access, Binary, BlockId, Comparison, Constant, Control, Edge, Graph, Location, Node, Op, Order, Stamp, Unary,
    Value, Values,
};
use crate::loops::Body;
use crate::loops::recurrence::{self, Carried, Recurrence};
use crate::passes::CountedLoop;

struct Outliner<'a> {
    body: &'a Body<'a>,
    arguments: &'a mut Arguments,
    task: Graph,
    /// The address of the arguments.
    address: Value,
    copies: HashMap<Value, Value>,
    block_copies: HashMap<BlockId, BlockId>,
}

pub(super) fn outline(
    body: &Body,
    counted: &CountedLoop,
    carried: &[Carried],
    planned: &[plan::Carried],
    arguments: &mut Arguments,
) -> Graph {
    let mut task = body.graph.for_task();
    let [_requests, address] = [(); 2].map(|()| task.add_param(BlockId::ENTRY, Kind::Long));
    let mut this = Outliner { body, arguments, task, address, copies: HashMap::new(), block_copies: HashMap::new() };
    let [failed, done] = [(0, 0.0), (1, 1.0)].map(|(result, frequency)| {
        let (block, result) = (this.task.add_block(frequency), this.task.int(result));
        (this.task[block].control, this.task[block].operand) = (Control::Return, Some(result));
        block
    });
    this.copy_blocks(counted, failed);
    this.end_at_limit(counted, done);
    let header = this.block_copies[&body.found.header];
    this.task[BlockId::ENTRY].jump(header, &[]);

    // The header's own parameters get their arguments first, because `track_factor` adds more after them.
    for (position, (Carried { param, .. }, planned)) in carried.iter().zip(planned).enumerate() {
        // A sum is going to be the count of its terms.
        let kind = if planned.recurrence == plan::Recurrence::Sum { Kind::Int } else { body.graph[*param].kind };
        let first = this.argument(carried_argument(position), kind);
        if matches!(planned.recurrence, plan::Recurrence::Induction { .. } | plan::Recurrence::Steady) {
            this.task[first].stamp = body.graph[*param].stamp;
        }
        this.task[BlockId::ENTRY].edges[0].args.push(first);
    }
    for (position, (Carried { param, next, recurrence }, planned)) in carried.iter().zip(planned).enumerate() {
        let (next, at) = (this.copy_of(*next), carried_argument(position));
        match recurrence {
            Recurrence::Induction { .. } => continue,
            Recurrence::Latest | Recurrence::Steady(_) => {}
            Recurrence::Reduction(_) | Recurrence::Ordered(_) => {
                // A chunk's partial totals are not the loop's running ones, so what is known of their ranges no longer
                // holds.
                let chain = HashSet::from_iter(recurrence::dependents(body, *param).iter().map(|it| this.copies[it]));
                for &value in &chain {
                    this.task[value].stamp = Stamp::of(this.task[value].kind);
                }
                match planned.recurrence {
                    plan::Recurrence::Sum => this.list_terms(&chain, at + 1),
                    plan::Recurrence::Affine => {
                        let factor = this.track_factor(&chain, at + 1)[&next];
                        this.give_back(done, at + 1, factor);
                    }
                    _ => {}
                }
            }
        }
        this.give_back(done, at, next);
    }
    this.task
}

impl Outliner<'_> {
    fn argument(&mut self, number: usize, kind: Kind) -> Value {
        self.task.push(BlockId::ENTRY, Op::Argument(number), &[self.address], kind)
    }

    /// Stores the value in the argument with this number.
    fn give_back(&mut self, block: BlockId, number: usize, value: Value) {
        let kind = self.task[value].kind;
        let (access, [no_object, address]) = argument_access(&mut self.task, block, number, kind);
        self.task.push(block, Op::Store(access), &[no_object, address, value], Kind::Void);
    }

    /// The value has been copied, or else is from before the loop.
    fn copy_of(&mut self, value: Value) -> Value {
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let node = &self.body.graph[value];
        let copy = match node.op {
            Op::Const(constant) => self.task.constant(constant),
            _ => {
                let number = self.arguments.number(Operand::Value(value));
                self.argument(number, node.kind)
            }
        };
        self.task[copy].stamp = node.stamp;
        self.copies.insert(value, copy);
        copy
    }

    fn copies_of(&mut self, values: &[Value]) -> Values {
        values.iter().map(|&value| self.copy_of(value)).collect()
    }

    fn copy_blocks(&mut self, counted: &CountedLoop, failed: BlockId) {
        let (body, graph) = (self.body, self.body.graph);
        // All blocks and parameters come first, since an edge may lead to a later block. In reverse postorder, each
        // node is then copied before its uses.
        for &block in &body.blocks {
            let new_block = self.task.add_block(graph[block].frequency / graph[counted.preheader].frequency);
            for &param in &graph[block].params {
                let copy = self.task.add_param(new_block, graph[param].kind);
                self.task[copy].stamp = graph[param].stamp;
                self.copies.insert(param, copy);
            }
            self.block_copies.insert(block, new_block);
        }
        for &block in &body.blocks {
            let new_block = self.block_copies[&block];
            for &value in &graph[block].nodes {
                let Node { op, ref args, kind, stamp, scope, .. } = graph[value];
                let args = self.copies_of(args);
                let copy = self.task.append(new_block, Node { stamp, scope, ..Node::new(op, &args, kind) });
                self.copies.insert(value, copy);
            }
            self.task[new_block].control = graph[block].control.clone();
            self.task[new_block].operand = graph[block].operand.map(|operand| self.copy_of(operand));
            for edge in &graph[block].edges {
                let copy = match self.block_copies.get(&edge.target) {
                    Some(&target) => Edge::new(target, &self.copies_of(&edge.args), edge.probability),
                    None => Edge::new(failed, &[], edge.probability),
                };
                self.task[new_block].edges.push(copy);
            }
        }
    }

    /// Makes the latch compare with the end of the chunk.
    fn end_at_limit(&mut self, counted: &CountedLoop, done: BlockId) {
        let (graph, (latch, back)) = (self.body.graph, counted.found.back_edges[0]);
        let (test, new_block) = (&graph[graph[latch].operand.expect("a latch branches")], self.block_copies[&latch]);
        let end = self.argument(LIMIT, graph[counted.limit].kind);
        let operands =
            Values::from_iter(test.args.iter().map(|&it| if it == counted.limit { end } else { self.copy_of(it) }));
        self.task[new_block].operand = Some(self.task.push(new_block, test.op, &operands, Kind::Int));
        self.task[new_block].edges[1 - back].target = done;
    }

    /// The task's blocks that are copies, in reverse postorder.
    fn blocks(&self) -> Vec<BlockId> {
        self.body.blocks.iter().map(|block| self.block_copies[block]).collect()
    }

    /// Turns a sum into the count of its terms, and stores each of those in the array that the argument has.
    fn list_terms(&mut self, chain: &HashSet<Value>, argument: usize) {
        let terms = self.argument(argument, Kind::Reference);
        self.task[terms].stamp = Stamp::NOT_NULL;
        let [one, room] = [1, MOST_TERMS as i32].map(|number| self.task.int(number));
        for block in self.blocks() {
            let task = &mut self.task;
            for value in std::mem::take(&mut task[block].nodes) {
                if chain.contains(&value) {
                    let (count, mut term) = operands_of(task, chain, value);
                    if task[term].kind == Kind::Float {
                        term = task.push(block, Op::Convert(Kind::Double), &[term], Kind::Double);
                    }
                    if task[value].op == Op::Binary(Binary::Sub) {
                        term = task.push(block, Op::Unary(Unary::Neg), &[term], Kind::Double);
                    }
                    let has_room = task.push(block, Op::Compare(Comparison::Below), &[count, room], Kind::Int);
                    task.push(block, Op::Guard(true), &[has_room], Kind::Void);
                    task.push(block, Op::Store(Access::element(Kind::Double)), &[terms, count, term], Kind::Void);
                    (task[value].op, task[value].args) = (Op::Binary(Binary::Add), Values::from_slice(&[count, one]));
                }
                task.place(block, value);
            }
        }
        for &value in chain {
            (self.task[value].kind, self.task[value].stamp) = (Kind::Int, Stamp::of(Kind::Int));
        }
    }

    /// Gives each value of a chain a second one, its factor, which takes only the chain's products. The first factor is
    /// the argument. Returns the factor of each value.
    fn track_factor(&mut self, chain: &HashSet<Value>, argument: usize) -> HashMap<Value, Value> {
        let mut factors = HashMap::new();
        let blocks = self.blocks();
        for &block in &blocks {
            let task = &mut self.task;
            for param in task[block].params.clone().into_iter().filter(|param| chain.contains(param)) {
                factors.insert(param, task.add_param_like(block, param));
            }
            for step in task[block].nodes.clone().into_iter().filter(|node| chain.contains(node)) {
                let (earlier, term) = operands_of(task, chain, step);
                let mut factor = factors[&earlier];
                if task[step].op == Op::Binary(Binary::Mul) {
                    factor = task.push(block, Op::Binary(Binary::Mul), &[factor, term], task[step].kind);
                }
                factors.insert(step, factor);
            }
        }
        // An edge passes the factors in the order of their values, which is that of the new parameters.
        for block in blocks {
            for edge in &mut self.task[block].edges {
                let passed = Values::from_iter(edge.args.iter().filter_map(|arg| factors.get(arg).copied()));
                edge.args.extend(passed);
            }
        }
        let kind = self.task[*chain.iter().next().expect("a chain has a parameter")].kind;
        let first = self.argument(argument, kind);
        self.task[BlockId::ENTRY].edges[0].args.push(first);
        factors
    }
}

/// How a task gets at its argument with this number in memory, and the operands for that.
pub(super) fn argument_access(task: &mut Graph, block: BlockId, number: usize, kind: Kind) -> (Access, [Value; 2]) {
    let (arguments, offset) = (task[BlockId::ENTRY].params[1], task.integer(Kind::Long, 8 * number as i64));
    let address = task.push(block, Op::Binary(Binary::Add), &[arguments, offset], Kind::Long);
    let access = Access { location: Location::Raw(None), kind, order: Order::Plain, displacement: 0 };
    (access, [task.constant(Constant::Null), address])
}

/// A step's operand that is in the chain, and its term.
fn operands_of(graph: &Graph, chain: &HashSet<Value>, step: Value) -> (Value, Value) {
    let (a, b) = (graph[step].args[0], graph[step].args[1]);
    if chain.contains(&a) { (a, b) } else { (b, a) }
}
