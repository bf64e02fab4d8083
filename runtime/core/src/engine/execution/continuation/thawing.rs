//! Puts frozen frames back on a thread's stacks, a *batch* at a time, and runs them.
//!
//! Interpreted frames are pushed for a new run of the interpreter's loop. Compiled frames are copied to the native stack,
//! under a stub that the outermost returns to, and their chain of frame pointers is made anew. Nothing else in them has to
//! change: compiled code keeps no address of its own frame across a call of Java, nor anything that it has read from its
//! thread but `Thread.currentThread()`, and it reads its stack arguments only at its entry.
//!
//! A batch may end in the middle of a run of compiled frames. The registers that calls preserve then have what the next frame
//! expects when the batch returns, so the stub saves them for the next batch.
//!
//! There is no safepoint between the end of one batch and the start of the next, so a result may be a raw reference.

use brolga_classfile::Kind as ValueKind;

use crate::engine::vm::vm;
use crate::layout::object::Unchecked;
use crate::platform::arch::{self, PRESERVED_WORDS, Preserved};
use crate::thread::frozen_stack::{Kind, Record};
use crate::thread::{CompiledFrame, ContinuationEntry, FrozenStack, monitor};
use crate::{Reference, Slot, Thread};

/// A batch ends with the frame that reaches either. Both stacks' reserves have room for that much.
const BATCH_FRAMES: usize = 8;
const BATCH_WORDS: usize = 512;

// SAFETY: a batch's records are popped before its frames run, and are not looked at afterwards.
const UNTIL_THAWED: &Unchecked = unsafe { Unchecked::new() };

/// How the operation ends in which the innermost frozen frame has stopped, unless an exception is pending.
#[derive(Clone, Copy)]
pub(super) enum Outcome {
    /// A call has returned this, or nothing.
    Returned(Option<Slot>),
    /// The thread has entered this monitor.
    Locked(Slot),
}

impl Outcome {
    pub const YIELDED: Outcome = Outcome::Returned(Some(Slot(0)));
}

/// The room is also for the monitor that the frames may be waiting to enter.
pub(super) fn has_room_for_locks(thread: &Thread, stack: FrozenStack) -> bool {
    monitor::has_room_for(thread, 1 + stack.locks().map_or(0, |locks| locks.words().len()))
}

/// Makes the thread the owner of the continuation's monitors, and leaves only frames on the frozen stack.
pub(super) fn restore_locks(thread: &Thread, stack: FrozenStack) {
    if let Some(locks) = stack.locks() {
        for (index, &tag) in locks.words().iter().enumerate() {
            monitor::take_over(thread, locks.reference(index).expect("a locked object"), tag as usize);
        }
        stack.pop_through(locks);
    } else if let Some(blocked) = stack.first().filter(|record| record.kind == Kind::Blocked) {
        stack.pop_through(blocked);
    }
}

/// Runs the frozen frames to their end, unless they yield again.
pub(super) fn run_frames(thread: &mut Thread, entry: &ContinuationEntry, mut outcome: Outcome) {
    let mut preserved = Preserved::default();
    while let Some(stack) = FrozenStack::of(entry.continuation.object(UNTIL_THAWED))
        && let Some(first) = stack.first()
    {
        let registers = (first.kind == Kind::Registers).then_some(first);
        let batch = Batch::starting_at(if registers.is_some() { first.next().expect("a caller") } else { first });
        let kind = batch.outermost().method().result;
        let result = match first.kind {
            Kind::Interpreted => run_interpreted(thread, stack, &batch, outcome),
            _ => Slot(run_compiled(thread, stack, registers, &batch, outcome, &mut preserved).of_kind(kind)),
        };
        outcome = Outcome::Returned((kind != ValueKind::Void).then_some(result));
    }
}

/// Frames of one tier, innermost first.
struct Batch<'t> {
    records: [Record<'t>; BATCH_FRAMES],
    count: usize,
    /// How many words they have in all.
    words: usize,
}

impl<'t> Batch<'t> {
    #[inline(always)]
    fn starting_at(first: Record<'t>) -> Self {
        let callers = if first.kind == Kind::Interpreted { Kind::Interpreted } else { Kind::Compiled };
        let mut batch = Batch { records: [first; BATCH_FRAMES], count: 1, words: first.words().len() };
        while batch.count < BATCH_FRAMES
            && batch.words < BATCH_WORDS
            && let Some(next) = batch.outermost().next().filter(|next| next.kind == callers)
        {
            batch.records[batch.count] = next;
            batch.count += 1;
            batch.words += next.words().len();
        }
        batch
    }

    fn frames(&self) -> &[Record<'t>] {
        &self.records[..self.count]
    }

    fn outermost(&self) -> Record<'t> {
        self.records[self.count - 1]
    }
}

fn run_interpreted(thread: &mut Thread, stack: FrozenStack, batch: &Batch, outcome: Outcome) -> Slot {
    let mut push_frames = |thread: &Thread| {
        for record in batch.frames().iter().rev() {
            push_interpreted(thread, record);
        }
        stack.pop_through(batch.outermost());
        match outcome {
            Outcome::Returned(result) => result,
            Outcome::Locked(object) => {
                // A synchronized method that has no monitor yet has stopped at its very start.
                let frame = thread.top_frame();
                if frame.method().is_synchronized() && frame.monitor.is_null() {
                    // SAFETY: there has been no safepoint since it was entered.
                    frame.monitor.set(unsafe { object.reference() });
                }
                None
            }
        }
    };
    // SAFETY: the frames are as the interpreter has left them, with their references brought up to date.
    unsafe { vm().interpreter.thaw(thread, &mut push_frames) }
}

fn push_interpreted(thread: &Thread, record: &Record) {
    let slots = thread.free_slots();
    let (frame, contents) = record.interpreted(slots);
    // SAFETY: the frame starts at the free slots, and has been given room for its contents.
    unsafe {
        thread.push_frame_into_reserve(frame);
        slots.copy_from_nonoverlapping(contents.as_ptr().cast(), contents.len());
    }
    // SAFETY: each index is that of one of the frame's slots.
    record.visit_references(|index, object| unsafe { slots.add(index).write(Slot::from_reference(object)) });
}

/// The image that this writes, from the stack pointer up, is:
///
/// ```text
/// saved registers │ record │ innermost frame │ record │ … │ outermost frame
/// ```
///
/// Each record has the address of the next, and that at which the frame between the two goes on.
fn run_compiled(
    thread: &mut Thread,
    stack: FrozenStack,
    registers: Option<Record>,
    batch: &Batch,
    outcome: Outcome,
    preserved: &mut Preserved,
) -> arch::Returned {
    // A call takes its result from a register, and a service from the thread.
    let result = match outcome {
        Outcome::Returned(result) => result.unwrap_or_default(),
        Outcome::Locked(_) => Slot(true.into()),
    };
    thread.result.set(result);
    let earlier = *preserved;
    let saved = registers.as_ref().map_or(&earlier[..PRESERVED_WORDS], Record::words);
    let fill = |image: &mut [u64]| {
        let (saved_area, mut rest) = image.split_at_mut(saved.len());
        saved_area.copy_from_slice(saved);
        for record in batch.frames() {
            // The frozen frame starts with its return address, which is the second word of the record.
            let (frame, outer) = rest.split_at_mut(1 + record.words().len());
            frame[0] = outer.as_ptr() as u64;
            frame[1..].copy_from_slice(record.words());
            // The first reference is the token. Without any other, the site need not be looked up.
            if record.reference_count() > 1 {
                restore_references(record, outer.as_ptr() as usize);
            }
            rest = outer;
        }
        stack.pop_through(batch.outermost());
    };
    // SAFETY: the image has whole frames, each stopped at a call, under the registers that the innermost expects.
    unsafe { arch::resume(thread.address(), saved.len(), batch.count + batch.words, fill, result.0, preserved) }
}

fn restore_references(record: &Record, frame_pointer: usize) {
    let (code, site) = record.compiled();
    let frame = CompiledFrame { code, site, frame_pointer };
    // The token comes first.
    for (number, index) in (1..).zip(code.references(site)) {
        frame.stack_slot(index).set(Slot::from_reference(record.reference(number)));
    }
}
