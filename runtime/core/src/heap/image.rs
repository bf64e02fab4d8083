//! The heap's part of a snapshot. After a full collection every object lies at the start of the old space, which is at
//! the same address whatever the heap's size. In a later process they are ordinary old objects.

use std::io;

use super::collection::with_spaces;
use super::{interned, weak};
use crate::layout::method_area;
use crate::platform::memory::heap_start;
use crate::thread::safepoint::World;

pub struct Image<'a> {
    pub objects: &'a [u8],
    /// The old space's table.
    pub first_objects: Vec<u8>,
    /// The interned strings.
    pub strings: Vec<u8>,
}

/// Nothing has been allocated since the last full collection.
pub fn image<'a>(_world: &'a World) -> Result<Image<'a>, &'static str> {
    with_spaces(|spaces| {
        let old = spaces.old.used();
        if spaces.kept_bytes() != old.len() || !spaces.eden_used().is_empty() {
            return Err("an object lies outside the old space");
        }
        if weak::has_roots() {
            return Err("native code holds a weak reference");
        }
        // SAFETY: the range is in use, and stays as it is while the world is stopped.
        let objects = unsafe { std::slice::from_raw_parts(old.start as *const u8, old.len()) };
        Ok(Image { objects, first_objects: spaces.old.table(), strings: interned::save() })
    })
}

/// Commits the start of the empty heap, for an image with `bytes` of objects.
pub fn make_room(bytes: usize) -> io::Result<()> {
    with_spaces(|spaces| spaces.commit(heap_start()..heap_start() + bytes))
}

/// # Safety
/// The heap is empty, except that the `bytes` of an image's objects have been put back. The tables are that image's.
pub unsafe fn adopt(bytes: usize, first_objects: &[u8], strings: &[u8]) {
    with_spaces(|spaces| {
        spaces.old.adopt(bytes, first_objects);
        // Where a file is mapped, a page that is given back does not come back as zeros.
        spaces.large.note_old_top(spaces.old.used().end + super::pages::HUGE_PAGE);
        spaces.sizing.after_full(bytes, method_area::used_bytes());
        spaces.open_eden();
    });
    // SAFETY: the caller's contract.
    unsafe { interned::restore(strings) };
}
