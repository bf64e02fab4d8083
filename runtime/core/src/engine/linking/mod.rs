//! Loading, linking and initialising (JVMS chapter 5). Resolution is lazy.
//!
//! The `resolve` functions may run Java code. The `resolved` ones only report what has already happened, so the
//! compiler can ask them from its own thread.

pub mod access;
mod bootstrap;
mod call_site;
pub(crate) mod constraints;
mod definition;
pub(crate) mod derived;
mod dynamic;
mod initialization;
mod layout;
mod loading;
pub mod lookup;
mod parsing;
mod resolution;
mod supertypes;
pub mod verdicts;
mod verification;
mod vtable;

pub use bootstrap::bootstrap;
pub use call_site::{Call, resolve_call, resolved_call};
pub use definition::{Definition, Hidden, define_class, log_loading};
pub use derived::array_of;
pub use dynamic::{member_handle, method_type};
pub use initialization::{assign_constant, initialize, link};
pub use loading::{boot_class, class_of_descriptor, find_class, load_class};
pub use resolution::{
    resolve_class, resolve_constant, resolve_field, resolve_field_access, resolve_method, resolve_method_in,
    resolved_class, resolved_field_access,
};
