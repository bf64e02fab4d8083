//! Finds, before each instruction, the registers that are live and those that are *narrow*: their upper 32 bits are clear.
//!
//! Both are iterative data-flow analyses over single instructions. Liveness goes backwards and grows from nothing: a
//! register is live if some path reads it before writing it. Narrowness goes forwards and shrinks from all registers, with
//! none at the entry: a register is narrow if it is on every path. Writing the 32-bit half of a register makes it narrow,
//! so `mov eax, eax`, with which Cranelift extends an index, often changes nothing.

use iced_x86::Mnemonic;
use iced_x86::Register::{R15, RBP, RSP};

use super::code::{Code, Line};
use super::item::Registers;

/// The stack walker and the profiler read these at any time.
pub fn always_live() -> Registers {
    Registers::list(&[RSP, RBP, R15])
}

pub fn run(code: &mut Code) {
    let always = always_live();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for index in (0..code.lines.len()).rev() {
            let effects = code.lines[index].item.effects;
            let live = code.live_after(index) & !effects.writes | effects.reads | always;
            has_changed |= std::mem::replace(&mut code.lines[index].live, live) != live;
        }
    }

    code.lines[0].narrow = Registers::default();
    has_changed = true;
    while std::mem::take(&mut has_changed) {
        for index in 0..code.lines.len() {
            let after = narrow_after(&code.lines[index]);
            if code.lines[index].falls_through() {
                code.lines[index + 1].narrow = code.lines[index + 1].narrow & after;
            }
            for target in 0..code.lines[index].targets.len() {
                let target = code.lines[index].targets[target];
                let narrow = code.lines[target].narrow & after;
                // This sweep has yet to reach a later line, so only a change at an earlier one needs another.
                has_changed |= std::mem::replace(&mut code.lines[target].narrow, narrow) != narrow && target <= index;
            }
        }
    }
}

fn narrow_after(Line { item, narrow, .. }: &Line) -> Registers {
    let kept = *narrow & !(item.effects.writes | item.effects.may_write);
    match (item.instruction.mnemonic(), item.register(0).filter(|register| register.size() >= 4), item.register(1)) {
        (Mnemonic::Mov, Some(to), Some(from)) if narrow.meets(Registers::of(from)) => kept | Registers::of(to),
        (Mnemonic::Movzx, Some(to), _) => kept | Registers::of(to),
        // These leave the register alone if they find no bit.
        (Mnemonic::Bsf | Mnemonic::Bsr, ..) => kept,
        _ => kept | item.effects.narrows,
    }
}
