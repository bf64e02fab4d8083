//! Removes a test for null that is followed by an access through the same register.
//!
//! The access faults instead, having done nothing, and the signal's handler sends the thread where the test would have.
//! That is slow, so it is only for a test that deoptimises. Nothing may rely on liveness afterwards.
//!
//! ```text
//! test rdi, rdi
//! je   exit
//! mov  eax, [rdi + 12]      →      mov eax, [rdi + 12]      ; if this faults, go on at `exit`
//! ```
//!
//! The access must be at a constant offset within the null page, and nothing after the jump may read the test's flags. Only
//! moves to registers may come between the jump and the access. They now run before the exit too, so they must not
//! overwrite the pointer or anything that is live at the exit.

use brolga_runtime::memory::NULL_PAGE;
use iced_x86::{Code as Opcode, FlowControl, Mnemonic, Register};

use super::code::Code;
use super::item::{Item, Registers};

pub fn make_implicit(code: &mut Code) {
    for index in 0..code.lines.len() {
        if let Some([jump, access]) = find(code, index) {
            fired!("peephole/implicit null check");
            code.lines[access].if_null = Some(code.lines[jump].targets[0]);
            code.remove(index);
            code.remove(jump);
        }
    }
}

/// The jump and the access that follow a test.
fn find(code: &Code, index: usize) -> Option<[usize; 2]> {
    let test = &code.lines[index];
    if test.item.instruction.mnemonic() != Mnemonic::Test {
        return None;
    }
    let pointer = test.item.register(0).filter(|&register| test.item.register(1) == Some(register))?;
    // The access uses the whole register, so the test must have covered every bit that can be set.
    let is_tested_whole = pointer.is_gpr64() || pointer.is_gpr32() && test.narrow.meets(Registers::of(pointer));
    if !is_tested_whole {
        return None;
    }
    let mut run = code.run_after(index);
    let jump = run.next().filter(|&jump| code.lines[jump].item.instruction.code() == Opcode::Je_rel32_64)?;
    let exit = code.lines[jump].targets[0];
    if code.live_after(jump).meets(Registers::FLAGS) || !leads_to_deoptimization(code, exit) {
        return None;
    }
    // A move on the way does no harm unless the exit needs what it overwrites.
    let kept = code.lines[exit].live | Registers::of(pointer);
    let is_harmless = |item: &Item| {
        let is_move =
            matches!(item.instruction.mnemonic(), Mnemonic::Mov | Mnemonic::Lea) && item.register(0).is_some();
        is_move && !item.effects.accesses_memory && !item.effects.writes.meets(kept)
    };
    let access = run.find(|&at| !is_harmless(&code.lines[at].item))?;
    faults_if_null(&code.lines[access].item, pointer.full_register()).then_some([jump, access])
}

fn faults_if_null(item: &Item, pointer: Register) -> bool {
    let instruction = &item.instruction;
    item.effects.accesses_memory
        && item.flow() == FlowControl::Next
        && (instruction.memory_base(), instruction.memory_index()) == (pointer, Register::None)
        && NULL_PAGE.contains(&(instruction.memory_displacement64() as usize))
}

fn leads_to_deoptimization(code: &Code, mut index: usize) -> bool {
    loop {
        let line = &code.lines[index];
        index = match line.item.flow() {
            FlowControl::Next => index + 1,
            // Only forwards, so that this ends.
            FlowControl::UnconditionalBranch if line.targets[0] > index => line.targets[0],
            _ => return line.deoptimizes,
        };
    }
}
