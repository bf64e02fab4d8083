//! Loops over every element of a slice.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i32x16};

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
    if !source.is_empty() && convert_short(source, target, u16::from, |_| true).is_none() {
        widen_long(source, target);
    }
}

/// Takes whole runs, and then one that ends with the slices.
#[inline(never)]
fn widen_long(source: &[u8], target: &mut [u16]) {
    wide!({
        for (run, wide) in source.as_chunks::<LANES>().0.iter().zip(target.as_chunks_mut::<LANES>().0) {
            *wide = run.map(u16::from);
        }
        if let Some((run, wide)) = source.last_chunk::<LANES>().zip(target.last_chunk_mut::<LANES>()) {
            *wide = run.map(u16::from);
        }
    })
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

/// The same, and then tries for the rest with a run that ends with the slices. They hold at least one.
#[inline(always)]
fn narrow_all_runs(source: &[u16], target: &mut [u8], limit: u16) -> usize {
    let (done, last) = (narrow_runs::<LANES>(source, target, limit), source.len() - LANES);
    if done < last {
        return done;
    }
    done.max(last + narrow_runs::<LANES>(&source[last..], &mut target[last..], limit))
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
    // A text in another script mostly shows that at once.
    if source.first().is_none_or(|&unit| unit > limit) {
        return 0;
    }
    let whole = &mut *target;
    let mut done = if source.len() < LANES { 0 } else { wide!(narrow_all_runs(source, whole, limit)) };
    done += narrow_runs::<8>(&source[done..], &mut target[done..], limit);
    done + narrow_runs::<1>(&source[done..], &mut target[done..], limit)
}

/// What a hash is multiplied by when so many elements follow.
const fn factor(count: usize) -> i32 {
    31_i32.wrapping_pow(count as u32)
}

/// 31 to the powers of `N - 1` down to 0.
const fn weights<const N: usize>() -> [i32; N] {
    let (mut weights, mut index) = ([1; N], 0);
    while index < N {
        weights[index] = factor(N - 1 - index);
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
    runs.iter().fold(start, |hash, run| hash.wrapping_mul(const { factor(N) }).wrapping_add(weighted_sum(run)))
}

/// The elements in a vector of the hash.
const RUN: usize = 16;

/// Continues the hash `31 * hash + element` from `start`.
#[inline(always)]
pub fn hash<T: Copy + Into<i32>>(start: i32, elements: &[T]) -> i32 {
    if elements.len() >= RUN {
        return hash_at(Level::new(), start, elements);
    }
    let (fours, ones) = elements.as_chunks::<4>();
    hash_runs(hash_runs(start, fours), ones.as_chunks::<1>().0)
}

#[inline(never)]
fn hash_at<T: Copy + Into<i32>>(level: Level, start: i32, elements: &[T]) -> i32 {
    dispatch!(level, simd => hash_in_lanes(simd, start, elements))
}

/// Each lane hashes every 16th element, and the lanes are weighted at the end. There is at least one run.
#[inline(always)]
fn hash_in_lanes<S: Simd, T: Copy + Into<i32>>(simd: S, start: i32, elements: &[T]) -> i32 {
    #[inline(always)]
    fn load<S: Simd, T: Copy + Into<i32>>(simd: S, run: &[T; RUN]) -> i32x16<S> {
        let mut wide = [0; RUN];
        for (wide, &element) in wide.iter_mut().zip(run) {
            *wide = element.into();
        }
        wide.simd_into(simd)
    }
    let (mut start, mut lanes) = (start, i32x16::splat(simd, 0));
    let (runs, rest) = elements.as_chunks::<RUN>();
    // With two runs at a time, the chain of multiplications is half as long.
    let (pairs, odd) = runs.as_chunks::<2>();
    for [first, second] in pairs {
        lanes = lanes * const { factor(2 * RUN) } + (load(simd, first) * const { factor(RUN) } + load(simd, second));
        start = start.wrapping_mul(const { factor(2 * RUN) });
    }
    if let [run] = odd {
        lanes = lanes * const { factor(RUN) } + load(simd, run);
        start = start.wrapping_mul(const { factor(RUN) });
    }
    // The rest is the end of a run that overlaps the others.
    let (weights, last) = (const { &weights::<RUN>() }, elements.last_chunk().expect("there is a run"));
    let is_rest = const { &[[0; RUN], [-1; RUN]] }.as_flattened()[rest.len()..].first_chunk().expect("it is short");
    let factor = weights[RUN - 1 - rest.len()];
    lanes = lanes * factor + (load(simd, last) & load::<S, i32>(simd, is_rest));
    start.wrapping_mul(factor).wrapping_add((lanes * load(simd, weights)).reduce_sum())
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
            for level in crate::vectors::levels().into_iter().filter(|_| elements.len() >= RUN) {
                assert_eq!(hash_at(level, 7, elements), plainly);
            }
        }
    }

    #[test]
    fn widening_takes_every_length() {
        let source = Vec::from_iter(100..250);
        for source in (0..source.len()).map(|length| &source[..length]) {
            let mut target = vec![0; source.len()];
            widen(source, &mut target);
            assert!(target.into_iter().eq(source.iter().copied().map(u16::from)));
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
