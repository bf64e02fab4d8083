//! The checks that may end a loop early, as far as running a later iteration ahead of them is unsafe.
//!
//! An iteration that runs out of order may be one that the loop never gets to. That is harmless as long as it makes
//! checks of its own before all that could fault. There are two cases in which it does not:
//!
//! - Rotation has moved a loop's test to the end of the iteration before. A guard in that test, such as the first half of
//!   `i < a.length && i < n`, may have made a check in the body redundant.
//! - An access by address may rest on nothing but the loop's ending in time, as in a search for the end of a C string.
//!
//! ```text
//! for (i = 0; i < a.length && i < n; i++)       do { sum += a[i];                     // has no range check
//!     sum += a[i];                         =>        guard(++i < a.length);           // stands for the next one's
//!                                               } while (i < n);
//! ```
//!
//! Run side by side, iteration `i + 1` would load before iteration `i` had made its guard. This file finds such checks,
//! by one pass over the body in order. The vectoriser makes them before any load, if [`Body::is_known_at_start`] allows
//! that. A loop that has one, other than its counter's test, gets no task.

use super::{Body, scope_of};
use crate::ir::{BlockId, Op, Value};

/// A guard, or a branch with a side exit.
#[derive(Clone, Copy)]
pub struct Check {
    pub block: BlockId,
    pub condition: Value,
    /// The outcome with which the iteration goes on.
    pub expected: bool,
}

/// A deeper expression is taken to depend on anything.
const MAX_DEPTH: u32 = 10;

impl Body<'_> {
    /// The checks that come after a node for which `is_risky` holds, or that may do so in an inner loop.
    pub fn checks_after(&self, is_risky: impl Fn(Op) -> bool) -> Vec<Check> {
        let (graph, mut checks, mut is_late) = (self.graph, Vec::new(), false);
        for &block in &self.blocks {
            // An inner loop's back edge may put its checks after a node that comes later in this order.
            if block != self.found.header && self.cfg.is_cycle_header(block) {
                is_late |= self.nodes().any(|node| is_risky(graph[node].op));
            }
            for &node in &graph[block].nodes {
                is_late |= is_risky(graph[node].op);
                if is_late && let Op::Guard(expected) = graph[node].op {
                    checks.push(Check { block, condition: graph[node].args[0], expected });
                }
            }
            if is_late
                && self.edges(block).count() < graph[block].edges.len()
                && let Some(condition) = graph[block].operand
            {
                let expected = self.contains(graph[block].edges[0].target);
                checks.push(Check { block, condition, expected });
            }
        }
        checks
    }

    /// Those of them on which the next iteration may rely, because the loop's test has had a guard.
    pub fn checks_for_the_next(&self, is_risky: impl Fn(Op) -> bool) -> Vec<Check> {
        if !self.graph.guarded_tests.contains(&scope_of(self.graph, self.found)) {
            return Vec::new();
        }
        let mut checks = self.checks_after(is_risky);
        checks.retain(|check| self.may_test_a_parameter(check.condition, MAX_DEPTH));
        checks
    }

    /// Whether it is computed from a parameter of the header, and not only from what has been loaded.
    fn may_test_a_parameter(&self, value: Value, depth: u32) -> bool {
        let node = &self.graph[value];
        match node.op {
            _ if self.found.is_invariant(self.graph, value) => false,
            Op::Parameter => node.block == self.found.header,
            op => op.is_pure() && (depth == 0 || node.args.iter().any(|&it| self.may_test_a_parameter(it, depth - 1))),
        }
    }

    /// Whether it is arithmetic on the header's parameters and on values from before the loop.
    pub fn is_known_at_start(&self, value: Value) -> bool {
        self.is_known_within(value, MAX_DEPTH)
    }

    fn is_known_within(&self, value: Value, depth: u32) -> bool {
        let node = &self.graph[value];
        match node.op {
            _ if self.found.is_invariant(self.graph, value) => true,
            Op::Parameter => node.block == self.found.header,
            op => op.is_speculable() && depth > 0 && node.args.iter().all(|&it| self.is_known_within(it, depth - 1)),
        }
    }
}
