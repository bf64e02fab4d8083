//! Where the spaces lie, and how much of each is in use.
//!
//! ```text
//! | old →           ← large | survivor 0 | eden | survivor 1 |
//! ```
//!
//! One comparison tells null and old references from the rest, and eden forms one range with either survivor space.
//! There is always committed room between old and large for all that is young, so no collection can run out of space.

use std::io;
use std::ops::Range;

use super::cards::CARD_BYTES;
use super::islands::Islands;
use super::large_space::{Block, Claim, LARGE_BYTES, LargeSpace};
use super::old_space::OldSpace;
use super::pages::HUGE_PAGE;
use super::residency::Residency;
use super::sizing::Sizing;
use super::{eden, side_table};
use crate::Options;
use crate::platform::memory::{self, Layout, heap_start};

const LARGEST_EDEN: usize = 512 << 20;
/// Copying reads and writes in whole chunks, a little beyond an object's end.
pub const SLACK: usize = 4 << 10;
/// Stays committed, so that there is an eden in which to make the error when the system refuses more.
const STARVATION_RESERVE: usize = 2 * LARGE_BYTES;

pub const MIN_HEAP_SIZE: usize = 2 << 20;

/// The largest `-Xmx` that a layout has the addresses for.
pub fn largest_heap(layout: Layout) -> usize {
    layout.heap().len() - 2 * LARGEST_EDEN - 2 * HUGE_PAGE
}

/// The heap's size in bytes, as `java.lang.management` reports it.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub used: usize,
    pub committed: usize,
    pub max: usize,
}

/// A range for each of the spaces that fill from their start: old, survivor 0, eden and survivor 1.
pub type Ranges = [Range<usize>; 4];
pub const OLD: usize = 0;
pub const EDEN: usize = 2;

pub(super) struct Spaces {
    pub old: OldSpace,
    pub large: LargeSpace,
    /// Both survivor spaces and eden, at their largest.
    pub young: Range<usize>,
    /// How much eden hands out before the next collection.
    pub eden_bytes: usize,
    /// Whether the system has refused the memory for an eden of any use.
    is_starved: bool,
    /// The objects that survived the last young collection and stayed young.
    pub survivors: Range<usize>,
    pub islands: Islands,
    pub sizing: Sizing,
    pub residency: Residency,
}

impl Spaces {
    pub fn reserve(options: &Options) -> io::Result<Spaces> {
        let (max, largest) = (options.max_heap_size, largest_heap(options.variant.layout));
        if !(MIN_HEAP_SIZE..=largest).contains(&max) {
            let (least, most) = (MIN_HEAP_SIZE >> 20, largest >> 20);
            return Err(io::Error::other(format!("the maximum heap size must be between {least} MB and {most} MB")));
        }
        let eden_limit = (max / 3).next_multiple_of(2 * HUGE_PAGE).min(LARGEST_EDEN);
        // With twice the heap's size, a pinned array splits neither space's room.
        let tenured = (2 * max).min(largest + HUGE_PAGE) / HUGE_PAGE * HUGE_PAGE;
        let young = heap_start() + tenured..heap_start() + tenured + 2 * eden_limit;
        side_table::reserve()?;
        memory::reserve(heap_start()..young.end + HUGE_PAGE)?;
        let mut spaces = Spaces {
            old: OldSpace { top: heap_start() },
            large: LargeSpace::ending_at(young.start),
            eden_bytes: 0,
            is_starved: false,
            survivors: young.start..young.start,
            islands: Islands::default(),
            sizing: Sizing::new(options, eden_limit),
            residency: Residency::default(),
            young,
        };
        spaces.prefer_huge_pages();
        spaces.open_eden();
        spaces.commit_needed().map(|()| spaces)
    }

    /// The addresses that each space may use.
    pub fn extents(&self) -> Ranges {
        let Range { start, end } = self.young;
        let (eden, second) = (start + self.young.len() / 4, end - self.young.len() / 4);
        [heap_start()..self.large.used().start, start..eden, eden..second, second..end]
    }

    /// What has been filled, from the start of each space.
    pub fn filled(&self) -> Ranges {
        let [_, first, _, second] = self.extents().map(|extent| extent.start);
        let survivors = |start| if self.survivors.start == start { self.survivors.clone() } else { start..start };
        [self.old.used(), survivors(first), self.eden_used(), survivors(second)]
    }

    /// The same, up to the end of the last island.
    pub fn occupied(&self) -> Ranges {
        let mut ranges = self.filled();
        for (range, extent) in ranges.iter_mut().zip(self.extents()) {
            range.end = range.end.max(self.islands.end_within(extent));
        }
        ranges
    }

    /// Every part of the heap in which an object may lie.
    pub fn populated(&self) -> Vec<Range<usize>> {
        self.occupied().into_iter().chain([self.large.used()]).filter(|range| !range.is_empty()).collect()
    }

    /// What each space may use until the end of the next collection.
    pub fn needed(&self) -> Ranges {
        let mut ranges = self.occupied();
        let spare = self.spare_survivor_space();
        let reserve = if self.is_starved { 0 } else { STARVATION_RESERVE };
        ranges[OLD].end = ranges[OLD].end.max(self.promotion_end() + reserve);
        let eden = self.extents()[EDEN].clone();
        ranges[EDEN].end =
            (self.islands.end_within(eden.clone()) + self.eden_bytes).min(eden.end).max(ranges[EDEN].end);
        for range in &mut ranges {
            let end = if range.start == spare.start { range.end.max(spare.end) } else { range.end };
            range.end = end + SLACK;
        }
        ranges
    }

    pub fn eden_used(&self) -> Range<usize> {
        let start = self.extents()[EDEN].start;
        start..eden::top().max(start)
    }

    /// The range that a young collection empties: eden, the survivor space in use, and any island in the other.
    pub fn condemned(&self) -> Range<usize> {
        let [_, first, eden, second] = self.occupied();
        (if first.is_empty() { eden.start } else { first.start })..if second.is_empty() { eden.end } else { second.end }
    }

    /// What may be copied into the survivor space that is not in use.
    pub fn spare_survivor_space(&self) -> Range<usize> {
        let [_, first, _, second] = self.extents();
        let spare = if self.survivors.start == first.start { second } else { first };
        let bytes = if self.islands.within(spare.clone()).is_empty() { self.eden_bytes / 2 } else { 0 };
        spare.start..spare.start + bytes
    }

    /// How far the old space reaches if all that is young, or may yet be born, is promoted. Each island may add its own
    /// size, and a gap as large.
    fn promotion_end(&self) -> usize {
        self.old.top + self.survivors.len() + self.eden_bytes + 2 * LARGE_BYTES * self.islands.all().len()
    }

    /// Makes the islands that the old space has reached a part of it. So the card at its top holds no other.
    pub fn absorb_islands(&mut self) {
        for island in self.islands.within(self.old.top..self.large.used().start) {
            if island.extent().start > self.old.top.next_multiple_of(CARD_BYTES) {
                break;
            }
            // SAFETY: the gap is free.
            unsafe { self.old.fill(self.old.top..island.extent().start) };
            self.old.top = island.extent().end;
        }
        self.islands.forget_below(self.old.top);
    }

    /// What only a full collection can free.
    pub fn tenured_bytes(&self) -> usize {
        self.old.used().len() + self.large.bytes - self.large.young_bytes
    }

    /// What is in use outside eden.
    pub fn kept_bytes(&self) -> usize {
        self.old.used().len() + self.large.bytes + self.survivors.len() + self.islands.bytes()
    }

    /// How much more the heap can keep, without using the holes of the large space.
    fn room(&self) -> usize {
        let addresses = self.large.used().start.saturating_sub(self.promotion_end() - self.eden_bytes + SLACK);
        addresses.min(self.sizing.max_heap.saturating_sub(self.kept_bytes() + self.large.hole_bytes()))
    }

    /// Whether so little is free that collections would follow each other without a pause.
    pub fn is_full(&self) -> bool {
        self.is_starved || self.room() < self.sizing.reserve()
    }

    pub fn is_full_collection_due(&self, class_data: usize) -> bool {
        self.sizing.is_full_due(self.tenured_bytes(), class_data) || self.large.hole_bytes() > self.room()
    }

    /// What eden, the copies that a young collection makes, and new large objects can take between them, before the
    /// heap's resident size passes its limit.
    fn working_room(&self) -> usize {
        (self.room() + self.sizing.overdraft()).saturating_sub(self.survivors.len())
    }

    /// Says that a collection has emptied eden. Nothing can be allocated there until [`Self::open_eden`].
    pub fn close_eden(&mut self) {
        self.eden_bytes = 0;
        // SAFETY: eden is empty, but for its islands.
        unsafe { eden::reset(self.extents()[EDEN].clone(), 0, &[]) };
    }

    /// Starts a new round of allocation. Eden is empty, but for its islands.
    pub fn open_eden(&mut self) {
        self.close_eden();
        let wanted = self.sizing.eden.min(self.room() / 2).min(self.working_room() / 3) / SLACK * SLACK;
        (self.eden_bytes, self.is_starved) = (wanted, false);
        while self.commit_needed().is_err() && self.eden_bytes > 0 {
            self.eden_bytes = self.eden_bytes / 2 / SLACK * SLACK;
            self.is_starved = self.eden_bytes < 2 * LARGE_BYTES;
            self.release_unneeded();
        }
        self.stay_within_limit();
        let extent = self.extents()[EDEN].clone();
        // SAFETY: eden is empty but for those islands, and is committed for that many bytes beyond the last.
        unsafe { eden::reset(extent.clone(), self.eden_bytes, self.islands.within(extent)) };
    }

    /// Whether enough has been allocated in large objects since the last collection to call for the next.
    pub fn is_large_budget_spent(&self, bytes: usize) -> bool {
        let born = self.large.young_bytes - self.large.aged_bytes;
        born > 0 && born + bytes > self.eden_bytes || self.large.aged_bytes > 0 && bytes > self.eden_bytes
    }

    /// Finds room for a large object, without taking any that eden has been promised.
    pub fn allocate_large(&mut self, object_bytes: usize) -> Option<Claim> {
        let (bytes, reserve) = (Block::bytes_for(object_bytes), self.sizing.reserve());
        if self.kept_bytes() + bytes + reserve > self.sizing.max_heap {
            return None;
        }
        let claim = self.large.allocate_in_hole(bytes).or_else(|| self.grow_large_space(bytes))?;
        self.stay_within_limit();
        Some(claim)
    }

    fn grow_large_space(&mut self, bytes: usize) -> Option<Claim> {
        let end = self.large.used().start;
        if bytes + self.sizing.reserve() > self.room()
            || bytes + 2 * self.eden_bytes > self.working_room()
            || self.needed()[OLD].end + bytes > end
        {
            return None;
        }
        if self.commit(end - bytes..end).is_err() {
            self.release_unneeded();
            self.commit(end - bytes..end).ok()?;
        }
        // SAFETY: the block has just been committed, above all that the old space needs.
        Some(unsafe { self.large.allocate_below(bytes) })
    }

    /// The same straight after a collection, when eden is empty and can make way.
    pub fn allocate_large_before_eden(&mut self, object_bytes: usize) -> Option<Claim> {
        self.allocate_large(object_bytes).or_else(|| {
            self.close_eden();
            let claim = self.allocate_large(object_bytes);
            self.open_eden();
            claim
        })
    }

    pub fn usage(&self) -> Usage {
        let committed = self.sizing.max_heap.min(self.kept_bytes() + self.eden_bytes).max(self.sizing.initial_heap);
        let used = committed.min(self.kept_bytes() + self.eden_used().len());
        Usage { used, committed, max: self.sizing.max_heap }
    }
}
