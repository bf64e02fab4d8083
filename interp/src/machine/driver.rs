//! The loop around the handlers: the ways in from native code, and abrupt completion (JVMS §2.6.5).
//!
//! Each way in first pushes a boundary: an invisible frame that seems to be in the middle of a call, followed by an
//! `Exit`. So returning never has to ask whether the caller is interpreted.

use std::cell::Cell;

use brolga_runtime::execution::{FrameState, Resume};
use brolga_runtime::method_area::profile::Events;
use brolga_runtime::observer::{self, Event};
use brolga_runtime::thread::{Frame, FrameKind};
use brolga_runtime::{Method, MethodBody, Reference, Slot, Thread, Throws, arch, linking};

use super::objects::release_method_lock;
use super::{Machine, Operation, Step, calls, operations};
use crate::op::{Ip, Op};
use crate::translation::{Translation, body_at};

/// The call puts its result in the boundary's first slot.
static BOUNDARY: [Op; 2] = [Op::new(Operation::Nop, 0, 0, 0), Op::new(Operation::Exit, 0, 0, 0)];

fn boundary_call() -> Ip {
    // SAFETY: these instructions last for ever, and are never quickened.
    unsafe { Ip::at(BOUNDARY.as_ptr() as usize) }
}

thread_local! {
    /// Where the innermost loop is on the native stack, in a debug build.
    static LOOP_DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Rust does not promise that a sibling call is a jump, so debug builds check it each time a counter overflows. That
/// is after hundreds of instructions, which would have left their return addresses behind.
#[inline(always)]
pub(super) fn check_native_stack_is_flat() {
    // After a continuation has yielded, the depth is that of a loop which is gone.
    let below_loop = || LOOP_DEPTH.get().saturating_sub(arch::stack_pointer());
    debug_assert!(below_loop() < 1024, "a handler calls the next one, and does not jump");
}

/// See [`brolga_runtime::vm::Interpreter::execute`].
///
/// # Safety
/// `arguments` holds the method's arguments, and the VM stack is free from there on.
pub unsafe fn execute(thread: &mut Thread, method: &'static Method, arguments: *mut Slot) -> Slot {
    // SAFETY: the caller's contract.
    unsafe { run(thread, arguments, |thread| calls::push(thread, method, arguments)) }
}

/// See [`brolga_runtime::vm::Interpreter::resume`].
///
/// # Safety
/// Each state has what the verifier expects at its pc.
pub unsafe fn resume(thread: &mut Thread, states: Vec<FrameState>, how: Resume) -> Slot {
    let push_frames = |thread: &mut Thread| {
        let (mut slots, mut ip) = (thread.free_slots(), boundary_call());
        for state in states {
            let translation = Translation::stepwise(state.body);
            let size = translation.op(0).a();
            slots = slots.wrapping_add(ip.b().into());
            ip = translation.op_at(state.pc);
            let frame = Frame::new(FrameKind::Interpreted, Some(state.body.method()), slots, size, 0);
            ip.save_as_caller(&frame);
            // SAFETY: there has been no safepoint since the state was read.
            frame.monitor.set(unsafe { state.monitor.reference() });
            // SAFETY: the frame starts at its caller's arguments, and has been given room for `size` slots.
            let slots = unsafe {
                thread.push_frame_into_reserve(frame);
                std::slice::from_raw_parts_mut(slots, size.into())
            };
            // Operands that a throwing instruction has lost are still in its reference map.
            let (known, lost) = slots.split_at_mut(state.slots.len());
            known.copy_from_slice(&state.slots);
            lost.fill(Slot(0));
        }
        ip.save(thread.top_frame());
        if how == Resume::Throw { thread.check().map(|()| ip) } else { Ok(ip) }
    };
    // SAFETY: the frames start at the free slots.
    unsafe { run(thread, thread.free_slots(), push_frames) }
}

/// See [`brolga_runtime::vm::Interpreter::thaw`].
///
/// # Safety
/// As there.
pub unsafe fn thaw(thread: &mut Thread, push_frames: &mut dyn FnMut(&Thread) -> Option<Slot>) -> Slot {
    let complete_instruction = |thread: &mut Thread| {
        let result = push_frames(thread);
        thread.check()?;
        let mut machine = Machine::new(Ip::saved_in(thread.top_frame()).0, thread.top_frame().slots, thread);
        result.map_or(Ok(machine.ip.skip(1)), |result| machine.finish_slowly(result))
    };
    // SAFETY: the frames start at the free slots.
    unsafe { run(thread, thread.free_slots(), complete_instruction) }
}

/// Interprets the frames that `start` pushes, until they have all completed.
///
/// # Safety
/// The VM stack is free from `slots` on, and the first frame that `start` pushes begins there.
#[inline(always)]
unsafe fn run(thread: &mut Thread, slots: *mut Slot, start: impl FnOnce(&mut Thread) -> Step) -> Slot {
    let call = boundary_call();
    // SAFETY: the boundary has no slots of its own.
    unsafe { thread.push_frame_into_reserve(Frame::new(FrameKind::Invisible, None, slots, 0, call.address())) };
    let mut step = start(thread);
    loop {
        let next = match step {
            Ok(ip) => Some(ip),
            Err(_) => unwind(thread),
        };
        // The frames have completed when an exception has reached the boundary, or a return has reached its `Exit`.
        let Some(ip) = next else { break };
        if ip == call.skip(1) {
            break;
        }
        step = dispatch(ip, thread);
    }
    // SAFETY: only the boundary is left, and the stack's reserve covers its first slot.
    unsafe {
        thread.pop_frame();
        slots.read()
    }
}

#[inline(always)]
fn dispatch(ip: Ip, thread: &mut Thread) -> Step {
    if !cfg!(debug_assertions) {
        return operations::dispatch(ip, thread.top_frame().slots, thread);
    }
    let outer = LOOP_DEPTH.replace(arch::stack_pointer());
    let step = operations::dispatch(ip, thread.top_frame().slots, thread);
    LOOP_DEPTH.set(outer);
    step
}

/// Pops frames until one catches the pending exception, and returns its handler. `None` at the boundary.
#[cold]
fn unwind(thread: &mut Thread) -> Option<Ip> {
    while thread.top_frame().kind.get() == FrameKind::Interpreted {
        if let Some(handler) = catch(thread) {
            return Some(handler);
        }
        observer::notify(Event::Unwinding(thread, None));
        // If this fails, its exception replaces the pending one.
        let _: Throws<()> = release_method_lock(thread);
        // SAFETY: the frame is the interpreter's own.
        unsafe { thread.pop_frame() };
    }
    None
}

/// Hands the pending exception to a handler of the top frame, if it has one that matches (JVMS §2.10).
fn catch(thread: &mut Thread) -> Option<Ip> {
    let frame = thread.carrier().top_frame();
    let ip = Ip::saved_in(frame).0;
    let body = body_at(frame.method(), ip);
    let translation = Translation::containing(body, ip);
    body.profile().record(ip.pc(), Events::THREW);
    // A synchronized method fails to unlock only after it has completed.
    if ip.operation() == Operation::UnlockMethod as usize {
        return None;
    }
    let row =
        translation.catches(ip).iter().find(|row| row.catch_type == 0 || matches(thread, body, row.catch_type))?;
    body.profile().record(row.handler_pc, Events::CAUGHT);
    observer::notify(Event::Unwinding(thread, Some(row.handler_pc)));
    // A loop may consist of nothing but throwing and catching.
    thread.poll();
    let machine = Machine::new(translation.op(row.handler), frame.slots, thread);
    machine.set(translation.max_locals, Slot::from_reference(machine.thread.clear_exception()));
    Some(machine.ip)
}

/// Whether the pending exception is of a catch type. If that cannot be resolved, the error replaces the exception.
fn matches(thread: &mut Thread, body: &MethodBody, catch_type: u16) -> bool {
    let class = linking::resolved_class(body.pool(), catch_type).or_else(|| {
        thread.scope(|thread| {
            let exception = thread.handle(thread.clear_exception()?);
            let class = linking::resolve_class(thread, body.pool(), catch_type).ok()?;
            thread.throw_object(exception);
            Some(class)
        })
    });
    class.zip(thread.pending_exception()).is_some_and(|(class, exception)| exception.is_instance_of(class))
}
