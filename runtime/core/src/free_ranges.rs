//! The free parts of a range of addresses, for the allocators whose blocks never move.

use std::collections::BTreeMap;
use std::ops::Range;

/// The end of each free range, by its start. No two touch.
#[derive(Default)]
pub struct FreeRanges(BTreeMap<usize, usize>);

impl FreeRanges {
    pub const fn new() -> Self {
        FreeRanges(BTreeMap::new())
    }

    /// Lowest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Range<usize>> {
        self.0.iter().map(|(&start, &end)| start..end)
    }

    /// Frees a range that is in use.
    pub fn add(&mut self, range: Range<usize>) {
        let end = self.0.remove(&range.end).unwrap_or(range.end);
        let before = self.0.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        self.0.insert(before.map_or(range.start, |(&start, _)| start), end);
    }

    pub fn take_lowest(&mut self, bytes: usize) -> Option<Range<usize>> {
        let free = self.iter().find(|free| free.len() >= bytes)?;
        Some(self.take(free.start..free.start + bytes, free))
    }

    /// Takes nothing below `floor`.
    pub fn take_highest(&mut self, bytes: usize, floor: usize) -> Option<Range<usize>> {
        let free = self.iter().rfind(|free| free.end >= free.start.max(floor) + bytes)?;
        Some(self.take(free.end - bytes..free.end, free))
    }

    fn take(&mut self, part: Range<usize>, whole: Range<usize>) -> Range<usize> {
        self.0.remove(&whole.start);
        self.0
            .extend([(whole.start, part.start), (part.end, whole.end)].into_iter().filter(|(start, end)| start < end));
        part
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn freed_neighbours_merge_and_are_taken_again() {
        let mut free = FreeRanges::new();
        free.add(0..100);
        assert_eq!([10, 20, 30].map(|bytes| free.take_lowest(bytes)), [Some(0..10), Some(10..30), Some(30..60)]);
        assert_eq!((free.take_highest(30, 71), free.take_highest(30, 70)), (None, Some(70..100)));
        free.add(0..10);
        free.add(30..60);
        assert_eq!(free.iter().collect::<Vec<_>>(), [0..10, 30..70]);
        assert_eq!(free.take_lowest(41), None);
        free.add(10..30);
        assert_eq!((free.take_lowest(70), free.iter().count()), (Some(0..70), 0));
    }
}
