//! What each instruction that goes on along one path adds to the graph.

use brolga_classfile::{BinaryOp, Instruction, Kind};
use brolga_runtime::execution::services::Service;
use brolga_runtime::known::known;

use super::Builder;
use crate::ir::{Binary, Constant, Leaf, Op, Unary, Value};

impl Builder<'_> {
    pub(super) fn instruction(&mut self, instruction: Instruction<'static>) -> Option<()> {
        use Instruction::*;
        let body = self.body();
        let class_at = |this: &mut Self, index| this.resolved(this.oracle.class_at(body, index));
        let result = match instruction {
            Nop => return Some(()),
            Null => self.emitter.constant(Constant::Null),
            Int(value) => self.emitter.constant(Constant::Int(value)),
            Long(value) => self.emitter.constant(Constant::Long(value)),
            Float(value) => self.emitter.constant(Constant::Float(value.to_bits())),
            Double(value) => self.emitter.constant(Constant::Double(value.to_bits())),
            Ldc(index) => {
                let constant = self.resolved(self.oracle.constant_at(body, index))?;
                self.emitter.constant(constant)
            }
            Load(_, local) => self.top().frame.slots[usize::from(local)],
            Store(kind, local) => {
                self.top_mut().frame.slots[usize::from(local)] = self.pop(kind);
                return Some(());
            }
            Increment(local, by) => {
                let (old, by) = (self.top().frame.slots[usize::from(local)], self.graph().int(by.into()));
                self.top_mut().frame.slots[usize::from(local)] = self.emitter.binary(crate::ir::Binary::Add, old, by);
                return Some(());
            }
            Shuffle(shuffle) => {
                let ((popped, pushed), frame) = (shuffle.effect(), &mut self.top_mut().frame);
                let base = frame.top - popped;
                let values: Vec<_> = pushed.iter().map(|&index| frame.slots[base + index]).collect();
                frame.top = base + values.len();
                frame.slots[base..frame.top].copy_from_slice(&values);
                return Some(());
            }
            Binary(kind, op) => {
                let (right, left) = (self.pop(op.right_kind(kind)), self.pop(kind));
                self.arithmetic(op, kind, left, right)?
            }
            Negate(kind) => {
                let value = self.pop(kind);
                self.emit(Op::Unary(Unary::Neg), &[value], kind)
            }
            Convert(from, to) => {
                let value = self.pop(from);
                self.emitter.convert(value, to)
            }
            Compare(kind, unordered) => {
                let (right, left) = (self.pop(kind), self.pop(kind));
                self.emit(Op::ThreeWay(unordered), &[left, right], Kind::Int)
            }
            If(condition, _) | IfNull(condition, _) => {
                let value = self.pop(Kind::Int);
                let zero = self.emitter.graph.integer(self.emitter.graph[value].kind, 0);
                return self.branch(condition, value, zero);
            }
            IfCompare(kind, condition, _) => {
                let (right, left) = (self.pop(kind), self.pop(kind));
                return self.branch(condition, left, right);
            }
            Goto(_) => return self.jump(0),
            Switch(switch) => {
                let value = self.pop(Kind::Int);
                return self.switch(switch, value);
            }
            Return(kind) => return self.complete_normally(kind),
            Throw => {
                let exception = self.pop_object()?;
                return self.throw(exception);
            }
            GetStatic(_) | GetField(_) | PutStatic(_) | PutField(_) => return self.access_field(instruction),
            ArrayLength => {
                let array = self.pop_object()?;
                self.emit(Op::Length, &[array], Kind::Int)
            }
            ArrayLoad(kind) => self.load_element(kind)?,
            ArrayStore(kind) => return self.store_element(kind),
            New(index) => {
                let class = class_at(self, index)?;
                self.new_instance(class)?
            }
            NewArray(kind) => {
                let length = self.pop(Kind::Int);
                self.new_array(known().array(kind), length)?
            }
            NewReferenceArray(index) => {
                let class =
                    self.resolved(self.oracle.class_at(body, index).and_then(|class| self.oracle.array_of(class)))?;
                let length = self.pop(Kind::Int);
                self.new_array(class, length)?
            }
            NewMultiArray(index, dimensions) => {
                let class = class_at(self, index)?;
                self.new_multi_array(class, dimensions)?
            }
            CheckCast(index) => self.check_cast(self.oracle.class_at(body, index))?,
            MonitorEnter | MonitorExit => {
                let object = self.pop_object()?;
                self.with_exit(
                    if matches!(instruction, MonitorEnter) { Op::Lock } else { Op::Unlock },
                    &[object],
                    Kind::Void,
                )
            }
            Invoke(..) | InstanceOf(_) => unreachable!("these may end in several paths"),
            Jsr(_) | Ret(_) => unreachable!("subroutines are refused"),
        };
        self.push(result);
        Some(())
    }

    fn pop_object(&mut self) -> Option<Value> {
        let object = self.pop(Kind::Reference);
        self.check_not_null(object)?;
        Some(object)
    }

    fn arithmetic(&mut self, op: BinaryOp, kind: Kind, left: Value, right: Value) -> Option<Value> {
        let is_float = kind.is_float();
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && !is_float {
            let is_zero = self.emitter.is_zero(right);
            self.check(!is_zero, Service::ThrowDivisionByZero, &[])?;
        }
        let op = match op {
            BinaryOp::Rem if is_float => return Some(self.emit(Op::Leaf(Leaf::Remainder), &[left, right], kind)),
            BinaryOp::Add => Binary::Add,
            BinaryOp::Sub => Binary::Sub,
            BinaryOp::Mul => Binary::Mul,
            BinaryOp::Div => Binary::Div,
            BinaryOp::Rem => Binary::Rem,
            BinaryOp::Shl => Binary::Shl,
            BinaryOp::Shr => Binary::Shr,
            BinaryOp::Ushr => Binary::Ushr,
            BinaryOp::And => Binary::And,
            BinaryOp::Or => Binary::Or,
            BinaryOp::Xor => Binary::Xor,
        };
        Some(self.emitter.binary(op, left, right))
    }
}
