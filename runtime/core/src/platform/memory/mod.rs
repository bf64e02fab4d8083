//! The [layout] of the address space, and the mapping of its ranges.

pub(crate) mod ballast;
mod layout;
mod on_demand;

use std::io;
use std::ops::Range;

use memmap2::{MmapMut, MmapOptions};

pub use self::ballast::{Allocator, lend_for};
pub use self::layout::{CARD_TABLE, CLASS_DATA, CODE_CACHE, Layout, Region, base, widen};
pub(crate) use self::layout::{HEAP_LIMIT, SIDE_TABLES, STACKS, heap_start};
pub use self::on_demand::is_limited;
pub(crate) use self::on_demand::{commit, commit_at_any_cost, decommit, is_committed, reserve};

/// Never mapped, so an access through null faults.
pub const NULL_PAGE: Range<usize> = 0..4096;
pub const CARD_SHIFT: u32 = 9;
/// What a reference store writes to its card. A clean card is zero.
pub const DIRTY_CARD: u8 = 1;

/// A multiple of the page size on every supported system.
pub(crate) const GRAIN: usize = 64 << 10;

/// 4 KB on x86-64, and up to 64 KB on AArch64.
pub fn page_size() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// The process's soft limit on one of the `RLIMIT_` resources, or `usize::MAX`.
pub fn resource_limit(resource: libc::__rlimit_resource_t) -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(resource, &mut limit) };
    limit.rlim_cur as usize
}

/// Maps zeroed, writable memory at exactly `range`. Pages cost nothing until they are touched.
pub(crate) fn map_zeroed(range: Range<usize>) -> io::Result<()> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    map_exactly(range.clone(), libc::PROT_READ | libc::PROT_WRITE, flags, -1)?;
    avoid_huge_pages(range);
    Ok(())
}

/// False if the kernel refuses, which it does when splitting a mapping would make too many.
///
/// # Safety
/// Nothing in the range is used again.
pub(crate) unsafe fn unmap(range: Range<usize>) -> bool {
    // SAFETY: the caller's contract.
    unsafe { libc::munmap(range.start as _, range.len()) == 0 }
}

/// [`map_zeroed`] at any address.
pub(crate) fn reserve_anywhere(bytes: usize) -> io::Result<MmapMut> {
    let mapping = MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?;
    avoid_huge_pages(mapping.as_ptr() as usize..mapping.as_ptr() as usize + bytes);
    Ok(mapping)
}

/// Where transparent huge pages are set to `always`, touching one byte would otherwise cost 2 MB, or even 512 MB.
fn avoid_huge_pages(range: Range<usize>) {
    // SAFETY: this advice changes no contents. A kernel without huge pages refuses it.
    unsafe { libc::madvise(range.start as _, range.len(), libc::MADV_NOHUGEPAGE) };
}

/// Touches the pages of a range that is about to be filled, which takes a third less time than a fault for each.
pub(crate) fn populate(range: Range<usize>) {
    if !range.is_empty() {
        // SAFETY: this advice changes no contents. An older kernel refuses it.
        unsafe { libc::madvise(range.start as _, range.len(), libc::MADV_POPULATE_WRITE) };
    }
}

/// For the mappings that the VM cannot start without.
pub(crate) fn map_at(range: Range<usize>, protection: i32, flags: i32, file: i32) -> io::Result<()> {
    map_exactly(range.clone(), protection, flags, file).map_err(|cause| explain(range, cause))
}

/// Allocates nothing, even when it fails.
fn map_exactly(range: Range<usize>, protection: i32, flags: i32, file: i32) -> io::Result<()> {
    let flags = flags | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: `MAP_FIXED_NOREPLACE` disturbs no existing mapping.
    let address = unsafe { libc::mmap(range.start as _, range.len(), protection, flags, file, 0) };
    if address == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    if address as usize != range.start {
        // SAFETY: an older kernel has taken the address as a hint, and nothing knows of the mapping that it made.
        unsafe { unmap(address as usize..address as usize + range.len()) };
        return Err(io::ErrorKind::AddrInUse.into());
    }
    Ok(())
}

fn explain(range: Range<usize>, cause: io::Error) -> io::Error {
    let hint = match cause.kind() {
        io::ErrorKind::OutOfMemory => ". Relax ulimit -v, ulimit -d or vm.overcommit_memory.",
        _ => "",
    };
    io::Error::new(cause.kind(), format!("cannot map {range:#x?}: {cause}{hint}"))
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn reserved_memory_declines_huge_pages() {
        let mapping = super::reserve_anywhere(8 << 20).unwrap();
        let holds_mapping = |line: &str| {
            let (start, end) = line.split(' ').next()?.split_once('-')?;
            let range = usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?;
            Some(range.contains(&(mapping.as_ptr() as usize)))
        };
        let maps = fs::read_to_string("/proc/self/smaps").unwrap();
        let mut lines = maps.lines().skip_while(|line| holds_mapping(line) != Some(true));
        let flags = lines.find(|line| line.starts_with("VmFlags:")).unwrap();
        let has_huge_pages = fs::read_to_string("/proc/meminfo").unwrap().contains("AnonHugePages:");
        assert_eq!(flags.contains(" nh"), has_huge_pages);
    }
}
