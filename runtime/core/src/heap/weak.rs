//! The VM's own references that keep nothing alive: JNI's weak globals, and the [`interned`] strings.
//!
//! Like a phantom reference, each is cleared only when its object can no longer be resurrected.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::interned;
use crate::{Nullable, Object};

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
    sweep_roots(&survivor);
    interned::sweep_young(survivor, is_young);
}

/// Updates or clears everything, after which no object is young.
pub(super) fn sweep_all(survivor: impl Fn(Object) -> Option<Object>) {
    sweep_roots(&survivor);
    interned::sweep_all(survivor);
}

fn sweep_roots(survivor: impl Fn(Object) -> Option<Object>) {
    CELLS.lock().all.iter().for_each(|cell| cell.set(cell.get().and_then(&survivor)));
}

/// Whether a [`WeakRoot`] has ever been made. A snapshot cannot hold one.
pub(super) fn has_roots() -> bool {
    !CELLS.lock().all.is_empty()
}

/// For the checker: every object that is weakly held.
pub(super) fn objects() -> Vec<Object> {
    CELLS.lock().all.iter().filter_map(|cell| cell.get()).chain(interned::all()).collect()
}
