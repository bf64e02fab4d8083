//! The cells through which the method area and compiled code refer to objects.
//!
//! A loader lists all its roots, and reuses those that are released. A young collection visits only the *recent* ones, which are a
//! remembered set: storing an object adds the root to it, and the collector takes it out once the object is no longer young.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::{Link, Loader};
use crate::layout::object::BRIEFLY;
use crate::{NoSafepoint, Nullable, Object};

/// A cell at a fixed address that keeps its object alive for as long as its loader is.
/// It starts with the object's full address, which code may load directly.
#[repr(C)]
pub struct Root {
    object: AtomicUsize,
    pub(super) next: Link<Root>,
    next_free: Link<Root>,
    is_recent: AtomicBool,
}

/// The roots that may refer to young objects. The lock also guards the loaders' lists of roots.
static RECENT: Mutex<Vec<&'static Root>> = Mutex::new(Vec::new());

impl Root {
    /// A root that lasts as long as `owner`.
    pub fn new(owner: &Loader, object: impl Nullable) -> &'static Root {
        let guard = RECENT.lock();
        let root = match owner.free_roots.get() {
            Some(root) => {
                owner.free_roots.set(root.next_free.get());
                root
            }
            None => {
                let next = Link::new(owner.roots.get());
                let root = Root { object: 0.into(), next, next_free: Link::null(), is_recent: false.into() };
                let root = &*owner.arena.store(root);
                owner.roots.set(Some(root));
                root
            }
        };
        drop(guard);
        root.set(object);
        root
    }

    /// Hands the cell back to its owner for reuse.
    pub fn release(&'static self, owner: &Loader) {
        self.object.store(0, Ordering::Relaxed);
        let _guard = RECENT.lock();
        self.next_free.set(owner.free_roots.get());
        owner.free_roots.set(Some(self));
    }

    #[inline(always)]
    pub fn get<'t>(&self, _: &'t impl NoSafepoint) -> Option<Object<'t>> {
        // SAFETY: the collector keeps the address current.
        unsafe { Object::at(self.object.load(Ordering::Acquire)) }
    }

    pub fn is_null(&self) -> bool {
        self.object.load(Ordering::Acquire) == 0
    }

    pub fn set(&'static self, object: impl Nullable) {
        self.object.store(object.address_or_zero(), Ordering::Release);
        if object.address_or_zero() != 0 && !self.is_recent.swap(true, Ordering::Relaxed) {
            RECENT.lock().push(self);
        }
    }

    /// For the collector: replaces the object with where it has moved to.
    #[inline]
    pub(crate) fn update(&self, forward: impl FnOnce(Object<'static>) -> Object<'static>) {
        self.object.store(self.get(BRIEFLY).map(forward).address_or_zero(), Ordering::Relaxed);
    }
}

/// For the collector: visits the roots that may refer to young objects, and forgets those for which `visit`
/// returns false.
pub(crate) fn visit_recent_roots(mut visit: impl FnMut(&'static Root) -> bool) {
    RECENT.lock().retain(|root| {
        let is_recent = visit(root);
        root.is_recent.store(is_recent, Ordering::Relaxed);
        is_recent
    });
}

/// A root that is released when dropped, which must be before its loader is unloaded.
pub struct OwnedRoot {
    root: &'static Root,
    owner: &'static Loader,
}

impl OwnedRoot {
    pub fn new(owner: &'static Loader, object: impl Nullable) -> Self {
        OwnedRoot { root: Root::new(owner, object), owner }
    }

    /// Keeps the object alive unconditionally.
    pub fn global(object: impl Nullable) -> Self {
        Self::new(Loader::boot(), object)
    }
}

impl Deref for OwnedRoot {
    type Target = &'static Root;

    fn deref(&self) -> &&'static Root {
        &self.root
    }
}

impl Drop for OwnedRoot {
    fn drop(&mut self) {
        self.root.release(self.owner);
    }
}
