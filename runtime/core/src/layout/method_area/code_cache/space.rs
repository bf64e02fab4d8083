//! The code cache's memory, and its allocator.
//!
//! The region is mapped for reading and execution only, and code gets in by being written to a file, so no page is
//! ever writable. A sandbox may rule that out, so there are three kinds of [`Backing`], which are tried in order.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;

use parking_lot::Mutex;

use crate::platform::arch;
use crate::platform::free_ranges::FreeRanges;
use crate::platform::memory::{self, CODE_CACHE};
use crate::platform::options::options;
use crate::platform::saved::is_building;

/// Code starts at multiples of this.
pub const GRANULE: usize = 64;

/// `ulimit -f` applies to a memory file too. Below this, the cache would soon be full.
const LEAST_FILE_SIZE: usize = 16 << 20;

const PROTECTION: i32 = libc::PROT_READ | libc::PROT_EXEC;

/// What holds the code, and how it is written.
enum Backing {
    /// A memory file, of which the region is a mapping.
    MemoryFile(File),
    /// Anonymous memory, written through `/proc/self/mem` as a debugger would.
    ProcessMemory(File),
    /// Anonymous memory that is both writable and executable, as HotSpot's is.
    Writable,
}

/// With the process that it belongs to.
static BACKING: OnceLock<(Backing, u32)> = OnceLock::new();
static FREE: Mutex<FreeRanges> = Mutex::new(FreeRanges::new());

pub fn initialize(bytes: usize) -> io::Result<()> {
    let region = CODE_CACHE.start()..CODE_CACHE.start() + bytes.clamp(1, CODE_CACHE.bytes).next_multiple_of(4096);
    arch::prepare_flushing()?;
    let backing = Backing::map(region.clone())?;
    BACKING.get_or_init(|| (backing, std::process::id()));
    FREE.lock().add(region);
    Ok(())
}

impl Backing {
    fn map(region: Range<usize>) -> io::Result<Backing> {
        // `perf` reads its map only for anonymous memory.
        let wants_file = !options().perf_map && memory::resource_limit(libc::RLIMIT_FSIZE) >= LEAST_FILE_SIZE;
        if wants_file && let Ok(file) = map_memory_file(region.clone()) {
            return Ok(Backing::MemoryFile(file));
        }
        memory::map_at(region.clone(), PROTECTION, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1)?;
        // Some kernels open this file, and then refuse writes to pages that are not writable.
        if let Ok(file) = File::options().write(true).open("/proc/self/mem")
            && file.write_all_at(&[0], region.start as u64).is_ok()
        {
            return Ok(Backing::ProcessMemory(file));
        }
        // SAFETY: the region has just been mapped, and holds nothing.
        match unsafe { libc::mprotect(region.start as _, region.len(), PROTECTION | libc::PROT_WRITE) } {
            0 => Ok(Backing::Writable),
            _ => Err(io::Error::other(format!("cannot write to the code cache: {}", io::Error::last_os_error()))),
        }
    }

    fn write(&self, code: &[u8], block: &CodeBlock) -> io::Result<()> {
        assert!(code.len() <= block.0.len());
        let address = block.0.start;
        match self {
            Backing::MemoryFile(file) => file.write_all_at(code, (address - CODE_CACHE.start()) as u64),
            Backing::ProcessMemory(file) => file.write_all_at(code, address as u64),
            Backing::Writable => {
                // SAFETY: the block is writable and large enough, and nothing runs it yet.
                unsafe { std::ptr::copy_nonoverlapping(code.as_ptr(), address as *mut u8, code.len()) };
                Ok(())
            }
        }
    }
}

fn map_memory_file(region: Range<usize>) -> io::Result<File> {
    // SAFETY: the name is a C string.
    let file = match unsafe { libc::memfd_create(c"brolga-code-cache".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => return Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, and ours.
        descriptor => unsafe { File::from_raw_fd(descriptor) },
    };
    memory::map_at(region, PROTECTION, libc::MAP_SHARED, file.as_raw_fd())?;
    Ok(file)
}

/// Machine code in the cache. Dropping it frees its space.
pub struct CodeBlock(Range<usize>);

impl CodeBlock {
    /// Copies code into the cache, once `relocate` has fitted it to its address. `None` if there is no room.
    pub fn new(code: &mut [u8], relocate: impl FnOnce(&mut [u8], usize)) -> Option<CodeBlock> {
        assert!(!is_building());
        // A forked child, such as a host's, shares the file with its parent, and would overwrite the parent's code.
        let (backing, _) = BACKING.get().filter(|(_, owner)| *owner == std::process::id())?;
        let block = CodeBlock(FREE.lock().take_lowest(code.len().next_multiple_of(GRANULE))?);
        relocate(code, block.0.start);
        backing.write(code, &block).ok()?;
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
    let Some((Backing::MemoryFile(file), _)) = BACKING.get() else { return };
    let (first, flags) = (code.start - code.start % memory::page_size(), libc::MAP_SHARED | libc::MAP_FIXED);
    // SAFETY: the pages are replaced by the same ones, in one step for every thread.
    unsafe {
        libc::mmap(first as _, code.end - first, PROTECTION, flags, file.as_raw_fd(), (first - CODE_CACHE.start()) as _)
    };
}

impl Drop for CodeBlock {
    fn drop(&mut self) {
        map_again(self.range());
        FREE.lock().add(self.range());
    }
}
