//! Ties machine code to the running VM. Every address outside the code enters it here, through a [`Symbol`], so the
//! same code can be linked again in a later run.

use std::borrow::Cow;
use std::fmt;
use std::sync::atomic::AtomicU32;

use brolga_algorithms::real;
use brolga_runtime::execution::foreign::transition;
use brolga_runtime::execution::intrinsics;
use brolga_runtime::execution::schedule::{self, Countdown};
use brolga_runtime::execution::sharing::plan::Plan;
use brolga_runtime::execution::sharing::{self, SharedLoop};
use brolga_runtime::heap::array_copy;
use brolga_runtime::memory::widen;
use brolga_runtime::method_area::code_cache::{
    CodeBlock, CompiledMethod, Fit, Level, NullChecks, RUNTIME_ENTRY, Scope, Site,
};
use brolga_runtime::method_area::{address_of, context_profile};
use brolga_runtime::{Class, Method, clock};
use cranelift_codegen::binemit::Reloc;
use serde::{Deserialize, Serialize};

use crate::ir::ObjectId;
use crate::oracle::{Argument, LiveVm, MemberName, Named, Numbering};

/// The parameters are how a class and a method are named.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Symbol<C = &'static Class, M = &'static Method> {
    Class(C),
    Method(M),
    /// A selector is small enough to pass for a narrow address.
    ClassSelector(C),
    MethodSelector(M),
    Intrinsic(M),
    Fixed(Fixed),
}

/// The symbols that name no class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Fixed {
    /// The cell that holds an object.
    Root(ObjectId),
    /// The code's own flag.
    IsStale,
    Runtime,
    FloatRemainder,
    DoubleRemainder,
    Pause,
    ClaimHeap,
    RecordClass,
    LeaveForC,
    ReturnFromC,
    TryCopy,
    MoveBytes,
    MoveText,
    MoveReferences,
    Countdown(Countdown),
    /// The runtime's way into sharing, and what it knows of the code's loop with this number.
    Share,
    SharedLoop(usize),
}

impl<C, M> Symbol<C, M> {
    /// Whether it lies in the method area with the code, in reach of a relative address.
    pub fn is_near(&self) -> bool {
        match self {
            Symbol::Fixed(fixed) => matches!(fixed, Fixed::Root(_) | Fixed::IsStale | Fixed::Runtime),
            other => !matches!(other, Symbol::Intrinsic(_)),
        }
    }

    fn map<D, N>(self, class: impl Fn(C) -> Option<D>, method: impl Fn(M) -> Option<N>) -> Option<Symbol<D, N>> {
        Some(match self {
            Symbol::Class(it) => Symbol::Class(class(it)?),
            Symbol::Method(it) => Symbol::Method(method(it)?),
            Symbol::ClassSelector(it) => Symbol::ClassSelector(class(it)?),
            Symbol::MethodSelector(it) => Symbol::MethodSelector(method(it)?),
            Symbol::Intrinsic(it) => Symbol::Intrinsic(method(it)?),
            Symbol::Fixed(it) => Symbol::Fixed(it),
        })
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Symbol::Class(class) | Symbol::ClassSelector(class) => write!(f, "{class}"),
            Symbol::Method(method) | Symbol::MethodSelector(method) | Symbol::Intrinsic(method) => {
                write!(f, "{method}")
            }
            Symbol::Fixed(fixed) => write!(f, "{fixed:?}"),
        }
    }
}

impl Named for Symbol {
    type Name = Symbol<u32, MemberName>;

    fn name(&self, number: &Numbering) -> Self::Name {
        self.map(|class| Some(class.name(number)), |method| Some(method.name(number))).expect("all have names")
    }
}

impl Argument for Symbol {
    fn named(name: Self::Name, classes: &[&'static Class]) -> Option<Self> {
        name.map(|class| Argument::named(class, classes), |method| Argument::named(method, classes))
    }
}

impl Symbol {
    fn address(self, vm: &LiveVm, is_stale: &'static AtomicU32, shared_loops: &[SharedLoop]) -> Option<usize> {
        Some(match self {
            Symbol::Class(class) => widen(address_of(class)),
            Symbol::Method(method) => widen(address_of(method)),
            Symbol::ClassSelector(class) => widen(class.selector),
            Symbol::MethodSelector(method) => widen(method.selector),
            Symbol::Intrinsic(method) => intrinsics::of(method)?.address(),
            Symbol::Fixed(Fixed::Root(object)) => widen(address_of(vm.root(object))),
            Symbol::Fixed(Fixed::IsStale) => widen(address_of(is_stale)),
            Symbol::Fixed(Fixed::Runtime) => widen(RUNTIME_ENTRY),
            Symbol::Fixed(Fixed::FloatRemainder) => real::float_remainder as *const () as usize,
            Symbol::Fixed(Fixed::DoubleRemainder) => real::remainder as *const () as usize,
            Symbol::Fixed(Fixed::ClaimHeap) => sharing::claim_heap as *const () as usize,
            Symbol::Fixed(Fixed::RecordClass) => context_profile::record as *const () as usize,
            Symbol::Fixed(Fixed::Pause) => pause as *const () as usize,
            Symbol::Fixed(Fixed::LeaveForC) => transition::leave_stub(),
            Symbol::Fixed(Fixed::ReturnFromC) => transition::return_from_c as *const () as usize,
            Symbol::Fixed(Fixed::TryCopy) => array_copy::try_copy as *const () as usize,
            Symbol::Fixed(Fixed::MoveBytes) => array_copy::move_bytes as *const () as usize,
            Symbol::Fixed(Fixed::MoveText) => array_copy::move_text as *const () as usize,
            Symbol::Fixed(Fixed::MoveReferences) => array_copy::move_references as *const () as usize,
            Symbol::Fixed(Fixed::Share) => sharing::enter as *const () as usize,
            Symbol::Fixed(Fixed::SharedLoop(number)) => std::ptr::from_ref(shared_loops.get(number)?) as usize,
            Symbol::Fixed(Fixed::Countdown(at)) => schedule::current()?.countdown(at)?.as_ptr() as usize,
        })
    }
}

extern "C" fn pause() {
    std::hint::spin_loop();
}

/// How an instruction holds an address.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Form {
    Absolute,
    /// The low 32 bits, added to what is there.
    Low,
    /// 32 bits, from the instruction's end.
    Relative,
    /// AArch64's `adrp`, the `add` after it, and `bl`.
    Page,
    OffsetInPage,
    Branch,
}

impl Form {
    pub fn of(relocation: Reloc, addend: i64) -> Option<Form> {
        Some(match (relocation, addend) {
            (Reloc::Abs8, 0) => Form::Absolute,
            (Reloc::X86PCRel4 | Reloc::X86CallPCRel4, -4) => Form::Relative,
            (Reloc::Aarch64AdrPrelPgHi21, 0) => Form::Page,
            (Reloc::Aarch64AddAbsLo12Nc, 0) => Form::OffsetInPage,
            (Reloc::Arm64Call, 0) => Form::Branch,
            _ => return None,
        })
    }

    /// `code` starts at `address`, with zeroes where `target` belongs.
    pub fn apply(self, code: &mut [u8], address: usize, target: usize) {
        let bits = match self {
            Form::Absolute => return code[..8].copy_from_slice(&target.to_le_bytes()),
            Form::Low => target,
            Form::Relative => target.wrapping_sub(address + 4),
            Form::Page => {
                let pages = (target >> 12).wrapping_sub(address >> 12);
                (pages & 3) << 29 | (pages >> 2 & 0x7_ffff) << 5
            }
            Form::OffsetInPage => (target & 0xfff) << 10,
            Form::Branch => target.wrapping_sub(address) >> 2 & 0x3ff_ffff,
        };
        let word = code.first_chunk_mut().expect("an instruction");
        *word = u32::from_le_bytes(*word).wrapping_add(bits as u32).to_le_bytes();
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Relocation {
    pub offset: u32,
    pub form: Form,
    pub symbol: u32,
}

/// What is the same in every run.
#[derive(Serialize, Deserialize)]
pub struct MachineCode<'a> {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub slots_offset: i32,
    pub sites: Vec<Site>,
    pub null_checks: NullChecks,
    pub plans: Vec<Plan>,
    #[serde(with = "serde_bytes", borrow)]
    pub details: Cow<'a, [u8]>,
}

/// Compiled code before it is linked.
pub struct Unit {
    pub osr_pc: Option<u16>,
    pub generation: u32,
    pub machine_code: MachineCode<'static>,
    pub symbols: Vec<Symbol>,
    pub scopes: Vec<Scope>,
}

impl Unit {
    /// `vm` has answered the questions that the code relies on. `None` if the code cache is full.
    pub fn link(self, vm: &LiveVm) -> Option<CompiledMethod> {
        let Unit { osr_pc, generation, machine_code, symbols, scopes } = self;
        let MachineCode { mut bytes, relocations, slots_offset, sites, null_checks, plans, details } = machine_code;
        let mut shared_loops: Box<[_]> = plans.into_iter().map(SharedLoop::new).collect();
        let is_stale = &*vm.method.class().owner.arena.store(AtomicU32::new(0));
        let addresses =
            symbols.iter().map(|symbol| symbol.address(vm, is_stale, &shared_loops)).collect::<Option<Vec<_>>>()?;
        let code = CodeBlock::new(&mut bytes, |bytes, start| {
            for Relocation { offset, form, symbol } in relocations {
                form.apply(&mut bytes[offset as usize..], start + offset as usize, addresses[symbol as usize]);
            }
        })?;
        for shared in &mut shared_loops {
            shared.locate_task(code.range().start);
        }
        let root = |symbol| if let Symbol::Fixed(Fixed::Root(object)) = symbol { Some(object) } else { None };
        let objects = symbols.into_iter().filter_map(root).chain(vm.watched.take());
        let (classes, pins) = vm.classes.take().into_iter().unzip();
        Some(CompiledMethod {
            token: Default::default(),
            method: vm.method,
            body: vm.body,
            osr_pc,
            generation,
            fit: Fit::Final,
            level: Level::First,
            born: clock::elapsed(),
            is_specialized: false,
            samples: Default::default(),
            code,
            slots_offset,
            sites,
            null_checks,
            details,
            symbols: addresses.into_iter().map(|address| address as u32).collect(),
            scopes,
            constants: objects.filter_map(|object| vm.take_root(object)).collect(),
            classes,
            pins,
            assumptions: vm.assumptions.take(),
            is_stale,
            shared_loops: if shared_loops.is_empty() { None } else { Some(Box::new(shared_loops)) },
            notes: None,
        })
    }
}
