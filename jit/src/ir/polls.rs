//! The rule that lets any thread be stopped soon, and the proof that a graph keeps it.
//!
//! Every cycle passes a poll, or is a *bounded loop*: one that starts with [`Op::BoundedLoop`], has no loop inside it,
//! and whose iterations together do no more than [`MAX_WORK`]. A call, or a function that works on whole arrays, has no
//! known cost, so a loop that makes one always polls. Only `passes::strip_mining` bounds a loop. A pass that splits a
//! bounded loop gives each part its share of the bound.
//!
//! A method that may have worked for long without a poll makes one before it returns, so such stretches do not add up
//! from callee to caller.

use hashbrown::HashSet;

use super::{Binary, BlockId, Cfg, Graph, Leaf, Loop, Op, Unary, Value};

/// In the units of [`Op::cost`]. It takes about a millisecond, and several if every load misses the caches.
pub const MAX_WORK: u32 = 1 << 20;

impl Op {
    /// Roughly the cycles that it takes. `None` if that depends on its operands.
    pub fn cost(self) -> Option<u32> {
        Some(match self {
            Op::Call | Op::Downcall { .. } | Op::Service(_) => return None,
            Op::Leaf(Leaf::Remainder) => 500,
            Op::Leaf(_) if self.is_pure() => 50,
            Op::Leaf(Leaf::Pause | Leaf::Record(_)) | Op::Atomic(_) | Op::Fence(_) | Op::Lock | Op::Unlock => 50,
            Op::Leaf(_) => return None,
            Op::Binary(Binary::Div | Binary::Rem) | Op::Unary(Unary::Sqrt) => 10,
            Op::Allocate(_) | Op::Box(_) | Op::IsSubtype | Op::Dispatch(_) => 10,
            Op::Load(_) | Op::Store(_) => 4,
            _ => 1,
        })
    }

    fn polls(self) -> bool {
        matches!(self, Op::LoopEntry | Op::ReturnPoll)
    }
}

impl Loop {
    /// The poll that starts it. A cycle that the bytecode does not have as a loop has none, nor has a bounded loop.
    pub fn poll(&self, graph: &Graph) -> Option<Value> {
        graph[self.header].nodes.first().copied().filter(|&first| graph[first].op == Op::LoopEntry)
    }

    /// Whether some cycle leaves the loop and comes back without passing a poll, so that it relies on the loop's own. Only
    /// an irreducible one can. No pass may then remove that poll, or make a way past it.
    pub fn polls_for_others(&self, graph: &Graph) -> bool {
        let targets = |block: BlockId| graph[block].edges.iter().map(|edge| edge.target);
        let mut work = Vec::from_iter(self.blocks.iter().flat_map(|&it| targets(it)).filter(|&it| !self.contains(it)));
        let mut seen = HashSet::new();
        while let Some(block) = work.pop() {
            if block == self.header {
                fired!("polls/loop on an irreducible cycle");
                return true;
            }
            if seen.insert(block) && !graph.polls_in(block) {
                work.extend(targets(block));
            }
        }
        false
    }

    /// The most that one iteration costs, if that is known.
    pub fn cost(&self, graph: &Graph) -> Option<u32> {
        self.nodes(graph).map(|node| graph[node].op.cost()).sum()
    }
}

impl Graph {
    /// The most iterations of the loop that the block starts, if it is a bounded one.
    pub fn bound_of(&self, header: BlockId) -> Option<u32> {
        match self[*self[header].nodes.first()?].op {
            Op::BoundedLoop { iterations } => Some(iterations),
            _ => None,
        }
    }

    fn polls_in(&self, block: BlockId) -> bool {
        self[block].nodes.iter().any(|&node| self[node].op.polls())
    }

    /// Takes away the blocks that poll and the back edges of bounded loops, and shows that no cycle is left.
    pub(super) fn check_polls(&self, cfg: &Cfg) -> Result<(), String> {
        let mut bounded_edges = Vec::new();
        for found in cfg.loops() {
            let Some(iterations) = self.bound_of(found.header) else { continue };
            // Unrolling may give a loop more nodes than the iterations that it stands for.
            let work = found.cost(self).map(|cost| u64::from(cost) * u64::from(iterations));
            if found.is_innermost && work.is_some_and(|work| work <= 4 * u64::from(MAX_WORK)) {
                bounded_edges.extend(found.back_edges);
            }
        }

        // Kahn's algorithm: a block is done once every remaining edge into it comes from one that is.
        let remains = |edge: (BlockId, usize)| !self.polls_in(edge.0) && !bounded_edges.contains(&edge);
        let mut waiting = vec![0; self.block_count()];
        let mut ready = Vec::new();
        for &block in &cfg.order {
            waiting[block.index()] = cfg.predecessors(block).iter().filter(|&&edge| remains(edge)).count();
            if waiting[block.index()] == 0 {
                ready.push(block);
            }
        }
        while let Some(block) = ready.pop() {
            for (index, edge) in self[block].edges.iter().enumerate() {
                if remains((block, index)) {
                    waiting[edge.target.index()] -= 1;
                    if waiting[edge.target.index()] == 0 {
                        ready.push(edge.target);
                    }
                }
            }
        }
        match cfg.order.iter().find(|block| waiting[block.index()] > 0) {
            Some(block) => Err(format!("a cycle without a poll leads to {block}")),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use brolga_classfile::Kind;

    use super::*;

    /// A graph that goes round one block of these operations for ever.
    fn check_loop(ops: &[Op]) -> Result<(), String> {
        let mut graph = Graph::new(Kind::Void);
        let header = graph.add_block(1.0);
        graph[BlockId::ENTRY].jump(header, &[]);
        graph[header].jump(header, &[]);
        for &op in ops {
            graph.push(header, op, &[], Kind::Void);
        }
        graph.check_polls(&Cfg::new(&graph))
    }

    #[test]
    fn a_cycle_must_poll_or_be_bounded() {
        assert_eq!(check_loop(&[Op::LoopEntry, Op::Call]), Ok(()));
        assert_eq!(check_loop(&[Op::BoundedLoop { iterations: 1000 }, Op::KeepAlive]), Ok(()));
        assert_eq!(check_loop(&[Op::Call]), Err("a cycle without a poll leads to b1".into()));
    }

    #[test]
    fn a_bounded_loop_must_be_brief() {
        let too_long = Err("a cycle without a poll leads to b1".into());
        assert_eq!(check_loop(&[Op::BoundedLoop { iterations: 2 }, Op::Call]), too_long);
        assert_eq!(check_loop(&[Op::BoundedLoop { iterations: 2 }, Op::Leaf(Leaf::TryCopy)]), too_long);
        assert_eq!(check_loop(&[Op::BoundedLoop { iterations: 1 << 30 }]), too_long);
    }
}
