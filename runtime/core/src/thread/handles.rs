//! Handles: references that stay valid across safepoints. They are also JNI's local references.

use std::cell::Cell;
use std::ptr::NonNull;

use super::Thread;
use super::area::Area;
use crate::{Nullable, Object, Reference};

const CAPACITY: usize = 4 << 20;

/// The address of a cell that the collector keeps pointing at an object. It is valid until the end of the
/// [`Thread::scope`] or native call in which it was made. `Option<Handle>` is a `jobject`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(NonNull<Object>);

impl Handle {
    /// A handle on any root: a slot, a [`crate::method_area::Root`] or another handle's cell. `None` if it holds null.
    ///
    /// # Safety
    /// `cell` is null, or the collector updates it for as long as the handle is used.
    #[inline(always)]
    pub unsafe fn of_cell(cell: *const Option<Object>) -> Option<Handle> {
        let cell = NonNull::new(cell.cast_mut())?;
        // SAFETY: the caller's contract.
        unsafe { cell.read() }.map(|_| Handle(cell.cast()))
    }

    pub fn cell(self) -> *mut Option<Object> {
        self.0.as_ptr().cast()
    }
}

impl Reference for Handle {
    #[inline(always)]
    fn object(self) -> Object {
        // SAFETY: the type's invariant.
        unsafe { self.0.read() }
    }
}

pub(super) struct Handles {
    count: Cell<usize>,
    memory: Area,
}

impl Handles {
    pub const BYTES: usize = CAPACITY * size_of::<Object>();

    /// The area has [`Self::BYTES`].
    pub fn new(memory: Area) -> Handles {
        assert!(memory.end::<u8>() as usize - memory.start::<u8>() as usize >= Self::BYTES);
        Handles { count: Cell::new(0), memory }
    }

    #[inline(always)]
    fn cells(&self) -> &[Cell<Option<Object>>] {
        // SAFETY: the area is aligned, and zero is `None`.
        unsafe { std::slice::from_raw_parts(self.memory.start(), CAPACITY) }
    }

    pub fn in_use(&self) -> &[Cell<Option<Object>>] {
        &self.cells()[..self.count.get()]
    }
}

impl Thread {
    #[inline]
    pub fn handle(&self, object: impl Reference) -> Handle {
        let count = self.handles.count.get();
        let Some(cell) = self.handles.cells().get(count) else {
            crate::vm::fatal(format_args!("a native method holds more than {CAPACITY} local references"))
        };
        cell.set(Some(object.object()));
        self.handles.count.set(count + 1);
        Handle(NonNull::from(cell).cast())
    }

    #[inline]
    pub fn handle_of(&self, object: impl Nullable) -> Option<Handle> {
        object.nullable().map(|object| self.handle(object))
    }

    /// Releases the handles that `action` makes.
    #[inline]
    pub fn scope<R>(&self, action: impl FnOnce() -> R) -> R {
        let mark = self.handle_mark();
        let result = action();
        self.release_handles(mark);
        result
    }

    #[inline]
    pub fn handle_mark(&self) -> usize {
        self.handles.count.get()
    }

    /// Releases the handles made since [`Self::handle_mark`] returned `mark`.
    #[inline]
    pub fn release_handles(&self, mark: usize) {
        self.handles.count.set(mark.min(self.handles.count.get()));
    }

    /// A handle for C code. It reuses a cell that was deleted near the top, so that a loop which deletes each
    /// reference after making the next needs no more than two.
    #[inline]
    pub fn local_reference(&self, object: Object) -> Handle {
        match self.handles.in_use().iter().rev().take(4).find(|cell| cell.get().is_none()) {
            Some(cell) => {
                cell.set(Some(object));
                Handle(NonNull::from(cell).cast())
            }
            None => self.handle(object),
        }
    }

    /// `DeleteLocalRef`. A handle on anything but one of this thread's own cells is left alone.
    pub fn delete_handle(&self, handle: Handle) {
        let cells = self.handles.in_use();
        let index = (handle.cell() as usize).wrapping_sub(cells.as_ptr() as usize) / size_of::<Object>();
        cells.get(index).inspect(|cell| cell.set(None));
        self.keep_handles(cells);
    }

    /// `PopLocalFrame`: releases the newest handle on `marker`, and all later ones.
    pub fn release_handles_from(&self, marker: Object) {
        let cells = self.handles.in_use();
        if let Some(start) = cells.iter().rposition(|cell| cell.get() == Some(marker)) {
            self.keep_handles(&cells[..start]);
        }
    }

    /// The top cell is never a deleted one, so a scope's mark bounds what deletions within it release.
    fn keep_handles(&self, cells: &[Cell<Option<Object>>]) {
        self.release_handles(cells.iter().rposition(|cell| cell.get().is_some()).map_or(0, |last| last + 1));
    }
}
