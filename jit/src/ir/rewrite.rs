//! Ways of changing a graph that several passes need: replacing values, copying blocks, and restoring SSA form.
//!
//! # Replacing values
//!
//! Nodes have no lists of uses. A pass puts its replacements into a [`Substitution`], and applies that to the nodes or blocks
//! that may use them. Many exits share one frame state, so a state is never changed in place, but copied.
//!
//! # Restoring SSA form
//!
//! A pass that copies code gives a value a second definition, its *twin*. A use below both needs the one that was run:
//!
//! ```text
//! b1:  v1 = …;  Jump b3                      b1:  v1 = …;  Jump b3(v1)
//! b2:  v2 = …;  Jump b3     (a copy)   =>    b2:  v2 = …;  Jump b3(v2)
//! b3:  Return v1                             b3(v3):  Return v3
//! ```
//!
//! [`Graph::merge_definitions`] treats the value as a variable with several assignments, and asks [`Variables`] for it at the
//! start of each block that uses it. That is the construction of Braun and others ("Simple and Efficient Construction of Static
//! Single Assignment Form", 2013), for a graph whose edges are all known. It searches backwards from the use, and adds a
//! parameter to each block with several predecessors that it meets. It needs no dominance frontiers. Unlike the paper, it
//! leaves redundant parameters in place, for the clean-up.
//!
//! # Normal form of loops
//!
//! [`Graph::normalize_loops`] gives each natural loop a preheader and one back edge, by sending edges through new blocks.

use brolga_classfile::Kind;
use hashbrown::{HashMap, HashSet};

use super::{BlockId, Cfg, Edge, Graph, Node, Op, Value, Values, guards};

impl Graph {
    /// `value` with each placed value in it replaced. States are shared, so one that changes is copied.
    pub fn map(&mut self, value: Value, replace: &mut impl FnMut(&mut Graph, Value) -> Value) -> Value {
        if !self[value].op.is_floating() {
            return replace(self, value);
        }
        let args: Values =
            (0..self[value].args.len()).map(|index| self.map(self[value].args[index], replace)).collect();
        if args == self[value].args { value } else { self.add(Node { args, ..self[value].clone() }) }
    }

    /// Replaces what a node uses, its exit's state included.
    pub fn map_inputs(&mut self, node: Value, replace: &mut impl FnMut(&mut Graph, Value) -> Value) {
        for index in 0..self[node].args.len() {
            self[node].args[index] = replace(self, self[node].args[index]);
        }
        if let Some(exit) = self[node].exit {
            self[node].exit = Some(super::Exit { state: replace(self, exit.state), ..exit });
        }
    }

    /// Replaces what a block's end uses.
    pub fn map_outputs(&mut self, block: BlockId, replace: &mut impl FnMut(&mut Graph, Value) -> Value) {
        self[block].operand = self[block].operand.map(|operand| replace(self, operand));
        for edge in 0..self[block].edges.len() {
            for index in 0..self[block].edges[edge].args.len() {
                self[block].edges[edge].args[index] = replace(self, self[block].edges[edge].args[index]);
            }
        }
    }

    pub fn map_block(&mut self, block: BlockId, replace: &mut impl FnMut(&mut Graph, Value) -> Value) {
        for index in 0..self[block].nodes.len() {
            self.map_inputs(self[block].nodes[index], replace);
        }
        self.map_outputs(block, replace);
    }

    /// Appends a copy of a node to `block`, and makes `copies` map the node to it.
    pub fn copy_node(&mut self, node: Value, block: BlockId, copies: &mut Substitution) -> Value {
        let copy = self.append(block, self[node].clone());
        self.map_inputs(copy, &mut |graph, input| copies.apply(graph, input));
        if let Some(guards) = &mut self[copy].guards {
            for check in &mut guards.checks {
                *check = copies.get(*check);
            }
        }
        copies.insert(node, copy);
        copy
    }

    /// Adds a parameter to `block` that can hold what `like` does.
    pub fn add_param_like(&mut self, block: BlockId, like: Value) -> Value {
        self.add_param(block, self[like].kind)
    }

    /// Adds an empty block for the same values that `like` is given, and returns it with its parameters.
    pub fn add_block_like(&mut self, like: BlockId, frequency: f32) -> (BlockId, Values) {
        let block = self.add_block(frequency);
        for param in self[like].params.clone() {
            let copy = self.add_param_like(block, param);
            self[copy].stamp = self[param].stamp;
        }
        (block, self[block].params.clone())
    }

    /// Sends the edges, which share a target, through a new block.
    pub fn funnel(&mut self, edges: &[(BlockId, usize)]) -> BlockId {
        let frequency =
            edges.iter().map(|&(source, index)| self[source].frequency * self[source].edges[index].probability).sum();
        let block = self.add_block(frequency);
        let Edge { target, mut args, .. } = self[edges[0].0].edges[edges[0].1].clone();
        match *edges {
            [(source, index)] => self[source].edges[index].args.clear(),
            _ => {
                args = self[target].params.clone().into_iter().map(|param| self.add_param_like(block, param)).collect()
            }
        }
        for &(source, index) in edges {
            self[source].edges[index].target = block;
        }
        self[block].jump(target, &args);
        block
    }

    /// Makes each use, in `users`, of a value that now has twins take the one that reaches it. `twins` gives each with the
    /// block at whose end it is defined. A node whose guards no longer dominate it loses them.
    pub fn merge_definitions<Twins: IntoIterator<Item = (BlockId, Value)>>(
        &mut self,
        users: Vec<BlockId>,
        defined: &HashSet<Value>,
        twins: impl Fn(Value) -> Twins,
    ) {
        let cfg = Cfg::new(self);
        for &block in &users {
            self.recompute_tested_values(&cfg, block, defined);
            for position in 0..self[block].nodes.len() {
                let node = self[block].nodes[position];
                let Some(guards) = &self[node].guards else { continue };
                let mut homes = guards.checks.iter().map(|&check| self[check].block).chain(guards.branch);
                if !homes.all(|home| cfg.dominates(home, block)) {
                    self[node].guards = None;
                }
            }
        }
        let mut variables = Variables::new(&cfg);
        for &value in defined {
            variables.assign(value, self[value].block, value);
            for (block, twin) in twins(value) {
                variables.assign(value, block, twin);
            }
        }
        // Kept from block to block for as long as it fits, so that states stay shared.
        let mut reaching = Substitution::default();
        for block in users {
            let mut used = Vec::new();
            for input in self[block].nodes.iter().flat_map(|&node| self[node].inputs()).chain(self[block].outputs()) {
                self.visit_placed(input, &mut |value| {
                    if defined.contains(&value) && !used.contains(&value) {
                        used.push(value);
                    }
                });
            }
            let mut values = Vec::with_capacity(used.len());
            for &value in &used {
                values.push(variables.at_start(self, value, self[value].kind, block));
            }
            if used.iter().zip(&values).any(|(&old, &new)| reaching.get(old) != new) {
                reaching = Substitution::of(&used, &values);
            }
            if !used.is_empty() {
                self.map_block(block, &mut |graph, input| reaching.apply(graph, input));
            }
        }
    }

    /// Gives the block its own copies of the classes, lengths and conditions among `defined` that it uses. If they came
    /// through a parameter, nothing would tie their tests to the accesses that depend on those: see [`guards`].
    fn recompute_tested_values(&mut self, cfg: &Cfg, block: BlockId, defined: &HashSet<Value>) {
        for node in std::mem::take(&mut self[block].nodes) {
            for index in 0..self[node].args.len() {
                self[node].args[index] = self.recomputed(cfg, block, defined, self[node].args[index]);
            }
            self[block].nodes.push(node);
        }
        self[block].operand = self[block].operand.map(|operand| self.recomputed(cfg, block, defined, operand));
    }

    /// A copy at the block's end if it is such a value, and otherwise the value itself.
    fn recomputed(&mut self, cfg: &Cfg, block: BlockId, defined: &HashSet<Value>, value: Value) -> Value {
        let is_at_hand = |arg: &Value| {
            defined.contains(arg) || self[*arg].op.is_floating() || cfg.dominates(self[*arg].block, block)
        };
        let is_tested = defined.contains(&value) && guards::speaks_for_operands(self, value);
        if !is_tested || !self[value].args.iter().all(is_at_hand) {
            return value;
        }
        fired!("merge/value that is computed again");
        let Node { op, kind, scope, args, .. } = self[value].clone();
        let args = Values::from_iter(args.into_iter().map(|arg| self.recomputed(cfg, block, defined, arg)));
        self.append(block, Node { scope, ..Node::new(op, &args, kind) })
    }

    /// Gives each natural loop a preheader and a single back edge, and returns the graph's new shape.
    pub fn normalize_loops(&mut self) -> Cfg {
        let cfg = Cfg::new(self);
        let count = self.block_count();
        for found in cfg.loops() {
            if found.preheader(self).is_none() {
                self.funnel(&found.entries);
            }
            if found.back_edges.len() > 1 {
                self.funnel(&found.back_edges);
            }
        }
        if self.block_count() == count { cfg } else { Cfg::new(self) }
    }
}

/// A replacement of values by others. It remembers the states that it has rewritten, so they stay shared: a value
/// must be inserted before any state that holds it is rewritten.
#[derive(Default)]
pub struct Substitution(HashMap<Value, Value>);

impl Substitution {
    pub fn of(old: &[Value], new: &[Value]) -> Substitution {
        Substitution(old.iter().copied().zip(new.iter().copied()).collect())
    }

    pub fn insert(&mut self, old: Value, new: Value) {
        self.0.insert(old, new);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, value: Value) -> Value {
        self.0.get(&value).copied().unwrap_or(value)
    }

    /// Follows replacements of replacements to their end.
    pub fn last(&self, mut value: Value) -> Value {
        while self.get(value) != value {
            value = self.get(value);
        }
        value
    }

    pub fn apply(&mut self, graph: &mut Graph, value: Value) -> Value {
        if !matches!(graph[value].op, Op::State { .. } | Op::Virtual { .. }) || self.0.contains_key(&value) {
            return self.get(value);
        }
        let args: Values =
            (0..graph[value].args.len()).map(|index| self.apply(graph, graph[value].args[index])).collect();
        let new = if args == graph[value].args { value } else { graph.add(Node { args, ..graph[value].clone() }) };
        self.insert(value, new);
        new
    }

    /// Replaces every use in the graph. A replacement may itself be replaced.
    pub fn apply_everywhere(mut self, graph: &mut Graph, cfg: &Cfg) {
        if self.is_empty() {
            return;
        }
        self.0 = self.0.keys().map(|&old| (old, self.last(old))).collect();
        for &block in &cfg.order {
            graph.map_block(block, &mut |graph, value| self.apply(graph, value));
        }
    }
}

/// Builds SSA form for variables whose assignments are all known, adding parameters where they are read.
/// Some of those turn out redundant, and are left for the clean-up.
pub struct Variables<'a, Key> {
    cfg: &'a Cfg,
    at_end: HashMap<(Key, BlockId), Value>,
    at_start: HashMap<(Key, BlockId), Value>,
}

impl<'a, Key: Copy + Eq + std::hash::Hash> Variables<'a, Key> {
    pub fn new(cfg: &'a Cfg) -> Self {
        Variables { cfg, at_end: HashMap::new(), at_start: HashMap::new() }
    }

    /// Records the last assignment in a block. Every path to a read must pass one.
    pub fn assign(&mut self, key: Key, block: BlockId, value: Value) {
        self.at_end.insert((key, block), value);
    }

    /// The variable's value at the start of a block.
    pub fn at_start(&mut self, graph: &mut Graph, key: Key, kind: Kind, block: BlockId) -> Value {
        if let Some(&value) = self.at_start.get(&(key, block)) {
            return value;
        }
        assert!(block != BlockId::ENTRY, "a variable is assigned before it is read");
        let at_end = |this: &mut Self, graph: &mut Graph, source| {
            this.at_end.get(&(key, source)).copied().unwrap_or_else(|| this.at_start(graph, key, kind, source))
        };
        let predecessors = self.cfg.predecessors(block);
        if let [(source, _)] = *predecessors {
            let value = at_end(self, graph, source);
            self.at_start.insert((key, block), value);
            return value;
        }
        // The parameter is recorded before its arguments are looked for, so that a search round a loop ends at it.
        let param = graph.add_param(block, kind);
        self.at_start.insert((key, block), param);
        for &(source, index) in predecessors {
            let value = at_end(self, graph, source);
            graph[source].edges[index].args.push(value);
        }
        param
    }
}
