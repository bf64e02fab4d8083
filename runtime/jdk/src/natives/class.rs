//! What a `Class` says about itself and the classes around it. Its members are reflection's business.

use brolga_classfile::{Kind, Utf8};
use brolga_runtime::execution::{self, array_from};
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::linking::access::nest_host;
use brolga_runtime::linking::resolve_class;
use brolga_runtime::method_area::ClassList;
use brolga_runtime::{Class, Fresh, Handle, Object, Reference, Thread, Throws, errors};

use super::{Natives, natives};
use crate::fields::field;
use crate::library::library;
use crate::mirrors::{as_inner, class_array, modifiers, name_of, protection_domain};

const CLASS: &str = "java/lang/Class";

pub const NATIVES: &[Natives] = natives! {
    "java/lang/Class" {
        "registerNatives" => || (),
        "getPrimitiveClass" => primitive_class,
        "initClassName" => name_of,
        "isInstance" => |this: &'static Class, object: Option<Object>| object.is_some_and(|it| it.is_instance_of(this)),
        "isAssignableFrom" => |this: &'static Class, other: &'static Class| other.is_subtype_of(this),
        "isInterface" => Class::is_interface,
        "isArray" => Class::is_array,
        "isPrimitive" => Class::is_primitive,
        "isHidden" => |this: &'static Class| this.is_hidden,
        "isRecord0" => Class::is_record,
        "getModifiers" => |this: &'static Class| i32::from(modifiers(this).bits()),
        "getClassAccessFlagsRaw0" => |this: &'static Class| if this.is_array() { 0 } else { access_flags(this) },
        "getClassFileVersion0" => class_file_version,
        "getSuperclass" => |this: &'static Class| this.superclass.filter(|_| !this.is_interface()),
        "getInterfaces0" => |thread: &mut Thread, this: &'static Class| class_array(thread, this.interfaces),
        "getGenericSignature0" => |thread: &mut Thread, this: &'static Class| {
            text(thread, this.pool.attributes.signature(this.pool.symbolic))
        },
        "getSimpleBinaryName0" => simple_binary_name,
        "getDeclaringClass0" => declaring_class,
        "getDeclaredClasses0" => declared_classes,
        "getEnclosingMethod0" => enclosing_method,
        "getNestHost0" => nest_host,
        "getNestMembers0" => nest_members,
        "getPermittedSubclasses0" => permitted_subclasses,
        "getProtectionDomain0" => protection_domain,
        "getSigners" => signers,
        "setSigners" => |thread: &Thread, this: &'static Class, signers: Option<Object>| {
            if !this.is_primitive() && !this.is_array() {
                this.mirror(thread).set_reference(field!(CLASS, "vm_signers"), signers);
            }
        },
        "desiredAssertionStatus0" => |class: &'static Class| {
            let assertions = &library().settings.assertions;
            !class.is_array() && !class.is_primitive() && assertions.are_enabled(&class.name.dotted(), class.loader.is_boot())
        },
    }
    "jdk/internal/reflect/Reflection" {
        "getClassAccessFlags" => access_flags,
        "areNestMates" => |thread: &mut Thread, one: &'static Class, other: &'static Class| -> Throws<bool> {
            Ok(nest_host(thread, one)? == nest_host(thread, other)?)
        },
    }
};

fn text(thread: &mut Thread, text: Option<Utf8>) -> Throws<Option<Handle>> {
    text.map(|text| string::interned(thread, text)).transpose()
}

fn primitive_class(thread: &mut Thread, name: String) -> Throws<&'static Class> {
    let kind = Kind::PRIMITIVES.into_iter().find(|kind| kind.name() == name);
    kind.map(|kind| known().primitive(kind)).ok_or_else(|| thread.throw(errors::CLASS_NOT_FOUND, name))
}

fn signers<'t>(thread: &'t mut Thread, this: &'static Class) -> Throws<Option<Fresh<'t>>> {
    let signers = thread.handle_of(this.mirror(thread).get_reference(field!(CLASS, "vm_signers")));
    signers.map(|signers| execution::clone(thread, signers)).transpose()
}

fn access_flags(class: &'static Class) -> i32 {
    class.element_type().access.bits().into()
}

fn class_file_version(class: &'static Class) -> i32 {
    let (major, minor) = if class.is_primitive() { known().object.version } else { class.element_type().version };
    i32::from(minor) << 16 | i32::from(major)
}

fn simple_binary_name(thread: &mut Thread, this: &'static Class) -> Throws<Option<Handle>> {
    text(thread, as_inner(this).filter(|entry| entry.name != 0).map(|entry| this.pool.symbolic.utf8(entry.name)))
}

fn declaring_class(thread: &mut Thread, this: &'static Class) -> Throws<Option<&'static Class>> {
    let Some(entry) = as_inner(this).filter(|entry| entry.outer != 0) else { return Ok(None) };
    let outer = resolve_class(thread, &this.pool, entry.outer)?;
    check_nesting(thread, outer, this)?;
    Ok(Some(outer))
}

fn declared_classes(thread: &mut Thread, this: &'static Class) -> Throws<Handle> {
    let mut members = Vec::new();
    for index in this.list(ClassList::Members).into_iter().flatten() {
        let inner = resolve_class(thread, &this.pool, index)?;
        check_nesting(thread, this, inner)?;
        members.push(inner);
    }
    class_array(thread, &members)
}

fn check_nesting(thread: &mut Thread, outer: &'static Class, inner: &'static Class) -> Throws<()> {
    // The name may mean another class to the outer one's loader.
    if let Some(index) = outer.find_listed(ClassList::Members, inner.name)
        && resolve_class(thread, &outer.pool, index)? == inner
    {
        return Ok(());
    }
    let message = format_args!("{outer} and {inner} disagree on InnerClasses attribute");
    Err(thread.throw(errors::INCOMPATIBLE_CLASS_CHANGE, message))
}

/// The enclosing class, and the method's name and descriptor if there is a method.
fn enclosing_method(thread: &mut Thread, this: &'static Class) -> Throws<Option<Handle>> {
    let pool = this.pool.symbolic;
    let Some((class, method)) = this.pool.attributes.enclosing_method(pool) else { return Ok(None) };
    let class = resolve_class(thread, &this.pool, class)?;
    let class = thread.handle(class.mirror(thread));
    let (name, descriptor) = (method != 0).then(|| pool.name_and_type(method)).unzip();
    let parts = [Some(class), text(thread, name)?, text(thread, descriptor)?];
    array_from(thread, known().object, parts, |_, it| Ok(it)).map(Some)
}

/// The classes of a list, leaving out those that cannot be loaded.
fn listed(thread: &mut Thread, class: &'static Class, list: ClassList) -> Throws<Option<Vec<&'static Class>>> {
    let Some(indices) = class.list(list) else { return Ok(None) };
    let mut classes = Vec::new();
    for index in indices {
        match resolve_class(thread, &class.pool, index) {
            Ok(listed) => classes.push(listed),
            Err(thrown) => drop(thread.catch(thrown, errors::LINKAGE)?),
        }
    }
    Ok(Some(classes))
}

fn nest_members(thread: &mut Thread, this: &'static Class) -> Throws<Handle> {
    let host = nest_host(thread, this)?;
    let mut members = vec![host];
    for member in listed(thread, host, ClassList::NestMembers)?.filter(|_| !host.is_hidden).unwrap_or_default() {
        if nest_host(thread, member)? == host {
            members.push(member);
        }
    }
    class_array(thread, &members)
}

fn permitted_subclasses(thread: &mut Thread, this: &'static Class) -> Throws<Option<Handle>> {
    listed(thread, this, ClassList::PermittedSubclasses)?.map(|classes| class_array(thread, &classes)).transpose()
}
