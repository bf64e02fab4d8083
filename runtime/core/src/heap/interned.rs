//! The table of interned strings (JVMS §5.1). It keeps none of them alive.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use parking_lot::Mutex;

use crate::heap::collector::{COLLECTING, Object};
use crate::layout::string::{self, Contents};
use crate::{Handle, Reference, Thread};

/// A string and the hash of its contents, kept because the string cannot be read while it moves.
type Interned = (Object, u64);

/// Young collections visit only the first table.
struct Tables {
    young: HashTable<Interned>,
    old: HashTable<Interned>,
}

static TABLES: Mutex<Tables> = Mutex::new(Tables { young: HashTable::new(), old: HashTable::new() });

impl Tables {
    fn find(&self, hash: u64, contents: Contents) -> Option<Object> {
        // SAFETY: nothing here reaches a safepoint.
        let matches = |entry: &Interned| entry.1 == hash && unsafe { string::contents(entry.0) } == contents;
        self.old.find(hash, matches).or_else(|| self.young.find(hash, matches)).map(|entry| entry.0)
    }
}

fn hash_of(contents: Contents) -> u64 {
    foldhash::fast::FixedState::default().hash_one(contents)
}

/// The canonical string with these contents, if there is one yet.
pub(super) fn find(thread: &Thread, contents: Contents) -> Option<Handle> {
    thread.handle_of(TABLES.lock().find(hash_of(contents), contents))
}

/// The canonical string with the same characters.
pub fn intern(thread: &Thread, string: Handle) -> Handle {
    // SAFETY: nothing here reaches a safepoint.
    let contents = unsafe { string::contents(string.object(COLLECTING)) };
    let (hash, mut tables) = (hash_of(contents), TABLES.lock());
    let canonical = tables.find(hash, contents).unwrap_or_else(|| {
        tables.young.insert_unique(hash, (string.object(COLLECTING), hash), |entry| entry.1);
        string.object(COLLECTING)
    });
    drop(tables);
    thread.handle(canonical)
}

/// See [`super::weak::sweep_young`].
pub(super) fn sweep_young(survivor: impl Fn(Object) -> Option<Object>, is_young: impl Fn(Object) -> bool) {
    let Tables { young, old } = &mut *TABLES.lock();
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
    TABLES.lock().old.retain(|entry| survivor(entry.0).map(|moved| entry.0 = moved).is_some());
    sweep_young(survivor, |_| false);
    let Tables { young, old } = &mut *TABLES.lock();
    [young, old].into_iter().for_each(|table| table.shrink_to_fit(|entry| entry.1));
}

/// The table for a snapshot. All its strings are old.
pub(super) fn save() -> Vec<u8> {
    let strings = &TABLES.lock().old;
    strings.iter().flat_map(|&(string, hash)| [string.address() as u64, hash]).flat_map(u64::to_ne_bytes).collect()
}

/// # Safety
/// `saved` came from [`save`], and the strings are back where they were.
pub(super) unsafe fn restore(saved: &[u8]) {
    let entries: &[[[u8; 8]; 2]] = saved.as_chunks().0.as_chunks().0;
    let strings = &mut TABLES.lock().old;
    strings.reserve(entries.len(), |entry| entry.1);
    for [address, hash] in entries.iter().map(|entry| entry.map(u64::from_ne_bytes)) {
        // SAFETY: the caller's contract.
        let string = unsafe { Object::at(address as usize) }.expect("an interned string");
        strings.insert_unique(hash, (string, hash), |entry| entry.1);
    }
}

pub(super) fn all() -> Vec<Object> {
    let Tables { young, old } = &*TABLES.lock();
    old.iter().chain(young.iter()).map(|entry| entry.0).collect()
}
