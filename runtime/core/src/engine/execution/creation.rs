//! The ways of making an object that may load a class, or run Java code.

use brolga_classfile::Access;

use crate::engine::{errors, execution, linking};
use crate::heap::allocation::{copy_of, new_array, new_instance};
use crate::{Class, Handle, Object, Reference, Thread, Throws};

/// What `new` does after resolution: checks the class, initialises it and allocates.
pub fn instantiate(thread: &Thread, class: &'static Class) -> Throws<Object> {
    if class.access.intersects(Access::INTERFACE | Access::ABSTRACT) {
        return Err(thread.throw(errors::INSTANTIATION, class));
    }
    linking::initialize(thread, class)?;
    new_instance(thread, class)
}

/// What `Object`'s constructor does: only now may the object's finalizer run (JLS §12.6.1).
pub fn make_finalizable(thread: &Thread, object: Handle) -> Throws<()> {
    if !object.class().has_finalizer || !crate::engine::vm::vm().options.finalizes {
        return Ok(());
    }
    execution::call_static(thread, "java/lang/ref/Finalizer", "register", "(Ljava/lang/Object;)V", &[object.into()])
        .map(drop)
}

/// An array of `component` with the elements that `element` makes of the items. Each is made in a scope of its own.
pub fn array_from<T, R: crate::Nullable>(
    thread: &Thread,
    component: &'static Class,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut element: impl FnMut(T) -> Throws<R>,
) -> Throws<Handle> {
    let items = items.into_iter();
    let array = thread.handle(new_array(thread, linking::array_of(thread, component)?, items.len() as i32)?);
    for (index, item) in items.enumerate() {
        thread.scope(|| element(item).map(|value| array.set_element(index, value)))?;
    }
    Ok(array)
}

/// A shallow copy, as `Object.clone` makes once it has checked for `Cloneable`.
pub fn clone(thread: &Thread, original: Handle) -> Throws<Object> {
    let (class, copy) = (original.class(), copy_of(thread, original)?);
    if !class.has_finalizer {
        return Ok(copy);
    }
    thread.scope(|| {
        let copy = thread.handle(copy);
        make_finalizable(thread, copy).map(|()| copy.object())
    })
}
