//! Filling, comparing and hashing primitive arrays.

use std::ptr::NonNull;

use brolga_algorithms::{elements, search};
use brolga_classfile::Kind;

use super::lengthy;
use super::operands::Object;
use super::operands::{Array, Element, Output};
use super::raw_memory::{place, unless_failing};
use crate::Reference;
use crate::heap::array_copy::BRIEF_BYTES;
use crate::layout::object::ELEMENTS_OFFSET;

pub fn fill<T: Element>(array: Output<T>, value: T) -> Option<()> {
    fill_range(array, 0, array.view::<T>().len(), value)
}

#[inline(always)]
pub fn fill_range<T: Element>(array: Output<T>, from: usize, to: usize, value: T) -> Option<()> {
    let range = array.view().get_mut(from..to)?;
    lengthy::run(size_of_val(range), [array.pinned()], || elements::fill(range, value))
}

#[inline(always)]
pub fn equals<T: Element>(a: Array<T>, b: Array<T>) -> Option<bool> {
    let (bytes, left, right) = (size_of_val(&*a), a.words(), b.words());
    if bytes != size_of_val(&*b) {
        return Some(false);
    }
    if bytes > BRIEF_BYTES {
        return Some(common_prefix(a.view(), b.view(), [a.pinned(), b.pinned()])? == bytes);
    }
    Some(search::are_equal_words(left, right, bytes))
}

/// How many bytes at the start are the same. They lie in those arrays, or outside the heap.
#[inline(always)]
pub fn common_prefix(left: &[u8], right: &[u8], arrays: [Option<Object>; 2]) -> Option<usize> {
    let length = left.len().min(right.len());
    let difference =
        |count: usize| Some(search::common_prefix(&left[..count], &right[..count])).filter(|&at| at < count);
    Some(lengthy::search(length, arrays, difference)?.unwrap_or(length))
}

/// Part of a primitive array, by its offset from the object's start, or memory outside the heap, by its address.
#[inline(always)]
fn bytes_at<'a>(base: Option<Object>, offset: u64, count: usize) -> Option<&'a [u8]> {
    if let Some(array) = base {
        let kind = array.class().element_kind().filter(|&kind| kind != Kind::Reference)?;
        let end = (offset as usize).checked_sub(ELEMENTS_OFFSET)?.checked_add(count)?;
        if end > array.length() * kind.bytes() {
            return None;
        }
    }
    let start = NonNull::new(place(base, offset) as *mut u8)?;
    // SAFETY: these are the array's elements, or a range that the library has checked against a buffer's limit.
    Some(unsafe { std::slice::from_raw_parts(start.as_ptr(), count) })
}

/// The index of the first difference, or else the complement of the number of elements that were left unchecked.
#[inline(always)]
pub fn mismatch(
    a: Option<Object>,
    a_offset: u64,
    b: Option<Object>,
    b_offset: u64,
    length: usize,
    shift: usize,
) -> Option<i32> {
    if shift > 3 {
        return None;
    }
    let count = length << shift;
    let (left, right) = (bytes_at(a, a_offset, count)?, bytes_at(b, b_offset, count)?);
    let compare = || common_prefix(left, right, [a, b]);
    let same = if a.is_some() && b.is_some() { compare()? } else { unless_failing(compare)?? };
    Some(if same == count { !0 } else { (same >> shift) as i32 })
}

/// Continues a hash over some of the array's elements.
#[inline(always)]
pub fn hash_of<T: Element + Into<i32>>(array: Object, start: i32, part: &[T]) -> Option<i32> {
    lengthy::run(size_of_val(part), [Some(array)], || elements::hash(start, part))
}

/// `code` is one of `newarray`'s, except that the one for `boolean` stands for unsigned bytes.
pub fn hash(array: Object, from: usize, count: usize, start: i32, code: i32) -> Option<i32> {
    let bytes = Array::<u8>::of(array, Kind::Byte);
    match (code, bytes) {
        (4, Some(bytes)) => hash_of(array, start, bytes.part(from, count)?),
        (8, Some(bytes)) => hash_of(array, start, bytes.view::<i8>().get(from..from + count)?),
        (5, Some(bytes)) => hash_of(array, start, bytes.view::<u16>().get(from..from + count)?),
        (5, _) => hash_of(array, start, Array::<u16>::of(array, Kind::Char)?.part(from, count)?),
        (9, _) => hash_of(array, start, Array::<i16>::of(array, Kind::Short)?.part(from, count)?),
        (10, _) => hash_of(array, start, Array::<i32>::of(array, Kind::Int)?.part(from, count)?),
        _ => None,
    }
}
