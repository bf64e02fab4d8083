//! The code cache's memory, and its allocator.
//!
//! The region is a memory file that is mapped for reading and execution only. Code gets in by being written to the
//! file, so no page is ever mapped writable.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::arch;
use crate::free_ranges::FreeRanges;
use crate::memory::{self, CODE_CACHE};
use crate::vm::vm;

/// Code starts at multiples of this.
pub const GRANULE: usize = 64;

/// `ulimit -f` applies to a memory file too. Below this, the cache would soon be full.
const LEAST_FILE_SIZE: usize = 16 << 20;

const PROTECTION: i32 = libc::PROT_READ | libc::PROT_EXEC;

/// With the address at which the file starts. That is zero if the file is all of the process's memory.
static FILE: OnceLock<(File, usize)> = OnceLock::new();
static FREE: Mutex<FreeRanges> = Mutex::new(FreeRanges::new());

pub fn initialize(bytes: usize) -> io::Result<()> {
    let region = CODE_CACHE.start..CODE_CACHE.start + bytes.clamp(1, CODE_CACHE.len()).next_multiple_of(4096);
    arch::prepare_flushing()?;
    let file = if vm().options.perf_map || memory::resource_limit(libc::RLIMIT_FSIZE) < LEAST_FILE_SIZE {
        // `perf` reads its map only for anonymous memory. The kernel lets a process write to that as a debugger would.
        memory::map_at(region.clone(), PROTECTION, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1)?;
        (File::options().write(true).open("/proc/self/mem")?, 0)
    } else {
        // SAFETY: the name is a C string.
        let file = match unsafe { libc::memfd_create(c"brolga-code-cache".as_ptr(), libc::MFD_CLOEXEC) } {
            -1 => return Err(io::Error::last_os_error()),
            // SAFETY: the descriptor is new, and ours.
            descriptor => unsafe { File::from_raw_fd(descriptor) },
        };
        memory::map_at(region.clone(), PROTECTION, libc::MAP_SHARED, file.as_raw_fd())?;
        (file, region.start)
    };
    FILE.get_or_init(|| file);
    FREE.lock().add(region);
    Ok(())
}

/// Machine code in the cache. Dropping it frees its space.
pub struct CodeBlock(Range<usize>);

impl CodeBlock {
    /// Copies code into the cache, once `relocate` has fitted it to its address. `None` if there is no room.
    pub fn new(code: &mut [u8], relocate: impl FnOnce(&mut [u8], usize)) -> Option<CodeBlock> {
        // A builder shares the file with its parent.
        assert!(!crate::snapshot::is_building());
        let block = CodeBlock(FREE.lock().take_lowest(code.len().next_multiple_of(GRANULE))?);
        relocate(code, block.0.start);
        let (file, start) = FILE.get()?;
        file.write_all_at(code, (block.0.start - start) as u64).ok()?;
        arch::flush_instructions(block.range()).ok()?;
        Some(block)
    }

    pub fn range(&self) -> Range<usize> {
        self.0.clone()
    }
}

/// An emulator such as QEMU does not notice a write to the file, and would go on running its translation of the code
/// that was there before. It forgets that when the pages are mapped anew.
fn map_again(code: Range<usize>) {
    let Some((file, start)) = FILE.get().filter(|(_, start)| *start != 0) else { return };
    let (first, flags) = (code.start - code.start % memory::page_size(), libc::MAP_SHARED | libc::MAP_FIXED);
    // SAFETY: the pages are replaced by the same ones, in one step for every thread.
    unsafe { libc::mmap(first as _, code.end - first, PROTECTION, flags, file.as_raw_fd(), (first - start) as _) };
}

impl Drop for CodeBlock {
    fn drop(&mut self) {
        map_again(self.range());
        FREE.lock().add(self.range());
    }
}
