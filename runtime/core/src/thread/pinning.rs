//! Arrays of primitives that native code uses in place, and that must not move meanwhile.
//!
//! Each thread lists its own, so pinning takes no lock and leaves no mark on the object. A collection gathers the
//! lists, treats them as roots, and works around them: see `heap::islands`.

use std::cell::RefCell;

use brolga_classfile::Kind;
use smallvec::SmallVec;

use super::safepoint::World;
use crate::{Carrier, Object, Reference};

/// The arrays that one thread has pinned, each as often as it has done so.
#[derive(Default)]
pub struct Pins(RefCell<SmallVec<[usize; 2]>>);

impl Pins {
    /// Their thread is the calling one, or is kept outside the VM.
    pub fn has_any(&self) -> bool {
        !self.0.borrow().is_empty()
    }
}

impl Carrier {
    /// Keeps an array of primitives alive and in its place until [`Self::unpin`]. The thread is inside the VM.
    #[inline]
    pub fn pin(&self, array: Object) {
        assert!(array.class().element_kind().is_some_and(|kind| kind != Kind::Reference));
        self.pins.0.borrow_mut().push(array.address());
    }

    /// Undoes one [`Self::pin`], if there was any. The thread is inside the VM.
    #[inline]
    pub fn unpin(&self, array: Object) {
        let mut pins = self.pins.0.borrow_mut();
        if let Some(index) = pins.iter().rposition(|&pinned| pinned == array.address()) {
            pins.swap_remove(index);
        }
    }
}

/// Each pinned array once, lowest first.
pub(crate) fn pinned(world: &World) -> Vec<Object<'static>> {
    let mut all = Vec::new();
    for thread in world.threads {
        all.extend_from_slice(&thread.pins.0.borrow());
    }
    all.sort_unstable();
    all.dedup();
    // SAFETY: a pinned array stays where it is.
    all.into_iter().filter_map(|address| unsafe { Object::at(address) }).collect()
}
