//! The ways in which a parameter of a loop's header can change from one iteration to the next.

use super::{Binary, Value};

/// It grows by a constant.
#[derive(Clone, Copy)]
pub struct Induction {
    pub param: Value,
    pub initial: Value,
    pub step: i64,
}

/// It accumulates with an operation whose order does not matter.
#[derive(Clone, Copy)]
pub struct Reduction {
    pub param: Value,
    pub initial: Value,
    pub next: Value,
    pub op: Binary,
    /// What partial totals start from. It does no harm however often it counts, and `initial` is added at the end.
    pub start: Value,
}
