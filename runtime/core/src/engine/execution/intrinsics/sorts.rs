//! The leaves of `DualPivotQuicksort`. It has set NaNs and negative zeroes aside before it calls them.
//!
//! A partition gives the parts and the result that its method does. The order within a part differs, and the rest of
//! the sort erases that.

use brolga_algorithms::sorting::{self, Key};
use brolga_classfile::Kind;

use super::lengthy;
use super::operands::{Element, Output};
use super::operands::{IN_LEAF, Object};
use crate::Reference;
use crate::heap::allocation::new_array_in_tlab;
use crate::layout::known::known;

pub fn sort<T: Element + Key>(array: Output<T>, from: usize, to: usize) -> Option<()> {
    T::sort_short(array.view().get_mut(from..to)?)
}

/// JDK 17 and 21 also pass the place at which the bytecode changes its technique.
pub fn sort_mixed<T: Element + Key>(array: Output<T>, from: usize, _change: usize, to: usize) -> Option<()> {
    sort(array, from, to)
}

/// By two pivots if `IS_DUAL`, and otherwise by the first. Returns an `int[]` of the bounds of the middle part.
pub fn partition<T: Element + Key, const IS_DUAL: bool>(
    array: Output<T>,
    from: usize,
    to: usize,
    first: usize,
    second: usize,
) -> Option<Object> {
    let part = array.view::<T>().get_mut(from..to)?;
    let pivots = [first.checked_sub(from)?, second.checked_sub(from)?];
    let (low, high) = (*part.get(pivots[0])?, *part.get(pivots[1])?);
    let are_in_order = low < high && first != second;
    if IS_DUAL && !are_in_order {
        return None;
    }
    let result = new_array_in_tlab(IN_LEAF, known().array(Kind::Int), 2)?;
    let bounds = lengthy::run(4 * part.len(), [array.pinned(), Some(result)], || {
        if IS_DUAL { sorting::partition_between(part, pivots) } else { T::partition(part, low, low) }
    })?;
    result.set_primitives(&bounds.map(|bound| (from + bound) as i32));
    Some(result)
}
