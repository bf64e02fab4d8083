//! The fields of the JDK's classes, found by name at their first use.
//!
//! The class must have been loaded, as it has if there is an instance at hand. Finding a field reaches no safepoint.

use brolga_runtime::vm::fatal;
use brolga_runtime::{Field, Loader};

/// `field!("java/lang/Thread", "name")` is a field that every supported JDK has, or that this one is known to have.
macro_rules! field {
    ($class:expr, $name:expr) => {{
        static FOUND_FIELD: std::sync::OnceLock<&'static brolga_runtime::Field> = std::sync::OnceLock::new();
        *FOUND_FIELD.get_or_init(|| $crate::fields::required($class, $name))
    }};
}

/// `optional_field!("java/lang/Class", "modifiers")` is `None` in the JDKs that lack it.
macro_rules! optional_field {
    ($class:expr, $name:expr) => {{
        static FOUND_FIELD: std::sync::OnceLock<Option<&'static brolga_runtime::Field>> = std::sync::OnceLock::new();
        *FOUND_FIELD.get_or_init(|| $crate::fields::find($class, $name))
    }};
}

pub(crate) use {field, optional_field};

pub fn find(class: &str, name: &str) -> Option<&'static Field> {
    let class = Loader::boot().dictionary.get(class.into()).unwrap_or_else(|| panic!("{class} has not been loaded"));
    class.field_named(name)
}

pub fn required(class: &str, name: &str) -> &'static Field {
    find(class, name).unwrap_or_else(|| fatal(format_args!("this JDK's {class} has no field {name}")))
}
