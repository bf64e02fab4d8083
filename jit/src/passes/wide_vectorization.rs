//! Hands all but the last iteration of a [`VectorLoop`] to a routine of 512-bit instructions.
//!
//! The original loop does the last one, so the code after it sees only the original's values.
//!
//! Needs loops without range checks or polls.

use brolga_classfile::Kind;

use super::vector_loop::VectorLoop;
use crate::avx512::{self, Source};
use crate::ir::{Binary, Comparison, Edge, Graph, Leaf, Loop, Op, Test};
use crate::oracle::Oracle;

/// Fewer iterations than this do not pay for the call.
const MIN_ITERATIONS: i64 = 6;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    cfg.loops().iter().filter(|found| vectorize(graph, found).is_some()).count() > 0
}

fn vectorize(graph: &mut Graph, found: &Loop) -> Option<()> {
    let vector_loop = VectorLoop::of(graph, found).filter(|it| it.reductions.len() <= 1)?;
    let VectorLoop { counted, trips, accesses, reductions } = &vector_loop;
    let (reduction, inductions) = (reductions.first().copied(), &counted.inductions);
    let compiled = avx512::compile(graph, &Source { found, accesses, inductions, reduction, trips: *trips })?;

    let (count, least) = (counted.back_edges_taken(graph), graph.integer(Kind::Long, MIN_ITERATIONS - 1));
    let is_long = graph.push(counted.preheader, Op::Compare(Comparison::Lt), &[least, count], Kind::Int);
    let may_enter = vector_loop.unless_overlapping(graph, compiled.stride, is_long);
    let mut args = vec![count];
    for &access in accesses {
        args.extend([graph[access].args[0], counted.first_value(graph, graph[access].args[1])]);
    }
    args.extend(compiled.invariants);

    let entries = graph[counted.preheader].frequency;
    let (block, routine) = (graph.add_block(entries), Op::Leaf(Leaf::Routine(graph.routines.len())));
    graph.routines.push(compiled.routine);
    let total = graph.push(block, routine, &args, reduction.map_or(Kind::Void, |it| graph[it.param].kind));
    let count = graph.push(block, Op::Convert(Kind::Int), &[count], Kind::Int);
    let mut results = graph[found.header].params.clone();
    for param in &mut results {
        let (op, initial, gain) = match counted.induction(*param) {
            Some(induction) => {
                let step = graph.int(induction.step as i32);
                (Binary::Add, induction.initial, graph.push(block, Op::Binary(Binary::Mul), &[count, step], Kind::Int))
            }
            None => reduction.map(|it| (it.op, it.initial, total)).expect("the only other parameter"),
        };
        *param = graph.push(block, Op::Binary(op), &[initial, gain], graph[*param].kind);
    }
    graph[block].jump(found.header, &results);
    graph[found.header].frequency = entries;
    let skip = Edge { probability: 0.1, ..graph[counted.preheader].edges[0].clone() };
    graph[counted.preheader].branch(Test::is(may_enter), Edge::new(block, &[], 0.9), skip);
    Some(())
}
