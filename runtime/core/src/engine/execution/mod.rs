//! Method invocation (JVMS §2.6.4 and §2.6.5): from Rust into Java, and between the tiers.

mod boxes;
mod compile_log;
mod compile_queue;
pub mod continuation;
mod creation;
mod deoptimization;
pub mod foreign;
pub mod installed_code;
pub mod intrinsics;
mod jni_call;
pub mod method_handle;
mod native;
pub mod promotion;
pub(crate) mod sampling;
pub mod services;
pub mod sharing;
pub(crate) mod stubs;
pub mod tiering;
mod value;
pub mod watchers;

use std::sync::atomic::Ordering;

pub use crate::layout::method_area::code_cache::Resume;
pub use crate::thread::schedule;
pub use boxes::{boxed, least_cached, unboxed};
use brolga_classfile::Kind;
pub use compile_queue::survive_panic;
pub use creation::{array_from, clone, instantiate, make_finalizable};
pub use deoptimization::FrameState;
pub use native::{Arguments, Builtin, Native, bind_native, invoke_native, is_bound, unbind_native};
pub use value::Value;

use crate::engine::errors;
use crate::engine::linking::{self, lookup};
use crate::engine::vm::vm;
use crate::layout::method_area::{address_of, slot_indices};
use crate::platform::arch::{Location, Registers};
use crate::platform::memory::widen;
use crate::{Class, Handle, Method, Reference, Slot, Thread, Throws};

/// Runs a method in whichever way it runs now. The result is raw, and means nothing if an exception is pending.
///
/// # Safety
/// `arguments` holds the method's arguments, and the VM stack is free from there on. The callee takes them over:
/// the caller's frame must not report them to the collector.
#[inline]
pub unsafe fn invoke(thread: &mut Thread, method: &'static Method, arguments: *mut Slot) -> Slot {
    // SAFETY: the caller's contract.
    unsafe {
        if method.is_compiled() {
            invoke_compiled(thread, method, arguments)
        } else if method.runs_natively() {
            invoke_native(thread, method, arguments)
        } else if method.is_abstract() {
            thread.throw(errors::ABSTRACT_METHOD, format_args!("'{}'", method.signature()));
            Slot::default()
        } else if thread.check_native_stack().is_ok() {
            vm().interpreter.execute(thread, method, arguments)
        } else {
            Slot::default()
        }
    }
}

/// Calls through the entry cell.
///
/// # Safety
/// `arguments` holds the method's arguments, on the VM stack.
#[inline(always)]
pub unsafe fn invoke_compiled(thread: &mut Thread, method: &'static Method, arguments: *mut Slot) -> Slot {
    let entry = widen(method.entry.load(Ordering::Acquire));
    // SAFETY: whatever the cell leads to takes the method, then its arguments. The stack's reserve can be read.
    unsafe {
        match method.known_register_plan() {
            Some(plan) => {
                let loaded = plan.load(|slot| arguments.add(slot).read().0);
                Slot(loaded.call(thread.address(), entry, address_of(method) as usize, method.result))
            }
            None => invoke_unplanned(thread, method, arguments),
        }
    }
}

/// # Safety
/// As for [`invoke_compiled`].
#[inline(never)]
unsafe fn invoke_unplanned(thread: &mut Thread, method: &'static Method, arguments: *mut Slot) -> Slot {
    method.plan_registers();
    let (mut registers, mut words) = (Registers::default(), 0);
    registers.integers[0] = address_of(method).into();
    let locations = Location::usual([Kind::Int].into_iter().chain(method.argument_kinds())).skip(1);
    // The arguments for the stack move down within their own slots. A continuation that yields would leak any other buffer.
    // SAFETY: the caller's contract. Whatever the cell leads to takes the method, then its arguments.
    unsafe {
        for ((index, _), location) in slot_indices(method.argument_kinds()).zip(locations) {
            let value = arguments.add(index).read();
            if let Location::Stack(_) = location {
                arguments.add(words).write(value);
                words += 1;
            } else {
                registers.set(location, value.0);
            }
        }
        let stack = std::ptr::slice_from_raw_parts(arguments.cast(), words);
        Slot(registers.call(thread.address(), widen(method.entry.load(Ordering::Acquire)), stack, method.result))
    }
}

/// Calls exactly this method, with `this` first among the arguments. Its class is initialised or being initialised.
pub fn call(thread: &mut Thread, method: &'static Method, arguments: &[Value]) -> Throws<Value> {
    let kinds = method.argument_kinds().map(Kind::widened);
    assert!(kinds.clone().eq(arguments.iter().map(Value::kind)), "wrong arguments for {method}");
    let slots = thread.free_slots();
    // SAFETY: the stack's reserve has room for any method's arguments, and their kinds were just checked.
    unsafe {
        for ((index, _), value) in slot_indices(kinds).zip(arguments) {
            slots.add(index).write(value.to_slot());
        }
        let result = thread.foreign_call(|thread| invoke(thread, method, slots));
        thread.check().map(|()| Value::from_slot(thread, method.result, result))
    }
}

/// Calls the method that the receiver, which is the first argument, selects.
pub fn call_selected(thread: &mut Thread, resolved: &'static Method, arguments: &[Value]) -> Throws<Value> {
    let receiver = arguments[0].reference().ok_or_else(|| errors::null_pointer(thread))?;
    let selected = lookup::select(receiver.class(), resolved).map_err(|failure| thread.throw_failure(failure))?;
    call(thread, selected, arguments)
}

/// A method of the class or of one of its supertypes, or `NoSuchMethodError`.
pub fn method_of(thread: &mut Thread, class: &'static Class, name: &str, descriptor: &str) -> Throws<&'static Method> {
    linking::lookup::method(class, name.into(), descriptor.into()).map_err(|failure| thread.throw_failure(failure))
}

/// Initialises one of the boot loader's classes, and calls a static method of it.
pub fn call_static(
    thread: &mut Thread,
    class: &str,
    name: &str,
    descriptor: &str,
    arguments: &[Value],
) -> Throws<Value> {
    let class = linking::boot_class(thread, class)?;
    linking::initialize(thread, class)?;
    let method = method_of(thread, class, name, descriptor)?;
    call(thread, method, arguments)
}

pub fn call_virtual(
    thread: &mut Thread,
    receiver: Handle,
    name: &str,
    descriptor: &str,
    arguments: &[Value],
) -> Throws<Value> {
    let method = method_of(thread, receiver.class(), name, descriptor)?;
    call(thread, method, &[&[receiver.into()], arguments].concat())
}

/// `new`, and the constructor with that descriptor.
pub fn construct(thread: &mut Thread, class: &'static Class, descriptor: &str, arguments: &[Value]) -> Throws<Handle> {
    let object = instantiate(thread, class)?.handle();
    call_virtual(thread, object, "<init>", descriptor, arguments).map(|_| object)
}
