//! Bump allocation in chunks of the method area, which are freed all at once.
//!
//! An arena is a list of chunks, and allocates from its current one. A new chunk has a quarter of the arena's size so far, within
//! limits, so a small loader wastes little and a large one has few chunks. A larger request gets a chunk to itself.
//!
//! A chunk comes from the smallest free one that fits, which is split, or else from the top of the method area. Freeing an arena
//! zeroes its chunks, so all memory that is handed out is zero.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use brolga_classfile::Utf8;
use parking_lot::Mutex;

use crate::platform::console::fatal;
use crate::platform::free_ranges::FreeRanges;
use crate::platform::memory::{self, CLASS_DATA, widen};

/// Programs make loaders by the hundred thousand, so an arena starts small.
const UNIT: usize = 512;
const LARGEST_CHUNK: usize = 64 << 10;
/// New memory is touched this much at a time.
const STRIDE: usize = 128 << 10;
/// A definition leaves this much committed beyond it, since other allocations cannot be refused.
const MARGIN: usize = 4 << 20;

/// Starts each chunk.
#[repr(C)]
struct Chunk {
    previous: u32,
    bytes: u32,
}

struct FreeSpace {
    /// The addresses of zeroed chunks, by size.
    chunks: BTreeMap<usize, Vec<usize>>,
}

/// Also guards every arena's fields.
static FREE: Mutex<FreeSpace> = Mutex::new(FreeSpace { chunks: BTreeMap::new() });
crate::saved! {
    /// Nothing at or above this narrow address has been used.
    static TOP: AtomicUsize = AtomicUsize::new(CLASS_DATA.offset);
}
crate::saved! { static USED: AtomicUsize = AtomicUsize::new(0); }

pub(crate) fn top() -> usize {
    memory::base() + TOP.load(Relaxed)
}

/// Commits room for `bytes` more of definitions, and for what loaded classes go on to need.
pub(crate) fn commit(bytes: usize) -> io::Result<()> {
    memory::commit(top()..(top() + bytes + MARGIN).next_multiple_of(MARGIN).min(CLASS_DATA.addresses().end))
}

/// False if the system refuses that room, and unloading has not left enough either.
pub(crate) fn can_grow_by(bytes: usize) -> bool {
    commit(bytes).is_ok() || used_bytes() + bytes + MARGIN <= top() - CLASS_DATA.start()
}

/// The bytes that arenas hold.
pub fn used_bytes() -> usize {
    USED.load(Relaxed)
}

/// Joins the free chunks that touch, since requests only ever split them.
pub(crate) fn merge_free_chunks() {
    let chunks = &mut FREE.lock().chunks;
    let mut merged = FreeRanges::new();
    for (size, addresses) in std::mem::take(chunks) {
        addresses.into_iter().for_each(|address| merged.add(address..address + size));
    }
    merged.iter().rev().for_each(|range| chunks.entry(range.len()).or_default().push(range.start));
}

impl FreeSpace {
    fn take(&mut self, bytes: usize) -> usize {
        USED.fetch_add(bytes, Relaxed);
        if let Some((&size, addresses)) = self.chunks.range_mut(bytes..).next() {
            let address = addresses.pop().expect("no list is empty");
            if addresses.is_empty() {
                self.chunks.remove(&size);
            }
            if size > bytes {
                self.chunks.entry(size - bytes).or_default().push(address + bytes);
            }
            return address;
        }
        let commit = || memory::commit_at_any_cost(top()..(top() + bytes).next_multiple_of(STRIDE));
        if top() + bytes > CLASS_DATA.addresses().end || commit().is_err() {
            fatal("the method area is full");
        }
        memory::populate(top().next_multiple_of(STRIDE)..(top() + bytes).next_multiple_of(STRIDE));
        memory::base() + TOP.fetch_add(bytes, Relaxed)
    }
}

/// Allocation cannot fail: the limit on the method area is enforced where classes are defined.
#[derive(Default)]
pub struct Arena {
    top: AtomicU32,
    end: AtomicU32,
    last_chunk: AtomicU32,
    bytes: AtomicU32,
    least_chunk: usize,
}

impl Arena {
    /// An arena whose data shares few pages with any other's.
    pub(super) fn apart() -> Arena {
        Arena { least_chunk: 8 * LARGEST_CHUNK, ..Arena::default() }
    }

    /// Zeroed memory, aligned to at least 4 bytes.
    pub fn allocate_zeroed(&self, layout: Layout) -> *mut u8 {
        let mut free = FREE.lock();
        let align = layout.align().max(4);
        let top = self.top.load(Relaxed);
        let mut start = widen(top).next_multiple_of(align);
        if top == 0 || start + layout.size() > widen(self.end.load(Relaxed)) {
            let header = size_of::<Chunk>().next_multiple_of(align);
            let needed = (header + layout.size()).next_multiple_of(UNIT);
            let usual = (self.bytes.load(Relaxed) as usize / 4).next_multiple_of(UNIT).clamp(2 * UNIT, LARGEST_CHUNK);
            let usual = usual.max(self.least_chunk);
            let bytes = needed.max(usual);
            let chunk = free.take(bytes);
            self.bytes.fetch_add(bytes as u32, Relaxed);
            let previous = self.last_chunk.swap(chunk as u32, Relaxed);
            // SAFETY: the chunk was just taken.
            unsafe { (chunk as *mut Chunk).write(Chunk { previous, bytes: bytes as u32 }) };
            start = chunk + header;
            if needed > usual {
                // The request has a chunk to itself, and the current one goes on serving small ones.
                return start as *mut u8;
            }
            self.end.store((chunk + bytes) as u32, Relaxed);
        }
        self.top.store((start + layout.size()) as u32, Relaxed);
        start as *mut u8
    }

    pub fn store<T>(&self, value: T) -> &'static mut T {
        &mut self.store_all([value])[0]
    }

    pub fn store_all<T>(&self, values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>) -> &'static mut [T] {
        const { assert!(!std::mem::needs_drop::<T>(), "the method area holds plain data") };
        let values = values.into_iter();
        let capacity = values.len();
        let start = self.allocate_zeroed(Layout::array::<T>(capacity).expect("a size that fits")).cast::<T>();
        // SAFETY: there is room for `capacity` values, and the slice covers those that were written.
        unsafe {
            let mut count = 0;
            for value in values.take(capacity) {
                start.add(count).write(value);
                count += 1;
            }
            std::slice::from_raw_parts_mut(start, count)
        }
    }

    pub fn store_defaults<T: Default>(&self, count: usize) -> &'static mut [T] {
        self.store_all((0..count).map(|_| T::default()))
    }

    pub fn store_bytes(&self, bytes: &[u8]) -> &'static [u8] {
        let start = self.allocate_zeroed(Layout::for_value(bytes));
        // SAFETY: the memory was just allocated.
        let copy = unsafe { std::slice::from_raw_parts_mut(start, bytes.len()) };
        copy.copy_from_slice(bytes);
        copy
    }

    pub fn store_text(&self, text: Utf8) -> Utf8<'static> {
        Utf8(self.store_bytes(text.0))
    }

    /// Frees every chunk.
    ///
    /// # Safety
    /// Nothing in the arena is used again. That may include the arena itself.
    pub unsafe fn free(&self) {
        let mut free = FREE.lock();
        let mut chunk = self.last_chunk.load(Relaxed);
        while chunk != 0 {
            let address = widen(chunk);
            // SAFETY: chunks form a list, and the caller has given them up.
            let Chunk { previous, bytes } = unsafe { (address as *const Chunk).read() };
            // SAFETY: as above.
            unsafe { (address as *mut u8).write_bytes(0, bytes as usize) };
            USED.fetch_sub(bytes as usize, Relaxed);
            free.chunks.entry(bytes as usize).or_default().push(address);
            chunk = previous;
        }
    }
}
