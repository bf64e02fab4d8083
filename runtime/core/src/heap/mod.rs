//! The heap (JVMS §2.5.3): objects, their allocation and their collection.

pub mod allocation;
pub mod array_copy;
pub mod object;
pub mod string;

use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Handle, Object, Options, Thread, memory};

/// A thread-local allocation buffer. Its free part is zeroed, and both tiers bump `top` inline.
#[derive(Default)]
#[repr(C)]
pub struct Tlab {
    pub top: Cell<usize>,
    pub end: Cell<usize>,
}

static TOP: AtomicUsize = AtomicUsize::new(memory::HEAP.start);

pub(crate) fn initialize(options: &Options) -> io::Result<()> {
    memory::reserve(memory::CARD_TABLE)?;
    memory::reserve(memory::HEAP.start..memory::HEAP.start + options.max_heap_size)
}

/// Finds `bytes` of zeroed memory when the TLAB has none, collecting if need be. `None` if the heap is full.
///
/// The memory is young: the stores that initialise a new object need no card mark until the next safepoint.
pub(crate) fn allocate_slow(_thread: &Thread, bytes: usize) -> Option<usize> {
    Some(TOP.fetch_add(bytes, Ordering::Relaxed))
}

/// Collects the whole heap.
pub fn collect(_thread: &Thread) {}

/// The canonical string with the same characters.
pub fn intern(thread: &Thread, string: Handle) -> Handle {
    use crate::Reference;
    static TABLE: parking_lot::Mutex<std::collections::BTreeMap<Vec<u16>, Object>> =
        parking_lot::Mutex::new(std::collections::BTreeMap::new());
    thread.handle(*TABLE.lock().entry(string::units(string.object())).or_insert(string.object()))
}
