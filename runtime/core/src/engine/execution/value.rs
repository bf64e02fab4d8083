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
        let offset = crate::layout::object::ELEMENTS_OFFSET + index * kind.bytes();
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

    /// The field's value in an instance, or in its class's mirror if it is static.
    pub fn of_field(thread: &Thread, field: &Field, holder: impl Reference) -> Value {
        assert!(field.is_in(holder));
        order(field, Ordering::SeqCst);
        // SAFETY: just checked.
        let slot = unsafe { Slot::load(holder.object(thread), field.offset as usize, field.kind) };
        order(field, Ordering::Acquire);
        // SAFETY: no safepoint has come since the load.
        unsafe { Value::from_slot(thread, field.kind, slot) }
    }

    pub fn store_in(self, field: &Field, holder: impl Reference) {
        assert!(field.is_in(holder) && self.kind() == field.kind.widened());
        order(field, Ordering::Release);
        let slot = self.to_slot();
        // SAFETY: just checked.
        holder.inspect(|holder| unsafe { slot.store(holder, field.offset as usize, field.kind) });
        order(field, Ordering::SeqCst);
    }
}

/// A fence, if the field is volatile.
fn order(field: &Field, ordering: Ordering) {
    if field.is_volatile() {
        fence(ordering);
    }
}
