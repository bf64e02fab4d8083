//! Maps memory as it is needed, where the system counts even what is never touched.
//!
//! Usually a reservation is one mapping, made at the start, and [`commit`] has nothing to do. Under `ulimit -v`,
//! `ulimit -d` or `vm.overcommit_memory=2` that would waste most of the allowance. There a reservation only names its
//! addresses, and its owner commits each part before using it, at a time when it can still throw `OutOfMemoryError`.

use std::ops::Range;
use std::sync::LazyLock;
use std::{fs, io};

use parking_lot::Mutex;

use super::{GRAIN, ballast, explain, map_zeroed, resource_limit, unmap};
use crate::platform::free_ranges::FreeRanges;

/// The addresses that have not been committed.
static UNCOMMITTED: LazyLock<Mutex<FreeRanges>> = LazyLock::new(|| Mutex::new(FreeRanges::of(0..usize::MAX)));

/// Whether the system limits what the process maps, touched or not.
pub fn is_limited() -> bool {
    static IS_LIMITED: LazyLock<bool> = LazyLock::new(|| {
        [libc::RLIMIT_AS, libc::RLIMIT_DATA].map(resource_limit) != [usize::MAX; 2]
            || fs::read("/proc/sys/vm/overcommit_memory").is_ok_and(|mode| mode.starts_with(b"2"))
    });
    *IS_LIMITED
}

/// Sets `range` aside for zeroed, writable memory, whose pages cost nothing until they are touched. A part may be used
/// once it has been [committed](commit).
pub(crate) fn reserve(range: Range<usize>) -> io::Result<()> {
    if is_limited() { Ok(()) } else { map_zeroed(range.clone()).map_err(|cause| explain(range, cause)) }
}

pub(crate) fn is_committed(range: Range<usize>) -> bool {
    !is_limited() || UNCOMMITTED.lock().first_within(range).is_none()
}

/// Makes a part of a reservation usable. What is in use there stays as it is.
pub(crate) fn commit(range: Range<usize>) -> io::Result<()> {
    if !is_limited() {
        return Ok(());
    }
    let mut uncommitted = UNCOMMITTED.lock();
    let range = range.start / GRAIN * GRAIN..range.end.next_multiple_of(GRAIN);
    while let Some(part) = uncommitted.first_within(range.clone()) {
        ballast::exchange_for(part.len(), || map_zeroed(part.clone())).map_err(|cause| explain(part.clone(), cause))?;
        uncommitted.remove(part);
    }
    Ok(())
}

/// The same for what cannot be refused. It may take the last of the ballast.
pub(crate) fn commit_at_any_cost(range: Range<usize>) -> io::Result<()> {
    loop {
        let result = commit(range.clone());
        if result.is_ok() || !ballast::sacrifice(range.len()) {
            return result;
        }
    }
}

/// Undoes [`commit`] for the whole grains in `range`. False if some of them stay committed.
///
/// # Safety
/// The range is part of a reservation, and is not used again before it is committed.
pub(crate) unsafe fn decommit(range: Range<usize>) -> bool {
    if !is_limited() {
        return false;
    }
    let mut uncommitted = UNCOMMITTED.lock();
    let (mut start, end) = (range.start.next_multiple_of(GRAIN), range.end / GRAIN * GRAIN);
    while start < end {
        let absent = uncommitted.first_within(start..end).unwrap_or(end..end);
        let part = start..absent.start;
        if !part.is_empty() {
            // SAFETY: the caller's contract.
            if !unsafe { unmap(part.clone()) } {
                return false;
            }
            ballast::take_back(part.len());
            uncommitted.add(part);
        }
        start = absent.end;
    }
    true
}
