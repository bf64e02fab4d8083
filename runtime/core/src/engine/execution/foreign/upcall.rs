//! C functions that call a method handle.
//!
//! Each is a few instructions in the code cache, which load the address of its [`Upcall`] and jump to the upcall stub.

use std::collections::BTreeMap;

use brolga_classfile::Kind;
use parking_lot::Mutex;

use super::{Argument, MAX_RESULTS, Place, Signature};
use crate::engine::execution::stubs::Runtime;
use crate::engine::execution::{self, method_handle};
use crate::engine::vm::vm;
use crate::layout::method_area::OwnedRoot;
use crate::layout::method_area::code_cache::CodeBlock;
use crate::platform::arch::{self, Incoming, Registers};
use crate::platform::console::fatal;
use crate::{Carrier, Object, Reference, Slot, Thread};

pub(crate) struct Upcall {
    handle: OwnedRoot,
    signature: Signature,
}

/// By the address of the code. That comes first, so that it is freed before what it points to.
static UPCALLS: Mutex<BTreeMap<usize, (CodeBlock, Box<Upcall>)>> = Mutex::new(BTreeMap::new());

/// Returns the function's address, or `None` if the code cache is full.
///
/// # Safety
/// The handle takes the signature's arguments, which are primitives, and gives its single result if it has one.
pub unsafe fn add_upcall(handle: Object, signature: Signature) -> Option<usize> {
    let upcall = Box::new(Upcall { handle: OwnedRoot::global(handle), signature });
    let code = CodeBlock::new(&mut arch::jump_to_upcall::<Runtime>(&raw const *upcall as usize), |_, _| ())?;
    let address = code.range().start;
    UPCALLS.lock().insert(address, (code, upcall));
    Some(address)
}

/// Returns whether there was such a function. A call that has reached its handle may still be running.
pub fn remove_upcall(address: usize) -> bool {
    let removed = UPCALLS.lock().remove(&address);
    removed.is_some()
}

/// Leaves the result in `registers`.
///
/// # Safety
/// Only the upcall stub calls this, for a function that has not been removed.
#[inline(always)]
pub(crate) unsafe fn enter_upcall(upcall: *const Upcall, registers: &mut Registers, frame_pointer: usize) {
    let thread = Carrier::current().or_else(|| vm().library.attach_for_upcall());
    let thread = thread.unwrap_or_else(|| fatal("there is no room for the Java thread that an upcall needs"));
    if !thread.is_outside() {
        fatal("a critical function has made an upcall");
    }
    let mut buffer = [Slot::default(); 2 * MAX_RESULTS];
    // SAFETY: the caller's contract. The handle may remove the function, so the results are copied first.
    let (results, value) = unsafe {
        let (results, incoming) = ((*upcall).signature.results, Incoming::new(registers, frame_pointer));
        (
            results,
            thread.inside(|thread| thread.scope(|thread| run_handle(thread, upcall, &incoming, buffer.as_mut_ptr()))),
        )
    };
    match results.single() {
        Some(location) => registers.set(location, value.0),
        None => results.in_buffer().for_each(|(location, index)| registers.set(location, buffer[index].0)),
    }
}

/// # Safety
/// As for [`enter_upcall`], and `buffer` has room for any results.
#[inline(always)]
unsafe fn run_handle(thread: &mut Thread, upcall: *const Upcall, incoming: &Incoming, buffer: *mut Slot) -> Slot {
    // C code that also uses JNI may have left an exception pending.
    let earlier = thread.handle_of(thread.clear_exception());
    // SAFETY: the caller's contract, and that of `add_upcall`. The stack's reserve has room for any method's arguments.
    let result = unsafe {
        let (handle, slots) = ((*upcall).handle.get(thread).expect("an upcall has a handle"), thread.free_slots());
        let target = method_handle::basic_target(handle);
        slots.write(Slot::from_reference(handle));
        let mut next = slots.add(Kind::Reference.slots());
        for &Argument { kind, place } in &(*upcall).signature.arguments {
            next.write(Slot(if let Place::At(location) = place { incoming.at(location) } else { buffer as u64 }));
            next = next.add(kind.slots());
        }
        thread.foreign_call(|thread| execution::invoke(thread, target, slots))
    };
    // The library ends the process for what the program throws. This is what it has had no room to catch.
    if let Some(exception) = thread.pending_exception() {
        fatal(format_args!("an upcall has thrown {}, which C code cannot catch", exception.class()));
    }
    if let Some(exception) = earlier {
        thread.throw_object(exception);
    }
    result
}
