//! Translates the graph to Cranelift's IR.
//!
//! Cranelift is not told which values are references. This module keeps them in stack slots across every
//! safepoint (see [`references`]), and describes each call that may walk the stack in a [`Site`].

mod allocation;
mod arithmetic;
mod calls;
mod check;
mod classes;
mod control;
mod countdowns;
mod dead_code;
mod division;
mod downcalls;
mod exits;
pub mod instructions;
mod locks;
mod memory;
mod rare_calls;
mod references;
mod symbols;

use brolga_classfile::Kind;
use brolga_runtime::memory::{base, widen};
use brolga_runtime::method_area::code_cache::Site;
use brolga_runtime::thread::offsets;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F32X4, F64, F64X2, I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, Opcode, StackSlotData, StackSlotKind, Type};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use hashbrown::HashMap;

pub use self::control::MAX_COMPARED_KEYS;
use self::references::Places;
use crate::ir::{self, BlockId, Cfg, Constant, Graph, Liveness, ObjectId, Op, Value};
use crate::linking::{Fixed, Symbol};

/// The VM has checked every address. Some are not aligned.
pub const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

/// The source locations that stand for a scope, for an observer. Lower ones are the indices of calls.
pub const SCOPE_LOCATIONS: std::ops::Range<u32> = 1 << 30..1 << 31;

/// The graph's routines are named by numbers from here on, and symbols by lower ones.
pub const FIRST_ROUTINE: u32 = 1 << 31;

/// A call, with what it does to the registers.
pub struct Call {
    /// Of the return address, once that is known.
    pub offset: u32,
    /// If the stack may be walked during it.
    pub site: Option<Site>,
    pub integer_arguments: usize,
    pub keeps_registers: bool,
    pub deoptimizes: bool,
}

pub struct Lowered {
    pub calls: Vec<Call>,
    pub details: Vec<u8>,
    pub symbols: Vec<Symbol>,
    /// The part of the frame that holds the numbered stack slots, of eight bytes each. To Cranelift it is one large slot.
    pub slot_area: clif::StackSlot,
}

struct Lowering<'a> {
    graph: &'a Graph,
    cfg: &'a Cfg,
    liveness: &'a Liveness,
    builder: FunctionBuilder<'a>,
    convention: CallConv,
    signatures: HashMap<clif::Signature, clif::SigRef>,
    /// A condition is held as Cranelift's 8-bit truth value.
    values: Vec<Option<clif::Value>>,
    /// One for each reference that is reloaded after safepoints.
    variables: Vec<Option<cranelift_frontend::Variable>>,
    places: Places,
    saved: rare_calls::SavedNumbers,
    /// Objects that have been allocated since the last safepoint, and so need no card marks.
    young: Vec<Value>,
    slot_area: clif::StackSlot,
    slot_count: usize,
    calls: Vec<Call>,
    details: Vec<u8>,
    symbols: symbols::Symbols,
    /// What the block has already widened, divided or loaded from a root, since its start or its last safepoint.
    recent: HashMap<Recent, clif::Value>,
    exits: exits::Exits,
    blocks: control::Blocks,
    /// For [`check`], if that is to run.
    notes: Option<check::Notes>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Recent {
    Unsigned(clif::Value),
    Object(ObjectId),
    Quotient(clif::Value, u64),
    Division([Value; 2]),
}

/// The type of a value of that kind in a register.
pub fn register_type(kind: Kind) -> Type {
    match kind {
        Kind::Long | Kind::Reference => I64,
        Kind::Float => F32,
        Kind::Double => F64,
        _ => I32,
    }
}

pub fn memory_type(kind: Kind) -> Type {
    match kind {
        Kind::Boolean | Kind::Byte => I8,
        Kind::Char | Kind::Short => I16,
        Kind::Reference => I32,
        _ => register_type(kind),
    }
}

pub fn lower(
    graph: &Graph,
    isa: &dyn TargetIsa,
    function: &mut clif::Function,
    context: &mut FunctionBuilderContext,
) -> Lowered {
    let cfg = Cfg::new(graph);
    let liveness = Liveness::new(graph, &cfg);
    let convention = isa.default_call_conv();
    let parameters = graph[BlockId::ENTRY].params.iter().map(|&param| register_type(graph[param].kind));
    function.signature = calls::signature(convention, [I32].into_iter().chain(parameters), graph.result);
    let mut builder = FunctionBuilder::new(function, context);
    let slot_area = builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3));
    let variables = (0..liveness.values.len())
        .map(|index| liveness.crossing.contains(index).then(|| builder.declare_var(I64)))
        .collect();
    let mut lowering = Lowering {
        graph,
        cfg: &cfg,
        liveness: &liveness,
        builder,
        convention,
        signatures: HashMap::new(),
        values: vec![None; graph.node_count()],
        variables,
        places: Places::empty(&liveness),
        saved: rare_calls::SavedNumbers::new(graph, &cfg),
        young: Vec::new(),
        slot_area,
        slot_count: liveness.slot_count,
        calls: Vec::new(),
        details: Vec::new(),
        symbols: Default::default(),
        recent: HashMap::new(),
        exits: exits::Exits::default(),
        blocks: control::Blocks::new(graph, &cfg),
        notes: ir::check::is_enabled().then(Default::default),
    };
    for &block in &cfg.order {
        lowering.start_block(block);
        for &node in &graph[block].nodes {
            lowering.node(node);
        }
        lowering.end_block(block);
    }
    lowering.fill_exits();
    let Lowering { mut builder, calls, details, symbols, slot_count, notes, .. } = lowering;
    builder.func.sized_stack_slots[slot_area].size = 8 * slot_count as u32;
    builder.seal_all_blocks();
    builder.finalize(isa.frontend_config());
    if let Some(Err(fault)) = notes.map(|notes| check::check(function, &notes)) {
        panic!("after the lowering: {fault}\n{graph}\n{function}");
    }
    dead_code::remove(function);
    Lowered { calls, details, symbols: symbols.list, slot_area }
}

impl<'a> Lowering<'a> {
    fn ins<'short>(&'short mut self) -> cranelift_frontend::FuncInstBuilder<'short, 'a> {
        self.builder.ins()
    }

    fn type_of(&self, value: Value) -> Type {
        register_type(self.graph[value].kind)
    }

    fn integer(&mut self, of_type: Type, value: i64) -> clif::Value {
        self.ins().iconst(of_type, value & (u64::MAX >> (64 - of_type.bits())) as i64)
    }

    fn definition(&self, value: clif::Value) -> Option<clif::InstructionData> {
        let dfg = &self.builder.func.dfg;
        dfg.value_def(dfg.resolve_aliases(value)).inst().map(|inst| dfg.insts[inst])
    }

    /// The operand of the instruction that gives `value`, if that is one with this opcode.
    fn operand(&self, value: clif::Value, wanted: Opcode) -> Option<clif::Value> {
        let clif::InstructionData::Unary { opcode, arg } = self.definition(value)? else { return None };
        (opcode == wanted).then_some(arg)
    }

    fn remembered(&mut self, key: Recent, make: impl FnOnce(&mut Self) -> clif::Value) -> clif::Value {
        let value = self.recent.get(&key).copied().unwrap_or_else(|| make(self));
        // What a cold block makes is not there on the way past it.
        if !self.is_in_cold_block() {
            self.recent.insert(key, value);
        }
        value
    }

    /// Widens an index.
    fn unsigned(&mut self, value: clif::Value) -> clif::Value {
        let loaded = self.before_narrowing(value, Opcode::Uload32);
        loaded.unwrap_or_else(|| self.remembered(Recent::Unsigned(value), |this| this.ins().uextend(I64, value)))
    }

    /// Widens a pointer into the method area.
    fn pointer(&mut self, narrow: clif::Value) -> clif::Value {
        if let Some(address) = self.before_narrowing(narrow, Opcode::SymbolValue) {
            return address;
        }
        let offset = self.unsigned(narrow);
        self.add_base(offset)
    }

    /// The 64 bits of which `value` is the lower half, if an instruction with this opcode has given them.
    fn before_narrowing(&self, value: clif::Value, opcode: Opcode) -> Option<clif::Value> {
        let wide = self.operand(value, Opcode::Ireduce)?;
        (self.definition(wide)?.opcode() == opcode).then_some(wide)
    }

    /// Adds the base of the address space's layout. That is usually zero, and then takes no code.
    fn add_base(&mut self, offset: clif::Value) -> clif::Value {
        if base() == 0 { offset } else { self.ins().iadd_imm_u(offset, base() as i64) }
    }

    fn constant(&mut self, constant: Constant) -> clif::Value {
        match constant {
            Constant::Int(value) => self.integer(I32, value.into()),
            Constant::Long(value) => self.integer(I64, value),
            Constant::Float(bits) => self.ins().f32const(clif::immediates::Ieee32::with_bits(bits)),
            Constant::Double(bits) => self.ins().f64const(clif::immediates::Ieee64::with_bits(bits)),
            Constant::Null | Constant::Dead => self.integer(I64, 0),
            Constant::Class(class) => self.narrow_address(Symbol::Class(class)),
            Constant::Method(method) => self.narrow_address(Symbol::Method(method)),
            Constant::Object(object) => self.remembered(Recent::Object(object), |this| {
                let root = this.address(Symbol::Fixed(Fixed::Root(object)));
                this.load(I64, root, 0)
            }),
        }
    }

    /// On x86-64 Cranelift moves a floating-point constant through a general register, but loads a vector in one step.
    fn pooled(&mut self, constant: Constant) -> Option<clif::Value> {
        let (bits, of_type) = match constant {
            Constant::Float(bits) => (u128::from(bits), F32X4),
            Constant::Double(bits) => (u128::from(bits), F64X2),
            _ => return None,
        };
        if !cfg!(target_arch = "x86_64") || bits == 0 {
            return None;
        }
        let entry = self.builder.func.dfg.constants.insert(bits.to_le_bytes().as_slice().into());
        let vector = self.ins().vconst(of_type, entry);
        Some(self.ins().extractlane(vector, 0))
    }

    fn note(&mut self, add: impl FnOnce(&mut check::Notes)) {
        if let Some(notes) = &mut self.notes {
            add(notes);
        }
    }

    fn get(&mut self, value: Value) -> clif::Value {
        let lowered = self.get_unnoted(value);
        if self.graph[value].kind == Kind::Reference && self.graph[value].op != Op::Const(Constant::Null) {
            self.note(|notes| notes.references.push(lowered));
        }
        lowered
    }

    fn get_unnoted(&mut self, value: Value) -> clif::Value {
        if let Some(constant) = self.graph.as_constant(value) {
            return self.pooled(constant).unwrap_or_else(|| self.constant(constant));
        }
        if let Some(index) = self.crossing_index(value) {
            return self.reference(index);
        }
        if let Some(variable) = self.saved.variable(value) {
            return self.builder.use_var(variable);
        }
        let lowered = self.values[value.index()].expect("a value is defined before it is used");
        if self.builder.func.dfg.value_type(lowered) == I8 { self.ins().uextend(I32, lowered) } else { lowered }
    }

    /// Something that is not zero exactly when the value is not.
    fn condition(&mut self, value: Value) -> clif::Value {
        let node = &self.graph[value];
        // Cranelift compares again at each branch, so it would keep the class in a register from the first to the last.
        if matches!(node.op, Op::Compare(_)) && self.graph.as_class(node.args[1]).is_some() {
            return self.arithmetic(value);
        }
        self.values[value.index()].filter(|_| self.saved.variable(value).is_none()).unwrap_or_else(|| self.get(value))
    }

    fn define(&mut self, value: Value, lowered: clif::Value) {
        if self.graph[value].kind == Kind::Reference {
            self.note(|notes| notes.references.push(lowered));
        }
        self.define_saved(value, lowered);
        match self.crossing_index(value) {
            Some(index) => self.define_reference(index, lowered),
            None => self.values[value.index()] = Some(lowered),
        }
    }

    fn load(&mut self, of_type: Type, base: clif::Value, offset: usize) -> clif::Value {
        self.ins().load(of_type, FLAGS, base, offset as i32)
    }

    /// Loads 32 bits into a whole register.
    fn load_unsigned(&mut self, base: clif::Value, offset: i32) -> clif::Value {
        self.ins().uload32(FLAGS, base, offset)
    }

    /// Loads a pointer into the method area, which [`Self::pointer`] then need not extend.
    fn load_pointer(&mut self, base: clif::Value, offset: usize) -> clif::Value {
        let wide = self.load_unsigned(base, offset as i32);
        self.ins().ireduce(I32, wide)
    }

    fn store(&mut self, value: clif::Value, base: clif::Value, offset: usize) {
        self.ins().store(FLAGS, value, base, offset as i32);
    }

    fn load_thread(&mut self, of_type: Type, offset: usize) -> clif::Value {
        let thread = self.ins().get_pinned_reg(I64);
        self.load(of_type, thread, offset)
    }

    fn store_thread(&mut self, value: clif::Value, offset: usize) {
        let thread = self.ins().get_pinned_reg(I64);
        self.store(value, thread, offset);
    }

    fn node(&mut self, value: Value) {
        let node = &self.graph[value];
        if self.graph.is_observed {
            self.builder.set_srcloc(clif::SourceLoc::new(SCOPE_LOCATIONS.start + node.scope));
        }
        self.exit_on_schedule(node);
        let result = match node.op {
            Op::Const(_)
            | Op::State { .. }
            | Op::Virtual { .. }
            | Op::Parameter
            | Op::Checkpoint
            | Op::BoundedLoop { .. } => {
                unreachable!("not among a block's nodes")
            }
            Op::Binary(_)
            | Op::Unary(_)
            | Op::Convert(_)
            | Op::Reinterpret
            | Op::Compare(_)
            | Op::ThreeWay(_)
            | Op::Select
            | Op::MulAdd => Some(self.arithmetic(value)),
            Op::Copy => {
                let original = self.get(node.args[0]);
                Some(self.ins().bor(original, original))
            }
            Op::Bits => Some(self.bits(&node.args)),
            Op::ClassOf
            | Op::IsSubtype
            | Op::ComponentOf
            | Op::SuperclassOf
            | Op::IsInterface
            | Op::HasFinalizer
            | Op::ArrayOf
            | Op::MirrorOf
            | Op::Mirrored
            | Op::Dispatch(_)
            | Op::IsInitialized(_) => Some(self.class_query(node)),
            Op::Length | Op::IdentityHash | Op::Load(_) | Op::Store(_) | Op::Atomic(_) | Op::Fence(_) => {
                self.memory(value)
            }
            Op::CurrentThread { is_carrier, .. } => {
                Some(self.load_thread(I64, if is_carrier { offsets::CARRIER } else { offsets::OBJECT }))
            }
            Op::FrameSlot(index) => {
                let slots = self.get(node.args[0]);
                Some(self.load(register_type(node.kind), slots, 8 * usize::from(index)))
            }
            Op::Argument(number) | Op::Output(number) => {
                let arguments = self.get(node.args[0]);
                Some(self.load(register_type(node.kind), arguments, 8 * number))
            }
            Op::Allocate(class) => Some(self.allocate(value, class)),
            Op::Box(class) => Some(self.box_number(value, class)),
            Op::Call | Op::Downcall { .. } | Op::Service(_) | Op::Leaf(_) => self.call_and_save(value),
            Op::HasException => {
                let exception = self.load_thread(I64, offsets::EXCEPTION);
                Some(self.ins().icmp_imm_u(IntCC::NotEqual, exception, 0))
            }
            Op::TakeException | Op::SetException => {
                let old =
                    if node.op == Op::TakeException { Some(self.load_thread(I64, offsets::EXCEPTION)) } else { None };
                let new = self.get(node.args.first().copied().unwrap_or(Value::DEAD));
                self.store_thread(new, offsets::EXCEPTION);
                old
            }
            Op::Lock => return self.lock(value),
            Op::Unlock => return self.unlock(value),
            Op::CheckOwner => return self.check_owner(value),
            Op::ScopedValueCache => Some(self.load_thread(I64, offsets::SCOPED_VALUE_CACHE)),
            Op::SetCurrentThread | Op::SetScopedValueCache => {
                let offset =
                    if node.op == Op::SetCurrentThread { offsets::OBJECT } else { offsets::SCOPED_VALUE_CACHE };
                let object = self.get(node.args[0]);
                self.store_thread(object, offset);
                None
            }
            Op::Enter | Op::LoopEntry | Op::ReturnPoll => return self.poll(value),
            Op::Guard(_) | Op::CheckAssumptions | Op::Deoptimize => return self.guard(node),
            // Its operand is live up to here, which is all that it asks.
            Op::KeepAlive => None,
            Op::Count(address) => {
                let counter = self.integer(I64, widen(address) as i64);
                let count = self.load(I32, counter, 0);
                let count = self.ins().iadd_imm_u(count, 1);
                return self.store(count, counter, 0);
            }
        };
        if let Some(lowered) = result {
            self.define(value, lowered);
        }
    }
}
