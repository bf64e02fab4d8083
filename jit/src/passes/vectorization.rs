//! Puts a [routine](crate::vector) that runs iterations side by side before each loop for which that pays.
//!
//! ```text
//!                                   again: if (few iterations are left) goto loop;
//! loop: body;                =>            done = routine(iterations left, i, …);  i += done;
//!       if (++i < n) goto loop;            if (it has done them all) goto end;
//! end:                                     if (it has only paused) { poll; goto again; }
//!                                   loop:  body;  if (++i < n) goto loop;
//!                                   end:
//! ```
//!
//! The ordinary loop stays, for short runs and for whatever the routine gives up on. Any loop of a nest can be the one
//! whose iterations become lanes. Inner loops are considered first, and an outer one gets a routine if that beats running
//! it as scalar code around theirs.
//!
//! This file only chooses the loops and connects the routines. [`crate::vector`] decides whether a loop can have one, and
//! makes its code.
//!
//! 1. [`Chooser::consider`] asks for a draft of a routine for each loop, and compares its cost with that of scalar code at the
//!    expected number of iterations. It also finds the fewest iterations for which the routine pays.
//! 2. [`install`] adds the blocks above. After the call, a variable that moves by a constant is computed from the iterations
//!    done, and the others are the routine's outputs. The way to `end` is a [`Bypass`], if the loop can have one.
//!
//! Needs loops in rotated form, and gains from their checks having been moved out.

use brolga_classfile::Kind;
use brolga_runtime::execution::schedule::{self, Event, Hint};
use brolga_runtime::observer::Vectorization;
use hashbrown::HashMap;

use super::bypass::{self, Bypass};
use super::counted_loop::{CountedLoop, Induction, step_of};
use super::{jamming, parallelization};
use crate::ir::{
    Binary, BlockId, Cfg, Comparison, Edge, Graph, Leaf, Loop, Node, Op, Routine, Substitution, Test, Value, Values,
};
use crate::loops::{self, Obstacle, obstacle};
use crate::oracle::Oracle;
use crate::vector::{self, Draft, FIRST_CARRIED, LoopFacts, Target};

/// A routine has to be expected to be this much quicker.
const GAIN: f32 = 1.2;
/// The profile ends when a method is compiled, which in a nest is after a few iterations of the outer loops. So an outer
/// loop that has made at least the first number of them is taken to make the second.
const OUTER_TRIPS: (f32, f32) = (5.0, 64.0);
/// A loop that runs less often than this for each call of the method is not worth the code.
const MIN_FREQUENCY: f32 = 1.0;
/// The share of a loop's runs that are expected to need the ordinary loop, or a poll.
const SELDOM: f32 = 0.1;
/// What is left for an innermost ordinary loop is expected to be so many iterations.
const LEFT_OVER: f32 = 3.0;
/// An inner loop with fewer iterations does not fill its vectors.
const LONG_INNER_TRIPS: usize = 16;

struct Plan {
    header: BlockId,
    routine: Routine,
    /// How many parameters the header has had. A way past another loop may add more, which only pass a value on.
    params: usize,
    invariants: Vec<Value>,
    /// The fewest iterations for which it pays.
    least: usize,
    trips: usize,
    is_interchanged: bool,
}

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let Some(target) = Target::widest().map(|widest| widest.within(graph.vector_bytes)) else { return false };
    let cfg = give_latches_own_blocks(graph);
    let mut loops = cfg.loops();
    loops.retain(|found| !parallelization::is_wrapper(graph, found));
    let mut chooser = Chooser { target, is_eager: false, costs: HashMap::new(), plans: Vec::new() };
    if let Some(scope) = graph.scopes.first() {
        schedule::distort(scope.method(), Hint::VectorizesEagerly(&mut chooser.is_eager));
    }
    for found in &loops {
        let outcome = chooser.consider(graph, &cfg, &loops, found);
        if graph.is_observed || graph.lists_routines {
            graph.vectorizations.push(describe(graph, &loops, found, outcome));
        }
    }
    // A routine takes values from earlier loops, so it has to be in the graph before those get a second way out. An inner
    // loop's second way out would get in the way of the loop around it. So: later loops first, and outer ones before theirs.
    let position = |found: &Loop| cfg.order.iter().position(|&block| block == found.header);
    let path = |plan: &Plan| {
        let around = loops.iter().rev().filter(|found| found.contains(plan.header));
        Vec::from_iter(around.map(|found| std::cmp::Reverse(position(found))))
    };
    chooser.plans.sort_by_cached_key(path);
    let has_changed = !chooser.plans.is_empty();
    if has_changed && target > Target::Portable {
        schedule::note(Event::Optimized(super::WIDE_VECTORIZATION));
    }
    for plan in chooser.plans {
        install(graph, plan);
    }
    has_changed
}

/// What `brolga explain` and a printed graph say about a loop.
fn describe(graph: &Graph, loops: &[Loop], found: &Loop, outcome: Result<usize, Obstacle>) -> Vectorization {
    let is_around = |&it: &usize| loops[it].header != found.header && loops[it].contains(found.header);
    let scope = loops::scope_of(graph, found);
    Vectorization {
        scope,
        jam: if graph.jammed.contains(&scope) { jamming::FACTOR } else { 1 },
        sharing: graph.sharings.iter().find(|(other, _)| *other == scope).map(|&(_, outcome)| outcome),
        around: (0..loops.len()).rev().filter(is_around).collect(),
        frequency: graph[found.header].frequency,
        body: found.nodes(graph).map(|node| graph[node].scope).collect(),
        outcome,
    }
}

/// Normalises the loops so that no back edge comes from within an inner loop.
fn give_latches_own_blocks(graph: &mut Graph) -> Cfg {
    let loops = graph.normalize_loops().loops();
    for found in &loops {
        let latch = found.back_edges[0].0;
        if loops
            .iter()
            .any(|inner| inner.header != found.header && found.contains(inner.header) && inner.contains(latch))
        {
            graph.funnel(&found.back_edges);
        }
    }
    Cfg::new(graph)
}

struct Chooser {
    target: Target,
    /// Whether a test wants a routine wherever there can be one.
    is_eager: bool,
    /// By header: what one run of the loop costs, the best way.
    costs: HashMap<BlockId, f32>,
    plans: Vec<Plan>,
}

impl Chooser {
    /// Returns how many lanes the loop gets.
    fn consider(&mut self, graph: &Graph, cfg: &Cfg, loops: &[Loop], found: &Loop) -> Result<usize, Obstacle> {
        let inner = loops::directly_inside(loops, found).into_iter().map(|other| (other, self.costs[&other.header]));
        let inner = Vec::from_iter(inner);
        let (header, scalar) = (&graph[found.header], vector::scalar_iteration(graph, found, &inner));
        let profiled = loops::profiled_trips(graph, found);
        self.costs.insert(found.header, profiled * scalar);
        if found.poll(graph).is_none() && graph.bound_of(found.header).is_none() {
            return Err(obstacle::IRREDUCIBLE);
        }
        let counted = CountedLoop::of(graph, found);
        let mut trips =
            if !inner.is_empty() && profiled >= OUTER_TRIPS.0 { profiled.max(OUTER_TRIPS.1) } else { profiled };
        if let Some(counted) = &counted {
            trips = trips.min(counted.most_trips(graph));
        }
        if !self.is_eager && (trips < OUTER_TRIPS.0 || header.frequency < MIN_FREQUENCY) {
            return Err(obstacle::TOO_SHORT);
        }

        let (counter, trips) = (counted.as_ref().map(|it| it.counter.param), trips.round().max(1.0) as usize);
        let is_long_inside = |plan: &Plan| found.contains(plan.header) && plan.trips >= LONG_INNER_TRIPS;
        let has_vectors_inside = !self.is_eager && self.plans.iter().any(is_long_inside);
        let facts = LoopFacts { counter, trips, has_vectors_inside };
        let draft = vector::draft((graph, cfg, loops), found, facts, self.target)?;
        let pays = |count: usize| self.is_eager || GAIN * draft.cost(count, scalar) < count as f32 * scalar;
        if !pays(trips) {
            return Err(if pays(1000) { obstacle::TOO_SHORT } else { obstacle::NO_GAIN });
        }
        let least = (1..=trips).find(|&count| pays(count)).unwrap_or(trips);
        self.costs.insert(found.header, draft.cost(trips, scalar) * profiled / trips as f32);
        let (routine, lanes) =
            (draft.assemble(loops::scope_of(graph, found), least, graph.lists_routines)?, draft.lanes());
        let Draft { invariants, is_interchanged, .. } = draft;
        self.plans.push(Plan {
            header: found.header,
            routine,
            params: header.params.len(),
            invariants,
            least,
            trips,
            is_interchanged,
        });
        Ok(lanes)
    }
}

fn install(graph: &mut Graph, plan: Plan) {
    let cfg = Cfg::new(graph);
    let found = &cfg.natural_loop(plan.header).expect("it is still a loop");
    let ((preheader, _), (latch, back)) = (found.entries[0], found.back_edges[0]);
    let (params, entries) = (graph[found.header].params.clone(), graph[preheader].frequency);
    let counted = CountedLoop::of(graph, found);
    let bypass = counted.as_ref().and_then(|_| Bypass::of(graph, &cfg, found));
    let [again, calling, stopped, polling, ordinary] =
        [1.0, 1.0, SELDOM, SELDOM * SELDOM, SELDOM].map(|share| graph.add_block(share * entries));
    let [starts, rests] =
        [again, ordinary].map(|block| Values::from_iter(params.iter().map(|&it| graph.add_param_like(block, it))));
    graph[preheader].edges[0].target = again;
    graph[ordinary].jump(found.header, &rests);

    // If the code after the loop needs more than the routine gives, the ordinary loop does the last iteration.
    let mut count = graph.integer(Kind::Long, i64::MAX);
    graph[again].jump(calling, &[]);
    if let Some(counted) = &counted {
        let position = params.iter().position(|&param| param == counted.counter.param).expect("a parameter");
        let counter = Induction { initial: starts[position], ..counted.counter };
        let rest = CountedLoop { preheader: again, counter, inductions: Vec::new(), ..*counted };
        count = rest.back_edges_taken(graph);
        count = rest.compute_with(graph, Binary::Add, count, bypass.is_some().into());
        let least = graph.integer(Kind::Long, plan.least as i64);
        let is_short = Test::is(graph.push(again, Op::Compare(Comparison::Lt), &[count, least], Kind::Int));
        graph[again].branch(is_short, Edge::new(ordinary, &starts, SELDOM), Edge::new(calling, &[], 1.0 - SELDOM));
    }

    // A task only runs while its thread has the heap to itself.
    let mut allowed = count;
    if plan.is_interchanged && !graph.is_task {
        fired!("interchange/nest");
        let (is_alone, none) =
            (graph.push(calling, Op::Leaf(Leaf::ClaimHeap), &[], Kind::Int), graph.integer(Kind::Long, 0));
        let zero = graph.int(0);
        let is_refused = graph.push(calling, Op::Compare(Comparison::Eq), &[is_alone, zero], Kind::Int);
        allowed = graph.push(calling, Op::Select, &[is_refused, none, count], Kind::Long);
    }
    let args = [&[allowed, graph.integer(Kind::Long, 0)], &starts[..plan.params], &plan.invariants].concat();
    let call = graph.push(calling, Op::Leaf(Leaf::Routine(graph.routines.len())), &args, Kind::Void);
    graph.routines.push(plan.routine);
    let [done, has_paused] =
        [(0, Kind::Long), (1, Kind::Int)].map(|(it, kind)| graph.push(calling, Op::Output(it), &[call], kind));
    let mut nexts = Values::new();
    for (position, &start) in starts.iter().enumerate() {
        let kind = graph[start].kind;
        nexts.push(match step_of(graph, (latch, back), position) {
            _ if position >= plan.params => start,
            Some(step) => {
                let iterations =
                    if kind == Kind::Int { graph.push(calling, Op::Convert(kind), &[done], kind) } else { done };
                let step = graph.integer(kind, step);
                let distance = graph.push(calling, Op::Binary(Binary::Mul), &[iterations, step], kind);
                graph.push(calling, Op::Binary(Binary::Add), &[start, distance], kind)
            }
            None => graph.push(calling, Op::Output(FIRST_CARRIED + position), &[call], kind),
        });
    }
    graph[calling].jump(stopped, &[]);
    graph[stopped].jump(ordinary, &nexts);
    if graph.bound_of(found.header).is_none() {
        let (pause, rest) = (Edge::new(polling, &[], SELDOM), Edge::new(ordinary, &nexts, 1.0 - SELDOM));
        graph[stopped].branch(Test::is(has_paused), pause, rest);
        graph.copy_node(graph[found.header].nodes[0], polling, &mut Substitution::of(&params, &nexts));
        graph[polling].jump(again, &nexts);
    }

    // The ordinary loop now runs seldom, which the later passes learn from its frequency.
    let trips = graph[found.header].frequency / entries;
    let is_leftover = found.is_innermost && counted.is_some() && trips > LEFT_OVER;
    let scale = if is_leftover { SELDOM * LEFT_OVER / trips } else { SELDOM };
    for &block in &found.blocks {
        graph[block].frequency *= scale;
    }

    let Some(bypass) = bypass else { return };
    // The loop's own test has the last word, since the count does not allow for a counter that overflows.
    let [testing, leaving] = [(); 2].map(|()| graph.add_block(entries));
    let is_through = Test::is(graph.push(calling, Op::Compare(Comparison::Eq), &[done, count], Kind::Int));
    graph[calling].branch(is_through, Edge::new(testing, &[], 1.0 - SELDOM), Edge::new(stopped, &[], SELDOM));
    let (finals, test) =
        (bypass::finals(graph, found, &nexts), &graph[graph[latch].operand.expect("a latch branches")]);
    let test = Node::new(test.op, &[finals.get(test.args[0]), finals.get(test.args[1])], Kind::Int);
    let goes_on = Test { condition: graph.append(testing, test), expected: back == 0 };
    graph[testing].branch(goes_on, Edge::new(ordinary, &nexts, 0.0001), Edge::new(leaving, &[], 0.9999));
    bypass.join(graph, &cfg, found, leaving, &finals);
}
