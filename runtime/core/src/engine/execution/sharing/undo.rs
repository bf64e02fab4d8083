//! What one thread's chunks have overwritten, for as long as a chunk before them may still fail.
//!
//! A buffer is used again as soon as its chunk is certain to be kept, so the same few stay in the core's cache.

use std::ops::Range;

/// A chunk that may write more is not run.
const MOST_BYTES: usize = 4 << 20;

struct Saved {
    chunk: Option<usize>,
    /// The contents of the ranges, one after the other.
    bytes: Vec<u8>,
    ranges: Vec<Range<usize>>,
}

pub struct UndoLog(Vec<Saved>);

impl UndoLog {
    pub const fn new() -> UndoLog {
        UndoLog(Vec::new())
    }

    /// Forgets the chunks before this one. Returns how many bytes are still held.
    pub fn forget_before(&mut self, chunk: usize) -> usize {
        for saved in &mut self.0 {
            if saved.chunk.is_some_and(|own| own < chunk) {
                saved.chunk = None;
            }
        }
        self.0.iter().filter(|saved| saved.chunk.is_some()).map(|saved| saved.bytes.len()).sum()
    }

    /// Saves the ranges of addresses that `list` gives its argument. Returns their size, unless that is too much.
    ///
    /// # Safety
    /// They can be read, and no other thread is writing them.
    pub unsafe fn save(&mut self, chunk: usize, list: impl FnOnce(&mut dyn FnMut(Range<usize>))) -> Option<usize> {
        let position = self.0.iter().position(|saved| saved.chunk.is_none()).unwrap_or_else(|| {
            self.0.push(Saved { chunk: None, bytes: Vec::new(), ranges: Vec::new() });
            self.0.len() - 1
        });
        let (saved, mut total) = (&mut self.0[position], 0);
        saved.bytes.clear();
        saved.ranges.clear();
        list(&mut |range| {
            total += range.len() + size_of_val(&range);
            if total <= MOST_BYTES {
                // SAFETY: the caller's contract.
                saved
                    .bytes
                    .extend_from_slice(unsafe { std::slice::from_raw_parts(range.start as *const u8, range.len()) });
                saved.ranges.push(range);
            }
        });
        if total > MOST_BYTES {
            return None;
        }
        saved.chunk = Some(chunk);
        Some(total)
    }

    /// Writes back what this chunk and the later ones have saved.
    ///
    /// # Safety
    /// The addresses are still those of the same objects, and no other thread is using them.
    pub unsafe fn restore_from(&mut self, chunk: usize) {
        for saved in self.0.iter().filter(|saved| saved.chunk >= Some(chunk)) {
            let mut bytes = &saved.bytes[..];
            for range in &saved.ranges {
                let own = bytes.split_off(..range.len()).expect("each range has its bytes");
                // SAFETY: the caller's contract.
                unsafe { std::ptr::copy_nonoverlapping(own.as_ptr(), range.start as *mut u8, own.len()) };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_later_chunks_are_undone() {
        let (mut memory, mut log) = ([1u8; 6], UndoLog::new());
        let start = memory.as_mut_ptr();
        // SAFETY: each range is within `memory`.
        unsafe {
            for chunk in [2, 0, 1] {
                let address = start as usize + 2 * chunk;
                log.save(chunk, |save| [address, address + 1].into_iter().for_each(|at| save(at..at + 1))).unwrap();
                start.add(2 * chunk).write_bytes(7, 2);
            }
            assert_eq!(log.forget_before(1), 4);
            log.restore_from(2);
        }
        assert_eq!(memory, [7, 7, 7, 7, 1, 1]);
    }
}
