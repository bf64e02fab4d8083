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
const SETTLED: f32 = 0.93;
/// A call that is made less often, for each call of the compiled method, is not worth the code.
const FREQUENT: f32 = 0.1;
const WORDS: Access = Access { kind: Kind::Long, ..Access::element(Kind::Byte) };

fn in_each_byte(byte: u8) -> i64 {
    i64::from_le_bytes([byte; WORD as usize])
}

impl Builder<'_> {
    fn expect_array(&mut self, array: Value) -> Option<()> {
        let is_null = self.emitter.is_zero(array);
        self.guard(!is_null, Reason::Unexpected)
    }

    fn is_frequent_intrinsic(&self, method: &'static Method) -> bool {
        intrinsics::of(method).is_some() && self.frequency() >= FREQUENT
    }

    /// `StringUTF16.getChar` or `putChar`.
    pub(super) fn access_char(&mut self, op: fn(Access) -> Op, args: &[Value], result: Kind) -> Vec<Path> {
        if self.expect_array(args[0]).is_none() {
            return Vec::new();
        }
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
        if self.expect_array(other).is_none() {
            return Some(Vec::new());
        }
        fired!("intrinsic/equals with a constant");
        let other_length = self.emit(Op::Length, &[other], Kind::Int);
        let is_as_long = self.emitter.compare(Comparison::Eq, other_length, length);
        let ([same, different], no) = (self.fork(is_as_long, SAME_LENGTH), self.graph().int(0));
        let same = self.along(same, |this| {
            let answer = this.are_equal_bytes(arrays, bytes);
            this.push(answer);
            Some(())
        });
        let different = self.push_along(different, no);
        Some(different.into_iter().chain(same).collect())
    }

    /// `StringLatin1.equals`, in line for texts of one or two words. `None`, with nothing emitted, if it is seldom called.
    pub(super) fn equal_if_short(&mut self, method: &'static Method, arrays: [Value; 2]) -> Option<Vec<Path>> {
        if !self.is_frequent_intrinsic(method) {
            return None;
        }
        let Some([length, other]) = self.lengths(arrays) else { return Some(Vec::new()) };
        fired!("intrinsic/equals of short texts");
        let is_as_long = self.emitter.compare(Comparison::Eq, length, other);
        let ([same, different], no) = (self.fork(is_as_long, SETTLED), self.graph().int(0));
        let mut paths = Vec::from_iter(self.push_along(different, no));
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
        if !self.is_frequent_intrinsic(method) {
            return None;
        }
        let Some([length]) = self.lengths([array]) else { return Some(Vec::new()) };
        fired!("intrinsic/short text that is ASCII");
        let (within, is_short) = self.short_start(count, length, from);
        let [short, other] = self.fork(is_short, SETTLED);
        let mut paths = Vec::new();
        if let Some(short) = short {
            self.resume(short);
            let bytes = self.join_words(within, |this, index| this.emit(Op::Load(WORDS), &[array, index], Kind::Long));
            let signs = self.graph().integer(Kind::Long, in_each_byte(0x80));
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

    /// `StringLatin1.indexOfChar`, in line for one or two words at an array's start, as in `"aeiou".indexOf(c)`. `None` as above.
    pub(super) fn find_if_short(&mut self, method: &'static Method, args: &[Value]) -> Option<Vec<Path>> {
        let &[array, wanted, from, end] = args else { return None };
        if !self.is_frequent_intrinsic(method) {
            return None;
        }
        let Some([length]) = self.lengths([array]) else { return Some(Vec::new()) };
        fired!("intrinsic/indexOf in a short text");
        let high_bits = self.with_int(Binary::Ushr, wanted, 8);
        let objection = self.emitter.binary(Binary::Or, from, high_bits);
        let (within, is_short) = self.short_start(end, length, objection);
        Some(self.or_function(is_short, method, args, |this| {
            let last = this.with_int(Binary::Add, within, -1);
            let words = [this.graph().int(0), this.with_int(Binary::Ushr, last, 3)];
            let [in_head, in_tail] = words.map(|index| this.place_in_word(array, index, wanted));
            // The last word is the first too, if there is only one. What is found beyond the end does not count.
            let [word, absent] = [WORD as i32, -1].map(|number| this.graph().int(number));
            let is_in_head = this.emit(Op::Compare(Comparison::Lt), &[in_head, word], Kind::Int);
            let after_head = this.emitter.binary(Binary::Add, in_tail, word);
            let index = this.emit(Op::Select, &[is_in_head, in_head, after_head], Kind::Int);
            let is_found = this.emit(Op::Compare(Comparison::Lt), &[index, within], Kind::Int);
            this.emit(Op::Select, &[is_found, index, absent], Kind::Int)
        }))
    }

    /// Where a byte first is in the array's word with that index, or 8.
    fn place_in_word(&mut self, array: Value, index: Value, byte: Value) -> Value {
        let [ones, signs] = [1, 0x80].map(|byte| self.graph().integer(Kind::Long, in_each_byte(byte)));
        let (word, byte) =
            (self.emit(Op::Load(WORDS), &[array, index], Kind::Long), self.emitter.convert(byte, Kind::Long));
        let pattern = self.emitter.binary(Binary::Mul, byte, ones);
        let differences = self.emitter.binary(Binary::Xor, word, pattern);
        // The first byte that gains a sign when each is decremented is the first that is zero.
        let decremented = self.emitter.binary(Binary::Sub, differences, ones);
        let old_signs = self.emitter.binary(Binary::And, differences, signs);
        let missing_signs = self.emitter.binary(Binary::Xor, old_signs, signs);
        let gained = self.emitter.binary(Binary::And, decremented, missing_signs);
        let bit = self.first_bit(gained);
        self.with_int(Binary::Ushr, bit, 3)
    }

    /// The place of a word's lowest bit that is set, or 64.
    fn first_bit(&mut self, word: Value) -> Value {
        let bit = self.emit(Op::Unary(Unary::TrailingZeros), &[word], Kind::Long);
        self.emitter.convert(bit, Kind::Int)
    }

    /// The count, and whether an array of that length has so many bytes, they take one word or two, and `objection` is zero.
    fn short_start(&mut self, count: Value, length: Value, objection: Value) -> (Value, Test) {
        let (zero, is_beyond) =
            (self.graph().int(0), self.emit(Op::Compare(Comparison::Lt), &[length, count], Kind::Int));
        let misfit = self.emitter.binary(Binary::Or, objection, is_beyond);
        let fits = self.emit(Op::Compare(Comparison::Eq), &[misfit, zero], Kind::Int);
        let count = self.emit(Op::Select, &[fits, count, zero], Kind::Int);
        // The loads depend on the test, so it has to be plainly of the length: see `ir/guards.rs`.
        let count = self.emitter.binary(Binary::Min, count, length);
        (count, self.is_short(count))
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

    /// `compareTo` of two texts whose units are of one kind, in line if they differ within their first word. `None` as above.
    pub(super) fn compare_by_first_word(
        &mut self,
        method: &'static Method,
        arrays: [Value; 2],
        unit: Kind,
    ) -> Option<Vec<Path>> {
        let unit_bits = 8 * unit.bytes() as i32;
        if !self.is_frequent_intrinsic(method) {
            return None;
        }
        let Some([a, b]) = self.lengths(arrays) else { return Some(Vec::new()) };
        fired!("intrinsic/compareTo by the first word");
        let (shorter, zero) = (self.emitter.binary(Binary::Min, a, b), self.graph().int(0));
        let has_word = self.emitter.compare(Comparison::Lt, zero, shorter);
        let [some, empty] = self.fork(has_word, USUALLY);
        let by_length = |this: &mut Self| {
            let bytes = this.emitter.binary(Binary::Sub, a, b);
            let units = this.with_int(Binary::Shr, bytes, unit.bytes().ilog2() as i32);
            this.push(units);
            Some(())
        };
        let mut paths = Vec::from_iter(self.along(empty, by_length));
        let Some(some) = some else { return Some(paths) };
        self.resume(some);
        let words = arrays.map(|array| self.emit(Op::Load(WORDS), &[array, zero], Kind::Long));
        let difference = self.emitter.binary(Binary::Xor, words[0], words[1]);
        let (bit, limit) = (self.first_bit(difference), self.with_int(Binary::Min, shorter, WORD as i32));
        let limit = self.with_int(Binary::Shl, limit, 3);
        let differs = self.emitter.compare(Comparison::Lt, bit, limit);
        paths.extend(self.or_function(differs, method, &arrays, |this| {
            let distance = this.with_int(Binary::And, bit, -unit_bits);
            let [a, b] = words.map(|word| {
                let shifted = this.emitter.binary(Binary::Ushr, word, distance);
                let low = this.emitter.convert(shifted, Kind::Int);
                this.with_int(Binary::And, low, (1 << unit_bits) - 1)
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
        for array in arrays {
            self.expect_array(array)?;
        }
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
