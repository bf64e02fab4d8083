//! The routine around the groups: the main vector loop, its epilogue, and the values that they carry.
//!
//! ```text
//!           load the arguments, and check what can be checked once
//! choose:   n = the iterations left, or fewer: up to a stop, or up to an aligned address
//!           if there are none, or the fuel is low, finish
//!           if n is less than a whole group, go to last
//! whole:    run whole groups while they fit in n, and go to choose
//! last:     run a group of the least size, under a mask for n lanes, and go to choose
//! finish:   combine the lanes' totals, and say how far the loop has got
//! ```
//!
//! A group that is given up has changed nothing, and the routine finishes. A *stop* is an iteration at which a
//! dependence makes a new group start. *Fuel* is the work that inner loops may still do before the thread has to poll,
//! and a nest that has such loops goes back to `choose` after every group. The code for `last` serves the remainder,
//! the iterations before a stop, and those that are peeled off for alignment. Where the target cannot mask the accesses
//! cheaply, it may have no mask, and the ordinary loop then does what does not fill it.
//!
//! # A group
//!
//! 1. Give the header's parameters their shapes, and translate the nest with all its loads and checks.
//! 2. Decide which lanes *count*: all, or those up to the first that changes a steady value.
//! 3. Commit the stores of those lanes, take the carried values past them, and add them to the iterations that are
//!    done.
//!
//! | Carried value | Held as | At a group's end |
//! |---|---|---|
//! | induction | its first value | Nothing: it is linear in the number of the iteration. |
//! | reduction | a total in each lane | The lanes that count keep their new totals. |
//! | in-order reduction | one number | A scalar loop applies the lanes' terms, which wait in scratch memory. |
//! | latest, steady | one number | It is taken from the last lane that counts. |

use brolga_classfile::Kind;
use hashbrown::HashSet;

use super::control::LoopContext;
use super::interchange::Pass;
use super::lanes::{Fallible, Group, Mask, Parts, bits_of};
use super::{Routine, Shape, Translator};
use crate::ir::{Binary, Comparison, Op, Value};
use crate::loops::obstacle;
use crate::loops::recurrence::{Carried, Recurrence};
use crate::vector::Target;
use crate::vector::form::{self, Class, Condition, Label, Place, Program, Stage, Var, Writer};
use crate::vector::nest::Nest;

/// The routine's first arguments are how many iterations it may do, and zero. It leaves in them how many it has done,
/// and 1 if it has stopped only to let the thread poll. Then come the header's parameters, which it also updates, but for
/// the inductions.
pub const FIRST_CARRIED: usize = 2;
/// A group may take this many times the usual work between polls, before it is given up.
const FUEL_FACTOR: i64 = 16;
/// A loop is aligned if so many groups are left.
const WORTH_ALIGNING: i64 = 8;

#[derive(Clone, Copy)]
pub struct Layout {
    pub target: Target,
    /// `Int`, or a narrower kind if only the low bits of each `int` matter.
    pub int_lanes: Kind,
    /// The unroll factor: how many times the least size a whole group has.
    pub unroll: usize,
    /// Whether the last group runs under a mask. If not, the ordinary loop does what does not fill it.
    pub masks_last: bool,
}

impl Layout {
    pub fn least(&self) -> usize {
        self.target.bytes() / self.int_lanes.bytes()
    }

    pub fn whole(&self) -> usize {
        self.least() * self.unroll
    }
}

struct Driver<'a> {
    nest: &'a Nest<'a>,
    carried: &'a [Carried],
    layout: Layout,
    group: Group,
    routine: Routine,
    /// For each of `carried`: an induction's first value, a reduction's totals, or else the one value.
    holders: Vec<Parts>,
    /// Variables: the iterations that are done, and the lanes for the last group.
    done: Var,
    last_lanes: Var,
    last: Label,
}

/// `counter` is the induction of a counted loop. Also returns the values that follow the header's parameters as arguments.
pub fn translate(
    nest: &Nest,
    carried: &[Carried],
    counter: Option<Value>,
    layout: Layout,
) -> Fallible<(Program, Vec<Value>)> {
    let mut writer = Writer::new(layout.target);
    let (mut routine, count) = Routine::new(&mut writer, carried.len(), layout.int_lanes, layout.whole());
    let [give_up, last] = [(); 2].map(|()| writer.new_label());
    let (zero, initial_fuel) = (writer.constant(0), writer.constant(FUEL_FACTOR * i64::from(nest.graph.max_work)));
    let [done, last_lanes, fuel] = [zero, zero, initial_fuel].map(|initial| writer.variable(initial));
    (routine.counter, routine.fuel) = (counter, fuel);
    if layout.int_lanes == Kind::Int && nest.is_mostly_wide() {
        routine.mask_lanes = Kind::Long;
    }
    let group = Group { writer, target: layout.target, size: layout.whole(), give_up, active: None };
    let mut driver = Driver { nest, carried, layout, group, routine, holders: Vec::new(), done, last_lanes, last };
    driver.start()?;
    driver.run(count)?;
    Ok((driver.group.writer.finish(), driver.routine.invariants))
}

impl Driver<'_> {
    /// Loads the carried values from the arguments, before the first group.
    fn start(&mut self) -> Fallible<()> {
        for (number, Carried { param, recurrence, .. }) in self.carried.iter().enumerate() {
            let (kind, group) = (self.nest.graph[*param].kind, &mut self.group);
            if !matches!(recurrence, Recurrence::Induction { .. }) && self.layout.int_lanes != Kind::Int {
                return Err(obstacle::NEEDS_WIDER_LANES);
            }
            let (initial, parts) = match self.routine.argument(group, FIRST_CARRIED + number, kind) {
                Shape::Scalar(scalar) => (scalar, None),
                Shape::Vector(parts) => (parts[0], Some(parts)),
                _ => unreachable!("an argument is one or the other"),
            };
            let mut holder = Parts::from_elem(initial, 1);
            if let Recurrence::Reduction(op) = *recurrence {
                fired!("vectorization/reduction");
                holder = parts.unwrap_or_else(|| group.splat(kind, initial));
                // These must count the first value only once, so the other lanes start from the identity. The rest are
                // idempotent.
                if matches!(op, Binary::Add | Binary::Xor | Binary::Mul) {
                    let (one, identity) = (group.writer.constant(1), group.constant(kind, (op == Binary::Mul).into()));
                    let first = group.prefix(one, kind);
                    holder = group.blend(&first, kind, &holder, &identity);
                }
            }
            if !matches!(recurrence, Recurrence::Induction { .. }) {
                holder = holder.into_iter().map(|part| group.writer.variable(part)).collect();
            }
            self.holders.push(holder);
        }
        Ok(())
    }

    fn run(&mut self, count: Var) -> Fallible<()> {
        let (whole, least) = (self.layout.whole() as i64, self.layout.least() as i64);
        let has_inner_loops = self.nest.regions.len() > 1;
        // Inner loops consume fuel as they go. The rest is bounded here, by a limit on the iterations of one call.
        let cost: u32 = self.nest.nodes().filter_map(|node| self.nest.graph[node].op.cost()).sum();
        let most_groups = i64::from(self.nest.graph.max_work / cost.max(1)).max(1);
        let writer = &mut self.group.writer;
        let limit = writer.binary_with(Binary::Min, Kind::Long, count, (most_groups * 2 / whole).max(2) * whole);
        let [again, choose, finish] = [(); 3].map(|()| writer.new_label());
        let zero = writer.constant(0);
        let (last_start, paused) = (writer.variable(zero), writer.variable(zero));
        writer.open(true, Stage::Call, 2.0);
        writer.jump(choose);

        // The groups are written before `choose`, because translating them finds the stops and the access to align.
        writer.open(true, Stage::WholeGroup, 1.0);
        writer.bind(again);
        let next = self.group(self.layout.whole(), false)?;
        let writer = &mut self.group.writer;
        if !has_inner_loops {
            let last_start = writer.read(last_start);
            writer.jump_if(!Condition::less(last_start, next), again);
        }
        writer.jump(choose);
        writer.close();

        writer.open(true, Stage::LastGroup, 1.0);
        writer.bind(self.last);
        if self.layout.masks_last || self.layout.unroll > 1 {
            self.group(self.layout.least(), self.layout.masks_last)?;
        } else {
            writer.jump(self.group.give_up);
        }
        let writer = &mut self.group.writer;
        writer.close();

        writer.bind(choose);
        let done = writer.read(self.done);
        let mut lanes = writer.binary(Binary::Sub, Kind::Long, limit, done);
        writer.jump_if(!Condition::less(zero, lanes), finish);
        if has_inner_loops {
            let (fuel, low) = (writer.read(self.routine.fuel), (FUEL_FACTOR - 1) * i64::from(self.nest.graph.max_work));
            let low = writer.constant(low);
            writer.jump_if(Condition::less(fuel, low), finish);
        }
        for &stop in &self.routine.stops {
            let distance = writer.binary(Binary::Sub, Kind::Long, stop, done);
            // One unsigned comparison tests that the stop is ahead, and within these lanes.
            let before = writer.binary_with(Binary::Add, Kind::Long, distance, -1);
            lanes = writer.choose(Condition::new(Comparison::Below, Kind::Long, before, lanes), distance, lanes);
        }
        if !has_inner_loops {
            lanes = self.up_to_alignment(done, lanes);
        }
        let writer = &mut self.group.writer;
        let (end, [whole, least]) =
            (writer.binary(Binary::Add, Kind::Long, done, lanes), [whole, least].map(|it| writer.constant(it)));
        let start = writer.binary(Binary::Sub, Kind::Long, end, whole);
        writer.assign(last_start, start);
        writer.jump_if(!Condition::less(lanes, whole), again);
        if !self.layout.masks_last {
            writer.jump_if(Condition::less(lanes, least), self.group.give_up);
        }
        let lanes = writer.binary(Binary::Min, Kind::Long, lanes, least);
        writer.assign(self.last_lanes, lanes);
        writer.jump(self.last);

        writer.bind(finish);
        let one = writer.constant(1);
        let has_more = writer.choose(Condition::less(done, count), one, zero);
        writer.assign(paused, has_more);
        writer.close();
        self.finish(paused)
    }

    /// Peels for alignment: cuts a long stretch short where the chosen access gets to the start of a vector.
    fn up_to_alignment(&mut self, done: Var, lanes: Var) -> Var {
        let Some((Place { base, address, .. }, elements)) = self.routine.access_to_align else { return lanes };
        if !self.layout.masks_last || !self.layout.target.masks_accesses(elements) {
            return lanes;
        }
        let (writer, period) =
            (&mut self.group.writer, self.layout.least().min(self.layout.target.bytes() / elements.bytes()));
        fired!("vectorization/alignment");
        let start = writer.binary_with(Binary::Add, Kind::Long, base, address.offset.into());
        let start = writer.binary_with(Binary::Ushr, Kind::Long, start, elements.bytes().ilog2().into());
        let (position, zero) = (writer.binary(Binary::Add, Kind::Long, start, done), writer.constant(0));
        let missing = writer.binary(Binary::Sub, Kind::Long, zero, position);
        let missing = writer.binary_with(Binary::And, Kind::Long, missing, period as i64 - 1);
        let long = writer.constant(WORTH_ALIGNING * self.layout.least() as i64);
        let missing = writer.choose(Condition::less(lanes, long), zero, missing);
        writer.choose(Condition::new(Comparison::Eq, Kind::Long, missing, zero), lanes, missing)
    }

    /// Writes the code for one group. Returns the new count of the iterations that are done.
    fn group(&mut self, size: usize, is_masked: bool) -> Fallible<Var> {
        let group = &mut self.group;
        group.size = size;
        let first = group.writer.read(self.done);
        let count = if is_masked { group.writer.read(self.last_lanes) } else { group.writer.constant(size as i64) };
        let tail_mask = if is_masked { Some(group.prefix(count, self.routine.mask_lanes)) } else { None };
        group.active.clone_from(&tail_mask);
        let passes: &[Pass] =
            if self.nest.needs_interchange() { &[Pass::Rehearsal, Pass::Execution] } else { &[Pass::Transaction] };
        let mut translator = Translator::new(self.nest, group, &mut self.routine, [first, count]);
        for &pass in passes {
            translator = Translator::new(self.nest, translator.group, translator.routine, [first, count]);
            (translator.tail_mask, translator.pass) = (tail_mask.clone(), pass);
            translator.run_pass(self.carried, &self.holders)?;
        }
        if !self.layout.masks_last && !translator.routine.stops.is_empty() {
            return Err(obstacle::NEEDS_MASKS);
        }

        let (mut count, mut counting) = (count, translator.tail_mask.clone());
        if let Some(changes) = translator.changes(self.carried)? {
            let group = &mut *translator.group;
            if is_masked {
                fired!("vectorization/group cut short by a change");
                // The first lane with a change is the last that counts. The group's last lane is added, in case there
                // is none.
                let (bits, one) = (group.mask_bits(&changes), group.writer.constant(1));
                let others = group.writer.binary_with(Binary::Add, Kind::Long, count, -1);
                let last = group.writer.binary(Binary::Shl, Kind::Long, one, others);
                let bits = group.writer.binary(Binary::Or, Kind::Long, bits, last);
                let lane = group.writer.pure(form::Op::TrailingZeros, &[bits], Class::Scalar);
                count = group.writer.binary_with(Binary::Add, Kind::Long, lane, 1);
                counting = Some(group.prefix(count, translator.routine.mask_lanes));
            } else {
                // Only the last group's code can commit a part of its lanes, so a change makes that run the first of
                // them again.
                let least = group.writer.constant(self.layout.least() as i64);
                group.writer.assign(self.last_lanes, least);
                group.jump_on_any(&changes, true, self.last);
            }
        }

        // Nothing fails from here on.
        translator.commit_cells(counting.as_ref())?;
        for (carried, holder) in self.carried.iter().zip(&self.holders) {
            translator.carry(carried, holder, count, counting.as_ref())?;
        }
        let next = self.group.writer.binary(Binary::Add, Kind::Long, first, count);
        self.group.writer.assign(self.done, next);
        Ok(next)
    }

    fn finish(&mut self, paused: Var) -> Fallible<()> {
        let (group, mut results) = (&mut self.group, vec![(0, self.done), (1, paused)]);
        group.writer.bind(group.give_up);
        for (number, (carried, holder)) in self.carried.iter().zip(&self.holders).enumerate() {
            let kind = self.nest.graph[carried.param].kind;
            let mut parts = Parts::from_iter(holder.iter().map(|&variable| group.writer.read(variable)));
            match carried.recurrence {
                Recurrence::Induction { .. } => continue,
                Recurrence::Reduction(op) => parts = combine(group, op, kind, &parts)?,
                _ if kind.is_float() => {}
                _ => {
                    results.push((FIRST_CARRIED + number, parts[0]));
                    continue;
                }
            }
            results.push((FIRST_CARRIED + number, group.first_lane(&parts)));
        }
        give_back(&mut group.writer, &self.routine, results);
        Ok(())
    }
}

/// Ends a routine, which leaves each of these scalars in the argument with that number.
pub(super) fn give_back(writer: &mut Writer, routine: &Routine, results: Vec<(usize, Var)>) {
    let end = writer.new_label();
    for (number, result) in results {
        let place = writer.at(routine.arguments, 8 * number);
        writer.store(Kind::Long, place, result);
    }
    writer.jump(end);
    writer.bind(routine.refuse);
    let (place, none) = (writer.at(routine.arguments, 0), writer.constant(0));
    writer.store(Kind::Long, place, none);
    writer.bind(end);
    writer.effect(form::Op::Return, &[]);
}

/// A horizontal reduction: one vector whose first lane combines all lanes of the parts.
fn combine(group: &mut Group, op: Binary, kind: Kind, parts: &Parts) -> Fallible<Parts> {
    let mut total = Parts::from_slice(&parts[..1]);
    for &part in &parts[1..] {
        total = group.binary(op, kind, &total, &Parts::from_elem(part, 1))?;
    }
    // Each round combines the lanes that are this many 32-bit words apart, and halves the distance.
    let mut distance = group.width(Kind::Int) / 2;
    while 4 * distance >= kind.bytes() {
        let partners = Parts::from_elem(group.permute(total[0], |lane| lane ^ distance as u32), 1);
        total = group.binary(op, kind, &total, &partners)?;
        distance /= 2;
    }
    Ok(total)
}

impl Translator<'_> {
    /// Takes the group through the nest once, with all of its checks.
    fn run_pass(&mut self, carried: &[Carried], holders: &[Parts]) -> Fallible<()> {
        match self.pass {
            Pass::Transaction => self.open_stores()?,
            Pass::Rehearsal => self.open_extents()?,
            Pass::Execution => {}
        }
        for (carried, holder) in carried.iter().zip(holders) {
            self.take(carried, holder);
        }
        self.check_counters()?;
        self.check_ahead()?;
        self.region(&mut LoopContext::outermost(&self.nest.regions[0]))?;
        match self.pass {
            Pass::Transaction => self.check_dependences(),
            Pass::Rehearsal => self.check_extents(),
            Pass::Execution => Ok(()),
        }
    }

    /// Gives a parameter of the header its shape at the start of a group.
    fn take(&mut self, Carried { param, recurrence, .. }: &Carried, holder: &Parts) {
        let kind = self.graph[*param].kind;
        match recurrence {
            &Recurrence::Induction { step } => {
                self.shapes
                    .insert(*param, Shape::Linear { origin: holder[0], stride: self.group.writer.constant(step) });
            }
            Recurrence::Reduction(_) => {
                let totals =
                    holder[..self.group.part_count(kind)].iter().map(|&it| self.group.writer.read(it)).collect();
                self.restore(*param, true, totals);
            }
            Recurrence::Latest => {}
            Recurrence::Steady(_) => {
                let value = self.group.writer.read(holder[0]);
                self.restore(*param, false, Parts::from_elem(value, 1));
            }
            Recurrence::Ordered(chain) => {
                self.ordered.extend(chain.iter().map(|&value| (value, None)));
                if self.pass == Pass::Rehearsal {
                    return;
                }
                for step in self.nest.nodes().filter(|node| chain.contains(node)).collect::<Vec<_>>() {
                    // These stay wherever the step is skipped.
                    let identity = self.identity_terms(step);
                    self.ordered.insert(step, Some(self.group.spill(&identity)));
                }
            }
        }
    }

    /// The identity of a step of an in-order reduction. That of an addition is -0.0, since adding 0.0 would change a
    /// -0.0.
    fn identity_terms(&mut self, step: Value) -> Parts {
        let kind = self.graph[step].kind;
        let identity = match self.graph[step].op {
            Op::Binary(Binary::Add) => -0.0,
            Op::Binary(Binary::Mul) => 1.0,
            Op::Binary(Binary::And) => -1.0,
            _ => 0.0,
        };
        if kind.is_float() { self.group.real(kind, identity) } else { self.group.constant(kind, identity as i64) }
    }

    /// Puts the lanes' terms for a step in scratch memory. A lane that is not running gets the identity.
    pub(super) fn add_term(&mut self, step: Value, terms: Place) -> Fallible<()> {
        let node = &self.graph[step];
        let mut parts = self.vector(node.args[usize::from(self.ordered.contains_key(&node.args[0]))])?;
        if let Some(active) = self.predicate() {
            fired!("vectorization/conditional term of an ordered sum");
            let identity = self.identity_terms(step);
            parts = self.group.blend(&active, node.kind, &parts, &identity);
        }
        self.group.store_parts(terms, &parts);
        Ok(())
    }

    /// The lanes that change a steady value, if there are such values.
    fn changes(&mut self, carried: &[Carried]) -> Fallible<Option<Mask>> {
        let mut all: Option<Mask> = None;
        for &Carried { param, next, .. } in carried.iter().filter(|it| matches!(it.recurrence, Recurrence::Steady(_))) {
            let (old, new) = (self.vector(param)?, self.vector(next)?);
            // The bits are compared, so that a NaN equals itself and the two zeroes differ.
            let is_same = self.group.compare(Comparison::Eq, bits_of(self.graph[param].kind), &old, &new);
            let changes = self.group.among_active(&is_same, false);
            all = Some(match all {
                Some(others) => self.group.logic(form::Logic::Or, &others, &changes),
                None => changes,
            });
        }
        Ok(all)
    }

    /// Takes a parameter of the header past the first `count` lanes, which `counting` has unless they are all.
    fn carry(&mut self, carried: &Carried, holder: &Parts, count: Var, counting: Option<&Mask>) -> Fallible<()> {
        let kind = self.graph[carried.param].kind;
        match (&carried.recurrence, counting) {
            (Recurrence::Induction { .. }, _) | (Recurrence::Steady(_), None) => {}
            (Recurrence::Reduction(_), _) => {
                let mut totals = self.vector(carried.next)?;
                if let Some(counting) = counting {
                    let old = self.vector(carried.param)?;
                    totals = self.group.blend(counting, kind, &totals, &old);
                }
                self.group.assign(holder, &totals);
            }
            (Recurrence::Steady(_), Some(_)) | (Recurrence::Latest, _) => {
                let (nexts, last) =
                    (self.vector(carried.next)?, self.group.writer.binary_with(Binary::Add, Kind::Long, count, -1));
                let nexts = self.group.spill(&nexts);
                let place = self.group.element_at(nexts, last, kind);
                let value = self.group.load_one(kind, place);
                self.group.writer.assign(holder[0], value);
            }
            (Recurrence::Ordered(chain), _) => self.apply_terms(chain, holder[0], count),
        }
        Ok(())
    }

    /// Takes the steps of an in-order reduction for one lane after another.
    fn apply_terms(&mut self, chain: &HashSet<Value>, total: Var, count: Var) {
        let writer = &mut self.group.writer;
        fired!("vectorization/ordered sum");
        let (again, zero) = (writer.new_label(), writer.constant(0));
        let lanes_done = writer.variable(zero);
        writer.open_within(true, self.group.size as f32);
        writer.bind(again);
        let (lane, mut sum) = (writer.read(lanes_done), writer.read(total));
        for step in self.nest.nodes().filter(|node| chain.contains(node)) {
            let (node, terms) = (&self.graph[step], self.ordered[&step].expect("a step has terms"));
            let Op::Binary(op) = node.op else { unreachable!("a step has two operands") };
            let place = self.group.element_at(terms, lane, node.kind);
            let term = self.group.load_one(node.kind, place);
            sum = self.group.combine_one(op, node.kind, sum, term);
        }
        let writer = &mut self.group.writer;
        let next = writer.binary_with(Binary::Add, Kind::Long, lane, 1);
        writer.assign(total, sum);
        writer.assign(lanes_done, next);
        writer.jump_if(Condition::less(next, count), again);
        writer.close();
    }
}
