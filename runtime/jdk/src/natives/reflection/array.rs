//! `java.lang.reflect.Array`.

use brolga_classfile::Kind;
use brolga_runtime::execution::boxed;
use brolga_runtime::heap::allocation::{new_array, new_multi_array};
use brolga_runtime::heap::object::ELEMENTS_OFFSET;
use brolga_runtime::{Class, Fresh, Handle, Reference, Slot, Thread, Throws, Value, errors, linking};

use super::invocation::{unbox, widen};
use crate::natives::binding::Outcome;
use crate::natives::{Natives, natives};

pub const NATIVES: &[Natives] = natives! {
    "java/lang/reflect/Array" {
        "getLength" => |thread: &mut Thread, array: Handle| element_kind(thread, array).map(|_| array.length() as i32),
        "get" => get,
        "set" => set,
        "getBoolean" => get_primitive::<bool>, "setBoolean" => set_primitive::<bool>,
        "getByte" => get_primitive::<i8>, "setByte" => set_primitive::<i8>,
        "getChar" => get_primitive::<u16>, "setChar" => set_primitive::<u16>,
        "getShort" => get_primitive::<i16>, "setShort" => set_primitive::<i16>,
        "getInt" => get_primitive::<i32>, "setInt" => set_primitive::<i32>,
        "getLong" => get_primitive::<i64>, "setLong" => set_primitive::<i64>,
        "getFloat" => get_primitive::<f32>, "setFloat" => set_primitive::<f32>,
        "getDouble" => get_primitive::<f64>, "setDouble" => set_primitive::<f64>,
        "newArray" => create,
        "multiNewArray" => create_nested,
    }
};

/// A slot that holds a `T`.
struct Typed<T>(Slot, std::marker::PhantomData<T>);

impl<T: Outcome> Outcome for Typed<T> {
    const KIND: Option<Kind> = T::KIND;

    fn into_slot(self, _: &mut Thread) -> Throws<Slot> {
        Ok(self.0)
    }
}

fn kind_of<T: Outcome>() -> Kind {
    T::KIND.expect("a primitive type")
}

fn element_kind(thread: &mut Thread, array: Handle) -> Throws<Kind> {
    array.class().element_kind().ok_or_else(|| thread.throw(errors::ILLEGAL_ARGUMENT, "Argument is not an array"))
}

fn primitive_element_kind(thread: &mut Thread, array: Handle) -> Throws<Kind> {
    match element_kind(thread, array)? {
        Kind::Reference => Err(thread.throw(errors::ILLEGAL_ARGUMENT, "Argument is not an array of primitive type")),
        kind => Ok(kind),
    }
}

/// The offset of an element, which is of that kind.
fn locate(thread: &mut Thread, array: Handle, kind: Kind, index: i32) -> Throws<usize> {
    match usize::try_from(index) {
        Ok(index) if index < array.length() => Ok(ELEMENTS_OFFSET + index * kind.bytes()),
        _ => Err(thread.throw_new(errors::ARRAY_INDEX_OUT_OF_BOUNDS, None, None)),
    }
}

fn get(thread: &mut Thread, array: Handle, index: i32) -> Throws<Option<Handle>> {
    let kind = element_kind(thread, array)?;
    let offset = locate(thread, array, kind, index)?;
    // SAFETY: the element was just located.
    let element = unsafe { Value::from_slot(thread, kind, Slot::load(array.object(thread), offset, kind)) };
    boxed(thread, kind, element)
}

fn get_primitive<T: Outcome>(thread: &mut Thread, array: Handle, index: i32) -> Throws<Typed<T>> {
    let kind = primitive_element_kind(thread, array)?;
    let offset = locate(thread, array, kind, index)?;
    // SAFETY: the element was just located.
    let element = unsafe { Slot::load(array.object(thread), offset, kind) };
    Ok(Typed(widen(thread, kind, element, kind_of::<T>())?, std::marker::PhantomData))
}

fn set(thread: &mut Thread, array: Handle, index: i32, value: Option<Handle>) -> Throws<()> {
    let kind = element_kind(thread, array)?;
    let offset = locate(thread, array, kind, index)?;
    let element = match value.zip(array.class().component) {
        _ if kind != Kind::Reference => unbox(thread, value, kind)?,
        Some((value, component)) if !value.is_instance_of(component) => {
            return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "array element type mismatch"));
        }
        _ => Slot::from_reference(value),
    };
    // SAFETY: the element was just located, and the value is of its type.
    unsafe { element.store(array.object(thread), offset, kind) };
    Ok(())
}

fn set_primitive<T: Outcome>(thread: &mut Thread, array: Handle, index: i32, value: T) -> Throws<()> {
    let kind = primitive_element_kind(thread, array)?;
    let offset = locate(thread, array, kind, index)?;
    let value = value.into_slot(thread)?;
    let element = widen(thread, kind_of::<T>(), value, kind)?;
    // SAFETY: the element was just located, and the value is of its type.
    unsafe { element.store(array.object(thread), offset, kind) };
    Ok(())
}

fn create<'t>(thread: &'t mut Thread, component: &'static Class, length: i32) -> Throws<Fresh<'t>> {
    let class = array_class(thread, component, &[length])?;
    new_array(thread, class, length)
}

fn create_nested<'t>(thread: &'t mut Thread, component: &'static Class, lengths: Handle) -> Throws<Fresh<'t>> {
    let lengths = lengths.primitives::<i32>();
    let class = array_class(thread, component, &lengths)?;
    new_multi_array(thread, class, &lengths)
}

/// The class of arrays of `component` with one more dimension for each length.
fn array_class(thread: &mut Thread, component: &'static Class, lengths: &[i32]) -> Throws<&'static Class> {
    if !(1..=255).contains(&lengths.len()) {
        return Err(thread.throw_new(errors::ILLEGAL_ARGUMENT, None, None));
    }
    if let Some(negative) = lengths.iter().find(|&&length| length < 0) {
        return Err(thread.throw(errors::NEGATIVE_ARRAY_SIZE, negative));
    }
    if component.kind() == Kind::Void {
        return Err(thread.throw_new(errors::ILLEGAL_ARGUMENT, None, None));
    }
    lengths.iter().try_fold(component, |class, _| linking::array_of(thread, class))
}
