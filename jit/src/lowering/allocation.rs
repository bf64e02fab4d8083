//! Allocation in the thread's TLAB, whose free part is already zero.

use brolga_runtime::execution::services::Service;
use brolga_runtime::heap::object::{ALIGNMENT, ELEMENTS_OFFSET, LENGTH_OFFSET};
use brolga_runtime::thread::offsets;
use brolga_runtime::{Class, arch};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::Lowering;
use crate::ir::{Constant, Value};

impl Lowering<'_> {
    pub(super) fn allocate(&mut self, node: Value, class: &'static Class) -> clif::Value {
        let length = self.graph[node].args.first().map(|&length| self.get(length));
        let bytes = match length.zip(class.element_kind()) {
            Some((length, kind)) => {
                let elements = self.scaled(length, kind);
                let padded = self.ins().iadd_imm_u(elements, (ELEMENTS_OFFSET + ALIGNMENT - 1) as i64);
                self.ins().band_imm_s(padded, -(ALIGNMENT as i64))
            }
            None => self.integer(I64, class.instance_bytes.into()),
        };
        let (slow, done, class) = (self.new_block(true), self.new_block(false), self.constant(Constant::Class(class)));
        let result = self.builder.append_block_param(done, I64);
        let (object, end) = (self.load_thread(I64, offsets::TLAB_TOP), self.load_thread(I64, offsets::TLAB_END));
        let top = self.ins().iadd(object, bytes);
        let fits = self.ins().icmp(IntCC::UnsignedLessThanOrEqual, top, end);
        self.continue_if(fits, true, slow);
        self.store_thread(top, offsets::TLAB_TOP);
        self.store(class, object, 0);
        if let Some(length) = length {
            self.store(length, object, LENGTH_OFFSET);
        }
        if !arch::STORES_ARE_ORDERED {
            self.ins().fence();
        }
        self.jump(done, &[object]);

        self.switch_to(slow);
        let length = length.unwrap_or_else(|| self.integer(I32, 0));
        let object = self.slow_path(node, Service::Allocate, &[class, length]);
        self.jump(done, &[object]);
        self.switch_to(done);
        self.young.push(node);
        result
    }
}
