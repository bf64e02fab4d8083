//! The intrinsics that work on the bytes of strings. Their callers have checked every index.

use brolga_classfile::Kind;
use brolga_runtime::Method;
use brolga_runtime::execution::intrinsics;
use brolga_runtime::method_area::code_cache::Reason;

use super::Builder;
use super::checks::USUALLY;
use super::paths::Path;
use crate::ir::{Access, Binary, Comparison, Op, Stamp, Test, Unary, Value};

const WORD: i64 = 8;
/// A constant with no more bytes is compared in line.
const SHORT_TEXT: i64 = 4 * WORD;
/// How often a text is expected to be as long as the constant that it is compared with.
const SAME_LENGTH: f32 = 0.4;
/// How often the words that are compared in line are expected to settle a comparison of other texts.
const SETTLED: f32 = 0.8;
/// A call that is made less often, for each call of the compiled method, is not worth the code.
const FREQUENT: f32 = 0.1;
const WORDS: Access = Access { kind: Kind::Long, ..Access::element(Kind::Byte) };

impl Builder<'_> {
    fn expect_array(&mut self, array: Value) -> Option<()> {
        let is_null = self.emitter.is_zero(array);
        self.guard(!is_null, Reason::Unexpected)
    }

    /// `StringUTF16.getChar` or `putChar`.
    pub(super) fn access_char(&mut self, op: fn(Access) -> Op, args: &[Value], result: Kind) -> Vec<Path> {
        let Some(()) = self.expect_array(args[0]) else { return Vec::new() };
        let access = Access { kind: Kind::Char, ..Access::element(Kind::Byte) };
        let stamp = Stamp::of(if result == Kind::Void { result } else { Kind::Char });
        let value = self.emit_stamped(op(access), args, result, stamp);
        self.returning(value, result)
    }

    /// `StringLatin1.equals`, if one array is a short constant. Otherwise `None`, with nothing emitted.
    pub(super) fn equal_to_constant(&mut self, arrays: [Value; 2]) -> Option<Vec<Path>> {
        let which = arrays.iter().position(|&array| self.emitter.graph.as_object(array).is_some())?;
        let (other, length) = (arrays[1 - which], self.emit(Op::Length, &[arrays[which]], Kind::Int));
        let bytes = self.emitter.graph.as_integer(length).filter(|&bytes| bytes <= SHORT_TEXT)?;
        let Some(()) = self.expect_array(other) else { return Some(Vec::new()) };
        fired!("intrinsic/equals with a constant");
        let other_length = self.emit(Op::Length, &[other], Kind::Int);
        let is_as_long = self.emitter.compare(Comparison::Eq, other_length, length);
        let ([same, different], no) = (self.fork(is_as_long, SAME_LENGTH), self.graph().int(0));
        let same = self.along(same, |this| Some(this.are_equal_bytes(arrays, bytes)).map(|answer| this.push(answer)));
        let different = self.along(different, |this| Some(no).map(|answer| this.push(answer)));
        Some(different.into_iter().chain(same).collect())
    }

    /// `StringLatin1.equals`, in line for texts of one or two words. `None`, with nothing emitted, if it is seldom called.
    pub(super) fn equal_if_short(&mut self, method: &'static Method, arrays: [Value; 2]) -> Option<Vec<Path>> {
        intrinsics::of(method).filter(|_| self.frequency() >= FREQUENT)?;
        let Some([length, other]) = self.lengths(arrays) else { return Some(Vec::new()) };
        fired!("intrinsic/equals of short texts");
        let is_as_long = self.emitter.compare(Comparison::Eq, length, other);
        let ([same, different], no) = (self.fork(is_as_long, SETTLED), self.graph().int(0));
        let mut paths = Vec::from_iter(self.along(different, |this| Some(no).map(|answer| this.push(answer))));
        let Some(same) = same else { return Some(paths) };
        self.resume(same);
        // The loads from both arrays depend on the next test, so it has to be of both lengths: see `ir/guards.rs`.
        let length = self.emitter.binary(Binary::Min, length, other);
        let is_short = self.is_short(length);
        paths.extend(self.or_function(is_short, method, &arrays, |this| {
            let differences = this.join_words(length, |this, index| this.difference(arrays, index));
            let zero = this.graph().integer(Kind::Long, 0);
            this.emit(Op::Compare(Comparison::Eq), &[differences, zero], Kind::Int)
        }));
        Some(paths)
    }

    /// One of `StringCoding`'s searches for a negative byte. It gives `answer` in line for one or two words of ASCII at an
    /// array's start. `None` as above.
    pub(super) fn answer_if_short_ascii(
        &mut self,
        method: &'static Method,
        args: &[Value],
        answer: Value,
    ) -> Option<Vec<Path>> {
        let &[array, from, count] = args else { return None };
        intrinsics::of(method).filter(|_| self.frequency() >= FREQUENT)?;
        let Some([length]) = self.lengths([array]) else { return Some(Vec::new()) };
        fired!("intrinsic/short text that is ASCII");
        // The loads depend on the next test, so it has to be of the length too. Any other start makes it fail, as does a range beyond the end.
        let (zero, within) = (self.graph().int(0), self.emitter.binary(Binary::Min, count, length));
        let excess = self.emitter.binary(Binary::Xor, count, within);
        let misfit = self.emitter.binary(Binary::Or, from, excess);
        let fits = self.emit(Op::Compare(Comparison::Eq), &[misfit, zero], Kind::Int);
        let within = self.emit(Op::Select, &[fits, within, zero], Kind::Int);
        let is_short = self.is_short(within);
        let [short, other] = self.fork(is_short, SETTLED);
        let mut paths = Vec::new();
        if let Some(short) = short {
            self.resume(short);
            let bytes = self.join_words(within, |this, index| this.emit(Op::Load(WORDS), &[array, index], Kind::Long));
            let signs = self.graph().integer(Kind::Long, i64::from_le_bytes([0x80; WORD as usize]));
            let signs = self.emitter.binary(Binary::And, bytes, signs);
            let is_ascii = self.emitter.is_zero(signs);
            paths = self.or_function(is_ascii, method, args, |_| answer);
        }
        if let Some(other) = other {
            self.resume(other);
            paths.extend(self.as_leaf(method, args, Kind::Int).expect("it has a function"));
        }
        Some(paths)
    }

    /// Whether so many bytes take one word or two.
    fn is_short(&mut self, length: Value) -> Test {
        let (last, most) = (self.with_int(Binary::Add, length, -1), self.graph().int(2 * WORD as i32));
        self.emitter.compare(Comparison::Below, last, most)
    }

    /// The bitwise or of the words of a short text, which `word` gives by their index, without the bytes beyond its end.
    fn join_words(&mut self, length: Value, word: impl Fn(&mut Self, Value) -> Value) -> Value {
        // The last word is the first too, if there is only one. Its padding is shifted out, by a count modulo 64.
        let last = self.with_int(Binary::Add, length, -1);
        let (index, first, zero) =
            (self.with_int(Binary::Ushr, last, 3), self.graph().int(0), self.graph().integer(Kind::Long, 0));
        let [head, tail] = [first, index].map(|index| word(self, index));
        let has_one_word = self.emit(Op::Compare(Comparison::Eq), &[index, first], Kind::Int);
        let head = self.emit(Op::Select, &[has_one_word, zero, head], Kind::Long);
        let padding = self.with_int(Binary::Mul, length, -8);
        let tail = self.emitter.binary(Binary::Shl, tail, padding);
        self.emitter.binary(Binary::Or, head, tail)
    }

    /// `StringLatin1.compareTo`, in line for texts that differ within their first word. `None` as above.
    pub(super) fn compare_by_first_word(&mut self, method: &'static Method, arrays: [Value; 2]) -> Option<Vec<Path>> {
        intrinsics::of(method).filter(|_| self.frequency() >= FREQUENT)?;
        let Some([a, b]) = self.lengths(arrays) else { return Some(Vec::new()) };
        fired!("intrinsic/compareTo by the first word");
        let (shorter, zero) = (self.emitter.binary(Binary::Min, a, b), self.graph().int(0));
        let has_word = self.emitter.compare(Comparison::Lt, zero, shorter);
        let [some, empty] = self.fork(has_word, USUALLY);
        let by_length = |this: &mut Self| Some(this.emitter.binary(Binary::Sub, a, b)).map(|answer| this.push(answer));
        let mut paths = Vec::from_iter(self.along(empty, by_length));
        let Some(some) = some else { return Some(paths) };
        self.resume(some);
        let difference = self.difference(arrays, zero);
        let bit = self.emit(Op::Unary(Unary::TrailingZeros), &[difference], Kind::Long);
        let bit = self.emitter.convert(bit, Kind::Int);
        let (index, limit) = (self.with_int(Binary::Ushr, bit, 3), self.with_int(Binary::Min, shorter, WORD as i32));
        let differs = self.emitter.compare(Comparison::Lt, index, limit);
        paths.extend(self.or_function(differs, method, &arrays, |this| {
            let [a, b] = arrays.map(|array| {
                let byte = this.emit_stamped(
                    Op::Load(Access::element(Kind::Byte)),
                    &[array, index],
                    Kind::Int,
                    Stamp::of(Kind::Byte),
                );
                this.with_int(Binary::And, byte, 0xff)
            });
            this.emitter.binary(Binary::Sub, a, b)
        }));
        Some(paths)
    }

    /// Gives what `in_line` computes where the test holds, and otherwise calls the method's function in the runtime.
    fn or_function(
        &mut self,
        test: Test,
        method: &'static Method,
        args: &[Value],
        in_line: impl FnOnce(&mut Self) -> Value,
    ) -> Vec<Path> {
        let [holds, fails] = self.fork(test, SETTLED);
        let mut paths = Vec::from_iter(self.along(holds, |this| Some(in_line(this)).map(|answer| this.push(answer))));
        if let Some(path) = fails {
            self.resume(path);
            paths.extend(self.as_leaf(method, args, Kind::Int).expect("it has a function"));
        }
        paths
    }

    fn lengths<const N: usize>(&mut self, arrays: [Value; N]) -> Option<[Value; N]> {
        arrays.iter().try_for_each(|&array| self.expect_array(array))?;
        Some(arrays.map(|array| self.emit(Op::Length, &[array], Kind::Int)))
    }

    pub(super) fn with_int(&mut self, op: Binary, value: Value, constant: i32) -> Value {
        let constant = self.graph().int(constant);
        self.emitter.binary(op, value, constant)
    }

    /// The bits in which the arrays' words with that index differ.
    fn difference(&mut self, arrays: [Value; 2], index: Value) -> Value {
        let [a, b] = arrays.map(|array| self.emit(Op::Load(WORDS), &[array, index], Kind::Long));
        self.emitter.binary(Binary::Xor, a, b)
    }

    /// Both arrays have that length. An array ends at a multiple of a word, with bytes of no meaning.
    fn are_equal_bytes(&mut self, arrays: [Value; 2], length: i64) -> Value {
        let zero = self.graph().integer(Kind::Long, 0);
        let mut differences = zero;
        for start in (0..length).step_by(WORD as usize) {
            let [index, padding] =
                [start / WORD, 8 * (start + WORD - length).max(0)].map(|it| self.graph().int(it as i32));
            let difference = self.difference(arrays, index);
            let difference = self.emitter.binary(Binary::Shl, difference, padding);
            differences = self.emitter.binary(Binary::Or, differences, difference);
        }
        self.emit(Op::Compare(Comparison::Eq), &[differences, zero], Kind::Int)
    }
}
