//! Allocation in the thread's TLAB, whose free part is already zero.

use brolga_classfile::Kind;
use brolga_runtime::execution::least_cached;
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
        let count = self.graph[node].args.first().copied().filter(|_| class.is_array());
        let (length, known_length) =
            (count.map(|count| self.get(count)), count.and_then(|count| self.graph.as_integer(count)));
        let bytes = match length.zip(class.element_kind()) {
            Some((_, kind)) if let Some(length) = known_length => {
                fired!("lowering/array of a constant length");
                self.integer(I64, array_bytes(kind, length as u32 as usize) as i64)
            }
            Some((length, kind)) => {
                fired!("lowering/array of a variable length");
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
        let real_class = self.graph[node].args.get(1).copied().filter(|_| class.is_array());
        let header_of = |this: &mut Self| {
            real_class.map(|real| this.get(real)).unwrap_or_else(|| this.constant(Constant::Class(class)))
        };
        let header = header_of(self);
        self.store(header, object, 0);
        if let Some(length) = length {
            self.store(length, object, LENGTH_OFFSET);
        }
        if !arch::STORES_ARE_ORDERED {
            self.ins().fence();
        }
        self.jump(done, &[object]);

        self.switch_to(slow);
        let (class, length) = (header_of(self), length.unwrap_or_else(|| self.integer(I32, 0)));
        let object = self.slow_path(node, Service::Allocate, &[class, length]);
        self.jump(done, &[object]);
        self.switch_to(done);
        self.young.push(node);
        self.note(|notes| notes.allocations.push(result));
        result
    }

    pub(super) fn box_number(&mut self, node: Value, class: &'static Class) -> clif::Value {
        let &[number, cache, length] = &self.graph[node].args[..] else { unreachable!("a box has three operands") };
        let (of_type, length) = (self.type_of(number), self.graph.as_integer(length).expect("a constant's length"));
        fired!("lowering/box");
        let ((offset, kind), cached, done) = (class.parts(0)[0], self.new_block(false), self.new_block(false));
        let (result, wide) = (self.builder.append_block_param(done, I64), self.get(number));
        let index = self.ins().iadd_imm_s(wide, -least_cached(kind));
        let is_cached = self.ins().icmp_imm_u(IntCC::UnsignedLessThan, index, length);
        self.continue_if(is_cached, false, cached);
        let object = self.allocate(node, class);
        let packed = self.packed(number, kind);
        self.store(packed, object, offset as usize);
        if !arch::STORES_ARE_ORDERED {
            self.ins().fence();
        }
        self.jump(done, &[object]);

        self.switch_to(cached);
        let (cache, index) = (self.get(cache), if of_type == I64 { self.ins().ireduce(I32, index) } else { index });
        let element = self.element_address(cache, index, Kind::Reference);
        let bits = self.load(I32, element, ELEMENTS_OFFSET);
        let object = self.unpacked(bits, Kind::Reference);
        self.jump(done, &[object]);
        self.switch_to(done);
        self.recent.clear();
        result
    }
}
