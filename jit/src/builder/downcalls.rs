//! `MethodHandle.linkToNative`: a call of a C function, as `brolga_runtime::execution::foreign` describes it.

use brolga_classfile::Kind;
use brolga_runtime::Method;
use brolga_runtime::execution::foreign::{self, Downcall};

use super::Builder;
use super::paths::Path;
use crate::ir::{Binary, Constant, Leaf, Op, Stamp, Value};

const ENTRY_POINT: &str = "Ljdk/internal/foreign/abi/NativeEntryPoint;";

impl Builder<'_> {
    /// The operands are the function's address and its arguments. For a constant handle, only one of the two paths is left.
    pub(super) fn downcall(
        &mut self,
        linker: &'static Method,
        entry_point: Value,
        operands: &[Value],
        result: Kind,
    ) -> Option<Vec<Path>> {
        let class = self.resolved(self.oracle.class_named(linker.class(), ENTRY_POINT.into()))?;
        self.check_not_null(entry_point)?;
        let bits = self.load_field(entry_point, foreign::entry_point_field(class));
        let flag = self.graph().integer(Kind::Long, Downcall::IS_DIRECT);
        let flag = self.emitter.binary(Binary::And, bits, flag);
        let is_indirect = self.emitter.is_zero(flag);
        let ([indirect, direct], mut paths) = (self.fork(is_indirect, 0.5), Vec::new());
        if let Some(path) = direct {
            self.resume(path);
            let value = self.emit(Op::Leaf(Leaf::Foreign), operands, result);
            paths.extend(self.returning(value, result));
        }
        if let Some(path) = indirect {
            self.resume(path);
            let linker = self.emitter.constant(Constant::Method(linker));
            let args = [&[entry_point], operands].concat();
            paths.extend(self.call_through_entry(linker, &args, result, Stamp::of(result)).into_iter().flatten());
        }
        Some(paths)
    }
}
