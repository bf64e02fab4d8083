//! Unroll-and-jam: does several iterations of an outer loop in one pass of the loop inside it.
//!
//! ```text
//! for (k …) {                               for (k …) {
//!     t = a[k];  row = b[k];                    if (three more follow, and their checks hold) {
//!     for (j …) c[j] += t * row[j];   =>            for (j …) { c[j] += t0 * row0[j];  …  c[j] += t3 * row3[j]; }
//! }                                                 k += 3;
//!                                               } else { the iteration as it was }
//!                                           }
//! ```
//!
//! What the iterations all add to, `c[j]` here, is then loaded and stored once, and a vector loop starts a quarter as
//! often. Each element still gets its operations in their order.
//!
//! Between its iterations, the joint loop is in no state that the bytecode has, so it must neither exit nor poll. All
//! that comes before and after the inner loop is therefore done first, for each iteration: it may not store, and its
//! guards become tests. More tests show that the joint loop is brief, and that no access passes one that it depends on.
//! If any fails, nothing has happened yet.
//!
//! # Algorithm
//!
//! 1. [`Nest::of`] finds a counted loop around one counted loop of a single block, which stores to the same elements in each
//!    outer iteration and leaves no other result.
//! 2. A new header takes over the outer loop's poll. After it comes a copy of the code around the inner loop for each of the
//!    iterations, in which each guard and branch leads to the old header if it goes the other way.
//! 3. Tests follow that the inner loops have the same length, and that the accesses which change order do not overlap.
//! 4. The joint loop has a copy of the inner body for each iteration. It leaves to the code after the inner loop, with the
//!    values of the last iteration.
//!
//! Needs loops in rotated form, with no checks left in the inner one.

use brolga_classfile::Kind;
use hashbrown::HashSet;

use super::counted_loop::{CountedLoop, element_index};
use crate::ir::{
    Binary, BlockId, Cfg, Comparison, Control, Edge, Graph, Location, Loop, Node, Op, Order, Substitution, Test, Value,
    Values,
};
use crate::loops::{self, directly_inside, profiled_trips};
use crate::oracle::Oracle;

pub const FACTOR: usize = 4;
/// The most nodes in the inner loop, and around it.
const MAX_INNER_NODES: usize = 24;
const MAX_OUTER_NODES: usize = 90;
/// A shorter inner loop does not make up for the tests.
const MIN_TRIPS: f32 = 8.0;
/// The share of the outer loop's runs through its header that are expected to fail some test.
const FAILS: f32 = 0.2;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let mut cfg = graph.normalize_loops();
    let mut loops = cfg.loops();
    let (headers, before) = (Vec::from_iter(loops.iter().map(|found| found.header)), graph.jammed.len());
    for header in headers {
        let Some(outer) = loops.iter().find(|found| found.header == header) else { continue };
        let Some(nest) = Nest::of(graph, &cfg, &loops, outer) else { continue };
        nest.jam(graph, &cfg);
        cfg = graph.normalize_loops();
        loops = cfg.loops();
    }
    graph.jammed.len() > before
}

/// A block, and the edge by which it is left.
type Step = (BlockId, usize);

struct Nest<'a> {
    outer: &'a Loop,
    inner: CountedLoop<'a>,
    /// From the outer header to the inner one, and from the inner loop's end round to the outer header.
    before: Vec<Step>,
    after: Vec<Step>,
}

fn edge_to(graph: &Graph, block: BlockId, target: BlockId) -> Option<Step> {
    if !matches!(graph[block].control, Control::Jump | Control::Branch) {
        return None;
    }
    Some((block, graph[block].edges.iter().position(|edge| edge.target == target)?))
}

fn is_plain_load(op: Op) -> bool {
    matches!(op, Op::Load(access) if access.order == Order::Plain && !access.is_raw())
}

impl<'a> Nest<'a> {
    fn of(graph: &Graph, cfg: &Cfg, loops: &'a [Loop], outer: &'a Loop) -> Option<Nest<'a>> {
        let &[found] = &directly_inside(loops, outer)[..] else { return None };
        let (inner, body) = (CountedLoop::of(graph, found)?, &graph[found.header]);
        let is_simple = found.blocks.len() == 1
            && body.nodes.len() <= MAX_INNER_NODES
            && inner.inductions.len() == body.params.len()
            && inner.counter.step == 1
            && profiled_trips(graph, found) >= MIN_TRIPS
            && found.poll(graph).is_some()
            && outer.poll(graph).is_some()
            && CountedLoop::of(graph, outer).is_some_and(|counted| counted.most_trips(graph) >= FACTOR as f32);
        if !is_simple {
            return None;
        }

        let (mut before, mut block) = (Vec::new(), found.header);
        while block != outer.header {
            before.insert(0, edge_to(graph, cfg.dominator(block), block)?);
            block = cfg.dominator(block);
        }
        let (latch, mut after) = (outer.back_edges[0], vec![(found.header, 1 - found.back_edges[0].1)]);
        while after[after.len() - 1] != latch {
            let (last, edge) = after[after.len() - 1];
            let next = graph[last].edges[edge].target;
            if !outer.contains(next) || !cfg.precedes(last, next) {
                return None;
            }
            if next == latch.0 {
                after.push(latch);
            } else if graph[next].control == Control::Jump {
                after.push((next, 0));
            } else {
                return None;
            }
        }
        let nest = Nest { outer, inner, before, after };
        (nest.can_be_reordered(graph, cfg) && nest.has_reuse(graph)).then_some(nest)
    }

    fn body(&self, graph: &Graph) -> Vec<Value> {
        graph[self.inner.found.header].nodes[1..].to_vec()
    }

    /// The nodes of an iteration, but for its inner loop and its poll.
    fn around(&self, graph: &Graph) -> Vec<Value> {
        let blocks = self.before.iter().chain(&self.after[1..]);
        blocks.flat_map(|&(block, _)| graph[block].nodes.iter().copied()).skip(1).collect()
    }

    fn can_be_reordered(&self, graph: &Graph, cfg: &Cfg) -> bool {
        let (found, around) = (self.inner.found, self.around(graph));
        let is_harmless = |op: Op| is_plain_load(op) || op.is_pure() && !matches!(op, Op::Leaf(_));
        let fits_inside = |node: Value| match graph[node].op {
            Op::Store(access) => {
                access.order == Order::Plain && access.kind != Kind::Reference && self.growth(graph, node) == Some(1)
            }
            Op::Load(_) if !found.is_invariant(graph, graph[node].args[0]) => false,
            op => is_harmless(op),
        };
        // The inner loop is to leave nothing but what it has stored.
        let mut has_results =
            graph[found.header].edges[self.after[0].1].args.iter().any(|&it| !found.is_invariant(graph, it));
        for &block in cfg.order.iter().filter(|&&block| block != found.header && cfg.dominates(found.header, block)) {
            for input in graph[block].nodes.iter().flat_map(|&node| graph[node].inputs()).chain(graph[block].outputs())
            {
                graph.visit_placed(input, &mut |value| has_results |= !found.is_invariant(graph, value));
            }
        }
        // Each iteration's inner loop has to be as long, which is likely of rows.
        let is_likely_same = |value: Value| self.outer.is_invariant(graph, value) || graph[value].op == Op::Length;
        around.len() <= MAX_OUTER_NODES
            && around.iter().all(|&node| is_harmless(graph[node].op) || matches!(graph[node].op, Op::Guard(_)))
            && self.body(graph).into_iter().all(fits_inside)
            && !has_results
            && is_likely_same(self.inner.limit)
            && self.inner.inductions.iter().all(|it| self.outer.is_invariant(graph, it.initial))
    }

    /// By how many elements an access to one array moves in each iteration of the inner loop.
    fn growth(&self, graph: &Graph, node: Value) -> Option<i64> {
        let access = graph[node].op.access()?;
        let is_whole = access.location == Location::Element(access.kind) && access.displacement == 0;
        if !is_whole || !self.inner.found.is_invariant(graph, graph[node].args[0]) {
            return None;
        }
        self.inner.growth(graph, element_index(graph, node)?)
    }

    /// Whether the inner loop stores to the same elements in each iteration of the outer one. Sharing only a load does not
    /// make up for storing to four rows, of which only one can be aligned.
    fn has_reuse(&self, graph: &Graph) -> bool {
        fn is_same(graph: &Graph, nest: &Nest, value: Value) -> bool {
            let (node, inner) = (&graph[value], nest.inner.found);
            nest.outer.is_invariant(graph, value)
                || !inner.is_invariant(graph, value)
                    && (node.op == Op::Parameter || node.args.iter().all(|&arg| is_same(graph, nest, arg)))
        }
        let body = self.body(graph);
        let is_reused = |&node: &Value| {
            self.growth(graph, node) == Some(1) && graph[node].args[..2].iter().all(|&it| is_same(graph, self, it))
        };
        body.iter().filter(|&&node| matches!(graph[node].op, Op::Store(_))).any(is_reused)
    }

    fn jam(&self, graph: &mut Graph, cfg: &Cfg) {
        fired!("jamming/nest");
        graph.jammed.push(loops::scope_of(graph, self.outer));
        let (header, inner) = (self.outer.header, self.inner.found.header);
        let (body, around) = (self.body(graph), self.around(graph));
        let (params, frequency) = (graph[header].params.clone(), graph[header].frequency / FACTOR as f32);

        // A new header takes over the poll, and the old one starts the ordinary way.
        let (top, starts) = graph.add_block_like(header, frequency);
        for &(source, edge) in self.outer.entries.iter().chain(&self.outer.back_edges) {
            graph[source].edges[edge].target = top;
        }
        let poll = graph[header].nodes.remove(0);
        graph.copy_node(poll, top, &mut Substitution::of(&params, &starts));
        let ordinary = graph.add_block(FAILS * frequency);
        graph[ordinary].jump(header, &starts);

        let mut tests = Tests { graph, block: top, ordinary };
        let mut iterations = vec![Substitution::of(&params, &starts)];
        for number in 0..FACTOR {
            tests.copy_steps(Values::new(), &self.before, &mut iterations[number]);
            if number + 1 < FACTOR {
                let (copies, way_out) = (&mut iterations[number], &tests.graph[inner].edges[self.after[0].1]);
                let passed = way_out.args.iter().map(|&arg| copies.get(arg)).collect();
                let nexts = tests.copy_steps(passed, &self.after[1..], copies);
                iterations.push(Substitution::of(&params, &nexts));
            }
        }
        let cost = self.inner.found.cost(tests.graph).expect("it calls nothing") * FACTOR as u32;
        let most_trips = (tests.graph.max_work / cost).max(1);
        let count = self.test_lengths(&mut tests, &iterations, most_trips);
        self.test_dependences(&mut tests, &iterations, [&body, &around], count);
        let done = self.add_joint_loop(tests.graph, tests.block, &mut iterations, most_trips);

        // The last iteration goes on after the inner loop, as an ordinary one does.
        let way_in = Vec::from_iter(self.before.iter().map(|&(block, _)| block).chain([inner]));
        let defined = self.before.iter().flat_map(|&(block, _)| graph[block].params.iter().chain(&graph[block].nodes));
        let defined = HashSet::from_iter(defined.copied());
        let users = cfg.order.iter().copied().filter(|&it| cfg.dominates(header, it) && !way_in.contains(&it));
        graph.merge_definitions(users.collect(), &defined, |value| [(done, iterations[FACTOR - 1].get(value))]);
        for block in way_in {
            graph[block].frequency *= FAILS / FACTOR as f32;
        }
    }

    /// Makes `preheader` lead to a loop that has a copy of the inner one's body for each iteration. Returns its way out.
    fn add_joint_loop(
        &self,
        graph: &mut Graph,
        preheader: BlockId,
        iterations: &mut [Substitution],
        most_trips: u32,
    ) -> BlockId {
        let (found, body) = (self.inner.found, self.body(graph));
        let (original, entries) = (graph[found.header].clone(), graph[preheader].frequency);
        let (joint, params) = graph.add_block_like(found.header, entries * profiled_trips(graph, found));
        let initials = graph[self.inner.preheader].edges[0].args.clone();
        graph[preheader].jump(joint, &initials);
        let mark = Node::new(Op::BoundedLoop { iterations: most_trips }, &[], Kind::Void);
        graph.append(joint, Node { scope: loops::scope_of(graph, found), ..mark });
        for copies in iterations.iter_mut() {
            for (&old, &new) in original.params.iter().zip(&params) {
                copies.insert(old, new);
            }
            for &node in &body {
                copy_unguarded(graph, node, joint, copies);
            }
        }
        let (copies, back, done) = (&iterations[FACTOR - 1], found.back_edges[0].1, graph.add_block(entries));
        let [round, way_out] = [back, 1 - back].map(|index| {
            let edge = &original.edges[index];
            Edge { args: edge.args.iter().map(|&arg| copies.get(arg)).collect(), ..edge.clone() }
        });
        let goes_on = Test { condition: copies.get(original.operand.expect("a latch branches")), expected: back == 0 };
        graph[joint].branch(goes_on, Edge { target: joint, ..round }, Edge::new(done, &[], way_out.probability));
        graph[done].jump(way_out.target, &way_out.args);
        done
    }

    /// Tests that the inner loops have one length, of at least 1 and at most so many. Returns it.
    fn test_lengths(&self, tests: &mut Tests, iterations: &[Substitution], most: u32) -> Value {
        let (first, limit) = (self.inner.counter.initial, iterations[0].get(self.inner.limit));
        for other in &iterations[1..] {
            tests.compare(Comparison::Eq, [other.get(self.inner.limit), limit], true);
        }
        tests.compare(Comparison::Lt, [first, limit], true);
        let (count, most) = (tests.binary(Binary::Sub, limit, first), tests.graph.int(most as i32));
        tests.compare(Comparison::Below, [count, most], true);
        if !self.inner.is_inclusive {
            return count;
        }
        fired!("jamming/inclusive limit");
        let [one, endless] = [1, i32::MAX].map(|number| tests.graph.int(number));
        tests.compare(Comparison::Eq, [limit, endless], false);
        tests.binary(Binary::Add, count, one)
    }

    /// The joint loop makes an access of a later iteration before the earlier iterations' accesses at greater values of
    /// the counter, and what is around the inner loops comes before all of them. Tests that no such pair has one element.
    fn test_dependences(
        &self,
        tests: &mut Tests,
        iterations: &[Substitution],
        [body, around]: [&[Value]; 2],
        count: Value,
    ) {
        let one = tests.graph.int(1);
        let mut stretches = Vec::new();
        for (iteration, copies) in iterations.iter().enumerate() {
            for &node in body.iter().chain(around) {
                // The last iteration has no copy of what comes after its inner loop.
                let is_inside = body.contains(&node);
                let (Some(index), true) = (element_index(tests.graph, node), is_inside || copies.get(node) != node)
                else {
                    continue;
                };
                let growth = self.growth(tests.graph, node).filter(|growth| matches!(growth, 0 | 1));
                let mut elements = None;
                if let Some(growth) = growth {
                    let first = if is_inside { self.first_index(tests, copies, index) } else { copies.get(index) };
                    elements = Some((first, if growth == 1 { count } else { one }));
                }
                stretches.push(Stretch { iteration, node, array: copies.get(tests.graph[node].args[0]), elements });
            }
        }
        let graph = &*tests.graph;
        let location = |stretch: &Stretch| graph[stretch.node].op.access().map(|access| access.location);
        let mut pairs = Vec::new();
        for store in stretches.iter().filter(|it| matches!(graph[it.node].op, Op::Store(_))) {
            let has_moved = |other: &&Stretch| match body.contains(&other.node) {
                true => other.iteration != store.iteration,
                false => other.iteration >= store.iteration + usize::from(self.comes_before(graph, other.node)),
            };
            pairs.extend(
                stretches.iter().filter(has_moved).filter(|it| location(it) == location(store)).map(|it| (store, it)),
            );
        }
        for (store, other) in pairs {
            tests.separate(store, other, count);
        }
    }

    fn comes_before(&self, graph: &Graph, node: Value) -> bool {
        self.before.iter().any(|&(block, _)| block == graph[node].block)
    }

    /// What an index that has a growth is at the start of that iteration's inner loop.
    fn first_index(&self, tests: &mut Tests, copies: &Substitution, index: Value) -> Value {
        if let Some(induction) = self.inner.induction(index) {
            return induction.initial;
        }
        if self.inner.found.is_invariant(tests.graph, index) {
            return copies.get(index);
        }
        let args = [0, 1].map(|operand| self.first_index(tests, copies, tests.graph[index].args[operand]));
        tests.graph.push(tests.block, tests.graph[index].op, &args, Kind::Int)
    }
}

/// The elements that an access has in one iteration of the outer loop.
struct Stretch {
    iteration: usize,
    node: Value,
    array: Value,
    /// The first and how many, if that is known.
    elements: Option<(Value, Value)>,
}

/// The clean-up finds the copy's guards, which are branches now.
fn copy_unguarded(graph: &mut Graph, node: Value, block: BlockId, copies: &mut Substitution) {
    let copy = graph.copy_node(node, block, copies);
    graph[copy].guards = None;
}

/// Writes a row of blocks, each of which leads to the ordinary way if its test fails.
struct Tests<'a> {
    graph: &'a mut Graph,
    block: BlockId,
    ordinary: BlockId,
}

impl Tests<'_> {
    fn require(&mut self, test: Test) {
        const SELDOM: f32 = 0.001;
        let next = self.graph.add_block(self.graph[self.block].frequency);
        self.graph[self.block].branch(test, Edge::new(next, &[], 1.0 - SELDOM), Edge::new(self.ordinary, &[], SELDOM));
        self.block = next;
    }

    fn condition(&mut self, comparison: Comparison, operands: [Value; 2]) -> Value {
        self.graph.push(self.block, Op::Compare(comparison), &operands, Kind::Int)
    }

    fn compare(&mut self, comparison: Comparison, operands: [Value; 2], expected: bool) {
        let condition = self.condition(comparison, operands);
        self.require(Test { condition, expected });
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.graph.push(self.block, Op::Binary(op), &[a, b], Kind::Int)
    }

    /// Copies the way along some edges, whose first block is given `passed`. Returns what the last edge passes.
    fn copy_steps(&mut self, mut passed: Values, steps: &[Step], copies: &mut Substitution) -> Values {
        for &(id, index) in steps {
            let block = self.graph[id].clone();
            for (&param, &arg) in block.params.iter().zip(&passed) {
                copies.insert(param, arg);
            }
            for &node in &block.nodes {
                match self.graph[node].op {
                    Op::Guard(expected) => {
                        self.require(Test { condition: copies.get(self.graph[node].args[0]), expected })
                    }
                    _ => copy_unguarded(self.graph, node, self.block, copies),
                }
            }
            if let Some(condition) = block.operand {
                self.require(Test { condition: copies.get(condition), expected: index == 0 });
            }
            passed = block.edges[index].args.iter().map(|&arg| copies.get(arg)).collect();
        }
        passed
    }

    /// Tests that a store's elements are not the other's, or that the two go along them side by side.
    fn separate(&mut self, store: &Stretch, other: &Stretch, count: Value) {
        let mut meet = self.condition(Comparison::Eq, [store.array, other.array]);
        if let Some(((first, _), (theirs, length))) = store.elements.zip(other.elements) {
            fired!("jamming/stretches of one array");
            // Both are in range, so `theirs + length - 1 - first` is below `count + length - 1` just if they overlap.
            let minus_one = self.graph.int(-1);
            let (distance, others) =
                (self.binary(Binary::Sub, theirs, first), self.binary(Binary::Add, length, minus_one));
            let ends = [self.binary(Binary::Add, distance, others), self.binary(Binary::Add, count, others)];
            let overlap = self.condition(Comparison::Below, ends);
            meet = self.binary(Binary::And, meet, overlap);
            if length == count {
                let zero = self.graph.int(0);
                let are_apart = self.condition(Comparison::Below, [zero, distance]);
                meet = self.binary(Binary::And, meet, are_apart);
            }
        }
        let zero = self.graph.int(0);
        self.compare(Comparison::Eq, [meet, zero], true);
    }
}
