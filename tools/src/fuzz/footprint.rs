//! Measures how much memory a thread touches between two safepoints, with no clock and no second thread.
//!
//! One copy or intrinsic would need gigabytes to run into the limit of [`super::stall`]. So a game first has the pages
//! of its operand evicted, after which the first touch of each is a page fault, and the kernel counts those for each
//! thread. The VM reports each place at which the thread could be stopped, and the faults between two such places are the
//! work of that *stretch*.
//!
//! A fault always stands for a page that the thread has touched, so no load on the machine makes the measure too high.
//! Pages that are still resident make it too low, which can only hide a finding.

use std::cell::Cell;

use brolga_runtime::heap::object::ELEMENTS_OFFSET;
use brolga_runtime::{Carrier, Object, Thread};

/// The VM moves 4 MB without a poll, which touches as much again in its source, and zeroes 8 MB.
pub const LIMIT: usize = 12 << 20;
/// Each costs system calls, and a loop may poll in every iteration. After so many, the thread evidently polls.
const MAX_STRETCHES: u32 = 300;

thread_local! {
    /// The count of faults at the start of the current stretch, unless the thread is between two.
    static START: Cell<Option<usize>> = const { Cell::new(None) };
    static MOST_FAULTS: Cell<usize> = const { Cell::new(0) };
    static STRETCHES: Cell<u32> = const { Cell::new(0) };
}

fn page_bytes() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// Of the calling thread.
fn faults() -> usize {
    // SAFETY: zeros are a valid `rusage`, and stay if the call fails.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage.ru_minflt as usize
    }
}

/// A huge page would come in with one fault.
fn allow_huge_pages(is_allowed: bool) {
    let unused: libc::c_ulong = 0;
    // SAFETY: this only changes how the kernel backs memory.
    unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, libc::c_ulong::from(!is_allowed), unused, unused, unused) };
}

/// Takes away the pages that lie wholly among an array's elements, which become zeros.
pub fn evict(array: Object) {
    let start = (array.address() + ELEMENTS_OFFSET).next_multiple_of(page_bytes());
    let end = (array.address() + array.size()) / page_bytes() * page_bytes();
    if start < end {
        // SAFETY: the heap is private memory, and zeros are valid elements of any array.
        unsafe { libc::madvise(start as *mut libc::c_void, end - start, libc::MADV_DONTNEED) };
    }
}

pub fn begin(thread: &Thread) {
    allow_huge_pages(false);
    MOST_FAULTS.set(0);
    STRETCHES.set(0);
    thread.report_safepoints(true);
    begin_stretch();
}

/// Returns the most bytes that any stretch has touched.
pub fn end(thread: &Thread) -> usize {
    end_stretch(thread);
    thread.report_safepoints(false);
    allow_huge_pages(true);
    MOST_FAULTS.get() * page_bytes()
}

pub fn begin_stretch() {
    START.set(Some(faults()));
}

pub fn end_stretch(thread: &Carrier) {
    let Some(start) = START.take() else { return };
    MOST_FAULTS.set(MOST_FAULTS.get().max(faults().saturating_sub(start)));
    STRETCHES.set(STRETCHES.get() + 1);
    if STRETCHES.get() == MAX_STRETCHES {
        thread.report_safepoints(false);
    }
}
