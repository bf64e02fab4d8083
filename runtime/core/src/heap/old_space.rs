//! The old space: objects packed end to end, and a table that finds the one under any card.
//!
//! A gap is filled with objects that nothing refers to, so that a walk can pass over it.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use brolga_classfile::Kind;

use super::cards::CARD_BYTES;
use super::large_space::LARGE_BYTES;
use super::side_table::FIRST_OBJECTS;
use crate::Reference;
use crate::heap::collector::Object;
use crate::layout::known::known;
use crate::layout::method_area::address_of;
use crate::layout::object::{ALIGNMENT, ELEMENTS_OFFSET, HEADER_BYTES, LENGTH_OFFSET};
use crate::platform::memory::heap_start;

const _: () = assert!(LARGE_BYTES / ALIGNMENT <= u16::MAX as usize);

/// It lies at the start of the heap. For each card, [`FIRST_OBJECTS`] says how many words before it the object that
/// covers its first byte starts.
pub struct OldSpace {
    /// The end of the last object.
    pub top: usize,
}

impl OldSpace {
    pub fn used(&self) -> Range<usize> {
        heap_start()..self.top
    }

    /// Records that an object lies at `start`, or is about to.
    #[inline(always)]
    pub fn describe(&self, start: usize, bytes: usize) {
        let mut card = start.next_multiple_of(CARD_BYTES);
        while card < start + bytes {
            FIRST_OBJECTS.of(card).store(((card - start) / ALIGNMENT) as u16, Relaxed);
            card += CARD_BYTES;
        }
    }

    /// # Safety
    /// The range is aligned, lies in this space, and holds nothing that is needed.
    pub unsafe fn fill(&self, gap: Range<usize>) {
        for start in gap.clone().step_by(LARGE_BYTES / 2) {
            let bytes = (gap.end - start).min(LARGE_BYTES / 2);
            let class = if bytes == HEADER_BYTES { known().object } else { known().array(Kind::Byte) };
            // SAFETY: the caller's contract. The header makes it an object.
            unsafe {
                let filler = Object::at(start).unwrap_unchecked();
                filler.write(0, u64::from(address_of(class)));
                if class.is_array() {
                    filler.write(LENGTH_OFFSET, (bytes - ELEMENTS_OFFSET) as u32);
                }
            }
            self.describe(start, bytes);
        }
    }

    /// The part of the table that is in use.
    pub fn table(&self) -> Vec<u8> {
        self.used().step_by(CARD_BYTES).flat_map(|card| FIRST_OBJECTS.of(card).load(Relaxed).to_ne_bytes()).collect()
    }

    /// Takes over `bytes` of objects that lie at the start of the empty space, with their [`Self::table`].
    pub fn adopt(&mut self, bytes: usize, table: &[u8]) {
        for (card, &words) in table.as_chunks().0.iter().enumerate() {
            FIRST_OBJECTS.of(heap_start() + card * CARD_BYTES).store(u16::from_ne_bytes(words), Relaxed);
        }
        self.top = heap_start() + bytes;
    }

    /// The objects that overlap `range`, which starts at a card and lies in the used part.
    pub fn objects_in(&self, range: Range<usize>) -> impl Iterator<Item = Object> + use<> {
        let words = FIRST_OBJECTS.of(range.start).load(Relaxed);
        let mut address = range.start - usize::from(words) * ALIGNMENT;
        std::iter::from_fn(move || {
            // SAFETY: the table gives the start of an object, and each object is followed by the next.
            let object = unsafe { Object::at(address) }.filter(|_| address < range.end)?;
            address += object.size();
            Some(object)
        })
    }
}
