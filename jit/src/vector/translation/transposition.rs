//! Inner loops in which each lane walks along a row of its own, as in a product of a matrix and a vector.
//!
//! One iteration's elements lie far apart, and gathering them is slower than scalar code. But a lane's elements for the
//! next few iterations are consecutive. So the loop is unrolled: it loads 16 bytes of each row, transposes them, and has
//! a vector for each of the next two or four iterations. What is left over goes round a loop that gathers.
//!
//! ```text
//!                                       lane 0 loads  a[0][k], a[0][k + 1]          for k:      a[0][k],     a[1][k]
//! for (i …)                             lane 1 loads  a[1][k], a[1][k + 1]    =>    for k + 1:  a[0][k + 1], a[1][k + 1]
//!     for (k …) sum += a[i][k] * x[k];
//! ```
//!
//! The inner loop has to be one block that counts up by one, and that all lanes run together. Elements are read before
//! their iteration, so the load's checks have to be outside the loop, and no store may change them in between.

use brolga_classfile::Kind;
use brolga_runtime::heap::object::ELEMENTS_OFFSET;

use super::control::LoopContext;
use super::interchange::Pass;
use super::lanes::Fallible;
use super::memory::Site;
use super::{Shape, Translator};
use crate::ir::{Binary, Comparison, Loop, Op, Value};
use crate::passes::{CountedLoop, element_index};
use crate::vector::form::{Condition, Place};

const BLOCK_BYTES: usize = 16;

cases!("transposition", [Kind::Int, Kind::Long, Kind::Float, Kind::Double]);

impl<'a> Translator<'a> {
    /// Translates the loop, and returns true, if it is one of those. It does not diverge.
    pub(super) fn transposed_loop(&mut self, context: &LoopContext<'a>, trips: f32) -> Fallible<bool> {
        let (graph, found) = (self.graph, context.region.found);
        let Some(counted) = CountedLoop::of(graph, found) else { return Ok(false) };
        if found.blocks.len() != 1 {
            return Ok(false);
        }
        let (block, back) = (&graph[found.header], context.region.latch().1);
        let (nexts, exit) = (&block.edges[back].args, &block.edges[1 - back]);
        let mut results = self.nest.results_of(found).into_iter().chain(exit.args.iter().copied());
        let is_simple = self.nest.contains(exit.target)
            && counted.counter.step == 1
            && !counted.is_inclusive
            && results.all(|value| nexts.contains(&value) || found.is_invariant(graph, value));
        // A lane that is not running has no row.
        if !is_simple || self.group.active.is_some() {
            return Ok(false);
        }
        self.block = found.header;
        self.start_iteration(context);
        let mut rows = Vec::new();
        for &load in &block.nodes {
            if let Some(place) = self.rows_of(&counted, load)? {
                rows.push((load, place));
            }
        }
        let Some(unrolling) = rows.iter().map(|&(load, _)| BLOCK_BYTES / graph[load].kind.bytes()).max() else {
            return Ok(false);
        };

        let (initial, limit) = (self.scalar(counted.counter.initial), self.scalar(counted.limit));
        let writer = &mut self.group.writer;
        let [unrolled, rest, single, end] = [(); 4].map(|()| writer.new_label());
        let [initial, limit] = [initial, limit].map(|int| writer.extend(int));
        let (count, zero) = (writer.binary(Binary::Sub, Kind::Long, limit, initial), writer.constant(0));
        let (last_start, done) =
            (writer.binary_with(Binary::Sub, Kind::Long, count, unrolling as i64), writer.variable(zero));
        writer.open_within(false, 1.0);
        writer.jump_if(Condition::less(last_start, zero), rest);

        writer.open_within(true, trips / unrolling as f32);
        writer.bind(unrolled);
        let (start, mut columns) = (writer.read(done), Vec::new());
        for &(load, place) in &rows {
            let lanes = graph[load].kind;
            let mut loaded = Vec::new();
            for offset in (0..unrolling * lanes.bytes()).step_by(BLOCK_BYTES) {
                loaded.extend(self.group.load_transposed(place, start, ELEMENTS_OFFSET + offset, lanes));
            }
            columns.push(loaded);
        }
        for iteration in 0..unrolling {
            self.transposed = rows.iter().zip(&columns).map(|(&(load, _), it)| (load, it[iteration].clone())).collect();
            self.iteration(context)?;
        }
        self.transposed.clear();
        self.consume_fuel(context.region, unrolling);
        let writer = &mut self.group.writer;
        let next = writer.binary_with(Binary::Add, Kind::Long, start, unrolling as i64);
        writer.assign(done, next);
        writer.jump_if(!Condition::less(last_start, next), unrolled);
        writer.close();
        writer.jump_if(Condition::new(Comparison::Eq, Kind::Long, next, count), end);
        writer.close();

        // It is expected to have nothing to do, since rows mostly have a round length. The outer scope takes what is
        // lifted out of the loop, which has to come after `rest` and is not there after `end`.
        writer.open_within(false, 0.5);
        writer.bind(rest);
        writer.open_within(true, 1.0);
        writer.bind(single);
        self.iteration(context)?;
        self.jump_if(block.operand.expect("a counted loop branches"), back == 0, single);
        self.group.writer.close();
        self.group.writer.bind(end);
        self.group.writer.close();

        // Either loop may have run the last iteration, so the results are taken from the variables that both assign.
        self.start_iteration(context);
        let finals = Vec::from_iter(block.params.iter().map(|&param| self.shape(param)));
        self.shapes.extend(nexts.iter().copied().zip(finals).filter(|&(next, _)| !found.is_invariant(graph, next)));
        self.arrive(exit)?;
        Ok(true)
    }

    fn iteration(&mut self, context: &LoopContext) -> Fallible<()> {
        self.start_iteration(context);
        for &node in &self.graph[self.block].nodes {
            self.node(node)?;
        }
        self.take_back_edge(context)
    }

    /// Whether a store that is not held back may change an element between its being read ahead and its turn.
    fn may_be_overwritten(&self, found: &Loop, load: Value) -> bool {
        let site = Site::of(self.nest, load).expect("a load has an address");
        let comes_first = |store: Value| found.nodes(self.graph).find(|&it| it == load || it == store) == Some(store);
        let mut stores = self.nest.stores().filter(|&(store, _)| !found.is_invariant(self.graph, store));
        self.pass != Pass::Transaction
            && stores.any(|(store, other)| other.may_alias(&site) && (other != site || comes_first(store)))
    }

    /// Where each lane's first address is kept, if the node is a load that is worth transposing. Its checks have to be
    /// before the loop, since elements are read ahead.
    fn rows_of(&mut self, counted: &CountedLoop, load: Value) -> Fallible<Option<Place>> {
        let (graph, node) = (self.graph, &self.graph[load]);
        let (Op::Load(access), Some(index)) = (node.op, element_index(graph, load)) else { return Ok(None) };
        let walks_a_row = self.nest.is_varying(load)
            && matches!(access.kind, Kind::Int | Kind::Long | Kind::Float | Kind::Double)
            && counted.found.is_invariant(graph, node.args[0])
            && counted.growth(graph, index) == Some(1)
            && !self.may_be_overwritten(counted.found, load)
            && node.guards.as_ref().is_some_and(|guards| guards.are_outside(graph, counted.found));
        let Some(first) = self.preview(index) else { return Ok(None) };
        if !walks_a_row {
            return Ok(None);
        }
        let array = self.shape(node.args[0]);
        // The lanes' elements are consecutive already.
        if matches!(array, Shape::Scalar(_)) && self.direction(&first).is_some() {
            return Ok(None);
        }
        fired!("transposition", access.kind);
        let addresses = self.addresses(&array, &first, access.kind)?;
        Ok(Some(self.group.spill(&addresses)))
    }
}
