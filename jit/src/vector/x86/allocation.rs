//! Gives each variable one register, or one slot of the frame, for its whole life.
//!
//! This is priority-based colouring (Chow and Hennessy, 1990) without splitting. Variables choose in the order of how
//! densely they are used, so short-lived temporaries come first, then what inner loops use. What only lives across an
//! inner loop comes last, and goes to the frame if need be, where most instructions can use it as it is.
//!
//! 1. Weigh each variable by how often the instructions that mention it are expected to run, and divide by its live
//!    interval.
//! 2. In that order, give each the register of its hint if that is free throughout its interval, or else the first
//!    colour of its class that is. A *colour* is a register or a stack slot, and the registers come first.
//! 3. If none is free, add a stack slot as a new colour, which later variables may share.
//!
//! AVX2 has no mask registers, so there a mask competes with the vectors.

use fixedbitset::FixedBitSet;
use iced_x86::Register::{self, *};

use crate::vector::Target;
use crate::vector::form::{Class, Op, Program, Stage, Storage, lifetimes};

/// Those that the caller expects back come last. `RAX` and `RCX` are the assembler's.
const SCALARS: [Register; 11] = [RDX, RSI, RDI, R8, R9, R10, R11, RBX, R12, R13, R14];
pub const CALLEE_SAVED: [Register; 4] = [RBX, R12, R13, R14];
/// `K0` and `K7` are the assembler's.
const MASKS: [Register; 6] = [K1, K2, K3, K4, K5, K6];
/// So many of the first vector registers are the assembler's.
const VECTOR_TEMPORARIES: u32 = 3;

cases!("spill in a routine", [Class::Scalar, Class::Vector, Class::Mask]);

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    /// A vector has that of its full width.
    Register(Register),
    /// At this offset from the stack pointer.
    Frame(i32),
    Constant(i64),
}

pub struct Allocation {
    pub homes: Vec<Home>,
    pub frame_bytes: usize,
}

/// A register or a slot, and when it is in use.
struct Colour {
    home: Home,
    busy: FixedBitSet,
}

pub fn allocate(program: &Program) -> Allocation {
    let (lives, end) = (lifetimes(program), 2 * program.code.len() + 2);
    let (mut weights, mut hints) = (vec![0.0f32; lives.len()], vec![Option::None; lives.len()]);
    for inst in &program.code {
        let share = match inst.stage {
            Stage::Call => 0.02,
            Stage::LastGroup => 0.2,
            Stage::WholeGroup => 1.0,
        };
        for var in inst.args.iter().chain(&inst.result) {
            weights[var.index()] += share * inst.frequency;
        }
        // These are shorter if the result has the register of the first operand.
        if let (Op::Move | Op::Binary(..), Some(result)) = (inst.op, inst.result) {
            hints[result.index()] = Some(inst.args[0].index());
            hints[inst.args[0].index()].get_or_insert(result.index());
        }
    }
    let is_avx512 = program.target == Target::Avx512;
    let colours = |registers: &mut dyn Iterator<Item = Register>| {
        Vec::from_iter(registers.map(|it| Colour { home: Home::Register(it), busy: FixedBitSet::with_capacity(end) }))
    };
    let (first, count) = if is_avx512 { (ZMM0, 32) } else { (YMM0, 16) };
    let mut palettes = [
        colours(&mut SCALARS.into_iter()),
        colours(&mut (VECTOR_TEMPORARIES..count).map(|number| first + number)),
        colours(&mut MASKS.into_iter()),
    ];

    let mut homes = Vec::from_iter(program.variables.iter().map(|storage| match *storage {
        Storage::Constant(value) => Home::Constant(value),
        // The scratch memory starts at the stack pointer. For the others this only stands for "none yet".
        Storage::Scratch | Storage::Register(_) => Home::Register(RSP),
    }));
    let mut order = Vec::from_iter((0..lives.len()).filter(|&var| !lives[var].is_empty()));
    let density = |var: usize| weights[var] / lives[var].len() as f32;
    order.sort_by(|&a, &b| density(b).total_cmp(&density(a)));
    let mut frame_bytes = program.scratch_bytes;
    for var in order {
        let Storage::Register(class) = program.variables[var] else { continue };
        let class = if class == Class::Mask && !is_avx512 { Class::Vector } else { class };
        let (palette, life) = (&mut palettes[class as usize], lives[var].clone());
        let is_free = |colour: &Colour| !colour.busy.contains_any_in_range(life.clone());
        let wanted = hints[var].map(|hint| homes[hint]).filter(|home| matches!(home, Home::Register(_)));
        let hinted = palette.iter().position(|it| Some(it.home) == wanted && is_free(it));
        let chosen = if let Some(free) = hinted.or_else(|| palette.iter().position(is_free)) {
            free
        } else {
            fired!("spill in a routine", class);
            let bytes = if class == Class::Vector { program.target.bytes() } else { 8 };
            let offset = frame_bytes.next_multiple_of(bytes);
            frame_bytes = offset + bytes;
            palette.push(Colour { home: Home::Frame(offset as i32), busy: FixedBitSet::with_capacity(end) });
            palette.len() - 1
        };
        palette[chosen].busy.insert_range(life);
        homes[var] = palette[chosen].home;
    }
    Allocation { homes, frame_bytes }
}
