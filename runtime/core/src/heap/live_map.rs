//! One bit for each word of each live object, from which compaction computes where the object slides to.
//!
//! An object's new place is the number of live words before it. A table holds that number for the start of each
//! block of 64 words, and a population count gives the rest, so headers stay as they are.
//!
//! Larger regions let the work be divided. Each knows where its first object starts, and how far its objects refer.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::large_space::LARGE_BYTES;
use super::side_table::{LIVE_BITS, OVERHANGS, TARGETS, WORDS_BEFORE};
use crate::layout::object::ALIGNMENT;
use crate::platform::memory::heap_start;

pub const BLOCK_BYTES: usize = 64 * ALIGNMENT;
/// No small object covers a whole region.
pub const REGION_BYTES: usize = LARGE_BYTES;

/// The regions of a space, which starts at the start of one.
pub fn regions(space: Range<usize>) -> impl DoubleEndedIterator<Item = Range<usize>> {
    space.clone().step_by(REGION_BYTES).map(move |start| start..space.end.min(start + REGION_BYTES))
}

/// The use of four side tables by one full collection. They are zero, and take no memory, between collections.
///
/// | Table | For each | Holds |
/// |---|---|---|
/// | [`LIVE_BITS`] | block | a bit for each word |
/// | [`WORDS_BEFORE`] | block | how many live words come before it |
/// | [`OVERHANGS`] | region | how many of its bytes belong to a live object of the region before |
/// | [`TARGETS`] | region | the highest address, in words, that has been noted for its objects |
pub struct LiveMap {
    /// The parts of the heap that it covers.
    parts: Vec<Range<usize>>,
}

impl Drop for LiveMap {
    fn drop(&mut self) {
        for part in &self.parts {
            // SAFETY: there is one map at a time, and its parts are committed.
            unsafe {
                LIVE_BITS.clear(part);
                WORDS_BEFORE.clear(part);
                OVERHANGS.clear(part);
                TARGETS.clear(part);
            }
        }
    }
}

/// Which of its block's bits is an address's.
#[inline(always)]
fn bit_of(address: usize) -> usize {
    address / ALIGNMENT % 64
}

#[inline(always)]
fn bits(address: usize) -> u64 {
    LIVE_BITS.of(address).load(Relaxed)
}

impl LiveMap {
    /// The parts stay committed until the map is dropped. Most of `dense` is in use.
    pub fn covering(parts: Vec<Range<usize>>, dense: Range<usize>) -> Self {
        LIVE_BITS.expect_use(&dense);
        WORDS_BEFORE.expect_use(&dense);
        LiveMap { parts }
    }

    #[inline(always)]
    pub fn prefetch(&self, address: usize) {
        crate::platform::arch::prefetch(LIVE_BITS.of(address).as_ptr() as usize);
    }

    #[inline(always)]
    pub fn is_live(&self, address: usize) -> bool {
        bits(address) >> bit_of(address) & 1 != 0
    }

    /// False if another thread was first. `is_shared` says whether there may be one.
    #[inline(always)]
    pub fn set_live(&self, address: usize, bytes: usize, is_shared: bool) -> bool {
        let set = |block: usize, bit: usize, words: usize| {
            let (bits, mask) = (LIVE_BITS.of(address + block * BLOCK_BYTES), u64::MAX >> (64 - words) << bit);
            if is_shared {
                return bits.fetch_or(mask, Relaxed) & mask == 0;
            }
            bits.store(bits.load(Relaxed) | mask, Relaxed);
            true
        };
        let (bit, words) = (bit_of(address), bytes / ALIGNMENT);
        let is_first = set(0, bit, words.min(64 - bit));
        if bit + words > 64 && is_first {
            (1..(bit + words).div_ceil(64)).for_each(|n| _ = set(n, 0, (bit + words - 64 * n).min(64)));
            let end = address + bytes;
            if (end - 1) / REGION_BYTES != address / REGION_BYTES {
                OVERHANGS.of(end).store((end % REGION_BYTES) as u32, Relaxed);
            }
        }
        is_first
    }

    /// Records that the object at `holder` refers to the address `target`.
    #[inline(always)]
    pub fn note_target(&self, holder: usize, target: usize) {
        let (highest, words) = (TARGETS.of(holder), (target / ALIGNMENT) as u32);
        if words > highest.load(Relaxed) {
            // Rounding up spares most of the updates when the targets rise steadily.
            highest.fetch_max(words | (REGION_BYTES / ALIGNMENT - 1) as u32, Relaxed);
        }
    }

    /// No object that starts in the region at `address` has been noted to refer beyond this.
    pub fn highest_target(&self, address: usize) -> usize {
        TARGETS.of(address).load(Relaxed) as usize * ALIGNMENT
    }

    /// The first live object that starts in a region.
    pub fn first_object(&self, region: Range<usize>) -> Option<usize> {
        let overhang = OVERHANGS.of(region.start).load(Relaxed) as usize;
        Some(self.next(region.start + overhang..region.end, true)).filter(|&address| address < region.end)
    }

    /// Lays out the live words of `ranges` from the heap's start, in order, and returns their size. Each range starts
    /// at a block.
    pub fn plan(&mut self, ranges: &[Range<usize>]) -> usize {
        let mut words = 0;
        for block in ranges.iter().flat_map(|range| range.clone().step_by(BLOCK_BYTES)) {
            if bits(block) != 0 {
                WORDS_BEFORE.of(block).store(words, Relaxed);
                words += bits(block).count_ones();
            }
        }
        words as usize * ALIGNMENT
    }

    /// Where a live word goes.
    #[inline(always)]
    pub fn destination(&self, address: usize) -> usize {
        let within_block = (bits(address) & !(u64::MAX << bit_of(address))).count_ones();
        heap_start() + (WORDS_BEFORE.of(address).load(Relaxed) + within_block) as usize * ALIGNMENT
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
            let bit = bit_of(address);
            match (if live { bits(address) } else { !bits(address) }) >> bit {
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
    use crate::heap::side_table;

    #[test]
    fn objects_of_every_size_slide_together_across_blocks_and_ranges() {
        let (start, end) = (heap_start(), heap_start() + 0x100_000);
        let ranges = [start..start + 0x40_000, start + 0x80_000..end];
        side_table::reserve().and_then(|()| side_table::commit(&(start..end))).unwrap();
        let mut map = LiveMap::covering(ranges.to_vec(), start..start);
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
        let (mut expected, mut previous_end) = (start, start);
        for (address, bytes) in objects {
            assert_eq!(map.next(previous_end..end, true), address);
            assert_eq!(map.destination(address), expected);
            (expected, previous_end) = (expected + bytes, address + bytes);
        }
        assert_eq!(map.next(previous_end..end, true), end);
        assert_eq!(map.next(start..end, false), start + ALIGNMENT);
    }
}
