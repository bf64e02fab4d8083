//! The intrinsics that work on the bytes of strings. Their callers have checked every index.

use brolga_classfile::Kind;
use brolga_runtime::method_area::code_cache::Reason;

use super::Builder;
use super::paths::Path;
use crate::ir::{Access, Binary, Comparison, Op, Stamp, Value};

const WORD: i64 = 8;
/// A constant with no more bytes is compared in line.
const SHORT_TEXT: i64 = 4 * WORD;
/// How often a text is expected to be as long as the constant that it is compared with.
const SAME_LENGTH: f32 = 0.4;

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

    /// Both arrays have that length. An array ends at a multiple of a word, with bytes of no meaning.
    fn are_equal_bytes(&mut self, arrays: [Value; 2], length: i64) -> Value {
        let (access, zero) =
            (Access { kind: Kind::Long, ..Access::element(Kind::Byte) }, self.graph().integer(Kind::Long, 0));
        let mut differences = zero;
        for start in (0..length).step_by(WORD as usize) {
            let [index, padding] =
                [start / WORD, 8 * (start + WORD - length).max(0)].map(|it| self.graph().int(it as i32));
            let [a, b] = arrays.map(|array| self.emit(Op::Load(access), &[array, index], Kind::Long));
            let difference = self.emitter.binary(Binary::Xor, a, b);
            let difference = self.emitter.binary(Binary::Shl, difference, padding);
            differences = self.emitter.binary(Binary::Or, differences, difference);
        }
        self.emit(Op::Compare(Comparison::Eq), &[differences, zero], Kind::Int)
    }
}
