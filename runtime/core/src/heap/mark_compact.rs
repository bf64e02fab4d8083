//! The full collection: marks what is reachable, then slides the old space's objects down and the young ones in after
//! them, in order. Large objects stay where they are. Afterwards no object is young and no card is dirty.
//!
//! References are updated first, region by region and in any order, and then whole runs of live words are moved. The
//! start of the old space stays where it is if it is nearly all live, and a region there that refers to nothing beyond
//! it is not even read.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::crew::{self, Work, Worker};
use super::live_map::{self, LiveMap};
use super::old_space::OldSpace;
use super::references::SoftCutoff;
use super::slots::{self, HeapSlot};
use super::spaces::Spaces;
use super::{cards, marking, references, weak};
use crate::memory::HEAP;
use crate::method_area::{self, Shape};
use crate::thread::safepoint::World;
use crate::vm::fatal;
use crate::{Loader, Object, Reference};

/// One part in this many of the unmoved start may be dead.
const DEAD_SHARE: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Thoroughness {
    /// May leave a little garbage where that spares moving much.
    Thrifty,
    Exact,
    /// Exact, and even soft references that are in use are cleared.
    Exhaustive,
}

pub fn collect(world: &World, spaces: &mut Spaces, thoroughness: Thoroughness, threads: usize) {
    let (old, large) = (spaces.old.used(), spaces.large.used());
    let mut map = LiveMap::covering(HEAP.start..spaces.young.end, old.len())
        .unwrap_or_else(|error| fatal(format_args!("no memory for a full collection: {error}")));
    let soft_cutoff = match thoroughness {
        Thoroughness::Exhaustive => SoftCutoff::ALL,
        _ => SoftCutoff::for_room(spaces.usage().max.saturating_sub(spaces.kept_bytes())),
    };
    marking::mark(world, &map, large.clone(), soft_cutoff, threads);

    let mut ranges = [old.clone(), spaces.survivors.clone(), spaces.eden_used()];
    ranges.sort_by_key(|range| range.start);
    map.plan(&ranges);
    let (unmoved_end, dead_bytes) = unmoved_start(&map, old.clone(), thoroughness == Thoroughness::Thrifty);
    let plan = Plan { map: &map, old: &spaces.old, large, unmoved_end, dead_bytes };

    // Frames are walked before anything moves, in case finding their references reads the heap.
    world.update_roots(&mut |object| plan.destination(object));
    for loader in Loader::all().filter(|loader| loader.is_marked.load(Relaxed)) {
        loader.roots().for_each(|root| root.update(|object| plan.destination(object)));
    }
    method_area::visit_recent_roots(|_| false);
    weak::sweep_all(|object| map.is_live(object.address()).then(|| plan.destination(object)));
    let mut updater = Updater { plan: &plan, work: Work::new() };
    for (object, block) in spaces.large.blocks() {
        cards::clean(block.extent());
        block.tenure();
        if block.is_marked() {
            updater.work.jobs.extend(slots::pieces(object).map(|piece| Job::Slots(object, piece)));
        }
    }
    let is_affected =
        |region: &Range<usize>| region.end > unmoved_end || map.highest_target(region.start) >= unmoved_end;
    updater.work.jobs.extend(ranges.iter().cloned().flat_map(live_map::regions).filter(is_affected).map(Job::Region));
    crew::finish(&mut updater, threads);

    cards::clean(old.clone());
    // SAFETY: nothing live lies there.
    map.runs(HEAP.start..unmoved_end, false).for_each(|gap| unsafe { spaces.old.fill(gap) });
    ranges[0].start = unmoved_end;
    spaces.old.top = unmoved_end;
    for run in ranges.into_iter().flat_map(|range| map.runs(range, true)) {
        // SAFETY: all that lay at the destination has moved already.
        unsafe { (spaces.old.top as *mut u8).copy_from(run.start as *const u8, run.len()) };
        spaces.old.top += run.len();
    }
    spaces.large.sweep(false);
    spaces.large.note_old_top(old.end);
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
    unmoved_end: usize,
    /// What is dead before `unmoved_end`.
    dead_bytes: usize,
}

impl Plan<'_> {
    #[inline(always)]
    fn destination(&self, object: Object) -> Object {
        if object.address() < self.unmoved_end || self.large.contains(&object.address()) {
            return object;
        }
        // SAFETY: the object will be there before anything reads it.
        unsafe { Object::at(self.map.destination(object.address()) + self.dead_bytes).unwrap_unchecked() }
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
            if address < self.unmoved_end {
                destination = address;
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

    fn recruit(&mut self) -> Self {
        Updater { plan: self.plan, work: Work::new() }
    }

    fn dismiss(&mut self, _helper: Self) {}
}
