//! Puts a loop that does several iterations at a time before a counted loop of one block.
//!
//! The new loop stops while at least one iteration is left, and the original finishes. So the code after the loop
//! sees only the original's values.

use brolga_classfile::Kind;

use super::counted_loop::CountedLoop;
use crate::ir::{Binary, BlockId, Comparison, Edge, Graph, Loop, Node, Op, Test, Value};

/// A loop of one block that runs before the original, `stride` iterations at a time.
pub struct MainLoop {
    pub block: BlockId,
    /// Where it ends up, on the way to the original.
    pub after: BlockId,
    /// The counter goes round while it is short of this.
    limit: Value,
    goes_up: bool,
    trips: f32,
}

impl MainLoop {
    /// Nothing leads to `block` yet.
    pub fn new(graph: &mut Graph, counted: &CountedLoop, stride: usize) -> MainLoop {
        let block = graph.add_block(0.0);
        let (header, step) = (counted.found.header, counted.counter.step);
        let bound = counted.bound(graph);
        let limit = counted.compute_with(graph, Binary::Add, bound, step.signum() - step * stride as i64);
        let (clamp, edge) = if step > 0 { (Binary::Max, i32::MIN) } else { (Binary::Min, i32::MAX) };
        let limit = counted.compute_with(graph, clamp, limit, edge.into());
        let limit = graph.push(counted.preheader, Op::Convert(Kind::Int), &[limit], Kind::Int);
        let (entries, iterations) = (graph[counted.preheader].frequency, graph[header].frequency / stride as f32);
        graph[header].frequency = entries * (stride as f32 / 2.0).min(3.0);
        graph[block].frequency = iterations;
        if let Some(bound) = graph.bound_of(header) {
            let op = Op::BoundedLoop { iterations: bound / stride as u32 };
            let mark = graph.add(Node { block, ..Node::new(op, &[], Kind::Void) });
            graph[block].nodes.insert(0, mark);
        }
        MainLoop { block, after: graph.add_block(entries), limit, goes_up: step > 0, trips: iterations / entries }
    }

    /// Appends the test of whether a whole stride is left.
    fn has_room(&self, graph: &mut Graph, block: BlockId, counter: Value) -> Value {
        let operands = if self.goes_up { [counter, self.limit] } else { [self.limit, counter] };
        graph.push(block, Op::Compare(Comparison::Lt), &operands, Kind::Int)
    }

    /// Enters the loop from the preheader if a whole stride is left, and closes it. `next` is what its back edge passes,
    /// and `counter` is one of those.
    pub fn connect(&self, graph: &mut Graph, counted: &CountedLoop, counter: Value, next: &[Value]) {
        let may_enter = self.has_room(graph, counted.preheader, counted.counter.initial);
        let skip = Edge { probability: 0.1, ..graph[counted.preheader].edges[0].clone() };
        graph[counted.preheader].branch(Test::is(may_enter), Edge::new(self.block, &skip.args, 0.9), skip);
        let (has_room, leaves) = (self.has_room(graph, self.block, counter), 1.0 / self.trips.max(2.0));
        graph[self.block].branch(
            Test::is(has_room),
            Edge::new(self.block, next, 1.0 - leaves),
            Edge::new(self.after, &[], leaves),
        );
    }
}

/// The loop's counting and its usual number of iterations, if it is one block that calls nothing.
pub fn simple_loop<'a>(graph: &Graph, found: &'a Loop) -> Option<(CountedLoop<'a>, usize)> {
    let is_simple = |node: Value| match graph[node].op {
        // Unrolled iterations can share a lock.
        Op::LoopEntry | Op::Lock => true,
        op => !op.is_safepoint() && !matches!(op, Op::Leaf(_)),
    };
    (found.blocks.len() == 1 && found.nodes(graph).all(is_simple)).then_some(())?;
    let counted = CountedLoop::of(graph, found)?;
    let trips = graph[found.header].frequency / graph[counted.preheader].frequency;
    Some((counted, trips as usize))
}
