//! A field of a loaded class.

use std::fmt;
use std::sync::atomic::AtomicBool;

use brolga_classfile::{Access, Attributes, Kind, Utf8};

use super::{Class, Link, identity};
use crate::Reference;
use crate::layout::object::BRIEFLY;

pub struct Field {
    pub(crate) class: Link<Class>,
    /// Within an instance, or within the mirror if the field is static.
    pub offset: u32,
    pub kind: Kind,
    pub access: Access,
    /// Added by the VM: reflection and resolution do not see it.
    pub is_injected: bool,
    /// Marked `@Stable` in the JDK: once it is not zero, it does not change.
    pub is_stable: bool,
    /// See [`Self::note_write`].
    pub(crate) is_rewritten: AtomicBool,
    pub name: Utf8<'static>,
    pub descriptor: Utf8<'static>,
    pub attributes: Attributes<'static>,
}

identity!(Field);

impl Field {
    pub fn class(&self) -> &'static Class {
        self.class.get().expect("a field has a class")
    }

    /// The field's place among its class's, which reflection calls its slot.
    pub fn index(&self) -> usize {
        self.class().fields.element_offset(self).expect("a field is among its class's")
    }

    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    pub fn is_volatile(&self) -> bool {
        self.access.contains(Access::VOLATILE)
    }

    /// Whether not even reflection may write it.
    pub fn is_trusted_final(&self) -> bool {
        self.access.contains(Access::FINAL) && (self.is_static() || self.class().is_hidden || self.class().is_record())
    }

    /// Whether the object holds this field.
    #[inline(always)]
    pub fn is_in(&self, object: impl Reference) -> bool {
        match self.is_static() {
            true => object.address() == self.class().mirror(BRIEFLY).address(),
            false => object.is_instance_of(self.class()),
        }
    }

    /// Panics unless the object holds this field, and the access has its type.
    #[inline(always)]
    pub(crate) fn check(&self, object: impl Reference, has_type: bool) {
        assert!(has_type && self.is_in(object), "a wrong access to {self}");
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.class(), self.name)
    }
}
