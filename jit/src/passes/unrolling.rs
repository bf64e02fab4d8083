//! Puts a loop that does several iterations at a time before a small counted loop.
//!
//! The new loop stops while at least one iteration is left, and the original finishes. So the code after the loop
//! sees only the original's values.

use brolga_classfile::Kind;

use super::counted_loop::CountedLoop;
use crate::ir::{
    Access, Binary, BlockId, Comparison, Edge, Graph, Location, Loop, Op, Substitution, Test, Value, Values,
};
use crate::oracle::Oracle;

/// The most nodes that the unrolled body may have.
const BUDGET: usize = 80;
const MAX_FACTOR: usize = 4;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    cfg.loops().iter().filter(|found| unroll(graph, found).is_some()).count() > 0
}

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
    /// Adds the blocks, without parameters. Nothing leads to them yet.
    pub fn new(graph: &mut Graph, counted: &CountedLoop, stride: usize) -> MainLoop {
        let (header, step) = (counted.found.header, counted.counter.step);
        let bound = counted.bound(graph);
        let limit = counted.compute_with(graph, Binary::Add, bound, step.signum() - step * stride as i64);
        let (clamp, edge) = if step > 0 { (Binary::Max, i32::MIN) } else { (Binary::Min, i32::MAX) };
        let limit = counted.compute_with(graph, clamp, limit, edge.into());
        let limit = graph.push(counted.preheader, Op::Convert(Kind::Int), &[limit], Kind::Int);
        let (entries, iterations) = (graph[counted.preheader].frequency, graph[header].frequency / stride as f32);
        graph[header].frequency = entries * (stride as f32 / 2.0).min(3.0);
        MainLoop {
            block: graph.add_block(iterations),
            after: graph.add_block(entries),
            limit,
            goes_up: step > 0,
            trips: iterations / entries,
        }
    }

    /// Appends the test of whether a whole stride is left.
    pub fn has_room(&self, graph: &mut Graph, block: BlockId, counter: Value) -> Value {
        let operands = if self.goes_up { [counter, self.limit] } else { [self.limit, counter] };
        graph.push(block, Op::Compare(Comparison::Lt), &operands, Kind::Int)
    }

    /// Enters the loop from the preheader if `may_enter`, and closes it.
    pub fn connect(
        &self,
        graph: &mut Graph,
        counted: &CountedLoop,
        may_enter: Value,
        initial: &[Value],
        counter: Value,
        next: &[Value],
    ) {
        let skip = Edge { probability: 0.1, ..graph[counted.preheader].edges[0].clone() };
        graph[counted.preheader].branch(Test::is(may_enter), Edge::new(self.block, initial, 0.9), skip);
        let (has_room, leaves) = (self.has_room(graph, self.block, counter), 1.0 / self.trips.max(2.0));
        graph[self.block].branch(
            Test::is(has_room),
            Edge::new(self.block, next, 1.0 - leaves),
            Edge::new(self.after, &[], leaves),
        );
    }
}

/// The loop's counting, if it is one block without safepoints that usually runs at least `trips` times.
pub fn simple_loop<'a>(graph: &Graph, found: &'a Loop, trips: usize) -> Option<CountedLoop<'a>> {
    let is_simple = found.blocks.len() == 1
        && !found.nodes(graph).any(|node| graph[node].op.is_safepoint() || matches!(graph[node].op, Op::Leaf(_)));
    CountedLoop::of(graph, found).filter(|counted| {
        is_simple && graph[found.header].frequency >= trips as f32 * graph[counted.preheader].frequency
    })
}

fn unroll(graph: &mut Graph, found: &Loop) -> Option<()> {
    let original = graph[found.header].clone();
    let factor = 1 << (BUDGET / original.nodes.len().max(1)).min(MAX_FACTOR).checked_ilog2()?;
    let counted = simple_loop(graph, found, 4 * factor).filter(|_| factor > 1)?;
    let position = original.params.iter().position(|&param| param == counted.counter.param)?;
    let main = MainLoop::new(graph, &counted, factor);
    let mut values: Values = original.params.iter().map(|&param| graph.add_param_like(main.block, param)).collect();
    let mut first = None;
    for round in 0..factor {
        let mut copies = Substitution::of(&original.params, &values);
        for &node in &original.nodes {
            let copy = graph.copy_node(node, main.block, &mut copies);
            if let Some(first) = &first {
                share_index(graph, &counted, node, copy, first, round);
            }
        }
        values = original.edges[found.back_edges[0].1].args.iter().map(|&arg| copies.get(arg)).collect();
        first.get_or_insert(copies);
    }
    let (initial, may_enter) = (
        graph[counted.preheader].edges[0].args.clone(),
        main.has_room(graph, counted.preheader, counted.counter.initial),
    );
    main.connect(graph, &counted, may_enter, &initial, values[position], &values);
    graph[main.after].jump(found.header, &values);
    Some(())
}

/// Makes a later copy of an access use the first copy's index, which saves computing its own. Both indices are in
/// range and differ by a constant, so neither has wrapped around.
fn share_index(
    graph: &mut Graph,
    counted: &CountedLoop,
    original: Value,
    copy: Value,
    first: &Substitution,
    round: usize,
) {
    let (Op::Load(Access { location: Location::Element(_), .. })
    | Op::Store(Access { location: Location::Element(_), .. })) = graph[original].op
    else {
        return;
    };
    let index = graph[original].args[1];
    let Some(growth) = counted.growth(graph, index) else { return };
    let copy = &mut graph[copy];
    copy.args[1] = first.get(index);
    if let Op::Load(access) | Op::Store(access) = &mut copy.op {
        access.displacement += growth as i32 * round as i32;
    }
}
