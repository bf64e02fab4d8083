//! Runs a [`VectorLoop`] several iterations at a time, in Cranelift's 128-bit vectors.
//!
//! Needs loops without range checks or polls.

use brolga_classfile::Kind;
use hashbrown::HashMap;
use strum::VariantArray;

use super::counted_loop::CountedLoop;
use super::main_loop::MainLoop;
use super::vector_loop::{VectorLoop, access_of};
use crate::coverage::pairs;
use crate::ir::{Access, Binary, BlockId, Graph, Loop, Node, Op, Reduction, Unary, Value};
use crate::oracle::Oracle;

const VECTOR_BYTES: usize = 16;
/// How many vectors a stride may load and store, which keeps them in registers.
const MAX_VECTORS: usize = 12;
const MAX_STRIDE: usize = 16;

pub fn run(graph: &mut Graph, _: &dyn Oracle) -> bool {
    let cfg = graph.normalize_loops();
    cfg.loops().iter().filter(|found| vectorize(graph, found).is_some()).count() > 0
}

fn lanes(kind: Kind) -> usize {
    VECTOR_BYTES / kind.bytes()
}

/// `None` if the loop is usually too short.
fn choose_stride(graph: &Graph, VectorLoop { counted, trips, accesses, .. }: &VectorLoop) -> Option<usize> {
    let kinds = || accesses.iter().map(|&node| access_of(graph, node).kind);
    // A stride fills a vector of the narrowest lanes, even if only a conversion has those.
    let converted = counted
        .found
        .nodes(graph)
        .filter_map(|node| if let Op::Convert(to) = graph[node].op { Some(to) } else { None });
    let mut stride = kinds().chain(converted).chain([Kind::Int]).map(lanes).max()?;
    let vectors = |stride: usize| kinds().map(|kind| stride / lanes(kind)).sum::<usize>();
    while stride < MAX_STRIDE && vectors(2 * stride) <= MAX_VECTORS && 16 * stride <= *trips {
        stride *= 2;
    }
    (*trips >= 2 * stride).then_some(stride)
}

fn vectorize(graph: &mut Graph, found: &Loop) -> Option<()> {
    let vector_loop = VectorLoop::of(graph, found)?;
    let (VectorLoop { counted, accesses, reductions, .. }, stride) =
        (&vector_loop, choose_stride(graph, &vector_loop)?);

    // Until the new block is connected, giving up leaves only unused nodes behind. Its parameters are the inductions,
    // then the parts of each reduction.
    let block = graph.add_block(0.0);
    let (descends, known, scalars) = (vector_loop.descends, HashMap::new(), HashMap::new());
    let mut vectors = Vectors { graph, counted, block, stride, descends, known, scalars };
    let mut starts = vectors.start_inductions();
    reductions.iter().for_each(|reduction| starts.extend(vectors.start_total(reduction)));
    accesses.iter().try_for_each(|&node| vectors.access(node))?;
    let totals = reductions.iter().map(|reduction| vectors.parts(reduction.next)).collect::<Option<Vec<_>>>()?;

    let main = MainLoop::new(graph, counted, stride, block);
    let (mut nexts, mut results) = (Vec::new(), HashMap::new());
    for (induction, param) in counted.inductions.iter().zip(graph[block].params.clone()) {
        let step = graph.int((induction.step * stride as i64) as i32);
        let next = graph.push(block, Op::Binary(Binary::Add), &[param, step], Kind::Int);
        nexts.push(next);
        results.insert(induction.param, next);
    }
    for (reduction, parts) in reductions.iter().zip(totals) {
        fired!("vectorization/reduction");
        results.insert(reduction.param, reduce(graph, main.after, reduction.op, &parts, reduction.initial));
        nexts.extend(parts);
    }
    let has_room = main.has_room(graph, counted.preheader, counted.counter.initial);
    let may_enter = vector_loop.unless_overlapping(graph, stride, has_room);
    main.connect(graph, counted, may_enter, &starts, results[&counted.counter.param], &nexts);
    let results = Vec::from_iter(graph[found.header].params.iter().map(|param| results[param]));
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

/// The vector form of a loop's values. A value takes several vectors for a stride: its *parts*.
struct Vectors<'a> {
    graph: &'a mut Graph,
    counted: &'a CountedLoop<'a>,
    block: BlockId,
    stride: usize,
    /// Lanes are in the order of memory, so then the stride's first iteration has the last one.
    descends: bool,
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

fn is_float(kind: Kind) -> bool {
    matches!(kind, Kind::Float | Kind::Double)
}

/// Whether one instruction does the operation in lanes of that kind, for a value whose own kind is `own`.
fn is_lane_wise(op: Op, kind: Kind, own: Kind) -> bool {
    use Binary::*;
    match op {
        // The low bits of these depend only on the operands' low bits.
        Op::Binary(Add | Sub) | Op::Unary(Unary::Neg) => true,
        Op::Binary(And | Or | Xor) => !is_float(kind),
        Op::Binary(Mul) => kind != Kind::Byte,
        Op::Binary(Min | Max) | Op::Unary(Unary::Abs) => kind == own,
        Op::Binary(Div) | Op::Unary(Unary::Sqrt) => is_float(kind),
        _ => false,
    }
}

cases!("vectorization", {
    let ops = Binary::VARIANTS.iter().map(|&op| Op::Binary(op)).chain(Unary::VARIANTS.iter().map(|&op| Op::Unary(op)));
    let (ops, kinds) = (Vec::from_iter(ops), [&INTEGERS[..], &[Kind::Float, Kind::Double]].concat());
    let lane_wise = pairs(&ops, &kinds).filter(|&(op, kind)| is_lane_wise(op, kind, kind.widened()));
    Vec::from_iter(lane_wise.map(|(op, kind)| (op.to_string(), kind)))
});

impl Vectors<'_> {
    fn emit_in(&mut self, block: BlockId, op: Op, args: &[Value], kind: Kind) -> Value {
        self.graph.append(block, Node { is_vector: true, ..Node::new(op, args, kind) })
    }

    fn emit(&mut self, op: Op, args: &[Value], kind: Kind) -> Value {
        self.emit_in(self.block, op, args, kind)
    }

    /// Gives the block a parameter for each, and returns their first values.
    fn start_inductions(&mut self) -> Vec<Value> {
        for induction in &self.counted.inductions {
            self.scalars.insert(induction.param, self.graph.add_param(self.block, Kind::Int));
        }
        self.counted.inductions.iter().map(|induction| induction.initial).collect()
    }

    /// Gives the block a parameter for each part, and returns their first values.
    fn start_total(&mut self, reduction: &Reduction) -> Vec<Value> {
        let kind = self.graph[reduction.param].kind;
        let (start, parts) =
            (self.emit_in(self.counted.preheader, Op::Splat, &[reduction.start], kind), self.stride / lanes(kind));
        for part in 0..parts {
            self.known.insert((reduction.param, kind, part), self.graph.add_param_like(self.block, start));
        }
        vec![start; parts]
    }

    fn parts(&mut self, value: Value) -> Option<Vec<Value>> {
        let kind = self.graph[value].kind;
        (0..self.stride / lanes(kind)).map(|part| self.part(value, kind, part)).collect()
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

    /// How many elements a part's first lane is from that of the stride's first iteration.
    fn offset_of(&self, part: usize, kind: Kind) -> i32 {
        (part * lanes(kind)) as i32 - if self.descends { self.stride as i32 - 1 } else { 0 }
    }

    fn access(&mut self, node: Value) -> Option<()> {
        let (access, args) = (access_of(self.graph, node), self.graph[node].args.clone());
        let (kind, index) = (lane_kind(access.kind), self.scalar(args[1]));
        for part in 0..self.stride / lanes(kind) {
            let access = Access { displacement: self.offset_of(part, kind), ..access };
            let vector_access = if let Some(&stored) = args.get(2) {
                let stored = self.part(stored, kind, part)?;
                self.graph.push(self.block, Op::Store(access), &[args[0], index, stored], Kind::Void)
            } else {
                let loaded = self.emit(Op::Load(access), &[args[0], index], kind);
                self.known.insert((node, kind, part), loaded);
                loaded
            };
            self.graph[vector_access].guards = self.graph[node].guards.clone();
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
        let operands = |this: &mut Self, args: &[Value]| {
            args.iter().map(|&arg| this.part(arg, kind, part)).collect::<Option<Vec<_>>>()
        };
        let masked =
            self.graph.operands(value, Op::Binary(And)).filter(|&[_, mask]| self.graph.as_integer(mask) == Some(0xff));
        Some(match op {
            _ if let Some([bits, _]) = masked.filter(|&[bits, _]| self.known.contains_key(&(bits, Kind::Byte, 0))) => {
                fired!("vectorization/unsigned bytes");
                self.widen(bits, Kind::Byte, false, kind, part)?
            }
            Op::Load(Access { kind: narrow, .. }) if kind.bytes() > narrow.bytes() => {
                self.widen(value, narrow, narrow != Kind::Char, kind, part)?
            }
            Op::Convert(Kind::Float) if self.graph[args[0]].kind == Kind::Int => {
                fired!("vectorization/int to float");
                let ints = self.part(args[0], Kind::Int, part)?;
                self.emit(op, &[ints], kind)
            }
            Op::Convert(to) if !is_float(to) && !is_float(self.graph[args[0]].kind) => {
                fired!("vectorization/conversion of integers");
                let from = if to == Kind::Long { Kind::Int } else { to };
                self.widen(args[0], from, to != Kind::Char, kind, part)?
            }
            _ if is_lane_wise(op, kind, own) => {
                fired!("vectorization", (op.to_string(), kind));
                let operands = operands(self, &args)?;
                self.emit(op, &operands, kind)
            }
            _ if kind != own => {
                let wider = *INTEGERS.get(kind.bytes().ilog2() as usize + 1)?;
                let halves = [self.part(value, wider, 2 * part)?, self.part(value, wider, 2 * part + 1)?];
                self.emit(Op::Pack, &halves, kind)
            }
            Op::Compare(_) if self.graph[args[0]].kind == kind => {
                fired!("vectorization/condition as a number");
                let compared = operands(self, &args)?;
                let mask = self.emit(op, &compared, kind);
                self.emit(Op::Unary(Unary::Neg), &[mask], kind)
            }
            Op::Parameter => {
                let step = self.counted.growth(self.graph, value)? as i32 * if self.descends { -1 } else { 1 };
                let ramp = Op::Ramp { first: step * self.offset_of(part, kind), step };
                let (ramp, first) = (self.emit_in(self.counted.preheader, ramp, &[], kind), self.scalar(value));
                let first = self.emit(Op::Splat, &[first], kind);
                self.emit(Op::Binary(Add), &[first, ramp], kind)
            }
            Op::Binary(Shl | Shr | Ushr) if self.counted.found.is_invariant(self.graph, args[1]) => {
                fired!("vectorization/shift");
                let shifted = self.part(args[0], kind, part)?;
                self.emit(op, &[shifted, args[1]], kind)
            }
            Op::Select
                if let Node { op: comparison @ Op::Compare(_), args: compared, .. } = self.graph[args[0]].clone() =>
            {
                (self.graph[compared[0]].kind == kind).then_some(())?;
                let (compared, choices) = (operands(self, &compared)?, operands(self, &args[1..])?);
                fired!("vectorization/select");
                let mask = self.emit(comparison, &compared, kind);
                self.emit(op, &[mask, choices[0], choices[1]], kind)
            }
            _ => return None,
        })
    }
}
