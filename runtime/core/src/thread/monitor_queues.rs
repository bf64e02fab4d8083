//! The threads that are blocked on monitors or in their wait sets (JLS §17.2), all in one side table.
//!
//! The table is ordered by the object's address, then by queue, then by arrival. So each operation finds its threads
//! without passing any others. A collection brings the addresses up to date. The identity hash would be a key that
//! never changes, but a program could then tell from its hashes which locks had been contended.
//!
//! A thread that is entering or has been notified stays here until the release of the lock takes it out to wake it. A
//! waiter that wakes for any other reason takes itself out. The `awaited` of a thread in the table is the object.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
// Not `parking_lot`'s: a thread joins a queue, or releases a lock, when it is already in one of that crate's queues.
use std::sync::{Mutex, MutexGuard};

use super::Thread;
use super::safepoint::World;
use crate::Object;
use crate::heap::object::ALIGNMENT;

/// A prime, so that objects of any one size spread over all of them.
const SHARD_COUNT: usize = 17;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Queue {
    Entering,
    Waiting,
    Notified,
}

/// Identifies one stay in the table among all that there have been. A later stay has a higher one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket(usize);

impl Ticket {
    pub fn draw() -> Ticket {
        static TICKETS: AtomicUsize = AtomicUsize::new(0);
        Ticket(TICKETS.fetch_add(1, Relaxed))
    }

    /// What its thread parks under. It is odd, which keeps it apart from the addresses that others park under.
    pub fn key(self) -> usize {
        self.0 << 1 | 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    address: usize,
    queue: Queue,
    ticket: Ticket,
}

/// Its lock also guards the `is_notified` of its threads.
#[repr(align(64))]
struct Shard(BTreeMap<Place, &'static Thread>);

static SHARDS: [Mutex<Shard>; SHARD_COUNT] = [const { Mutex::new(Shard(BTreeMap::new())) }; SHARD_COUNT];

fn lock(shard: usize) -> MutexGuard<'static, Shard> {
    SHARDS[shard].lock().expect("no thread has panicked")
}

fn shard_of(address: usize) -> MutexGuard<'static, Shard> {
    lock(address / ALIGNMENT % SHARD_COUNT)
}

/// Ends a collection: files each thread under the new address of its object.
pub(crate) fn follow_objects(_world: &World) {
    let address_for = |thread: &Thread| thread.awaited.get().expect("it is in a queue").address();
    let mut moved = Vec::new();
    for shard in 0..SHARD_COUNT {
        moved.extend(lock(shard).0.extract_if(.., |place, thread| place.address != address_for(thread)));
    }
    for (place, thread) in moved {
        let address = address_for(thread);
        shard_of(address).0.insert(Place { address, ..place }, thread);
    }
}

/// One object's queues, locked. It is dropped before the next safepoint.
pub(super) struct Queues {
    address: usize,
    shard: MutexGuard<'static, Shard>,
}

impl Queues {
    pub fn of(object: Object) -> Queues {
        Queues { address: object.address(), shard: shard_of(object.address()) }
    }

    fn place(&self, queue: Queue, ticket: Ticket) -> Place {
        Place { address: self.address, queue, ticket }
    }

    fn first(&self, queue: Queue) -> Option<Place> {
        let places = self.place(queue, Ticket(0))..self.place(queue, Ticket(usize::MAX));
        self.shard.0.range(places).next().map(|(&place, _)| place)
    }

    /// # Safety
    /// The thread has been taken out, or has called [`Self::leave`], before it detaches.
    pub unsafe fn join(&mut self, queue: Queue, thread: &Thread, ticket: Ticket) {
        // SAFETY: the caller's contract.
        let (place, thread) = (self.place(queue, ticket), unsafe { &*std::ptr::from_ref(thread) });
        self.shard.0.insert(place, thread);
    }

    /// Ends a wait. Returns whether the thread has been notified.
    pub fn leave(&mut self, thread: &Thread, ticket: Ticket) -> bool {
        let is_notified = thread.is_notified.take();
        let place = self.place(if is_notified { Queue::Notified } else { Queue::Waiting }, ticket);
        self.shard.0.remove(&place);
        is_notified
    }

    /// Notifies the thread that has waited longest, and returns it.
    pub fn notify_first(&mut self) -> Option<&Thread> {
        let place = self.first(Queue::Waiting)?;
        let waiter = self.shard.0.remove(&place)?;
        self.shard.0.insert(Place { queue: Queue::Notified, ..place }, waiter);
        waiter.is_notified.set(true);
        Some(waiter)
    }

    /// Takes out the first thread of a queue, for the caller to wake.
    pub fn take_first(&mut self, queue: Queue) -> Option<Ticket> {
        let place = self.first(queue)?;
        self.shard.0.remove(&place);
        Some(place.ticket)
    }

    pub fn has_any(&self, queue: Queue) -> bool {
        self.first(queue).is_some()
    }
}
