//! The layout of objects, and access to their fields and elements.
//!
//! ```text
//! 0  class pointer (32 bits)      4  mark: locked, contended, age (4), hash (26)
//! 8  fields, or an array's length                     16  an array's elements
//! ```

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU32, Ordering, fence};

use brolga_classfile::Kind;

use crate::layout::method_area::{self, Shape};
use crate::platform::memory::{CARD_SHIFT, CARD_TABLE, DIRTY_CARD};
use crate::{Class, Field};

pub const MARK_OFFSET: usize = 4;
pub const HEADER_BYTES: usize = 8;
pub const LENGTH_OFFSET: usize = 8;
pub const ELEMENTS_OFFSET: usize = 16;
/// Where a mirror keeps the class that it stands for.
pub const MIRROR_CLASS_OFFSET: usize = 8;
/// Where a mirror's static fields start, references first.
pub const STATICS_OFFSET: usize = 112;
/// A reference in the heap is its address shifted right by this.
pub const REFERENCE_SHIFT: u32 = 3;
pub const ALIGNMENT: usize = 1 << REFERENCE_SHIFT;

pub const LOCKED: u32 = 1;
/// A thread may be parked, waiting for the lock.
pub const CONTENDED: u32 = 2;
pub const AGE_SHIFT: u32 = 2;
/// A hash of zero has not been assigned yet.
pub const HASH_SHIFT: u32 = 6;

/// An object's address. It is valid until its thread's next safepoint: across one, keep a `Handle`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Object(NonZeroUsize);

impl Object {
    /// # Safety
    /// `address` is zero or the current address of an object.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Option<Object> {
        NonZeroUsize::new(address).map(Object)
    }

    /// # Safety
    /// `bits` is a reference that was read from the heap since the last safepoint.
    #[inline(always)]
    pub unsafe fn decompress(bits: u32) -> Option<Object> {
        NonZeroUsize::new((bits as usize) << REFERENCE_SHIFT).map(Object)
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    pub(crate) fn mark<'a>(self) -> &'a AtomicU32 {
        // SAFETY: every object has an aligned mark word.
        unsafe { AtomicU32::from_ptr((self.address() + MARK_OFFSET) as *mut u32) }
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
                Shape::Array(kind) => array_bytes(kind, self.read::<u32>(LENGTH_OFFSET) as usize),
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

/// Records that a reference was stored at `address`.
///
/// # Safety
/// The address is inside an object.
#[inline(always)]
pub unsafe fn mark_card(address: usize) {
    // SAFETY: the caller's contract.
    unsafe { mark_cards(address, 1) }
}

/// Records that references were stored in `bytes` bytes from `address`.
///
/// # Safety
/// They are inside an object, and there is at least one.
#[inline(always)]
pub(crate) unsafe fn mark_cards(address: usize, bytes: usize) {
    let (first, last) = (address >> CARD_SHIFT, (address + bytes - 1) >> CARD_SHIFT);
    debug_assert!(last < CARD_TABLE.bytes);
    let table = CARD_TABLE.start();
    let card = |index: usize| (table + index) as *mut u8;
    // SAFETY: the table has a card for every heap address.
    unsafe {
        card(first).write(DIRTY_CARD);
        card(last).write(DIRTY_CARD);
        // Most ranges are too short to be worth a call of `memset`.
        if last > first + 1 {
            card(first).write_bytes(DIRTY_CARD, last - first);
        }
    }
}

/// A type of which every bit pattern is a Java primitive value.
pub trait Primitive: Copy + 'static {}
macro_rules! primitives {
    ($($type:ty)*) => { $(impl Primitive for $type {})* };
}
primitives!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64);

/// An object or null.
pub trait Nullable: Copy {
    fn nullable(self) -> Option<Object>;

    #[inline(always)]
    fn address_or_zero(self) -> usize {
        self.nullable().map_or(0, Object::address)
    }

    #[inline(always)]
    fn compressed(self) -> u32 {
        (self.address_or_zero() >> REFERENCE_SHIFT) as u32
    }
}

impl<R: Reference> Nullable for R {
    #[inline(always)]
    fn nullable(self) -> Option<Object> {
        Some(self.object())
    }
}

impl<R: Reference> Nullable for Option<R> {
    #[inline(always)]
    fn nullable(self) -> Option<Object> {
        self.map(R::object)
    }
}

impl Reference for Object {
    #[inline(always)]
    fn object(self) -> Object {
        self
    }
}

/// Access to an object, through its address or through a handle. Nothing here reaches a safepoint.
///
/// A field must belong to the object's class; a static one is accessed on its class's mirror. Only a debug build checks
/// that, so these accessors are for fields that the VM itself names. [`Field::value`] is for any other.
pub trait Reference: Copy {
    fn object(self) -> Object;

    /// # Safety
    /// A `T` lies at `offset` in the object.
    #[inline(always)]
    unsafe fn read<T: Primitive>(self, offset: usize) -> T {
        // SAFETY: the caller's contract. Volatile, because Java threads may race.
        unsafe { ((self.object().address() + offset) as *const T).read_volatile() }
    }

    /// # Safety
    /// A `T` lies at `offset` in the object.
    #[inline(always)]
    unsafe fn write<T: Primitive>(self, offset: usize, value: T) {
        // SAFETY: the caller's contract.
        unsafe { ((self.object().address() + offset) as *mut T).write_volatile(value) }
    }

    /// # Safety
    /// A reference lies at `offset` in the object.
    #[inline(always)]
    unsafe fn read_reference(self, offset: usize) -> Option<Object> {
        // SAFETY: the caller's contract.
        unsafe { Object::decompress(self.read(offset)) }
    }

    /// # Safety
    /// A reference lies at `offset` in the object.
    #[inline(always)]
    unsafe fn write_reference(self, offset: usize, value: impl Nullable) {
        // SAFETY: the caller's contract.
        unsafe {
            self.write(offset, value.compressed());
            mark_card(self.object().address() + offset);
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
        debug_assert!(field.is_in(self.object()) && field.kind.bytes() == size_of::<T>(), "{field}");
        // SAFETY: the field belongs to the object.
        unsafe { self.read(field.offset as usize) }
    }

    #[inline]
    fn set<T: Primitive>(self, field: &Field, value: T) {
        debug_assert!(field.is_in(self.object()) && field.kind.bytes() == size_of::<T>(), "{field}");
        // SAFETY: the field belongs to the object.
        unsafe { self.write(field.offset as usize, value) }
    }

    /// Sets an `int` field, if it has the expected value, as a `volatile` one would be.
    fn compare_and_set(self, field: &Field, expected: i32, value: i32) {
        assert!(field.is_in(self.object()) && field.kind == Kind::Int, "{field}");
        // SAFETY: just checked, and an `int` field is aligned.
        let cell = unsafe { AtomicU32::from_ptr((self.object().address() + field.offset as usize) as *mut u32) };
        let _ = cell.compare_exchange(expected as u32, value as u32, Ordering::SeqCst, Ordering::SeqCst);
    }

    #[inline]
    fn get_reference(self, field: &Field) -> Option<Object> {
        debug_assert!(field.is_in(self.object()) && field.kind == Kind::Reference, "{field}");
        // SAFETY: the field belongs to the object.
        unsafe { self.read_reference(field.offset as usize) }
    }

    /// Publishes the value, which the VM may have made without a constructor.
    #[inline]
    fn set_reference(self, field: &Field, value: impl Nullable) {
        debug_assert!(field.is_in(self.object()) && field.kind == Kind::Reference, "{field}");
        freeze();
        // SAFETY: the field belongs to the object.
        unsafe { self.write_reference(field.offset as usize, value) }
    }

    /// An array's length.
    #[inline(always)]
    fn length(self) -> usize {
        debug_assert!(self.class().is_array());
        // SAFETY: an array has a length.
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
        unsafe { std::slice::from_raw_parts_mut((self.object().address() + ELEMENTS_OFFSET) as *mut T, self.length()) }
    }

    #[inline]
    fn element(self, index: usize) -> Option<Object> {
        assert!(self.class().element_kind() == Some(Kind::Reference) && index < self.length());
        // SAFETY: just checked.
        unsafe { self.read_reference(ELEMENTS_OFFSET + 4 * index) }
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
