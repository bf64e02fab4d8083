//! The memory of a thread's stacks.
//!
//! Areas lie side by side in one range of addresses, where the kernel joins them into few mappings: it limits how many
//! a process has. Where it also limits their size, only the ends of an area are mapped at first, and they grow towards
//! each other. So a stack never moves, and a thread that does not recurse costs no more than on HotSpot.

use std::io;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::platform::free_ranges::FreeRanges;
use crate::platform::memory::{self, GRAIN, STACKS, ballast, page_size};

/// It starts at a place that is as hard to guess as the executable's.
static FREE: LazyLock<Mutex<FreeRanges>> = LazyLock::new(|| {
    let skipped = &raw const FREE as usize as u32 as usize / GRAIN * GRAIN;
    Mutex::new(FreeRanges::of(STACKS.start() + skipped..STACKS.addresses().end))
});

/// Zeroed memory that costs nothing until it is touched. Only one thread uses it at a time.
pub(crate) struct Area {
    range: Range<usize>,
    /// The part in the middle that is not mapped.
    gap_start: AtomicUsize,
    gap_end: AtomicUsize,
}

impl Area {
    /// An area of at least `bytes`. Under a limit, `low` bytes are mapped at its start and `high` at its end.
    pub fn new(bytes: usize, low: usize, high: usize) -> io::Result<Area> {
        let bytes = bytes.checked_next_multiple_of(page_size()).ok_or(io::ErrorKind::OutOfMemory)?;
        let range = FREE.lock().take_tightest(bytes).ok_or(io::ErrorKind::OutOfMemory)?;
        let area = Area { gap_start: range.start.into(), gap_end: range.end.into(), range };
        let (low, high) = if memory::is_limited() { (low, high) } else { (bytes, 0) };
        area.map_ends(low, high, memory::map_zeroed)?;
        Ok(area)
    }

    /// Maps more, up to those sizes. False if the system refuses.
    pub fn grow(&self, low: usize, high: usize) -> bool {
        self.map_ends(low, high, |part| ballast::lend_for(part.len(), || memory::map_zeroed(part.clone()))).is_ok()
    }

    fn map_ends(&self, low: usize, high: usize, map: impl Fn(Range<usize>) -> io::Result<()>) -> io::Result<()> {
        let [low, high] = [low, high].map(|bytes| bytes.min(self.range.len()).next_multiple_of(page_size()));
        let part = self.gap().start..self.gap().end.min(self.range.start + low);
        if !part.is_empty() {
            map(part.clone())?;
            self.gap_start.store(part.end, Relaxed);
        }
        let part = self.gap().start.max(self.range.end - high)..self.gap().end;
        if !part.is_empty() {
            map(part.clone())?;
            self.gap_end.store(part.start, Relaxed);
        }
        Ok(())
    }

    /// What is not mapped yet.
    pub fn gap(&self) -> Range<usize> {
        self.gap_start.load(Relaxed)..self.gap_end.load(Relaxed)
    }

    /// How much is mapped at the start, and how much at the end.
    pub fn mapped(&self) -> (usize, usize) {
        (self.gap().start - self.range.start, self.range.end - self.gap().end)
    }

    pub fn bytes(&self) -> usize {
        self.range.len()
    }

    #[inline(always)]
    pub fn start<T>(&self) -> *mut T {
        self.range.start as *mut T
    }

    #[inline(always)]
    pub fn end<T>(&self) -> *mut T {
        self.range.end as *mut T
    }
}

impl Drop for Area {
    fn drop(&mut self) {
        let parts = [self.range.start..self.gap().start, self.gap().end..self.range.end];
        let mut is_unmapped = true;
        for part in parts {
            if !part.is_empty() {
                // SAFETY: the area's owner has finished with it.
                is_unmapped &= unsafe { memory::unmap(part) };
            }
        }
        if is_unmapped {
            FREE.lock().add(self.range.clone());
        }
    }
}
