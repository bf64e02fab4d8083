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

    /// `cell` is one of a thread's own.
    #[inline(always)]
    pub(super) fn fill(cell: &Cell<Option<Object>>, object: Object) -> Handle {
        cell.set(Some(object));
        Handle(NonNull::from(cell).cast())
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
        self.handles.count.set(count + 1);
        Handle::fill(cell, object.object())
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
}
