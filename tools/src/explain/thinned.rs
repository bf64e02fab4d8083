//! A series of bounded length, so that a long run has a report of the same size as a short one.

use serde::Serialize;

/// A long series keeps between this many items and twice as many.
const POINTS_KEPT: usize = 400;

/// A series that drops every other item when it grows too long, and from then on takes half as many.
#[derive(Serialize)]
#[serde(transparent)]
pub struct Thinned<T> {
    pub items: Vec<T>,
    #[serde(skip)]
    offered: usize,
    #[serde(skip)]
    halvings: u32,
}

impl<T> Default for Thinned<T> {
    fn default() -> Self {
        Thinned { items: Vec::new(), offered: 0, halvings: 0 }
    }
}

impl<T> Thinned<T> {
    /// Makes sure that the next item is taken, however thin the series is.
    pub fn keep_next(&mut self) {
        self.offered = 0;
    }

    pub fn offer(&mut self, item: T) {
        if self.offered.is_multiple_of(1 << self.halvings) {
            self.items.push(item);
        }
        self.offered += 1;
        if self.items.len() == 2 * POINTS_KEPT {
            self.items = std::mem::take(&mut self.items).into_iter().step_by(2).collect();
            self.halvings += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_series_is_thinned_evenly() {
        let mut series = Thinned::default();
        (0..5 * POINTS_KEPT).for_each(|item| series.offer(item));
        assert_eq!(series.items, (0..5 * POINTS_KEPT).step_by(4).collect::<Vec<_>>());
    }
}
