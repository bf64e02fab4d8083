//! One bit for each word of each live object, from which compaction computes where the object slides to.
//!
//! An object's new place is the number of live words before it. A table holds that number for the start of each
//! block of 64 words, and a population count gives the rest, so headers stay as they are.
//!
//! Larger regions let the work be divided. Each knows where its first object starts, and how far its objects refer.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use super::large_space::LARGE_BYTES;
use super::object::ALIGNMENT;
use super::side_table::SideTable;

const BLOCK_BYTES: usize = 64 * ALIGNMENT;
/// No object that moves covers a whole region.
const REGION_BYTES: usize = LARGE_BYTES;

/// The regions of a space, which starts at the start of one.
pub fn regions(space: Range<usize>) -> impl DoubleEndedIterator<Item = Range<usize>> {
    space.clone().step_by(REGION_BYTES).map(move |start| start..space.end.min(start + REGION_BYTES))
}

pub struct LiveMap {
    start: usize,
    /// For each block.
    bits: SideTable<AtomicU64>,
    words_before: SideTable<AtomicU32>,
    /// For each region: how many of its bytes belong to a live object of the region before.
    overhangs: SideTable<AtomicU32>,
    /// For each region: the highest address, in words, that has been noted for its objects.
    targets: SideTable<AtomicU32>,
}

impl LiveMap {
    /// The range starts at a region, and its first `dense_bytes` are in use.
    pub fn covering(range: Range<usize>, dense_bytes: usize) -> io::Result<Self> {
        let [blocks, regions] = [BLOCK_BYTES, REGION_BYTES].map(|bytes| range.len().div_ceil(bytes) + 1);
        let (bits, words_before) = (SideTable::new(blocks)?, SideTable::new(blocks)?);
        bits.expect_use(dense_bytes / BLOCK_BYTES);
        words_before.expect_use(dense_bytes / BLOCK_BYTES);
        let (overhangs, targets) = (SideTable::new(regions)?, SideTable::new(regions)?);
        Ok(LiveMap { start: range.start, bits, words_before, overhangs, targets })
    }

    #[inline(always)]
    fn locate(&self, address: usize) -> (usize, usize) {
        let word = (address - self.start) / ALIGNMENT;
        (word / 64, word % 64)
    }

    #[inline(always)]
    fn region(&self, address: usize) -> usize {
        (address - self.start) / REGION_BYTES
    }

    #[inline(always)]
    fn bits(&self, block: usize) -> u64 {
        self.bits[block].load(Relaxed)
    }

    #[inline(always)]
    pub fn prefetch(&self, address: usize) {
        crate::arch::prefetch(self.bits.as_ptr().wrapping_add(self.locate(address).0) as usize);
    }

    #[inline(always)]
    pub fn is_live(&self, address: usize) -> bool {
        let (block, bit) = self.locate(address);
        self.bits(block) >> bit & 1 != 0
    }

    /// False if another thread was first. `is_shared` says whether there may be one.
    #[inline(always)]
    pub fn set_live(&self, address: usize, bytes: usize, is_shared: bool) -> bool {
        let set = |block: usize, bit: usize, words: usize| {
            let (bits, mask) = (&self.bits[block], u64::MAX >> (64 - words) << bit);
            if is_shared {
                return bits.fetch_or(mask, Relaxed) & mask == 0;
            }
            bits.store(bits.load(Relaxed) | mask, Relaxed);
            true
        };
        let ((block, bit), words) = (self.locate(address), bytes / ALIGNMENT);
        let is_first = set(block, bit, words.min(64 - bit));
        if bit + words > 64 && is_first {
            (1..(bit + words).div_ceil(64)).for_each(|n| _ = set(block + n, 0, (bit + words - 64 * n).min(64)));
            let end = address + bytes;
            if self.region(end) != self.region(address) {
                self.overhangs[self.region(end)].store(((end - self.start) % REGION_BYTES) as u32, Relaxed);
            }
        }
        is_first
    }

    /// Records that the object at `holder` refers to the address `target`.
    #[inline(always)]
    pub fn note_target(&self, holder: usize, target: usize) {
        let (highest, words) = (&self.targets[self.region(holder)], (target / ALIGNMENT) as u32);
        if words > highest.load(Relaxed) {
            // Rounding up spares most of the updates when the targets rise steadily.
            highest.fetch_max(words | (REGION_BYTES / ALIGNMENT - 1) as u32, Relaxed);
        }
    }

    /// No object that starts in the region at `address` has been noted to refer beyond this.
    pub fn highest_target(&self, address: usize) -> usize {
        self.targets[self.region(address)].load(Relaxed) as usize * ALIGNMENT
    }

    /// The first live object that starts in a region.
    pub fn first_object(&self, region: Range<usize>) -> Option<usize> {
        let overhang = self.overhangs[self.region(region.start)].load(Relaxed) as usize;
        Some(self.next(region.start + overhang..region.end, true)).filter(|&address| address < region.end)
    }

    /// Lays out the live words of `ranges` from the map's start, in order. No two ranges share a block.
    pub fn plan(&mut self, ranges: &[Range<usize>]) {
        let mut words = 0;
        for range in ranges.iter().filter(|range| !range.is_empty()) {
            for block in self.locate(range.start).0..=self.locate(range.end - 1).0 {
                if self.bits(block) != 0 {
                    self.words_before[block].store(words, Relaxed);
                    words += self.bits(block).count_ones();
                }
            }
        }
    }

    /// Where a live word goes.
    #[inline(always)]
    pub fn destination(&self, address: usize) -> usize {
        let (block, bit) = self.locate(address);
        let words = self.words_before[block].load(Relaxed) + (self.bits(block) & !(u64::MAX << bit)).count_ones();
        self.start + words as usize * ALIGNMENT
    }

    /// The runs of live words in `range`, or of dead ones.
    pub fn runs(&self, mut range: Range<usize>, live: bool) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let start = self.next(range.clone(), live);
            range.start = self.next(start..range.end, !live);
            (start < range.end).then_some(start..range.start)
        })
    }

    /// The first word of `range` that is live, or that is dead. The range's end if there is none.
    #[inline(always)]
    pub fn next(&self, range: Range<usize>, live: bool) -> usize {
        let mut address = range.start;
        while address < range.end {
            let (block, bit) = self.locate(address);
            match (if live { self.bits(block) } else { !self.bits(block) }) >> bit {
                0 => address += (64 - bit) * ALIGNMENT,
                rest => return range.end.min(address + rest.trailing_zeros() as usize * ALIGNMENT),
            }
        }
        range.end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_of_every_size_slide_together_across_blocks_and_ranges() {
        let ranges = [0x1000..0x40_000, 0x80_000..0x100_000];
        let mut map = LiveMap::covering(0x1000..0x100_000, 0).unwrap();
        let mut objects = Vec::new();
        for range in &ranges {
            let mut address = range.start;
            for words in 1..200 {
                assert!(
                    map.set_live(address, words * ALIGNMENT, true) && !map.set_live(address, words * ALIGNMENT, true)
                );
                objects.push((address, words * ALIGNMENT));
                address += (words + words % 3 * 37) * ALIGNMENT;
            }
        }
        map.plan(&ranges);
        let (mut expected, mut previous_end) = (0x1000, 0x1000);
        for (address, bytes) in objects {
            assert_eq!(map.next(previous_end..0x100_000, true), address);
            assert_eq!(map.destination(address), expected);
            (expected, previous_end) = (expected + bytes, address + bytes);
        }
        assert_eq!(map.next(previous_end..0x100_000, true), 0x100_000);
        assert_eq!(map.next(0x1000..0x40_000, false), 0x1000 + ALIGNMENT);
    }
}
