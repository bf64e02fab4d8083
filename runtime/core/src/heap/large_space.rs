//! The space for large objects. It grows down towards the old space.
//!
//! A large object is born young, so a young collection frees it if it is dead, and the next one reuses its memory
//! while that is still mapped. It stays where it is until the holes around it keep the heap from growing: then a full
//! collection slides the large objects up.
//!
//! Holes count as part of the heap's size, since their pages may be resident.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use brolga_classfile::Kind;

use super::allocation::write_header;
use super::cards::CARD_BYTES;
use super::{pages, slots};
use crate::heap::collector::Object;
use crate::layout::known::known;
use crate::layout::object::ELEMENTS_OFFSET;
use crate::platform::free_ranges::FreeRanges;

/// Objects of this size or more are large.
pub const LARGE_BYTES: usize = 128 << 10;
/// How far into its block an object lies. An array's elements then start on a cache line.
const PREFIX_BYTES: usize = 64 - ELEMENTS_OFFSET;

/// Starts the whole cards that one large object takes.
pub struct Block {
    bytes: usize,
    /// Where the block goes, while the space is being compacted.
    destination: AtomicUsize,
    is_young: AtomicBool,
    /// Set during a collection on the blocks that it finds live.
    is_marked: AtomicBool,
}

impl Block {
    /// The size of the block for an object.
    pub fn bytes_for(object_bytes: usize) -> usize {
        (PREFIX_BYTES + object_bytes).next_multiple_of(CARD_BYTES)
    }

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

    /// Where [`LargeSpace::plan_compaction`] has sent the object.
    pub fn destination(&self) -> usize {
        self.destination.load(Relaxed) + PREFIX_BYTES
    }
}

/// For the objects in the lists of a [`LargeSpace`].
fn with_block<'a>(object: &Object) -> (Object, &'a Block) {
    // SAFETY: the lists hold large objects.
    (*object, unsafe { Block::of(*object) })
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

    pub fn stale_bytes(&self) -> usize {
        self.stale.len()
    }

    /// Makes it a `long[]` of `bytes` bytes. Returns that, and the part of its elements that is still to be zeroed.
    pub fn into_longs(self, bytes: usize) -> (Object, Range<usize>) {
        let length = (bytes - ELEMENTS_OFFSET) / size_of::<i64>();
        // SAFETY: the block was just taken, for an object of that size.
        let array = unsafe {
            (self.object as *mut u8).write_bytes(0, ELEMENTS_OFFSET);
            write_header(self.object, known().array(Kind::Long), length as u32)
        };
        (array, self.stale.start.max(self.object + ELEMENTS_OFFSET)..self.stale.end)
    }
}

#[derive(Default)]
pub struct LargeSpace {
    /// From the lowest block to the end of the space.
    used: Range<usize>,
    holes: FreeRanges,
    /// How much of the holes compaction could not close, for pinned arrays, and has given back instead.
    released_bytes: usize,
    /// Nothing below this is resident on this space's account.
    touched_start: usize,
    /// Neither space has ever written here.
    untouched: Range<usize>,
    /// A young collection visits the young objects, and the cards of the old ones that hold references.
    young: Vec<Object>,
    old_holders: Vec<Object>,
    old_primitives: Vec<Object>,
    pub bytes: usize,
    /// The most that `bytes` has been since memory was last given back, and since [`Self::take_recent_peak`].
    peak_bytes: usize,
    recent_peak_bytes: usize,
    pub young_bytes: usize,
    /// The part of `young_bytes` that has survived a collection.
    pub aged_bytes: usize,
}

impl LargeSpace {
    pub fn ending_at(end: usize) -> Self {
        LargeSpace { used: end..end, touched_start: end, untouched: 0..end, ..LargeSpace::default() }
    }

    /// From the lowest block to the end of the space.
    pub fn used(&self) -> Range<usize> {
        self.used.clone()
    }

    /// What compaction would gain.
    pub fn hole_bytes(&self) -> usize {
        self.used.len() - self.bytes - self.released_bytes
    }

    pub fn touched_start(&self) -> usize {
        self.touched_start
    }

    /// The most that may be resident.
    pub fn touched_bytes(&self) -> usize {
        self.used.end - self.touched_start - self.released_bytes
    }

    pub fn blocks<'a>(&self) -> impl Iterator<Item = (Object, &'a Block)> {
        self.young.iter().chain(&self.old_holders).chain(&self.old_primitives).map(with_block)
    }

    /// The old objects that may hold references.
    pub fn old_holders<'a>(&self) -> impl Iterator<Item = (Object, &'a Block)> {
        self.old_holders.iter().map(with_block)
    }

    /// Takes a block of that size from a hole. The caller gives the object its header before the next collection.
    pub fn allocate_in_hole(&mut self, bytes: usize) -> Option<Claim> {
        let block = self.holes.take_tightest(bytes)?;
        self.released_bytes = self.released_bytes.saturating_sub(bytes);
        Some(self.claim(block))
    }

    /// The same from below the lowest block.
    ///
    /// # Safety
    /// That memory is committed, and the old space does not need it.
    pub unsafe fn allocate_below(&mut self, bytes: usize) -> Claim {
        self.used.start -= bytes;
        self.touched_start = self.touched_start.min(self.used.start);
        self.claim(self.used.start..self.used.start + bytes)
    }

    fn claim(&mut self, block: Range<usize>) -> Claim {
        let (object, bytes) = (block.start + PREFIX_BYTES, block.len());
        let zero_until = if self.untouched.contains(&block.start) { self.untouched.end } else { 0 };
        self.untouched.end = self.untouched.end.min(block.start);
        self.bytes += bytes;
        self.peak_bytes = self.peak_bytes.max(self.bytes);
        self.recent_peak_bytes = self.recent_peak_bytes.max(self.bytes);
        self.young_bytes += bytes;
        let header = Block { bytes, destination: 0.into(), is_young: true.into(), is_marked: false.into() };
        // SAFETY: the block was just taken, and will hold an object.
        unsafe {
            (block.start as *mut Block).write(header);
            self.young.extend(Object::at(object));
        }
        Claim { object, stale: zero_until.clamp(object, block.end)..block.end }
    }

    /// Makes an array of primitives young again, if collections have made it old.
    pub fn rejuvenate(&mut self, array: Object) {
        let (_, block) = with_block(&array);
        if !block.is_young.swap(true, Relaxed) {
            self.old_primitives.retain(|&other| other != array);
            self.enlist(array);
        }
    }

    /// Records how far the old space had written, before it shrinks.
    pub fn note_old_top(&mut self, address: usize) {
        self.untouched.start = self.untouched.start.max(address + CARD_BYTES);
    }

    /// Frees the young blocks that are not marked, and clears the marks.
    pub fn sweep_young(&mut self) {
        let young = std::mem::take(&mut self.young);
        self.sweep(young);
    }

    /// Frees all the blocks that are not marked, clears the marks, and makes the rest old.
    pub fn sweep_all(&mut self) {
        let all = self.take_all();
        all.iter().for_each(|object| with_block(object).1.tenure());
        self.sweep(all);
    }

    fn take_all(&mut self) -> Vec<Object> {
        [&mut self.young, &mut self.old_holders, &mut self.old_primitives].map(std::mem::take).concat()
    }

    /// Puts each of the objects that is marked back in the list where it belongs, and frees the others.
    fn sweep(&mut self, objects: Vec<Object>) {
        self.young_bytes = 0;
        for (object, block) in objects.iter().map(with_block) {
            if block.is_marked.swap(false, Relaxed) {
                self.enlist(object);
            } else {
                self.bytes -= block.bytes;
                self.holes.add(block.extent());
            }
        }
        self.aged_bytes = self.young_bytes;
        let lowest = self.holes.iter().next();
        if let Some(lowest) = lowest.filter(|hole| hole.start == self.used.start) {
            self.used.start = lowest.end;
            self.holes.remove(lowest);
        }
        self.released_bytes = self.released_bytes.min(self.used.len() - self.bytes);
    }

    fn enlist(&mut self, object: Object) {
        let (_, block) = with_block(&object);
        if block.is_young() {
            self.young_bytes += block.bytes;
            self.young.push(object);
        } else if slots::has_any(object) {
            self.old_holders.push(object);
        } else {
            self.old_primitives.push(object);
        }
    }

    /// Gives each block its destination, as high as the order of those that move allows. They flow around the `pinned`
    /// ones, which are given lowest first. Returns the objects in the order in which they must be moved.
    pub fn plan_compaction(&self, pinned: &[Object]) -> Vec<Object> {
        let mut objects: Vec<_> = self.blocks().map(|(object, _)| object).collect();
        objects.sort_unstable_by_key(|object| Reverse(object.address()));
        let mut obstacles = pinned.iter().rev().map(|array| with_block(array).1.extent()).peekable();
        let mut bottom = self.used.end;
        for (object, block) in objects.iter().map(with_block) {
            if pinned.binary_search_by_key(&object.address(), |array| array.address()).is_ok() {
                block.destination.store(block.extent().start, Relaxed);
                continue;
            }
            while let Some(obstacle) = obstacles.next_if(|obstacle| obstacle.end + block.bytes > bottom) {
                bottom = obstacle.start;
            }
            bottom -= block.bytes;
            block.destination.store(bottom, Relaxed);
        }
        objects
    }

    /// Moves the blocks, which are all old.
    ///
    /// # Safety
    /// [`Self::plan_compaction`] has returned the objects, and every reference to one has been given its destination.
    pub unsafe fn compact(&mut self, mut objects: Vec<Object>) {
        for object in &mut objects {
            let (_, block) = with_block(object);
            let (source, destination) = (block.extent(), block.destination.load(Relaxed));
            if destination != source.start {
                // SAFETY: all that lay at the destination has moved already, but for this block.
                unsafe {
                    (destination as *mut u8).copy_from(source.start as *const u8, source.len());
                    *object = Object::at(destination + PREFIX_BYTES).unwrap_unchecked();
                }
            }
        }
        self.take_all();
        self.holes = FreeRanges::new();
        self.used.start = self.used.end;
        objects.sort_unstable_by_key(|object| Reverse(object.address()));
        for (object, block) in objects.iter().map(with_block) {
            if block.extent().end < self.used.start {
                self.holes.add(block.extent().end..self.used.start);
            }
            self.used.start = block.extent().start;
            self.enlist(object);
        }
        self.release_holes();
        self.released_bytes = self.used.len() - self.bytes;
    }

    /// The most that has been in use since the last call.
    pub fn take_recent_peak(&mut self) -> usize {
        std::mem::replace(&mut self.recent_peak_bytes, self.bytes)
    }

    /// Gives the free memory above `floor` back to the system, if there may be more of it than `spare`.
    pub fn release_free(&mut self, floor: usize, spare: usize) {
        if self.peak_bytes > self.bytes + spare || self.used.start - self.touched_start > spare {
            self.peak_bytes = self.bytes;
            self.release_holes();
            self.release_below(floor);
        }
    }

    fn release_holes(&self) {
        // SAFETY: no block lies there.
        self.holes.iter().for_each(|hole| unsafe { pages::release(hole) });
    }

    /// Gives back the memory between `floor` and the lowest block.
    pub fn release_below(&mut self, floor: usize) {
        if self.touched_start < self.used.start {
            let start = self.touched_start / pages::HUGE_PAGE * pages::HUGE_PAGE;
            // SAFETY: no block lies there.
            unsafe { pages::release(start.max(floor)..self.used.start) };
            self.touched_start = self.used.start;
        }
    }
}
