//! The fixed layout of the address space, and the mapping of its ranges.
//!
//! Everything but the heap lies below 2 GB, so its addresses fit a signed 32-bit immediate. The heap ends
//! at 32 GB, so an object's address divided by 8 fits 32 bits.

use std::io;
use std::ops::Range;

/// Never mapped, so an access through null faults.
pub const NULL_PAGE: Range<usize> = 0..4096;
/// One byte for each [`CARD_SHIFT`]-sized card of the addresses up to the heap's end.
pub const CARD_TABLE: Range<usize> = 0x1000_0000..0x1400_0000;
pub const CARD_SHIFT: u32 = 9;
/// What a reference store writes to its card. A clean card is zero.
pub const DIRTY_CARD: u8 = 1;
/// The part of the method area that holds machine code.
pub const CODE_CACHE: Range<usize> = 0x1800_0000..0x2000_0000;
/// The part of the method area that holds class data.
pub const CLASS_DATA: Range<usize> = 0x2000_0000..0x8000_0000;
pub const HEAP: Range<usize> = 0x8000_0000..0x8_0000_0000;

/// 4 KB on x86-64, and up to 64 KB on AArch64.
pub fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Maps zeroed, writable memory at exactly `range`. Pages cost nothing until they are touched.
pub fn reserve(range: Range<usize>) -> io::Result<()> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    map_at(range, libc::PROT_READ | libc::PROT_WRITE, flags, -1)
}

/// Touches the pages of a range that is about to be filled, which takes a third less time than a fault for each.
pub(crate) fn populate(range: Range<usize>) {
    if !range.is_empty() {
        // SAFETY: this advice changes no contents. An older kernel refuses it.
        unsafe { libc::madvise(range.start as _, range.len(), libc::MADV_POPULATE_WRITE) };
    }
}

pub(crate) fn map_at(range: Range<usize>, protection: i32, flags: i32, file: i32) -> io::Result<()> {
    let flags = flags | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: `MAP_FIXED_NOREPLACE` disturbs no existing mapping.
    let address = unsafe { libc::mmap(range.start as _, range.len(), protection, flags, file, 0) };
    if address as usize == range.start {
        return Ok(());
    }
    let cause = if address == libc::MAP_FAILED { io::Error::last_os_error() } else { io::ErrorKind::AddrInUse.into() };
    Err(io::Error::new(cause.kind(), format!("cannot map {range:#x?}: {cause}")))
}
