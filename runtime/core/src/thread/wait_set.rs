//! The wait sets of all objects (JLS §17.2), in one side table.
//!
//! The table is ordered by the object's identity hash, then by whether the waiter has been notified, then by arrival.
//! So each operation finds its waiters without passing any others, but for those of an object with the same hash.
//!
//! A notified waiter stays here until the release of the lock takes it out to wake it. One that wakes for any other
//! reason takes itself out. So a thread in the table is inside `wait`, and its `awaited` is the object.

use std::collections::BTreeMap;
// Not `parking_lot`'s: a thread releases a lock when it is already in one of that crate's queues.
use std::sync::{Mutex, MutexGuard};

use super::{HashUse, Thread};
use crate::{Object, Reference};

const SHARD_COUNT: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    hash: u32,
    is_notified: bool,
    ticket: usize,
}

/// Its lock also guards the `is_notified` of its waiters.
#[repr(align(64))]
struct Shard {
    waiters: BTreeMap<Place, &'static Thread>,
    tickets: usize,
}

static SHARDS: [Mutex<Shard>; SHARD_COUNT] =
    [const { Mutex::new(Shard { waiters: BTreeMap::new(), tickets: 0 }) }; SHARD_COUNT];

/// Identifies one call of `wait` among all that there have been.
#[derive(Clone, Copy)]
pub(super) struct Ticket(pub usize);

/// One object's wait set, locked. It is dropped before the next safepoint.
pub(super) struct WaitSet {
    object: Object,
    hash: u32,
    shard: MutexGuard<'static, Shard>,
}

impl WaitSet {
    pub fn of(thread: &Thread, object: Object) -> WaitSet {
        let hash = object.hash_for(thread, HashUse::Monitor);
        WaitSet { object, hash, shard: SHARDS[hash as usize % SHARD_COUNT].lock().expect("no thread has panicked") }
    }

    fn places(&self, is_notified: bool) -> impl Iterator<Item = (Place, &'static Thread)> {
        let place = |ticket| Place { hash: self.hash, is_notified, ticket };
        let waiters = self.shard.waiters.range(place(0)..place(usize::MAX)).map(|(&place, &waiter)| (place, waiter));
        waiters.filter(|(_, waiter)| waiter.awaited.get() == Some(self.object))
    }

    /// # Safety
    /// The thread calls [`Self::leave`] before it detaches.
    pub unsafe fn join(&mut self, thread: &Thread) -> Ticket {
        self.shard.tickets += 1;
        let ticket = self.shard.tickets * SHARD_COUNT + self.hash as usize % SHARD_COUNT;
        // SAFETY: the caller's contract.
        let thread = unsafe { &*std::ptr::from_ref(thread) };
        self.shard.waiters.insert(Place { hash: self.hash, is_notified: false, ticket }, thread);
        Ticket(ticket)
    }

    /// Returns whether the thread has been notified.
    pub fn leave(&mut self, thread: &Thread, Ticket(ticket): Ticket) -> bool {
        let is_notified = thread.is_notified.take();
        self.shard.waiters.remove(&Place { hash: self.hash, is_notified, ticket });
        is_notified
    }

    /// Notifies the thread that has waited longest, and returns it.
    pub fn notify_first(&mut self) -> Option<&Thread> {
        let (place, waiter) = self.places(false).next()?;
        self.shard.waiters.remove(&place);
        self.shard.waiters.insert(Place { is_notified: true, ..place }, waiter);
        waiter.is_notified.set(true);
        Some(waiter)
    }

    /// Takes out the first thread that was notified, for the caller to wake.
    pub fn take_notified(&mut self) -> Option<Ticket> {
        let (place, _) = self.places(true).next()?;
        self.shard.waiters.remove(&place);
        Some(Ticket(place.ticket))
    }

    pub fn has_notified(&self) -> bool {
        self.places(true).next().is_some()
    }
}
