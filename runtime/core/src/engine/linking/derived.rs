//! What the VM makes without a class file: array classes (JVMS §5.3.3), primitive types, and every class's mirror.

use brolga_classfile::{Access, Kind, Utf8};

use crate::engine::errors;
use crate::engine::vm::vm;
use crate::heap::allocation::allocate;
use crate::layout::known::known;
use crate::layout::method_area::{Shape, State, address_of};
use crate::{Class, Handle, Loader, Reference, Thread, Throws};

pub fn primitive_class(kind: Kind) -> &'static Class {
    let boot = Loader::boot();
    let name = boot.arena.store_text(kind.name().into());
    let mut class = Class::blank(name, Access::PUBLIC | Access::FINAL | Access::ABSTRACT, boot, boot);
    class.shape = Shape::Primitive(kind);
    let class = class.store(&[]);
    class.set_state(State::Initialized);
    boot.add_class(class);
    class
}

/// The class of arrays of `component`, which is not `void`.
#[inline]
pub fn array_of(thread: &mut Thread, component: &'static Class) -> Throws<&'static Class> {
    component.array_class.get().map_or_else(|| create_array_class(thread, component), Ok)
}

#[cold]
fn create_array_class(thread: &mut Thread, component: &'static Class) -> Throws<&'static Class> {
    if component.name.dimensions() == 255 {
        return Err(thread.throw(errors::ILLEGAL_ARGUMENT, "Array type exceeds 255 dimensions"));
    }
    let (arena, object) = (&component.owner.arena, known().object);
    let name = arena.store_text(Utf8(&[b"[", &component.descriptor()[..]].concat()));
    let access = component.access & Access::PUBLIC | Access::FINAL | Access::ABSTRACT;
    let mut class = Class::blank(name, access, component.loader, component.owner);
    class.shape = Shape::Array(component.kind());
    class.component = Some(component);
    class.superclass = Some(object);
    class.interfaces = arena.store_all([known().cloneable, known().serializable]);
    class.all_interfaces = class.interfaces;
    let class = class.store(&super::vtable::inherited(Some(object)));
    class.set_state(State::Initialized);
    thread.scope(|thread| create_mirror(thread, class).map(drop))?;
    let winner = component.array_class.set_once(class);
    if winner == class {
        class.owner.add_class(class);
    }
    Ok(winner)
}

pub fn create_mirror(thread: &mut Thread, class: &'static Class) -> Throws<Handle> {
    let mirror = allocate(thread, known().class, class.mirror_bytes as usize, address_of(class))?.handle();
    class.mirror_root.set(mirror);
    mirror.set_reference(known().class_loader, class.loader.object(thread));
    mirror.set_reference(known().class_component_type, class.component.map(|component| component.mirror(thread)));
    vm().library.mirror_created(thread, class, mirror.object(thread));
    Ok(mirror)
}
