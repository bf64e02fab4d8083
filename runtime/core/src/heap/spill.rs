//! Bounds the collectors' stacks. What does not fit is kept as one bit for its address, and fetched again later.
//!
//! A depth-first search can have a stack that is larger than the heap that it searches: a list of arrays, each of which
//! starts with the link to the next, leaves all their other elements waiting. The bitmap takes a 32nd of the pages that
//! it stands for at the most, and no memory while it is not needed.
//!
//! Each page with bits set has one job queued, with some worker, that will fetch them.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::side_table::{SPILLED_BITS, SPILLED_PAGES};
use crate::platform::options::options;

/// Each bit stands for the address of a slot or an object.
const BIT_BYTES: usize = size_of::<u32>();
pub const WORD_BYTES: usize = 64 * BIT_BYTES;
pub const PAGE_BYTES: usize = 16 << 10;
/// A stack has room for all that a job fetches.
const LEAST_ITEMS: usize = 2 * PAGE_BYTES / BIT_BYTES;

static HAS_SPILLED: AtomicBool = AtomicBool::new(false);

/// How many items a worker's stack may hold. Together, the stacks take about a 256th of the heap's size.
pub fn stack_limit(threads: usize) -> usize {
    let options = options();
    // Under the checker, spilling is common.
    let bytes = if options.verify_heap { 0 } else { options.max_heap_size / 256 / threads };
    (bytes / size_of::<usize>()).max(LEAST_ITEMS)
}

/// Keeps an address of the heap. Returns its page, if the caller must queue a job for that.
pub fn put(address: usize) -> Option<usize> {
    // The bit is set before the page's flag, and `take` clears the flag before it reads the bits. So either the job
    // that is queued sees the bit, or this thread sees the flag clear.
    SPILLED_BITS.of(address).fetch_or(1 << (address % WORD_BYTES / BIT_BYTES), AcqRel);
    if SPILLED_PAGES.of(address).swap(1, AcqRel) != 0 {
        return None;
    }
    HAS_SPILLED.store(true, Relaxed);
    Some(address / PAGE_BYTES * PAGE_BYTES)
}

/// Visits and forgets the addresses that have been put in a page.
pub fn take(page: usize, mut visit: impl FnMut(usize)) {
    SPILLED_PAGES.of(page).swap(0, AcqRel);
    for start in (page..page + PAGE_BYTES).step_by(WORD_BYTES) {
        let word = SPILLED_BITS.of(start);
        let mut bits = if word.load(Relaxed) == 0 { 0 } else { word.swap(0, AcqRel) };
        while bits != 0 {
            visit(start + bits.trailing_zeros() as usize * BIT_BYTES);
            bits &= bits - 1;
        }
    }
}

/// Ends a collection, by giving back the bitmap for the parts of the heap that are in use.
pub fn release(parts: impl IntoIterator<Item = Range<usize>>) {
    if HAS_SPILLED.swap(false, Relaxed) {
        // SAFETY: every job has been done, so every bit is zero.
        parts.into_iter().for_each(|part| unsafe { SPILLED_BITS.clear(&part) });
    }
}
