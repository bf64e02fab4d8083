//! The rewrites. Each looks for a pattern that starts at one line, and changes nothing unless all of it fits.
//!
//! A pattern lies within a *run*: the lines that can be reached only through its first (see [`Code::run_after`]). A branch
//! may leave a run, but none enters it, so what the first instruction has established holds on every way to the others.
//!
//! There are three rounds over the function, and no iteration to a fixed point. One round prepares the next:
//!
//! ```text
//! from Cranelift               after round 2        after round 3
//! lea rax, [rip + symbol]
//! mov edx, [rdi]               mov edx, [rdi]       cmp [rdi], symbol
//! cmp edx, eax                 cmp edx, symbol
//! ```
//!
//! The [`analysis`](super::analysis) runs only once, so each rule keeps what it found true. A rule that makes a register
//! last longer marks it as live there. It may leave a register that counts as live without a reader, which only prevents
//! other rewrites.

use brolga_runtime::memory;
use iced_x86::Code::*;
use iced_x86::{FlowControl, Instruction, MemoryOperand, Mnemonic, OpKind, Register};
use smallvec::SmallVec;

use super::analysis::always_live;
use super::code::{Code, Line};
use super::item::{Factory, Field, Item, Registers};
use crate::linking::{Form, Relocation};

/// How many instructions a value is followed through.
const REACH: usize = 12;
/// The same, for a value that may last through a loop's body.
const LONG_REACH: usize = 160;

/// Rewrites the pattern that starts at this line, if there is one.
type Rule = fn(&mut Code, usize);

pub fn apply(code: &mut Code) {
    let rounds: [&[Rule]; 3] = [
        &[drop_store_of_reload, forward_slot, shorten_immediate],
        &[drop_unused_move, shorten_address, forward_address, forward_copy],
        &[fuse_comparison, fuse_extension, drop_frame_release],
    ];
    for rules in rounds {
        for index in 0..code.lines.len() {
            for rule in rules {
                rule(code, index);
            }
        }
    }
}

/// The register that a move, or `lea`, sets in full.
fn destination(item: &Item) -> Option<Register> {
    if !matches!(item.instruction.mnemonic(), Mnemonic::Mov | Mnemonic::Lea) {
        return None;
    }
    item.register(0).filter(|register| register.size() >= 4)
}

/// Keeps liveness true where a rewrite has made registers last through these lines.
fn keep_live(lines: &mut [Line], registers: Registers) {
    for line in lines {
        line.live |= registers;
    }
}

/// The register allocator reloads a value for a path that may never need it.
fn drop_unused_move(code: &mut Code, index: usize) {
    let item = &code.lines[index].item;
    // A load from anywhere but the frame may be a volatile one.
    if item.effects.accesses_memory && item.instruction.memory_base() != Register::RSP {
        return;
    }
    let Some(result) = destination(item) else { return };
    if !code.live_after(index).meets(Registers::of(result)) {
        fired!("peephole/unused move");
        code.remove(index);
    }
}

/// Whether the register may no longer have what the slot has, after the instruction.
fn may_part(item: &Item, slot: u64, holder: Register) -> bool {
    let it = &item.instruction;
    let reach = holder.size().max(it.memory_size().size()) as u64;
    let may_change_slot = it.op0_kind() == OpKind::Memory
        && it.memory_base() == Register::RSP
        && item.slot().is_none_or(|other| other.abs_diff(slot) < reach);
    let may_change_holder = !holder.is_gpr() && it.op0_register().full_register() == holder.full_register()
        || (item.effects.writes | item.effects.may_write).meets(Registers::list(&[holder, Register::RSP]));
    may_change_slot || may_change_holder || !matches!(item.flow(), FlowControl::Next | FlowControl::ConditionalBranch)
}

/// `mov rax, [rsp + 8]; …; mov [rsp + 8], rax` → `mov rax, [rsp + 8]; …`. The register allocator forgets at the end of
/// each of its blocks that a slot still has its value, so it does this on a loop's back edge.
fn drop_store_of_reload(code: &mut Code, index: usize) {
    let load = &code.lines[index].item;
    let Some(slot) = load.slot() else { return };
    let holder = load.instruction.op0_register();
    let store = match load.instruction.code() {
        Mov_r64_rm64 => Mov_rm64_r64,
        Movdqu_xmm_xmmm128 => Movdqu_xmmm128_xmm,
        _ => return,
    };
    let parting = code.run_after(index).take(LONG_REACH).find(|&at| may_part(&code.lines[at].item, slot, holder));
    let Some(at) = parting else { return };
    let item = &code.lines[at].item;
    if item.instruction.code() == store && item.instruction.op1_register() == holder && item.slot() == Some(slot) {
        fired!("peephole/store of what the slot has");
        code.remove(at);
    }
}

/// `mov [rsp + 8], rax; mov rdx, [rsp + 8]` → `mov [rsp + 8], rax; mov rdx, rax`, and the same after a load.
fn forward_slot(code: &mut Code, index: usize) {
    let first = &code.lines[index].item;
    let Some(slot) = first.slot() else { return };
    if !matches!(first.instruction.code(), Mov_r64_rm64 | Mov_rm64_r64) {
        return;
    }
    let Some(holder) = first.register(0).or(first.register(1)) else { return };
    let is_next = |item: &Item| item.slot() == Some(slot) || may_part(item, slot, holder);
    let Some(at) = code.run_after(index).take(REACH).find(|&at| is_next(&code.lines[at].item)) else { return };
    let load = &code.lines[at].item;
    if load.instruction.code() == Mov_r64_rm64
        && load.slot() == Some(slot)
        && let Some(loaded) = load.register(0)
        && let Ok(copy) = Instruction::with2(Mov_r64_rm64, loaded, holder)
        && let Some(copy) = code.factory.encode(copy, None)
    {
        code.lines[at].item = copy;
        fired!("peephole/reload of a slot");
        keep_live(&mut code.lines[index + 1..=at], Registers::of(holder));
    }
}

/// Cranelift gives an addition four bytes of immediate where one would do.
fn shorten_immediate(code: &mut Code, index: usize) {
    let mut changed = code.lines[index].item.instruction;
    let (shorter, kind) = match changed.code() {
        Add_rm32_imm32 | Add_EAX_imm32 => (Add_rm32_imm8, OpKind::Immediate8to32),
        Add_rm64_imm32 | Add_RAX_imm32 => (Add_rm64_imm8, OpKind::Immediate8to64),
        _ => return,
    };
    let Ok(byte) = i8::try_from(changed.immediate(1) as i32) else { return };
    changed.set_code(shorter);
    changed.set_op1_kind(kind);
    changed.set_immediate8(byte as u8);
    if let Some(item) = code.factory.encode(changed, None) {
        fired!("peephole/short immediate");
        code.lines[index].item = item;
    }
}

/// `lea rax, [rip + symbol]` → `mov eax, symbol`. Whatever is in reach of the code lies below 2 GB, if the layout's
/// base is zero.
fn shorten_address(code: &mut Code, index: usize) {
    let item = &code.lines[index].item;
    let Some(relocation) = item.relocation else { return };
    if !matches!(relocation.form, Form::Relative) || item.instruction.code() != Lea_r64_m || memory::base() != 0 {
        return;
    }
    if let Some(holder) = destination(item)
        && let Ok(load) = Instruction::with2(Mov_r32_imm32, holder.full_register32(), 0)
        && let Some(load) = code.factory.encode(load, Some((Field::Immediate, relocation.symbol)))
    {
        fired!("peephole/short address");
        code.lines[index].item = load;
    }
}

/// `mov eax, symbol; cmp edx, eax` → `cmp edx, symbol`, and the same for a value that is stored and for a base.
fn forward_address(code: &mut Code, index: usize) {
    let item = &code.lines[index].item;
    let Some(Relocation { symbol, .. }) = item.relocation else { return };
    if item.instruction.code() != Mov_r32_imm32 {
        return;
    }
    let Some(holder) = destination(item) else { return };
    forward(code, index, Registers::default(), |factory, user| {
        let mut changed = user.instruction;
        let field = if changed.memory_base() == holder.full_register() && user.effects.accesses_memory {
            fired!("peephole/address as a displacement");
            changed.set_memory_base(Register::None);
            changed.set_memory_displ_size(8);
            Field::Displacement
        } else {
            if user.register(1) != Some(holder) {
                return None;
            }
            changed.set_code(match changed.mnemonic() {
                Mnemonic::Cmp => Cmp_rm32_imm32,
                Mnemonic::Mov => Mov_rm32_imm32,
                _ => return None,
            });
            fired!("peephole/address as an immediate");
            changed.set_op1_kind(OpKind::Immediate32);
            changed.set_immediate32(0);
            Field::Immediate
        };
        // An item has room for one relocation.
        if user.relocation.is_some() {
            return None;
        }
        factory.encode(changed, Some((field, symbol)))
    });
}

/// `mov rax, r15; mov rax, [rax + 16]` → `mov rax, [r15 + 16]`. Extending a register that is narrow is such a copy too.
fn forward_copy(code: &mut Code, index: usize) {
    let line = &code.lines[index];
    let Some(copy) = destination(&line.item) else { return };
    let Some(original) = line.item.register(1) else { return };
    let copies_all_bits = original.is_gpr64() || line.narrow.meets(Registers::of(original));
    if !copies_all_bits || Registers::of(copy).meets(always_live()) {
        return;
    }
    if copy == original {
        fired!("peephole/needless extension");
        code.remove(index);
        return;
    }
    let (copy, original) = (copy.full_register(), original.full_register());
    forward(code, index, Registers::of(original), |factory, user| {
        let changed = user.reading(|register| if register == copy { original } else { Register::None });
        if user.relocation.is_some() || changed.is_ip_rel_memory_operand() {
            return None;
        }
        factory.encode(changed, None)
    });
}

/// Removes the move at `index`, if `rewrite` can make each instruction that reads its result do without. What they read
/// instead is `source`.
fn forward(code: &mut Code, index: usize, source: Registers, rewrite: impl Fn(&mut Factory, &Item) -> Option<Item>) {
    let result = code.lines[index].item.effects.writes;
    let mut users = SmallVec::<[usize; 4]>::new();
    let mut run = code.run_after(index).take(REACH);
    // The result must die within the run, and `source` must last until then.
    let last = loop {
        let Some(at) = run.next() else { return };
        let line = &code.lines[at];
        let is_live_elsewhere = line.targets.iter().any(|&target| code.lines[target].live.meets(result));
        if is_live_elsewhere || !matches!(line.item.flow(), FlowControl::Next | FlowControl::ConditionalBranch) {
            return;
        }
        if line.item.effects.reads.meets(result) {
            users.push(at);
        }
        if line.item.effects.writes.meets(result) || !code.live_after(at).meets(result) {
            break at;
        }
        if line.item.effects.writes.meets(source) {
            return;
        }
    };
    drop(run);
    // Nothing changes until every user has its replacement.
    let mut rewritten = SmallVec::<[Item; 2]>::new();
    for &at in &users {
        match rewrite(&mut code.factory, &code.lines[at].item) {
            Some(item) if !item.effects.reads.meets(result) => rewritten.push(item),
            _ => return,
        }
    }
    for (item, at) in rewritten.into_iter().zip(users) {
        code.lines[at].item = item;
    }
    fired!("peephole/forwarded move");
    keep_live(&mut code.lines[index..=last], source);
    code.remove(index);
}

/// The memory that a load reads, and the next instruction, if only that uses what it loads.
fn load_and_user(code: &Code, index: usize) -> Option<(MemoryOperand, usize)> {
    let (load, at) = (&code.lines[index].item, code.run_after(index).next()?);
    let (from, user, loaded) = (&load.instruction, &code.lines[at].item, load.effects.writes);
    if from.op1_kind() != OpKind::Memory || load.relocation.is_some() || from.is_ip_rel_memory_operand() {
        return None;
    }
    let is_last_use = user.effects.writes == loaded || !code.live_after(at).meets(loaded);
    if user.effects.accesses_memory || !is_last_use {
        return None;
    }
    let (base, index, scale) = (from.memory_base(), from.memory_index(), from.memory_index_scale());
    let displacement = from.memory_displacement64() as i64;
    Some((
        MemoryOperand::with_base_index_scale_displ_size(base, index, scale, displacement, u32::from(displacement != 0)),
        at,
    ))
}

/// Puts `fused` in place of a load and its user.
fn fuse(code: &mut Code, load: usize, user: usize, fused: Instruction) {
    let symbol = code.lines[user].item.relocation.map(|relocation| (Field::Immediate, relocation.symbol));
    let Some(item) = code.factory.encode(fused, symbol) else { return };
    code.lines[load].item = item;
    code.remove(user);
    let result = code.lines[load].item.effects.writes;
    keep_live(&mut code.lines[load + 1..=user], result);
}

/// `mov eax, [rdi]; cmp eax, edx` → `cmp [rdi], edx`.
fn fuse_comparison(code: &mut Code, index: usize) {
    let [with_register, with_memory, with_byte, with_immediate] = match code.lines[index].item.instruction.code() {
        Mov_r32_rm32 => [Cmp_rm32_r32, Cmp_r32_rm32, Cmp_rm32_imm8, Cmp_rm32_imm32],
        Mov_r64_rm64 => [Cmp_rm64_r64, Cmp_r64_rm64, Cmp_rm64_imm8, Cmp_rm64_imm32],
        _ => return,
    };
    let Some((memory, at)) = load_and_user(code, index) else { return };
    let (loaded, user) = (code.lines[index].item.register(0), &code.lines[at].item);
    if user.instruction.mnemonic() != Mnemonic::Cmp {
        return;
    }
    let fused = match [0, 1].map(|operand| user.register(operand)) {
        [left, right] if left == right => return,
        [Some(left), right] if right == loaded => {
            fired!("peephole/comparison with memory");
            Instruction::with2(with_memory, left, memory)
        }
        [left, Some(right)] if left == loaded => {
            fired!("peephole/memory compared with a register");
            Instruction::with2(with_register, memory, right)
        }
        [left, None] if left == loaded => {
            fired!("peephole/memory compared with an immediate");
            let form = if user.instruction.code() == with_byte { with_byte } else { with_immediate };
            Instruction::with2(form, memory, user.instruction.immediate(1) as i32)
        }
        _ => return,
    };
    if let Ok(fused) = fused {
        fuse(code, index, at, fused);
    }
}

/// `movzx rax, byte [rdi]; movsx edx, al` → `movsx edx, byte [rdi]`.
fn fuse_extension(code: &mut Code, index: usize) {
    let extensions = match code.lines[index].item.instruction.code() {
        Movzx_r32_rm8 | Movzx_r64_rm8 => [Movzx_r32_rm8, Movsx_r32_rm8],
        Movzx_r32_rm16 | Movzx_r64_rm16 => [Movzx_r32_rm16, Movsx_r32_rm16],
        _ => return,
    };
    let Some((memory, at)) = load_and_user(code, index) else { return };
    let user = &code.lines[at].item;
    if !extensions.contains(&user.instruction.code()) || user.effects.reads != code.lines[index].item.effects.writes {
        return;
    }
    fired!("peephole/extending load");
    if let Some(extended) = user.register(0)
        && let Ok(fused) = Instruction::with2(user.instruction.code(), extended, memory)
    {
        fuse(code, index, at, fused);
    }
}

/// `add rsp, 32; mov rsp, rbp` → `mov rsp, rbp`.
fn drop_frame_release(code: &mut Code, index: usize) {
    let sets_stack_pointer =
        |item: &Item, mnemonic| item.instruction.mnemonic() == mnemonic && item.register(0) == Some(Register::RSP);
    if !sets_stack_pointer(&code.lines[index].item, Mnemonic::Add) {
        return;
    }
    let Some(next) = code.run_after(index).next() else { return };
    if !sets_stack_pointer(&code.lines[next].item, Mnemonic::Mov) {
        return;
    }
    fired!("peephole/release of the frame");
    code.remove(index);
}
