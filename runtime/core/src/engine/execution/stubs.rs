//! Joins the architecture's stubs to the functions that they lead to.

use std::io;

use super::foreign::{self, transition};
use super::services::{self, Service};
use crate::layout::method_area::code_cache::CodeBlock;
use crate::platform::arch::{self, Entries, Registers};
use crate::{Slot, Thread};

pub(super) struct Runtime;

impl Entries for Runtime {
    unsafe extern "C" fn enter_interpreter(thread: usize, registers: &mut Registers, frame_pointer: usize) -> u64 {
        // SAFETY: the trait's contract.
        unsafe { services::enter_interpreter(Thread::at(thread), registers, frame_pointer) }.0
    }

    unsafe extern "C" fn serve(service: u32, a: u64, b: u64, thread: usize, frame_pointer: usize) {
        // SAFETY: the trait's contract. Compiled code passes a service's number.
        unsafe {
            let service = std::mem::transmute::<u32, Service>(service);
            services::serve(service, Slot(a), Slot(b), Thread::at(thread), frame_pointer);
        }
    }

    unsafe extern "C" fn enter_upcall(upcall: usize, registers: &mut Registers, frame_pointer: usize) {
        // SAFETY: the trait's contract.
        unsafe { foreign::enter_upcall(upcall as *const _, registers, frame_pointer) }
    }

    unsafe extern "C" fn leave_for_c(thread: usize, transition: usize) {
        // SAFETY: the trait's contract.
        unsafe { transition::leave_for_c(Thread::at(thread), transition as *mut _) }
    }
}

/// Starts the empty code cache with the jumps at `INTERPRETER_ENTRY` and `RUNTIME_ENTRY`.
pub(crate) fn install() -> io::Result<()> {
    for stub in [arch::interpreter_stub::<Runtime>, arch::runtime_stub::<Runtime>] {
        let jump = CodeBlock::new(&mut arch::jump_to(stub as usize), |_, _| ());
        std::mem::forget(jump.ok_or_else(|| io::Error::other("cannot write to the code cache"))?);
    }
    Ok(())
}
