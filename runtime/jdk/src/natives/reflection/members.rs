//! Makes the objects that stand for members, parameters and record components, and finds the member of one.

use brolga_classfile::{Access, Attributes, Constant, Kind, Member, Utf8, descriptor};
use brolga_runtime::execution::{array_from, instantiate};
use brolga_runtime::heap::allocation::primitive_array_of;
use brolga_runtime::heap::string;
use brolga_runtime::known::known;
use brolga_runtime::linking::{self, boot_class, class_of_descriptor, resolve_class};
use brolga_runtime::{Class, Field, Handle, Method, Nullable, Object, Reference, Thread, Throws, errors};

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
        "getDeclaredMethods0" => |thread: &Thread, class: &'static Class, public_only: bool| {
            declared_methods(thread, class, public_only, false)
        },
        "getDeclaredConstructors0" => |thread: &Thread, class: &'static Class, public_only: bool| {
            declared_methods(thread, class, public_only, true)
        },
        "getRecordComponents0" => record_components,
        "getRawAnnotations" => |thread: &Thread, class: &'static Class| {
            raw_attribute(thread, class, class.attributes, ANNOTATIONS)
        },
        "getRawTypeAnnotations" => |thread: &Thread, class: &'static Class| {
            raw_attribute(thread, class, class.attributes, TYPE_ANNOTATIONS)
        },
    }
    "java/lang/reflect/Field" {
        "getTypeAnnotationBytes0" => |thread: &Thread, this: Object| {
            raw_attribute(thread, field_of(this).class(), field_of(this).attributes, TYPE_ANNOTATIONS)
        },
    }
    "java/lang/reflect/Executable" {
        "getTypeAnnotationBytes0" => |thread: &Thread, this: Object| {
            raw_attribute(thread, method_of(this).class(), method_of(this).attributes, TYPE_ANNOTATIONS)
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
fn raw_attribute(thread: &Thread, class: &Class, attributes: Attributes, name: &str) -> Throws<Option<Object>> {
    attributes.find(class.pool.symbolic, name).map(|bytes| primitive_array_of(thread, Kind::Byte, bytes)).transpose()
}

fn generic_signature(thread: &Thread, class: &Class, attributes: Attributes) -> Throws<Option<Handle>> {
    attributes.signature(class.pool.symbolic).map(|text| string::from_utf8(thread, text)).transpose()
}

fn type_of(thread: &Thread, class: &Class, descriptor: Utf8) -> Throws<Object> {
    class_of_descriptor(thread, class.loader, descriptor).map(Class::mirror)
}

fn blank(thread: &Thread, class: &str) -> Throws<Handle> {
    Ok(thread.handle(instantiate(thread, boot_class(thread, class)?)?))
}

/// `fill!(object: CLASS { "name" => value, ... })` sets reference fields. Each value is stored as soon as it is made,
/// so it may be raw.
macro_rules! fill {
    ($object:ident: $class:ident { $($name:literal => $value:expr),* $(,)? }) => {
        $($object.set_reference(field!($class, $name), $value.nullable());)*
    };
}

/// A new `Field`.
pub fn reflect_field(thread: &Thread, member: &'static Field) -> Throws<Handle> {
    let (class, object) = (member.class(), blank(thread, FIELD)?);
    fill!(object: FIELD {
        "clazz" => class.mirror(),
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
pub fn reflect_method(thread: &Thread, method: &'static Method) -> Throws<Handle> {
    let (class, attributes) = (method.class(), method.attributes);
    let raw = |name| raw_attribute(thread, class, attributes, name);
    let parameters: Vec<_> = descriptor::parameters(method.descriptor).collect();
    let parameters = array_from(thread, known().class, parameters, |parameter| type_of(thread, class, parameter))?;
    let exceptions = attributes.class_list(method.pool(), "Exceptions").unwrap_or_default();
    let exceptions =
        array_from(thread, known().class, exceptions, |index| resolve_class(thread, class, index).map(Class::mirror))?;
    // The two classes declare these fields separately.
    macro_rules! executable {
        ($class:ident) => {{
            let object = blank(thread, $class)?;
            fill!(object: $class {
                "clazz" => class.mirror(),
                "parameterTypes" => parameters,
                "exceptionTypes" => exceptions,
                "signature" => generic_signature(thread, class, attributes)?,
                "annotations" => raw(ANNOTATIONS)?,
                "parameterAnnotations" => raw("RuntimeVisibleParameterAnnotations")?,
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
        "annotationDefault" => raw("AnnotationDefault")?,
    });
    Ok(object)
}

fn declared_fields(thread: &Thread, class: &'static Class, public_only: bool) -> Throws<Handle> {
    linking::link(thread, class)?;
    let is_listed = |field: &&Field| !field.is_injected && (!public_only || field.access.contains(Access::PUBLIC));
    let fields: Vec<_> = class.fields.iter().filter(is_listed).collect();
    array_from(thread, boot_class(thread, FIELD)?, fields, |field| reflect_field(thread, field))
}

fn declared_methods(thread: &Thread, class: &'static Class, public_only: bool, constructors: bool) -> Throws<Handle> {
    linking::link(thread, class)?;
    let is_listed = |method: &Method| {
        method.is_constructor() == constructors
            && method.name != "<clinit>"
            && (!public_only || method.access.contains(Access::PUBLIC))
    };
    let methods = order::methods(class, is_listed);
    let component = boot_class(thread, if constructors { CONSTRUCTOR } else { METHOD })?;
    array_from(thread, component, methods, |method| reflect_method(thread, method))
}

fn parameters(thread: &Thread, executable: Handle) -> Throws<Option<Handle>> {
    let method = method_of(executable.object());
    let Some(parameters) = method.attributes.method_parameters(method.pool()) else { return Ok(None) };
    let reflect = |(position, (index, access)): (usize, (u16, Access))| {
        let malformed = |problem| Err(thread.throw(errors::ILLEGAL_ARGUMENT, problem));
        let name = match method.pool().get(index) {
            _ if index == 0 => None,
            Constant::Utf8(name) => Some(string::from_utf8(thread, name)?),
            _ if usize::from(index) >= method.pool().len() => return malformed("Constant pool index out of bounds"),
            _ => return malformed("Wrong type at constant pool index"),
        };
        let object = blank(thread, PARAMETER)?;
        fill!(object: PARAMETER { "name" => name, "executable" => executable });
        object.set(field!(PARAMETER, "modifiers"), u32::from(access.bits()));
        object.set(field!(PARAMETER, "index"), position as u32);
        Ok(object)
    };
    array_from(thread, boot_class(thread, PARAMETER)?, parameters.into_iter().enumerate(), reflect).map(Some)
}

fn record_components(thread: &Thread, class: &'static Class) -> Throws<Option<Handle>> {
    let Some(components) = class.attributes.record_components(class.pool.symbolic) else { return Ok(None) };
    let reflect = |component: Member| {
        let accessor = class.declared_method(component.name, Utf8(&[b"()", component.descriptor.0].concat()));
        let object = blank(thread, COMPONENT)?;
        fill!(object: COMPONENT {
            "clazz" => class.mirror(),
            "name" => string::interned(thread, component.name)?,
            "type" => type_of(thread, class, component.descriptor)?,
            "accessor" => accessor.map(|accessor| reflect_method(thread, accessor)).transpose()?,
            "signature" => generic_signature(thread, class, component.attributes)?,
            "annotations" => raw_attribute(thread, class, component.attributes, ANNOTATIONS)?,
            "typeAnnotations" => raw_attribute(thread, class, component.attributes, TYPE_ANNOTATIONS)?,
        });
        Ok(object)
    };
    array_from(thread, boot_class(thread, COMPONENT)?, components, reflect).map(Some)
}
