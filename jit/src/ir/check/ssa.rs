//! The graph is in SSA form, and each node is dominated by its guards as it is by its operands.

use crate::ir::{BlockId, Cfg, Control, Graph, Op, Value};

pub fn check(graph: &Graph, cfg: &Cfg) -> Result<(), String> {
    let mut walk = Walk { graph, cfg, is_defined: vec![false; graph.node_count()] };
    for &id in &cfg.order {
        let block = &graph[id];
        for &value in block.params.iter().chain(&block.nodes) {
            graph[value].inputs().try_for_each(|input| walk.check_use(input, id))?;
            walk.check_guards(value, id)?;
            if graph[value].block != id || std::mem::replace(&mut walk.is_defined[value.index()], true) {
                return Err(format!("{value} is misplaced in {id}"));
            }
        }
        block.outputs().try_for_each(|output| walk.check_use(output, id))?;
        let kind = |&value: &Value| graph[value].kind;
        if block.edges.iter().any(|edge| !edge.args.iter().map(kind).eq(graph[edge.target].params.iter().map(kind))) {
            return Err(format!("an edge of {id} does not match its target's parameters"));
        }
        let exits = block.nodes.last().is_some_and(|&last| graph[last].op == Op::Deoptimize);
        if exits != (block.control == Control::None) {
            return Err(format!("{id} has no end, or two"));
        }
    }
    Ok(())
}

/// Goes through the graph in reverse postorder, so what dominates a node has been defined before it.
struct Walk<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    is_defined: Vec<bool>,
}

impl Walk<'_> {
    fn dominates(&self, value: Value, block: BlockId) -> bool {
        self.is_defined[value.index()] && self.cfg.dominates(self.graph[value].block, block)
    }

    fn check_use(&self, used: Value, block: BlockId) -> Result<(), String> {
        let mut result = Ok(());
        self.graph.visit_placed(used, &mut |value| {
            if !self.dominates(value, block) {
                result = Err(format!("{value} does not dominate its use in {block}"));
            }
        });
        result
    }

    fn check_guards(&self, value: Value, block: BlockId) -> Result<(), String> {
        let Some(guards) = &self.graph[value].guards else { return Ok(()) };
        if let Some(check) = guards.checks.iter().find(|&&check| !self.dominates(check, block)) {
            return Err(format!("{value} is not dominated by its guard {check}"));
        }
        match guards.branch {
            Some(branch) if !self.cfg.precedes(branch, block) || !self.cfg.dominates(branch, block) => {
                Err(format!("{value} is not dominated by the branch in {branch}"))
            }
            _ => Ok(()),
        }
    }
}
