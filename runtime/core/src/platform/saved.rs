//! The statics that a snapshot saves, and whether this process is there to build one.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

/// Declares a `static` whose value is part of a snapshot.
#[macro_export]
macro_rules! saved {
    ($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr;) => {
        $(#[$attribute])*
        #[used]
        #[unsafe(link_section = "brolga_saved")]
        $visibility static $name: $type = $crate::platform::saved::plain($value);
    };
}

/// A type whose bytes mean the same in another process, once the method area is back.
pub trait Plain {}
impl Plain for AtomicU32 {}
impl Plain for AtomicUsize {}
impl<T: Plain, const N: usize> Plain for [T; N] {}

#[doc(hidden)]
pub const fn plain<T: Plain>(value: T) -> T {
    value
}

/// The linker gathers the saved statics in one section, and marks its ends.
pub(crate) fn statics() -> *mut [u8] {
    unsafe extern "C" {
        static mut __start_brolga_saved: u8;
        static mut __stop_brolga_saved: u8;
    }
    let (start, end) = (&raw mut __start_brolga_saved, &raw mut __stop_brolga_saved);
    std::ptr::slice_from_raw_parts_mut(start, end as usize - start as usize)
}

static IS_BUILDING: AtomicBool = AtomicBool::new(false);

/// Dedicates the process to building a snapshot. It will run no program, and compile nothing.
pub fn start_building() {
    IS_BUILDING.store(true, Relaxed);
    crate::platform::host::Hooks::NONE.install();
}

pub fn is_building() -> bool {
    IS_BUILDING.load(Relaxed)
}
