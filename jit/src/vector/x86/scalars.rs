//! The code for the form's scalar instructions. `RAX` and `RCX` hold operands that are not in registers.

use brolga_classfile::Kind;
use iced_x86::Code::{self, *};
use iced_x86::Register::{self, AL, AX, EAX, RAX, RCX, RDI};

use super::allocation::Home;
use super::assembler::{Assembler, Operand};
use crate::ir::{Binary, Comparison};
use crate::vector::form::{Inst, Op, Var};

/// The part of a register that holds that kind.
pub fn sized(register: Register, kind: Kind) -> Register {
    let number = register as u32 - RAX as u32;
    match kind.bytes() {
        // The four registers such as `AH` lie between.
        1 => AL + if number < 4 { number } else { number + 4 },
        2 => AX + number,
        4 => EAX + number,
        _ => register,
    }
}

/// For an `int` and for a `long`: the instruction with a register or memory, and the one with an immediate.
fn arithmetic(op: Binary) -> [[Code; 2]; 2] {
    match op {
        Binary::Add => [[Add_r32_rm32, Add_rm32_imm32], [Add_r64_rm64, Add_rm64_imm32]],
        Binary::Sub => [[Sub_r32_rm32, Sub_rm32_imm32], [Sub_r64_rm64, Sub_rm64_imm32]],
        Binary::Mul => [[Imul_r32_rm32, Imul_r32_rm32_imm32], [Imul_r64_rm64, Imul_r64_rm64_imm32]],
        Binary::And => [[And_r32_rm32, And_rm32_imm32], [And_r64_rm64, And_rm64_imm32]],
        Binary::Or => [[Or_r32_rm32, Or_rm32_imm32], [Or_r64_rm64, Or_rm64_imm32]],
        Binary::Xor => [[Xor_r32_rm32, Xor_rm32_imm32], [Xor_r64_rm64, Xor_rm64_imm32]],
        Binary::Shl => [[VEX_Shlx_r32_rm32_r32, Shl_rm32_imm8], [VEX_Shlx_r64_rm64_r64, Shl_rm64_imm8]],
        Binary::Shr => [[VEX_Sarx_r32_rm32_r32, Sar_rm32_imm8], [VEX_Sarx_r64_rm64_r64, Sar_rm64_imm8]],
        Binary::Ushr => [[VEX_Shrx_r32_rm32_r32, Shr_rm32_imm8], [VEX_Shrx_r64_rm64_r64, Shr_rm64_imm8]],
        _ => unreachable!("{op:?} is not among the form's scalar operations"),
    }
}

/// The jumps for when it fails and for when it holds, and the move for when it holds.
fn conditional(comparison: Comparison) -> [Code; 3] {
    match comparison {
        Comparison::Eq => [Jne_rel32_64, Je_rel32_64, Cmove_r64_rm64],
        Comparison::Lt => [Jge_rel32_64, Jl_rel32_64, Cmovl_r64_rm64],
        Comparison::Le => [Jg_rel32_64, Jle_rel32_64, Cmovle_r64_rm64],
        Comparison::Below => [Jae_rel32_64, Jb_rel32_64, Cmovb_r64_rm64],
    }
}

impl Assembler<'_> {
    /// An immediate if it can be one, and otherwise a register or memory.
    fn second_operand(&mut self, var: Var, kind: Kind) -> Operand {
        match self.home(var) {
            Home::Constant(value) if kind == Kind::Int || i32::try_from(value).is_ok() => {
                Operand::Immediate(value as i32)
            }
            Home::Frame(_) => self.operand(var),
            _ => sized(self.register(var, RCX), kind).into(),
        }
    }

    fn compare_scalars(&mut self, kind: Kind, a: Var, b: Var) {
        let (a, b) = (sized(self.register(a, RAX), kind), self.second_operand(b, kind));
        let codes = if kind == Kind::Int { [Cmp_r32_rm32, Cmp_rm32_imm32] } else { [Cmp_r64_rm64, Cmp_rm64_imm32] };
        self.emit(codes[usize::from(matches!(b, Operand::Immediate(_)))], &[a.into(), b]);
    }

    pub(super) fn scalar(&mut self, inst: &Inst) {
        let args = &inst.args;
        let Some(result) = inst.result else {
            return match inst.op {
                Op::Branch(comparison, kind, expected, label) => {
                    self.compare_scalars(kind, args[0], args[1]);
                    self.jump(conditional(comparison)[usize::from(expected)], label);
                }
                Op::Store(kind, address) => {
                    let (place, value) = (self.address(inst, address), self.register(args[2], RCX));
                    let code = [Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64][kind.bytes().ilog2() as usize];
                    self.emit(code, &[place, sized(value, kind).into()]);
                }
                op => unreachable!("{op:?} has a result"),
            };
        };
        let mut to = self.destination(result, RAX);
        match inst.op {
            Op::Arguments => to = RDI,
            Op::Move => to = self.register(args[0], to),
            Op::Extend => {
                let int = sized(self.register(args[0], RAX), Kind::Int);
                self.emit(Movsxd_r64_rm32, &[to.into(), int.into()]);
            }
            Op::TrailingZeros => {
                let bits = self.register(args[0], RAX);
                self.emit(Tzcnt_r64_rm64, &[to.into(), bits.into()]);
            }
            Op::Binary(op, kind) => {
                // Copying the first operand to the result would overwrite the second.
                if args[0] != args[1] && self.home(args[1]) == Home::Register(to) {
                    to = RAX;
                }
                self.binary(op, kind, to, args[0], args[1]);
            }
            Op::Choose(comparison, kind) => {
                self.compare_scalars(kind, args[0], args[1]);
                // The result starts as the fourth operand, which must not overwrite the third.
                if self.home(args[2]) == Home::Register(to) {
                    to = RAX;
                }
                self.load_into(to, args[3]);
                let chosen = self.register(args[2], RCX);
                self.emit(conditional(comparison)[2], &[to.into(), chosen.into()]);
            }
            Op::Load(kind, address) => {
                let code = match kind {
                    Kind::Boolean => Movzx_r32_rm8,
                    Kind::Byte => Movsx_r32_rm8,
                    Kind::Char => Movzx_r32_rm16,
                    Kind::Short => Movsx_r32_rm16,
                    Kind::Long | Kind::Double => Mov_r64_rm64,
                    _ => Mov_r32_rm32,
                };
                let place = self.address(inst, address);
                self.emit(code, &[sized(to, if kind.bytes() == 8 { Kind::Long } else { Kind::Int }).into(), place]);
            }
            op => unreachable!("{op:?} gives no scalar"),
        }
        self.keep(result, to);
    }

    /// `to` is not `b`'s register, unless it is `a`'s too.
    fn binary(&mut self, op: Binary, kind: Kind, to: Register, a: Var, b: Var) {
        let ([general, immediate], result) = (arithmetic(op)[usize::from(kind == Kind::Long)], sized(to, kind).into());
        if matches!(op, Binary::Shl | Binary::Shr | Binary::Ushr) {
            self.load_into(to, a);
            let Home::Constant(distance) = self.home(b) else {
                let distance = sized(self.register(b, RCX), kind);
                return self.emit(general, &[result, result, distance.into()]);
            };
            return self.emit(immediate, &[result, Operand::Byte(distance as u8 % (8 * kind.bytes() as u8))]);
        }
        let b = self.second_operand(b, kind);
        self.load_into(to, a);
        match b {
            Operand::Immediate(_) if op == Binary::Mul => self.emit(immediate, &[result, result, b]),
            Operand::Immediate(_) => self.emit(immediate, &[result, b]),
            _ => self.emit(general, &[result, b]),
        }
    }
}
