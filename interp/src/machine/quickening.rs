//! Chooses the operation that a `Link` becomes, once what it refers to has been resolved.

use brolga_classfile::{Access, Constant, Instruction, InvokeKind, Kind, descriptor};
use brolga_runtime::execution::intrinsics;
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, Call};
use brolga_runtime::method_area::{Entry, address_of};
use brolga_runtime::{Class, Field, Method, MethodBody, Thread, Throws};

use super::Operation::{self, *};
use crate::op::Ip;
use crate::translation::{self, Translation};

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

/// What a `Link` becomes: an operation, with its `x` and `y`.
pub(super) type Quickened = (Operation, u32, u32);

/// One `Link` of a method's body.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub body: &'static MethodBody,
    pub ip: Ip,
}

impl Site {
    pub(super) fn instruction(self) -> Instruction<'static> {
        self.body.code().instruction(self.ip.pc()).0
    }

    fn receivers(self) -> u32 {
        address_of(self.body.profile().receivers(self.ip.pc()).expect("the site has receivers"))
    }

    /// For an instruction that names a class. An array instruction is given the array's own.
    pub(super) fn with_class(self, instruction: Instruction, class: &'static Class) -> Quickened {
        match instruction {
            Instruction::New(_) => (New, address_of(class), 0),
            Instruction::NewMultiArray(_, count) => (NewMultiArray, address_of(class), count.into()),
            Instruction::CheckCast(_) => (CheckCast, address_of(class), self.receivers()),
            Instruction::InstanceOf(_) => (InstanceOf, address_of(class), self.receivers()),
            _ => (NewArray, address_of(class), 0),
        }
    }

    /// For a constant that is an object, once it has been resolved.
    pub(super) fn with_object(self, index: u16) -> Option<Quickened> {
        let pool = self.body.pool();
        let is_reference = || Constant::loadable_kind(pool.symbolic.get(index)) == Some(Kind::Reference);
        match pool.resolved(index)? {
            Entry::Class(class) => Some((LoadRoot, address_of(class.mirror_root), 0)),
            Entry::Object(root) if is_reference() => Some((LoadRoot, address_of(root), 0)),
            _ => None,
        }
    }

    pub(super) fn with_field(instruction: Instruction, field: &'static Field) -> Quickened {
        if field.is_volatile() {
            return (if writes(instruction) { PutVolatile } else { GetVolatile }, address_of(field), 0);
        }
        let (get, put) = accessors(field);
        (if writes(instruction) { put } else { get }, field.offset, address_of(field.class().mirror_root))
    }

    pub(super) fn with_call(self, kind: InvokeKind, index: u16, call: Call) -> Quickened {
        let signature = || self.body.pool().symbolic.member(index).descriptor;
        let last_argument = || u32::from(self.ip.b()) + descriptor::parameter_slots(signature()) as u32 - 1;
        match call {
            Call::Direct(method) if method.class() == known().object && method.is_constructor() => {
                (Construct, address_of(method), 0)
            }
            Call::Static(method) | Call::Direct(method) => (exact_call(method), address_of(method), 0),
            Call::Virtual(method) => {
                let entry = method.vtable_index.expect("a virtual method") * size_of::<u32>() as u32;
                (CallVirtual, Class::VTABLE_OFFSET as u32 + entry, self.receivers())
            }
            Call::Interface(method) => (CallInterface, address_of(method), self.receivers()),
            Call::Checked { interface, method } => (CallChecked, address_of(method), address_of(interface)),
            Call::Linked(linkage) => (CallLinked, address_of(linkage), kind.has_receiver().into()),
            Call::InvokeBasic => (InvokeBasic, 0, 0),
            Call::LinkTo { has_receiver, selects } => {
                let operation = match (has_receiver, selects) {
                    (false, _) => LinkToStatic,
                    (true, false) => LinkToSpecial,
                    (true, true) => LinkToVirtual,
                };
                (operation, last_argument(), 0)
            }
            Call::LinkToNative(_) => (LinkToNative, last_argument(), (descriptor::result(signature()) != "V").into()),
        }
    }

    /// What the instruction becomes, if nothing is left to resolve or initialise.
    fn settled(self) -> Option<Quickened> {
        use Instruction as I;
        let instruction = self.instruction();
        let class = |index| linking::resolved_class(self.body.pool(), index);
        let class = match instruction {
            I::Ldc(index) => return self.with_object(index),
            I::Invoke(kind, index) => {
                let call = linking::resolved_call(self.body, self.ip.pc(), kind, index)?;
                let waits = matches!(call, Call::Static(method) if !method.class().is_initialized());
                return if waits { None } else { Some(self.with_call(kind, index, call)) };
            }
            I::New(index) => {
                let is_concrete = |class: &Class| !class.access.intersects(Access::ABSTRACT | Access::INTERFACE);
                class(index).filter(|class| class.is_initialized() && is_concrete(class))?
            }
            I::NewArray(kind) => known().array(kind),
            I::NewReferenceArray(index) => class(index)?.existing_array_class()?,
            I::NewMultiArray(index, _) | I::CheckCast(index) | I::InstanceOf(index) => class(index)?,
            _ => {
                let field = linking::resolved_field_access(self.body, instruction)?;
                return (!field.is_static() || field.class().is_initialized())
                    .then(|| Self::with_field(instruction, field));
            }
        };
        Some(self.with_class(instruction, class))
    }
}

pub(super) fn writes(instruction: Instruction) -> bool {
    matches!(instruction, Instruction::PutField(_) | Instruction::PutStatic(_))
}

/// Translates a method, and quickens the instructions whose outcome is already settled.
pub fn prepare(thread: &mut Thread, method: &'static Method) -> Throws<()> {
    let entry = translation::entry(thread, method)?;
    let body = translation::body_at(method, entry);
    let ops = Translation::containing(body, entry).ops();
    for ip in ops.filter(|ip| ip.operation() == Link as usize) {
        let site = Site { body, ip };
        if let Some((operation, x, y)) = site.settled() {
            ip.quicken(operation, x, y);
        }
    }
    Ok(())
}
