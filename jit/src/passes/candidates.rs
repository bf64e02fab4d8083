//! Finds the objects that never escape the compiled code.
//!
//! Being in a frame state is no escape: the state describes the object, and deoptimisation builds it. Nor is being
//! passed to a block's parameter, if only objects of one class are, and each goes by no other name from there on.

use brolga_classfile::Kind;
use brolga_runtime::Class;
use brolga_runtime::method_area::Shape;
use hashbrown::HashMap;

use crate::ir::{Access, BlockId, Cfg, Comparison, Constant, Control, Graph, Liveness, Location, Node, Op, Value};

const MAX_PARTS: usize = 32;
/// The widest vector of the Vector API has so many.
const MAX_BYTES: usize = 64;

#[derive(Clone, PartialEq)]
pub struct Candidate {
    pub class: &'static Class,
    /// The offset and kind of each field or element.
    pub parts: Vec<(u32, Kind)>,
    /// For a box, which may be one of these.
    pub cache: Option<Value>,
    /// How often it is locked when each block starts, if it ever is.
    pub locks: HashMap<BlockId, u32>,
}

pub type Candidates = HashMap<Value, Candidate>;

/// What a node does with an object, short of letting it escape.
pub enum Use {
    /// Reads or writes this part.
    Access(usize),
    Locking,
    /// Gives this.
    Query(Constant),
}

impl Candidate {
    pub fn of(graph: &Graph, node: &Node) -> Option<Candidate> {
        let (class, length, cache) = match node.op {
            Op::Allocate(class) if node.args.len() < 2 => {
                (class, node.args.first().map_or(Some(0), |&length| graph.as_integer(length))?, None)
            }
            Op::Box(class) => (class, 0, Some(node.args[1])),
            _ => return None,
        };
        let most = if class.element_kind().is_some_and(|kind| kind.bytes() == 1) { MAX_BYTES } else { MAX_PARTS };
        let parts = class.parts(usize::try_from(length).ok().filter(|&length| length <= most)?);
        let is_plain = !matches!(class.shape, Shape::Reference(_)) && parts.len() <= most;
        is_plain.then(|| Candidate { class, parts, cache, locks: HashMap::new() })
    }

    /// What the node does with its first operand, which is this object.
    pub fn use_by(&self, graph: &Graph, node: &Node) -> Option<Use> {
        Some(match node.op {
            Op::Store(_) | Op::Lock | Op::Unlock if self.cache.is_some() => return None,
            Op::Load(access) | Op::Store(access) => Use::Access(self.part(graph, access, &node.args)?),
            Op::Lock | Op::Unlock => Use::Locking,
            Op::ClassOf => Use::Query(Constant::Class(self.class)),
            Op::Length => Use::Query(Constant::Int(self.parts.len() as i32)),
            Op::Compare(Comparison::Eq) if graph.as_constant(node.args[1]) == Some(Constant::Null) => {
                Use::Query(Constant::Int(0))
            }
            _ => return None,
        })
    }

    /// The field or element that an access to the object touches.
    fn part(&self, graph: &Graph, access: Access, args: &[Value]) -> Option<usize> {
        match access.location {
            Location::Field(field) => {
                self.parts.iter().position(|&part| part == (field.offset, field.kind) && !self.class.is_array())
            }
            Location::Element(_) => {
                let index = usize::try_from(graph.as_integer(args[1])? + i64::from(access.displacement)).ok()?;
                let is_whole =
                    |kind: Kind| kind.bytes() == access.kind.bytes() && kind.widened() == access.kind.widened();
                self.parts.get(index).is_some_and(|&(_, kind)| self.class.is_array() && is_whole(kind)).then_some(index)
            }
            Location::Raw(_) => None,
        }
    }
}

pub fn find(graph: &Graph, cfg: &Cfg) -> Candidates {
    let nodes = || cfg.order.iter().flat_map(|&block| &graph[block].nodes).map(|&value| (value, &graph[value]));
    let mut candidates: Candidates =
        nodes().filter_map(|(value, node)| Some((value, Candidate::of(graph, node)?))).collect();
    if candidates.is_empty() {
        return candidates;
    }
    // Each as its edge, its argument and its parameter.
    let edges = cfg.order.iter().flat_map(|&block| &graph[block].edges);
    let passed = edges.flat_map(|edge| {
        edge.args.iter().zip(&graph[edge.target].params).map(move |(&arg, &param)| (edge, arg, param))
    });
    let passed: Vec<_> = passed.filter(|&(_, arg, _)| graph[arg].kind == Kind::Reference).collect();
    for &(_, arg, param) in &passed {
        if let Some(candidate) = candidates.get(&arg).cloned() {
            candidates.entry(param).or_insert(candidate);
        }
    }
    let mut locked = Vec::new();
    for (_, node) in nodes() {
        let harmless = node.args.first().and_then(|object| candidates.get(object)?.use_by(graph, node));
        if let Some(Use::Locking) = harmless {
            locked.push(node.args[0]);
        }
        node.args.iter().skip(harmless.is_some().into()).for_each(|arg| drop(candidates.remove(arg)));
    }
    cfg.order.iter().filter_map(|&block| graph[block].operand).for_each(|result| drop(candidates.remove(&result)));
    candidates.retain(|object, candidate| {
        !locked.contains(object) || count_locks(graph, cfg, *object, &mut candidate.locks).is_some()
    });

    let liveness = std::cell::LazyCell::new(|| Liveness::new(graph, cfg));
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &(edge, arg, param) in &passed {
            let is_renamed = candidates.contains_key(&arg)
                && candidates.get(&arg) == candidates.get(&param)
                && !locked.contains(&arg)
                && !locked.contains(&param)
                && edge.args.iter().filter(|&&other| other == arg).count() == 1
                && !liveness.is_live_into(edge.target, arg);
            if !is_renamed {
                has_changed |= [arg, param].map(|object| candidates.remove(&object).is_some()).contains(&true);
            }
        }
    }
    candidates
}

/// `None` unless the object's locks are balanced.
fn count_locks(graph: &Graph, cfg: &Cfg, object: Value, at_start: &mut HashMap<BlockId, u32>) -> Option<()> {
    let home = graph[object].block;
    for &block in cfg.order.iter().filter(|&&block| cfg.dominates(home, block)) {
        let mut count = if block == home { 0 } else { *at_start.get(&block)? };
        for node in
            graph[block].nodes.iter().map(|&value| &graph[value]).filter(|node| node.args.first() == Some(&object))
        {
            count = (count + u32::from(node.op == Op::Lock)).checked_sub((node.op == Op::Unlock).into())?;
        }
        for target in graph[block].edges.iter().map(|edge| edge.target) {
            let expected = if target != home && cfg.dominates(home, target) {
                *at_start.entry(target).or_insert(count)
            } else {
                0
            };
            (count == expected).then_some(())?;
        }
        (count == 0 || !matches!(graph[block].control, Control::Return | Control::Unwind)).then_some(())?;
    }
    Some(())
}
