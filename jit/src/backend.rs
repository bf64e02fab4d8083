//! Compiles Cranelift's IR for this machine.

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use brolga_runtime::execution::schedule::{self, Event};
use brolga_runtime::method_area::code_cache::{GRANULE, NullChecks};
use brolga_runtime::vm::{Refusal, vm};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, Function};
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::print_errors::pretty_error;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context, FinalizedMachReloc, FinalizedRelocTarget};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{BranchProtection, JITBuilder, JITMemoryKind, JITMemoryProvider, JITModule};
use cranelift_module::{Module, ModuleReloc, ModuleResult};
use parking_lot::Mutex;

use crate::ir::{Graph, Routine};
use crate::linking::{Form, MachineCode, Relocation, Symbol};
use crate::lowering::{self, Call, FIRST_ROUTINE, Lowered, SCOPE_LOCATIONS};
use crate::passes::PEEPHOLE;
use crate::peephole;

/// A frame is set up before the stack is checked, so it must fit well within the stack's reserve.
const MAX_FRAME_BYTES: u32 = 48 << 10;

pub struct Output {
    pub machine_code: MachineCode<'static>,
    pub symbols: Vec<Symbol>,
    /// False if it has the address of a function of the C library, which stands in for an instruction on old CPUs.
    pub is_self_contained: bool,
    /// See [`brolga_runtime::observer::Notes::positions`].
    pub positions: Vec<(Range<u32>, u32)>,
    pub listing: Option<String>,
}

static ISA: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    let settings = [
        // The graph has been optimised. Cranelift's own passes would take a third of the time, and would lift the
        // addresses of symbols out of loops into registers that are better spent.
        ("opt_level", "none"),
        ("preserve_frame_pointers", "true"),
        ("enable_pinned_reg", "true"),
        ("unwind_info", "false"),
        ("enable_verifier", verifies),
    ];
    settings.iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    let mut isa = cranelift_codegen::isa::lookup(target_lexicon::Triple::host()).map_err(|error| error.to_string())?;
    cranelift_native::infer_native_flags(&mut isa)?;
    if cfg!(target_arch = "x86_64") && vm().options.avx_level == 0 {
        let extensions = ["has_avx", "has_avx2", "has_fma", "has_avx512f", "has_avx512vl", "has_avx512dq"];
        for name in extensions.into_iter().chain(["has_avx512bitalg", "has_avx512vbmi"]) {
            isa.set(name, "false").map_err(|error| error.to_string())?;
        }
    }
    isa.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
});

thread_local! {
    /// Reused, since each keeps its allocations.
    static CONTEXTS: RefCell<(Context, FunctionBuilderContext)> = RefCell::new((Context::new(), FunctionBuilderContext::new()));
}

/// Without the instruction, Cranelift would call the C library.
pub fn has_fused_multiply_add() -> bool {
    ISA.iter().flat_map(|isa| isa.isa_flags()).all(|flag| flag.name != "has_fma" || flag.as_bool() == Some(true))
}

/// The code of a function that `build` makes, which refers to nothing outside itself. `None` if its frame is too large.
pub fn generate_routine(
    max_frame_bytes: usize,
    build: impl FnOnce(&mut Function, &mut FunctionBuilderContext, &dyn TargetIsa),
) -> Option<Vec<u8>> {
    let isa = ISA.as_ref().ok()?;
    CONTEXTS.with_borrow_mut(|(context, builder)| {
        context.clear();
        build(&mut context.func, builder, &**isa);
        let compiled = context.compile(&**isa, &mut ControlPlane::default());
        let compiled = compiled.unwrap_or_else(|error| panic!("{}", pretty_error(error.func, error.inner)));
        assert!(compiled.buffer.relocs().is_empty(), "a routine calls nothing");
        let frame_bytes = compiled.buffer.frame_layout()?.frame_to_fp_offset as usize;
        (frame_bytes <= max_frame_bytes).then(|| compiled.code_buffer().to_vec())
    })
}

/// `lists` asks for a listing, and `tightens` for the [`peephole`] pass.
pub fn generate(graph: &Graph, lists: bool, tightens: bool) -> Result<Output, Refusal> {
    let mut output = generate_function(graph, lists, tightens)?;
    for task in &graph.tasks {
        let mut plan = task.plan.clone();
        plan.task_offset = output.append_task(generate_function(&task.graph, false, tightens)?);
        if let Some(rehearsal) = &task.rehearsal {
            plan.rehearsal_offset = Some(output.append_task(generate_function(rehearsal, false, tightens)?));
        }
        output.machine_code.plans.push(plan);
    }
    Ok(output)
}

fn generate_function(graph: &Graph, lists: bool, tightens: bool) -> Result<Output, Refusal> {
    let isa = ISA.as_ref().map_err(|why| Refusal::Unsupported(why.clone()))?;
    CONTEXTS.with_borrow_mut(|(context, builder)| {
        context.clear();
        context.set_disasm(lists && !tightens);
        let Lowered { calls, mut details, symbols, slot_area } =
            lowering::lower(graph, &**isa, &mut context.func, builder);
        if let Err(error) = context.compile(&**isa, &mut ControlPlane::default()) {
            let why = pretty_error(error.func, error.inner);
            debug_assert!(false, "{why}\n{graph}");
            return Err(Refusal::Unsupported(why));
        }
        let compiled = context.compiled_code().expect("just compiled");
        let layout = compiled.buffer.frame_layout().filter(|layout| layout.frame_to_fp_offset <= MAX_FRAME_BYTES);
        let layout = layout.ok_or_else(|| Refusal::Unsupported("its frame is too large".into()))?;
        let slots_offset = layout.stackslots[slot_area].offset as i32 - layout.frame_to_fp_offset as i32;
        let (relocations, library_calls) = relocations(context)?;
        let bytes = define(isa, context, &library_calls).map_err(|error| Refusal::Unsupported(error.to_string()))?;
        let calls = locate(compiled, calls);
        let tightened = tightens.then(|| peephole::tighten(&bytes, compiled, &relocations, &calls)).flatten();
        let moved = |offset| tightened.as_ref().map_or(offset, |tightened| tightened.moved(offset));
        let sites = calls.into_iter().filter_map(|call| Some(call.site?.at(moved(call.offset)))).collect();
        let positions = positions(compiled, moved);
        let (bytes, relocations, null_checks, listing) = match tightened {
            Some(tightened) => {
                schedule::note(Event::Optimized(PEEPHOLE));
                let listing = lists.then(|| tightened.listing(|symbol| spell(symbol, &symbols)));
                (tightened.bytes, tightened.relocations, NullChecks::new(&tightened.null_checks, &mut details), listing)
            }
            None => (bytes, relocations, NullChecks::default(), compiled.vcode.clone()),
        };
        let (plans, details) = (Vec::new(), details.into());
        let machine_code = MachineCode { bytes, relocations, slots_offset, sites, null_checks, plans, details };
        let mut output =
            Output { machine_code, symbols, is_self_contained: library_calls.is_empty(), positions, listing };
        output.append_routines(&graph.routines);
        Ok(output)
    })
}

fn spell(symbol: u32, symbols: &[Symbol]) -> String {
    match symbol.checked_sub(FIRST_ROUTINE) {
        Some(number) => format!("routine {number}"),
        None => symbols[symbol as usize].to_string(),
    }
}

impl Output {
    /// Returns its offset. A task has no sites, since no stack is walked while it runs.
    fn append_task(&mut self, task: Output) -> u32 {
        let MachineCode { bytes, relocations, .. } = &mut self.machine_code;
        let (start, first_symbol) = (bytes.len().next_multiple_of(GRANULE) as u32, self.symbols.len() as u32);
        bytes.resize(start as usize, 0);
        bytes.extend(task.machine_code.bytes);
        let moved = |it: Relocation| Relocation { offset: start + it.offset, symbol: first_symbol + it.symbol, ..it };
        relocations.extend(task.machine_code.relocations.into_iter().map(moved));
        self.symbols.extend(task.symbols);
        self.is_self_contained &= task.is_self_contained;
        self.positions.extend(task.positions.into_iter().map(|(it, scope)| (start + it.start..start + it.end, scope)));
        start
    }

    /// Each follows the function, and is linked at once, since its distance is fixed.
    fn append_routines(&mut self, routines: &[Routine]) {
        let MachineCode { bytes, relocations, .. } = &mut self.machine_code;
        for call in relocations.extract_if(.., |relocation| relocation.symbol >= FIRST_ROUTINE) {
            let (number, start) = ((call.symbol - FIRST_ROUTINE) as usize, bytes.len().next_multiple_of(16));
            call.form.apply(&mut bytes[call.offset as usize..], call.offset as usize, start);
            bytes.resize(start, 0);
            bytes.extend(&routines[number].bytes);
            self.positions.push((start as u32..bytes.len() as u32, routines[number].scope));
        }
    }
}

/// Where the function needs a symbol or a routine, and where it calls the C library.
fn relocations(context: &Context) -> Result<(Vec<Relocation>, Vec<&FinalizedMachReloc>), Refusal> {
    let (mut relocations, mut library_calls) = (Vec::new(), Vec::new());
    for relocation in context.compiled_code().expect("compiled").buffer.relocs() {
        let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = relocation.target else {
            library_calls.push(relocation);
            continue;
        };
        let form = Form::of(relocation.kind, relocation.addend);
        let form = form.ok_or_else(|| Refusal::Unsupported(format!("it needs the relocation {}", relocation.kind)))?;
        let symbol = context.func.params.user_named_funcs()[name].index;
        relocations.push(Relocation { offset: relocation.offset, form, symbol });
    }
    Ok((relocations, library_calls))
}

fn positions(compiled: &CompiledCode, moved: impl Fn(u32) -> u32) -> Vec<(Range<u32>, u32)> {
    let ranges = compiled.buffer.get_srclocs_sorted().iter().filter(|it| SCOPE_LOCATIONS.contains(&it.loc.bits()));
    ranges.map(|it| (moved(it.start)..moved(it.end), it.loc.bits() - SCOPE_LOCATIONS.start)).collect()
}

/// Gives each call its offset, and puts them in that order. A call's source location is its index.
fn locate(compiled: &CompiledCode, calls: Vec<Call>) -> Vec<Call> {
    let mut calls: Vec<_> = calls.into_iter().map(Some).collect();
    let locations = compiled.buffer.get_srclocs_sorted();
    let call_at = |offset: u32| {
        let location = locations
            .get(locations.partition_point(|range| range.end < offset))
            .filter(|range| range.start < offset)?;
        Some(Call { offset, ..calls.get_mut(location.loc.bits() as usize)?.take()? })
    };
    compiled.buffer.call_sites().map(|call| call.ret_addr).filter_map(call_at).collect()
}

/// The function's bytes, with its calls to the C library linked. Those are absolute.
fn define(
    isa: &OwnedTargetIsa,
    context: &Context,
    calls: &[&FinalizedMachReloc],
) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let (compiled, bytes) = (context.compiled_code().expect("compiled"), Arc::default());
    let mut builder = JITBuilder::with_isa(isa.clone(), cranelift_module::default_libcall_names());
    builder.memory_provider(Box::new(Staging(Arc::clone(&bytes))));
    let mut module = JITModule::new(builder);
    let function = module.declare_anonymous_function(&context.func.signature)?;
    let calls: Vec<_> = calls.iter().map(|call| ModuleReloc::from_mach_reloc(call, &context.func, function)).collect();
    module.define_function_bytes(function, compiled.buffer.alignment.into(), compiled.code_buffer(), &calls)?;
    module.finalize_definitions()?;
    Ok(std::mem::take(&mut bytes.lock()))
}

/// Holds one function while it is linked, since the code cache itself is never writable.
struct Staging(Arc<Mutex<Vec<u8>>>);

impl JITMemoryProvider for Staging {
    fn allocate(&mut self, size: usize, _align: u64, _kind: JITMemoryKind) -> io::Result<*mut u8> {
        let mut bytes = self.0.lock();
        *bytes = vec![0; size];
        Ok(bytes.as_mut_ptr())
    }

    #[expect(unsafe_code, reason = "the trait declares it so")]
    unsafe fn free_memory(&mut self) {}

    fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
        Ok(())
    }
}
