//! A table beside the heap, as long as the heap may ever need, that costs memory only where it is touched.

use std::io;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

use memmap2::MmapMut;

use super::pages;
use crate::memory;

/// A type for which zero bytes are a value.
pub trait Entry {}
impl Entry for AtomicU16 {}
impl Entry for AtomicU32 {}
impl Entry for AtomicU64 {}

/// Starts as zeros.
pub struct SideTable<T>(MmapMut, PhantomData<T>);

impl<T: Entry> SideTable<T> {
    pub fn new(length: usize) -> io::Result<Self> {
        Ok(SideTable(memory::reserve_anywhere(length * size_of::<T>())?, PhantomData))
    }

    /// Says that the first `count` entries will all be used, in no order.
    pub fn expect_use(&self, count: usize) {
        pages::prefer_huge(self.as_ptr() as usize..self[count..].as_ptr() as usize);
    }
}

impl<T: Entry> Deref for SideTable<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping is page-aligned, and holds zeros or what has been stored through the entries.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len() / size_of::<T>()) }
    }
}
