//! The layout of objects, and access to their fields and elements.
//!
//! ```text
//! 0  class pointer (32 bits)      4  mark: locked, contended, age (4), hash (26)
//! 8  fields, or an array's length                     16  an array's elements
//! ```

use std::cell::Cell;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU32, Ordering, fence};

use brolga_classfile::Kind;

use crate::layout::barriers::{self, Directly, mark_card};
use crate::layout::method_area::{self, Shape};
use crate::{Class, Field};

pub const MARK_OFFSET: usize = 4;
pub const HEADER_BYTES: usize = 8;
pub const LENGTH_OFFSET: usize = 8;
pub const ELEMENTS_OFFSET: usize = 16;
/// Where a mirror keeps the class that it stands for.
pub const MIRROR_CLASS_OFFSET: usize = 8;
/// Where a mirror's static fields start, references first.
pub const STATICS_OFFSET: usize = 112;
pub const ALIGNMENT: usize = 1 << barriers::REFERENCE_SHIFT;

pub const LOCKED: u32 = 1;
/// A thread may be parked, waiting for the lock.
pub const CONTENDED: u32 = 2;
pub const AGE_SHIFT: u32 = 2;
/// A hash of zero has not been assigned yet.
pub const HASH_SHIFT: u32 = 6;

/// What has been borrowed shows that no collection can happen for as long as the borrow lasts. That is above all the calling
/// thread, since whatever may reach a safepoint takes it mutably.
///
/// # Safety
/// An implementation has to show that.
pub unsafe trait NoSafepoint {}

/// A claim of it that the borrow checker cannot see.
pub struct Unchecked(());

// SAFETY: the contract of `new`.
unsafe impl NoSafepoint for Unchecked {}

impl Unchecked {
    /// # Safety
    /// No object that is got with it is used after a collection has moved it.
    pub const unsafe fn new() -> &'static Unchecked {
        &Unchecked(())
    }
}

/// For the functions of this layer that read an object and do not return it.
// SAFETY: nothing in this layer reaches a safepoint.
pub(super) const BRIEFLY: &Unchecked = unsafe { Unchecked::new() };

/// An object's address, or *raw reference*. It borrows its thread, so the compiler keeps it from being used after a safepoint.
/// Across one, keep a `Handle`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Object<'t>(NonZeroUsize, PhantomData<&'t ()>);

// SAFETY: it is itself valid only until the next safepoint.
unsafe impl NoSafepoint for Object<'_> {}

/// A root in a thread or a frame. It holds the full address.
#[repr(transparent)]
pub struct ReferenceCell(Cell<usize>);

impl ReferenceCell {
    /// Its owner has the collector [update](Self::update) it.
    pub(crate) const fn null() -> ReferenceCell {
        ReferenceCell(Cell::new(0))
    }

    #[inline(always)]
    pub fn get<'t>(&self, _: &'t impl NoSafepoint) -> Option<Object<'t>> {
        // SAFETY: the collector keeps the address current.
        unsafe { Object::at(self.0.get()) }
    }

    #[inline(always)]
    pub fn set(&self, object: impl Nullable) {
        self.0.set(object.address_or_zero());
    }

    #[inline(always)]
    pub fn take<'t>(&self, now: &'t impl NoSafepoint) -> Option<Object<'t>> {
        let object = self.get(now);
        self.clear();
        object
    }

    #[inline(always)]
    pub fn clear(&self) {
        self.0.set(0);
    }

    #[inline(always)]
    pub fn is_null(&self) -> bool {
        self.0.get() == 0
    }

    /// For the collector: replaces the object with where it has moved to.
    pub(crate) fn update(&self, forward: impl FnOnce(Object<'static>) -> Object<'static>) {
        self.set(self.get(BRIEFLY).map(forward));
    }
}

impl<'t> Object<'t> {
    /// # Safety
    /// `address` is zero or the address of an object, and no safepoint comes while the result is used.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Option<Self> {
        NonZeroUsize::new(address).map(|address| Object(address, PhantomData))
    }

    /// # Safety
    /// `bits` is a reference that was read from the heap since the last safepoint, and none comes while the result is used.
    #[inline(always)]
    pub unsafe fn decompress(bits: u32) -> Option<Self> {
        // SAFETY: the caller's contract.
        unsafe { Object::at(barriers::decompress(&mut Directly, bits as usize)) }
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    pub(crate) fn mark(self) -> &'t AtomicU32 {
        // SAFETY: every object has an aligned mark word.
        unsafe { AtomicU32::from_ptr((self.address() + MARK_OFFSET) as *mut u32) }
    }

    /// # Safety
    /// A reference lies at `offset` in the object.
    #[inline(always)]
    pub unsafe fn read_reference(self, offset: usize) -> Option<Self> {
        // SAFETY: the caller's contract.
        unsafe { Object::decompress(self.read(offset)) }
    }

    #[inline]
    pub fn get_reference(self, field: &Field) -> Option<Self> {
        field.check(self, field.kind == Kind::Reference);
        // SAFETY: just checked.
        unsafe { self.read_reference(field.offset as usize) }
    }

    #[inline]
    pub fn element(self, index: usize) -> Option<Self> {
        assert!(self.class().element_kind() == Some(Kind::Reference) && index < self.length());
        // SAFETY: just checked.
        unsafe { self.read_reference(ELEMENTS_OFFSET + 4 * index) }
    }

    /// The bytes that the object takes, padding included.
    #[inline]
    pub fn size(self) -> usize {
        self.size_as(self.class())
    }

    /// [`Self::size`], given the object's class. It does not read the header, which a collector may have replaced.
    #[inline(always)]
    pub(crate) fn size_as(self, class: &Class) -> usize {
        // SAFETY: an array has a length, and a mirror has its class.
        unsafe {
            match class.shape {
                Shape::Array(kind) => array_bytes(kind, self.length_unchecked()),
                Shape::Mirror => method_area::at::<Class>(self.read(MIRROR_CLASS_OFFSET)).mirror_bytes as usize,
                _ => class.instance_bytes as usize,
            }
        }
    }
}

#[inline(always)]
pub fn array_bytes(element: Kind, length: usize) -> usize {
    (ELEMENTS_OFFSET + length * element.bytes()).next_multiple_of(ALIGNMENT)
}

/// Orders the stores that have made objects before any store that publishes them. A thread that comes by one through
/// a race then sees its header and its final fields (JLS §17.5), since its loads depend on the reference.
///
/// Where stores are ordered, this is no instruction.
#[inline(always)]
pub fn freeze() {
    fence(Ordering::Release);
}

/// What an object holds for a reference to this address.
#[inline(always)]
pub(crate) fn compress(address: usize) -> u32 {
    barriers::compress(&mut Directly, address) as u32
}

/// A type of which every bit pattern is a Java primitive value.
pub trait Primitive: Copy + 'static {}
macro_rules! primitives {
    ($($type:ty)*) => { $(impl Primitive for $type {})* };
}
primitives!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64);

/// An object or null.
///
/// # Safety
/// The address is zero, or the current one of an object.
pub unsafe trait Nullable: Copy {
    fn address_or_zero(self) -> usize;

    #[inline(always)]
    fn nullable(self, _: &impl NoSafepoint) -> Option<Object<'_>> {
        // SAFETY: the trait's contract.
        unsafe { Object::at(self.address_or_zero()) }
    }

    #[inline(always)]
    fn compressed(self) -> u32 {
        compress(self.address_or_zero())
    }
}

// SAFETY: the contract of `Reference`.
unsafe impl<R: Reference> Nullable for R {
    #[inline(always)]
    fn address_or_zero(self) -> usize {
        self.address()
    }
}

// SAFETY: the same.
unsafe impl<R: Reference> Nullable for Option<R> {
    #[inline(always)]
    fn address_or_zero(self) -> usize {
        self.map_or(0, R::address)
    }
}

// SAFETY: the type's invariant.
unsafe impl Reference for Object<'_> {
    #[inline(always)]
    fn address(self) -> usize {
        self.0.get()
    }
}

/// Access to an object, through its address or through a handle. Nothing here reaches a safepoint.
///
/// The safe accessors check that the object has the field or the element, and panic if not. A static field is accessed on its
/// class's mirror.
///
/// # Safety
/// The address is the current one of an object.
pub unsafe trait Reference: Copy {
    fn address(self) -> usize;

    #[inline(always)]
    fn object(self, _: &impl NoSafepoint) -> Object<'_> {
        // SAFETY: the trait's contract.
        unsafe { Object::at(self.address()).unwrap_unchecked() }
    }

    /// Looks at the raw reference where no thread is at hand. A closure that is `Send` has no thread to collect with.
    #[inline(always)]
    fn inspect<R>(self, look: impl FnOnce(Object<'_>) -> R + Send) -> R {
        look(self.object(BRIEFLY))
    }

    /// # Safety
    /// A `T` lies at `offset` in the object.
    #[inline(always)]
    unsafe fn read<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: the caller's contract. Volatile, because Java threads may race.
        unsafe { ((self.address() + offset) as *const T).read_volatile() }
    }

    /// # Safety
    /// A `T` lies at `offset` in the object.
    #[inline(always)]
    unsafe fn write<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: the caller's contract.
        unsafe { ((self.address() + offset) as *mut T).write_volatile(value) }
    }

    /// # Safety
    /// A reference lies at `offset` in the object.
    #[inline(always)]
    unsafe fn write_reference(self, offset: usize, value: impl Nullable) {
        // SAFETY: the caller's contract.
        unsafe {
            self.write(offset, value.compressed());
            mark_card(self.address() + offset);
        }
    }

    #[inline(always)]
    fn class(self) -> &'static Class {
        // SAFETY: every object starts with its class.
        unsafe { method_area::at(self.read(0)) }
    }

    #[inline]
    fn is_instance_of(self, class: &'static Class) -> bool {
        self.class().is_subtype_of(class)
    }

    /// The class that a `java.lang.Class` object stands for.
    #[inline]
    fn mirrored(self) -> &'static Class {
        assert!(self.class().shape == Shape::Mirror);
        // SAFETY: the pointer is stored when the mirror is allocated.
        unsafe { method_area::at(self.read(MIRROR_CLASS_OFFSET)) }
    }

    #[inline]
    fn get<T: Primitive>(self, field: &Field) -> T {
        field.check(self, field.kind != Kind::Reference && field.kind.bytes() == size_of::<T>());
        // SAFETY: just checked.
        unsafe { self.read(field.offset as usize) }
    }

    #[inline]
    fn set<T: Primitive>(self, field: &Field, value: T) {
        field.check(self, field.kind != Kind::Reference && field.kind.bytes() == size_of::<T>());
        // SAFETY: just checked.
        unsafe { self.write(field.offset as usize, value) }
    }

    /// Sets an `int` field, if it has the expected value, as a `volatile` one would be.
    fn compare_and_set(self, field: &Field, expected: i32, value: i32) {
        field.check(self, field.kind == Kind::Int);
        // SAFETY: just checked, and an `int` field is aligned.
        let cell = unsafe { AtomicU32::from_ptr((self.address() + field.offset as usize) as *mut u32) };
        let _ = cell.compare_exchange(expected as u32, value as u32, Ordering::SeqCst, Ordering::SeqCst);
    }

    /// Publishes the value, which the VM may have made without a constructor.
    #[inline]
    fn set_reference(self, field: &Field, value: impl Nullable) {
        field.check(self, field.kind == Kind::Reference);
        freeze();
        // SAFETY: just checked.
        unsafe { self.write_reference(field.offset as usize, value) }
    }

    /// An array's length.
    #[inline(always)]
    fn length(self) -> usize {
        assert!(self.class().is_array());
        // SAFETY: just checked.
        unsafe { self.length_unchecked() }
    }

    /// # Safety
    /// The object is an array.
    #[inline(always)]
    unsafe fn length_unchecked(self) -> usize {
        // SAFETY: the caller's contract.
        unsafe { self.read::<u32>(LENGTH_OFFSET) as usize }
    }

    /// A copy of a primitive array's elements.
    fn primitives<T: Primitive>(self) -> Vec<T> {
        // SAFETY: the slice is dropped at once.
        unsafe { self.elements() }.to_vec()
    }

    /// Overwrites all of a primitive array's elements.
    #[inline]
    fn set_primitives<T: Primitive>(self, values: &[T]) {
        // SAFETY: the slice is dropped at once.
        unsafe { self.elements() }.copy_from_slice(values);
    }

    /// A primitive array's elements, in place.
    ///
    /// # Safety
    /// The slice is dropped before the next safepoint, and nothing is written through it while there is another.
    #[inline]
    unsafe fn elements<'a, T: Primitive>(self) -> &'a mut [T] {
        let fits = |kind: Kind| kind != Kind::Reference && kind.bytes() == size_of::<T>();
        assert!(self.class().element_kind().is_some_and(fits));
        // SAFETY: the element type was just checked.
        unsafe { std::slice::from_raw_parts_mut((self.address() + ELEMENTS_OFFSET) as *mut T, self.length()) }
    }

    /// Stores without `aastore`'s type check.
    #[inline]
    fn set_element(self, index: usize, value: impl Nullable) {
        assert!(self.class().element_kind() == Some(Kind::Reference) && index < self.length());
        // SAFETY: just checked.
        unsafe { self.write_reference(ELEMENTS_OFFSET + 4 * index, value) }
    }

    /// Stores null, which needs no card mark.
    #[inline]
    fn clear_element(self, index: usize) {
        assert!(self.class().element_kind() == Some(Kind::Reference) && index < self.length());
        // SAFETY: just checked.
        unsafe { self.write(ELEMENTS_OFFSET + 4 * index, 0u32) }
    }
}
