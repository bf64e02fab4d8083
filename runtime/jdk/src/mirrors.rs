//! The library's side of a `java.lang.Class`: the fields that it expects the VM to fill in.

use brolga_classfile::{Access, InnerClass};
use brolga_runtime::execution::array_from;
use brolga_runtime::heap::{self, string};
use brolga_runtime::known::known;
use brolga_runtime::{Class, Handle, Object, Reference, Thread, Throws};

use crate::fields::{field, optional_field};
use crate::modules;
use crate::release::protection_domain_field;

const CLASS: &str = "java/lang/Class";

/// Sets the fields of a new mirror.
pub fn complete(thread: &Thread, class: &'static Class, mirror: Object) {
    mirror.set_reference(known().class_module, modules::module_of(thread, class));
    if let Some(field) = optional_field!(CLASS, "modifiers") {
        mirror.set(field, modifiers(class).bits());
    }
    if let Some(field) = optional_field!(CLASS, "primitive") {
        mirror.set(field, u8::from(class.is_primitive()));
    }
}

/// A `Class[]`.
pub fn class_array(thread: &mut Thread, classes: &[&'static Class]) -> Throws<Handle> {
    array_from(thread, known().class, classes, |thread, class| Ok(thread.handle(class.mirror(thread))))
}

/// `Class.getName`, which the mirror caches.
pub fn name_of(thread: &mut Thread, class: &'static Class) -> Throws<Handle> {
    if let Some(name) = class.mirror(thread).get_reference(field!(CLASS, "name")) {
        return Ok(thread.handle(name));
    }
    let name = string::new(thread, &class.to_string())?;
    let name = heap::intern(thread, name);
    class.mirror(thread).set_reference(field!(CLASS, "name"), name);
    Ok(name)
}

pub fn protection_domain<'t>(thread: &'t Thread, class: &'static Class) -> Option<Object<'t>> {
    class.mirror(thread).get_reference(protection_domain_field())
}

/// The class's own entry in its `InnerClasses` attribute.
pub fn as_inner(class: &Class) -> Option<InnerClass> {
    let pool = class.pool.symbolic;
    let entries = class.pool.attributes.inner_classes(pool);
    entries.into_iter().find(|entry| pool.class_name(entry.inner) == pool.class_name(class.pool.this_class))
}

/// `Class.getModifiers`: a nested class has those of its declaration, and an array its element's visibility.
pub fn modifiers(class: &'static Class) -> Access {
    let visibility = Access::PUBLIC | Access::PROTECTED | Access::PRIVATE;
    match class.component {
        Some(component) => modifiers(component) & visibility | Access::ABSTRACT | Access::FINAL,
        None => as_inner(class).map_or(class.access, |entry| entry.access) - Access::SUPER - Access::MODULE,
    }
}
