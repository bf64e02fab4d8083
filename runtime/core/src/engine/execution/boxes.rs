//! The objects that wrap primitive values, such as `Integer`.

use brolga_classfile::Kind;

use crate::engine::execution::instantiate;
use crate::engine::linking;
use crate::layout::object::freeze;
use crate::{Handle, Object, Reference, Slot, Thread, Throws, Value};

const BOXES: [(Kind, &str); 8] = [
    (Kind::Int, "java/lang/Integer"),
    (Kind::Long, "java/lang/Long"),
    (Kind::Boolean, "java/lang/Boolean"),
    (Kind::Double, "java/lang/Double"),
    (Kind::Char, "java/lang/Character"),
    (Kind::Byte, "java/lang/Byte"),
    (Kind::Short, "java/lang/Short"),
    (Kind::Float, "java/lang/Float"),
];

/// The number in the first box of the cache that `valueOf` has for an integral kind.
pub fn least_cached(kind: Kind) -> i64 {
    if kind == Kind::Char { 0 } else { -128 }
}

/// A new box for a primitive of that kind. A reference is returned as it is, and `void` as null.
pub fn boxed(thread: &mut Thread, kind: Kind, value: Value) -> Throws<Option<Handle>> {
    let Some((_, name)) = BOXES.iter().find(|&&(boxed, _)| boxed == kind) else { return Ok(value.reference()) };
    let class = linking::boot_class(thread, name)?;
    let object = instantiate(thread, class)?;
    value.store_in(class.field_named("value").expect("a box has a value"), object);
    freeze();
    Ok(Some(object.handle()))
}

/// What is in a box, if the object is one.
pub fn unboxed(object: Object) -> Option<(Kind, Slot)> {
    let class = object.class();
    let &(kind, _) = BOXES.iter().find(|&&(_, name)| class.is(name))?;
    // SAFETY: the field is the object's own.
    Some((kind, unsafe { Slot::load(object, class.field_named("value")?.offset as usize, kind) }))
}
