//! Removes the moves by which the register allocator carries a value away from its place and back, across branches.
//!
//! The allocator splits a value's range at the ends of blocks, and forgets there that the old place still has the value.
//! In a loop with several paths, each path then ends in moves, and so in a jump of its own:
//!
//! ```text
//! head:  …                               head:  …
//!        je   other                             jne  join
//!        mov  r8, r13
//!        jmp  join
//! other: …                       →              …
//!        mov  r8, r13
//! join:  cmp  ecx, edx                   join:  cmp  ecx, edx
//!        jge  out                               jl   head
//!        mov  r13, r8
//!        jmp  head
//! out:   cmp  r10d, r8d                  out:   cmp  r10d, r13d
//! ```
//!
//! This is copy propagation, on the classic analysis of *available copies*:
//!
//! 1. Find, before each line, the register and the slot of the frame that each register is known to equal. The analysis
//!    goes forwards, and keeps what holds on every path.
//! 2. Remove each move whose two places are equal already, and make each instruction that reads a copy read the original.
//!
//! The rules then drop the copies that have no reader left, and [`super::jumps`] the jumps around them. This comes before
//! the [`analysis`](super::analysis) of liveness, which it would not keep true.

use iced_x86::Code::{Mov_r64_rm64, Mov_rm64_r64};
use iced_x86::{FlowControl, OpKind, Register};

use super::analysis::always_live;
use super::code::{Code, Line};
use super::item::{Item, Registers};

const REGISTERS: usize = 16;
const SLOT_BYTES: usize = 8;

/// A move of 64 bits. A slot is an offset from the stack pointer.
#[derive(Clone, Copy)]
enum Move {
    Copy { to: Register, from: Register },
    Load { to: Register, slot: u16 },
    Store { from: Register, slot: u16 },
}

impl Move {
    fn of(item: &Item) -> Option<Move> {
        if !matches!(item.instruction.code(), Mov_r64_rm64 | Mov_rm64_r64) {
            return None;
        }
        let slot = || u16::try_from(item.slot()?).ok();
        match (item.register(0), item.register(1)) {
            // The thread's register is left to the rules, which know its copies to be brief.
            (Some(to), Some(from)) if Registers::list(&[to, from]).meets(always_live()) => None,
            (Some(to), Some(from)) => Some(Move::Copy { to, from }),
            (Some(to), None) => Some(Move::Load { to, slot: slot()? }),
            (None, Some(from)) => Some(Move::Store { from, slot: slot()? }),
            (None, None) => None,
        }
    }
}

/// What each register is known to equal, by its number.
#[derive(Clone, Copy, Default, PartialEq)]
struct Known {
    /// The register that it was copied from.
    original: [Register; REGISTERS],
    slot: [Option<u16>; REGISTERS],
}

impl Known {
    fn makes_needless(&self, step: Move) -> bool {
        match step {
            Move::Copy { to, from } => self.original[to.number()] == from || self.original[from.number()] == to,
            Move::Load { to: register, slot } | Move::Store { from: register, slot } => {
                self.slot[register.number()] == Some(slot)
            }
        }
    }

    fn after(mut self, item: &Item) -> Known {
        let step = Move::of(item);
        if step.is_some_and(|step| self.makes_needless(step)) {
            return self;
        }
        self.forget_registers(item.effects.writes | item.effects.may_write);
        self.forget_slots(item);
        match step {
            Some(Move::Copy { to, from }) => {
                self.original[to.number()] = from;
                self.slot[to.number()] = self.slot[from.number()];
            }
            Some(Move::Load { to: register, slot } | Move::Store { from: register, slot }) => {
                self.slot[register.number()] = Some(slot);
            }
            None => {}
        }
        self
    }

    fn forget_registers(&mut self, written: Registers) {
        for number in 0..REGISTERS {
            if written.meets(Registers::of(Register::RAX + number as u32)) {
                self.original[number] = Register::None;
                self.slot[number] = None;
            } else if self.original[number] != Register::None && written.meets(Registers::of(self.original[number])) {
                self.original[number] = Register::None;
            }
        }
    }

    /// Forgets the slots that the instruction may change. During a call, the collector or the callee may change any.
    fn forget_slots(&mut self, item: &Item) {
        let instruction = &item.instruction;
        let is_call = matches!(item.flow(), FlowControl::Call | FlowControl::IndirectCall);
        let writes_frame = instruction.op0_kind() == OpKind::Memory
            && instruction.memory_base() == Register::RSP
            && item.effects.sources & 1 == 0;
        let moves_frame = item.effects.writes.meets(Registers::of(Register::RSP));
        if is_call || moves_frame || writes_frame && item.slot().is_none() {
            self.slot = [None; REGISTERS];
        } else if writes_frame && let Some(start) = item.slot() {
            let end = start + instruction.memory_size().size() as u64;
            for known in &mut self.slot {
                known.take_if(|&mut slot| u64::from(slot) < end && start < u64::from(slot) + SLOT_BYTES as u64);
            }
        }
    }

    /// What holds on both paths.
    fn meet(mut self, other: &Known) -> Known {
        for number in 0..REGISTERS {
            if self.original[number] != other.original[number] {
                self.original[number] = Register::None;
            }
            if self.slot[number] != other.slot[number] {
                self.slot[number] = None;
            }
        }
        self
    }
}

/// Whether some loop ends in a move. Other code would gain too little for the analysis' time.
pub fn is_promising(lines: &[Line]) -> bool {
    (1..lines.len()).any(|index| {
        let goes_back = lines[index].targets.first().is_some_and(|&target| target < index);
        let is_jump = lines[index].item.flow() == FlowControl::UnconditionalBranch;
        let is_after_branch = || {
            let earlier = lines[..index].iter().rev().find(|line| Move::of(&line.item).is_none());
            earlier.is_some_and(|line| line.item.flow() == FlowControl::ConditionalBranch)
        };
        // A cold path also ends in moves and a jump back, but they follow its call.
        goes_back && is_jump && Move::of(&lines[index - 1].item).is_some() && is_after_branch()
    })
}

pub fn propagate(code: &mut Code) {
    let before = analyse(code);
    for (index, known) in before.iter().enumerate() {
        let Some(known) = known else { continue };
        match Move::of(&code.lines[index].item) {
            Some(step) if known.makes_needless(step) => {
                fired!("peephole/move between equal places");
                code.remove(index);
            }
            _ => read_originals(code, index, known),
        }
    }
}

/// What holds before each line. `None` for one that cannot be reached.
fn analyse(code: &Code) -> Vec<Option<Known>> {
    let mut before = vec![None; code.lines.len()];
    let mut is_pending = vec![false; code.lines.len()];
    (before[0], is_pending[0]) = (Some(Known::default()), true);
    // A line's facts only ever shrink, so this ends.
    let mut needs_sweep = true;
    while std::mem::take(&mut needs_sweep) {
        for index in 0..code.lines.len() {
            let Some(known) = before[index].filter(|_| is_pending[index]) else { continue };
            is_pending[index] = false;
            let after = known.after(&code.lines[index].item);
            for next in code.successors(index) {
                let met = Some(before[next].map_or(after, |earlier: Known| earlier.meet(&after)));
                if met != before[next] {
                    (before[next], is_pending[next]) = (met, true);
                    needs_sweep |= next <= index;
                }
            }
        }
    }
    before
}

fn read_originals(code: &mut Code, index: usize, known: &Known) {
    let item = &code.lines[index].item;
    // Encoding a jump, or an operand that names a symbol or a constant, takes more than the instruction.
    if item.flow() != FlowControl::Next || item.relocation.is_some() || item.instruction.is_ip_rel_memory_operand() {
        return;
    }
    let renamed = item.reading(|register| known.original[register.number()]);
    if renamed != item.instruction
        && let Some(renamed) = code.factory.encode(renamed, None)
    {
        fired!("peephole/original in place of a copy");
        code.lines[index].item = renamed;
    }
}
