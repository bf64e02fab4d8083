//! Has Cranelift compile the vector form, in its 128-bit vectors: SSE on x86-64, and NEON on AArch64.
//!
//! Every vector and mask is held as 16 bytes, and every scalar as 64 bits. Each instruction casts to what it needs, which
//! makes no code. A mask has all the bits of a lane set, or none.
//!
//! It is one pass over the instructions. Each label becomes a block, and each variable one of Cranelift's, whose
//! builder puts them into SSA form. What Cranelift has no vector instruction for, such as a gather, is done lane by
//! lane.

use brolga_classfile::Kind;
use cranelift_codegen::ir::condcodes::CondCode;
use cranelift_codegen::ir::types::{I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{
    self as clif, AbiParam, Endianness, Function, InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Type, Value,
};
use cranelift_frontend::{FunctionBuilder, Variable};

use super::MAX_FRAME_BYTES;
use super::form::{Address, Class, Inst, Logic, Op, Program, Storage, Var};
use crate::backend;
use crate::ir::{Binary, Comparison};
use crate::lowering::{FLAGS, instructions, memory_type, register_type};

/// `None` if the frame would be too large.
pub fn assemble(program: &Program) -> Option<Vec<u8>> {
    backend::generate_routine(MAX_FRAME_BYTES, |function: &mut Function, context, isa| {
        function.signature.call_conv = isa.default_call_conv();
        function.signature.params.push(AbiParam::new(I64));
        let mut builder = FunctionBuilder::new(function, context);
        let scratch = StackSlotData::new(StackSlotKind::ExplicitSlot, program.scratch_bytes.max(16) as u32, 4);
        let (scratch, entry) = (builder.create_sized_stack_slot(scratch), builder.create_block());
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        let labels = (0..program.label_count).map(|_| builder.create_block()).collect();
        let (variables, arguments) = (vec![None; program.variables.len()], builder.block_params(entry)[0]);
        let mut emitter = Emitter { program, builder, variables, labels, scratch, arguments, has_ended: false };
        for inst in &program.code {
            emitter.instruction(inst);
        }
        emitter.builder.seal_all_blocks();
        emitter.builder.finalize(isa.frontend_config());
    })
}

struct Emitter<'a> {
    program: &'a Program,
    builder: FunctionBuilder<'a>,
    variables: Vec<Option<Variable>>,
    labels: Vec<clif::Block>,
    scratch: clif::StackSlot,
    arguments: Value,
    /// Whether the last instruction does not lead to the next.
    has_ended: bool,
}

fn vector_type(lanes: Kind) -> Type {
    memory_type(lanes).by(16 / lanes.bytes() as u32).expect("a vector type")
}

impl<'a> Emitter<'a> {
    fn ins<'short>(&'short mut self) -> cranelift_frontend::FuncInstBuilder<'short, 'a> {
        self.builder.ins()
    }

    fn variable(&mut self, var: Var) -> Variable {
        let of_type = if self.program.class(var) == Class::Scalar { I64 } else { I8X16 };
        *self.variables[var.index()].get_or_insert_with(|| self.builder.declare_var(of_type))
    }

    /// The same bits as another type. A scalar is cut short, or extended with zeroes.
    fn cast(&mut self, value: Value, to: Type) -> Value {
        let from = self.builder.func.dfg.value_type(value);
        match from.bits().cmp(&to.bits()) {
            _ if from == to => value,
            std::cmp::Ordering::Greater => self.ins().ireduce(to, value),
            std::cmp::Ordering::Less => self.ins().uextend(to, value),
            std::cmp::Ordering::Equal => {
                self.ins().bitcast(to, MemFlagsData::new().with_endianness(Endianness::Little), value)
            }
        }
    }

    fn get(&mut self, var: Var, of_type: Type) -> Value {
        let value = match self.program.variables[var.index()] {
            Storage::Constant(number) => {
                return self.ins().iconst(of_type, number & (u64::MAX >> (64 - of_type.bits())) as i64);
            }
            Storage::Scratch => self.builder.ins().stack_addr(I64, self.scratch, 0),
            Storage::Register(_) => {
                let variable = self.variable(var);
                self.builder.use_var(variable)
            }
        };
        self.cast(value, of_type)
    }

    /// The address that an instruction's first two operands make, as a value and an offset.
    fn address(&mut self, inst: &Inst, Address { scale, offset }: Address) -> (Value, i32) {
        let base = self.get(inst.args[0], I64);
        if let Some(index) = self.program.constant(inst.args[1]).filter(|index| index.unsigned_abs() < 1 << 20) {
            return (base, offset + index as i32 * i32::from(scale));
        }
        let index = self.get(inst.args[1], I64);
        let distance = self.ins().ishl_imm_u(index, i64::from(scale.ilog2()));
        (self.ins().iadd(base, distance), offset)
    }

    fn constant(&mut self, bytes: &[u8]) -> Value {
        let entry = self.builder.func.dfg.constants.insert(bytes.repeat(16 / bytes.len()).into());
        self.ins().vconst(I8X16, entry)
    }

    /// Each byte of the result is the one of `a` and then `b` that `source` names.
    fn shuffle(&mut self, a: Var, b: Var, source: impl Fn(usize) -> usize) -> Value {
        let pattern = self.builder.func.dfg.immediates.push((0..16).map(|byte| source(byte) as u8).collect());
        let [a, b] = [a, b].map(|operand| self.get(operand, I8X16));
        self.ins().shuffle(a, b, pattern)
    }

    fn branch(&mut self, condition: Value, expected: bool, target: clif::Block) {
        let next = self.builder.create_block();
        let [holds, fails] = if expected { [target, next] } else { [next, target] };
        self.ins().brif(condition, holds, &[], fails, &[]);
        self.builder.switch_to_block(next);
    }

    fn instruction(&mut self, inst: &Inst) {
        if let Op::Label(label) = inst.op {
            let block = self.labels[label.0 as usize];
            if !self.has_ended {
                self.ins().jump(block, &[]);
            }
            self.has_ended = false;
            return self.builder.switch_to_block(block);
        }
        if self.has_ended {
            return;
        }
        let Some(result) = inst.result else { return self.effect(inst) };
        let is_scalar = self.program.class(result) == Class::Scalar;
        let value = if is_scalar { self.scalar(inst) } else { self.vector(inst) };
        let (value, variable) = (self.cast(value, if is_scalar { I64 } else { I8X16 }), self.variable(result));
        self.builder.def_var(variable, value);
    }

    fn effect(&mut self, inst: &Inst) {
        let (args, target) = (&inst.args, inst.op.target().map(|label| self.labels[label.0 as usize]));
        match (inst.op, target) {
            (Op::Jump(_), Some(target)) => _ = self.ins().jump(target, &[]),
            (Op::Return, _) => _ = self.ins().return_(&[]),
            (Op::Branch(comparison, kind, expected, _), Some(target)) => {
                let [a, b] = [args[0], args[1]].map(|arg| self.get(arg, register_type(kind)));
                let code = instructions::integer_condition(comparison);
                let jumps = self.ins().icmp(if expected { code } else { code.complement() }, a, b);
                self.branch(jumps, true, target);
            }
            (Op::BranchOnAny(expected, _), Some(target)) => {
                let mask = self.get(args[0], I32X4);
                let any = self.ins().vany_true(mask);
                self.branch(any, expected, target);
            }
            (Op::Store(kind, address), _) => {
                let ((base, offset), value) = (self.address(inst, address), self.get(args[2], memory_type(kind)));
                self.ins().store(FLAGS, value, base, offset);
            }
            (Op::StoreLanes(elements, lanes, address), _) => {
                let (size, (base, offset)) = (elements.bytes(), self.address(inst, address));
                let value = if size == lanes.bytes() {
                    self.get(args[2], I8X16)
                } else {
                    let packed = self.shuffle(args[2], args[2], |byte| (byte / size * 4 + byte % size) % 16);
                    let packed = self.cast(packed, if size == 1 { I32X4 } else { I64X2 });
                    self.ins().extractlane(packed, 0)
                };
                self.ins().store(FLAGS, value, base, offset);
            }
            (op, _) => unreachable!("{op:?} has a result"),
        }
        self.has_ended = matches!(inst.op, Op::Jump(_) | Op::Return);
    }

    fn scalar(&mut self, inst: &Inst) -> Value {
        let args = &inst.args;
        match inst.op {
            Op::Arguments => self.arguments,
            Op::Move => self.get(args[0], I64),
            Op::Binary(op, kind) => {
                let [a, b] = [args[0], args[1]].map(|arg| self.get(arg, register_type(kind)));
                instructions::integer_binary(self.ins(), op, a, b)
            }
            Op::Extend => {
                let int = self.get(args[0], I32);
                self.ins().sextend(I64, int)
            }
            Op::TrailingZeros => {
                let bits = self.get(args[0], I64);
                self.ins().ctz(bits)
            }
            Op::Choose(comparison, kind) => {
                let [a, b] = [args[0], args[1]].map(|arg| self.get(arg, register_type(kind)));
                let [holds, fails] = [args[2], args[3]].map(|arg| self.get(arg, I64));
                let condition = self.ins().icmp(instructions::integer_condition(comparison), a, b);
                self.ins().select(condition, holds, fails)
            }
            Op::Load(kind, address) => {
                let (base, offset) = self.address(inst, address);
                let element = self.ins().load(memory_type(kind), FLAGS, base, offset);
                if matches!(kind, Kind::Byte | Kind::Short) { self.ins().sextend(I32, element) } else { element }
            }
            Op::FirstLane => {
                let vector = self.get(args[0], I64X2);
                self.ins().extractlane(vector, 0)
            }
            Op::MaskBits(lanes) => {
                let mask = self.get(args[0], vector_type(lanes));
                self.ins().vhigh_bits(I32, mask)
            }
            op => unreachable!("{op:?} gives no scalar"),
        }
    }

    fn vector(&mut self, inst: &Inst) -> Value {
        let args = &inst.args;
        let operands = |this: &mut Self, lanes: Kind| [args[0], args[1]].map(|arg| this.get(arg, vector_type(lanes)));
        match inst.op {
            Op::Move => self.get(args[0], I8X16),
            Op::Constant(entry) => self.constant(&self.program.pool[entry]),
            Op::FullMask(is_set, _) => self.constant(&[if is_set { 0xff } else { 0 }]),
            Op::Splat(lanes) => {
                let scalar = self.get(args[0], memory_type(lanes));
                self.ins().splat(vector_type(lanes), scalar)
            }
            Op::LoadSplat(lanes, address) => {
                // SSE has these loads only for floating point.
                let lanes = if lanes == Kind::Long { Kind::Double } else { Kind::Float };
                let (base, offset) = self.address(inst, address);
                let element = self.ins().load(memory_type(lanes), FLAGS, base, offset);
                self.ins().splat(vector_type(lanes), element)
            }
            Op::LoadLanes(elements, lanes, address) => self.load_lanes(inst, elements, lanes, address),
            Op::LoadBlock(_, address) => self.load_lanes(inst, Kind::Int, Kind::Int, address),
            Op::Gather(offset) => {
                let addresses = self.get(args[0], I64X2);
                self.lane_by_lane(&[addresses], I64X2, |this, address| this.ins().load(I64, FLAGS, address, offset))
            }
            Op::Interleave(lanes, is_upper) => {
                let (size, half) = (lanes.bytes(), if is_upper { 8 } else { 0 });
                self.shuffle(args[0], args[1], |byte| {
                    byte / size % 2 * 16 + half + byte / (2 * size) * size + byte % size
                })
            }
            Op::Permute(entry) => {
                let pattern = &self.program.pool[entry];
                self.shuffle(args[0], args[0], |byte| 4 * usize::from(pattern[byte / 4 * 4]) + byte % 4)
            }
            Op::Lanewise(op @ (Binary::Min | Binary::Max), lanes) if lanes.is_float() => {
                let [a, b] = operands(self, lanes);
                let [lesser, greater] = if op == Binary::Min { [a, b] } else { [b, a] };
                let is_first = instructions::compare(self.ins(), Comparison::Lt, lanes, lesser, greater);
                let is_first = self.cast(is_first, vector_type(lanes));
                self.ins().bitselect(is_first, a, b)
            }
            Op::Lanewise(op, lanes) => {
                let [a, b] = operands(self, lanes);
                let binary = if lanes.is_float() { instructions::float_binary } else { instructions::integer_binary };
                binary(self.ins(), op, a, b)
            }
            Op::Shift(op, lanes) => {
                let (a, distance) = (self.get(args[0], vector_type(lanes)), self.get(args[1], I32));
                instructions::integer_binary(self.ins(), op, a, distance)
            }
            Op::Unary(op, lanes) => {
                let a = self.get(args[0], vector_type(lanes));
                instructions::unary(self.ins(), op, lanes.is_float(), a)
            }
            Op::MulAdd(lanes) => {
                let ([a, b], c) = (operands(self, lanes), self.get(args[2], vector_type(lanes)));
                self.ins().fma(a, b, c)
            }
            Op::Compare(comparison, lanes) => {
                let [a, b] = operands(self, lanes);
                instructions::compare(self.ins(), comparison, lanes, a, b)
            }
            Op::Blend(_) => {
                let [mask, holds, fails] = [0, 1, 2].map(|index| self.get(args[index], I8X16));
                self.ins().bitselect(mask, holds, fails)
            }
            Op::Logic(logic) => {
                let [a, b] = operands(self, Kind::Byte);
                let b = if logic == Logic::Without { self.ins().bnot(b) } else { b };
                if logic == Logic::Or { self.ins().bor(a, b) } else { self.ins().band(a, b) }
            }
            Op::WidenMask(is_upper) => self.widen(args[0], Kind::Int, Kind::Long, is_upper),
            Op::Widen(from, to, is_upper) => self.widen(args[0], from, to, is_upper),
            Op::NarrowMask | Op::Narrow(Kind::Long, Kind::Int) => {
                self.shuffle(args[0], args[1], |byte| byte / 4 * 8 + byte % 4)
            }
            Op::Narrow(_, Kind::Float) => {
                let halves = operands(self, Kind::Double).map(|half| self.ins().fvdemote(half));
                let [low, high] = halves.map(|half| self.cast(half, I64X2));
                let upper = self.ins().extractlane(high, 0);
                self.ins().insertlane(low, upper, 1)
            }
            Op::Cast(Kind::Int, to) => {
                let a = self.get(args[0], I32X4);
                self.ins().fcvt_from_sint(vector_type(to), a)
            }
            Op::Cast(Kind::Float, _) => {
                let a = self.get(args[0], vector_type(Kind::Float));
                self.ins().fcvt_to_sint_sat(I32X4, a)
            }
            Op::Cast(from, to) | Op::Narrow(from, to) => {
                let sources = Vec::from_iter(args.iter().map(|&arg| self.get(arg, vector_type(from))));
                self.lane_by_lane(&sources, vector_type(to), |this, lane| match from.is_float() {
                    true => this.ins().fcvt_to_sint_sat(memory_type(to), lane),
                    false => this.ins().fcvt_from_sint(memory_type(to), lane),
                })
            }
            op => unreachable!("{op:?} is not among this target's"),
        }
    }

    /// A vector of what `compute` makes of each of the sources' 64-bit lanes.
    fn lane_by_lane(&mut self, sources: &[Value], of_type: Type, compute: impl Fn(&mut Self, Value) -> Value) -> Value {
        let mut vector = None;
        for (number, (&source, lane)) in (0u8..).zip(sources.iter().flat_map(|source| [(source, 0), (source, 1)])) {
            let operand = self.ins().extractlane(source, lane);
            let result = compute(self, operand);
            vector = Some(match vector {
                Some(vector) => self.ins().insertlane(vector, result, number),
                None => self.ins().scalar_to_vector(of_type, result),
            });
        }
        vector.expect("there is a source")
    }

    fn load_lanes(&mut self, inst: &Inst, elements: Kind, lanes: Kind, address: Address) -> Value {
        let (base, offset) = self.address(inst, address);
        if elements.bytes() == lanes.bytes() {
            return self.ins().load(I8X16, FLAGS, base, offset);
        }
        let packed = if elements.bytes() == 1 { I32X4 } else { I64X2 };
        let bits = self.ins().load(packed.lane_type(), FLAGS, base, offset);
        let vector = self.ins().scalar_to_vector(packed, bits);
        let (mut vector, is_signed) =
            (self.cast(vector, vector_type(elements)), matches!(elements, Kind::Byte | Kind::Short));
        for _ in 0..(4 / elements.bytes()).ilog2() {
            vector = if is_signed { self.ins().swiden_low(vector) } else { self.ins().uwiden_low(vector) };
        }
        vector
    }

    fn widen(&mut self, source: Var, from: Kind, to: Kind, is_upper: bool) -> Value {
        let half = if is_upper { self.shuffle(source, source, |byte| 8 + byte % 8) } else { self.get(source, I8X16) };
        let half = self.cast(half, vector_type(from));
        match (from, to) {
            (Kind::Float, _) => self.ins().fvpromote_low(half),
            (Kind::Reference, _) => self.ins().uwiden_low(half),
            (_, Kind::Long) => self.ins().swiden_low(half),
            _ => {
                let longs = self.ins().swiden_low(half);
                self.ins().fcvt_from_sint(vector_type(to), longs)
            }
        }
    }
}
