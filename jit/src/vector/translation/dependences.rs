//! Dependence testing: makes sure that holding a group's stores back changes nothing.
//!
//! All of a group's loads see memory as it was before the group. That is wrong only if there is
//!
//! - a flow dependence within the group: a lane loads what an earlier lane stores, or what it has itself stored by
//!   other operands; or
//! - an output dependence within it: two stores go to one address, and their order could change.
//!
//! An anti-dependence, which is a load of what a *later* lane stores, is right as it is. So is any dependence from one
//! group to the next. The *distance* of a dependence is how many iterations after the store the other access gets to
//! its element:
//!
//! ```text
//! a[i] = a[i + 1]           distance -1: needs no test
//! a[i] = a[i - 1]           distance 1: the loop is not vectorised
//! a[i + k] = b[i]           distance k: the routine refuses if a == b, and 0 < k < the number of lanes
//! a[i] = a[i] - a[k]        a group ends with the iteration in which i == k
//! ```
//!
//! Accesses of different fields, or to arrays of different kinds, never alias. For each other pair of a cell of the
//! [store buffer](super::memory) and an access, the first of these that applies decides:
//!
//! | The indices | Then |
//! |---|---|
//! | have one stride or none, and a constant distance that is safe | There is no test. |
//! | both stay | The array or the index has to differ. |
//! | both move by one element | The array has to differ, or the distance has to be safe. |
//! | are one that moves by one, and one that stays | The group in which they are equal ends there, or is given up. |
//! | are anything else | The objects have to differ. |
//!
//! The lanes of one cell have to be apart too, by a stride that is not zero or by their objects, unless it has
//! [updates](super::updates).
//!
//! What is not known here is checked when the routine runs, as early as the operands allow: before the first group for
//! arrays from outside the nest, and where it is loaded for a row. Rows that alias are therefore no special case.

use brolga_classfile::Kind;
use brolga_runtime::barriers;

use super::lanes::{Fallible, Parts};
use super::memory::Site;
use super::{Shape, Translator};
use crate::ir::{Binary, Comparison, Value};
use crate::loops::obstacle;
use crate::vector::form::{Condition, Logic, Var};

/// With a greater stride, the indices of two lanes could wrap around to the same.
pub const MAX_STRIDE: i64 = 1 << 24;

/// An access, as the lanes had it.
#[derive(Clone)]
pub struct Operands {
    pub site: Site,
    pub object: Shape,
    /// `None` if it has had many values, or is not known yet.
    pub index: Option<Shape>,
}

/// A load that is still to be checked against a cell.
pub struct Read {
    load: Operands,
    cell: usize,
    order: Order,
}

/// How an access stands to a cell's stores within one iteration.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    LoadBefore,
    LoadAfter,
    Store,
}

impl Translator<'_> {
    fn operands(&mut self, site: Site) -> Fallible<Operands> {
        let index = match site.index {
            Some(index) => self.preview(index),
            None => Some(self.index_shape(None)),
        };
        Ok(Operands { site, object: self.preview(site.object).ok_or(obstacle::CARRIED_ELEMENT)?, index })
    }

    /// A load whose array changes in an inner loop has to be checked there. Any other can wait until the cells' operands
    /// have been computed.
    pub(super) fn note_read(&mut self, site: Site) -> Fallible<()> {
        for cell in 0..self.store_buffer.len() {
            let other = self.store_buffer[cell].site;
            if other == site || !other.may_alias(&site) {
                continue;
            }
            let order = match &self.store_buffer[cell] {
                // Its lanes may have one address, so no lane's load is known to come first.
                cell if cell.is_updated => Order::Store,
                cell if cell.is_touched() => Order::LoadAfter,
                _ => Order::LoadBefore,
            };
            let (mut load, moves) = (self.operands(site)?, site.index.is_some_and(|it| self.nest.is_in_inner_loop(it)));
            if self.nest.is_in_inner_loop(site.object) || moves && site.object == other.object {
                fired!("vectorization/load checked in an inner loop");
                let mut stored = self.operands(other)?;
                if stored.index.is_some() && other.index.is_some_and(|index| self.awaits_inner_loop(index)) {
                    fired!("vectorization/store whose index awaits a loop");
                    stored.index = None;
                }
                self.require_independent(&stored, &load, order)?;
            } else {
                if moves {
                    // By the group's end, only the last of its indices would be left.
                    load.index = None;
                }
                self.reads.push(Read { load, cell, order });
            }
        }
        Ok(())
    }

    /// Whether a value that is still to come uses one of an inner loop. A preview would take that as it is now, and not
    /// as the loop leaves it.
    fn awaits_inner_loop(&self, value: Value) -> bool {
        if self.nest.is_in_inner_loop(value) {
            return true;
        }
        if self.shapes.contains_key(&value) || self.nest.outermost().is_invariant(self.graph, value) {
            return false;
        }
        self.graph[value].args.iter().any(|&arg| self.awaits_inner_loop(arg))
    }

    /// Comes at the group's end.
    pub(super) fn check_dependences(&mut self) -> Fallible<()> {
        let sites = Vec::from_iter(self.store_buffer.iter().map(|cell| cell.site));
        let cells = sites.into_iter().map(|site| self.operands(site)).collect::<Fallible<Vec<_>>>()?;
        for (number, cell) in cells.iter().enumerate() {
            if !self.store_buffer[number].is_updated {
                self.require_distinct_lanes(cell)?;
            }
            for (earlier, other) in cells[..number].iter().enumerate() {
                // Updates of varying addresses are applied in the loop's order, so two of them may alias.
                let is_in_order =
                    |it: usize| self.store_buffer[it].is_updated && !self.store_buffer[it].site.is_uniform(self.nest);
                if other.site.may_alias(&cell.site) && !(is_in_order(number) && is_in_order(earlier)) {
                    self.require_independent(cell, other, Order::Store)?;
                }
            }
        }
        for Read { load, cell, order } in std::mem::take(&mut self.reads) {
            self.require_independent(&cells[cell], &load, order)?;
        }
        Ok(())
    }

    /// Stops the routine if the condition holds, at the first moment when that is known.
    pub(super) fn forbid(&mut self, condition: Condition) -> Fallible<()> {
        let writer = &mut self.group.writer;
        let is_invariant = condition.operands.iter().all(|&operand| writer.is_invariant(operand));
        match writer.outcome(condition) {
            Some(true) => return Err(obstacle::CARRIED_ELEMENT),
            Some(false) => {}
            None => {
                writer.jump_early_if(condition, if is_invariant { self.routine.refuse } else { self.group.give_up })
            }
        }
        Ok(())
    }

    /// Makes sure that the lanes of one cell have different addresses.
    fn require_distinct_lanes(&mut self, cell: &Operands) -> Fallible<()> {
        match (&cell.object, &cell.index) {
            (base, Some(offset)) if cell.site.is_raw() => match self.raw_place(cell.site, base, offset)? {
                (_, true) => Ok(()),
                (_, false) => Err(obstacle::UNIFORM_STORE),
            },
            (_, &Some(Shape::Linear { stride, .. })) => {
                let writer = &mut self.group.writer;
                let (zero, range) = (writer.constant(0), writer.constant(2 * MAX_STRIDE));
                let shifted = writer.binary_with(Binary::Add, Kind::Int, stride, MAX_STRIDE);
                self.forbid(Condition::new(Comparison::Eq, Kind::Int, stride, zero))?;
                self.forbid(!Condition::new(Comparison::Below, Kind::Int, shifted, range))
            }
            (Shape::Vector(objects), _) => {
                fired!("vectorization/stores to different objects");
                // Rotations by up to half of the group bring every pair of lanes together.
                self.require_no_common_lane(objects, objects, 1..self.group.size / 2 + 1);
                Ok(())
            }
            _ => Err(obstacle::CONFLICTING_STORES),
        }
    }

    /// Makes sure that a cell and another access have no harmful dependence, by the table above.
    fn require_independent(&mut self, cell: &Operands, other: &Operands, order: Order) -> Fallible<()> {
        let arrays = match (&cell.object, &other.object) {
            (&Shape::Scalar(a), &Shape::Scalar(b)) => Some(Condition::new(Comparison::Eq, Kind::Long, a, b)),
            _ => None,
        };
        if cell.site.is_raw() || other.site.is_raw() {
            return match arrays {
                Some(same_base) => self.require_disjoint_bytes(cell, other, order, same_base),
                None if cell.site.object == other.site.object => Err(obstacle::SCATTERED_ADDRESSES),
                None => self.require_distinct_objects(cell, other, order),
            };
        }
        // Indices in different units say nothing about each other.
        let has_one_unit = cell.site.access.kind == other.site.access.kind;
        let indices = if has_one_unit { cell.index.as_ref().zip(other.index.as_ref()) } else { None };
        match indices {
            Some((&Shape::Scalar(a), &Shape::Scalar(b))) => {
                let distance = self.group.writer.binary(Binary::Sub, Kind::Int, a, b);
                if self.group.writer.as_constant(distance).is_some_and(|distance| distance != 0) {
                    fired!("vectorization/different constant indices");
                    return Ok(());
                }
                if let Some(same_array) = arrays {
                    fired!("vectorization/two fixed elements");
                    let [zero, one] = [0, 1].map(|it| self.group.writer.constant(it));
                    let distance = self.group.writer.choose(same_array, distance, one);
                    return self.forbid(Condition::new(Comparison::Eq, Kind::Int, distance, zero));
                }
            }
            Some((index @ &Shape::Linear { origin, stride }, &Shape::Linear { origin: theirs, stride: same }))
                if stride == same =>
            {
                let distance = self.group.writer.binary(Binary::Sub, Kind::Int, origin, theirs);
                if self.is_safe_distance(distance, stride, order) {
                    fired!("vectorization/lanes that never meet");
                    return Ok(());
                }
                // A row that an inner loop has loaded is seldom the cell's, and that is quicker to test.
                let is_worth_it = !self.nest.is_in_inner_loop(other.site.object);
                if is_worth_it && let Some((same_array, direction)) = arrays.zip(self.direction(index)) {
                    let lanes = self.group.writer.binary_with(Binary::Mul, Kind::Int, distance, direction);
                    return self.forbid_within_group(same_array, lanes, order);
                }
            }
            Some((index @ &Shape::Linear { origin, .. }, &Shape::Scalar(fixed)))
            | Some((&Shape::Scalar(fixed), index @ &Shape::Linear { origin, .. }))
                if !self.nest.is_in_inner_loop(other.site.object) =>
            {
                if let Some((same_array, direction)) = arrays.zip(self.direction(index)) {
                    let distance = self.group.writer.binary(Binary::Sub, Kind::Int, fixed, origin);
                    let iteration = self.group.writer.binary_with(Binary::Mul, Kind::Int, distance, direction);
                    return self.avoid_iteration(same_array, iteration, order);
                }
            }
            _ => {}
        }
        if let Some(same_array) = arrays {
            fired!("vectorization/arrays that have to differ");
            return self.forbid(same_array);
        }
        self.require_distinct_objects(cell, other, order)
    }

    /// Whether the dependence is known to be harmless, for two indices with this stride, of which the cell's is so much
    /// greater.
    fn is_safe_distance(&self, distance: Var, stride: Var, order: Order) -> bool {
        let Some(distance) = self.group.writer.as_constant(distance) else { return false };
        if distance == 0 {
            return order == Order::LoadBefore;
        }
        let Some(stride) = self.group.writer.as_constant(stride).map(|it| i64::from(it as i32)) else { return false };
        if stride == 0 || stride.abs() >= MAX_STRIDE || distance.abs() >= 1 << 30 {
            return false;
        }
        // The other access gets to the cell's element so many lanes later.
        let (lanes, most) = (distance / stride, self.routine.most_lanes as i64);
        distance % stride != 0 || lanes.abs() >= most || lanes < 0 && order != Order::Store
    }

    /// The other access gets to the cell's element `lanes` later, if the array is the same.
    fn forbid_within_group(&mut self, same_array: Condition, lanes: Var, order: Order) -> Fallible<()> {
        let (writer, span) = (&mut self.group.writer, self.routine.span);
        if writer.outcome(same_array) == Some(true) && writer.as_constant(lanes).is_some() {
            return Err(obstacle::CARRIED_ELEMENT);
        }
        // The harmful distances are those from `nearest` up to the size of a group, which one unsigned comparison
        // tests.
        let nearest = match order {
            Order::LoadBefore => writer.constant(1),
            Order::LoadAfter => writer.constant(0),
            Order::Store => {
                fired!("vectorization/distance between two stores");
                let one = writer.constant(1);
                writer.binary(Binary::Sub, Kind::Int, one, span)
            }
        };
        let [lanes, range] = [lanes, span].map(|count| writer.binary(Binary::Sub, Kind::Int, count, nearest));
        fired!("vectorization/distance checked");
        let none = writer.constant(0);
        // For different arrays the range is empty.
        let range = writer.choose(same_array, range, none);
        self.forbid(Condition::new(Comparison::Below, Kind::Int, lanes, range))
    }

    /// All lanes use the element that this iteration has, if the array is the same.
    fn avoid_iteration(&mut self, same_array: Condition, iteration: Var, order: Order) -> Fallible<()> {
        let writer = &mut self.group.writer;
        let is_known_early = same_array.operands.iter().chain([&iteration]).all(|&it| writer.is_invariant(it));
        let none = writer.constant(0);
        if is_known_early && order == Order::LoadBefore {
            fired!("vectorization/stop after a fixed element");
            let iteration = writer.extend(iteration);
            let next = writer.binary_with(Binary::Add, Kind::Long, iteration, 1);
            // A stop at iteration 0 is never ahead.
            let stop = writer.choose(same_array, next, none);
            if !self.routine.stops.contains(&stop) {
                self.routine.stops.push(stop);
            }
            return Ok(());
        }
        fired!("vectorization/fixed element checked in each group");
        let (lane, range) =
            (writer.binary(Binary::Sub, Kind::Int, iteration, self.first), writer.choose(same_array, self.count, none));
        self.forbid(Condition::new(Comparison::Below, Kind::Int, lane, range))
    }

    /// At least one of the objects varies.
    fn require_distinct_objects(&mut self, cell: &Operands, other: &Operands, order: Order) -> Fallible<()> {
        if cell.site.object == other.site.object {
            // That the lanes have different objects is checked only where their indices do not keep them apart.
            // An index that is not known yet may turn out to do so.
            fired!("vectorization/load from the object of a cell");
            let are_distinct = !matches!(cell.index, None | Some(Shape::Linear { .. }));
            return if order == Order::LoadBefore && are_distinct { Ok(()) } else { Err(obstacle::CARRIED_ELEMENT) };
        }
        let (ours, theirs) =
            (self.vector_of(&cell.object, Kind::Reference)?, self.vector_of(&other.object, Kind::Reference)?);
        if matches!((&cell.object, &other.object), (Shape::Vector(_), Shape::Vector(_))) {
            fired!("vectorization/two varying objects");
            self.require_no_common_lane(&ours, &theirs, 0..self.group.size);
            return Ok(());
        }
        // A lane that is not running here may still store.
        fired!("vectorization/a varying and a uniform object");
        let active = std::mem::replace(&mut self.group.active, self.tail_mask.clone());
        let are_same = self.group.compare(Comparison::Eq, Kind::Long, &ours, &theirs);
        self.group.require(&are_same, false);
        self.group.active = active;
        Ok(())
    }

    /// Gives the group up if a lane of `ours` has the object that `theirs` has so many lanes further round.
    pub(super) fn require_no_common_lane(&mut self, ours: &Parts, theirs: &Parts, distances: std::ops::Range<usize>) {
        let (size, group) = (self.group.size, &mut *self.group);
        let [ours, mut theirs] = [ours, theirs].map(|objects| {
            let compressed = barriers::compress(group, objects.clone());
            group.narrow(&compressed, Kind::Long, Kind::Int)
        });
        if let Some(tail_mask) = &self.tail_mask {
            // Lanes beyond the last iteration get a value that no object has.
            let no_object = group.constant(Kind::Int, 1);
            theirs = group.blend(tail_mask, Kind::Int, &theirs, &no_object);
        }
        // With two copies in a row, a load at an offset is a rotation of the lanes.
        let twice = group.spill(&theirs.iter().chain(&theirs).copied().collect());
        let mut found = group.full_mask(false, Kind::Int);
        for distance in distances.filter(|&distance| distance < size) {
            let turned = group.load(twice.plus(4 * distance), Kind::Int, Kind::Int, None);
            let are_same = group.compare(Comparison::Eq, Kind::Int, &ours, &turned);
            found = group.logic(Logic::Or, &found, &are_same);
        }
        // A lane that has not loaded its object has null.
        let null = group.constant(Kind::Int, 0);
        let has_none = group.compare(Comparison::Eq, Kind::Int, &ours, &null);
        let found = group.logic(Logic::Without, &found, &has_none);
        let active = std::mem::replace(&mut group.active, self.tail_mask.clone());
        group.require(&found, false);
        group.active = active;
    }
}
