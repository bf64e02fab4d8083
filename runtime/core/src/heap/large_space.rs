//! The space for large objects, which never move. It grows down towards the old space.
//!
//! A large object is born young, so a young collection frees it if it is dead, and the next one reuses its memory
//! while that is still mapped.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::cards::CARD_BYTES;
use super::object::ELEMENTS_OFFSET;
use super::pages;
use crate::Object;
use crate::free_ranges::FreeRanges;

/// Objects of this size or more are large.
pub const LARGE_BYTES: usize = 128 << 10;
/// How far into its block an object lies. An array's elements then start on a cache line.
const PREFIX_BYTES: usize = 64 - ELEMENTS_OFFSET;

/// Whether the object never moves, so that native code may use it in place for as long as something keeps it alive.
pub fn is_pinned(object: Object) -> bool {
    object.size() >= LARGE_BYTES
}

/// Starts the whole cards that one large object takes.
pub struct Block {
    bytes: usize,
    is_young: AtomicBool,
    /// Set during a collection on the blocks that it finds live.
    is_marked: AtomicBool,
}

impl Block {
    /// # Safety
    /// The object is a large one.
    pub unsafe fn of<'a>(object: Object) -> &'a Block {
        // SAFETY: the caller's contract.
        unsafe { &*((object.address() - PREFIX_BYTES) as *const Block) }
    }

    #[inline(always)]
    pub fn is_young(&self) -> bool {
        self.is_young.load(Relaxed)
    }

    pub fn tenure(&self) {
        self.is_young.store(false, Relaxed);
    }

    /// Whether it was old when the current young collection began.
    pub fn was_tenured(&self) -> bool {
        !self.is_young() && !self.is_marked()
    }

    #[inline(always)]
    pub fn is_marked(&self) -> bool {
        self.is_marked.load(Relaxed)
    }

    /// False if it was marked already.
    #[inline(always)]
    pub fn mark(&self) -> bool {
        !self.is_marked() && !self.is_marked.swap(true, Relaxed)
    }

    pub fn extent(&self) -> Range<usize> {
        let start = &raw const *self as usize;
        start..start + self.bytes
    }
}

/// Memory for a new object. It is zeroed outside the heap's lock.
pub struct Claim {
    object: usize,
    stale: Range<usize>,
}

impl Claim {
    pub fn zeroed(self) -> usize {
        // SAFETY: the range lies in a block that was just taken.
        unsafe { (self.stale.start as *mut u8).write_bytes(0, self.stale.len()) };
        self.object
    }
}

pub struct LargeSpace {
    end: usize,
    /// Neither space has ever written here.
    untouched: Range<usize>,
    /// The lowest of these holds the old space.
    free: FreeRanges,
    objects: Vec<Object>,
    pub bytes: usize,
    /// The most that `bytes` has been since memory was last given back.
    peak_bytes: usize,
    pub young_bytes: usize,
    /// The part of `young_bytes` that has survived a collection.
    pub aged_bytes: usize,
}

impl LargeSpace {
    pub fn ending_at(end: usize) -> Self {
        let mut free = FreeRanges::new();
        free.add(0..end);
        LargeSpace {
            end,
            untouched: 0..end,
            free,
            objects: Vec::new(),
            bytes: 0,
            peak_bytes: 0,
            young_bytes: 0,
            aged_bytes: 0,
        }
    }

    /// From the lowest block to the end of the space.
    pub fn used(&self) -> Range<usize> {
        self.free.iter().next().map_or(self.end, |lowest| lowest.end)..self.end
    }

    pub fn blocks<'a>(&self) -> impl Iterator<Item = (Object, &'a Block)> {
        // SAFETY: the list holds large objects.
        self.objects.iter().map(|&object| (object, unsafe { Block::of(object) }))
    }

    /// Finds room at or above `floor`. The caller gives the object its header before the next collection.
    pub fn allocate(&mut self, object_bytes: usize, floor: usize) -> Option<Claim> {
        let bytes = (PREFIX_BYTES + object_bytes).next_multiple_of(CARD_BYTES);
        let start = self.free.take_highest(bytes, floor)?.start;
        let object = start + PREFIX_BYTES;
        let zero_until = if self.untouched.contains(&start) { self.untouched.end } else { 0 };
        let stale = zero_until.clamp(object, start + bytes)..start + bytes;
        self.untouched.end = self.untouched.end.min(start);
        self.bytes += bytes;
        self.peak_bytes = self.peak_bytes.max(self.bytes);
        self.young_bytes += bytes;
        // SAFETY: the block was just taken, and will hold an object.
        unsafe {
            (start as *mut Block).write(Block { bytes, is_young: true.into(), is_marked: false.into() });
            self.objects.extend(Object::at(object));
        }
        Some(Claim { object, stale })
    }

    /// Records how far the old space had written, before it shrinks.
    pub fn note_old_top(&mut self, address: usize) {
        self.untouched.start = self.untouched.start.max(address + CARD_BYTES);
    }

    /// Frees the unmarked blocks, or only the young among them, and clears the marks.
    pub fn sweep(&mut self, only_young: bool) {
        let blocks: Vec<_> = self.blocks().collect();
        self.objects.clear();
        self.young_bytes = 0;
        for (object, block) in blocks {
            if block.is_marked.swap(false, Relaxed) || only_young && !block.is_young() {
                self.objects.push(object);
                self.young_bytes += if block.is_young() { block.bytes } else { 0 };
            } else {
                self.bytes -= block.bytes;
                self.free.add(block.extent());
            }
        }
        self.aged_bytes = self.young_bytes;
    }

    /// Gives the free memory above `floor` back to the system, if there may be more of it than `spare`.
    pub fn release_free(&mut self, floor: usize, spare: usize) {
        if self.peak_bytes <= self.bytes + spare {
            return;
        }
        self.peak_bytes = self.bytes;
        for gap in self.free.iter() {
            // SAFETY: no block lies there.
            unsafe { pages::release(gap.start.max(floor)..gap.end) };
        }
    }
}
