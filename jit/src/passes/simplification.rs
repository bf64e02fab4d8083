//! The simplifier: constant folding, global value numbering, removal of decided tests, and removal of redundant loads and
//! stores, all in one walk. It follows every pass that changes the graph, so the others need not fold what they make.
//!
//! ```text
//! if (i >= 0 && i < a.length) {                 if (i >= 0 && i < a.length) {
//!     guard(i below a.length);                      // follows from the two branches
//!     a[i] = x * 1;                     =>          a[i] = x;
//!     guard(i below a.length);
//!     return a[i];                                  return x;
//! }                                             }
//! ```
//!
//! # Algorithm
//!
//! Blocks are visited in reverse postorder, so each comes after all its predecessors but those on back edges. A block's
//! nodes are taken out and given to the [`Emitter`] again, which folds and numbers them and keeps the facts that tests have
//! established. [`Available`] keeps what memory holds.
//!
//! 1. **Enter the block.** Only the edges that have survived count. With none, the block is dead and is skipped. Its
//!    dominator is the common one of their sources, and memory holds what it holds on all of them. If the only edge is one
//!    side of a branch, the condition's outcome is known from here on.
//! 2. **Parameters.** One that gets a single value is replaced by it. Any other gets the union of its arguments' stamps.
//! 3. **Nodes.** A guard that is known to hold is dropped. One that is known to fail, and has an exit, becomes a `Deoptimize`,
//!    which ends the block. After any other, its condition is a fact. A load of a known value is replaced. A store of the value
//!    that is there already is dropped, as is a test for stale code when nothing since the last can have made it stale.
//! 4. **The end.** A branch or a switch whose outcome is known becomes a jump. The edges that are left have survived.
//!
//! # Loops
//!
//! There is no iteration to a fixed point. When a header is entered its back edges have not been visited, so the pass
//! assumes the worst of them: it forgets all memory that any node of the loop may write, and of a value that comes round it
//! trusts only the declared type. A counter is the exception, and gets a range from [`counter_range`]. At the header of an
//! irreducible cycle nothing is known of memory, and the parameters stay as they are.
//!
//! # Before and after
//!
//! Takes any graph. Adds no blocks, and moves no node to another. It may leave blocks unreachable and nodes unused, and it
//! leaves accesses without edges to their guards, which it may have removed. The clean-up sees to all three. It always
//! reports a change.

use brolga_classfile::Kind;
use brolga_runtime::known::known;

use super::available::Available;
use super::counted_loop::counter_range;
use crate::ir::{BlockId, Cfg, Control, Emitter, Graph, Location, Loop, Op, Stamp, Substitution, Test, Value};
use crate::oracle::Oracle;

struct Simplifier<'a> {
    emitter: Emitter<'a>,
    replaced: Substitution,
    /// At the end of each block that has been visited.
    available: Vec<Option<Available>>,
    /// The edges into each block that have survived.
    incoming: Vec<Vec<(BlockId, usize)>>,
}

pub fn run(graph: &mut Graph, oracle: &dyn Oracle) -> bool {
    let (cfg, count) = (Cfg::new(graph), graph.block_count());
    let emitter = Emitter::new(graph, oracle);
    let mut pass = Simplifier {
        emitter,
        replaced: Substitution::default(),
        available: vec![None; count],
        incoming: vec![Vec::new(); count],
    };
    for &block in &cfg.order {
        let available = match block {
            // It starts in the middle of a method, whose code may have gone stale by then.
            BlockId::ENTRY if pass.emitter.graph.is_task => Some(Available::unknown()),
            BlockId::ENTRY => Some(Available::default()),
            _ => pass.enter(&cfg, block),
        };
        let Some(mut available) = available else { continue };
        let nodes = std::mem::take(&mut pass.emitter.graph[block].nodes);
        let mut reaches_end = true;
        for node in nodes {
            reaches_end = pass.visit(node, &mut available);
            if !reaches_end {
                break;
            }
        }
        if reaches_end {
            pass.finish(block);
        } else {
            // The block now ends in a `Deoptimize`, and leads nowhere.
            let end = &mut pass.emitter.graph[block];
            (end.control, end.operand, end.edges) = Default::default();
        }
        pass.available[block.index()] = Some(available);
    }
    true
}

impl Simplifier<'_> {
    /// Returns what memory holds at the block's start, or `None` if the block can no longer be reached.
    fn enter(&mut self, cfg: &Cfg, block: BlockId) -> Option<Available> {
        let natural_loop = cfg.natural_loop(block);
        if natural_loop.is_none() && cfg.is_cycle_header(block) {
            // A way in may come from a block that has not been visited, so this is dead only if its dominator is.
            self.available[cfg.dominator(block).index()].as_ref()?;
            self.emitter.enter(block, cfg.dominator(block));
            fired!("simplification/irreducible cycle");
            return Some(Available::unknown());
        }
        let incoming = std::mem::take(&mut self.incoming[block.index()]);
        let dominator =
            incoming.iter().map(|&(source, _)| source).reduce(|a, b| self.emitter.common_dominator(a, b))?;
        self.emitter.enter(block, dominator);
        let mut states = incoming.iter().filter_map(|(source, _)| self.available[source.index()].as_ref());
        let mut available = states.next()?.clone();
        for other in states {
            available.intersect(other);
        }

        let graph = &*self.emitter.graph;
        if let [(source, index)] = incoming[..]
            && graph[source].control == Control::Branch
            && let Some(condition) = graph[source].operand
        {
            self.emitter.assume(Test { condition, expected: index == 0 });
        }
        for position in 0..self.emitter.graph[block].params.len() {
            self.visit_param(cfg, block, position, &incoming, natural_loop.as_ref());
        }
        if let Some(found) = natural_loop {
            // An earlier iteration may have run any of the loop's nodes.
            for node in found.nodes(self.emitter.graph) {
                available.forget(self.emitter.graph[node].op);
            }
        }
        Some(available)
    }

    /// Replaces a parameter that gets only one value, or else narrows its stamp to what it may get.
    fn visit_param(
        &mut self,
        cfg: &Cfg,
        block: BlockId,
        position: usize,
        incoming: &[(BlockId, usize)],
        found: Option<&Loop>,
    ) {
        let graph = &*self.emitter.graph;
        let param = graph[block].params[position];
        let arg = |&(source, index): &(BlockId, usize)| graph[source].edges[index].args[position];
        let carried = || found.iter().flat_map(|found| &found.back_edges).map(arg).filter(|&value| value != param);
        let first = arg(&incoming[0]);
        if incoming.iter().map(arg).chain(carried()).all(|value| value == first || value == param) {
            fired!("simplification/parameter with one value");
            return self.replaced.insert(param, first);
        }
        let forward = incoming.iter().map(|edge| self.emitter.stamp_in(edge.0, arg(edge)));
        let initial = forward.reduce(Stamp::or).expect("an edge has survived");
        // What comes round a loop has not been visited, but a declared type holds whatever the code is.
        let declared = |value: Value| match graph[value].op {
            Op::Load(_) | Op::Allocate(_) | Op::Box(_) | Op::Call | Op::Const(_) => graph[value].stamp,
            _ => graph[param].stamp,
        };
        let counted = found.and_then(|found| counter_range(graph, cfg, found, position, initial));
        let stamp = counted.unwrap_or_else(|| carried().map(declared).fold(initial, Stamp::or));
        self.emitter.graph[param].stamp = graph[param].stamp.and(stamp);
    }

    /// Emits, replaces or drops a node. Returns whether control can get past it.
    fn visit(&mut self, value: Value, available: &mut Available) -> bool {
        let graph = &mut *self.emitter.graph;
        graph.map_inputs(value, &mut |graph, input| self.replaced.apply(graph, input));
        graph[value].guards = None;
        let node = &self.emitter.graph[value];
        match node.op {
            Op::Guard(expected) => return self.visit_guard(value, expected),
            Op::CheckAssumptions if !available.may_be_stale => {
                fired!("simplification/repeated test for stale code");
                return true;
            }
            Op::Store(access) if available.is_redundant(access, &node.args) => {
                fired!("simplification/redundant store");
                return true;
            }
            Op::Load(access)
                if let Some(known) = available.get(access, &node.args)
                    && self.may_stand_for(known, value) =>
            {
                fired!("simplification/known load");
                let stamp = self.emitter.graph[value].stamp;
                let known = self.emitter.narrow(known, access.kind);
                self.emitter.refine(known, stamp);
                self.replaced.insert(value, known);
                return true;
            }
            _ => {}
        }
        match self.emitter.emit_again(value) {
            same if same == value => available.advance(self.emitter.graph, value),
            other => self.replaced.insert(value, other),
        }
        true
    }

    /// A load of an element may have its class from a test of the array. The known value would not stay behind that test,
    /// and so neither would its uses: see `ir/guards.rs`. It has to be of that class on its own account.
    fn may_stand_for(&self, content: Value, load: Value) -> bool {
        let (load, stamp) = (&self.emitter.graph[load], self.emitter.stamp(content));
        let is_element = load.op.access().is_some_and(|access| access.location == Location::Element(Kind::Reference));
        let is_null = stamp.max == 0;
        let is_of = |wanted| stamp.class.unwrap_or(known().object).is_subtype_of(wanted);
        !is_element || is_null || load.stamp.class.is_none_or(is_of)
    }

    /// Returns whether control can get past the guard.
    fn visit_guard(&mut self, guard: Value, expected: bool) -> bool {
        let test = self.emitter.canonical(Test { condition: self.emitter.graph[guard].args[0], expected });
        let outcome = self.emitter.outcome(test);
        let node = &mut self.emitter.graph[guard];
        (node.op, node.args[0]) = (Op::Guard(test.expected), test.condition);
        match outcome {
            Some(true) => {
                fired!("simplification/guard that holds");
                return true;
            }
            Some(false) if node.exit.is_some() => {
                fired!("simplification/guard that fails");
                (node.op, node.args) = (Op::Deoptimize, Default::default())
            }
            _ => self.emitter.assume(test),
        }
        self.emitter.graph.place(self.emitter.block, guard);
        self.emitter.graph[guard].op != Op::Deoptimize
    }

    /// Simplifies the block's end, and records the edges that survive.
    fn finish(&mut self, id: BlockId) {
        self.emitter.graph.map_outputs(id, &mut |graph, output| self.replaced.apply(graph, output));
        let block = &self.emitter.graph[id];
        let taken = match (&block.control, block.operand) {
            (Control::Branch, Some(condition)) => {
                let test = self.emitter.canonical(Test::is(condition));
                let (holds, fails) = (block.edges[0].clone(), block.edges[1].clone());
                let are_alike = holds.target == fails.target && holds.args == fails.args;
                self.emitter.graph[id].branch(test, holds, fails);
                self.emitter
                    .outcome(Test::is(test.condition))
                    .map(|holds| usize::from(!holds))
                    .or(are_alike.then_some(0))
            }
            (Control::Switch(keys), Some(value)) => {
                let key = self.emitter.stamp(value).single_value();
                key.map(|key| keys.iter().position(|&case| i64::from(case) == key).unwrap_or(keys.len()))
            }
            _ => None,
        };
        let block = &mut self.emitter.graph[id];
        if let Some(edge) = taken.map(|index| block.edges[index].clone()) {
            fired!("simplification/branch or switch that is decided");
            block.jump(edge.target, &edge.args);
        }
        for (index, edge) in block.edges.iter().enumerate() {
            self.incoming[edge.target.index()].push((id, index));
        }
    }
}
