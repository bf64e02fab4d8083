//! Partitions in place a vector at a time, as Bramas and Highway's vqsort do.
//!
//! The elements at both ends are set aside, which leaves two gaps:
//!
//! ```text
//! | passed | gap | unread | gap | failed |
//! ```
//!
//! Each step reads some vectors from beside the smaller gap, so that both gaps have room for all that it read. It
//! compresses the lanes that pass and writes them after `passed`, and writes the others before `failed`. Whole vectors
//! are written, and their spare lanes fall in a gap. At last the elements that were set aside fill what is left, exactly.

use fearless_simd::prelude::*;

use super::{Key, Mask};
use crate::vectors::Wide;

/// The vectors in a step. The choice of a side is unpredictable, so they share it.
const TOGETHER: usize = 4;

#[inline(always)]
fn test<S: Wide, T: Key, const TAKES_EQUAL: bool>(vector: T::Vector<S>, pivot: T::Vector<S>) -> Mask<S, T> {
    if TAKES_EQUAL { vector.simd_le(pivot) } else { vector.simd_lt(pivot) }
}

/// Moves to the front the elements below the pivot, and those equal to it if `TAKES_EQUAL`, and counts them.
#[inline(always)]
pub fn gather<S: Wide, T: Key, const TAKES_EQUAL: bool>(simd: S, target: &mut [T], pivot: T) -> usize {
    let lanes = T::Vector::<S>::LEN;
    let (step, pivot) = (TOGETHER * lanes, T::Vector::<S>::splat(simd, pivot));

    // `passed` ends at `front`, and `failed` starts at `back`. Input that is already in order stays so.
    let (mut front, mut back) = (0, target.len());
    while back - front >= lanes
        && test::<S, T, TAKES_EQUAL>(SimdBase::from_slice(simd, &target[front..][..lanes]), pivot).all_true()
    {
        front += lanes;
    }
    while back - front >= lanes
        && test::<S, T, TAKES_EQUAL>(SimdBase::from_slice(simd, &target[back - lanes..back]), pivot).all_false()
    {
        back -= lanes;
    }

    // What is set aside leaves a whole number of steps unread.
    let length = back - front;
    let (mut start, mut end) =
        if length < 3 * step { (back, back) } else { (front + step, back - step - length % step) };
    let aside_count = length - (end - start);
    let mut aside = [pivot; 3 * TOGETHER];
    let mut from = front;
    for vector in &mut aside[..aside_count.div_ceil(lanes)] {
        from = if from == start { end } else { from };
        *vector = Bytes::from_bytes(simd.load_some(&target[from..back]));
        from += lanes;
    }

    while start < end {
        let from = if start - front <= back - end {
            start += step;
            start - step
        } else {
            end -= step;
            end
        };
        let (source, mut vectors) = (&target[from..][..step], [pivot; TOGETHER]);
        for (index, vector) in vectors.iter_mut().enumerate() {
            *vector = SimdBase::from_slice(simd, &source[index * lanes..][..lanes]);
        }
        for vector in vectors {
            let passes = test::<S, T, TAKES_EQUAL>(vector, pivot);
            let count = passes.to_bitmask().count_ones() as usize;
            vector.compress(passes).store_slice(&mut target[front..][..lanes]);
            vector.compress(!passes).reverse().store_slice(&mut target[..back][back - lanes..]);
            (front, back) = (front + count, back + count - lanes);
        }
    }

    for &vector in &aside[..aside_count.div_ceil(lanes)] {
        let valid = (back - front).min(lanes);
        let passes = test::<S, T, TAKES_EQUAL>(vector, pivot);
        // Compressing keeps the order, so the lanes that hold no element come last, and are not stored.
        let count = (passes.to_bitmask() & !(u64::MAX << valid)).count_ones() as usize;
        simd.store_some(vector.compress(passes).to_bytes(), &mut target[front..front + count]);
        simd.store_some(vector.compress(!passes).to_bytes(), &mut target[back + count - valid..back]);
        (front, back) = (front + count, back + count - valid);
    }
    front
}
