//! The tables beside the heap. Each has an entry for every so many bytes of addresses, and starts as zeros.
//!
//! A part of the heap is committed together with its entries, so no collection has to map anything.

use std::io;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

use super::cards::CARD_BYTES;
use super::live_map::{BLOCK_BYTES, REGION_BYTES};
use super::pages::{self, HUGE_PAGE};
use super::spill;
use crate::platform::memory::{self, CARD_TABLE, HEAP_LIMIT, SIDE_TABLES};

/// See `old_space`.
pub const FIRST_OBJECTS: SideTable<AtomicU16, CARD_BYTES> = SideTable::at(SIDE_TABLES.offset);
/// See `live_map`.
pub const LIVE_BITS: SideTable<AtomicU64, BLOCK_BYTES> = SideTable::at(FIRST_OBJECTS.0.end());
pub const WORDS_BEFORE: SideTable<AtomicU32, BLOCK_BYTES> = SideTable::at(LIVE_BITS.0.end());
pub const OVERHANGS: SideTable<AtomicU32, REGION_BYTES> = SideTable::at(WORDS_BEFORE.0.end());
pub const TARGETS: SideTable<AtomicU32, REGION_BYTES> = SideTable::at(OVERHANGS.0.end());
/// See `spill`.
pub const SPILLED_BITS: SideTable<AtomicU64, { spill::WORD_BYTES }> = SideTable::at(TARGETS.0.end());
pub const SPILLED_PAGES: SideTable<AtomicU8, { spill::PAGE_BYTES }> = SideTable::at(SPILLED_BITS.0.end());
const _: () = assert!(SPILLED_PAGES.0.end() <= SIDE_TABLES.offset + SIDE_TABLES.bytes);

const CARDS: Layout = Layout { offset: CARD_TABLE.offset, scale: CARD_BYTES };
const ALL: [Layout; 8] =
    [CARDS, FIRST_OBJECTS.0, LIVE_BITS.0, WORDS_BEFORE.0, OVERHANGS.0, TARGETS.0, SPILLED_BITS.0, SPILLED_PAGES.0];

#[derive(Clone, Copy)]
struct Layout {
    /// From the base of the address space's layout.
    offset: usize,
    /// How many bytes of the heap each of its bytes stands for.
    scale: usize,
}

impl Layout {
    const fn end(self) -> usize {
        (self.offset + HEAP_LIMIT / self.scale).next_multiple_of(HUGE_PAGE)
    }

    #[inline(always)]
    fn start(self) -> usize {
        memory::base() + self.offset
    }

    fn covering(self, heap: &Range<usize>) -> Range<usize> {
        self.start() + heap.start / self.scale..self.start() + heap.end.div_ceil(self.scale)
    }
}

/// A `T` for each `BYTES` of the heap. Zero bytes are a `T`.
pub struct SideTable<T, const BYTES: usize>(Layout, PhantomData<fn() -> T>);

impl<T, const BYTES: usize> SideTable<T, BYTES> {
    const fn at(offset: usize) -> Self {
        SideTable(Layout { offset, scale: BYTES / size_of::<T>() }, PhantomData)
    }

    /// The entry for an address in a committed part of the heap.
    #[inline(always)]
    pub fn of(&self, address: usize) -> &'static T {
        assert!(address < HEAP_LIMIT);
        // SAFETY: the entry lies within the table, which holds zeros or what has been stored through its entries.
        unsafe { &*(self.0.start() as *const T).add(address / BYTES) }
    }

    /// Says that the entries for a part of the heap will all be used, in no order.
    pub fn expect_use(&self, heap: &Range<usize>) {
        pages::prefer_huge(self.0.covering(heap));
    }

    /// Zeroes the entries for a committed part of the heap, and perhaps others, and gives their memory back.
    ///
    /// # Safety
    /// No entry of the table is needed any more.
    pub unsafe fn clear(&self, heap: &Range<usize>) {
        // SAFETY: the caller's contract.
        unsafe { pages::clear(self.0.covering(heap)) }
    }
}

pub fn reserve() -> io::Result<()> {
    memory::reserve(CARD_TABLE.addresses())?;
    memory::reserve(SIDE_TABLES.addresses())
}

/// Commits the entries for a part of the heap.
pub fn commit(heap: &Range<usize>) -> io::Result<()> {
    ALL.iter().try_for_each(|table| memory::commit(table.covering(heap)))
}

/// # Safety
/// That part of the heap is not used again before it is committed.
pub unsafe fn decommit(heap: &Range<usize>) {
    // SAFETY: the caller's contract.
    ALL.iter().for_each(|table| _ = unsafe { memory::decommit(table.covering(heap)) });
}

/// Gives back the memory of the entries that outlast a collection.
///
/// # Safety
/// No object lies in that part of the heap.
pub unsafe fn release(heap: &Range<usize>) {
    // SAFETY: the caller's contract.
    [CARDS, FIRST_OBJECTS.0].iter().for_each(|table| unsafe { pages::release(table.covering(heap)) });
}
