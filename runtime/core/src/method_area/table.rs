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
    next: Link<Node<V>>,
}

pub struct Table<V: 'static> {
    buckets: Cell<&'static [Link<Node<V>>]>,
    count: Cell<usize>,
}

// SAFETY: the cells are used only under `LOCK`.
unsafe impl<V: Sync> Sync for Table<V> {}

impl<V> Default for Table<V> {
    fn default() -> Self {
        Table { buckets: Cell::new(&[]), count: Cell::new(0) }
    }
}

impl<V: Copy> Table<V> {
    fn bucket(&self, name: Utf8) -> Option<&'static Link<Node<V>>> {
        let buckets = self.buckets.get();
        buckets.get(foldhash::fast::FixedState::default().hash_one(name.0) as usize & buckets.len().wrapping_sub(1))
    }

    fn chain(bucket: &Link<Node<V>>) -> impl Iterator<Item = &'static Node<V>> + use<V> {
        std::iter::successors(bucket.get(), |node| node.next.get())
    }

    fn find(&self, name: Utf8) -> Option<V> {
        Self::chain(self.bucket(name)?).find(|node| node.name == name).map(|node| node.value)
    }

    fn link(&self, node: &'static Node<V>) {
        let bucket = self.bucket(node.name).expect("the table has buckets");
        node.next.set(bucket.get());
        bucket.set(Some(node));
    }

    pub fn get(&self, name: Utf8) -> Option<V> {
        let _guard = LOCK.lock();
        self.find(name)
    }

    /// Adds an entry unless the name has one, which is then returned. `name` lives at least as long as `arena`.
    pub fn insert(&self, arena: &Arena, name: Utf8<'static>, value: V) -> Result<(), V> {
        let _guard = LOCK.lock();
        if let Some(existing) = self.find(name) {
            return Err(existing);
        }
        let count = self.count.replace(self.count.get() + 1);
        if count == self.buckets.get().len() {
            let old = self.buckets.replace(arena.store_defaults((count * 4).max(4)));
            let nodes: Vec<_> = old.iter().flat_map(Self::chain).collect();
            nodes.into_iter().for_each(|node| self.link(node));
        }
        self.link(arena.store(Node { name, value, next: Link::null() }));
        Ok(())
    }

    pub fn entries(&self) -> Vec<(Utf8<'static>, V)> {
        let _guard = LOCK.lock();
        self.buckets.get().iter().flat_map(Self::chain).map(|node| (node.name, node.value)).collect()
    }
}
