//! Calls to methods that are implemented in Rust or C.

use std::sync::atomic::Ordering;

use brolga_classfile::Kind;
use parking_lot::Mutex;

use super::{intrinsics, slot_indices};
use crate::arch::Outgoing;
use crate::thread::{Frame, FrameKind, monitor};
use crate::vm::vm;
use crate::{Handle, Method, Slot, Thread, Throws, errors};

/// A native method of the VM's own. It runs inside the VM, in a frame and a handle scope of its own.
pub type Builtin = fn(&Thread, Arguments) -> Throws<Slot>;

#[derive(Clone, Copy)]
pub enum Native {
    Builtin(Builtin),
    /// The address of a JNI function.
    Jni(usize),
}

/// A native frame's slots, `this` first. A `long` or `double` takes two.
#[derive(Clone, Copy)]
pub struct Arguments(*mut Slot);

impl Arguments {
    /// # Safety
    /// The method has that many argument slots.
    #[inline(always)]
    pub unsafe fn slot(self, index: usize) -> Slot {
        // SAFETY: the caller's contract.
        unsafe { self.0.add(index).read() }
    }

    /// # Safety
    /// The argument in that slot is a reference.
    #[inline(always)]
    pub unsafe fn handle(self, index: usize) -> Option<Handle> {
        // SAFETY: the collector updates a native frame's reference arguments.
        unsafe { Handle::of_cell(self.0.add(index).cast()) }
    }
}

/// Methods name their implementation by its index here, since the method area holds no function pointers.
static BOUND: boxcar::Vec<Native> = boxcar::Vec::new();

/// Gives a native method its implementation, as `RegisterNatives` does.
pub fn bind_native(method: &Method, native: Native) {
    static INDICES: Mutex<std::collections::BTreeMap<usize, u32>> = Mutex::new(std::collections::BTreeMap::new());
    let address = match native {
        Native::Builtin(function) => function as usize,
        Native::Jni(address) => address,
    };
    let index = *INDICES.lock().entry(address).or_insert_with(|| BOUND.push(native) as u32);
    method.native.store(index + 1, Ordering::Release);
}

pub fn is_bound(method: &Method) -> bool {
    method.native.load(Ordering::Relaxed) != 0
}

pub fn unbind_native(method: &Method) {
    method.native.store(0, Ordering::Release);
}

/// [`super::invoke`] for a method that [runs natively](Method::runs_natively).
///
/// # Safety
/// As for [`super::invoke`].
#[inline(never)]
pub unsafe fn invoke_native(thread: &Thread, method: &'static Method, slots: *mut Slot) -> Slot {
    // SAFETY: the caller's contract.
    unsafe { invoke(thread, method, slots) }.unwrap_or_default()
}

/// # Safety
/// As for [`super::invoke`].
#[inline(always)]
unsafe fn invoke(thread: &Thread, method: &'static Method, slots: *mut Slot) -> Throws<Slot> {
    let arguments = Arguments(slots);
    // SAFETY: the caller's contract.
    if let Some(result) = intrinsics::of(method).and_then(|intrinsic| unsafe { intrinsic.call(slots) }) {
        return Ok(result);
    }
    thread.check_native_stack()?;
    // SAFETY: the caller's contract.
    if !unsafe { thread.push_frame(Frame::new(FrameKind::Native, Some(method), slots, method.argument_slots, 0)) } {
        return Err(errors::stack_overflow(thread));
    }
    let result = thread.scope(|| run(thread, method, arguments));
    // SAFETY: pushed above.
    unsafe { thread.pop_frame() };
    result
}

#[inline]
fn run(thread: &Thread, method: &'static Method, arguments: Arguments) -> Throws<Slot> {
    let native = match BOUND.get((method.native.load(Ordering::Acquire) as usize).wrapping_sub(1)) {
        Some(&native) => native,
        None => vm().library.link_native(thread, method).inspect(|&native| bind_native(method, native))?,
    };
    let subject = || match method.is_static() {
        true => thread.handle(method.class().mirror()),
        // SAFETY: an instance method's first argument is `this`.
        false => unsafe { arguments.handle(0) }.expect("a receiver"),
    };
    let call = || match native {
        Native::Builtin(function) => function(thread, arguments),
        Native::Jni(function) => call_jni(thread, method, function, subject(), arguments),
    };
    if method.is_synchronized() { monitor::synchronized(thread, subject(), call) } else { call() }
}

#[inline(never)]
fn call_jni(
    thread: &Thread,
    method: &'static Method,
    function: usize,
    subject: Handle,
    arguments: Arguments,
) -> Throws<Slot> {
    let jobject = |handle: Option<Handle>| Slot(handle.map_or(0, |handle| handle.cell() as u64));
    let mut call = Outgoing::default();
    call.push(Kind::Long, Slot(thread.address() as u64));
    call.push(Kind::Long, jobject(Some(subject)));
    for (index, kind) in slot_indices(method.argument_kinds()).skip(usize::from(!method.is_static())) {
        // SAFETY: the slots are read by their kinds.
        call.push(kind, unsafe {
            if kind == Kind::Reference { jobject(arguments.handle(index)) } else { arguments.slot(index) }
        });
    }
    // SAFETY: JNI's contract with the library that supplied the function.
    let result = thread.outside(|| unsafe { call.call(thread, function, method.result) });
    thread.check()?;
    Ok(match method.result {
        // SAFETY: every kind of `jobject` points at a root, give or take a tag in its low bits.
        Kind::Reference => Slot::from_reference(unsafe { Handle::of_cell((result.0 & !7) as *const _) }),
        kind => result.narrowed(kind),
    })
}
