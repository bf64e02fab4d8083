//! The first half of a full collection: finds what is reachable.
//!
//! It is a depth-first search with an explicit stack, which `workers` may share among threads and `spill` bounds. The roots
//! are the pinned arrays, the threads' references, and the roots of each loader that is reachable. For each object that it pops:
//!
//! 1. It sets the object's bits in the live map, and goes on to the next if they were set already.
//! 2. It marks the loader of the object's class. For a mirror or a `ClassLoader`, it also marks the loader behind that.
//! 3. It pushes all that the object refers to. A large object is cut into jobs instead, so that workers can share it. A
//!    `Reference` that is discovered keeps its referent back, for `references` to decide on at the end.
//! 4. For a small object, it notes the highest small object that it refers to. `mark_compact` uses that to skip the regions
//!    whose references cannot change.
//!
//! An object is tested and marked when it is popped, not when it is pushed (*edge-order* marking). So a push touches neither
//! the object nor its bits, but the stack may hold an object more than once. Between the pop and the visit, objects wait in a
//! queue of [`LOOKAHEAD`] while both are fetched into the cache (*buffered prefetch*).
//!
//! Workers race to set an object's first bits with an atomic OR, and only the winner scans it. `Relaxed` is enough: the
//! world is stopped, and a mark tells the losers nothing but to go on.
//!
//! A loader is reachable through its `ClassLoader`, through any of its classes' instances or mirrors, or through a
//! running method. Only then do its roots count. The boot loader and the pinned ones always count as reachable. `unloading`
//! frees those that stay unmarked.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::large_space::Block;
use super::live_map::LiveMap;
use super::references::{self, ReferenceList, SoftCutoff, Tracer};
use super::slots::{self, HeapSlot};
use super::spill;
use super::workers::{self, Work, Worker};
use crate::heap::collector::{COLLECTING, Object};
use crate::layout::method_area::Shape;
use crate::layout::object::ALIGNMENT;
use crate::platform::arch::prefetch;
use crate::thread::safepoint::World;
use crate::{Loader, Reference};

/// How many objects are on their way into the cache while one is scanned.
const LOOKAHEAD: usize = 16;

/// Fills the map, marks the live blocks and loaders, and processes the references. `large` is the large space.
pub fn mark(
    world: &World,
    pinned: &[Object],
    map: &LiveMap,
    large: Range<usize>,
    soft_cutoff: SoftCutoff,
    threads: usize,
) {
    let (work, discovered, stack_limit) = (Work::new(), ReferenceList::default(), spill::stack_limit(threads));
    let mut marker = Marker { map, large, soft_cutoff, threads, stack_limit, is_shared: false, work, discovered };
    marker.work.items.extend(pinned);
    let kept = Loader::all().filter(|loader| loader.is_boot() || loader.is_pinned.load(Relaxed));
    let running = world.threads.iter().flat_map(|thread| thread.running_classes()).map(|class| class.owner);
    for loader in kept.chain(running) {
        marker.mark_loader(loader);
    }
    world.update_roots(&mut |object| {
        marker.work.items.push(object);
        object
    });
    workers::finish(&mut marker, threads);
    references::process(&mut marker);
}

enum Job {
    Roots(&'static Loader),
    /// A part of a large object.
    Slots(Object, Range<usize>),
    /// A page with objects that did not fit the stack.
    Spilled(usize),
}

struct Marker<'a> {
    map: &'a LiveMap,
    large: Range<usize>,
    soft_cutoff: SoftCutoff,
    threads: usize,
    stack_limit: usize,
    /// Whether other workers may be running.
    is_shared: bool,
    /// The items are objects that have been reached, and may not have been marked.
    work: Work<Object, Job>,
    discovered: ReferenceList,
}

impl Marker<'_> {
    #[inline(always)]
    fn mark_loader(&mut self, loader: &'static Loader) {
        if !loader.is_marked.load(Relaxed) && !loader.is_marked.swap(true, Relaxed) {
            self.work.jobs.push(Job::Roots(loader));
        }
    }

    #[inline(always)]
    fn visit(&mut self, object: Object) {
        if self.map.is_live(object.address()) {
            return;
        }
        let (class, is_large) = (object.class(), self.large.contains(&object.address()));
        // A large object gets only its first bit, since the map does not compute where it goes.
        let bytes = if is_large { ALIGNMENT } else { object.size() };
        let is_first = self.map.set_live(object.address(), bytes, self.is_shared);
        if !is_first {
            return;
        }
        self.mark_loader(class.owner);
        if is_large {
            // SAFETY: the object lies in the large space.
            unsafe { Block::of(object) }.mark();
            self.work.jobs.extend(slots::pieces(object).map(|piece| Job::Slots(object, piece)));
        } else {
            let mut highest = 0;
            slots::for_each(object, |slot| {
                if let Some(target) = slot.get() {
                    self.work.items.push(target);
                    highest = highest.max(if self.large.contains(&target.address()) { 0 } else { target.address() });
                }
            });
            self.map.note_target(object.address(), highest);
        }
        match class.shape {
            Shape::Mirror => self.mark_loader(object.mirrored().owner),
            Shape::Loader => {
                if let Some(loader) = Loader::existing(object) {
                    self.mark_loader(loader);
                }
            }
            Shape::Reference(strength) => {
                // Processing may link it to any other.
                self.map.note_target(object.address(), usize::MAX);
                if references::is_discoverable(object, strength, self.soft_cutoff) {
                    self.discovered.push(object);
                } else {
                    self.work.items.extend(references::referent(object).get());
                }
            }
            _ => {}
        }
        if self.work.items.len() > self.stack_limit {
            self.work.spill(self.stack_limit, Object::address, Job::Spilled);
        }
    }
}

impl Worker for Marker<'_> {
    type Item = Object;
    type Job = Job;

    fn work(&mut self) -> &mut Work<Object, Job> {
        &mut self.work
    }

    fn start(&mut self, job: Job) {
        match job {
            Job::Roots(loader) => self.work.items.extend(loader.roots().filter_map(|root| root.get(COLLECTING))),
            Job::Slots(object, piece) => {
                slots::for_each_within(object, piece, |slot| self.work.items.extend(slot.get()))
            }
            // SAFETY: only the addresses of objects have been spilled.
            Job::Spilled(page) => spill::take(page, |address| self.work.items.extend(unsafe { Object::at(address) })),
        }
    }

    fn step(&mut self) {
        let (mut ring, mut entered, mut left) = ([None; LOOKAHEAD], 0, 0);
        loop {
            while entered - left < LOOKAHEAD
                && entered < workers::STEP
                && let Some(object) = self.work.items.pop()
            {
                prefetch(object.address());
                self.map.prefetch(object.address());
                ring[entered % LOOKAHEAD] = Some(object);
                entered += 1;
            }
            let Some(object) = ring[left % LOOKAHEAD].take() else { return };
            left += 1;
            self.visit(object);
        }
    }

    fn fork(&mut self) -> Self {
        self.is_shared = true;
        Marker { large: self.large.clone(), work: Work::new(), discovered: ReferenceList::default(), ..*self }
    }

    fn merge(&mut self, helper: Self) {
        self.discovered.append(helper.discovered);
    }
}

impl Tracer for Marker<'_> {
    fn survivor(&self, object: Object) -> Option<Object> {
        self.map.is_live(object.address()).then_some(object)
    }

    fn keep_alive(&mut self, slot: HeapSlot) {
        self.work.items.extend(slot.get());
        workers::finish(self, self.threads);
    }

    fn take_discovered(&mut self) -> ReferenceList {
        std::mem::take(&mut self.discovered)
    }
}
