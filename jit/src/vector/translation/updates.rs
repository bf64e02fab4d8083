//! Stores whose lanes may have one address, as in `total[0] += x`, `atom.force -= f` or `histogram[bin]++`.
//!
//! Such a store is an *update* if the loop loads from there only to apply one operation and store the result, or does
//! not load at all. The lanes then compute only its terms and its addresses. When the group can no longer fail, a scalar
//! loop applies the updates for one lane after another, each lane's in their own order:
//!
//! ```text
//! bin = (int) (x * scale);          bins = int(x * scale);  terms = w * x;       for all lanes at once
//! histogram[bin] += w * x;    =>    for each lane: histogram[bins[lane]] += terms[lane];
//! ```
//!
//! That is the ordinary loop's order, so these updates may alias each other as they like. One address that all lanes
//! share is held in a register meanwhile, so that one has to be apart from the others.
//!
//! 1. [`Update::all_of`] recognises them, and *absorbs* each one's load and operation, which the lanes then leave out.
//! 2. Where the store is, the lanes' terms and addresses go to scratch memory, and its block notes which lanes have run
//!    it.
//! 3. [`Translator::commit_updates`] loads the shared addresses, goes through the lanes, and stores those addresses
//!    back.
//!
//! A store in an inner loop is never an update, since a lane has room for only one term of each.

use brolga_classfile::Kind;

use super::Translator;
use super::lanes::{Fallible, Group, Mask, Parts, bits_of};
use super::memory::Site;
use crate::ir::{Binary, BlockId, Comparison, Op, Value};
use crate::vector::form::{Condition, Place, Var};
use crate::vector::nest::Nest;

cases!("update", ["of one place", "of many places"]);

pub struct Update {
    pub store: Value,
    site: Site,
    /// What combines the old value with the term, unless the term replaces it.
    op: Option<Binary>,
    term: Value,
    /// The load and the operation, which the lanes leave out.
    absorbed: Vec<Value>,
    /// Where the lanes' terms have been put, and their addresses if those differ.
    terms: Option<Place>,
    addresses: Option<Place>,
}

impl Update {
    /// The site's stores as updates, if they all are such, and nothing else needs what it holds.
    pub fn all_of(nest: &Nest, site: Site, stores: &[Value]) -> Option<Vec<Update>> {
        let updates = Vec::from_iter(stores.iter().map(|&store| Update::of(nest, site, store)));
        let absorbed = Vec::from_iter(updates.iter().flat_map(|update| &update.absorbed).copied());
        let is_wanted_as_cell = |node: Value| {
            let Some(other) = Site::of(nest, node) else { return false };
            if absorbed.contains(&node) || stores.contains(&node) {
                return false;
            }
            // Only a cell has its lanes' objects checked to differ, which allows other accesses to them.
            other == site || other.object == site.object && nest.is_varying(site.object) && other.may_alias(&site)
        };
        if site.is_raw() || stores.iter().any(|&it| nest.is_in_inner_loop(it)) || nest.nodes().any(is_wanted_as_cell) {
            return None;
        }
        // No absorbed value has a shape, so each of its uses has to be one that an update stands for. An update with an
        // operation stands for two: that of the old value by the operation, and that of the result by the store.
        let uses = nest.blocks.iter().flat_map(|&block| nest.uses_in(block));
        let steps = updates.iter().filter(|update| update.op.is_some()).count();
        if uses.filter(|used| absorbed.contains(used)).count() != 2 * steps {
            return None;
        }
        Some(updates)
    }

    fn of(nest: &Nest, site: Site, store: Value) -> Update {
        use Binary::*;
        let graph = nest.graph;
        let stored = graph[store].args[site.access.address_operands()];
        let mut update =
            Update { store, site, op: None, term: stored, absorbed: Vec::new(), terms: None, addresses: None };
        let Op::Binary(op @ (Add | Sub | Mul | And | Or | Xor | Min | Max)) = graph[stored].op else { return update };
        let contents = contents_before(nest, site, store);
        let (old, term) = match graph[stored].args[..] {
            [old, term] if contents.contains(&old) => (old, term),
            [term, old] if contents.contains(&old) && op != Sub => (old, term),
            _ => return update,
        };
        if graph[stored].block == graph[store].block && site.access.kind == graph[stored].kind {
            (update.op, update.term, update.absorbed) = (Some(op), term, vec![old, stored]);
        }
        update
    }

    pub fn absorbs(&self, value: Value) -> bool {
        self.absorbed.contains(&value)
    }
}

/// The values of a store's own block that are what its site holds just before it: the loads since the last store that may
/// have gone there, and the result of that store if it is an update's.
fn contents_before(nest: &Nest, site: Site, store: Value) -> Vec<Value> {
    let (graph, mut contents) = (nest.graph, Vec::new());
    for &node in graph[graph[store].block].nodes.iter().rev().skip_while(|&&node| node != store).skip(1) {
        let Some(other) = Site::of(nest, node).filter(|other| other.may_alias(&site)) else { continue };
        if matches!(graph[node].op, Op::Store(_)) {
            if other == site {
                contents.extend(Update::of(nest, site, node).absorbed.last());
            }
            break;
        }
        if other == site {
            contents.push(node);
        }
    }
    contents
}

impl Translator<'_> {
    /// Comes at a group's start. Gives each block that has updates a variable, with a bit for each lane that has run it.
    pub(super) fn open_updates(&mut self) {
        let order = Vec::from_iter(self.nest.nodes());
        self.updates.sort_by_key(|update| order.iter().position(|&node| node == update.store));
        for update in &self.updates {
            let block = self.graph[update.store].block;
            if self.updating.last().is_none_or(|&(last, _)| last != block) {
                let none = self.group.writer.constant(0);
                self.updating.push((block, self.group.writer.variable(none)));
            }
        }
    }

    /// Keeps what the running lanes are going to need for the update with this number.
    pub(super) fn defer_update(&mut self, number: usize) -> Fallible<()> {
        self.need_whole_ints()?;
        let Update { site, term, .. } = self.updates[number];
        let terms = self.vector(term)?;
        self.updates[number].terms = Some(self.group.spill(&terms));
        if !site.is_uniform(self.nest) {
            let (object, index) = (self.shape(site.object), self.index_shape(site.index));
            let addresses = self.addresses(&object, &index, site.access.kind)?;
            self.updates[number].addresses = Some(self.group.spill(&addresses));
        }
        let running = match self.group.active.clone() {
            Some(active) => self.group.mask_bits(&active),
            None => self.group.writer.constant((u64::MAX >> (64 - self.group.size)) as i64),
        };
        let &(_, lanes) = self.updating.iter().find(|(block, _)| *block == self.block).expect("it has been opened");
        self.group.writer.assign(lanes, running);
        Ok(())
    }

    /// Applies the updates of the lanes that count.
    pub(super) fn commit_updates(&mut self, counting: Option<&Mask>) {
        let (updates, graph) = (std::mem::take(&mut self.updates), self.graph);
        if updates.is_empty() {
            return;
        }
        let counting = counting.map(|counting| self.group.mask_bits(counting));
        let mut blocks = std::mem::take(&mut self.updating);
        for (_, lanes) in &mut blocks {
            let running = self.group.writer.read(*lanes);
            *lanes = match counting {
                Some(counting) => self.group.writer.binary(Binary::And, Kind::Long, running, counting),
                None => running,
            };
        }

        let mut totals: Vec<Total> = Vec::new();
        for &Update { site, addresses, .. } in &updates {
            if addresses.is_none() && !totals.iter().any(|total| total.site == site) {
                let is_its =
                    |block: BlockId| updates.iter().any(|it| it.site == site && graph[it.store].block == block);
                let lanes = self.union(blocks.iter().filter(|(block, _)| is_its(*block)).map(|&(_, lanes)| lanes));
                totals.push(self.load_total(site, lanes));
            }
        }

        let header = graph[self.nest.found.header].frequency;
        let share: f32 = blocks.iter().map(|&(block, _)| graph[block].frequency / header).sum();
        let all = self.union(blocks.iter().map(|&(_, lanes)| lanes));
        self.group.for_each_lane(all, share.min(1.0) * self.group.size as f32, |group, lane| {
            for &(block, lanes) in &blocks {
                let skip = group.writer.new_label();
                group.writer.open_within(false, 1.0);
                if blocks.len() > 1 {
                    fired!("vectorization/updates in several blocks");
                    let (shifted, zero) =
                        (group.writer.binary(Binary::Ushr, Kind::Long, lanes, lane), group.writer.constant(0));
                    let bit = group.writer.binary_with(Binary::And, Kind::Long, shifted, 1);
                    group.writer.jump_if(Condition::new(Comparison::Eq, Kind::Long, bit, zero), skip);
                }
                for update in updates.iter().filter(|update| graph[update.store].block == block) {
                    group.apply_update(update, lane, totals.iter().find(|total| total.site == update.site));
                }
                group.writer.bind(skip);
                group.writer.close();
            }
        });

        for Total { site, place, lanes, variable } in totals {
            self.group.if_any(lanes, |group| {
                let total = group.writer.read(variable);
                group.store_one(site.access.kind, place, total);
            });
        }
    }

    fn union(&mut self, sets: impl Iterator<Item = Var>) -> Var {
        sets.reduce(|a, b| self.group.writer.binary(Binary::Or, Kind::Long, a, b)).expect("there is an update")
    }

    /// Its address has been checked only if one of these lanes has updated it.
    fn load_total(&mut self, site: Site, lanes: Var) -> Total {
        let (kind, object, index) = (site.access.kind, self.shape(site.object), self.index_shape(site.index));
        let place = self.uniform_place(&object, &index, site.offset(), kind).expect("the site is uniform");
        let zero = if kind.is_float() { self.group.constant(kind, 0)[0] } else { self.group.writer.constant(0) };
        let variable = self.group.writer.variable(zero);
        self.group.if_any(lanes, |group| {
            let old = group.load_one(kind, place);
            group.writer.assign(variable, old);
        });
        Total { site, place, lanes, variable }
    }
}

/// An address that all lanes share, while it is in a register.
struct Total {
    site: Site,
    place: Place,
    /// A bit for each lane that updates it.
    lanes: Var,
    variable: Var,
}

impl Group {
    fn apply_update(&mut self, update: &Update, lane: Var, total: Option<&Total>) {
        let (elements, kind) = (update.site.access.kind, update.site.access.kind.widened());
        let term = self.element_at(update.terms.expect("its store has been translated"), lane, kind);
        let term = self.load_one(kind, term);
        let combine = |this: &mut Self, old: Var| match update.op {
            Some(op) => this.combine_one(op, kind, old, term),
            None => term,
        };
        if let Some(total) = total {
            fired!("update", "of one place");
            let old = self.writer.read(total.variable);
            let new = combine(self, old);
            return self.writer.assign(total.variable, new);
        }
        fired!("update", "of many places");
        let address = self.element_at(update.addresses.expect("it has no total"), lane, Kind::Long);
        let address = self.writer.load(Kind::Long, address);
        let place = self.writer.at(address, update.site.offset());
        let old = self.load_one(elements, place);
        let new = combine(self, old);
        self.store_one(elements, place, new);
    }

    fn if_any(&mut self, lanes: Var, body: impl FnOnce(&mut Self)) {
        let (skip, none) = (self.writer.new_label(), self.writer.constant(0));
        self.writer.open_within(false, 1.0);
        self.writer.jump_if(Condition::new(Comparison::Eq, Kind::Long, lanes, none), skip);
        body(self);
        self.writer.bind(skip);
        self.writer.close();
    }

    /// One number. It is a scalar if it is an integer, and otherwise fills a vector.
    pub fn load_one(&mut self, kind: Kind, place: Place) -> Var {
        if kind.is_float() { self.load_splat(kind, place) } else { self.writer.load(kind, place) }
    }

    /// Java's operation on two such numbers.
    pub fn combine_one(&mut self, op: Binary, kind: Kind, a: Var, b: Var) -> Var {
        if !kind.is_float() {
            return self.writer.binary(op, kind, a, b);
        }
        let [a, b] = [a, b].map(|operand| Parts::from_elem(operand, 1));
        self.binary(op, kind, &a, &b).expect("every target has floating-point arithmetic")[0]
    }

    fn store_one(&mut self, kind: Kind, place: Place, number: Var) {
        let bits = if kind.is_float() { self.first_lane(&Parts::from_elem(number, 1)) } else { number };
        self.writer.store(bits_of(kind), place, bits);
    }
}
