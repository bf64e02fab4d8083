//! Chooses the calls of a tree that give the most for their size. A call can be chosen only with its caller.
//!
//! A wrapper that gains little by itself may be the way to a hot loop, so calls are judged in *clusters*, as in
//! Prokopec and others, "An Optimization-Driven Incremental Inline Substitution Algorithm" (CGO 2019):
//!
//! 1. From the leaves up, each call takes in the best cluster below it for as long as that raises its own benefit for
//!    each node.
//! 2. From the root down, the best cluster within reach is chosen if it fits, which brings those below it within reach.
//!
//! ```text
//! call       cost  benefit
//! a            50        1      Alone, `a` is the worst. With `b` it gains 501 for 60 nodes, which is the best.
//! ├─ b         10      500
//! └─ c         30        1      `c` would lower that, so it stays a cluster of its own.
//! d            50       60
//! ```
//!
//! With a budget of 100, `a` and `b` are chosen first. `d` is next but no longer fits, and `c` does.

#[derive(Clone, Copy, Default)]
pub struct Call {
    /// The call that it is inlined into, which comes earlier.
    pub caller: Option<usize>,
    /// The callee's nodes, and the time that they take.
    pub cost: f32,
    pub time: f32,
    /// The time that inlining saves.
    pub benefit: f32,
}

#[derive(Default)]
struct Cluster {
    members: Vec<usize>,
    cost: f32,
    benefit: f32,
    below: Vec<Cluster>,
}

impl Cluster {
    fn priority(&self) -> f32 {
        self.benefit / self.cost.max(1.0)
    }

    /// Takes the best cluster below this one, unless it has less than that priority.
    fn take_best(&mut self, least: f32) -> Option<Cluster> {
        let priority = |index: usize| self.below[index].priority();
        let best = (0..self.below.len()).max_by(|&a, &b| priority(a).total_cmp(&priority(b)))?;
        if priority(best) >= least { Some(self.below.swap_remove(best)) } else { None }
    }

    fn absorb(&mut self, other: Cluster) {
        self.members.extend(other.members);
        self.below.extend(other.below);
        self.cost += other.cost;
        self.benefit += other.benefit;
    }
}

/// For each call, whether to inline it. Their costs add up to at most `budget`.
pub fn choose(calls: &[Call], budget: f32, least_priority: f32) -> Vec<bool> {
    let single = |(index, call): (usize, &Call)| Cluster {
        members: vec![index],
        cost: call.cost,
        benefit: call.benefit,
        below: Vec::new(),
    };
    let (mut clusters, mut root) = (Vec::from_iter(calls.iter().enumerate().map(single)), Cluster::default());
    // A call comes after its caller, so going backwards finishes each cluster before the one above it.
    while let Some(mut cluster) = clusters.pop() {
        while let Some(better) = cluster.take_best(cluster.priority()) {
            cluster.absorb(better);
        }
        calls[clusters.len()].caller.map_or(&mut root, |caller| &mut clusters[caller]).below.push(cluster);
    }
    while let Some(best) = root.take_best(least_priority) {
        if root.cost + best.cost <= budget {
            root.absorb(best);
        }
    }
    let mut is_chosen = vec![false; calls.len()];
    for member in root.members {
        is_chosen[member] = true;
    }
    is_chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(caller: Option<usize>, cost: f32, benefit: f32) -> Call {
        Call { caller, cost, benefit, time: 0.0 }
    }

    #[test]
    fn a_later_hot_call_goes_before_an_earlier_cold_one() {
        assert_eq!(choose(&[call(None, 60.0, 1.0), call(None, 60.0, 50.0)], 100.0, 0.0), [false, true]);
    }

    #[test]
    fn a_wrapper_is_chosen_for_what_it_calls() {
        let calls =
            [call(None, 50.0, 1.0), call(Some(0), 10.0, 500.0), call(Some(0), 30.0, 1.0), call(None, 50.0, 60.0)];
        assert_eq!(choose(&calls, 100.0, 0.0), [true, true, true, false]);
        assert_eq!(choose(&calls, 1000.0, 1.0), [true, true, false, true]);
    }

    #[test]
    fn a_callee_is_not_chosen_without_its_caller() {
        assert_eq!(choose(&[call(None, 200.0, 1.0), call(Some(0), 10.0, 500.0)], 100.0, 0.0), [false, false]);
    }
}
