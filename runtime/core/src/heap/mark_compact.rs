//! The full collection: marks what is reachable, then slides the old space's objects down and the young ones in after
//! them, in order. Large objects slide up if the holes between them are worth it. Pinned arrays stay where they are.
//! Afterwards no object is young and no card is dirty.
//!
//! ```text
//!          old                                young
//! before:  | a b . c | . . d . . e . |  ...  | . f . . g . |
//! after:   | a b . c | d e f g |
//!                    ^ unmoved_end
//! ```
//!
//! This is sliding compaction. As in Kermany and Petrank's Compressor, an object's new address is computed from the mark
//! bitmap and a table of offsets (see `live_map`), so no header holds a forwarding pointer.
//!
//! 1. **Mark** (see `marking`), and free the dead large objects.
//! 2. **Plan.** Count the live words before each block of the map. Choose the start of the old space that stays where it is,
//!    often called the *dense prefix*: it is all live, or nearly so if the collection is [`Thoroughness::Thrifty`]. Route the
//!    other objects around the pinned arrays (see `detours`), and decide whether the large ones move. A [`Plan`] now gives the
//!    destination of any live object.
//! 3. **Update** every reference to its object's destination: in the threads, in the marked loaders, in the weak roots, and in
//!    the heap. Nothing has moved yet and the plan does not change, so `workers` can take the heap's regions in any order. A
//!    region of the prefix that refers to nothing beyond it is not even read, unless the large objects move.
//! 4. **Move** whole runs of live words, on one thread, from the lowest address to the highest. No small object moves up, so
//!    each run overwrites only what is dead or has been moved already. Fill the gaps that stay, so that the old space can be
//!    walked. Then move the large objects.
//!
//! Between steps 3 and 4, references name places where their objects are not yet, so nothing may follow one. Each slot must
//! be updated exactly once, since the plan would take a new address for an old one.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::detours::Detours;
use super::islands::Islands;
use super::large_space::Block;
use super::live_map::{self, LiveMap};
use super::old_space::OldSpace;
use super::references::SoftCutoff;
use super::slots::{self, HeapSlot};
use super::spaces::{OLD, Spaces};
use super::workers::{self, Work, Worker};
use super::{cards, marking, references, spill, weak};
use crate::heap::collector::Object;
use crate::layout::method_area::{self, Shape};
use crate::platform::memory::heap_start;
use crate::thread::pinning;
use crate::thread::safepoint::World;
use crate::{Loader, Reference};

/// One part in this many of the unmoved start may be dead.
const DEAD_SHARE: usize = 32;
/// One part in this many of what is free may stay in holes between large objects.
const HOLE_SHARE: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    /// May leave a little garbage where that spares moving much.
    Thrifty,
    Exact,
    /// Exact, and even soft references that are in use are cleared.
    Exhaustive,
}

/// `wanted` is the size of the object for which the collection must make room, if there is one.
pub fn collect(world: &World, spaces: &mut Spaces, thoroughness: Thoroughness, wanted: usize, threads: usize) {
    let (old, large, mut ranges) = (spaces.old.used(), spaces.large.used(), spaces.occupied());
    let pinned = pinning::pinned(world);
    let mut map = LiveMap::covering(spaces.populated(), old.clone());
    let soft_cutoff = match thoroughness {
        Thoroughness::Exhaustive => SoftCutoff::ALL,
        _ => SoftCutoff::for_room(spaces.usage().max.saturating_sub(spaces.kept_bytes())),
    };
    marking::mark(world, &pinned, &map, large.clone(), soft_cutoff, threads);
    spill::release(spaces.populated());
    spaces.large.blocks().for_each(|(_, block)| cards::clean(block.extent()));
    spaces.large.sweep_all();
    spaces.large.note_old_top(ranges[OLD].end);

    let live_bytes = map.plan(&ranges);
    let (unmoved_end, dead_bytes) = unmoved_start(&map, old.clone(), thoroughness == Thoroughness::Thrifty);
    let regions = ranges.clone().into_iter().flat_map(live_map::regions);
    ranges[OLD].start = unmoved_end;
    let (pinned_large, pinned_small): (Vec<_>, Vec<_>) = pinned
        .iter()
        .filter(|array| array.address() >= unmoved_end)
        .partition(|array| large.contains(&array.address()));
    spaces.islands = Islands::after_full(pinned_small.into_iter());
    let detours = match spaces.islands.all() {
        [] => Detours::none(heap_start() + dead_bytes + live_bytes),
        islands => Detours::plan(&map, &ranges, islands, |address| map.destination(address) + dead_bytes),
    };
    let free = spaces.sizing.max_heap.saturating_sub(detours.top - heap_start() + spaces.large.bytes + wanted);
    let tolerated = if thoroughness == Thoroughness::Exhaustive { 0 } else { free / HOLE_SHARE };
    let moves_large = spaces.large.used().len() - spaces.large.bytes > tolerated;
    let large_order = if moves_large { Some(spaces.large.plan_compaction(&pinned_large)) } else { None };
    let plan = Plan { map: &map, old: &spaces.old, large, moves_large, unmoved_end, dead_bytes, detours };

    // Frames are walked before anything moves, in case finding their references reads the heap.
    world.update_roots(&mut |object| plan.destination(object));
    for loader in Loader::all().filter(|loader| loader.is_marked.load(Relaxed)) {
        loader.roots().for_each(|root| root.update(|object| plan.destination(object)));
    }
    method_area::visit_recent_roots(|_| false);
    weak::sweep_all(|object| map.is_live(object.address()).then(|| plan.destination(object)));
    let mut updater = Updater { plan: &plan, work: Work::new() };
    for (object, _) in spaces.large.old_holders() {
        updater.work.jobs.extend(slots::pieces(object).map(|piece| Job::Slots(object, piece)));
    }
    // The noted targets leave out large objects.
    let is_affected = |region: &Range<usize>| {
        moves_large || region.end > unmoved_end || map.highest_target(region.start) >= unmoved_end
    };
    updater.work.jobs.extend(regions.filter(is_affected).map(Job::Region));
    workers::finish(&mut updater, threads);

    cards::clean(old);
    // SAFETY: every reference has been updated.
    unsafe { plan.slide(&ranges) };
    spaces.old.top = plan.detours.top;
    if let Some(objects) = large_order {
        // SAFETY: as above.
        unsafe { spaces.large.compact(objects) };
    }
    spaces.absorb_islands();
    spaces.survivors.end = spaces.survivors.start;
}

/// The end of the part of the old space that stays where it is, and how much of that is dead.
fn unmoved_start(map: &LiveMap, old: Range<usize>, may_leave_garbage: bool) -> (usize, usize) {
    let firsts = live_map::regions(old.clone()).rev().filter_map(|region| map.first_object(region));
    let (last_kept, dead_bytes) = firsts
        .map(|address| (address, address - map.destination(address)))
        .find(|&(address, dead_bytes)| may_leave_garbage && dead_bytes <= (address - old.start) / DEAD_SHARE)
        .unwrap_or((old.start, 0));
    (map.next(last_kept..old.end, false), dead_bytes)
}

/// Where each live object goes.
struct Plan<'a> {
    map: &'a LiveMap,
    old: &'a OldSpace,
    large: Range<usize>,
    moves_large: bool,
    unmoved_end: usize,
    /// What is dead before `unmoved_end`.
    dead_bytes: usize,
    detours: Detours,
}

impl Plan<'_> {
    #[inline(always)]
    fn destination(&self, object: Object) -> Object {
        let address = if object.address() < self.unmoved_end {
            return object;
        } else if !self.large.contains(&object.address()) {
            self.small_destination(object.address())
        } else if self.moves_large {
            // SAFETY: the object lies in the large space.
            unsafe { Block::of(object) }.destination()
        } else {
            return object;
        };
        // SAFETY: the object will be there before anything reads it.
        unsafe { Object::at(address).unwrap_unchecked() }
    }

    /// For a live word after the unmoved start.
    #[inline(always)]
    fn small_destination(&self, address: usize) -> usize {
        let packed = self.map.destination(address) + self.dead_bytes;
        if self.detours.is_empty() { packed } else { packed.wrapping_add_signed(self.detours.shift(address)) }
    }

    /// Moves the small objects in `ranges`, and fills the gaps that stay in the old space.
    ///
    /// # Safety
    /// Every reference has been updated.
    unsafe fn slide(&self, ranges: &[Range<usize>]) {
        for mut run in ranges.iter().flat_map(|range| self.map.runs(range.clone(), true)) {
            while !run.is_empty() {
                let (destination, end) = (self.small_destination(run.start), self.detours.next_after(run.start));
                let bytes = end.min(run.end) - run.start;
                // C code may be writing to what is pinned, so even a copy onto itself would lose its updates.
                if destination != run.start {
                    // SAFETY: all that lay at the destination has moved already.
                    unsafe { (destination as *mut u8).copy_from(run.start as *const u8, bytes) };
                }
                run.start += bytes;
            }
        }
        for gap in self.map.runs(heap_start()..self.unmoved_end, false).chain(self.detours.gaps.iter().cloned()) {
            // SAFETY: nothing live lies there.
            unsafe { self.old.fill(gap) };
        }
    }

    #[inline(always)]
    fn update(&self, slot: HeapSlot) {
        if let Some(object) = slot.get().filter(|object| object.address() >= self.unmoved_end) {
            slot.set(self.destination(object));
        }
    }

    /// Updates the object's slots whose addresses lie in `range`.
    #[inline(always)]
    fn update_slots(&self, object: Object, range: Range<usize>) {
        slots::for_each_within(
            object,
            range.clone(),
            #[inline(always)]
            |slot| self.update(slot),
        );
        if matches!(object.class().shape, Shape::Reference(_)) && range.contains(&object.address()) {
            self.update(references::referent(object));
        }
    }

    /// Updates the objects that start in a region, and tells the old space where they will lie.
    #[inline(always)]
    fn update_region(&self, region: Range<usize>) {
        let Some(mut address) = self.map.first_object(region.clone()) else { return };
        // SAFETY: a run of live words starts with an object, and each object is followed by the next or by a gap.
        let object_at = |address| unsafe { Object::at(address).unwrap_unchecked() };
        let mut destination = self.destination(object_at(address)).address();
        while address < region.end {
            let (object, bytes) = (object_at(address), object_at(address).size());
            self.update_slots(object, 0..usize::MAX);
            if address < self.unmoved_end || !self.detours.is_empty() {
                destination = self.destination(object).address();
            }
            self.old.describe(destination, bytes);
            destination += bytes;
            address = self.map.next(address + bytes..region.end, true);
        }
    }
}

enum Job {
    Region(Range<usize>),
    /// A part of a large object.
    Slots(Object, Range<usize>),
}

struct Updater<'a> {
    plan: &'a Plan<'a>,
    work: Work<(), Job>,
}

impl Worker for Updater<'_> {
    type Item = ();
    type Job = Job;

    fn work(&mut self) -> &mut Work<(), Job> {
        &mut self.work
    }

    fn start(&mut self, job: Job) {
        // For the sake of the instruction that counts bits.
        brolga_algorithms::wide!(match job {
            Job::Region(region) => self.plan.update_region(region),
            Job::Slots(object, piece) => self.plan.update_slots(object, piece),
        })
    }

    fn step(&mut self) {}

    fn fork(&mut self) -> Self {
        Updater { plan: self.plan, work: Work::new() }
    }

    fn merge(&mut self, _helper: Self) {}
}
