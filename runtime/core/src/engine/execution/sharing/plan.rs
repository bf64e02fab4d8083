//! What the compiler says about a loop that may be shared: how it counts, what it carries from one iteration to the
//! next, and which memory it touches.
//!
//! The method passes its values in *arguments* of 64 bits each, and the task takes the same ones. An `int` or a `float`
//! has the low half, and the other is undefined. A reference is an address.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The value that the counter is compared with. It comes back as the end of the next strip.
pub const LIMIT: usize = 0;
/// A measure of one iteration's work, in proportion to the lengths of its inner loops.
pub const WORK: usize = 1;
/// Whether a strip has just ended. It comes back as whether the whole loop has.
pub const IS_RETURNING: usize = 2;
pub const HAS_ENDED: usize = IS_RETURNING;
/// How many terms a chunk can add to a [`Recurrence::Sum`].
pub const MOST_TERMS: usize = 1 << 14;
/// A rehearsal counts its chunk's work in [`WORK`], roughly in cycles of scalar code, and fails at so much.
pub const MOST_REHEARSED_WORK: u64 = 1 << 22;

/// The argument for a value that the loop carries. The next one is its *companion*, which only the task uses. After the
/// last of those come the values that the loop leaves alone.
pub const fn carried_argument(position: usize) -> usize {
    3 + 2 * position
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    /// From the start of the method's code.
    pub task_offset: u32,
    /// Of the copy of the task that only makes its checks, if it has one.
    pub rehearsal_offset: Option<u32>,
    pub argument_count: usize,
    pub carried: Vec<Carried>,
    /// The position of the induction that ends the loop, and whether it still goes round at the limit.
    pub counter: usize,
    pub is_inclusive: bool,
    /// Whether the code after the loop needs values that only the ordinary loop gives.
    pub keeps_last_iteration: bool,
    /// A chunk should have a multiple of so many iterations.
    pub granule: u32,
    /// Whether a test wants it shared even where that does not pay.
    pub is_eager: bool,
    pub footprint: Footprint,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Number {
    Int,
    Long,
    Float,
    Double,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Carried {
    pub number: Number,
    pub recurrence: Recurrence,
}

/// How a chunk can run before the value is known that the chunk before it ends with.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Recurrence {
    /// It moves by a constant. The compiler may have relied on its not passing some value.
    Induction { step: i64, furthest: Option<i64> },
    /// Each chunk has a total of its own, and the totals are combined.
    Reduction(Operator),
    /// An integer that is only added to and multiplied, as a hash is, so a chunk takes `x` to `a * x + b`. It starts
    /// from 0 to find `b`, and its companion from 1 to find `a`.
    Affine,
    /// A floating-point sum. The task only counts its terms, and writes them to the companion, a `double[]`. They are
    /// added afterwards, in their order.
    Sum,
    /// No iteration uses it, and the last one sets it.
    Latest,
    /// It seldom changes. All chunks take it as it was, and only those up to the first that changes it are kept.
    Steady,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Operator {
    Add,
    Mul,
    And,
    Or,
    Xor,
    Min,
    Max,
}

/// The accesses to fields and arrays that some iteration stores to. Each entry of a list refers only to earlier ones.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Footprint {
    pub integers: Vec<Integer>,
    pub paths: Vec<Path>,
    pub accesses: Vec<Access>,
    /// The pairs of accesses that may meet. The first writes.
    pub rivals: Vec<[usize; 2]>,
}

/// How to bound an `int` or a `long` over some iterations.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Integer {
    pub rule: Rule,
    pub number: Number,
    /// What is known of it anyway: the least and the greatest.
    pub range: [i64; 2],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Rule {
    Unknown,
    Argument(usize),
    /// By its position among the carried values.
    Induction(usize),
    Add(usize, usize),
    Sub(usize, usize),
    Mul(usize, usize),
    Div(usize, usize),
    /// An arithmetic shift by a constant.
    Shr(usize, u32),
    Min(usize, usize),
    Max(usize, usize),
    Either(usize, usize),
    /// The counter of an inner loop.
    Counter(InnerLoop),
    /// How often that loop has gone round so far.
    Rounds(InnerLoop),
}

/// It runs once, and again for as long as the next value of its `int` counter has not passed the limit.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct InnerLoop {
    pub first: usize,
    pub limit: usize,
    pub is_inclusive: bool,
    pub step: i64,
}

/// How to find the objects that a reference may be. The loop stores no reference, so they are the same throughout.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Path {
    Argument(usize),
    /// `class` is the argument with the class that declares it, unless it is static.
    Field {
        of: usize,
        offset: u32,
        class: Option<usize>,
    },
    Element {
        of: usize,
        index: usize,
    },
    Either(usize, usize),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Access {
    pub path: usize,
    pub part: Part,
    pub writes: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Part {
    /// `class` is the argument with the class that declares it.
    Field { class: usize, bytes: Range<u32> },
    /// In arrays of the kind with that number. The index is in units of so many bytes.
    Elements { kind: u8, index: usize, unit: u8, displacement: i32 },
}

impl Number {
    /// The value of an argument that is an `int` or a `long`. For other numbers, their bits.
    pub(super) fn of(self, argument: u64) -> i64 {
        if matches!(self, Number::Int | Number::Float) { (argument as i32).into() } else { argument as i64 }
    }

    pub(super) fn holds(self, value: i128) -> bool {
        i128::from(self.of(value as u64)) == value
    }
}

impl Plan {
    pub(super) fn step(&self, position: usize) -> i64 {
        if let Recurrence::Induction { step, .. } = self.carried[position].recurrence { step } else { 0 }
    }

    /// An induction after so many iterations, wrapped as Java does.
    pub(super) fn induction_after(&self, arguments: &[u64], position: usize, iterations: u64) -> i64 {
        let distance = iterations.wrapping_mul(self.step(position) as u64);
        self.carried[position].number.of(arguments[carried_argument(position)].wrapping_add(distance))
    }

    pub(super) fn counter_after(&self, arguments: &[u64], iterations: u64) -> i64 {
        self.induction_after(arguments, self.counter, iterations)
    }

    /// How many iterations an induction makes up to `furthest`, where the first always counts.
    fn iterations_up_to(&self, arguments: &[u64], position: usize, furthest: i128) -> u64 {
        let (first, step) = (self.induction_after(arguments, position, 0), self.step(position));
        let distance = ((furthest - i128::from(first)) * i128::from(step.signum())).max(0) as u64;
        (distance / step.unsigned_abs()).saturating_add(1)
    }

    /// How many iterations the loop makes before it ends, or before its counter overflows.
    pub(super) fn iterations_left(&self, arguments: &[u64]) -> u64 {
        let limit = i128::from(self.carried[self.counter].number.of(arguments[LIMIT]));
        let short_of_it = if self.is_inclusive { 0 } else { self.step(self.counter).signum() };
        self.iterations_up_to(arguments, self.counter, limit - i128::from(short_of_it))
    }

    /// How many of those can be in one batch.
    pub(super) fn iterations_to_share(&self, arguments: &[u64]) -> u64 {
        let left = self.iterations_left(arguments);
        let distance = i128::from(left) * i128::from(self.step(self.counter));
        let ends = self.carried[self.counter].number.holds(i128::from(self.counter_after(arguments, 0)) + distance);
        let mut iterations = if ends && !self.keeps_last_iteration { left } else { left - 1 };
        for (position, carried) in self.carried.iter().enumerate() {
            if let Recurrence::Induction { step, furthest: Some(furthest) } = carried.recurrence
                && step != 0
            {
                iterations = iterations.min(self.iterations_up_to(arguments, position, furthest.into()));
            }
        }
        iterations
    }

    /// The limit with which the loop stops after so many iterations, of which there is at least one, or at its end.
    pub(super) fn limit_after(&self, arguments: &[u64], iterations: u64) -> i64 {
        if iterations >= self.iterations_left(arguments) {
            return arguments[LIMIT] as i64;
        }
        self.counter_after(arguments, iterations - u64::from(self.is_inclusive))
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// A loop over an `int`, with its arguments.
    pub fn counting(first: i32, limit: i32, step: i64, is_inclusive: bool) -> (Plan, Vec<u64>) {
        let plan = Plan {
            task_offset: 0,
            rehearsal_offset: None,
            argument_count: carried_argument(1),
            carried: vec![Carried { number: Number::Int, recurrence: Recurrence::Induction { step, furthest: None } }],
            counter: 0,
            is_inclusive,
            keeps_last_iteration: false,
            granule: 1,
            is_eager: false,
            footprint: Footprint::default(),
        };
        // The upper halves are undefined.
        let argument = |value: i32| u64::from(value as u32) | 0xdead << 32;
        (plan, vec![argument(limit), 1, 0, argument(first), 0])
    }

    /// Runs the loop as Java does. Also says whether its counter has overflowed, at which it stops.
    fn iterations(first: i32, limit: i32, step: i64, is_inclusive: bool) -> (u64, bool) {
        let (mut counter, mut count) = (first, 1);
        loop {
            let Some(next) = counter.checked_add(step as i32) else { return (count, true) };
            if next == limit && !is_inclusive || (if step > 0 { next > limit } else { next < limit }) {
                return (count, false);
            }
            (counter, count) = (next, count + 1);
        }
    }

    #[test]
    fn counts_and_limits_agree_with_running_the_loop() {
        for middle in [0, i32::MAX - 9, i32::MIN + 9] {
            let values = || (-9..=9).map(move |offset| middle + offset);
            for (first, limit) in values().flat_map(|first| values().map(move |limit| (first, limit))) {
                for (step, is_inclusive) in [1, 3, -1, -4].into_iter().flat_map(|step| [(step, false), (step, true)]) {
                    let (plan, arguments) = counting(first, limit, step, is_inclusive);
                    let (count, overflows) = iterations(first, limit, step, is_inclusive);
                    assert_eq!(plan.iterations_left(&arguments), count);
                    assert_eq!(plan.iterations_to_share(&arguments), count - u64::from(overflows));
                    for wanted in 1..=count + 1 {
                        let end = plan.limit_after(&arguments, wanted) as i32;
                        assert_eq!(iterations(first, end, step, is_inclusive).0, wanted.min(count));
                    }
                }
            }
        }
    }
}
