//! The steps of a quicksort, without the branches that comparisons of unordered data mispredict.
//!
//! With AVX2 or AVX-512, `compress` partitions a vector at a time and `network` sorts short slices in registers. The
//! scalar forms are here. No element is a NaN or a negative zero.
//!
//! Another thread may change an element at any time. That spoils the order, and does nothing worse.

#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86-64 has wide vectors"))]

mod compress;
mod network;

use std::cmp::Ordering;

use fearless_simd::Level;
use fearless_simd::prelude::*;

use crate::vectors::with_wide;

/// The most elements that [`Key::sort_short`] takes.
const SHORT: usize = 192;

/// A number that can be sorted.
pub trait Key: SimdElement {
    type Vector<S: Simd>: SimdBase<S, Element = Self, ByteVector = S::u8s>;
    /// No key is greater.
    const GREATEST: Self;

    /// A total order, even of what another thread may write.
    fn order(&self, other: &Self) -> Ordering;

    // These are not generic, so that their large bodies are compiled with this crate and not with each user.

    /// `None`, having done nothing, if the slice is long.
    fn sort_short(target: &mut [Self]) -> Option<()>;
    /// Arranges the elements as those below `low`, those from `low` to `high`, and those above. Returns where the
    /// second and the third part start.
    fn partition(target: &mut [Self], low: Self, high: Self) -> [usize; 2];
}

type Mask<S, T> = <<T as Key>::Vector<S> as SimdBase<S>>::Mask;

macro_rules! keys {
    ($($type:ident: $vector:ident, $greatest:ident, $order:ident;)*) => {$(
        impl Key for $type {
            type Vector<S: Simd> = S::$vector;
            const GREATEST: Self = $type::$greatest;

            #[inline(always)]
            fn order(&self, other: &Self) -> Ordering {
                self.$order(other)
            }

            fn sort_short(target: &mut [Self]) -> Option<()> {
                (target.len() <= SHORT).then(|| sort_at(Level::new(), target))
            }

            fn partition(target: &mut [Self], low: Self, high: Self) -> [usize; 2] {
                partition_at(Level::new(), target, low, high)
            }
        }
    )*};
}

keys! {
    i32: i32s, MAX, cmp;
    i64: i64s, MAX, cmp;
    f32: f32s, INFINITY, total_cmp;
    f64: f64s, INFINITY, total_cmp;
}

fn sort_at<T: Key>(level: Level, target: &mut [T]) {
    let is_sorted = with_wide!(level, simd => network::sort(simd, target), else {
        sort_copy(target);
        true
    });
    if is_sorted {
        return;
    }
    // Too long for the registers, so it is split at the median of three.
    let [a, b, c] = [1, 2, 3].map(|quarter| target[quarter * target.len() / 4]);
    let (low, high) = if a < b { (a, b) } else { (b, a) };
    let pivot = if c < low {
        low
    } else if c < high {
        c
    } else {
        high
    };
    let mut second = gather(level, target, pivot, false);
    let below = second;
    if below == 0 {
        second = gather(level, target, pivot, true);
    }
    // Only a race gives a split that makes no progress.
    if second > 0 && below < target.len() {
        sort_at(level, &mut target[..below]);
        sort_at(level, &mut target[second..]);
    }
}

fn sort_copy<T: Key>(target: &mut [T]) {
    // The library's sort may panic if an element changes under it.
    let mut buffer = [T::default(); SHORT];
    let copy = &mut buffer[..target.len()];
    copy.copy_from_slice(target);
    copy.sort_unstable_by(T::order);
    target.copy_from_slice(copy);
}

/// Moves to the front the elements below the pivot, and those equal to it if `takes_equal`, and counts them.
#[inline(always)]
fn gather<T: Key>(level: Level, target: &mut [T], pivot: T, takes_equal: bool) -> usize {
    if takes_equal { gather_by::<T, true>(level, target, pivot) } else { gather_by::<T, false>(level, target, pivot) }
}

#[inline(never)]
fn gather_by<T: Key, const TAKES_EQUAL: bool>(level: Level, target: &mut [T], pivot: T) -> usize {
    with_wide!(level, simd => compress::gather::<_, T, TAKES_EQUAL>(simd, target, pivot), else {
        gather_each(target, |element| if TAKES_EQUAL { element <= pivot } else { element < pivot })
    })
}

/// Moves the elements that pass the test to the front, and counts them.
#[inline(always)]
fn gather_each<T: Copy>(target: &mut [T], test: impl Fn(T) -> bool) -> usize {
    // Input that is already in order stays so.
    let start = target.iter().position(|&element| !test(element)).unwrap_or(target.len());
    let end = target.iter().rposition(|&element| test(element)).map_or(0, |last| last + 1);
    let mut count = start;
    for index in start..end {
        let passes = test(target[index]);
        target.swap(index, count);
        count += usize::from(passes);
    }
    count
}

fn partition_at<T: Key>(level: Level, target: &mut [T], low: T, high: T) -> [usize; 2] {
    let third = gather(level, target, high, true);
    [gather(level, &mut target[..third], low, false), third]
}

/// [`Key::partition`] by the elements at two places, of which the first has the lesser. Each of those ends up where a sort
/// would put it, next to the middle part, and their new places are returned. There are at least two elements.
pub fn partition_between<T: Key>(target: &mut [T], [low, high]: [usize; 2]) -> [usize; 2] {
    let last = target.len() - 1;
    target.swap(0, low);
    target.swap(last, if high == 0 { low } else { high });
    let (least, greatest) = (target[0], target[last]);
    let [second, third] = T::partition(&mut target[1..last], least, greatest);
    target.swap(0, second);
    target.swap(last, third + 1);
    [second, third + 1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pivots_land_in_their_places_and_nothing_is_lost() {
        for (length, seed) in (2..40).flat_map(|length| (1..30).map(move |seed| (length, seed))) {
            let original: Vec<i32> = (0..length).map(|index| ((index * index + 3) * seed % 17) as i32).collect();
            let mut pivots = [seed % length, (seed + 1) % length];
            pivots.sort_by_key(|&at| original[at]);
            let (mut parts, [low, high]) = (original.clone(), pivots.map(|at| original[at]));
            let [first, second] = partition_between(&mut parts, pivots);
            assert_eq!([parts[first], parts[second]], [low, high]);
            assert!(parts[..first].iter().all(|&element| element < low));
            assert!(parts[first..second].iter().all(|element| (low..=high).contains(element)));
            assert!(parts[second + 1..].iter().all(|&element| element > high));
            let [parts, original] = [parts, original].map(|mut elements| {
                elements.sort_unstable();
                elements
            });
            assert_eq!(parts, original);
        }
    }

    fn check<T: Key>(key: impl Fn(i64) -> T) {
        let mut random = fastrand::Rng::with_seed(1);
        let sorted = |elements: &[T]| {
            let mut copy = elements.to_vec();
            copy.sort_unstable_by(T::order);
            copy
        };
        for (length, spread) in (1..300).chain([1000, 4099]).flat_map(|n| [1, 4, 1 << 62].map(|spread| (n, spread))) {
            let mut next = || if random.u8(..50) == 0 { T::GREATEST } else { key(random.i64(-spread..spread)) };
            let original: Vec<T> = (0..length).map(|_| next()).collect();
            let expected = sorted(&original);
            let descending = expected.iter().rev().copied().collect();
            for level in crate::vectors::levels() {
                for input in [&original, &expected, &descending] {
                    let (mut parts, low) = (input.clone(), random.usize(..length));
                    let (low, high) = (expected[low], expected[random.usize(low..length)]);
                    let [second, third] = partition_at(level, &mut parts, low, high);
                    assert!(parts[..second].iter().all(|&element| element < low));
                    assert!(parts[second..third].iter().all(|element| (low..=high).contains(element)));
                    assert!(parts[third..].iter().all(|&element| element > high));
                    assert_eq!(sorted(&parts), expected, "partitioning at {level:?}");
                    if length <= SHORT {
                        parts.copy_from_slice(input);
                        sort_at(level, &mut parts);
                        assert_eq!(parts, expected, "sorting at {level:?}");
                    }
                }
            }
        }
    }

    #[test]
    fn each_type_is_partitioned_and_sorted_at_each_level() {
        check(|number| number as i32);
        check(|number| number);
        check(|number| number as f32);
        check(|number| number as f64);
    }
}
