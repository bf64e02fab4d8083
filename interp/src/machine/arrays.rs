//! The handlers that read and write arrays.

use brolga_classfile::Kind;
use brolga_runtime::heap::object::ELEMENTS_OFFSET;
use brolga_runtime::{Object, Reference, Slot, errors};

use super::{Machine, Step};

impl Machine<'_> {
    /// The array and the element's offset, if there is such an element.
    #[inline(always)]
    fn element(&self, kind: Kind) -> Option<(Object<'_>, usize)> {
        let (array, index) = (self.reference(self.ip.b())?, self.get::<u32>(self.ip.x()) as usize);
        // SAFETY: the verifier has seen to it that the operand is an array.
        (index < unsafe { array.length_unchecked() }).then_some((array, ELEMENTS_OFFSET + index * kind.bytes()))
    }

    #[inline(always)]
    fn no_element(&mut self) -> Step {
        self.slowly(|m| {
            let array = m.handle(m.ip.b())?;
            Err(errors::index_out_of_bounds(m.thread, m.get(m.ip.x()), array.length() as i32))
        })
    }

    #[inline(always)]
    pub(super) fn load_element(&mut self, kind: Kind) -> Step {
        let Some((array, offset)) = self.element(kind) else { return self.no_element() };
        // SAFETY: the element exists, and has that size.
        self.finish(unsafe { Slot::load(array, offset, kind) })
    }

    #[inline(always)]
    pub(super) fn store_element(&mut self, kind: Kind) -> Step {
        let Some((array, offset)) = self.element(kind) else { return self.no_element() };
        let is_boolean = kind == Kind::Byte && array.class().element_kind() == Some(Kind::Boolean);
        let value = self.get::<u64>(self.ip.a());
        // SAFETY: the element exists, and has that size.
        unsafe { Slot(if is_boolean { value & 1 } else { value }).store(array, offset, kind) };
        self.next()
    }

    #[inline(always)]
    pub(super) fn store_reference_element(&mut self) -> Step {
        let Some((array, offset)) = self.element(Kind::Reference) else { return self.no_element() };
        let (class, value) = (array.class(), self.reference(self.ip.a()));
        self.record_receiver(class);
        match (value.map(Object::class), class.component) {
            (None, _) => self.record_null(),
            (Some(actual), Some(component)) if actual.is_subtype_of(component) => {}
            (Some(actual), _) => return self.slowly(move |m| Err(errors::array_store(m.thread, actual))),
        }
        // SAFETY: the element exists, and the value fits it.
        unsafe { array.write_reference(offset, value) };
        self.next()
    }

    #[inline(always)]
    pub(super) fn array_length(&mut self) -> Step {
        let Some(array) = self.reference(self.ip.b()) else { return self.null_pointer() };
        // SAFETY: as in `element`.
        self.finish(unsafe { array.length_unchecked() } as u32)
    }
}
