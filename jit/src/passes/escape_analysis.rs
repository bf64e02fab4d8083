//! Replaces an object that never escapes by its fields, and drops its locks.
//!
//! Being in a frame state is no escape: the state describes the object, and deoptimisation builds it. Paths that have
//! never run are deoptimisations, so an object that escapes only on those is removed too. An object that is stored in
//! a removed one gets its turn in the next round.

use brolga_classfile::Kind;
use brolga_runtime::Class;
use brolga_runtime::method_area::Shape;
use hashbrown::HashMap;

use crate::ir::{Access, BlockId, Cfg, Control, Exit, Graph, Location, Node, Op, Substitution, Value, Variables};
use crate::oracle::Oracle;

const MAX_PARTS: usize = 32;

struct Candidate {
    class: &'static Class,
    /// The offset and kind of each field or element.
    parts: Vec<(u32, Kind)>,
    /// How often it is locked when each block starts, if it ever is.
    locks: HashMap<BlockId, u32>,
}

type Candidates = HashMap<Value, Candidate>;

impl Candidate {
    fn of(graph: &Graph, node: &Node) -> Option<Candidate> {
        let Op::Allocate(class) = node.op else { return None };
        let length = node.args.first().map_or(Some(0), |&length| graph.as_integer(length))?;
        let parts = class.parts(usize::try_from(length).ok().filter(|&length| length <= MAX_PARTS)?);
        (!matches!(class.shape, Shape::Reference(_)) && parts.len() <= MAX_PARTS).then(|| Candidate {
            class,
            parts,
            locks: HashMap::new(),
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
            Location::Raw => None,
        }
    }
}

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = Cfg::new(graph);
    let candidates = find_candidates(graph, &cfg);
    if candidates.is_empty() {
        return false;
    }
    let mut variables = Variables::new(&cfg);
    for &block in &cfg.order {
        for value in graph[block].nodes.clone() {
            for (key, assigned) in assignments(graph, &candidates, value) {
                variables.assign(key, block, assigned);
            }
        }
    }
    let mut loads = Substitution::default();
    for &block in &cfg.order {
        Replacer {
            candidates: &candidates,
            variables: &mut variables,
            block,
            parts: HashMap::new(),
            locks: HashMap::new(),
        }
        .run(graph, &mut loads);
    }
    loads.apply_everywhere(graph, &cfg);
    true
}

fn find_candidates(graph: &Graph, cfg: &Cfg) -> Candidates {
    let nodes = || cfg.order.iter().flat_map(|&block| &graph[block].nodes).map(|&value| (value, &graph[value]));
    let mut candidates: Candidates =
        nodes().filter_map(|(value, node)| Some((value, Candidate::of(graph, node)?))).collect();
    let mut locked = Vec::new();
    for (_, node) in nodes() {
        let is_harmless = match (node.op, node.args.first().and_then(|object| candidates.get(object))) {
            (Op::Load(access) | Op::Store(access), Some(candidate)) => {
                candidate.part(graph, access, &node.args).is_some()
            }
            (Op::Lock | Op::Unlock, Some(_)) => {
                locked.push(node.args[0]);
                true
            }
            _ => false,
        };
        node.args.iter().skip(is_harmless.into()).for_each(|arg| drop(candidates.remove(arg)));
    }
    cfg.order.iter().flat_map(|&block| graph[block].outputs()).for_each(|output| drop(candidates.remove(&output)));
    candidates.retain(|object, candidate| {
        !locked.contains(object) || count_locks(graph, cfg, *object, &mut candidate.locks).is_some()
    });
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

/// The parts that a node sets, with their new values.
fn assignments(graph: &mut Graph, candidates: &Candidates, value: Value) -> Vec<((Value, usize), Value)> {
    if let Some(candidate) = candidates.get(&value) {
        return candidate
            .parts
            .iter()
            .enumerate()
            .map(|(part, &(_, kind))| ((value, part), graph.integer(kind, 0)))
            .collect();
    }
    let Node { op: Op::Store(access), ref args, .. } = graph[value] else { return Vec::new() };
    let part = candidates.get(&args[0]).and_then(|candidate| candidate.part(graph, access, args));
    part.map(|part| ((args[0], part), args[access.address_operands()])).into_iter().collect()
}

/// Rewrites one block.
struct Replacer<'a, 'cfg> {
    candidates: &'a Candidates,
    variables: &'a mut Variables<'cfg, (Value, usize)>,
    block: BlockId,
    /// What the block has changed so far.
    parts: HashMap<(Value, usize), Value>,
    locks: HashMap<Value, u32>,
}

impl Replacer<'_, '_> {
    fn run(mut self, graph: &mut Graph, loads: &mut Substitution) {
        let mut described = HashMap::new();
        for value in std::mem::take(&mut graph[self.block].nodes) {
            let Node { op, ref args, exit, .. } = graph[value];
            let subject = args.first().copied().filter(|object| self.candidates.contains_key(object));
            match (op, subject) {
                (Op::Load(access), Some(object)) => {
                    let part = self.candidates[&object].part(graph, access, args).expect("it did not escape");
                    let read = self.read(graph, object, part);
                    // A store to an array leaves the narrowing to memory.
                    let is_narrow = matches!(access.kind, Kind::Byte | Kind::Char | Kind::Short);
                    loads.insert(
                        value,
                        if is_narrow {
                            graph.push(self.block, Op::Convert(access.kind), &[read], Kind::Int)
                        } else {
                            read
                        },
                    );
                    continue;
                }
                (Op::Lock, Some(object)) => *self.locks(object) += 1,
                (Op::Unlock, Some(object)) => *self.locks(object) -= 1,
                _ if subject.is_some() || self.candidates.contains_key(&value) => {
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
            described.clear();
        }
    }

    fn read(&mut self, graph: &mut Graph, object: Value, part: usize) -> Value {
        let kind = self.candidates[&object].parts[part].1.widened();
        self.parts
            .get(&(object, part))
            .copied()
            .unwrap_or_else(|| self.variables.at_start(graph, (object, part), kind, self.block))
    }

    fn locks(&mut self, object: Value) -> &mut u32 {
        self.locks
            .entry(object)
            .or_insert_with(|| self.candidates[&object].locks.get(&self.block).copied().unwrap_or(0))
    }

    fn describe(&mut self, graph: &mut Graph, object: Value) -> Value {
        let Some(Candidate { class, parts, .. }) = self.candidates.get(&object) else { return object };
        let fields: Vec<_> = (0..parts.len()).map(|part| self.read(graph, object, part)).collect();
        graph.add(Node::new(
            Op::Virtual { id: object.index() as u32, class, locks: *self.locks(object) },
            &fields,
            Kind::Reference,
        ))
    }
}
