//! Resolves a `Link`, and quickens it into the operation that it stands for.
//!
//! While a class is being initialised, other threads must still wait at each use of it. So until that has finished,
//! the instruction stays a `Link` and is carried out from here.

use brolga_classfile::{Access, Constant, Instruction, InvokeKind, Kind, descriptor};
use brolga_runtime::execution::intrinsics;
use brolga_runtime::heap::allocation::instantiate;
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, Call};
use brolga_runtime::method_area::{Entry, address_of};
use brolga_runtime::{Class, Field, Method, Slot, Thread, Throws};

use super::Operation::{self, *};
use super::{Machine, Step};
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
type Quickened = (Operation, u32, u32);

/// One `Link` of a method.
#[derive(Clone, Copy)]
struct Site {
    method: &'static Method,
    ip: Ip,
}

impl Site {
    fn instruction(self) -> Instruction<'static> {
        Translation::containing(self.method, self.ip).code.instruction(self.ip.pc()).0
    }

    fn receivers(self) -> u32 {
        address_of(self.method.profile().receivers(self.ip.pc()).expect("the site has receivers"))
    }

    /// For an instruction that names a class. An array instruction is given the array's own.
    fn with_class(self, instruction: Instruction, class: &'static Class) -> Quickened {
        match instruction {
            Instruction::New(_) => (New, address_of(class), 0),
            Instruction::NewMultiArray(_, count) => (NewMultiArray, address_of(class), count.into()),
            Instruction::CheckCast(_) => (CheckCast, address_of(class), self.receivers()),
            Instruction::InstanceOf(_) => (InstanceOf, address_of(class), self.receivers()),
            _ => (NewArray, address_of(class), 0),
        }
    }

    /// For a constant that is an object, once it has been resolved.
    fn with_object(self, index: u16) -> Option<Quickened> {
        let pool = &self.method.class().pool;
        let is_reference = || Constant::loadable_kind(pool.symbolic.get(index)) == Some(Kind::Reference);
        match pool.resolved(index)? {
            Entry::Class(class) => Some((LoadRoot, address_of(class.mirror_root), 0)),
            Entry::Object(root) if is_reference() => Some((LoadRoot, address_of(root), 0)),
            _ => None,
        }
    }

    fn with_field(instruction: Instruction, field: &'static Field) -> Quickened {
        if field.is_volatile() {
            return (if writes(instruction) { PutVolatile } else { GetVolatile }, address_of(field), 0);
        }
        let (get, put) = accessors(field);
        (if writes(instruction) { put } else { get }, field.offset, address_of(field.class().mirror_root))
    }

    fn with_call(self, kind: InvokeKind, index: u16, call: Call) -> Quickened {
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
                let arguments = descriptor::parameter_slots(self.method.pool().member(index).descriptor) as u32;
                (operation, u32::from(self.ip.b()) + arguments - 1, 0)
            }
        }
    }

    /// What the instruction becomes, if nothing is left to resolve or initialise.
    fn settled(self) -> Option<Quickened> {
        use Instruction as I;
        let instruction = self.instruction();
        let class = |index| linking::resolved_class(self.method.class(), index);
        let class = match instruction {
            I::Ldc(index) => return self.with_object(index),
            I::Invoke(kind, index) => {
                let call = linking::resolved_call(self.method, self.ip.pc(), kind, index)?;
                let waits = matches!(call, Call::Static(method) if !method.class().is_initialized());
                return (!waits).then(|| self.with_call(kind, index, call));
            }
            I::New(index) => {
                let is_concrete = |class: &Class| !class.access.intersects(Access::ABSTRACT | Access::INTERFACE);
                class(index).filter(|class| class.is_initialized() && is_concrete(class))?
            }
            I::NewArray(kind) => known().array(kind),
            I::NewReferenceArray(index) => class(index)?.existing_array_class()?,
            I::NewMultiArray(index, _) | I::CheckCast(index) | I::InstanceOf(index) => class(index)?,
            _ => {
                let field = linking::resolved_field_access(self.method, instruction)?;
                return (!field.is_static() || field.class().is_initialized())
                    .then(|| Self::with_field(instruction, field));
            }
        };
        Some(self.with_class(instruction, class))
    }
}

fn writes(instruction: Instruction) -> bool {
    matches!(instruction, Instruction::PutField(_) | Instruction::PutStatic(_))
}

/// Translates a method, and quickens the instructions whose outcome is already settled.
pub fn prepare(thread: &Thread, method: &'static Method) -> Throws<()> {
    let ops = Translation::containing(method, translation::entry(thread, method)?).ops();
    for ip in ops.filter(|ip| ip.operation() == Link as usize) {
        Site { method, ip }.settled().inspect(|&(operation, x, y)| ip.quicken(operation, x, y));
    }
    Ok(())
}

impl Machine<'_> {
    #[inline(always)]
    pub(super) fn link(self) -> Step {
        self.slowly(|m| m.resolve(Site { method: m.thread.top_frame().method(), ip: m.ip }))
    }

    /// Quickens the instruction, and has the loop run it again.
    fn quicken(self, (operation, x, y): Quickened) -> Step {
        self.ip.quicken(operation, x, y);
        Ok(self.ip)
    }

    fn resolve(self, site: Site) -> Step {
        let instruction = site.instruction();
        let class = |index| linking::resolve_class(self.thread, site.method.class(), index);
        let class = match instruction {
            Instruction::Ldc(index) => return self.resolve_constant(site, index),
            Instruction::Invoke(kind, index) => return self.resolve_call(site, kind, index),
            Instruction::New(index) => {
                let class = class(index)?;
                let object = instantiate(self.thread, class)?;
                if class.is_initialized() {
                    self.quicken(site.with_class(instruction, class))?;
                }
                return self.finish_slowly(Slot::from_reference(object));
            }
            Instruction::NewArray(kind) => known().array(kind),
            Instruction::NewReferenceArray(index) => linking::array_of(self.thread, class(index)?)?,
            // Null passes these without resolving the class (JVMS §6.5). As an int, it is the answer of `instanceof`.
            Instruction::CheckCast(_) | Instruction::InstanceOf(_) if self.reference(self.ip.b()).is_none() => {
                self.record_null();
                return self.finish_slowly(Slot(0));
            }
            Instruction::NewMultiArray(index, _) | Instruction::CheckCast(index) | Instruction::InstanceOf(index) => {
                class(index)?
            }
            _ => return self.resolve_field(site.method, instruction),
        };
        self.quicken(site.with_class(instruction, class))
    }

    fn resolve_constant(self, site: Site, index: u16) -> Step {
        let current = site.method.class();
        let value =
            self.thread.scope(|| linking::resolve_constant(self.thread, current, index).map(|v| v.to_slot()))?;
        self.quicken(site.with_object(index).unwrap_or((Operation::Constant, value.0 as u32, (value.0 >> 32) as u32)))
    }

    fn resolve_field(self, method: &Method, instruction: Instruction) -> Step {
        let field = linking::resolve_field_access(self.thread, method, instruction)?;
        if field.is_static() {
            linking::initialize(self.thread, field.class())?;
            if !field.class().is_initialized() {
                let _has_holder = if writes(instruction) { self.write_field(field) } else { self.read_field(field) };
                return Ok(self.ip.skip(1));
            }
        }
        self.quicken(Site::with_field(instruction, field))
    }

    fn resolve_call(self, site: Site, kind: InvokeKind, index: u16) -> Step {
        let call = linking::resolve_call(self.thread, site.method, self.ip.pc(), kind, index)?;
        if let Call::Static(method) = call {
            linking::initialize(self.thread, method.class())?;
            if !method.class().is_initialized() {
                return self.call_slowly(method);
            }
        }
        self.quicken(site.with_call(kind, index, call))
    }
}
