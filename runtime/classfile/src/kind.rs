//! The JVM's types (JVMS §2.2), with all references as one.

use crate::Utf8;

/// The type of a value, a field, an array element or a result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Kind {
    Boolean,
    Byte,
    Char,
    Short,
    Int,
    Long,
    Float,
    Double,
    Reference,
    Void,
}

use Kind::*;

impl Kind {
    /// The kinds that have a primitive `Class` object.
    pub const PRIMITIVES: [Kind; 9] = [Boolean, Byte, Char, Short, Int, Long, Float, Double, Void];

    /// `float` or `double`.
    pub fn is_float(self) -> bool {
        matches!(self, Float | Double)
    }

    /// The kind of a field descriptor or a return descriptor.
    #[inline]
    pub fn of(descriptor: Utf8) -> Kind {
        match descriptor.first() {
            Some(b'Z') => Boolean,
            Some(b'B') => Byte,
            Some(b'C') => Char,
            Some(b'S') => Short,
            Some(b'I') => Int,
            Some(b'J') => Long,
            Some(b'F') => Float,
            Some(b'D') => Double,
            Some(b'V') => Void,
            _ => Reference,
        }
    }

    /// How many frame slots a value takes.
    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Void => 0,
            Long | Double => 2,
            _ => 1,
        }
    }

    /// How many bytes a value takes in the heap.
    #[inline]
    pub const fn bytes(self) -> usize {
        match self {
            Void => 0,
            Boolean | Byte => 1,
            Char | Short => 2,
            Int | Float | Reference => 4,
            Long | Double => 8,
        }
    }

    /// The kind that a value has on the operand stack.
    #[inline]
    pub const fn widened(self) -> Kind {
        match self {
            Boolean | Byte | Char | Short => Int,
            _ => self,
        }
    }

    /// The first character of the kind's descriptor.
    pub const fn descriptor(self) -> u8 {
        b"ZBCSIJFDLV"[self as usize]
    }

    /// The keyword that names a primitive kind, and `object` for references.
    pub const fn name(self) -> &'static str {
        ["boolean", "byte", "char", "short", "int", "long", "float", "double", "object", "void"][self as usize]
    }
}
