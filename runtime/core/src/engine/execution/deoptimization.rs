//! Turns a compiled frame back into interpreted ones, and lets the interpreter finish them.
//!
//! Compiled code *speculates*: it leaves out what the profile has never seen, and checks that this stays so. When a check
//! fails, or a frame finds its code stale, the code stores its live values in its stack slots and calls the runtime. The
//! site of that call has a plan, a [`Deoptimization`], which gives the [`Source`] of each local, operand and monitor of each
//! method that is inlined there. [`deoptimize`] then:
//!
//! 1. Retires the code, so that new calls go to the interpreter. If the interpreter would not add the cause to the profile by
//!    itself, it is recorded here, for the next compilation to see. An exit for a lengthy intrinsic skips this step.
//! 2. Allocates the *virtual* objects, whose allocation the compiler had removed. This may collect, so it comes before any
//!    reference is kept from the frame, whose slots the collector still updates.
//! 3. Fills in those objects, which may refer to each other, and takes the locks on them that the code had left out.
//! 4. Reads a [`FrameState`] for each method, outermost first. These hold raw references, so there is no safepoint from here
//!    until the interpreter has them.
//! 5. Marks the frame's record as deoptimised, so that stack traces and the collector skip the frame from now on.
//! 6. Has the interpreter run the frames to their end, as [`Resume`] says, and returns the outermost one's result.
//!
//! The compiled frame is not rewritten or removed. It stays on the native stack under the interpreter, and then only hands
//! the result to its caller. With `g` inlined into `f`:
//!
//! ```text
//! before                  during step 6
//!                         interpreted g
//!                         interpreted f
//! compiled f (with g)     compiled f, skipped
//! caller                  caller
//! ```
//!
//! If step 2 or 3 finds no room, there is no state to resume. The frames' monitors are released, and the error goes to the
//! caller, past any handlers of theirs.

use brolga_classfile::{Flow, Kind};

use super::intrinsics::lengthy;
use super::schedule::{self, Event};
use crate::engine::execution::installed_code;
use crate::engine::observer;
use crate::engine::vm::vm;
use crate::heap::allocation::{new_array, new_instance};
use crate::layout::method_area::code_cache::{Deoptimization, Reason, Resume, Scope, Source, VirtualObject};
use crate::layout::method_area::profile::Events;
use crate::layout::object::freeze;
use crate::thread::{CompiledFrame, FrameKind, monitor};
use crate::{Class, MethodBody, Object, Reference, Slot, Thread, Throws};

/// A frame as both tiers understand it.
pub struct FrameState {
    pub body: &'static MethodBody,
    pub pc: u16,
    /// `max_locals` locals, then the operand stack. Dead slots are zero.
    pub slots: Vec<Slot>,
    /// The object that the method has locked if it is synchronized, or else null.
    pub monitor: Slot,
}

/// Returns the result of the frame's method. The thread's top record stands for `frame`.
pub(super) fn deoptimize(thread: &mut Thread, frame: CompiledFrame) -> Slot {
    let Some((states, how)) = take_apart(thread, frame) else { return Slot::default() };
    thread.top_frame().kind.set(FrameKind::Deoptimized);
    if how != Resume::Restart {
        // SAFETY: the plan describes the frames at this site.
        return unsafe { vm().interpreter.resume(thread, states, how) };
    }
    let (method, arguments) = (frame.code.method, thread.free_slots());
    // SAFETY: the locals start with the arguments, for which the stack's reserve has room.
    unsafe { arguments.copy_from_nonoverlapping(states[0].slots.as_ptr(), method.argument_slots.into()) };
    // A continuation may yield in the call, and never come back here.
    drop(states);
    // SAFETY: the arguments are in place.
    unsafe { super::invoke(thread, method, arguments) }
}

/// Steps 1 to 4. `None` if the frames have completed abruptly.
fn take_apart(thread: &mut Thread, frame: CompiledFrame) -> Option<(Vec<FrameState>, Resume)> {
    let plan = &frame.code.deoptimization(frame.site).expect("a deoptimisation's site has a plan");
    schedule::note(Event::Deoptimized);
    observer::notify(observer::Event::Deoptimizing(frame));
    // An intrinsic with much to do leaves it to the interpreter. No speculation has failed then, so the code stays.
    if !lengthy::take_refusal() {
        retire(frame, plan.reason);
    }
    let mut how = plan.how;
    // A poll exits when an access to raw memory has faulted. The error is thrown here, for the interpreter to handle.
    if how == Resume::Execute && thread.report_fault().is_err() {
        how = Resume::Throw;
    }
    let lock_depth = monitor::depth(thread);
    let Ok(states) = thread.scope(|thread| frame_states(thread, frame, plan)) else {
        // There is no room for the frames' objects, so they complete abruptly, without their handlers.
        monitor::release_to(thread, lock_depth.saturating_sub(locks_taken(frame, plan)));
        return None;
    };
    Some((states, how))
}

fn retire(frame: CompiledFrame, reason: Reason) {
    let code = frame.code;
    // Stale code leaves by whichever exit comes first, so no speculation has failed there.
    if let Reason::Lost { scope, events } = reason
        && !code.is_stale()
    {
        let scope = code.scopes[scope as usize];
        scope.body.profile().record(scope.pc, Events::from_bits_retain(events));
    }
    let scope = code.scopes[frame.site.scope as usize];
    installed_code::retire(code, &format!("deoptimised in {} at {}", scope.method(), scope.pc));
}

/// How many entries the frame has added to the lock stack. An object whose allocation was removed has none.
#[cold]
fn locks_taken(frame: CompiledFrame, plan: &Deoptimization) -> usize {
    let in_bytecode = |&Scope { body, pc, .. }: &Scope| {
        let (method, code) = (body.method(), body.code());
        Some(
            Flow::outline(body.pool().symbolic, code, method.descriptor, method.is_static())
                .ok()?
                .monitors_held(code, pc),
        )
    };
    let statements: usize = frame.code.scopes_at(frame.site).filter_map(in_bytecode).sum();
    let methods = plan.frames.iter().filter(|(_, monitor)| !matches!(monitor, Source::Zero)).count();
    (statements + methods).saturating_sub(plan.objects.iter().map(|object| object.locks as usize).sum())
}

fn frame_states(thread: &mut Thread, frame: CompiledFrame, plan: &Deoptimization) -> Throws<Vec<FrameState>> {
    // The collector may run while objects are allocated, so no reference is read from the frame before they all exist.
    let create = |thread: &mut Thread, object: &VirtualObject| {
        let (class, length) = (frame.code.class_of(object), object.parts.len());
        let plain = |source: &Source| read_plain(thread, frame, source);
        // SAFETY: a cache is an array.
        let cache = object.cache.and_then(|cache| unsafe { plain(&cache).reference() });
        Ok(match cache.and_then(|cache| cached_box(cache, class, plain(&object.parts[0]))) {
            Some(cached) => thread.handle(cached),
            None if class.is_array() => new_array(thread, class, length as i32)?.handle(),
            None => new_instance(thread, class)?.handle(),
        })
    };
    let allocate_all =
        |thread: &mut Thread| plan.objects.iter().map(|it| create(thread, it)).collect::<Throws<Vec<_>>>();
    let objects = if plan.objects.is_empty() {
        Vec::new()
    } else {
        thread.with_reserves(allocate_all).unwrap_or_else(|| allocate_all(thread))?
    };
    let read = |thread: &Thread, source: &Source| match *source {
        Source::Virtual(index) => Slot::from_reference(objects[usize::from(index)]),
        _ => read_plain(thread, frame, source),
    };
    for (description, object) in plan.objects.iter().zip(&objects) {
        for ((offset, kind), source) in
            object.class().parts(description.parts.len()).into_iter().zip(&description.parts)
        {
            // SAFETY: the offset and the kind are from the object's class.
            unsafe { read(thread, source).store(object.object(thread), offset as usize, kind) };
        }
        for _ in 0..description.locks {
            monitor::relock(thread, *object)?;
        }
    }
    // Their constructors may have returned already.
    freeze();
    let mut scopes: Vec<_> = frame.code.scopes_at(frame.site).collect();
    scopes.reverse();
    let states = scopes.iter().zip(&plan.frames).map(|(scope, (slots, monitor))| FrameState {
        body: scope.body,
        pc: scope.pc,
        slots: slots.iter().map(|source| read(thread, source)).collect(),
        monitor: read(thread, monitor),
    });
    Ok(states.collect())
}

/// An object whose allocation was removed reads as null.
fn read_plain(thread: &Thread, frame: CompiledFrame, source: &Source) -> Slot {
    match *source {
        Source::Zero | Source::Virtual(_) => Slot::default(),
        Source::Bits(bits) => Slot(bits),
        Source::StackSlot(index) => frame.stack_slot(index).get(),
        Source::Constant(symbol) => Slot::from_reference(frame.code.root(symbol).get(thread)),
    }
}

fn cached_box<'t>(cache: Object<'t>, class: &Class, number: Slot) -> Option<Object<'t>> {
    let kind = class.parts(0)[0].1;
    let number = if kind == Kind::Long { number.0 as i64 } else { number.int().into() };
    cache.element(
        usize::try_from(number.checked_sub(super::least_cached(kind))?).ok().filter(|&index| index < cache.length())?,
    )
}
