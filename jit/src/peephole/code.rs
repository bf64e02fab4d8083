//! A function's machine code as a list of instructions, with the data that Cranelift puts among them set apart.
//!
//! That data is the table of each switch, which follows its indirect jump and becomes that line's targets, and the
//! constants, which follow the last instruction. A call's encoding does not say which registers it reads and overwrites, so
//! that is added from the lowering's list of calls.

use std::ops::Range;

use cranelift_codegen::CompiledCode;
use iced_x86::Register::{self, R8, R9, R10, R11, R12, R13, R14, RAX, RBX, RCX, RDI, RDX, RSI};
use iced_x86::{Decoder, DecoderOptions, FlowControl};
use smallvec::SmallVec;

use super::item::{Factory, Item, Registers};
use crate::linking::Relocation;
use crate::lowering::Call;

/// The System V convention's.
const ARGUMENTS: [Register; 6] = [RDI, RSI, RDX, RCX, R8, R9];
const CLOBBERED: [Register; 9] = [RAX, RDI, RSI, RDX, RCX, R8, R9, R10, R11];
const RETURNED: [Register; 5] = [RAX, RBX, R12, R13, R14];
/// What no constant needs more alignment than.
pub const CONSTANT_ALIGNMENT: usize = 16;

type Targets = SmallVec<[usize; 1]>;

/// A place in the list. It stays when its instruction is changed or removed.
pub struct Line {
    pub item: Item,
    /// Where Cranelift had it.
    pub origin: Range<u32>,
    /// The lines that it may jump to: one for a branch, and a table's for a switch.
    pub targets: Targets,
    pub is_target: bool,
    /// Whether it is a call that hands the frame to the interpreter.
    pub deoptimizes: bool,
    /// Where to go on if it reads or writes through null.
    pub if_null: Option<usize>,
    /// What holds before it: the registers that may yet be read, and those whose upper halves are clear.
    pub live: Registers,
    pub narrow: Registers,
}

impl Line {
    pub fn falls_through(&self) -> bool {
        use FlowControl::*;
        !matches!(self.item.flow(), UnconditionalBranch | IndirectBranch | Return | Exception)
    }

    /// The origin of the constant or the table that it names, if any.
    pub fn data(&self) -> Option<u32> {
        let instruction = &self.item.instruction;
        (instruction.is_ip_rel_memory_operand() && self.item.relocation.is_none())
            .then(|| instruction.ip_rel_memory_address() as u32)
    }

    /// Adds what the calling convention says. An unknown call may take every argument, and may keep every register.
    fn apply_convention(&mut self, call: Option<&Call>) {
        let (flow, effects) = (self.item.flow(), &mut self.item.effects);
        if flow == FlowControl::Return {
            effects.reads |= Registers::list(&RETURNED);
        } else if matches!(flow, FlowControl::Call | FlowControl::IndirectCall) {
            let count = call.map_or(usize::MAX, |call| call.integer_arguments).min(ARGUMENTS.len());
            effects.reads |= Registers::list(&ARGUMENTS[..count]);
            effects.writes |= Registers::FLAGS;
            match call {
                Some(call) if call.keeps_registers => self.deoptimizes = call.deoptimizes,
                Some(_) => effects.writes |= Registers::list(&CLOBBERED),
                None => effects.may_write = Registers::list(&CLOBBERED),
            }
        }
    }
}

pub struct Code<'a> {
    pub lines: Vec<Line>,
    pub original: &'a [u8],
    pub factory: Factory,
}

impl<'a> Code<'a> {
    pub fn decode(bytes: &'a [u8], compiled: &CompiledCode, relocations: &[Relocation], calls: &[Call]) -> Code<'a> {
        let (mut decoder, mut factory) = (Decoder::new(64, bytes, DecoderOptions::NONE), Factory::new());
        let (mut relocations, mut calls) = (relocations.iter().peekable(), calls.iter().peekable());
        // Every block has a source location. After the blocks come the traps that they jump to, then the constants.
        let mut end = compiled.buffer.get_srclocs_sorted().last().map_or(0, |location| location.end as usize);
        let mut lines = Vec::with_capacity(end / 4);
        while decoder.position() < end {
            let (start, instruction) = (decoder.position(), decoder.decode());
            let origin = start as u32..decoder.position() as u32;
            let mut item = factory.item(
                instruction,
                &bytes[start..decoder.position()],
                decoder.get_constant_offsets(&instruction),
            );
            item.relocation = relocations
                .next_if(|it| it.offset < origin.end)
                .map(|&it| Relocation { offset: it.offset - origin.start, ..it });
            let mut targets = Targets::new();
            match item.flow() {
                FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch => {
                    targets.push(instruction.near_branch64() as usize)
                }
                FlowControl::IndirectBranch => {
                    targets = table_at(origin.end, bytes, compiled);
                    let after = decoder.position() + 4 * targets.len();
                    decoder.set_position(after).expect("the table is within the function");
                    decoder.set_ip(after as u64);
                }
                _ => {}
            }
            end = targets.iter().fold(end, |end, &target| end.max(target + 1));
            let (call, live, narrow) =
                (calls.next_if(|call| call.offset == origin.end), Registers::default(), Registers::ALL);
            let mut line =
                Line { item, origin, targets, is_target: false, deoptimizes: false, if_null: None, live, narrow };
            line.apply_convention(call);
            lines.push(line);
        }
        link(&mut lines);
        let mut code = Code { lines, original: bytes, factory };
        code.mark_targets();
        code
    }

    pub fn successors(&self, index: usize) -> impl Iterator<Item = usize> {
        let line = &self.lines[index];
        line.targets.iter().copied().chain(line.falls_through().then_some(index + 1))
    }

    pub fn live_after(&self, index: usize) -> Registers {
        self.successors(index).fold(Registers::default(), |live, next| live | self.lines[next].live)
    }

    /// The instructions that follow this one, for as long as they can be reached only through it.
    pub fn run_after(&self, index: usize) -> impl Iterator<Item = usize> {
        (index + 1..self.lines.len())
            .take_while(|&next| self.lines[next - 1].falls_through() && !self.lines[next].is_target)
            .filter(|&next| !self.lines[next].item.is_nothing())
    }

    pub fn mark_targets(&mut self) {
        self.lines.iter_mut().for_each(|line| line.is_target = false);
        for index in 0..self.lines.len() {
            for target in self.lines[index].targets.clone() {
                self.lines[target].is_target = true;
            }
        }
    }

    pub fn remove(&mut self, index: usize) {
        let line = &mut self.lines[index];
        (line.item, line.targets) = (Item::nothing(), Targets::new());
    }
}

/// Turns the targets from offsets into lines.
fn link(lines: &mut [Line]) {
    let starts = Vec::from_iter(lines.iter().map(|line| line.origin.start as usize));
    for target in lines.iter_mut().flat_map(|line| &mut line.targets) {
        *target = starts.binary_search(target).expect("a jump leads to an instruction");
    }
}

/// The offsets in a switch's table. That follows its jump, and ends its block, with which a source location ends too.
fn table_at(start: u32, bytes: &[u8], compiled: &CompiledCode) -> Targets {
    let locations = compiled.buffer.get_srclocs_sorted();
    let end = locations[locations.partition_point(|location| location.end <= start)].end;
    let entries = bytes[start as usize..end as usize].as_chunks().0;
    entries.iter().map(|&entry| start.wrapping_add_signed(i32::from_le_bytes(entry)) as usize).collect()
}
