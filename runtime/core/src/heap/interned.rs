//! The table of interned strings (JVMS §5.1). It keeps none of them alive.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use parking_lot::Mutex;

use super::string;
use crate::{Handle, Object, Reference, Thread};

/// A string and the hash of its contents, kept because the string cannot be read while it moves.
type Interned = (Object, u64);

/// Young collections visit only the first table.
static YOUNG_STRINGS: Mutex<HashTable<Interned>> = Mutex::new(HashTable::new());
static OLD_STRINGS: Mutex<HashTable<Interned>> = Mutex::new(HashTable::new());

/// The canonical string with the same characters.
pub fn intern(thread: &Thread, string: Handle) -> Handle {
    // SAFETY: nothing here reaches a safepoint.
    let contents_of = |string| unsafe { string::contents(string) };
    let contents = contents_of(string.object());
    let hash = foldhash::fast::FixedState::default().hash_one(contents);
    let matches = |entry: &Interned| entry.1 == hash && contents_of(entry.0) == contents;
    let old = OLD_STRINGS.lock().find(hash, matches).copied();
    let entry = old.unwrap_or_else(|| {
        *YOUNG_STRINGS.lock().entry(hash, matches, |entry| entry.1).or_insert((string.object(), hash)).get()
    });
    thread.handle(entry.0)
}

/// See [`super::weak::sweep_young`].
pub(super) fn sweep_young(survivor: impl Fn(Object) -> Option<Object>, is_young: impl Fn(Object) -> bool) {
    let (mut old, mut young) = (OLD_STRINGS.lock(), YOUNG_STRINGS.lock());
    let swept = young.len();
    young.retain(|entry| {
        let Some(moved) = survivor(entry.0) else { return false };
        entry.0 = moved;
        if !is_young(moved) {
            old.insert_unique(entry.1, *entry, |entry| entry.1);
        }
        is_young(moved)
    });
    // A sweep reads every bucket, so one burst of strings must not leave the table large.
    if young.capacity() > 1024 + 4 * swept {
        young.shrink_to(2 * swept, |entry| entry.1);
    }
}

/// See [`super::weak::sweep_all`].
pub(super) fn sweep_all(survivor: impl Fn(Object) -> Option<Object>) {
    OLD_STRINGS.lock().retain(|entry| survivor(entry.0).map(|moved| entry.0 = moved).is_some());
    sweep_young(survivor, |_| false);
    [&YOUNG_STRINGS, &OLD_STRINGS].iter().for_each(|table| table.lock().shrink_to_fit(|entry| entry.1));
}

/// The table for a snapshot. All its strings are old.
pub(super) fn save() -> Vec<u8> {
    let strings = OLD_STRINGS.lock();
    strings.iter().flat_map(|&(string, hash)| [string.address() as u64, hash]).flat_map(u64::to_ne_bytes).collect()
}

/// # Safety
/// `saved` came from [`save`], and the strings are back where they were.
pub(super) unsafe fn restore(saved: &[u8]) {
    let entries: &[[[u8; 8]; 2]] = saved.as_chunks().0.as_chunks().0;
    let mut strings = OLD_STRINGS.lock();
    strings.reserve(entries.len(), |entry| entry.1);
    for [address, hash] in entries.iter().map(|entry| entry.map(u64::from_ne_bytes)) {
        // SAFETY: the caller's contract.
        let string = unsafe { Object::at(address as usize) }.expect("an interned string");
        strings.insert_unique(hash, (string, hash), |entry| entry.1);
    }
}

pub(super) fn all() -> Vec<Object> {
    let (old, young) = (OLD_STRINGS.lock(), YOUNG_STRINGS.lock());
    old.iter().chain(young.iter()).map(|entry| entry.0).collect()
}
