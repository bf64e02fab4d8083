//! Puts the instructions end to end again, with short jumps where they reach and with small loops aligned. The tables
//! of switches and the constants follow them.
//!
//! Sizes come from branch relaxation. Every jump starts short. The lines are placed, each jump that does not reach becomes
//! long, and that is repeated until none has grown. Padding is worked out anew each time: a small innermost loop is moved
//! to the start of a cache line if it then takes one line fewer, and the gap is small.

use brolga_runtime::method_area::code_cache::{GRANULE, NullCheck};
use iced_x86::{Decoder, DecoderOptions, Encoder, FlowControl};

use super::code::{CONSTANT_ALIGNMENT, Code, Line};
use crate::linking::Relocation;

/// The CPU fetches instructions by the cache line, and code starts at the start of one.
const LINE_BYTES: u32 = GRANULE as u32;
/// A longer loop loses little by taking one more line, and more padding costs a short one too much.
const MAX_ALIGNED_LOOP: u32 = 2 * LINE_BYTES;
const MAX_PADDING: u32 = 33;
const SHORT_JUMP_BYTES: u32 = 2;
const LONG_JUMP_BYTES: u32 = 5;
const LONG_BRANCH_BYTES: u32 = 6;

pub struct Tightened {
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub null_checks: Vec<NullCheck>,
    /// Where each instruction ended, and where it ends now.
    ends: Vec<(u32, u32)>,
}

impl Tightened {
    /// Where the end of an instruction has gone, such as a call's return address.
    pub fn moved(&self, offset: u32) -> u32 {
        self.ends[..self.ends.partition_point(|&(old, _)| old <= offset)].last().map_or(0, |&(_, new)| new)
    }

    /// `name` spells a symbol.
    pub fn listing(&self, name: impl Fn(u32) -> String) -> String {
        let end = self.ends.last().map_or(0, |&(_, end)| end as usize);
        let lines = Decoder::new(64, &self.bytes[..end], DecoderOptions::NONE).into_iter().map(|instruction| {
            let range = instruction.ip32()..instruction.next_ip32();
            let symbol = self.relocations.iter().find(|it| range.contains(&it.offset)).map(|it| name(it.symbol));
            let check = self.null_checks.iter().find(|it| it.offset == range.start);
            let notes = symbol.into_iter().chain(check.map(|it| format!("if null, {:X}h", it.exit)));
            format!(
                "{:5X}  {instruction}{}\n",
                range.start,
                notes.map(|note| format!("  ; {note}")).collect::<String>()
            )
        });
        lines.collect()
    }
}

fn is_jump(line: &Line) -> bool {
    matches!(line.item.flow(), FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch)
}

/// The first and last lines of each loop that has no other in it, in order.
fn inner_loops(lines: &[Line]) -> Vec<(usize, usize)> {
    let mut loops: Vec<(usize, usize)> = Vec::new();
    let mut last_call = 0;
    for (index, line) in lines.iter().enumerate() {
        if !matches!(
            line.item.flow(),
            FlowControl::Next | FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch
        ) {
            last_call = index;
        }
        // A cold path's jump back comes after a call or a return.
        let free = loops.last().map_or(last_call, |&(_, end)| end.max(last_call));
        if let Some(&head) = line.targets.first()
            && free < head
            && head <= index
        {
            loops.push((head, index));
        }
    }
    loops
}

/// Where each line starts, and its size.
fn place(lines: &[Line]) -> (Vec<u32>, Vec<u32>) {
    let shortest = |line: &Line| if is_jump(line) { SHORT_JUMP_BYTES } else { line.item.bytes.len() as u32 };
    let long = |jump: &Line| if jump.falls_through() { LONG_BRANCH_BYTES } else { LONG_JUMP_BYTES };
    let mut sizes = Vec::from_iter(lines.iter().map(shortest));
    let (loops, mut starts) = (inner_loops(lines), vec![0; lines.len()]);
    // Jumps only grow, so this ends.
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        let (mut offset, mut loops) = (0, loops.iter().peekable());
        for index in 0..lines.len() {
            if let Some(&(head, end)) = loops.next_if(|&&(head, _)| head == index) {
                offset += padding(offset, sizes[head..=end].iter().sum());
            }
            starts[index] = offset;
            offset += sizes[index];
        }
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| is_jump(line)) {
            let distance = i64::from(starts[line.targets[0]]) - i64::from(starts[index] + SHORT_JUMP_BYTES);
            if sizes[index] == SHORT_JUMP_BYTES && i8::try_from(distance).is_err() {
                fired!("peephole/long jump");
                (sizes[index], has_grown) = (long(line), true);
            }
        }
    }
    (starts, sizes)
}

/// What to put before a loop so that it takes fewer lines.
fn padding(offset: u32, size: u32) -> u32 {
    let gap = offset.next_multiple_of(LINE_BYTES) - offset;
    let saves_a_line = (offset % LINE_BYTES + size).div_ceil(LINE_BYTES) > size.div_ceil(LINE_BYTES);
    if saves_a_line && size <= MAX_ALIGNED_LOOP && gap <= MAX_PADDING { gap } else { 0 }
}

/// Fills up to `end` with instructions that do nothing.
fn pad(bytes: &mut Vec<u8>, end: usize) {
    const NOPS: [&[u8]; 11] = [
        b"\x90",
        b"\x66\x90",
        b"\x0f\x1f\0",
        b"\x0f\x1f\x40\0",
        b"\x0f\x1f\x44\0\0",
        b"\x66\x0f\x1f\x44\0\0",
        b"\x0f\x1f\x80\0\0\0\0",
        b"\x0f\x1f\x84\0\0\0\0\0",
        b"\x66\x0f\x1f\x84\0\0\0\0\0",
        b"\x66\x66\x0f\x1f\x84\0\0\0\0\0",
        b"\x66\x66\x66\x0f\x1f\x84\0\0\0\0\0",
    ];
    while bytes.len() < end {
        fired!("peephole/aligned loop");
        bytes.extend(NOPS[(end - bytes.len()).min(NOPS.len()) - 1]);
    }
}

pub fn lay_out(code: &Code) -> Tightened {
    let (lines, (starts, sizes)) = (&code.lines, place(&code.lines));
    let (mut bytes, mut encoder) = (Vec::with_capacity(code.original.len()), Encoder::new(64));
    for (index, line) in lines.iter().enumerate() {
        pad(&mut bytes, starts[index] as usize);
        if is_jump(line) {
            let mut jump = line.item.instruction;
            jump.set_near_branch64(starts[line.targets[0]].into());
            if sizes[index] == SHORT_JUMP_BYTES {
                jump.as_short_branch();
            } else {
                jump.as_near_branch();
            }
            encoder.set_buffer(bytes);
            encoder.encode(&jump, starts[index].into()).expect("the jump reaches");
            bytes = encoder.take_buffer();
        } else {
            bytes.extend(&line.item.bytes);
        }
    }
    append_data(code, &starts, &mut bytes);
    let placed = || lines.iter().zip(&starts);
    let relocations = placed()
        .filter_map(|(line, start)| line.item.relocation.map(|it| Relocation { offset: start + it.offset, ..it }));
    let null_checks =
        placed().filter_map(|(line, &offset)| line.if_null.map(|exit| NullCheck { offset, exit: starts[exit] }));
    let ends = placed().zip(sizes).map(|((line, start), size)| (line.origin.end, start + size));
    Tightened { bytes, relocations: relocations.collect(), null_checks: null_checks.collect(), ends: ends.collect() }
}

/// Appends the tables and the constants, and points the instructions that name them there.
fn append_data(code: &Code, starts: &[u32], bytes: &mut Vec<u8>) {
    let mut tables = Vec::new();
    for switch in code.lines.iter().filter(|line| line.item.flow() == FlowControl::IndirectBranch) {
        fired!("peephole/table of a switch");
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        let start = bytes.len() as u32;
        tables.push((switch.origin.end, start));
        bytes.extend(switch.targets.iter().flat_map(|&target| starts[target].wrapping_sub(start).to_le_bytes()));
    }
    let table = |origin: u32| tables.iter().find(|table| table.0 == origin).map(|table| table.1);
    // The constants are at the end, and move together.
    let first = code.lines.iter().filter_map(Line::data).filter(|&origin| table(origin).is_none()).min();
    let shift = first.map_or(0, |first| {
        fired!("peephole/constants");
        let start = bytes.len() + (first as usize).wrapping_sub(bytes.len()) % CONSTANT_ALIGNMENT;
        bytes.resize(start, 0);
        bytes.extend(&code.original[first as usize..]);
        (start as u32).wrapping_sub(first)
    });
    for (line, &start) in code.lines.iter().zip(starts) {
        let Some(origin) = line.data() else { continue };
        let distance =
            table(origin).unwrap_or(origin.wrapping_add(shift)).wrapping_sub(start + line.item.bytes.len() as u32);
        bytes[start as usize + usize::from(line.item.displacement_at)..][..4].copy_from_slice(&distance.to_le_bytes());
    }
}
