//! `MethodHandle.linkToNative`, which calls a C function. Its last operand is a `NativeEntryPoint`, which holds a [`Downcall`].

use std::sync::OnceLock;

use brolga_classfile::Kind;

use super::{Argument, Location, Place, Signature};
use crate::platform::arch::{Incoming, Outgoing, Registers};
use crate::thread::single_thread;
use crate::{Class, Field, Reference, Slot, Thread, Throws};

/// The field of `NativeEntryPoint` that has what [`Downcall::into_bits`] gave.
pub fn entry_point_field(class: &'static Class) -> &'static Field {
    class.field_named("downcallStubAddress").expect("the library has linked a function")
}

/// How compiled code can make a downcall. It calls the function itself if that takes Java's operands in their order, as
/// primitives in the usual places, and has its result in one register.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Route {
    /// Any other goes through the interpreter stub: it is variadic, or has a struct in several places.
    General,
    /// The operands are the function's address and its arguments, and there is a [`super::transition`].
    Plain,
    /// The same, with the address for `errno` as the second operand.
    Capturing,
    /// As `Plain`, without the transition.
    Critical,
}

/// The low bits of a [`Downcall`]'s address, which have its route.
const ROUTE_MASK: i64 = 3;

impl Route {
    /// Of what [`Downcall::into_bits`] gave.
    pub fn of_bits(bits: i64) -> Route {
        [Route::General, Route::Plain, Route::Capturing, Route::Critical][(bits & ROUTE_MASK) as usize]
    }
}

pub struct Downcall {
    signature: Signature,
    /// Whether the thread stays inside the VM. Such a function must be brief, and makes no upcall. In return, it may be
    /// given addresses within arrays, since nothing moves meanwhile.
    is_critical: bool,
}

impl Downcall {
    /// `None` unless the signature has one target, and only a critical one has references.
    pub fn new(signature: Signature, is_critical: bool) -> Option<Downcall> {
        let arguments = &signature.arguments;
        let has_target = arguments.iter().filter(|argument| argument.place == Place::Target).count() == 1;
        let has_references = arguments.iter().any(|argument| argument.kind == Kind::Reference);
        // C code may share memory with another process, or with threads of its own.
        single_thread::forbid();
        (has_target && (is_critical || !has_references)).then_some(Downcall { signature, is_critical })
    }

    fn route(&self) -> Route {
        let places = Vec::from_iter(self.signature.arguments.iter().map(|argument| argument.place));
        let (route, first) = match (&places[..], self.is_critical) {
            ([Place::Target, Place::CapturedState, ..], false) => (Route::Capturing, 2),
            ([Place::Target, ..], false) => (Route::Plain, 1),
            ([Place::Target, ..], true) => (Route::Critical, 1),
            _ => return Route::General,
        };
        let usual = Location::usual(self.signature.arguments[first..].iter().map(|argument| argument.kind));
        if usual.map(Place::At).eq(places[first..].iter().copied()) { route } else { Route::General }
    }

    /// What the library keeps, until it passes that to [`Self::free`].
    pub fn into_bits(self) -> i64 {
        self.route() as i64 | Box::into_raw(Box::new(self)) as i64
    }

    fn from_bits(bits: i64) -> *mut Downcall {
        (bits & !ROUTE_MASK) as *mut Downcall
    }

    /// # Safety
    /// The bits are from [`Self::into_bits`], and their entry point is unreachable.
    pub unsafe fn free(bits: i64) {
        // SAFETY: the caller's contract.
        drop(unsafe { Box::from_raw(Downcall::from_bits(bits)) });
    }
}

/// # Safety
/// `slots` has the operands of a call of `linkToNative`, of which `entry_point` is the last. The thread's frames can be walked.
pub unsafe fn call_from_interpreter(
    thread: &mut Thread,
    entry_point: impl Reference,
    mut slots: *const Slot,
) -> Throws<Slot> {
    // SAFETY: the caller's contract.
    unsafe {
        call(thread, entry_point, |kind| {
            slots = slots.add(kind.slots());
            slots.sub(kind.slots()).read()
        })
    }
}

/// Compiled code passes the method, then the entry point, and then the other operands.
///
/// # Safety
/// The registers and the frame pointer are those of the interpreter stub, in such a call.
#[inline(never)]
pub(crate) unsafe fn call_from_compiled_code(
    thread: &mut Thread,
    registers: &mut Registers,
    frame_pointer: usize,
) -> Slot {
    // SAFETY: the caller's contract.
    unsafe {
        let mut incoming = Incoming::new(registers, frame_pointer);
        incoming.next(Kind::Int);
        let entry_point = Slot(incoming.next(Kind::Reference)).reference().expect("a handle has an entry point");
        call(thread, entry_point, |kind| Slot(incoming.next(kind))).unwrap_or_default()
    }
}

/// # Safety
/// `next_operand` gives the operands that fit the entry point, and the function that they name fits its signature.
#[inline(always)]
unsafe fn call(
    thread: &mut Thread,
    entry_point: impl Reference,
    mut next_operand: impl FnMut(Kind) -> Slot,
) -> Throws<Slot> {
    static FIELD: OnceLock<&'static Field> = OnceLock::new();
    thread.check_native_stack()?;
    let bits = entry_point.get(FIELD.get_or_init(|| entry_point_field(entry_point.class())));
    // SAFETY: it is freed only after a collection has found the entry point unreachable, and is not used past a safepoint.
    let &Downcall { signature: Signature { ref arguments, results }, is_critical } =
        unsafe { &*Downcall::from_bits(bits) };

    let mut outgoing = Outgoing::default();
    let (mut target, mut buffer, mut errno) = (0, std::ptr::null_mut::<Slot>(), std::ptr::null_mut::<i32>());
    for &Argument { kind, place } in arguments {
        let mut value = next_operand(kind);
        if kind == Kind::Reference {
            value = Slot(value.0.wrapping_add(next_operand(Kind::Long).0));
        }
        match place {
            Place::At(location) => outgoing.put(location, value.0),
            Place::Target => target = value.0 as usize,
            Place::ReturnBuffer => buffer = value.0 as *mut Slot,
            Place::CapturedState => errno = value.0 as *mut i32,
        }
    }

    let address = thread.address();
    // SAFETY: the caller's contract. The library has checked that the state's segment is large enough.
    let mut run = || unsafe {
        outgoing.call(address, target, Kind::Void);
        super::capture_errno(errno);
    };
    if is_critical {
        run();
    } else {
        // The function may use JNI too.
        thread.scope(|thread| thread.call_outside(run));
    }

    if !buffer.is_null() {
        for (location, index) in results.in_buffer() {
            // SAFETY: the library has made the buffer for these registers.
            unsafe { buffer.add(index).write_unaligned(Slot(outgoing.result_in(location))) };
        }
    }
    thread.check()?;
    Ok(results.single().map_or(Slot::default(), |location| Slot(outgoing.result_in(location))))
}
