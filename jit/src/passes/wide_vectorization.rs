//! Hands all but the last iteration of a [`VectorLoop`] to a routine of 512-bit instructions.
//!
//! The original loop does the last one, so the code after it sees only the original's values.
//!
//! Needs loops without range checks or polls.

use brolga_classfile::Kind;

use super::vector_loop::VectorLoop;
use crate::avx512::{self, Source};
use crate::ir::{Binary, BlockId, Comparison, Edge, Graph, Induction, Leaf, Loop, Op, Test, Value};
use crate::oracle::Oracle;

/// Fewer iterations than this do not pay for the call.
const MIN_ITERATIONS: i64 = 6;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    cfg.loops().iter().filter(|found| vectorize(graph, found).is_some()).count() > 0
}

fn vectorize(graph: &mut Graph, found: &Loop) -> Option<()> {
    let vector_loop = VectorLoop::of(graph, found).filter(|it| it.reductions.len() <= 1)?;
    let VectorLoop { ref counted, ref accesses, ref reductions, descends, trips } = vector_loop;
    let (count, reduction) = (counted.back_edges_taken(graph), reductions.first().copied());
    // The routine numbers the iterations in the order of memory.
    let skipped = descends.then(|| counted.compute_with(graph, Binary::Add, count, -1));
    let at_lowest = |graph: &mut Graph, first: Value, step: i64| {
        skipped.map_or(first, |skipped| advance(graph, counted.preheader, first, step, skipped))
    };
    let in_order = |&it: &Induction| Induction {
        initial: at_lowest(graph, it.initial, it.step),
        step: if descends { -it.step } else { it.step },
        ..it
    };
    let inductions = &Vec::from_iter(counted.inductions.iter().map(in_order));
    let compiled = avx512::compile(graph, &Source { found, accesses, descends, inductions, reduction, trips })?;

    let least = graph.integer(Kind::Long, MIN_ITERATIONS - 1);
    let is_long = graph.push(counted.preheader, Op::Compare(Comparison::Lt), &[least, count], Kind::Int);
    let may_enter = vector_loop.unless_overlapping(graph, compiled.stride, is_long);
    let mut args = vec![count];
    for &access in accesses {
        let first = counted.first_value(graph, graph[access].args[1]);
        args.extend([graph[access].args[0], at_lowest(graph, first, -1)]);
    }
    args.extend(compiled.invariants);

    let entries = graph[counted.preheader].frequency;
    let (block, routine) = (graph.add_block(entries), Op::Leaf(Leaf::Routine(graph.routines.len())));
    graph.routines.push(compiled.routine);
    let total = graph.push(block, routine, &args, reduction.map_or(Kind::Void, |it| graph[it.param].kind));
    let mut results = graph[found.header].params.clone();
    for param in &mut results {
        *param = match (counted.induction(*param), reduction) {
            (Some(induction), _) => advance(graph, block, induction.initial, induction.step, count),
            (None, Some(it)) => graph.push(block, Op::Binary(it.op), &[it.initial, total], graph[total].kind),
            (None, None) => unreachable!("a parameter is one or the other"),
        };
    }
    graph[block].jump(found.header, &results);
    graph[found.header].frequency = entries;
    let skip = Edge { probability: 0.1, ..graph[counted.preheader].edges[0].clone() };
    graph[counted.preheader].branch(Test::is(may_enter), Edge::new(block, &[], 0.9), skip);
    Some(())
}

/// What an `int` that starts at `first` is after `iterations`, which is a `long`.
fn advance(graph: &mut Graph, block: BlockId, first: Value, step: i64, iterations: Value) -> Value {
    let (iterations, step) =
        (graph.push(block, Op::Convert(Kind::Int), &[iterations], Kind::Int), graph.int(step as i32));
    let distance = graph.push(block, Op::Binary(Binary::Mul), &[iterations, step], Kind::Int);
    graph.push(block, Op::Binary(Binary::Add), &[first, distance], Kind::Int)
}
