//! Compiles Cranelift's IR for this machine, and puts the code into the code cache.

use std::cell::RefCell;
use std::io;
use std::sync::{Arc, LazyLock};

use brolga_runtime::method_area::code_cache::{CodeBlock, Site};
use brolga_runtime::vm::Refusal;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context};
use cranelift_frontend::FunctionBuilderContext;
use cranelift_jit::{BranchProtection, JITBuilder, JITMemoryKind, JITMemoryProvider, JITModule};
use cranelift_module::{Module, ModuleReloc, ModuleResult};
use parking_lot::Mutex;

use crate::ir::Graph;
use crate::lowering;
use crate::oracle::LiveVm;

/// A frame is set up before the stack is checked, so it must fit well within the stack's reserve.
const MAX_FRAME_BYTES: u32 = 48 << 10;

pub struct Output {
    pub code: CodeBlock,
    pub words_offset: i32,
    pub sites: Vec<Site>,
}

static ISA: LazyLock<Result<OwnedTargetIsa, String>> = LazyLock::new(|| {
    let mut flags = settings::builder();
    let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
    let settings = [
        ("opt_level", "speed"),
        ("preserve_frame_pointers", "true"),
        ("enable_pinned_reg", "true"),
        ("unwind_info", "false"),
        ("enable_verifier", verifies),
    ];
    settings.iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| error.to_string())?;
    let mut isa = cranelift_codegen::isa::lookup(target_lexicon::Triple::host()).map_err(|error| error.to_string())?;
    cranelift_native::infer_native_flags(&mut isa)?;
    isa.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
});

thread_local! {
    /// Reused, since each keeps its allocations.
    static CONTEXTS: RefCell<(Context, FunctionBuilderContext)> = RefCell::new((Context::new(), FunctionBuilderContext::new()));
}

pub fn generate(graph: &Graph, vm: &LiveVm, prints: bool) -> Result<Output, Refusal> {
    let isa = ISA.as_ref().map_err(|why| Refusal::Unsupported(why.clone()))?;
    CONTEXTS.with_borrow_mut(|(context, builder)| {
        context.clear();
        context.set_disasm(prints);
        let lowered = lowering::lower(graph, vm, &**isa, &mut context.func, builder);
        if let Err(error) = context.compile(&**isa, &mut ControlPlane::default()) {
            let why = cranelift_codegen::print_errors::pretty_error(error.func, error.inner);
            debug_assert!(false, "{why}\n{graph}");
            return Err(Refusal::Unsupported(why));
        }
        let compiled = context.compiled_code().expect("just compiled");
        compiled.vcode.iter().for_each(|listing| println!("{listing}"));
        let layout = compiled.buffer.frame_layout().filter(|layout| layout.frame_to_fp_offset <= MAX_FRAME_BYTES);
        let layout = layout.ok_or_else(|| Refusal::Unsupported("its frame is too large".into()))?;
        let words_offset = layout.stackslots[lowered.words].offset as i32 - layout.frame_to_fp_offset as i32;
        let code = install(isa, context)
            .map_err(|error| Refusal::Unsupported(error.to_string()))?
            .ok_or(Refusal::CodeCacheFull)?;
        Ok(Output { code, words_offset, sites: locate(compiled, lowered.sites) })
    })
}

/// Gives each site its call's offset. A call's source location is the index of its site.
fn locate(compiled: &CompiledCode, sites: Vec<Site>) -> Vec<Site> {
    let mut sites: Vec<_> = sites.into_iter().map(Some).collect();
    let locations = compiled.buffer.get_srclocs_sorted();
    let site_of = |offset: u32| {
        let location = locations
            .get(locations.partition_point(|range| range.end < offset))
            .filter(|range| range.start < offset)?;
        Some(Site { offset, ..sites.get_mut(location.loc.bits() as usize)?.take()? })
    };
    compiled.buffer.call_sites().map(|call| call.ret_addr).filter_map(site_of).collect()
}

/// Links the code's calls to the C library, which are absolute, and copies it into the cache.
fn install(isa: &OwnedTargetIsa, context: &Context) -> Result<Option<CodeBlock>, Box<dyn std::error::Error>> {
    let (compiled, installed) = (context.compiled_code().expect("compiled"), Arc::default());
    let mut builder = JITBuilder::with_isa(isa.clone(), cranelift_module::default_libcall_names());
    builder.memory_provider(Box::new(Staging { bytes: Vec::new(), installed: Arc::clone(&installed) }));
    let mut module = JITModule::new(builder);
    let function = module.declare_anonymous_function(&context.func.signature)?;
    let relocations: Vec<_> = compiled
        .buffer
        .relocs()
        .iter()
        .map(|reloc| ModuleReloc::from_mach_reloc(reloc, &context.func, function))
        .collect();
    module.define_function_bytes(function, compiled.buffer.alignment.into(), compiled.code_buffer(), &relocations)?;
    module.finalize_definitions()?;
    Ok(installed.lock().take())
}

/// Holds one function while it is linked, since the cache itself is never writable.
struct Staging {
    bytes: Vec<u8>,
    installed: Arc<Mutex<Option<CodeBlock>>>,
}

impl JITMemoryProvider for Staging {
    fn allocate(&mut self, size: usize, _align: u64, _kind: JITMemoryKind) -> io::Result<*mut u8> {
        self.bytes = vec![0; size];
        Ok(self.bytes.as_mut_ptr())
    }

    #[expect(unsafe_code, reason = "the trait declares it so")]
    unsafe fn free_memory(&mut self) {}

    fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
        *self.installed.lock() = CodeBlock::new(&self.bytes);
        Ok(())
    }
}
