//! Shares a loop's iterations among the cores that are idle. docs/cores.md says what a program sees of that.
//!
//! The compiler makes a second copy of the loop, a *task*, which runs any stretch of its iterations, and which fails
//! wherever the method would throw or deoptimise. It also makes a [`Plan`]. Before the loop, the method calls [`enter`]:
//!
//! 1. The iterations that are left, or the first of them, become a *batch*, which is cut into *chunks*.
//! 2. An *inspection* works out what memory each chunk may touch, and keeps the chunks before the first conflict.
//! 3. The thread and its helpers run those chunks in any order. Each first saves what its chunk may overwrite,
//!    unless a rehearsal has shown that nothing will fail.
//! 4. The chunks up to the first that has failed are kept, and the others are undone.
//!
//! Memory is then just as the ordinary loop would have it after so many iterations. That loop does the next *strip* of
//! them, with any exception or poll, and calls again.
//!
//! No other thread can see a store that is early or is undone, because only the [sole](crate::thread::single_thread)
//! thread shares its loops, and it reaches no safepoint meanwhile. If it is asked to stop, the tasks fail.
//!
//! | Module | Job |
//! |---|---|
//! | `plan` | what the compiler says about the loop |
//! | `bounds`, `inspection` | step 2 |
//! | `batch`, `rehearsals`, `undo`, `helpers` | steps 3 and 4 |
//! | `governor` | whether sharing pays |

mod batch;
mod bounds;
mod governor;
mod helpers;
mod inspection;
pub mod plan;
mod rehearsals;
mod undo;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use self::batch::{Batch, Conclusion, Split, Task};
use self::governor::{Governor, Phase};
use self::inspection::Inspections;
use self::plan::{HAS_ENDED, IS_RETURNING, LIMIT, Plan, WORK};
use crate::Carrier;
use crate::engine::vm::vm;
use crate::platform::clock;
use crate::thread::Request;
use crate::thread::schedule::{self, Event};

/// The bits of a thread's requests that make a task fail.
pub const TASK_POLL_MASK: u32 = Request::Stop as u32 | Request::AbandonChunks as u32;

/// Beyond this, memory's bandwidth and the cost of meeting leave little to gain.
const MOST_THREADS: usize = 16;
const MOST_CHUNKS_PER_THREAD: u64 = 32;
/// About how long a strip or a batch lasts at most, in nanoseconds. The governor decides anew after each.
const HORIZON: f64 = 10e6;
/// How long a thread's share has to be, and a chunk, for the cost of handing it out not to matter.
const LEAST_SHARE: f64 = 4e3;
const LEAST_CHUNK: f64 = 3e3;
/// A thread that is not the sole one tries again after so much work.
const WORK_BETWEEN_TRIES: u64 = 1 << 25;

/// A loop of some compiled code, with what has been learnt about it.
pub struct SharedLoop {
    plan: Arc<Plan>,
    task: Task,
    /// Only the sole thread takes this.
    state: Mutex<State>,
}

struct State {
    governor: Governor,
    inspections: Inspections,
    /// The most work for a chunk, so that what it has to save stays small.
    chunk_work: f64,
    timed_strip: Option<TimedStrip>,
    batches: u64,
}

struct TimedStrip {
    /// The thread, and the counter with which it will come back.
    ending: (u64, i64),
    started: Duration,
    work: f64,
}

/// What to do with the iterations that are left.
enum Step {
    /// The ordinary loop does at most so many.
    Strip(u64),
    Share(Split),
}

/// Gives 1 if the calling thread has the heap to itself until its next safepoint, or can get it. It reaches none itself.
pub extern "C" fn claim_heap() -> u32 {
    let thread = Carrier::current().expect("compiled code runs on a Java thread");
    thread.try_to_be_sole();
    thread.has_heap_to_itself().into()
}

/// Runs as many of a loop's iterations as pays, and says in `arguments` how the ordinary loop is to go on. It reaches
/// no safepoint.
///
/// # Safety
/// `arguments` are those that the loop's plan describes, and the thread is about to start an iteration with them.
pub unsafe extern "C" fn enter(thread: &'static Carrier, shared: &SharedLoop, arguments: *mut u64) {
    // SAFETY: the caller's contract.
    let arguments = unsafe { std::slice::from_raw_parts_mut(arguments, shared.plan.argument_count) };
    thread.try_to_be_sole();
    let strip = match thread.has_heap_to_itself() && thread.has_native_headroom() {
        // SAFETY: the caller's contract.
        true => unsafe { shared.run(thread, arguments) },
        false => Some(WORK_BETWEEN_TRIES.div_ceil(arguments[WORK].max(1))),
    };
    arguments[HAS_ENDED] = strip.is_none().into();
    if let Some(iterations) = strip {
        arguments[LIMIT] = shared.plan.limit_after(arguments, iterations) as u64;
    }
}

impl SharedLoop {
    pub fn new(plan: Plan) -> SharedLoop {
        let state = State {
            governor: Governor::new(vm().options.processors.min(MOST_THREADS)),
            inspections: Inspections::default(),
            chunk_work: f64::INFINITY,
            timed_strip: None,
            batches: 0,
        };
        SharedLoop { plan: Arc::new(plan), task: Task::default(), state: state.into() }
    }

    /// Comes before the code runs. `start` is the address of the method that the task follows.
    pub fn locate_task(&mut self, start: usize) {
        let address = |offset: u32| start + offset as usize;
        self.task = Task { code: address(self.plan.task_offset), rehearsal: self.plan.rehearsal_offset.map(address) };
    }

    /// Runs batches for as long as that pays. Returns the length of the next strip, unless the loop has ended.
    ///
    /// # Safety
    /// That of [`enter`], and the thread is the sole one.
    unsafe fn run(&self, thread: &'static Carrier, arguments: &mut [u64]) -> Option<u64> {
        let (plan, state) = (&self.plan, &mut *self.state.lock());
        let work = arguments[WORK].max(1) as f64;
        if let Some(strip) = state.timed_strip.take()
            && strip.ending == (thread.serial, plan.counter_after(arguments, 0))
            && arguments[IS_RETURNING] as u32 != 0
        {
            state.governor.note_alone(strip.work, clock::thread_time() - strip.started, clock::elapsed());
        }
        loop {
            let (start, left) = (clock::elapsed(), plan.iterations_left(arguments));
            let step = match plan.is_eager {
                true => state.any_step(plan.iterations_to_share(arguments)),
                false => state.next_step(thread, plan, arguments, start),
            };
            let split = match step {
                Step::Strip(iterations) => return Some(iterations),
                Step::Share(split) => split,
            };
            // SAFETY: the caller's contract.
            let inspection = unsafe { state.inspections.of(plan, arguments, split) };
            let (mut result, mut helping) = (Conclusion { iterations: 0, has_failed: true, load: 0.0 }, Duration::ZERO);
            if inspection.independent_chunks > 1 && helpers::recruit(split.threads - 1) {
                // SAFETY: the caller's contract, and the chunks have just been found independent.
                let batch = Arc::new(unsafe { Batch::new(thread, plan, self.task, arguments, inspection) });
                helping = helpers::run(&batch);
                result = batch.conclude(arguments);
                schedule::note(Event::Shared { is_undone: result.has_failed });
            }
            let (Conclusion { iterations: done, has_failed, load }, first_chunk) = (result, split.chunk(0).end);
            state.chunk_work = first_chunk as f64 * work / if done == 0 { 2.0 } else { load };
            let processor_time = clock::elapsed() - start + helping * (split.threads as u32 - 1);
            state.governor.note_shared(done as f64 * work, processor_time);
            if done == left {
                return None;
            }
            if has_failed {
                return Some(first_chunk);
            }
            if thread.has_requests() {
                return Some(1);
            }
        }
    }
}

impl State {
    fn next_step(&mut self, thread: &Carrier, plan: &Plan, arguments: &[u64], now: Duration) -> Step {
        let (work, granule) = (arguments[WORK].max(1) as f64, u64::from(plan.granule));
        let nanoseconds = work * self.governor.cost_alone();
        let within_horizon = ((HORIZON / nanoseconds) as u64).clamp(1, u32::MAX.into()).next_multiple_of(granule);
        let most_threads = match self.governor.phase(now) {
            Phase::Resting => return Step::Strip(within_horizon),
            Phase::Sharing(threads) => threads,
            Phase::Timing => {
                // The loop comes back only while it has an iteration left.
                let iterations = within_horizon.min(plan.iterations_left(arguments) - 1);
                self.timed_strip = (iterations > 0).then(|| TimedStrip {
                    ending: (thread.serial, plan.counter_after(arguments, iterations)),
                    work: iterations as f64 * work,
                    started: clock::thread_time(),
                });
                return Step::Strip(iterations.max(1));
            }
        };

        // Long iterations stretch a batch, since a thread needs several to end at about the same time as the others.
        let most_chunks = MOST_CHUNKS_PER_THREAD * most_threads as u64;
        let longest_chunk = (self.chunk_work / work).max(LEAST_CHUNK / nanoseconds) as u64;
        let longest_chunk = (longest_chunk / granule).max(1) * granule;
        let iterations = (within_horizon.saturating_mul(most_threads as u64))
            .clamp(most_chunks * granule, longest_chunk.saturating_mul(most_chunks))
            .min(plan.iterations_to_share(arguments));
        let (total, granules) = (iterations as f64 * nanoseconds, iterations.div_ceil(granule));
        let threads = (most_threads as u64).min((total / LEAST_SHARE) as u64).min(granules);
        if threads < 2 {
            return Step::Strip(u64::MAX);
        }
        // A power of two stays the same from call to call, so each thread gets the data that its cache still has.
        let per_thread = 1 << ((total / LEAST_CHUNK) as u64 / threads).clamp(1, MOST_CHUNKS_PER_THREAD).ilog2();
        let chunks = (per_thread * threads).max(iterations.div_ceil(longest_chunk).next_multiple_of(threads));
        Step::Share(Split { iterations, granule, chunks: chunks.min(granules) as usize, threads: threads as usize })
    }

    /// For tests: batches and strips of any small size, whether or not they pay.
    fn any_step(&mut self, shareable: u64) -> Step {
        self.batches += 1;
        let [length, chunks, choice, ..] =
            foldhash::quality::FixedState::default().hash_one(self.batches).to_le_bytes();
        let iterations = if choice % 4 == 0 { shareable.min(length.into()) } else { shareable.min(1 << 16) };
        if iterations < 2 || choice % 16 == 1 {
            return Step::Strip(u64::from(length % 8) + 1);
        }
        let chunks = iterations.min(2 + u64::from(chunks % 8)) as usize;
        Step::Share(Split { iterations, granule: 1, chunks, threads: if choice % 8 == 2 { 3 } else { 2 } })
    }
}
