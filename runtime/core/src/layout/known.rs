//! The JDK's classes and fields that the runtime itself uses.

use brolga_classfile::Kind;

use crate::layout::method_area::{Link, Root};
use crate::{Class, Field, Loader};

pub struct Known {
    pub object: &'static Class,
    pub class: &'static Class,
    pub string: &'static Class,
    pub throwable: &'static Class,
    pub cloneable: &'static Class,
    pub serializable: &'static Class,
    pub string_value: &'static Field,
    pub string_coder: &'static Field,
    pub class_loader: &'static Field,
    pub class_module: &'static Field,
    pub class_component_type: &'static Field,
    /// Injected into `ClassLoader`: the address of its [`Loader`].
    pub loader_data: &'static Field,
    pub loader_name: &'static Field,
    pub loader_lock_map: &'static Field,
    pub loader_parent: &'static Field,
    pub throwable_message: &'static Field,
    pub throwable_cause: &'static Field,
    pub thread_interrupted: &'static Field,
    pub(crate) enum_ordinal: &'static Field,
    pub(crate) module_name: &'static Field,
    pub(crate) module_loader: &'static Field,
    pub reference_referent: &'static Field,
    pub reference_next: &'static Field,
    pub reference_discovered: &'static Field,
    pub(crate) soft_clock: &'static Field,
    pub(crate) soft_timestamp: &'static Field,
    pub handle_form: &'static Field,
    pub form_entry: &'static Field,
    pub call_site_target: &'static Field,
    /// Injected into `CallSite`: zero, or the number by which the code cache knows it.
    pub(crate) call_site_number: &'static Field,
    /// Injected into `MemberName`: the address of the resolved [`crate::Method`] or [`Field`].
    pub member_target: &'static Field,
    /// Thrown when there is no room to construct an error. They have no stack trace.
    pub(crate) spare_out_of_memory: &'static Root,
    pub(crate) spare_stack_overflow: &'static Root,
    pub(crate) primitives: [&'static Class; Kind::PRIMITIVES.len()],
}

crate::saved! { static KNOWN: Link<Known> = Link::null(); }

#[inline]
pub fn known() -> &'static Known {
    KNOWN.get().expect("the first classes have been loaded")
}

pub(crate) fn is_bootstrapped() -> bool {
    KNOWN.get().is_some()
}

impl Known {
    pub(crate) fn publish(self) -> &'static Known {
        KNOWN.set_once(Loader::boot().arena.store(self))
    }

    /// The class of a primitive type or of `void`.
    pub fn primitive(&self, kind: Kind) -> &'static Class {
        self.primitives.iter().find(|class| class.kind() == kind).expect("a primitive kind")
    }

    /// The class of arrays of a primitive type, or `Object[]`.
    pub fn array(&self, element: Kind) -> &'static Class {
        let component = if element == Kind::Reference { self.object } else { self.primitive(element) };
        component.existing_array_class().expect("created while bootstrapping")
    }
}
