//! Estimates how long an iteration takes, from the profile and from the lengths that its inner loops have when it runs.
//!
//! The profile may be of much smaller data than a later run has. So where the costliest inner loop has bounds that are
//! known before the nest, its profiled length is divided out of the estimate, and the compiled code multiplies by the
//! actual one. The same goes for the costliest loop inside that, and so on:
//!
//! ```text
//! for (i …)
//!     for (j = 0; j < m; j++)             =>      work = unit_cycles * max(m, 1) * max(n, 1)
//!         for (k = 0; k < n; k++) …
//! ```
//!
//! It only steers the decision to share, so no result depends on it.

use brolga_classfile::Kind;

use crate::ir::{Binary, Graph, Loop, Op, Value};
use crate::loops::{directly_inside, profiled_trips};
use crate::passes::CountedLoop;
use crate::vector;

pub struct Work {
    /// By the profile, as scalar code.
    pub cycles: f32,
    /// The start and the limit of those of the costliest inner loops that are known before the nest, the lower first.
    lengths: Vec<[Value; 2]>,
    /// For each unit of the product of those lengths.
    unit_cycles: f32,
}

impl Work {
    /// `loops` are all of the graph's.
    pub fn of(graph: &Graph, loops: &[Loop], found: &Loop) -> Work {
        Work::within(graph, loops, found, found)
    }

    fn within(graph: &Graph, loops: &[Loop], nest: &Loop, found: &Loop) -> Work {
        let inner = directly_inside(loops, found).into_iter().map(|it| (it, Work::within(graph, loops, nest, it)));
        let inner = Vec::from_iter(inner);
        let runs = Vec::from_iter(inner.iter().map(|(it, work)| (*it, work.cycles * profiled_trips(graph, it))));
        let cycles = vector::scalar_iteration(graph, found, &runs);
        let total = |(it, work): &(&Loop, Work)| work.cycles * graph[it.header].frequency;
        let Some((costliest, mut work)) = inner.into_iter().max_by(|a, b| total(a).total_cmp(&total(b))) else {
            return Work { cycles, lengths: Vec::new(), unit_cycles: cycles };
        };
        // All of this loop's cycles are taken to grow as those of its costliest inner loop do.
        work.unit_cycles *= cycles / work.cycles;
        if let Some(CountedLoop { counter, limit, .. }) = CountedLoop::of(graph, costliest)
            && nest.is_invariant(graph, counter.initial)
            && nest.is_invariant(graph, limit)
        {
            work.lengths.push(if counter.step > 0 { [counter.initial, limit] } else { [limit, counter.initial] });
            work.unit_cycles /= profiled_trips(graph, costliest) * counter.step.abs() as f32;
        }
        Work { cycles, ..work }
    }

    /// Computes it before the loop, as a `long`.
    pub fn compute(&self, graph: &mut Graph, counted: &CountedLoop) -> Value {
        let mut product = graph.integer(Kind::Long, self.unit_cycles.ceil() as i64);
        for &[low, high] in &self.lengths {
            let length = graph.push(counted.preheader, Op::Binary(Binary::Sub), &[high, low], Kind::Int);
            let length = counted.widen(graph, length);
            let length = counted.compute_with(graph, Binary::Max, length, 1);
            product = counted.compute(graph, Binary::Mul, product, length);
        }
        product
    }
}
