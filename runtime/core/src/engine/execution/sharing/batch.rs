//! Runs a batch's chunks on several threads, and then keeps those that the ordinary loop would have got through.
//!
//! The chunks go to the threads in turn, so that they run nearly in order, and little has to be kept for undoing. A
//! thread also takes those of another that has fallen behind or has not come.
//!
//! ```text
//!       a thread claims it        it has run
//! FREE ───────────────────> TAKEN ──────────> DONE, LAST or FAILED
//!   └── an earlier chunk has ended as LAST or FAILED ──> FAILED
//! ```
//!
//! A claim is a compare-and-swap, so no chunk runs twice. The owner works like any helper. It then closes the batch to helpers
//! that come late, waits for those that are at work, and concludes: it keeps the leading `DONE` chunks and a `LAST` one after
//! them, and undoes the rest.
//!
//! A chunk that should never have run may loop for ever. So when all chunks before one that fails are done, the running
//! ones are told to fail. That moment comes: no thread passes over a free chunk of its own to take a later one.

use std::ops::Range;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use smallvec::SmallVec;

use super::helpers::{self, WORKSPACES};
use super::inspection::Inspection;
use super::plan::{
    Carried, LIMIT, MOST_REHEARSED_WORK, MOST_TERMS, Number, Operator, Plan, Recurrence, WORK, carried_argument,
};
use super::rehearsals::Rehearsals;
use super::undo::UndoLog;
use crate::Carrier;
use crate::layout::object::ELEMENTS_OFFSET;
use crate::thread::Request;

/// What a chunk should save at most, so that this stays in the core's cache.
const USUAL_UNDO_BYTES: usize = 64 << 10;
/// A thread that holds more than this waits for the earlier chunks.
const MOST_UNDO_BYTES: usize = 1 << 20;

// The states of a chunk.
const FREE: u8 = 0;
const TAKEN: u8 = 1;
const DONE: u8 = 2;
/// It is done, and has changed a value that the later chunks took to be steady.
const LAST: u8 = 3;
const FAILED: u8 = 4;

/// Set in the count of active helpers when no more may come.
const CLOSED: usize = 1 << 31;

/// The addresses of a task's code.
#[derive(Clone, Copy, Default)]
pub struct Task {
    pub(super) code: usize,
    pub(super) rehearsal: Option<usize>,
}

/// How a batch is cut up.
#[derive(Clone, Copy, PartialEq)]
pub struct Split {
    pub iterations: u64,
    /// Each chunk but the last has a multiple of so many iterations, and none is empty.
    pub granule: u64,
    pub chunks: usize,
    pub threads: usize,
}

impl Split {
    pub fn chunk(self, number: usize) -> Range<u64> {
        let granules = self.iterations.div_ceil(self.granule);
        let start = |number: usize| (number as u64 * granules / self.chunks as u64 * self.granule).min(self.iterations);
        start(number)..start(number + 1)
    }
}

/// What one thread keeps from batch to batch.
#[repr(align(128))]
pub struct Workspace {
    undo: Mutex<UndoLog>,
    /// Room for the terms of each sum.
    terms: Mutex<Vec<f64>>,
}

impl Workspace {
    pub const fn new() -> Workspace {
        Workspace { undo: Mutex::new(UndoLog::new()), terms: Mutex::new(Vec::new()) }
    }
}

type Arguments = SmallVec<[u64; 32]>;

/// What a chunk has left in the carried values and their companions, and the terms of its sums.
struct Outcome {
    arguments: Arguments,
    terms: Vec<f64>,
}

pub struct Batch {
    owner: &'static Carrier,
    plan: Arc<Plan>,
    task: Task,
    arguments: Arguments,
    inspection: Arc<Inspection>,
    states: Box<[AtomicU8]>,
    /// Empty if the loop carries only inductions.
    outcomes: Box<[OnceLock<Outcome>]>,
    /// How many helpers are at work on it.
    active_helpers: AtomicUsize,
    /// A bit for each thread that has come.
    workers: AtomicUsize,
    rehearsals: Option<Rehearsals>,
    /// What the first chunk has saved, and the work that its rehearsal has counted.
    first_undo_bytes: AtomicUsize,
    first_work: AtomicU64,
}

pub struct Conclusion {
    /// How many have been kept.
    pub iterations: u64,
    pub has_failed: bool,
    /// How much the chunks have had to hold or to do, where 1 is as much as they should.
    pub load: f64,
}

impl Batch {
    /// # Safety
    /// The task and the inspection are those of the plan and its arguments. `owner` is the calling thread. It stays the
    /// sole one, and reaches no safepoint, until it has closed the batch, seen its helpers leave and concluded it.
    pub unsafe fn new(
        owner: &'static Carrier,
        plan: &Arc<Plan>,
        task: Task,
        arguments: &[u64],
        inspection: Arc<Inspection>,
    ) -> Batch {
        let chunks = 0..inspection.independent_chunks;
        let rehearsals = task.rehearsal.map(|_| Rehearsals::new(chunks.len()));
        let has_outcomes = plan.carried.iter().any(|it| !matches!(it.recurrence, Recurrence::Induction { .. }));
        Batch {
            owner,
            plan: plan.clone(),
            task,
            arguments: arguments.into(),
            inspection,
            states: chunks.clone().map(|_| AtomicU8::new(FREE)).collect(),
            outcomes: chunks.filter(|_| has_outcomes).map(|_| OnceLock::new()).collect(),
            active_helpers: AtomicUsize::new(0),
            workers: AtomicUsize::new(0),
            rehearsals,
            first_undo_bytes: AtomicUsize::new(0),
            first_work: AtomicU64::new(0),
        }
    }

    pub fn threads(&self) -> usize {
        self.inspection.split().threads
    }

    pub fn is_eager(&self) -> bool {
        self.plan.is_eager
    }

    /// Works as that helper, unless it has come too late.
    pub fn help(&self, thread: usize) {
        if self.active_helpers.fetch_update(SeqCst, SeqCst, |count| (count & CLOSED == 0).then_some(count + 1)).is_ok()
        {
            self.work(thread);
            self.active_helpers.fetch_sub(1, SeqCst);
        }
    }

    pub fn close(&self) {
        self.active_helpers.fetch_or(CLOSED, SeqCst);
    }

    pub fn has_no_helpers(&self) -> bool {
        self.active_helpers.load(SeqCst) == CLOSED
    }

    fn state(&self, chunk: usize) -> Option<u8> {
        self.states.get(chunk).map(|state| state.load(SeqCst))
    }

    fn change(&self, chunk: usize, new: u8) -> bool {
        self.state(chunk) == Some(FREE) && self.states[chunk].compare_exchange(FREE, new, SeqCst, SeqCst).is_ok()
    }

    /// Takes the first of these chunks that is free.
    fn claim_first(&self, mut chunks: impl Iterator<Item = usize>) -> Option<usize> {
        loop {
            let chunk = chunks.next()?;
            if self.change(chunk, TAKEN) {
                return Some(chunk);
            }
        }
    }

    /// Runs chunks until none is free.
    pub fn work(&self, thread: usize) {
        let (mut undo, mut terms) = (WORKSPACES[thread].undo.lock(), WORKSPACES[thread].terms.lock());
        let (count, threads) = (self.states.len(), self.threads());
        undo.forget_before(usize::MAX);
        self.workers.fetch_or(1 << thread, SeqCst);
        if let Some(rehearsals) = &self.rehearsals {
            for own in (thread..count).step_by(threads) {
                rehearsals.rehearse(own, |it| self.passes_rehearsal(it));
            }
        }
        // All chunks before `open` are done.
        let (mut open, mut own) = (0, thread);
        loop {
            while self.state(open) == Some(DONE) {
                open += 1;
            }
            match self.state(open) {
                Some(LAST | FAILED) => return self.owner.request(Request::AbandonChunks),
                Some(TAKEN) if undo.forget_before(open) > MOST_UNDO_BYTES => {
                    helpers::wait_until(|| self.state(open) != Some(TAKEN));
                    continue;
                }
                _ => undo.forget_before(open),
            };
            while self.state(own).is_some_and(|state| state != FREE) {
                own += threads;
            }
            let neglected = open..own.saturating_sub(2 * threads);
            let Some(chunk) = self.claim_first(neglected.chain([own]).chain(open..count)) else { return };
            let state = self.run(chunk, &mut undo, &mut terms);
            self.states[chunk].store(state, SeqCst);
            if state != DONE {
                for later in chunk + 1..count {
                    self.change(later, FAILED);
                }
            }
        }
    }

    fn must_stop(&self) -> bool {
        // A schedule that measures the time to a safepoint stands for a thread that always wants one.
        self.owner.must_stop() || self.owner.is_asked_to(Request::ReportSafepoints)
    }

    /// Runs the task or its rehearsal, which fails at a poll if `requests` has one. Returns whether it has succeeded.
    fn call(&self, code: usize, requests: &AtomicU32, arguments: &mut Arguments) -> bool {
        // SAFETY: a task has this signature, where the first parameter is that of all compiled code. It touches only
        // what the inspection has found, and the room for terms. A rehearsal reads nothing that a task writes.
        unsafe {
            type Code = unsafe extern "C" fn(u32, &AtomicU32, *mut u64) -> i32;
            std::mem::transmute::<usize, Code>(code)(0, requests, arguments.as_mut_ptr()) != 0
        }
    }

    fn passes_rehearsal(&self, chunk: usize) -> bool {
        let mut arguments = self.arguments_of(chunk, &mut []);
        arguments[WORK] = 0;
        let passes = self.task.rehearsal.is_some_and(|code| self.call(code, self.owner.requests(), &mut arguments));
        if chunk == 0 {
            self.first_work.store(arguments[WORK], Relaxed);
        }
        passes
    }

    /// Saves what the chunk may overwrite. Returns whether that has been possible.
    fn save(&self, chunk: usize, undo: &mut UndoLog) -> bool {
        // SAFETY: the inspection holds, by the contract of `new`, and it has found that no other chunk writes there.
        let saved =
            unsafe { undo.save(chunk, |save| self.inspection.visit_writes(&self.plan, &self.arguments, chunk, save)) };
        if let (0, Some(bytes)) = (chunk, saved) {
            self.first_undo_bytes.store(bytes, Relaxed);
        }
        saved.is_some()
    }

    /// Returns the chunk's new state.
    fn run(&self, chunk: usize, undo: &mut UndoLog, terms: &mut Vec<f64>) -> u8 {
        let certain = self.rehearsals.as_ref().filter(|all| all.is_certain(chunk, |it| self.passes_rehearsal(it)));
        let may_run = match certain {
            Some(rehearsals) => rehearsals.commit(chunk, self.must_stop()),
            None => !self.must_stop() && self.save(chunk, undo),
        };
        if !may_run {
            return FAILED;
        }
        let sums = self.plan.carried.iter().filter(|it| it.recurrence == Recurrence::Sum).count();
        if terms.len() < sums * MOST_TERMS {
            *terms = vec![0.0; sums * MOST_TERMS];
        }
        let mut arguments = self.arguments_of(chunk, terms);
        let no_requests = AtomicU32::new(0);
        let requests = if certain.is_some() { &no_requests } else { self.owner.requests() };
        if !self.call(self.task.code, requests, &mut arguments) {
            assert!(certain.is_none(), "a chunk has failed after its rehearsal");
            return FAILED;
        }
        let Some(outcome) = self.outcomes.get(chunk) else { return DONE };
        let (mut state, mut kept, mut rooms) = (DONE, Vec::new(), terms.chunks(MOST_TERMS));
        for (position, &Carried { number, recurrence }) in self.plan.carried.iter().enumerate() {
            let [old, new] = [&self.arguments, &arguments].map(|all| all[carried_argument(position)]);
            match recurrence {
                Recurrence::Steady if number.of(old) != number.of(new) => state = LAST,
                Recurrence::Sum => kept.extend(&rooms.next().expect("each sum has room")[..new as u32 as usize]),
                _ => {}
            }
        }
        // A term that is subtracted has been negated, and the ordinary loop leaves the sign of a NaN alone.
        if kept.iter().any(|term: &f64| term.is_nan()) {
            return FAILED;
        }
        outcome.get_or_init(|| Outcome { arguments, terms: kept });
        state
    }

    fn arguments_of(&self, chunk: usize, terms: &mut [f64]) -> Arguments {
        let (plan, iterations) = (&*self.plan, self.inspection.split().chunk(chunk));
        let (mut arguments, mut rooms) = (self.arguments.clone(), terms.chunks_mut(MOST_TERMS));
        arguments[LIMIT] = plan.limit_after(&self.arguments, iterations.end) as u64;
        for (position, carried) in plan.carried.iter().enumerate() {
            let at = carried_argument(position);
            [arguments[at], arguments[at + 1]] = match carried.recurrence {
                Recurrence::Induction { .. } => {
                    [plan.induction_after(&self.arguments, position, iterations.start) as u64, 0]
                }
                Recurrence::Reduction(Operator::Add | Operator::Xor) => [0, 0],
                Recurrence::Reduction(Operator::Mul) => [1, 0],
                // It does no harm to count the first value again.
                Recurrence::Reduction(_) | Recurrence::Latest | Recurrence::Steady => continue,
                Recurrence::Affine => [0, 1],
                Recurrence::Sum => {
                    let room = rooms.next().expect("each sum has room");
                    [0, (room.as_mut_ptr() as usize - ELEMENTS_OFFSET) as u64]
                }
            };
        }
        arguments
    }

    /// Undoes the chunks that are not kept, and takes the carried values past the others. No helper is at work.
    pub fn conclude(&self, arguments: &mut [u64]) -> Conclusion {
        assert!(self.has_no_helpers());
        self.owner.take_request(Request::AbandonChunks);
        let done = (0..self.states.len()).take_while(|&chunk| self.state(chunk) == Some(DONE)).count();
        let kept = done + usize::from(self.state(done) == Some(LAST));
        if kept < self.states.len() {
            self.undo_from(kept);
        }
        let iterations = self.inspection.split().chunk(kept).start;
        for (position, carried) in self.plan.carried.iter().enumerate() {
            if let Recurrence::Induction { .. } = carried.recurrence {
                arguments[carried_argument(position)] =
                    self.plan.induction_after(arguments, position, iterations) as u64;
            }
        }
        let mut load = self.first_undo_bytes.load(Relaxed) as f64 / USUAL_UNDO_BYTES as f64;
        load = load.max(4.0 * self.first_work.load(Relaxed) as f64 / MOST_REHEARSED_WORK as f64);
        for outcome in self.outcomes.iter().take(kept).flat_map(OnceLock::get) {
            outcome.apply(&self.plan, arguments);
            // Chunks differ in their number of terms, and one that has no room for them fails.
            load = load.max(4.0 * outcome.terms.len() as f64 / MOST_TERMS as f64);
        }
        Conclusion { iterations, has_failed: self.state(done) == Some(FAILED), load }
    }

    fn undo_from(&self, chunk: usize) {
        // A helper that has not come still has the log of an earlier batch.
        for thread in (0..self.threads()).filter(|thread| self.workers.load(SeqCst) >> thread & 1 == 1) {
            // SAFETY: there has been no safepoint, and no helper is at work.
            unsafe { WORKSPACES[thread].undo.lock().restore_from(chunk) };
        }
    }
}

impl Outcome {
    /// Takes the carried values, other than inductions, past the chunk.
    fn apply(&self, plan: &Plan, arguments: &mut [u64]) {
        let mut terms = &self.terms[..];
        for (position, &Carried { number, recurrence }) in plan.carried.iter().enumerate() {
            let at = carried_argument(position);
            let (old, own) = (arguments[at], self.arguments[at]);
            arguments[at] = match recurrence {
                Recurrence::Induction { .. } => continue,
                Recurrence::Reduction(operator) => combine(operator, number, old, own),
                Recurrence::Affine => old.wrapping_mul(self.arguments[at + 1]).wrapping_add(own),
                Recurrence::Sum => {
                    let terms = terms.split_off(..own as u32 as usize).expect("they have been counted").iter();
                    match number {
                        Number::Float => {
                            terms.fold(f32::from_bits(old as u32), |sum, &it| sum + it as f32).to_bits().into()
                        }
                        _ => terms.fold(f64::from_bits(old), |sum, term| sum + term).to_bits(),
                    }
                }
                Recurrence::Latest | Recurrence::Steady => own,
            };
        }
    }
}

fn combine(operator: Operator, number: Number, a: u64, b: u64) -> u64 {
    let real =
        |bits: u64| if number == Number::Float { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) };
    let order = match number {
        Number::Int | Number::Long => number.of(a).cmp(&number.of(b)),
        // The least or the greatest is NaN if either is.
        _ if real(a).is_nan() => return a,
        _ if real(b).is_nan() => return b,
        _ => real(a).total_cmp(&real(b)),
    };
    match operator {
        Operator::Add => a.wrapping_add(b),
        Operator::Mul => a.wrapping_mul(b),
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::Min | Operator::Max if order.is_lt() == (operator == Operator::Min) => a,
        Operator::Min | Operator::Max => b,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_the_batch_and_none_is_empty() {
        for (iterations, granule) in [(7, 1), (100, 16), (96, 16), (1000, 32)] {
            for chunks in 1..=u64::div_ceil(iterations, granule) as usize {
                let split = Split { iterations, granule, chunks, threads: 2 };
                assert!((0..chunks).map(|it| split.chunk(it)).all(|it| !it.is_empty() && it.start % granule == 0));
                assert!((0..chunks).flat_map(|it| split.chunk(it)).eq(0..iterations));
            }
        }
    }

    #[test]
    fn extremes_are_those_of_java() {
        let least = |a: f64, b: f64| combine(Operator::Min, Number::Double, a.to_bits(), b.to_bits());
        assert_eq!([least(0.0, -0.0), least(-0.0, 0.0)], [(-0.0f64).to_bits(); 2]);
        assert!([least(f64::NAN, 1.0), least(1.0, f64::NAN)].into_iter().all(|bits| f64::from_bits(bits).is_nan()));
        assert_eq!(combine(Operator::Max, Number::Int, 0xffff_ffff, 7 << 32 | 1) as u32, 1);
    }
}
