//! Loads, stores and atomic updates, with the compression of references, card marks and the memory model's barriers.

use brolga_classfile::Kind;
use brolga_runtime::arch::STORES_ARE_ORDERED;
use brolga_runtime::barriers;
use brolga_runtime::heap::object::{ELEMENTS_OFFSET, HASH_SHIFT, LENGTH_OFFSET, MARK_OFFSET};
use brolga_runtime::memory::CARD_TABLE;
use brolga_runtime::thread::offsets;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData};
use strum::VariantArray;

use super::{FLAGS, Lowering, memory_type};
use crate::ir::{Access, Atomic, Binary, Constant, Fence, Location, Op, Order, Value};

cases!("atomic", Atomic::VARIANTS);

#[derive(Clone, Copy)]
struct Address {
    base: clif::Value,
    offset: i32,
}

impl Lowering<'_> {
    /// The bytes that a count of elements takes. The count is not negative.
    pub(super) fn scaled(&mut self, count: clif::Value, kind: Kind) -> clif::Value {
        if let Some(clif::InstructionData::UnaryImm { imm, .. }) = self.definition(count) {
            return self.integer(I64, i64::from(imm.bits() as u32) * kind.bytes() as i64);
        }
        let count = self.unsigned(count);
        if kind.bytes() == 1 { count } else { self.ins().ishl_imm_u(count, i64::from(kind.bytes().ilog2())) }
    }

    /// Without the offset of the array's first element.
    pub(super) fn element_address(&mut self, array: clif::Value, index: clif::Value, kind: Kind) -> clif::Value {
        let distance = self.scaled(index, kind);
        // An address has room for one shift. This keeps Cranelift from taking the one that unpacked the reference.
        let is_shifted = self.definition(array).is_some_and(|it| it.opcode() == clif::Opcode::Ishl);
        let array = if is_shifted { self.ins().bitcast(I64, MemFlagsData::new(), array) } else { array };
        // A reference that has come through a block's parameter may yet turn out to be shifted. The first shift wins.
        self.ins().iadd(distance, array)
    }

    /// An index that is in range, as a part that is not negative and a constant.
    fn split_index(&self, index: Value) -> (Value, i32) {
        let sum = self.graph.operands(index, Op::Binary(Binary::Add));
        let parts = sum.and_then(|[base, by]| Some((base, i16::try_from(self.graph.as_integer(by)?).ok()?.into())));
        let Some(parts) = parts.filter(|&(base, by)| by < 0 || self.graph[base].stamp.min >= 0) else {
            return (index, 0);
        };
        fired!("lowering/index plus a constant");
        parts
    }

    fn locate(&mut self, access: Access, args: &[Value]) -> Address {
        let object = self.get(args[0]);
        match access.location {
            Location::Field(field) => Address { base: object, offset: field.offset as i32 },
            Location::Element(_) => {
                let offset = ELEMENTS_OFFSET as i32 + access.displacement * access.kind.bytes() as i32;
                if let Some(index) = self.graph.as_integer(args[1]).filter(|index| (0..1 << 20).contains(index)) {
                    fired!("lowering/constant index");
                    return Address { base: object, offset: offset + index as i32 * access.kind.bytes() as i32 };
                }
                let (index, constant) = self.split_index(args[1]);
                let (index, offset) = (self.get(index), offset + constant * access.kind.bytes() as i32);
                Address { base: self.element_address(object, index, access.kind), offset }
            }
            Location::Raw(_) => {
                fired!("lowering/raw address");
                let offset = self.get(args[1]);
                Address { base: self.ins().iadd(object, offset), offset: 0 }
            }
        }
    }

    fn whole(&mut self, address: Address) -> clif::Value {
        if address.offset == 0 { address.base } else { self.ins().iadd_imm_s(address.base, i64::from(address.offset)) }
    }

    /// A value as memory holds it.
    pub(super) fn packed(&mut self, value: Value, kind: Kind) -> clif::Value {
        if self.graph.as_constant(value) == Some(Constant::Null) {
            return self.integer(I32, 0);
        }
        if let Some(number) = self.graph.as_integer(value).filter(|_| memory_type(kind).is_int()) {
            return self.integer(memory_type(kind), number);
        }
        let mut lowered = self.get(value);
        if kind == Kind::Reference {
            lowered = barriers::compress(self, lowered);
        }
        if self.type_of(value) == memory_type(kind) { lowered } else { self.ins().ireduce(memory_type(kind), lowered) }
    }

    pub(super) fn unpacked(&mut self, bits: clif::Value, kind: Kind) -> clif::Value {
        match kind {
            Kind::Boolean | Kind::Char => self.ins().uextend(I32, bits),
            Kind::Byte | Kind::Short => self.ins().sextend(I32, bits),
            Kind::Reference => {
                let wide = self.ins().uextend(I64, bits);
                barriers::decompress(self, wide)
            }
            _ => bits,
        }
    }

    pub(super) fn reinterpret(&mut self, value: clif::Value, to: clif::Type) -> clif::Value {
        let flags = MemFlagsData::new().with_endianness(clif::Endianness::Little);
        if self.builder.func.dfg.value_type(value) == to { value } else { self.ins().bitcast(to, flags, value) }
    }

    fn mark_card(&mut self, address: Address, object: Value, stored: Value) {
        let node = &self.graph[stored];
        if node.kind != Kind::Reference || node.op == Op::Const(Constant::Null) || self.young.contains(&object) {
            return;
        }
        fired!("lowering/card mark");
        let slot = self.whole(address);
        barriers::after_store(self, slot);
    }

    pub(super) fn memory(&mut self, value: Value) -> Option<clif::Value> {
        let node = &self.graph[value];
        match node.op {
            Op::Length => {
                let array = self.get(node.args[0]);
                Some(self.load(I32, array, LENGTH_OFFSET))
            }
            Op::IdentityHash => {
                let object = self.get(node.args[0]);
                let mark = self.load(I32, object, MARK_OFFSET);
                Some(self.ins().ushr_imm_u(mark, i64::from(HASH_SHIFT)))
            }
            Op::Load(access) => {
                let address = self.locate(access, &node.args);
                Some(self.read(access, address))
            }
            Op::Store(access) => {
                let (address, stored) = (self.locate(access, &node.args), node.args[access.address_operands()]);
                self.write(access, node.args[0], address, stored);
                self.mark_card(address, node.args[0], stored);
                None
            }
            Op::Atomic(atomic) => Some(self.update(atomic, node.kind, &node.args)),
            Op::Fence(fence) => {
                if fence == Fence::Full || !STORES_ARE_ORDERED {
                    self.ins().fence();
                }
                None
            }
            _ => unreachable!("not an operation on memory"),
        }
    }

    fn read(&mut self, access: Access, address: Address) -> clif::Value {
        let of_type = memory_type(access.kind);
        if access.order == Order::Plain && access.kind == Kind::Reference {
            let bits = self.load_unsigned(address.base, address.offset);
            return barriers::decompress(self, bits);
        }
        let bits = if access.order == Order::Plain {
            self.ins().load(of_type, FLAGS, address.base, address.offset)
        } else {
            let address = self.whole(address);
            fired!("atomic/load");
            let bits = self.ins().atomic_load(of_type.as_int(), FLAGS, address);
            self.reinterpret(bits, of_type)
        };
        self.unpacked(bits, access.kind)
    }

    fn write(&mut self, access: Access, object: Value, address: Address, value: Value) {
        let bits = self.packed(value, access.kind);
        if access.order == Order::Plain || access.order == Order::Ordered && STORES_ARE_ORDERED {
            self.ins().store(FLAGS, bits, address.base, address.offset);
            return;
        }
        fired!("atomic/store");
        let (of_type, address) = (memory_type(access.kind).as_int(), self.whole(address));
        let bits = self.reinterpret(bits, of_type);
        let object = self.get(object);
        let plainly = |this: &mut Self| {
            this.store(bits, address, 0);
            None
        };
        self.unless_shared(object, plainly, |this| {
            // Where stores are ordered, an exchange is cheaper than the fence that Cranelift's atomic store has.
            if STORES_ARE_ORDERED {
                this.ins().atomic_rmw(of_type, FLAGS, AtomicRmwOp::Xchg, address, bits);
            } else {
                this.ins().atomic_store(FLAGS, bits, address);
            }
            None
        });
    }

    /// Does `plainly` if no other thread can touch the object before the next safepoint, and otherwise `atomically`.
    /// Both give a result, or neither does. Null stands for memory outside the heap, which is always updated atomically.
    pub(super) fn unless_shared(
        &mut self,
        object: clif::Value,
        plainly: impl FnOnce(&mut Self) -> Option<clif::Value>,
        atomically: impl FnOnce(&mut Self) -> Option<clif::Value>,
    ) -> Option<clif::Value> {
        let (done, shared) = (self.new_block(false), self.new_block(true));
        let mask = self.load_thread(I64, offsets::SOLE_MASK);
        let is_private = self.ins().band(mask, object);
        self.continue_if(is_private, true, shared);
        let result = plainly(self);
        let merged = result.map(|it| self.builder.append_block_param(done, self.builder.func.dfg.value_type(it)));
        self.jump(done, result.as_slice());

        self.switch_to(shared);
        let result = atomically(self);
        self.jump(done, result.as_slice());
        self.switch_to(done);
        merged
    }

    fn update(&mut self, atomic: Atomic, kind: Kind, args: &[Value]) -> clif::Value {
        let address =
            self.locate(Access { location: Location::Raw(None), kind, order: Order::Volatile, displacement: 0 }, args);
        fired!("atomic", atomic);
        let operands: Vec<_> = args[2..].iter().map(|&operand| self.packed(operand, kind)).collect();
        let (object, of_type, at) = (self.get(args[0]), memory_type(kind), address.base);
        let plainly = |this: &mut Self| {
            let found = this.load(of_type, at, 0);
            let new = match atomic {
                Atomic::CompareExchange => {
                    let is_expected = this.ins().icmp(IntCC::Equal, found, operands[0]);
                    this.ins().select(is_expected, operands[1], found)
                }
                Atomic::Exchange => operands[0],
                Atomic::Add => this.ins().iadd(found, operands[0]),
            };
            this.store(new, at, 0);
            Some(found)
        };
        let old = self.unless_shared(object, plainly, |this| {
            Some(match atomic {
                Atomic::CompareExchange => this.ins().atomic_cas(FLAGS, at, operands[0], operands[1]),
                Atomic::Exchange => this.ins().atomic_rmw(of_type, FLAGS, AtomicRmwOp::Xchg, at, operands[0]),
                Atomic::Add => this.ins().atomic_rmw(of_type, FLAGS, AtomicRmwOp::Add, at, operands[0]),
            })
        });
        self.mark_card(address, args[0], args[args.len() - 1]);
        self.unpacked(old.expect("both ways find a value"), kind)
    }
}

impl barriers::Machine for Lowering<'_> {
    type Word = clif::Value;

    fn shift_left(&mut self, word: clif::Value, bits: u32) -> clif::Value {
        self.ins().ishl_imm_u(word, i64::from(bits))
    }

    fn shift_right(&mut self, word: clif::Value, bits: u32) -> clif::Value {
        self.ins().ushr_imm_u(word, i64::from(bits))
    }
}

impl barriers::CardMachine for Lowering<'_> {
    fn set_card(&mut self, index: clif::Value, state: u8) {
        let card = self.add_base(index);
        // One cache line has the cards of 32 KB, so threads that wrote them needlessly would keep taking it in turns.
        let done = if self.graph.is_parallel {
            fired!("lowering/conditional card mark");
            let (clean, done, found) =
                (self.new_block(true), self.new_block(false), self.load(I8, card, CARD_TABLE.offset));
            self.branch(found, true, done, clean);
            self.switch_to(clean);
            Some(done)
        } else {
            None
        };
        let dirty = self.integer(I8, state.into());
        self.store(dirty, card, CARD_TABLE.offset);
        if let Some(done) = done {
            self.jump(done, &[]);
            self.switch_to(done);
        }
    }
}
