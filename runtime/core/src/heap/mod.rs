//! The heap (JVMS §2.5.3): objects, their allocation and their collection.
//!
//! The collector is precise, moving and generational, and runs while the world is stopped. `docs/heap.md` gives its layout
//! and its sizing rules. The life of an object:
//!
//! 1. It is allocated by bumping a pointer in its thread's buffer (TLAB) in eden. A large one goes to the large space.
//! 2. When eden is full, a young collection copies it to a survivor space if it is live, and once it is of age to the old
//!    space. A large object ages where it lies.
//! 3. Once it is old, only a full collection frees it. That marks the whole heap, and compacts it by sliding.
//!
//! The rest of the VM keeps three rules:
//!
//! - A raw `Object` is good only until the next safepoint, which the compiler checks. What is needed for longer is kept in a `Handle` or another root.
//! - A store of a reference into an object that may be old marks the slot's card. That is how a young collection finds the
//!   references from old objects to young ones without reading the old space.
//! - Only a pinned array may be used outside the VM.
//!
//! To read the collector, start with `collection`, and go on to `scavenge` and `mark_compact`.
//!
//! | Modules | Their job |
//! |---|---|
//! | [`object`], [`allocation`], [`array_copy`], [`string`], `pinning` | what the rest of the VM does with objects |
//! | `spaces`, `eden`, `old_space`, `large_space`, `islands`, `cards`, `side_table` | where objects lie |
//! | `residency`, `pages` | what memory they take from the system |
//! | `collection`, `sizing` | when to collect, and what |
//! | `scavenge`, `copy_buffer` | the young collection |
//! | `mark_compact`, `marking`, `live_map`, `detours`, `unloading` | the full collection |
//! | `workers`, `spill` | running either on several threads, with bounded stacks |
//! | [`references`], `weak`, `interned` | references that keep nothing alive |
//! | `image` | the heap's part of a snapshot |
//! | `contents` | what an observer sees |
//! | `checker` | `-XX:+VerifyHeap` |

pub mod allocation;
pub mod array_copy;
mod cards;
mod checker;
mod collection;
mod collector;
mod contents;
mod copy_buffer;
mod detours;
mod eden;
mod image;
mod interned;
mod islands;
mod large_space;
mod live_map;
mod mark_compact;
mod marking;
mod old_space;
mod pages;
pub mod references;
mod residency;
mod scavenge;
mod side_table;
mod sizing;
mod slots;
mod spaces;
mod spill;
pub mod string;
mod unloading;
mod weak;
mod workers;

pub use crate::layout::object;
pub use crate::layout::weak_root::WeakRoot;
pub(crate) use collection::{Client, allocate_slow, collect_exhaustively, initialize};
pub use collection::{
    Collections, collect, collect_young, collections, inspect, peak_usage, reset_peak, time_since_full_collection,
    usage,
};
pub use contents::{Contents, Space};
pub(crate) use image::{Image, adopt, image, make_room};
pub use interned::intern;
pub use spaces::{MIN_HEAP_SIZE, Usage, largest_heap};
pub use unloading::unloaded_classes;
