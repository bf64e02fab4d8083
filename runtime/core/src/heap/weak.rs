//! The VM's own references that keep nothing alive: interned strings and JNI's weak globals.
//!
//! Like a phantom reference, each is cleared only when its object can no longer be resurrected.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use hashbrown::HashTable;
use parking_lot::Mutex;

use super::string;
use crate::{Handle, Nullable, Object, Reference, Thread};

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

/// A cell at a fixed address that holds an object's full address until the object dies.
#[derive(Default)]
#[repr(transparent)]
pub struct WeakRoot(AtomicUsize);

struct Cells {
    all: Vec<&'static WeakRoot>,
    free: Vec<&'static WeakRoot>,
}

static CELLS: Mutex<Cells> = Mutex::new(Cells { all: Vec::new(), free: Vec::new() });

impl WeakRoot {
    pub fn new(object: impl Nullable) -> &'static WeakRoot {
        let mut cells = CELLS.lock();
        let cell = cells.free.pop().unwrap_or_else(|| {
            let cell = &*Box::leak(Box::default());
            cells.all.push(cell);
            cell
        });
        cell.set(object);
        cell
    }

    /// Hands the cell back for reuse.
    pub fn release(&'static self) {
        self.set(None::<Object>);
        CELLS.lock().free.push(self);
    }

    pub fn get(&self) -> Option<Object> {
        // SAFETY: the collector keeps the address current.
        unsafe { Object::at(self.0.load(Relaxed)) }
    }

    fn set(&self, object: impl Nullable) {
        self.0.store(object.address_or_zero(), Relaxed);
    }
}

/// Updates or clears what may refer to a young object. `survivor` gives its new place, if it has one.
pub(super) fn sweep_young(survivor: impl Fn(Object) -> Option<Object>, is_young: impl Fn(Object) -> bool) {
    CELLS.lock().all.iter().for_each(|cell| cell.set(cell.get().and_then(&survivor)));
    let mut old = OLD_STRINGS.lock();
    YOUNG_STRINGS.lock().retain(|entry| {
        let Some(moved) = survivor(entry.0) else { return false };
        entry.0 = moved;
        if !is_young(moved) {
            old.insert_unique(entry.1, *entry, |entry| entry.1);
        }
        is_young(moved)
    });
}

/// Updates or clears everything, after which no object is young.
pub(super) fn sweep_all(survivor: impl Fn(Object) -> Option<Object>) {
    OLD_STRINGS.lock().retain(|entry| survivor(entry.0).map(|moved| entry.0 = moved).is_some());
    sweep_young(survivor, |_| false);
    [&YOUNG_STRINGS, &OLD_STRINGS].iter().for_each(|table| table.lock().shrink_to_fit(|entry| entry.1));
}

/// The interned strings, all of which are old, for a snapshot. `None` if there is a weak root, which cannot be saved.
pub(super) fn save() -> Option<Vec<u8>> {
    let strings = OLD_STRINGS.lock();
    let words = strings.iter().flat_map(|&(string, hash)| [string.address() as u64, hash]);
    CELLS.lock().all.is_empty().then(|| words.flat_map(u64::to_ne_bytes).collect())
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

/// For the checker: every object that is weakly held.
pub(super) fn objects() -> Vec<Object> {
    let mut objects: Vec<_> = CELLS.lock().all.iter().filter_map(|cell| cell.get()).collect();
    for table in [&YOUNG_STRINGS, &OLD_STRINGS] {
        objects.extend(table.lock().iter().map(|entry| entry.0));
    }
    objects
}
