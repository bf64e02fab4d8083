//! What is known about a value: a range for an integer, a class and nullness for a reference.

use brolga_classfile::{Access, Kind};
use brolga_runtime::Class;

use super::Constant;

/// A reference's range is that of "is not null": `1..=1` is an object, and `0..=0` is null.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub min: i64,
    pub max: i64,
    /// Unless it is null, the reference is an instance of this. Never an interface, nor an array of one unless it is exact: the verifier does not check those.
    pub class: Option<&'static Class>,
    pub is_exact: bool,
}

impl Stamp {
    pub const BOOLEAN: Stamp = Stamp::range(0, 1);
    pub const NOT_NULL: Stamp = Stamp::range(1, 1);

    pub const fn range(min: i64, max: i64) -> Stamp {
        Stamp { min, max, class: None, is_exact: false }
    }

    /// Any value of that kind.
    pub fn of(kind: Kind) -> Stamp {
        match kind {
            Kind::Boolean | Kind::Reference => Stamp::BOOLEAN,
            Kind::Byte => Stamp::range(i8::MIN.into(), i8::MAX.into()),
            Kind::Char => Stamp::range(0, u16::MAX.into()),
            Kind::Short => Stamp::range(i16::MIN.into(), i16::MAX.into()),
            Kind::Int => Stamp::range(i32::MIN.into(), i32::MAX.into()),
            _ => Stamp::range(i64::MIN, i64::MAX),
        }
    }

    pub fn of_constant(constant: Constant) -> Stamp {
        match constant {
            Constant::Int(value) => Stamp::range(value.into(), value.into()),
            Constant::Long(value) => Stamp::range(value, value),
            Constant::Null => Stamp::range(0, 0),
            Constant::Object(_) => Stamp::NOT_NULL,
            Constant::Class(_) | Constant::Method(_) => Stamp::range(1, i32::MAX.into()),
            _ => Stamp::of(constant.kind()),
        }
    }

    /// Null, or an instance of the class.
    pub fn declared(class: Option<&'static Class>) -> Stamp {
        let class = class.filter(|class| !class.element_type().is_interface());
        Stamp { class, is_exact: class.is_some_and(has_no_subtypes), ..Stamp::BOOLEAN }
    }

    pub fn exact(class: &'static Class) -> Stamp {
        Stamp { class: Some(class), is_exact: true, ..Stamp::NOT_NULL }
    }

    pub fn exact_class(self) -> Option<&'static Class> {
        self.class.filter(|_| self.is_exact)
    }

    pub fn single_value(self) -> Option<i64> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn is_within(self, other: Stamp) -> bool {
        self.min >= other.min && self.max <= other.max
    }

    /// What holds when both do.
    pub fn and(self, other: Stamp) -> Stamp {
        let is_sharper = |theirs: &'static Class| {
            !self.is_exact && (other.is_exact || self.class.is_none_or(|mine| theirs.is_subtype_of(mine)))
        };
        let typed = if other.class.is_some_and(is_sharper) { other } else { self };
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        // Contradictory facts mean dead code, where any answer will do.
        Stamp { min: min.min(max), max, ..typed }
    }

    /// What holds when either does.
    pub fn or(self, other: Stamp) -> Stamp {
        let (class, is_exact) = match (self.class, other.class) {
            (Some(mine), Some(theirs)) if mine == theirs => (self.class, self.is_exact && other.is_exact),
            (Some(mine), Some(theirs)) => (
                mine.superclasses()
                    .find(|&ancestor| !ancestor.element_type().is_interface() && theirs.is_subtype_of(ancestor)),
                false,
            ),
            (_, None) if other.max == 0 => (self.class, self.is_exact),
            (None, _) if self.max == 0 => (other.class, other.is_exact),
            _ => (None, false),
        };
        Stamp { min: self.min.min(other.min), max: self.max.max(other.max), class, is_exact }
    }
}

pub fn has_no_subtypes(class: &'static Class) -> bool {
    class.element_type().access.contains(Access::FINAL)
}
