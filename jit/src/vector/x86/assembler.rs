//! The routine's frame, labels and constants, and the way from a variable's home to an instruction's operand.

use iced_x86::Code::{self, *};
use iced_x86::Register::{self, K7, RAX, RCX, RIP, RSP};
use iced_x86::{BlockEncoder, BlockEncoderOptions, Instruction, InstructionBlock, OpKind};

use super::allocation::{Allocation, CALLEE_SAVED, Home};
use crate::vector::Target;
use crate::vector::form::{Address, Class, Inst, Label, Op, Program, Var};

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Register(Register),
    Memory {
        base: Register,
        index: Register,
        scale: u8,
        offset: i64,
    },
    Byte(u8),
    /// For an instruction whose 32 bits are extended to the width of its first operand.
    Immediate(i32),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Operand {
        Operand::Register(register)
    }
}

fn memory(base: Register, offset: i64) -> Operand {
    Operand::Memory { base, index: Register::None, scale: 1, offset }
}

pub struct Assembler<'a> {
    pub program: &'a Program,
    allocation: &'a Allocation,
    code: Vec<Instruction>,
    /// The program's constants, and then those that only this target needs.
    pool: Vec<Vec<u8>>,
}

impl<'a> Assembler<'a> {
    pub fn run(program: &'a Program, allocation: &'a Allocation) -> Vec<u8> {
        let mut this = Assembler { program, allocation, code: Vec::new(), pool: program.pool.clone() };
        let saved =
            Vec::from_iter(CALLEE_SAVED.into_iter().filter(|&it| allocation.homes.contains(&Home::Register(it))));
        let link = memory(RSP, allocation.frame_bytes as i64);
        for &register in &saved {
            this.emit(Push_r64, &[register.into()]);
        }
        if allocation.frame_bytes > 0 {
            // Aligning moves the stack pointer by an unknown distance, so the old one is kept at the end of the frame.
            this.emit(Mov_r64_rm64, &[RAX.into(), RSP.into()]);
            this.emit(Sub_rm64_imm32, &[RSP.into(), Operand::Immediate(allocation.frame_bytes as i32 + 8)]);
            this.emit(And_rm64_imm32, &[RSP.into(), Operand::Immediate(-64)]);
            this.emit(Mov_rm64_r64, &[link, RAX.into()]);
        }
        for inst in &program.code {
            this.instruction(inst);
        }
        if allocation.frame_bytes > 0 {
            this.emit(Mov_r64_rm64, &[RSP.into(), link]);
        }
        for &register in saved.iter().rev() {
            this.emit(Pop_r64, &[register.into()]);
        }
        // Cranelift's code would otherwise pay for the upper halves.
        this.emit(VEX_Vzeroupper, &[]);
        this.emit(Retnq, &[]);
        for (entry, bytes) in std::mem::take(&mut this.pool).into_iter().enumerate() {
            this.bind(this.label_of(entry));
            this.code.extend(bytes.chunks(16).map(|it| Instruction::with_declare_byte(it).expect("up to 16 bytes")));
        }
        let encoded = BlockEncoder::encode(64, InstructionBlock::new(&this.code, 0), BlockEncoderOptions::NONE);
        encoded.unwrap_or_else(|error| panic!("{error}\n{program}")).code_buffer
    }

    fn instruction(&mut self, inst: &Inst) {
        match inst.op {
            // The routine has one, at its end.
            Op::Return => {}
            Op::Label(label) => self.bind(label),
            Op::Jump(label) => self.jump(Jmp_rel32_64, label),
            Op::Move if inst.result.is_some_and(|result| self.program.class(result) != Class::Scalar) => {
                self.vector(inst)
            }
            Op::Arguments | Op::Move | Op::Branch(..) | Op::Binary(..) | Op::Extend | Op::TrailingZeros => {
                self.scalar(inst)
            }
            Op::Choose(..) | Op::Load(..) | Op::Store(..) => self.scalar(inst),
            _ => self.vector(inst),
        }
    }

    pub fn is_avx512(&self) -> bool {
        self.program.target == Target::Avx512
    }

    /// The one for this target, of those for AVX2 and for AVX-512.
    pub fn pick(&self, codes: [Code; 2]) -> Code {
        codes[usize::from(self.is_avx512())]
    }

    /// The encoder knows a target by the address that its instruction claims, and 0 is no claim.
    fn bind(&mut self, label: Label) {
        let mut mark = Instruction::with(Zero_bytes);
        mark.set_ip(u64::from(label.0) + 1);
        self.code.push(mark);
    }

    pub fn jump(&mut self, code: Code, label: Label) {
        self.code.push(Instruction::with_branch(code, u64::from(label.0) + 1).expect("it is a jump"));
    }

    fn label_of(&self, entry: usize) -> Label {
        Label((self.program.label_count + entry) as u32)
    }

    pub fn pooled(&self, entry: usize) -> Operand {
        memory(RIP, i64::from(self.label_of(entry).0) + 1)
    }

    pub fn add_constant(&mut self, bytes: Vec<u8>) -> Operand {
        if let Some(entry) = self.pool.iter().position(|other| *other == bytes) {
            return self.pooled(entry);
        }
        self.pool.push(bytes);
        self.pooled(self.pool.len() - 1)
    }

    pub fn emit(&mut self, code: Code, operands: &[Operand]) {
        let mut instruction = Instruction::default();
        instruction.set_code(code);
        for (position, &operand) in (0..).zip(operands) {
            let kind = match operand {
                Operand::Register(register) => {
                    instruction.set_op_register(position, register);
                    OpKind::Register
                }
                Operand::Memory { base, index, scale, offset } => {
                    instruction.set_memory_base(base);
                    instruction.set_memory_index(index);
                    instruction.set_memory_index_scale(scale.into());
                    instruction.set_memory_displacement64(offset as u64);
                    instruction.set_memory_displ_size(if base == Register::None { 8 } else { u32::from(offset != 0) });
                    OpKind::Memory
                }
                Operand::Byte(byte) => {
                    instruction.set_immediate8(byte);
                    OpKind::Immediate8
                }
                Operand::Immediate(value) => {
                    instruction.set_immediate32(value as u32);
                    let is_narrow = matches!(operands[0], Operand::Register(first) if (Register::EAX..=Register::R15D).contains(&first));
                    if is_narrow { OpKind::Immediate32 } else { OpKind::Immediate32to64 }
                }
            };
            instruction.set_op_kind(position, kind);
        }
        self.code.push(instruction);
    }

    /// Makes the last instruction, which is AVX-512's, leave out the lanes that are clear in the register.
    pub fn mask_last(&mut self, mask: Register, zeroes_others: bool) {
        let instruction = self.code.last_mut().expect("there is one");
        instruction.set_op_mask(mask);
        instruction.set_zeroing_masking(zeroes_others);
    }

    pub fn load_number(&mut self, register: Register, value: i64) {
        let instruction = match i32::try_from(value) {
            Ok(small) => Instruction::with2(Mov_rm64_imm32, register, small),
            Err(_) => Instruction::with2(Mov_r64_imm64, register, value),
        };
        self.code.push(instruction.expect("the operands fit"));
    }

    pub fn home(&self, var: Var) -> Home {
        self.allocation.homes[var.index()]
    }

    /// The load and the store of a whole register of that sort.
    fn transfers(&self, register: Register) -> [Code; 2] {
        match register {
            _ if (Register::K0..=K7).contains(&register) => [VEX_Kmovq_kr_km64, VEX_Kmovq_m64_kr],
            _ if (RAX..=Register::R15).contains(&register) => [Mov_r64_rm64, Mov_rm64_r64],
            _ if self.is_avx512() => [EVEX_Vmovdqu64_zmm_k1z_zmmm512, EVEX_Vmovdqu64_zmmm512_k1z_zmm],
            _ => [VEX_Vmovdqu_ymm_ymmm256, VEX_Vmovdqu_ymmm256_ymm],
        }
    }

    /// Copies a variable to a register. It leaves the flags alone.
    pub fn load_into(&mut self, register: Register, var: Var) {
        match self.home(var) {
            Home::Register(own) if own == register => {}
            Home::Constant(value) => self.load_number(register, value),
            _ => self.emit(self.transfers(register)[0], &[register.into(), self.operand(var)]),
        }
    }

    /// The variable, which is no constant, where it is.
    pub fn operand(&self, var: Var) -> Operand {
        match self.home(var) {
            Home::Register(register) => register.into(),
            Home::Frame(offset) => memory(RSP, offset.into()),
            Home::Constant(_) => unreachable!("a constant is nowhere"),
        }
    }

    /// The variable's register, or else `temporary` with a copy of it.
    pub fn register(&mut self, var: Var, temporary: Register) -> Register {
        let register = self.destination(var, temporary);
        self.load_into(register, var);
        register
    }

    /// Where to compute a variable, before [`Self::keep`] takes it home.
    pub fn destination(&self, var: Var, temporary: Register) -> Register {
        if let Home::Register(register) = self.home(var) { register } else { temporary }
    }

    pub fn keep(&mut self, var: Var, register: Register) {
        let [load, store] = self.transfers(register);
        match self.home(var) {
            Home::Register(own) if own == register => {}
            Home::Register(own) => self.emit(load, &[own.into(), register.into()]),
            _ => self.emit(store, &[self.operand(var), register.into()]),
        }
    }

    /// The address that an instruction's first two operands make. It may need `RAX`, and leaves `RCX` free.
    pub fn address(&mut self, inst: &Inst, Address { scale, offset }: Address) -> Operand {
        let (base, offset) = (self.register(inst.args[0], RAX), i64::from(offset));
        match self.home(inst.args[1]) {
            Home::Constant(index) if index.unsigned_abs() < 1 << 20 => memory(base, offset + index * i64::from(scale)),
            Home::Register(index) => Operand::Memory { base, index, scale, offset },
            _ => {
                self.load_into(RCX, inst.args[1]);
                self.emit(Lea_r64_m, &[RAX.into(), Operand::Memory { base, index: RCX, scale, offset }]);
                memory(RAX, 0)
            }
        }
    }
}
