//! Searches in bytes. Text is a run of little-endian units of `WIDTH` bytes each.
//!
//! Most inputs are short or have their answer near the start, so a search begins a word at a time, and only then
//! turns to vectors.

use crate::vectors::WIDEST;
use crate::wide;

const WORD: usize = size_of::<u64>();
/// How far a search goes before it uses vectors.
const NEAR: usize = 4 * WORD;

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
fn first_marked(a: &[u8], b: &[u8], marks: impl Fn(u64, u64) -> u64 + Copy) -> usize {
    let length = a.len().min(b.len());
    let (a, b, first) = (&a[..length], &b[..length], |bits: u64| bits.trailing_zeros() as usize / 8);
    if length < WORD {
        return first(marks(short_word(a), short_word(b))).min(length);
    }
    let word = |bytes: &[u8]| u64::from_le_bytes(*bytes.first_chunk().expect("a whole word"));
    let mut at = 0;
    while at < length - WORD {
        match marks(word(&a[at..]), word(&b[at..])) {
            0 => at += WORD,
            bits => return at + first(bits),
        }
        if at == NEAR && length >= NEAR + WIDEST {
            at += unmarked_blocks(&a[NEAR..], &b[NEAR..], marks);
        }
    }
    let last = length - WORD;
    last + first(marks(word(&a[last..]), word(&b[last..])))
}

/// The length of the whole vectors at the start in which nothing is marked.
#[inline(always)]
fn unmarked_blocks(a: &[u8], b: &[u8], marks: impl Fn(u64, u64) -> u64 + Copy) -> usize {
    wide!({
        let mut length = 0;
        for (a, b) in a.as_chunks::<WIDEST>().0.iter().zip(b.as_chunks::<WIDEST>().0) {
            let mut bits = 0;
            for (&a, &b) in a.as_chunks().0.iter().zip(b.as_chunks().0) {
                bits |= marks(u64::from_le_bytes(a), u64::from_le_bytes(b));
            }
            if bits != 0 {
                break;
            }
            length += WIDEST;
        }
        length
    })
}

/// How many bytes at the start are the same.
#[inline]
pub fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    first_marked(a, b, |a, b| a ^ b)
}

/// How many bytes at the start are below 128.
#[inline]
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
        (0..240).flat_map(|length| (0..=length).map(move |at| (length, at)))
    }

    #[test]
    fn a_prefix_ends_at_the_odd_byte() {
        for (length, at) in lengths_and_positions() {
            let mut odd = vec![0x7f; length + 1];
            odd[at] = 0x80;
            assert_eq!(common_prefix(&odd, &vec![0x7f; length]), at);
            assert_eq!(ascii_prefix(&odd[..length]), at);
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
