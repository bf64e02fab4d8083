//! Core reflection: `java.lang.reflect`, and the parts of `Class` and `jdk.internal.reflect` beneath it.
//!
//! A `Method`, `Constructor` or `Field` names its member by its declaring class and its slot, which is the member's
//! index among that class's methods or fields.

mod array;
mod constant_pool;
mod invocation;
mod members;
pub mod order;

pub use array::NATIVES as ARRAY;
pub use constant_pool::NATIVES as CONSTANT_POOL;
pub use invocation::{NATIVES as INVOCATION, allocate_instance};
pub use members::{NATIVES as MEMBERS, field_of, method_of, reflect_field, reflect_method};
