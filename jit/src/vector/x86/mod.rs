//! Turns the vector form into AVX2 or AVX-512 code, which Cranelift does not have.
//!
//! A routine follows the platform's calling convention, so it may use every vector register. It leaves the frame pointer
//! and the thread's register alone, where the sampling profiler looks for them. Its frame is aligned for vectors, and
//! holds the scratch memory, then the variables that got no register, then the caller's stack pointer.
//!
//! `allocation` gives each variable a register or a stack slot. `assembler` then expands one instruction of the form
//! after another, with `scalars`, `vectors` and the tables in `instructions`. A few registers are kept out of the
//! allocation, for the operands that have to be loaded first, so no expansion ever needs to spill.

mod allocation;
mod assembler;
mod instructions;
mod scalars;
mod vectors;

use super::form::Program;

/// `None` if the frame would be too large.
pub fn assemble(program: &Program) -> Option<Vec<u8>> {
    // No code for it is linked into a build for another machine.
    if !cfg!(target_arch = "x86_64") {
        return None;
    }
    let allocation = allocation::allocate(program);
    if allocation.frame_bytes > super::MAX_FRAME_BYTES {
        return None;
    }
    Some(assembler::Assembler::run(program, &allocation))
}
