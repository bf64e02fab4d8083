//! The Java Native Interface: the functions through which C code uses the VM. A `JNIEnv *` is a thread's address.
//!
//! [`entry`] says how a Rust function becomes an entry, and [`table`] lists them all.

mod arrays;
mod classes;
mod entry;
mod exceptions;
mod invocation;
mod members;
mod references;
mod strings;
mod table;

pub use arrays::new_direct_buffer;
pub use invocation::{detach_current_thread, end, java_vm};
use jni_sys::*;
pub use table::functions;

pub fn is_supported_version(version: i32) -> bool {
    is_defined_by(crate::release::release(), version)
}

/// Version 1.1 laid the options for creating and attaching out in other ways.
pub fn has_options(release: u16, version: i32) -> bool {
    is_defined_by(release, version) && version != JNI_VERSION_1_1
}

fn is_defined_by(release: u16, version: i32) -> bool {
    const OLD: [i32; 5] = [JNI_VERSION_1_1, JNI_VERSION_1_2, JNI_VERSION_1_4, JNI_VERSION_1_6, JNI_VERSION_1_8];
    const NEW: [i32; 6] =
        [JNI_VERSION_9, JNI_VERSION_10, JNI_VERSION_19, JNI_VERSION_20, JNI_VERSION_21, JNI_VERSION_24];
    (OLD.contains(&version) || NEW.contains(&version)) && version <= crate::release::jni_version_of(release)
}
