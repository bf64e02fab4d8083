//! What a run has allocated, and what its collections have cost, counted from an observer's events.

use std::time::Duration;

use brolga_runtime::heap::Contents;
use serde::{Deserialize, Serialize};

/// In bytes and seconds.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Totals {
    pub allocated: usize,
    pub collections: usize,
    pub full_collections: usize,
    pub paused: f64,
    pub longest_pause: f64,
    /// What was in the heap when it was last looked at.
    #[serde(skip)]
    counted: usize,
}

impl Totals {
    /// Comes before each collection, and at the end.
    pub fn count_allocation(&mut self, contents: Contents) {
        self.allocated += contents.total_bytes().saturating_sub(self.counted);
        self.counted = contents.total_bytes();
    }

    /// Returns the bytes that the collection has freed.
    pub fn count_collection(&mut self, contents: Contents, is_full: bool, pause: Duration) -> usize {
        self.collections += 1;
        self.full_collections += usize::from(is_full);
        self.paused += pause.as_secs_f64();
        self.longest_pause = self.longest_pause.max(pause.as_secs_f64());
        std::mem::replace(&mut self.counted, contents.total_bytes()).saturating_sub(self.counted)
    }
}
