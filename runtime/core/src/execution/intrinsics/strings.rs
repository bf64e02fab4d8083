//! Comparing, searching and coding the bytes of strings. A unit is a `u8` in Latin-1, and a `u16` in UTF-16, which is
//! kept in a `char[]` or in the pairs of a `byte[]`.

use brolga_algorithms::{elements, search};
use smallvec::SmallVec;

use super::operands::{Array, Element, Output};

type Bytes = Array<u8>;

#[inline(always)]
pub fn hash<Unit: Element + Into<i32>>(text: Bytes) -> Option<i32> {
    Some(elements::hash(0, text.view::<Unit>()))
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
    Some(order::<Unit, Unit>(
        a.view(),
        b.view(),
        search::common_prefix_of_words(a.words(), b.words()) / size_of::<Unit>(),
    ))
}

pub fn compare_mixed<A: Element + Into<i32>, B: Element + Into<i32>>(a: Bytes, b: Bytes) -> Option<i32> {
    let (a, b) = (a.view::<A>(), b.view::<B>());
    Some(order(a, b, a.iter().zip(b).take_while(|&(&a, &b)| a.into() == b.into()).count()))
}

/// Searches the units from `from` up to `end`.
#[inline(always)]
fn find<const WIDTH: usize>(text: Bytes, from: usize, end: usize, pattern: &[u8]) -> Option<i32> {
    let text = text.get(WIDTH * from..WIDTH * end).filter(|_| !pattern.is_empty())?;
    Some(search::find::<WIDTH>(text, pattern).map_or(-1, |index| (from + index) as i32))
}

#[inline(always)]
pub fn index_of_unit<const WIDTH: usize>(text: Bytes, unit: u32, from: usize, end: usize) -> Option<i32> {
    let text = text.padded(WIDTH * from.min(end), WIDTH * end).filter(|_| unit >> (8 * WIDTH) == 0)?;
    Some(
        search::find_unit::<WIDTH>(text, unit as u16)
            .filter(|index| from + index < end)
            .map_or(-1, |index| (from + index) as i32),
    )
}

pub fn index_of<const WIDTH: usize>(text: Bytes, end: usize, pattern: Bytes, count: usize, from: usize) -> Option<i32> {
    find::<WIDTH>(text, from, end, pattern.get(..WIDTH * count)?)
}

/// Searches UTF-16 for a pattern in Latin-1.
pub fn index_of_latin1(text: Bytes, end: usize, pattern: Bytes, count: usize, from: usize) -> Option<i32> {
    let pattern: SmallVec<[[u8; 2]; 32]> = pattern.get(..count)?.iter().map(|&unit| [unit, 0]).collect();
    find::<2>(text, from, end, pattern.as_flattened())
}

#[inline(always)]
pub fn count_positives(bytes: Bytes, from: usize, count: usize) -> Option<usize> {
    Some(search::ascii_prefix(bytes.padded(from, from + count)?).min(count))
}

pub fn has_negatives(bytes: Bytes, from: usize, count: usize) -> Option<bool> {
    count_positives(bytes, from, count).map(|positives| positives < count)
}

#[inline(always)]
pub fn inflate<T: Element>(source: Bytes, from: usize, target: Output<T>, to: usize, count: usize) -> Option<()> {
    elements::widen(source.part(from, count)?, target.apart_from(source)?.view().get_mut(to..to + count)?);
    Some(())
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
    Some(elements::narrow(source.view().get(from..from + count)?, target.apart_from(source)?.part(to, count)?, LIMIT))
}

pub fn get_chars(source: Bytes, from: usize, end: usize, target: Output<u16>, to: usize) -> Option<()> {
    let units = source.view().get(from..end)?;
    target.part(to, units.len()).map(|target| target.copy_from_slice(units))
}
