//! Calls to methods, to the runtime's services, and to leaf functions.

use brolga_classfile::Kind;
use brolga_runtime::Method;
use brolga_runtime::execution::services::Service;
use brolga_runtime::heap::object::ELEMENTS_OFFSET;
use brolga_runtime::memory::widen;
use brolga_runtime::method_area::code_cache::Site;
use brolga_runtime::thread::offsets;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    self as clif, AbiParam, InstBuilder, Signature, SourceLoc, StackSlotData, StackSlotKind, Type,
};
use cranelift_codegen::isa::CallConv;

use super::{Call, Lowering, register_type};
use crate::ir::{Leaf, Op, Value};
use crate::linking::{Fixed, Symbol};

pub fn signature(convention: CallConv, parameters: impl Iterator<Item = Type>, result: Kind) -> Signature {
    let returns = (result != Kind::Void).then(|| AbiParam::new(register_type(result))).into_iter().collect();
    Signature { params: parameters.map(AbiParam::new).collect(), returns, call_conv: convention }
}

pub(super) enum Callee {
    Symbol(Symbol),
    Routine(usize),
    Address(clif::Value),
}

impl Lowering<'_> {
    pub(super) fn emit_call(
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
        let may_collect = site.is_some();
        // An observer needs the position of a call that has no site.
        if site.is_some() || !self.graph.is_observed {
            self.builder.set_srcloc(SourceLoc::new(self.calls.len() as u32));
            let integer_arguments = args.iter().filter(|&&arg| self.builder.func.dfg.value_type(arg).is_int()).count();
            let keeps_registers = convention == CallConv::PreserveAll;
            self.calls.push(Call { offset: 0, site, integer_arguments, keeps_registers, deoptimizes: false });
        }
        let call = match callee {
            Callee::Symbol(symbol) => {
                let function = self.function(symbol, signature);
                self.ins().call(function, args)
            }
            Callee::Routine(number) => {
                let function = self.routine(number, signature);
                self.ins().call(function, args)
            }
            Callee::Address(address) => self.ins().call_indirect(signature, address, args),
        };
        self.builder.set_srcloc(SourceLoc::default());
        self.note(|notes| notes.safepoints.extend(may_collect.then_some(call)));
        self.builder.inst_results(call).first().copied()
    }

    /// A service without a site must not reach a safepoint.
    pub(super) fn call_runtime(&mut self, service: Service, operands: &[clif::Value], site: Option<Site>) {
        let (stub, service) = (Callee::Symbol(Symbol::Fixed(Fixed::Runtime)), self.integer(I32, service as i64));
        self.emit_call(CallConv::PreserveAll, stub, &[&[service], operands].concat(), Kind::Void, site);
    }

    /// What the service that has just been called has left in the thread, unless the kind is `Void`.
    pub(super) fn load_result(&mut self, kind: Kind) -> Option<clif::Value> {
        if kind == Kind::Void { None } else { Some(self.load_thread(register_type(kind), offsets::RESULT)) }
    }

    pub(super) fn site(&mut self, node: Value) -> Option<Site> {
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
        if let exit @ Some(_) = self.graph[node].exit {
            self.exit_unless(answer, true, exit);
        }
        self.conform(&before, &self.liveness.across[&node]);
        answer
    }

    pub(super) fn call(&mut self, value: Value) -> Option<clif::Value> {
        let node = &self.graph[value];
        let mut args: Vec<_> = node.args.iter().map(|&arg| self.get(arg)).collect();
        match node.op {
            Op::Service(service) => {
                if service == Service::NewMultiArray {
                    let class = args[0];
                    args[0] = self.integer(I32, args.len() as i64 - 1);
                    args = vec![class, self.in_memory(&args, 4)];
                }
                let site = self.site(value);
                self.call_runtime(service, &args, site);
                self.load_result(node.kind)
            }
            Op::Downcall { captures_errno } => self.downcall(value, &args, captures_errno),
            Op::Leaf(leaf) => {
                if self.graph.is_rare_call(value) {
                    fired!("lowering/references saved around a rare call");
                    self.prepare_safepoint(value);
                }
                if leaf == Leaf::Foreign {
                    return self.critical_downcall(value, args);
                }
                self.call_leaf(leaf, args, node.kind)
            }
            _ => {
                let (method, site) = (self.pointer(args[0]), self.site(value));
                let entry = self.load_unsigned(method, Method::ENTRY_OFFSET as i32);
                let entry = self.add_base(entry);
                self.emit_call(self.convention, Callee::Address(entry), &args, node.kind, site)
            }
        }
    }

    /// The address of the values, which are `bytes` apart in the frame.
    fn in_memory(&mut self, values: &[clif::Value], bytes: usize) -> clif::Value {
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, (bytes * values.len()) as u32, bytes.ilog2() as u8);
        let slot = self.builder.create_sized_stack_slot(slot);
        for (offset, &value) in (0..).step_by(bytes).zip(values) {
            self.ins().stack_store(I64, value, slot, offset);
        }
        self.ins().stack_addr(I64, slot, 0)
    }

    fn call_leaf(&mut self, leaf: Leaf, mut args: Vec<clif::Value>, result: Kind) -> Option<clif::Value> {
        let function = match leaf {
            Leaf::Routine(number) => {
                let arguments = self.in_memory(&args, 8);
                self.recent.clear();
                self.emit_call(self.convention, Callee::Routine(number), &[arguments], Kind::Void, None);
                // Its outputs are read from there.
                return Some(arguments);
            }
            Leaf::Share(number) => {
                let (thread, arguments) = (self.ins().get_pinned_reg(I64), self.in_memory(&args, 8));
                let operands = [thread, self.address(Symbol::Fixed(Fixed::SharedLoop(number))), arguments];
                self.recent.clear();
                self.emit_call(
                    self.convention,
                    Callee::Symbol(Symbol::Fixed(Fixed::Share)),
                    &operands,
                    Kind::Void,
                    None,
                );
                return Some(arguments);
            }
            Leaf::Foreign => unreachable!("it has its own lowering"),
            Leaf::Intrinsic(method) => Symbol::Intrinsic(method),
            Leaf::Remainder if result == Kind::Float => {
                fired!("lowering/frem");
                Symbol::Fixed(Fixed::FloatRemainder)
            }
            Leaf::Remainder => {
                fired!("lowering/drem");
                Symbol::Fixed(Fixed::DoubleRemainder)
            }
            Leaf::ClaimHeap => Symbol::Fixed(Fixed::ClaimHeap),
            Leaf::Record(cell) => {
                args = vec![self.integer(I64, widen(cell) as i64), self.pointer(args[0])];
                Symbol::Fixed(Fixed::RecordClass)
            }
            Leaf::Pause => Symbol::Fixed(Fixed::Pause),
            Leaf::TryCopy => Symbol::Fixed(Fixed::TryCopy),
            Leaf::Copy(kind) => {
                let [from, to] = [0, 2].map(|at| {
                    let element = self.element_address(args[at], args[at + 1], kind);
                    self.ins().iadd_imm_u(element, ELEMENTS_OFFSET as i64)
                });
                args = vec![from, to, self.scaled(args[4], kind)];
                Symbol::Fixed(match kind {
                    Kind::Reference => Fixed::MoveReferences,
                    Kind::Byte => Fixed::MoveText,
                    _ => Fixed::MoveBytes,
                })
            }
        };
        self.recent.clear();
        self.emit_call(self.convention, Callee::Symbol(function), &args, result, None)
    }
}
