//! The threads that are blocked on monitors or in their wait sets (JLS §17.2), all in one side table.
//!
//! The table is ordered by the object's address, then by queue, then by arrival. So each operation finds its threads
//! without passing any others. A collection brings the addresses up to date. The identity hash would be a key that
//! never changes, but a program could then tell from its hashes which locks had been contended.
//!
//! A thread that is entering or has been notified stays here until the release of the lock takes it out to wake it. A
//! waiter that wakes for any other reason takes itself out. The `awaited` of a [`Waiter`] is the object.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
// Not `parking_lot`'s: a thread joins a queue, or releases a lock, when it is already in one of that crate's queues.
use std::sync::{Condvar, Mutex, MutexGuard};

use super::parking::wake;
use super::safepoint::World;
use super::{Carrier, Thread};
use crate::Object;
use crate::layout::method_area::OwnedRoot;
use crate::layout::object::ALIGNMENT;

/// A prime, so that objects of any one size spread over all of them.
const SHARD_COUNT: usize = 17;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Queue {
    Entering,
    Waiting,
    Notified,
    /// The virtual threads without a carrier that are entering, or have been notified.
    Unmounted,
}

impl Queue {
    /// Those whose threads want the lock.
    pub const CONTENDING: [Queue; 3] = [Queue::Entering, Queue::Notified, Queue::Unmounted];
}

pub(crate) enum Waiter {
    Parked(&'static Carrier),
    Unmounted { thread: OwnedRoot, awaited: OwnedRoot },
}

/// The virtual threads that releases have taken out of the table, until the library's unblocker takes them.
static UNBLOCKED: Mutex<VecDeque<OwnedRoot>> = Mutex::new(VecDeque::new());
static HAS_UNBLOCKED: Condvar = Condvar::new();

impl Waiter {
    /// # Safety
    /// The thread has been taken out of the table, or has left it, before it detaches.
    pub unsafe fn parked(thread: &Thread) -> Waiter {
        Waiter::Parked(thread.carrier())
    }

    pub fn unmounted(virtual_thread: Object, awaited: Object) -> Waiter {
        Waiter::Unmounted { thread: OwnedRoot::global(virtual_thread), awaited: OwnedRoot::global(awaited) }
    }

    pub fn is_parked(&self) -> bool {
        matches!(self, Waiter::Parked(_))
    }

    fn awaited(&self, now: &Thread) -> usize {
        let object = match self {
            Waiter::Parked(thread) => thread.awaited.get(now),
            Waiter::Unmounted { awaited, .. } => awaited.get(now),
        };
        object.expect("it is in a queue").address()
    }

    /// It has been taken out, so a parked thread may be gone already.
    pub(super) fn wake(self, ticket: Ticket) {
        let Waiter::Unmounted { thread, .. } = self else { return wake(ticket.key()) };
        let mut unblocked = UNBLOCKED.lock().expect("no thread has panicked");
        unblocked.push_back(thread);
        if unblocked.len() == 1 {
            HAS_UNBLOCKED.notify_one();
        }
    }
}

/// Waits for a virtual thread that is to try a monitor again, and returns it. Only one thread calls this.
pub fn take_unblocked(thread: &mut Thread) -> Option<Object<'_>> {
    let lock = || UNBLOCKED.lock().expect("no thread has panicked");
    if lock().is_empty() {
        thread.outside(|| drop(HAS_UNBLOCKED.wait_while(lock(), |unblocked| unblocked.is_empty())));
    }
    let root = lock().pop_front()?;
    root.get(thread)
}

/// Identifies one stay in the table among all that there have been. A later stay has a higher one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(usize);

impl Ticket {
    pub fn draw() -> Ticket {
        static TICKETS: AtomicUsize = AtomicUsize::new(0);
        Ticket(TICKETS.fetch_add(1, Relaxed))
    }

    pub fn bits(self) -> u64 {
        self.0 as u64
    }

    pub fn from_bits(bits: u64) -> Ticket {
        Ticket(bits as usize)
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

#[repr(align(64))]
struct Shard(BTreeMap<Place, Waiter>);

static SHARDS: [Mutex<Shard>; SHARD_COUNT] = [const { Mutex::new(Shard(BTreeMap::new())) }; SHARD_COUNT];

fn lock(shard: usize) -> MutexGuard<'static, Shard> {
    SHARDS[shard].lock().expect("no thread has panicked")
}

fn shard_of(address: usize) -> MutexGuard<'static, Shard> {
    lock(address / ALIGNMENT % SHARD_COUNT)
}

/// Ends a collection that may have moved the objects at these addresses: files each waiter under its object's new one.
pub(crate) fn follow_objects(world: &World, addresses: Range<usize>) {
    let first_at = |address| Place { address, queue: Queue::Entering, ticket: Ticket(0) };
    let mut moved = Vec::new();
    for shard in 0..SHARD_COUNT {
        let places = first_at(addresses.start)..first_at(addresses.end);
        moved.extend(lock(shard).0.extract_if(places, |place, waiter| place.address != waiter.awaited(world.thread)));
    }
    for (place, waiter) in moved {
        let address = waiter.awaited(world.thread);
        shard_of(address).0.insert(Place { address, ..place }, waiter);
    }
}

/// One object's queues, locked. It is dropped before the next safepoint.
pub(crate) struct Queues {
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

    pub fn join(&mut self, queue: Queue, waiter: Waiter, ticket: Ticket) {
        let place = self.place(queue, ticket);
        self.shard.0.insert(place, waiter);
    }

    /// Takes a thread out, if it is still there. Returns whether it was waiting, and so has not been notified.
    pub fn leave(&mut self, ticket: Ticket) -> bool {
        let places = [Queue::Waiting, Queue::Notified, Queue::Unmounted].map(|queue| self.place(queue, ticket));
        let found = places.into_iter().find(|place| self.shard.0.remove(place).is_some());
        found.is_some_and(|place| place.queue == Queue::Waiting)
    }

    /// Notifies the thread that has waited longest, and returns it.
    pub fn notify_first(&mut self) -> Option<&Waiter> {
        let (ticket, waiter) = self.take_first(Queue::Waiting)?;
        let place = self.place(if waiter.is_parked() { Queue::Notified } else { Queue::Unmounted }, ticket);
        Some(self.shard.0.entry(place).or_insert(waiter))
    }

    /// Takes out the first thread of a queue.
    pub fn take_first(&mut self, queue: Queue) -> Option<(Ticket, Waiter)> {
        let place = self.first(queue)?;
        Some((place.ticket, self.shard.0.remove(&place)?))
    }

    pub fn has_any(&self, queue: Queue) -> bool {
        self.first(queue).is_some()
    }
}
