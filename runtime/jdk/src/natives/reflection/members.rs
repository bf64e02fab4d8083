//! Makes the objects that stand for members, parameters and record components, and finds the member of one.

use brolga_classfile::{Access, Attributes, Constant, Kind, Member, Utf8, descriptor};
use brolga_runtime::execution::{array_from, instantiate};
use brolga_runtime::heap::allocation::primitive_array_of;
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, boot_class, class_of_descriptor, resolve_class};
use brolga_runtime::{Class, Field, Handle, Method, Object, Reference, Thread, Throws, errors};

use super::order;
use crate::fields::field;
use crate::natives::{Natives, natives};

const FIELD: &str = "java/lang/reflect/Field";
const METHOD: &str = "java/lang/reflect/Method";
const CONSTRUCTOR: &str = "java/lang/reflect/Constructor";
const PARAMETER: &str = "java/lang/reflect/Parameter";
const COMPONENT: &str = "java/lang/reflect/RecordComponent";

const ANNOTATIONS: &str = "RuntimeVisibleAnnotations";
const TYPE_ANNOTATIONS: &str = "RuntimeVisibleTypeAnnotations";

pub const NATIVES: &[Natives] = natives! {
    "java/lang/Class" {
        "getDeclaredFields0" => declared_fields,
        "getDeclaredMethods0" => |thread: &mut Thread, class: &'static Class, public_only: bool| {
            declared_methods(thread, class, public_only, false)
        },
        "getDeclaredConstructors0" => |thread: &mut Thread, class: &'static Class, public_only: bool| {
            declared_methods(thread, class, public_only, true)
        },
        "getRecordComponents0" => record_components,
        "getRawAnnotations" => |thread: &mut Thread, class: &'static Class| {
            raw_attribute(thread, class, class.pool.attributes, ANNOTATIONS)
        },
        "getRawTypeAnnotations" => |thread: &mut Thread, class: &'static Class| {
            raw_attribute(thread, class, class.pool.attributes, TYPE_ANNOTATIONS)
        },
    }
    "java/lang/reflect/Field" {
        "getTypeAnnotationBytes0" => |thread: &mut Thread, this: Handle| {
            let field = field_of(this.object(thread));
            raw_attribute(thread, field.class(), field.attributes, TYPE_ANNOTATIONS)
        },
    }
    "java/lang/reflect/Executable" {
        "getTypeAnnotationBytes0" => |thread: &mut Thread, this: Handle| {
            let method = method_of(this.object(thread));
            raw_attribute(thread, method.class(), method.attributes, TYPE_ANNOTATIONS)
        },
        "getParameters0" => parameters,
    }
};

/// The field that a `Field` stands for.
pub fn field_of(reflected: Object) -> &'static Field {
    let class = reflected.get_reference(field!(FIELD, "clazz")).expect("a field has a class").mirrored();
    &class.fields[reflected.get::<u32>(field!(FIELD, "slot")) as usize]
}

/// The method that a `Method` or `Constructor` stands for.
pub fn method_of(reflected: Object) -> &'static Method {
    let (class, slot) = match reflected.class().name == METHOD {
        true => (field!(METHOD, "clazz"), field!(METHOD, "slot")),
        false => (field!(CONSTRUCTOR, "clazz"), field!(CONSTRUCTOR, "slot")),
    };
    let class = reflected.get_reference(class).expect("a method has a class").mirrored();
    &class.methods[reflected.get::<u32>(slot) as usize]
}

/// The contents of an attribute, as a `byte[]`.
fn raw_attribute(thread: &mut Thread, class: &Class, attributes: Attributes, name: &str) -> Throws<Option<Handle>> {
    let Some(bytes) = attributes.find(class.pool.symbolic, name) else { return Ok(None) };
    Ok(Some(primitive_array_of(thread, Kind::Byte, bytes)?.handle()))
}

fn generic_signature(thread: &mut Thread, class: &Class, attributes: Attributes) -> Throws<Option<Handle>> {
    attributes.signature(class.pool.symbolic).map(|text| string::from_utf8(thread, text)).transpose()
}

fn type_of(thread: &mut Thread, class: &Class, descriptor: Utf8) -> Throws<Handle> {
    class_of_descriptor(thread, class.loader, descriptor).map(|class| thread.handle(class.mirror(thread)))
}

fn blank(thread: &mut Thread, class: &str) -> Throws<Handle> {
    let class = boot_class(thread, class)?;
    Ok(instantiate(thread, class)?.handle())
}

/// `fill!(object: CLASS { "name" => value, ... })` sets reference fields. Each value is stored as soon as it is made,
/// so it may be raw.
macro_rules! fill {
    ($object:ident: $class:ident { $($name:literal => $value:expr),* $(,)? }) => {
        $($object.set_reference(field!($class, $name), $value);)*
    };
}

/// A new `Field`.
pub fn reflect_field(thread: &mut Thread, member: &'static Field) -> Throws<Handle> {
    let (class, object) = (member.class(), blank(thread, FIELD)?);
    fill!(object: FIELD {
        "clazz" => class.mirror(thread),
        "name" => string::interned(thread, member.name)?,
        "type" => type_of(thread, class, member.descriptor)?,
        "signature" => generic_signature(thread, class, member.attributes)?,
        "annotations" => raw_attribute(thread, class, member.attributes, ANNOTATIONS)?,
    });
    object.set(field!(FIELD, "slot"), member.index() as u32);
    object.set(field!(FIELD, "modifiers"), u32::from(member.access.bits()));
    object.set(field!(FIELD, "trustedFinal"), u8::from(member.is_trusted_final()));
    Ok(object)
}

/// A new `Method` or `Constructor`.
pub fn reflect_method(thread: &mut Thread, method: &'static Method) -> Throws<Handle> {
    let (class, attributes) = (method.class(), method.attributes);
    let raw = |thread: &mut Thread, name| raw_attribute(thread, class, attributes, name);
    let parameters: Vec<_> = descriptor::parameters(method.descriptor).collect();
    let parameters =
        array_from(thread, known().class, parameters, |thread, parameter| type_of(thread, class, parameter))?;
    let exceptions = attributes.class_list(method.pool(), "Exceptions").unwrap_or_default();
    let exceptions = array_from(thread, known().class, exceptions, |thread, index| {
        resolve_class(thread, &class.pool, index).map(|class| thread.handle(class.mirror(thread)))
    })?;
    // The two classes declare these fields separately.
    macro_rules! executable {
        ($class:ident) => {{
            let object = blank(thread, $class)?;
            fill!(object: $class {
                "clazz" => class.mirror(thread),
                "parameterTypes" => parameters,
                "exceptionTypes" => exceptions,
                "signature" => generic_signature(thread, class, attributes)?,
                "annotations" => raw(thread, ANNOTATIONS)?,
                "parameterAnnotations" => raw(thread, "RuntimeVisibleParameterAnnotations")?,
            });
            object.set(field!($class, "slot"), method.index() as u32);
            object.set(field!($class, "modifiers"), u32::from(method.access.bits()));
            object
        }};
    }
    if method.is_constructor() {
        return Ok(executable!(CONSTRUCTOR));
    }
    let object = executable!(METHOD);
    fill!(object: METHOD {
        "name" => string::interned(thread, method.name)?,
        "returnType" => type_of(thread, class, descriptor::result(method.descriptor))?,
        "annotationDefault" => raw(thread, "AnnotationDefault")?,
    });
    Ok(object)
}

fn declared_fields(thread: &mut Thread, class: &'static Class, public_only: bool) -> Throws<Handle> {
    linking::link(thread, class)?;
    let is_listed = |field: &&Field| !field.is_injected && (!public_only || field.access.contains(Access::PUBLIC));
    let fields: Vec<_> = class.fields.iter().filter(is_listed).collect();
    let component = boot_class(thread, FIELD)?;
    array_from(thread, component, fields, reflect_field)
}

fn declared_methods(
    thread: &mut Thread,
    class: &'static Class,
    public_only: bool,
    constructors: bool,
) -> Throws<Handle> {
    linking::link(thread, class)?;
    let is_listed = |method: &Method| {
        method.is_constructor() == constructors
            && method.name != "<clinit>"
            && (!public_only || method.access.contains(Access::PUBLIC))
    };
    let methods = order::methods(class, is_listed);
    let component = boot_class(thread, if constructors { CONSTRUCTOR } else { METHOD })?;
    array_from(thread, component, methods, reflect_method)
}

fn parameters(thread: &mut Thread, executable: Handle) -> Throws<Option<Handle>> {
    let method = method_of(executable.object(thread));
    let Some(parameters) = method.attributes.method_parameters(method.pool()) else { return Ok(None) };
    let reflect = |thread: &mut Thread, (position, (index, access)): (usize, (u16, Access))| {
        let malformed = |thread: &mut Thread, problem| Err(thread.throw(errors::ILLEGAL_ARGUMENT, problem));
        let name = match method.pool().get(index) {
            _ if index == 0 => None,
            Constant::Utf8(name) => Some(string::from_utf8(thread, name)?),
            _ if usize::from(index) >= method.pool().len() => {
                return malformed(thread, "Constant pool index out of bounds");
            }
            _ => return malformed(thread, "Wrong type at constant pool index"),
        };
        let object = blank(thread, PARAMETER)?;
        fill!(object: PARAMETER { "name" => name, "executable" => executable });
        object.set(field!(PARAMETER, "modifiers"), u32::from(access.bits()));
        object.set(field!(PARAMETER, "index"), position as u32);
        Ok(object)
    };
    let component = boot_class(thread, PARAMETER)?;
    array_from(thread, component, parameters.into_iter().enumerate(), reflect).map(Some)
}

fn record_components(thread: &mut Thread, class: &'static Class) -> Throws<Option<Handle>> {
    let Some(components) = class.pool.attributes.record_components(class.pool.symbolic) else { return Ok(None) };
    let reflect = |thread: &mut Thread, component: Member| {
        let accessor = class.declared_method(component.name, Utf8(&[b"()", component.descriptor.0].concat()));
        let object = blank(thread, COMPONENT)?;
        fill!(object: COMPONENT {
            "clazz" => class.mirror(thread),
            "name" => string::interned(thread, component.name)?,
            "type" => type_of(thread, class, component.descriptor)?,
            "accessor" => accessor.map(|accessor| reflect_method(thread, accessor)).transpose()?,
            "signature" => generic_signature(thread, class, component.attributes)?,
            "annotations" => raw_attribute(thread, class, component.attributes, ANNOTATIONS)?,
            "typeAnnotations" => raw_attribute(thread, class, component.attributes, TYPE_ANNOTATIONS)?,
        });
        Ok(object)
    };
    let component_class = boot_class(thread, COMPONENT)?;
    array_from(thread, component_class, components, reflect).map(Some)
}
