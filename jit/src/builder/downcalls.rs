//! `MethodHandle.linkToNative`: a call of a C function, as `brolga_runtime::execution::foreign` describes it.

use brolga_classfile::Kind;
use brolga_runtime::Method;
use brolga_runtime::execution::foreign::{self, Route};

use super::Builder;
use super::paths::Path;
use crate::ir::{Constant, Leaf, Op, Stamp, Value};

impl Builder<'_> {
    /// `operands` are those before the entry point.
    pub(super) fn downcall(
        &mut self,
        linker: &'static Method,
        entry_point: Value,
        operands: &[Value],
        result: Kind,
    ) -> Option<Vec<Path>> {
        let value = match self.route_of(entry_point) {
            Route::Critical => self.emit(Op::Leaf(Leaf::Foreign), operands, result),
            route @ (Route::Plain | Route::Capturing) => {
                let value = self.emit(Op::Downcall { captures_errno: route == Route::Capturing }, operands, result);
                // The function may have thrown through JNI.
                self.check_exception()?;
                value
            }
            Route::General => {
                self.check_not_null(entry_point)?;
                let linker = self.emitter.constant(Constant::Method(linker));
                return self.call_through_entry(
                    linker,
                    &[&[entry_point], operands].concat(),
                    result,
                    Stamp::of(result),
                );
            }
        };
        Some(self.returning(value, result))
    }

    /// The library generates a class for each handle, in which its entry point is a constant.
    fn route_of(&mut self, entry_point: Value) -> Route {
        let is_constant = self.emitter.graph.as_object(entry_point).is_some() && self.is_enabled("intrinsics");
        let Some(class) = self.emitter.stamp(entry_point).exact_class().filter(|_| is_constant) else {
            return Route::General;
        };
        let bits = self.load_field(entry_point, foreign::entry_point_field(class));
        self.emitter.graph.as_integer(bits).map_or(Route::General, Route::of_bits)
    }
}
