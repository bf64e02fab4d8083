//! The run-time data areas of JVMS §2.5, and the loading, linking and initialisation that fill them.
//!
//! Each module is a layer, and uses only those above it in this table. `tests/layers.rs` checks that.
//!
//! | Layer | What it holds | What it needs from later ones |
//! |---|---|---|
//! | [`platform`] | addresses, threads and clocks, the architectures' stubs, and the options | `arch::Entries` |
//! | [`layout`] | objects, their barriers, and the [`method_area`] with its classes, profiles and code cache | `TICK_MASK` |
//! | [`thread`] | carriers and Java stacks, their walker, safepoints and monitors | `thread::Runtime` |
//! | [`heap`] | allocation and collection | `heap::Client` |
//! | [`engine`] | [`linking`] and [`execution`], and the interfaces of the [`vm`] and its [`observer`] | |
//! | [`snapshot`] | the method area and the heap, saved for a later process | |
//!
//! Other crates need not know the layers, and find their parts here.

pub mod engine;
pub mod heap;
pub mod layout;
pub mod platform;
pub mod snapshot;
pub mod thread;

pub use engine::execution::Value;
pub use engine::{errors, execution, linking, observer, vm};
pub use heap::allocation::Fresh;
pub use layout::method_area::{Class, Field, Loader, Method, MethodBody};
pub use layout::object::{NoSafepoint, Nullable, Object, Reference};
pub use layout::slot::Slot;
pub use layout::{barriers, known, method_area};
pub use platform::options::{Mode, Options};
pub use platform::{arch, clock, console, host, memory, os_thread};
pub use thread::{Carrier, Handle, Thread, Thrown, Throws};
