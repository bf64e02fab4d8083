//! Has the JDK's `MethodHandleNatives` resolve method types, method handles and whatever is dynamically computed
//! (JVMS §5.4.3.5 and §5.4.3.6). For a call, it answers with a static method and an extra argument for that.

use brolga_classfile::reference_kind::INVOKE_VIRTUAL;
use brolga_classfile::{Constant, Kind, Utf8, descriptor};

use super::{access, class_of_descriptor, resolve_class, resolve_constant, resolve_field, resolve_method};
use crate::engine::execution::method_handle::member_method;
use crate::engine::execution::{array_from, boxed, call_static};
use crate::engine::vm::vm;
use crate::heap::allocation::new_primitive_array;
use crate::heap::string;
use crate::layout::known::known;
use crate::layout::method_area::{Entry, Linkage, Root, RuntimeConstantPool};
use crate::{Class, Handle, Method, Reference, Thread, Throws, Value};

const NATIVES: &str = "java/lang/invoke/MethodHandleNatives";

pub(super) fn mirror(thread: &Thread, class: &Class) -> Value {
    thread.handle(class.mirror(thread)).into()
}

/// The `MethodType` of a method descriptor, as `current` sees it.
pub fn method_type(thread: &mut Thread, current: &'static Class, text: Utf8) -> Throws<Handle> {
    let mut resolve = |part| {
        let class = class_of_descriptor(thread, current.loader, part)?;
        access::check_class(thread, current, class).map(|()| class)
    };
    let parameters = descriptor::parameters(text).map(&mut resolve).collect::<Throws<Vec<_>>>()?;
    let result = resolve(descriptor::result(text))?;
    let parameters =
        array_from(thread, known().class, parameters, |thread, class| Ok(thread.handle(class.mirror(thread))))?;
    let signature = "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;";
    let found =
        call_static(thread, NATIVES, "findMethodHandleType", signature, &[mirror(thread, result), parameters.into()])?;
    Ok(found.reference().expect("a method type"))
}

pub(super) fn method_handle(thread: &mut Thread, pool: &RuntimeConstantPool, kind: u8, index: u16) -> Throws<Value> {
    let current = pool.class();
    let member = pool.symbolic.member(index);
    if let Constant::Field(_) = pool.symbolic.get(index) {
        resolve_field(thread, pool, index)?;
    } else {
        resolve_method(thread, pool, index)?;
    }
    let owner = resolve_class(thread, pool, member.class)?;
    member_handle(thread, current, kind, owner, member.name, member.descriptor)
}

/// The `MethodHandle` of a field or method, as `current` sees it.
pub fn member_handle(
    thread: &mut Thread,
    current: &'static Class,
    kind: u8,
    owner: &'static Class,
    name: Utf8,
    descriptor: Utf8,
) -> Throws<Value> {
    let member_type = match descriptor.starts_with(b"(") {
        true => method_type(thread, current, descriptor)?.into(),
        false => type_of_field(thread, current, descriptor)?,
    };
    let arguments = [
        mirror(thread, current),
        i32::from(kind).into(),
        mirror(thread, owner),
        string::interned(thread, name)?.into(),
        member_type,
    ];
    let signature =
        "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;";
    call_static(thread, NATIVES, "linkMethodHandleConstant", signature, &arguments)
}

/// Calls `linkCallSite` with an appendix box, or `linkDynamicConstant` without one.
fn bootstrap(thread: &mut Thread, pool: &RuntimeConstantPool, index: u16, appendix: Option<Handle>) -> Throws<Value> {
    let current = pool.class();
    let (Constant::Dynamic { bootstrap, name, descriptor } | Constant::InvokeDynamic { bootstrap, name, descriptor }) =
        pool.symbolic.get(index)
    else {
        unreachable!("a dynamically computed entry")
    };
    let (handle, constants) = pool.attributes.bootstrap_method(pool.symbolic, bootstrap);
    let handle = resolve_constant(thread, pool, handle)?;
    let site_type = match appendix {
        Some(_) => method_type(thread, current, descriptor)?.into(),
        None => type_of_field(thread, current, descriptor)?,
    };
    let constants = array_from(thread, known().object, constants, |thread, index| {
        let value = resolve_constant(thread, pool, index)?;
        let kind = if let Constant::Dynamic { descriptor, .. } = pool.symbolic.get(index) {
            Kind::of(descriptor)
        } else {
            value.kind()
        };
        boxed(thread, kind, value)
    })?;

    let takes_index = vm().library.version() < 21;
    let mut arguments = vec![mirror(thread, current)];
    arguments.extend(takes_index.then_some(Value::from(i32::from(index))));
    arguments.extend([handle, string::interned(thread, name)?.into(), site_type, constants.into()]);
    arguments.extend(appendix.map(Value::from));
    let (name, rest) = match appendix {
        Some(_) => ("linkCallSite", "[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;"),
        None => ("linkDynamicConstant", ")Ljava/lang/Object;"),
    };
    let signature =
        format!("(Ljava/lang/Object;{}{}{rest}", if takes_index { "I" } else { "" }, "Ljava/lang/Object;".repeat(4));
    call_static(thread, NATIVES, name, &signature, &arguments)
}

pub(super) fn dynamic_constant(thread: &mut Thread, pool: &RuntimeConstantPool, index: u16) -> Throws<Value> {
    bootstrap(thread, pool, index, None)
}

fn link(
    thread: &mut Thread,
    current: &'static Class,
    upcall: impl FnOnce(&mut Thread, Handle) -> Throws<Value>,
) -> Throws<Entry> {
    let appendix = new_primitive_array(thread, Kind::Reference, 1)?.handle();
    let adapter = member_method(upcall(thread, appendix)?.reference().expect("a linked member").object(thread));
    super::initialize(thread, adapter.class())?;
    current.owner.depend_on(adapter.class());
    let appendix = appendix.object(thread).element(0).map(|object| Root::new(current.owner, object));
    Ok(Entry::Linked(current.owner.arena.store(Linkage { adapter, appendix })))
}

pub(super) fn link_dynamic(thread: &mut Thread, pool: &RuntimeConstantPool, index: u16) -> Throws<Entry> {
    link(thread, pool.class(), |thread, appendix| bootstrap(thread, pool, index, Some(appendix)))
}

pub(super) fn link_polymorphic(
    thread: &mut Thread,
    current: &'static Class,
    method: &Method,
    descriptor: Utf8,
) -> Throws<Entry> {
    link(thread, current, |thread, appendix| {
        let (name, site_type) = (string::interned(thread, method.name)?, method_type(thread, current, descriptor)?);
        let arguments = [
            mirror(thread, current),
            i32::from(INVOKE_VIRTUAL).into(),
            mirror(thread, method.class()),
            name.into(),
            site_type.into(),
            appendix.into(),
        ];
        let signature = "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;";
        call_static(thread, NATIVES, "linkMethod", signature, &arguments)
    })
}

fn type_of_field(thread: &mut Thread, current: &'static Class, descriptor: Utf8) -> Throws<Value> {
    let class = class_of_descriptor(thread, current.loader, descriptor)?;
    Ok(mirror(thread, class))
}
