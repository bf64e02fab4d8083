//! The JDK's leaf methods that become nodes of the graph. Each does exactly what its bytecode or native code does.

use brolga_classfile::Kind;
use brolga_runtime::execution::intrinsics;
use brolga_runtime::heap::array_copy::BRIEF_BYTES;
use brolga_runtime::known::known;
use brolga_runtime::method_area::profile::Events;
use brolga_runtime::{Class, Method};

use super::Builder;
use super::checks::USUALLY;
use super::paths::Path;
use crate::ir::{Access, Binary, Comparison, Constant, Fence, Leaf, Op, Stamp, Test, Unary, Value};

/// A copy of no more elements is made in line.
const SHORT_COPY: i64 = 8;

const MATH: &[&str] = &["Math", "StrictMath"];
const INTEGERS: &[&str] = &["Integer", "Long"];

/// The methods that are one operation on their arguments, each with the classes that have it.
const OPERATIONS: &[(&[&str], &str, Op)] = &[
    (MATH, "sqrt", Op::Unary(Unary::Sqrt)),
    (MATH, "abs", Op::Unary(Unary::Abs)),
    (MATH, "floor", Op::Unary(Unary::Floor)),
    (MATH, "ceil", Op::Unary(Unary::Ceil)),
    (MATH, "rint", Op::Unary(Unary::Rint)),
    (MATH, "min", Op::Binary(Binary::Min)),
    (MATH, "max", Op::Binary(Binary::Max)),
    (MATH, "multiplyHigh", Op::Binary(Binary::MulHigh)),
    (MATH, "unsignedMultiplyHigh", Op::Binary(Binary::UnsignedMulHigh)),
    (MATH, "fma", Op::MulAdd),
    (INTEGERS, "bitCount", Op::Unary(Unary::BitCount)),
    (INTEGERS, "numberOfLeadingZeros", Op::Unary(Unary::LeadingZeros)),
    (INTEGERS, "numberOfTrailingZeros", Op::Unary(Unary::TrailingZeros)),
    (INTEGERS, "reverseBytes", Op::Unary(Unary::ReverseBytes)),
    (INTEGERS, "rotateLeft", Op::Binary(Binary::RotateLeft)),
    (&["Float"], "floatToRawIntBits", Op::Reinterpret),
    (&["Float"], "intBitsToFloat", Op::Reinterpret),
    (&["Double"], "doubleToRawLongBits", Op::Reinterpret),
    (&["Double"], "longBitsToDouble", Op::Reinterpret),
];
cases!("intrinsic", OPERATIONS.iter().map(|(_, name, _)| name));

fn operation(class: &[u8], name: &[u8]) -> Option<Op> {
    let (_, name, op) = OPERATIONS.iter().find(|(classes, other, _)| {
        other.as_bytes() == name && classes.iter().any(|other| other.as_bytes() == class)
    })?;
    fired!("intrinsic", name);
    Some(*op)
}

impl Builder<'_> {
    /// The paths after the call. `None`, with nothing emitted, if the method is to be called as usual.
    pub(super) fn intrinsic(&mut self, method: &'static Method, args: &[Value], result: Kind) -> Option<Vec<Path>> {
        if !method.class().loader.is_boot() || !self.is_enabled("intrinsics") || result != method.result.widened() {
            return None;
        }
        self.as_nodes(method, args, result).or_else(|| self.as_leaf(method, args, result))
    }

    /// Calls the method's function from the runtime's table.
    pub(super) fn as_leaf(&mut self, method: &'static Method, args: &[Value], result: Kind) -> Option<Vec<Path>> {
        let leaf = Op::Leaf(Leaf::Intrinsic(method));
        if intrinsics::of(method)?.is_replacement {
            fired!("intrinsic/function that replaces a method");
            let value = self.emit_stamped(leaf, args, result, Stamp::of(method.result));
            return Some(self.returning(value, result));
        }
        // One that declines has done nothing, so the interpreter may start the call again.
        let checkpoint = self.checkpoint();
        let (value, has_declined) = if result == Kind::Reference {
            let object = self.emit_stamped(leaf, args, result, self.result_stamp(method, result));
            (object, self.emitter.is_zero(object))
        } else {
            let answer = self.emit(leaf, args, Kind::Long);
            let declined = self.graph().integer(Kind::Long, intrinsics::DECLINED);
            let value = if result == Kind::Int { self.emitter.convert(answer, result) } else { answer };
            (value, self.emitter.compare(Comparison::Eq, answer, declined))
        };
        if !self.may_speculate() {
            fired!("intrinsic/function that has declined");
            return Some(self.unless_slow(!has_declined, value, method, args));
        }
        fired!("intrinsic/function that may decline");
        let after = self.checkpoint.replace(checkpoint);
        if self.speculate(!has_declined).is_none() {
            return Some(Vec::new());
        }
        self.checkpoint = after;
        Some(self.returning(value, result))
    }

    fn as_nodes(&mut self, method: &'static Method, args: &[Value], result: Kind) -> Option<Vec<Path>> {
        let class = method.class().name.0;
        let (class, name) = (class.strip_prefix(b"java/lang/").unwrap_or(class), method.name.0);
        let value = match (class, name) {
            _ if let Some(op) = operation(class, name) => {
                let kind = if op == Op::Reinterpret { result } else { self.emitter.graph[args[0]].kind };
                let value = self.emit(op, args, kind);
                if kind == result { value } else { self.emitter.convert(value, result) }
            }
            (b"jdk/internal/misc/Unsafe", _) => return self.unsafe_access(method, args, result),
            (b"jdk/internal/vm/vector/VectorSupport", _) => return self.vector_api(method, args, result),
            (b"Math" | b"StrictMath", b"round") => self.round(args[0], result),
            (b"Float", b"float16ToFloat") => self.half_to_float(args[0]),
            (b"Float", b"floatToFloat16") => self.float_to_half(args[0]),
            (b"Integer" | b"Long", b"rotateRight") => {
                fired!("intrinsic/rotateRight");
                let distance = self.emit(Op::Unary(Unary::Neg), &[args[1]], Kind::Int);
                self.emitter.binary(Binary::RotateLeft, args[0], distance)
            }
            (b"Short" | b"Character", b"reverseBytes") => {
                fired!("intrinsic/reverseBytes of 16 bits");
                let reversed = self.emit(Op::Unary(Unary::ReverseBytes), args, Kind::Int);
                self.with_int(if class == b"Short" { Binary::Shr } else { Binary::Ushr }, reversed, 16)
            }
            (b"Math", b"multiplyExact") if method.descriptor == "(JJ)J" && self.may_speculate() => {
                return Some(self.multiply_exactly(args[0], args[1]).unwrap_or_default());
            }
            (b"Integer" | b"Long" | b"Short" | b"Byte" | b"Character", b"valueOf")
                if method.argument_kinds().all(|kind| kind != Kind::Reference) =>
            {
                self.box_number(method.class(), args[0])?
            }
            (b"Object", b"<init>") => return self.construct(method, args[0]),
            (b"Object", b"getClass") => {
                fired!("intrinsic/getClass");
                let class = self.class_of(args[0]);
                self.emit(Op::MirrorOf, &[class], result)
            }
            (b"Object", b"hashCode") => {
                fired!("intrinsic/hashCode");
                return Some(self.identity_hash(method, args[0]));
            }
            (b"Object", b"clone") => return self.clone_object(method, args[0]),
            (b"System", b"identityHashCode") => {
                fired!("intrinsic/identityHashCode");
                let is_null = self.emitter.is_zero(args[0]);
                return Some(self.push_unless_null(is_null, Kind::Int, |this| {
                    let paths = this.identity_hash(method, args[0]);
                    this.merge(paths)?;
                    Some(this.pop(Kind::Int))
                }));
            }
            (b"System", b"arraycopy") => return Some(self.array_copy(method, args).unwrap_or_default()),
            (b"Thread", b"currentThread" | b"currentCarrierThread") => {
                fired!("intrinsic/currentThread");
                let stamp = Stamp::declared(Some(method.class())).and(Stamp::NOT_NULL);
                let is_carrier = name != b"currentThread";
                let may_change = is_carrier || self.changes_current_thread();
                self.emit_stamped(Op::CurrentThread { is_carrier, may_change }, &[], result, stamp)
            }
            (b"Thread", b"setCurrentThread") if self.changes_current_thread() => {
                self.emit(Op::SetCurrentThread, &args[1..], result)
            }
            // No agent listens.
            (b"VirtualThread", _) if name.starts_with(b"notifyJvmti") && method.runs_natively() => Value::DEAD,
            (b"Thread", b"scopedValueCache") => {
                fired!("intrinsic/scopedValueCache");
                self.emit_stamped(Op::ScopedValueCache, &[], result, self.result_stamp(method, result))
            }
            (b"Thread", b"setScopedValueCache") => self.emit(Op::SetScopedValueCache, args, result),
            // The bindings are found through the thread, and never by walking its stack.
            (b"Thread", b"ensureMaterializedForStackWalk") => Value::DEAD,
            (b"Thread", b"onSpinWait") => {
                fired!("intrinsic/onSpinWait");
                // Programs spin on fields that are not volatile, and count on this to have them read again.
                self.emit(Op::Fence(Fence::AcquireRelease), &[], result);
                self.emit(Op::Leaf(Leaf::Pause), &[], result)
            }
            (b"Class" | b"reflect/Array" | b"jdk/internal/reflect/Reflection", _) => return self.reflect(name, args),
            (b"ref/Reference", b"get0") => {
                fired!("intrinsic/Reference.get");
                self.load_field(args[0], known().reference_referent)
            }
            (b"ref/Reference" | b"ref/PhantomReference", b"refersTo0") => {
                fired!("intrinsic/refersTo");
                let referent = self.load_field(args[0], known().reference_referent);
                self.emit(Op::Compare(Comparison::Eq), &[referent, args[1]], result)
            }
            (b"ref/Reference", b"reachabilityFence") => {
                fired!("intrinsic/reachabilityFence");
                self.emit(Op::KeepAlive, args, result)
            }
            (b"invoke/MethodHandleImpl", b"isCompileConstant") => {
                fired!("intrinsic/isCompileConstant");
                let is_constant = self.emitter.graph.as_constant(args[0]).is_some();
                self.graph().int(is_constant.into())
            }
            (b"invoke/MethodHandleImpl", b"profileBoolean") => {
                fired!("intrinsic/profileBoolean");
                args[0]
            }
            (b"jdk/internal/util/Preconditions", b"checkIndex") if self.may_speculate() => {
                fired!("intrinsic/checkIndex");
                let zero = self.graph().integer(result, 0);
                let is_negative = self.emitter.compare(Comparison::Lt, args[1], zero);
                if self.speculate(!is_negative).is_none() {
                    return Some(Vec::new());
                }
                let is_within = self.emitter.compare(Comparison::Below, args[0], args[1]);
                if self.speculate(is_within).is_none() {
                    return Some(Vec::new());
                }
                args[0]
            }
            (b"StringUTF16", b"getChar") => {
                fired!("intrinsic/getChar");
                return Some(self.access_char(Op::Load, args, result));
            }
            (b"StringUTF16", b"putChar") => {
                fired!("intrinsic/putChar");
                return Some(self.access_char(Op::Store, args, result));
            }
            (b"StringLatin1", b"equals") => {
                let arrays = args.try_into().ok()?;
                return self.equal_to_constant(arrays).or_else(|| self.equal_if_short(method, arrays));
            }
            (b"StringCoding", b"countPositives") => return self.answer_if_short_ascii(method, args, args[2]),
            (b"StringCoding", b"hasNegatives") => {
                let no = self.graph().int(0);
                return self.answer_if_short_ascii(method, args, no);
            }
            (b"StringLatin1", b"indexOfChar") => return self.find_if_short(method, args),
            (b"StringLatin1" | b"StringUTF16", b"compareTo") => {
                let unit = if class == b"StringLatin1" { Kind::Byte } else { Kind::Char };
                return self.compare_by_first_word(method, args.try_into().ok()?, unit);
            }
            _ => return None,
        };
        Some(self.returning(value, result))
    }

    /// The floor, or one more if the fraction is at least a half. That difference is exact, unless it is over a half anyway.
    /// A NaN or an infinity has none, and the conversion gives them their results.
    fn round(&mut self, number: Value, result: Kind) -> Value {
        fired!("intrinsic/round");
        let number = if result == Kind::Int { self.emitter.convert(number, Kind::Double) } else { number };
        let floor = self.emit(Op::Unary(Unary::Floor), &[number], Kind::Double);
        let fraction = self.emitter.binary(Binary::Sub, number, floor);
        let half = self.graph().constant(Constant::Double(0.5f64.to_bits()));
        let mut step = self.emit(Op::Compare(Comparison::Le), &[half, fraction], Kind::Int);
        if result == Kind::Long {
            step = self.emitter.convert(step, result);
        }
        let whole = self.emitter.convert(floor, result);
        self.emitter.binary(Binary::Add, whole, step)
    }

    /// A product fits if its high half only repeats its sign.
    fn multiply_exactly(&mut self, a: Value, b: Value) -> Option<Vec<Path>> {
        fired!("intrinsic/multiplyExact");
        let [low, high] = [Binary::Mul, Binary::MulHigh].map(|op| self.emitter.binary(op, a, b));
        let sign = self.with_int(Binary::Shr, low, 63);
        let fits = self.emitter.compare(Comparison::Eq, high, sign);
        self.speculate(fits)?;
        Some(self.returning(low, Kind::Long))
    }

    /// Calls `method` where the test fails, and gives `value` where it holds.
    fn unless_slow(&mut self, is_done: Test, value: Value, method: &'static Method, args: &[Value]) -> Vec<Path> {
        self.or_call(is_done, method, args, |this| Some(this.returning(value, method.result.widened())))
    }

    /// Calls `method` where the test fails, and goes on with `usual` where it holds.
    fn or_call(
        &mut self,
        test: Test,
        method: &'static Method,
        args: &[Value],
        usual: impl FnOnce(&mut Self) -> Option<Vec<Path>>,
    ) -> Vec<Path> {
        let ([holds, fails], mut paths) = (self.fork(test, USUALLY), Vec::new());
        if let Some(path) = fails {
            self.resume(path);
            paths.extend(self.call_out_of_line(method, args, method.result.widened()).into_iter().flatten());
        }
        if let Some(path) = holds {
            self.resume(path);
            paths.extend(usual(self).into_iter().flatten());
        }
        paths
    }

    fn box_number(&mut self, class: &'static Class, number: Value) -> Option<Value> {
        let field = class.field_named("value")?;
        let name = match field.kind {
            Kind::Long => "Ljava/lang/Long$LongCache;",
            Kind::Short => "Ljava/lang/Short$ShortCache;",
            Kind::Byte => "Ljava/lang/Byte$ByteCache;",
            Kind::Char => "Ljava/lang/Character$CharacterCache;",
            _ => "Ljava/lang/Integer$IntegerCache;",
        };
        let holder = self.oracle.class_named(class, name.into()).filter(|holder| self.oracle.is_initialized(holder))?;
        // A box is taken to hold the number that it was made from. Bytecode can pass any `int` as a narrower type.
        if !self.emitter.stamp(number).is_within(Stamp::of(field.kind)) || !self.oracle.assume_not_rewritten(field) {
            return None;
        }
        let cache = self.oracle.constant_field(self.oracle.mirror(holder), holder.field_named("cache")?)?;
        let cache = self.emitter.constant(cache);
        let length = self.oracle.length(self.emitter.graph.as_object(cache)?)?;
        let length = self.graph().int(length);
        fired!("intrinsic/valueOf");
        let object = self.with_exit(Op::Box(class), &[number, cache, length], Kind::Reference);
        self.graph()[object].stamp = Stamp::exact(class);
        Some(object)
    }

    /// `Object`'s constructor, which has something to do only for an object with a finalizer.
    fn construct(&mut self, method: &'static Method, object: Value) -> Option<Vec<Path>> {
        let stamp = self.emitter.stamp(object);
        if stamp.class.is_some_and(|class| class.has_finalizer) {
            return None;
        }
        if stamp.exact_class().is_none() {
            fired!("intrinsic/test for a finalizer");
            let class = self.class_of(object);
            let has_finalizer = Test::is(self.emit(Op::HasFinalizer, &[class], Kind::Int));
            if !self.may_speculate() {
                return Some(self.unless_slow(!has_finalizer, Value::DEAD, method, &[object]));
            }
            if self.speculate(!has_finalizer).is_none() {
                return Some(Vec::new());
            }
        }
        Some(vec![self.path()])
    }

    fn identity_hash(&mut self, method: &'static Method, object: Value) -> Vec<Path> {
        let hash = self.emit(Op::IdentityHash, &[object], Kind::Int);
        let is_missing = self.emitter.is_zero(hash);
        self.unless_slow(!is_missing, hash, method, &[object])
    }

    pub(super) fn copy_elements(&mut self, kind: Kind, args: &[Value]) {
        if let Some(count @ 0..=SHORT_COPY) = self.emitter.graph.as_integer(args[4]) {
            fired!("intrinsic/copy by elements");
            let access = Access::element(Access::element_kind(kind));
            let place = |this: &mut Self, at: usize, offset: i64| {
                let offset = this.graph().int(offset as i32);
                [args[at], this.emitter.binary(Binary::Add, args[at + 1], offset)]
            };
            // All are read first, since the ranges may overlap.
            let load = |offset| {
                Some(place(self, 0, offset))
                    .map(|from| self.emit_stamped(Op::Load(access), &from, kind.widened(), Stamp::of(access.kind)))
            };
            let elements: Vec<_> = (0..count).filter_map(load).collect();
            for (offset, element) in (0..).zip(elements) {
                let [array, index] = place(self, 2, offset);
                self.emit(Op::Store(access), &[array, index, element], Kind::Void);
            }
            return;
        }
        fired!("intrinsic/copy by a function");
        self.emit(Op::Leaf(Leaf::Copy(Access::element_kind(kind))), args, Kind::Void);
    }

    fn array_copy(&mut self, method: &'static Method, args: &[Value]) -> Option<Vec<Path>> {
        let &[source, from, target, to, count] = args else { return None };
        let (source_type, target_type) = (self.emitter.stamp(source).class, self.emitter.stamp(target).exact_class());
        let kind = target_type
            .filter(|&target| source_type.is_some_and(|source| source.is_subtype_of(target)))
            .and_then(|class| class.element_kind());
        let Some(kind) = kind.filter(|_| self.may_speculate()) else {
            // After a copy that fails, the interpreter may start it again.
            let checkpoint = self.checkpoint();
            let has_copied = self.emit_stamped(Op::Leaf(Leaf::TryCopy), args, Kind::Int, Stamp::BOOLEAN);
            if !self.may_speculate() {
                fired!("intrinsic/copy that has failed");
                return Some(self.unless_slow(Test::is(has_copied), Value::DEAD, method, args));
            }
            fired!("intrinsic/copy of unknown types");
            self.checkpoint = Some(checkpoint);
            self.speculate(Test::is(has_copied))?;
            self.checkpoint = None;
            return Some(vec![self.path()]);
        };
        let zero = self.graph().int(0);
        for operand in [from, to, count] {
            let is_negative = self.emitter.compare(Comparison::Lt, operand, zero);
            self.speculate(!is_negative)?;
        }
        for (array, start) in [(source, from), (target, to)] {
            let is_null = self.emitter.is_zero(array);
            self.speculate(!is_null)?;
            let (length, end) =
                (self.emit(Op::Length, &[array], Kind::Int), self.emitter.binary(Binary::Add, start, count));
            let is_beyond = self.emitter.compare(Comparison::Below, length, end);
            self.speculate(!is_beyond)?;
        }
        Some(self.unless_long(kind, count, method, args, |this| {
            this.copy_elements(kind, args);
            Some(vec![this.path()])
        }))
    }

    /// Copies in line with `brief` if so many elements can be moved without a poll, and otherwise calls the method.
    pub(super) fn unless_long(
        &mut self,
        kind: Kind,
        count: Value,
        method: &'static Method,
        args: &[Value],
        brief: impl FnOnce(&mut Self) -> Option<Vec<Path>>,
    ) -> Vec<Path> {
        let limit = self.graph().int((BRIEF_BYTES / kind.bytes()) as i32);
        let is_brief = self.emitter.compare(Comparison::Lt, count, limit);
        if self.trusts_profile() && !self.events().contains(Events::LONG) {
            let reason = self.reason_recording(Events::LONG);
            if self.guard(is_brief, reason).is_none() {
                return Vec::new();
            }
            return brief(self).unwrap_or_default();
        }
        fired!("intrinsic/copy that may be long");
        self.or_call(is_brief, method, args, brief)
    }
}
