//! Eden, where objects are born, and the thread-local buffers that are cut from it.

use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A thread's first buffer. Each next one is twice as large, so idle threads waste little.
const SMALLEST_BUFFER: usize = 1 << 10;
/// A buffer is zeroed just before it is used, and at this size it is still in the first-level cache by then.
const LARGEST_BUFFER: usize = 16 << 10;

/// A thread-local allocation buffer. Its free part is zeroed, and both tiers bump `top` inline.
#[derive(Default)]
#[repr(C)]
pub struct Tlab {
    pub top: Cell<usize>,
    pub end: Cell<usize>,
    last_size: Cell<usize>,
}

impl Tlab {
    /// The address of that many zeroed bytes, if it has them.
    #[inline]
    pub(super) fn take(&self, bytes: usize) -> Option<usize> {
        let top = self.top.get();
        (top + bytes <= self.end.get()).then(|| self.top.replace(top + bytes))
    }

    pub(super) fn retire(&self) {
        self.top.set(0);
        self.end.set(0);
        self.last_size.set(self.last_size.get() / 2);
    }
}

static TOP: AtomicUsize = AtomicUsize::new(0);
static END: AtomicUsize = AtomicUsize::new(0);

/// Makes all of `range` free.
///
/// # Safety
/// The range is mapped, and holds nothing that is needed. Every buffer has been retired.
pub(super) unsafe fn reset(range: Range<usize>) {
    TOP.store(range.start, Relaxed);
    END.store(range.end, Relaxed);
}

/// The end of what has been handed out.
pub(super) fn top() -> usize {
    TOP.load(Relaxed)
}

/// Takes exactly `bytes` of zeroed memory.
pub(super) fn take(bytes: usize) -> Option<usize> {
    let start =
        TOP.fetch_update(Relaxed, Relaxed, |top| Some(top + bytes).filter(|&top| top <= END.load(Relaxed))).ok()?;
    // SAFETY: the range lies in eden, and no other thread was given it.
    unsafe { (start as *mut u8).write_bytes(0, bytes) };
    Some(start)
}

/// Takes `bytes` from a new buffer, or by themselves if the old buffer has too much left to give up.
pub(super) fn refill(tlab: &Tlab, bytes: usize) -> Option<usize> {
    let size = (tlab.last_size.get() * 2).clamp(SMALLEST_BUFFER, LARGEST_BUFFER);
    if tlab.end.get() - tlab.top.get() > size / 8 {
        return take(bytes);
    }
    let Some(start) = take(bytes + size) else { return take(bytes) };
    tlab.top.set(start + bytes);
    tlab.end.set(start + bytes + size);
    tlab.last_size.set(size);
    Some(start)
}
