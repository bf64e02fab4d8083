//! `Unsafe`'s brief allocations, copies and fills. That a place is valid is the contract between `Unsafe` and its caller.
//!
//! After an access that has failed they decline, and the native method throws before it does anything.

use crate::heap::array_copy::BRIEF_BYTES;
use crate::platform::saved::is_building;
use crate::thread::raw_access;
use crate::{Nullable, Object};

use super::operands::Instance;

/// The address of a place: an object and an offset, or null and an address.
#[inline(always)]
pub fn place(base: Option<Object>, offset: u64) -> usize {
    base.address_or_zero().wrapping_add(offset as usize)
}

/// Runs an access that may fail. `None` if it has.
#[inline(always)]
pub fn unless_failing<R>(access: impl FnOnce() -> R) -> Option<R> {
    let result = raw_access::guarded(access);
    if raw_access::has_failed() { None } else { Some(result) }
}

/// A snapshot's builder has to see the native method called, as it must not save such an address.
pub fn allocate(_: Instance, bytes: u64) -> Option<u64> {
    if bytes as usize > BRIEF_BYTES || is_building() {
        return None;
    }
    // SAFETY: `malloc` has no preconditions.
    Some(unsafe { libc::malloc(bytes as usize) } as u64)
}

/// Giving a large block back to the kernel is not brief.
pub fn free(_: Instance, address: u64) -> Option<()> {
    // SAFETY: the module's contract.
    unsafe {
        if libc::malloc_usable_size(address as _) > BRIEF_BYTES {
            return None;
        }
        libc::free(address as _);
    }
    Some(())
}

pub fn copy(_: Instance, source: Option<Object>, from: u64, target: Option<Object>, to: u64, bytes: u64) -> Option<()> {
    if bytes as usize > BRIEF_BYTES {
        return None;
    }
    let (from, to) = (place(source, from) as *const u8, place(target, to) as *mut u8);
    // SAFETY: the module's contract.
    unless_failing(|| unsafe { std::ptr::copy(from, to, bytes as usize) })
}

pub fn fill(_: Instance, base: Option<Object>, offset: u64, bytes: u64, value: u8) -> Option<()> {
    if bytes as usize > BRIEF_BYTES {
        return None;
    }
    // SAFETY: the module's contract.
    unless_failing(|| unsafe { (place(base, offset) as *mut u8).write_bytes(value, bytes as usize) })
}
