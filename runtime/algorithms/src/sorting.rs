//! The steps of a quicksort, without the branches that comparisons of unordered data mispredict.
//!
//! Another thread may change an element at any time. That spoils the order, and does nothing worse.

use std::cmp::Ordering;

/// `None`, having done nothing, if the slice is long.
pub fn sort_short<T: Copy + Default>(target: &mut [T], order: impl Fn(&T, &T) -> Ordering) -> Option<()> {
    // The library's sort may panic if an element changes under it.
    let mut buffer = [T::default(); 192];
    let copy = buffer.get_mut(..target.len())?;
    copy.copy_from_slice(target);
    copy.sort_unstable_by(order);
    target.copy_from_slice(copy);
    Some(())
}

/// Moves the elements that pass the test to the front, and counts them.
#[inline(always)]
fn gather<T: Copy>(target: &mut [T], test: impl Fn(T) -> bool) -> usize {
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

/// Arranges the elements as those below `low`, those from `low` to `high`, and those above. Returns where the second
/// and the third part start.
pub fn partition<T: Copy + PartialOrd>(target: &mut [T], low: T, high: T) -> [usize; 2] {
    let third = gather(target, |element| element <= high);
    [gather(&mut target[..third], |element| element < low), third]
}

/// [`partition`] by the elements at two places, of which the first has the lesser. Each of those ends up where a sort
/// would put it, next to the middle part, and their new places are returned. There are at least two elements.
pub fn partition_between<T: Copy + PartialOrd>(target: &mut [T], [low, high]: [usize; 2]) -> [usize; 2] {
    let last = target.len() - 1;
    target.swap(0, low);
    target.swap(last, if high == 0 { low } else { high });
    let (least, greatest) = (target[0], target[last]);
    let [second, third] = partition(&mut target[1..last], least, greatest);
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
            let original: Vec<usize> = (0..length).map(|index| (index * index + 3) * seed % 17).collect();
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
}
