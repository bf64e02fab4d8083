//! Eden, where objects are born, and the thread-local buffers that are cut from it.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::Mutex;

use super::islands::Island;
use crate::thread::Tlab;

/// A thread's first buffer. Each next one is twice as large, so idle threads waste little.
const SMALLEST_BUFFER: usize = 1 << 10;
/// A buffer is zeroed just before it is used, and at this size it is still in the first-level cache by then.
const LARGEST_BUFFER: usize = 16 << 10;

/// The free stretch that is being handed out. It ends early at an island.
static TOP: AtomicUsize = AtomicUsize::new(0);
static END: AtomicUsize = AtomicUsize::new(0);

/// What lies beyond [`END`].
struct Rest {
    /// Highest first.
    islands: Vec<Range<usize>>,
    /// How much more may be handed out, and where eden ends.
    bytes: usize,
    limit: usize,
}

static REST: Mutex<Rest> = Mutex::new(Rest { islands: Vec::new(), bytes: 0, limit: 0 });

impl Rest {
    /// Opens the stretch at `start`, to which [`TOP`] has been set. A thread that sees its end sees that too.
    fn open(&mut self, start: usize) {
        let end = self.islands.last().map_or(self.limit, |island| island.start).min(start + self.bytes);
        self.bytes -= end - start;
        END.store(end, Release);
    }
}

/// Makes `bytes` of `extent` free, from its start on and around the islands.
///
/// # Safety
/// Those bytes are committed, and hold nothing that is needed. Every buffer has been retired.
pub(super) unsafe fn reset(extent: Range<usize>, bytes: usize, islands: &[Island]) {
    let mut rest = REST.lock();
    *rest = Rest { islands: islands.iter().rev().map(Island::extent).collect(), bytes, limit: extent.end };
    TOP.store(extent.start, Relaxed);
    rest.open(extent.start);
}

/// The end of what has been handed out.
pub(super) fn top() -> usize {
    TOP.load(Relaxed)
}

/// Takes exactly `bytes` of zeroed memory.
pub(super) fn take(bytes: usize) -> Option<usize> {
    loop {
        let advance = |top| Some(top + bytes).filter(|&top| top <= END.load(Acquire));
        if let Ok(start) = TOP.fetch_update(Relaxed, Relaxed, advance) {
            // SAFETY: the range lies in eden, and no other thread was given it.
            unsafe { (start as *mut u8).write_bytes(0, bytes) };
            return Some(start);
        }
        if !pass_island(bytes) {
            return None;
        }
    }
}

/// Goes on to the next stretch, unless another thread has just done so. False if eden is used up.
#[cold]
fn pass_island(bytes: usize) -> bool {
    let mut rest = REST.lock();
    if top() + bytes <= END.load(Relaxed) {
        return true;
    }
    if rest.bytes == 0 {
        return false;
    }
    let Some(island) = rest.islands.pop() else { return false };
    let gap = TOP.swap(island.end, Relaxed)..island.start;
    rest.bytes += gap.len();
    // SAFETY: the gap lies in eden, and no thread was given it. Zeros let a walk pass over it.
    unsafe { (gap.start as *mut u8).write_bytes(0, gap.len()) };
    rest.open(island.end);
    true
}

/// Takes `bytes` from a new buffer, or by themselves if the old buffer has too much left to give up.
///
/// Memory that directly follows the old buffer extends it. So the objects of a thread that allocates alone lie in the
/// order of their birth, with no gaps. Gaps could make the rows of a matrix fall into a few sets of the cache.
pub(super) fn refill(tlab: &Tlab, bytes: usize) -> Option<usize> {
    let size = (tlab.last_size.get() * 2).clamp(SMALLEST_BUFFER, LARGEST_BUFFER);
    let spare = if tlab.end.get() - tlab.top.get() > size / 8 { 0 } else { size };
    let Some(start) = take(bytes + spare) else { return take(bytes) };
    let is_adjacent = start == tlab.end.get();
    let object = if is_adjacent { tlab.top.get() } else { start };
    if is_adjacent || spare > 0 {
        tlab.top.set(object + bytes);
        tlab.end.set(start + bytes + spare);
        tlab.last_size.set(size);
    }
    Some(object)
}
