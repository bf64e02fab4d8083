//! Arrays of primitives that native code uses in place, and that must not move meanwhile.
//!
//! Each thread lists its own, so pinning takes no lock and leaves no mark on the object. A collection gathers the
//! lists, treats them as roots, and works around them: see `heap::islands`.

use std::cell::RefCell;

use brolga_classfile::Kind;
use smallvec::SmallVec;

use super::safepoint::World;
use crate::{Object, Reference, Thread};

/// The arrays that one thread has pinned, each as often as it has done so.
#[derive(Default)]
pub struct Pins(RefCell<SmallVec<[Object; 2]>>);

impl Pins {
    /// Their thread is the calling one, or is kept outside the VM.
    pub fn has_any(&self) -> bool {
        !self.0.borrow().is_empty()
    }
}

impl Thread {
    /// Keeps an array of primitives alive and in its place until [`Self::unpin`]. The thread is inside the VM.
    #[inline]
    pub fn pin(&self, array: Object) {
        assert!(array.class().element_kind().is_some_and(|kind| kind != Kind::Reference));
        self.pins.0.borrow_mut().push(array);
    }

    /// Undoes one [`Self::pin`], if there was any. The thread is inside the VM.
    #[inline]
    pub fn unpin(&self, array: Object) {
        let mut pins = self.pins.0.borrow_mut();
        if let Some(index) = pins.iter().rposition(|&pinned| pinned == array) {
            pins.swap_remove(index);
        }
    }
}

/// Each pinned array once, lowest first.
pub(crate) fn pinned(world: &World) -> Vec<Object> {
    let mut all = Vec::new();
    for thread in world.threads {
        all.extend_from_slice(&thread.pins.0.borrow());
    }
    all.sort_unstable_by_key(|array| array.address());
    all.dedup();
    all
}
