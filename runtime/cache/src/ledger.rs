//! An entry that maps keys to small values, and grows from run to run.
//!
//! A run maps the entry and indexes it, and keeps its own additions apart, where `get` does not see them. Saving writes
//! a whole new entry: the earlier values that were not replaced, and then the additions. If those would be too large
//! together, only the earlier values that this run has asked for are kept.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{Entry, Key, Name, Store};

/// Beyond this size, the values that a run did not use are dropped.
const MOST_BYTES: usize = 4 << 20;
/// In the entry, each value follows its key and its length.
const HEADER_BYTES: usize = size_of::<Key>() + size_of::<u32>();

pub struct Ledger {
    name: Name,
    entry: Option<Entry>,
    earlier: HashMap<Key, Earlier>,
    additions: Mutex<Additions>,
}

struct Earlier {
    place: std::ops::Range<usize>,
    is_used: AtomicBool,
}

#[derive(Default)]
struct Additions {
    values: HashMap<Key, Vec<u8>>,
    bytes: usize,
    worth: usize,
}

impl Ledger {
    pub fn open(store: &Store, name: Name) -> Ledger {
        let entry = store.read(&name).map(Entry::close_file);
        let (mut earlier, mut start) = (HashMap::new(), 0);
        while let Some((key, rest)) = entry.as_ref().and_then(|entry| entry[start..].split_first_chunk()) {
            let length = rest.first_chunk().map_or(0, |&length| u32::from_le_bytes(length)) as usize;
            start += HEADER_BYTES + length;
            earlier.insert(Key(*key), Earlier { place: start - length..start, is_used: false.into() });
        }
        Ledger { name, entry, earlier, additions: Mutex::default() }
    }

    /// What an earlier run has saved.
    pub fn get(&self, key: Key) -> Option<&[u8]> {
        let earlier = self.earlier.get(&key)?;
        earlier.is_used.store(true, Relaxed);
        Some(&self.entry.as_ref()?[earlier.place.clone()])
    }

    /// Adds or replaces a value for later runs. `worth` measures the work that it will spare them.
    pub fn insert(&self, key: Key, value: &[u8], worth: usize) {
        let mut additions = self.additions.lock().expect("no thread has panicked");
        if additions.bytes < MOST_BYTES && additions.values.get(&key).is_none_or(|known| known != value) {
            additions.values.insert(key, value.to_vec());
            additions.bytes += HEADER_BYTES + value.len();
            additions.worth += worth;
        }
    }

    /// Writes the entry again, if this run's additions are worth at least `least_worth`.
    pub fn save(&self, store: &Store, least_worth: usize) {
        let additions = self.additions.lock().expect("no thread has panicked");
        let used = self.earlier.values().filter(|earlier| earlier.is_used.load(Relaxed)).count();
        store.log(format_args!("used {used} and found {} new in {}", additions.values.len(), self.name));
        if additions.worth < least_worth {
            return;
        }
        let entry = self.entry.as_deref().unwrap_or_default();
        let has_room = entry.len() + additions.bytes <= MOST_BYTES;
        let kept = self.earlier.iter().filter(|(key, earlier)| {
            (has_room || earlier.is_used.load(Relaxed)) && !additions.values.contains_key(key)
        });
        let kept = kept.map(|(key, earlier)| (key, &entry[earlier.place.clone()]));
        let mut contents = Vec::new();
        for (key, value) in kept.chain(additions.values.iter().map(|(key, value)| (key, &value[..]))) {
            contents.extend(key.0);
            contents.extend((value.len() as u32).to_le_bytes());
            contents.extend(value);
        }
        store.write(&self.name, &[&contents]);
    }
}
