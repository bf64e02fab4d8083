//! The free parts of a range of addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// No two of the ranges touch.
#[derive(Default)]
pub struct FreeRanges {
    /// The end of each, by its start.
    ends: BTreeMap<usize, usize>,
    /// The length and the start of each.
    by_length: BTreeSet<(usize, usize)>,
}

impl FreeRanges {
    pub const fn new() -> Self {
        FreeRanges { ends: BTreeMap::new(), by_length: BTreeSet::new() }
    }

    pub fn of(range: Range<usize>) -> Self {
        let mut free = FreeRanges::new();
        free.add(range);
        free
    }

    /// Lowest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Range<usize>> {
        self.ends.iter().map(|(&start, &end)| start..end)
    }

    /// The last range that starts at or before `address`.
    fn at_or_before(&self, address: usize) -> Option<Range<usize>> {
        self.ends.range(..=address).next_back().map(|(&start, &end)| start..end)
    }

    /// The lowest free part of `range`.
    pub fn first_within(&self, range: Range<usize>) -> Option<Range<usize>> {
        let straddling = self.at_or_before(range.start).filter(|free| free.end > range.start);
        let free = straddling.or_else(|| self.ends.range(range.start..).next().map(|(&start, &end)| start..end))?;
        Some(free.start.max(range.start)..free.end.min(range.end)).filter(|part| !part.is_empty())
    }

    /// Frees a range that is in use.
    pub fn add(&mut self, mut range: Range<usize>) {
        if let Some(&end) = self.ends.get(&range.end) {
            self.forget(range.end..end);
            range.end = end;
        }
        if let Some(before) = self.at_or_before(range.start).filter(|before| before.end == range.start) {
            range.start = before.start;
            self.forget(before);
        }
        self.record(range);
    }

    /// Takes a range that is free.
    pub fn remove(&mut self, part: Range<usize>) {
        let whole = self.at_or_before(part.start).filter(|whole| whole.end >= part.end).expect("a free range");
        self.forget(whole.clone());
        self.record(whole.start..part.start);
        self.record(part.end..whole.end);
    }

    /// First fit.
    pub fn take_lowest(&mut self, bytes: usize) -> Option<Range<usize>> {
        let start = self.iter().find(|free| free.len() >= bytes)?.start;
        self.remove(start..start + bytes);
        Some(start..start + bytes)
    }

    /// Best fit, in logarithmic time.
    pub fn take_tightest(&mut self, bytes: usize) -> Option<Range<usize>> {
        let &(_, start) = self.by_length.range((bytes, 0)..).next()?;
        self.remove(start..start + bytes);
        Some(start..start + bytes)
    }

    fn record(&mut self, range: Range<usize>) {
        if !range.is_empty() {
            self.ends.insert(range.start, range.end);
            self.by_length.insert((range.len(), range.start));
        }
    }

    fn forget(&mut self, range: Range<usize>) {
        self.ends.remove(&range.start);
        self.by_length.remove(&(range.len(), range.start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_neighbours_merge_and_are_taken_again() {
        let mut free = FreeRanges::of(0..100);
        assert_eq!([10, 20, 30].map(|bytes| free.take_lowest(bytes)), [Some(0..10), Some(10..30), Some(30..60)]);
        free.remove(70..100);
        free.add(0..10);
        free.add(30..60);
        assert_eq!(free.iter().collect::<Vec<_>>(), [0..10, 30..70]);
        assert_eq!(free.take_lowest(41), None);
        free.add(10..30);
        assert_eq!((free.take_lowest(70), free.iter().count()), (Some(0..70), 0));
    }

    #[test]
    fn finds_the_tightest_range_and_the_first_within_another() {
        let mut free = FreeRanges::of(0..50);
        free.add(60..70);
        assert_eq!([5..65, 50..65, 50..60].map(|range| free.first_within(range)), [Some(5..50), Some(60..65), None]);
        assert_eq!([8, 8, 43].map(|bytes| free.take_tightest(bytes)), [Some(60..68), Some(0..8), None]);
    }
}
