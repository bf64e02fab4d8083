//! Handles: references that stay valid across safepoints. They are also JNI's local references.

use std::cell::Cell;
use std::io;
use std::ptr::NonNull;

use memmap2::MmapMut;

use super::Thread;
use super::vm_stack::map_lazily;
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
    memory: MmapMut,
}

impl Handles {
    pub fn new() -> io::Result<Handles> {
        Ok(Handles { count: Cell::new(0), memory: map_lazily(CAPACITY * size_of::<Object>())? })
    }

    #[inline(always)]
    fn cells(&self) -> &[Cell<Option<Object>>] {
        // SAFETY: the mapping is aligned, and zero is `None`.
        unsafe { std::slice::from_raw_parts(self.memory.as_ptr().cast(), CAPACITY) }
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
        self.handles.count.set(mark);
    }

    /// `DeleteLocalRef`. Deleted cells at the top are reused, down to `floor`, which is a mark.
    pub fn delete_handle(&self, handle: Handle, floor: usize) {
        let cells = self.handles.in_use();
        if let Some(cell) =
            cells.get((handle.cell() as usize).wrapping_sub(cells.as_ptr() as usize) / size_of::<Object>())
        {
            cell.set(None);
            let unused = cells.iter().skip(floor).rev().take_while(|cell| cell.get().is_none()).count();
            self.release_handles(cells.len() - unused);
        }
    }
}
