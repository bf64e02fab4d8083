//! Resolves a `Link`, and quickens it into the operation that it stands for.
//!
//! While a class is being initialised, other threads must still wait at each use of it. So until that has finished,
//! the instruction stays a `Link` and is carried out from here.

use brolga_classfile::{Constant, Instruction, InvokeKind, Kind, descriptor};
use brolga_runtime::execution::intrinsics;
use brolga_runtime::heap::allocation::instantiate;
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, Call};
use brolga_runtime::method_area::{Entry, address_of};
use brolga_runtime::{Class, Field, Method, Slot};

use super::Operation::{self, *};
use super::{Machine, Step};
use crate::translation::Translation;

/// The operations that read and write a field that is not volatile.
fn accessors(field: &Field) -> (Operation, Operation) {
    let [instance, of_class] = match field.kind {
        Kind::Boolean => [(GetFieldByte, PutFieldBoolean), (GetStaticByte, PutStaticBoolean)],
        Kind::Byte => [(GetFieldByte, PutField8), (GetStaticByte, PutStatic8)],
        Kind::Char => [(GetFieldChar, PutField16), (GetStaticChar, PutStatic16)],
        Kind::Short => [(GetFieldShort, PutField16), (GetStaticShort, PutStatic16)],
        Kind::Int | Kind::Float => [(GetField32, PutField32), (GetStatic32, PutStatic32)],
        Kind::Long | Kind::Double => [(GetField64, PutField64), (GetStatic64, PutStatic64)],
        Kind::Reference | Kind::Void => {
            [(GetFieldReference, PutFieldReference), (GetStaticReference, PutStaticReference)]
        }
    };
    if field.is_static() { of_class } else { instance }
}

/// The operation that calls a method which needs no selecting.
fn exact_call(method: &Method) -> Operation {
    match intrinsics::of(method) {
        Some(_) if method.result == Kind::Void => CallVoidIntrinsic,
        Some(_) => CallIntrinsic,
        None if method.is_static() => CallStatic,
        None => CallDirect,
    }
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn link(self) -> Step {
        self.slowly(|m| m.resolve(m.thread.top_frame().method()))
    }

    /// Quickens the instruction, and has the loop run it again.
    fn quicken(self, operation: Operation, x: u32, y: u32) -> Step {
        self.ip.quicken(operation, x, y);
        Ok(self.ip)
    }

    fn receivers(self, method: &Method) -> u32 {
        address_of(method.profile().receivers(self.ip.pc()).expect("the site has receivers"))
    }

    fn resolve(self, method: &'static Method) -> Step {
        let instruction = Translation::containing(method, self.ip).code.instruction(self.ip.pc()).0;
        let class = |index| linking::resolve_class(self.thread, method.class(), index);
        match instruction {
            Instruction::Ldc(index) => self.resolve_constant(method.class(), index),
            Instruction::Invoke(kind, index) => self.resolve_call(method, kind, index),
            Instruction::New(index) => {
                let class = class(index)?;
                let object = instantiate(self.thread, class)?;
                if class.is_initialized() {
                    self.ip.quicken(New, address_of(class), 0);
                }
                self.finish_slowly(Slot::from_reference(object))
            }
            Instruction::NewArray(kind) => self.quicken(NewArray, address_of(known().array(kind)), 0),
            Instruction::NewReferenceArray(index) => {
                self.quicken(NewArray, address_of(linking::array_of(self.thread, class(index)?)?), 0)
            }
            Instruction::NewMultiArray(index, count) => {
                self.quicken(NewMultiArray, address_of(class(index)?), count.into())
            }
            // Null passes these without resolving the class (JVMS §6.5). As an int, it is the answer of `instanceof`.
            Instruction::CheckCast(_) | Instruction::InstanceOf(_) if self.reference(self.ip.b()).is_none() => {
                self.record_null();
                self.finish_slowly(Slot(0))
            }
            Instruction::CheckCast(index) => self.quicken(CheckCast, address_of(class(index)?), self.receivers(method)),
            Instruction::InstanceOf(index) => {
                self.quicken(InstanceOf, address_of(class(index)?), self.receivers(method))
            }
            _ => self.resolve_field(method, instruction),
        }
    }

    fn resolve_constant(self, current: &'static Class, index: u16) -> Step {
        let value =
            self.thread.scope(|| linking::resolve_constant(self.thread, current, index).map(|v| v.to_slot()))?;
        let is_reference = Constant::loadable_kind(current.pool.symbolic.get(index)) == Some(Kind::Reference);
        match current.pool.resolved(index) {
            Some(Entry::Class(class)) => self.quicken(LoadRoot, address_of(class.mirror_root), 0),
            Some(Entry::Object(root)) if is_reference => self.quicken(LoadRoot, address_of(root), 0),
            _ => self.quicken(Operation::Constant, value.0 as u32, (value.0 >> 32) as u32),
        }
    }

    fn resolve_field(self, method: &Method, instruction: Instruction) -> Step {
        let field = linking::resolve_field_access(self.thread, method, instruction)?;
        let writes = matches!(instruction, Instruction::PutField(_) | Instruction::PutStatic(_));
        if field.is_static() {
            linking::initialize(self.thread, field.class())?;
            if !field.class().is_initialized() {
                let _has_holder = if writes { self.write_field(field) } else { self.read_field(field) };
                return Ok(self.ip.skip(1));
            }
        }
        if field.is_volatile() {
            return self.quicken(if writes { PutVolatile } else { GetVolatile }, address_of(field), 0);
        }
        let (get, put) = accessors(field);
        self.quicken(if writes { put } else { get }, field.offset, address_of(field.class().mirror_root))
    }

    fn resolve_call(self, caller: &'static Method, kind: InvokeKind, index: u16) -> Step {
        match linking::resolve_call(self.thread, caller, self.ip.pc(), kind, index)? {
            Call::Static(method) => {
                linking::initialize(self.thread, method.class())?;
                if !method.class().is_initialized() {
                    return self.call_slowly(method);
                }
                self.quicken(exact_call(method), address_of(method), 0)
            }
            // It is empty, and finalizers are registered on allocation.
            Call::Direct(method) if method.class() == known().object && method.is_constructor() => {
                self.quicken(Nop, 0, 0)
            }
            Call::Direct(method) => self.quicken(exact_call(method), address_of(method), 0),
            Call::Virtual(method) => {
                let entry = method.vtable_index.expect("a virtual method") * size_of::<u32>() as u32;
                self.quicken(CallVirtual, Class::VTABLE_OFFSET as u32 + entry, self.receivers(caller))
            }
            Call::Interface(method) => self.quicken(CallInterface, address_of(method), self.receivers(caller)),
            Call::Checked { interface, method } => self.quicken(CallChecked, address_of(method), address_of(interface)),
            Call::Linked(linkage) => self.quicken(CallLinked, address_of(linkage), kind.has_receiver().into()),
            Call::InvokeBasic => self.quicken(InvokeBasic, 0, 0),
            Call::LinkTo { has_receiver, selects } => {
                let operation = match (has_receiver, selects) {
                    (false, _) => LinkToStatic,
                    (true, false) => LinkToSpecial,
                    (true, true) => LinkToVirtual,
                };
                let arguments = descriptor::parameter_slots(caller.pool().member(index).descriptor) as u32;
                self.quicken(operation, u32::from(self.ip.b()) + arguments - 1, 0)
            }
        }
    }
}
