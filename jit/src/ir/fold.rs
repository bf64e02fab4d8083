//! The rules that fold a node into a simpler value, and that derive its range. Floating-point arithmetic is
//! changed only where the result is the same to the bit, or is a NaN either way.
//!
//! The [`Emitter`] tries them on each node before it is placed. They are local: a rule looks at the node, at the nodes that
//! define its operands, and at their stamps where the node stands. There are four sorts:
//!
//! - **Constants:** `2 + 3`, the length of a constant array, a field that the oracle says is constant.
//! - **Identities and cheaper forms:** `x * 1` to `x`, `x << 3 | x >>> 29` to a rotation, `x / 8` to `x >> 3` if `x` is not
//!   negative.
//! - **Canonical forms,** so that other rules and value numbering match: `1 + x` to `x + 1`, `x - 1` to `x + -1`,
//!   `(x + 1) + 2` to `x + 3`.
//! - **Tests that stamps decide:** `x < 10` if `x` is in `0..=9`, `instanceof` for an object of a known class.
//!
//! A rule returns the value that replaces the node, or `None` to keep it. What it builds is emitted in turn, and so is folded
//! too. No rule may undo another, since nothing else ends that recursion.
//!
//! Ranges come from interval arithmetic on the operands' stamps. A result that may overflow gets the whole range of its kind.
//!
//! A new rule gets a `fired!` mark, by which the fuzzer shows that it has reached the rule.

use brolga_classfile::Kind;
use brolga_runtime::known::known;
use brolga_runtime::{Class, Method};
use strum::VariantArray;

use super::stamp::has_no_subtypes;
use super::{Access, Binary, Comparison, Constant, Emitter, Leaf, Location, Node, Op, Stamp, Test, Unary, Value};

/// The result has yet to be wrapped to its kind. `Min` and `Max` are not here, since the ranges of two constants always
/// decide them.
pub fn evaluate(op: Binary, kind: Kind, a: i64, b: i64) -> Option<i64> {
    let bits = 8 * kind.bytes() as u32;
    let (distance, unsigned) = (b as u32 % bits, a as u64 & u64::MAX >> (64 - bits));
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div if b != 0 => a.wrapping_div(b),
        Binary::Rem if b != 0 => a.wrapping_rem(b),
        Binary::Shl => a << distance,
        Binary::Shr => a >> distance,
        Binary::Ushr => (unsigned >> distance) as i64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        _ => return None,
    })
}

cases!("constant", Binary::VARIANTS.iter().filter(|&&op| evaluate(op, Kind::Int, 1, 1).is_some()));
cases!("range", Binary::VARIANTS.iter().filter(|&&op| binary_range(op, Kind::Int, ONE, ONE).is_some()));

const ONE: Stamp = Stamp::range(1, 1);

/// The range of an integer operation's result, if it cannot overflow.
fn binary_range(op: Binary, kind: Kind, a: Stamp, b: Stamp) -> Option<Stamp> {
    let bits = 8 * kind.bytes() as u32;
    let distance = b.single_value().map(|distance| distance as u32 % bits);
    let (min, max) = match op {
        Binary::Add => (a.min.checked_add(b.min)?, a.max.checked_add(b.max)?),
        Binary::Sub => (a.min.checked_sub(b.max)?, a.max.checked_sub(b.min)?),
        Binary::Mul => {
            let times = |x: i64| Some([x.checked_mul(b.min)?, x.checked_mul(b.max)?]);
            let corners = [times(a.min)?, times(a.max)?];
            (*corners.as_flattened().iter().min()?, *corners.as_flattened().iter().max()?)
        }
        // Rounded down, so that the lowering can tell from it whether the dividend may be negative.
        Binary::Div if b.min > 0 => (a.min.min(0).div_euclid(b.min), a.max.max(0) / b.min),
        Binary::Rem if b.min > 0 => (if a.min >= 0 { 0 } else { 1 - b.max }, b.max - 1),
        Binary::Shl => {
            let factor = 1i64.checked_shl(distance?).filter(|&factor| factor > 0)?;
            (a.min.checked_mul(factor)?, a.max.checked_mul(factor)?)
        }
        Binary::Shr | Binary::Ushr if a.min >= 0 => distance.map_or((0, a.max), |by| (a.min >> by, a.max >> by)),
        Binary::Shr => (a.min >> distance?, a.max >> distance?),
        Binary::Ushr => (0, (u64::MAX >> (64 - bits) >> distance.filter(|&by| by > 0)?) as i64),
        Binary::And => (0, [a, b].iter().filter(|side| side.min >= 0).map(|side| side.max).min()?),
        Binary::Or | Binary::Xor if a.min >= 0 && b.min >= 0 => {
            (0, i64::MAX >> ((a.max | b.max | 1).leading_zeros() - 1))
        }
        Binary::Min => (a.min.min(b.min), a.max.min(b.max)),
        Binary::Max => (a.min.max(b.min), a.max.max(b.max)),
        _ => return None,
    };
    Some(Stamp::range(min, max))
}

impl Emitter<'_> {
    /// What holds of a pure node's result.
    pub(super) fn derive_stamp(&self, node: &Node) -> Stamp {
        let (any, arg) = (Stamp::of(node.kind), |index: usize| self.stamp(node.args[index]));
        let is_integer = |kind| matches!(kind, Kind::Int | Kind::Long);
        let derived = match node.op {
            Op::Binary(op)
                if is_integer(node.kind)
                    && let Some(range) = binary_range(op, node.kind, arg(0), arg(1)) =>
            {
                fired!("range", op);
                range
            }
            Op::Unary(Unary::BitCount | Unary::LeadingZeros | Unary::TrailingZeros) => {
                fired!("range/count of bits");
                Stamp::range(0, 8 * node.kind.bytes() as i64)
            }
            Op::Convert(to)
                if is_integer(node.kind)
                    && is_integer(self.graph[node.args[0]].kind)
                    && arg(0).is_within(Stamp::of(to)) =>
            {
                fired!("range/conversion that fits");
                arg(0)
            }
            Op::Convert(to) => Stamp::of(to),
            Op::Compare(_) | Op::IsSubtype | Op::IsInterface | Op::HasFinalizer => Stamp::BOOLEAN,
            Op::ThreeWay(_) => {
                fired!("range/three-way comparison");
                Stamp::range(-1, 1)
            }
            Op::Select => {
                fired!("range/select");
                arg(1).or(arg(2))
            }
            Op::Length => Stamp::range(0, brolga_runtime::heap::allocation::MAX_ARRAY_LENGTH as i64),
            Op::Dispatch(method) if method.vtable_index.is_some() => Stamp::range(1, i32::MAX.into()),
            Op::MirrorOf => Stamp::exact(known().class),
            Op::CurrentThread { .. } => node.stamp,
            _ => any,
        };
        if derived.is_within(any) { derived } else { any }
    }

    /// A simpler value for the node. It may also put the node's operands in their canonical order.
    pub(super) fn fold(&mut self, node: &mut Node) -> Option<Value> {
        use Binary::*;
        let is_integer = matches!(node.kind, Kind::Int | Kind::Long);
        let commutes = match node.op {
            // For floating point, the order can change only the bits of a NaN.
            Op::Binary(Add | Mul) => true,
            Op::Binary(And | Or | Xor | Min | Max) => is_integer,
            op => op == Op::Compare(Comparison::Eq),
        };
        if commutes && self.graph.as_constant(node.args[0]).is_some() {
            fired!("fold/constant to the right");
            node.args.swap(0, 1);
        }
        match (node.op, &node.args[..]) {
            (Op::Binary(op), &[a, b]) if is_integer => self.fold_binary(op, node.kind, a, b),
            (Op::Binary(Div), &[a, b]) => self.multiply_by_reciprocal(a, b),
            (Op::Binary(Mul), &[a, b]) if self.as_real(b) == Some(2.0) => {
                fired!("fold/x * 2.0");
                Some(self.binary(Add, a, a))
            }
            (Op::Leaf(Leaf::Intrinsic(method)), &[a, b]) if method.name == "pow" && self.as_real(b) == Some(2.0) => {
                fired!("fold/pow(x, 2)");
                Some(self.binary(Mul, a, a))
            }
            (Op::Unary(op), &[a]) if is_integer => self.fold_unary(op, node.kind, a),
            (Op::Convert(to), &[a]) => self.fold_conversion(to, a),
            (Op::Compare(comparison), &[a, b]) => self.fold_comparison(comparison, a, b),
            (Op::ThreeWay(_), &[a, b]) => {
                let ordering = self.graph.as_integer(a)?.cmp(&self.graph.as_integer(b)?);
                fired!("constant/three-way comparison");
                Some(self.graph.int(ordering as i32))
            }
            (Op::Bits, truths) => {
                let bits = truths.iter().rev().try_fold(0, |bits, &it| Some(bits << 1 | self.graph.as_integer(it)?))?;
                Some(self.graph.integer(Kind::Long, bits))
            }
            (Op::Select, &[_, a, b]) if a == b => {
                fired!("fold/c ? x : x");
                Some(a)
            }
            (Op::Select, &[condition, a, b]) if let Some(op) = self.as_extreme(condition, a, b) => {
                fired!("fold/select to min or max");
                Some(self.binary(op, a, b))
            }
            (Op::Select, &[condition, a, b]) if let Some(sum) = self.add_conditionally(condition, a, b) => Some(sum),
            (Op::Select, &[condition, a, b]) if [a, b] == [1, 0].map(|truth| self.graph.int(truth)) => {
                fired!("fold/c ? 1 : 0");
                Some(condition)
            }
            (Op::Select, &[condition, a, b]) => {
                let holds = self.outcome(Test::is(condition))?;
                fired!("fold/select on a known condition");
                Some(if holds { a } else { b })
            }
            (Op::ClassOf, &[object]) => {
                let class = self.stamp(object).exact_class()?;
                fired!("fold/exact class");
                Some(self.constant(Constant::Class(class)))
            }
            (Op::Length, &[array]) => match self.graph[array].op {
                Op::Allocate(_) => {
                    fired!("fold/length of a new array");
                    self.graph[array].args.first().copied()
                }
                _ => {
                    let length = self.oracle.length(self.graph.as_object(array)?)?;
                    fired!("constant/length");
                    Some(self.graph.int(length))
                }
            },
            (Op::IsSubtype, &[class, supertype]) if class == supertype => {
                fired!("fold/subtype of itself");
                Some(self.graph.int(1))
            }
            (Op::IsSubtype, &[class, supertype]) => self.fold_subtype_test(class, self.graph.as_class(supertype)?),
            (Op::ComponentOf | Op::SuperclassOf, &[class]) => {
                let class = self.graph.as_class(class)?;
                fired!("constant/component or superclass");
                let related = if node.op == Op::ComponentOf { class.component } else { class.superclass };
                Some(self.constant(related.map_or(Constant::Int(0), Constant::Class)))
            }
            (Op::HasFinalizer, &[class]) => {
                let class = self.graph.as_class(class)?;
                fired!("constant/has a finalizer");
                Some(self.graph.int(class.has_finalizer.into()))
            }
            (Op::IsInterface, &[class]) if self.graph[class].op == Op::ClassOf => {
                fired!("fold/class of an object is no interface");
                Some(self.graph.int(0))
            }
            (Op::IsInterface, &[class]) => {
                let class = self.graph.as_class(class)?;
                fired!("constant/is an interface");
                Some(self.graph.int(class.is_interface().into()))
            }
            (Op::MirrorOf, &[class]) => {
                let class = self.graph.as_class(class)?;
                fired!("constant/mirror");
                Some(self.constant(Constant::Object(self.oracle.mirror(class))))
            }
            (Op::Mirrored, &[mirror]) => self.known_mirrored(mirror),
            (Op::Dispatch(method), &[class]) => {
                let selected: &Method = self.oracle.select(self.graph.as_class(class)?, method)?;
                fired!("constant/selected method");
                Some(self.constant(Constant::Method(selected)))
            }
            (Op::Load(_), &[object]) if matches!(self.graph[object].op, Op::Box(_)) => {
                fired!("fold/number in a box");
                Some(self.graph[object].args[0])
            }
            (Op::Load(access), args) => {
                let constant = self.constant_load(access, args)?;
                if args.len() == 1 {
                    fired!("constant/field");
                } else {
                    fired!("constant/element");
                }
                Some(self.constant(constant))
            }
            _ => None,
        }
    }

    /// `Min` or `Max`, if that is what the condition chooses between two integers.
    fn as_extreme(&self, condition: Value, a: Value, b: Value) -> Option<Binary> {
        let compared = self.graph.operands(condition, Op::Compare(Comparison::Lt))?;
        let op = [([a, b], Binary::Min), ([b, a], Binary::Max)].into_iter().find(|&(order, _)| order == compared)?.1;
        matches!(self.graph[a].kind, Kind::Int | Kind::Long).then_some(op)
    }

    /// Turns a choice between `x + y` and `x` into a sum, which keeps the choice off a running total's critical path.
    fn add_conditionally(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let kind = self.graph[a].kind;
        if !matches!(kind, Kind::Int | Kind::Long) {
            return None;
        }
        let zero = self.graph.integer(kind, 0);
        let addend = |sum, base| {
            self.graph.operands(sum, Op::Binary(Binary::Add)).filter(|&[first, _]| first == base).map(|[_, it]| it)
        };
        let (base, holds, fails) =
            addend(a, b).map(|it| (b, it, zero)).or_else(|| addend(b, a).map(|it| (a, zero, it)))?;
        fired!("fold/c ? x + y : x");
        let chosen = self.emit(Op::Select, &[condition, holds, fails], kind);
        Some(self.binary(Binary::Add, base, chosen))
    }

    fn known_mirrored(&mut self, mirror: Value) -> Option<Value> {
        match self.graph.operands(mirror, Op::MirrorOf) {
            Some([class]) => {
                fired!("fold/class of a mirror");
                Some(class)
            }
            None => {
                let class = self.oracle.mirrored(self.graph.as_object(mirror)?)?;
                Some(self.constant(Constant::Class(class)))
            }
        }
    }

    fn constant_load(&self, access: Access, args: &[Value]) -> Option<Constant> {
        let object = self.graph.as_object(args[0])?;
        match access.location {
            Location::Field(field) => self.oracle.constant_field(object, field),
            Location::Element(_) => {
                let index = (self.graph.as_integer(args[1])? as i32).checked_add(access.displacement)?;
                self.oracle.constant_element(object, index, access.kind)
            }
            Location::Raw(_) => None,
        }
    }

    fn fold_binary(&mut self, op: Binary, kind: Kind, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let (left, right) = (self.stamp(a), self.stamp(b));
        match op {
            Sub | Xor if a == b => {
                fired!("fold/x - x");
                return Some(self.graph.integer(kind, 0));
            }
            Or | Xor | Add
                if let Some([value, distance]) = self.as_rotation(op, a, b).or(self.as_rotation(op, b, a)) =>
            {
                fired!("fold/rotation");
                return Some(self.binary(RotateLeft, value, distance));
            }
            MulHigh if binary_range(Mul, kind, left, right).is_some() => {
                fired!("fold/high half of a product that fits");
                let (product, distance) = (self.binary(Mul, a, b), self.graph.int(63));
                return Some(self.binary(Shr, product, distance));
            }
            Min if left.max <= right.min => {
                fired!("fold/min is the first");
                return Some(a);
            }
            Max if left.min >= right.max => {
                fired!("fold/max is the first");
                return Some(a);
            }
            Min if right.max <= left.min => {
                fired!("fold/min is the second");
                return Some(b);
            }
            Max if right.min >= left.max => {
                fired!("fold/max is the second");
                return Some(b);
            }
            _ => {}
        }
        let number = right.single_value()?;
        if let Some(result) = left.single_value().and_then(|left| evaluate(op, kind, left, number)) {
            fired!("constant", op);
            return Some(self.graph.integer(kind, result));
        }
        let is_power_of_two = number > 0 && number.count_ones() == 1;
        let (op, a, number) = match (op, number) {
            (Add | Sub | Or | Xor | Shl | Shr | Ushr | RotateLeft, 0) | (Mul | Div, 1) | (And, -1) => {
                fired!("fold/identity");
                return Some(a);
            }
            (Mul | And, 0) | (Rem, 1 | -1) => {
                fired!("fold/x * 0");
                return Some(self.graph.integer(kind, 0));
            }
            (Div, -1) => {
                fired!("fold/x / -1");
                return Some(self.emit(Op::Unary(Unary::Neg), &[a], kind));
            }
            (And, mask) if mask & mask.wrapping_add(1) == 0 && left.is_within(Stamp::range(0, mask)) => {
                fired!("fold/mask that keeps every bit");
                return Some(a);
            }
            (Sub, _) => {
                fired!("fold/x - constant");
                (Add, a, number.wrapping_neg())
            }
            (Div, _) if is_power_of_two && left.min >= 0 => {
                fired!("fold/division to shift");
                (Shr, a, number.trailing_zeros().into())
            }
            (Rem, _) if is_power_of_two && left.min >= 0 => {
                fired!("fold/remainder to mask");
                (And, a, number - 1)
            }
            (Add | Mul | And | Or | Xor, _) => {
                let [inner, earlier] = self.graph.operands(a, Op::Binary(op))?;
                let both = evaluate(op, kind, self.graph.as_integer(earlier)?, number)?;
                fired!("fold/reassociation");
                (op, inner, both)
            }
            _ => return None,
        };
        let number = self.graph.integer(if op == Shr { Kind::Int } else { kind }, number);
        Some(self.binary(op, a, number))
    }

    /// The value and the distance, if `left` and `right` are the two parts of a rotation to the left.
    fn as_rotation(&self, op: Binary, left: Value, right: Value) -> Option<[Value; 2]> {
        let (graph, bits) = (&*self.graph, 8 * self.graph[left].kind.bytes() as i64);
        let [value, up] = graph.operands(left, Op::Binary(Binary::Shl))?;
        let [same, down] = graph.operands(right, Op::Binary(Binary::Ushr))?;
        let is_opposite = |a: Value, b: Value| {
            let difference = graph.operands(a, Op::Binary(Binary::Sub));
            graph.operands(a, Op::Unary(Unary::Neg)) == Some([b])
                || difference.is_some_and(|[whole, part]| {
                    part == b && graph.as_integer(whole).is_some_and(|whole| whole % bits == 0)
                })
        };
        let are_complements = match graph.as_integer(up).zip(graph.as_integer(down)) {
            Some((up, down)) => up % bits != 0 && (up + down) % bits == 0,
            // At a distance of zero the parts overlap.
            None => op == Binary::Or && (is_opposite(up, down) || is_opposite(down, up)),
        };
        (value == same && are_complements).then_some([value, up])
    }

    fn as_real(&self, value: Value) -> Option<f64> {
        match self.graph.as_constant(value)? {
            Constant::Float(bits) => Some(f32::from_bits(bits).into()),
            Constant::Double(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// The reciprocal of a power of two is exact.
    fn multiply_by_reciprocal(&mut self, a: Value, b: Value) -> Option<Value> {
        let reciprocal = self.as_real(b).filter(|divisor| divisor.to_bits() << 12 == 0)?.recip();
        let reciprocal = match self.graph[b].kind {
            Kind::Float => (reciprocal as f32).is_normal().then(|| Constant::Float((reciprocal as f32).to_bits())),
            _ => reciprocal.is_normal().then(|| Constant::Double(reciprocal.to_bits())),
        };
        let reciprocal = self.graph.constant(reciprocal?);
        fired!("fold/reciprocal");
        Some(self.binary(Binary::Mul, a, reciprocal))
    }

    fn fold_unary(&mut self, op: Unary, kind: Kind, a: Value) -> Option<Value> {
        let stamp = self.stamp(a);
        if op == Unary::Abs && stamp.min >= 0 {
            fired!("fold/abs of what is not negative");
            return Some(a);
        }
        let bits = 8 * kind.bytes() as u32;
        let number = stamp.single_value()?;
        let unsigned = number as u64 & u64::MAX >> (64 - bits);
        let result = match op {
            Unary::Neg | Unary::Abs => {
                fired!("constant/negation");
                number.wrapping_neg()
            }
            Unary::BitCount => {
                fired!("constant/BitCount");
                unsigned.count_ones().into()
            }
            Unary::LeadingZeros => {
                fired!("constant/LeadingZeros");
                (unsigned.leading_zeros() - (64 - bits)).into()
            }
            Unary::TrailingZeros => {
                fired!("constant/TrailingZeros");
                unsigned.trailing_zeros().min(bits).into()
            }
            _ => return None,
        };
        Some(self.graph.integer(kind, result))
    }

    /// The `float` that a `double` has been converted from.
    fn widened_float(&self, value: Value) -> Option<Value> {
        let [float] = self.graph.operands(value, Op::Convert(Kind::Double))?;
        (self.graph[float].kind == Kind::Float).then_some(float)
    }

    fn fold_conversion(&mut self, to: Kind, a: Value) -> Option<Value> {
        let from = self.graph[a].kind;
        if from == to.widened() && self.stamp(a).is_within(Stamp::of(to)) {
            fired!("fold/narrowing that changes nothing");
            return Some(a);
        }
        if let (Kind::Int, Some([int])) = (to, self.graph.operands(a, Op::Convert(Kind::Long))) {
            if self.graph[int].kind != Kind::Int {
                return None;
            }
            fired!("fold/int of a long of something");
            return Some(int);
        }
        if let Some(float) = self.widened_float(a) {
            fired!("fold/conversion of a widened float");
            return Some(if to == Kind::Float { float } else { self.convert(float, to) });
        }
        // A `double` has more than twice the digits of a `float`, so rounding a root twice does no harm (Figueroa, 1995).
        if let (Kind::Float, Some([square])) = (to, self.graph.operands(a, Op::Unary(Unary::Sqrt)))
            && let Some(float) = self.widened_float(square)
        {
            fired!("fold/root of a float");
            return Some(self.emit(Op::Unary(Unary::Sqrt), &[float], Kind::Float));
        }
        if let (Kind::Double, Some(Constant::Float(bits))) = (to, self.graph.as_constant(a)) {
            fired!("constant/float to double");
            return Some(self.graph.constant(Constant::Double(f64::from(f32::from_bits(bits)).to_bits())));
        }
        let number = self.graph.as_integer(a)?;
        fired!("constant/conversion");
        Some(self.graph.constant(match to {
            Kind::Byte => Constant::Int((number as i8).into()),
            Kind::Char => Constant::Int((number as u16).into()),
            Kind::Short => Constant::Int((number as i16).into()),
            Kind::Float => Constant::Float((number as f32).to_bits()),
            Kind::Double => Constant::Double((number as f64).to_bits()),
            _ => Constant::from_bits(to, number as u64),
        }))
    }

    fn fold_comparison(&mut self, comparison: Comparison, a: Value, b: Value) -> Option<Value> {
        let kind = self.graph[a].kind;
        if kind.is_float() {
            return None;
        }
        let (left, right) = (self.stamp(a), self.stamp(b));
        let is_number = kind != Kind::Reference;
        let both_are = |test: &dyn Fn(Value) -> bool| test(a) && test(b);
        let outcome = match comparison {
            _ if a == b => {
                fired!("comparison/with itself");
                Some(comparison == Comparison::Eq)
            }
            Comparison::Eq if left.max < right.min || right.max < left.min => {
                fired!("comparison/disjoint ranges");
                Some(false)
            }
            Comparison::Eq if left.min == right.max && left.max == right.min && (is_number || left.max == 0) => {
                fired!("comparison/equal values");
                Some(true)
            }
            Comparison::Eq if both_are(&|value| matches!(self.graph[value].op, Op::Const(_) | Op::Allocate(_))) => {
                fired!("comparison/different objects");
                Some(false)
            }
            Comparison::Eq => return self.fold_equality(a, b),
            Comparison::Below if left.min >= 0 && self.known_comparison(Comparison::Lt, a, b) == Some(true) => {
                fired!("comparison/below since less");
                Some(true)
            }
            Comparison::Below if left.max < 0 && right.min >= 0 => {
                fired!("comparison/negative is not below");
                Some(false)
            }
            Comparison::Below if left.min < 0 || right.min < 0 => None,
            _ if left.max < right.min => {
                fired!("comparison/less by ranges");
                Some(true)
            }
            _ if left.min >= right.max => {
                fired!("comparison/not less by ranges");
                Some(false)
            }
            Comparison::Below if let Some(is_less) = self.known_comparison(Comparison::Lt, a, b) => {
                fired!("comparison/not below since not less");
                Some(is_less)
            }
            Comparison::Below if self.is_reduced_by(a, b) => {
                fired!("comparison/index reduced by the length");
                Some(true)
            }
            _ => None,
        };
        if let Some(holds) = outcome {
            return Some(self.graph.int(holds.into()));
        }
        if comparison == Comparison::Lt
            && right.min >= 0
            && self.known_comparison(Comparison::Below, a, b) == Some(true)
        {
            fired!("comparison/less since below");
            return Some(self.graph.int(1));
        }
        None
    }

    /// Whether `index`, which is not negative, is less than `length` by construction: `x % length`,
    /// `x & (length - 1)` or `length - 1`.
    fn is_reduced_by(&self, index: Value, length: Value) -> bool {
        let is_less = |value| {
            let sum = self.graph.operands(value, Op::Binary(Binary::Add));
            sum.is_some_and(|[base, by]| base == length && self.graph.as_integer(by).is_some_and(|by| by < 0))
                && self.stamp(value).min >= 0
        };
        match (self.graph[index].op, &self.graph[index].args[..]) {
            (Op::Binary(Binary::Rem), &[_, divisor]) => divisor == length,
            (Op::Binary(Binary::And), &[a, b]) => is_less(a) || is_less(b),
            _ => is_less(index),
        }
    }

    fn fold_equality(&mut self, a: Value, b: Value) -> Option<Value> {
        // Whether a power of two divides a number does not depend on its sign.
        if let (Some([number, divisor]), Some(0)) =
            (self.graph.operands(a, Op::Binary(Binary::Rem)), self.graph.as_integer(b))
        {
            let divisor = self.graph.as_integer(divisor).filter(|&divisor| divisor > 0 && divisor.count_ones() == 1)?;
            fired!("comparison/remainder with zero");
            let mask = self.graph.integer(self.graph[a].kind, divisor - 1);
            let low_bits = self.binary(Binary::And, number, mask);
            return Some(self.emit(Op::Compare(Comparison::Eq), &[low_bits, b], Kind::Int));
        }
        // Mirrors are the same exactly when their classes are.
        if let Some([class]) = self.graph.operands(a, Op::MirrorOf) {
            let other = self.known_mirrored(b)?;
            fired!("comparison/mirrors");
            return Some(self.emit(Op::Compare(Comparison::Eq), &[class, other], Kind::Int));
        }
        if let (Some([object]), Some(class)) = (self.graph.operands(a, Op::ClassOf), self.graph.as_class(b)) {
            if class.is_subtype_of(self.stamp(object).class?) {
                return None;
            }
            fired!("comparison/class outside the bound");
            return Some(self.graph.int(0));
        }
        let is_condition = matches!(self.graph[a].op, Op::Compare(_) | Op::IsSubtype);
        if is_condition && self.graph.as_integer(b) == Some(1) {
            fired!("comparison/condition with 1");
            return Some(a);
        }
        None
    }

    fn fold_subtype_test(&mut self, class: Value, supertype: &'static Class) -> Option<Value> {
        if let Some(class) = self.graph.as_class(class) {
            fired!("constant/subtype test");
            return Some(self.graph.int(class.is_subtype_of(supertype).into()));
        }
        // The class of an object is never a primitive type or an interface.
        let [object] = self.graph.operands(class, Op::ClassOf)?;
        let bound = self.stamp(object).class.unwrap_or(known().object);
        if bound.is_subtype_of(supertype) {
            fired!("fold/subtype by the bound");
            Some(self.graph.int(1))
        } else if !supertype.element_type().is_interface() && !supertype.is_subtype_of(bound) {
            fired!("fold/unrelated types");
            Some(self.graph.int(0))
        } else if has_no_subtypes(supertype) {
            fired!("fold/subtype of a final class");
            let exact = self.constant(Constant::Class(supertype));
            Some(self.emit(Op::Compare(Comparison::Eq), &[class, exact], Kind::Int))
        } else {
            None
        }
    }
}
