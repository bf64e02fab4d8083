//! Loops over every element of a slice.

use crate::vectors::WIDEST;
use crate::wide;

/// The elements that one step of a vector loop takes.
const LANES: usize = 32;

#[inline]
pub fn fill<T: Copy>(target: &mut [T], value: T) {
    if size_of_val(target) < 2 * WIDEST { target.fill(value) } else { wide!(target.fill(value)) }
}

/// Converts from `N` to `2 * N` elements as two runs, which may overlap, unless one of them does not `fit`.
#[inline(always)]
fn convert_ends<S: Copy, T: Copy, const N: usize>(
    source: &[S],
    target: &mut [T],
    convert: impl Fn(S) -> T,
    fit: impl Fn(&[S]) -> bool,
) -> Option<()> {
    let (first, last) = (*source.first_chunk::<N>()?, *source.last_chunk::<N>()?);
    (fit(&first) & fit(&last)).then_some(())?;
    let write = |to: &mut [T; N], run: [S; N]| to.iter_mut().zip(run).for_each(|(to, unit)| *to = convert(unit));
    write(target.first_chunk_mut()?, first);
    write(target.last_chunk_mut()?, last);
    Some(())
}

/// Converts a short slice with no loop. `None`, having done nothing, if it is long or does not `fit`.
#[inline(always)]
fn convert_short<S: Copy, T: Copy>(
    source: &[S],
    target: &mut [T],
    convert: impl Fn(S) -> T,
    fit: impl Fn(&[S]) -> bool,
) -> Option<()> {
    match source.len() {
        ..2 => convert_ends::<S, T, 1>(source, target, convert, fit),
        2..4 => convert_ends::<S, T, 2>(source, target, convert, fit),
        4..8 => convert_ends::<S, T, 4>(source, target, convert, fit),
        8..16 => convert_ends::<S, T, 8>(source, target, convert, fit),
        16..=32 => convert_ends::<S, T, 16>(source, target, convert, fit),
        _ => None,
    }
}

/// The slices have the same length.
#[inline(always)]
pub fn widen(source: &[u8], target: &mut [u16]) {
    if convert_short(source, target, u16::from, |_| true).is_none() {
        widen_long(source, target);
    }
}

#[inline(never)]
fn widen_long(source: &[u8], target: &mut [u16]) {
    wide!(target.iter_mut().zip(source).for_each(|(wide, &narrow)| *wide = narrow.into()))
}

#[inline(always)]
fn are_within(run: &[u16], limit: u16) -> bool {
    run.iter().fold(0, |bits, unit| bits | unit) <= limit
}

/// Narrows the whole runs of `N` at the start in which none is above `limit`, and returns their length.
#[inline(always)]
fn narrow_runs<const N: usize>(source: &[u16], target: &mut [u8], limit: u16) -> usize {
    let mut length = 0;
    for (&run, narrow) in source.as_chunks::<N>().0.iter().zip(target.as_chunks_mut::<N>().0) {
        if !are_within(&run, limit) {
            break;
        }
        narrow.iter_mut().zip(run).for_each(|(narrow, unit)| *narrow = unit as u8);
        length += N;
    }
    length
}

/// Copies up to the first unit above `limit`, which is 127 or 255, and returns the count. The slices have the same length.
#[inline(always)]
pub fn narrow(source: &[u16], target: &mut [u8], limit: u16) -> usize {
    match convert_short(source, target, |unit| unit as u8, |run| are_within(run, limit)) {
        Some(()) => source.len(),
        None => narrow_long(source, target, limit),
    }
}

#[inline(never)]
fn narrow_long(source: &[u16], target: &mut [u8], limit: u16) -> usize {
    let start = &mut *target;
    let mut done = if source.len() < WIDEST { 0 } else { wide!(narrow_runs::<LANES>(source, start, limit)) };
    done += narrow_runs::<8>(&source[done..], &mut target[done..], limit);
    done + narrow_runs::<1>(&source[done..], &mut target[done..], limit)
}

/// 31 to the powers of `N - 1` down to 0.
const fn weights<const N: usize>() -> [i32; N] {
    let (mut weights, mut index) = ([1; N], 0);
    while index < N {
        weights[index] = 31_i32.wrapping_pow((N - 1 - index) as u32);
        index += 1;
    }
    weights
}

#[inline(always)]
fn weighted_sum<T: Copy + Into<i32>, const N: usize>(run: &[T; N]) -> i32 {
    let terms = run.iter().zip(const { weights::<N>() });
    terms.fold(0, |sum, (&element, weight)| sum.wrapping_add(element.into().wrapping_mul(weight)))
}

#[inline(always)]
fn hash_runs<T: Copy + Into<i32>, const N: usize>(start: i32, runs: &[[T; N]]) -> i32 {
    let factor = const { 31_i32.wrapping_pow(N as u32) };
    runs.iter().fold(start, |hash, run| hash.wrapping_mul(factor).wrapping_add(weighted_sum(run)))
}

/// Continues the hash `31 * hash + element` from `start`.
#[inline(always)]
pub fn hash<T: Copy + Into<i32>>(start: i32, elements: &[T]) -> i32 {
    #[inline(always)]
    fn short<T: Copy + Into<i32>>(start: i32, elements: &[T]) -> i32 {
        let (fours, ones) = elements.as_chunks::<4>();
        hash_runs(hash_runs(start, fours), ones.as_chunks::<1>().0)
    }
    let (runs, rest) = elements.as_chunks::<LANES>();
    if runs.is_empty() {
        return short(start, rest);
    }
    wide!({
        let (factor, mut lanes, mut start) = (const { 31_i32.wrapping_pow(LANES as u32) }, [0_i32; LANES], start);
        for run in runs {
            for (lane, &element) in lanes.iter_mut().zip(run) {
                *lane = lane.wrapping_mul(factor).wrapping_add(element.into());
            }
            start = start.wrapping_mul(factor);
        }
        short(start.wrapping_add(weighted_sum(&lanes)), rest)
    })
}

/// Fills `target` with the exclusive-or of `stream` and `source`, which are no shorter. No source means the target itself.
pub fn mix(stream: &[u8], source: Option<&[u8]>, target: &mut [u8]) {
    wide!(match source {
        Some(source) => {
            for (byte, (old, key)) in target.iter_mut().zip(source.iter().zip(stream)) {
                *byte = old ^ key;
            }
        }
        None => {
            for (byte, key) in target.iter_mut().zip(stream) {
                *byte ^= key;
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_plain_loops() {
        let elements: Vec<i8> = (0..200_i32).map(|i| (i * 77) as i8).collect();
        for elements in (0..elements.len()).map(|length| &elements[..length]) {
            let plainly = elements.iter().fold(7_i32, |hash, &e| hash.wrapping_mul(31).wrapping_add(e.into()));
            assert_eq!(hash(7, elements), plainly);
        }
    }

    #[test]
    fn narrowing_writes_nothing_from_the_first_large_unit_on() {
        for (length, at) in (0..150).flat_map(|length| (0..=length).map(move |at| (length, at))) {
            let (mut source, mut target) = ([127; 150], [0; 150]);
            source[at] = 128;
            assert_eq!(narrow(&source[..length], &mut target[..length], 127), at);
            assert_eq!(target, std::array::from_fn(|index| if index < at { 127 } else { 0 }));
        }
    }
}
