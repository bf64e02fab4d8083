//! Proves the graph's invariants after the builder and after every pass, in debug builds and under the fuzzer.
//!
//! | Invariant | Where |
//! |---|---|
//! | Operands and guards dominate their node | [`ssa`] |
//! | An access that has no edges to guards stays in its block | [`order`] |
//! | A frame state has every slot that the interpreter will read | [`states`] |
//! | No effect lies between a frame state and its exit | [`states`] for the builder, [`order`] for the passes |
//! | Ordered accesses stay, and in their order among all others | [`order`] |
//! | Every cycle polls, or is brief | `ir::polls` |
//! | The interpreter's frame is read before anything can move the objects in it | here |
//!
//! The graph has no addresses into the heap and no barriers. `lowering::check` proves what has to hold of those.

mod order;
mod ssa;
mod states;
#[cfg(test)]
mod tests;

use brolga_runtime::execution::schedule;

pub use self::order::Liberty;
use self::order::Order;
use self::states::Frames;
use super::{BlockId, Cfg, Graph, Op};

pub fn is_enabled() -> bool {
    cfg!(debug_assertions) || schedule::current().is_some()
}

/// Knows the graph as it was at the last check, to tell what a pass has done to it.
pub struct Checker {
    frames: Frames,
    order: Order,
}

impl Checker {
    /// Checks a graph that comes from the builder.
    pub fn new(graph: &mut Graph) -> Result<Checker, String> {
        let (cfg, mut frames) = (Cfg::new(graph), Frames::default());
        check_alone(graph, &cfg)?;
        frames.check(graph, &cfg)?;
        states::check_resumption(graph, &cfg)?;
        Ok(Checker { frames, order: Order::of(graph, &cfg) })
    }

    /// Checks the graph after a pass.
    pub fn check(&mut self, graph: &mut Graph, liberty: Liberty) -> Result<(), String> {
        let cfg = Cfg::new(graph);
        check_alone(graph, &cfg)?;
        self.frames.check(graph, &cfg)?;
        self.order.compare(graph, &cfg, liberty)?;
        self.order = Order::of(graph, &cfg);
        Ok(())
    }
}

/// What needs neither the bytecode nor an earlier graph.
fn check_alone(graph: &Graph, cfg: &Cfg) -> Result<(), String> {
    ssa::check(graph, cfg)?;
    graph.check_polls(cfg)?;
    let mut may_have_collected = false;
    for &block in &cfg.order {
        for &value in &graph[block].nodes {
            may_have_collected |= block != BlockId::ENTRY || graph[value].op.is_safepoint();
            if may_have_collected && matches!(graph[value].op, Op::FrameSlot(_)) {
                return Err(format!("{value} reads the interpreter's frame after a safepoint"));
            }
        }
    }
    Ok(())
}
