//! The intrinsics of `jdk.internal.misc.Unsafe`: loads, stores, atomic updates and fences.

use brolga_classfile::{Kind, descriptor};
use brolga_runtime::heap::allocation::is_instantiable;
use brolga_runtime::{Field, Method};

use super::Builder;
use super::paths::Path;
use crate::ir::{Access, Atomic, Comparison, Fence, Location, Op, Order, Stamp, Value};

const TYPES: [(&str, Kind); 9] = [
    ("Reference", Kind::Reference),
    ("Boolean", Kind::Boolean),
    ("Byte", Kind::Byte),
    ("Char", Kind::Char),
    ("Short", Kind::Short),
    ("Int", Kind::Int),
    ("Long", Kind::Long),
    ("Float", Kind::Float),
    ("Double", Kind::Double),
];

/// Splits a name such as `getIntAcquire` into its verb, its type and its mode.
fn parse_name(name: &str) -> Option<(&str, Kind, &str)> {
    TYPES.iter().find_map(|&(text, kind)| name.split_once(text).map(|(verb, mode)| (verb, kind, mode)))
}

impl Builder<'_> {
    pub(super) fn unsafe_access(&mut self, method: &'static Method, args: &[Value], result: Kind) -> Option<Vec<Path>> {
        let value = match str::from_utf8(method.name.0).ok()? {
            "fullFence" => {
                fired!("unsafe/fullFence");
                self.emit(Op::Fence(Fence::Full), &[], result)
            }
            "loadFence" | "storeFence" | "storeStoreFence" => {
                fired!("unsafe/lighter fence");
                self.emit(Op::Fence(Fence::AcquireRelease), &[], result)
            }
            "allocateInstance" => {
                let class = self.oracle.mirrored(self.emitter.graph.as_object(args[1])?)?;
                if !is_instantiable(class) || !self.oracle.is_initialized(class) {
                    return None;
                }
                fired!("unsafe/allocateInstance");
                return Some(self.new_instance(class).map_or_else(Vec::new, |object| self.returning(object, result)));
            }
            name => {
                let parameters = descriptor::parameters(method.descriptor).map(Kind::of);
                if !parameters.take(2).eq([Kind::Reference, Kind::Long]) {
                    return None;
                }
                self.access_memory(parse_name(name)?, &args[1..], result)?
            }
        };
        Some(self.returning(value, result))
    }

    /// The field at a constant offset in an object whose class is known, or in a known class's mirror.
    fn field_at_offset(&self, object: Value, offset: Value, kind: Kind) -> Option<&'static Field> {
        let (stamp, offset) = (self.emitter.stamp(object), self.emitter.graph.as_integer(offset)?);
        let is_there = |field: &&Field| i64::from(field.offset) == offset && field.kind == kind;
        if let Some(class) = self.emitter.graph.as_object(object).and_then(|mirror| self.oracle.mirrored(mirror)) {
            fired!("unsafe/offset in a mirror");
            return class.fields.iter().filter(|field| field.is_static()).find(is_there);
        }
        stamp.class.filter(|_| stamp.min == 1)?.instance_fields().find(is_there)
    }

    /// `args` starts with the base and the offset.
    fn access_memory(&mut self, (verb, kind, mode): (&str, Kind, &str), args: &[Value], result: Kind) -> Option<Value> {
        let order = match mode {
            "" | "Unaligned" | "Plain" => Order::Plain,
            "Acquire" | "Release" | "Opaque" => Order::Ordered,
            "Volatile" => Order::Volatile,
            _ => return None,
        };
        let field = self.field_at_offset(args[0], args[1], kind);
        let base = self.emitter.stamp(args[0]);
        let element = base.class.and_then(|class| class.element_kind()).map(Access::element_kind);
        let within = if base.max == 0 { Some(Kind::Void) } else { element };
        let access =
            Access { location: field.map_or(Location::Raw(within), Location::Field), kind, order, displacement: 0 };
        let address = &args[..access.address_operands()];
        let is_word = matches!(kind, Kind::Int | Kind::Long | Kind::Reference);
        Some(match (verb, &args[2..]) {
            // Memory may hold any byte where a `boolean` is read.
            ("get", []) if kind == Kind::Boolean && field.is_none() => {
                fired!("unsafe/get of a boolean");
                let (byte, zero) = (Access { kind: Kind::Byte, ..access }, self.graph().int(0));
                let bits = self.emit_stamped(Op::Load(byte), address, result, Stamp::of(Kind::Byte));
                self.emit(Op::Compare(Comparison::Below), &[zero, bits], result)
            }
            ("get", []) => {
                fired!("unsafe/get");
                self.emit_stamped(Op::Load(access), address, result, Stamp::of(kind))
            }
            ("put", &[value]) => {
                fired!("unsafe/put");
                let value = self.emitter.narrow(value, kind);
                self.emit(Op::Store(access), &[address, &[value]].concat(), result)
            }
            ("compareAndExchange", [_, _]) if is_word => {
                fired!("unsafe/compareAndExchange");
                self.emit(Op::Atomic(Atomic::CompareExchange), args, kind)
            }
            ("compareAndSet" | "weakCompareAndSet", &[expected, _]) if is_word => {
                fired!("unsafe/compareAndSet");
                let old = self.emit(Op::Atomic(Atomic::CompareExchange), args, kind);
                self.emit(Op::Compare(Comparison::Eq), &[old, expected], result)
            }
            ("getAndSet", [_]) if is_word => {
                fired!("unsafe/getAndSet");
                self.emit(Op::Atomic(Atomic::Exchange), args, kind)
            }
            ("getAndAdd", [_]) if is_word => {
                fired!("unsafe/getAndAdd");
                self.emit(Op::Atomic(Atomic::Add), args, kind)
            }
            _ => return None,
        })
    }
}
