//! Comparing, searching and coding the bytes of strings. A unit is a `u8` in Latin-1, and a `u16` in UTF-16, which is
//! kept in a `char[]` or in the pairs of a `byte[]`.

use brolga_algorithms::{elements, search};
use brolga_classfile::Kind;
use smallvec::SmallVec;

use super::operands::{Array, Element, Output};
use super::operands::{IN_LEAF, Object};
use super::{arrays, lengthy};
use crate::Reference;
use crate::heap::allocation::new_array_in_tlab;
use crate::heap::array_copy::BRIEF_BYTES;
use crate::layout::known::known;

type Bytes = Array<u8>;

#[inline(always)]
pub fn hash<Unit: Element + Into<i32>>(text: Bytes) -> Option<i32> {
    arrays::hash_of(text.object(), 0, text.view::<Unit>())
}

/// Orders two texts whose first `same` units are the same.
#[inline(always)]
fn order<A: Element + Into<i32>, B: Element + Into<i32>>(a: &[A], b: &[B], same: usize) -> i32 {
    match (a.get(same), b.get(same)) {
        (Some(&a), Some(&b)) => a.into() - b.into(),
        _ => a.len() as i32 - b.len() as i32,
    }
}

#[inline(always)]
pub fn compare<Unit: Element + Into<i32>>(a: Bytes, b: Bytes) -> Option<i32> {
    let (left, right) = (a.view::<Unit>(), b.view::<Unit>());
    if a.len().min(b.len()) <= BRIEF_BYTES {
        return Some(order(left, right, search::common_prefix_of_words(a.words(), b.words()) / size_of::<Unit>()));
    }
    let same = arrays::common_prefix(a.view(), b.view(), [a.pinned(), b.pinned()])?;
    Some(order(left, right, same / size_of::<Unit>()))
}

pub fn compare_mixed<A: Element + Into<i32>, B: Element + Into<i32>>(a: Bytes, b: Bytes) -> Option<i32> {
    let (left, right) = (a.view::<A>(), b.view::<B>());
    lengthy::run(4 * left.len().min(right.len()), [a.pinned(), b.pinned()], || {
        order(left, right, left.iter().zip(right).take_while(|&(&a, &b)| a.into() == b.into()).count())
    })
}

/// Searches the units from `from` up to `end`, for a pattern that may lie in `holder`.
#[inline(always)]
fn find<const WIDTH: usize>(text: Bytes, from: usize, end: usize, holder: Bytes, pattern: &[u8]) -> Option<i32> {
    let range = text.get(WIDTH * from..WIDTH * end).filter(|_| !pattern.is_empty())?;
    let within = |length: usize| search::find::<WIDTH>(&range[..length], pattern);
    let found = lengthy::search(range.len(), [text.pinned(), holder.pinned()], within)?;
    Some(found.map_or(-1, |index| (from + index) as i32))
}

#[inline(always)]
pub fn index_of_unit<const WIDTH: usize>(text: Bytes, unit: u32, from: usize, end: usize) -> Option<i32> {
    let range = text.padded(WIDTH * from.min(end), WIDTH * end).filter(|_| unit >> (8 * WIDTH) == 0)?;
    let within = |length: usize| search::find_unit::<WIDTH>(&range[..length], unit as u16);
    let found = lengthy::search(range.len(), [text.pinned()], within)?;
    Some(found.filter(|index| from + index < end).map_or(-1, |index| (from + index) as i32))
}

pub fn index_of<const WIDTH: usize>(text: Bytes, end: usize, pattern: Bytes, count: usize, from: usize) -> Option<i32> {
    find::<WIDTH>(text, from, end, pattern, pattern.get(..WIDTH * count)?)
}

/// Searches UTF-16 for a pattern in Latin-1.
pub fn index_of_latin1(text: Bytes, end: usize, pattern: Bytes, count: usize, from: usize) -> Option<i32> {
    let inflated: SmallVec<[[u8; 2]; 32]> = pattern.get(..count)?.iter().map(|&unit| [unit, 0]).collect();
    find::<2>(text, from, end, pattern, inflated.as_flattened())
}

#[inline(always)]
pub fn count_positives(bytes: Bytes, from: usize, count: usize) -> Option<usize> {
    let range = bytes.padded(from, from + count)?;
    let first_negative = |length: usize| Some(search::ascii_prefix(&range[..length])).filter(|&at| at < length);
    Some(lengthy::search(range.len(), [bytes.pinned()], first_negative)?.map_or(count, |at| at.min(count)))
}

pub fn has_negatives(bytes: Bytes, from: usize, count: usize) -> Option<bool> {
    count_positives(bytes, from, count).map(|positives| positives < count)
}

#[inline(always)]
pub fn inflate<T: Element>(source: Bytes, from: usize, target: Output<T>, to: usize, count: usize) -> Option<()> {
    let (bytes, units) = (source.part(from, count)?, target.apart_from(source)?.view().get_mut(to..to + count)?);
    lengthy::run(2 * count, [source.pinned(), target.pinned()], || elements::widen(bytes, units))
}

/// Copies up to the first unit above `LIMIT`, and returns the count.
///
/// JDK 17's `compress` returns 0 if it stops short, but its callers only ask whether the count is the whole.
#[inline(always)]
pub fn compress<T: Element, const LIMIT: u16>(
    source: Array<T>,
    from: usize,
    target: Output<u8>,
    to: usize,
    count: usize,
) -> Option<usize> {
    let (units, bytes) = (source.view().get(from..from + count)?, target.apart_from(source)?.part(to, count)?);
    // It often stops early, as a search does. Copying the start a second time changes nothing.
    let narrow =
        |count: usize| Some(elements::narrow(&units[..count], &mut bytes[..count], LIMIT)).filter(|&done| done < count);
    Some(lengthy::search(count, [source.pinned(), target.pinned()], narrow)?.unwrap_or(count))
}

pub fn to_bytes(source: Array<u16>, from: usize, count: usize) -> Option<Object> {
    let bytes = source.view::<u8>().get(2 * from..2 * (from + count)).filter(|bytes| bytes.len() <= BRIEF_BYTES)?;
    let array = new_array_in_tlab(IN_LEAF, known().array(Kind::Byte), bytes.len())?;
    array.set_primitives(bytes);
    Some(array)
}

pub fn get_chars(source: Bytes, from: usize, end: usize, target: Output<u16>, to: usize) -> Option<()> {
    let units = source.view().get(from..end)?;
    let range = target.part(to, units.len())?;
    lengthy::run(2 * units.len(), [source.pinned(), target.pinned()], || range.copy_from_slice(units))
}
