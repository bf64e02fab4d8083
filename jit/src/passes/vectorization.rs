//! Runs a counted loop over arrays several iterations at a time, in 128-bit vectors.
//!
//! It handles maps, and reductions of integers. One of floating-point numbers would change its result. Accesses stay in
//! their order, each for a whole stride of iterations, and the vector loop is skipped where arrays overlap so that this
//! would show.
//!
//! Needs loops without range checks or polls.

use brolga_classfile::Kind;
use hashbrown::HashMap;

use super::counted_loop::{CountedLoop, element_index};
use super::main_loop::{MainLoop, simple_loop};
use crate::ir::{Access, Binary, BlockId, Comparison, Graph, Loop, Node, Op, Unary, Value};
use crate::oracle::Oracle;

const VECTOR_BYTES: usize = 16;
/// How many vectors a stride may load and store, which keeps them in registers.
const MAX_VECTORS: usize = 12;
const MAX_ACCESSES: usize = 8;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    cfg.loops().iter().filter(|found| vectorize(graph, found).is_some()).count() > 0
}

fn lanes(kind: Kind) -> usize {
    VECTOR_BYTES / kind.bytes()
}

fn access_of(graph: &Graph, node: Value) -> Access {
    let (Op::Load(access) | Op::Store(access)) = graph[node].op else { unreachable!("an access") };
    access
}

/// The operation with which a parameter accumulates, if the loop uses it for nothing else.
fn reduction(graph: &Graph, found: &Loop, position: usize) -> Option<Binary> {
    let block = &graph[found.header];
    let (mut value, back_edge) = (block.params[position], &block.edges[found.back_edges[0].1]);
    let mut ops = Vec::new();
    loop {
        let mut users = block
            .nodes
            .iter()
            .flat_map(|&node| graph[node].args.iter().filter(move |&&arg| arg == value).map(move |_| node));
        let carried = back_edge.args.iter().filter(|&&arg| arg == value).count();
        match (users.next(), users.next(), carried) {
            (None, _, 1) if back_edge.args[position] == value => break,
            (Some(user), None, 0) if let Op::Binary(op) = graph[user].op => {
                ops.push(if op == Binary::Sub && graph[user].args[0] == value { Binary::Add } else { op });
                value = user;
            }
            _ => return None,
        }
    }
    use Binary::*;
    let is_uniform =
        |op: &Binary| matches!(op, Add | And | Or | Xor | Min | Max) && ops.iter().all(|other| other == op);
    ops.first().copied().filter(is_uniform).filter(|_| matches!(graph[value].kind, Kind::Int | Kind::Long))
}

fn vectorize(graph: &mut Graph, found: &Loop) -> Option<()> {
    let (counted, trips) = simple_loop(graph, found)?;
    let original = graph[found.header].clone();
    let is_sequential = |node: Value| {
        element_index(graph, node).is_some_and(|index| {
            counted.growth(graph, index) == Some(1)
                && found.is_invariant(graph, graph[node].args[0])
                && access_of(graph, node).kind != Kind::Reference
        })
    };
    let accesses: Vec<_> = original
        .nodes
        .iter()
        .copied()
        .filter(|&node| !graph[node].op.is_pure() && graph[node].op != Op::LoopEntry { polls: false })
        .collect();
    ((1..=MAX_ACCESSES).contains(&accesses.len()) && accesses.iter().all(|&node| is_sequential(node))).then_some(())?;
    let is_induction = |param: Value| counted.inductions.iter().any(|induction| induction.param == param);
    let reductions = original.params.iter().enumerate().filter(|&(_, &param)| !is_induction(param));
    let reductions: Vec<_> =
        reductions.map(|(position, _)| Some((position, reduction(graph, found, position)?))).collect::<Option<_>>()?;

    let kinds = || accesses.iter().map(|&node| access_of(graph, node).kind);
    // A stride fills a vector of the narrowest lanes, even if only a conversion has those.
    let converted =
        original.nodes.iter().filter_map(|&node| if let Op::Convert(to) = graph[node].op { Some(to) } else { None });
    let mut stride = kinds().chain(converted).chain([Kind::Int]).map(lanes).max()?;
    while kinds().map(|kind| 2 * stride / lanes(kind)).sum::<usize>() <= MAX_VECTORS
        && 16 * stride <= trips
        && stride < 16
    {
        stride *= 2;
    }
    (trips >= 2 * stride).then_some(())?;

    // Until the new blocks are connected, giving up leaves only unused nodes behind.
    let (block, initial) = (graph.add_block(0.0), graph[counted.preheader].edges[0].args.clone());
    let mut vectors = Vectors { graph, counted: &counted, block, known: HashMap::new(), scalars: HashMap::new() };
    let (mut starts, mut nexts) = (Vec::new(), Vec::new());
    for induction in &counted.inductions {
        let (param, step) =
            (vectors.graph.add_param(block, Kind::Int), vectors.graph.int((induction.step * stride as i64) as i32));
        vectors.scalars.insert(induction.param, param);
        starts.push(induction.initial);
        nexts.push((param, step));
    }
    for &(position, op) in &reductions {
        let (param, kind) = (original.params[position], vectors.graph[original.params[position]].kind);
        // The initial value is added in at the end, which does no harm where it may count many times.
        let start =
            if matches!(op, Binary::Add | Binary::Xor) { vectors.graph.integer(kind, 0) } else { initial[position] };
        for part in 0..stride / lanes(kind) {
            let start = vectors.emit_in(counted.preheader, Op::Splat, &[start], kind);
            vectors.known.insert((param, kind, part), vectors.graph.add_param_like(block, start));
            starts.push(start);
        }
    }
    accesses.iter().try_for_each(|&node| vectors.access(node, stride))?;
    let mut totals = Vec::new();
    for &(position, _) in &reductions {
        let next = original.edges[found.back_edges[0].1].args[position];
        let kind = vectors.graph[next].kind;
        totals.push((0..stride / lanes(kind)).map(|part| vectors.part(next, kind, part)).collect::<Option<Vec<_>>>()?);
    }

    let main = MainLoop::new(graph, &counted, stride, block);
    let mut nexts: Vec<_> = nexts
        .into_iter()
        .map(|(param, step)| graph.push(block, Op::Binary(Binary::Add), &[param, step], Kind::Int))
        .collect();
    let next_of = |param: Value| {
        counted.inductions.iter().position(|induction| induction.param == param).map(|index| nexts[index])
    };
    let mut results: Vec<_> = original.params.iter().map(|&param| next_of(param).unwrap_or(param)).collect();
    let counter = next_of(counted.counter.param).expect("the counter is an induction");
    for (&(position, op), parts) in reductions.iter().zip(&totals) {
        results[position] = reduce(graph, main.after, op, parts, initial[position]);
    }
    nexts.extend(totals.into_iter().flatten());
    let has_room = main.has_room(graph, counted.preheader, counted.counter.initial);
    let may_enter = unless_overlapping(graph, &counted, &accesses, stride, has_room);
    main.connect(graph, &counted, may_enter, &starts, counter, &nexts);
    graph[main.after].jump(found.header, &results);
    Some(())
}

/// Combines `initial` with every lane of the parts.
fn reduce(graph: &mut Graph, block: BlockId, op: Binary, parts: &[Value], initial: Value) -> Value {
    let kind = graph[initial].kind;
    let combine = |a, b| graph.append(block, Node { is_vector: true, ..Node::new(Op::Binary(op), &[a, b], kind) });
    let vector = parts.iter().copied().reduce(combine).expect("a stride has a part");
    (0..lanes(kind) as u8).fold(initial, |total, lane| {
        let lane = graph.push(block, Op::Lane(lane), &[vector], kind);
        graph.push(block, Op::Binary(op), &[total, lane], kind)
    })
}

/// `condition`, unless some access touches what an earlier one, a store being among the two, touches later in a stride.
fn unless_overlapping(
    graph: &mut Graph,
    counted: &CountedLoop,
    accesses: &[Value],
    stride: usize,
    mut condition: Value,
) -> Value {
    let [never, one, reach] = [0, 1, stride as i32 - 1].map(|number| graph.int(number));
    for (earlier, later) in
        (0..accesses.len()).flat_map(|later| (0..later).map(move |earlier| (accesses[earlier], accesses[later])))
    {
        let is_store = |node: Value| matches!(graph[node].op, Op::Store(_));
        let [first, second] = [earlier, later].map(|node| access_of(graph, node));
        if first.location != second.location || !is_store(earlier) && !is_store(later) {
            continue;
        }
        let arrays = [earlier, later].map(|node| graph[node].args[0]);
        let [from, to] = [earlier, later].map(|node| counted.first_value(graph, graph[node].args[1]));
        let mut push = |op, args: &[Value]| graph.push(counted.preheader, op, args, Kind::Int);
        let distance = push(Op::Binary(Binary::Sub), &[to, from]);
        let gap = push(Op::Binary(Binary::Sub), &[distance, one]);
        // Indices in different units say nothing about each other.
        let is_near = if first.kind == second.kind { push(Op::Compare(Comparison::Below), &[gap, reach]) } else { one };
        let is_same = push(Op::Compare(Comparison::Eq), &arrays);
        let overlaps = push(Op::Binary(Binary::And), &[is_same, is_near]);
        condition = push(Op::Select, &[overlaps, never, condition]);
    }
    condition
}

/// The vector form of a loop's values. A value takes several vectors for a stride: its *parts*.
struct Vectors<'a> {
    graph: &'a mut Graph,
    counted: &'a CountedLoop<'a>,
    block: BlockId,
    /// By value, kind of lane and part. Lanes that are narrower than the value hold its low bits.
    known: HashMap<(Value, Kind, usize), Value>,
    /// What sums of inductions are in the stride's first iteration.
    scalars: HashMap<Value, Value>,
}

/// Vectors do not tell `char` from `short`.
fn lane_kind(kind: Kind) -> Kind {
    if kind == Kind::Char { Kind::Short } else { kind }
}

const INTEGERS: [Kind; 4] = [Kind::Byte, Kind::Short, Kind::Int, Kind::Long];

impl Vectors<'_> {
    fn emit_in(&mut self, block: BlockId, op: Op, args: &[Value], kind: Kind) -> Value {
        self.graph.append(block, Node { is_vector: true, ..Node::new(op, args, kind) })
    }

    fn emit(&mut self, op: Op, args: &[Value], kind: Kind) -> Value {
        self.emit_in(self.block, op, args, kind)
    }

    fn scalar(&mut self, value: Value) -> Value {
        if self.counted.found.is_invariant(self.graph, value) {
            return value;
        }
        self.scalars.get(&value).copied().unwrap_or_else(|| {
            let args = [0, 1].map(|index| self.scalar(self.graph[value].args[index]));
            let copy = self.graph.push(self.block, self.graph[value].op, &args, Kind::Int);
            *self.scalars.entry(value).or_insert(copy)
        })
    }

    fn access(&mut self, node: Value, stride: usize) -> Option<()> {
        let (access, args) = (access_of(self.graph, node), self.graph[node].args.clone());
        let (kind, index) = (lane_kind(access.kind), self.scalar(args[1]));
        for part in 0..stride / lanes(kind) {
            let access = Access { displacement: (part * lanes(kind)) as i32, ..access };
            if let Some(&stored) = args.get(2) {
                let stored = self.part(stored, kind, part)?;
                self.graph.push(self.block, Op::Store(access), &[args[0], index, stored], Kind::Void);
            } else {
                let loaded = self.emit(Op::Load(access), &[args[0], index], kind);
                self.known.insert((node, kind, part), loaded);
            }
        }
        Some(())
    }

    /// `None` if the value has no vector form.
    fn part(&mut self, value: Value, kind: Kind, part: usize) -> Option<Value> {
        let is_invariant = self.counted.found.is_invariant(self.graph, value);
        let key = (value, kind, if is_invariant { 0 } else { part });
        let vector = match self.known.get(&key) {
            Some(&vector) => vector,
            None if is_invariant => self.emit_in(self.counted.preheader, Op::Splat, &[value], kind),
            None => self.compute(value, kind, part)?,
        };
        Some(*self.known.entry(key).or_insert(vector))
    }

    /// Extends the value from its low bits, which are of the kind `from`.
    fn widen(&mut self, value: Value, from: Kind, is_signed: bool, kind: Kind, part: usize) -> Option<Value> {
        if kind.bytes() <= from.bytes() {
            return self.part(value, kind, part);
        }
        let narrow = self.widen(value, from, is_signed, INTEGERS[kind.bytes().ilog2() as usize - 1], part / 2)?;
        Some(self.emit(Op::Widen { is_upper_half: part % 2 == 1, is_signed }, &[narrow], kind))
    }

    fn compute(&mut self, value: Value, kind: Kind, part: usize) -> Option<Value> {
        use Binary::*;
        let Node { op, args, kind: own, .. } = self.graph[value].clone();
        let is_float = |kind| matches!(kind, Kind::Float | Kind::Double);
        let operands = |this: &mut Self, args: &[Value]| {
            args.iter().map(|&arg| this.part(arg, kind, part)).collect::<Option<Vec<_>>>()
        };
        let is_lane_wise = match op {
            // The low bits of these depend only on the operands' low bits.
            Op::Binary(Add | Sub | And | Or | Xor) | Op::Unary(Unary::Neg) => true,
            Op::Binary(Mul) => kind != Kind::Byte,
            Op::Binary(Min | Max) | Op::Unary(Unary::Abs) => kind == own,
            Op::Binary(Div) | Op::Unary(Unary::Sqrt) => is_float(kind),
            _ => false,
        };
        let masked =
            self.graph.operands(value, Op::Binary(And)).filter(|&[_, mask]| self.graph.as_integer(mask) == Some(0xff));
        Some(match op {
            _ if let Some([bits, _]) = masked.filter(|&[bits, _]| self.known.contains_key(&(bits, Kind::Byte, 0))) => {
                self.widen(bits, Kind::Byte, false, kind, part)?
            }
            Op::Load(Access { kind: narrow, .. }) if kind.bytes() > narrow.bytes() => {
                self.widen(value, narrow, narrow != Kind::Char, kind, part)?
            }
            Op::Convert(Kind::Float) if self.graph[args[0]].kind == Kind::Int => {
                let ints = self.part(args[0], Kind::Int, part)?;
                self.emit(op, &[ints], kind)
            }
            Op::Convert(to) if !is_float(to) && !is_float(self.graph[args[0]].kind) => {
                let from = if to == Kind::Long { Kind::Int } else { to };
                self.widen(args[0], from, to != Kind::Char, kind, part)?
            }
            _ if is_lane_wise => {
                let operands = operands(self, &args)?;
                self.emit(op, &operands, kind)
            }
            _ if kind != own => {
                let wider = *INTEGERS.get(kind.bytes().ilog2() as usize + 1)?;
                let halves = [self.part(value, wider, 2 * part)?, self.part(value, wider, 2 * part + 1)?];
                self.emit(Op::Pack, &halves, kind)
            }
            Op::Compare(_) if self.graph[args[0]].kind == kind => {
                let compared = operands(self, &args)?;
                let mask = self.emit(op, &compared, kind);
                self.emit(Op::Unary(Unary::Neg), &[mask], kind)
            }
            Op::Parameter => {
                let step = self.counted.growth(self.graph, value)? as i32;
                let ramp = Op::Ramp { first: step * (part * lanes(kind)) as i32, step };
                let (ramp, first) = (self.emit_in(self.counted.preheader, ramp, &[], kind), self.scalar(value));
                let first = self.emit(Op::Splat, &[first], kind);
                self.emit(Op::Binary(Add), &[first, ramp], kind)
            }
            Op::Binary(Shl | Shr | Ushr) if self.counted.found.is_invariant(self.graph, args[1]) => {
                let shifted = self.part(args[0], kind, part)?;
                self.emit(op, &[shifted, args[1]], kind)
            }
            Op::Select
                if let Node { op: comparison @ Op::Compare(_), args: compared, .. } = self.graph[args[0]].clone() =>
            {
                (self.graph[compared[0]].kind == kind).then_some(())?;
                let (compared, choices) = (operands(self, &compared)?, operands(self, &args[1..])?);
                let mask = self.emit(comparison, &compared, kind);
                self.emit(op, &[mask, choices[0], choices[1]], kind)
            }
            _ => return None,
        })
    }
}
