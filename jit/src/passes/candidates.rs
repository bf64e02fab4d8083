//! The analysis behind `escape_analysis`: finds the objects that never escape the compiled code. It changes nothing.
//!
//! An object *escapes* if it is used in a way that needs it to exist in the heap:
//!
//! ```text
//! p.x   p.x = 1   a[2]   a.length   p == null   p.getClass()   synchronized (p)       do not escape
//! q.f = p   call(p)   return p   p == q   a[i]                                        escape
//! ```
//!
//! Being in a frame state is no escape: the state describes the object, and deoptimisation builds it. Nor is being passed
//! to a block's parameter, if that only renames the object:
//!
//! ```text
//! p = c ? new Point(1) : new Point(2);          each object has one name at a time, so all three are candidates
//! q = new Point(1);  p = c ? q : new Point(2);
//! p.x = 3;  return q.x;                         `p` may be `q`, so the store may change `q.x`: none is a candidate
//! ```
//!
//! # Algorithm
//!
//! It starts from every possible candidate, and strikes out those that fail.
//!
//! 1. Take each `Box`, and each allocation of a known class and a small, constant size. Instances of
//!    `java.lang.ref.Reference` are left out, since the collector treats them specially.
//! 2. Add each block parameter to which a candidate is passed.
//! 3. Strike out each that is an operand of a node, unless it is the first and the [use](Use) is harmless. Strike out each
//!    that is the operand of a block's end.
//! 4. Strike out each whose locks are not balanced. A frame state has to give the depth of the lock as a constant.
//! 5. Look at each argument of an edge with its parameter. They stay only if both are candidates of the same class and
//!    size, neither is ever locked, and the argument is passed once and is dead afterwards. Otherwise both are struck
//!    out. That can spoil other edges, so repeat until nothing changes.
//!
//! The result is the same for the whole method: it does not say where an object escapes.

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
    /// For a box: its class's cache, from which `valueOf` takes the boxes of small numbers.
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
    /// Asks something whose answer is this constant.
    Query(Constant),
}

impl Candidate {
    /// `None` unless the node makes an object that could be replaced by its parts.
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

    /// What the node does with its first operand, which is this object. `None` if that is an escape.
    pub fn use_by(&self, graph: &Graph, node: &Node) -> Option<Use> {
        Some(match node.op {
            // A box may come from the cache, and so be shared with other code.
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
    // Step 2. `passed` has each reference that an edge passes, as the edge, the argument and the parameter.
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
    // Step 3: uses that are escapes.
    let mut locked = Vec::new();
    for (_, node) in nodes() {
        let harmless = node.args.first().and_then(|object| candidates.get(object)?.use_by(graph, node));
        if let Some(Use::Locking) = harmless {
            locked.push(node.args[0]);
        }
        for arg in node.args.iter().skip(harmless.is_some().into()) {
            candidates.remove(arg);
        }
    }
    for operand in cfg.order.iter().filter_map(|&block| graph[block].operand) {
        candidates.remove(&operand);
    }

    // Step 4: locks.
    candidates
        .retain(|object, candidate| !locked.contains(object) || count_locks(graph, cfg, *object, &mut candidate.locks));

    // Step 5: merges. Liveness is computed only if some edge gets as far as needing it.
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
                has_changed |= candidates.remove(&arg).is_some();
                has_changed |= candidates.remove(&param).is_some();
            }
        }
    }
    candidates
}

/// Records the depth of the object's lock at the start of each block. Returns whether the locks are balanced: all paths
/// to a block agree, and none is held where the method ends or the object goes out of scope.
fn count_locks(graph: &Graph, cfg: &Cfg, object: Value, at_start: &mut HashMap<BlockId, u32>) -> bool {
    let home = graph[object].block;
    for &block in cfg.order.iter().filter(|&&block| cfg.dominates(home, block)) {
        let depth = if block == home { Some(0) } else { at_start.get(&block).copied() };
        let Some(mut count) = depth else { return false };
        for node in
            graph[block].nodes.iter().map(|&value| &graph[value]).filter(|node| node.args.first() == Some(&object))
        {
            match node.op {
                Op::Lock => count += 1,
                Op::Unlock if count == 0 => return false,
                Op::Unlock => count -= 1,
                _ => {}
            }
        }
        for target in graph[block].edges.iter().map(|edge| edge.target) {
            let expected = if target != home && cfg.dominates(home, target) {
                *at_start.entry(target).or_insert(count)
            } else {
                0
            };
            if count != expected {
                return false;
            }
        }
        if count != 0 && matches!(graph[block].control, Control::Return | Control::Unwind) {
            return false;
        }
    }
    true
}
