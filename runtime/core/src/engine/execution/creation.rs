//! The ways of making an object that may load a class, or run Java code.

use brolga_classfile::Access;

use crate::engine::{errors, execution, linking};
use crate::heap::allocation::{copy_of, fresh_from_scope, new_array, new_instance};
use crate::{Class, Fresh, Handle, Reference, Thread, Throws};

/// What `new` does after resolution: checks the class, initialises it and allocates.
pub fn instantiate<'t>(thread: &'t mut Thread, class: &'static Class) -> Throws<Fresh<'t>> {
    if class.access.intersects(Access::INTERFACE | Access::ABSTRACT) {
        return Err(thread.throw(errors::INSTANTIATION, class));
    }
    linking::initialize(thread, class)?;
    new_instance(thread, class)
}

/// What `Object`'s constructor does: only now may the object's finalizer run (JLS §12.6.1).
pub fn make_finalizable(thread: &mut Thread, object: Handle) -> Throws<()> {
    if !object.class().has_finalizer || !crate::engine::vm::vm().options.finalizes {
        return Ok(());
    }
    execution::call_static(thread, "java/lang/ref/Finalizer", "register", "(Ljava/lang/Object;)V", &[object.into()])
        .map(drop)
}

/// An array of `component` with the elements that `element` makes of the items. Each is made in a scope of its own.
pub fn array_from<T, R: crate::Nullable>(
    thread: &mut Thread,
    component: &'static Class,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    mut element: impl FnMut(&mut Thread, T) -> Throws<R>,
) -> Throws<Handle> {
    let items = items.into_iter();
    let class = linking::array_of(thread, component)?;
    let array = new_array(thread, class, items.len() as i32)?.handle();
    for (index, item) in items.enumerate() {
        thread.scope(|thread| -> Throws<()> {
            array.set_element(index, element(thread, item)?);
            Ok(())
        })?;
    }
    Ok(array)
}

/// A shallow copy, as `Object.clone` makes once it has checked for `Cloneable`.
pub fn clone<'t>(thread: &'t mut Thread, original: Handle) -> Throws<Fresh<'t>> {
    if !original.class().has_finalizer {
        return copy_of(thread, original);
    }
    fresh_from_scope(thread, |thread| {
        let copy = copy_of(thread, original)?.handle();
        make_finalizable(thread, copy).map(|()| copy)
    })
}
