//! A group's loads, and its *store buffer*, which holds its stores back until nothing can fail any more.
//!
//! The buffer has a *cell* for each address that the nest stores to: registers that hold each lane's latest value, and
//! a mask of the lanes that have stored. Two accesses have one address if their operands are the same values of the
//! graph. A load from such an address is forwarded from the cell. So `c[i][j] += …` in an inner loop becomes a sum in a
//! register, which is scalar promotion:
//!
//! ```text
//! for (j …)                                 cell = c[j .. j + 3];                    // preloaded before the inner loop
//!     for (k …) c[j] += x[k];       =>      for (k …) cell += x[k];
//!                                           … the rest of the group, and its checks
//!                                           c[j .. j + 3] = cell;                    // committed
//! ```
//!
//! 1. At the group's start, make the cells. Those whose lanes may have one address become [updates](super::updates) if
//!    they can.
//! 2. A store blends its running lanes into its cell's value, and adds them to its mask.
//! 3. A load takes the lanes that have stored from the cell, and the others from memory. `dependences` makes sure that
//!    no load by other operands needed what is held back.
//! 4. At the group's end, write each cell under its mask. No element is written that the loop would not have written.
//!
//! The shapes of the object and the index decide how memory is accessed:
//!
//! | Object | Index | Access |
//! |---|---|---|
//! | uniform | uniform | one load, for all lanes |
//! | uniform | linear, with stride 1 or -1 | consecutive elements, which are reversed for -1 |
//! | uniform | likely to be consecutive | a load that tests for that, and otherwise gathers |
//! | any other | | a gather or a scatter |

use brolga_classfile::Kind;
use brolga_runtime::barriers;
use brolga_runtime::heap::object::{ELEMENTS_OFFSET, LENGTH_OFFSET};

use super::interchange::Pass;
use super::lanes::{Fallible, Mask, Parts, bits_of};
use super::updates::Update;
use super::{Merge, Shape, Translator};
use crate::ir::{Access, Binary, Comparison, Location, Loop, Op, Unary, Value};
use crate::loops::obstacle;
use crate::vector::form::{self, Address, Class, Logic, Place, Var};
use crate::vector::nest::{Item, Nest};

const MAX_CELLS: usize = 12;
/// A larger index is not looked into.
pub const MAX_INDEX_DEPTH: u32 = 10;
/// The share of groups in which an index that is nearly consecutive is expected to be so.
const AWAY_FROM_EDGES: f32 = 0.9;

/// An access, by its operands.
#[derive(Clone, Copy, PartialEq)]
pub struct Site {
    pub access: Access,
    pub object: Value,
    pub index: Option<Value>,
}

impl Site {
    pub fn of(nest: &Nest, node: Value) -> Option<Site> {
        let (access, args) = (nest.graph[node].op.access()?, &nest.graph[node].args);
        Some(Site { access, object: args[0], index: (access.address_operands() == 2).then(|| args[1]) })
    }

    pub fn operands(&self) -> impl Iterator<Item = Value> {
        self.index.into_iter().chain([self.object])
    }

    pub fn is_uniform(&self, nest: &Nest) -> bool {
        !self.operands().any(|operand| nest.is_varying(operand))
    }

    pub fn offset(&self) -> usize {
        match self.access.location {
            Location::Field(field) => field.offset as usize,
            _ => ELEMENTS_OFFSET,
        }
    }
}

impl Nest<'_> {
    pub fn stores(&self) -> impl Iterator<Item = (Value, Site)> {
        let stores = self.nodes().filter(|&node| matches!(self.graph[node].op, Op::Store(_)));
        stores.map(|store| (store, Site::of(self, store).expect("a store has an address")))
    }

    /// Whether an integer is expected to move by the same amount from each lane to the next.
    fn is_linear(&self, value: Value, depth: u32) -> bool {
        let node = &self.graph[value];
        let are_linear = || depth > 0 && node.args.iter().all(|&arg| self.is_linear(arg, depth - 1));
        match node.op {
            _ if !self.is_varying(value) => true,
            Op::Parameter => node.block == self.found.header,
            Op::Binary(Binary::Add | Binary::Sub) | Op::Unary(Unary::Neg) | Op::Convert(Kind::Int | Kind::Long) => {
                are_linear()
            }
            Op::Binary(Binary::Mul) => node.args.iter().any(|&arg| !self.is_varying(arg)) && are_linear(),
            Op::Binary(Binary::Shl) => !self.is_varying(node.args[1]) && are_linear(),
            _ => false,
        }
    }
}

pub struct Cell {
    pub site: Site,
    /// Whether its stores are [updates](super::updates). It then holds nothing, and is only there to be checked.
    pub is_updated: bool,
    stores: Vec<Value>,
    value: Merge,
    stored: Merge,
    /// Whether every lane of the group is known to have stored.
    is_whole: bool,
    /// During an inner loop, named by its first node: that the cell has a value for every running lane, and whether those
    /// all count as having stored.
    preloaded: Option<(Value, bool)>,
}

impl Cell {
    /// Whether a lane may have stored by now.
    pub fn is_touched(&self) -> bool {
        self.stored.parts.is_some()
    }
}

impl Translator<'_> {
    /// Comes at the start of a group that holds its stores back.
    pub(super) fn open_stores(&mut self) -> Fallible<()> {
        let nest = self.nest;
        for (store, site) in nest.stores() {
            match self.store_buffer.iter_mut().find(|cell| cell.site == site) {
                Some(cell) => cell.stores.push(store),
                None => {
                    let (is_updated, value, stored, is_whole, preloaded) = Default::default();
                    self.store_buffer.push(Cell {
                        site,
                        is_updated,
                        stores: vec![store],
                        value,
                        stored,
                        is_whole,
                        preloaded,
                    });
                }
            }
        }
        if self.store_buffer.len() > MAX_CELLS {
            return Err(obstacle::MANY_STORES);
        }
        for Cell { site, is_updated, stores, .. } in &mut self.store_buffer {
            let has_own_elements = !nest.is_varying(site.object)
                && site.index.is_some_and(|index| nest.is_varying(index) && nest.is_linear(index, MAX_INDEX_DEPTH));
            if !has_own_elements && let Some(updates) = Update::all_of(nest, *site, stores) {
                *is_updated = true;
                self.updates.extend(updates);
            } else if site.is_uniform(nest) {
                return Err(obstacle::UNIFORM_STORE);
            }
        }
        self.open_updates();
        Ok(())
    }

    pub(super) fn index_shape(&mut self, index: Option<Value>) -> Shape {
        match index {
            // A uniform comparison may be a mask, and a gather by that would leave out the lanes that are not running.
            Some(index) if self.is_uniform(index) => Shape::Scalar(self.scalar(index)),
            Some(index) => self.shape(index),
            None => Shape::Scalar(self.group.writer.constant(0)),
        }
    }

    /// 1 or -1, if the index moves by that from lane to lane.
    pub(super) fn direction(&self, index: &Shape) -> Option<i64> {
        let &Shape::Linear { stride, .. } = index else { return None };
        self.group.writer.as_constant(stride).filter(|step| matches!(step, 1 | -1))
    }

    /// Where the lanes' elements start, if they are consecutive, and whether they are in the opposite order.
    fn consecutive(&mut self, object: &Shape, index: &Shape, offset: usize, elements: Kind) -> Option<(Place, bool)> {
        let (&Shape::Scalar(array), &Shape::Linear { origin, stride }) = (object, index) else { return None };
        let (address, size) =
            (Address { scale: elements.bytes() as u8, offset: offset as i32 }, self.group.size as i64);
        if self.direction(index)? < 0 {
            fired!("vectorization/reversed elements");
            let first = self.first_of(origin, stride, Kind::Int);
            let lowest = self.group.writer.binary_with(Binary::Sub, Kind::Int, first, size - 1);
            return Some((Place { base: array, index: self.group.writer.extend(lowest), address }, true));
        }
        // An index that is in range is so close to its origin that nothing has wrapped around between them.
        let writer = &mut self.group.writer;
        let origin = writer.extend(origin);
        if !writer.is_invariant(array) || !writer.is_invariant(origin) {
            return Some((
                Place { base: array, index: writer.binary(Binary::Add, Kind::Long, origin, self.first), address },
                false,
            ));
        }
        let distance = writer.binary_with(Binary::Shl, Kind::Long, origin, elements.bytes().ilog2().into());
        let place = Place { base: writer.binary(Binary::Add, Kind::Long, array, distance), index: self.first, address };
        self.routine.access_to_align.get_or_insert((place, elements));
        Some((place, false))
    }

    /// Each lane's address, without the offset of the field or of the first element.
    pub(super) fn addresses(&mut self, object: &Shape, index: &Shape, elements: Kind) -> Fallible<Parts> {
        let (objects, shift) = (self.vector_of(object, Kind::Reference)?, elements.bytes().ilog2() as usize);
        if matches!(index, &Shape::Scalar(index) if self.group.writer.as_constant(index) == Some(0)) {
            return Ok(objects);
        }
        let indices = self.vector_of(index, Kind::Int)?;
        let indices = self.group.widen(&indices, Kind::Int, Kind::Long);
        let distances = self.group.shift_with(Binary::Shl, Kind::Long, &indices, shift);
        Ok(self.group.plain(Binary::Add, Kind::Long, &objects, &distances))
    }

    /// What holds such elements. A reference is an `int` as long as it is compressed.
    fn lanes_for(&self, elements: Kind) -> Fallible<Kind> {
        let lanes = self.lanes(if elements == Kind::Reference { Kind::Int } else { elements.widened() })?;
        let fits = lanes.bytes() >= 4 || lanes.bytes() == elements.bytes();
        if fits { Ok(lanes) } else { Err(obstacle::NEEDS_WIDER_LANES) }
    }

    fn reversed_mask(&mut self, mask: Option<&Mask>) -> Fallible<Option<Mask>> {
        self.need_whole_ints()?;
        let Some(mask) = mask else { return Ok(None) };
        fired!("vectorization/reversed mask");
        let [set, clear] = [-1, 0].map(|bits| self.group.constant(mask.lanes, bits));
        let lanes = self.group.blend(mask, mask.lanes, &set, &clear);
        let lanes = self.group.reversed(&lanes, mask.lanes);
        Ok(Some(self.group.compare(Comparison::Eq, mask.lanes, &lanes, &set)))
    }

    pub(super) fn load(&mut self, value: Value) -> Fallible<Shape> {
        let node = &self.graph[value];
        let Some(site) = Site::of(self.nest, value) else {
            // An array's length or an object's class, which no store can change.
            let (object, index) = (self.shape(node.args[0]), self.index_shape(None));
            let offset = if node.op == Op::Length { LENGTH_OFFSET } else { 0 };
            return match self.read(&object, &index, offset, Kind::Int, false)? {
                Shape::Vector(lengths) if self.is_uniform(value) => Ok(Shape::Scalar(self.require_uniform(&lengths))),
                shape => Ok(shape),
            };
        };
        self.note_read(site)?;
        let Some(cell) = self.store_buffer.iter().find(|cell| cell.site == site && cell.is_touched()) else {
            let loaded = match self.transposed.get(&value) {
                Some(parts) => Shape::Vector(parts.clone()),
                None => self.read_site(site)?,
            };
            self.note_access(value, site, Some(&loaded))?;
            return Ok(loaded);
        };
        fired!("vectorization/load from a cell");
        let (held, stored, is_known) =
            (cell.value.clone(), cell.stored.clone(), cell.is_whole || cell.preloaded.is_some());
        let mut parts = held.get(self.group).expect("it has been touched");
        if !is_known {
            fired!("vectorization/load after a conditional store");
            parts = self.unless_stored(site, &stored, &parts)?;
        }
        // The cell has the `int` that was stored, of which memory would have kept only the low bits.
        let is_narrowed = site.access.kind.bytes() < self.lanes(node.kind)?.bytes();
        Ok(Shape::Vector(if is_narrowed { self.group.extend(&parts, site.access.kind) } else { parts }))
    }

    /// The `int` that all running lanes have. The group is given up if they differ.
    fn require_uniform(&mut self, ints: &Parts) -> Var {
        let first = match self.predicate() {
            Some(active) => {
                fired!("vectorization/length of rows under a mask");
                let (bits, lanes) = (self.group.mask_bits(&active), self.group.spill(ints));
                let lane = self.group.writer.pure(form::Op::TrailingZeros, &[bits], Class::Scalar);
                let place = self.group.element_at(lanes, lane, Kind::Int);
                self.group.writer.load(Kind::Int, place)
            }
            None => self.group.first_lane(ints),
        };
        fired!("vectorization/length of rows");
        let expected = self.group.splat(Kind::Int, first);
        let is_same = self.group.compare(Comparison::Eq, Kind::Int, ints, &expected);
        self.group.require(&is_same, true);
        first
    }

    /// What a cell holds in the lanes that have stored, and what memory does in the other running ones.
    fn unless_stored(&mut self, site: Site, stored: &Merge, held: &Parts) -> Fallible<Parts> {
        let (kind, in_memory) = (site.access.kind.widened(), self.read_site(site)?);
        let (in_memory, stored) =
            (self.vector_of(&in_memory, kind)?, self.mask_in(stored).expect("it has been touched"));
        Ok(self.group.blend(&stored, self.lanes(kind)?, held, &in_memory))
    }

    fn read_site(&mut self, site: Site) -> Fallible<Shape> {
        let (object, index, elements) = (self.shape(site.object), self.index_shape(site.index), site.access.kind);
        if site.is_raw() {
            let (place, is_consecutive) = self.raw_place(site, &object, &index)?;
            if !is_consecutive {
                return self.read_uniform(place, elements);
            }
            let (lanes, mask) = (self.lanes_for(elements)?, self.group.active.clone());
            // If a mapped file has been cut short, the load is skipped. The lanes must be in their range all the same.
            let parts = self.group.load(place, elements, lanes, mask.as_ref());
            let is_widened = elements.bytes() < lanes.bytes();
            return Ok(Shape::Vector(if is_widened { self.group.extend(&parts, elements) } else { parts }));
        }
        let is_likely = match index {
            Shape::Vector(_) => site.index.is_some_and(|index| self.is_nearly_consecutive(index)),
            // A stride that is only known when the loop runs is often 1.
            Shape::Linear { stride, .. } => {
                self.group.writer.as_constant(stride).is_none() && self.nest.regions.len() == 1
            }
            _ => false,
        };
        self.read(&object, &index, site.offset(), elements, is_likely)
    }

    /// `None` unless all lanes have the same.
    pub(super) fn uniform_place(
        &mut self,
        object: &Shape,
        index: &Shape,
        offset: usize,
        elements: Kind,
    ) -> Option<Place> {
        let (&Shape::Scalar(base), &Shape::Scalar(index)) = (object, index) else { return None };
        let address = Address { scale: elements.bytes() as u8, offset: offset as i32 };
        Some(Place { base, index: self.group.writer.extend(index), address })
    }

    fn read_uniform(&mut self, place: Place, elements: Kind) -> Fallible<Shape> {
        if elements.is_float() {
            let vector = self.group.load_splat(self.lanes(elements)?, place);
            return Ok(Shape::Vector(self.group.repeated(vector, elements)));
        }
        let scalar = self.group.writer.load(elements, place);
        Ok(Shape::Scalar(match elements {
            Kind::Reference => barriers::decompress(&mut self.group.writer, scalar),
            _ => scalar,
        }))
    }

    /// `is_likely` says whether the indices are likely to be consecutive, though their shape does not show it.
    fn read(
        &mut self,
        object: &Shape,
        index: &Shape,
        offset: usize,
        elements: Kind,
        is_likely: bool,
    ) -> Fallible<Shape> {
        let address = Address { scale: elements.bytes() as u8, offset: offset as i32 };
        if let Some(place) = self.uniform_place(object, index, offset, elements) {
            return self.read_uniform(place, elements);
        }
        let (lanes, mask) = (self.lanes_for(elements)?, self.group.active.clone());
        let in_memory = if elements == Kind::Reference { Kind::Int } else { elements };
        let parts = match self.consecutive(object, index, offset, elements) {
            Some((place, false)) => self.group.load(place, in_memory, lanes, mask.as_ref()),
            Some((place, true)) => {
                let mask = self.reversed_mask(mask.as_ref())?;
                let parts = self.group.load(place, in_memory, lanes, mask.as_ref());
                self.group.reversed(&parts, lanes)
            }
            None if is_likely && matches!(object, Shape::Scalar(_)) => {
                self.read_unless_scattered(object, index, address, in_memory)?
            }
            None => {
                let addresses = self.addresses(object, index, elements)?;
                self.group.gather(&addresses, offset, in_memory, mask.as_ref())
            }
        };
        if elements != Kind::Reference {
            return Ok(Shape::Vector(parts));
        }
        self.need_whole_ints()?;
        fired!("vectorization/references in lanes");
        let compressed = self.group.widen(&parts, Kind::Reference, Kind::Long);
        Ok(Shape::Vector(barriers::decompress(&mut *self.group, compressed)))
    }

    /// Tests whether the indices are consecutive, and gathers only if they are not.
    fn read_unless_scattered(
        &mut self,
        array: &Shape,
        index: &Shape,
        address: Address,
        elements: Kind,
    ) -> Fallible<Parts> {
        self.need_whole_ints()?;
        let (indices, lanes, mask) = (self.vector_of(index, Kind::Int)?, elements.widened(), self.group.active.clone());
        fired!("vectorization/nearly consecutive index");
        let (first, offsets) = (self.group.first_lane(&indices), self.group.ramp(Kind::Int, 1));
        let expected = self.group.splat(Kind::Int, first);
        let expected = self.group.plain(Binary::Add, Kind::Int, &expected, &offsets);
        let matches = self.group.compare(Comparison::Eq, Kind::Int, &indices, &expected);
        let (differs, mut result) = (self.group.among_active(&matches, false), Merge::default());
        let ([scattered, done], zeroes) =
            ([(); 2].map(|()| self.group.writer.new_label()), self.group.constant(lanes, 0));
        result.open(self.group, zeroes);

        self.group.writer.open_within(false, AWAY_FROM_EDGES);
        self.group.jump_on_any(&differs, true, scattered);
        let place = Place { base: self.scalar_of(array), index: self.group.writer.extend(first), address };
        let parts = self.group.load(place, elements, lanes, mask.as_ref());
        result.set(self.group, parts);
        self.group.writer.jump(done);
        self.group.writer.close();

        self.group.writer.open_within(false, 1.0 - AWAY_FROM_EDGES);
        self.group.writer.bind(scattered);
        let addresses = self.addresses(array, index, elements)?;
        let parts = self.group.gather(&addresses, address.offset as usize, elements, mask.as_ref());
        result.set(self.group, parts);
        self.group.writer.bind(done);
        self.group.writer.close();
        Ok(result.get(self.group).expect("it has been opened"))
    }

    pub(super) fn store(&mut self, store: Value) -> Fallible<()> {
        let (node, site) = (&self.graph[store], Site::of(self.nest, store).expect("a store has an address"));
        if self.pass == Pass::Rehearsal {
            return self.note_access(store, site, None);
        }
        if let Some(number) = self.updates.iter().position(|update| update.store == store) {
            return self.defer_update(number);
        }
        let elements = site.access.kind;
        let mut value = node.args[site.access.address_operands()];
        // The store drops the upper bits anyway.
        if let Op::Convert(to @ (Kind::Byte | Kind::Char | Kind::Short)) = self.graph[value].op
            && to.bytes() >= elements.bytes()
            && self.graph[self.graph[value].args[0]].kind == Kind::Int
            && self.graph[value].block == self.block
        {
            fired!("vectorization/store that narrows");
            value = self.graph[value].args[0];
        }
        let parts = self.vector(value)?;
        if self.pass == Pass::Execution {
            return self.write(site, &parts, self.group.active.clone().as_ref());
        }
        let number =
            self.store_buffer.iter().position(|cell| cell.stores.contains(&store)).expect("each store has a cell");
        let mut held = std::mem::take(&mut self.store_buffer[number].value);
        self.set_active_lanes(&mut held, elements.widened(), parts)?;
        if !self.store_buffer[number].preloaded.is_some_and(|(_, is_counted)| is_counted) {
            self.count_as_stored(number);
        }
        // A variable means that this may be skipped.
        self.store_buffer[number].is_whole |= self.all_lanes_run() && !held.is_variable;
        self.store_buffer[number].value = held;
        Ok(())
    }

    fn count_as_stored(&mut self, cell: usize) {
        let mut stored = std::mem::take(&mut self.store_buffer[cell].stored);
        self.add_active(&mut stored);
        self.store_buffer[cell].stored = stored;
    }

    /// Comes before an item that may be skipped or repeated.
    pub(super) fn open_cells(&mut self, item: Item) -> Fallible<()> {
        let is_inside = |store: &Value| match item {
            Item::Block(block) => self.graph[*store].block == block,
            Item::Loop(inner) => !self.nest.regions[inner].found.is_invariant(self.graph, *store),
        };
        let numbers = Vec::from_iter(
            (0..self.store_buffer.len()).filter(|&it| self.store_buffer[it].stores.iter().any(is_inside)),
        );
        for number in numbers {
            let blank = self.blank(self.store_buffer[number].site.access.kind.widened(), true)?;
            let none = self.group.full_mask(false, self.routine.mask_lanes);
            self.store_buffer[number].value.open(self.group, blank);
            self.store_buffer[number].stored.open(self.group, none.parts);
        }
        Ok(())
    }

    /// Before an inner loop, fills the cells that it reads and writes, where its load is safe that early.
    pub(super) fn preload_cells(&mut self, found: &Loop) -> Fallible<()> {
        let graph = self.graph;
        for number in 0..self.store_buffer.len() {
            let Cell { site, ref stores, ref value, ref stored, is_whole, preloaded, .. } = self.store_buffer[number];
            let is_safe_load = |node: Value| {
                matches!(graph[node].op, Op::Load(_))
                    && Site::of(self.nest, node) == Some(site)
                    && graph[node].guards.as_ref().is_some_and(|guards| guards.are_outside(graph, found))
            };
            // The guards of a raw access do not include the test that its memory is still there.
            if preloaded.is_some()
                || site.is_raw()
                || stores.iter().all(|&it| found.is_invariant(graph, it))
                || !found.nodes(graph).any(is_safe_load)
            {
                continue;
            }
            fired!("vectorization/cell loaded before a loop");
            // Every lane that enters the loop runs its header, so the mask can be set once, here.
            let always_stores = stores.iter().any(|&store| graph[store].block == found.header);
            let (mut value, stored) = (value.clone(), stored.clone());
            if !is_whole {
                let held = value.get(self.group).expect("it has been opened");
                let parts = self.unless_stored(site, &stored, &held)?;
                value.set(self.group, parts);
            }
            if always_stores {
                self.count_as_stored(number);
            }
            self.store_buffer[number].preloaded = Some((graph[found.header].nodes[0], always_stores));
        }
        Ok(())
    }

    pub(super) fn release_cells(&mut self, found: &Loop) {
        for cell in &mut self.store_buffer {
            if let Some((entry, _)) = cell.preloaded
                && self.graph[entry].block == found.header
            {
                cell.preloaded = None;
            }
        }
    }

    /// Writes what the lanes that count have stored.
    pub(super) fn commit_cells(&mut self, counting: Option<&Mask>) -> Fallible<()> {
        let buffered = std::mem::take(&mut self.store_buffer);
        for Cell { site, value, stored, is_whole, .. } in buffered.iter().filter(|it| !it.is_updated) {
            let parts = value.get(self.group).expect("its stores have been translated");
            let mask = match (self.mask_in(stored), counting) {
                (Some(stored), Some(counting)) if !is_whole => Some(self.group.logic(Logic::And, &stored, counting)),
                (Some(stored), None) if !is_whole => Some(stored),
                _ => counting.cloned(),
            };
            self.write(*site, &parts, mask.as_ref())?;
        }
        self.commit_updates(counting);
        Ok(())
    }

    fn write(&mut self, site: Site, parts: &Parts, mask: Option<&Mask>) -> Fallible<()> {
        let (object, index, elements) = (self.shape(site.object), self.index_shape(site.index), site.access.kind);
        let lanes = self.lanes_for(elements)?;
        // It is better to align a store than a load.
        let load = self.routine.access_to_align.take();
        let consecutive = match site.is_raw() {
            true => Some((self.raw_place(site, &object, &index)?.0, false)),
            false => self.consecutive(&object, &index, site.offset(), elements),
        };
        match consecutive {
            Some((place, false)) => self.group.store(place, elements, lanes, parts, mask),
            Some((place, true)) => {
                let (mask, parts) = (self.reversed_mask(mask)?, self.group.reversed(parts, lanes));
                self.group.store(place, elements, lanes, &parts, mask.as_ref());
            }
            None => {
                let addresses = self.addresses(&object, &index, elements)?;
                let elements = if elements.is_float() { bits_of(elements) } else { elements };
                self.group.scatter(&addresses, site.offset(), elements, parts, mask);
            }
        }
        self.routine.access_to_align = self.routine.access_to_align.or(load);
        Ok(())
    }
}
