//! The intrinsics of the Vector API, which are the methods of `jdk.internal.vm.vector.VectorSupport`.
//!
//! A vector is an object with an array of its lanes. Each intrinsic becomes what its Java code does: it loads its
//! operands' lanes, does the scalar operation on each, and makes a new object. Escape analysis then removes the objects, and
//! deoptimisation knows how to bring them back. In a loop, the vectoriser [packs](crate::vector) the lanes again.
//!
//! An operation that is not here, or whose classes are not constants, runs its Java code.

use brolga_classfile::{Kind, descriptor};
use brolga_runtime::known::known;
use brolga_runtime::{Class, Field, Method};

use super::Builder;
use super::paths::Path;
use crate::ir::{Access, Binary, Comparison, Constant, Fence, Op, Stamp, Test, Unary, Value};

/// The share of masked loads and stores that are expected to have every lane set.
const USUALLY_FULL: f32 = 0.97;

/// A class of vectors, or of masks, whose lanes are `boolean`s.
#[derive(Clone, Copy)]
struct Shape {
    class: &'static Class,
    lanes: Kind,
    count: usize,
    payload: &'static Field,
}

/// An object that is to have that shape.
type Operand = (Value, Shape);
type Lanes = Vec<Value>;

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Plain(Op),
    RotateRight,
}

/// By `VectorSupport`'s number for it. A division of integers is left out, since its test for zero is elsewhere.
fn operation(code: i64, lanes: Kind) -> Option<Operation> {
    let (is_float, is_word) = (lanes.is_float(), matches!(lanes, Kind::Int | Kind::Long));
    Some(Operation::Plain(match code {
        0 => Op::Unary(Unary::Abs),
        1 => Op::Unary(Unary::Neg),
        2 if is_float => Op::Unary(Unary::Sqrt),
        3 if is_word => Op::Unary(Unary::BitCount),
        4 => Op::Binary(Binary::Add),
        5 => Op::Binary(Binary::Sub),
        6 => Op::Binary(Binary::Mul),
        7 if is_float => Op::Binary(Binary::Div),
        8 => Op::Binary(Binary::Min),
        9 => Op::Binary(Binary::Max),
        10 if !is_float => Op::Binary(Binary::And),
        11 if !is_float => Op::Binary(Binary::Or),
        12 if !is_float => Op::Binary(Binary::Xor),
        13 if is_float => Op::MulAdd,
        14 if !is_float => Op::Binary(Binary::Shl),
        15 if !is_float => Op::Binary(Binary::Shr),
        16 if !is_float => Op::Binary(Binary::Ushr),
        24 if is_word => Op::Binary(Binary::RotateLeft),
        25 if is_word => return Some(Operation::RotateRight),
        29 if is_word => Op::Unary(Unary::TrailingZeros),
        30 if is_word => Op::Unary(Unary::LeadingZeros),
        32 if is_word => Op::Unary(Unary::ReverseBytes),
        _ => return None,
    }))
}

/// A comparison, whether its operands are swapped, and whether its outcome is.
fn comparison(code: i64, lanes: Kind) -> Option<(Comparison, bool, bool)> {
    const UNSIGNED: i64 = 16;
    // Extending the sign of a narrow lane keeps its unsigned order.
    let less = if code & UNSIGNED == 0 { Comparison::Lt } else { Comparison::Below };
    Some(match code & !UNSIGNED {
        0 => (Comparison::Eq, false, false),
        4 => (Comparison::Eq, false, true),
        3 => (less, false, false),
        1 => (less, true, false),
        5 if lanes.is_float() => (Comparison::Le, false, false),
        7 if lanes.is_float() => (Comparison::Le, true, false),
        5 => (less, true, true),
        7 => (less, false, true),
        _ => return None,
    })
}

impl Builder<'_> {
    /// `None`, with nothing emitted, if the method is to be called as usual.
    pub(super) fn vector_api(&mut self, method: &'static Method, args: &[Value], result: Kind) -> Option<Vec<Path>> {
        // Before JDK 19, the methods have other parameters and numbers.
        let is_known = method.class().methods.iter().any(|other| other.name == "fromBitsCoerced");
        if !is_known || !self.may_speculate() {
            return None;
        }
        let name = str::from_utf8(method.name.0).ok()?;
        let outcome = match result {
            Kind::Reference => self.make_vector(name, args)?,
            Kind::Void => self.store_vector(name, args)?.map(|()| Value::DEAD),
            _ => self.ask_vector(name, args)?,
        };
        fired!("intrinsic/Vector API");
        Some(outcome.map_or_else(Vec::new, |value| self.returning(value, result)))
    }

    fn number(&self, value: Value) -> Option<i64> {
        self.emitter.graph.as_integer(value)
    }

    fn shape(&self, class: Value, count: Value) -> Option<Shape> {
        let class = self.oracle.mirrored(self.emitter.graph.as_object(class)?)?;
        let lanes = match class.superclass?.name.0.strip_prefix(b"jdk/incubator/vector/")? {
            b"AbstractMask" => Kind::Boolean,
            b"ByteVector" => Kind::Byte,
            b"ShortVector" => Kind::Short,
            b"IntVector" => Kind::Int,
            b"LongVector" => Kind::Long,
            b"FloatVector" => Kind::Float,
            b"DoubleVector" => Kind::Double,
            _ => return None,
        };
        let count = self.number(count).filter(|count| (1..=64).contains(count))? as usize;
        let payload = class.instance_fields().find(|field| field.name == "payload")?;
        self.oracle.is_initialized(class).then_some(Shape { class, lanes, count, payload })
    }

    /// The inner `None` is an operation without a mask.
    fn optional_mask(&self, mask: Value, class: Value, count: Value) -> Option<Option<Operand>> {
        let is_null = self.emitter.graph.as_constant(mask) == Some(Constant::Null);
        if is_null { Some(None) } else { Some(Some((mask, self.shape(class, count)?))) }
    }

    /// The intrinsics that give a vector or a mask. The inner `None` means that the code has deoptimised.
    fn make_vector(&mut self, name: &str, args: &[Value]) -> Option<Option<Value>> {
        const CAST: i64 = 17;
        const REINTERPRET: i64 = 19;
        let (shape, lanes) = match (name, args) {
            ("maybeRebox", &[vector]) => return Some(Some(vector)),
            ("fromBitsCoerced", &[class, _, count, bits, mode, _, _]) => {
                let shape = self.shape(class, count).filter(|_| self.number(mode) == Some(0))?;
                fired!("Vector API/broadcast");
                (shape, Some(vec![self.lane_from_bits(bits, shape.lanes); shape.count]))
            }
            (
                "unaryOp" | "binaryOp" | "ternaryOp" | "broadcastInt",
                &[code, class, masks, _, count, ref operands @ .., mask, _],
            ) => {
                let (shape, mask) = (self.shape(class, count)?, self.optional_mask(mask, masks, count)?);
                let operation = operation(self.number(code)?, shape.lanes)?;
                fired!("Vector API/lanewise");
                (shape, self.lanewise(operation, shape, operands, mask))
            }
            ("compare", &[code, class, masks, _, count, a, b, mask, _]) => {
                let (shape, mask) = (self.shape(class, count)?, self.optional_mask(mask, masks, count)?);
                let (masks, comparison) = (self.shape(masks, count)?, comparison(self.number(code)?, shape.lanes)?);
                fired!("Vector API/comparison");
                (masks, self.compare_lanes(comparison, [a, b].map(|it| (it, shape)), mask))
            }
            ("blend", &[class, masks, _, count, a, b, mask, _]) => {
                let (shape, masks) = (self.shape(class, count)?, self.shape(masks, count)?);
                fired!("Vector API/blend");
                let (a, b) = (self.lanes_of((a, shape)), |this: &mut Self| this.lanes_of((b, shape)));
                (shape, a.and_then(|a| b(self).and_then(|b| self.blend(Some((mask, masks)), b, &a))))
            }
            ("convert", &[code, from, _, count, to, _, to_count, vector, _, _]) => {
                let (from, to, code) = (self.shape(from, count)?, self.shape(to, to_count)?, self.number(code)?);
                let is_lanewise = code == CAST || code == REINTERPRET && from.lanes.bytes() == to.lanes.bytes();
                if !is_lanewise
                    || from.count != to.count
                    || (from.lanes == Kind::Boolean) != (to.lanes == Kind::Boolean)
                {
                    return None;
                }
                fired!("Vector API/conversion");
                let lanes = self.lanes_of((vector, from));
                let mut convert = |lane: Value| match from.lanes == to.lanes {
                    true => lane,
                    false if code == REINTERPRET => self.emit(Op::Reinterpret, &[lane], to.lanes),
                    false => self.cast_lane(lane, to.lanes),
                };
                (to, lanes.map(|lanes| lanes.into_iter().map(&mut convert).collect()))
            }
            ("insert", &[class, _, count, vector, lane, bits, _]) => {
                let shape = self.shape(class, count)?;
                let lane = usize::try_from(self.number(lane)?).ok().filter(|&lane| lane < shape.count)?;
                fired!("Vector API/lane replaced");
                let (new, mut lanes) = (self.lane_from_bits(bits, shape.lanes), self.lanes_of((vector, shape)));
                if let Some(lanes) = &mut lanes {
                    lanes[lane] = new;
                }
                (shape, lanes)
            }
            ("indexPartiallyInUpperRange", &[class, _, count, offset, limit, _]) => {
                // It is less than the count.
                let (shape, room) = (self.shape(class, count)?, self.emitter.binary(Binary::Sub, limit, offset));
                fired!("Vector API/mask of the indices in range");
                let is_within = |lane: usize| {
                    let lane = self.graph().integer(Kind::Long, lane as i64);
                    self.emit(Op::Compare(Comparison::Lt), &[lane, room], Kind::Int)
                };
                (shape, Some((0..shape.count).map(is_within).collect()))
            }
            ("load", &[class, _, count, .., array, index, _, _]) => {
                let shape = self.shape(class, count).filter(|&shape| self.holds_lanes(array, shape))?;
                fired!("Vector API/load");
                return Some(self.load_vector(shape, [array, index], None));
            }
            ("loadMasked", &[class, masks, _, count, .., mask, _, array, index, _, _]) => {
                let shape = self.shape(class, count).filter(|&shape| self.holds_lanes(array, shape))?;
                return Some(self.load_vector(shape, [array, index], Some((mask, self.shape(masks, count)?))));
            }
            _ => return None,
        };
        let Some(lanes) = lanes else { return Some(None) };
        let payload = self.new_payload(shape);
        for (lane, value) in lanes.into_iter().enumerate() {
            self.set_lane(shape, payload, lane, value);
        }
        Some(Some(self.wrap(shape, payload)))
    }

    /// The intrinsics that give a number.
    fn ask_vector(&mut self, name: &str, args: &[Value]) -> Option<Option<Value>> {
        const ALL_TRUE: i64 = 2;
        const ANY_TRUE: i64 = 4;
        Some(match (name, args) {
            ("reductionCoerced", &[code, class, masks, _, count, vector, mask, _]) => {
                let (shape, mask) = (self.shape(class, count)?, self.optional_mask(mask, masks, count)?);
                let Operation::Plain(Op::Binary(op)) = operation(self.number(code)?, shape.lanes)? else { return None };
                let neutral = neutral(op, shape.lanes)?;
                fired!("Vector API/reduction");
                self.reduce(op, neutral, (vector, shape), mask)
            }
            ("extract", &[class, _, count, vector, lane, _]) => {
                let shape = self.shape(class, count)?;
                let lane = usize::try_from(self.number(lane)?).ok().filter(|&lane| lane < shape.count)?;
                fired!("Vector API/lane extracted");
                self.lanes_of((vector, shape)).map(|lanes| self.bits_of_lane(lanes[lane]))
            }
            ("test", &[code, class, _, count, mask, _, _]) => {
                let (shape, code) =
                    (self.shape(class, count)?, self.number(code).filter(|it| [ALL_TRUE, ANY_TRUE].contains(it))?);
                fired!("Vector API/test of a mask");
                self.lanes_of((mask, shape)).map(|lanes| {
                    let (bits, none) = (self.emit(Op::Bits, &lanes, Kind::Long), self.graph().integer(Kind::Long, 0));
                    match code {
                        ALL_TRUE => self.are_all_set(&lanes),
                        _ => self.emit(Op::Compare(Comparison::Below), &[none, bits], Kind::Int),
                    }
                })
            }
            ("maskReductionCoerced", &[code, class, _, count, mask, _]) => {
                let (shape, code) =
                    (self.shape(class, count)?, self.number(code).filter(|code| (20..=23).contains(code))?);
                fired!("Vector API/summary of a mask");
                self.lanes_of((mask, shape)).map(|lanes| self.summarize_mask(code, &lanes))
            }
            _ => return None,
        })
    }

    fn store_vector(&mut self, name: &str, args: &[Value]) -> Option<Option<()>> {
        let (shape, vector, mask, [array, index]) = match (name, args) {
            ("store", &[class, _, count, .., vector, array, index, _]) => {
                (self.shape(class, count)?, vector, None, [array, index])
            }
            ("storeMasked", &[class, masks, _, count, .., vector, mask, array, index, _]) => {
                (self.shape(class, count)?, vector, Some((mask, self.shape(masks, count)?)), [array, index])
            }
            _ => return None,
        };
        if !self.holds_lanes(array, shape) {
            return None;
        }
        fired!("Vector API/store");
        let Some(lanes) = self.lanes_of((vector, shape)) else { return Some(None) };
        Some(self.for_each_element(shape, [array, index], mask, |this, lane, index| {
            this.emit(Op::Store(Access::element(shape.lanes)), &[array, index, lanes[lane]], Kind::Void);
        }))
    }

    // Objects.

    fn lanes_of(&mut self, (object, shape): Operand) -> Option<Lanes> {
        let is_null = self.emitter.is_zero(object);
        self.speculate(!is_null)?;
        let has_class = self.has_class(object, shape.class);
        self.speculate(has_class)?;
        // Only the JDK makes such objects, and each with an array of its lanes.
        let (field, array) = (Op::Load(Access::field(shape.payload)), Stamp::exact(known().array(shape.lanes)));
        let payload = self.emit_stamped(field, &[object], Kind::Reference, array);
        let load = |lane: usize| {
            let (access, index) = (Access::element(Access::element_kind(shape.lanes)), self.graph().int(lane as i32));
            self.emit_stamped(Op::Load(access), &[payload, index], shape.lanes.widened(), Stamp::of(shape.lanes))
        };
        Some((0..shape.count).map(load).collect())
    }

    fn allocate(&mut self, class: &'static Class, length: &[Value]) -> Value {
        let object = self.with_exit(Op::Allocate(class), length, Kind::Reference);
        self.graph()[object].stamp = Stamp::exact(class);
        object
    }

    fn new_payload(&mut self, shape: Shape) -> Value {
        if !self.graph().lane_counts.contains(&shape.count) {
            self.graph().lane_counts.push(shape.count);
        }
        let length = self.graph().int(shape.count as i32);
        self.allocate(known().array(shape.lanes), &[length])
    }

    fn set_lane(&mut self, shape: Shape, payload: Value, lane: usize, value: Value) {
        let (access, index) = (Access::element(Access::element_kind(shape.lanes)), self.graph().int(lane as i32));
        self.emit(Op::Store(access), &[payload, index, value], Kind::Void);
    }

    fn wrap(&mut self, shape: Shape, payload: Value) -> Value {
        let object = self.allocate(shape.class, &[]);
        self.emit(Op::Store(Access::field(shape.payload)), &[object, payload], Kind::Void);
        self.emit(Op::Fence(Fence::Publish), &[], Kind::Void);
        object
    }

    // Lanes.

    fn lane_from_bits(&mut self, bits: Value, lanes: Kind) -> Value {
        let word = if lanes.bytes() == 8 { bits } else { self.emitter.convert(bits, Kind::Int) };
        // A mask is made from 0 or -1.
        if lanes.is_float() { self.emit(Op::Reinterpret, &[word], lanes) } else { self.emitter.narrow(word, lanes) }
    }

    fn bits_of_lane(&mut self, lane: Value) -> Value {
        let bits = match self.emitter.graph[lane].kind {
            Kind::Float => self.emit(Op::Reinterpret, &[lane], Kind::Int),
            Kind::Double => self.emit(Op::Reinterpret, &[lane], Kind::Long),
            _ => lane,
        };
        self.cast_lane(bits, Kind::Long)
    }

    /// Java's cast.
    fn cast_lane(&mut self, lane: Value, to: Kind) -> Value {
        let is_there = self.emitter.graph[lane].kind == to.widened();
        let wide = if is_there { lane } else { self.emitter.convert(lane, to.widened()) };
        self.emitter.narrow(wide, to)
    }

    fn compute_lane(&mut self, operation: Operation, lanes: Kind, mut operands: Vec<Value>) -> Value {
        use Binary::*;
        let op = if let Operation::Plain(op) = operation { op } else { Op::Binary(RotateLeft) };
        if let Op::Binary(Shl | Shr | Ushr | RotateLeft) = op {
            operands[1] = self.cast_lane(operands[1], Kind::Int);
        }
        if operation == Operation::RotateRight {
            operands[1] = self.emit(Op::Unary(Unary::Neg), &operands[1..], Kind::Int);
        }
        if op == Op::Binary(Ushr) && lanes.bytes() < 4 {
            fired!("Vector API/unsigned shift of narrow lanes");
            let own_bits = self.graph().int((1 << (8 * lanes.bytes())) - 1);
            operands[0] = self.emitter.binary(And, operands[0], own_bits);
        }
        let value = self.emit(op, &operands, lanes.widened());
        self.emitter.narrow(value, lanes)
    }

    /// An operand is a vector, or the `int` by which all lanes are shifted.
    fn lanewise(
        &mut self,
        operation: Operation,
        shape: Shape,
        operands: &[Value],
        mask: Option<Operand>,
    ) -> Option<Lanes> {
        let mut all = Vec::new();
        for &operand in operands {
            let is_vector = self.emitter.graph[operand].kind == Kind::Reference;
            all.push(if is_vector { self.lanes_of((operand, shape))? } else { vec![operand; shape.count] });
        }
        let compute = |lane: usize| self.compute_lane(operation, shape.lanes, all.iter().map(|it| it[lane]).collect());
        let results = (0..shape.count).map(compute).collect();
        self.blend(mask, results, &all[0])
    }

    fn blend(&mut self, mask: Option<Operand>, set: Lanes, clear: &[Value]) -> Option<Lanes> {
        let Some(mask) = mask else { return Some(set) };
        let (mask, kind) = (self.lanes_of(mask)?, self.emitter.graph[set[0]].kind);
        Some((0..set.len()).map(|lane| self.emit(Op::Select, &[mask[lane], set[lane], clear[lane]], kind)).collect())
    }

    fn compare_lanes(
        &mut self,
        (comparison, is_swapped, is_negated): (Comparison, bool, bool),
        [a, b]: [Operand; 2],
        mask: Option<Operand>,
    ) -> Option<Lanes> {
        let (a, b, one) = (self.lanes_of(a)?, self.lanes_of(b)?, self.graph().int(1));
        let mask = if let Some(mask) = mask { Some(self.lanes_of(mask)?) } else { None };
        let compare = |lane: usize| {
            let operands = if is_swapped { [b[lane], a[lane]] } else { [a[lane], b[lane]] };
            let mut holds = self.emit(Op::Compare(comparison), &operands, Kind::Int);
            if is_negated {
                holds = self.emitter.binary(Binary::Xor, holds, one);
            }
            mask.as_ref().map_or(holds, |mask| self.emitter.binary(Binary::And, holds, mask[lane]))
        };
        Some((0..a.len()).map(compare).collect())
    }

    /// From the first lane to the last, as the Java code goes.
    fn reduce(&mut self, op: Binary, neutral: Constant, vector: Operand, mask: Option<Operand>) -> Option<Value> {
        let (lanes, kind, mut total) = (self.lanes_of(vector)?, vector.1.lanes, self.graph().constant(neutral));
        let mask = if let Some(mask) = mask { Some(self.lanes_of(mask)?) } else { None };
        for (lane, value) in lanes.into_iter().enumerate() {
            let next = self.compute_lane(Operation::Plain(Op::Binary(op)), kind, vec![total, value]);
            total =
                mask.as_ref().map_or(next, |mask| self.emit(Op::Select, &[mask[lane], next, total], kind.widened()));
        }
        Some(self.bits_of_lane(total))
    }

    fn are_all_set(&mut self, mask: &[Value]) -> Value {
        let all = self.graph().integer(Kind::Long, (u64::MAX >> (64 - mask.len())) as i64);
        let bits = self.emit(Op::Bits, mask, Kind::Long);
        self.emit(Op::Compare(Comparison::Eq), &[bits, all], Kind::Int)
    }

    /// By `VectorSupport`'s number: how many lanes are set, the first or else the count, the last or else -1, or their bits.
    fn summarize_mask(&mut self, code: i64, mask: &[Value]) -> Value {
        let bits = self.emit(Op::Bits, mask, Kind::Long);
        let [count, top] = [mask.len() as i64, 63].map(|number| self.graph().integer(Kind::Long, number));
        let mut counted = |op: Unary| self.emit(Op::Unary(op), &[bits], Kind::Long);
        let (op, a, b) = match code {
            20 => return counted(Unary::BitCount),
            21 => (Binary::Min, counted(Unary::TrailingZeros), count),
            22 => (Binary::Sub, top, counted(Unary::LeadingZeros)),
            _ => return bits,
        };
        self.emitter.binary(op, a, b)
    }

    // Memory.

    /// Notes the classes of the arrays of numbers that a method of the API takes. A caller's loop may have hidden them.
    pub(super) fn refine_lane_arrays(&mut self, method: &'static Method, args: &[Value]) {
        for (text, &arg) in descriptor::parameters(method.descriptor).zip(&args[usize::from(!method.is_static())..]) {
            if matches!(text.0, [b'[', b'B' | b'S' | b'I' | b'J' | b'F' | b'D']) {
                self.emitter.refine(arg, self.declared_stamp(method.class(), text));
            }
        }
    }

    /// Whether it is known to be an array of the lanes' own type.
    fn holds_lanes(&self, array: Value, shape: Shape) -> bool {
        shape.lanes != Kind::Boolean && self.emitter.stamp(array).class == Some(known().array(shape.lanes))
    }

    fn load_vector(&mut self, shape: Shape, [array, index]: [Value; 2], mask: Option<Operand>) -> Option<Value> {
        let payload = self.new_payload(shape);
        self.for_each_element(shape, [array, index], mask, |this, lane, index| {
            let (load, kind) = (Op::Load(Access::element(shape.lanes)), shape.lanes.widened());
            let value = this.emit_stamped(load, &[array, index], kind, Stamp::of(shape.lanes));
            this.set_lane(shape, payload, lane, value);
        })?;
        Some(self.wrap(shape, payload))
    }

    /// Emits `access` for each lane that the mask has, with the index of its element. `first` is a `long`.
    ///
    /// The JDK has checked the indices, unless it has been told not to. If one is out of range, the interpreter makes the
    /// earlier accesses again, which changes nothing.
    fn for_each_element(
        &mut self,
        shape: Shape,
        [array, first]: [Value; 2],
        mask: Option<Operand>,
        access: impl Fn(&mut Self, usize, Value),
    ) -> Option<()> {
        let is_null = self.emitter.is_zero(array);
        self.speculate(!is_null)?;
        let (first, length) = (self.emitter.convert(first, Kind::Int), self.emit(Op::Length, &[array], Kind::Int));
        let index_of = |this: &mut Self, lane: usize| {
            let lane = this.graph().int(lane as i32);
            this.emitter.binary(Binary::Add, first, lane)
        };
        let access_all = |this: &mut Self, lanes: std::ops::Range<usize>| {
            for end in [lanes.start, lanes.end - 1] {
                let index = index_of(this, end);
                let is_within = this.emitter.compare(Comparison::Below, index, length);
                this.speculate(is_within)?;
            }
            for lane in lanes {
                let index = index_of(this, lane);
                access(this, lane, index);
            }
            Some(())
        };
        let Some(mask) = mask else { return access_all(self, 0..shape.count) };
        let mask = self.lanes_of(mask)?;
        fired!("Vector API/access under a mask");
        let is_full = Test::is(self.are_all_set(&mask));
        let [full, partial] = self.fork(is_full, USUALLY_FULL);
        let full = self.along(full, |this| access_all(this, 0..shape.count));
        let partial = self.along(partial, |this| {
            (0..shape.count).try_for_each(|lane| {
                let is_clear = this.emitter.is_zero(mask[lane]);
                this.when(!is_clear, 0.5, |this| access_all(this, lane..lane + 1))
            })
        });
        self.merge(full.into_iter().chain(partial).collect())
    }
}

/// What a reduction starts from.
fn neutral(op: Binary, lanes: Kind) -> Option<Constant> {
    let range = Stamp::of(lanes);
    let (integer, real) = match op {
        Binary::Add | Binary::Or | Binary::Xor => (0, 0.0),
        Binary::Mul => (1, 1.0),
        Binary::And => (-1, f64::NAN),
        Binary::Min => (range.max, f64::INFINITY),
        Binary::Max => (range.min, f64::NEG_INFINITY),
        _ => return None,
    };
    Some(match lanes {
        Kind::Float => Constant::Float((real as f32).to_bits()),
        Kind::Double => Constant::Double(real.to_bits()),
        _ => Constant::from_bits(lanes, integer as u64),
    })
}
