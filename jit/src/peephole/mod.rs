//! Tightens the x86-64 code that Cranelift has made, where Cranelift cannot be told enough.
//!
//! It does not know that the method area's addresses usually fit an immediate, that the thread's register can be a base,
//! or that reading through null faults. It also extends every index anew, makes every jump long, and aligns no loop. So:
//!
//! 1. [`code`] decodes the function into *lines*, one for each instruction. Jumps then lead to lines, not to offsets.
//! 2. [`copies`] removes the moves that carry a value round a loop. A line is never added or moved, and a removed one
//!    stays, empty.
//! 3. [`analysis`] finds the registers that are live before each line, and those whose upper halves are clear.
//! 4. [`rules`] replace or remove instructions, and [`jumps`] shortens the ways through the blocks that are left empty.
//! 5. [`null_checks`] lets accesses fault in place of tests for null. It comes last, since it does not keep liveness true.
//! 6. [`layout`] encodes the lines again, and says where each has gone, so that the sites of calls can follow.
//!
//! No rule changes the frame, adds a write to a register, or moves an access to memory past another.

mod analysis;
mod code;
mod copies;
mod item;
mod jumps;
mod layout;
mod null_checks;
mod rules;

use cranelift_codegen::CompiledCode;

use self::code::Code;
use self::layout::Tightened;
use crate::linking::Relocation;
use crate::lowering::Call;

pub fn is_available() -> bool {
    cfg!(target_arch = "x86_64")
}

/// `bytes` are those of `compiled`, with zeroes where the relocations go. Both lists are in the order of their offsets.
pub fn tighten(bytes: &[u8], compiled: &CompiledCode, relocations: &[Relocation], calls: &[Call]) -> Option<Tightened> {
    // No code for it is linked into a build for another machine.
    if !is_available() {
        return None;
    }
    let mut code = Code::decode(bytes, compiled, relocations, calls);
    if copies::is_promising(&code.lines) {
        copies::propagate(&mut code);
    }
    analysis::run(&mut code);
    rules::apply(&mut code);
    jumps::shorten(&mut code);
    null_checks::make_implicit(&mut code);
    Some(layout::lay_out(&code))
}
