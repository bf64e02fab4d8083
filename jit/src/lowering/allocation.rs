//! Allocation in the thread's TLAB, whose free part is already zero.

use brolga_runtime::execution::services::Service;
use brolga_runtime::heap::object::{ALIGNMENT, ELEMENTS_OFFSET, LENGTH_OFFSET, array_bytes};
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
        let known_length = self.graph[node].args.first().and_then(|&length| self.graph.as_integer(length));
        let bytes = match length.zip(class.element_kind()) {
            Some((_, kind)) if let Some(length) = known_length => {
                self.integer(I64, array_bytes(kind, length as u32 as usize) as i64)
            }
            Some((length, kind)) => {
                let elements = self.scaled(length, kind);
                let padded = self.ins().iadd_imm_u(elements, (ELEMENTS_OFFSET + ALIGNMENT - 1) as i64);
                self.ins().band_imm_s(padded, -(ALIGNMENT as i64))
            }
            None => self.integer(I64, class.instance_bytes.into()),
        };
        let (slow, done) = (self.new_block(true), self.new_block(false));
        let result = self.builder.append_block_param(done, I64);
        let (object, end) = (self.load_thread(I64, offsets::TLAB_TOP), self.load_thread(I64, offsets::TLAB_END));
        let top = self.ins().iadd(object, bytes);
        let fits = self.ins().icmp(IntCC::UnsignedLessThanOrEqual, top, end);
        self.continue_if(fits, true, slow);
        self.store_thread(top, offsets::TLAB_TOP);
        let header = self.constant(Constant::Class(class));
        self.store(header, object, 0);
        if let Some(length) = length {
            self.store(length, object, LENGTH_OFFSET);
        }
        if !arch::STORES_ARE_ORDERED {
            self.ins().fence();
        }
        self.jump(done, &[object]);

        self.switch_to(slow);
        let (class, length) = (self.constant(Constant::Class(class)), length.unwrap_or_else(|| self.integer(I32, 0)));
        let object = self.slow_path(node, Service::Allocate, &[class, length]);
        self.jump(done, &[object]);
        self.switch_to(done);
        self.young.push(node);
        result
    }
}
