//! If-conversion: lays a region's items out one after the other, and says for each which lanes run it.
//!
//! An edge does not jump. It adds its lanes to its target's mask, or sets its target's flag if all lanes take it or
//! none, and it blends its arguments into the target's parameters. An item is skipped if its flag is clear, and also if
//! its mask is empty and that matters: a scalar load is safe only if some lane has passed the checks before it.
//!
//! ```text
//! if (x < 0) y = -x; else y = 2 * x;      =>      m = x < 0;  y = blend(m, -x, 2 * x)
//! while (z < 4) z = z * z;                =>      do { result = blend(m & !(z < 4), z, result);
//!                                                      m &= z < 4;  z = z * z;  } while (any(m))
//! ```
//!
//! An inner loop that all lanes leave together is an ordinary loop. One that diverges goes round until its mask is empty.
//! Lanes that have left it go on computing garbage, so what they need afterwards is captured as they leave.
//!
//! # Algorithm
//!
//! For each item, in the order that `nest` has found:
//!
//! 1. Take its lanes and its parameters from its [`Entry`], which the edges into it have filled.
//! 2. If it may be skipped or repeated, turn all that it can set into variables: its targets' entries, and the cells
//!    that it stores to. They then keep their old values where it does not run.
//! 3. If it may be skipped, jump over it when its flag is clear, or when its mask is empty.
//! 4. Translate its nodes, with its mask as the running lanes. A branch with a side exit is a guard.
//! 5. Follow its edges. Those of a varying branch both run, each with its share of the mask. Those of a uniform one are
//!    jumped over unless they are taken.
//!
//! An inner loop is an item too. Its header's parameters are variables, which its latch assigns, and its body is a
//! region.
//!
//! Before any of that, a group makes the [checks that a later lane must not get ahead of](crate::loops::Check).

use brolga_classfile::Kind;

use super::interchange::Pass;
use super::lanes::{Fallible, Mask, Parts};
use super::{Merge, Shape, Translator};
use crate::ir::{Binary, BlockId, Comparison, Edge, Op, Value};
use crate::loops::{Check, obstacle};
use crate::vector::form::{Condition, Label, Logic, Var};
use crate::vector::nest::{Item, Lanes, Region, Step};

/// A block with more nodes is skipped when no lane runs it, if that is likely.
const WORTH_SKIPPING: usize = 8;
/// How many times the usual number of iterations a divergent loop is expected to make, for its slowest lane.
const DIVERGENCE: f32 = 1.6;

/// What the edges so far have brought to an item.
#[derive(Default)]
pub struct Entry {
    flag: Merge,
    mask: Merge,
    params: Vec<Merge>,
}

/// Which lanes run an item: those of the mask, or none if the flag is zero.
#[derive(Clone)]
struct Activity {
    flag: Option<Var>,
    mask: Option<Mask>,
    may_be_empty: bool,
}

/// How an inner loop holds one of its parameters.
pub enum Variable {
    Plain(Parts),
    /// It starts linear, and each iteration adds this uniform value.
    Linear {
        origin: Var,
        stride: Var,
        step: Value,
    },
}

/// A loop whose body is being translated.
pub struct LoopContext<'a> {
    pub region: &'a Region<'a>,
    /// For an inner loop: its start and its end.
    pub labels: Option<[Label; 2]>,
    pub variables: Vec<Variable>,
    /// For a divergent loop: its values that are used after it, as each lane left them.
    captured: Vec<(Value, Merge)>,
}

impl<'a> LoopContext<'a> {
    pub fn outermost(region: &'a Region<'a>) -> LoopContext<'a> {
        LoopContext { region, labels: None, variables: Vec::new(), captured: Vec::new() }
    }
}

impl<'a> Translator<'a> {
    /// Translates one iteration, for the lanes that are running.
    pub(super) fn region(&mut self, context: &mut LoopContext<'a>) -> Fallible<()> {
        let (region, mut activities) = (context.region, Vec::<Activity>::new());
        let start = Activity { flag: None, mask: self.group.active.clone(), may_be_empty: false };
        for (index, step) in region.steps.iter().enumerate() {
            let block = self.nest.first_block(step.item);
            let activity = if index == 0 { start.clone() } else { self.enter(step, &activities) };
            let share = (self.graph[block].frequency / self.graph[region.found.header].frequency).min(1.0);
            let chance = if activity.may_be_empty { (share * self.group.size as f32).min(1.0) } else { share };
            let tests_mask = activity.may_be_empty && self.needs_a_lane(step.item, chance);
            let tested_mask = if tests_mask { activity.mask.as_ref() } else { None };
            let may_skip = activity.flag.is_some() || tested_mask.is_some();
            if may_skip || matches!(step.item, Item::Loop(_)) {
                self.open_cells(step.item)?;
            }
            if may_skip || self.has_skippable_edges(step.item) {
                self.open_targets(step.item, region)?;
            }
            let skip = self.group.writer.new_label();
            if may_skip {
                self.group.writer.open_within(false, chance);
                if let Some(flag) = activity.flag {
                    fired!("vectorization/item skipped by its flag");
                    let zero = self.group.writer.constant(0);
                    self.group.writer.jump_if(Condition::new(Comparison::Eq, Kind::Int, flag, zero), skip);
                }
                if let Some(mask) = tested_mask {
                    fired!("vectorization/item skipped by its mask");
                    self.group.jump_on_any(mask, false, skip);
                }
            }
            self.group.active.clone_from(&activity.mask);
            match step.item {
                Item::Block(block) => self.block(block, context)?,
                Item::Loop(inner) => self.inner_loop(&self.nest.regions[inner])?,
            }
            if may_skip {
                self.group.writer.bind(skip);
                self.group.writer.close();
            }
            activities.push(activity);
        }
        self.group.active = start.mask;
        Ok(())
    }

    /// Gives the group up, before any load, if an induction takes one of its lanes out of the loop.
    ///
    /// The test that ends a loop bounds its counter, so an access may have lost its own check. But the lanes after the
    /// one that leaves would make that access before the group came to the test.
    pub(super) fn check_counters(&mut self) -> Fallible<()> {
        let (nest, latch) = (self.nest, self.nest.regions[0].latch().0);
        for step in &nest.regions[0].steps {
            let Item::Block(id) = step.item else { continue };
            let is_counted = id == latch && self.routine.counter.is_some();
            if is_counted || nest.edges(id).count() > 1 || !nest.cfg.dominates(id, latch) {
                continue;
            }
            if let Some(test) = self.graph[id].operand {
                self.check_counter(test, nest.contains(self.graph[id].edges[0].target))?;
            }
        }
        Ok(())
    }

    /// Makes the other checks that a later lane must not get ahead of, before any load.
    pub(super) fn check_ahead(&mut self) -> Fallible<()> {
        let (nest, graph, latch) = (self.nest, self.graph, self.nest.regions[0].latch().0);
        let is_raw_load = |op: Op| matches!(op, Op::Load(access) if access.is_raw());
        // If memory has been freed, the loop would have read on but for that.
        let tests_liveness = |check: &Check| {
            graph[check.condition].args.iter().any(|&it| graph[it].op.access().is_some_and(|it| it.awaits_safepoints()))
        };
        let mut checks = nest.checks_after(is_raw_load);
        checks.retain(|check| !tests_liveness(check));
        let may_fault = |op: Op| !op.is_speculable() && !matches!(op, Op::LoopEntry | Op::Guard(_) | Op::Store(_));
        for check in nest.checks_for_the_next(may_fault) {
            if Some(check.condition) != graph[latch].operand {
                checks.push(check);
            }
        }
        // `check_counters` has seen to the latch's own test, unless that is unsigned.
        if let Some(condition) = graph[latch].operand
            && graph[condition].op == Op::Compare(Comparison::Below)
            && nest.is_known_at_start(condition)
        {
            let expected = nest.contains(graph[latch].edges[0].target);
            checks.push(Check { block: latch, condition, expected });
        }
        for Check { block, condition, expected } in checks {
            if self.routine.counter.is_some() && Some(condition) == graph[latch].operand {
                continue;
            }
            // It can be made early only if it needs no load, and every iteration makes it.
            if !nest.is_known_at_start(condition) || !nest.cfg.dominates(block, latch) {
                return Err(obstacle::LATE_EXIT);
            }
            fired!("vectorization/check made before the loads");
            self.compute_early(condition)?;
            self.guard(condition, expected)?;
            self.settled.insert((condition, expected));
        }
        Ok(())
    }

    fn compute_early(&mut self, value: Value) -> Fallible<()> {
        if self.shapes.contains_key(&value) || self.nest.outermost().is_invariant(self.graph, value) {
            return Ok(());
        }
        for &operand in &self.graph[value].args {
            self.compute_early(operand)?;
        }
        self.node(value)
    }

    /// An operand that is not known yet is taken at the end of its range that passes the test most easily.
    fn check_counter(&mut self, test: Value, expected: bool) -> Fallible<()> {
        let Some(operands) = self.graph.operands::<2>(test, Op::Compare(Comparison::Lt)) else { return Ok(()) };
        let (kind, shapes) = (self.graph[operands[0]].kind, operands.map(|operand| self.preview(operand)));
        if !shapes.iter().any(|shape| matches!(shape, Some(Shape::Linear { .. }))) {
            return Ok(());
        }
        fired!("vectorization/counter checked before the loads");
        if self.guard_at_ends(test, expected) {
            return Ok(());
        }
        let mut sides = Vec::new();
        for ((operand, shape), is_lesser) in operands.into_iter().zip(shapes).zip([expected, !expected]) {
            let range = self.graph[operand].stamp;
            let easiest = self.group.writer.constant(if is_lesser { range.min } else { range.max });
            sides.push(self.vector_of(&shape.unwrap_or(Shape::Scalar(easiest)), kind)?);
        }
        let holds = self.group.compare(Comparison::Lt, kind, &sides[0], &sides[1]);
        self.group.require(&holds, expected);
        Ok(())
    }

    /// Gives an item's parameters what its edges have brought.
    fn enter(&mut self, step: &Step, earlier: &[Activity]) -> Activity {
        let block = self.nest.first_block(step.item);
        let entry = self.entries.remove(&block).unwrap_or_default();
        for (&param, merge) in self.graph[block].params.iter().zip(&entry.params) {
            if let Some(parts) = merge.get(self.group) {
                self.restore(param, self.nest.is_varying(param), parts);
            }
        }
        match step.lanes {
            Lanes::SameAs(other) => earlier[other].clone(),
            Lanes::AllOrNoneOf(other) => {
                Activity { flag: entry.flag.get(self.group).map(|flag| flag[0]), ..earlier[other].clone() }
            }
            Lanes::Own => Activity { flag: None, mask: self.mask_in(&entry.mask), may_be_empty: true },
        }
    }

    pub(super) fn mask_in(&mut self, merge: &Merge) -> Option<Mask> {
        merge.get(self.group).map(|parts| Mask { lanes: self.routine.mask_lanes, parts })
    }

    /// Adds the running lanes to a mask.
    pub(super) fn add_active(&mut self, merge: &mut Merge) {
        let lanes = self.routine.mask_lanes;
        let active = self.group.active.clone().unwrap_or_else(|| self.group.full_mask(true, lanes));
        let parts = match self.mask_in(merge) {
            Some(old) => self.group.logic(Logic::Or, &old, &active).parts,
            None => self.group.mask_for(&active, lanes),
        };
        merge.set(self.group, parts);
    }

    pub(super) fn open_mask(&mut self, merge: &mut Merge) {
        let none = self.group.full_mask(false, self.routine.mask_lanes);
        merge.open(self.group, none.parts);
    }

    /// Whether the item must not run with an empty mask, or had better not. `chance` is that of some lane running it.
    fn needs_a_lane(&self, item: Item, chance: f32) -> bool {
        let Item::Block(id) = item else { return true };
        let (graph, block) = (self.graph, &self.graph[id]);
        let is_scalar_check = |&node: &Value| {
            let may_fail = matches!(graph[node].op, Op::Load(_) | Op::Length | Op::ClassOf | Op::Guard(_));
            may_fail && !self.nest.is_varying(node)
        };
        let has_side_exit = self.nest.edges(id).count() < block.edges.len();
        let has_store = block.nodes.iter().any(|&node| matches!(graph[node].op, Op::Store(_)));
        block.nodes.iter().any(is_scalar_check)
            || has_side_exit && block.operand.is_some_and(|tested| !self.nest.is_varying_in(id, tested))
            || !has_store && block.nodes.len() > WORTH_SKIPPING && chance < 1.0
    }

    /// Whether the item's edges are in code that may be skipped or repeated.
    fn has_skippable_edges(&self, item: Item) -> bool {
        let Item::Block(id) = item else { return true };
        self.nest.edges(id).count() > 1 && self.graph[id].operand.is_some_and(|it| !self.nest.is_varying_in(id, it))
    }

    /// The step for a block that is not a loop's header.
    fn step_at(&self, block: BlockId) -> Option<&'a Step> {
        let mut steps = self.nest.regions.iter().flat_map(|region| &region.steps[1..]);
        steps.find(|step| step.item == Item::Block(block))
    }

    /// Turns what the item's edges set into variables.
    fn open_targets(&mut self, item: Item, region: &Region) -> Fallible<()> {
        for edge in self.nest.edges_from(item) {
            let mut entry = self.entries.remove(&edge.target).unwrap_or_default();
            if let Some(step) = self.step_at(edge.target) {
                let params = &self.graph[edge.target].params;
                entry.params.resize(params.len(), Merge::default());
                for (&param, merge) in params.iter().zip(&mut entry.params) {
                    if !self.ordered.contains_key(&param) {
                        let blank = self.blank(self.graph[param].kind, self.nest.is_varying(param))?;
                        merge.open(self.group, blank);
                    }
                }
                let clear = self.blank(Kind::Int, false)?;
                match step.lanes {
                    Lanes::SameAs(_) => {}
                    Lanes::AllOrNoneOf(_) => entry.flag.open(self.group, clear),
                    Lanes::Own => self.open_mask(&mut entry.mask),
                }
            } else if edge.target == region.found.header && region.is_divergent {
                self.open_mask(&mut entry.mask);
            }
            self.entries.insert(edge.target, entry);
        }
        Ok(())
    }

    fn block(&mut self, id: BlockId, context: &mut LoopContext<'a>) -> Fallible<()> {
        let block = &self.graph[id];
        self.block = id;
        for &node in &block.nodes {
            self.node(node)?;
        }
        let is_latch = id == context.region.latch().0;
        if is_latch && context.labels.is_none() && self.routine.counter.is_some() {
            // No group goes beyond the count.
            return Ok(());
        }
        let edges = Vec::from_iter(block.edges.iter().enumerate().filter(|(_, edge)| self.nest.contains(edge.target)));
        // The other edge is a side exit.
        if let (Some(condition), &[(index, _)]) = (block.operand, &edges[..]) {
            fired!("vectorization/escape");
            self.guard(condition, index == 0)?;
        }
        if is_latch && context.labels.is_some() {
            self.take_back_edge(context)?;
            self.consume_fuel(context.region, 1);
        }
        let (Some(condition), [_, _]) = (block.operand, &edges[..]) else { return self.follow(edges[0].1, context) };
        if !self.is_uniform(condition) {
            fired!("vectorization/varying branch");
            let (holds, active) = (self.mask(condition)?, self.group.active.clone());
            for (index, edge) in edges {
                self.group.active = Some(self.group.among_active(&holds, index == 0));
                self.follow(edge, context)?;
                self.group.active.clone_from(&active);
            }
        } else if let Some([again, _]) = context.labels
            && is_latch
            && !context.region.is_divergent
        {
            fired!("vectorization/uniform latch");
            let back = context.region.latch().1;
            self.jump_if(condition, back == 0, again);
            self.group.writer.open_within(false, block.edges[1 - back].probability);
            self.arrive(&block.edges[1 - back])?;
            self.group.writer.close();
        } else {
            for (index, edge) in edges {
                fired!("vectorization/uniform branch");
                let other = self.group.writer.new_label();
                self.group.writer.open_within(false, edge.probability);
                self.jump_if(condition, index != 0, other);
                self.follow(edge, context)?;
                self.group.writer.bind(other);
                self.group.writer.close();
            }
        }
        Ok(())
    }

    /// Sends the running lanes along an edge of the current block.
    fn follow(&mut self, edge: &Edge, context: &mut LoopContext<'a>) -> Fallible<()> {
        let Region { found, is_divergent, .. } = *context.region;
        let Some([again, end]) = context.labels else { return self.arrive(edge) };
        if edge.target == found.header && is_divergent {
            let mut entry = self.entries.remove(&edge.target).unwrap_or_default();
            self.add_active(&mut entry.mask);
            self.entries.insert(edge.target, entry);
            return Ok(());
        }
        if edge.target == found.header {
            self.group.writer.jump(again);
            return Ok(());
        }
        self.arrive(edge)?;
        if !found.contains(edge.target) {
            for (value, merge) in &mut context.captured {
                // No other value can be used after this exit.
                if self.nest.cfg.dominates(self.graph[*value].block, self.block) {
                    fired!("vectorization/value captured from a divergent loop");
                    let (new, kind) = (self.vector(*value)?, self.graph[*value].kind);
                    self.set_active_lanes(merge, kind, new)?;
                }
            }
            if !is_divergent {
                fired!("vectorization/break from a uniform loop");
                self.group.writer.jump(end);
            }
        }
        Ok(())
    }

    /// Changes the running lanes of a value, and no others.
    pub(super) fn set_active_lanes(&mut self, merge: &mut Merge, kind: Kind, mut new: Parts) -> Fallible<()> {
        if let Some(active) = self.predicate()
            && let Some(old) = merge.get(self.group)
        {
            new = self.group.blend(&active, self.lanes(kind)?, &new, &old);
        }
        merge.set(self.group, new);
        Ok(())
    }

    /// Adds an edge's lanes and arguments to its target's entry. A loop takes its own from its preheader.
    pub(super) fn arrive(&mut self, edge: &Edge) -> Fallible<()> {
        let Some(step) = self.step_at(edge.target) else { return Ok(()) };
        let (mut entry, params) =
            (self.entries.remove(&edge.target).unwrap_or_default(), &self.graph[edge.target].params);
        match step.lanes {
            Lanes::SameAs(_) => {}
            Lanes::AllOrNoneOf(_) => {
                let set = self.group.writer.constant(1);
                entry.flag.set(self.group, Parts::from_elem(set, 1));
            }
            Lanes::Own => self.add_active(&mut entry.mask),
        }
        entry.params.resize(params.len(), Merge::default());
        for ((&param, &arg), merge) in params.iter().zip(&edge.args).zip(&mut entry.params) {
            if self.ordered.contains_key(&param) {
                continue;
            }
            if self.is_nearly_consecutive(arg) {
                self.nearly_consecutive.insert(param);
            }
            let new = self.stored(arg, self.nest.is_varying(param))?;
            if step.is_divergent_join {
                self.set_active_lanes(merge, self.graph[param].kind, new)?;
            } else {
                merge.set(self.group, new);
            }
        }
        self.entries.insert(edge.target, entry);
        Ok(())
    }

    fn inner_loop(&mut self, region: &'a Region<'a>) -> Fallible<()> {
        let (found, labels) = (region.found, [(); 2].map(|()| self.group.writer.new_label()));
        if region.steps.iter().any(|step| matches!(step.item, Item::Loop(_))) {
            fired!("vectorization/loop within an inner loop");
        }
        let preheader = &self.graph[found.entries[0].0];
        self.block = found.entries[0].0;
        let mut context = LoopContext { labels: Some(labels), ..LoopContext::outermost(region) };
        for position in 0..self.graph[found.header].params.len() {
            context.variables.push(self.loop_variable(region, position, preheader.edges[0].args[position])?);
        }
        self.preload_cells(found)?;
        let trips = self.graph[found.header].frequency / preheader.frequency;
        if region.is_divergent {
            fired!("vectorization/divergent loop");
            self.divergent_loop(&mut context, labels[0], trips * DIVERGENCE)?;
        } else if !self.transposed_loop(&context, trips)? {
            self.group.writer.open_within(true, trips);
            self.group.writer.bind(labels[0]);
            self.start_iteration(&context);
            self.region(&mut context)?;
            self.group.writer.bind(labels[1]);
            self.group.writer.close();
        }
        self.release_cells(found);
        Ok(())
    }

    fn divergent_loop(&mut self, context: &mut LoopContext<'a>, again: Label, trips: f32) -> Fallible<()> {
        let found = context.region.found;
        for value in self.nest.results_of(found) {
            let (mut merge, blank) = (Merge::default(), self.blank(self.graph[value].kind, true)?);
            merge.open(self.group, blank);
            context.captured.push((value, merge));
        }
        let mut running = Merge::default();
        self.add_active(&mut running);
        self.open_mask(&mut running);

        self.group.writer.open_within(true, trips);
        self.group.writer.bind(again);
        self.group.active = self.mask_in(&running);
        self.start_iteration(context);
        // The header's entry collects the lanes that take the back edge, which are those of the next iteration.
        self.entries.remove(&found.header);
        self.region(context)?;
        let back = self.entries.remove(&found.header).unwrap_or_default();
        let remaining = self.mask_in(&back.mask).expect("the latch has been translated");
        running.set(self.group, remaining.parts.clone());
        self.group.jump_on_any(&remaining, true, again);
        self.group.writer.close();

        for (value, merge) in &context.captured {
            let parts = merge.get(self.group).expect("it has been opened");
            self.restore(*value, true, parts);
        }
        Ok(())
    }

    fn loop_variable(&mut self, region: &Region, position: usize, initial: Value) -> Fallible<Variable> {
        let ((latch, back), param) = (region.latch(), self.graph[region.found.header].params[position]);
        if let Shape::Linear { origin, stride } = self.shape(initial)
            && let Some([base, step]) =
                self.graph.operands(self.graph[latch].edges[back].args[position], Op::Binary(Binary::Add))
            && base == param
            && !self.nest.is_varying_in(latch, step)
        {
            fired!("vectorization/linear variable of an inner loop");
            return Ok(Variable::Linear { origin: self.group.writer.variable(origin), stride, step });
        }
        let parts = self.stored(initial, self.nest.is_varying(param))?;
        Ok(Variable::Plain(parts.into_iter().map(|part| self.group.writer.variable(part)).collect()))
    }

    /// Gives an inner header's parameters what their variables hold.
    pub(super) fn start_iteration(&mut self, context: &LoopContext) {
        for (&param, variable) in self.graph[context.region.found.header].params.iter().zip(&context.variables) {
            match *variable {
                Variable::Plain(ref variables) => {
                    let parts = variables.iter().map(|&it| self.group.writer.read(it)).collect();
                    self.restore(param, self.nest.is_varying(param), parts);
                }
                Variable::Linear { origin, stride, .. } => {
                    self.shapes.insert(param, Shape::Linear { origin: self.group.writer.read(origin), stride });
                }
            }
        }
    }

    /// Gives an inner loop's variables what the back edge passes, in every lane. Those that leave have their own copies.
    pub(super) fn take_back_edge(&mut self, context: &LoopContext) -> Fallible<()> {
        let ((latch, back), params) = (context.region.latch(), &self.graph[context.region.found.header].params);
        for ((&param, &next), variable) in
            params.iter().zip(&self.graph[latch].edges[back].args).zip(&context.variables)
        {
            match *variable {
                Variable::Plain(ref variables) => {
                    let parts = self.stored(next, self.nest.is_varying(param))?;
                    self.group.assign(variables, &parts);
                }
                Variable::Linear { origin, step, .. } => {
                    let (old, step) = (self.group.writer.read(origin), self.scalar(step));
                    let new = self.group.writer.binary(Binary::Add, self.graph[param].kind, old, step);
                    self.group.writer.assign(origin, new);
                }
            }
        }
        Ok(())
    }

    /// Counts so many iterations of an inner loop, and gives up a group that has taken too long.
    pub(super) fn consume_fuel(&mut self, region: &Region, iterations: usize) {
        // The rehearsal has counted them, and a group that has begun to store cannot be given up.
        if self.pass == Pass::Execution {
            return;
        }
        let own_blocks =
            region.steps.iter().filter_map(|step| if let Item::Block(id) = step.item { Some(id) } else { None });
        let nodes = own_blocks.flat_map(|id| &self.graph[id].nodes);
        let cost: u32 = nodes.filter_map(|&node| self.graph[node].op.cost()).sum();
        let work = i64::from(cost) * (iterations * self.group.part_count(Kind::Long)) as i64;
        let (writer, fuel) = (&mut self.group.writer, self.routine.fuel);
        let (old, zero) = (writer.read(fuel), writer.constant(0));
        let left = writer.binary_with(Binary::Sub, Kind::Long, old, work);
        writer.assign(fuel, left);
        writer.jump_if(Condition::less(left, zero), self.group.give_up);
    }
}
