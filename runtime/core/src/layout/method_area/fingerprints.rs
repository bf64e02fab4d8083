//! Finds classes by what they were made from, whichever loader has them. That is how one run names a class to the next.

use brolga_cache::Key;
use hashbrown::HashMap;
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::{Class, Loader};

type Index = HashMap<u64, SmallVec<[&'static Class; 1]>>;

/// Built when it is first asked, and again after classes have been unloaded.
static INDEX: Mutex<Option<Index>> = Mutex::new(None);

impl Class {
    /// The same in every run for the same class file. Zero for an array class.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// Whether the boot loader's dictionary finds it, so that it need not be in the index.
    pub fn is_named_by_boot_loader(&self) -> bool {
        self.loader.is_boot() && !self.is_hidden
    }
}

pub(super) fn compute(class: &Class) -> u64 {
    if class.is_array() {
        return 0;
    }
    let key = if class.has_digest() { class.digest } else { Key::of(class.name.0) };
    u128::from_le_bytes(key.0) as u64
}

fn is_indexed(class: &Class) -> bool {
    !class.is_named_by_boot_loader() && !class.is_array()
}

fn insert(index: &mut Index, class: &'static Class) {
    if is_indexed(class) {
        let twins = index.entry(class.fingerprint()).or_default();
        // Selectors are handed out in order.
        if let Err(place) = twins.binary_search_by_key(&class.selector, |twin| twin.selector) {
            twins.insert(place, class);
        }
    }
}

/// Shows `action` the classes with a fingerprint, oldest first. The caller is inside the VM.
pub fn with_fingerprint<R>(fingerprint: u64, action: impl FnOnce(&[&'static Class]) -> R) -> R {
    let mut index = INDEX.lock();
    let index = index.get_or_insert_with(|| {
        let mut index = Index::new();
        let mut classes: Vec<_> = Loader::all().flat_map(Loader::classes).filter(|class| is_indexed(class)).collect();
        // Each then goes to the end of its list.
        classes.sort_unstable_by_key(|class| class.selector);
        classes.into_iter().for_each(|class| insert(&mut index, class));
        index
    });
    action(index.get(&fingerprint).map_or(&[], |twins| twins))
}

pub(super) fn add(class: &'static Class) {
    if let Some(index) = INDEX.lock().as_mut() {
        insert(index, class);
    }
}

pub(super) fn forget_all() {
    *INDEX.lock() = None;
}
