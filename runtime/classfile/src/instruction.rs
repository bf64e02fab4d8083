//! Decoded instructions (JVMS chapter 6). Short forms and `wide` are normalised away, and branch targets are pcs.

use crate::{Constant, ConstantPool, Kind, descriptor};
use std::cmp::Ordering;

/// One instruction. A bare `u16` is a local, a branch target or a pool index, as the instruction implies.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Instruction<'a> {
    Nop,
    Null,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Ldc(u16),
    Load(Kind, u16),
    Store(Kind, u16),
    Increment(u16, i16),
    /// `Byte` also stands for `boolean`, here and in `ArrayStore`.
    ArrayLoad(Kind),
    ArrayStore(Kind),
    Shuffle(Shuffle),
    Binary(Kind, BinaryOp),
    Negate(Kind),
    /// From and to: `i2b` is `(Int, Byte)`.
    Convert(Kind, Kind),
    /// With the result for unordered operands, which is 0 for `lcmp`.
    Compare(Kind, i8),
    /// Compares an int with zero.
    If(Condition, u16),
    IfCompare(Kind, Condition, u16),
    IfNull(Condition, u16),
    Goto(u16),
    Jsr(u16),
    Ret(u16),
    Switch(Switch<'a>),
    Return(Kind),
    GetStatic(u16),
    PutStatic(u16),
    GetField(u16),
    PutField(u16),
    Invoke(InvokeKind, u16),
    New(u16),
    NewArray(Kind),
    NewReferenceArray(u16),
    /// The array class, and how many dimensions to create.
    NewMultiArray(u16, u8),
    ArrayLength,
    Throw,
    CheckCast(u16),
    InstanceOf(u16),
    MonitorEnter,
    MonitorExit,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    Ushr,
    And,
    Or,
    Xor,
}

impl BinaryOp {
    /// The kind of the right operand: a shift's distance is always an int.
    pub fn right_kind(self, left: Kind) -> Kind {
        if matches!(self, BinaryOp::Shl | BinaryOp::Shr | BinaryOp::Ushr) { Kind::Int } else { left }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Ge,
    Gt,
    Le,
}

impl Condition {
    /// The condition that holds exactly when this one does not.
    pub fn negated(self) -> Self {
        use Condition::*;
        [Ne, Eq, Ge, Lt, Le, Gt][self as usize]
    }

    /// The same condition with its operands exchanged.
    pub fn swapped(self) -> Self {
        use Condition::*;
        [Eq, Ne, Gt, Le, Lt, Ge][self as usize]
    }

    #[inline]
    pub fn holds(self, ordering: Ordering) -> bool {
        match self {
            Condition::Eq => ordering.is_eq(),
            Condition::Ne => ordering.is_ne(),
            Condition::Lt => ordering.is_lt(),
            Condition::Ge => ordering.is_ge(),
            Condition::Gt => ordering.is_gt(),
            Condition::Le => ordering.is_le(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum InvokeKind {
    Virtual,
    Special,
    Static,
    Interface,
    Dynamic,
}

impl InvokeKind {
    #[inline]
    pub fn has_receiver(self) -> bool {
        !matches!(self, InvokeKind::Static | InvokeKind::Dynamic)
    }
}

/// The instructions that only rearrange the top of the operand stack.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Shuffle {
    Pop,
    Pop2,
    Dup,
    DupX1,
    DupX2,
    Dup2,
    Dup2X1,
    Dup2X2,
    Swap,
}

impl Shuffle {
    /// How many slots are popped, and which of them are pushed, with 0 for the deepest.
    #[inline]
    pub fn effect(self) -> (usize, &'static [usize]) {
        match self {
            Shuffle::Pop => (1, &[]),
            Shuffle::Pop2 => (2, &[]),
            Shuffle::Dup => (1, &[0, 0]),
            Shuffle::DupX1 => (2, &[1, 0, 1]),
            Shuffle::DupX2 => (3, &[2, 0, 1, 2]),
            Shuffle::Dup2 => (2, &[0, 1, 0, 1]),
            Shuffle::Dup2X1 => (3, &[1, 2, 0, 1, 2]),
            Shuffle::Dup2X2 => (4, &[2, 3, 0, 1, 2, 3]),
            Shuffle::Swap => (2, &[1, 0]),
        }
    }

    /// Rearranges the top of `stack`, which must be deep enough.
    pub fn apply<T: Copy>(self, stack: &mut Vec<T>) {
        let (popped, pushed) = self.effect();
        let base = stack.len() - popped;
        for &index in pushed {
            stack.push(stack[base + index]);
        }
        stack.drain(base..base + popped);
    }
}

/// A `tableswitch` or a `lookupswitch`.
#[derive(Clone, Copy, PartialEq, Debug)]
pub struct Switch<'a> {
    pub default: u16,
    pub(crate) pc: u16,
    /// A `tableswitch`'s first key. Its table has offsets alone, and a `lookupswitch`'s has a key before each.
    pub(crate) low: Option<i32>,
    pub(crate) table: &'a [[u8; 4]],
}

impl<'a> Switch<'a> {
    /// The number of cases, without the default.
    pub fn len(&self) -> usize {
        if self.low.is_some() { self.table.len() } else { self.table.len() / 2 }
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty()
    }

    /// Each key with its target, by ascending key.
    pub fn cases(&self) -> impl Iterator<Item = (i32, u16)> + Clone + use<'a> {
        let pc = self.pc;
        self.offsets().map(move |(key, offset)| (key, pc.wrapping_add(offset as u16)))
    }

    pub(crate) fn offsets(&self) -> impl Iterator<Item = (i32, i32)> + Clone + use<'a> {
        let Switch { low, table, .. } = *self;
        let word = move |index: usize| i32::from_be_bytes(table[index]);
        (0..self.len()).map(move |case| match low {
            Some(low) => (low + case as i32, word(case)),
            None => (word(2 * case), word(2 * case + 1)),
        })
    }
}

impl Instruction<'_> {
    /// Whether control can pass straight to the next instruction. After `jsr` it only comes back by `ret`.
    #[inline]
    pub fn falls_through(&self) -> bool {
        use Instruction::*;
        !matches!(self, Goto(_) | Jsr(_) | Ret(_) | Switch(_) | Return(_) | Throw)
    }

    /// Calls `visit` with each pc that the instruction can jump to. A switch's default comes last.
    #[inline]
    pub fn for_each_target(&self, mut visit: impl FnMut(u16)) {
        use Instruction::*;
        match *self {
            If(_, target) | IfCompare(_, _, target) | IfNull(_, target) | Goto(target) | Jsr(target) => visit(target),
            Switch(switch) => switch.cases().map(|(_, target)| target).chain([switch.default]).for_each(visit),
            _ => {}
        }
    }

    /// How many operand slots the instruction pops, and the kind that it pushes.
    ///
    /// `None` for a shuffle, and for an `ldc` of something that is not loadable. A `jsr` pushes a `Reference`.
    #[inline]
    pub fn stack_effect(&self, pool: ConstantPool) -> Option<(usize, Kind)> {
        use Instruction::*;
        let field = |index| Kind::of(pool.member_descriptor(index));
        Some(match *self {
            Nop | Increment(..) | Goto(_) | Ret(_) => (0, Kind::Void),
            Null | New(_) | Jsr(_) => (0, Kind::Reference),
            Int(_) => (0, Kind::Int),
            Long(_) => (0, Kind::Long),
            Float(_) => (0, Kind::Float),
            Double(_) => (0, Kind::Double),
            Ldc(index) => (0, Constant::loadable_kind(pool.get(index))?),
            Load(kind, _) => (0, kind),
            Store(kind, _) | Return(kind) => (kind.slots(), Kind::Void),
            ArrayLoad(kind) => (2, kind),
            ArrayStore(kind) => (2 + kind.slots(), Kind::Void),
            Shuffle(_) => return None,
            Binary(kind, op) => (kind.slots() + op.right_kind(kind).slots(), kind),
            Negate(kind) => (kind.slots(), kind),
            Convert(from, to) => (from.slots(), to),
            Compare(kind, _) => (2 * kind.slots(), Kind::Int),
            If(..) | IfNull(..) | Switch(_) | Throw | MonitorEnter | MonitorExit => (1, Kind::Void),
            IfCompare(..) => (2, Kind::Void),
            GetStatic(index) => (0, field(index)),
            PutStatic(index) => (field(index).slots(), Kind::Void),
            GetField(index) => (1, field(index)),
            PutField(index) => (1 + field(index).slots(), Kind::Void),
            Invoke(kind, index) => {
                let (parameters, result) = descriptor::shape(pool.member_descriptor(index));
                (parameters + usize::from(kind.has_receiver()), result)
            }
            NewArray(_) | NewReferenceArray(_) | CheckCast(_) => (1, Kind::Reference),
            NewMultiArray(_, dimensions) => (dimensions.into(), Kind::Reference),
            ArrayLength | InstanceOf(_) => (1, Kind::Int),
        })
    }
}
