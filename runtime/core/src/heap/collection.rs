//! Allocation's slow path, the choice of collection when it finds no room, and the steps around every collection.
//!
//! [`allocate_slow`] first tries without collecting: it refills the thread's buffer from eden, or takes a block of the large
//! space. If that fails, [`collect_until`]:
//!
//! 1. Stops the world, and tries again. Several threads may have run out together, and only the first needs to collect.
//! 2. Runs a young collection, unless a full one is due.
//! 3. Runs a full collection, which may leave a little garbage.
//! 4. Runs a full collection that leaves none, and clears every soft reference.
//! 5. Gives up, and the caller throws `OutOfMemoryError`.
//!
//! It tries to allocate after each collection, and stops at the first success. The world is still stopped then, so no other
//! thread can take the room first.
//!
//! Every collection, in [`Heap::collect`]:
//!
//! 1. Retires the threads' buffers, since they lie in the eden that is about to be emptied.
//! 2. Runs `scavenge`, or else `mark_compact`. A full collection frees retired code first, because code keeps its constants
//!    alive, and unloads classes last, when no object of theirs is left.
//! 3. Tells `sizing` what it has found, and files the threads that wait for monitors under their objects' new addresses.
//! 4. Opens eden again, and gives spare memory back to the system.
//! 5. Advances the clock by which soft references age.
//!
//! The heap's lock is taken only inside the VM, and is never held across a safepoint. So it is free whenever the world has
//! stopped.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::large_space::{Claim, LARGE_BYTES};
use super::mark_compact::Thoroughness;
use super::spaces::{Spaces, Usage};
use super::{Contents, checker, eden, mark_compact, references, scavenge, unloading};
use crate::layout::known::is_bootstrapped;
use crate::layout::method_area;
use crate::layout::object::ELEMENTS_OFFSET;
use crate::platform::memory;
use crate::platform::options::options;
use crate::thread::safepoint::{World, stop_the_world};
use crate::thread::{monitor_queues, schedule};
use crate::{Loader, Options, Thread, inform};

/// Under `-XX:CollectEvery`, one collection in this many is a full one.
const STRESS_FULL_EVERY: u64 = 8;

/// Zeroing this many bytes takes about a millisecond.
const BRIEF_ZEROING: usize = 8 << 20;

/// How many collections of one kind there have been, and how long they took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Collections {
    pub count: u64,
    pub time: Duration,
}

#[derive(Clone, Copy)]
enum Extent {
    Young,
    Full(Thoroughness),
}

/// What is tried, in order, when allocation finds no room.
const ESCALATION: [Extent; 3] =
    [Extent::Young, Extent::Full(Thoroughness::Thrifty), Extent::Full(Thoroughness::Exhaustive)];

/// What the collector needs from the layers above it. The world is stopped during each call.
pub(crate) trait Client: Sync {
    fn before_collecting(&self, contents: Contents);
    /// Comes before a full collection: lets go of what is held for no one.
    fn release_roots(&self, world: &World);
    /// Drops whatever leads to the loaders that are about to be freed.
    fn forget_loaders(&self, world: &World, is_dead: &dyn Fn(&Loader) -> bool);
    fn after_collecting(&self, contents: Contents, is_full: bool, pause: Duration);
}

struct Heap {
    client: &'static dyn Client,
    spaces: Spaces,
    young: Collections,
    full: Collections,
    /// The most that was in use before a collection.
    peak: Usage,
    started: Instant,
    /// When the last pause ended.
    resumed: Instant,
    /// When the last full collection began, or else the heap.
    last_full: Instant,
}

/// Held only inside the VM, and never across a safepoint.
static HEAP: OnceLock<Mutex<Heap>> = OnceLock::new();

fn heap() -> MutexGuard<'static, Heap> {
    HEAP.get().expect("the heap is initialised").lock()
}

pub fn initialize(options: &Options, client: &'static dyn Client) -> io::Result<()> {
    let (spaces, now, none) = (Spaces::reserve(options)?, Instant::now(), Collections::default());
    HEAP.get_or_init(|| {
        Mutex::new(Heap {
            client,
            peak: spaces.usage(),
            spaces,
            young: none,
            full: none,
            started: now,
            resumed: now,
            last_full: now,
        })
    });
    Ok(())
}

pub(super) fn with_spaces<R>(action: impl FnOnce(&mut Spaces) -> R) -> R {
    action(&mut heap().spaces)
}

pub fn usage() -> Usage {
    heap().spaces.usage()
}

/// The usage at its highest, since the start or since [`reset_peak`].
pub fn peak_usage() -> Usage {
    heap().note_peak()
}

pub fn reset_peak() {
    let heap = &mut *heap();
    heap.peak = heap.spaces.usage();
}

/// The young collections so far, and the full ones.
pub fn collections() -> [Collections; 2] {
    let heap = heap();
    [heap.young, heap.full]
}

pub fn time_since_full_collection() -> Duration {
    heap().last_full.elapsed()
}

pub fn inspect<R>(_world: &World, action: impl FnOnce(Contents) -> R) -> R {
    action(Contents(&heap().spaces))
}

/// Collects the whole heap, and unloads the classes that are unreachable.
pub fn collect(thread: &mut Thread) {
    stop_the_world(thread, |world| heap().collect(world, Extent::Full(Thoroughness::Exact), 0, "requested"));
}

/// The same, and clears every soft reference.
pub fn collect_exhaustively(thread: &mut Thread) {
    stop_the_world(thread, |world| heap().collect(world, Extent::Full(Thoroughness::Exhaustive), 0, "method area"));
}

/// Collects the young generation alone.
pub fn collect_young(thread: &mut Thread) {
    stop_the_world(thread, |world| heap().collect(world, Extent::Young, 0, "requested"));
}

/// Finds `bytes` of zeroed memory when the TLAB has none, collecting if need be. `None` if the heap is full.
///
/// The memory is young: the stores that initialise a new object need no card mark until the next safepoint.
pub fn allocate_slow(thread: &mut Thread, bytes: usize) -> Option<usize> {
    crate::thread::parallelism::note_running(thread);
    // Without a buffer, every allocation comes here to be counted.
    let is_counted =
        schedule::current().is_some_and(|schedule| schedule.at_allocation(thread)) || options().collect_every.is_some();
    let carrier = thread.carrier();
    let take_small = || if is_counted { eden::take(bytes) } else { eden::refill(&carrier.tlab, bytes) };
    if let Some(period) = options().collect_every {
        stress(thread, period);
    }
    if bytes < LARGE_BYTES {
        if let Some(address) = take_small() {
            return Some(address);
        }
        // A nearly full heap counts as having no room, or collections would follow each other without a pause.
        let unless_full =
            |spaces: &mut Spaces| if spaces.is_full() && !carrier.uses_reserves() { None } else { take_small() };
        return collect_until(thread, bytes, |_| take_small(), unless_full);
    }
    let within_budget =
        |spaces: &mut Spaces| if spaces.is_large_budget_spent(bytes) { None } else { spaces.allocate_large(bytes) };
    // A statement of its own, so that the heap is unlocked before any collection.
    let claim = within_budget(&mut heap().spaces);
    let claim = match claim {
        Some(claim) => claim,
        None => collect_until(thread, bytes, within_budget, |spaces| spaces.allocate_large_before_eden(bytes))?,
    };
    Some(if claim.stale_bytes() > BRIEF_ZEROING { zero_outside(thread, claim, bytes) } else { claim.zeroed() })
}

/// Zeroes the memory for a large object while collections go on. Meanwhile it is a pinned `long[]`, whose elements no
/// collection looks at.
#[cold]
fn zero_outside(thread: &mut Thread, claim: Claim, bytes: usize) -> usize {
    let (stand_in, stale) = claim.into_longs(bytes);
    thread.pin(stand_in);
    // SAFETY: the range lies in the array's elements, and no other thread can reach the array.
    thread.outside(|| unsafe { (stale.start as *mut u8).write_bytes(0, stale.len()) });
    thread.unpin(stand_in);
    heap().spaces.large.rejuvenate(stand_in);
    // SAFETY: the array is given up, and there is no safepoint before the caller writes the real header.
    unsafe { (stand_in.address() as *mut u8).write_bytes(0, ELEMENTS_OFFSET) };
    stand_in.address()
}

/// Collects more and more thoroughly until `attempt` succeeds. It runs before the world goes on, so no other thread
/// can take the room first. `retry` comes before any of that, since another thread may have just collected.
#[cold]
fn collect_until<T>(
    thread: &mut Thread,
    bytes: usize,
    retry: impl FnOnce(&mut Spaces) -> Option<T>,
    attempt: impl Fn(&mut Spaces) -> Option<T>,
) -> Option<T> {
    stop_the_world(thread, |world| {
        let heap = &mut *heap();
        if let Some(room) = retry(&mut heap.spaces) {
            return Some(room);
        }
        let is_full_due = heap.spaces.is_full_collection_due(method_area::used_bytes());
        for extent in ESCALATION.into_iter().skip(is_full_due.into()) {
            heap.collect(world, extent, bytes, "allocation");
            if let Some(room) = attempt(&mut heap.spaces) {
                return Some(room);
            }
        }
        None
    })
}

#[cold]
fn stress(thread: &mut Thread, period: u32) {
    static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
    let (count, period) = (ALLOCATIONS.fetch_add(1, Relaxed) + 1, u64::from(period.max(1)));
    if count.is_multiple_of(period) && is_bootstrapped() {
        let extent = ESCALATION[usize::from(count.is_multiple_of(period * STRESS_FULL_EVERY))];
        // Every other full collection makes room for as much as could be asked, and so moves the large objects too.
        let wanted = if count.is_multiple_of(2 * period * STRESS_FULL_EVERY) { options().max_heap_size } else { 0 };
        stop_the_world(thread, |world| heap().collect(world, extent, wanted, "stress"));
    }
}

impl Heap {
    fn note_peak(&mut self) -> Usage {
        self.peak = std::cmp::max_by_key(self.peak, self.spaces.usage(), |usage| usage.used);
        self.peak
    }

    /// `wanted` is the size of the object that is waiting for room.
    fn collect(&mut self, world: &World, extent: Extent, wanted: usize, cause: &str) {
        self.note_peak();
        let (options, spaces) = (options(), &mut self.spaces);
        world.threads.iter().for_each(|thread| thread.tlab.retire());
        if options.verify_heap {
            checker::verify(world, spaces, "before");
        }
        self.client.before_collecting(Contents(spaces));
        let (start, before, emptied) =
            (Instant::now(), spaces.usage().used, [spaces.eden_used(), spaces.survivors.clone()]);
        spaces.note_touched();
        let (total, kind) = if let Extent::Full(thoroughness) = extent {
            self.client.release_roots(world);
            mark_compact::collect(world, spaces, thoroughness, wanted, options.processors);
            unloading::unload_unmarked(world, self.client);
            spaces.sizing.after_full(spaces.kept_bytes(), method_area::used_bytes());
            self.last_full = start;
            (&mut self.full, if thoroughness == Thoroughness::Exhaustive { "Exhaustive" } else { "Full" })
        } else {
            let survival = scavenge::collect(world, spaces, options.processors);
            spaces.sizing.note_survival(survival);
            spaces.sizing.after_young(start - self.resumed, start.elapsed(), spaces.kept_bytes());
            (&mut self.young, "Young")
        };
        let moved = if matches!(extent, Extent::Full(_)) { 0..usize::MAX } else { spaces.young.clone() };
        monitor_queues::follow_objects(world, moved);
        spaces.note_touched();
        if options.verify_heap {
            for gap in emptied.into_iter().flat_map(|range| spaces.islands.gaps(range)) {
                // SAFETY: the collection has emptied both, but for the islands.
                unsafe { checker::poison(gap) };
            }
        }
        memory::ballast::replenish();
        spaces.open_eden();
        let is_requested = matches!(extent, Extent::Full(Thoroughness::Exact));
        if matches!(extent, Extent::Full(_)) {
            spaces.release_after_full(is_requested);
        }
        spaces.release_idle(is_requested);
        let pause = start.elapsed();
        *total = Collections { count: total.count + 1, time: total.time + pause };
        if options.verify_heap {
            checker::verify(world, spaces, "after");
        }
        if options.verbose_gc {
            let (time, pause) = ((start - self.started).as_secs_f64(), pause.as_secs_f64() * 1e3);
            let Usage { used, committed, .. } = spaces.usage();
            let sizes = format_args!("{}K->{}K({}K)", before >> 10, used >> 10, committed >> 10);
            inform!("[{time:.3}s][gc] Pause {kind} ({cause}) {sizes} {pause:.3}ms");
        }
        self.client.after_collecting(Contents(spaces), matches!(extent, Extent::Full(_)), pause);
        let last = std::mem::replace(&mut self.resumed, Instant::now());
        let [from, to] = [last, self.resumed].map(|time| (time - self.started).as_millis() as i64);
        references::advance_soft_clock(to - from);
    }
}
