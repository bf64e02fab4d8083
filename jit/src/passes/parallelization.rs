//! Lets the runtime share a long counted loop among [idle cores](brolga_runtime::execution::sharing).
//!
//! ```text
//!                                   again: end = n;
//!                                          if (much work is left, or a strip has just ended) {
//! loop: body;                =>                share(task, &end, &i, …);  if (it has done them all) goto done;
//!       if (++i < n) goto loop;            }
//! done:                             loop:  body;  if (++i < end) goto loop;
//!                                          if (i < n) { poll; goto again; }
//!                                   done:
//! ```
//!
//! Of each nest it takes the outermost loop that has a [task](crate::tasks). Whether that runs is decided by measuring,
//! so the pass only has to leave out the loops that are not worth their code.
//!
//! 1. [`consider`] estimates the work of a counted loop from its cost and its profile, and asks for a draft of its task.
//! 2. [`install`] adds the blocks above. The runtime gives back the loop's variables, and the `end` up to which the ordinary
//!    loop is to go on before it asks again. The way to `done` is a [`Bypass`], if the loop can have one.
//!
//! Needs loops in rotated form, and gains from their checks having been moved out. The passes after it run on the task too.

use brolga_classfile::Kind;
use brolga_runtime::execution::schedule::{self, Hint};
use brolga_runtime::execution::sharing::plan::{HAS_ENDED, LIMIT, carried_argument};
use brolga_runtime::vm::vm;

use super::bypass::{self, Bypass};
use super::clean_up;
use super::counted_loop::CountedLoop;
use crate::builder::MAX_TRIPS;
use crate::ir::{Binary, Cfg, Comparison, Constant, Edge, Graph, Leaf, Loop, Op, Substitution, Test, Value, Values};
use crate::loops::{self, Obstacle, obstacle};
use crate::oracle::Oracle;
use crate::tasks::{self, Draft, Operand, Work};

/// A run of a loop with fewer cycles, as scalar code, is too short to share.
const LEAST_WORK: f32 = 30_000.0;
/// An innermost loop with fewer cycles in an iteration only moves memory, which saving it for undoing would double.
const LEAST_FLAT_WORK: f32 = 6.0;
/// The profile ends after a few iterations of a nest's outer loops, and counts no more than [`MAX_TRIPS`] of any. Such
/// loops are taken to make so many.
const OUTER_TRIPS: f32 = 64.0;
const LONG_TRIPS: f32 = 20_000.0;
const FEWEST_TRIPS: f32 = 4.0;
/// A loop whose iterations are expected to add up to less in a call of the method is in a cold part of it.
const LEAST_FREQUENCY: f32 = 1.0;
/// The share of strips that are expected to be followed by another.
const GOES_ON: f32 = 0.001;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let mut is_eager = vm().options.shares_eagerly;
    if let Some(scope) = graph.scopes.first() {
        schedule::distort(scope.method(), Hint::SharesEagerly(&mut is_eager));
    }
    if vm().options.processors < 2 && !is_eager {
        return false;
    }
    let mut cfg = graph.normalize_loops();
    let mut loops = cfg.loops();
    let mut headers = Vec::from_iter(loops.iter().map(|found| found.header));
    // Inner loops are first in the list, so this takes outer ones first.
    while let Some(header) = headers.pop() {
        let found = loops.iter().find(|found| found.header == header).expect("it is still a loop");
        let outcome = consider(graph, &cfg, &loops, found, is_eager);
        if graph.is_observed || graph.lists_routines {
            graph.sharings.push((loops::scope_of(graph, found), outcome.as_ref().map(drop).map_err(|it| *it)));
        }
        if let Ok((counted, work, draft)) = outcome {
            install(graph, &cfg, &counted, &work, draft);
            headers.retain(|&other| !found.contains(other));
            // The loops after it would seem to carry its results.
            clean_up::remove_redundant_params(graph, &Cfg::new(graph));
            cfg = graph.normalize_loops();
            loops = cfg.loops();
        }
    }
    !graph.tasks.is_empty()
}

fn consider<'a>(
    graph: &Graph,
    cfg: &Cfg,
    loops: &[Loop],
    found: &'a Loop,
    is_eager: bool,
) -> Result<(CountedLoop<'a>, Work, Draft), Obstacle> {
    if found.poll(graph).is_none() {
        return Err(obstacle::IRREDUCIBLE);
    }
    let body = tasks::body(graph, cfg, found)?;
    let counted = CountedLoop::of(graph, found).or_else(|| CountedLoop::of_kind(graph, found, Kind::Long));
    let counted = counted.ok_or(obstacle::NOT_COUNTED)?;
    let work = Work::of(graph, loops, found);
    let trips = match loops::profiled_trips(graph, found) {
        profiled if profiled > 0.9 * MAX_TRIPS => LONG_TRIPS,
        profiled if found.is_innermost => profiled,
        profiled => profiled.max(OUTER_TRIPS),
    };
    let trips = trips.min(counted.most_trips(graph));
    let is_light = found.is_innermost && work.cycles < LEAST_FLAT_WORK;
    let is_long = trips >= FEWEST_TRIPS && trips * work.cycles >= LEAST_WORK;
    if !is_eager && (is_light || !is_long || graph[found.header].frequency < LEAST_FREQUENCY) {
        return Err(obstacle::LITTLE_WORK);
    }
    let draft = tasks::draft(&body, loops, &counted, is_eager)?;
    Ok((counted, work, draft))
}

fn install(graph: &mut Graph, cfg: &Cfg, counted: &CountedLoop, work: &Work, draft: Draft) {
    let (&CountedLoop { found, preheader, limit, counter, .. }, Draft { mut task, operands }) = (counted, draft);
    let (params, entries) = (graph[found.header].params.clone(), graph[preheader].frequency);
    let (bypass, work) = (Bypass::of(graph, cfg, found), work.compute(graph, counted));
    task.plan.keeps_last_iteration = bypass.is_none();
    let [(again, starts), (ordinary, rests)] = [(); 2].map(|()| graph.add_block_like(found.header, entries));
    let calling = graph.add_block(entries / 2.0);
    let (is_returning, end) = (graph.add_param(again, Kind::Int), graph.add_param_like(ordinary, limit));
    let [no, yes] = [0, 1].map(|truth| graph.int(truth));
    graph[preheader].edges[0].target = again;
    graph[preheader].edges[0].args.push(no);
    graph[ordinary].jump(found.header, &rests);

    // Either way is right, so it does not matter that this may overflow.
    let start = starts[params.iter().position(|&param| param == counter.param).expect("a parameter")];
    let ends = if counter.step > 0 { [limit, start] } else { [start, limit] };
    let mut distance = graph.push(again, Op::Binary(Binary::Sub), &ends, graph[limit].kind);
    if graph[limit].kind == Kind::Int {
        distance = graph.push(again, Op::Convert(Kind::Long), &[distance], Kind::Long);
    }
    let total = graph.push(again, Op::Binary(Binary::Mul), &[distance, work], Kind::Long);
    let least = graph.integer(Kind::Long, if task.plan.is_eager { 0 } else { LEAST_WORK as i64 * counter.step.abs() });
    let is_short = graph.push(again, Op::Compare(Comparison::Lt), &[total, least], Kind::Int);
    let skips = Test::is(graph.push(again, Op::Compare(Comparison::Lt), &[is_returning, is_short], Kind::Int));
    let whole_loop = Edge::new(ordinary, &[&starts[..], &[limit]].concat(), 0.5);
    graph[again].branch(skips, whole_loop, Edge::new(calling, &[], 0.5));

    let mut args = vec![limit, work, is_returning];
    args.extend(starts.iter().flat_map(|&start| [start, no]));
    for operand in operands {
        args.push(match operand {
            Operand::Value(value) => value,
            Operand::Class(class) => graph.constant(Constant::Class(class)),
        });
    }
    let call = graph.push(calling, Op::Leaf(Leaf::Share(graph.tasks.len())), &args, Kind::Void);
    graph[call].scope = task.scope;
    graph.tasks.push(task);
    let mut output = |number: usize| graph.push(calling, Op::Output(number), &[call], graph[args[number]].kind);
    let (has_ended, strip_end) = (output(HAS_ENDED), output(LIMIT));
    let nexts = Values::from_iter((0..params.len()).map(carried_argument).map(output));
    let strip = [&nexts[..], &[strip_end]].concat();
    graph[calling].jump(ordinary, &strip);
    if let Some(bypass) = bypass {
        fired!("parallelization/way past the loop");
        let leaving = graph.add_block(entries / 4.0);
        graph[calling].branch(Test::is(has_ended), Edge::new(leaving, &[], 0.5), Edge::new(ordinary, &strip, 0.5));
        let finals = bypass::finals(graph, found, &nexts);
        bypass.join(graph, cfg, found, leaving, &finals);
    }

    let (nexts, polling) = counted.stop_at(graph, end, GOES_ON);
    graph.copy_node(graph[found.header].nodes[0], polling, &mut Substitution::of(&params, &nexts));
    graph[polling].jump(again, &[&nexts[..], &[yes]].concat());
}

/// Whether it is the cycle that the pass has put around a loop.
pub fn is_wrapper(graph: &Graph, found: &Loop) -> bool {
    let shares = |&node: &Value| matches!(graph[node].op, Op::Leaf(Leaf::Share(_)));
    let header = &graph[found.header];
    found.poll(graph).is_none()
        && header.edges.iter().flat_map(|edge| &graph[edge.target].nodes).chain(&header.nodes).any(shares)
}
