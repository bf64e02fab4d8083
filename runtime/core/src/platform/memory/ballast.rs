//! A mapping that is never touched, and holds a part of a limited allowance for those who need it most.
//!
//! Threads, direct buffers and native code take what the system gives, until it refuses them. The heap, the method area
//! and the stacks of running threads must still be able to grow then, so their share is mapped from the start, and is
//! handed over as they do. The last part is for the VM's own allocations, which have no way to report a failure.
//!
//! Without a limit there is no ballast.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cmp::Ordering;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::layout::BALLAST;
use super::{GRAIN, is_limited, map_zeroed, resource_limit, unmap};

/// The part that the reservations may not take. Half of it is for the allocator alone.
const LAST_BYTES: usize = 48 << 20;
/// What the method area and deep stacks usually come to.
const BESIDE_HEAP: usize = 64 << 20;
/// A new thread leaves this much for `malloc` in native code, and in the C library as the thread starts.
const NATIVE_MARGIN: usize = 16 << 20;
/// The share leaves this much for the snapshot, the first threads and the compiler.
const STARTING_MARGIN: usize = 128 << 20;
/// The C library maps 64 MB for each of its arenas, and would make eight for each processor.
const ALLOWANCE_PER_ARENA: usize = 4 << 30;

struct Ballast {
    /// How much of [`BALLAST`] is mapped, from its start.
    bytes: usize,
    /// What the reservations are promised, and what they have committed.
    share: usize,
    committed: usize,
}

/// Not `parking_lot`'s, which allocates when it waits.
static STATE: Mutex<Ballast> = Mutex::new(Ballast { bytes: 0, share: 0, committed: 0 });

/// Nothing may allocate while this is held.
fn state() -> MutexGuard<'static, Ballast> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ballast {
    fn due(&self) -> usize {
        LAST_BYTES + self.share.saturating_sub(self.committed)
    }

    /// False if the system refuses.
    fn resize(&mut self, bytes: usize) -> bool {
        let bytes = bytes / GRAIN * GRAIN;
        let [end, new_end] = [self.bytes, bytes].map(|bytes| BALLAST.start() + bytes);
        let is_done = match bytes.cmp(&self.bytes) {
            // SAFETY: nothing uses the ballast.
            Ordering::Less => unsafe { unmap(new_end..end) },
            Ordering::Equal => true,
            Ordering::Greater => map_zeroed(end..new_end).is_ok(),
        };
        if is_done {
            self.bytes = bytes;
        }
        is_done
    }

    /// Unmaps up to `bytes`, but keeps `kept`. False if there is nothing to give.
    fn shed(&mut self, bytes: usize, kept: usize) -> bool {
        self.bytes > kept && self.resize(self.bytes.saturating_sub(bytes).max(kept))
    }
}

/// Takes the share of a heap of that size, or as much of it as a fair part of the allowance comes to.
pub(crate) fn initialize(max_heap_size: usize) {
    if !is_limited() {
        return;
    }
    let [addresses, data] = [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(resource_limit);
    if addresses != usize::MAX {
        // SAFETY: `mallopt` has no preconditions.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, (1 + addresses / ALLOWANCE_PER_ARENA).min(64) as i32) };
    }
    // HotSpot's heap counts in full against a limit on addresses, and against the others only as it grows.
    let fair = if addresses == usize::MAX { (data / 8).min(256 << 20) } else { (addresses / 2).min(data / 8) };
    let mut ballast = state();
    ballast.share = (max_heap_size + max_heap_size / 8 + BESIDE_HEAP).min(fair);
    loop {
        let due = ballast.due();
        if ballast.resize(due + STARTING_MARGIN) || ballast.share == 0 {
            ballast.resize(due);
            return;
        }
        ballast.share /= 2;
    }
}

/// Makes room for `map` to commit `bytes` of a reservation.
pub(super) fn exchange_for(bytes: usize, map: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let mut ballast = state();
    let before = ballast.bytes;
    ballast.shed(bytes, LAST_BYTES);
    let result = map();
    if result.is_ok() {
        ballast.committed += bytes;
    }
    let restored = ballast.due().min(before);
    ballast.resize(restored);
    result
}

/// Follows the unmapping of `bytes` that had been committed.
pub(super) fn take_back(bytes: usize) {
    let mut ballast = state();
    ballast.committed -= bytes;
    let restored = ballast.due().min(ballast.bytes + bytes);
    ballast.resize(restored);
}

/// Runs `map`, which maps up to `bytes` that a running thread needs. If it fails, it gets a second try at the ballast's
/// cost.
pub fn lend_for<T, E>(bytes: usize, map: impl Fn() -> Result<T, E>) -> Result<T, E> {
    map().or_else(|error| {
        let has_room = state().shed(bytes + GRAIN, LAST_BYTES / 2);
        if has_room { map() } else { Err(error) }
    })
}

/// Makes room for an allocation that cannot be refused. False if no ballast is left.
#[cold]
pub(crate) fn sacrifice(bytes: usize) -> bool {
    // `malloc` asks the system for up to a megabyte more than it needs.
    state().shed(bytes.saturating_add(2 << 20), 0)
}

/// Maps again what has been lent, if the system has room.
pub(crate) fn replenish() {
    leaves_margin(0);
}

/// The same, and says whether `bytes` can then be mapped without taking the last that native code could have.
pub(crate) fn leaves_margin(bytes: usize) -> bool {
    if !is_limited() {
        return true;
    }
    let mut ballast = state();
    let due = ballast.due();
    let has_margin = ballast.resize(due + bytes + NATIVE_MARGIN);
    ballast.resize(due);
    has_margin
}

/// The system's allocator, which drops ballast rather than fail.
pub struct Allocator;

#[inline(always)]
fn insist(bytes: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    loop {
        let memory = allocate();
        if !memory.is_null() || !sacrifice(bytes) {
            return memory;
        }
    }
}

// SAFETY: each call is `System`'s, repeated only after it has failed and changed nothing.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract.
        insist(layout.size(), || unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's contract.
        insist(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller's contract.
        insist(bytes, || unsafe { System.realloc(memory, layout, bytes) })
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's contract.
        unsafe { System.dealloc(memory, layout) }
    }
}
