//! The collector's side of the card table. A reference from an old object to a young one lies on a dirty card.

use std::ops::Range;

use crate::platform::memory::{CARD_SHIFT, CARD_TABLE};

pub const CARD_BYTES: usize = 1 << CARD_SHIFT;

/// The cards that cover `range`.
///
/// # Safety
/// Nothing else uses those cards until the slice is dropped.
unsafe fn covering<'a>(range: &Range<usize>) -> &'a mut [u8] {
    let cards = range.start >> CARD_SHIFT..range.end.div_ceil(CARD_BYTES);
    assert!(cards.end <= CARD_TABLE.bytes);
    // SAFETY: the table is mapped, and the rest is the caller's contract.
    unsafe { std::slice::from_raw_parts_mut((CARD_TABLE.start() + cards.start) as *mut u8, cards.len()) }
}

pub fn is_dirty(address: usize) -> bool {
    // SAFETY: the world is stopped, and the slice is dropped at once.
    unsafe { covering(&(address..address + 1))[0] != 0 }
}

/// Cleans the first run of dirty cards in `range`, and returns the part of the range that they cover.
pub fn take_dirty(range: Range<usize>) -> Option<Range<usize>> {
    /// Bounds the work that one run puts on the collector's stack.
    const LONGEST_RUN: usize = 32;
    if range.is_empty() {
        return None;
    }
    // SAFETY: the world is stopped, and the collector's workers divide the cards among them.
    let cards = unsafe { covering(&range) };
    let clean = 32 * cards.as_chunks::<32>().0.iter().take_while(|&chunk| *chunk == [0; 32]).count();
    let first = clean + cards[clean..].iter().position(|&card| card != 0)?;
    let count = cards[first..].iter().take(LONGEST_RUN).take_while(|&&card| card != 0).count();
    cards[first..first + count].fill(0);
    let start = (range.start / CARD_BYTES + first) * CARD_BYTES;
    Some(start.max(range.start)..range.end.min(start + count * CARD_BYTES))
}

/// Writes only to dirty cards, so the rest of the table stays untouched memory.
pub fn clean(mut range: Range<usize>) {
    while let Some(run) = take_dirty(range.clone()) {
        range.start = run.end;
    }
}
