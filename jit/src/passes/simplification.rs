//! Emits every node again, in dominator order. That folds constants, numbers values, drops tests whose outcome is
//! known, and replaces loads whose value is at hand.
//!
//! Adds no blocks. May leave some unreachable. Leaves accesses without edges to their guards, which it may have removed.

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
        if nodes.into_iter().try_for_each(|node| pass.visit(node, &mut available)).is_some() {
            pass.finish(block);
        } else {
            let end = &mut pass.emitter.graph[block];
            (end.control, end.operand, end.edges) = Default::default();
        }
        pass.available[block.index()] = Some(available);
    }
    true
}

impl Simplifier<'_> {
    /// `None` if the block can no longer be reached.
    fn enter(&mut self, cfg: &Cfg, block: BlockId) -> Option<Available> {
        let natural_loop = cfg.natural_loop(block);
        if natural_loop.is_none() && cfg.is_cycle_header(block) {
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
        states.for_each(|other| available.intersect(other));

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
            found.nodes(self.emitter.graph).for_each(|node| available.forget(self.emitter.graph[node].op));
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

    /// `None` if the node always exits.
    fn visit(&mut self, value: Value, available: &mut Available) -> Option<()> {
        let graph = &mut *self.emitter.graph;
        graph.map_inputs(value, &mut |graph, input| self.replaced.apply(graph, input));
        graph[value].guards = None;
        let node = &self.emitter.graph[value];
        match node.op {
            Op::Guard(expected) => return self.visit_guard(value, expected),
            Op::CheckAssumptions if !available.may_be_stale => {
                fired!("simplification/repeated test for stale code");
                return Some(());
            }
            Op::Store(access) if available.is_redundant(access, &node.args) => {
                fired!("simplification/redundant store");
                return Some(());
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
                return Some(());
            }
            _ => {}
        }
        match self.emitter.emit_again(value) {
            same if same == value => available.advance(self.emitter.graph, value),
            other => self.replaced.insert(value, other),
        }
        Some(())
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

    fn visit_guard(&mut self, guard: Value, expected: bool) -> Option<()> {
        let test = self.emitter.canonical(Test { condition: self.emitter.graph[guard].args[0], expected });
        let outcome = self.emitter.outcome(test);
        let node = &mut self.emitter.graph[guard];
        (node.op, node.args[0]) = (Op::Guard(test.expected), test.condition);
        match outcome {
            Some(true) => {
                fired!("simplification/guard that holds");
                return Some(());
            }
            Some(false) if node.exit.is_some() => {
                fired!("simplification/guard that fails");
                (node.op, node.args) = (Op::Deoptimize, Default::default())
            }
            _ => self.emitter.assume(test),
        }
        self.emitter.graph.place(self.emitter.block, guard);
        (self.emitter.graph[guard].op != Op::Deoptimize).then_some(())
    }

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
