//! Questions about classes at run time: subtype tests, method selection and mirrors.

use brolga_classfile::{Access, Kind};
use brolga_runtime::Class;
use brolga_runtime::execution::services::Service;
use brolga_runtime::heap::object::MIRROR_CLASS_OFFSET;
use brolga_runtime::method_area::State;
use brolga_runtime::thread::offsets;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, Type};

use super::{FLAGS, Lowering};
use crate::ir::{Constant, Node, Op};
use crate::linking::Symbol;

impl Lowering<'_> {
    fn load_from_class(&mut self, of_type: Type, class: clif::Value, offset: usize) -> clif::Value {
        let class = self.pointer(class);
        self.load(of_type, class, offset)
    }

    pub(super) fn class_query(&mut self, node: &Node) -> clif::Value {
        let subject = match node.op {
            Op::IsInitialized(class) => self.constant(Constant::Class(class)),
            _ => self.get(node.args[0]),
        };
        match node.op {
            Op::ClassOf => self.load_pointer(subject, 0),
            Op::Mirrored => {
                fired!("lowering/Mirrored");
                self.load(I32, subject, MIRROR_CLASS_OFFSET)
            }
            Op::ComponentOf => {
                fired!("lowering/ComponentOf");
                self.load_from_class(I32, subject, Class::COMPONENT_OFFSET)
            }
            Op::SuperclassOf => {
                fired!("lowering/SuperclassOf");
                self.load_from_class(I32, subject, Class::SUPERCLASS_OFFSET)
            }
            Op::ArrayOf => {
                fired!("lowering/ArrayOf");
                self.load_from_class(I32, subject, Class::ARRAY_CLASS_OFFSET)
            }
            Op::IsInterface => {
                fired!("lowering/IsInterface");
                let access = self.load_from_class(I16, subject, Class::ACCESS_OFFSET);
                let bit = self.ins().band_imm_u(access, i64::from(Access::INTERFACE.bits()));
                self.ins().icmp_imm_u(IntCC::NotEqual, bit, 0)
            }
            Op::HasFinalizer => {
                fired!("lowering/HasFinalizer");
                let flag = self.load_from_class(I8, subject, Class::HAS_FINALIZER_OFFSET);
                self.ins().icmp_imm_u(IntCC::NotEqual, flag, 0)
            }
            Op::MirrorOf => {
                fired!("lowering/MirrorOf");
                let root = self.load_from_class(I64, subject, Class::MIRROR_ROOT_OFFSET);
                self.load(I64, root, 0)
            }
            Op::IsInitialized(_) => {
                let class = self.pointer(subject);
                let address = self.ins().iadd_imm_u(class, Class::STATE_OFFSET as i64);
                let state = self.ins().atomic_load(I8, FLAGS, address);
                self.ins().icmp_imm_u(IntCC::Equal, state, State::Initialized as i64)
            }
            Op::Dispatch(method) => match method.vtable_index {
                Some(index) => {
                    fired!("lowering/vtable");
                    let class = self.pointer(subject);
                    self.load_pointer(class, Class::VTABLE_OFFSET + 4 * index as usize)
                }
                None => {
                    fired!("lowering/interface dispatch");
                    let selector = self.narrow_address(Symbol::MethodSelector(method));
                    self.look_up(subject, selector, Service::Select, |this| this.constant(Constant::Method(method)))
                }
            },
            _ => {
                let (known, supertype) = (self.graph.as_class(node.args[1]), |this: &mut Self| this.get(node.args[1]));
                if let Some(index) = known.and_then(|class| class.display_index) {
                    fired!("lowering/subtype by the display");
                    let (supertype, offset) = (supertype(self), Class::DISPLAY_OFFSET + 4 * usize::from(index));
                    let ancestor = self.load_from_class(I32, subject, offset);
                    return self.ins().icmp(IntCC::Equal, ancestor, supertype);
                }
                let selector = match known {
                    Some(class) => {
                        fired!("lowering/subtype by the cache");
                        self.narrow_address(Symbol::ClassSelector(class))
                    }
                    None => {
                        fired!("lowering/subtype of a variable class");
                        let supertype = supertype(self);
                        self.load_from_class(I32, supertype, Class::SELECTOR_OFFSET)
                    }
                };
                self.look_up(subject, selector, Service::IsSubtype, supertype)
            }
        }
    }

    /// Reads the class's dispatch cache, and on a miss asks the service about `subject`.
    fn look_up(
        &mut self,
        class: clif::Value,
        selector: clif::Value,
        service: Service,
        subject: impl FnOnce(&mut Self) -> clif::Value,
    ) -> clif::Value {
        let (miss, done) = (self.new_block(true), self.new_block(false));
        let result = self.builder.append_block_param(done, I32);
        let cache = self.load_from_class(I64, class, Class::CACHE_OFFSET);
        let (table, mask) = self.halves(cache);
        let index = self.ins().band(mask, selector);
        let table = self.ins().uextend(I64, table);
        let table = self.add_base(table);
        let place = self.element_address(table, index, Kind::Long);
        let entry = self.load(I64, place, 0);
        let (key, answer) = self.halves(entry);
        let is_hit = self.ins().icmp(IntCC::Equal, key, selector);
        self.continue_if(is_hit, true, miss);
        self.jump(done, &[answer]);
        self.switch_to(miss);
        let subject = subject(self);
        self.call_runtime(service, &[class, subject], None);
        let answer = self.load_thread(I32, offsets::RESULT);
        self.jump(done, &[answer]);
        self.switch_to(done);
        result
    }

    /// The low one first.
    fn halves(&mut self, bits: clif::Value) -> (clif::Value, clif::Value) {
        let high = self.ins().ushr_imm_u(bits, 32);
        (self.ins().ireduce(I32, bits), self.ins().ireduce(I32, high))
    }
}
