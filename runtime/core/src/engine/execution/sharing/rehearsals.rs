//! Which of a batch's chunks are certain to be kept, and so need not save what they overwrite.
//!
//! A *rehearsal* makes a chunk's checks and nothing else. A chunk is *certain* if its own has passed, and those of all
//! earlier chunks. Once it has started, it and all before it have to be finished, even if the batch's owner is asked to
//! stop. That is soon over, since the chunks run nearly in order, and a rehearsal limits their work.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicUsize};

use super::helpers;

// The states of a chunk's rehearsal.
const FREE: u8 = 0;
const TAKEN: u8 = 1;
const PASSED: u8 = 2;
const FAILED: u8 = 3;

/// Set in the count of committed chunks when it may not grow any more.
const FINAL: usize = 1 << 31;

pub struct Rehearsals {
    states: Box<[AtomicU8]>,
    /// So many of the first chunks have to be finished.
    committed: AtomicUsize,
}

impl Rehearsals {
    pub fn new(chunks: usize) -> Rehearsals {
        Rehearsals { states: (0..chunks).map(|_| AtomicU8::new(FREE)).collect(), committed: AtomicUsize::new(0) }
    }

    /// Calls `passes` for the chunk, unless a thread has done so, or is at it.
    pub fn rehearse(&self, chunk: usize, passes: impl Fn(usize) -> bool) {
        let state = &self.states[chunk];
        if state.load(SeqCst) == FREE && state.compare_exchange(FREE, TAKEN, SeqCst, SeqCst).is_ok() {
            state.store(if passes(chunk) { PASSED } else { FAILED }, SeqCst);
        }
    }

    /// Rehearses whatever it has to, to tell. All threads get the same answer.
    pub fn is_certain(&self, chunk: usize, passes: impl Fn(usize) -> bool) -> bool {
        for (earlier, state) in self.states[..=chunk].iter().enumerate() {
            self.rehearse(earlier, &passes);
            if state.load(SeqCst) == TAKEN {
                helpers::wait_until(|| state.load(SeqCst) != TAKEN);
            }
            if state.load(SeqCst) == FAILED {
                return false;
            }
        }
        true
    }

    /// Whether a certain chunk is to run. From the first time that `must_stop` holds, it is only if a later one has begun.
    pub fn commit(&self, chunk: usize, must_stop: bool) -> bool {
        if must_stop {
            self.committed.fetch_or(FINAL, SeqCst);
        }
        let grow = |count: usize| (count & FINAL == 0).then_some(count.max(chunk + 1));
        match self.committed.fetch_update(SeqCst, SeqCst, grow) {
            Ok(_) => true,
            Err(count) => chunk < count & !FINAL,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chunks_before_the_first_failure_are_certain() {
        let rehearsals = Rehearsals::new(5);
        let certain = [4, 2, 1, 3, 0].map(|chunk| rehearsals.is_certain(chunk, |it| it != 2));
        assert_eq!(certain, [false, false, true, false, true]);
    }

    #[test]
    fn a_stop_leaves_no_gap_before_a_chunk_that_has_begun() {
        let rehearsals = Rehearsals::new(5);
        assert!(rehearsals.commit(2, false));
        assert!(!rehearsals.commit(3, true));
        assert_eq!([0, 1, 4].map(|chunk| rehearsals.commit(chunk, false)), [true, true, false]);
    }
}
