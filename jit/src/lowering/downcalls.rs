//! Direct calls of C functions. Cranelift knows the platform's convention for their primitive arguments.

use brolga_classfile::Kind;
use brolga_runtime::execution::foreign::transition::Transition;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder, StackSlotData, StackSlotKind};

use super::Lowering;
use super::calls::Callee;
use crate::ir::Value;
use crate::linking::{Fixed, Symbol};

impl Lowering<'_> {
    /// The three calls that `brolga_runtime::execution::foreign::transition` describes.
    pub(super) fn downcall(&mut self, node: Value, args: &[clif::Value], captures_errno: bool) -> Option<clif::Value> {
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, size_of::<Transition>() as u32, 3);
        let slot = self.builder.create_sized_stack_slot(slot);
        let operands = |this: &mut Self| vec![this.ins().get_pinned_reg(I64), this.ins().stack_addr(I64, slot, 0)];
        let [leave, back] = [Fixed::LeaveForC, Fixed::ReturnFromC].map(|it| Callee::Symbol(Symbol::Fixed(it)));

        let (site, before) = (self.site(node), operands(self));
        self.emit_call(self.convention, leave, &before, Kind::Void, site);
        let arguments = &args[1 + usize::from(captures_errno)..];
        let result = self.emit_call(self.convention, Callee::Address(args[0]), arguments, self.graph[node].kind, None);
        let mut after = operands(self);
        after.push(if captures_errno { args[1] } else { self.integer(I64, 0) });
        self.emit_call(self.convention, back, &after, Kind::Void, None);
        result
    }

    /// Each reference and the offset that follows it become one address, which holds as there is no safepoint.
    pub(super) fn critical_downcall(&mut self, node: Value, args: Vec<clif::Value>) -> Option<clif::Value> {
        let node = &self.graph[node];
        let (mut remaining, mut joined) = (node.args.iter().zip(args), Vec::new());
        while let Some((&operand, mut value)) = remaining.next() {
            if self.graph[operand].kind == Kind::Reference {
                value = self.ins().iadd(value, remaining.next().expect("a base has an offset").1);
            }
            joined.push(value);
        }
        self.recent.clear();
        self.emit_call(self.convention, Callee::Address(joined[0]), &joined[1..], node.kind, None)
    }
}
