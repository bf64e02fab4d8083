//! What the JDK's class library expects of a virtual machine: everything that `libjvm.so` supplies.
//!
//! Brolga runs an installed JDK's classes unmodified, and loads that JDK's own `libjava`, `libnio`, `libnet` and
//! `libzip`, so files, sockets and processes need no code here.
//!
//! | Module | What it does |
//! |---|---|
//! | `installation` | finds the JDK and reads its class files |
//! | `boot`, `launch` | starts the class library, runs `main` and shuts down |
//! | `embedding` | does so for a program that has loaded brolga as a library |
//! | `snapshot` | starts from where an earlier boot ended |
//! | `library` | answers the runtime's questions about the JDK |
//! | `natives` | the native methods that the VM implements, one file per part of the library |
//! | `jni`, `native_libraries`, `exports`, `late_exports` | the interface to C |
//! | `threads`, `mirrors`, `modules`, `packages`, `backtrace` | the VM's side of the library's objects |
//! | `signals`, `faults` | the signals that reach Java, and those that an instruction raises |
//! | `machine`, `os_text` | what the operating system provides |
//! | `diagnostics` | thread dumps, deadlocks and the crash report |
//! | `flags` | HotSpot's `-XX:` flags, and the list of those in force |
//! | `release` | what differs between JDK 17, 21 and 25 |

mod arch;
mod backtrace;
mod boot;
mod diagnostics;
pub mod embedding;
mod exports;
mod faults;
mod fields;
pub mod flags;
mod installation;
mod jni;
mod late_exports;
mod launch;
mod library;
pub mod machine;
mod mangling;
mod mirrors;
mod modules;
mod native_libraries;
mod natives;
pub mod os_text;
mod packages;
mod properties;
mod release;
mod settings;
mod signals;
mod snapshot;
mod threads;

pub use brolga_runtime::console::Stream;
pub use installation::{Jdk, manifest};
pub use launch::{run, run_as_main};
pub use library::ClassLibrary;
pub use settings::{Action, Assertions, Launch, Settings};
pub use signals::swap_handler;
pub use threads::name_of as thread_name;
