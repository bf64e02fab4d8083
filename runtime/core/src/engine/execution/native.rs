//! Calls to methods that are implemented in Rust or C.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use parking_lot::Mutex;

use super::intrinsics;
use super::jni_call::{JniFunction, JniPlan};
use crate::engine::vm::vm;
use crate::layout::object::freeze;
use crate::thread::{Frame, FrameKind, monitor};
use crate::{Handle, Method, Slot, Thread, Throws};

/// A native method of the VM's own. It runs inside the VM, in a frame and a handle scope of its own.
pub type Builtin = fn(&mut Thread, Arguments) -> Throws<Slot>;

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

/// An implementation, ready to be called.
#[derive(Clone, Copy)]
enum Bound {
    Builtin(Builtin),
    Jni(JniFunction),
}

/// Methods name their implementation by its index here, since the method area holds no function pointers.
static BOUND: boxcar::Vec<Bound> = boxcar::Vec::new();

/// Gives a native method its implementation, as `RegisterNatives` does.
///
/// # Safety
/// `address` is that of a JNI function with the method's parameters and result.
pub unsafe fn bind_native(method: &Method, address: usize) {
    bind(method, Native::Jni(address));
}

fn bind(method: &Method, native: Native) -> &'static Bound {
    static INDICES: Mutex<BTreeMap<(usize, Option<JniPlan>), usize>> = Mutex::new(BTreeMap::new());
    let (key, bound) = match native {
        Native::Builtin(function) => ((function as usize, None), Bound::Builtin(function)),
        Native::Jni(address) => {
            let plan = JniPlan::new(method);
            ((address, plan), Bound::Jni(JniFunction { address, plan }))
        }
    };
    let index = *INDICES.lock().entry(key).or_insert_with(|| BOUND.push(bound));
    method.native.store(index as u32 + 1, Ordering::Release);
    &BOUND[index]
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
pub unsafe fn invoke_native(thread: &mut Thread, method: &'static Method, slots: *mut Slot) -> Slot {
    // SAFETY: the caller's contract.
    unsafe { invoke(thread, method, slots) }.unwrap_or_default()
}

/// # Safety
/// As for [`super::invoke`].
#[inline(always)]
unsafe fn invoke(thread: &mut Thread, method: &'static Method, slots: *mut Slot) -> Throws<Slot> {
    // SAFETY: the caller's contract.
    if let Some(result) = intrinsics::of(method).and_then(|intrinsic| unsafe { intrinsic.call(slots) }) {
        return Ok(result);
    }
    // SAFETY: the caller's contract.
    unsafe { in_frame(thread, method, slots, |thread| run(thread, method, Arguments(slots))) }
}

/// The method's JNI function, if a call needs nothing else, and so can take its arguments straight from the registers.
#[inline(always)]
pub(super) fn plain_jni_function(method: &Method) -> Option<(usize, JniPlan)> {
    match bound(method)? {
        &Bound::Jni(JniFunction { address, plan }) if !method.is_synchronized() && method.intrinsic == 0 => {
            Some((address, plan?))
        }
        _ => None,
    }
}

#[inline(always)]
fn bound(method: &Method) -> Option<&'static Bound> {
    BOUND.get((method.native.load(Ordering::Acquire) as usize).checked_sub(1)?)
}

/// Runs a native method's implementation in the method's frame.
///
/// # Safety
/// As for [`super::invoke`], but only the references among the arguments need be in their slots.
#[inline(always)]
pub(super) unsafe fn in_frame(
    thread: &mut Thread,
    method: &'static Method,
    slots: *mut Slot,
    implementation: impl FnOnce(&mut Thread) -> Throws<Slot>,
) -> Throws<Slot> {
    thread.check_native_stack()?;
    // SAFETY: the caller's contract.
    unsafe { thread.push_frame(Frame::new(FrameKind::Native, Some(method), slots, method.argument_slots, 0)) }?;
    let result = thread.scope(
        #[inline(always)]
        |thread| {
            thread.serve_requests()?;
            let result = implementation(thread)?;
            thread.report_fault().map(|()| result)
        },
    );
    // Native code fills objects in without their constructors.
    freeze();
    // SAFETY: pushed above.
    unsafe { thread.pop_frame() };
    result
}

#[inline(always)]
fn run(thread: &mut Thread, method: &'static Method, arguments: Arguments) -> Throws<Slot> {
    let bound = match bound(method) {
        Some(bound) => bound,
        None => bind(method, vm().library.link_native(thread, method)?),
    };
    if method.is_synchronized() {
        run_locked(thread, method, bound, arguments)
    } else {
        bound.call(thread, method, arguments)
    }
}

#[inline(never)]
fn run_locked(thread: &mut Thread, method: &'static Method, bound: &Bound, arguments: Arguments) -> Throws<Slot> {
    let subject = match method.is_static() {
        true => thread.handle(method.class().mirror(thread)),
        // SAFETY: an instance method's first argument is `this`.
        false => unsafe { arguments.handle(0) }.expect("a receiver"),
    };
    monitor::synchronized(thread, subject, |thread| bound.call(thread, method, arguments))
}

impl Bound {
    #[inline(always)]
    fn call(&self, thread: &mut Thread, method: &'static Method, arguments: Arguments) -> Throws<Slot> {
        match self {
            Bound::Builtin(function) => function(thread, arguments),
            // SAFETY: the function is bound to this method, whose frame is the top one.
            Bound::Jni(function) => unsafe { function.call(thread, method, arguments.0) },
        }
    }
}
