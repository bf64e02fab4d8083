//! Gives a program its registers and its loop, and encodes it.

use brolga_runtime::heap::object::ELEMENTS_OFFSET;
use iced_x86::Code::*;
use iced_x86::Register::{
    self, EAX, K1, K2, R8, R9, R10, R11, R12, R13, R14, RAX, RBX, RCX, RDI, RDX, RIP, RSI, XMM0, YMM0, ZMM0,
};
use iced_x86::{
    BlockEncoder, BlockEncoderOptions, Code, IcedError, Instruction, InstructionBlock, MemoryOperand, OpKind,
};

use super::VECTOR_BYTES;
use super::program::{Mask, Operand, Program, Step};
use crate::ir::Routine;

const ARGUMENTS: Register = RDI;
/// The number of the current stride's lowest iteration.
const LOWEST: Register = RAX;
/// The iterations in a partial stride.
const PART: Register = RCX;
/// The bits of a mask, and then the last place at which a whole stride can start.
const SPARE: Register = RDX;
/// Where each access starts. The sampling profiler must always find the frame pointer and the thread's register.
const BASES: [Register; 9] = [RSI, RBX, R8, R9, R10, R11, R12, R13, R14];
const FIRST_VECTOR: u32 = 16;
const VECTORS: u32 = 16;
const ITERATIONS: Register = K1;
const CONDITION: Register = K2;

/// The encoder knows a target by the address that its instruction claims.
#[derive(Clone, Copy)]
enum Label {
    PartialStride = 1,
    WholeStride,
    Rest,
    LaneNumbers,
}

/// `aligns` cuts the first stride short, so that in the others the leading access crosses no cache line.
pub fn assemble(program: &Program, aligns: bool) -> Option<Routine> {
    let bases = BASES.get(..program.accesses.len())?;
    let mut assembler = Assembler { program, bases, registers: allocate(program)?, code: Vec::new(), label: None };
    let encoded = assembler
        .routine(aligns)
        .and_then(|()| BlockEncoder::encode(64, InstructionBlock::new(&assembler.code, 0), BlockEncoderOptions::NONE));
    debug_assert!(encoded.is_ok(), "{:?}", encoded.as_ref().err());
    let listing = assembler.code.iter().map(|instruction| match instruction.ip() {
        0 => format!("  {instruction}\n"),
        label => format!("{label}:\n  {instruction}\n"),
    });
    Some(Routine { bytes: encoded.ok()?.code_buffer, listing: listing.collect() })
}

/// The register of each vector, or `None` if there are too few.
fn allocate(program: &Program) -> Option<Vec<u32>> {
    let steps = || program.before.iter().chain(&program.body).chain(&program.after);
    let mentions = |step: &'_ Step| Vec::from_iter(step.operands.iter().filter_map(|operand| operand.vector()));
    let (loop_start, loop_end) = (program.before.len(), program.before.len() + program.body.len());
    let mut lives: Vec<Option<(usize, usize)>> = vec![None; program.vector_count];
    for (at, step) in steps().enumerate() {
        for vector in mentions(step) {
            let first = lives[vector.number].map_or(at, |(first, _)| first);
            // What enters the loop is needed again on the way round.
            let last = if first < loop_start && at >= loop_start { at.max(loop_end) } else { at };
            lives[vector.number] = Some((first, last));
        }
    }
    let (mut registers, mut busy_until) = (vec![0; program.vector_count], [0; VECTORS as usize]);
    let mut by_start = Vec::from_iter(lives.into_iter().enumerate().filter_map(|(number, life)| Some((life?, number))));
    by_start.sort_unstable();
    for ((first, last), number) in by_start {
        // A step's destination may be the register of a source that it is the last to use.
        let free = busy_until.iter().position(|&until| until <= first)?;
        (busy_until[free], registers[number]) = (last, FIRST_VECTOR + free as u32);
    }
    Some(registers)
}

struct Assembler<'a> {
    program: &'a Program,
    bases: &'a [Register],
    registers: Vec<u32>,
    code: Vec<Instruction>,
    /// For the next instruction.
    label: Option<Label>,
}

fn argument(number: usize) -> MemoryOperand {
    MemoryOperand::with_base_displ(ARGUMENTS, 8 * number as i64)
}

type Assembled = Result<(), IcedError>;

impl Assembler<'_> {
    fn add(&mut self, instruction: Result<Instruction, IcedError>) -> Assembled {
        let mut instruction = instruction?;
        instruction.set_ip(self.label.take().map_or(0, |label| label as u64));
        self.code.push(instruction);
        Ok(())
    }

    fn jump(&mut self, code: Code, target: Label) -> Assembled {
        self.add(Instruction::with_branch(code, target as u64))
    }

    fn routine(&mut self, aligns: bool) -> Assembled {
        let (program, saved) = (self.program, [&[LOWEST, PART, SPARE], self.bases].concat());
        saved.iter().try_for_each(|&register| self.add(Instruction::with1(Push_r64, register)))?;
        self.find_bases()?;
        self.steps(&program.before, false)?;
        self.choose_first_part(aligns)?;
        if program.descends { self.descend() } else { self.ascend() }?;
        self.steps(&program.after, false)?;
        if let Some(result) = program.result {
            self.add(Instruction::with2(EVEX_Vmovq_xmmm64_xmm, argument(0), XMM0 + self.registers[result.number]))?;
        }
        saved.iter().rev().try_for_each(|&register| self.add(Instruction::with1(Pop_r64, register)))?;
        self.add(Ok(Instruction::with(Retnq)))?;
        self.label = Some(Label::LaneNumbers);
        self.add(Instruction::with_declare_byte(&Vec::from_iter(0..16)))
    }

    /// Runs a partial stride, then whole ones while there is room, and then all this again for what is left.
    fn ascend(&mut self) -> Assembled {
        let (stride, count) = (self.program.stride() as i32, argument(0));
        self.add(Instruction::with2(Xor_r32_rm32, EAX, EAX))?;
        self.label = Some(Label::PartialStride);
        self.partial_stride()?;
        self.add(Instruction::with2(Add_r64_rm64, LOWEST, PART))?;
        self.add(Instruction::with2(Mov_r64_rm64, SPARE, count))?;
        self.add(Instruction::with2(Sub_rm64_imm8, SPARE, stride))?;
        self.add(Instruction::with2(Cmp_r64_rm64, LOWEST, SPARE))?;
        self.jump(Jg_rel32_64, Label::Rest)?;

        self.label = Some(Label::WholeStride);
        self.steps(&self.program.body, true)?;
        self.add(Instruction::with2(Add_rm64_imm8, LOWEST, stride))?;
        self.add(Instruction::with2(Cmp_r64_rm64, LOWEST, SPARE))?;
        self.jump(Jle_rel32_64, Label::WholeStride)?;

        self.label = Some(Label::Rest);
        self.add(Instruction::with2(Mov_r64_rm64, PART, count))?;
        self.add(Instruction::with2(Sub_r64_rm64, PART, LOWEST))?;
        self.jump(Jg_rel32_64, Label::PartialStride)
    }

    /// The same from the top.
    fn descend(&mut self) -> Assembled {
        fired!("wide-vectorization/descending");
        let stride = self.program.stride() as i32;
        self.add(Instruction::with2(Mov_r64_rm64, LOWEST, argument(0)))?;
        self.label = Some(Label::PartialStride);
        self.add(Instruction::with2(Sub_r64_rm64, LOWEST, PART))?;
        self.partial_stride()?;
        self.add(Instruction::with2(Sub_rm64_imm8, LOWEST, stride))?;
        self.jump(Jl_rel32_64, Label::Rest)?;

        self.label = Some(Label::WholeStride);
        self.steps(&self.program.body, true)?;
        self.add(Instruction::with2(Sub_rm64_imm8, LOWEST, stride))?;
        self.jump(Jge_rel32_64, Label::WholeStride)?;

        self.label = Some(Label::Rest);
        self.add(Instruction::with2(Add_rm64_imm8, LOWEST, stride))?;
        self.add(Instruction::with2(Mov_r64_rm64, PART, LOWEST))?;
        self.jump(Jg_rel32_64, Label::PartialStride)
    }

    /// Leaves the mask set for a whole stride.
    fn partial_stride(&mut self) -> Assembled {
        self.add(Instruction::with2(Mov_rm64_imm32, SPARE, -1))?;
        self.add(Instruction::with3(VEX_Bzhi_r64_rm64_r64, SPARE, SPARE, PART))?;
        self.add(Instruction::with2(VEX_Kmovq_kr_r64, ITERATIONS, SPARE))?;
        self.steps(&self.program.body, false)?;
        self.add(Instruction::with2(Mov_r64_imm64, SPARE, u64::MAX >> (64 - self.program.stride())))?;
        self.add(Instruction::with2(VEX_Kmovq_kr_r64, ITERATIONS, SPARE))
    }

    fn find_bases(&mut self) -> Assembled {
        for (number, (&base, access)) in self.bases.iter().zip(&self.program.accesses).enumerate() {
            let bytes = access.kind.bytes() as u32;
            let offset = ELEMENTS_OFFSET as i64 + i64::from(access.displacement) * i64::from(bytes);
            self.add(Instruction::with2(Mov_r64_rm64, base, argument(1 + 2 * number)))?;
            self.add(Instruction::with2(Movsxd_r64_rm32, PART, argument(2 + 2 * number)))?;
            let first = MemoryOperand::with_base_index_scale_displ_size(base, PART, bytes, offset, 1);
            self.add(Instruction::with2(Lea_r64_m, base, first))?;
        }
        Ok(())
    }

    /// From one iteration up to a stride, and no more than there are.
    fn choose_first_part(&mut self, aligns: bool) -> Assembled {
        let (leading, stride) = (self.program.leading_access, self.program.stride() as i32);
        if aligns {
            fired!("wide-vectorization/aligned");
            self.add(Instruction::with2(Mov_r64_rm64, PART, self.bases[leading]))?;
            self.add(Instruction::with2(Shr_rm64_imm8, PART, self.program.accesses[leading].kind.bytes().ilog2()))?;
            // One less than the elements between the end at which the loop starts and the next boundary.
            if self.program.descends {
                fired!("wide-vectorization/aligned from the top");
                self.add(Instruction::with2(Add_r64_rm64, PART, argument(0)))?;
                self.add(Instruction::with1(Dec_rm64, PART))?;
            } else {
                self.add(Instruction::with1(Not_rm64, PART))?;
            }
            self.add(Instruction::with2(And_rm64_imm8, PART, stride - 1))?;
            self.add(Instruction::with1(Inc_rm64, PART))?;
        } else {
            self.add(Instruction::with2(Mov_rm64_imm32, PART, stride))?;
        }
        self.add(Instruction::with2(Cmp_r64_rm64, PART, argument(0)))?;
        self.add(Instruction::with2(Cmovg_r64_rm64, PART, argument(0)))
    }

    fn steps(&mut self, steps: &[Step], is_whole_stride: bool) -> Assembled {
        for step in steps {
            let mut instruction = Instruction::default();
            instruction.set_code(step.code);
            for (position, &operand) in (0..).zip(&step.operands) {
                self.set_operand(&mut instruction, position, operand)?;
            }
            match step.mask {
                Mask::None => {}
                Mask::Condition => instruction.set_op_mask(CONDITION),
                Mask::Iterations(lanes) if is_whole_stride && lanes.bytes() * self.program.stride() == VECTOR_BYTES => {
                }
                Mask::Iterations(_) => {
                    instruction.set_op_mask(ITERATIONS);
                    instruction.set_zeroing_masking(matches!(step.operands[1], Operand::Elements(_)));
                }
            }
            self.add(Ok(instruction))?;
        }
        Ok(())
    }

    fn set_operand(&self, instruction: &mut Instruction, position: u32, operand: Operand) -> Assembled {
        let mut memory = |base: Register, index: Register, scale: usize, displacement: usize| {
            instruction.set_memory_base(base);
            instruction.set_memory_index(index);
            instruction.set_memory_index_scale(scale as u32);
            instruction.set_memory_displacement64(displacement as u64);
            instruction.set_memory_displ_size(u32::from(displacement != 0));
            instruction.try_set_op_kind(position, OpKind::Memory)
        };
        let register = match operand {
            Operand::Vector(vector) => ZMM0 + self.registers[vector.number],
            Operand::Half(vector) => YMM0 + self.registers[vector.number],
            Operand::Iteration => EAX,
            Operand::Condition => CONDITION,
            Operand::Elements(number) => {
                return memory(self.bases[number], LOWEST, self.program.accesses[number].kind.bytes(), 0);
            }
            Operand::Invariant(number) => {
                return memory(ARGUMENTS, Register::None, 1, 8 * (1 + 2 * self.bases.len() + number));
            }
            Operand::LaneNumbers => return memory(RIP, Register::None, 1, Label::LaneNumbers as usize),
            Operand::Immediate(byte) => {
                instruction.set_immediate8(byte);
                return instruction.try_set_op_kind(position, OpKind::Immediate8);
            }
        };
        instruction.try_set_op_register(position, register)
    }
}
