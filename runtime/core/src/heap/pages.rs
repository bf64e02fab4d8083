//! Advice to the kernel about the memory of the heap and its tables.

use std::ops::Range;
use std::sync::LazyLock;

use crate::platform::memory::{self, GRAIN, page_size};

pub const HUGE_PAGE: usize = 2 << 20;

/// Huge pages are ten times cheaper per megabyte, but the first can cost milliseconds: keep them off a space's start.
pub fn prefer_huge(range: Range<usize>) {
    // Where pages have 16 KB or 64 KB, a huge one has 32 MB or 512 MB, which is more than most heaps.
    if page_size() == 4 << 10 {
        // SAFETY: this advice changes no contents.
        unsafe { advise(range, libc::MADV_HUGEPAGE) };
    }
}

/// Gives back the whole grains in `range`. The kernel may refuse, so their contents are undefined afterwards.
///
/// # Safety
/// The range is part of the heap or of a table, and its contents are no longer needed.
pub unsafe fn release(range: Range<usize>) {
    // SAFETY: the caller's contract.
    unsafe { advise(range, libc::MADV_DONTNEED) };
}

/// Whether pages that are given back become zeros. An emulator may accept the advice and ignore it.
static DISCARDS: LazyLock<bool> = LazyLock::new(|| {
    let Ok(mut trial) = memory::reserve_anywhere(2 * GRAIN) else { return false };
    let range = trial.as_ptr() as usize..trial.as_ptr() as usize + trial.len();
    let index = range.start.next_multiple_of(GRAIN) - range.start;
    trial[index] = 1;
    // SAFETY: the mapping is this function's own.
    unsafe { advise(range, libc::MADV_DONTNEED) && trial.as_ptr().add(index).read_volatile() == 0 }
});

/// Zeroes every grain that `range` overlaps, by giving it back if the kernel allows.
///
/// # Safety
/// Those grains are committed and part of a table, and their contents are no longer needed.
pub unsafe fn clear(range: Range<usize>) {
    let range = range.start / GRAIN * GRAIN..range.end.next_multiple_of(GRAIN);
    // SAFETY: the caller's contract.
    unsafe {
        if !(*DISCARDS && advise(range.clone(), libc::MADV_DONTNEED)) {
            (range.start as *mut u8).write_bytes(0, range.len());
        }
    }
}

/// False if the kernel refuses.
///
/// # Safety
/// Whatever the advice discards in `range` is no longer needed.
unsafe fn advise(range: Range<usize>, advice: i32) -> bool {
    let (start, end) = (range.start.next_multiple_of(GRAIN), range.end / GRAIN * GRAIN);
    // SAFETY: the callers' contracts.
    start >= end || unsafe { libc::madvise(start as _, end - start, advice) } == 0
}
