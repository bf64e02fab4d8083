//! The small native methods on objects and classes, which would spend most of their time in getting a frame.

use super::operands::Instance;
use super::operands::{IN_LEAF, Object};
use crate::Reference;
use crate::heap::allocation::{clone_in_tlab, is_instantiable, new_array_in_tlab, try_allocate_in_tlab};
use crate::layout::known::known;
use crate::layout::method_area::Shape;

pub fn is_hidden(mirror: Object) -> Option<bool> {
    Some(mirror.mirrored().is_hidden)
}

pub fn clear_reference(Instance(reference): Instance) -> Option<()> {
    reference.set_reference(known().reference_referent, None::<Object>);
    Some(())
}

pub fn clone(original: Object) -> Option<Object> {
    let is_plain = original.class().shape == Shape::Instance && original.is_instance_of(known().cloneable);
    if is_plain { clone_in_tlab(IN_LEAF, original) } else { None }
}

pub fn allocate_instance(_unsafe: Object, mirror: Object) -> Option<Object> {
    let class = mirror.mirrored();
    if !is_instantiable(class) || !class.is_initialized() {
        return None;
    }
    try_allocate_in_tlab(IN_LEAF, class, class.instance_bytes as usize, 0)
}

pub fn new_array(component: Object, length: usize) -> Option<Object> {
    new_array_in_tlab(IN_LEAF, component.mirrored().existing_array_class()?, length)
}
