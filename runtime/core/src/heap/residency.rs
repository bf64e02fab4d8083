//! Which of the heap's memory is committed and resident, and when it goes back to the system.
//!
//! Each space remembers how far it has been touched. New pages cost far more than old ones do to keep, so memory that
//! has fallen out of use stays, until one of these happens:
//!
//! - The worst case for the next collection, in which all that is young survives, would take the heap past its limit.
//!   Then all that is not needed goes at once. Eden is sized so that this is enough.
//! - A full collection shows that it will not be needed before the next.
//! - It has not been used for a few seconds.

use std::io;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::pages::{self, HUGE_PAGE};
use super::side_table;
use super::sizing::{FIRST_EDEN, LEAST_GROWTH};
use super::spaces::{EDEN, OLD, Spaces};
use crate::platform::memory;

/// How long the young and the large spaces keep memory that they have stopped using.
const KEEP_UNUSED: Duration = Duration::from_secs(5);
/// In a smaller heap, the unused ends of a few huge pages would be a large part of it.
const LEAST_HEAP_FOR_HUGE_PAGES: usize = 128 << 20;

pub struct Residency {
    /// How many bytes may be resident at the start of each of the [`Spaces::extents`].
    touched: [usize; 4],
    /// The largest eden whose memory has not been given back, and when eden last had that size.
    largest_eden: usize,
    eden_was_largest: Instant,
    /// When the large space's peak was last looked at.
    large_was_reviewed: Instant,
}

impl Default for Residency {
    fn default() -> Self {
        let now = Instant::now();
        Residency { touched: [0; 4], largest_eden: 0, eden_was_largest: now, large_was_reviewed: now }
    }
}

impl Spaces {
    pub fn prefer_huge_pages(&self) {
        if self.sizing.max_heap >= LEAST_HEAP_FOR_HUGE_PAGES {
            let [old, first, eden, second] = self.extents();
            pages::prefer_huge(old.start + HUGE_PAGE..first.start - HUGE_PAGE);
            pages::prefer_huge(first.start + HUGE_PAGE..first.end);
            pages::prefer_huge(eden.start + FIRST_EDEN..eden.end);
            pages::prefer_huge(second.start + HUGE_PAGE..second.end);
        }
    }

    /// Makes a part of the heap usable, with its entries in the side tables.
    pub fn commit(&self, range: Range<usize>) -> io::Result<()> {
        let range = range.start / HUGE_PAGE * HUGE_PAGE..range.end.next_multiple_of(HUGE_PAGE);
        // The heap is committed last and decommitted first, so where it is committed, the tables are.
        if !memory::is_committed(range.clone()) {
            side_table::commit(&range)?;
            memory::commit(range)?;
            self.prefer_huge_pages();
        }
        Ok(())
    }

    pub fn commit_needed(&self) -> io::Result<()> {
        self.needed().into_iter().try_for_each(|range| self.commit(range))
    }

    /// Records what is in use, before that shrinks and after it has grown.
    pub fn note_touched(&mut self) {
        let occupied = self.occupied();
        for (touched, range) in self.residency.touched.iter_mut().zip(occupied) {
            *touched = range.len().max(*touched);
        }
    }

    /// Gives back what is not needed, if the next collection could otherwise take the heap past its limit.
    pub fn stay_within_limit(&mut self) {
        let mut worst = self.residency.touched;
        worst[OLD] = worst[OLD].max(self.old.used().len() + self.survivors.len() + self.eden_bytes);
        worst[EDEN] = worst[EDEN].max(self.eden_bytes);
        if worst.iter().sum::<usize>() + self.large.touched_bytes() > self.sizing.max_heap + self.sizing.overdraft() {
            self.release_unneeded();
        }
    }

    pub fn release_unneeded(&mut self) {
        self.release_young(0);
        self.release(OLD, self.survivors.len() + self.eden_bytes);
        self.large.release_below(self.occupied()[OLD].end);
        self.decommit_unneeded();
    }

    /// Follows a full collection, and gives back the memory that will not be needed before the next one. A program that
    /// has asked for it may be about to rest, so each space then keeps no more in reserve than is live, or than `-Xms`.
    pub fn release_after_full(&mut self, is_requested: bool) {
        let mut spare = self.sizing.full_at.saturating_sub(self.tenured_bytes());
        if is_requested {
            spare = spare.min(self.tenured_bytes().max(self.sizing.initial_heap));
        }
        self.release(OLD, spare);
        self.large.release_free(self.occupied()[OLD].end, spare);
        self.decommit_unneeded();
    }

    /// Follows any collection, and gives back the memory that has been idle for a while, or else `at_once`.
    pub fn release_idle(&mut self, at_once: bool) {
        let now = Instant::now();
        let Residency { largest_eden, eden_was_largest, large_was_reviewed, .. } = self.residency;
        let is_idle = self.eden_bytes < largest_eden && (at_once || now - eden_was_largest > KEEP_UNUSED);
        if is_idle {
            self.release_young(self.eden_bytes / 2);
        }
        if is_idle || self.eden_bytes >= largest_eden {
            (self.residency.largest_eden, self.residency.eden_was_largest) = (self.eden_bytes, now);
        }
        if now - large_was_reviewed > KEEP_UNUSED {
            self.residency.large_was_reviewed = now;
            let spare = self.large.take_recent_peak() - self.large.bytes + LEAST_GROWTH;
            self.large.release_free(self.occupied()[OLD].end, spare);
            self.decommit_unneeded();
        }
    }

    /// Keeps what eden needs, and `survivor_bytes` of each survivor space.
    fn release_young(&mut self, survivor_bytes: usize) {
        let filled = self.filled();
        for space in [EDEN - 1, EDEN + 1] {
            self.release(space, survivor_bytes.saturating_sub(filled[space].len()));
        }
        // Threads may be allocating, anywhere in what is needed.
        self.release_from(EDEN, self.needed()[EDEN].end);
    }

    /// Gives back the memory of a space but for what is filled, `spare` bytes after that, and its islands.
    fn release(&mut self, space: usize, spare: usize) {
        self.release_from(space, self.filled()[space].end + spare);
    }

    fn release_from(&mut self, space: usize, start: usize) {
        let (extent, occupied) = (self.extents()[space].clone(), self.occupied()[space].clone());
        let touched_end = extent.start + self.residency.touched[space];
        if start >= touched_end {
            return;
        }
        let end = touched_end.next_multiple_of(HUGE_PAGE).min(extent.end);
        let unoccupied = start.max(occupied.end)..end;
        // SAFETY: no object lies there.
        unsafe {
            self.islands.gaps(start..end).for_each(|gap| pages::release(gap));
            side_table::release(&unoccupied);
        }
        self.residency.touched[space] = unoccupied.start - extent.start;
    }

    /// Hands what is neither needed nor kept resident back to a limited allowance.
    fn decommit_unneeded(&mut self) {
        if !memory::is_limited() {
            return;
        }
        let (needed, mut extents) = (self.needed(), self.extents());
        extents[OLD].end = self.large.touched_start();
        for (space, extent) in extents.into_iter().enumerate() {
            let start = needed[space].end.max(extent.start + self.residency.touched[space]);
            let range = start.next_multiple_of(HUGE_PAGE)..extent.end / HUGE_PAGE * HUGE_PAGE;
            // SAFETY: no object lies there, and none will before the range is committed again.
            unsafe {
                if !range.is_empty() && memory::decommit(range.clone()) {
                    side_table::decommit(&range);
                }
            }
        }
    }
}
