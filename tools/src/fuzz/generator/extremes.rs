//! Loops whose counters take strides so long that they overflow, between bounds at the ends of their type.
//!
//! Such a loop may wrap around several times before it ends, or never end. The generator runs each candidate itself, and
//! keeps one that ends soon. So it needs no fuel, and has the single exit that the loop passes look for.

use brolga_classfile::Condition::{self, Ge, Gt, Le, Lt, Ne};

use super::loops::{Counting, wall};
use super::ranges::ZERO;
use super::types::{self, INT, Type};
use super::{Generator, Local};
use crate::fuzz::tree::{Node, Sort};

const MOST_TRIPS: i32 = 70;
const CANDIDATES: u32 = 60;

/// `None` if there are too many.
fn trips(of: Type, start: i64, step: i32, comparison: Condition, limit: i64) -> Option<i32> {
    let wrapped = |number: i64| if of == INT { i64::from(number as i32) } else { number };
    (0..MOST_TRIPS).find(|&trip| {
        let order = wrapped(start.wrapping_add(i64::from(trip) * i64::from(step))).cmp(&wrapped(limit));
        !match comparison {
            Lt => order.is_lt(),
            Le => order.is_le(),
            Gt => order.is_gt(),
            Ge => order.is_ge(),
            _ => order.is_ne(),
        }
    })
}

impl Generator {
    pub(super) fn overflowing_loop(&mut self, (): ()) -> Option<Node> {
        if self.most_trips() < MOST_TRIPS {
            return None;
        }
        let must_wrap = self.chance(60);
        let counting = |this: &mut Self| (0..CANDIDATES).find_map(|_| this.overflowing_counting(must_wrap));
        self.scoped(|this| {
            let (counting, start) = counting(this)?;
            let counter = counting.counter;
            // Only a body of one block is unrolled.
            let body = |this: &mut Self| {
                let mut statements = vec![this.observe_local(counter)];
                if this.chance(60) {
                    statements.push(this.observe_wrapping(counter, start));
                }
                if this.chance(40) {
                    statements.push(this.block(1));
                }
                Node::sequence(statements)
            };
            Some(this.counted(counting, body))
        })
    }

    /// Observes on which side of its start the counter is. A range that overlooks the overflow decides that.
    fn observe_wrapping(&mut self, counter: Local, start: i64) -> Node {
        let (start, test) = (types::push(counter.of, start), types::comparison(counter.of));
        let sides = format!("{test}lt .below, {}, {start}, {test}gt .above", counter.load());
        let text = format!(
            "{}, {start}, {sides}, push 0, goto .end, .below:, push 1, goto .end, .above:, push 2, .end:",
            counter.load()
        );
        let side = self.node(Sort::Value(INT), text, Vec::new());
        self.observe(INT, side)
    }

    /// Also returns the counter's start. In the last rounds the limit moves, often to where the counter steps over it.
    fn overflowing_counting(&mut self, must_wrap: bool) -> Option<(Counting, i64)> {
        let of = if self.chance(80) { INT } else { self.integer_type() };
        let size = (1i64 << self.pick(&[1, 2, 3, 16, 19, 20, 27, 28, 29, 30, 31])) + self.pick(&[0, 0, -1, 1, 12345]);
        let step = (size * self.pick(&[1, 1, -1])) as i32;
        let (end, stride) = (wall(of, step), i64::from(step));
        let near_end = |this: &mut Self| {
            let gap = this.pick(&[
                0,
                0,
                stride / 4,
                stride / 2,
                stride / 2,
                stride,
                stride,
                2 * stride,
                4 * stride,
                8 * stride,
            ]);
            end.wrapping_sub(gap).wrapping_add(this.pick(&[0, 0, -1, 1]))
        };
        let mut limits = [near_end(self), near_end(self)];
        // Or both bounds are at the end that the counter comes from, where there is no room to subtract a few strides.
        let starts_at_end = self.chance(25);
        if starts_at_end {
            limits = [self.rng.i64(10..60), self.rng.i64(0..4)].map(|trips| (!end).wrapping_add(trips * stride));
        }
        let before = limits[0].wrapping_sub(stride * self.rng.i64(0..40)).wrapping_add(self.rng.i64(-2..3));
        let start = if starts_at_end { !end } else { self.pick(&[0, !end, before, before]) };
        let comparison = self.pick(&[Lt, Lt, Lt, Le, Le, Ne]);
        let comparison = if step > 0 { comparison } else { comparison.swapped() };
        let [early, late] = limits.map(|limit| trips(of, start, step, comparison, limit));
        let trips = early.filter(|&trips| trips > 1)?.max(late?);
        let first = if of == INT { i64::from(start as i32) } else { start };
        let last = i128::from(first) + i128::from(stride) * i128::from(late? - 1);
        let is_past_end = (last - i128::from(end)).signum() == step.signum().into();
        if must_wrap && !is_past_end {
            return None;
        }

        let [counter, limit] = [(); 2].map(|()| self.declare(of, true));
        let unknown = format!("getstatic {ZERO}, {}, {}add", types::conversion(INT, of), types::prefix(of));
        let [hide_start, hide_limit] = [(); 2].map(|()| if self.chance(60) { &unknown[..] } else { "" });
        // A limit that is a constant has the narrowest range.
        let limits = if self.chance(30) { [limits[1]; 2] } else { limits };
        let [first, early, late] = [start, limits[0], limits[1]].map(|number| types::push(of, number));
        let setup = format!(
            "{first}, {hide_start}, {}, {}, ifne .late, {early}, goto .chosen, .late:, {late}, .chosen:, {hide_limit}, {}",
            counter.store(),
            self.drift(),
            limit.store()
        );
        let (operands, limit) = (Vec::new(), limit.load());
        Some((Counting { counter, setup, operands, limit, comparison, step, needs_fuel: false, trips }, start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::generator::types::LONG;

    #[test]
    fn a_counter_wraps_as_its_type_does() {
        let (step, limit) = (3 << 29, i64::from(i32::MAX) - (1 << 28));
        assert_eq!(trips(LONG, 0, step, Lt, limit), Some(2));
        assert_eq!(trips(INT, 0, step, Lt, limit), None);
        assert_eq!(trips(INT, 0, step, Ne, 1 << 29), Some(3));
    }
}
