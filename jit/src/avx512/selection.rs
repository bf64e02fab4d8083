//! Chooses the instructions that compute a loop's values a stride at a time, with Java's results at the edges.

use brolga_classfile::Kind;
use hashbrown::HashMap;
use iced_x86::Code;
use strum::VariantArray;

use super::program::{Mask, Operand, Program, Vector};
use super::{VECTOR_BYTES, instructions};
use crate::coverage::pairs;
use crate::ir::{Binary, Comparison, Constant, Graph, Induction, Loop, Node, Op, Reduction, Unary, Value};

const LANES: [Kind; 6] = [Kind::Byte, Kind::Short, Kind::Int, Kind::Long, Kind::Float, Kind::Double];

cases!(
    "wide-vectorization",
    pairs(Binary::VARIANTS, &LANES).filter(|&(op, lanes)| {
        // Negation and `abs` work on the bits of floating-point lanes, but nothing sets one.
        let is_unused = op == Binary::Or && matches!(lanes, Kind::Float | Kind::Double);
        instructions::binary(op, lanes).is_some() && !is_unused
            || instructions::shift(op, lanes).is_some()
            || instructions::extreme(op, lanes).is_some()
    })
);
cases!(
    "wide-vectorization",
    pairs(Unary::VARIANTS, &LANES).filter(|&(op, lanes)| instructions::unary(op, lanes).is_some())
);
cases!(
    "wide-vectorization",
    pairs(&LANES, &LANES)
        .filter(|&(from, to)| instructions::convert(from, to).is_some())
        .map(|(from, to)| (from, "to", to))
);
cases!("wide-vectorization", LANES.map(|lanes| ("store", lanes)));
cases!("wide-vectorization", LANES[2..].iter().flat_map(|lanes| [("select by", lanes), ("reduction", lanes)]));

/// A loop of one block, which does nothing but arithmetic and `accesses`. Iterations are numbered from the
/// one with the lowest indices, and each access is one element further up in the next.
pub struct Source<'a> {
    pub found: &'a Loop,
    pub accesses: &'a [Value],
    /// Whether the iterations run from the highest number down.
    pub descends: bool,
    pub inductions: &'a [Induction],
    pub reduction: Option<Reduction>,
    /// The usual number of iterations.
    pub trips: usize,
}

pub struct Selection<'a> {
    graph: &'a mut Graph,
    source: &'a Source<'a>,
    int_lanes: Kind,
    known: HashMap<Value, Vector>,
    invariants: Vec<Value>,
    program: Program,
}

/// Every method gives `None` for what has no vector form.
impl<'a> Selection<'a> {
    /// Holds each `int` in a lane of the kind `int_lanes`. Also returns the invariants that the program takes.
    pub fn run(graph: &'a mut Graph, source: &'a Source, int_lanes: Kind) -> Option<(Program, Vec<Value>)> {
        let accesses = source.accesses.iter().map(|&node| graph[node].op.access()).collect::<Option<_>>()?;
        let is_store = |graph: &Graph, node: Value| matches!(graph[node].op, Op::Store(_));
        let leading_access = source.accesses.iter().position(|&node| is_store(graph, node)).unwrap_or(0);
        let program = Program { accesses, leading_access, descends: source.descends, ..Program::default() };
        let mut this = Selection { graph, source, int_lanes, known: HashMap::new(), invariants: Vec::new(), program };
        let total = match source.reduction {
            Some(reduction) => Some((reduction, this.start_total(reduction)?)),
            None => None,
        };
        for (number, &node) in source.accesses.iter().enumerate() {
            if is_store(this.graph, node) {
                this.store(number)?;
            }
        }
        if let Some((reduction, total)) = total {
            this.finish_total(reduction, total)?;
        }
        (!this.program.body.is_empty()).then_some((this.program, this.invariants))
    }

    fn lanes(&self, kind: Kind) -> Kind {
        if kind == Kind::Int { self.int_lanes } else { kind }
    }

    /// Succeeds if lanes hold the whole of an `int`.
    fn whole_ints(&self) -> Option<()> {
        (self.int_lanes == Kind::Int).then_some(())
    }

    fn store(&mut self, number: usize) -> Option<()> {
        let (elements, mut stored) =
            (self.program.accesses[number].kind, self.graph[self.source.accesses[number]].args[2]);
        // The store drops the upper bits anyway.
        if matches!(self.graph[stored].op, Op::Convert(to) if (elements.bytes()..4).contains(&to.bytes())) {
            fired!("wide-vectorization/narrowing left to the store");
            stored = Some(self.graph[stored].args[0]).filter(|&it| self.graph[it].kind == Kind::Int).unwrap_or(stored);
        }
        let (lanes, vector) = (self.lanes(self.graph[stored].kind), self.vector(stored)?);
        // A load waits for its first use, which keeps registers free, but never passes a store.
        for &earlier in &self.source.accesses[..number] {
            if matches!(self.graph[earlier].op, Op::Load(_)) {
                self.vector(earlier)?;
            }
        }
        let [_, store] = instructions::transfer(elements, lanes)?;
        fired!("wide-vectorization", ("store", lanes));
        self.program.push(store, &[Operand::Elements(number), Operand::Vector(vector)], Mask::Iterations(lanes));
        Some(())
    }

    fn load(&mut self, node: Value) -> Option<Vector> {
        let (number, lanes) =
            (self.source.accesses.iter().position(|&it| it == node)?, self.lanes(self.graph[node].kind));
        let [load, _] = instructions::transfer(self.program.accesses[number].kind, lanes)?;
        let loaded = self.program.new_vector(lanes, false);
        self.program.push(load, &[Operand::Vector(loaded), Operand::Elements(number)], Mask::Iterations(lanes));
        Some(loaded)
    }

    fn start_total(&mut self, reduction: Reduction) -> Option<Vector> {
        self.whole_ints()?;
        let (lanes, start) = (self.graph[reduction.param].kind, self.argument(reduction.start));
        let total = Vector { is_invariant: false, ..self.program.compute(instructions::splat(lanes), &[start], lanes) };
        self.known.insert(reduction.param, total);
        Some(total)
    }

    fn finish_total(&mut self, reduction: Reduction, total: Vector) -> Option<()> {
        let (lanes, next) = (self.graph[reduction.param].kind, self.vector(reduction.next)?);
        let [copy, _] = instructions::transfer(lanes, lanes)?;
        self.program.push(copy, &[total, next].map(Operand::Vector), Mask::Iterations(lanes));
        fired!("wide-vectorization", ("reduction", lanes));
        let (loop_end, mut folded) = (self.program.body.len(), total);
        for bytes in (1..).map(|halvings| VECTOR_BYTES >> halvings).take_while(|&bytes| bytes >= lanes.bytes()) {
            let sources = [Operand::Vector(folded), Operand::Vector(folded), Operand::Immediate(bytes as u8 / 4)];
            let turned = self.program.compute(Code::EVEX_Valignd_zmm_k1z_zmm_zmmm512b32_imm8, &sources, lanes);
            folded = self.binary(reduction.op, folded, turned, lanes)?;
        }
        (self.program.after, self.program.result) = (self.program.body.split_off(loop_end), Some(folded));
        Some(())
    }

    fn argument(&mut self, value: Value) -> Operand {
        self.invariants.push(value);
        Operand::Invariant(self.invariants.len() - 1)
    }

    fn constant(&mut self, kind: Kind, bits: i64) -> Option<Vector> {
        let value = self.graph.constant(Constant::from_bits(kind, bits as u64));
        self.vector(value)
    }

    fn vector(&mut self, value: Value) -> Option<Vector> {
        if let Some(&vector) = self.known.get(&value) {
            return Some(vector);
        }
        let lanes = Some(self.lanes(self.graph[value].kind)).filter(|&lanes| lanes != Kind::Reference)?;
        let vector = if self.source.found.is_invariant(self.graph, value) {
            let argument = self.argument(value);
            self.program.compute(instructions::splat(lanes), &[argument], lanes)
        } else {
            self.operation(value, lanes)?
        };
        self.known.insert(value, vector);
        Some(vector)
    }

    fn operation(&mut self, value: Value, lanes: Kind) -> Option<Vector> {
        let Node { op, args, kind, .. } = self.graph[value].clone();
        match op {
            Op::Load(_) => self.load(value),
            Op::Parameter => self.induction(value),
            Op::Binary(op) if let Some(codes) = instructions::shift(op, lanes) => {
                fired!("wide-vectorization", (op, lanes));
                self.shift(codes, &args, lanes)
            }
            Op::Binary(op) => {
                let (a, b) = (self.vector(args[0])?, self.vector(args[1])?);
                self.binary(op, a, b, lanes)
            }
            Op::Unary(op) => self.vector(args[0]).and_then(|operand| self.unary(op, operand, kind)),
            Op::Convert(to) => {
                self.vector(args[0]).and_then(|operand| self.convert(operand, self.graph[args[0]].kind, to))
            }
            Op::Reinterpret => {
                fired!("wide-vectorization/reinterpretation");
                self.whole_ints().and_then(|()| self.vector(args[0]))
            }
            Op::Compare(_) => {
                fired!("wide-vectorization/condition as a number");
                let (one, zero) = (self.constant(Kind::Int, 1)?, self.constant(Kind::Int, 0)?);
                self.select(value, one, zero, lanes)
            }
            Op::Select => {
                let (holds, fails) = (self.vector(args[1])?, self.vector(args[2])?);
                self.select(args[0], holds, fails, lanes)
            }
            Op::MulAdd => {
                fired!("wide-vectorization/fma");
                let [a, b, c] = [self.vector(args[0])?, self.vector(args[1])?, self.vector(args[2])?];
                let (sum, [copy, _]) = (self.program.new_vector(lanes, false), instructions::transfer(lanes, lanes)?);
                self.program.push(copy, &[sum, c].map(Operand::Vector), Mask::None);
                self.program.push(instructions::multiply_add(lanes), &[sum, a, b].map(Operand::Vector), Mask::None);
                Some(sum)
            }
            _ => None,
        }
    }

    fn induction(&mut self, param: Value) -> Option<Vector> {
        self.whole_ints()?;
        let &Induction { initial, step, .. } = self.source.inductions.iter().find(|it| it.param == param)?;
        fired!("wide-vectorization/counter");
        let lane = self.program.compute(Code::EVEX_Vpmovzxbd_zmm_k1z_xmmm128, &[Operand::LaneNumbers], Kind::Int);
        let first = self.program.compute(Code::EVEX_Vpbroadcastd_zmm_k1z_r32, &[Operand::Iteration], Kind::Int);
        let mut distance = self.binary(Binary::Add, first, lane, Kind::Int)?;
        if step != 1 {
            fired!("wide-vectorization/counter with a step");
            let step = self.constant(Kind::Int, step)?;
            distance = self.binary(Binary::Mul, distance, step, Kind::Int)?;
        }
        let initial = self.vector(initial)?;
        self.binary(Binary::Add, initial, distance, Kind::Int)
    }

    fn binary(&mut self, op: Binary, a: Vector, b: Vector, lanes: Kind) -> Option<Vector> {
        fired!("wide-vectorization", (op, lanes));
        let [left, right] = [a, b].map(Operand::Vector);
        if let Some((code, which)) = instructions::extreme(op, lanes) {
            let extreme = self.program.compute(code, &[left, right, Operand::Immediate(which)], lanes);
            let nan = self.binary(Binary::Add, a, b, lanes)?;
            self.test_for_nan(a, b, lanes)?;
            return Some(self.blend(nan, extreme, lanes));
        }
        match (op, lanes) {
            // A `double` is precise enough. The one quotient that does not fit comes out as the least `int`, as it must.
            (Binary::Div, Kind::Int) => {
                fired!("wide-vectorization/Div Int");
                let [a, b] = [self.cast(a, lanes, Kind::Double)?, self.cast(b, lanes, Kind::Double)?];
                self.binary(op, a, b, Kind::Double).and_then(|quotient| self.cast(quotient, Kind::Double, lanes))
            }
            (Binary::Rem, Kind::Int) => {
                fired!("wide-vectorization/Rem Int");
                let quotient = self.binary(Binary::Div, a, b, lanes)?;
                self.binary(Binary::Mul, quotient, b, lanes).and_then(|whole| self.binary(Binary::Sub, a, whole, lanes))
            }
            _ => Some(self.program.compute(instructions::binary(op, lanes)?, &[left, right], lanes)),
        }
    }

    fn shift(&mut self, [by_vector, by_immediate]: [Code; 2], args: &[Value], lanes: Kind) -> Option<Vector> {
        let (shifted, low_bits) = (Operand::Vector(self.vector(args[0])?), 8 * lanes.bytes() as i64 - 1);
        if let Some(distance) = self.graph.as_integer(args[1]) {
            let distance = Operand::Immediate((distance & low_bits) as u8);
            return Some(self.program.compute(by_immediate, &[shifted, distance], lanes));
        }
        fired!("wide-vectorization/shift by a vector");
        let distance = self.vector(args[1])?;
        let (distance, low_bits) =
            (self.convert(distance, self.graph[args[1]].kind, lanes)?, self.constant(lanes, low_bits)?);
        let distance = self.binary(Binary::And, distance, low_bits, lanes)?;
        Some(self.program.compute(by_vector, &[shifted, Operand::Vector(distance)], lanes))
    }

    fn unary(&mut self, op: Unary, operand: Vector, kind: Kind) -> Option<Vector> {
        let (lanes, sign) = (self.lanes(kind), 1i64 << (8 * kind.bytes() - 1));
        let (op, bits) = match (op, kind) {
            (Unary::Neg, Kind::Int | Kind::Long) => (Binary::Sub, 0),
            (Unary::Neg, _) => (Binary::Xor, sign),
            (Unary::Abs, Kind::Float | Kind::Double) => (Binary::And, !sign),
            _ => {
                fired!("wide-vectorization", (op, lanes));
                let (code, immediate) = instructions::unary(op, lanes)?;
                let sources =
                    Vec::from_iter([Operand::Vector(operand)].into_iter().chain(immediate.map(Operand::Immediate)));
                return Some(self.program.compute(code, &sources, lanes));
            }
        };
        self.constant(kind, bits).and_then(|constant| self.binary(op, constant, operand, lanes))
    }

    /// Java's conversion.
    fn convert(&mut self, operand: Vector, from: Kind, to: Kind) -> Option<Vector> {
        use Kind::*;
        match (from, to) {
            _ if from == to => Some(operand),
            (Int, Byte | Short | Char) if to.bytes() >= self.int_lanes.bytes() => Some(operand),
            (_, Byte | Short | Char) => {
                fired!("wide-vectorization/narrowing by shifts");
                let (int, unused) = (self.convert(operand, from, Int)?, Operand::Immediate(32 - 8 * to.bytes() as u8));
                [Binary::Shl, if to == Char { Binary::Ushr } else { Binary::Shr }].into_iter().try_fold(
                    int,
                    |bits, op| {
                        let [_, code] = instructions::shift(op, self.int_lanes)?;
                        Some(self.program.compute(code, &[Operand::Vector(bits), unused], Int))
                    },
                )
            }
            (Float | Double, Int | Long) => {
                let greatest = if to == Int { i32::MAX.into() } else { i64::MAX };
                let limit = greatest as f64;
                let limit = if from == Float { (limit as f32).to_bits().into() } else { limit.to_bits() as i64 };
                let [limit, greatest] = [self.constant(from, limit)?, self.constant(to, greatest)?];
                let [zero, truncated] = [self.constant(to, 0)?, self.cast(operand, from, to)?];
                self.test(instructions::compare(Comparison::Le, from)?, limit, operand);
                let saturated = self.blend(greatest, truncated, to);
                self.test_for_nan(operand, operand, from)?;
                Some(self.blend(zero, saturated, to))
            }
            _ => self.cast(operand, from, to),
        }
    }

    /// The machine's conversion.
    fn cast(&mut self, operand: Vector, from: Kind, to: Kind) -> Option<Vector> {
        let part = |kind: Kind, other: Kind| if kind.bytes() < other.bytes() { Operand::Half } else { Operand::Vector };
        let code = instructions::convert(self.lanes(from), self.lanes(to))?;
        fired!("wide-vectorization", (from, "to", to));
        let result = self.program.compute(code, &[part(from, to)(operand)], to);
        let steps = if result.is_invariant { &mut self.program.before } else { &mut self.program.body };
        steps.last_mut()?.operands[0] = part(to, from)(result);
        Some(result)
    }

    fn select(&mut self, condition: Value, holds: Vector, fails: Vector, lanes: Kind) -> Option<Vector> {
        self.whole_ints()?;
        let (comparison, a, b) = match &self.graph[condition] {
            Node { op: Op::Compare(comparison), args, .. } => (*comparison, args[0], args[1]),
            _ => (Comparison::Below, self.graph.int(0), condition),
        };
        fired!("wide-vectorization", ("select by", self.graph[a].kind));
        let (test, a, b) = (instructions::compare(comparison, self.graph[a].kind)?, self.vector(a)?, self.vector(b)?);
        self.test(test, a, b);
        Some(self.blend(holds, fails, lanes))
    }

    fn test(&mut self, (code, predicate): (Code, u8), a: Vector, b: Vector) {
        let operands = [Operand::Condition, Operand::Vector(a), Operand::Vector(b), Operand::Immediate(predicate)];
        self.program.push(code, &operands, Mask::None);
    }

    fn test_for_nan(&mut self, a: Vector, b: Vector, lanes: Kind) -> Option<()> {
        instructions::compare(Comparison::Eq, lanes).map(|(code, _)| self.test((code, instructions::UNORDERED), a, b))
    }

    /// Chooses by the last test.
    fn blend(&mut self, holds: Vector, fails: Vector, lanes: Kind) -> Vector {
        let chosen = self.program.new_vector(lanes, false);
        self.program.push(instructions::blend(lanes), &[chosen, fails, holds].map(Operand::Vector), Mask::Condition);
        chosen
    }
}
