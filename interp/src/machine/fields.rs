//! The handlers that read and write fields.

use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};

use brolga_classfile::Kind;
use brolga_runtime::barriers::mark_card;
use brolga_runtime::method_area::Root;
use brolga_runtime::{Field, Nullable, Object, Slot};

use super::{Machine, Step};

/// Which object holds a field.
#[derive(Clone, Copy)]
pub(super) enum Holder {
    Instance,
    /// The mirror of the field's class.
    Static,
}

impl Machine<'_> {
    #[inline(always)]
    fn holder(&self, holder: Holder) -> Option<Object<'_>> {
        match holder {
            Holder::Instance => self.reference(self.ip.b()),
            // SAFETY: a static access has the root.
            Holder::Static => unsafe { self.ip.y_as::<Root>() }.get(self.thread),
        }
    }

    #[inline(always)]
    pub(super) fn get_field(&mut self, holder: Holder, kind: Kind) -> Step {
        let Some(object) = self.holder(holder) else { return self.null_pointer() };
        // SAFETY: the offset is that of a field of that size, and the object has the field.
        self.finish(unsafe { Slot::load(object, self.ip.x() as usize, kind) })
    }

    #[inline(always)]
    pub(super) fn put_field(&mut self, holder: Holder, kind: Kind) -> Step {
        let Some(object) = self.holder(holder) else { return self.null_pointer() };
        // SAFETY: as for `get_field`.
        unsafe { self.get::<Slot>(self.ip.a()).store(object, self.ip.x() as usize, kind) };
        self.next()
    }

    #[inline(always)]
    pub(super) fn get_volatile(&mut self) -> Step {
        // SAFETY: the operation has its field.
        if self.read_field(unsafe { self.ip.x_as() }) { self.next() } else { self.null_pointer() }
    }

    #[inline(always)]
    pub(super) fn put_volatile(&mut self) -> Step {
        // SAFETY: the operation has its field.
        if self.write_field(unsafe { self.ip.x_as() }) { self.next() } else { self.null_pointer() }
    }

    #[inline(always)]
    fn field_address(&self, field: &Field) -> Option<usize> {
        let holder = if field.is_static() { field.class().mirror(self.thread) } else { self.reference(self.ip.b())? };
        Some(holder.address() + field.offset as usize)
    }

    /// Reads the instruction's field into `a` as if it were volatile, unless the object is null.
    #[inline(always)]
    pub(super) fn read_field(&self, field: &Field) -> bool {
        let Some(address) = self.field_address(field) else { return false };
        // SAFETY: a field of that kind lies at the address, aligned to its size.
        let value = unsafe {
            match field.kind {
                Kind::Reference => {
                    Slot::from_reference(Object::decompress(AtomicU32::from_ptr(address as _).load(SeqCst)))
                }
                Kind::Int | Kind::Float => Slot(AtomicU32::from_ptr(address as _).load(SeqCst).into()),
                Kind::Long | Kind::Double => Slot(AtomicU64::from_ptr(address as _).load(SeqCst)),
                Kind::Char => Slot(AtomicU16::from_ptr(address as _).load(SeqCst).into()),
                Kind::Short => Slot::from_int((AtomicU16::from_ptr(address as _).load(SeqCst) as i16).into()),
                _ => Slot::from_int((AtomicU8::from_ptr(address as _).load(SeqCst) as i8).into()),
            }
        };
        self.set(self.ip.a(), value);
        true
    }

    /// Writes `a` to the instruction's field as if it were volatile, unless the object is null.
    #[inline(always)]
    pub(super) fn write_field(&self, field: &Field) -> bool {
        let Some(address) = self.field_address(field) else { return false };
        let bits = self.get::<u64>(self.ip.a());
        // SAFETY: as for `read_field`.
        unsafe {
            match field.kind {
                Kind::Reference => {
                    AtomicU32::from_ptr(address as _).store(self.reference(self.ip.a()).compressed(), SeqCst);
                    mark_card(address);
                }
                Kind::Int | Kind::Float => AtomicU32::from_ptr(address as _).store(bits as u32, SeqCst),
                Kind::Long | Kind::Double => AtomicU64::from_ptr(address as _).store(bits, SeqCst),
                Kind::Char | Kind::Short => AtomicU16::from_ptr(address as _).store(bits as u16, SeqCst),
                Kind::Boolean => AtomicU8::from_ptr(address as _).store(bits as u8 & 1, SeqCst),
                _ => AtomicU8::from_ptr(address as _).store(bits as u8, SeqCst),
            }
        }
        true
    }
}
