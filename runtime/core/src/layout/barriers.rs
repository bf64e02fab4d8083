//! How a reference is kept in an object, and what has to follow a store of one.
//!
//! Each rule is stated once, over a [`Machine`]. The interpreter, the natives and the collector run it on [`Directly`], and
//! the compiler runs it on a machine that emits the instructions.
//!
//! - A reference takes 32 bits: it is the address divided by the objects' alignment.
//! - The *write barrier* marks the card of the slot, after the store. A young collection then finds the references from old
//!   objects to young ones by reading only the dirty cards. It may be left out for null, and for an object that has been
//!   allocated since the last safepoint.

use crate::platform::memory::{CARD_SHIFT, CARD_TABLE, DIRTY_CARD};

/// The logarithm of the objects' alignment.
pub(super) const REFERENCE_SHIFT: u32 = 3;

/// Arithmetic on 64-bit words.
pub trait Machine {
    type Word;

    fn shift_left(&mut self, word: Self::Word, bits: u32) -> Self::Word;
    fn shift_right(&mut self, word: Self::Word, bits: u32) -> Self::Word;
}

/// A machine that can also store.
pub trait CardMachine: Machine {
    /// Sets a byte of the card table. A state of zero is never set, so a card that is not zero may be left alone.
    fn set_card(&mut self, index: Self::Word, state: u8);
}

/// The low half of the result is what an object holds.
#[inline(always)]
pub fn compress<M: Machine>(machine: &mut M, address: M::Word) -> M::Word {
    machine.shift_right(address, REFERENCE_SHIFT)
}

/// `bits` has been extended with zeros.
#[inline(always)]
pub fn decompress<M: Machine>(machine: &mut M, bits: M::Word) -> M::Word {
    machine.shift_left(bits, REFERENCE_SHIFT)
}

/// The write barrier, for the slot at this address.
#[inline(always)]
pub fn after_store<M: CardMachine>(machine: &mut M, slot: M::Word) {
    let card = machine.shift_right(slot, CARD_SHIFT);
    machine.set_card(card, DIRTY_CARD);
}

/// The machine that is running. It is private to the crate, since it takes any card's index on trust.
pub(crate) struct Directly;

impl Machine for Directly {
    type Word = usize;

    #[inline(always)]
    fn shift_left(&mut self, word: usize, bits: u32) -> usize {
        word << bits
    }

    #[inline(always)]
    fn shift_right(&mut self, word: usize, bits: u32) -> usize {
        word >> bits
    }
}

impl CardMachine for Directly {
    #[inline(always)]
    fn set_card(&mut self, index: usize, state: u8) {
        debug_assert!(index < CARD_TABLE.bytes);
        // SAFETY: only `mark_card` comes here, and the table has a card for every heap address.
        unsafe { ((CARD_TABLE.start() + index) as *mut u8).write(state) }
    }
}

/// Runs the write barrier.
///
/// # Safety
/// The address is inside an object.
#[inline(always)]
pub unsafe fn mark_card(slot: usize) {
    after_store(&mut Directly, slot);
}

/// The same for `bytes` bytes of slots.
///
/// # Safety
/// They are inside an object, and there is at least one.
#[inline(always)]
pub(crate) unsafe fn mark_cards(start: usize, bytes: usize) {
    let (first, last) = (start >> CARD_SHIFT, (start + bytes - 1) >> CARD_SHIFT);
    // SAFETY: the caller's contract.
    unsafe {
        mark_card(start);
        mark_card(start + bytes - 1);
        // Most ranges are too short to be worth a call of `memset`.
        if last > first + 1 {
            ((CARD_TABLE.start() + first) as *mut u8).write_bytes(DIRTY_CARD, last - first);
        }
    }
}
