//! How the collector refers to objects. It is what moves them, so no borrow can say how long its addresses are good.

use crate::layout::object::Unchecked;

pub(super) type Object = crate::Object<'static>;

// SAFETY: each phase knows which objects it has moved.
pub(super) const COLLECTING: &Unchecked = unsafe { Unchecked::new() };
