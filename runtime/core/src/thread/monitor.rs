//! Monitors (JVMS §2.11.10), with `wait` and `notify`.
//!
//! A monitor's state is in three places, and no monitor is ever inflated or deflated:
//!
//! | Where | What |
//! |---|---|
//! | The object's mark | `LOCKED`, and `CONTENDED` if the release may have to wake a thread |
//! | The owner's lock stack | The object, once for each entry. All but the first are tagged with [`RECURSIVE`]. |
//! | A side table (`monitor_queues`) | The threads that are *entering*, *waiting* or *notified* |
//!
//! The two bits and the side table work like the lock of WebKit's `ParkingLot`. Compiled code does the common cases inline: a
//! swap of the mark, and a push or a pop.
//!
//! # Entering
//!
//! 1. Set `LOCKED` if it is clear, with `Acquire`. If it is set and the object is on the thread's own lock stack, the entry
//!    is recursive. In both cases push the object, and that is all.
//! 2. Otherwise spin for a few rounds, trying again after each.
//! 3. Lock the object's queues. Set `CONTENDED`, in one atomic step with a test that `LOCKED` is still set, join the entering
//!    threads, and park. If `LOCKED` was clear, or once woken, try again and go on from step 2.
//!
//! A woken thread is not handed the lock. It competes with any newcomer, so the lock is not fair.
//!
//! # Leaving
//!
//! 1. Take the object's last entry off the lock stack. If that was recursive, that is all.
//! 2. Clear `LOCKED` if `CONTENDED` is clear, with `Release`, and that is all.
//! 3. Otherwise lock the queues, and take out the first entering and the first notified thread. Clear `LOCKED`, with
//!    `Release`, and `CONTENDED` too unless more of either kind are left. Unlock the queues, and wake the threads.
//!
//! No wake-up is lost. The release and the setting of `CONTENDED` are atomic updates of one word, so one comes first. If the
//! release does, the other thread sees no `LOCKED` and does not park. If not, the owner sees `CONTENDED` and locks the queues,
//! which the other holds until it has joined. That lock gives the ordering, so `Relaxed` is enough for `CONTENDED`.
//!
//! The invariant is that, while an object's queues are unlocked, `CONTENDED` is set if any thread in them is entering or
//! notified.
//!
//! # `wait` and `notify`
//!
//! 1. The waiter joins the waiting threads while it still owns the lock, so it can miss no `notify`.
//! 2. It releases the lock only once it is in its parking queue, so it can miss no wake-up. Its lock stack stays as it is,
//!    which keeps the count of its entries.
//! 3. `notify` moves it to the notified threads and sets `CONTENDED`. Only the release of the lock wakes it. Woken sooner, it
//!    could take the owner's processor just to find the lock taken.
//! 4. Whatever has woken it, the waiter leaves the queues, and takes the lock again like any entering thread.
//!
//! A virtual thread that has left its carrier takes the same steps, but is scheduled where a platform thread is woken. Step 3
//! of leaving takes the first of those too. See `execution::continuation`.

use std::cell::Cell;
use std::io;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

pub(crate) use super::monitor_queues::{Queue, Queues, Ticket, Waiter};
use super::{Carrier, Status, Thread, Unmounted};
use crate::layout::errors;
use crate::layout::object::{CONTENDED, LOCKED};
use crate::platform::area::Area;
use crate::thread::runtime;
use crate::{Handle, Object, Reference, Thrown, Throws};

pub const RECURSIVE: usize = 1;
const SPINS: u32 = 10;
/// Entries beyond a lock stack's end, for [`relock`].
const RESERVE: usize = 128;

/// Its first entry is zero, so the entry below `top` can always be read.
#[repr(C)]
pub(super) struct LockStack {
    pub top: Cell<*mut usize>,
    pub end: Cell<*mut usize>,
    memory: Area,
}

impl LockStack {
    /// For an `-Xss`.
    pub fn new(stack_size: usize) -> io::Result<LockStack> {
        let memory = Area::new(stack_size.saturating_mul(4), 1, 0)?;
        let (top, end) = (memory.start::<usize>().wrapping_add(1), LockStack::end_in(&memory));
        Ok(LockStack { top: Cell::new(top), end: Cell::new(end), memory })
    }

    /// At least a page is mapped, which is more than the reserve.
    fn end_in(memory: &Area) -> *mut usize {
        (memory.gap().start as *mut usize).wrapping_sub(RESERVE)
    }

    /// False if there is no more to be had.
    #[cold]
    fn grow(&self) -> bool {
        self.memory.grow(2 * self.memory.mapped().0, 0);
        self.end.set(LockStack::end_in(&self.memory));
        self.top < self.end
    }

    #[inline]
    pub fn entries(&self) -> &[Cell<usize>] {
        let first = self.memory.start::<Cell<usize>>().wrapping_add(1);
        // SAFETY: `top` stays within the area.
        unsafe { std::slice::from_raw_parts(first, (self.top.get() as usize - first as usize) / size_of::<usize>()) }
    }

    fn objects_from<'t>(&self, _: &'t Thread, depth: usize) -> impl Iterator<Item = (Object<'t>, usize)> {
        self.entries().iter().skip(depth).map(|entry| {
            // SAFETY: the collector keeps the entries current.
            let object = unsafe { Object::at(entry.get() & !RECURSIVE) };
            (object.expect("a locked object"), entry.get() & RECURSIVE)
        })
    }

    #[inline]
    fn find(&self, object: Object) -> Option<usize> {
        self.entries().iter().rposition(|entry| entry.get() & !RECURSIVE == object.address())
    }
}

/// Takes the lock if it is free, and leaves the lock stack to the caller.
#[inline]
pub(crate) fn try_acquire(object: Object) -> bool {
    object.mark().fetch_update(Acquire, Relaxed, |mark| (mark & LOCKED == 0).then_some(mark | LOCKED)).is_ok()
}

/// Waits a little, and longer in each round.
pub(crate) fn spin(round: u32) {
    (0..2 << round.min(6)).for_each(|_| std::hint::spin_loop());
}

fn awaited(thread: &Thread) -> Object<'_> {
    thread.awaited.get(thread).expect("the thread is entering a monitor")
}

/// Takes the lock of the thread's `awaited`, which is a root, and so follows the object while the thread is parked.
#[cold]
fn acquire_awaited(thread: &mut Thread) {
    let mut spins = 0;
    while !try_acquire(awaited(thread)) {
        if spins < SPINS {
            spin(spins);
            spins += 1;
        } else {
            let ticket = Ticket::draw();
            // SAFETY: nothing wakes the thread but a release that has taken it out of its queue.
            let join = |thread: &Thread| join_if_locked(unsafe { Waiter::parked(thread) }, awaited(thread), ticket);
            thread.block(ticket.key(), Status::Blocked, None, join, |_| ());
            spins = 0;
        }
    }
    runtime().set_status(thread, thread, Status::Runnable);
}

/// Returns whether the thread has joined those that are entering. It must then park, or leave its carrier.
pub(crate) fn join_if_locked(waiter: Waiter, object: Object, ticket: Ticket) -> bool {
    // An owner that sees the mark looks at the queues, and so waits until the thread is there.
    let mut queues = Queues::of(object);
    let contend = |mark| (mark & LOCKED != 0).then_some(mark | CONTENDED);
    if object.mark().fetch_update(Relaxed, Relaxed, contend).is_err() {
        return false;
    }
    queues.join(if waiter.is_parked() { Queue::Entering } else { Queue::Unmounted }, waiter, ticket);
    true
}

/// Lets go of the lock, and leaves the lock stack to the caller.
#[inline]
pub(crate) fn release(object: Object) {
    let unlock = |mark| (mark & CONTENDED == 0).then_some(mark & !LOCKED);
    if object.mark().fetch_update(Release, Relaxed, unlock).is_err() {
        release_contended(object);
    }
}

/// Wakes a thread from each queue, so that no kind starves, and none waits for a virtual thread that finds no carrier. Their
/// releases wake the rest.
#[cold]
fn release_contended(object: Object) {
    let mut queues = Queues::of(object);
    let woken = Queue::CONTENDING.map(|queue| queues.take_first(queue));
    let are_more = Queue::CONTENDING.into_iter().any(|queue| queues.has_any(queue));
    // The queues are still locked, so no thread can join between the test above and the clearing of `CONTENDED`.
    object.mark().fetch_and(if are_more { !LOCKED } else { !(LOCKED | CONTENDED) }, Release);
    // Waking takes the lock of a parking queue, and `join_if_locked` takes that lock before this one.
    drop(queues);
    for (ticket, waiter) in woken.into_iter().flatten() {
        waiter.wake(ticket);
    }
}

#[inline]
pub(crate) fn has_room(thread: &Thread) -> bool {
    thread.locks.top < thread.locks.end || thread.locks.grow()
}

/// The same for several entries.
pub(crate) fn has_room_for(thread: &Thread, entries: usize) -> bool {
    while thread.locks.top.get().wrapping_add(entries) > thread.locks.end.get() {
        let end = thread.locks.end.get();
        thread.locks.grow();
        if thread.locks.end.get() == end {
            return false;
        }
    }
    true
}

/// `monitorenter`, unless the thread would have to wait. Reaches no safepoint, except to throw.
#[inline]
pub(crate) fn try_enter(thread: &mut Thread, object: impl Reference) -> Throws<bool> {
    if !has_room(thread) {
        return Err(runtime().stack_overflow(thread));
    }
    let object = object.object(thread);
    let Some(tag) = try_lock(thread, object) else { return Ok(false) };
    take_over(thread, object, tag);
    Ok(true)
}

/// The tag for the new entry, if the thread has the lock now.
#[inline]
fn try_lock(thread: &Thread, object: Object) -> Option<usize> {
    if try_acquire(object) { Some(0) } else { holds(thread, object).then_some(RECURSIVE) }
}

/// Pushes an entry for a lock that has been taken for the thread. The lock stack has room, if only in its reserve.
#[inline]
pub(crate) fn take_over(thread: &Thread, object: Object, tag: usize) {
    let top = thread.locks.top.get();
    assert!(top < thread.locks.end.get().wrapping_add(RESERVE));
    // SAFETY: just checked.
    unsafe { top.write(object.address() | tag) };
    thread.locks.top.set(top.wrapping_add(1));
}

/// The object and the tag of each entry from that [`depth`] on.
pub(crate) fn entries_from(thread: &Thread, depth: usize) -> impl Iterator<Item = (Object<'_>, usize)> {
    thread.locks.objects_from(thread, depth)
}

/// Removes those entries, whose locks another stack now holds.
pub(crate) fn hand_over_from(thread: &Thread, depth: usize) {
    let count = self::depth(thread).saturating_sub(depth);
    thread.locks.top.set(thread.locks.top.get().wrapping_sub(count));
}

/// Whether any of those entries is for a monitor that the thread had entered before.
pub(crate) fn reenters_below(thread: &Thread, depth: usize) -> bool {
    let is_below = |object| entries_from(thread, 0).take(depth).any(|(other, _)| other == object);
    entries_from(thread, depth).any(|(object, tag)| tag == RECURSIVE && is_below(object))
}

/// `monitorenter`, on the carrier if the thread is a virtual one. A safepoint; returns the object, which may have moved.
#[inline]
pub fn enter(thread: &mut Thread, object: impl Reference) -> Throws<Object<'_>> {
    if !has_room(thread) {
        return Err(runtime().stack_overflow(thread));
    }
    Ok(acquire_and_push(thread, object))
}

/// Takes a lock that compiled code had left out, when it deoptimises. The program has taken it already, so it should not
/// overflow the stack now, and may use the reserve. No other thread knows the object, so this does not block.
pub(crate) fn relock(thread: &mut Thread, object: impl Reference) -> Throws<()> {
    if !has_room(thread) && thread.locks.top.get() == thread.locks.end.get().wrapping_add(RESERVE) {
        return Err(runtime().stack_overflow(thread));
    }
    acquire_and_push(thread, object);
    Ok(())
}

#[inline]
fn acquire_and_push(thread: &mut Thread, object: impl Reference) -> Object<'_> {
    if let Some(tag) = try_lock(thread, object.object(thread)) {
        take_over(thread, object.object(thread), tag);
        return object.object(thread);
    }
    thread.awaited.set(object);
    acquire_awaited(thread);
    let object = awaited(thread);
    thread.awaited.clear();
    take_over(thread, object, 0);
    object
}

/// `monitorexit`, unless the thread is not the owner. Reaches no safepoint.
#[inline]
pub fn try_exit(thread: &Thread, object: Object) -> bool {
    let Some(index) = thread.locks.find(object) else { return false };
    let later = &thread.locks.entries()[index..];
    let is_last = later[0].get() & RECURSIVE == 0;
    // Monitors need not be left in the order of entry, so any later entries move down.
    later.windows(2).for_each(|pair| pair[0].set(pair[1].get()));
    thread.locks.top.set(thread.locks.top.get().wrapping_sub(1));
    if is_last {
        release(object);
    }
    true
}

/// `monitorexit`. An exception that is pending stays so, unless this throws.
#[inline]
pub fn exit(thread: &mut Thread, object: impl Reference) -> Throws<()> {
    if try_exit(thread, object.object(thread)) { Ok(()) } else { Err(unbalanced(thread)) }
}

/// JNI's `MonitorExit`, whose exception has a message, unlike the instruction's.
pub fn exit_for_native(thread: &mut Thread, object: impl Reference) -> Throws<()> {
    if try_exit(thread, object.object(thread)) { Ok(()) } else { Err(not_owner(thread)) }
}

/// What `monitorexit` throws where [`try_exit`] has failed.
#[cold]
pub fn unbalanced(thread: &mut Thread) -> Thrown {
    thread.clear_exception();
    thread.throw_new(errors::ILLEGAL_MONITOR_STATE, None, None)
}

#[cold]
fn not_owner(thread: &mut Thread) -> Thrown {
    thread.clear_exception();
    thread.throw(errors::ILLEGAL_MONITOR_STATE, "current thread is not owner")
}

/// Runs `action` with the object's lock held.
pub fn synchronized<R>(
    thread: &mut Thread,
    object: Handle,
    action: impl FnOnce(&mut Thread) -> Throws<R>,
) -> Throws<R> {
    enter(thread, object)?;
    let result = action(thread);
    exit(thread, object).and(result)
}

/// Whether any thread holds the object's lock.
pub fn is_locked(object: Object) -> bool {
    object.mark().load(Relaxed) & LOCKED != 0
}

pub fn holds(thread: &Thread, object: Object) -> bool {
    is_locked(object) && thread.locks.find(object).is_some()
}

/// The objects that a platform thread has locked, and those that a virtual thread on it has, outermost first. One that
/// either is waiting on is among them.
pub fn locked_objects<'t>(thread: &'t Thread, subject: &Carrier) -> [Vec<Object<'t>>; 2] {
    let boundary = subject.virtual_thread_entry().map_or(usize::MAX, |entry| entry.lock_depth);
    let mut locked = [Vec::new(), Vec::new()];
    for (index, (object, tag)) in subject.locks.objects_from(thread, 0).enumerate() {
        if tag != RECURSIVE {
            locked[usize::from(index >= boundary)].push(object);
        }
    }
    locked
}

/// How many times the thread has entered a monitor and not left it.
pub(crate) fn depth(thread: &Thread) -> usize {
    thread.locks.entries().len()
}

/// Leaves the monitors that were entered last, until the thread is back at that [`depth`].
pub(crate) fn release_to(thread: &Thread, depth: usize) {
    while let Some(last) = thread.locks.entries().iter().skip(depth).next_back() {
        // SAFETY: the collector keeps the entries current.
        try_exit(thread, unsafe { Object::at(last.get() & !RECURSIVE) }.expect("a locked object"));
    }
}

pub fn release_all(thread: &Thread) {
    release_to(thread, 0);
}

/// `Object.wait`, on the carrier if the thread is a virtual one.
pub fn wait(thread: &mut Thread, object: Handle, timeout: Option<Duration>) -> Throws<()> {
    if !holds(thread, object.object(thread)) {
        return Err(not_owner(thread));
    }
    let mut has_released = false;
    thread.awaited.set(Some(object.object(thread)));
    let ticket = Ticket::draw();
    // SAFETY: it leaves below.
    Queues::of(object.object(thread)).join(Queue::Waiting, unsafe { Waiter::parked(thread) }, ticket);
    thread.block_interruptibly(
        ticket.key(),
        Status::Waiting { timed: timeout.is_some() },
        timeout,
        |_| true,
        |thread| {
            release(object.object(thread));
            has_released = true;
        },
    );
    let is_notified = !Queues::of(object.object(thread)).leave(ticket);
    if has_released {
        acquire_awaited(thread);
    }
    thread.awaited.clear();
    // A notification must not be lost to an interrupt (JLS §17.2.4).
    if is_notified { Ok(()) } else { thread.check_interrupt(None) }
}

/// `Object.notify` and `notifyAll`.
pub fn notify(thread: &mut Thread, object: impl Reference, all: bool) -> Throws<()> {
    if !holds(thread, object.object(thread)) {
        return Err(not_owner(thread));
    }
    let object = object.object(thread);
    let mut queues = Queues::of(object);
    while let Some(waiter) = queues.notify_first() {
        match waiter {
            Waiter::Parked(waiter) => runtime().set_status(thread, waiter, Status::Blocked),
            Waiter::Unmounted { thread: waiter, .. } => {
                runtime().set_unmounted_status(waiter.get(thread).expect("a thread"), Unmounted::Notified)
            }
        }
        object.mark().fetch_or(CONTENDED, Relaxed);
        if !all {
            break;
        }
    }
    Ok(())
}
