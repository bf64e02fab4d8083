//! Describes the memory that a loop's iterations touch, for the runtime to inspect before it shares them.
//!
//! Only accesses to what the loop also stores to matter: the same field, or arrays of the same kind. Each is described
//! by the way from the loop's invariants to its object and its index. A *path* stands for the objects that a reference
//! may be, and an *integer* is a rule that the runtime evaluates on intervals, for a range of iterations:
//!
//! ```text
//! for (i …)                          integers:  0 = Induction(i)   1 = the constant 0   2 = Argument(n)
//!     for (j = 0; j < n; j++)  =>               3 = Counter(from integer 1 up to integer 2)
//!         a[i][j] = …;               paths:     0 = Argument(a)    1 = Element(of path 0, at integer 0)
//!                                    accesses:  writes the elements at integer 3 of path 1
//! ```
//!
//! 1. List the distinct accesses, and keep those to a location that is stored to.
//! 2. Describe each one's operands, recursively, so that every entry refers only to earlier ones. An integer that has
//!    no rule, such as one that is loaded, may be anything in its range. A reference that has no path is an obstacle.
//! 3. List the pairs that may alias: a store, and any access to the same location, itself included.
//!
//! The runtime's verdict is what makes sharing right. The tests here only keep out the loops that it would always turn
//! down, so that a loop inside them gets its chance. One is a store whose address does not move from iteration to
//! iteration. Another is a dependence at a constant distance, as in `a[i] = a[i - 1]`.

use brolga_classfile::Kind;
use brolga_runtime::execution::sharing::plan::{self, Footprint, InnerLoop, Integer, Part, Path, Rule};
use hashbrown::HashMap;

use super::{Arguments, Operand, number_of};
use crate::ir::{Access, Binary, Location, Loop, Op, Stamp, Value};
use crate::loops::recurrence::{Carried, Recurrence};
use crate::loops::{Body, Obstacle, obstacle};
use crate::passes::CountedLoop;

/// The inspection takes time for each pair.
const MAX_ALIASING_PAIRS: usize = 2000;

cases!(
    "footprint",
    ["counter", "second counter", "field of a path", "element of a path", "either path", "written field"]
);

/// An access, by its operands.
#[derive(Clone, Copy, PartialEq)]
struct Site {
    access: Access,
    object: Value,
    index: Option<Value>,
}

/// An entry of one of the footprint's lists, and whether it moves along with the loop's inductions.
#[derive(Clone, Copy)]
struct Entry {
    number: usize,
    moves: bool,
}

struct Describer<'a> {
    body: &'a Body<'a>,
    loops: &'a [Loop],
    carried: &'a [Carried],
    arguments: &'a mut Arguments,
    footprint: Footprint,
    entries: HashMap<Value, Entry>,
}

pub(super) fn describe(
    body: &Body,
    loops: &[Loop],
    counted: &CountedLoop,
    carried: &[Carried],
    arguments: &mut Arguments,
) -> Result<Footprint, Obstacle> {
    let sites = sites(body);
    let mut this =
        Describer { body, loops, carried, arguments, footprint: Footprint::default(), entries: HashMap::new() };
    for &(site, writes) in &sites {
        this.add_access(site, writes)?;
    }
    for (writer, &(store, _)) in sites.iter().enumerate().filter(|(_, (_, writes))| *writes) {
        for (other, &(site, writes)) in sites.iter().enumerate() {
            // A pair of stores is listed only once.
            if site.access.location == store.access.location && (!writes || other >= writer) {
                if this.is_always_dependent(counted, store, site) {
                    return Err(obstacle::CARRIED_ELEMENT);
                }
                this.footprint.rivals.push([writer, other]);
            }
        }
    }
    if this.footprint.rivals.len() > MAX_ALIASING_PAIRS { Err(obstacle::MANY_STORES) } else { Ok(this.footprint) }
}

/// The accesses to the locations that the loop stores to, each once, and whether it is a store's.
fn sites(body: &Body) -> Vec<(Site, bool)> {
    let mut sites: Vec<(Site, bool)> = Vec::new();
    for node in body.nodes().map(|node| &body.graph[node]) {
        let Some(access) = node.op.access() else { continue };
        let site = Site { access, object: node.args[0], index: (access.address_operands() == 2).then(|| node.args[1]) };
        let writes = matches!(node.op, Op::Store(_));
        match sites.iter_mut().find(|(other, _)| *other == site) {
            Some((_, is_written)) => *is_written |= writes,
            None => sites.push((site, writes)),
        }
    }
    let written = Vec::from_iter(sites.iter().filter(|(_, writes)| *writes).map(|(site, _)| site.access.location));
    sites.retain(|(site, _)| written.contains(&site.access.location));
    sites
}

impl Describer<'_> {
    fn is_invariant(&self, value: Value) -> bool {
        self.body.found.is_invariant(self.body.graph, value)
    }

    fn add_access(&mut self, Site { access, object, index }: Site, writes: bool) -> Result<(), Obstacle> {
        let path = self.path(object)?;
        let bounds = index.map(|index| self.integer(index));
        if writes && !path.moves && !bounds.is_some_and(|bounds| bounds.moves) {
            let is_one_place = index.into_iter().chain([object]).all(|operand| self.is_invariant(operand));
            return Err(if is_one_place { obstacle::UNIFORM_STORE } else { obstacle::CONFLICTING_STORES });
        }
        let (unit, displacement) = (access.kind.bytes(), access.displacement);
        let part = match (access.location, bounds) {
            (Location::Field(field), _) => {
                fired!("footprint", "written field");
                let class = self.arguments.number(Operand::Class(field.class()));
                Part::Field { class, bytes: field.offset..field.offset + unit as u32 }
            }
            (Location::Element(kind), Some(Entry { number: index, .. })) => {
                Part::Elements { kind: kind as u8, index, unit: unit as u8, displacement }
            }
            _ => unreachable!("a task has no raw access"),
        };
        self.footprint.accesses.push(plan::Access { path: path.number, part, writes });
        Ok(())
    }

    /// The values that a block's parameter or a select may be, unless it is a loop's.
    fn choices(&self, value: Value) -> Option<Vec<Value>> {
        let node = &self.body.graph[value];
        match node.op {
            Op::Select => Some(node.args[1..].to_vec()),
            Op::Parameter if !self.body.cfg.is_cycle_header(node.block) => {
                Some(self.body.arguments_of(value).map(|(argument, _)| argument).collect())
            }
            _ => None,
        }
    }

    fn add_path(&mut self, path: Path, moves: bool) -> Entry {
        self.footprint.paths.push(path);
        Entry { number: self.footprint.paths.len() - 1, moves }
    }

    fn path(&mut self, object: Value) -> Result<Entry, Obstacle> {
        if let Some(&known) = self.entries.get(&object) {
            return Ok(known);
        }
        let node = &self.body.graph[object];
        let entry = match node.op {
            _ if self.is_invariant(object) => {
                let argument = self.arguments.number(Operand::Value(object));
                self.add_path(Path::Argument(argument), false)
            }
            Op::Load(Access { location: Location::Field(field), .. }) => {
                fired!("footprint", "field of a path");
                let parent = self.path(node.args[0])?;
                let class =
                    if field.is_static() { None } else { Some(self.arguments.number(Operand::Class(field.class()))) };
                self.add_path(Path::Field { of: parent.number, offset: field.offset, class }, parent.moves)
            }
            Op::Load(Access { location: Location::Element(_), displacement: 0, .. }) => {
                fired!("footprint", "element of a path");
                let (parent, index) = (self.path(node.args[0])?, self.integer(node.args[1]));
                self.add_path(Path::Element { of: parent.number, index: index.number }, parent.moves || index.moves)
            }
            _ => {
                let choices = self.choices(object).ok_or(obstacle::UNKNOWN_OBJECT)?;
                fired!("footprint", "either path");
                let mut either = self.path(choices[0])?;
                for &choice in &choices[1..] {
                    let other = self.path(choice)?;
                    either = self.add_path(Path::Either(either.number, other.number), either.moves && other.moves);
                }
                either
            }
        };
        self.entries.insert(object, entry);
        Ok(entry)
    }

    fn add_integer(&mut self, rule: Rule, kind: Kind, range: Stamp, moves: bool) -> Entry {
        self.footprint.integers.push(Integer { rule, number: number_of(kind), range: [range.min, range.max] });
        Entry { number: self.footprint.integers.len() - 1, moves }
    }

    /// A `long` that is only a step on the way to one of the graph's values.
    fn add_step(&mut self, rule: Rule, moves: bool) -> Entry {
        self.add_integer(rule, Kind::Long, Stamp::of(Kind::Long), moves)
    }

    fn integer(&mut self, value: Value) -> Entry {
        if let Some(&known) = self.entries.get(&value) {
            return known;
        }
        let (rule, moves) = self.rule_for(value).unwrap_or((Rule::Unknown, false));
        let node = &self.body.graph[value];
        let entry = self.add_integer(rule, node.kind, node.stamp.and(Stamp::of(node.kind)), moves);
        self.entries.insert(value, entry);
        entry
    }

    /// How to bound the value, and whether it moves. `Rule::Either` of one entry with itself is a copy of that entry.
    fn rule_for(&mut self, value: Value) -> Option<(Rule, bool)> {
        let (graph, node) = (self.body.graph, &self.body.graph[value]);
        let distance = || Some(graph.as_integer(node.args[1])? as u32 % (8 * node.kind.bytes() as u32));
        if self.is_invariant(value) {
            if node.op.is_floating() {
                // A constant's range says it all.
                return None;
            }
            let argument = self.arguments.number(Operand::Value(value));
            return Some((Rule::Argument(argument), false));
        }
        if let Some(choices) = self.choices(value) {
            let mut either = self.integer(choices[0]);
            for &choice in &choices[1..] {
                let other = self.integer(choice);
                either = self.add_step(Rule::Either(either.number, other.number), either.moves || other.moves);
            }
            return Some((Rule::Either(either.number, either.number), either.moves));
        }
        let combine: fn(usize, usize) -> Rule = match node.op {
            Op::Parameter => return self.rule_for_loop(value),
            Op::Convert(Kind::Int | Kind::Long) if matches!(graph[node.args[0]].kind, Kind::Int | Kind::Long) => {
                let same = self.integer(node.args[0]);
                return Some((Rule::Either(same.number, same.number), same.moves));
            }
            Op::Binary(Binary::Shr) => {
                let (distance, shifted) = (distance()?, self.integer(node.args[0]));
                return Some((Rule::Shr(shifted.number, distance), shifted.moves));
            }
            Op::Binary(Binary::Shl) => {
                let (factor, shifted) = (1 << distance().filter(|&it| it < 63)?, self.integer(node.args[0]));
                let factor = self.add_integer(Rule::Unknown, Kind::Long, Stamp::range(factor, factor), false);
                return Some((Rule::Mul(shifted.number, factor.number), shifted.moves));
            }
            Op::Binary(Binary::Add) => Rule::Add,
            Op::Binary(Binary::Sub) => Rule::Sub,
            Op::Binary(Binary::Mul) => Rule::Mul,
            Op::Binary(Binary::Div) => Rule::Div,
            Op::Binary(Binary::Min) => Rule::Min,
            Op::Binary(Binary::Max) => Rule::Max,
            _ => return None,
        };
        let (a, b) = (self.integer(node.args[0]), self.integer(node.args[1]));
        Some((combine(a.number, b.number), a.moves || b.moves))
    }

    /// For a parameter of the loop's header, or of an inner one's.
    fn rule_for_loop(&mut self, param: Value) -> Option<(Rule, bool)> {
        let graph = self.body.graph;
        if let Some(position) = self.carried.iter().position(|it| it.param == param) {
            let is_induction = matches!(self.carried[position].recurrence, Recurrence::Induction { .. });
            return if is_induction { Some((Rule::Induction(position), true)) } else { None };
        }
        let found = self.loops.iter().find(|found| found.header == graph[param].block)?;
        let CountedLoop { preheader, counter, limit, is_inclusive, .. } = CountedLoop::of(graph, found)?;
        let (first, limit) = (self.integer(counter.initial), self.integer(limit));
        let inner = InnerLoop { first: first.number, limit: limit.number, is_inclusive, step: counter.step };
        if param == counter.param {
            fired!("footprint", "counter");
            return Some((Rule::Counter(inner), first.moves && limit.moves));
        }
        // Any other induction of the inner loop is `initial + rounds * step`.
        let ((latch, back), position) =
            (found.back_edges[0], graph[found.header].params.iter().position(|&it| it == param)?);
        let [base, step] = graph.operands(graph[latch].edges[back].args[position], Op::Binary(Binary::Add))?;
        if base != param || !found.is_invariant(graph, step) {
            return None;
        }
        fired!("footprint", "second counter");
        let (initial, step) = (self.integer(graph[preheader].edges[0].args[position]), self.integer(step));
        let rounds = self.add_step(Rule::Rounds(inner), false);
        let distance = self.add_step(Rule::Mul(rounds.number, step.number), false);
        Some((Rule::Add(initial.number, distance.number), initial.moves))
    }

    /// The arrays on the way to an access, each with its index, from the access backwards.
    fn subscripts(&self, site: Site) -> Vec<(Value, Value)> {
        let (graph, mut object) = (self.body.graph, site.object);
        let mut subscripts = Vec::from_iter(site.index.map(|index| (object, index)));
        while !self.is_invariant(object) && matches!(graph[object].op, Op::Load(_)) {
            let args = &graph[object].args;
            subscripts.extend(args.get(1).map(|&index| (args[0], index)));
            object = args[0];
        }
        subscripts
    }

    /// Whether the two are expected to have a dependence between iterations in every run. That is so if only one of the
    /// store's subscripts moves, and the other access uses the same array at another iteration's element. Both have
    /// been described.
    fn is_always_dependent(&self, counted: &CountedLoop, store: Site, other: Site) -> bool {
        let (graph, moves) = (self.body.graph, |index: Value| self.entries[&index].moves);
        let mut moving = self.subscripts(store).into_iter().filter(|&(_, index)| moves(index));
        let (Some((array, own)), None) = (moving.next(), moving.next()) else { return false };
        let Some((_, theirs)) = self.subscripts(other).into_iter().find(|&(it, _)| it == array) else { return false };
        if !moves(theirs) {
            // An index that changes, but not with the loop, may cover the same elements in every iteration.
            return !self.is_invariant(theirs);
        }
        let [(base, offset), (their_base, their_offset)] =
            [own, theirs].map(|index| graph.with_constant(index, Binary::Add).unwrap_or((index, 0)));
        let is_neighbour = |growth: i64| growth != 0 && offset != their_offset && (offset - their_offset) % growth == 0;
        base == their_base && counted.growth(graph, base).is_some_and(is_neighbour)
    }
}
