//! The VM's own references that keep nothing alive: JNI's weak globals and the tokens of compiled code.
//!
//! Like a phantom reference, each is cleared only when its object can no longer be resurrected.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::layout::object::BRIEFLY;
use crate::{NoSafepoint, Nullable, Object};

/// A cell at a fixed address that holds an object's full address until the object dies.
#[derive(Default)]
#[repr(C)]
pub struct WeakRoot {
    object: AtomicUsize,
    is_recent: AtomicBool,
}

struct Cells {
    all: Vec<&'static WeakRoot>,
    /// Those that may refer to young objects, each once.
    recent: Vec<&'static WeakRoot>,
    free: Vec<&'static WeakRoot>,
}

static CELLS: Mutex<Cells> = Mutex::new(Cells { all: Vec::new(), recent: Vec::new(), free: Vec::new() });

impl WeakRoot {
    pub fn new(object: impl Nullable) -> &'static WeakRoot {
        let mut cells = CELLS.lock();
        let cell = cells.free.pop().unwrap_or_else(|| {
            let cell = &*Box::leak(Box::default());
            cells.all.push(cell);
            cell
        });
        cell.fill(&mut cells, object);
        cell
    }

    fn fill(&'static self, cells: &mut Cells, object: impl Nullable) {
        self.set(object);
        if !self.is_recent.swap(true, Relaxed) {
            cells.recent.push(self);
        }
    }

    /// Hands the cell back for reuse.
    pub fn release(&'static self) {
        self.set(None::<Object>);
        CELLS.lock().free.push(self);
    }

    pub fn get<'t>(&self, _: &'t impl NoSafepoint) -> Option<Object<'t>> {
        // SAFETY: the collector keeps the address current.
        unsafe { Object::at(self.object.load(Relaxed)) }
    }

    fn set(&self, object: impl Nullable) {
        self.object.store(object.address_or_zero(), Relaxed);
    }
}

/// A weak reference that takes no cell until it is first set.
#[derive(Default)]
pub struct LazyWeakRoot(OnceLock<&'static WeakRoot>);

impl LazyWeakRoot {
    pub fn get<'t>(&self, now: &'t impl NoSafepoint) -> Option<Object<'t>> {
        self.0.get()?.get(now)
    }

    pub fn is_set(&self) -> bool {
        self.get(BRIEFLY).is_some()
    }

    /// Sets it, unless another thread has. Returns the object that it ends up with.
    pub fn get_or_set<'t>(&self, object: Object<'t>) -> Object<'t> {
        let cell = *self.0.get_or_init(|| WeakRoot::new(None::<Object>));
        let mut cells = CELLS.lock();
        cell.get(BRIEFLY).unwrap_or_else(|| {
            cell.fill(&mut cells, object);
            object
        })
    }
}

impl Drop for LazyWeakRoot {
    fn drop(&mut self) {
        if let Some(cell) = self.0.get() {
            cell.release();
        }
    }
}

/// Updates or clears what may refer to a young object. `survivor` gives its new place, if it has one.
pub(crate) fn sweep_young(
    survivor: impl Fn(Object<'static>) -> Option<Object<'static>>,
    is_young: impl Fn(Object<'static>) -> bool,
) {
    CELLS.lock().recent.retain(|cell| {
        cell.set(cell.get(BRIEFLY).and_then(&survivor));
        let is_recent = cell.get(BRIEFLY).is_some_and(&is_young);
        cell.is_recent.store(is_recent, Relaxed);
        is_recent
    });
}

/// Updates or clears everything, after which no object is young.
pub(crate) fn sweep_all(survivor: impl Fn(Object<'static>) -> Option<Object<'static>>) {
    let mut cells = CELLS.lock();
    cells.all.iter().for_each(|cell| cell.set(cell.get(BRIEFLY).and_then(&survivor)));
    cells.recent.drain(..).for_each(|cell| cell.is_recent.store(false, Relaxed));
}

/// Whether a [`WeakRoot`] has ever been made. A snapshot cannot hold one.
pub(crate) fn has_roots() -> bool {
    !CELLS.lock().all.is_empty()
}

/// For the checker: every object that is weakly held.
pub(crate) fn objects() -> Vec<Object<'static>> {
    CELLS.lock().all.iter().filter_map(|cell| cell.get(BRIEFLY)).collect()
}
