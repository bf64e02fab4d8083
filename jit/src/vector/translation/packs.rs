//! SLP vectorisation of a loop that uses the Vector API, whose lanes the builder has made scalars of.
//!
//! Here a group is one iteration, along the loop's likeliest path. A *pack* is a value for each lane. It becomes one
//! operation if all its values are that operation, on the packs of their operands (Larsen and Amarasinghe, "Exploiting
//! superword level parallelism", 2000):
//!
//! ```text
//! x0 = a[i];      x1 = a[i + 1];              x = a[i .. i + 1];
//! y0 = x0 * k;    y1 = x1 * k;        =>      y = x * splat(k);
//! b[i] = y0;      b[i + 1] = y1;              b[i .. i + 1] = y;
//! ```
//!
//! # Algorithm
//!
//! 1. Find the vectors that go round the loop. The header's frame state still has each as a virtual array of its lanes.
//! 2. Translate the path's nodes as scalars, with each branch as a guard, and only list the stores. A load that may be
//!    of what an earlier store has written is checked to be from another object.
//! 3. Pack bottom-up from the seeds: what the back edge passes, and the stores, which have to come in runs of
//!    consecutive elements. A mask's bits are a seed too, where step 2 meets them. A pack of one value is a splat, and
//!    one of values from before the loop is passed in as arguments. Any other pack that is not one operation fails the
//!    translation.
//! 4. Write the stores, and assign the carried values.
//!
//! What nothing needs of the scalars is then removed, which leaves the indices and the checks. As in any group, the
//! stores come last, so an iteration that leaves the path is given up having changed nothing.

use brolga_classfile::Kind;
use brolga_runtime::heap::object::ELEMENTS_OFFSET;
use hashbrown::HashMap;

use super::driver::{self, FIRST_CARRIED};
use super::lanes::{Fallible, Group, Mask, Parts, bits_of};
use super::{Routine, Shape, Translator};
use crate::ir::{Access, Binary, Comparison, Constant, Graph, Location, Op, Stamp, Value};
use crate::loops::obstacle;
use crate::vector::Target;
use crate::vector::form::{self, Address, Class, Condition, Logic, Place, Program, Stage, Var, Writer};
use crate::vector::nest::Nest;

type Pack = Vec<Value>;

struct Packer<'a> {
    scalars: Translator<'a>,
    vectors: HashMap<Pack, Parts>,
}

/// A pack of the header's parameters, or one that is a scalar, with the variables that hold it.
struct Carried {
    params: Pack,
    variables: Parts,
}

/// `nest` has one path. Also returns the values that follow the header's parameters as arguments.
pub fn translate(nest: &Nest, size: usize, is_counted: bool, target: Target) -> Fallible<(Program, Vec<Value>)> {
    let (graph, header) = (nest.graph, nest.found.header);
    let mut writer = Writer::new(target);
    let (mut routine, count) = Routine::new(&mut writer, graph[header].params.len(), Kind::Int, size);
    let ([give_up, again], [zero, one]) = ([(); 2].map(|()| writer.new_label()), [0, 1].map(|it| writer.constant(it)));
    let [done, paused] = [zero; 2].map(|initial| writer.variable(initial));
    let cost: u32 = nest.nodes().filter_map(|node| graph[node].op.cost()).sum();
    let limit = writer.binary_with(
        Binary::Min,
        Kind::Long,
        count,
        i64::from(graph.max_work / cost.max(1)).max(1) * size as i64,
    );
    let mut group = Group { writer, target, size, give_up, active: None };
    let mut packer =
        Packer { scalars: Translator::new(nest, &mut group, &mut routine, [zero, one]), vectors: HashMap::new() };
    let carried =
        carried_packs(nest, size).into_iter().map(|params| packer.start(params)).collect::<Fallible<Vec<_>>>()?;

    let writer = &mut packer.scalars.group.writer;
    writer.jump_if(Condition::less(limit, one), give_up);
    writer.open(true, Stage::WholeGroup, 1.0);
    writer.bind(again);
    packer.iteration(&carried, is_counted)?;
    let writer = &mut packer.scalars.group.writer;
    let next = writer.read(done);
    let next = writer.binary(Binary::Add, Kind::Long, next, one);
    writer.assign(done, next);
    writer.jump_if(Condition::less(next, limit), again);
    writer.close();

    let has_more = writer.choose(Condition::less(limit, count), one, zero);
    writer.assign(paused, has_more);
    writer.bind(give_up);
    let mut results = vec![(0, done), (1, paused)];
    for carried in &carried {
        results.extend(packer.finish(carried));
    }
    driver::give_back(&mut group.writer, &routine, results);
    Ok((group.writer.finish(), routine.invariants))
}

/// The header's parameters: those that are one vector's lanes in the loop's frame state, and each other by itself.
fn carried_packs(nest: &Nest, size: usize) -> Vec<Pack> {
    let (graph, header) = (nest.graph, &nest.graph[nest.found.header]);
    let (mut packs, mut alone) = (Vec::new(), header.params.to_vec());
    let mut work = Vec::from_iter(graph[header.nodes[0]].exit.map(|exit| exit.state));
    while let Some(part) = work.pop() {
        let node = &graph[part];
        let mut distinct = node.args.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        let is_array = matches!(node.op, Op::Virtual { class, .. } if class.element_kind().is_some_and(|it| it != Kind::Reference));
        if is_array
            && node.args.len() == size
            && distinct.len() == size
            && distinct.iter().all(|lane| alone.contains(lane))
        {
            alone.retain(|param| !distinct.contains(param));
            packs.push(node.args.to_vec());
        } else if node.op.is_floating() {
            work.extend(&node.args);
        }
    }
    packs.into_iter().chain(alone.into_iter().map(|param| vec![param])).collect()
}

/// A value as another and a constant that is added to it. All constants have the base [`Value::DEAD`].
fn as_sum(graph: &Graph, value: Value) -> (Value, i64) {
    let sum = graph.with_constant(value, Binary::Add);
    graph.as_integer(value).map(|constant| (Value::DEAD, constant)).or(sum).unwrap_or((value, 0))
}

impl Packer<'_> {
    fn argument_of(&self, param: Value) -> usize {
        let Translator { graph, nest, .. } = self.scalars;
        FIRST_CARRIED + graph[nest.found.header].params.iter().position(|&other| other == param).expect("a parameter")
    }

    /// Takes the parameters from the arguments, before the loop.
    fn start(&mut self, params: Pack) -> Fallible<Carried> {
        let (kind, number) = (self.scalars.graph[params[0]].kind, self.argument_of(params[0]));
        if kind == Kind::Reference {
            return Err(obstacle::CARRIED_VALUE);
        }
        if params.len() > 1 || kind.is_float() {
            self.scalars.lanes(kind)?;
        }
        let numbers = Vec::from_iter(params.iter().map(|&param| self.argument_of(param)));
        let Translator { group, routine, .. } = &mut self.scalars;
        let initial = match routine.argument(group, number, kind) {
            _ if params.len() > 1 => {
                fired!("packs/vector that goes round");
                // One wide load would have to wait until the caller's narrow stores had reached the cache.
                let mut pieces = Vec::new();
                for number in numbers {
                    let argument = group.writer.at(routine.arguments, 8 * number);
                    let everywhere = group.load_splat(kind, argument);
                    pieces.push(group.repeated(everywhere, kind));
                }
                // Each round joins neighbours, by one more bit of the lanes' numbers.
                let (bits, mut bit) = (bits_of(kind), 1);
                while pieces.len() > 1 {
                    let (lanes, zero) = (group.ramp(bits, 1), group.constant(bits, 0));
                    let tested = group.plain_with(Binary::And, bits, &lanes, bit);
                    let is_lower = group.compare(Comparison::Eq, bits, &tested, &zero);
                    pieces = pieces.chunks(2).map(|pair| group.blend(&is_lower, kind, &pair[0], &pair[1])).collect();
                    bit *= 2;
                }
                pieces.remove(0)
            }
            Shape::Scalar(scalar) => Parts::from_elem(scalar, 1),
            Shape::Vector(parts) => Parts::from_elem(parts[0], 1),
            _ => unreachable!("an argument is one or the other"),
        };
        Ok(Carried { params, variables: initial.into_iter().map(|part| group.writer.variable(part)).collect() })
    }

    /// The arguments' numbers, with what they are to hold.
    fn finish(&mut self, Carried { params, variables }: &Carried) -> Vec<(usize, Var)> {
        let numbers = Vec::from_iter(params.iter().map(|&param| self.argument_of(param)));
        let (kind, group) = (self.scalars.graph[params[0]].kind, &mut *self.scalars.group);
        if params.len() == 1 && !kind.is_float() {
            return vec![(numbers[0], variables[0])];
        }
        let lanes = group.spill(variables);
        let load = |(lane, number)| (number, group.writer.load(bits_of(kind), lanes.plus(lane * kind.bytes())));
        numbers.into_iter().enumerate().map(load).collect()
    }

    fn iteration(&mut self, carried: &[Carried], is_counted: bool) -> Fallible<()> {
        let Translator { nest, graph, .. } = self.scalars;
        for carried in carried {
            self.take(carried);
        }
        let (mut stores, (latch, back)) = (Vec::<Value>::new(), nest.found.back_edges[0]);
        for &id in &nest.blocks {
            self.scalars.block = id;
            if id != nest.found.header {
                for &param in &graph[id].params {
                    let shape = self.scalars.shape(self.resolved(param));
                    self.scalars.shapes.insert(param, shape);
                }
            }
            for &node in &graph[id].nodes {
                match graph[node].op {
                    Op::Store(_) => stores.push(node),
                    Op::Fence(_) => {}
                    Op::Bits if graph[node].args.len() != self.scalars.group.size => return Err(obstacle::NOT_PACKED),
                    Op::Bits => {
                        let mask = self.mask(&graph[node].args)?;
                        let bits = self.scalars.group.mask_bits(&mask);
                        self.scalars.shapes.insert(node, Shape::Scalar(bits));
                    }
                    _ => {
                        for &store in &stores {
                            self.require_independent(store, node)?;
                        }
                        self.scalars.node(node)?;
                    }
                }
            }
            // The routine's count stands for the test of a counted loop.
            if let Some(condition) = graph[id].operand
                && (id != latch || !is_counted)
            {
                self.scalars.guard(condition, nest.edge_on_path(id) == 0)?;
            }
        }

        let mut nexts = Vec::new();
        for Carried { params, .. } in carried {
            let passed = Pack::from_iter(
                params.iter().map(|&it| graph[latch].edges[back].args[self.argument_of(it) - FIRST_CARRIED]),
            );
            nexts.push(if let [scalar] = passed[..] {
                self.scalars.stored(scalar, false)?
            } else {
                self.vector(&passed)?
            });
        }
        let mut held = Vec::new();
        for stores in stores.chunks(self.scalars.group.size) {
            let ((place, elements), values) = (self.elements(stores)?, self.operands(stores, 2));
            held.push((place, elements, self.vector(&values)?));
        }
        if held.is_empty() && self.vectors.is_empty() {
            return Err(obstacle::NOT_PACKED);
        }

        // Nothing fails from here on.
        let group = &mut *self.scalars.group;
        for (place, elements, parts) in held {
            group.store(place, elements, elements.widened(), &parts, None);
        }
        for (Carried { variables, .. }, next) in carried.iter().zip(nexts) {
            group.assign(variables, &next);
        }
        Ok(())
    }

    /// Gives parameters of the header their shapes at the start of an iteration.
    fn take(&mut self, Carried { params, variables }: &Carried) {
        let (kind, scalars) = (self.scalars.graph[params[0]].kind, &mut self.scalars);
        let parts = Parts::from_iter(variables.iter().map(|&variable| scalars.group.writer.read(variable)));
        if let [param] = params[..] {
            return scalars.restore(param, false, parts);
        }
        // Scalar code may use a single lane, so each is also extracted.
        let (width, words) = (scalars.group.width(kind), kind.bytes() as u32 / 4);
        for (lane, &param) in params.iter().enumerate() {
            let everywhere =
                scalars.group.permute(parts[lane / width], |word| (lane % width) as u32 * words + word % words);
            let mut alone = Parts::from_elem(everywhere, 1);
            if !kind.is_float() {
                alone[0] = scalars.group.first_lane(&alone);
            }
            scalars.restore(param, false, alone);
        }
        self.vectors.insert(params.clone(), parts);
    }

    /// Makes sure that a node does not load what an earlier store, which is held back, has put there.
    fn require_independent(&mut self, store: Value, node: Value) -> Fallible<()> {
        let (graph, scalars) = (self.scalars.graph, &mut self.scalars);
        let (store, load) = (&graph[store], &graph[node]);
        let Some(access) = load.op.access() else { return Ok(()) };
        if store.op.access().is_none_or(|stored| stored.location != access.location) {
            return Ok(());
        }
        if store.op.access() == Some(access) && store.args[0] == load.args[0] && access.address_operands() == 2 {
            let [(base, stored), (other, loaded)] = [store, load].map(|it| as_sum(graph, it.args[1]));
            if base == other && stored != loaded {
                return Ok(());
            }
        }
        fired!("packs/load after a store");
        let [ours, theirs] = [store, load].map(|it| scalars.scalar(it.args[0]));
        scalars.forbid(Condition::new(Comparison::Eq, Kind::Long, ours, theirs))
    }

    /// What the path gives a parameter of a later block.
    fn resolved(&self, mut value: Value) -> Value {
        let Translator { nest, graph, .. } = self.scalars;
        while graph[value].op == Op::Parameter
            && nest.contains(graph[value].block)
            && graph[value].block != nest.found.header
        {
            value = nest.passed_on_path(value);
        }
        value
    }

    fn operands(&self, pack: &[Value], position: usize) -> Pack {
        pack.iter().map(|&value| self.resolved(self.scalars.graph[value].args[position])).collect()
    }

    /// Where the elements start, and their kind, if the accesses are to consecutive ones.
    fn elements(&mut self, accesses: &[Value]) -> Fallible<(Place, Kind)> {
        let (graph, size) = (self.scalars.graph, self.scalars.group.size);
        let first = &graph[accesses[0]];
        let Some(Access { location: Location::Element(kind), .. }) =
            first.op.access().filter(|it| *it == Access::element(it.kind))
        else {
            return Err(obstacle::NOT_PACKED);
        };
        let (base, start) = as_sum(graph, first.args[1]);
        let follows = |(lane, &access): (i64, &Value)| {
            let node = &graph[access];
            node.op == first.op && node.args[0] == first.args[0] && as_sum(graph, node.args[1]) == (base, start + lane)
        };
        if accesses.len() != size || kind == Kind::Reference || !(0..).zip(accesses).all(follows) {
            return Err(obstacle::NOT_PACKED);
        }
        let (array, index) = (self.scalars.scalar(first.args[0]), self.scalars.scalar(first.args[1]));
        let address = Address { scale: kind.bytes() as u8, offset: ELEMENTS_OFFSET as i32 };
        Ok((Place { base: array, index: self.scalars.group.writer.extend(index), address }, kind))
    }

    fn vector(&mut self, pack: &[Value]) -> Fallible<Parts> {
        let pack = Pack::from_iter(pack.iter().map(|&value| self.resolved(value)));
        if let Some(parts) = self.vectors.get(&pack) {
            return Ok(parts.clone());
        }
        let Translator { nest, graph, .. } = self.scalars;
        let lanes = self.scalars.lanes(graph[pack[0]].kind)?;
        let parts = if pack.iter().all(|&value| value == pack[0]) {
            self.scalars.vector(pack[0])?
        } else if pack.iter().all(|&value| nest.found.is_invariant(graph, value)) {
            self.pass_as_arguments(&pack, lanes)
        } else {
            self.operation(&pack, lanes)?
        };
        self.vectors.insert(pack, parts.clone());
        Ok(parts)
    }

    /// Passes the values as arguments, one after the other.
    fn pass_as_arguments(&mut self, pack: &[Value], lanes: Kind) -> Parts {
        fired!("packs/vector from before the loop");
        let Translator { group, routine, .. } = &mut self.scalars;
        let first = group.writer.at(routine.arguments, 8 * (routine.first_invariant + routine.invariants.len()));
        routine.invariants.extend(pack);
        let mut words = Parts::new();
        for part in 0..group.part_count(Kind::Long) {
            let Place { base, index, address } = first.plus(part * group.target.bytes());
            words.push(group.writer.pure(
                form::Op::LoadLanes(Kind::Long, Kind::Long, address),
                &[base, index],
                Class::Vector,
            ));
        }
        if lanes.bytes() == 8 { words } else { group.narrow(&words, Kind::Long, Kind::Int) }
    }

    fn operation(&mut self, pack: &[Value], lanes: Kind) -> Fallible<Parts> {
        let (graph, node) = (self.scalars.graph, &self.scalars.graph[pack[0]]);
        let kinds = |value: Value| graph[value].args.iter().map(|&arg| graph[arg].kind);
        if !pack.iter().all(|&value| graph[value].op == node.op && kinds(value).eq(kinds(pack[0]))) {
            return Err(obstacle::NOT_PACKED);
        }
        match node.op {
            // The loop may have overwritten what was loaded before it.
            Op::Load(_) if pack.iter().all(|&load| self.scalars.nest.contains(graph[load].block)) => {
                let (place, elements) = self.elements(pack)?;
                return Ok(self.scalars.group.load(place, elements, lanes, None));
            }
            Op::Compare(_) => {
                let mask = self.mask(pack)?;
                return self.scalars.vector_of(&Shape::Mask(mask), Kind::Int);
            }
            Op::Select => {
                fired!("packs/blend");
                let mask = self.mask(&self.operands(pack, 0))?;
                let (holds, fails) = (self.vector(&self.operands(pack, 1))?, self.vector(&self.operands(pack, 2))?);
                return Ok(self.scalars.group.blend(&mask, lanes, &holds, &fails));
            }
            Op::Binary(Binary::Div | Binary::Rem) if !lanes.is_float() => return Err(obstacle::NOT_PACKED),
            Op::Binary(_) | Op::Unary(_) | Op::Convert(_) | Op::Reinterpret | Op::MulAdd => {}
            _ => return Err(obstacle::NOT_PACKED),
        }
        let a = self.vector(&self.operands(pack, 0))?;
        match node.op {
            Op::Binary(op @ (Binary::Shl | Binary::Shr | Binary::Ushr | Binary::RotateLeft)) => {
                let distances = self.operands(pack, 1);
                if distances.iter().all(|&distance| distance == distances[0]) {
                    return self.scalars.shift(op, lanes, &a, distances[0]);
                }
                let distances = self.vector(&distances)?;
                let distances = self.scalars.group.convert(&distances, Kind::Int, lanes)?;
                self.scalars.group.binary(op, lanes, &a, &distances)
            }
            Op::Binary(op) => {
                let b = self.vector(&self.operands(pack, 1))?;
                self.scalars.group.binary(op, lanes, &a, &b)
            }
            Op::Unary(op) => self.scalars.group.unary(op, lanes, &a),
            Op::Convert(to) => self.scalars.group.convert(&a, graph[node.args[0]].kind, to),
            Op::MulAdd => {
                let (b, c) = (self.vector(&self.operands(pack, 1))?, self.vector(&self.operands(pack, 2))?);
                self.scalars.group.multiply_add(lanes, [&a, &b, &c])
            }
            _ => Ok(a),
        }
    }

    /// Each of the values is 0 or 1.
    fn mask(&mut self, pack: &[Value]) -> Fallible<Mask> {
        let (pack, graph) = (Pack::from_iter(pack.iter().map(|&value| self.resolved(value))), self.scalars.graph);
        let node = &graph[pack[0]];
        let is_alike = |value: &Value| {
            graph[*value].op == node.op
                && graph[*value].args.first().map(|&it| graph[it].kind) == node.args.first().map(|&it| graph[it].kind)
        };
        let are_truths =
            |value: &Value| graph[*value].args.iter().all(|&arg| graph[arg].stamp.is_within(Stamp::BOOLEAN));
        let widest = if self.scalars.lanes(Kind::Int).is_ok() { Kind::Int } else { Kind::Long };
        match node.op {
            _ if !pack.iter().all(is_alike) => {}
            Op::Const(Constant::Int(truth)) => return Ok(self.scalars.group.full_mask(truth != 0, widest)),
            Op::Compare(comparison) => {
                let (a, b) = (self.vector(&self.operands(&pack, 0))?, self.vector(&self.operands(&pack, 1))?);
                let lanes = self.scalars.lanes(graph[node.args[0]].kind)?;
                return Ok(self.scalars.group.compare(comparison, lanes, &a, &b));
            }
            Op::Binary(op @ (Binary::And | Binary::Or | Binary::Xor)) if pack.iter().all(are_truths) => {
                fired!("packs/logic of masks");
                let (a, b) = (self.mask(&self.operands(&pack, 0))?, self.mask(&self.operands(&pack, 1))?);
                let group = &mut *self.scalars.group;
                let (both, either) = (group.logic(Logic::And, &a, &b), group.logic(Logic::Or, &a, &b));
                return Ok(match op {
                    Binary::And => both,
                    Binary::Or => either,
                    _ => group.logic(Logic::Without, &either, &both),
                });
            }
            _ => {}
        }
        let (ints, zero) = (self.vector(&pack)?, self.scalars.group.constant(Kind::Int, 0));
        Ok(self.scalars.group.compare(Comparison::Below, Kind::Int, &zero, &ints))
    }
}
