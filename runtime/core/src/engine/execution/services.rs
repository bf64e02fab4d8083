//! What compiled code calls: the interpreter through an entry cell, and the runtime through [`Service`]s.

use brolga_classfile::Kind;

use super::continuation::enter_monitor;
use super::deoptimization::deoptimize;
use super::{foreign, native, sampling, schedule};
use crate::engine::errors;
use crate::engine::linking::{self, lookup};
use crate::heap::allocation::{self, MAX_ARRAY_LENGTH, try_allocate};
use crate::layout::method_area::{MethodFlags, address_of, at, dispatch, slot_indices};
use crate::layout::object::array_bytes;
use crate::platform::arch::{Incoming, Registers};
use crate::thread::{CompiledFrame, Frame, FrameKind, Request, monitor};
use crate::{Class, Method, Reference, Slot, Thread, Throws};

/// A request to the runtime, with up to two operands. It preserves every register, and answers in the thread.
///
/// One that *fails* answers zero and throws nothing: the code deoptimises, and the interpreter throws. A service that
/// may fail also does so when the code has gone stale, so the code's assumptions still hold after it succeeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Service {
    /// At a method's entry: polls, or throws `StackOverflowError` or `InternalError`. Fails if it throws.
    Enter,
    /// May fail.
    Poll,
    /// Class, and length for an array. May fail.
    Allocate,
    /// Class. Throws.
    Instantiate,
    /// Class, length. Throws.
    NewArray,
    /// Class, and the address of the number of dimensions followed by the lengths, as `i32`s. Throws.
    NewMultiArray,
    /// Class. Throws.
    Initialize,
    /// Class, supertype. No safepoint.
    IsSubtype,
    /// Class, resolved method. No safepoint; fails if selection does.
    Select,
    /// Class, resolved method. Throws.
    SelectOrThrow,
    /// Object. May block or yield; fails only if the lock stack is full.
    Lock,
    /// Object. No safepoint; fails if the thread is not the owner.
    Unlock,
    /// The same.
    HoldsLock,
    ThrowNullPointer,
    ThrowDivisionByZero,
    /// Index, length.
    ThrowIndexOutOfBounds,
    /// Object, class.
    ThrowClassCast,
    /// Object.
    ThrowArrayStore,
    /// Finishes the frame in the interpreter, and answers its result.
    Deoptimize,
}

/// Runs `action` with the compiled frames above the stub's made visible to the stack walker.
#[inline(always)]
fn beneath_compiled_frames<R>(thread: &mut Thread, frame_pointer: usize, action: impl FnOnce(&mut Thread) -> R) -> R {
    // SAFETY: the record has no slots, and is popped before the stub returns.
    unsafe {
        thread.push_frame_into_reserve(Frame::new(FrameKind::Compiled, None, thread.free_slots(), 0, frame_pointer));
        let result = action(thread);
        thread.pop_frame();
        result
    }
}

/// # Safety
/// Only the interpreter stub calls this.
#[inline(always)]
pub(super) unsafe fn enter_interpreter(thread: &mut Thread, registers: &mut Registers, frame_pointer: usize) -> Slot {
    // SAFETY: compiled code passes a method, then its arguments, for which the stack's reserve has room.
    unsafe {
        let (method, slots) = (at::<Method>(registers.integers[0] as u32), thread.free_slots());
        beneath_compiled_frames(
            thread,
            frame_pointer,
            #[inline(always)]
            |thread| {
                if let Some((function, plan)) = native::plain_jni_function(method) {
                    return plan.call_from_compiled_code(thread, method, function, registers, slots);
                }
                if method.flags.contains(MethodFlags::SIGNATURE_POLYMORPHIC) && method.name == "linkToNative" {
                    return foreign::call_from_compiled_code(thread, registers, frame_pointer);
                }
                if let Some(plan) = method.known_register_plan() {
                    plan.receive(registers, slots.cast());
                } else {
                    method.plan_registers();
                    let mut incoming = Incoming::new(registers, frame_pointer);
                    // The method itself.
                    incoming.next(Kind::Int);
                    for (index, kind) in slot_indices(method.argument_kinds()) {
                        slots.add(index).write(Slot(incoming.next(kind)));
                    }
                }
                super::invoke(thread, method, slots)
            },
        )
    }
}

/// # Safety
/// Only the runtime stub calls this, with the operands that the service documents.
#[inline(always)]
pub(super) unsafe fn serve(service: Service, a: Slot, b: Slot, thread: &mut Thread, frame_pointer: usize) {
    // SAFETY: the caller's contract.
    let answer = beneath_compiled_frames(thread, frame_pointer, |thread| unsafe {
        answer(thread, service, a, b, frame_pointer)
    });
    thread.result.set(answer.unwrap_or_default());
}

/// # Safety
/// As for [`serve`].
#[inline(always)]
unsafe fn answer(thread: &mut Thread, service: Service, a: Slot, b: Slot, frame_pointer: usize) -> Throws<Slot> {
    // SAFETY: each service reads its operands as what the caller's contract says they are.
    let (class, method, object, frame) = unsafe {
        (
            |slot: Slot| at::<Class>(slot.0 as u32),
            |slot: Slot| at::<Method>(slot.0 as u32),
            |slot: Slot| slot.reference().unwrap_unchecked(),
            || CompiledFrame::calling(frame_pointer).expect("compiled code calls the stub"),
        )
    };
    let truth = |holds: bool| Slot(holds.into());
    Ok(match service {
        Service::Enter | Service::Poll => truth(poll(thread, frame(), service == Service::Enter)?),
        Service::Allocate => {
            let (class, length) = (class(a), b.0 as u32);
            let bytes =
                class.element_kind().map_or(class.instance_bytes as usize, |kind| array_bytes(kind, length as usize));
            let object =
                if length as usize <= MAX_ARRAY_LENGTH { try_allocate(thread, class, bytes, length) } else { None };
            // SAFETY: the caller's contract. Finding the frame's site too would take most of the time of a new TLAB.
            let code = unsafe { CompiledFrame::code_calling(frame_pointer) }.expect("compiled code calls the stub");
            Slot::from_reference(object.filter(|_| !code.is_stale()))
        }
        Service::Instantiate => Slot::from_reference(super::instantiate(thread, class(a))?),
        Service::NewArray => Slot::from_reference(allocation::new_array(thread, class(a), b.int())?),
        Service::NewMultiArray => {
            let count = b.0 as *const i32;
            // SAFETY: the caller's contract.
            let lengths = unsafe { std::slice::from_raw_parts(count.add(1), count.read() as usize) };
            Slot::from_reference(allocation::new_multi_array(thread, class(a), lengths)?)
        }
        Service::Initialize => truth(linking::initialize(thread, class(a)).is_ok()),
        Service::IsSubtype => truth(dispatch::is_subtype(class(a), class(b))),
        Service::Select => Slot(lookup::select(class(a), method(b)).map_or(0, address_of).into()),
        Service::SelectOrThrow => Slot(
            address_of(lookup::select(class(a), method(b)).map_err(|failure| thread.throw_failure(failure))?).into(),
        ),
        // SAFETY: the top record is for the code that asks, and nothing here has a destructor.
        Service::Lock => truth(monitor::has_room(thread) && unsafe { enter_monitor(thread, object(a)) }.is_ok()),
        Service::Unlock => truth(monitor::try_exit(thread, object(a))),
        Service::HoldsLock => truth(monitor::holds(thread, object(a))),
        Service::ThrowNullPointer => return Err(errors::null_pointer(thread)),
        Service::ThrowDivisionByZero => return Err(errors::division_by_zero(thread)),
        Service::ThrowIndexOutOfBounds => return Err(errors::index_out_of_bounds(thread, a.int(), b.int())),
        Service::ThrowClassCast => {
            return Err(errors::class_cast(thread, object(a).class(), class(b)));
        }
        Service::ThrowArrayStore => return Err(errors::array_store(thread, object(a).class())),
        Service::Deoptimize => deoptimize(thread, frame()),
    })
}

/// Serves the thread's requests, and returns whether the frame may go on in its code.
fn poll(thread: &mut Thread, frame: CompiledFrame, is_entry: bool) -> Throws<bool> {
    if is_entry {
        thread.check_native_stack()?;
        thread.report_fault()?;
    }
    let exits = !is_entry
        && thread.must_stop()
        && schedule::current().is_some_and(|schedule| schedule.exits_when_stopped(frame.code.method));
    thread.poll();
    if thread.take_request(Request::Sample) {
        sampling::count(thread, frame.code);
        // The time before an entry is as likely to have been the caller's.
        if let Some(caller) = frame.caller().filter(|caller| is_entry && !std::ptr::eq(caller.code, frame.code)) {
            sampling::count(thread, caller.code);
        }
    }
    thread.reset_tripwire();
    if schedule::current().is_some_and(|schedule| schedule.at_poll(thread)) {
        sampling::replace(thread, frame.code);
    }
    Ok(!exits && !frame.code.is_stale() && !thread.is_asked_to(Request::ReportFault))
}
