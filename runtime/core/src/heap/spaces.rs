//! Where the spaces lie, and how much of each is in use.
//!
//! ```text
//! | old →           ← large | survivor 0 | eden | survivor 1 |
//! ```
//!
//! One comparison tells null and old references from the rest, and eden forms one range with either survivor space.
//! There is always room between old and large for all that is young, so no collection can run out of space.

use std::io;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::eden;
use super::large_space::{Claim, LargeSpace};
use super::old_space::OldSpace;
use super::pages::{self, HUGE_PAGE};
use super::sizing::{FIRST_EDEN, Sizing};
use crate::Options;
use crate::memory::{self, HEAP};

const LARGEST_EDEN: usize = 512 << 20;
/// How long the young spaces keep memory that they have stopped using.
const KEEP_UNUSED: Duration = Duration::from_secs(5);
/// Copying reads and writes in whole chunks, a little beyond an object's end.
const SLACK: usize = 4 << 10;

pub const MIN_HEAP_SIZE: usize = 2 << 20;
pub const MAX_HEAP_SIZE: usize = HEAP.end - HEAP.start - 2 * LARGEST_EDEN - 2 * HUGE_PAGE;

/// The heap's size in bytes, as `java.lang.management` reports it.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
    pub max: usize,
}

pub(super) struct Spaces {
    pub old: OldSpace,
    pub large: LargeSpace,
    /// Both survivor spaces and eden, at their largest.
    pub young: Range<usize>,
    survivor_limit: usize,
    eden_bytes: usize,
    /// The largest eden whose memory has not been given back, and when eden last had that size.
    backed_eden: usize,
    last_fully_used: Instant,
    /// The objects that survived the last young collection and stayed young.
    pub survivors: Range<usize>,
    pub sizing: Sizing,
}

impl Spaces {
    pub fn reserve(options: &Options) -> io::Result<Spaces> {
        let max = options.max_heap_size;
        if !(MIN_HEAP_SIZE..=MAX_HEAP_SIZE).contains(&max) {
            let (least, most) = (MIN_HEAP_SIZE >> 20, MAX_HEAP_SIZE >> 20);
            return Err(io::Error::other(format!("the maximum heap size must be between {least} MB and {most} MB")));
        }
        let eden_limit = (max / 3).next_multiple_of(2 * HUGE_PAGE).min(LARGEST_EDEN);
        // Twice the heap's size leaves room for gaps between large objects.
        let tenured = (2 * max).min(MAX_HEAP_SIZE + HUGE_PAGE) / HUGE_PAGE * HUGE_PAGE;
        let young = HEAP.start + tenured..HEAP.start + tenured + 2 * eden_limit;
        memory::reserve(HEAP.start..young.end + SLACK)?;
        let mut spaces = Spaces {
            old: OldSpace::new(tenured)?,
            large: LargeSpace::ending_at(young.start),
            survivor_limit: eden_limit / 2,
            eden_bytes: 0,
            backed_eden: 0,
            last_fully_used: Instant::now(),
            survivors: young.start..young.start,
            sizing: Sizing::new(options, eden_limit),
            young,
        };
        let (eden, second) = (spaces.eden_start(), spaces.young.end - spaces.survivor_limit);
        pages::prefer_huge(HEAP.start + HUGE_PAGE..spaces.young.start - HUGE_PAGE);
        pages::prefer_huge(spaces.young.start + HUGE_PAGE..eden);
        pages::prefer_huge(eden + FIRST_EDEN..second);
        pages::prefer_huge(second + HUGE_PAGE..spaces.young.end);
        spaces.open_eden();
        Ok(spaces)
    }

    fn eden_start(&self) -> usize {
        self.young.start + self.survivor_limit
    }

    pub fn eden_used(&self) -> Range<usize> {
        self.eden_start()..eden::top()
    }

    /// The range that a young collection empties: eden and the survivor space in use.
    pub fn condemned(&self) -> Range<usize> {
        self.survivors.start.min(self.eden_start())..self.survivors.end.max(eden::top())
    }

    /// The survivor space that is not in use.
    pub fn spare_survivor_space(&self) -> Range<usize> {
        let is_first_used = self.survivors.start == self.young.start;
        let start = if is_first_used { self.young.end - self.survivor_limit } else { self.young.start };
        start..start + self.eden_bytes / 2
    }

    /// What only a full collection can free.
    pub fn tenured_bytes(&self) -> usize {
        self.old.used().len() + self.large.bytes - self.large.young_bytes
    }

    /// What is in use outside eden.
    pub fn kept_bytes(&self) -> usize {
        self.old.used().len() + self.large.bytes + self.survivors.len()
    }

    /// How much more the heap can keep.
    pub fn room(&self) -> usize {
        let addresses = self.large.used().start - self.old.used().end;
        let addresses = addresses.saturating_sub(self.survivors.len() + SLACK);
        addresses.min(self.sizing.max_heap.saturating_sub(self.kept_bytes()))
    }

    /// Starts a new round of allocation, after a collection has emptied eden.
    pub fn open_eden(&mut self) {
        // Half, because what survives is in two places while it is copied.
        let bytes = self.sizing.eden.min(self.room() / 2) / SLACK * SLACK;
        // An eden that has just shrunk often grows again, and new pages cost far more than they do to keep.
        let is_short = self.backed_eden > self.room() / 2;
        if bytes < self.backed_eden && (is_short || self.last_fully_used.elapsed() > KEEP_UNUSED) {
            self.release_young(bytes);
        }
        if bytes >= self.backed_eden {
            (self.backed_eden, self.last_fully_used) = (bytes, Instant::now());
        }
        self.eden_bytes = bytes;
        // SAFETY: eden is empty.
        unsafe { eden::reset(self.eden_start()..self.eden_start() + bytes) };
    }

    /// Gives back the memory of the young spaces that an eden of `bytes` does not need. Eden is empty.
    fn release_young(&mut self, bytes: usize) {
        let second = self.young.end - self.survivor_limit;
        for (start, divisor) in [(self.eden_start(), 1), (self.young.start, 2), (second, 2)] {
            let kept = if start == self.survivors.start { self.survivors.len() } else { 0 };
            // SAFETY: eden and the spare survivor space are empty.
            unsafe { pages::release(start + kept.max(bytes / divisor)..start + self.backed_eden / divisor) };
        }
        self.backed_eden = bytes;
    }

    /// After a full collection, gives back the memory that will not be needed before the next one.
    pub fn release_free(&mut self, old_top_before: usize) {
        let spare = self.sizing.full_at.saturating_sub(self.tenured_bytes());
        let kept_end = self.old.used().end + spare;
        // SAFETY: compaction has just emptied the range.
        unsafe { pages::release(kept_end..old_top_before) };
        self.large.release_free(old_top_before.max(self.old.used().end), spare);
    }

    /// Whether enough has been allocated in large objects since the last collection to call for the next.
    pub fn is_large_budget_spent(&self, bytes: usize) -> bool {
        let born = self.large.young_bytes - self.large.aged_bytes;
        born > 0 && born + bytes > self.eden_bytes || self.large.aged_bytes > 0 && bytes > self.eden_bytes
    }

    pub fn allocate_large(&mut self, bytes: usize) -> Option<Claim> {
        if bytes + self.sizing.reserve() > self.room() {
            return None;
        }
        self.large.allocate(bytes, self.old.used().end + self.survivors.len() + self.eden_bytes + SLACK)
    }

    pub fn usage(&self) -> Usage {
        let committed = self.sizing.max_heap.min(self.kept_bytes() + self.eden_bytes).max(self.sizing.initial_heap);
        let used = committed.min(self.kept_bytes() + self.eden_used().len());
        Usage { used, committed, max: self.sizing.max_heap }
    }
}
