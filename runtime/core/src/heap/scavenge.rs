//! The young collection: copies what is live in eden and a survivor space to the other survivor space, or to the old
//! space once it is of age.
//!
//! This is generation scavenging, with card marking for the references from old objects. It copies depth first from a stack
//! of slots, and not breadth first as Cheney's algorithm does, so a parent and its children stay neighbours.
//!
//! # Steps
//!
//! 1. Forward each island (a pinned array: see `islands`) in the young spaces to itself, so that it stays where it is.
//! 2. Forward the roots: the pinned arrays, the threads' references, and the method area's recent roots.
//! 3. Queue jobs that scan the dirty cards of the old space and of old large objects. A job cleans the cards, and pushes their
//!    slots.
//! 4. Until no work is left, pop a slot, forward its object, and store the new address. If the slot is outside eden and the
//!    survivor spaces, and its object is still young, mark its card. `workers` may share this among threads.
//! 5. Process the references that were discovered, and then the weak roots, which must see what finalizers have kept alive.
//! 6. Give the islands their headers back, and free the young large objects that were not reached.
//!
//! Afterwards, only the cards that hold a reference to a young object are dirty.
//!
//! # Forwarding an object
//!
//! ```text
//! header before:  | class     | mark                  |
//! header after:   | FORWARDED | reference to the copy |
//! ```
//!
//! 1. Read the header. If it is forwarded, it names the copy, and that is all.
//! 2. Take room in the worker's own buffer: in the survivor space, or in the old space if the object is of age or the
//!    survivor space is full.
//! 3. Replace the header, by compare-and-swap if other workers may be running. The loser of a race gives its room back, and
//!    uses the winner's address.
//! 4. Copy the object, one collection older if it stays young, and push those of the copy's slots that may refer to young
//!    objects.
//!
//! So the address is published before the copy exists. That is safe with `Relaxed`, because the others only store the
//! address, and never read through it. The copy's slots reach another worker only through `workers` or `spill`, which
//! synchronise.
//!
//! A young large object is not copied. The worker that marks its block ages it, and queues jobs for its slots.
//!
//! A young collection cannot fail, as `spaces` always keeps room in the old space for all that is young.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use smallvec::SmallVec;

use super::cards::{self, CARD_BYTES};
use super::copy_buffer::{self, Buffer, Frontier, clear};
use super::islands::Island;
use super::large_space::Block;
use super::old_space::OldSpace;
use super::references::{self, ReferenceList, Tracer};
use super::sizing::{Survival, TENURING_AGE};
use super::slots::{self, HeapSlot};
use super::spaces::{OLD, Spaces};
use super::workers::{self, Work, Worker};
use super::{spill, weak};
use crate::heap::collector::{COLLECTING, Object};
use crate::layout::barriers::mark_card;
use crate::layout::method_area::{self, Shape};
use crate::layout::object::{AGE_SHIFT, ALIGNMENT, compress};
use crate::platform::arch::{CACHE_LINE, prefetch};
use crate::thread::pinning;
use crate::thread::safepoint::World;
use crate::{Class, Reference};

const AGE_MASK: u32 = 0xf << AGE_SHIFT;
/// Replaces the class of an object that has been copied. Its mark word then holds a reference to the copy.
const FORWARDED: u32 = 1;
/// The part of a space whose cards are one job.
const STRIPE: usize = 1 << 20;

pub fn collect(world: &World, spaces: &mut Spaces, processors: usize) -> Survival {
    let (old_top, spare, condemned) = (spaces.old.top, spaces.spare_survivor_space(), spaces.condemned());
    // The cards that promotion marks must not be among those that are being cleaned.
    let first_promoted = old_top.next_multiple_of(CARD_BYTES);
    let tenured = first_promoted..spaces.large.used().start;
    // Several workers leave gaps, for which the old space is not sure to have room.
    let young_bytes = spaces.eden_used().len() + spaces.survivors.len();
    let generous_end = spaces.needed()[OLD].end + young_bytes + processors * STRIPE;
    let is_roomy = processors > 1 && generous_end < tenured.end && spaces.commit(old_top..generous_end).is_ok();
    let threads = if is_roomy { processors } else { 1 };
    let old_islands = spaces.islands.within(tenured.clone()).iter().map(Island::extent).collect();
    let (survivors, promoted) = (Frontier::new(spare.clone(), Vec::new()), Frontier::new(tenured.clone(), old_islands));
    let pinned = pinning::pinned(world);
    spaces.islands.replace_young(pinned.iter().copied().filter(|array| array.address() >= spaces.young.start));
    // An island that is forwarded to itself looks copied already, so it stays. Its header is put back at the end.
    let mut headers = Vec::new();
    for island in spaces.islands.within(spaces.young.clone()) {
        let header = header_of(island.array).swap(forwarded_to(island.extent().start), Relaxed);
        headers.push((island.array, header));
    }
    let mut scavenger = Scavenger::new(Context {
        condemned_start: condemned.start,
        condemned_bytes: condemned.len(),
        large_start: tenured.end,
        young_start: spaces.young.start,
        of_age: spaces.sizing.tenuring_age() << AGE_SHIFT,
        old: &spaces.old,
        survivors: &survivors,
        promoted: &promoted,
        threads,
        stack_limit: spill::stack_limit(threads),
        is_shared: false,
    });

    for &array in &pinned {
        scavenger.forward(array);
    }
    world.update_roots(&mut |object| scavenger.forward(object));
    method_area::visit_recent_roots(|root| {
        root.update(|object| scavenger.forward(object));
        root.get(COLLECTING).is_some_and(|object| scavenger.context.is_young(object))
    });
    let large_holders = spaces.large.old_holders().map(|(object, block)| (Some(object), block.extent()));
    for (holder, extent) in large_holders.chain([(None, spaces.old.used())]) {
        let stripes = extent.clone().step_by(STRIPE).map(|start| start..extent.end.min(start + STRIPE));
        scavenger.work.jobs.extend(stripes.rev().map(|stripe| Job::Cards(holder, stripe)));
    }
    workers::finish(&mut scavenger, threads);

    references::process(&mut scavenger);
    weak::sweep_young(|object| scavenger.survivor(object), |object| scavenger.context.is_young(object));
    scavenger.retire_buffers();
    let [newborn, aged] = scavenger.copied;
    let survival = Survival { born: spaces.eden_used().len(), newborn, offered: spaces.survivors.len(), aged };
    if promoted.top() > first_promoted {
        // SAFETY: nothing was put there.
        unsafe { spaces.old.fill(old_top..first_promoted) };
        spaces.old.top = promoted.top();
    }
    spaces.survivors = spare.start..survivors.top();
    spaces.absorb_islands();
    for (array, header) in headers {
        header_of(array).store(header, Relaxed);
    }
    spill::release(spaces.populated());
    spaces.large.sweep_young();
    survival
}

/// What every worker knows.
#[derive(Clone, Copy)]
struct Context<'a> {
    condemned_start: usize,
    condemned_bytes: usize,
    large_start: usize,
    young_start: usize,
    /// The age, as it lies in a mark word, at which an object is promoted.
    of_age: u32,
    old: &'a OldSpace,
    survivors: &'a Frontier,
    promoted: &'a Frontier,
    threads: usize,
    stack_limit: usize,
    /// Whether other workers may be running.
    is_shared: bool,
}

impl Context<'_> {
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
        object.address() >= self.young_start || self.block(object).is_some_and(Block::is_young)
    }
}

enum Job {
    /// The dirty cards in a part of a large object, or of the old space.
    Cards(Option<Object>, Range<usize>),
    /// A part of a large object that was young.
    Slots(Object, Range<usize>),
    /// A page with slots that did not fit the stack.
    Spilled(usize),
}

struct Scavenger<'a> {
    context: Context<'a>,
    /// The items are slots of live objects that may refer to young ones.
    work: Work<HeapSlot, Job>,
    survivors: Buffer,
    promoted: Buffer,
    /// The bytes that have been copied from eden, and from the survivor space.
    copied: [usize; 2],
    discovered: ReferenceList,
}

impl<'a> Scavenger<'a> {
    fn new(context: Context<'a>) -> Self {
        let (survivors, promoted, discovered) = Default::default();
        Scavenger { context, work: Work::new(), survivors, promoted, copied: [0; 2], discovered }
    }

    #[inline(always)]
    fn push(&mut self, slot: HeapSlot) {
        let target = slot.get().map_or(0, Object::address);
        // Null and the old space lie below the large space, so one comparison rules out both.
        if target >= self.context.large_start {
            prefetch(target);
            prefetch(target + CACHE_LINE - ALIGNMENT);
            self.work.items.push(slot);
        }
    }

    /// Keeps an object alive, and returns where it is now.
    #[inline(always)]
    fn forward(&mut self, object: Object) -> Object {
        if self.context.is_condemned(object) {
            let header = header_of(object).load(Relaxed);
            return copy_in(header).unwrap_or_else(|| self.evacuate(object, header));
        }
        if let Some(block) = self.context.block(object)
            && block.is_young()
        {
            let is_first = block.mark();
            if is_first {
                self.keep_large(object, block);
            }
        }
        object
    }

    #[inline(always)]
    fn evacuate(&mut self, object: Object, header: u64) -> Object {
        // SAFETY: a header that is not forwarded starts with its class.
        let (class, age): (&Class, _) = (unsafe { method_area::at(header as u32) }, (header >> 32) as u32 & AGE_MASK);
        let bytes = object.size_as(class);
        let address = if age < self.context.of_age { self.survivors.take(bytes) } else { self.promoted.take(bytes) };
        let address = address.unwrap_or_else(|| self.find_room(bytes, age));
        let stays_young = address >= self.context.young_start;
        let forwarded = forwarded_to(address);
        if !self.context.is_shared {
            header_of(object).store(forwarded, Relaxed);
        } else if let Err(winner) = header_of(object).compare_exchange(header, forwarded, Relaxed, Relaxed) {
            let buffer = if stays_young { &mut self.survivors } else { &mut self.promoted };
            buffer.give_back(bytes);
            return copy_in(winner).expect("only forwarding changes a header");
        }
        if !stays_young {
            self.context.old.describe(address, bytes);
        }
        self.copied[usize::from(age != 0)] += bytes;
        // SAFETY: the destination was just taken from a buffer, and the young spaces have slack at their end.
        let copy = unsafe {
            copy_buffer::copy_body(object.address(), address, bytes);
            let copy = Object::at(address).unwrap_unchecked();
            copy.write(0, header + (u64::from(stays_young) << (32 + AGE_SHIFT)));
            copy
        };
        match class.shape {
            Shape::Instance => {
                // SAFETY: the class is the copy's.
                for slot in unsafe { slots::fields(copy, class) } {
                    self.push(slot);
                }
            }
            _ if slots::has_any(copy) => self.scan_other(copy),
            _ => {}
        }
        copy
    }

    #[cold]
    fn find_room(&mut self, bytes: usize, age: u32) -> usize {
        if age < self.context.of_age {
            if let Some(gap) = self.survivors.refill(self.context.survivors, bytes) {
                // SAFETY: it is the rest of this worker's last buffer.
                unsafe { clear(gap) };
                return self.survivors.take(bytes).expect("just refilled");
            }
            // The survivor space is full.
            self.context.of_age = 0;
        }
        loop {
            if let Some(address) = self.promoted.take(bytes) {
                return address;
            }
            let frontier = self.context.promoted;
            let gap = self.promoted.refill(frontier, bytes).or_else(|| frontier.pass_island(bytes));
            // SAFETY: it is the rest of this worker's last buffer, or lies before an island.
            unsafe { self.context.old.fill(gap.expect("the old space has room for the young")) };
        }
    }

    fn retire_buffers(&mut self) {
        // SAFETY: each is the rest of one of this worker's buffers.
        unsafe {
            clear(self.survivors.retire(self.context.survivors));
            self.context.old.fill(self.promoted.retire(self.context.promoted));
        }
    }

    #[inline(never)]
    fn scan_other(&mut self, object: Object) {
        slots::for_each(object, |slot| self.push(slot));
        if let Shape::Reference(strength) = object.class().shape {
            let slot = references::referent(object);
            if !references::is_discoverable(object, strength, references::SoftCutoff::NONE) {
                self.push(slot);
            } else if slot.get().is_some_and(|referent| self.context.is_young(referent)) {
                self.discovered.push(object);
            }
        }
        self.bound_stack();
    }

    #[inline(always)]
    fn bound_stack(&mut self) {
        if self.work.items.len() > self.context.stack_limit {
            self.work.spill(self.context.stack_limit, HeapSlot::address, Job::Spilled);
        }
    }

    #[cold]
    fn keep_large(&mut self, object: Object, block: &Block) {
        if object.mark().fetch_add(1 << AGE_SHIFT, Relaxed) & AGE_MASK >= TENURING_AGE << AGE_SHIFT {
            block.tenure();
        }
        self.work.jobs.extend(slots::pieces(object).map(|piece| Job::Slots(object, piece)));
    }

    /// Scans the first few runs of dirty cards, and returns the rest of the range.
    fn scan_cards(&mut self, holder: Option<Object>, mut range: Range<usize>) -> Range<usize> {
        /// How many bytes are fetched together, so that their cache misses overlap.
        const BATCH: usize = 8 * CARD_BYTES;
        let (mut runs, mut bytes) = (SmallVec::<[_; BATCH / CARD_BYTES]>::new(), 0);
        while bytes < BATCH {
            let run = cards::take_dirty(range.clone());
            range.start = run.as_ref().map_or(range.end, |run| run.end);
            let Some(run) = run else { break };
            (run.start - CACHE_LINE..run.end).step_by(CACHE_LINE).for_each(prefetch);
            bytes += run.len();
            runs.push(run);
        }
        for run in runs {
            let old = self.context.old;
            let mut scan = |object: Object| {
                slots::for_each_within(object, run.clone(), |slot| self.push(slot));
                // An old reference's referent counts as strong until a full collection.
                if matches!(object.class().shape, Shape::Reference(_))
                    && run.contains(&references::referent(object).address())
                {
                    self.push(references::referent(object));
                }
            };
            match holder {
                Some(object) => scan(object),
                None => old.objects_in(run.clone()).for_each(scan),
            }
        }
        range
    }
}

impl Worker for Scavenger<'_> {
    type Item = HeapSlot;
    type Job = Job;

    fn work(&mut self) -> &mut Work<HeapSlot, Job> {
        &mut self.work
    }

    fn start(&mut self, job: Job) {
        match job {
            Job::Cards(holder, range) => {
                let rest = self.scan_cards(holder, range);
                if !rest.is_empty() {
                    self.work.jobs.push(Job::Cards(holder, rest));
                }
            }
            Job::Slots(object, piece) => slots::for_each_within(object, piece, |slot| self.push(slot)),
            // SAFETY: only the addresses of slots have been spilled.
            Job::Spilled(page) => spill::take(page, |address| self.push(unsafe { HeapSlot::with_address(address) })),
        }
    }

    fn step(&mut self) {
        self.bound_stack();
        for _ in 0..workers::STEP {
            let Some(slot) = self.work.items.pop() else { return };
            let Some(object) = slot.get() else { continue };
            let moved = self.forward(object);
            slot.set(moved);
            // The next young collection finds this slot only through its card.
            if slot.address() < self.context.young_start && self.context.is_young(moved) {
                // SAFETY: a slot is inside an object.
                unsafe { mark_card(slot.address()) };
            }
        }
    }

    fn fork(&mut self) -> Self {
        self.context.is_shared = true;
        Scavenger::new(self.context)
    }

    fn merge(&mut self, mut helper: Self) {
        helper.retire_buffers();
        self.copied = [0, 1].map(|source| self.copied[source] + helper.copied[source]);
        self.discovered.append(helper.discovered);
    }
}

impl Tracer for Scavenger<'_> {
    fn survivor(&self, object: Object) -> Option<Object> {
        if self.context.is_condemned(object) {
            return copy_in(header_of(object).load(Relaxed));
        }
        self.context.block(object).is_none_or(|block| block.is_marked() || !block.is_young()).then_some(object)
    }

    fn keep_alive(&mut self, slot: HeapSlot) {
        self.push(slot);
        workers::finish(self, self.context.threads);
    }

    fn take_discovered(&mut self) -> ReferenceList {
        std::mem::take(&mut self.discovered)
    }
}

#[inline(always)]
fn header_of<'a>(object: Object) -> &'a AtomicU64 {
    // SAFETY: every object starts with an aligned header.
    unsafe { AtomicU64::from_ptr(object.address() as *mut u64) }
}

#[inline(always)]
fn forwarded_to(address: usize) -> u64 {
    u64::from(FORWARDED) | u64::from(compress(address)) << 32
}

/// The copy that a condemned object's header names, if it is forwarded.
#[inline(always)]
fn copy_in(header: u64) -> Option<Object> {
    // SAFETY: a forwarded header's second half is a reference.
    (header as u32 == FORWARDED).then(|| unsafe { Object::decompress((header >> 32) as u32).unwrap_unchecked() })
}
