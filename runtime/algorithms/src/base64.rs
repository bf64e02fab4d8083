//! Base64 (RFC 4648) in whole groups. The digits are computed and not looked up, so that the loops become vectors.

use crate::vectors::WIDEST;
use crate::wide;

/// The digits for 62 and 63.
fn symbols(is_for_urls: bool) -> [u8; 2] {
    if is_for_urls { *b"-_" } else { *b"+/" }
}

/// The slices have the same length.
pub fn encode(source: &[[u8; 3]], target: &mut [[u8; 4]], is_for_urls: bool) {
    let symbols = symbols(is_for_urls);
    let (count, source, target) = (source.len().min(target.len()), source.as_flattened(), target.as_flattened_mut());
    wide!(for (group, digits) in source[..3 * count].chunks_exact(3).zip(target[..4 * count].chunks_exact_mut(4)) {
        let digit = |value: u8| {
            let digit = if value == 62 { symbols[0] } else { symbols[1] };
            let digit = if value < 62 { value.wrapping_sub(52 - b'0') } else { digit };
            let digit = if value < 52 { value.wrapping_add(b'a' - 26) } else { digit };
            if value < 26 { value.wrapping_add(b'A') } else { digit }
        };
        digits[0] = digit(group[0] >> 2);
        digits[1] = digit((group[0] << 4 | group[1] >> 4) & 63);
        digits[2] = digit((group[1] << 2 | group[2] >> 6) & 63);
        digits[3] = digit(group[2] & 63);
    })
}

/// 64 or more if it is no digit.
#[inline(always)]
fn value(digit: u8, symbols: [u8; 2]) -> u8 {
    let run = |first: u8, count: u8, base: u8, otherwise: u8| {
        if digit.wrapping_sub(first) < count { digit.wrapping_sub(first).wrapping_add(base) } else { otherwise }
    };
    run(b'A', 26, 0, run(b'a', 26, 26, run(b'0', 10, 52, run(symbols[0], 1, 62, run(symbols[1], 1, 63, 64)))))
}

/// Decodes the whole runs of `N` groups at the start that hold only digits, and returns the number of groups.
#[inline(always)]
fn decode_runs<const N: usize>(source: &[[u8; 4]], target: &mut [[u8; 3]], symbols: [u8; 2]) -> usize {
    let mut count = 0;
    for (run, bytes) in source.as_chunks::<N>().0.iter().zip(target.as_chunks_mut::<N>().0) {
        let (mut values, mut bits) = ([[0; 4]; N], 0);
        for (target, &digit) in values.as_flattened_mut().iter_mut().zip(run.as_flattened()) {
            *target = value(digit, symbols);
            bits |= *target;
        }
        if bits >= 64 {
            break;
        }
        for (bytes, &[a, b, c, d]) in bytes.iter_mut().zip(&values) {
            *bytes = [a << 2 | b >> 4, b << 4 | c >> 2, c << 6 | d];
        }
        count += N;
    }
    count
}

/// Decodes up to the first group that holds anything but digits, and returns the number of groups.
pub fn decode(source: &[[u8; 4]], target: &mut [[u8; 3]], is_for_urls: bool) -> usize {
    let symbols = symbols(is_for_urls);
    wide!({
        let mut done = decode_runs::<WIDEST>(source, target, symbols);
        done += decode_runs::<8>(&source[done..], &mut target[done..], symbols);
        done + decode_runs::<1>(&source[done..], &mut target[done..], symbols)
    })
}
