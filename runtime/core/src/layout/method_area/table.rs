//! A hash table keyed by name that lives in an arena.

use std::cell::Cell;
use std::hash::BuildHasher;

use brolga_classfile::Utf8;
use parking_lot::Mutex;

use super::{Arena, Link};

/// Guards every table: the method area holds no locks of its own.
static LOCK: Mutex<()> = Mutex::new(());

struct Node<V: 'static> {
    name: Utf8<'static>,
    value: V,
}

/// A place holds the hash too, so neither a miss nor growing reads the nodes, which lie all over the arena.
struct Place<V: 'static> {
    hash: Cell<u32>,
    node: Link<Node<V>>,
}

impl<V> Default for Place<V> {
    fn default() -> Self {
        Place { hash: Cell::new(0), node: Link::null() }
    }
}

pub struct Table<V: 'static> {
    /// A power of two of them, or none. A name is in the first that is free, from the one that its hash picks.
    places: Cell<&'static [Place<V>]>,
    count: Cell<usize>,
}

// SAFETY: the cells are used only under `LOCK`.
unsafe impl<V: Sync> Sync for Table<V> {}

impl<V> Default for Table<V> {
    fn default() -> Self {
        Table { places: Cell::new(&[]), count: Cell::new(0) }
    }
}

fn hash_of(name: Utf8) -> u32 {
    foldhash::fast::FixedState::default().hash_one(name.0) as u32
}

impl<V: Copy> Table<V> {
    fn probe(&self, hash: u32) -> impl Iterator<Item = &'static Place<V>> + use<V> {
        let places = self.places.get();
        (0..places.len()).map(move |step| &places[(hash as usize + step) & (places.len() - 1)])
    }

    fn find(&self, name: Utf8, hash: u32) -> Option<V> {
        let mut taken = self.probe(hash).map_while(|place| Some((place.hash.get(), place.node.get()?)));
        taken.find(|&(found, node)| found == hash && node.name == name).map(|(_, node)| node.value)
    }

    fn link(&self, hash: u32, node: &'static Node<V>) {
        let place = self.probe(hash).find(|place| place.node.get().is_none()).expect("the table is never full");
        place.hash.set(hash);
        place.node.set(Some(node));
    }

    pub fn get(&self, name: Utf8) -> Option<V> {
        let hash = hash_of(name);
        let _guard = LOCK.lock();
        self.find(name, hash)
    }

    /// Adds an entry unless the name has one, which is then returned. `name` lives at least as long as `arena`.
    pub fn insert(&self, arena: &Arena, name: Utf8<'static>, value: V) -> Result<(), V> {
        let hash = hash_of(name);
        let _guard = LOCK.lock();
        if let Some(existing) = self.find(name, hash) {
            return Err(existing);
        }
        let (count, length) = (self.count.replace(self.count.get() + 1), self.places.get().len());
        if 4 * count >= 3 * length {
            for place in self.places.replace(arena.store_defaults((2 * length).max(4))) {
                if let Some(node) = place.node.get() {
                    self.link(place.hash.get(), node);
                }
            }
        }
        self.link(hash, arena.store(Node { name, value }));
        Ok(())
    }

    pub fn entries(&self) -> Vec<(Utf8<'static>, V)> {
        let _guard = LOCK.lock();
        self.places.get().iter().filter_map(|place| place.node.get()).map(|node| (node.name, node.value)).collect()
    }
}
