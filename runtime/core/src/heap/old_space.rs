//! The old space: objects packed end to end, and a table that finds the one under any card.

use std::io;
use std::ops::Range;

use memmap2::{MmapMut, MmapOptions};

use super::cards::CARD_BYTES;
use super::large_space::LARGE_BYTES;
use super::object::ALIGNMENT;
use crate::Object;
use crate::memory::HEAP;

const _: () = assert!(LARGE_BYTES / ALIGNMENT <= u16::MAX as usize);

pub struct OldSpace {
    top: usize,
    /// The start of the first card that `first_objects` does not describe yet.
    next_card: usize,
    /// For each card, a `u16`: how many words before the card the object that covers its first byte starts.
    first_objects: MmapMut,
}

impl OldSpace {
    /// A space at the start of the heap. The sizing policy keeps it within `capacity`.
    pub fn new(capacity: usize) -> io::Result<Self> {
        let first_objects = MmapOptions::new().len(capacity / CARD_BYTES * 2).no_reserve_swap().map_anon()?;
        Ok(OldSpace { top: HEAP.start, next_card: HEAP.start, first_objects })
    }

    pub fn used(&self) -> Range<usize> {
        HEAP.start..self.top
    }

    /// Makes room for an object that is about to be copied in.
    #[inline(always)]
    pub fn allocate(&mut self, bytes: usize) -> usize {
        let start = self.top;
        self.top += bytes;
        if self.top > self.next_card {
            self.describe_cards(start);
        }
        start
    }

    #[cold]
    fn describe_cards(&mut self, object: usize) {
        while self.next_card < self.top {
            let words = ((self.next_card - object) / ALIGNMENT) as u16;
            self.first_objects.as_chunks_mut().0[(self.next_card - HEAP.start) / CARD_BYTES] = words.to_ne_bytes();
            self.next_card += CARD_BYTES;
        }
    }

    /// Frees everything from `top`, which is the end of an object.
    pub fn truncate(&mut self, top: usize) {
        self.top = top;
        self.next_card = top.next_multiple_of(CARD_BYTES);
    }

    /// The objects that overlap `range`, which starts at a card and lies in the used part.
    pub fn objects_in(&self, range: Range<usize>) -> impl Iterator<Item = Object> + use<> {
        let words = u16::from_ne_bytes(self.first_objects.as_chunks().0[(range.start - HEAP.start) / CARD_BYTES]);
        let mut address = range.start - usize::from(words) * ALIGNMENT;
        std::iter::from_fn(move || {
            // SAFETY: the table gives the start of an object, and each object is followed by the next.
            let object = unsafe { Object::at(address) }.filter(|_| address < range.end)?;
            address += object.size();
            Some(object)
        })
    }
}
