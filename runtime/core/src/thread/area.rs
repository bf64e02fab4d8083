//! The memory of a thread's own data areas. They share one mapping, since the kernel limits how many a process has.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use memmap2::MmapRaw;

use crate::memory;

const ALIGNMENT: usize = 4096;

/// Zeroed memory that costs nothing until it is touched.
pub(super) struct Area {
    range: Range<*mut u8>,
    _mapping: Arc<MmapRaw>,
}

impl Area {
    /// Areas of at least these sizes.
    pub fn map<const N: usize>(sizes: [usize; N]) -> io::Result<[Area; N]> {
        let sizes = sizes.map(|size| size.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX));
        let total = sizes.into_iter().fold(0, usize::saturating_add);
        let mapping = Arc::new(MmapRaw::from(memory::reserve_anywhere(total)?));
        let mut end = mapping.as_mut_ptr();
        Ok(sizes.map(|size| {
            let start = end;
            end = start.wrapping_add(size);
            Area { range: start..end, _mapping: mapping.clone() }
        }))
    }

    #[inline(always)]
    pub fn start<T>(&self) -> *mut T {
        self.range.start.cast()
    }

    #[inline(always)]
    pub fn end<T>(&self) -> *mut T {
        self.range.end.cast()
    }
}
