//! Resolves the symbolic references of the run-time constant pool (JVMS §5.4.3).
//!
//! Each entry has a cell, which is set once. No lock is held while an entry is resolved, since that may run a class loader or a
//! bootstrap method. So several threads may resolve one entry at once. Each tries to set the empty cell by compare-and-swap, and
//! goes on with the entry that the cell ends up with.
//!
//! A `LinkageError` is recorded in the same way, since every later attempt must fail as the first did. Any other error, such as
//! `OutOfMemoryError`, leaves the cell empty, and the next attempt starts afresh.

use brolga_classfile::release::JAVA_9;
use brolga_classfile::{Access, Constant, Instruction, Kind, Utf8};

use super::{access, constraints, dynamic, load_class, lookup};
use crate::engine::errors::{self, Failure};
use crate::engine::execution;
use crate::heap::string;
use crate::layout::method_area::constant_pool::Cell;
use crate::layout::method_area::{Entry, Root, RuntimeConstantPool};
use crate::{Class, Field, Method, MethodBody, Reference, Thread, Throws, Value};

/// Resolves an entry once. A `LinkageError` is recorded, and later attempts throw it again.
pub(super) fn once(
    thread: &mut Thread,
    class: &Class,
    cell: &Cell,
    resolve: impl FnOnce(&mut Thread) -> Throws<Entry>,
) -> Throws<Entry> {
    let entry = match cell.get() {
        Some(entry) => entry,
        None => thread.scope(|thread| {
            let thrown = match resolve(thread) {
                Ok(entry) => return Ok(cell.set(entry)),
                Err(thrown) => thrown,
            };
            let error = thread.catch(thrown, errors::LINKAGE)?;
            match cell.set(Entry::Failed(Root::new(class.owner, error))) {
                Entry::Failed(_) => Err(thread.throw_object(error)),
                // Another thread has resolved it meanwhile.
                entry => Ok(entry),
            }
        })?,
    };
    if let Entry::Failed(error) = entry { Err(errors::throw_again(thread, error)) } else { Ok(entry) }
}

pub fn resolved_class(pool: &RuntimeConstantPool, index: u16) -> Option<&'static Class> {
    if let Entry::Class(class) = pool.resolved(index)? { Some(class) } else { None }
}

pub fn resolve_class(thread: &mut Thread, pool: &RuntimeConstantPool, index: u16) -> Throws<&'static Class> {
    let current = pool.class();
    once(thread, current, pool.cell(index), |thread| {
        let class = load_class(thread, current.loader, pool.symbolic.class_name(index))?;
        access::check_class(thread, current, class).map(|()| Entry::Class(class))
    })?;
    Ok(resolved_class(pool, index).expect("a class entry resolves to a class"))
}

fn denied(
    thread: &mut Thread,
    current: &'static Class,
    declaring: &'static Class,
    access: Access,
    member: String,
) -> crate::Thrown {
    let modifier = match () {
        _ if access.contains(Access::PRIVATE) => "private ",
        _ if access.contains(Access::PROTECTED) => "protected ",
        _ => "",
    };
    let places = errors::places(current, declaring);
    thread.throw(errors::ILLEGAL_ACCESS, format_args!("class {current} tried to access {modifier}{member} ({places})"))
}

pub fn resolve_field(thread: &mut Thread, pool: &RuntimeConstantPool, index: u16) -> Throws<&'static Field> {
    let current = pool.class();
    let entry = once(thread, current, pool.cell(index), |thread| {
        let member = pool.symbolic.member(index);
        let class = resolve_class(thread, pool, member.class)?;
        let field = lookup::required_field(class, member.name, member.descriptor)
            .map_err(|failure| thread.throw_failure(failure))?;
        if !access::can_access_member(thread, current, class, field.class(), field.access)? {
            return Err(denied(thread, current, field.class(), field.access, format!("field {field}")));
        }
        constraints::check_field(current, field).map_err(|failure| thread.throw_failure(failure))?;
        Ok(Entry::Field(field))
    })?;
    let Entry::Field(field) = entry else { unreachable!("a field entry resolves to a field") };
    Ok(field)
}

/// The constant-pool index of a field instruction, whether it is static, and whether it writes.
fn field_operand(instruction: Instruction) -> (u16, bool, bool) {
    match instruction {
        Instruction::GetField(index) => (index, false, false),
        Instruction::PutField(index) => (index, false, true),
        Instruction::GetStatic(index) => (index, true, false),
        Instruction::PutStatic(index) => (index, true, true),
        _ => unreachable!("a field instruction"),
    }
}

fn check_field_use(
    method: &Method,
    instruction: Instruction,
    field: &'static Field,
) -> Result<&'static Field, Failure> {
    let (_, is_static, writes) = field_operand(instruction);
    let (sort, initializer) = if is_static { ("static", "<clinit>") } else { ("non-static", "<init>") };
    if field.is_static() != is_static {
        return Err(Failure::new(errors::INCOMPATIBLE_CLASS_CHANGE, format_args!("Expected {sort} field {field}")));
    }
    let current = method.class();
    let from = match () {
        _ if !writes || !field.access.contains(Access::FINAL) => return Ok(field),
        _ if current != field.class() => format!("class ({current}) than the field's declaring class"),
        _ if current.version.0 < JAVA_9 || method.name == initializer => return Ok(field),
        _ => format!("method ({}) than the initializer method {initializer} ", method.name),
    };
    Err(Failure::new(
        errors::ILLEGAL_ACCESS,
        format_args!("Update to {sort} final field {field} attempted from a different {from}"),
    ))
}

/// Links one of `body`'s field instructions. It does not initialise the field's class.
pub fn resolve_field_access(
    thread: &mut Thread,
    body: &MethodBody,
    instruction: Instruction,
) -> Throws<&'static Field> {
    let field = resolve_field(thread, body.pool(), field_operand(instruction).0)?;
    check_field_use(body.method(), instruction, field).map_err(|failure| thread.throw_failure(failure))
}

pub fn resolved_field_access(body: &MethodBody, instruction: Instruction) -> Option<&'static Field> {
    let Entry::Field(field) = body.pool().resolved(field_operand(instruction).0)? else { return None };
    check_field_use(body.method(), instruction, field).ok()
}

/// Looks a method reference up and checks access to it, without recording the outcome.
pub fn resolve_method(thread: &mut Thread, pool: &RuntimeConstantPool, index: u16) -> Throws<&'static Method> {
    let current = pool.class();
    let member = pool.symbolic.member(index);
    let class = resolve_class(thread, pool, member.class)?;
    resolve_method_in(thread, Some(current), class, member.name, member.descriptor, member.is_interface)
}

/// Like [`resolve_method`], for a reference whose class is known. Without a `current` class, any access is allowed.
pub fn resolve_method_in(
    thread: &mut Thread,
    current: Option<&'static Class>,
    class: &'static Class,
    name: Utf8,
    descriptor: Utf8,
    is_interface: bool,
) -> Throws<&'static Method> {
    if class.is_interface() != is_interface {
        let [found, expected] = if is_interface { ["class", "interface"] } else { ["interface", "class"] };
        let message = format_args!("Found {found} {class}, but {expected} was expected");
        return Err(thread.throw(errors::INCOMPATIBLE_CLASS_CHANGE, message));
    }
    let method = lookup::method(class, name, descriptor).map_err(|failure| thread.throw_failure(failure))?;
    let Some(current) = current else { return Ok(method) };
    let is_array_clone = class.is_array() && method.name == "clone";
    if !is_array_clone && !access::can_access_member(thread, current, class, method.class(), method.access)? {
        return Err(denied(thread, current, method.class(), method.access, format!("method '{}'", method.signature())));
    }
    constraints::check_method(current, method).map_err(|failure| thread.throw_failure(failure))?;
    Ok(method)
}

/// The value that `ldc` pushes. Once resolved, it is an [`Entry::Class`] or an [`Entry::Object`], or needs no entry.
pub fn resolve_constant(thread: &mut Thread, pool: &RuntimeConstantPool, index: u16) -> Throws<Value> {
    let current = pool.class();
    let constant = pool.symbolic.get(index);
    let object = |thread: &mut Thread, make: &dyn Fn(&mut Thread) -> Throws<Value>| {
        let entry = once(thread, current, pool.cell(index), |thread| {
            thread.check_native_stack()?;
            Ok(Entry::Object(Root::new(current.owner, make(thread)?.reference())))
        })?;
        let Entry::Object(root) = entry else { unreachable!("a loadable entry resolves to an object") };
        Ok(thread.handle_of(root.get(thread)))
    };
    Ok(match constant {
        Constant::Integer(value) => value.into(),
        Constant::Float(value) => value.into(),
        Constant::Long(value) => value.into(),
        Constant::Double(value) => value.into(),
        Constant::Class(_) => {
            let class = resolve_class(thread, pool, index)?;
            dynamic::mirror(thread, class)
        }
        Constant::String(text) => object(thread, &|thread| Ok(string::interned(thread, text)?.into()))?.into(),
        Constant::MethodType(text) => {
            object(thread, &|thread| Ok(dynamic::method_type(thread, current, text)?.into()))?.into()
        }
        Constant::MethodHandle { kind, member } => {
            object(thread, &|thread| dynamic::method_handle(thread, pool, kind, member))?.into()
        }
        Constant::Dynamic { descriptor, .. } => {
            let value = object(thread, &|thread| dynamic::dynamic_constant(thread, pool, index))?;
            match value
                .filter(|_| Kind::of(descriptor) != Kind::Reference)
                .and_then(|it| execution::unboxed(it.object(thread)))
            {
                // SAFETY: a box holds no reference.
                Some((kind, slot)) => unsafe { Value::from_slot(thread, kind, slot) },
                None => value.into(),
            }
        }
        _ => return Err(thread.throw(errors::VERIFY, format_args!("Constant {index} of {current} is not loadable"))),
    })
}
