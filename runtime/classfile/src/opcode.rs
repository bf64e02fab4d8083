//! The table of opcodes (JVMS chapter 7), and the decoder that it drives.

use crate::instruction::{BinaryOp::*, Condition::*, InvokeKind::*, Shuffle::*};
use crate::kind::Kind::*;
use crate::reader::{Reader, Truncated};
use crate::{Instruction as I, InvokeKind, Switch};
use Format::*;
use std::fmt;

/// What follows an opcode, and how that makes an instruction.
#[derive(Clone, Copy)]
enum Format {
    Plain(I<'static>),
    /// One byte.
    Narrow(fn(u8) -> I<'static>),
    /// Two bytes.
    Index(fn(u16) -> I<'static>),
    /// One byte, or two after `wide`.
    Local(fn(u16) -> I<'static>),
    Branch(fn(u16) -> I<'static>),
    FarBranch(fn(u16) -> I<'static>),
    /// A pool index, and two bytes that only the verifier looks at.
    PaddedInvoke(InvokeKind),
    Increment,
    TableSwitch,
    LookupSwitch,
    ArrayType,
    Dimensions,
    Wide,
}

static OPCODES: [(&str, Format); 202] = [
    ("nop", Plain(I::Nop)),
    ("aconst_null", Plain(I::Null)),
    ("iconst_m1", Plain(I::Int(-1))),
    ("iconst_0", Plain(I::Int(0))),
    ("iconst_1", Plain(I::Int(1))),
    ("iconst_2", Plain(I::Int(2))),
    ("iconst_3", Plain(I::Int(3))),
    ("iconst_4", Plain(I::Int(4))),
    ("iconst_5", Plain(I::Int(5))),
    ("lconst_0", Plain(I::Long(0))),
    ("lconst_1", Plain(I::Long(1))),
    ("fconst_0", Plain(I::Float(0.0))),
    ("fconst_1", Plain(I::Float(1.0))),
    ("fconst_2", Plain(I::Float(2.0))),
    ("dconst_0", Plain(I::Double(0.0))),
    ("dconst_1", Plain(I::Double(1.0))),
    ("bipush", Narrow(|byte| I::Int((byte as i8).into()))),
    ("sipush", Index(|short| I::Int((short as i16).into()))),
    ("ldc", Narrow(|index| I::Ldc(index.into()))),
    ("ldc_w", Index(I::Ldc)),
    ("ldc2_w", Index(I::Ldc)),
    ("iload", Local(|local| I::Load(Int, local))),
    ("lload", Local(|local| I::Load(Long, local))),
    ("fload", Local(|local| I::Load(Float, local))),
    ("dload", Local(|local| I::Load(Double, local))),
    ("aload", Local(|local| I::Load(Reference, local))),
    ("iload_0", Plain(I::Load(Int, 0))),
    ("iload_1", Plain(I::Load(Int, 1))),
    ("iload_2", Plain(I::Load(Int, 2))),
    ("iload_3", Plain(I::Load(Int, 3))),
    ("lload_0", Plain(I::Load(Long, 0))),
    ("lload_1", Plain(I::Load(Long, 1))),
    ("lload_2", Plain(I::Load(Long, 2))),
    ("lload_3", Plain(I::Load(Long, 3))),
    ("fload_0", Plain(I::Load(Float, 0))),
    ("fload_1", Plain(I::Load(Float, 1))),
    ("fload_2", Plain(I::Load(Float, 2))),
    ("fload_3", Plain(I::Load(Float, 3))),
    ("dload_0", Plain(I::Load(Double, 0))),
    ("dload_1", Plain(I::Load(Double, 1))),
    ("dload_2", Plain(I::Load(Double, 2))),
    ("dload_3", Plain(I::Load(Double, 3))),
    ("aload_0", Plain(I::Load(Reference, 0))),
    ("aload_1", Plain(I::Load(Reference, 1))),
    ("aload_2", Plain(I::Load(Reference, 2))),
    ("aload_3", Plain(I::Load(Reference, 3))),
    ("iaload", Plain(I::ArrayLoad(Int))),
    ("laload", Plain(I::ArrayLoad(Long))),
    ("faload", Plain(I::ArrayLoad(Float))),
    ("daload", Plain(I::ArrayLoad(Double))),
    ("aaload", Plain(I::ArrayLoad(Reference))),
    ("baload", Plain(I::ArrayLoad(Byte))),
    ("caload", Plain(I::ArrayLoad(Char))),
    ("saload", Plain(I::ArrayLoad(Short))),
    ("istore", Local(|local| I::Store(Int, local))),
    ("lstore", Local(|local| I::Store(Long, local))),
    ("fstore", Local(|local| I::Store(Float, local))),
    ("dstore", Local(|local| I::Store(Double, local))),
    ("astore", Local(|local| I::Store(Reference, local))),
    ("istore_0", Plain(I::Store(Int, 0))),
    ("istore_1", Plain(I::Store(Int, 1))),
    ("istore_2", Plain(I::Store(Int, 2))),
    ("istore_3", Plain(I::Store(Int, 3))),
    ("lstore_0", Plain(I::Store(Long, 0))),
    ("lstore_1", Plain(I::Store(Long, 1))),
    ("lstore_2", Plain(I::Store(Long, 2))),
    ("lstore_3", Plain(I::Store(Long, 3))),
    ("fstore_0", Plain(I::Store(Float, 0))),
    ("fstore_1", Plain(I::Store(Float, 1))),
    ("fstore_2", Plain(I::Store(Float, 2))),
    ("fstore_3", Plain(I::Store(Float, 3))),
    ("dstore_0", Plain(I::Store(Double, 0))),
    ("dstore_1", Plain(I::Store(Double, 1))),
    ("dstore_2", Plain(I::Store(Double, 2))),
    ("dstore_3", Plain(I::Store(Double, 3))),
    ("astore_0", Plain(I::Store(Reference, 0))),
    ("astore_1", Plain(I::Store(Reference, 1))),
    ("astore_2", Plain(I::Store(Reference, 2))),
    ("astore_3", Plain(I::Store(Reference, 3))),
    ("iastore", Plain(I::ArrayStore(Int))),
    ("lastore", Plain(I::ArrayStore(Long))),
    ("fastore", Plain(I::ArrayStore(Float))),
    ("dastore", Plain(I::ArrayStore(Double))),
    ("aastore", Plain(I::ArrayStore(Reference))),
    ("bastore", Plain(I::ArrayStore(Byte))),
    ("castore", Plain(I::ArrayStore(Char))),
    ("sastore", Plain(I::ArrayStore(Short))),
    ("pop", Plain(I::Shuffle(Pop))),
    ("pop2", Plain(I::Shuffle(Pop2))),
    ("dup", Plain(I::Shuffle(Dup))),
    ("dup_x1", Plain(I::Shuffle(DupX1))),
    ("dup_x2", Plain(I::Shuffle(DupX2))),
    ("dup2", Plain(I::Shuffle(Dup2))),
    ("dup2_x1", Plain(I::Shuffle(Dup2X1))),
    ("dup2_x2", Plain(I::Shuffle(Dup2X2))),
    ("swap", Plain(I::Shuffle(Swap))),
    ("iadd", Plain(I::Binary(Int, Add))),
    ("ladd", Plain(I::Binary(Long, Add))),
    ("fadd", Plain(I::Binary(Float, Add))),
    ("dadd", Plain(I::Binary(Double, Add))),
    ("isub", Plain(I::Binary(Int, Sub))),
    ("lsub", Plain(I::Binary(Long, Sub))),
    ("fsub", Plain(I::Binary(Float, Sub))),
    ("dsub", Plain(I::Binary(Double, Sub))),
    ("imul", Plain(I::Binary(Int, Mul))),
    ("lmul", Plain(I::Binary(Long, Mul))),
    ("fmul", Plain(I::Binary(Float, Mul))),
    ("dmul", Plain(I::Binary(Double, Mul))),
    ("idiv", Plain(I::Binary(Int, Div))),
    ("ldiv", Plain(I::Binary(Long, Div))),
    ("fdiv", Plain(I::Binary(Float, Div))),
    ("ddiv", Plain(I::Binary(Double, Div))),
    ("irem", Plain(I::Binary(Int, Rem))),
    ("lrem", Plain(I::Binary(Long, Rem))),
    ("frem", Plain(I::Binary(Float, Rem))),
    ("drem", Plain(I::Binary(Double, Rem))),
    ("ineg", Plain(I::Negate(Int))),
    ("lneg", Plain(I::Negate(Long))),
    ("fneg", Plain(I::Negate(Float))),
    ("dneg", Plain(I::Negate(Double))),
    ("ishl", Plain(I::Binary(Int, Shl))),
    ("lshl", Plain(I::Binary(Long, Shl))),
    ("ishr", Plain(I::Binary(Int, Shr))),
    ("lshr", Plain(I::Binary(Long, Shr))),
    ("iushr", Plain(I::Binary(Int, Ushr))),
    ("lushr", Plain(I::Binary(Long, Ushr))),
    ("iand", Plain(I::Binary(Int, And))),
    ("land", Plain(I::Binary(Long, And))),
    ("ior", Plain(I::Binary(Int, Or))),
    ("lor", Plain(I::Binary(Long, Or))),
    ("ixor", Plain(I::Binary(Int, Xor))),
    ("lxor", Plain(I::Binary(Long, Xor))),
    ("iinc", Increment),
    ("i2l", Plain(I::Convert(Int, Long))),
    ("i2f", Plain(I::Convert(Int, Float))),
    ("i2d", Plain(I::Convert(Int, Double))),
    ("l2i", Plain(I::Convert(Long, Int))),
    ("l2f", Plain(I::Convert(Long, Float))),
    ("l2d", Plain(I::Convert(Long, Double))),
    ("f2i", Plain(I::Convert(Float, Int))),
    ("f2l", Plain(I::Convert(Float, Long))),
    ("f2d", Plain(I::Convert(Float, Double))),
    ("d2i", Plain(I::Convert(Double, Int))),
    ("d2l", Plain(I::Convert(Double, Long))),
    ("d2f", Plain(I::Convert(Double, Float))),
    ("i2b", Plain(I::Convert(Int, Byte))),
    ("i2c", Plain(I::Convert(Int, Char))),
    ("i2s", Plain(I::Convert(Int, Short))),
    ("lcmp", Plain(I::Compare(Long, 0))),
    ("fcmpl", Plain(I::Compare(Float, -1))),
    ("fcmpg", Plain(I::Compare(Float, 1))),
    ("dcmpl", Plain(I::Compare(Double, -1))),
    ("dcmpg", Plain(I::Compare(Double, 1))),
    ("ifeq", Branch(|target| I::If(Eq, target))),
    ("ifne", Branch(|target| I::If(Ne, target))),
    ("iflt", Branch(|target| I::If(Lt, target))),
    ("ifge", Branch(|target| I::If(Ge, target))),
    ("ifgt", Branch(|target| I::If(Gt, target))),
    ("ifle", Branch(|target| I::If(Le, target))),
    ("if_icmpeq", Branch(|target| I::IfCompare(Int, Eq, target))),
    ("if_icmpne", Branch(|target| I::IfCompare(Int, Ne, target))),
    ("if_icmplt", Branch(|target| I::IfCompare(Int, Lt, target))),
    ("if_icmpge", Branch(|target| I::IfCompare(Int, Ge, target))),
    ("if_icmpgt", Branch(|target| I::IfCompare(Int, Gt, target))),
    ("if_icmple", Branch(|target| I::IfCompare(Int, Le, target))),
    ("if_acmpeq", Branch(|target| I::IfCompare(Reference, Eq, target))),
    ("if_acmpne", Branch(|target| I::IfCompare(Reference, Ne, target))),
    ("goto", Branch(I::Goto)),
    ("jsr", Branch(I::Jsr)),
    ("ret", Local(I::Ret)),
    ("tableswitch", TableSwitch),
    ("lookupswitch", LookupSwitch),
    ("ireturn", Plain(I::Return(Int))),
    ("lreturn", Plain(I::Return(Long))),
    ("freturn", Plain(I::Return(Float))),
    ("dreturn", Plain(I::Return(Double))),
    ("areturn", Plain(I::Return(Reference))),
    ("return", Plain(I::Return(Void))),
    ("getstatic", Index(I::GetStatic)),
    ("putstatic", Index(I::PutStatic)),
    ("getfield", Index(I::GetField)),
    ("putfield", Index(I::PutField)),
    ("invokevirtual", Index(|index| I::Invoke(Virtual, index))),
    ("invokespecial", Index(|index| I::Invoke(Special, index))),
    ("invokestatic", Index(|index| I::Invoke(Static, index))),
    ("invokeinterface", PaddedInvoke(Interface)),
    ("invokedynamic", PaddedInvoke(Dynamic)),
    ("new", Index(I::New)),
    ("newarray", ArrayType),
    ("anewarray", Index(I::NewReferenceArray)),
    ("arraylength", Plain(I::ArrayLength)),
    ("athrow", Plain(I::Throw)),
    ("checkcast", Index(I::CheckCast)),
    ("instanceof", Index(I::InstanceOf)),
    ("monitorenter", Plain(I::MonitorEnter)),
    ("monitorexit", Plain(I::MonitorExit)),
    ("wide", Wide),
    ("multianewarray", Dimensions),
    ("ifnull", Branch(|target| I::IfNull(Eq, target))),
    ("ifnonnull", Branch(|target| I::IfNull(Ne, target))),
    ("goto_w", FarBranch(I::Goto)),
    ("jsr_w", FarBranch(I::Jsr)),
];

/// An opcode's name, as `javap` prints it.
pub fn mnemonic(opcode: u8) -> Option<&'static str> {
    OPCODES.get(usize::from(opcode)).map(|&(name, _)| name)
}

/// The opcodes that a pass wants decoded. It steps over the others by their length, which is much faster.
pub struct Selection {
    /// By opcode: the instruction's length, or 0 if it is selected.
    lengths: [u8; 256],
}

impl Selection {
    /// The opcodes with these mnemonics, all that transfer control, and all that may be malformed.
    pub const fn with(mnemonics: &[&str]) -> Selection {
        let (mut lengths, mut opcode) = ([0; 256], 0);
        while opcode < OPCODES.len() {
            let (name, format) = OPCODES[opcode];
            lengths[opcode] = match format {
                _ if is_among(name, mnemonics) || is_among(name, &["ret"]) => 0,
                Plain(I::Return(_) | I::Throw)
                | Branch(_)
                | FarBranch(_)
                | TableSwitch
                | LookupSwitch
                | ArrayType
                | Wide => 0,
                Plain(_) => 1,
                Narrow(_) | Local(_) => 2,
                Index(_) | Increment => 3,
                Dimensions => 4,
                PaddedInvoke(_) => 5,
            };
            opcode += 1;
        }
        Selection { lengths }
    }

    /// The length of an instruction that is not selected.
    #[inline]
    pub(crate) fn skips(&self, opcode: u8) -> Option<usize> {
        Some(self.lengths[usize::from(opcode)].into()).filter(|&length| length != 0)
    }
}

const fn is_among(name: &str, names: &[&str]) -> bool {
    match names {
        [] => false,
        [first, rest @ ..] => first.eq_ignore_ascii_case(name) || is_among(name, rest),
    }
}

/// Why some bytes are not an instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum DecodeError {
    Truncated,
    Opcode(u8),
    Wide,
    ArrayType,
    /// A branch leaves the method.
    Target,
    TableBounds,
    UnsortedKeys,
}

impl From<Truncated> for DecodeError {
    fn from(_: Truncated) -> Self {
        DecodeError::Truncated
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            DecodeError::Truncated => f.write_str("Bad instruction"),
            DecodeError::Opcode(opcode) => write!(f, "Bad instruction: {opcode:x}"),
            DecodeError::Wide => f.write_str("Bad wide instruction"),
            DecodeError::ArrayType => f.write_str("Illegal primitive array type"),
            DecodeError::Target => f.write_str("Illegal target of jump or branch"),
            DecodeError::TableBounds => f.write_str("low must be less than or equal to high in tableswitch"),
            DecodeError::UnsortedKeys => f.write_str("Bad lookupswitch instruction"),
        }
    }
}

impl std::error::Error for DecodeError {}

fn format(opcode: u8) -> Result<&'static Format, DecodeError> {
    OPCODES.get(usize::from(opcode)).map(|(_, format)| format).ok_or(DecodeError::Opcode(opcode))
}

/// Writes the instruction at `pc` to `decoded`, and returns the pc after it. Branch targets lie within `bytecode`.
///
/// It is written in place because copying it as a whole, just after writing it by parts, stalls the processor.
pub(crate) fn decode<'a>(bytecode: &'a [u8], pc: u16, decoded: &mut I<'a>) -> Result<u16, DecodeError> {
    let mut reader = Reader(bytecode.get(usize::from(pc)..).ok_or(Truncated)?);
    let target = |offset| branch_target(bytecode, pc, offset);
    match format(reader.u8()?)? {
        Plain(instruction) => *decoded = *instruction,
        Narrow(make) => *decoded = make(reader.u8()?),
        Index(make) => *decoded = make(reader.u16()?),
        Local(make) => *decoded = make(reader.u8()?.into()),
        Branch(make) => *decoded = make(target((reader.u16()? as i16).into())?),
        FarBranch(make) => *decoded = make(target(reader.u32()? as i32)?),
        PaddedInvoke(kind) => *decoded = I::Invoke(*kind, (reader.u32()? >> 16) as u16),
        Increment => *decoded = I::Increment(reader.u8()?.into(), (reader.u8()? as i8).into()),
        TableSwitch => *decoded = I::Switch(decode_switch(bytecode, pc, &mut reader, true)?),
        LookupSwitch => *decoded = I::Switch(decode_switch(bytecode, pc, &mut reader, false)?),
        ArrayType => {
            let kinds = [Boolean, Char, Float, Double, Byte, Short, Int, Long];
            *decoded =
                I::NewArray(*kinds.get(usize::from(reader.u8()?.wrapping_sub(4))).ok_or(DecodeError::ArrayType)?);
        }
        Dimensions => *decoded = I::NewMultiArray(reader.u16()?, reader.u8()?),
        Wide => match format(reader.u8()?) {
            Ok(Local(make)) => *decoded = make(reader.u16()?),
            Ok(Increment) => *decoded = I::Increment(reader.u16()?, reader.u16()? as i16),
            _ => return Err(DecodeError::Wide),
        },
    }
    Ok((bytecode.len() - reader.0.len()) as u16)
}

#[inline]
fn branch_target(bytecode: &[u8], pc: u16, offset: i32) -> Result<u16, DecodeError> {
    let target = u16::try_from(i64::from(pc) + i64::from(offset)).ok();
    target.filter(|&target| usize::from(target) < bytecode.len()).ok_or(DecodeError::Target)
}

fn decode_switch<'a>(
    bytecode: &[u8],
    pc: u16,
    reader: &mut Reader<'a>,
    is_table: bool,
) -> Result<Switch<'a>, DecodeError> {
    reader.bytes(3 - usize::from(pc % 4))?;
    let default = branch_target(bytecode, pc, reader.u32()? as i32)?;
    let (low, words) = if is_table {
        let (low, high) = (reader.u32()? as i32, reader.u32()? as i32);
        if low > high {
            return Err(DecodeError::TableBounds);
        }
        (Some(low), high.abs_diff(low) as usize + 1)
    } else {
        (None, reader.u32()? as usize * 2)
    };
    let switch = Switch { default, pc, low, table: reader.bytes(words * 4)?.as_chunks().0 };
    for (_, offset) in switch.offsets() {
        branch_target(bytecode, pc, offset)?;
    }
    if !switch.offsets().is_sorted_by(|(earlier, _), (later, _)| earlier < later) {
        return Err(DecodeError::UnsortedKeys);
    }
    Ok(switch)
}
