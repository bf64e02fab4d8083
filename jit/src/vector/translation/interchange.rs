//! Nests whose inner loops store to a new place each time round, as a walk down the columns of a matrix does.
//!
//! ```text
//! for (j …)                                      for (j …; j += 32)
//!     for (i …) a[i][j] -= s * a[i][k];    =>        for (i …) a[i][j .. j + 32] -= s * a[i][k];
//! ```
//!
//! Lanes on the outer loop interchange the two, and cut the matrix into *tiles* of a few cache lines' width. But there
//! are too many stores to hold back, so the group is translated twice, as an inspector and an executor:
//!
//! 1. The *rehearsal* makes every check, and stores nothing. Whatever no check needs drops out of it, which is nearly all
//!    the arithmetic. It notes the *extent* of each access: the range of its objects' addresses, and of its indices.
//! 2. If the extents show that no lane touches what another stores, the *execution* runs, and stores at once.
//!
//! The execution cannot fail, because its checks have the rehearsal's operands. That needs two things. No other thread
//! may store in between, so such a routine runs only while its thread has the heap to itself. And a load that a check
//! depends on must not be of what its own lane stores earlier, since the rehearsal would have seen the old value.
//!
//! A store and another access are in order if one of these holds:
//!
//! | They are | Because |
//! |---|---|
//! | apart | their objects differ, or their indices do |
//! | each lane's own | all lanes have different objects, or the indices vary by less than the distance between two lanes |
//!
//! In a matrix that is one flat array, indices are taken modulo the length of a row, the *pitch*, which leaves the column.
//! The pitch is only guessed from an index. A wrong guess fails the test, and cannot pass it wrongly.

use brolga_classfile::Kind;

use super::dependences::MAX_STRIDE;
use super::lanes::{Fallible, Parts};
use super::memory::{MAX_INDEX_DEPTH, Site};
use super::{Shape, Translator};
use crate::ir::{Binary, Comparison, Loop, Node, Op, Value};
use crate::loops::obstacle;
use crate::vector::form::{Condition, Logic, Var};
use crate::vector::nest::Nest;

/// Each pair of them may take a test.
const MAX_EXTENTS: usize = 24;
/// A smaller constant is a step within a row.
const LEAST_PITCH: i64 = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    /// The only one, of a group that holds its stores back.
    Transaction,
    Rehearsal,
    Execution,
}

/// The least and the greatest `long` so far. It starts empty.
#[derive(Clone, Copy)]
struct Span {
    low: Var,
    high: Var,
}

/// What the rehearsal has seen of the accesses at one site.
pub struct Extent {
    site: Site,
    /// The addresses of the objects, unless the lanes have their own.
    objects: Span,
    /// The first lane's indices.
    indices: Span,
    object: Option<Shape>,
    index: Option<Shape>,
    stores: Vec<Value>,
    /// Each with the variables that it has given.
    loads: Vec<(Value, Parts)>,
}

impl Nest<'_> {
    /// Whether an inner loop stores to a new place each time round.
    pub fn needs_interchange(&self) -> bool {
        self.stores().any(|(_, site)| site.operands().any(|operand| self.is_in_inner_loop(operand)))
    }

    /// The factor of an inner loop's counter in a store's index, or the step of such a counter. There is none if a lane
    /// has a stretch of the array to itself.
    fn guess_pitch(&self, index: Value, depth: u32) -> Option<Pitch> {
        let (graph, node) = (self.graph, &self.graph[index]);
        let is_fixed = |value: &Value| self.outermost().is_invariant(graph, *value);
        let pitch = match node.op {
            _ if depth == 0 || !self.is_in_inner_loop(index) => return None,
            Op::Binary(Binary::Add | Binary::Sub) => {
                if node.args.iter().any(|&term| self.is_start_of_row(term)) {
                    return None;
                }
                return node.args.iter().find_map(|&term| self.guess_pitch(term, depth - 1));
            }
            Op::Binary(Binary::Mul) => node.args.iter().copied().find(is_fixed)?,
            Op::Binary(Binary::Shl) => return Some(Pitch::Constant(1 << (graph.as_integer(node.args[1])? & 31))),
            Op::Parameter => {
                let mut sums =
                    self.arguments_of(index).filter_map(|(it, _)| graph.operands(it, Op::Binary(Binary::Add)));
                sums.find(|[base, step]| *base == index && is_fixed(step))?[1]
            }
            _ => return None,
        };
        Some(graph.as_integer(pitch).map_or(Pitch::Variable(pitch), |constant| Pitch::Constant(constant.abs())))
    }

    /// Whether the load may run after the store, in one iteration of the outermost loop.
    fn may_follow(&self, load: Value, store: Value) -> bool {
        let holds_both = |found: &Loop| [load, store].iter().all(|&it| found.contains(self.graph[it].block));
        self.regions[1..].iter().any(|inner| holds_both(inner.found))
            || self.nodes().find(|&node| node == load || node == store) == Some(store)
    }
}

enum Pitch {
    Constant(i64),
    Variable(Value),
}

impl Translator<'_> {
    /// Comes at the rehearsal's start.
    pub(super) fn open_extents(&mut self) -> Fallible<()> {
        let nest = self.nest;
        if nest.has_raw_access() {
            return Err(obstacle::INNER_STORES);
        }
        for site in nest.nodes().filter_map(|node| Site::of(nest, node)) {
            if nest.stores().any(|(_, store)| store.may_alias(&site)) && !self.extents.iter().any(|it| it.site == site)
            {
                let writer = &mut self.group.writer;
                let empty = [i64::MAX, i64::MIN].map(|end| writer.constant(end));
                let [objects, indices] =
                    [(); 2].map(|()| Span { low: writer.variable(empty[0]), high: writer.variable(empty[1]) });
                let (stores, loads) = Default::default();
                self.extents.push(Extent { site, objects, indices, object: None, index: None, stores, loads });
            }
        }
        if self.extents.len() > MAX_EXTENTS {
            return Err(obstacle::MANY_STORES);
        }
        let guess =
            nest.stores().filter_map(|(_, site)| site.index).find_map(|it| nest.guess_pitch(it, MAX_INDEX_DEPTH));
        self.pitch = match guess {
            Some(Pitch::Constant(pitch @ LEAST_PITCH..MAX_STRIDE)) => Some(self.group.writer.constant(pitch)),
            Some(Pitch::Variable(pitch)) => {
                let pitch = self.scalar(pitch);
                let negated = self.group.writer.binary_with(Binary::Mul, Kind::Int, pitch, -1);
                let magnitude = self.group.writer.binary(Binary::Max, Kind::Int, pitch, negated);
                Some(self.group.writer.binary_with(Binary::Max, Kind::Int, magnitude, 1))
            }
            _ => None,
        };
        Ok(())
    }

    /// Adds an access of the rehearsal to its extent. `loaded` is `None` for a store.
    pub(super) fn note_access(&mut self, node: Value, site: Site, loaded: Option<&Shape>) -> Fallible<()> {
        let Some(number) = self.extents.iter().position(|extent| extent.site == site) else { return Ok(()) };
        let (object, index) = (self.shape(site.object), self.index_shape(site.index));
        if loaded.is_none() {
            match (&object, &index) {
                (Shape::Scalar(_), Shape::Scalar(_)) => return Err(obstacle::UNIFORM_STORE),
                (Shape::Scalar(_), Shape::Linear { .. }) if self.direction(&index).is_some() => {}
                (Shape::Scalar(_), Shape::Vector(_) | Shape::Mask(_)) => return Err(obstacle::CONFLICTING_STORES),
                _ if self.nest.may_scatter_in_loops => fired!("interchange/scattered store"),
                _ => return Err(obstacle::INNER_STORES),
            }
        }
        match object {
            Shape::Scalar(address) => self.widen_span(self.extents[number].objects, address),
            // Only its latest objects would be left for the test.
            _ if self.nest.is_in_inner_loop(site.object) => return Err(obstacle::INNER_STORES),
            _ => {}
        }
        let first = match index {
            Shape::Scalar(index) => Some(index),
            Shape::Linear { origin, stride } if self.group.writer.is_invariant(stride) => {
                Some(self.first_of(origin, stride, Kind::Int))
            }
            _ => None,
        };
        if let Some(first) = first {
            let column = self.column_of(first)?;
            self.widen_span(self.extents[number].indices, column);
        }
        let extent = &mut self.extents[number];
        extent.object = Some(object);
        extent.index = if first.is_some() { Some(index) } else { None };
        match loaded {
            None => extent.stores.push(node),
            Some(Shape::Vector(parts)) => extent.loads.push((node, parts.clone())),
            Some(&Shape::Scalar(scalar)) => extent.loads.push((node, Parts::from_elem(scalar, 1))),
            Some(_) => unreachable!("a load gives one or the other"),
        }
        Ok(())
    }

    /// An index as a `long`, modulo the pitch if there is one.
    fn column_of(&mut self, mut index: Var) -> Fallible<Var> {
        if let Some(pitch) = self.pitch {
            fired!("interchange/flat matrix");
            let [indices, pitch] = [index, pitch].map(|scalar| self.group.splat(Kind::Int, scalar));
            let columns = self.group.divide(Binary::Rem, Kind::Int, &indices, &pitch, true)?;
            index = self.group.first_lane(&columns);
        }
        Ok(self.group.writer.extend(index))
    }

    fn widen_span(&mut self, span: Span, value: Var) {
        let writer = &mut self.group.writer;
        for (end, op) in [(span.low, Binary::Min), (span.high, Binary::Max)] {
            let old = writer.read(end);
            let new = writer.binary(op, Kind::Long, old, value);
            writer.assign(end, new);
        }
    }

    /// Comes at the rehearsal's end. Gives the group up unless each store is in order with each access that it may
    /// alias.
    pub(super) fn check_extents(&mut self) -> Fallible<()> {
        let mut extents = std::mem::take(&mut self.extents);
        for span in extents.iter_mut().flat_map(|extent| [&mut extent.objects, &mut extent.indices]) {
            *span = Span { low: self.group.writer.read(span.low), high: self.group.writer.read(span.high) };
        }
        // The tests below are checks too, so what the extents are computed from counts as needed.
        let mut tested = Vec::from_iter(extents.iter().flat_map(|it| [it.objects.low, it.indices.low]));
        for extent in &extents {
            if let Some(Shape::Vector(objects)) = &extent.object {
                tested.extend(objects);
            }
        }
        let is_needed = self.group.writer.needed_by_effects(&tested);
        for (number, store) in extents.iter().enumerate().filter(|(_, it)| !it.stores.is_empty()) {
            for (other_number, other) in extents.iter().enumerate() {
                // A pair of stores is tested only once.
                if !other.site.may_alias(&store.site) || other_number < number && !other.stores.is_empty() {
                    continue;
                }
                // A check depends on a load that may come after the store in its own lane.
                let would_be_stale = |loading: &Extent, storing: &Extent| {
                    let mut needed =
                        loading.loads.iter().filter(|(_, parts)| parts.iter().any(|it| is_needed[it.index()]));
                    needed.any(|&(load, _)| storing.stores.iter().any(|&it| self.nest.may_follow(load, it)))
                };
                let may_be_own = !would_be_stale(other, store) && !would_be_stale(store, other);
                self.require_order(store, other, may_be_own)?;
            }
        }
        Ok(())
    }

    /// `may_be_own` says whether the two may have one address within a lane.
    fn require_order(&mut self, store: &Extent, other: &Extent, may_be_own: bool) -> Fallible<()> {
        let is_one_object = store.site.object == other.site.object;
        let [ours, theirs] = [store, other].map(|it| &self.graph[it.site.object]);
        let is_row = |row: &Node| row.op.access().is_some_and(|access| access.address_operands() == 2);
        let is_one_matrix = is_row(ours) && is_row(theirs) && ours.args[0] == theirs.args[0];
        if store.site == other.site && !may_be_own {
            return Err(obstacle::CARRIED_CHECK);
        }
        match (store.object.as_ref(), other.object.as_ref()) {
            (Some(Shape::Vector(objects)), Some(Shape::Vector(others))) => {
                // Two loops may each have loaded the row for themselves.
                let is_one_row = is_one_object || is_one_matrix && ours.args[1] == theirs.args[1];
                // A lane may then have its own object, so distance 0 is left out. A vector has the same pairs with
                // itself in both directions.
                let distances = match is_one_row && may_be_own {
                    true if is_one_object => 1..self.group.size / 2 + 1,
                    true => 1..self.group.size,
                    false if is_one_object || is_one_matrix => return Err(obstacle::CARRIED_ELEMENT),
                    false => 0..self.group.size,
                };
                fired!("interchange/an object for each lane");
                self.require_no_common_lane(objects, others, distances);
                return Ok(());
            }
            (Some(Shape::Vector(objects)), _) => {
                self.require_outside(objects, other.objects);
                return Ok(());
            }
            (_, Some(Shape::Vector(objects))) => {
                self.require_outside(objects, store.objects);
                return Ok(());
            }
            _ => {}
        }
        // Both objects are uniform. Each way is 1 if it shows that the two are in order, and one of them is enough.
        let mut ways = Vec::new();
        if !is_one_object {
            ways.push(self.are_disjoint(store.objects, other.objects));
        }
        // Indices in different units say nothing about each other.
        if let (Some(ours), Some(theirs)) = (&store.index, &other.index)
            && store.site.access.kind == other.site.access.kind
        {
            if (is_one_object || is_one_matrix) && self.is_neighbour(ours, theirs) {
                return Err(obstacle::CARRIED_ELEMENT);
            }
            if let (Some(ours), Some(theirs)) = (self.columns(store), self.columns(other)) {
                let are_disjoint = self.are_disjoint(ours.0, theirs.0);
                let fit = self.group.writer.binary(Binary::And, Kind::Int, ours.1, theirs.1);
                ways.push(self.group.writer.binary(Binary::And, Kind::Int, are_disjoint, fit));
            }
            if let (&Shape::Linear { stride, .. }, &Shape::Linear { stride: same, .. }) = (ours, theirs)
                && stride == same
                && may_be_own
            {
                ways.push(self.keeps_to_lanes([store.indices, other.indices], stride));
            }
        }
        let writer = &mut self.group.writer;
        let Some(any) = ways.into_iter().reduce(|a, b| writer.binary(Binary::Or, Kind::Int, a, b)) else {
            return Err(obstacle::CARRIED_ELEMENT);
        };
        let zero = writer.constant(0);
        self.forbid(Condition::new(Comparison::Eq, Kind::Int, any, zero))
    }

    /// Whether one index is known to be what the other is in a lane nearby. The test would then always fail.
    fn is_neighbour(&mut self, ours: &Shape, theirs: &Shape) -> bool {
        let (&Shape::Linear { origin, .. }, &Shape::Linear { origin: other, .. }) = (ours, theirs) else {
            return false;
        };
        let distance = self.group.writer.binary(Binary::Sub, Kind::Int, origin, other);
        let is_near = |distance: i64| (1..self.group.size as i64).contains(&distance.abs());
        self.direction(ours).is_some() && self.group.writer.as_constant(distance).is_some_and(is_near)
    }

    /// 1 if the condition holds, and otherwise 0.
    fn truth(&mut self, condition: Condition) -> Var {
        self.scalar_of(&Shape::Test(condition))
    }

    fn are_disjoint(&mut self, a: Span, b: Span) -> Var {
        let [below, above] = [(a, b), (b, a)].map(|(lower, upper)| self.truth(Condition::less(lower.high, upper.low)));
        self.group.writer.binary(Binary::Or, Kind::Int, below, above)
    }

    /// The indices of all lanes, if they are consecutive or the same, and whether they are within one row.
    fn columns(&mut self, extent: &Extent) -> Option<(Span, Var)> {
        let Span { low, mut high } = extent.indices;
        match extent.index.as_ref()? {
            Shape::Scalar(_) => {}
            index if self.direction(index) == Some(1) => {
                let others = self.group.writer.binary_with(Binary::Add, Kind::Long, self.count, -1);
                high = self.group.writer.binary(Binary::Add, Kind::Long, high, others);
            }
            _ => return None,
        }
        let Some(pitch) = self.pitch else { return Some((Span { low, high }, self.group.writer.constant(1))) };
        let (zero, pitch) = (self.group.writer.constant(0), self.group.writer.extend(pitch));
        let [starts, ends] = [!Condition::less(low, zero), Condition::less(high, pitch)].map(|it| self.truth(it));
        Some((Span { low, high }, self.group.writer.binary(Binary::And, Kind::Int, starts, ends)))
    }

    /// Whether the first lane's indices all lie closer together than the stride, so that no other lane has one of them.
    fn keeps_to_lanes(&mut self, [a, b]: [Span; 2], stride: Var) -> Var {
        fired!("interchange/indices of each lane's own");
        let writer = &mut self.group.writer;
        let (low, high) = (
            writer.binary(Binary::Min, Kind::Long, a.low, b.low),
            writer.binary(Binary::Max, Kind::Long, a.high, b.high),
        );
        let (width, mut stride) = (writer.binary(Binary::Sub, Kind::Long, high, low), writer.extend(stride));
        // A row has to hold all lanes, or the last would get round to the columns of the first.
        let most = match self.pitch {
            Some(pitch) => {
                let pitch = writer.extend(pitch);
                let room = writer.binary_with(Binary::Ushr, Kind::Long, pitch, self.group.size.ilog2().into());
                writer.binary_with(Binary::Min, Kind::Long, room, MAX_STRIDE)
            }
            None => {
                let negated = writer.binary_with(Binary::Mul, Kind::Long, stride, -1);
                stride = writer.binary(Binary::Max, Kind::Long, stride, negated);
                writer.constant(MAX_STRIDE)
            }
        };
        let is_in_range = !Condition::new(Comparison::Below, Kind::Long, most, stride);
        let [is_in_range, is_narrow] = [is_in_range, Condition::less(width, stride)].map(|it| self.truth(it));
        self.group.writer.binary(Binary::And, Kind::Int, is_in_range, is_narrow)
    }

    /// Gives the group up if a lane has an object whose address is within the span.
    fn require_outside(&mut self, objects: &Parts, span: Span) {
        fired!("interchange/objects outside a range");
        let group = &mut *self.group;
        let [low, high] = [span.low, span.high].map(|end| group.splat(Kind::Long, end));
        let (below, above) = (
            group.compare(Comparison::Lt, Kind::Long, objects, &low),
            group.compare(Comparison::Lt, Kind::Long, &high, objects),
        );
        let is_outside = group.logic(Logic::Or, &below, &above);
        group.require(&is_outside, true);
    }
}
