//! JNI's local references: handles that C code deletes in any order, and groups into frames.
//!
//! A frame is the cells from its first one up to the top. A deleted cell is reused only by its own frame, so that a
//! reference always ends with the frame in which it was made.

use std::cell::{Cell, RefCell};

use super::{Handle, Thread};
use crate::Object;

#[derive(Clone, Copy, Default)]
struct LocalFrame {
    first_cell: usize,
    /// How many of the suspended frames enclose this one. Any others were left by native methods that have returned.
    depth: u32,
    /// Whether `PushLocalFrame` made it, and not the call of a native method or the thread's attaching.
    is_pushed: bool,
}

#[derive(Default)]
pub(super) struct LocalFrames {
    current: Cell<LocalFrame>,
    /// The frame that each `PushLocalFrame` found.
    suspended: RefCell<Vec<LocalFrame>>,
    /// The cells that have been deleted, latest last. One may have been released since, and even filled again.
    deleted: RefCell<Vec<usize>>,
}

impl Thread {
    /// Runs a native method in a frame of its own. The caller releases the handles.
    #[inline(always)]
    pub(crate) fn in_local_frame<R>(&self, action: impl FnOnce() -> R) -> R {
        let caller = self.local_frames.current.get();
        self.local_frames.current.set(LocalFrame { first_cell: self.handle_mark(), is_pushed: false, ..caller });
        let result = action();
        self.local_frames.current.set(caller);
        result
    }

    /// `PushLocalFrame`.
    pub fn push_local_frame(&self) {
        let (outer, mut suspended) = (self.local_frames.current.get(), self.local_frames.suspended.borrow_mut());
        suspended.truncate(outer.depth as usize);
        suspended.push(outer);
        let frame = LocalFrame { first_cell: self.handle_mark(), depth: outer.depth + 1, is_pushed: true };
        self.local_frames.current.set(frame);
    }

    /// `PopLocalFrame`. Does nothing if the running native method has pushed none.
    pub fn pop_local_frame(&self) {
        let frame = self.local_frames.current.get();
        if frame.is_pushed {
            self.release_handles(frame.first_cell);
            self.local_frames.current.set(self.local_frames.suspended.borrow()[frame.depth as usize - 1]);
        }
    }

    /// A handle for C code.
    #[inline]
    pub fn local_reference(&self, object: Object) -> Handle {
        let mut deleted = self.local_frames.deleted.borrow_mut();
        while let Some(&index) = deleted.last() {
            let vacant =
                (index < self.handle_mark()).then(|| self.handles.cell(index)).filter(|cell| cell.get().is_none());
            if vacant.is_some() && index < self.local_frames.current.get().first_cell {
                break;
            }
            deleted.pop();
            if let Some(cell) = vacant {
                return Handle::fill(cell, object);
            }
        }
        self.handle(object)
    }

    /// `DeleteLocalRef`. A handle on anything but one of this thread's own cells is left alone.
    pub fn delete_local_reference(&self, handle: Handle) {
        let Some(index) = self.handles.index_of(handle) else { return };
        self.handles.cell(index).set(None);
        if index + 1 == self.handle_mark() && index >= self.local_frames.current.get().first_cell {
            self.release_handles(index);
        } else {
            self.local_frames.deleted.borrow_mut().push(index);
        }
    }
}
