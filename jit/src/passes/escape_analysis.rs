//! Scalar replacement: turns the fields of an object that never escapes into SSA values, and drops its allocation and
//! its locks.
//!
//! Iterators, boxes and small result objects are often made and used up within one compiled method, once its calls are
//! inlined. [`candidates`] finds them, and this file removes them. A *part* is a field, or an element of a small array.
//!
//! ```text
//! p = new Point();                       x = 0;  y = 0;
//! p.x = a;                               x = a;
//! if (c) p.y = b;                =>      y' = c ? b : y;                   // a parameter of the block after the `if`
//! guard(ok) else state[p];               guard(ok) else state[Virtual Point(x, y')];
//! return p.x + p.y;                      return x + y';
//! ```
//!
//! # Algorithm
//!
//! Each part is treated as a local variable, and put into SSA form by [`Variables`].
//!
//! 1. Record the last assignment to each part in each block. An allocation assigns zero to every part, a `Box` assigns
//!    its number, and a store assigns its value. A block parameter that is itself a candidate gets one new parameter for
//!    each part, which counts as an assignment too.
//! 2. Rewrite each block from top to bottom, keeping the current value of each part and the depth of each lock:
//!    - An allocation, a store, a lock or an unlock updates those, and is dropped.
//!    - A load becomes the part's current value. If the block has not assigned the part, `Variables` finds the value
//!      that reaches the block, and adds parameters where paths meet.
//!    - The object's class, its length and a test of it for null become constants.
//!    - Any other node stays. In its frame state, the object becomes an [`Op::Virtual`] with the current parts and lock
//!      depth, from which deoptimisation builds and locks a real object.
//!    - An edge that passed the object passes its parts.
//! 3. Replace the uses of the loads and queries that were dropped.
//! 4. Drop the constructors' fences from loops that can no longer allocate.
//!
//! Step 1 is separate because a read at the top of a loop needs the assignments at its bottom.
//!
//! # Before and after
//!
//! Needs no particular form of loop, and adds no blocks. Afterwards nothing refers to a removed allocation. A parameter
//! that held a removed object is given null, and the clean-up removes it, along with the new parameters that are redundant.
//!
//! # What it does not do
//!
//! - It is all or nothing: one escape on any compiled path keeps the object. Paths that have never run are deoptimisations,
//!   so they do not count. For paths that are merely rare, see `allocation_sinking`.
//! - It does not look into other objects. Being stored is an escape, even in an object that is removed. The store is then
//!   gone, so the inner object gets its turn in the next round.
//! - It does not look into calls. Being passed to a method that was not inlined is an escape.

use brolga_classfile::Kind;
use hashbrown::HashMap;

use super::candidates::{self, Candidate, Candidates, Use};
use crate::ir::{BlockId, Cfg, Constant, Exit, Fence, Graph, Node, Op, Substitution, Value, Variables};
use crate::oracle::Oracle;

/// An object, and one of its fields or elements.
type Part = (Value, usize);

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = Cfg::new(graph);
    let candidates = candidates::find(graph, &cfg);
    if candidates.is_empty() {
        return false;
    }
    // Step 1: record every assignment, before any part is read.
    let (mut variables, mut params) = (Variables::new(&cfg), HashMap::new());
    for &block in &cfg.order {
        for object in graph[block].params.clone() {
            for (index, &(_, kind)) in candidates.get(&object).into_iter().flat_map(|it| it.parts.iter().enumerate()) {
                fired!("escape-analysis/object through a merge");
                // The edges get their arguments when their sources are rewritten.
                params.insert((object, index), graph[block].params.len());
                variables.assign((object, index), block, graph.add_param(block, kind.widened()));
                for &(source, edge) in cfg.predecessors(block) {
                    graph[source].edges[edge].args.push(Value::DEAD);
                }
            }
        }
        for value in graph[block].nodes.clone() {
            for (part, assigned) in assignments(graph, &candidates, value) {
                variables.assign(part, block, assigned);
            }
        }
    }
    // Step 2: rewrite the blocks. `results` has what replaces each load and query.
    let mut results = Substitution::default();
    for &block in &cfg.order {
        let own = params.iter().filter(|((object, _), _)| graph[*object].block == block);
        let parts = own.map(|(&part, &position)| (part, graph[block].params[position])).collect();
        let mut replacer =
            Replacer { candidates: &candidates, variables: &mut variables, block, parts, locks: HashMap::new() };
        replacer.rewrite_nodes(graph, &mut results);
        replacer.rewrite_edges(graph, &params);
    }
    results.apply_everywhere(graph, &cfg);
    remove_idle_fences(graph, &cfg);
    true
}

/// An object is constructed once, so a constructor that ends in a loop belongs to an object that was made in that loop.
/// If the loop no longer makes any, the constructor's fence has nothing to order.
fn remove_idle_fences(graph: &mut Graph, cfg: &Cfg) {
    for found in cfg.loops() {
        let may_allocate = |node: Value| matches!(graph[node].op, Op::Allocate(_)) || graph[node].op.is_call();
        if found.nodes(graph).any(may_allocate) {
            continue;
        }
        let fences = Vec::from_iter(found.nodes(graph).filter(|&node| graph[node].op == Op::Fence(Fence::Publish)));
        for fence in fences {
            fired!("escape-analysis/fence of a removed object");
            let block = graph[fence].block;
            graph[block].nodes.retain(|&node| node != fence);
        }
    }
}

/// The parts that a node sets, with their new values.
fn assignments(graph: &mut Graph, candidates: &Candidates, value: Value) -> Vec<(Part, Value)> {
    let Node { op, ref args, .. } = graph[value];
    match (op, candidates.get(&value)) {
        (Op::Box(_), Some(_)) => {
            fired!("escape-analysis/box");
            vec![((value, 0), args[0])]
        }
        (_, Some(new)) => {
            new.parts.iter().enumerate().map(|(index, &(_, kind))| ((value, index), graph.integer(kind, 0))).collect()
        }
        (Op::Store(access), _)
            if let Some(Use::Access(index)) =
                candidates.get(&args[0]).and_then(|it| it.use_by(graph, &graph[value])) =>
        {
            vec![((args[0], index), args[access.address_operands()])]
        }
        _ => Vec::new(),
    }
}

/// Rewrites one block.
struct Replacer<'a, 'cfg> {
    candidates: &'a Candidates,
    variables: &'a mut Variables<'cfg, Part>,
    block: BlockId,
    /// What the block has changed so far.
    parts: HashMap<Part, Value>,
    locks: HashMap<Value, u32>,
}

impl Replacer<'_, '_> {
    fn rewrite_nodes(&mut self, graph: &mut Graph, results: &mut Substitution) {
        // The states that have been rewritten since a candidate last changed, so that guards go on sharing them.
        let mut described = HashMap::new();
        for value in std::mem::take(&mut graph[self.block].nodes) {
            let Node { op, ref args, exit, .. } = graph[value];
            let subject = args
                .first()
                .and_then(|&object| Some((object, self.candidates.get(&object)?.use_by(graph, &graph[value])?)));
            match (op, subject) {
                (Op::Load(access), Some((object, Use::Access(index)))) => {
                    fired!("escape-analysis/load");
                    let read = self.read(graph, object, index);
                    // A store to an array leaves the narrowing to memory.
                    let is_narrow = matches!(access.kind, Kind::Byte | Kind::Char | Kind::Short);
                    results.insert(
                        value,
                        if is_narrow {
                            fired!("escape-analysis/narrow load");
                            graph.push(self.block, Op::Convert(access.kind), &[read], Kind::Int)
                        } else {
                            read
                        },
                    );
                    continue;
                }
                (_, Some((_, Use::Query(answer)))) => {
                    fired!("escape-analysis/class, length or test for null");
                    results.insert(value, graph.constant(answer))
                }
                (Op::Lock, Some((object, _))) => {
                    fired!("escape-analysis/lock");
                    *self.locks(object) += 1
                }
                (Op::Unlock, Some((object, _))) => *self.locks(object) -= 1,
                // A store to a candidate, or its allocation.
                (_, subject) if subject.is_some() || self.candidates.contains_key(&value) => {
                    self.parts.extend(assignments(graph, self.candidates, value))
                }
                _ => {
                    if let Some(exit) = exit {
                        let state = *described
                            .entry(exit.state)
                            .or_insert_with(|| graph.map(exit.state, &mut |graph, value| self.describe(graph, value)));
                        graph[value].exit = Some(Exit { state, ..exit });
                    }
                    graph.place(self.block, value);
                    continue;
                }
            }
            // A part or a lock may have changed, so later states need new descriptions.
            described.clear();
        }
    }

    /// Passes parts in place of objects. `params` has the position of the parameter for each.
    fn rewrite_edges(&mut self, graph: &mut Graph, params: &HashMap<Part, usize>) {
        for edge in 0..graph[self.block].edges.len() {
            for (position, param) in graph[graph[self.block].edges[edge].target].params.clone().into_iter().enumerate()
            {
                let Some(candidate) = self.candidates.get(&param) else { continue };
                let null = graph.constant(Constant::Null);
                let object = std::mem::replace(&mut graph[self.block].edges[edge].args[position], null);
                for index in 0..candidate.parts.len() {
                    graph[self.block].edges[edge].args[params[&(param, index)]] = self.read(graph, object, index);
                }
            }
        }
    }

    /// The current value of one part.
    fn read(&mut self, graph: &mut Graph, object: Value, index: usize) -> Value {
        let kind = self.candidates[&object].parts[index].1.widened();
        self.parts
            .get(&(object, index))
            .copied()
            .unwrap_or_else(|| self.variables.at_start(graph, (object, index), kind, self.block))
    }

    /// The current depth of the object's lock.
    fn locks(&mut self, object: Value) -> &mut u32 {
        self.locks
            .entry(object)
            .or_insert_with(|| self.candidates[&object].locks.get(&self.block).copied().unwrap_or(0))
    }

    /// What a frame state holds in place of the value: an [`Op::Virtual`] for a candidate, and otherwise the value itself.
    fn describe(&mut self, graph: &mut Graph, object: Value) -> Value {
        let Some(&Candidate { class, ref parts, cache, .. }) = self.candidates.get(&object) else { return object };
        let operands: Vec<_> = (0..parts.len()).map(|index| self.read(graph, object, index)).chain(cache).collect();
        let op = Op::Virtual { id: object.index() as u32, class, locks: *self.locks(object), is_box: cache.is_some() };
        graph.add(Node::new(op, &operands, Kind::Reference))
    }
}
