//! Batcher's bitonic sorting network, on up to eight vectors in registers.
//!
//! Each stage compares every element `i` with element `i ^ PARTNER`, and gives the lesser to the lower index. Most stages
//! differ in the low bits of the index, and comparing two whole vectors needs no shuffle. So with `N` vectors, element
//! `i` is lane `i / N` of vector `i % N`, and the result is transposed at the end.

use fearless_simd::prelude::*;

use super::{Key, Mask};
use crate::vectors::{Wide, transpose};

/// Returns whether it sorted the slice. It does nothing if that is too long.
#[inline(always)]
pub fn sort<S: Wide, T: Key>(simd: S, target: &mut [T]) -> bool {
    match target.len().div_ceil(T::Vector::<S>::LEN) {
        0..=1 => sort_in::<S, T, 1>(simd, target),
        2 => sort_in::<S, T, 2>(simd, target),
        3..=4 => sort_in::<S, T, 4>(simd, target),
        5..=8 => sort_in::<S, T, 8>(simd, target),
        _ => return false,
    }
    true
}

#[inline(always)]
fn sort_in<S: Wide, T: Key, const N: usize>(simd: S, target: &mut [T]) {
    let (lanes, length) = (T::Vector::<S>::LEN, target.len());
    let padding = T::Vector::<S>::splat(simd, T::GREATEST);
    let mut vectors = [padding; N];
    // The first half of the vectors are full.
    for (index, vector) in vectors.iter_mut().enumerate() {
        let source = &target[length.min(index * lanes)..];
        *vector = if index < N / 2 {
            SimdBase::from_slice(simd, &source[..lanes])
        } else {
            let is_element = Mask::<S, T>::from_bitmask(simd, !(u64::MAX << source.len().min(lanes)));
            is_element.select(Bytes::from_bytes(simd.load_some(source)), padding)
        };
    }
    macro_rules! stages {
        ($($size:literal: $($partner:literal)*;)*) => {$(
            if const { $size <= N * T::Vector::<S>::LEN } {
                $(vectors = exchange::<S, T, N, $partner>(simd, vectors);)*
            }
        )*};
    }
    // Each line merges sorted runs in pairs, into runs of its size. Its first stage reads the second of a pair backwards.
    stages! {
        2: 1;
        4: 3 1;
        8: 7 2 1;
        16: 15 4 2 1;
        32: 31 8 4 2 1;
        64: 63 16 8 4 2 1;
        128: 127 32 16 8 4 2 1;
    }
    for (index, vector) in transpose(vectors).iter().enumerate() {
        let part = &mut target[length.min(index * lanes)..];
        if index < N / 2 { vector.store_slice(&mut part[..lanes]) } else { simd.store_some(vector.to_bytes(), part) }
    }
}

#[inline(always)]
fn exchange<S: Wide, T: Key, const N: usize, const PARTNER: usize>(
    simd: S,
    old: [T::Vector<S>; N],
) -> [T::Vector<S>; N] {
    let mut new = old;
    if const { PARTNER < N } {
        for index in 0..N {
            let (own, other) = (old[index], old[index ^ PARTNER]);
            new[index] = if index < index ^ PARTNER { own.min(other) } else { other.max(own) };
        }
    } else {
        let order = S::u8s::from_slice(simd, &const { partner_bytes(PARTNER / N * size_of::<T>()) }[..S::u8s::LEN]);
        let is_lower = Mask::<S, T>::from_bitmask(simd, const { lower_lanes(PARTNER / N) });
        for index in 0..N {
            let (own, other) = (old[index], old[index ^ (PARTNER % N)].swizzle_dyn(order));
            new[index] = is_lower.select(own.min(other), own.max(other));
        }
    }
    new
}

/// Each byte's index, exclusive-or `partner`.
const fn partner_bytes(partner: usize) -> [u8; 64] {
    let (mut bytes, mut index) = ([0; 64], 0);
    while index < 64 {
        bytes[index] = (index ^ partner) as u8;
        index += 1;
    }
    bytes
}

/// A bit for each lane that comes before its partner.
const fn lower_lanes(partner: usize) -> u64 {
    let (mut bits, mut lane) = (0, 0);
    while lane < 16 {
        bits |= ((lane < lane ^ partner) as u64) << lane;
        lane += 1;
    }
    bits
}
