//! `jdk.internal.vm.Continuation`: runs Java frames that can leave their thread, and go on later on another. The library's
//! virtual threads are made of this.
//!
//! A running continuation's frames are on its carrier's stacks like any others, above a [`ContinuationEntry`]:
//!
//! ```text
//!                    carrier's stacks                    heap
//! running:           … run │ entry │ c d e               frozen: b a
//! after a yield:     … run                               frozen: e d c b a
//! run again:         … run │ entry │ d e                 frozen: c b a
//! ```
//!
//! # Yielding
//!
//! 1. [`freezing`] copies the Java frames above the entry onto the continuation's [frozen stack](FrozenStack).
//! 2. The thread *escapes* to the entry, as by `longjmp`, and [`enter`] returns.
//!
//! Between the Java frames lie Rust frames: the interpreter's loop, and the calls between the tiers. They are dropped. That is
//! sound, since all that is left for any of them to do is to hand a callee's result to its caller, and since **none of them
//! owns anything with a destructor** while it calls Java code. Every other call of Java from Rust or C is a
//! [foreign call](Thread::foreign_call), and *pins* the continuation: its yield fails, and the library blocks the carrier.
//!
//! # Going on
//!
//! [`thawing`] takes a few of the innermost frozen frames, all of one tier, puts them on the carrier's stacks, and runs them
//! to their end. Their result goes to the next few, and so on. So a switch costs time only for the frames that have run since
//! the last, however deep the stack is.
//!
//! A frozen frame needs no word when its code goes stale, since it tests the flag after its call like any other.
//! [`monitors`] has the yields that the VM makes itself.

mod freezing;
mod monitors;
mod thawing;

use std::cell::Cell;

pub use self::monitors::{enter_monitor, wait};
use self::thawing::Outcome;
use crate::engine::errors;
use crate::engine::vm::vm;
use crate::platform::arch::EscapePoint;
use crate::thread::{ContinuationEntry, Frame, FrameKind, FrozenStack, monitor};
use crate::{Handle, Method, Reference, Slot, Thread, Throws};

/// Why a continuation cannot yield, by the library's numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

/// What an escape to the entry asks for. The third way there is that the continuation has ended.
#[derive(Clone, Copy)]
enum Escape {
    Return = 1,
    /// Try once more to take the monitor that the frames are frozen for.
    Retry = 2,
}

/// `Continuation.enterSpecial`: runs the continuation until it yields or ends. One that has no frames yet starts in `first`,
/// which takes it and `false`.
pub fn enter(thread: &mut Thread, continuation: Handle, first: &'static Method, is_virtual_thread: bool) -> Throws<()> {
    let entry = ContinuationEntry {
        continuation,
        is_virtual_thread,
        lock_depth: monitor::depth(thread),
        foreign_calls: thread.foreign_calls.get(),
        pins: Cell::new(0),
        escape: EscapePoint::default(),
        parent: thread.continuation.get(),
    };
    let record = Frame::new(FrameKind::ContinuationEntry, None, thread.free_slots(), 0, &raw const entry as usize);
    // SAFETY: the record has no slots.
    unsafe { thread.push_frame(record) }?;
    thread.continuation.set(&raw const entry);
    let (depth, handles) = (thread.frame_records().len(), thread.handle_mark());
    loop {
        let escape = entry.escape.run(|| run(thread, &entry, first));
        // SAFETY: the frames above the entry have returned, or are frozen.
        unsafe { thread.pop_frames_to(depth) };
        thread.release_handles(handles);
        if escape != Escape::Retry as usize {
            break;
        }
    }
    // A thread that ends lets go of the monitors that it has entered through JNI.
    if is_virtual_thread {
        monitor::release_to(thread, entry.lock_depth);
    }
    thread.continuation.set(entry.parent);
    // SAFETY: pushed above.
    unsafe { thread.pop_frame() };
    thread.check()
}

/// Leaves any exception pending.
fn run(thread: &mut Thread, entry: &ContinuationEntry, first: &'static Method) {
    let Some(stack) = FrozenStack::of(entry.continuation.object(thread)) else {
        let arguments = thread.free_slots();
        // SAFETY: the stack's reserve has room for any method's arguments.
        unsafe {
            arguments.write(Slot::from_reference(entry.continuation));
            arguments.add(1).write(Slot::from_int(0));
            super::invoke(thread, first, arguments);
        }
        return;
    };
    if !thawing::has_room_for_locks(thread, stack) {
        errors::stack_overflow(thread);
        return;
    }
    let outcome = match stack.awaited() {
        Some(_) => monitors::resume(thread, entry),
        None => {
            thawing::restore_locks(thread, stack);
            Some(Outcome::YIELDED)
        }
    };
    if let Some(outcome) = outcome {
        thawing::run_frames(thread, entry, outcome);
    }
}

/// Why the innermost continuation cannot yield now, if it cannot.
fn pinned(thread: &Thread, entry: &ContinuationEntry) -> Option<Pinned> {
    if entry.pins.get() > 0 {
        return Some(Pinned::CriticalSection);
    }
    if monitor::depth(thread) > entry.lock_depth
        && (!monitors_follow_threads() || monitor::reenters_below(thread, entry.lock_depth))
    {
        return Some(Pinned::Monitor);
    }
    (thread.foreign_calls.get() != entry.foreign_calls).then_some(Pinned::Native)
}

/// Whether the library expects a virtual thread to leave its carrier while it holds a monitor or waits for one.
fn monitors_follow_threads() -> bool {
    vm().library.version() >= 24
}

/// It lasts for as long as the caller runs above it.
fn innermost<'a>(thread: &Thread) -> Option<&'a ContinuationEntry> {
    thread.carrier().continuation_entries().next()
}

/// `Continuation.isPinned0`, for the innermost continuation and those around it, up to the one that `is_last` accepts.
pub fn pinned_within(thread: &Thread, is_last: impl Fn(Handle) -> bool) -> Option<Pinned> {
    for entry in thread.continuation_entries() {
        let reason = pinned(thread, entry);
        if reason.is_some() || is_last(entry.continuation) {
            return reason;
        }
    }
    None
}

/// `Continuation.doYield`. If it yields, it does not return: its caller is later given zero as its result.
///
/// # Safety
/// The top frame is the native method's, and the Rust frames from there on own nothing with a destructor.
pub unsafe fn yield_innermost(thread: &mut Thread) -> Throws<Pinned> {
    let entry = innermost(thread).ok_or_else(|| thread.throw(errors::ILLEGAL_STATE, "no continuation is running"))?;
    if let Some(reason) = pinned(thread, entry) {
        return Ok(reason);
    }
    freezing::freeze(thread, entry, None)?;
    // SAFETY: the caller's contract, and the continuation is not pinned.
    unsafe { entry.escape.escape(Escape::Return as usize) }
}

/// `Continuation.pin`, with a `change` of one, and `unpin`.
pub fn change_pins(thread: &mut Thread, change: i32) -> Throws<()> {
    let Some(entry) = innermost(thread) else { return Ok(()) };
    let Some(pins) = entry.pins.get().checked_add_signed(change) else {
        return Err(thread.throw(errors::ILLEGAL_STATE, if change < 0 { "pin underflow" } else { "pin overflow" }));
    };
    entry.pins.set(pins);
    Ok(())
}
