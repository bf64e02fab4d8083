//! Java values as Rust code passes them.

use std::sync::atomic::{Ordering, fence};

use brolga_classfile::Kind;

use crate::{Field, Handle, Object, Reference, Slot, Thread};

/// `boolean`, `byte`, `char` and `short` are `Int`s, as on the operand stack.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Reference(Option<Handle>),
}

macro_rules! conversions {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Value {
                Value::$variant(value.into())
            }
        }
    )*};
}
conversions!(bool => Int, i32 => Int, i64 => Long, f32 => Float, f64 => Double, Handle => Reference, Option<Handle> => Reference);

impl Value {
    pub const NULL: Value = Value::Reference(None);

    pub fn kind(&self) -> Kind {
        match self {
            Value::Void => Kind::Void,
            Value::Int(_) => Kind::Int,
            Value::Long(_) => Kind::Long,
            Value::Float(_) => Kind::Float,
            Value::Double(_) => Kind::Double,
            Value::Reference(_) => Kind::Reference,
        }
    }

    /// An element of an array of any type.
    pub fn of_element(thread: &Thread, array: Object, index: usize) -> Value {
        let kind = array.class().element_kind().filter(|_| index < array.length()).expect("an index into an array");
        let offset = crate::heap::object::ELEMENTS_OFFSET + index * kind.bytes();
        // SAFETY: just checked.
        unsafe { Value::from_slot(thread, kind, Slot::load(array, offset, kind)) }
    }

    /// `None` for null, and for a primitive.
    pub fn reference(&self) -> Option<Handle> {
        if let Value::Reference(handle) = *self { handle } else { None }
    }

    #[inline]
    pub fn to_slot(&self) -> Slot {
        match *self {
            Value::Void => Slot::default(),
            Value::Int(value) => Slot::from_int(value),
            Value::Long(value) => Slot(value as u64),
            Value::Float(value) => Slot(value.to_bits().into()),
            Value::Double(value) => Slot(value.to_bits()),
            Value::Reference(handle) => Slot::from_reference(handle),
        }
    }

    /// # Safety
    /// If `kind` is `Reference`, the slot holds a live one.
    #[inline]
    pub unsafe fn from_slot(thread: &Thread, kind: Kind, slot: Slot) -> Value {
        match kind {
            Kind::Void => Value::Void,
            Kind::Long => Value::Long(slot.0 as i64),
            Kind::Float => Value::Float(f32::from_bits(slot.0 as u32)),
            Kind::Double => Value::Double(f64::from_bits(slot.0)),
            // SAFETY: the caller's contract.
            Kind::Reference => Value::Reference(thread.handle_of(unsafe { slot.reference() })),
            _ => Value::Int(slot.int()),
        }
    }
}

impl Slot {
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

impl Field {
    /// The field's value in an instance, or in its class's mirror if it is static.
    pub fn value(&self, thread: &Thread, holder: impl Reference) -> Value {
        assert!(self.is_in(holder.object()));
        self.order(Ordering::SeqCst);
        // SAFETY: just checked.
        let slot = unsafe { Slot::load(holder.object(), self.offset as usize, self.kind) };
        self.order(Ordering::Acquire);
        // SAFETY: no safepoint has come since the load.
        unsafe { Value::from_slot(thread, self.kind, slot) }
    }

    pub fn set_value(&self, holder: impl Reference, value: Value) {
        assert!(self.is_in(holder.object()) && value.kind() == self.kind.widened());
        self.order(Ordering::Release);
        // SAFETY: just checked.
        unsafe { value.to_slot().store(holder.object(), self.offset as usize, self.kind) };
        self.order(Ordering::SeqCst);
    }

    /// A fence, if the field is volatile.
    fn order(&self, ordering: Ordering) {
        if self.is_volatile() {
            fence(ordering);
        }
    }
}
