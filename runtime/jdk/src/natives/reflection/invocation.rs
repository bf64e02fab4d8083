//! The native accessors behind `Method.invoke` and `Constructor.newInstance`, and the conversion of their arguments.

use brolga_classfile::{Access, Kind, descriptor};
use brolga_runtime::execution::{self, boxed, instantiate, unboxed};
use brolga_runtime::linking::{self, boot_class, class_of_descriptor};
use brolga_runtime::method_area::Shape;
use brolga_runtime::{Class, Fresh, Handle, Method, Reference, Slot, Thread, Thrown, Throws, Value, errors};

use super::method_of;
use crate::natives::{Natives, natives};
use crate::release::release;

pub const NATIVES: &[Natives] = natives! {
    "jdk/internal/reflect/NativeMethodAccessorImpl" | "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" {
        "invoke0" => invoke,
    }
    "jdk/internal/reflect/NativeConstructorAccessorImpl"
        | "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" {
        "newInstance0" => new_instance,
    }
};

/// An identity or widening primitive conversion (JLS §5.1.2).
pub(super) fn widen(thread: &mut Thread, from: Kind, value: Slot, to: Kind) -> Throws<Slot> {
    use Kind::*;
    let integer = if from == Long { value.0 as i64 } else { value.int().into() };
    Ok(match (from, to) {
        (Reference, _) => return Err(mismatch(thread)),
        _ if from == to => value,
        (Byte, Short) | (Byte | Short | Char, Int) => value,
        (Byte | Short | Char | Int, Long) => Slot(integer as u64),
        (Byte | Short | Char | Int | Long, Float) => Value::Float(integer as f32).to_slot(),
        (Byte | Short | Char | Int | Long, Double) => Value::Double(integer as f64).to_slot(),
        (Float, Double) => Value::Double(f32::from_bits(value.0 as u32).into()).to_slot(),
        _ => return Err(mismatch(thread)),
    })
}

/// Takes a primitive out of its box, and widens it.
pub(super) fn unbox(thread: &mut Thread, object: Option<Handle>, to: Kind) -> Throws<Slot> {
    let object = object.ok_or_else(|| thread.throw_new(errors::ILLEGAL_ARGUMENT, None, None))?;
    let (from, value) = unboxed(object.object(thread)).ok_or_else(|| mismatch(thread))?;
    widen(thread, from, value, to)
}

fn mismatch(thread: &mut Thread) -> Thrown {
    thread.throw(errors::ILLEGAL_ARGUMENT, "argument type mismatch")
}

/// The receiver, if there is one, and the elements of `array` as the method's parameters.
fn convert(
    thread: &mut Thread,
    method: &Method,
    receiver: Option<Handle>,
    array: Option<Handle>,
) -> Throws<Vec<Value>> {
    let parameters = descriptor::parameters(method.descriptor);
    let (given, expected) = (array.map_or(0, Handle::length), parameters.clone().count());
    if given != expected {
        let counts = if release() < 21 { String::new() } else { format!(": {given} expected: {expected}") };
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, format_args!("wrong number of arguments{counts}")));
    }
    let argument = |(index, parameter)| {
        let class = class_of_descriptor(thread, method.class().loader, parameter)?;
        let object = thread.handle_of(array.and_then(|array| array.object(thread).element(index)));
        match class.kind() {
            Kind::Reference if object.is_none_or(|object| object.is_instance_of(class)) => Ok(object.into()),
            Kind::Reference => Err(mismatch(thread)),
            kind => {
                let value = unbox(thread, object, kind)?;
                // SAFETY: the kind is a primitive one.
                Ok(unsafe { Value::from_slot(thread, kind, value) })
            }
        }
    };
    receiver.map(|receiver| Ok(receiver.into())).into_iter().chain(parameters.enumerate().map(argument)).collect()
}

fn wrap(thread: &mut Thread, thrown: Thrown) -> Thrown {
    let target = thread.take_exception(thrown);
    thread.raise(|thread| {
        let class = boot_class(thread, "java/lang/reflect/InvocationTargetException")?;
        execution::construct(thread, class, "(Ljava/lang/Throwable;)V", &[target.into()])
    })
}

fn invoke(
    thread: &mut Thread,
    reflected: Handle,
    receiver: Option<Handle>,
    array: Option<Handle>,
) -> Throws<Option<Handle>> {
    let method = method_of(reflected.object(thread));
    linking::initialize(thread, method.class())?;
    let result = match receiver {
        _ if method.is_static() => {
            let arguments = convert(thread, method, None, array)?;
            execution::call(thread, method, &arguments)
        }
        None => return Err(errors::null_pointer(thread)),
        Some(object) if object.is_instance_of(method.class()) => {
            let arguments = convert(thread, method, receiver, array)?;
            execution::call_selected(thread, method, &arguments)
        }
        Some(_) => return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "object is not an instance of declaring class")),
    };
    let result = result.map_err(|thrown| wrap(thread, thrown))?;
    boxed(thread, method.result, result)
}

fn new_instance(thread: &mut Thread, reflected: Handle, array: Option<Handle>) -> Throws<Handle> {
    let constructor = method_of(reflected.object(thread));
    let object = allocate_instance(thread, constructor.class())?.handle();
    let arguments = convert(thread, constructor, Some(object), array)?;
    execution::call(thread, constructor, &arguments).map(|_| object).map_err(|thrown| wrap(thread, thrown))
}

/// An instance whose constructor has not run, for `Unsafe`, reflection and JNI.
pub fn allocate_instance<'t>(thread: &'t mut Thread, class: &'static Class) -> Throws<Fresh<'t>> {
    match class.shape {
        Shape::Primitive(_) => Err(thread.throw_new(errors::INSTANTIATION_EXCEPTION, None, None)),
        Shape::Mirror => Err(thread.throw("java/lang/IllegalAccessException", class)),
        _ if class.access.intersects(Access::ABSTRACT | Access::INTERFACE) => {
            Err(thread.throw(errors::INSTANTIATION_EXCEPTION, class))
        }
        _ => instantiate(thread, class),
    }
}
