//! The handlers that read and write arrays.

use brolga_classfile::Kind;
use brolga_runtime::heap::object::ELEMENTS_OFFSET;
use brolga_runtime::{Object, Reference, Slot, errors};

use super::{Machine, Step};

impl Machine<'_> {
    /// Runs `access` on the array and the element's offset, or throws if there is no such element.
    #[inline(always)]
    fn element(self, kind: Kind, access: impl FnOnce(Object, usize) -> Step) -> Step {
        let Some(array) = self.reference(self.ip.b()) else { return self.null_pointer() };
        let index = self.get::<u32>(self.ip.x()) as usize;
        if index >= array.length() {
            return self
                .slowly(move |m| Err(errors::index_out_of_bounds(m.thread, m.get(m.ip.x()), array.length() as i32)));
        }
        access(array, ELEMENTS_OFFSET + index * kind.bytes())
    }

    #[inline(always)]
    pub(super) fn load_element(self, kind: Kind) -> Step {
        // SAFETY: the element exists, and has that size.
        self.element(kind, |array, offset| self.finish(unsafe { Slot::load(array, offset, kind) }))
    }

    #[inline(always)]
    pub(super) fn store_element(self, kind: Kind) -> Step {
        self.element(kind, |array, offset| {
            let is_boolean = kind == Kind::Byte && array.class().element_kind() == Some(Kind::Boolean);
            let value = self.get::<u64>(self.ip.a());
            // SAFETY: the element exists, and has that size.
            unsafe { Slot(if is_boolean { value & 1 } else { value }).store(array, offset, kind) };
            self.next()
        })
    }

    #[inline(always)]
    pub(super) fn store_reference_element(self) -> Step {
        self.element(Kind::Reference, |array, offset| {
            let value = self.reference(self.ip.a());
            self.record_receiver(array.class());
            if let (Some(value), Some(component)) = (value, array.class().component)
                && !value.is_instance_of(component)
            {
                return self.slowly(move |m| Err(errors::array_store(m.thread, value.class())));
            }
            // SAFETY: the element exists, and the value fits it.
            unsafe { array.write_reference(offset, value) };
            if value.is_none() {
                self.record_null();
            }
            self.next()
        })
    }

    #[inline(always)]
    pub(super) fn array_length(self) -> Step {
        let Some(array) = self.reference(self.ip.b()) else { return self.null_pointer() };
        self.finish(array.length() as u32)
    }
}
