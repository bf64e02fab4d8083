//! A thread's own piece of eden.

use std::cell::Cell;

/// A thread-local allocation buffer. Its free part is zeroed, and both tiers bump `top` inline.
#[derive(Default)]
#[repr(C)]
pub struct Tlab {
    pub top: Cell<usize>,
    pub end: Cell<usize>,
    pub(crate) last_size: Cell<usize>,
}

impl Tlab {
    /// The address of that many zeroed bytes, if it has them.
    #[inline]
    pub(crate) fn take(&self, bytes: usize) -> Option<usize> {
        let top = self.top.get();
        if top + bytes > self.end.get() {
            return None;
        }
        self.top.set(top + bytes);
        Some(top)
    }

    pub(crate) fn retire(&self) {
        self.top.set(0);
        self.end.set(0);
        self.last_size.set(self.last_size.get() / 2);
    }
}
