//! Chooses the instructions for constants, arithmetic, conversions and array elements.

use brolga_classfile::{BinaryOp, Constant, Instruction, Kind};

use super::Translator;
use super::operands::Operand;
use crate::machine::Operation::{self, *};
use crate::op::Op;

/// The operation on two registers, and the one whose right operand is a constant.
fn arithmetic(kind: Kind, operator: BinaryOp) -> (Operation, Operation) {
    use BinaryOp::*;
    match (kind, operator) {
        (Kind::Float, Add) => (AddFloat, AddFloatConstant),
        (Kind::Float, Sub) => (SubFloat, SubFloatConstant),
        (Kind::Float, Mul) => (MulFloat, MulFloatConstant),
        (Kind::Float, Div) => (DivFloat, DivFloatConstant),
        (Kind::Float, _) => (RemFloat, RemFloatConstant),
        (Kind::Double, Add) => (AddDouble, AddDoubleConstant),
        (Kind::Double, Sub) => (SubDouble, SubDoubleConstant),
        (Kind::Double, Mul) => (MulDouble, MulDoubleConstant),
        (Kind::Double, Div) => (DivDouble, DivDoubleConstant),
        (Kind::Double, _) => (RemDouble, RemDoubleConstant),
        (Kind::Long, Add) => (AddLong, AddLongConstant),
        (Kind::Long, Sub) => (SubLong, SubLongConstant),
        (Kind::Long, Mul) => (MulLong, MulLongConstant),
        (Kind::Long, Div) => (DivLong, DivLongConstant),
        (Kind::Long, Rem) => (RemLong, RemLongConstant),
        (Kind::Long, Shl) => (ShlLong, ShlLongConstant),
        (Kind::Long, Shr) => (ShrLong, ShrLongConstant),
        (Kind::Long, Ushr) => (UshrLong, UshrLongConstant),
        (_, Add) => (AddInt, AddIntConstant),
        (_, Sub) => (SubInt, SubIntConstant),
        (_, Mul) => (MulInt, MulIntConstant),
        (_, Div) => (DivInt, DivIntConstant),
        (_, Rem) => (RemInt, RemIntConstant),
        (_, Shl) => (ShlInt, ShlIntConstant),
        (_, Shr) => (ShrInt, ShrIntConstant),
        (_, Ushr) => (UshrInt, UshrIntConstant),
        (_, And) => (AndBits, AndConstant),
        (_, Or) => (OrBits, OrConstant),
        (_, Xor) => (XorBits, XorConstant),
    }
}

pub(super) fn negation(kind: Kind) -> Operation {
    match kind {
        Kind::Long => NegateLong,
        Kind::Float => NegateFloat,
        Kind::Double => NegateDouble,
        _ => NegateInt,
    }
}

pub(super) fn conversion(from: Kind, to: Kind) -> Operation {
    match (from, to) {
        (Kind::Long, Kind::Float) => LongToFloat,
        (Kind::Long, Kind::Double) => LongToDouble,
        // An int is the low half of its slot.
        (Kind::Long, _) => Move,
        (Kind::Float, Kind::Int) => FloatToInt,
        (Kind::Float, Kind::Long) => FloatToLong,
        (Kind::Float, _) => FloatToDouble,
        (Kind::Double, Kind::Int) => DoubleToInt,
        (Kind::Double, Kind::Long) => DoubleToLong,
        (Kind::Double, _) => DoubleToFloat,
        (_, Kind::Byte) => IntToByte,
        (_, Kind::Char) => IntToChar,
        (_, Kind::Short) => IntToShort,
        (_, Kind::Long) => IntToLong,
        (_, Kind::Float) => IntToFloat,
        (_, _) => IntToDouble,
    }
}

pub(super) fn element_load(kind: Kind) -> Operation {
    match kind {
        Kind::Byte => LoadByte,
        Kind::Char => LoadChar,
        Kind::Short => LoadShort,
        Kind::Int | Kind::Float => Load32,
        Kind::Long | Kind::Double => Load64,
        _ => LoadReference,
    }
}

pub(super) fn element_store(kind: Kind) -> Operation {
    match kind {
        Kind::Byte => Store8,
        Kind::Char | Kind::Short => Store16,
        Kind::Int | Kind::Float => Store32,
        Kind::Long | Kind::Double => Store64,
        _ => StoreReference,
    }
}

impl Translator<'_> {
    pub(super) fn load_constant(&mut self, index: u16) {
        match self.source.pool.get(index) {
            Constant::Integer(value) => self.instruction(&Instruction::Int(value)),
            Constant::Long(value) => self.instruction(&Instruction::Long(value)),
            Constant::Float(value) => self.instruction(&Instruction::Float(value)),
            Constant::Double(value) => self.instruction(&Instruction::Double(value)),
            _ => self.link(&Instruction::Ldc(index)),
        }
    }

    pub(super) fn unary(&mut self, operation: Operation, from: Kind, to: Kind) {
        let operand = self.register(self.stack.len() - from.slots());
        self.produce(from.slots(), to, |this, result| this.emit(Op::new(operation, result, operand, 0)));
    }

    pub(super) fn binary(&mut self, kind: Kind, operator: BinaryOp) {
        use BinaryOp::*;
        let popped = kind.slots() + operator.right_kind(kind).slots();
        let mut left = self.stack.len() - popped;
        let mut right = left + kind.slots();
        if matches!(operator, Add | Mul | And | Or | Xor) && matches!(self.stack[left], Operand::Constant(_)) {
            std::mem::swap(&mut left, &mut right);
        }
        let ((by_register, by_constant), left) = (arithmetic(kind, operator), self.register(left));
        let op = match self.stack[right] {
            Operand::Constant(bits) => Op::with_constant(by_constant, 0, left, bits),
            _ => Op::new(by_register, 0, left, self.register(right).into()),
        };
        self.produce(popped, kind, |this, result| {
            this.emit(Op { a: result, ..op });
            if matches!((kind, operator), (Kind::Int | Kind::Long, Div | Rem)) {
                this.record_frame();
            }
        });
    }

    pub(super) fn compare(&mut self, kind: Kind, unordered: i8) {
        let operation = match kind {
            Kind::Float => CompareFloat,
            Kind::Double => CompareDouble,
            _ => CompareLong,
        };
        let [left, right] = [2, 1].map(|depth| self.register(self.stack.len() - depth * kind.slots()));
        self.produce(2 * kind.slots(), Kind::Int, |this, result| {
            this.emit(Op { y: i32::from(unordered) as u32, ..Op::new(operation, result, left, right.into()) });
        });
    }
}
