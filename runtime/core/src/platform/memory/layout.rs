//! Where the data areas lie in the address space. That is chosen once, before anything is mapped.
//!
//! Every area but the heap is a [`Region`], at a constant offset from the *base*. The base is a multiple of 4 GB, and the
//! method area lies within 2 GB of it. So a pointer into the method area is *narrowed* by dropping its upper half, and
//! [widened](widen) by adding the base. The heap ends by 32 GB whatever the base, so an object's address divided by 8
//! fits 32 bits.
//!
//! ```text
//!             0                    2 GB     32 GB                            128 GB
//! usually     | cards code classes | heap    | tables ballast stacks →
//! in a host   | the host's            | heap |                                | cards code classes … tables ballast stacks →
//! ```
//!
//! The base is usually zero. Compiled code then adds nothing, and has the addresses of classes and cards as immediates.
//! A process that has mapped something there, such as an executable that is not position-independent, gets the first
//! multiple of [`SPAN`] that is free. Both that and the heap's bounds are coarse, so a host gets the same layout in
//! every run although its own mappings are randomised. That matters because a snapshot and saved code are made for one
//! layout.

use std::fs;
use std::ops::Range;

/// One byte for each [`CARD_SHIFT`](super::CARD_SHIFT)-sized card of the addresses up to [`HEAP_LIMIT`].
pub const CARD_TABLE: Region = Region::at(0x1000_0000..0x1400_0000);
/// The part of the method area that holds machine code.
pub const CODE_CACHE: Region = Region::at(0x1800_0000..0x2000_0000);
/// The part of the method area that holds class data.
pub const CLASS_DATA: Region = Region::at(0x2000_0000..0x8000_0000);
/// The collector's other tables.
pub(crate) const SIDE_TABLES: Region = Region::at(0x8_0000_0000..0x8_8000_0000);
/// Used only where the system limits what is mapped.
pub(super) const BALLAST: Region = Region::at(0x8_8000_0000..0x11_0000_0000);
/// Threads' stacks, from the bottom up.
pub(crate) const STACKS: Region = Region::at(0x11_0000_0000..0x4000_0000_0000);

/// No reference reaches beyond this.
pub(crate) const HEAP_LIMIT: usize = 32 * GB;

const GB: usize = 1 << 30;
/// How far from a base the addresses must be free. That is room for the stacks of thousands of threads.
const SPAN: usize = 128 * GB;
const HIGHEST_BASE: usize = 64 * SPAN;

/// Addresses at a constant distance from the base.
#[derive(Clone, Copy)]
pub struct Region {
    /// From the base. In the method area, that is the narrow address.
    pub offset: usize,
    pub bytes: usize,
}

impl Region {
    const fn at(offsets: Range<usize>) -> Region {
        Region { offset: offsets.start, bytes: offsets.end - offsets.start }
    }

    #[inline(always)]
    pub fn start(self) -> usize {
        base() + self.offset
    }

    #[inline(always)]
    pub fn addresses(self) -> Range<usize> {
        self.start()..self.start() + self.bytes
    }

    #[inline(always)]
    pub fn contains(self, address: &usize) -> bool {
        self.addresses().contains(address)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    base: usize,
    heap_start: usize,
    heap_end: usize,
}

/// Not atomic, so that a loop can keep the base in a register.
static mut LAYOUT: Layout = Layout::USUAL;

impl Default for Layout {
    fn default() -> Self {
        Layout::USUAL
    }
}

impl Layout {
    pub const USUAL: Layout = Layout { base: 0, heap_start: 2 * GB, heap_end: HEAP_LIMIT };

    /// The layout that avoids what the process has mapped. Without `/proc`, nothing is taken to be in the way.
    pub fn find(avoids_low_addresses: bool) -> Result<Layout, &'static str> {
        let maps = fs::read("/proc/self/maps").unwrap_or_default();
        let mut taken = Vec::from_iter(maps.split(|&byte| byte == b'\n').filter_map(mapped_range));
        if avoids_low_addresses {
            taken.push(0..4 * GB);
        }
        Layout::avoiding(&taken)
    }

    fn avoiding(taken: &[Range<usize>]) -> Result<Layout, &'static str> {
        let is_free = |range: Range<usize>| taken.iter().all(|it| it.end <= range.start || range.end <= it.start);
        let has_room = |&base: &usize| {
            is_free(base + CARD_TABLE.offset..base + CLASS_DATA.offset + CLASS_DATA.bytes)
                && is_free(base + SIDE_TABLES.offset..base + SPAN)
        };
        let Some(base) = (0..=HIGHEST_BASE).step_by(SPAN).find(has_room) else {
            return Err("The process has no free addresses for the method area");
        };
        let (mut heap, mut run_start) = (0..0, Layout::USUAL.heap_start);
        for start in (Layout::USUAL.heap_start..HEAP_LIMIT).step_by(GB) {
            let end = start + GB;
            if !is_free(start..end) {
                run_start = end;
            } else if end - run_start > heap.len() {
                heap = run_start..end;
            }
        }
        // The young spaces take up to a gigabyte of addresses.
        if heap.len() < 2 * GB {
            return Err("The process has no 2 GB of free addresses below 32 GB, where the heap must lie");
        }
        Ok(Layout { base, heap_start: heap.start, heap_end: heap.end })
    }

    /// The addresses that the heap may use.
    pub const fn heap(self) -> Range<usize> {
        self.heap_start..self.heap_end
    }

    /// # Safety
    /// No data area has been mapped, and no other thread is in the VM's code.
    pub(crate) unsafe fn adopt(self) {
        // SAFETY: the caller's contract.
        unsafe { LAYOUT = self };
    }
}

/// Reads the start of a line of `/proc/self/maps`.
fn mapped_range(line: &[u8]) -> Option<Range<usize>> {
    let (start, end) = str::from_utf8(line.split(|&byte| byte == b' ').next()?).ok()?.split_once('-')?;
    Some(usize::from_str_radix(start, 16).ok()?..usize::from_str_radix(end, 16).ok()?)
}

#[inline(always)]
pub fn base() -> usize {
    // SAFETY: by the contract of `adopt`, the one write comes before every read.
    unsafe { LAYOUT.base }
}

/// The whole address of a place in the method area.
#[inline(always)]
pub fn widen(narrow: u32) -> usize {
    // The interpreter's calls are chains of such pointers. A branch that is predicted adds nothing to the time from one load
    // to the next, and an addition would.
    let mut address = narrow as usize;
    if base() != 0 {
        std::hint::cold_path();
        address += base();
        // SAFETY: there is no instruction. It only stops the compiler from merging the two paths.
        unsafe { std::arch::asm!("/* {} */", inout(reg) address, options(nomem, nostack, preserves_flags)) };
    }
    address
}

#[inline(always)]
pub(crate) fn heap_start() -> usize {
    // SAFETY: as in `base`.
    unsafe { LAYOUT.heap_start }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The base and the heap's bounds, in gigabytes, in a process that has its libraries and one more mapping.
    fn beside(mapping: Range<usize>) -> Option<[usize; 3]> {
        let layout = Layout::avoiding(&[mapping, 0x7f00_0000_0000..0x7fff_ffff_f000]).ok()?;
        Some([layout.base, layout.heap_start, layout.heap_end].map(|address| address / GB))
    }

    #[test]
    fn only_what_is_in_the_way_moves_an_area() {
        assert_eq!(beside(0x40_0000..0x300_0000), Some([0, 2, 32]));
        assert_eq!(beside(0x3456_7000..0x3460_0000), Some([128, 2, 32]));
        assert_eq!(beside(0x1_0000..4 * GB + 4096), Some([128, 5, 32]));
        assert_eq!(beside(20 * GB..20 * GB + 4096), Some([0, 2, 20]));
        assert_eq!(beside(40 * GB..200 * GB), Some([256, 2, 32]));
    }

    #[test]
    fn the_heap_cannot_lie_above_32_gigabytes() {
        assert_eq!(beside(0..30 * GB), Some([128, 30, 32]));
        assert_eq!(beside(0..31 * GB), None);
    }
}
