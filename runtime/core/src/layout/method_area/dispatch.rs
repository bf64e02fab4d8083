//! Each class's cache of the interface methods that it has selected and the secondary types it was tested against.
//!
//! Interface methods and classes have a unique selector. A lookup reads one 64-bit entry, at the selector's low
//! bits: the selector in its low half, and in its high half the selected method, or 1 or 0 for a type test. Compiled
//! code does that inline. The cache is filled on a miss, so linking builds no interface tables.
//!
//! Collisions are settled by double hashing. Selectors come in runs, and linear probing would walk the length of one.
//!
//! Readers take no lock, and writers hold `FILL`. An entry is written in one store. A table that must grow is copied, and the copy's
//! address and mask are published in one store too. The old table stays in the arena, so a reader that still has it can only miss.

use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::{Class, Link, Loader, Method, address_of, at};
use crate::platform::memory::widen;

/// Beyond this, a table grows only when it is half full, and colliding entries go to other places.
const COLLISION_FREE_ENTRIES: usize = 256;

/// Testing n classes against n interfaces has n² negative answers. Once large tables have taken this many bytes, they
/// record no more of those.
const MOST_BYTES_FOR_NEGATIVES: usize = 8 << 20;

/// What tables have taken as they grew beyond [`COLLISION_FREE_ENTRIES`].
static LARGE_BYTES: AtomicUsize = AtomicUsize::new(0);
static FILL: Mutex<()> = Mutex::new(());

/// The first of `count` consecutive selectors. Those of one interface thus never collide with each other.
pub(crate) fn new_selectors(count: usize) -> u32 {
    crate::saved! { static NEXT: AtomicU32 = AtomicU32::new(1); }
    NEXT.fetch_add(count as u32, Ordering::Relaxed)
}

/// The table's address in the low half, and its length less one in the high half. The word after the table counts its
/// entries.
#[repr(transparent)]
pub(crate) struct Cache(AtomicU64);

impl Cache {
    pub fn empty() -> Cache {
        crate::saved! { static EMPTY: Link<[AtomicU64; 2]> = Link::null(); }
        let table = EMPTY.get().unwrap_or_else(|| EMPTY.set_once(Loader::boot().arena.store(Default::default())));
        Cache(AtomicU64::new(address_of(table).into()))
    }

    #[inline(always)]
    fn table(&self) -> &'static [AtomicU64] {
        let bits = self.0.load(Ordering::Acquire);
        // SAFETY: only a table's address and mask are stored.
        unsafe { std::slice::from_raw_parts(widen(bits as u32) as *const _, (bits >> 32) as usize + 1) }
    }

    /// Exact under `FILL`.
    fn count(table: &[AtomicU64]) -> &AtomicU64 {
        // SAFETY: the word was allocated with the table.
        unsafe { &*((table.as_ptr() as usize + size_of_val(table)) as *const AtomicU64) }
    }

    /// The distance between the places that a selector may have. It is odd, so they cover the table.
    #[inline(always)]
    fn stride(selector: u32) -> usize {
        (selector.wrapping_mul(0x9e37_79b9) >> 12 | 1) as usize
    }

    #[inline(always)]
    fn get(&self, selector: u32) -> Option<u32> {
        let (table, mut index) = (self.table(), selector as usize);
        // No table is full, so this ends.
        loop {
            // SAFETY: the length is a power of two.
            match unsafe { table.get_unchecked(index & (table.len() - 1)) }.load(Ordering::Acquire) {
                0 => return None,
                entry if entry as u32 == selector => return Some((entry >> 32) as u32),
                _ => index += Self::stride(selector),
            }
        }
    }

    fn entries(table: &[AtomicU64]) -> impl Iterator<Item = u64> {
        table.iter().map(|place| place.load(Ordering::Relaxed)).filter(|&entry| entry != 0)
    }

    fn add(table: &[AtomicU64], entry: u64) {
        let (selector, mask) = (entry as u32, table.len() - 1);
        let mut index = selector as usize & mask;
        while table[index].load(Ordering::Relaxed) != 0 {
            index = (index + Self::stride(selector)) & mask;
        }
        table[index].store(entry, Ordering::Release);
        Self::count(table).fetch_add(1, Ordering::Relaxed);
    }

    /// Drops the entries of classes that are being unloaded. A reader that comes in between only misses.
    pub fn forget(&self, is_dead: impl Fn(u32) -> bool) {
        let _guard = FILL.lock();
        let table = self.table();
        if Self::entries(table).any(|entry| is_dead(entry as u32)) {
            let kept: Vec<_> = Self::entries(table).filter(|&entry| !is_dead(entry as u32)).collect();
            table.iter().chain([Self::count(table)]).for_each(|place| place.store(0, Ordering::Relaxed));
            kept.into_iter().for_each(|entry| Self::add(table, entry));
        }
    }

    fn takes_negatives(&self) -> bool {
        2 * Self::count(self.table()).load(Ordering::Relaxed) < COLLISION_FREE_ENTRIES as u64
            || LARGE_BYTES.load(Ordering::Relaxed) < MOST_BYTES_FOR_NEGATIVES
    }

    fn insert(&self, owner: &Loader, selector: u32, value: u32) {
        let _guard = FILL.lock();
        if self.get(selector).is_some() {
            return;
        }
        let entry = u64::from(value) << 32 | u64::from(selector);
        let old = self.table();
        let least_length = 2 * (Self::count(old).load(Ordering::Relaxed) as usize + 1);
        let is_taken = old[selector as usize & (old.len() - 1)].load(Ordering::Relaxed) != 0;
        if old.len() >= least_length && (!is_taken || old.len() >= COLLISION_FREE_ENTRIES) {
            return Self::add(old, entry);
        }
        let entries: Vec<u64> = Self::entries(old).chain([entry]).collect();
        let collides = |length: usize| {
            let mut seen = vec![false; length];
            entries.iter().any(|&entry| std::mem::replace(&mut seen[entry as usize & (length - 1)], true))
        };
        let mut length = old.len().max(4);
        while length < least_length || (length < COLLISION_FREE_ENTRIES && collides(length)) {
            length *= 2;
        }
        let table: &'static [AtomicU64] = &owner.arena.store_defaults(length + 1)[..length];
        if length > COLLISION_FREE_ENTRIES {
            LARGE_BYTES.fetch_add(size_of_val(table), Ordering::Relaxed);
        }
        entries.iter().for_each(|&entry| Self::add(table, entry));
        self.0.store((length as u64 - 1) << 32 | u64::from(address_of(&table[0])), Ordering::Release);
    }
}

/// The subtype test through the cache. It works for any pair of classes.
#[inline]
pub fn is_subtype(class: &'static Class, other: &'static Class) -> bool {
    cached_test(class, other).unwrap_or_else(|| test_and_record(class, other))
}

#[inline(always)]
pub(super) fn cached_test(class: &'static Class, other: &'static Class) -> Option<bool> {
    class.cache.get(other.selector).map(|answer| answer != 0)
}

#[cold]
pub(super) fn test_and_record(class: &'static Class, other: &'static Class) -> bool {
    let answer = match (class.component, other.component) {
        (Some(mine), Some(theirs)) => mine.is_subtype_of(theirs),
        _ => class == other || class.inherits_from(other),
    };
    // Negative answers about hidden classes, which come by the thousand, would crowd the table until they are unloaded.
    if answer || (other.owner == other.loader && class.cache.takes_negatives()) {
        class.cache.insert(class.owner, other.selector, answer.into());
    }
    answer
}

/// What selection has given before for an interface's method, if it has.
#[inline(always)]
pub fn cached_selection(class: &'static Class, resolved: &'static Method) -> Option<&'static Method> {
    // SAFETY: a method's selector is only ever paired with a method, and no entry has the selector zero.
    class.cache.get(resolved.selector).map(|address| unsafe { at(address) })
}

pub(crate) fn record_selection(class: &'static Class, resolved: &'static Method, selected: &'static Method) {
    class.cache.insert(class.owner, resolved.selector, address_of(selected));
}
