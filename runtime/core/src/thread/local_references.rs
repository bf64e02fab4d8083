//! JNI's local references: handles that C code deletes in any order, and groups into frames.
//!
//! A frame is the cells from its first one up to the top. A deleted cell is reused only by its own frame, so that a
//! reference always ends with the frame in which it was made.

use std::cell::{Cell, RefCell};

use super::{Handle, Thread};
use crate::Object;

/// It is one word, since each call of C saves and restores it. Loading a word that was stored in parts would stall.
#[derive(Clone, Copy, Default)]
pub(crate) struct LocalFrame(u64);

impl LocalFrame {
    #[inline(always)]
    fn new(first_cell: usize, depth: usize, is_pushed: bool) -> LocalFrame {
        LocalFrame(first_cell as u64 | (depth as u64) << 33 | u64::from(is_pushed) << 32)
    }

    #[inline(always)]
    fn first_cell(self) -> usize {
        self.0 as u32 as usize
    }

    /// How many of the suspended frames enclose this one. Any others were left by native methods that have returned.
    #[inline(always)]
    fn depth(self) -> usize {
        (self.0 >> 33) as usize
    }

    /// Whether `PushLocalFrame` made it, and not the call of a native method or the thread's attaching.
    fn is_pushed(self) -> bool {
        self.0 >> 32 & 1 != 0
    }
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
    /// Starts the frame of a call of C, and returns the caller's.
    #[inline(always)]
    pub(crate) fn open_local_frame(&self) -> LocalFrame {
        let caller = self.local_frames.current.get();
        self.local_frames.current.set(LocalFrame::new(self.handle_mark(), caller.depth(), false));
        caller
    }

    /// Ends that frame, and any that C code has left pushed. The caller releases the handles.
    #[inline(always)]
    pub(crate) fn close_local_frame(&self, caller: LocalFrame) {
        self.local_frames.current.set(caller);
    }

    /// `PushLocalFrame`.
    pub fn push_local_frame(&self) {
        let (outer, mut suspended) = (self.local_frames.current.get(), self.local_frames.suspended.borrow_mut());
        suspended.truncate(outer.depth());
        suspended.push(outer);
        let frame = LocalFrame::new(self.handle_mark(), outer.depth() + 1, true);
        self.local_frames.current.set(frame);
    }

    /// `PopLocalFrame`. Does nothing if the running native method has pushed none.
    pub fn pop_local_frame(&self) {
        let frame = self.local_frames.current.get();
        if frame.is_pushed() {
            self.release_handles(frame.first_cell());
            self.local_frames.current.set(self.local_frames.suspended.borrow()[frame.depth() - 1]);
        }
    }

    /// A handle for C code.
    #[inline]
    pub fn local_reference(&self, object: Object) -> Handle {
        let mut deleted = self.local_frames.deleted.borrow_mut();
        while let Some(&index) = deleted.last() {
            let vacant = (index < self.handle_mark()).then(|| self.handles.cell(index)).filter(|cell| cell.is_null());
            if vacant.is_some() && index < self.local_frames.current.get().first_cell() {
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
        self.handles.cell(index).clear();
        if index + 1 == self.handle_mark() && index >= self.local_frames.current.get().first_cell() {
            self.release_handles(index);
        } else {
            self.local_frames.deleted.borrow_mut().push(index);
        }
    }
}
