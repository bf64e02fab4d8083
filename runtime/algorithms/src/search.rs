//! Searches in bytes. Text is a run of little-endian units of `WIDTH` bytes each.
//!
//! Most inputs are short or have their answer near the start, and a mispredicted branch costs more than looking at a few
//! dozen bytes. So two words, or a *stretch* of two or four of the vectors that every CPU has, are searched without a branch.
//! Only a long search pays for choosing the CPU's widest vectors.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u64x2};

use crate::vectors::{WIDEST, baseline};
use crate::wide;

const WORD: usize = size_of::<u64>();
const VECTOR: usize = 2 * WORD;
const STRETCH: usize = 4 * VECTOR;
const LONG: usize = 3 * STRETCH;

/// Fewer than eight bytes as a word, padded with zeros.
#[inline(always)]
fn short_word(bytes: &[u8]) -> u64 {
    let (length, byte) = (bytes.len(), |at: usize| u64::from(bytes[at]) << (8 * at));
    match (bytes.first_chunk(), bytes.last_chunk()) {
        (Some(&low), Some(&high)) => {
            u64::from(u32::from_le_bytes(low)) | u64::from(u32::from_le_bytes(high)) << (8 * (length - 4))
        }
        _ if length == 0 => 0,
        _ => byte(0) | byte(length / 2) | byte(length - 1),
    }
}

/// The position of the first byte in which `marks` sets a bit, given a word of each slice. The shorter slice's length
/// if there is none.
#[inline(always)]
fn first_marked(a: &[u8], b: &[u8], marks: impl Marks) -> usize {
    let length = a.len().min(b.len());
    let (a, b) = (&a[..length], &b[..length]);
    match length {
        ..WORD => first_byte(marks(short_word(a), short_word(b))).min(length),
        // With no loop, the length of a short text is not a branch to be mispredicted.
        WORD..=VECTOR => {
            let marked = |at: usize| marks(word_at(a, at), word_at(b, at));
            let (head, tail) = (marked(0), marked(length - WORD));
            std::hint::select_unpredictable(head != 0, first_byte(head), length - WORD + first_byte(tail))
        }
        LONG.. => by_vectors(a, b, marks),
        _ if length <= STRETCH / 2 => by_stretches::<{ STRETCH / 2 }>(a, b, 0, marks),
        _ => by_stretches::<STRETCH>(a, b, 0, marks),
    }
}

#[inline(always)]
fn word_at(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(*bytes[at..].first_chunk().expect("there is a whole word"))
}

trait Marks: Fn(u64, u64) -> u64 + Copy {}
impl<F: Fn(u64, u64) -> u64 + Copy> Marks for F {}

#[inline(always)]
fn first_byte(bits: u64) -> usize {
    bits.trailing_zeros() as usize / 8
}

/// A bit for each byte of the vectors at `at` in which `marks` sets one.
#[inline(always)]
fn marked_bytes(a: &[u8], b: &[u8], at: usize, marks: impl Marks) -> u64 {
    let (a, b, simd) = (&a[at..][..VECTOR], &b[at..][..VECTOR], baseline());
    let words = [marks(word_at(a, 0), word_at(b, 0)), marks(word_at(a, WORD), word_at(b, WORD))];
    let bytes: u8x16<_> = u64x2::load_array(simd, words).bitcast();
    bytes.simd_eq(0).to_bitmask() ^ 0xffff
}

/// [`first_marked`] in slices of one length, a vector or more, in which nothing is marked before `from`. The vectors of
/// the last stretch overlap as far as they have to.
#[inline(always)]
fn by_stretches<const BYTES: usize>(a: &[u8], b: &[u8], mut from: usize, marks: impl Marks) -> usize {
    let last = a.len() - VECTOR;
    while from < a.len() {
        let (start, mut bits) = (from.min(last), 0);
        for index in 0..BYTES / VECTOR {
            let at = (start + index * VECTOR).min(last);
            bits |= marked_bytes(a, b, at, marks) << (at - start);
        }
        if bits != 0 {
            return start + bits.trailing_zeros() as usize;
        }
        from += BYTES;
    }
    a.len()
}

#[inline(never)]
fn by_vectors(a: &[u8], b: &[u8], marks: impl Marks) -> usize {
    let near = by_stretches::<STRETCH>(&a[..STRETCH], &b[..STRETCH], 0, marks);
    if near < STRETCH {
        return near;
    }
    wide!({
        // Finding out whether any lane is marked costs more than marking them.
        by_stretches::<STRETCH>(a, b, skip_unmarked(a, b, STRETCH, marks), marks)
    })
}

/// The end of the whole blocks from `from` in which nothing is marked.
#[inline(always)]
fn skip_unmarked(a: &[u8], b: &[u8], mut from: usize, marks: impl Marks) -> usize {
    const BLOCK: usize = 4 * WIDEST;
    for (a, b) in a[from..].as_chunks::<BLOCK>().0.iter().zip(b[from..].as_chunks::<BLOCK>().0) {
        let mut bits = 0;
        for (&a, &b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
            bits |= marks(u64::from_le_bytes(a), u64::from_le_bytes(b));
        }
        if bits != 0 {
            break;
        }
        from += BLOCK;
    }
    from
}

/// How many bytes at the start are the same.
#[inline(always)]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    first_marked(a, b, |a, b| a ^ b)
}

/// [`common_prefix`] of whole words, which is quicker for short ones.
#[inline(always)]
pub fn common_prefix_of_words(a: &[[u8; WORD]], b: &[[u8; WORD]]) -> usize {
    let count = a.len().min(b.len());
    if WORD * count >= LONG {
        return by_vectors(a[..count].as_flattened(), b[..count].as_flattened(), |a, b| a ^ b);
    }
    let differences = a.iter().zip(b).map(|(&a, &b)| u64::from_le_bytes(a) ^ u64::from_le_bytes(b));
    differences.enumerate().find(|&(_, bits)| bits != 0).map_or(WORD * count, |(at, bits)| WORD * at + first_byte(bits))
}

/// Whether the first `length` bytes are the same. Each slice has just enough words for them.
#[inline(always)]
pub fn are_equal_words(a: &[[u8; WORD]], b: &[[u8; WORD]], length: usize) -> bool {
    let Some(((&a_last, a), (&b_last, b))) = a.split_last().zip(b.split_last()) else { return true };
    // Texts of one length differ at their ends more often than at their starts.
    let difference = (u64::from_le_bytes(a_last) ^ u64::from_le_bytes(b_last)) << (8 * (length.wrapping_neg() % WORD));
    difference == 0 && if length <= STRETCH { a.iter().zip(b).all(|(a, b)| a == b) } else { a == b }
}

/// How many bytes at the start are below 128.
#[inline(always)]
pub fn ascii_prefix(bytes: &[u8]) -> usize {
    first_marked(bytes, bytes, |word, _| word & repeated::<1>(0x80))
}

#[inline(always)]
fn repeated<const WIDTH: usize>(unit: u64) -> u64 {
    unit.wrapping_mul(u64::MAX / ((1 << (8 * WIDTH)) - 1))
}

/// Marks the first unit that is zero, and perhaps some after it.
#[inline(always)]
fn zero_units<const WIDTH: usize>(word: u64) -> u64 {
    word.wrapping_sub(repeated::<WIDTH>(1)) & !word & repeated::<WIDTH>(1 << (8 * WIDTH - 1))
}

/// The index of the first unit of `text` that is `unit`.
#[inline(always)]
pub fn find_unit<const WIDTH: usize>(text: &[u8], unit: u16) -> Option<usize> {
    if WIDTH == 1 && text.len() > STRETCH {
        return memchr::memchr(unit as u8, text);
    }
    let units = repeated::<WIDTH>(unit.into());
    let at = first_marked(text, text, move |word, _| zero_units::<WIDTH>(word ^ units));
    (at < text.len()).then_some(at / WIDTH)
}

/// The index of the first unit of `text` at which `pattern`, which is not empty, occurs.
#[inline]
pub fn find<const WIDTH: usize>(text: &[u8], pattern: &[u8]) -> Option<usize> {
    let (last, starts) = (pattern.len() - WIDTH, (text.len() + WIDTH).checked_sub(pattern.len())?);
    let [head, tail] = [0, last].map(|at| repeated::<WIDTH>(short_word(&pattern[at..at + WIDTH])));
    let ends_match = move |a: u64, b: u64| zero_units::<WIDTH>((a ^ head) | (b ^ tail));
    let mut at = 0;
    loop {
        at += first_marked(&text[at..starts], &text[at + last..], ends_match) / WIDTH * WIDTH;
        if at == starts {
            return None;
        } else if last <= WIDTH || common_prefix(&text[at..], pattern) == pattern.len() {
            return Some(at / WIDTH);
        }
        at += WIDTH;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every length up to a few vectors, with every position in it and the one beyond.
    fn lengths_and_positions() -> impl Iterator<Item = (usize, usize)> {
        (0..140).chain(185..200).chain(315..345).flat_map(|length| (0..=length).map(move |at| (length, at)))
    }

    #[test]
    fn a_prefix_ends_at_the_odd_byte() {
        for (length, at) in lengths_and_positions() {
            let mut odd = vec![0x7f; length + 1];
            odd[at] = 0x80;
            assert_eq!(common_prefix(&odd, &vec![0x7f; length]), at);
            let words = length.div_ceil(8);
            let padded = [&odd[..], &[1; 8]].concat();
            assert_eq!(are_equal_words(&padded.as_chunks().0[..words], &vec![[0x7f; 8]; words], length), at == length);
            assert_eq!(common_prefix_of_words(odd.as_chunks().0, &vec![[0x7f; 8]; length / 8]), at.min(length & !7));
            assert_eq!(ascii_prefix(&odd[..length]), at);
            assert_eq!(find_unit::<1>(&odd[..length], 0x80), (at < length).then_some(at));
            assert_eq!(find_unit::<2>(&odd[..length & !1], 0x7f80), (at % 2 == 0 && at + 1 < length).then_some(at / 2));
        }
    }

    #[test]
    fn a_pattern_is_found_where_a_plain_search_finds_it() {
        for (length, at) in lengths_and_positions() {
            for pattern in [&[0, 0][..], &[0, 1], &[1, 0, 0, 1], &[1, 1, 1, 0, 1, 1]] {
                let mut text = vec![1; length + pattern.len()];
                text[at..][..pattern.len()].copy_from_slice(pattern);
                let text = &text[..length & !1];
                let plainly = |step| text.windows(pattern.len()).step_by(step).position(|window| window == pattern);
                assert_eq!((find::<1>(text, pattern), find::<2>(text, pattern)), (plainly(1), plainly(2)));
            }
        }
    }
}
