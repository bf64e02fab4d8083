//! Shortens the ways through blocks that the other rewrites have left with nothing but a jump. A core takes at most one or two
//! jumps in a cycle, and predicts from the last few that it has taken, so each one counts in a short loop.

use iced_x86::FlowControl::{ConditionalBranch, UnconditionalBranch};

use super::code::Code;

/// How many jumps are followed from one, which also ends a cycle of them.
const MAX_HOPS: usize = 4;

pub fn shorten(code: &mut Code) {
    for index in 0..code.lines.len() {
        thread_jump(code, index);
    }
    code.mark_targets();
    for index in 0..code.lines.len() {
        invert_branch(code, index);
    }
    for index in (0..code.lines.len()).rev() {
        drop_jump(code, index);
    }
}

/// The first instruction at this line or after it.
fn instruction_from(code: &Code, index: usize) -> usize {
    (index..code.lines.len()).find(|&at| !code.lines[at].item.is_nothing()).unwrap_or(index)
}

/// `jne a; …; a: jmp b` → `jne b`. A jump back is left alone, so that a loop keeps the one end by which it is aligned.
fn thread_jump(code: &mut Code, index: usize) {
    if !matches!(code.lines[index].item.flow(), ConditionalBranch | UnconditionalBranch) {
        return;
    }
    for _ in 0..MAX_HOPS {
        let next = instruction_from(code, code.lines[index].targets[0]);
        if code.lines[next].item.flow() != UnconditionalBranch || code.lines[next].targets[0] <= next {
            return;
        }
        fired!("peephole/jump to a jump");
        code.lines[index].targets[0] = code.lines[next].targets[0];
    }
}

/// `je a; jmp b; a:` → `jne b`.
fn invert_branch(code: &mut Code, index: usize) {
    if code.lines[index].item.flow() != ConditionalBranch {
        return;
    }
    let Some(jump) = code.run_after(index).next() else { return };
    let skips_jump = instruction_from(code, code.lines[index].targets[0]) == instruction_from(code, jump + 1);
    if code.lines[jump].item.flow() != UnconditionalBranch || !skips_jump {
        return;
    }
    fired!("peephole/branch around a jump");
    code.lines[index].item.instruction.negate_condition_code();
    code.lines[index].targets[0] = code.lines[jump].targets[0];
    code.remove(jump);
}

/// Removes a jump to the next instruction, or one that nothing reaches any more.
fn drop_jump(code: &mut Code, index: usize) {
    let line = &code.lines[index];
    if line.item.flow() != UnconditionalBranch {
        return;
    }
    let target = line.targets[0];
    if target > index && instruction_from(code, index + 1) == instruction_from(code, target) {
        fired!("peephole/jump to the next instruction");
        code.remove(index);
    } else if !is_reached(code, index) {
        fired!("peephole/jump that is not reached");
        code.remove(index);
    }
}

fn is_reached(code: &Code, index: usize) -> bool {
    for at in (1..=index).rev() {
        if code.lines[at].is_target {
            return true;
        }
        if !code.lines[at - 1].item.is_nothing() {
            return code.lines[at - 1].falls_through();
        }
    }
    true
}
