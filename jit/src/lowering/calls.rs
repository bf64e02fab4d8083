//! Calls to methods, to the runtime's services, and to leaf functions.

use brolga_classfile::Kind;
use brolga_runtime::Method;
use brolga_runtime::execution::services::Service;
use brolga_runtime::heap::object::ELEMENTS_OFFSET;
use brolga_runtime::method_area::code_cache::Site;
use brolga_runtime::thread::offsets;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    self as clif, AbiParam, InstBuilder, Signature, SourceLoc, StackSlotData, StackSlotKind, Type,
};
use cranelift_codegen::isa::CallConv;

use super::{Lowering, register_type};
use crate::ir::{Leaf, Op, Value};
use crate::linking::{Fixed, Symbol};

pub fn signature(convention: CallConv, parameters: impl Iterator<Item = Type>, result: Kind) -> Signature {
    let returns = (result != Kind::Void).then(|| AbiParam::new(register_type(result))).into_iter().collect();
    Signature { params: parameters.map(AbiParam::new).collect(), returns, call_conv: convention }
}

enum Callee {
    Symbol(Symbol),
    Address(clif::Value),
}

impl Lowering<'_> {
    fn emit_call(
        &mut self,
        convention: CallConv,
        callee: Callee,
        args: &[clif::Value],
        result: Kind,
        site: Option<Site>,
    ) -> Option<clif::Value> {
        let signature = signature(convention, args.iter().map(|&arg| self.builder.func.dfg.value_type(arg)), result);
        let signature = *self
            .signatures
            .entry(signature)
            .or_insert_with_key(|signature| self.builder.import_signature(signature.clone()));
        if let Some(site) = site {
            self.builder.set_srcloc(SourceLoc::new(self.sites.len() as u32));
            self.sites.push(site);
        }
        let call = match callee {
            Callee::Symbol(symbol) => {
                let function = self.function(symbol, signature);
                self.ins().call(function, args)
            }
            Callee::Address(address) => self.ins().call_indirect(signature, address, args),
        };
        self.builder.set_srcloc(SourceLoc::default());
        self.builder.inst_results(call).first().copied()
    }

    /// A service without a site must not reach a safepoint.
    pub(super) fn call_runtime(&mut self, service: Service, operands: &[clif::Value], site: Option<Site>) {
        let (stub, service) = (Callee::Symbol(Symbol::Fixed(Fixed::Runtime)), self.integer(I32, service as i64));
        self.emit_call(CallConv::PreserveAll, stub, &[&[service], operands].concat(), Kind::Void, site);
    }

    fn site(&mut self, node: Value) -> Option<Site> {
        let references = self.prepare_safepoint(node);
        Some(Site::new(self.graph[node].scope, &references, None, &mut self.details))
    }

    /// In a cold block: calls a service that may collect and may fail, and leaves every reference where it was.
    pub(super) fn slow_path(&mut self, node: Value, service: Service, operands: &[clif::Value]) -> clif::Value {
        let (before, site) = (self.places.clone(), self.site(node));
        self.call_runtime(service, operands, site);
        if service == Service::Enter {
            let thrown = self.load_thread(I64, offsets::EXCEPTION);
            self.exit_unless(thrown, false, None);
        }
        let answer = self.load_thread(I64, offsets::RESULT);
        self.exit_unless(answer, true, self.graph[node].exit);
        self.conform(&before, &self.liveness.across[&node]);
        answer
    }

    pub(super) fn call(&mut self, value: Value) -> Option<clif::Value> {
        let node = &self.graph[value];
        let mut args: Vec<_> = node.args.iter().map(|&arg| self.get(arg)).collect();
        match node.op {
            Op::Service(service) => {
                if service == Service::NewMultiArray {
                    args = vec![args[0], self.list_of_ints(&args[1..])];
                }
                let site = self.site(value);
                self.call_runtime(service, &args, site);
                (node.kind != Kind::Void).then(|| self.load_thread(register_type(node.kind), offsets::RESULT))
            }
            Op::Leaf(leaf) => self.call_leaf(leaf, args, node.kind),
            _ => {
                let (method, site) = (self.unsigned(args[0]), self.site(value));
                let entry = self.load_unsigned(method, Method::ENTRY_OFFSET as i32);
                self.emit_call(self.convention, Callee::Address(entry), &args, node.kind, site)
            }
        }
    }

    /// The address of their count, followed by them.
    fn list_of_ints(&mut self, values: &[clif::Value]) -> clif::Value {
        let slot = self.builder.create_sized_stack_slot(StackSlotData::new(
            StackSlotKind::ExplicitSlot,
            4 * (values.len() as u32 + 1),
            2,
        ));
        let (list, count) = (self.ins().stack_addr(I64, slot, 0), self.integer(I32, values.len() as i64));
        [count].iter().chain(values).enumerate().for_each(|(index, &value)| self.store(value, list, 4 * index));
        list
    }

    fn call_leaf(&mut self, leaf: Leaf, mut args: Vec<clif::Value>, result: Kind) -> Option<clif::Value> {
        let function = match leaf {
            Leaf::Intrinsic(method) => Symbol::Intrinsic(method),
            Leaf::Remainder if result == Kind::Float => Symbol::Fixed(Fixed::FloatRemainder),
            Leaf::Remainder => Symbol::Fixed(Fixed::DoubleRemainder),
            Leaf::TryCopy => Symbol::Fixed(Fixed::TryCopy),
            Leaf::Copy(kind) => {
                let [from, to] = [0, 2].map(|at| {
                    let element = self.element_address(args[at], args[at + 1], kind);
                    self.ins().iadd_imm_u(element, ELEMENTS_OFFSET as i64)
                });
                args = vec![from, to, self.scaled(args[4], kind)];
                Symbol::Fixed(if kind == Kind::Reference { Fixed::MoveReferences } else { Fixed::MoveBytes })
            }
        };
        self.recent.clear();
        self.emit_call(self.convention, Callee::Symbol(function), &args, result, None)
    }
}
