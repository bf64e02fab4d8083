//! The full collection: marks what is reachable, then slides the old space's objects down and the young ones in after
//! them, in order. Large objects stay where they are.
//!
//! A loader is reachable through its `ClassLoader`, through any of its classes' instances or mirrors, or through a
//! running method. Only then do its roots count. Afterwards no object is young and no card is dirty.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::large_space::Block;
use super::live_map::LiveMap;
use super::references::{self, Tracer};
use super::slots::{self, HeapSlot};
use super::spaces::Spaces;
use super::{cards, weak};
use crate::memory::HEAP;
use crate::method_area::{self, Shape};
use crate::thread::safepoint::World;
use crate::{Loader, Object, Reference};

pub fn collect(world: &World, spaces: &mut Spaces, clears_soft: bool) {
    let mut marker = Marker {
        map: LiveMap::covering(HEAP.start..spaces.young.end),
        large: spaces.large.used(),
        clears_soft,
        stack: Vec::new(),
        large_objects: Vec::new(),
        loaders: Vec::new(),
        discovered: Vec::new(),
    };
    let pinned = Loader::all().filter(|loader| loader.is_boot() || loader.is_pinned.load(Relaxed));
    let running = world.threads.iter().flat_map(|thread| thread.running_classes()).map(|class| class.owner);
    pinned.chain(running).for_each(|loader| marker.mark_loader(loader));
    world.update_roots(&mut |object| {
        marker.mark(object);
        object
    });
    marker.finish();
    references::process(&mut marker);

    let mut ranges = [spaces.old.used(), spaces.survivors.clone(), spaces.eden_used()];
    ranges.sort_by_key(|range| range.start);
    marker.map.plan(&ranges);
    let plan = Plan { unmoved_end: marker.map.next(spaces.old.used(), false), marker: &marker };

    // Frames are walked before anything moves, in case finding their references reads the heap.
    world.update_roots(&mut |object| plan.destination(object));
    for loader in Loader::all().filter(|loader| loader.is_marked.load(Relaxed)) {
        loader.roots().for_each(|root| root.update(|object| plan.destination(object)));
    }
    method_area::visit_recent_roots(|_| false);
    weak::sweep_all(|object| marker.survivor(object).map(|object| plan.destination(object)));
    for (object, block) in spaces.large.blocks() {
        cards::clean(block.extent());
        block.is_young.set(false);
        if block.is_marked.get() {
            plan.update_slots(object);
        }
    }
    spaces.large.sweep(false);

    cards::clean(spaces.old.used());
    spaces.large.note_old_top(spaces.old.used().end);
    spaces.old.truncate(HEAP.start);
    for range in ranges {
        let mut address = marker.map.next(range.clone(), true);
        // SAFETY: a run of live words starts with an object, and each object is followed by the next or by a gap.
        while let Some(object) = unsafe { Object::at(address) }.filter(|_| address < range.end) {
            let bytes = object.size();
            plan.update_slots(object);
            let destination = spaces.old.allocate(bytes);
            if destination != address {
                // SAFETY: all that lay at the destination has moved already.
                unsafe { (destination as *mut u8).copy_from(address as *const u8, bytes) };
            }
            address = marker.map.next(address + bytes..range.end, true);
        }
    }
    spaces.survivors.end = spaces.survivors.start;
}

struct Marker {
    map: LiveMap,
    large: Range<usize>,
    clears_soft: bool,
    /// Objects that have been reached, and may not have been marked.
    stack: Vec<Object>,
    /// These and the loaders are marked and not yet scanned.
    large_objects: Vec<Object>,
    loaders: Vec<&'static Loader>,
    discovered: Vec<Object>,
}

impl Marker {
    #[inline(always)]
    fn block<'a>(&self, object: Object) -> Option<&'a Block> {
        // SAFETY: the object lies in the large space.
        self.large.contains(&object.address()).then(|| unsafe { Block::of(object) })
    }

    #[inline(always)]
    fn mark(&mut self, object: Object) {
        if !self.map.is_live(object.address()) {
            self.stack.push(object);
        }
    }

    #[inline(always)]
    fn mark_slot(&mut self, slot: HeapSlot) {
        if let Some(object) = slot.get() {
            self.mark(object);
        }
    }

    #[inline(always)]
    fn mark_loader(&mut self, loader: &'static Loader) {
        if !loader.is_marked.load(Relaxed) {
            loader.is_marked.store(true, Relaxed);
            self.loaders.push(loader);
        }
    }

    fn drain(&mut self) {
        while let Some(object) = self.stack.pop() {
            if self.map.is_live(object.address()) {
                continue;
            }
            let class = object.class();
            self.mark_loader(class.owner);
            if let Some(block) = self.block(object) {
                self.map.set_live(object.address(), super::object::ALIGNMENT);
                block.is_marked.set(true);
                self.large_objects.push(object);
            } else {
                self.map.set_live(object.address(), object.size());
                slots::for_each(object, |slot| self.mark_slot(slot));
            }
            match class.shape {
                Shape::Mirror => self.mark_loader(object.mirrored().owner),
                Shape::Loader => Loader::existing(object).into_iter().for_each(|loader| self.mark_loader(loader)),
                Shape::Reference(strength) if references::is_discoverable(object, strength, self.clears_soft) => {
                    self.discovered.push(object);
                }
                Shape::Reference(_) => self.mark_slot(references::referent(object)),
                _ => {}
            }
        }
    }

    fn finish(&mut self) {
        loop {
            self.drain();
            if let Some(loader) = self.loaders.pop() {
                loader.roots().filter_map(|root| root.get()).for_each(|object| self.mark(object));
            } else if let Some(object) = self.large_objects.pop() {
                for piece in slots::pieces(object) {
                    slots::for_each_within(object, piece, |slot| self.mark_slot(slot));
                    self.drain();
                }
            } else {
                return;
            }
        }
    }
}

impl Tracer for Marker {
    fn survivor(&self, object: Object) -> Option<Object> {
        self.map.is_live(object.address()).then_some(object)
    }

    fn keep_alive(&mut self, slot: HeapSlot) {
        self.mark_slot(slot);
        self.finish();
    }

    fn take_discovered(&mut self) -> Vec<Object> {
        std::mem::take(&mut self.discovered)
    }
}

/// Where each live object goes.
struct Plan<'a> {
    marker: &'a Marker,
    /// The first gap in the old space. Nothing before it moves.
    unmoved_end: usize,
}

impl Plan<'_> {
    #[inline(always)]
    fn destination(&self, object: Object) -> Object {
        if object.address() < self.unmoved_end || self.marker.large.contains(&object.address()) {
            return object;
        }
        // SAFETY: the object will be there before anything reads it.
        unsafe { Object::at(self.marker.map.destination(object.address())).unwrap_unchecked() }
    }

    #[inline(always)]
    fn update_slots(&self, object: Object) {
        let update = |slot: HeapSlot| slot.set(slot.get().map(|object| self.destination(object)));
        slots::for_each(object, update);
        if let Shape::Reference(_) = object.class().shape {
            update(references::referent(object));
        }
    }
}
