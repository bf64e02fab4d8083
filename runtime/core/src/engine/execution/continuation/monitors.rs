//! Lets a virtual thread leave its carrier while it waits for a monitor, or in `Object.wait`, as JDK 24 and later expect.
//!
//! A monitor has no owner field: its owner is whoever has it on a lock stack. So a frozen thread keeps its monitors by keeping
//! its part of that stack. To wait, it joins the monitor's queues like a platform thread, and differs in how it sleeps and
//! wakes:
//!
//! 1. It freezes its frames, under a [`Blocked`] record.
//! 2. It joins a queue, tells the library what it waits for, and returns from its entry. The library unmounts it.
//! 3. A release of the monitor hands it to the library's unblocker, which schedules it. So does the library itself at an
//!    interrupt or a timeout. The library also covers a release that comes between the joining and the unmounting.
//! 4. On any carrier, [`resume`] takes it out of the queues, and tries the lock. If that fails, it goes on from step 2,
//!    without having thawed a frame.
//!
//! A thread that is pinned, or has no room to freeze, blocks its carrier.

use std::time::Duration;

use super::thawing::{self, Outcome};
use super::{Escape, freezing, innermost, monitors_follow_threads, pinned};
use crate::engine::vm::vm;
use crate::heap::allocation::fresh_from_scope;
use crate::layout::method_area::address_of;
use crate::thread::monitor::{self, Queue, Queues, Ticket, Waiter};
use crate::thread::{ContinuationEntry, FrozenStack, Unmounted};
use crate::{Fresh, Handle, Method, Object, Reference, Slot, Thread, Throws};

/// Leaving the carrier is cheap, and the owner may not be running. So this is less than a platform thread spins.
const SPINS: u32 = 4;

/// The words of the record.
const TICKET: usize = 0;
const STAGE: usize = 1;

#[derive(Clone, Copy)]
enum Stage {
    Entering,
    Waiting,
    /// Its wait has ended, and it is entering the monitor again.
    Notified,
    NotNotified,
}

const STAGES: [Stage; 4] = [Stage::Entering, Stage::Waiting, Stage::Notified, Stage::NotNotified];

#[derive(Clone, Copy)]
pub(super) struct Blocked {
    pub monitor: Handle,
    ticket: Ticket,
    /// The native method, if it is in `Object.wait`.
    waits_in: Option<&'static Method>,
}

impl Blocked {
    pub fn words(self) -> [u64; 3] {
        let stage = if self.waits_in.is_some() { Stage::Waiting } else { Stage::Entering };
        [self.ticket.bits(), stage as u64, self.waits_in.map_or(0, address_of).into()]
    }
}

/// The entry of the virtual thread that is running, if it may leave its carrier.
fn unmountable<'a>(thread: &Thread) -> Option<&'a ContinuationEntry> {
    let entry = innermost(thread).filter(|entry| entry.is_virtual_thread)?;
    (monitors_follow_threads() && pinned(thread, entry).is_none()).then_some(entry)
}

fn mounted(thread: &Thread) -> Object<'_> {
    thread.object.get(thread).expect("a virtual thread is mounted")
}

/// Whether it has. An error is dropped, since the program has only asked for a monitor.
fn try_to_freeze(thread: &mut Thread, entry: &ContinuationEntry, blocked: Blocked) -> bool {
    let has_frozen = freezing::freeze(thread, entry, Some(blocked)).is_ok();
    thread.clear_exception();
    has_frozen
}

/// `monitorenter` for bytecode. A safepoint; returns the object, which may have moved.
///
/// # Safety
/// It may not return. The top frame is the Java frame that asks, and the Rust frames from there on own nothing with a
/// destructor.
#[inline]
pub unsafe fn enter_monitor(thread: &mut Thread, object: impl Reference) -> Throws<Object<'_>> {
    if monitor::try_enter(thread, object)? {
        return Ok(object.object(thread));
    }
    // SAFETY: the caller's contract.
    unsafe { enter_contended(thread, object) }
}

/// # Safety
/// As for [`enter_monitor`].
#[cold]
unsafe fn enter_contended(thread: &mut Thread, object: impl Reference) -> Throws<Object<'_>> {
    let Some(entry) = unmountable(thread) else { return monitor::enter(thread, object) };
    for round in 0..SPINS {
        monitor::spin(round);
        if monitor::try_enter(thread, object)? {
            return Ok(object.object(thread));
        }
    }
    let object = fresh_from_scope(thread, |thread| {
        let blocked = Blocked { monitor: thread.handle(object), ticket: Ticket::draw(), waits_in: None };
        if try_to_freeze(thread, entry, blocked) {
            // SAFETY: the caller's contract, and the continuation is not pinned.
            unsafe { entry.escape.escape(Escape::Retry as usize) }
        }
        monitor::enter(thread, blocked.monitor)?;
        Ok(blocked.monitor)
    });
    object.map(Fresh::raw)
}

/// `Object.wait`.
///
/// # Safety
/// It may not return. The top frame is the native method's, and the Rust frames from there on own nothing with a destructor.
pub unsafe fn wait(thread: &mut Thread, object: Handle, timeout: Option<Duration>) -> Throws<()> {
    if let Some(entry) = unmountable(thread).filter(|_| monitor::holds(thread, object.object(thread))) {
        thread.check_interrupt(None)?;
        let blocked = Blocked { monitor: object, ticket: Ticket::draw(), waits_in: Some(thread.top_frame().method()) };
        if try_to_freeze(thread, entry, blocked) {
            // The status comes first, since a `notify` may follow the release at once.
            vm().library.set_unmounted_status(mounted(thread), Unmounted::Waiting(timeout));
            let waiter = Waiter::unmounted(mounted(thread), object.object(thread));
            Queues::of(object.object(thread)).join(Queue::Waiting, waiter, blocked.ticket);
            monitor::release(object.object(thread));
            // SAFETY: the caller's contract, and the continuation is not pinned.
            unsafe { entry.escape.escape(Escape::Return as usize) }
        }
    }
    monitor::wait(thread, object, timeout)
}

fn frozen<'t>(thread: &'t Thread, entry: &ContinuationEntry) -> FrozenStack<'t> {
    FrozenStack::of(entry.continuation.object(thread)).expect("it is blocked")
}

/// Takes the monitor for frames that are blocked. `None` if the thread has to leave its carrier again.
pub(super) fn resume(thread: &mut Thread, entry: &ContinuationEntry) -> Option<Outcome> {
    let (record, object) = (frozen(thread, entry).first()?, frozen(thread, entry).awaited()?);
    let was_waiting = Queues::of(object).leave(Ticket::from_bits(record.words()[TICKET]));
    let stage = match STAGES[record.words()[STAGE] as usize] {
        Stage::Waiting if was_waiting => Stage::NotNotified,
        Stage::Waiting => Stage::Notified,
        stage => stage,
    };
    record.set_word(STAGE, stage as u64);
    while !monitor::try_acquire(object) {
        let ticket = Ticket::draw();
        if monitor::join_if_locked(Waiter::unmounted(mounted(thread), object), object, ticket) {
            record.set_word(TICKET, ticket.bits());
            vm().library.set_unmounted_status(mounted(thread), Unmounted::Entering);
            return None;
        }
    }
    if let Stage::Entering = stage {
        thawing::restore_locks(thread, frozen(thread, entry));
        monitor::take_over(thread, object, 0);
        return Some(Outcome::Locked(Slot::from_reference(object)));
    }
    // A notification must not be lost to an interrupt (JLS §17.2.4). The exception is made while the record is there, so
    // that its trace starts in the native method. It stays pending for the frames.
    if let Stage::NotNotified = stage {
        let _ = thread.check_interrupt(None);
    }
    thawing::restore_locks(thread, frozen(thread, entry));
    Some(Outcome::Returned(None))
}
