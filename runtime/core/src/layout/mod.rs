//! The second layer: objects and the method area as plain data. Nothing here runs Java code, or reaches a safepoint.

pub mod barriers;
pub mod errors;
pub mod known;
pub mod method_area;
pub mod object;
pub(crate) mod slot;
pub(crate) mod string;
pub(crate) mod weak_root;
