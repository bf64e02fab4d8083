//! The young collection: copies what is live in eden and a survivor space to the other survivor space, or to the old
//! space once it is of age.
//!
//! Its roots are the threads, the method area's recent roots and the dirty cards. It copies depth first, so a parent
//! and its children stay neighbours. Afterwards, only the cards that hold a reference to a young object are dirty.

use std::ops::Range;

use super::large_space::Block;
use super::object::{AGE_SHIFT, REFERENCE_SHIFT, mark_card};
use super::old_space::OldSpace;
use super::references::{self, Tracer};
use super::slots::{self, HeapSlot};
use super::spaces::Spaces;
use super::{cards, weak};
use crate::method_area::{self, Shape};
use crate::thread::safepoint::World;
use crate::{Object, Reference};

/// An object is promoted by the collection that finds it with this age.
const TENURING_AGE: u32 = 2;
const AGE_MASK: u32 = 0xf << AGE_SHIFT;
/// Replaces the class of an object that has been copied. Its mark word then holds a reference to the copy.
const FORWARDED: u32 = 1;

pub fn collect(world: &World, spaces: &mut Spaces) {
    let (old_objects, spare, condemned) = (spaces.old.used(), spaces.spare_survivor_space(), spaces.condemned());
    let old_blocks: Vec<_> = spaces.large.blocks().filter(|(_, block)| !block.is_young.get()).collect();
    let mut scavenger = Scavenger {
        condemned_start: condemned.start,
        condemned_bytes: condemned.len(),
        large_start: spaces.large.used().start,
        young_start: spaces.young.start,
        free: spare.clone(),
        old: &mut spaces.old,
        stack: Vec::with_capacity(1 << 10),
        large_objects: Vec::new(),
        discovered: Vec::new(),
    };

    world.update_roots(&mut |object| scavenger.forward(object));
    method_area::visit_recent_roots(|root| {
        root.update(|object| scavenger.forward(object));
        root.get().is_some_and(|object| scavenger.is_young(object))
    });
    scavenger.scan_dirty_cards(old_objects, |old, run| old.objects_in(run));
    for (object, block) in old_blocks {
        scavenger.scan_dirty_cards(block.extent(), |_, _| std::iter::once(object));
    }
    scavenger.finish();

    references::process(&mut scavenger);
    weak::sweep_young(|object| scavenger.survivor(object), |object| scavenger.is_young(object));
    spaces.survivors = spare.start..scavenger.free.start;
    spaces.large.sweep(true);
}

struct Scavenger<'a> {
    condemned_start: usize,
    condemned_bytes: usize,
    large_start: usize,
    young_start: usize,
    /// What is left of the survivor space that is being filled.
    free: Range<usize>,
    old: &'a mut OldSpace,
    /// Slots of live objects that may refer to young ones.
    stack: Vec<HeapSlot>,
    /// Young large objects that have been reached and not scanned.
    large_objects: Vec<Object>,
    discovered: Vec<Object>,
}

impl Scavenger<'_> {
    #[inline(always)]
    fn is_condemned(&self, object: Object) -> bool {
        object.address().wrapping_sub(self.condemned_start) < self.condemned_bytes
    }

    #[inline(always)]
    fn block<'b>(&self, object: Object) -> Option<&'b Block> {
        // SAFETY: the object lies in the large space.
        (self.large_start..self.young_start).contains(&object.address()).then(|| unsafe { Block::of(object) })
    }

    #[inline(always)]
    fn is_young(&self, object: Object) -> bool {
        object.address() >= self.young_start || self.block(object).is_some_and(|block| block.is_young.get())
    }

    #[inline(always)]
    fn push(&mut self, slot: HeapSlot) {
        if slot.get().map_or(0, Object::address) >= self.large_start {
            self.stack.push(slot);
        }
    }

    /// Keeps an object alive, and returns where it is now.
    #[inline(always)]
    fn forward(&mut self, object: Object) -> Object {
        if self.is_condemned(object) {
            return copy_of(object).unwrap_or_else(|| self.evacuate(object));
        }
        if let Some(block) = self.block(object).filter(|block| block.is_young.get() && !block.is_marked.get()) {
            self.keep_large(object, block);
        }
        object
    }

    #[inline(always)]
    fn evacuate(&mut self, object: Object) -> Object {
        let (class, bytes) = (object.class(), object.size());
        let mut mark = object.mark().load(std::sync::atomic::Ordering::Relaxed);
        let address = if is_of_age(mark) || self.free.start + bytes > self.free.end {
            self.old.allocate(bytes)
        } else {
            mark += 1 << AGE_SHIFT;
            self.free.start += bytes;
            self.free.start - bytes
        };
        // SAFETY: the destination was just allocated, both spaces have slack at their ends, and the original is
        // reached from now on only through `copy_of`.
        let copy = unsafe {
            copy_in_chunks(object.address(), address, bytes);
            let copy = Object::at(address).unwrap_unchecked();
            copy.write(super::object::MARK_OFFSET, mark);
            object.write(0, u64::from(FORWARDED) | (address as u64 >> REFERENCE_SHIFT) << 32);
            copy
        };
        match class.shape {
            Shape::Instance => slots::for_each_field(copy, class.references, |slot| self.push(slot)),
            _ => self.scan_other(copy),
        }
        copy
    }

    #[inline(never)]
    fn scan_other(&mut self, object: Object) {
        slots::for_each(object, |slot| self.push(slot));
        if let Shape::Reference(strength) = object.class().shape {
            let slot = references::referent(object);
            if !references::is_discoverable(object, strength, false) {
                self.push(slot);
            } else if slot.get().is_some_and(|referent| self.is_young(referent)) {
                self.discovered.push(object);
            }
        }
    }

    #[cold]
    fn keep_large(&mut self, object: Object, block: &Block) {
        block.is_marked.set(true);
        let mark = object.mark().fetch_add(1 << AGE_SHIFT, std::sync::atomic::Ordering::Relaxed);
        block.is_young.set(!is_of_age(mark));
        self.large_objects.push(object);
    }

    #[inline(never)]
    fn drain(&mut self) {
        while let Some(slot) = self.stack.pop() {
            let Some(object) = slot.get() else { continue };
            let moved = self.forward(object);
            slot.set(moved);
            if slot.address() < self.young_start && self.is_young(moved) {
                mark_card(slot.address());
            }
        }
    }

    fn finish(&mut self) {
        self.drain();
        while let Some(object) = self.large_objects.pop() {
            for piece in slots::pieces(object) {
                slots::for_each_within(object, piece, |slot| self.push(slot));
                self.drain();
            }
        }
    }

    fn scan_dirty_cards<I: Iterator<Item = Object>>(
        &mut self,
        mut range: Range<usize>,
        objects_in: impl Fn(&OldSpace, Range<usize>) -> I,
    ) {
        // Promotion has been adding objects to the last card, and their marks must outlast its cleaning.
        let has_shared_card = !range.end.is_multiple_of(cards::CARD_BYTES);
        while let Some(run) = cards::take_dirty(range.clone()) {
            range.start = run.end;
            if has_shared_card && run.end == range.end {
                mark_card(run.end);
            }
            for object in objects_in(self.old, run.clone()) {
                slots::for_each_within(object, run.clone(), |slot| self.push(slot));
                // An old reference's referent counts as strong until a full collection.
                if let Shape::Reference(_) = object.class().shape {
                    self.push(references::referent(object));
                }
            }
            self.drain();
        }
    }
}

impl Tracer for Scavenger<'_> {
    fn survivor(&self, object: Object) -> Option<Object> {
        if self.is_condemned(object) {
            return copy_of(object);
        }
        self.block(object).is_none_or(|block| block.is_marked.get() || !block.is_young.get()).then_some(object)
    }

    fn keep_alive(&mut self, slot: HeapSlot) {
        self.push(slot);
        self.finish();
    }

    fn take_discovered(&mut self) -> Vec<Object> {
        std::mem::take(&mut self.discovered)
    }
}

#[inline(always)]
fn is_of_age(mark: u32) -> bool {
    mark & AGE_MASK >= TENURING_AGE << AGE_SHIFT
}

/// The copy of a condemned object, if it has one.
#[inline(always)]
fn copy_of(object: Object) -> Option<Object> {
    // SAFETY: every object has a header, and a forwarded one's second half is a reference.
    unsafe {
        let header: u64 = object.read(0);
        (header as u32 == FORWARDED).then(|| Object::decompress((header >> 32) as u32).unwrap_unchecked())
    }
}

/// # Safety
/// The ranges are valid, do not overlap, and have 32 spare bytes after them.
#[inline(always)]
unsafe fn copy_in_chunks(from: usize, to: usize, bytes: usize) {
    // Most objects are small, and a copy of a fixed size has no branch to mispredict.
    const CHUNK: usize = 32;
    // SAFETY: the caller's contract.
    let copy = |at: usize, bytes| unsafe { ((to + at) as *mut u8).copy_from_nonoverlapping((from + at) as _, bytes) };
    copy(0, CHUNK);
    if bytes > 2 * CHUNK {
        copy(CHUNK, bytes - CHUNK);
    } else if bytes > CHUNK {
        copy(CHUNK, CHUNK);
    }
}
