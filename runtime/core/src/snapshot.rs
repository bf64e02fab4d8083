//! Saves the method area and the heap, and maps them back into a later process of the same build and layout.
//!
//! Both return to the same addresses, so nothing is relocated. A `static` that leads into either is declared with
//! [`saved!`](crate::saved), and comes back with them. Every other `static` starts afresh, so it must be a lock, a
//! cache that fills itself, or something of the process's own: `tests/corpus/cache/statics.txt` lists those.
//!
//! ```text
//! | method area | heap | saved statics | the heap's tables | the caller's notes | the length of each part |
//! ```

use std::io;
use std::os::fd::AsRawFd;

use brolga_cache::Entry;

use crate::engine::execution::{tiering, unbind_native};
use crate::engine::linking::constraints;
use crate::layout::method_area;
use crate::platform::memory::{CLASS_DATA, heap_start};
use crate::platform::saved::statics;
pub use crate::platform::saved::{is_building, start_building};
use crate::thread::safepoint::stop_the_world;
use crate::{Loader, Method, Thread, heap};

/// The two mapped parts are padded to this, which is a multiple of the page size on every supported system.
const ALIGNMENT: usize = 64 << 10;
const PARTS: usize = 6;

pub fn all_methods() -> impl Iterator<Item = &'static Method> {
    Loader::all().flat_map(Loader::classes).flat_map(|class| class.methods)
}

/// What [`save`] hands to its writer.
pub struct Image<'a> {
    /// Every live object.
    pub objects: &'a [u8],
    /// The contents of the cache's entry.
    pub parts: &'a [&'a [u8]],
}

/// Takes a snapshot, or says why there cannot be one. `thread` is the only thread, has no frames and holds no lock,
/// and has just collected the whole heap.
pub fn save<R>(thread: &mut Thread, notes: &[u8], write: impl FnOnce(Image) -> R) -> Result<R, &'static str> {
    stop_the_world(thread, |world| {
        if world.threads.len() > 1 {
            return Err("a second thread has started");
        }
        if !constraints::is_empty() {
            return Err("class loaders have been constrained");
        }
        let heap::Image { objects, first_objects, strings } = heap::image(world)?;
        for method in all_methods() {
            unbind_native(method);
            // What booting saw says nothing about the program.
            for profile in method.existing_profiles() {
                profile.clear();
            }
        }
        let padded = [objects, &vec![0; objects.len().next_multiple_of(ALIGNMENT) - objects.len()]].concat();
        let class_bytes = (method_area::top() - CLASS_DATA.start()).next_multiple_of(ALIGNMENT);
        // SAFETY: both ranges are mapped, and nothing else runs. The method area is zero beyond its top.
        let (classes, statics) =
            unsafe { (std::slice::from_raw_parts(CLASS_DATA.start() as *const u8, class_bytes), &*statics()) };
        let parts: [&[u8]; PARTS] = [classes, &padded, statics, &first_objects, &strings, notes];
        let mut lengths = parts.map(<[u8]>::len);
        lengths[1] = objects.len();
        let lengths = lengths.map(usize::to_ne_bytes);
        Ok(write(Image { objects, parts: &[&parts[..], &[lengths.as_flattened()]].concat() }))
    })
}

/// An entry that [`save`] wrote.
pub struct Snapshot(Entry);

impl Snapshot {
    /// # Safety
    /// [`save`] wrote the entry, in this build of brolga.
    pub unsafe fn new(entry: Entry) -> Snapshot {
        Snapshot(entry)
    }

    fn parts(&self) -> [&[u8]; PARTS] {
        let lengths: &[[u8; size_of::<usize>()]] = self.0[self.0.len() - size_of::<[usize; PARTS]>()..].as_chunks().0;
        let mut start = 0;
        std::array::from_fn(|index| {
            let part = &self.0[start..start + usize::from_ne_bytes(lengths[index])];
            start += part.len().next_multiple_of(if index < 2 { ALIGNMENT } else { 1 });
            part
        })
    }

    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn notes(&self) -> &[u8] {
        self.parts()[PARTS - 1]
    }

    /// Takes the place of [`crate::engine::linking::bootstrap`], and of all that the builder did afterwards. A failure leaves
    /// the VM unusable.
    ///
    /// # Safety
    /// The VM has only just been created: it has no thread, and nothing refers to its boot loader.
    pub unsafe fn restore(self) -> io::Result<()> {
        let [classes, objects, saved, first_objects, strings, _] = self.parts();
        method_area::commit(classes.len())?;
        heap::make_room(objects.len())?;
        for (address, part) in [(CLASS_DATA.start(), classes), (heap_start(), objects)] {
            let offset = (part.as_ptr() as usize - self.0.as_ptr() as usize) as libc::off_t;
            let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_FIXED);
            let (length, file) = (part.len().next_multiple_of(ALIGNMENT), self.0.file().map_or(-1, AsRawFd::as_raw_fd));
            // SAFETY: the range is reserved, and by the caller's contract unused.
            if unsafe { libc::mmap(address as _, length, protection, flags, file, offset) } == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
        }
        // SAFETY: the statics are plain atomics, and nothing is using them.
        unsafe { (*statics()).copy_from_slice(saved) };
        // SAFETY: the objects have just been mapped.
        unsafe { heap::adopt(objects.len(), first_objects, strings) };
        if !tiering::ticks_as_usual() {
            all_methods().for_each(tiering::choose_ticks);
        }
        Ok(())
    }
}
