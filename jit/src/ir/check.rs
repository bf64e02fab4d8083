//! The graph's invariants, checked after every pass in builds with debug assertions.

use super::{BlockId, Cfg, Control, Graph, Op, Value};

impl Graph {
    pub fn check(&self) -> Result<(), String> {
        let cfg = Cfg::new(self);
        let mut is_defined = vec![false; self.node_count()];
        for &id in &cfg.order {
            let block = &self[id];
            for &value in block.params.iter().chain(&block.nodes) {
                self[value].inputs().try_for_each(|input| self.check_use(&cfg, &is_defined, input, id))?;
                if self[value].block != id || std::mem::replace(&mut is_defined[value.index()], true) {
                    return Err(format!("{value} is misplaced in {id}"));
                }
            }
            block.outputs().try_for_each(|output| self.check_use(&cfg, &is_defined, output, id))?;
            let kinds = |values: &[Value]| {
                values.iter().map(|&value| (self[value].kind, self[value].is_vector)).collect::<Vec<_>>()
            };
            if block.edges.iter().any(|edge| kinds(&edge.args) != kinds(&self[edge.target].params)) {
                return Err(format!("an edge of {id} does not match its target's parameters"));
            }
            let exits = block.nodes.last().is_some_and(|&last| self[last].op == Op::Deoptimize);
            if exits != (block.control == Control::None) {
                return Err(format!("{id} has no end, or two"));
            }
        }
        self.check_polls(&cfg)
    }

    fn check_use(&self, cfg: &Cfg, is_defined: &[bool], used: Value, block: BlockId) -> Result<(), String> {
        let mut result = Ok(());
        self.visit_placed(used, &mut |value| {
            if !is_defined[value.index()] || !cfg.dominates(self[value].block, block) {
                result = Err(format!("{value} does not dominate its use in {block}"));
            }
        });
        result
    }
}
