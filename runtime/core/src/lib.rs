//! The run-time data areas of JVMS §2.5, and the loading, linking and initialisation that fill them.
//!
//! | Module | What it holds |
//! |---|---|
//! | [`method_area`] | classes, run-time constant pools, profiles and the code cache |
//! | [`heap`] | objects and their collector |
//! | [`thread`] | each thread's pc register, VM stack and native method stack; safepoints and monitors |
//! | [`memory`], [`os_thread`] | the addresses and the threads that the operating system provides |
//! | [`linking`] | JVMS chapter 5 |
//! | [`execution`] | calls into and between the tiers, and the choice of tier |
//! | [`snapshot`] | the method area and the heap, saved for a later process |
//! | [`observer`] | the interface through which a tool watches all of that |
//! | [`host`] | the hooks of a program that embeds the VM |
//! | [`vm`] | the interfaces through which the interpreter, the compiler and the JDK plug in |

pub mod arch;
pub mod clock;
pub mod console;
pub mod errors;
pub mod execution;
mod free_ranges;
pub mod heap;
pub mod host;
pub mod known;
pub mod linking;
pub mod memory;
pub mod method_area;
pub mod observer;
mod options;
pub mod os_thread;
pub mod snapshot;
pub mod thread;
pub mod vm;

pub use errors::{Thrown, Throws};
pub use execution::Value;
pub use heap::object::{Nullable, Object, Reference};
pub use method_area::{Class, Field, Loader, Method};
pub use options::{Mode, Options};
pub use thread::{Handle, Slot, Thread};
