//! Handles: references that stay valid across safepoints. They are also JNI's local references.

use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

use super::Thread;
use crate::layout::object::ReferenceCell;
use crate::{Class, Nullable, Reference};

const FIRST_CELLS: usize = 256;

/// The address of a cell that the collector keeps pointing at an object. It is valid until the end of the
/// [`Thread::scope`] or native call in which it was made. `Option<Handle>` is a `jobject`.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Handle(NonNull<usize>);

impl Handle {
    /// A handle on any root: a slot, a [`crate::layout::method_area::Root`] or another handle's cell. `None` if it holds null.
    ///
    /// # Safety
    /// `cell` is null, or the collector updates it for as long as the handle is used.
    #[inline(always)]
    pub unsafe fn of_cell(cell: *const usize) -> Option<Handle> {
        let cell = NonNull::new(cell.cast_mut())?;
        // SAFETY: the caller's contract.
        (unsafe { cell.read() } != 0).then_some(Handle(cell))
    }

    /// It lasts as long as the class, and needs no scope.
    #[inline(always)]
    pub fn of_mirror(class: &'static Class) -> Handle {
        // SAFETY: a root starts with its object's address.
        unsafe { Handle::of_cell(std::ptr::from_ref(class.mirror_root).cast()) }.expect("a class has a mirror")
    }

    /// `cell` is one of a thread's own.
    #[inline(always)]
    pub(super) fn fill(cell: &ReferenceCell, object: impl Reference) -> Handle {
        cell.set(object);
        Handle(NonNull::from(cell).cast())
    }

    /// Makes this handle, and each copy of it, refer to another object.
    pub fn replace(self, object: impl Reference) {
        // SAFETY: the type's invariant.
        unsafe { self.0.write(object.address()) }
    }

    pub fn cell(self) -> *mut usize {
        self.0.as_ptr()
    }
}

// SAFETY: the collector keeps the cell current.
unsafe impl Reference for Handle {
    #[inline(always)]
    fn address(self) -> usize {
        // SAFETY: the type's invariant.
        unsafe { self.0.read() }
    }
}

/// A stack of cells that never move. After the first chunk, each holds as many as all before it.
pub(super) struct Handles {
    count: Cell<usize>,
    first: Box<[ReferenceCell; FIRST_CELLS]>,
    later: RefCell<Vec<Box<[ReferenceCell]>>>,
}

impl Default for Handles {
    fn default() -> Handles {
        let first = Box::new([const { ReferenceCell::null() }; FIRST_CELLS]);
        Handles { count: Cell::new(0), first, later: RefCell::default() }
    }
}

impl Handles {
    /// The index is that of a cell in use, or of the next.
    #[inline(always)]
    pub fn cell(&self, index: usize) -> &ReferenceCell {
        self.first.get(index).unwrap_or_else(|| self.later_cell(index))
    }

    #[cold]
    fn later_cell(&self, index: usize) -> &ReferenceCell {
        let (mut later, chunk) = (self.later.borrow_mut(), (index / FIRST_CELLS).ilog2() as usize);
        if chunk == later.len() {
            // SAFETY: zero is null.
            later.push(unsafe { Box::new_zeroed_slice(FIRST_CELLS << chunk).assume_init() });
        }
        // SAFETY: a chunk stays where it is until `trim`, which runs at a safepoint and spares the cells in use.
        unsafe { &*later[chunk].as_ptr().add(index - (FIRST_CELLS << chunk)) }
    }

    /// The index of the handle's cell, if that is one of these and is in use.
    #[inline]
    pub fn index_of(&self, handle: Handle) -> Option<usize> {
        let within = |cells: &[ReferenceCell]| {
            let index = (handle.cell() as usize).wrapping_sub(cells.as_ptr() as usize) / size_of::<ReferenceCell>();
            (index < cells.len()).then_some(index)
        };
        // The last chunks hold most of the cells, so the search takes two steps on average.
        let in_later = || self.later.borrow().iter().rev().find_map(|cells| Some(cells.len() + within(cells)?));
        within(&*self.first).or_else(in_later).filter(|&index| index < self.count.get())
    }

    pub fn in_use(&self) -> impl Iterator<Item = &ReferenceCell> {
        (0..self.count.get()).map(|index| self.cell(index))
    }

    /// Frees the chunks that are far from being needed. The thread is at a safepoint.
    pub fn trim(&self) {
        self.later.borrow_mut().retain(|cells| cells.len() <= 2 * self.count.get().max(FIRST_CELLS));
    }
}

impl Thread {
    #[inline]
    pub fn handle(&self, object: impl Reference) -> Handle {
        let count = self.handles.count.get();
        self.handles.count.set(count + 1);
        Handle::fill(self.handles.cell(count), object)
    }

    #[inline]
    pub fn handle_of(&self, object: impl Nullable) -> Option<Handle> {
        object.nullable(self).map(|object| self.handle(object))
    }

    /// Releases the handles that `action` makes.
    #[inline]
    pub fn scope<R>(&mut self, action: impl FnOnce(&mut Thread) -> R) -> R {
        let mark = self.handle_mark();
        let result = action(self);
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
