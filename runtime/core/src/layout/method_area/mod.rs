//! The method area (JVMS §2.5.4): a range of the [layout](crate::platform::memory::Layout), divided into one arena per loader.
//!
//! What lives here is plain data: no `Vec`, `Box`, OS lock or function pointer. So the area can be saved as it is,
//! a loader is unloaded by freeing its arena, and every pointer into it fits 32 bits. References into it are
//! `'static` by convention: they stay valid for as long as their loader is reachable.

mod arena;
mod body;
mod class;
pub mod code_cache;
pub(crate) mod constant_pool;
pub mod context_profile;
pub mod dispatch;
mod field;
mod finals;
mod fingerprints;
mod index;
mod loader;
mod method;
pub mod profile;
pub(crate) mod progress;
mod root;
mod table;

use std::io;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU32, Ordering};

pub use arena::{Arena, used_bytes};
pub(crate) use arena::{can_grow_by, commit, merge_free_chunks, top};
pub use body::{BytecodePosition, MethodBody};
pub use class::{Class, DISPLAY_DEPTH, Shape, State, Strength};
pub use constant_pool::{Entry, Linkage, RuntimeConstantPool};
pub use field::Field;
pub use fingerprints::with_fingerprint;
pub use index::ClassList;
pub(crate) use loader::Lane;
pub use loader::Loader;
pub use method::{Method, MethodFlags, slot_indices};
pub(crate) use root::visit_recent_roots;
pub use root::{OwnedRoot, Root};
pub use table::Table;

use crate::platform::memory::{self, CLASS_DATA};
use crate::platform::saved::Plain;

pub(crate) fn initialize() -> io::Result<()> {
    memory::reserve(CLASS_DATA.addresses())?;
    commit(0)?;
    Loader::create_boot();
    Ok(())
}

/// The narrow address, which [`memory::widen`] makes whole.
#[inline(always)]
pub fn address_of<T>(value: &'static T) -> u32 {
    debug_assert!(CLASS_DATA.contains(&(&raw const *value as usize)));
    &raw const *value as usize as u32
}

/// # Safety
/// `address` came from [`address_of`] a `T` whose loader is still reachable.
#[inline(always)]
pub unsafe fn at<T>(address: u32) -> &'static T {
    // SAFETY: the caller's contract.
    unsafe { &*(memory::widen(address) as *const T) }
}

/// A 32-bit pointer into the method area that may be null. Setting it publishes its target.
#[repr(transparent)]
pub struct Link<T>(AtomicU32, PhantomData<fn() -> T>);

impl<T> Plain for Link<T> {}

impl<T> Default for Link<T> {
    fn default() -> Self {
        Link::null()
    }
}

impl<T> Link<T> {
    pub const fn null() -> Self {
        Link(AtomicU32::new(0), PhantomData)
    }

    pub fn new(target: Option<&'static T>) -> Self {
        Link(AtomicU32::new(target.map_or(0, address_of)), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        let address = self.0.load(Ordering::Acquire);
        // SAFETY: only the address of a `T` is ever stored.
        (address != 0).then(|| unsafe { at(address) })
    }

    #[inline(always)]
    pub fn set(&self, target: Option<&'static T>) {
        self.0.store(target.map_or(0, address_of), Ordering::Release);
    }

    /// Sets a null link, and returns the target that it ends up with.
    pub fn set_once(&self, target: &'static T) -> &'static T {
        let _ = self.0.compare_exchange(0, address_of(target), Ordering::AcqRel, Ordering::Acquire);
        self.get().unwrap_or(target)
    }
}

/// Gives a method-area type the identity of its address.
macro_rules! identity {
    ($type:ty) => {
        impl PartialEq for $type {
            #[inline(always)]
            fn eq(&self, other: &Self) -> bool {
                std::ptr::eq(self, other)
            }
        }

        impl Eq for $type {}

        impl std::hash::Hash for $type {
            fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
                std::ptr::hash(self, state);
            }
        }

        impl std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}
use identity;

/// How far definitions may fill the method area. The rest is for what loaded classes go on to need.
pub(crate) const CAPACITY: usize = CLASS_DATA.bytes / 8 * 7;
