//! Pinned arrays that a collection has left behind, in the free part of a space.
//!
//! A collection empties a space by moving its objects out, but may not move an array that C code is using (see `pinning`).
//! It does not wait for that code either. The array stays as an *island*, with free memory around it:
//!
//! ```text
//! eden:  | in use → |   free   |island|   free   |island|  free  |
//! ```
//!
//! Whatever fills that space passes over them: allocation in eden, and promotion in the old space. A survivor space with
//! an island is not copied into, and what would have gone there is promoted.
//!
//! An island that a young collection leaves is an ordinary young object, which the next one moves unless it is still
//! pinned. One that a full collection leaves is old wherever it lies, since no card is dirty for the references to it.
//! It stays until the next full collection, or until the old space has grown over it. An island holds no references, so
//! nothing ever scans one.

use std::ops::Range;

use crate::heap::collector::Object;

#[derive(Clone, Copy)]
pub struct Island {
    pub array: Object,
    /// Kept here, since a young collection replaces the header.
    bytes: usize,
    pub is_young: bool,
}

impl Island {
    pub fn new(array: Object, is_young: bool) -> Island {
        Island { array, bytes: array.size(), is_young }
    }

    pub fn extent(&self) -> Range<usize> {
        self.array.address()..self.array.address() + self.bytes
    }
}

/// Lowest first.
#[derive(Default)]
pub struct Islands(Vec<Island>);

impl Islands {
    /// What a full collection leaves of the small arrays that are `pinned`, lowest first.
    pub fn after_full(pinned: impl Iterator<Item = Object>) -> Islands {
        Islands(pinned.map(|array| Island::new(array, false)).collect())
    }

    /// Starts a young collection: the young islands are now those of the `pinned` arrays that are not old ones already.
    pub fn replace_young(&mut self, pinned: impl Iterator<Item = Object>) {
        self.0.retain(|island| !island.is_young);
        self.0.extend(pinned.map(|array| Island::new(array, true)));
        self.0.sort_by_key(|island| (island.array.address(), island.is_young));
        self.0.dedup_by_key(|island| island.array);
    }

    pub fn all(&self) -> &[Island] {
        &self.0
    }

    /// Those that start in `range`.
    pub fn within(&self, range: Range<usize>) -> &[Island] {
        let [first, last] =
            [range.start, range.end].map(|bound| self.0.partition_point(|island| island.array.address() < bound));
        &self.0[first..last.max(first)]
    }

    /// The end of the last that starts in `range`, or else the start of the range.
    pub fn end_within(&self, range: Range<usize>) -> usize {
        self.within(range.clone()).last().map_or(range.start, |island| island.extent().end)
    }

    /// The parts of `range` that no island covers.
    pub fn gaps(&self, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let starts = [0].into_iter().chain(self.0.iter().map(|island| island.extent().end));
        let ends = self.0.iter().map(|island| island.extent().start).chain([usize::MAX]);
        starts
            .zip(ends)
            .map(move |(start, end)| start.max(range.start)..end.min(range.end))
            .filter(|gap| !gap.is_empty())
    }

    /// Forgets those that start below `address`.
    pub fn forget_below(&mut self, address: usize) {
        self.0.retain(|island| island.array.address() >= address);
    }

    pub fn bytes(&self) -> usize {
        self.0.iter().map(|island| island.bytes).sum()
    }
}
