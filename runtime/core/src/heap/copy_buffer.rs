//! The room that a young collection copies into. Each worker cuts buffers of its own from a shared frontier.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::cards::CARD_BYTES;

/// A copy may write this far beyond its object, so each buffer keeps as much spare at its end.
const OVERRUN: usize = 32;
const LEAST_BUFFER: usize = 32 << 10;
/// A new buffer has room for this many of the object that did not fit the last, which bounds the waste.
const OBJECTS_PER_BUFFER: usize = 8;

/// The free part of a space.
pub struct Frontier {
    top: AtomicUsize,
    end: usize,
    /// The islands in it, lowest first.
    islands: Vec<Range<usize>>,
}

impl Frontier {
    pub fn new(free: Range<usize>, islands: Vec<Range<usize>>) -> Frontier {
        Frontier { top: free.start.into(), end: free.end, islands }
    }

    fn island_after(&self, top: usize) -> Option<&Range<usize>> {
        self.islands.get(self.islands.partition_point(|island| island.start < top))
    }

    /// Goes on beyond the next island if there is no room for `bytes` before it, and returns the gap that this leaves.
    /// `None` if the space is full.
    pub fn pass_island(&self, bytes: usize) -> Option<Range<usize>> {
        let obstacle = |top| self.island_after(top).filter(|island| top + bytes + OVERRUN > island.start);
        match self.top.fetch_update(Relaxed, Relaxed, |top| obstacle(top).map(|island| island.end)) {
            Ok(top) => obstacle(top).map(|island| top..island.start),
            // Another worker has passed it.
            Err(top) => (top + bytes + OVERRUN <= self.end).then_some(0..0),
        }
    }

    pub fn top(&self) -> usize {
        self.top.load(Relaxed)
    }
}

#[derive(Default)]
pub struct Buffer {
    top: usize,
    /// `OVERRUN` short of the true end, or zero.
    limit: usize,
}

impl Buffer {
    #[inline(always)]
    pub fn take(&mut self, bytes: usize) -> Option<usize> {
        let start = self.top;
        if start + bytes > self.limit {
            return None;
        }
        self.top = start + bytes;
        Some(start)
    }

    /// Undoes the last [`Self::take`].
    pub fn give_back(&mut self, bytes: usize) {
        self.top -= bytes;
    }

    fn unused(&self) -> Range<usize> {
        self.top..if self.limit == 0 { 0 } else { self.limit + OVERRUN }
    }

    /// Makes room for `bytes`, and returns the gap that this leaves behind. `None` if the space is full, or an
    /// island is in the way.
    ///
    /// A lone worker's buffers join up, and leave no gaps.
    pub fn refill(&mut self, frontier: &Frontier, bytes: usize) -> Option<Range<usize>> {
        let (unused, wanted) = (self.unused(), (OBJECTS_PER_BUFFER * bytes).max(LEAST_BUFFER));
        let start_at = |top: usize| if top == unused.end { unused.start } else { top };
        let limit_from = |top: usize| frontier.island_after(top).map_or(frontier.end, |island| island.start);
        let end_from = |top: usize| (top + wanted).next_multiple_of(CARD_BYTES).min(limit_from(top));
        let advance = |top| Some(end_from(top)).filter(|&end| start_at(top) + bytes + OVERRUN <= end);
        let top = frontier.top.fetch_update(Relaxed, Relaxed, advance).ok()?;
        *self = Buffer { top: start_at(top), limit: end_from(top) - OVERRUN };
        Some(if top == unused.end { 0..0 } else { unused })
    }

    /// Hands the rest back to the frontier if it lies next to it, and otherwise returns it as a gap.
    pub fn retire(&mut self, frontier: &Frontier) -> Range<usize> {
        let unused = std::mem::take(self).unused();
        frontier.top.compare_exchange(unused.end, unused.start, Relaxed, Relaxed).map_or(unused, |_| 0..0)
    }
}

/// Zeroes a gap in a survivor space, so that a walk can pass over it.
///
/// # Safety
/// The range holds nothing that is needed.
pub unsafe fn clear(gap: Range<usize>) {
    if !gap.is_empty() {
        // SAFETY: the caller's contract.
        unsafe { (gap.start as *mut u8).write_bytes(0, gap.len()) }
    }
}

/// Copies all of an object but its header.
///
/// # Safety
/// The ranges are valid, do not overlap, and have `OVERRUN` spare bytes after them.
#[inline(always)]
pub unsafe fn copy_body(from: usize, to: usize, bytes: usize) {
    // Most objects are small, and a copy of a fixed size has no branch to mispredict. It goes word by word, since a
    // wider load stalls if it overlaps a header that has just been forwarded.
    // SAFETY: the caller's contract.
    let word = |at: usize| unsafe { ((to + at) as *mut u64).write(((from + at) as *const u64).read_volatile()) };
    (1..4).for_each(|index| word(8 * index));
    if bytes > 2 * OVERRUN {
        // SAFETY: the caller's contract.
        unsafe { ((to + OVERRUN) as *mut u8).copy_from_nonoverlapping((from + OVERRUN) as _, bytes - OVERRUN) };
    } else if bytes > OVERRUN {
        (4..8).for_each(|index| word(8 * index));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_and_gaps_tile_the_space_with_little_waste() {
        for workers in [1, 3] {
            let (frontier, mut buffers) =
                (Frontier::new(4096..1 << 30, Vec::new()), [(); 3].map(|()| Buffer::default()));
            let (mut objects, mut gaps) = (Vec::new(), Vec::new());
            for turn in 0..5000 {
                let (buffer, bytes) = (&mut buffers[turn % workers], 8 << (turn * turn % 14));
                let start = buffer.take(bytes).or_else(|| {
                    gaps.extend(buffer.refill(&frontier, bytes));
                    buffer.take(bytes)
                });
                objects.extend(start.map(|start| start..start + bytes));
            }
            gaps.extend(buffers.iter_mut().map(|buffer| buffer.retire(&frontier)));
            gaps.retain(|gap| !gap.is_empty());
            let waste: usize = gaps.iter().map(Range::len).sum();
            assert!(objects.len() == 5000 && waste <= if workers == 1 { 0 } else { frontier.top() / 7 });
            objects.extend(gaps);
            objects.sort_by_key(|range| range.start);
            let end = objects.iter().try_fold(4096, |end, range| (range.start == end).then_some(range.end));
            assert_eq!(end, Some(frontier.top()));
        }
    }
}
