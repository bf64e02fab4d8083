//! Advice to the kernel about the heap's memory. It may be ignored, so nothing depends on its effect.

use std::ops::Range;

use crate::memory::page_size;

/// A multiple of the page size on every supported system.
const GRAIN: usize = 64 << 10;
pub const HUGE_PAGE: usize = 2 << 20;

/// Huge pages are ten times cheaper per megabyte, but the first can cost milliseconds: keep them off a space's start.
pub fn prefer_huge(range: Range<usize>) {
    // Where pages have 16 KB or 64 KB, a huge one has 32 MB or 512 MB, which is more than most heaps.
    if page_size() == 4 << 10 {
        // SAFETY: this advice changes no contents.
        unsafe { advise(range, libc::MADV_HUGEPAGE) }
    }
}

/// Gives back the whole pages in `range`.
///
/// # Safety
/// The range is part of the heap, and its contents are no longer needed.
pub unsafe fn release(range: Range<usize>) {
    // SAFETY: the caller's contract.
    unsafe { advise(range, libc::MADV_DONTNEED) }
}

/// # Safety
/// Whatever the advice discards in `range` is no longer needed.
unsafe fn advise(range: Range<usize>, advice: i32) {
    let (start, end) = (range.start.next_multiple_of(GRAIN), range.end / GRAIN * GRAIN);
    if start < end {
        // SAFETY: the callers' contracts.
        unsafe { libc::madvise(start as _, end - start, advice) };
    }
}
