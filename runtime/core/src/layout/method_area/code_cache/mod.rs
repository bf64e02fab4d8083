//! The code cache: the part of the method area that holds compiled methods, and the map from an address to its method.
//!
//! `execution::installed_code` decides which of them calls enter, and when they are freed.

mod compiled_method;
mod notes;
mod space;

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

pub use compiled_method::*;
use memmap2::MmapMut;
pub use notes::*;
pub use space::{CodeBlock, GRANULE};

use crate::platform::memory::{self, CODE_CACHE};

/// The stubs are reached through jumps at fixed narrow addresses, so the method area holds no address in the executable.
pub const INTERPRETER_ENTRY: u32 = CODE_CACHE.offset as u32;
pub const RUNTIME_ENTRY: u32 = INTERPRETER_ENTRY + GRANULE as u32;

/// The compiled method that each granule belongs to.
static OWNERS: OnceLock<MmapMut> = OnceLock::new();

pub(crate) fn initialize(bytes: usize) -> io::Result<()> {
    space::initialize(bytes)?;
    let owners = memory::reserve_anywhere(CODE_CACHE.bytes / GRANULE * size_of::<usize>())?;
    OWNERS.get_or_init(|| owners);
    Ok(())
}

fn owner(address: usize) -> Option<&'static AtomicPtr<CompiledMethod>> {
    // SAFETY: the mapping has a zeroed pointer for each granule.
    let owners = unsafe { std::slice::from_raw_parts(OWNERS.get()?.as_ptr().cast(), CODE_CACHE.bytes / GRANULE) };
    owners.get(address.wrapping_sub(CODE_CACHE.start()) / GRANULE)
}

/// The compiled method that a call returns to.
///
/// # Safety
/// A live frame returns to the address, for as long as the result is used.
pub unsafe fn containing<'a>(return_address: usize) -> Option<&'a CompiledMethod> {
    // SAFETY: the caller's contract keeps the code from being swept.
    unsafe { owner(return_address.wrapping_sub(1))?.load(Ordering::Acquire).as_ref() }
}

/// Lets [`containing`] find the code, which stays where it is for as long as it has its addresses.
pub(crate) fn record_owner(code: &CompiledMethod) {
    for granule in code.code.range().step_by(GRANULE).filter_map(owner) {
        granule.store(std::ptr::from_ref(code).cast_mut(), Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    /// A crash report asks about any pc.
    #[test]
    fn no_code_contains_address_zero() {
        // SAFETY: no result is used.
        assert!(unsafe { super::containing(0) }.is_none());
    }
}
