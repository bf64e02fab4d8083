//! A pass has kept the order of effects, ordered accesses and exits.
//!
//! Passes copy code and turn loops around, so positions cannot be compared. What they keep is *adjacency*: which of
//! some marked nodes can be the last to have run before a given one. A copy counts as the node that it was made from.
//!
//! ```text
//! v1 = Store                               v1 = Store
//! loop:                                    v3 = Load
//!   v3 = Load            hoisting =>       loop:
//!   v4 = Load Volatile                       v4 = Load Volatile
//! ```
//!
//! Here `v4` could be the last barrier before `v3`, and no longer can, so the pass is wrong. Peeling that loop is right:
//! the peeled load follows the entry and the other follows `v4`, which is the same set between them. Three such
//! relations are compared:
//!
//! | Each | Keeps its last | So that |
//! |---|---|---|
//! | frame state, at all its exits | effects | the interpreter repeats no effect and skips none |
//! | load that can change | barriers: what may write anything, or acquires | it is not moved across one |
//! | effect, fence or ordered load | of those | all of them keep their order |

use brolga_classfile::Access as Flags;
use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::ir::{self, BlockId, Cfg, Fence, Graph, Location, Node, Op, Value, Writes};
use crate::oracle::is_immutable;

/// What a pass may do beside moving and copying nodes.
#[derive(Clone, Copy, PartialEq)]
pub enum Liberty {
    None,
    /// It may remove paths and join blocks.
    Prunes,
    /// It may remove the locks, fences and ordered accesses of an object that no other thread sees.
    RemovesObjects,
    /// It may make plain stores in another way: by a routine, a task, a joint loop, or a wider or later store.
    BypassesStores,
    /// It may remove an unlock together with the lock that follows it.
    JoinsLocks,
}

/// Sorted. [`Value::DEAD`] stands for the method's entry.
type Set = SmallVec<[Value; 2]>;

/// Returns whether that has added anything.
fn unite(set: &mut Set, other: &[Value]) -> bool {
    let before = set.len();
    for &value in other {
        if let Err(position) = set.binary_search(&value) {
            set.insert(position, value);
        }
    }
    set.len() > before
}

struct Relation {
    what: &'static str,
    is_marked: fn(Op) -> bool,
    /// The node or state that the relation is about at this node, if any.
    subject: fn(&Node, Value) -> Option<Value>,
    /// Whether a subject must go on following each of its marked nodes. A state need not: a pass may remove an exit.
    is_exact: bool,
}

const RELATIONS: [Relation; 3] = [
    Relation {
        what: "effects",
        is_marked: Op::has_effect,
        subject: |node, _| node.exit.map(|exit| exit.state),
        is_exact: false,
    },
    Relation {
        what: "barriers",
        is_marked: |op| op.writes() == Writes::Anything,
        subject: |node, value| is_mutable_load(node.op).then_some(value),
        is_exact: true,
    },
    Relation {
        what: "ordered operations",
        is_marked: |op| op.has_effect() || is_ordered(op),
        subject: |node, value| (node.op.has_effect() || is_ordered(node.op)).then_some(value),
        is_exact: true,
    },
];

fn is_mutable_load(op: Op) -> bool {
    match op {
        Op::Load(ir::Access { location: Location::Field(field), .. }) => !is_immutable(field),
        _ => matches!(op, Op::Load(_)),
    }
}

/// Whether the memory model gives it a meaning for other threads.
fn is_ordered(op: Op) -> bool {
    match op {
        Op::Load(access) | Op::Store(access) => access.order != ir::Order::Plain,
        _ => matches!(op, Op::Atomic(_) | Op::Fence(_) | Op::Lock | Op::Unlock),
    }
}

/// The marked nodes that can be the last before each subject, and before each marked node.
#[derive(Default)]
struct Adjacency {
    subjects: HashMap<Value, Set>,
    marked: HashMap<Value, Set>,
}

impl Relation {
    /// Nodes go by their origins. Those with an origin from `limit` on are new, and are passed over.
    fn adjacency(&self, graph: &Graph, cfg: &Cfg, limit: usize) -> Adjacency {
        let origin = |value: Value| Some(graph[value].origin).filter(|origin| origin.index() < limit);
        let marked = |value: Value| origin(value).filter(|_| (self.is_marked)(graph[value].op));
        let mut at_start = vec![Set::new(); graph.block_count()];
        at_start[BlockId::ENTRY.index()].push(Value::DEAD);
        let last_marked = |&block: &BlockId| graph[block].nodes.iter().rev().find_map(|&node| marked(node));
        let lasts = Vec::from_iter(cfg.order.iter().map(last_marked));
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for (&block, last) in cfg.order.iter().zip(&lasts) {
                let at_end = last.map_or_else(|| at_start[block.index()].clone(), |last| Set::from_elem(last, 1));
                for edge in &graph[block].edges {
                    let has_grown = unite(&mut at_start[edge.target.index()], &at_end);
                    has_changed |= has_grown && !cfg.precedes(block, edge.target);
                }
            }
        }
        let mut adjacency = Adjacency::default();
        for &block in &cfg.order {
            let mut last = std::mem::take(&mut at_start[block.index()]);
            for &value in &graph[block].nodes {
                if let Some(subject) = (self.subject)(&graph[value], value).and_then(origin) {
                    unite(adjacency.subjects.entry(subject).or_default(), &last);
                }
                if let Some(origin) = marked(value) {
                    unite(adjacency.marked.entry(origin).or_default(), &last);
                    last = Set::from_elem(origin, 1);
                }
            }
        }
        adjacency
    }

    fn compare(&self, graph: &Graph, before: &Adjacency, after: &Adjacency, liberty: Liberty) -> Result<(), String> {
        let is_bypassed = |op: Op| match op {
            _ if liberty != Liberty::BypassesStores => false,
            Op::Load(access) => access.awaits_safepoints(),
            // A routine makes no object, so it has none to publish.
            Op::Fence(Fence::Publish) => true,
            _ => matches!(op, Op::Store(_)) && !is_ordered(op),
        };
        let is_removed = |value: &Value| {
            *value != Value::DEAD && (!after.marked.contains_key(value) || is_bypassed(graph[*value].op))
        };
        let is_exact = self.is_exact && liberty != Liberty::Prunes && !before.marked.keys().any(is_removed);
        for (subject, actual) in &after.subjects {
            let Some(earlier) = before.subjects.get(subject) else { continue };
            if actual == earlier {
                continue;
            }
            // What came before a removed node has taken its place.
            let mut allowed = earlier.clone();
            let mut work = Vec::from_iter(earlier.iter().copied().filter(is_removed));
            while let Some(removed) = work.pop() {
                for &further in &before.marked[&removed] {
                    if unite(&mut allowed, &[further]) && is_removed(&further) {
                        work.push(further);
                    }
                }
            }
            if is_exact || unite(&mut allowed, actual) {
                return Err(format!("{subject} followed the {} {earlier:?}, and now follows {actual:?}", self.what));
            }
        }
        Ok(())
    }
}

/// The order in a graph before a pass.
pub struct Order {
    node_count: usize,
    adjacencies: [Adjacency; 3],
    /// The ordered operations.
    ordered: Vec<Value>,
    /// The accesses that have no edges to guards, with their blocks.
    pinned: Vec<(Value, BlockId)>,
}

impl Order {
    pub fn of(graph: &mut Graph, cfg: &Cfg) -> Order {
        graph.reset_origins();
        let (node_count, mut ordered, mut pinned) = (graph.node_count(), Vec::new(), Vec::new());
        for &value in cfg.order.iter().flat_map(|&block| &graph[block].nodes) {
            let node = &graph[value];
            if is_ordered(node.op) {
                ordered.push(value);
            }
            if node.op.needs_guards() && node.guards.is_none() {
                pinned.push((value, node.block));
            }
        }
        let adjacencies = RELATIONS.each_ref().map(|relation| relation.adjacency(graph, cfg, node_count));
        Order { node_count, adjacencies, ordered, pinned }
    }

    pub fn compare(&self, graph: &Graph, cfg: &Cfg, liberty: Liberty) -> Result<(), String> {
        let after = RELATIONS.each_ref().map(|relation| relation.adjacency(graph, cfg, self.node_count));
        for ((relation, before), after) in RELATIONS.iter().zip(&self.adjacencies).zip(&after) {
            relation.compare(graph, before, after, liberty)?;
        }
        let [.., remaining] = &after;
        for &value in self.ordered.iter().filter(|value| !remaining.marked.contains_key(*value)) {
            if !may_be_removed(graph, cfg, value, liberty) {
                return Err(format!("{value}, {}, is gone", graph[value].op));
            }
        }
        match self.pinned.iter().find(|&&(value, block)| graph[value].block != block) {
            Some((value, block)) if liberty != Liberty::Prunes => {
                Err(format!("{value} has left {block}, though its guards are not known"))
            }
            _ => Ok(()),
        }
    }
}

/// Whether an ordered operation that is no longer in the graph has gone for a reason.
fn may_be_removed(graph: &Graph, cfg: &Cfg, value: Value, liberty: Liberty) -> bool {
    let node = &graph[value];
    let is_constant = match node.op {
        Op::Load(ir::Access { location: Location::Field(field), .. }) => {
            field.is_stable || field.access.contains(Flags::FINAL)
        }
        _ => false,
    };
    match liberty {
        Liberty::None | Liberty::BypassesStores => false,
        Liberty::JoinsLocks => matches!(node.op, Op::Lock | Op::CheckOwner),
        Liberty::Prunes => {
            is_constant || !cfg.is_reachable(node.block) || graph[node.block].control == ir::Control::None
        }
        Liberty::RemovesObjects if node.op == Op::Fence(ir::Fence::Publish) => true,
        Liberty::RemovesObjects => node
            .args
            .first()
            .is_some_and(|&object| matches!(graph[object].op, Op::Allocate(_) | Op::Box(_) | Op::Parameter)),
    }
}
