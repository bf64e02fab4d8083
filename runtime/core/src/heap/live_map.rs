//! One bit for each word of each live object, from which compaction computes where the object slides to.
//!
//! An object's new place is the number of live words before it. A table holds that number for the start of each
//! block of 64 words, and a population count gives the rest, so headers stay as they are.

use std::ops::Range;

use super::object::ALIGNMENT;

const BLOCK_BYTES: usize = 64 * ALIGNMENT;

pub struct LiveMap {
    start: usize,
    /// Both are as long as the reserved range, and cost memory only where they are touched.
    bits: Vec<u64>,
    words_before: Vec<u32>,
}

impl LiveMap {
    pub fn covering(range: Range<usize>) -> Self {
        let blocks = range.len().div_ceil(BLOCK_BYTES) + 1;
        LiveMap { start: range.start, bits: vec![0; blocks], words_before: vec![0; blocks] }
    }

    #[inline(always)]
    fn locate(&self, address: usize) -> (usize, usize) {
        let word = (address - self.start) / ALIGNMENT;
        (word / 64, word % 64)
    }

    #[inline(always)]
    pub fn is_live(&self, address: usize) -> bool {
        let (block, bit) = self.locate(address);
        self.bits[block] >> bit & 1 != 0
    }

    #[inline(always)]
    pub fn set_live(&mut self, address: usize, bytes: usize) {
        let (mut block, mut bit) = self.locate(address);
        let mut words = bytes / ALIGNMENT;
        while bit + words > 64 {
            self.bits[block] |= u64::MAX << bit;
            (block, bit, words) = (block + 1, 0, words - (64 - bit));
        }
        self.bits[block] |= u64::MAX >> (64 - words) << bit;
    }

    /// Lays out the live words of `ranges` from the map's start, in order. No two ranges share a block.
    pub fn plan(&mut self, ranges: &[Range<usize>]) {
        let mut words = 0;
        for range in ranges.iter().filter(|range| !range.is_empty()) {
            for block in self.locate(range.start).0..=self.locate(range.end - 1).0 {
                if self.bits[block] != 0 {
                    self.words_before[block] = words;
                    words += self.bits[block].count_ones();
                }
            }
        }
    }

    /// Where a live word goes.
    #[inline(always)]
    pub fn destination(&self, address: usize) -> usize {
        let (block, bit) = self.locate(address);
        let words = self.words_before[block] + (self.bits[block] & !(u64::MAX << bit)).count_ones();
        self.start + words as usize * ALIGNMENT
    }

    /// The first word of `range` that is live, or that is dead. The range's end if there is none.
    #[inline(always)]
    pub fn next(&self, range: Range<usize>, live: bool) -> usize {
        let mut address = range.start;
        while address < range.end {
            let (block, bit) = self.locate(address);
            match (if live { self.bits[block] } else { !self.bits[block] }) >> bit {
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
        let mut map = LiveMap::covering(0x1000..0x100_000);
        let mut objects = Vec::new();
        for range in &ranges {
            let mut address = range.start;
            for words in 1..200 {
                map.set_live(address, words * ALIGNMENT);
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
