//! One machine instruction, with its encoding and what it does to the general registers and the flags.

use std::ops::{BitAnd, BitOr, BitOrAssign, Not};

use iced_x86::{
    ConstantOffsets, Encoder, FlowControl, Instruction, InstructionInfoFactory, InstructionInfoOptions, OpAccess,
    OpKind, Register, RflagsBits,
};
use smallvec::SmallVec;

use crate::linking::{Form, Relocation};

/// A set of general registers, with the flags as one more.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Registers(u32);

impl Registers {
    pub const FLAGS: Registers = Registers(1 << 16);
    pub const ALL: Registers = Registers(u32::MAX);

    /// Empty for a register of another sort.
    pub fn of(register: Register) -> Registers {
        Registers(if register.is_gpr() { 1 << register.full_register().number() } else { 0 })
    }

    pub fn list(registers: &[Register]) -> Registers {
        registers.iter().fold(Registers::default(), |set, &register| set | Registers::of(register))
    }

    pub fn meets(self, other: Registers) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Registers {
    type Output = Registers;

    fn bitor(self, other: Registers) -> Registers {
        Registers(self.0 | other.0)
    }
}

impl BitOrAssign for Registers {
    fn bitor_assign(&mut self, other: Registers) {
        self.0 |= other.0;
    }
}

impl BitAnd for Registers {
    type Output = Registers;

    fn bitand(self, other: Registers) -> Registers {
        Registers(self.0 & other.0)
    }
}

impl Not for Registers {
    type Output = Registers;

    fn not(self) -> Registers {
        Registers(!self.0)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Effects {
    /// Those that it writes only in part, or only sometimes, are among these.
    pub reads: Registers,
    pub writes: Registers,
    /// Those that it may overwrite, or keep.
    pub may_write: Registers,
    /// Those whose upper halves it clears.
    pub narrows: Registers,
    /// A bit for each operand that it only reads.
    pub sources: u8,
    pub accesses_memory: bool,
}

#[derive(Clone)]
pub struct Item {
    pub instruction: Instruction,
    /// Empty once it is removed.
    pub bytes: SmallVec<[u8; 16]>,
    /// Where in `bytes` its displacement is, if it has one.
    pub displacement_at: u8,
    /// Its offset is within `bytes`.
    pub relocation: Option<Relocation>,
    pub effects: Effects,
}

impl Item {
    /// What is left of an instruction that is removed.
    pub fn nothing() -> Item {
        let (instruction, effects) = (Instruction::with(iced_x86::Code::Zero_bytes), Effects::default());
        Item { instruction, bytes: SmallVec::new(), displacement_at: 0, relocation: None, effects }
    }

    pub fn is_nothing(&self) -> bool {
        self.bytes.is_empty()
    }

    pub fn flow(&self) -> FlowControl {
        self.instruction.flow_control()
    }

    /// The operand, if it is a general register.
    pub fn register(&self, operand: u32) -> Option<Register> {
        let is_register =
            operand < self.instruction.op_count() && self.instruction.op_kind(operand) == OpKind::Register;
        is_register.then(|| self.instruction.op_register(operand)).filter(|register| register.is_gpr())
    }

    /// The offset in the frame, if the instruction's operand is there.
    pub fn slot(&self) -> Option<u64> {
        let it = &self.instruction;
        (it.memory_base() == Register::RSP && it.memory_index() == Register::None).then(|| it.memory_displacement64())
    }

    /// The instruction, with other registers in its address and in the operands that it only reads. `substitute` maps a
    /// 64-bit register to another, or to `Register::None` to keep it. Parts of less than 32 bits are kept.
    pub fn reading(&self, substitute: impl Fn(Register) -> Register) -> Instruction {
        let renamed = |register: Register| {
            if !register.is_gpr64() && !register.is_gpr32() {
                return register;
            }
            match substitute(register.full_register()) {
                Register::None => register,
                other if register.is_gpr64() => other,
                other => other.full_register32(),
            }
        };
        let mut changed = self.instruction;
        changed.set_memory_base(renamed(changed.memory_base()));
        changed.set_memory_index(renamed(changed.memory_index()));
        for operand in (0..changed.op_count()).filter(|operand| self.effects.sources >> operand & 1 != 0) {
            if let Some(register) = self.register(operand) {
                changed.set_op_register(operand, renamed(register));
            }
        }
        changed
    }
}

/// Which field of an instruction is the address of a symbol.
#[derive(Clone, Copy)]
pub enum Field {
    Immediate,
    Displacement,
}

/// Makes items. It keeps the buffers that doing so takes.
pub struct Factory {
    information: InstructionInfoFactory,
    encoder: Encoder,
}

impl Factory {
    pub fn new() -> Factory {
        Factory { information: InstructionInfoFactory::new(), encoder: Encoder::new(64) }
    }

    pub fn item(&mut self, instruction: Instruction, bytes: &[u8], offsets: ConstantOffsets) -> Item {
        let (displacement_at, effects) = (offsets.displacement_offset() as u8, self.effects(&instruction));
        Item { instruction, bytes: bytes.into(), displacement_at, relocation: None, effects }
    }

    /// `None` if the instruction does not exist, as when its form takes one particular register.
    pub fn encode(&mut self, instruction: Instruction, symbol: Option<(Field, u32)>) -> Option<Item> {
        let outcome = self.encoder.encode(&instruction, instruction.ip());
        let (mut bytes, offsets) = (self.encoder.take_buffer(), self.encoder.get_constant_offsets());
        let relocation = symbol.map(|(field, symbol)| {
            let offset = match field {
                Field::Immediate => offsets.immediate_offset(),
                Field::Displacement => offsets.displacement_offset(),
            };
            Relocation { offset: offset as u32, form: Form::Low, symbol }
        });
        let item = outcome.ok().map(|_| Item { relocation, ..self.item(instruction, &bytes, offsets) });
        bytes.clear();
        self.encoder.set_buffer(bytes);
        item
    }

    fn effects(&mut self, instruction: &Instruction) -> Effects {
        use OpAccess::*;
        let information = self.information.info_options(instruction, InstructionInfoOptions::NO_MEMORY_USAGE);
        let mut effects = Effects::default();
        for used in information.used_registers() {
            let (set, is_whole) = (Registers::of(used.register()), used.register().size() >= 4);
            if used.access() != Write || !is_whole {
                effects.reads |= set;
            }
            if !matches!(used.access(), Read | CondRead) {
                effects.writes |= set;
            }
        }
        for operand in 0..instruction.op_count() {
            let (kind, access) = (instruction.op_kind(operand), information.op_access(operand));
            effects.sources |= u8::from(access == Read) << operand;
            effects.accesses_memory |=
                kind == OpKind::Memory && matches!(access, Read | Write | ReadWrite | ReadCondWrite);
            if kind == OpKind::Register
                && matches!(access, Write | ReadWrite)
                && instruction.op_register(operand).is_gpr32()
            {
                effects.narrows |= Registers::of(instruction.op_register(operand));
            }
        }
        // A shift by zero changes no flag, and some instructions change only a few.
        let status = RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::CF | RflagsBits::PF;
        let is_shift_by_register =
            instruction.op1_kind() == OpKind::Register && instruction.op1_register() == Register::CL;
        let modified = instruction.rflags_modified() & status;
        if instruction.rflags_read() != 0 || modified != 0 && (modified != status || is_shift_by_register) {
            effects.reads |= Registers::FLAGS;
        }
        if modified != 0 {
            effects.writes |= Registers::FLAGS;
        }
        effects
    }
}
