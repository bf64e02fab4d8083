//! Compiles a loop, with all the loops and branches inside it, to a *routine* that runs several iterations side by side,
//! one in each lane of a vector. That is outer-loop vectorisation, of which an innermost loop is the simple case.
//! docs/vectors.md says what it covers.
//!
//! Each lane does its iteration's operations in their own order, so every value has the bits that it has in the
//! ordinary loop. The iterations that run together are a *group*, whose size is the vectorisation factor. A group is a
//! transaction: it makes all its loads and checks first, and its stores last. If a check fails, the group is *given
//! up*, having changed nothing:
//!
//! ```text
//! do {                                  while (iterations are left) {              // with four lanes
//!     guard(i below a.length);              if (i .. i + 3 are not all below a.length) break;
//!     if (a[i] < 0)               =>        x = a[i .. i + 3];  mask = x < 0;
//!         a[i] = -a[i];                     a[i .. i + 3] = -x, under mask;
//! } while (++i < n);                        i += 4;
//!                                       }
//!                                       return how many iterations are done;
//! ```
//!
//! The ordinary loop goes on from there. So the routine never throws, deoptimises or reaches a safepoint, and needs no
//! frame state.
//!
//! # Algorithm
//!
//! 1. `nest` orders the blocks and inner loops, and [`recurrence`] classifies the carried values.
//! 2. `nest` finds which values and branches are the same in all lanes.
//! 3. [`layouts`] proposes sizes of lane and of group. `translation` tries each, and the first that works is the
//!    [`Draft`].
//! 4. `cost` estimates it, and `passes::vectorization` decides whether it pays.
//! 5. [`Draft::assemble`] makes the machine code.
//!
//! A loop that uses the Vector API has its lanes within each iteration. It gets a routine too, whose groups are single
//! iterations, from `translation::packs`.
//!
//! Needs loops in rotated form, each with a preheader and one back edge. The method's graph is only read.
//!
//! | Module | Job |
//! |---|---|
//! | `nest` | divergence analysis |
//! | `translation` | the nest to the vector form |
//! | `form`, `target` | that form, and what each CPU has of it |
//! | `cost` | whether it pays |
//! | `points` | which of its instructions the fuzzer has exercised |
//! | `x86`, `portable` | the form to machine code: our own for AVX2 and AVX-512, and Cranelift's for SSE and NEON |

mod cost;
mod form;
mod nest;
mod points;
mod portable;
mod target;
mod translation;
mod x86;

use brolga_classfile::Kind;
pub use cost::scalar_iteration;
pub use target::Target;
pub use translation::FIRST_CARRIED;

use self::cost::Estimate;
use self::form::Program;
use self::nest::Nest;
use self::translation::Layout;
use crate::ir::{Cfg, Graph, Loop, Op, Routine, Value};
use crate::loops::recurrence::{self, Carried, Recurrence};
use crate::loops::{Obstacle, obstacle};

/// A loop with no more nodes has room in the registers for two or four groups at once.
const SMALL_BODY: usize = 24;
/// A value that changes in a greater share of the iterations is not worth speculating on.
const MAX_CHANGES: f32 = 0.08;
/// A routine has no stack check, so its frame has to fit well within the stack's reserve.
const MAX_FRAME_BYTES: usize = 16 << 10;

/// A routine that has been translated, and may be turned into machine code.
pub struct Draft {
    program: Program,
    lanes: usize,
    estimate: Estimate,
    is_counted: bool,
    /// Whether it stores as it goes, and so may run only while its thread has the heap to itself.
    pub is_interchanged: bool,
    /// The routine's last arguments.
    pub invariants: Vec<Value>,
}

/// What is known of a loop beside its graph.
#[derive(Clone, Copy)]
pub struct LoopFacts {
    /// The induction of a counted loop.
    pub counter: Option<Value>,
    /// The usual number of iterations.
    pub trips: usize,
    /// Whether a long loop inside it has a routine, which storing lanes one by one could not beat.
    pub has_vectors_inside: bool,
}

pub fn draft(
    (graph, cfg, loops): (&Graph, &Cfg, &[Loop]),
    found: &Loop,
    facts: LoopFacts,
    target: Target,
) -> Result<Draft, Obstacle> {
    let has_vectors = |size: &usize| found.is_innermost && *size > 1 && found.nodes(graph).count() > *size;
    if graph.lane_counts.iter().any(has_vectors) {
        // Not every loop of such a method has vectors. One that has what is left of their objects or masks does.
        let packed = draft_packs(graph, cfg, found, facts.counter.is_some(), target);
        if packed.is_ok() || found.nodes(graph).any(|node| nest::is_from_vector_api(graph[node].op)) {
            return packed;
        }
    }
    draft_lanes(Nest::new(graph, cfg, loops, found)?, facts, target)
}

fn draft_lanes(mut nest: Nest, facts: LoopFacts, target: Target) -> Result<Draft, Obstacle> {
    let LoopFacts { counter, trips, has_vectors_inside } = facts;
    nest.may_scatter_in_loops = !has_vectors_inside;
    let carried = recurrence::classify(&nest, MAX_CHANGES)?;
    // A steady value is taken to be the same in all lanes, and the lanes never hold an ordered or a latest one.
    let varies = |it: &&Carried| matches!(it.recurrence, Recurrence::Induction { .. } | Recurrence::Reduction(_));
    nest.propagate_divergence(carried.iter().filter(varies).map(|it| it.param));
    let (mut ordered_steps, mut changes, mut needs_masks) = (0, 0.0, nest.regions.len() > 1);
    for Carried { recurrence, .. } in &carried {
        match recurrence {
            Recurrence::Ordered(chain) if chain.iter().any(|&value| nest.is_in_inner_loop(value)) => {
                return Err(obstacle::CARRIED_VALUE);
            }
            Recurrence::Ordered(chain) => {
                ordered_steps = ordered_steps.max(nest.nodes().filter(|node| chain.contains(node)).count());
            }
            // A group cannot be cut short once it has stored.
            Recurrence::Steady(_) if nest.needs_interchange() => return Err(obstacle::CARRIED_VALUE),
            Recurrence::Steady(share) => (changes, needs_masks) = (changes + share, true),
            _ => {}
        }
    }
    let mut last = obstacle::NO_INSTRUCTION;
    for layout in layouts(&nest, trips, target, needs_masks) {
        match translation::translate(&nest, &carried, counter, layout) {
            Ok((program, invariants)) => {
                let estimate = Estimate::new(&program, layout, ordered_steps, changes);
                return Ok(Draft {
                    program,
                    lanes: layout.whole(),
                    estimate,
                    is_counted: counter.is_some(),
                    is_interchanged: nest.needs_interchange(),
                    invariants,
                });
            }
            Err(obstacle::INNER_STORES) => return Err(obstacle::INNER_STORES),
            Err(reason) => last = reason,
        }
    }
    Err(last)
}

/// For a loop that may use the Vector API. Each pack takes the widest vectors that it fills.
fn draft_packs(graph: &Graph, cfg: &Cfg, found: &Loop, is_counted: bool, widest: Target) -> Result<Draft, Obstacle> {
    let nest = &Nest::of_likeliest_path(graph, cfg, found)?;
    let mut lane_counts = nest.graph.lane_counts.clone();
    lane_counts.sort_unstable();
    for &lanes in lane_counts.iter().rev() {
        for target in [8, 4].map(|bytes| widest.within(bytes * lanes)).into_iter().filter(|it| it.bytes() <= 8 * lanes)
        {
            if let Ok((program, invariants)) = translation::packs::translate(nest, lanes, is_counted, target) {
                return Ok(Draft {
                    estimate: Estimate::of_packs(&program),
                    program,
                    lanes,
                    is_counted,
                    is_interchanged: false,
                    invariants,
                });
            }
        }
    }
    Err(obstacle::NOT_PACKED)
}

/// The layouts that are worth trying, best first.
fn layouts(nest: &Nest, trips: usize, target: Target, needs_masks: bool) -> Vec<Layout> {
    let graph = nest.graph;
    let accessed = || nest.nodes().filter(|&node| nest.is_varying(node)).filter_map(|node| graph[node].op.access());
    let narrowest = accessed().map(|access| access.kind).min_by_key(|kind| kind.bytes()).unwrap_or(Kind::Int);
    let masks_last = needs_masks || target.masks_accesses(narrowest);
    let mut layouts = Vec::new();
    // Narrow lanes come first. The translation turns them down at the first operation that needs a whole `int`.
    if nest.blocks.len() == 1 && narrowest.bytes() < 4 && !needs_masks {
        let int_lanes = if narrowest.bytes() == 1 { Kind::Byte } else { Kind::Short };
        let unroll = if trips * int_lanes.bytes() >= 16 * target.bytes() { 2 } else { 1 };
        layouts.push(Layout { target, int_lanes, unroll, masks_last });
    }

    // Four vectors of each value hide the latency of a sum. Lanes that wait for each other, or that each have a row of
    // their own, are better kept few.
    let hottest =
        nest.regions.iter().max_by(|a, b| graph[a.found.header].frequency.total_cmp(&graph[b.found.header].frequency));
    let body = || hottest.into_iter().flat_map(|region| region.found.nodes(graph));
    let has_rows = body().any(|node| matches!(graph[node].op, Op::Load(_)) && nest.is_varying(graph[node].args[0]));
    // A tile should be a few cache lines wide.
    let most_nodes = if nest.needs_interchange() { 2 * SMALL_BODY } else { SMALL_BODY };
    let is_small = body().count() <= most_nodes && !has_rows && !nest.walks_rows();
    let vectors = if is_small && !nest.regions.iter().any(|region| region.is_divergent) { 4 } else { 1 };
    let least = Layout { target, int_lanes: Kind::Int, unroll: 1, masks_last };
    // A value of 64 bits takes two vectors even in the least group.
    let mut unroll = if nest.is_mostly_wide() { vectors / 2 } else { vectors };
    while unroll > 1 && trips < 4 * unroll * least.least() && nest.regions.len() == 1 {
        unroll /= 2;
    }
    if unroll > 1 {
        layouts.push(Layout { unroll, ..least });
    }
    layouts.push(least);
    // The translation may find that it needs a mask after all, to end a group early.
    if !masks_last {
        layouts.push(Layout { masks_last: true, ..least });
    }
    layouts
}

impl Draft {
    /// What a run of so many iterations is expected to cost, where one of the ordinary loop costs `scalar`.
    pub fn cost(&self, iterations: usize, scalar: f32) -> f32 {
        self.estimate.run(iterations, self.is_counted, scalar)
    }

    /// How many lanes a whole group has.
    pub fn lanes(&self) -> usize {
        self.lanes
    }

    /// `scope` is the position of the loop, and `least` the fewest iterations that pay. `lists` asks for the form as text.
    pub fn assemble(&self, scope: u32, least: usize, lists: bool) -> Result<Routine, Obstacle> {
        points::record(&self.program);
        let bytes = match self.program.target {
            Target::Portable => portable::assemble(&self.program),
            Target::Avx2 | Target::Avx512 => x86::assemble(&self.program),
        };
        let bytes = bytes.ok_or(obstacle::LARGE_FRAME)?;
        let listing = if lists { self.program.to_string() } else { String::new() };
        Ok(Routine { bytes, scope, granule: least.next_multiple_of(self.lanes()), listing })
    }
}
