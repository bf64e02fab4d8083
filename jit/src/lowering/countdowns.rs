//! Lets a schedule send code down its slow ways, by decrementing a counter at each. Without one, nothing is emitted.
//!
//! This comes after the passes, so the exits that it takes are the very ones that optimised code has.

use brolga_runtime::execution::Resume;
use brolga_runtime::execution::schedule::{self, Countdown};
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::Lowering;
use crate::ir::{Node, Op};
use crate::linking::{Fixed, Symbol};

impl Lowering<'_> {
    /// What is left of the count.
    fn count_down(&mut self, at: Countdown) -> Option<clif::Value> {
        schedule::current()?.countdown(at)?;
        let counter = self.address(Symbol::Fixed(Fixed::Countdown(at)));
        let count = self.load(I32, counter, 0);
        let left = self.ins().iadd_imm_s(count, -1);
        self.store(left, counter, 0);
        Some(left)
    }

    /// Comes before the node. Its exit may be taken for no reason, unless that stands for an exception, or undoes an
    /// operation that has no effect only when it fails.
    pub(super) fn exit_on_schedule(&mut self, node: &Node) {
        let Some(exit) = node.exit else { return };
        let throws = matches!(self.graph[exit.state].op, Op::State { how: Resume::Throw, .. });
        let tested = node.args.iter().flat_map(|condition| self.graph[*condition].args.iter().chain([condition]));
        let tests_effect = matches!(node.op, Op::Guard(_))
            && tested.into_iter().any(|&value| matches!(self.graph[value].op, Op::Leaf(_)));
        if !throws
            && !tests_effect
            && let Some(left) = self.count_down(Countdown::Exit)
        {
            self.exit_unless(left, true, node.exit);
        }
    }

    pub(super) fn poll_on_schedule(&mut self, slow: clif::Block) {
        if let Some(left) = self.count_down(Countdown::Poll) {
            self.continue_if(left, true, slow);
        }
    }
}
