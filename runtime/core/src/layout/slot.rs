//! A value as a frame holds it, and its moves to and from objects.

use brolga_classfile::Kind;

use crate::{Nullable, Object, Reference};

/// A local variable or an operand. An `int` or `float` is in the low half, and the high half may hold anything.
/// A `long` or `double` takes two slots and is in the first. A reference is a full address.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Slot(pub u64);

impl Slot {
    #[inline(always)]
    pub fn from_int(value: i32) -> Slot {
        Slot(u64::from(value as u32))
    }

    #[inline(always)]
    pub fn from_reference(object: impl Nullable) -> Slot {
        Slot(object.address_or_zero() as u64)
    }

    #[inline(always)]
    pub fn int(self) -> i32 {
        self.0 as i32
    }

    /// # Safety
    /// The slot holds a live reference, and no safepoint comes while the result is used.
    #[inline(always)]
    pub unsafe fn reference<'t>(self) -> Option<Object<'t>> {
        // SAFETY: the caller's contract.
        unsafe { Object::at(self.0 as usize) }
    }

    /// The value of a primitive from C, whose bits above its type are undefined.
    #[inline]
    pub fn narrowed(self, kind: Kind) -> Slot {
        match kind {
            Kind::Boolean => Slot((self.0 as u8 != 0).into()),
            Kind::Byte => Slot::from_int((self.0 as i8).into()),
            Kind::Char => Slot((self.0 as u16).into()),
            Kind::Short => Slot::from_int((self.0 as i16).into()),
            _ => self,
        }
    }

    /// Reads a field or an element, widened as on the operand stack.
    ///
    /// # Safety
    /// A value of that kind lies at `offset` in the object.
    #[inline]
    pub unsafe fn load(object: Object, offset: usize, kind: Kind) -> Slot {
        // SAFETY: the caller's contract.
        unsafe {
            match kind {
                Kind::Boolean => Slot(object.read::<u8>(offset).into()),
                Kind::Byte => Slot::from_int(object.read::<i8>(offset).into()),
                Kind::Char => Slot(object.read::<u16>(offset).into()),
                Kind::Short => Slot::from_int(object.read::<i16>(offset).into()),
                Kind::Int | Kind::Float => Slot(object.read::<u32>(offset).into()),
                Kind::Long | Kind::Double => Slot(object.read(offset)),
                Kind::Reference => Slot::from_reference(object.read_reference(offset)),
                Kind::Void => Slot::default(),
            }
        }
    }

    /// Writes a field or an element, narrowing the value.
    ///
    /// # Safety
    /// A value of that kind lies at `offset` in the object, and the slot holds one.
    #[inline]
    pub unsafe fn store(self, object: Object, offset: usize, kind: Kind) {
        // SAFETY: the caller's contract.
        unsafe {
            match kind {
                Kind::Boolean => object.write(offset, self.0 as u8 & 1),
                Kind::Byte => object.write(offset, self.0 as u8),
                Kind::Char | Kind::Short => object.write(offset, self.0 as u16),
                Kind::Int | Kind::Float => object.write(offset, self.0 as u32),
                Kind::Long | Kind::Double => object.write(offset, self.0),
                Kind::Reference => object.write_reference(offset, self.reference()),
                Kind::Void => {}
            }
        }
    }
}
