//! The types that intrinsics take. Whatever would make a method throw, such as null or a bad index, gives `None`.
//!
//! Nothing moves while an intrinsic runs. Other threads may race on an array, so no bound is ever read from one.

use std::marker::PhantomData;
use std::ops::Deref;
use std::slice;
use std::sync::OnceLock;

use brolga_classfile::Kind;

use super::binding::Parameter;
use crate::layout::object::{ELEMENTS_OFFSET, Primitive, Unchecked};
use crate::{Field, Reference};

/// An intrinsic is given no thread, so it cannot reach a safepoint. `lengthy` pins what is used while it is outside the VM.
pub(super) type Object = crate::Object<'static>;

// SAFETY: see above.
pub(super) const IN_LEAF: &Unchecked = unsafe { Unchecked::new() };

macro_rules! scalars {
    ($($type:ty: $raw:ty, $slots:literal, $types:expr, |$value:ident| $accepted:expr;)*) => {$(
        impl Parameter for $type {
            type Raw = $raw;
            const TYPES: &'static [&'static str] = &$types;
            const SLOTS: usize = $slots;

            #[inline(always)]
            unsafe fn accept($value: $raw) -> Option<Self> {
                $accepted
            }
        }
    )*};
}

scalars! {
    bool: i32, 1, ["Z"], |value| Some(value != 0);
    u8: i32, 1, ["Z", "B"], |value| Some(value as u8);
    u16: i32, 1, ["C", "S"], |value| Some(value as u16);
    i32: i32, 1, ["I"], |value| Some(value);
    u32: i32, 1, ["I"], |value| Some(value as u32);
    // An index or a count, which must not be negative.
    usize: i32, 1, ["I"], |value| value.try_into().ok();
    u64: i64, 2, ["J"], |value| Some(value as u64);
    f32: f32, 1, ["F"], |value| Some(value);
    f64: f64, 2, ["D"], |value| Some(value);
    // SAFETY: the trait's contract.
    Object: usize, 1, ["L"], |address| unsafe { Object::at(address) };
    // SAFETY: the trait's contract.
    Option<Object>: usize, 1, ["L"], |address| Some(unsafe { Object::at(address) });
}

/// What an array's elements are read as.
pub(super) trait Element: Primitive {
    const ARRAYS: &'static [&'static str];
}

macro_rules! elements {
    ($($type:ty: $arrays:expr;)*) => {$(
        impl Element for $type {
            const ARRAYS: &'static [&'static str] = &$arrays;
        }
    )*};
}

elements! {
    u8: ["[Z", "[B"];
    i8: ["[B"];
    u16: ["[C", "[S"];
    i16: ["[S"];
    u32: ["[I"];
    i32: ["[I"];
    u64: ["[J"];
    i64: ["[J"];
    f32: ["[F"];
    f64: ["[D"];
}

/// An array that is only read. It dereferences to its elements.
#[derive(Clone, Copy)]
pub(super) struct Array<T>(Object, PhantomData<T>);

impl<T: Element> Parameter for Array<T> {
    type Raw = usize;
    const TYPES: &'static [&'static str] = T::ARRAYS;

    #[inline(always)]
    unsafe fn accept(address: usize) -> Option<Self> {
        // SAFETY: the trait's contract.
        Some(Array(unsafe { Object::at(address) }?, PhantomData))
    }
}

impl<T: Element> Deref for Array<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the array's elements have the size of a `T`.
        unsafe { slice::from_raw_parts(self.start(), self.0.length_unchecked()) }
    }
}

impl<T: Element> Array<T> {
    /// The object, if it is an array of that kind.
    #[inline(always)]
    pub fn of(object: Object, kind: Kind) -> Option<Self> {
        let fits = kind != Kind::Reference && kind.bytes() == size_of::<T>();
        (fits && object.class().element_kind() == Some(kind)).then_some(Array(object, PhantomData))
    }

    #[inline(always)]
    fn start<U>(self) -> *mut U {
        (self.0.address() + ELEMENTS_OFFSET) as *mut U
    }

    #[inline(always)]
    pub fn object(self) -> Object {
        self.0
    }

    /// For [`super::lengthy`].
    #[inline(always)]
    pub fn pinned(self) -> Option<Object> {
        Some(self.0)
    }

    #[inline(always)]
    pub fn part(&self, from: usize, count: usize) -> Option<&[T]> {
        self.get(from..from + count)
    }

    /// The same bytes as whole elements of another size.
    #[inline(always)]
    pub fn view<U: Element>(&self) -> &[U] {
        // SAFETY: elements start at a multiple of 8, and any bits are a `U`.
        unsafe { slice::from_raw_parts(self.start(), size_of_val::<[T]>(self) / size_of::<U>()) }
    }

    /// The bytes of the elements, and those of no meaning that pad them to a multiple of 8.
    #[inline(always)]
    pub fn words(&self) -> &[[u8; 8]] {
        // SAFETY: an object's size is a multiple of 8.
        unsafe { slice::from_raw_parts(self.start(), size_of_val::<[T]>(self).div_ceil(8)) }
    }

    /// The bytes from `from` to `end`, and on to the end of that word, since whole words are quicker to search.
    #[inline(always)]
    pub fn padded(&self, from: usize, end: usize) -> Option<&[u8]> {
        self.view::<u8>().get(from..end)?;
        self.words().get(..end.div_ceil(8))?.as_flattened().get(from..)
    }
}

/// An array that is written.
#[derive(Clone, Copy)]
pub(super) struct Output<T>(Array<T>);

impl<T: Element> Parameter for Output<T> {
    type Raw = usize;
    const TYPES: &'static [&'static str] = T::ARRAYS;
    const WRITES: bool = true;

    #[inline(always)]
    unsafe fn accept(address: usize) -> Option<Self> {
        // SAFETY: the trait's contract.
        unsafe { Array::accept(address) }.map(Output)
    }
}

impl<T: Element> Output<T> {
    #[inline(always)]
    pub fn object(self) -> Object {
        self.0.object()
    }

    #[inline(always)]
    pub fn pinned(self) -> Option<Object> {
        self.0.pinned()
    }

    /// Itself, unless it is the array that is being read.
    #[inline(always)]
    pub fn apart_from<U: Element>(self, source: Array<U>) -> Option<Self> {
        (self.object() != source.object()).then_some(self)
    }

    /// As [`Array::view`].
    #[inline(always)]
    pub fn view<'a, U: Element>(self) -> &'a mut [U] {
        // SAFETY: as for `Array::view`.
        unsafe { slice::from_raw_parts_mut(self.0.start(), self.0.view::<U>().len()) }
    }

    /// Borrows only that range, so another part of the array can be read meanwhile.
    #[inline(always)]
    pub fn part<'a>(self, from: usize, count: usize) -> Option<&'a mut [T]> {
        self.0.part(from, count)?;
        // SAFETY: the range is within the array.
        Some(unsafe { slice::from_raw_parts_mut(self.0.start::<T>().add(from), count) })
    }
}

/// The address of a direct buffer's memory, which the library keeps valid as it does for `Unsafe`.
#[derive(Clone, Copy)]
pub(super) struct Address(usize);

impl Parameter for Address {
    type Raw = i64;
    const TYPES: &'static [&'static str] = &["J"];
    const SLOTS: usize = 2;

    #[inline(always)]
    unsafe fn accept(address: i64) -> Option<Self> {
        (address != 0).then_some(Address(address as usize))
    }
}

impl Address {
    #[inline(always)]
    pub fn part(&self, from: usize, count: usize) -> &[u8] {
        // SAFETY: the library has checked the range against the buffer's limit.
        unsafe { slice::from_raw_parts((self.0 + from) as *const u8, count) }
    }
}

/// An object whose fields, and the arrays in them, may be written.
#[derive(Clone, Copy)]
pub(super) struct Instance(pub Object);

impl Parameter for Instance {
    type Raw = usize;
    const TYPES: &'static [&'static str] = &["L"];
    const WRITES: bool = true;

    #[inline(always)]
    unsafe fn accept(address: usize) -> Option<Self> {
        // SAFETY: the trait's contract.
        unsafe { Object::at(address) }.map(Instance)
    }
}

/// An instance field of one of the boot loader's classes, which is found when an instance is first seen.
pub(super) struct Member {
    class: &'static str,
    name: &'static str,
    found: OnceLock<&'static Field>,
}

impl Member {
    pub const fn new(class: &'static str, name: &'static str) -> Member {
        Member { class, name, found: OnceLock::new() }
    }

    /// The field, if the object has it and it is of that kind.
    #[inline]
    pub fn of(&self, Instance(object): Instance, kind: Kind) -> Option<&'static Field> {
        let field = self.found.get().copied().or_else(|| self.find(object))?;
        (field.kind == kind && object.is_instance_of(field.class())).then_some(field)
    }

    fn find(&self, object: Object) -> Option<&'static Field> {
        let class = object.class().superclasses().find(|class| class.is(self.class))?;
        let field = class.field_named(self.name).filter(|field| !field.is_static())?;
        Some(self.found.get_or_init(|| field))
    }

    #[inline]
    pub fn instance(&self, holder: Instance) -> Option<Instance> {
        holder.0.get_reference(self.of(holder, Kind::Reference)?).map(Instance)
    }

    /// The array of that kind in the field. Another thread may replace it, so a shortcut reads the field once, and pins
    /// the array that it has read.
    #[inline]
    pub fn array<T: Element>(&self, holder: Instance, kind: Kind) -> Option<Output<T>> {
        Array::of(self.instance(holder)?.0, kind).map(Output)
    }
}
