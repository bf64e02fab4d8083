//! The first layer: what the machine and the operating system provide. It knows nothing of Java.

pub mod arch;
pub(crate) mod area;
pub mod clock;
pub mod console;
pub(crate) mod free_ranges;
pub mod host;
pub mod memory;
pub(crate) mod options;
pub mod os_thread;
#[doc(hidden)]
pub mod saved;
