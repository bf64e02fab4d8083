//! The code for the form's instructions on vectors and masks.
//!
//! The first three vector registers, and `K0` and `K7`, hold operands that are not in registers. A result may have the
//! register of one of its operands, so a sequence writes it only once it has read them all.

use brolga_classfile::Kind;
use iced_x86::Code::*;
use iced_x86::Register::{self, K0, K7, RAX, RCX, XMM0, YMM0, ZMM0};

use super::allocation::Home;
use super::assembler::{Assembler, Operand};
use super::instructions::{self, Codes};
use super::scalars::sized;
use crate::ir::Comparison;
use crate::vector::form::{Address, Class, Inst, Logic, Op, Var};

impl Assembler<'_> {
    fn temporary(&self, number: u32) -> Register {
        (if self.is_avx512() { ZMM0 } else { YMM0 }) + number
    }

    /// The first so many bytes of a vector register.
    fn part(&self, register: Register, bytes: usize) -> Operand {
        let number = register as u32 - self.temporary(0) as u32;
        ([XMM0, YMM0, ZMM0][bytes.ilog2() as usize - 4] + number).into()
    }

    fn half(&self, register: Register) -> Operand {
        self.part(register, self.program.target.bytes() / 2)
    }

    fn emit_picked(&mut self, codes: Codes, operands: &[Operand]) {
        self.emit(self.pick(codes), operands);
    }

    /// In a register, which may be the temporary with that number. `K0` cannot mask an instruction.
    fn source(&mut self, var: Var, number: u32) -> Register {
        let is_mask = self.is_avx512() && self.program.class(var) == Class::Mask;
        self.register(var, if is_mask { [K0, K7, K7][number as usize] } else { self.temporary(number) })
    }

    pub(super) fn vector(&mut self, inst: &Inst) {
        let Some(result) = inst.result else { return self.vector_effect(inst) };
        let temporary = match self.program.class(result) {
            Class::Scalar => RAX,
            Class::Mask if self.is_avx512() => K7,
            _ => self.temporary(0),
        };
        let mut to = self.destination(result, temporary);
        match (inst.op, self.program.class(result)) {
            (Op::Move, _) => to = self.register(inst.args[0], to),
            (_, Class::Scalar) => self.scalar_of_vector(inst, to),
            (_, Class::Mask) => self.mask(inst, to),
            (_, Class::Vector) => self.lanes(inst, to),
        }
        self.keep(result, to);
    }

    fn vector_effect(&mut self, inst: &Inst) {
        match inst.op {
            Op::BranchOnAny(expected, label) => {
                let mask = self.source(inst.args[0], 0).into();
                self.emit_picked([VEX_Vtestps_ymm_ymmm256, VEX_Kortestq_kr_kr], &[mask, mask]);
                self.jump(if expected { Jne_rel32_64 } else { Je_rel32_64 }, label);
            }
            Op::StoreLanes(elements, lanes, address) => self.store_lanes(inst, elements, lanes, address),
            op => unreachable!("{op:?} has a result"),
        }
    }

    fn store_lanes(&mut self, inst: &Inst, elements: Kind, lanes: Kind, address: Address) {
        let (place, value) = (self.address(inst, address), self.source(inst.args[2], 0));
        let mask = inst.args.get(3).map(|&mask| self.source(mask, 1));
        if self.is_avx512() || mask.is_none() && elements.bytes() == lanes.bytes() {
            self.emit_picked(instructions::transfer(elements, lanes)[1], &[place, value.into()]);
            if let Some(mask) = mask {
                self.mask_last(mask, false);
            }
        } else if let Some(mask) = mask {
            self.emit(instructions::masked_transfer(lanes)[1], &[place, mask.into(), value.into()]);
        } else {
            // Each half of the vector packs its four elements, and then the two are put together.
            let (size, low, high) = (elements.bytes(), self.temporary(0), self.temporary(1));
            let pattern = self.add_constant((0..32).map(|byte| ((byte / size * 4 + byte % size) % 16) as u8).collect());
            self.emit(VEX_Vpshufb_ymm_ymm_ymmm256, &[low.into(), value.into(), pattern]);
            self.emit_picked(instructions::UPPER_HALF, &[self.half(high), low.into(), Operand::Byte(1)]);
            let [join, store] = match size {
                1 => [VEX_Vpunpckldq_xmm_xmm_xmmm128, VEX_Vmovq_xmmm64_xmm],
                _ => [VEX_Vpunpcklqdq_xmm_xmm_xmmm128, VEX_Vmovdqu_xmmm128_xmm],
            };
            self.emit(join, &[self.half(low), self.half(low), self.half(high)]);
            self.emit(store, &[place, self.half(low)]);
        }
    }

    fn scalar_of_vector(&mut self, inst: &Inst, to: Register) {
        let source = self.source(inst.args[0], 0);
        match inst.op {
            Op::MaskBits(lanes) => {
                let signs = if lanes == Kind::Long { VEX_Vmovmskpd_r64_ymm } else { VEX_Vmovmskps_r64_ymm };
                self.emit_picked([signs, VEX_Kmovq_r64_kr], &[to.into(), source.into()]);
            }
            _ => self.emit_picked([VEX_Vmovq_rm64_xmm, EVEX_Vmovq_rm64_xmm], &[to.into(), self.part(source, 16)]),
        }
    }

    /// An instruction of two sources, of which the second may be in memory.
    fn three_operands(&mut self, codes: Codes, to: Register, [a, b]: [Var; 2], last: Option<Operand>) {
        let operands = [to.into(), self.source(a, 1).into(), self.operand(b)];
        self.emit_picked(codes, &Vec::from_iter(operands.into_iter().chain(last)));
    }

    /// AVX-512 keeps the bits beyond a mask's lanes clear.
    fn mask(&mut self, inst: &Inst, to: Register) {
        let (args, is_avx512) = (&inst.args, self.is_avx512());
        match inst.op {
            Op::Compare(comparison, lanes) => {
                let (codes, predicate) = instructions::compare(comparison, lanes);
                if is_avx512 || lanes.is_float() {
                    return self.three_operands(codes, to, [args[0], args[1]], Some(Operand::Byte(predicate)));
                }
                debug_assert!(matches!(comparison, Comparison::Eq | Comparison::Lt));
                self.three_operands(codes, to, [args[1], args[0]], None);
            }
            Op::FullMask(true, lanes) if is_avx512 => {
                self.load_number(RAX, (u64::MAX >> (64 - 64 / lanes.bytes())) as i64);
                self.emit(VEX_Kmovq_kr_r64, &[to.into(), RAX.into()]);
            }
            Op::FullMask(true, _) => self.emit(VEX_Vpcmpeqd_ymm_ymm_ymmm256, &[to.into(); 3]),
            Op::FullMask(false, _) => {
                self.emit_picked([VEX_Vpxor_ymm_ymm_ymmm256, VEX_Kxorq_kr_kr_kr], &[to.into(); 3])
            }
            Op::Logic(logic) => {
                let [a, b] = [0, 1].map(|number| self.source(args[number], number as u32).into());
                let sources = if logic == Logic::Without { [b, a] } else { [a, b] };
                self.emit_picked(instructions::logic(logic), &[to.into(), sources[0], sources[1]]);
            }
            Op::WidenMask(is_upper) if is_avx512 => {
                let source = self.source(args[0], 0).into();
                match is_upper {
                    true => self.emit(VEX_Kshiftrw_kr_kr_imm8, &[to.into(), source, Operand::Byte(8)]),
                    false => self.emit(VEX_Kmovb_kr_km8, &[to.into(), source]),
                }
            }
            Op::NarrowMask if is_avx512 => {
                let [low, high] = [0, 1].map(|number| self.source(args[number], number as u32).into());
                self.emit(VEX_Kunpckbw_kr_kr_kr, &[to.into(), high, low]);
            }
            Op::WidenMask(is_upper) => self.widen(to, args[0], Kind::Int, Kind::Long, is_upper),
            Op::NarrowMask => self.narrow(to, [args[0], args[1]], Kind::Long, Kind::Int),
            op => unreachable!("{op:?} gives no mask"),
        }
    }

    fn lanes(&mut self, inst: &Inst, to: Register) {
        let (args, result) = (&inst.args, Operand::from(to));
        match inst.op {
            Op::Constant(entry) => match &self.program.pool[entry][..] {
                [0, 0, 0, 0, 0, 0, 0, 0] => self.emit_picked(instructions::XOR, &[result; 3]),
                [_, _, _, _, _, _, _, _] => {
                    self.emit_picked(instructions::splat(Kind::Long), &[result, self.pooled(entry)])
                }
                _ => self.emit_picked(instructions::MOVE, &[result, self.pooled(entry)]),
            },
            Op::Splat(lanes) => {
                let (scalar, first) = (self.register(args[0], RAX), self.part(self.temporary(0), 16));
                if self.is_avx512() && lanes == Kind::Int {
                    return self.emit(EVEX_Vpbroadcastd_zmm_k1z_r32, &[result, sized(scalar, lanes).into()]);
                }
                self.emit(VEX_Vmovq_xmm_rm64, &[first, scalar.into()]);
                self.emit_picked(instructions::splat(lanes), &[result, first]);
            }
            Op::LoadSplat(lanes, address) => {
                let place = self.address(inst, address);
                self.emit_picked(instructions::splat(lanes), &[result, place]);
            }
            Op::LoadLanes(elements, lanes, address) => {
                let (place, mask) = (self.address(inst, address), args.get(2).map(|&mask| self.source(mask, 1)));
                if let Some(mask) = mask
                    && !self.is_avx512()
                {
                    return self.emit(instructions::masked_transfer(lanes)[0], &[result, mask.into(), place]);
                }
                self.emit_picked(instructions::transfer(elements, lanes)[0], &[result, place]);
                if let Some(mask) = mask {
                    self.mask_last(mask, true);
                }
            }
            Op::Gather(offset) if self.is_avx512() => self.gather(to, args[0], args[1], offset),
            Op::Gather(offset) => self.gather_singly(to, args[0], offset),
            Op::LoadBlock(number, address) => {
                let place = self.address(inst, address);
                let Some(&rest) = args.get(2) else {
                    return self.emit_picked(instructions::FIRST_BLOCK, &[result, place]);
                };
                let rest = self.source(rest, 1).into();
                self.emit_picked(instructions::INSERT_BLOCK, &[result, rest, place, Operand::Byte(number)]);
            }
            Op::Interleave(lanes, is_upper) => {
                self.three_operands(instructions::interleave(lanes, is_upper), to, [args[0], args[1]], None);
            }
            Op::Permute(entry) => {
                let pattern = self.temporary(1).into();
                self.emit_picked(instructions::MOVE, &[pattern, self.pooled(entry)]);
                self.emit_picked(instructions::PERMUTE, &[result, pattern, self.operand(args[0])]);
            }
            Op::Lanewise(op, lanes) => {
                self.three_operands(instructions::lanewise(op, lanes), to, [args[0], args[1]], None)
            }
            Op::MulHalves => self.three_operands(instructions::MULTIPLY_HALVES, to, [args[0], args[1]], None),
            Op::Shift(op, lanes) => {
                let ([by_vector, by_immediate], shifted) =
                    (instructions::shift(op, lanes), self.source(args[0], 1).into());
                if let Home::Constant(distance) = self.home(args[1]) {
                    return self.emit_picked(by_immediate, &[result, shifted, Operand::Byte(distance as u8)]);
                }
                let (scalar, distance) =
                    (sized(self.register(args[1], RCX), Kind::Int), self.part(self.temporary(2), 16));
                self.emit(VEX_Vmovd_xmm_rm32, &[distance, scalar.into()]);
                self.emit_picked(by_vector, &[result, shifted, distance]);
            }
            Op::Unary(op, lanes) => {
                let (codes, immediate) = instructions::unary(op, lanes);
                let operands = [result, self.operand(args[0])].into_iter().chain(immediate.map(Operand::Byte));
                self.emit_picked(codes, &Vec::from_iter(operands));
            }
            Op::MulAdd(lanes) => {
                let is_factor = args[..2].iter().any(|&factor| self.home(factor) == Home::Register(to));
                let sum = if is_factor { self.temporary(0) } else { to };
                self.load_into(sum, args[2]);
                self.three_operands(instructions::multiply_add(lanes), sum, [args[0], args[1]], None);
                if sum != to {
                    self.emit_picked(instructions::MOVE, &[result, sum.into()]);
                }
            }
            Op::Cast(from, kind) => {
                self.emit_picked(instructions::convert(from, kind), &[result, self.operand(args[0])])
            }
            Op::Widen(from, kind, is_upper) => self.widen(to, args[0], from, kind, is_upper),
            Op::Narrow(from, kind) => self.narrow(to, [args[0], args[1]], from, kind),
            Op::Blend(lanes) => {
                let (mask, sources) = (self.source(args[0], 2), [args[2], args[1]]);
                if self.is_avx512() {
                    self.three_operands(instructions::blend(lanes), to, sources, None);
                    self.mask_last(mask, false);
                } else {
                    self.three_operands(instructions::blend(lanes), to, sources, Some(mask.into()));
                }
            }
            op => unreachable!("{op:?} gives no vector"),
        }
    }

    /// The instruction clears its mask, and wants three different registers.
    fn gather(&mut self, to: Register, addresses: Var, mask: Var, offset: i32) {
        let (index, gathered) = (self.source(addresses, 1), self.temporary(0));
        let place = Operand::Memory { base: Register::None, index, scale: 1, offset: offset.into() };
        self.load_into(K7, mask);
        self.emit_picked(instructions::XOR, &[gathered.into(); 3]);
        self.emit(EVEX_Vpgatherqq_zmm_k1_vm64z, &[gathered.into(), place]);
        self.mask_last(K7, false);
        if to != gathered {
            self.emit_picked(instructions::MOVE, &[to.into(), gathered.into()]);
        }
    }

    /// Four loads. AVX2's own gather is slower than they are on AMD's CPUs, and on Intel's that have been patched for it.
    fn gather_singly(&mut self, to: Register, addresses: Var, offset: i32) {
        let (addresses, low, high) = (self.source(addresses, 1), self.temporary(0), self.temporary(2));
        let [first, second] =
            [RAX, RCX].map(|base| Operand::Memory { base, index: Register::None, scale: 1, offset: offset.into() });
        self.emit_picked(instructions::UPPER_HALF, &[self.half(high), addresses.into(), Operand::Byte(1)]);
        for (pair, words) in [(self.half(addresses), self.half(low)), (self.half(high), self.half(high))] {
            self.emit(VEX_Vmovq_rm64_xmm, &[RAX.into(), pair]);
            self.emit(VEX_Vpextrq_rm64_xmm_imm8, &[RCX.into(), pair, Operand::Byte(1)]);
            self.emit(VEX_Vmovq_xmm_xmmm64, &[words, first]);
            self.emit(VEX_Vmovhps_xmm_xmm_m64, &[words, words, second]);
        }
        self.emit_picked(instructions::JOIN_HALVES, &[to.into(), low.into(), self.half(high), Operand::Byte(1)]);
    }

    fn widen(&mut self, to: Register, source: Var, from: Kind, kind: Kind, is_upper: bool) {
        let mut source = self.source(source, 1);
        if is_upper {
            self.emit_picked(
                instructions::UPPER_HALF,
                &[self.half(self.temporary(1)), source.into(), Operand::Byte(1)],
            );
            source = self.temporary(1);
        }
        self.emit_picked(instructions::convert(from, kind), &[to.into(), self.half(source)]);
    }

    fn narrow(&mut self, to: Register, sources: [Var; 2], from: Kind, kind: Kind) {
        let (low, high) = (self.temporary(1), self.temporary(2));
        if !self.is_avx512() && from == Kind::Long {
            // The even lanes of both, which come out with their middle quarters swapped.
            self.three_operands(
                [VEX_Vshufps_ymm_ymm_ymmm256_imm8; 2],
                low,
                sources,
                Some(Operand::Byte(0b10_00_10_00)),
            );
            return self.emit(VEX_Vpermq_ymm_ymmm256_imm8, &[to.into(), low.into(), Operand::Byte(0b11_01_10_00)]);
        }
        for (number, source) in (1..).zip(sources) {
            let whole = self.source(source, number);
            self.emit_picked(instructions::convert(from, kind), &[self.half(self.temporary(number)), whole.into()]);
        }
        self.emit_picked(instructions::JOIN_HALVES, &[to.into(), low.into(), self.half(high), Operand::Byte(1)]);
    }
}
