//! The settings that the command line gives the data areas and the tiers.

use std::sync::OnceLock;
use std::time::Duration;

use crate::platform::memory::Layout;

/// Which tiers run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// `-Xint`
    Interpreted,
    /// Hot methods are compiled.
    Mixed,
    /// `-Xcomp`: once the JDK has booted, a method is compiled at its first call.
    Compiled,
}

/// What happens the first time that the heap or the method area is full, in this order, before the error is thrown.
#[derive(Clone, Debug, Default)]
pub struct OnOutOfMemory {
    /// For the shell. `%p` stands for the process's number.
    pub commands: Vec<std::ffi::OsString>,
    pub aborts: bool,
    /// With status 3.
    pub exits: bool,
}

/// Where [`crate::platform::console::display`] writes, if not to standard output.
#[derive(Clone, Copy, Debug, Default)]
pub struct VmOutput {
    pub is_hidden: bool,
    pub is_to_stderr: bool,
}

/// Choices that both the objects of a snapshot and saved code are made for.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct Variant {
    /// `-XX:-CompactStrings`: every string is in UTF-16.
    pub has_wide_strings: bool,
    /// `-XX:-RestrictContended`: `@Contended` counts outside the JDK too.
    pub pads_any_class: bool,
    /// `-XX:-UseLibmIntrinsic`: `Math`'s elementary functions are `StrictMath`'s.
    pub has_strict_math: bool,
    /// `-XX:+AllowParallelDefineClass`: a parallel-capable loader that defines a name again gets the first class.
    pub allows_parallel_definition: bool,
    /// `-XX:hashCode=2`: every identity hash is 1, which tests use to provoke collisions.
    pub has_equal_hashes: bool,
    pub layout: Layout,
}

/// Sizes are in bytes.
#[derive(Clone, Debug)]
pub struct Options {
    pub mode: Mode,
    /// `-Xbatch`: the thread that asks for a compilation waits for it.
    pub batch: bool,
    pub compile_threshold: u32,
    pub print_compilation: bool,
    /// Prints the graph of each compiled method whose name contains this.
    pub print_graph: Option<String>,
    /// Also prints those graphs before and after the passes of these names.
    pub shown_passes: Vec<String>,
    /// Makes the compiler panic on each method whose name contains this, to show that the program runs on.
    pub fail_compilation: Option<String>,
    /// Unless it is empty, only methods whose names contain one of these are compiled.
    pub compile_only: Vec<String>,
    pub disabled_passes: Vec<String>,
    /// `-XX:UseAVX`, from 0 to 3. The CPU may have less.
    pub avx_level: u8,
    /// Shares every loop that can be shared, in small pieces, whether or not that pays.
    pub shares_eagerly: bool,
    pub uses_intrinsics: bool,
    pub variant: Variant,
    pub perf_map: bool,
    /// Whether compiled code and profiles go into the cache, and come from it.
    pub reuses_code: bool,
    pub code_cache_size: usize,
    pub stack_size: usize,
    pub initial_heap_size: usize,
    pub max_heap_size: usize,
    pub max_metaspace_size: usize,
    /// How many milliseconds an unused soft reference lasts, for each free megabyte of the heap.
    pub soft_reference_lifetime: u32,
    /// How old the run must be before hot code is compiled at the second level.
    pub second_level_delay: Duration,
    pub on_out_of_memory: OnOutOfMemory,
    /// `--finalization`.
    pub finalizes: bool,
    /// `-Xverify:all`: the JDK's own classes are checked as any others are.
    pub verifies_jdk: bool,
    pub processors: usize,
    pub verify_heap: bool,
    /// Collects at every Nth allocation.
    pub collect_every: Option<u32>,
    pub verbose_class: bool,
    pub verbose_gc: bool,
    pub output: VmOutput,
    pub enable_preview: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            mode: Mode::Mixed,
            batch: false,
            compile_threshold: 2000,
            print_compilation: false,
            print_graph: None,
            avx_level: 3,
            shares_eagerly: false,
            shown_passes: Vec::new(),
            fail_compilation: None,
            compile_only: Vec::new(),
            disabled_passes: Vec::new(),
            uses_intrinsics: true,
            variant: Variant::default(),
            perf_map: false,
            reuses_code: true,
            code_cache_size: 128 << 20,
            stack_size: 1 << 20,
            initial_heap_size: 0,
            max_heap_size: 1 << 30,
            max_metaspace_size: usize::MAX,
            soft_reference_lifetime: 1000,
            second_level_delay: Duration::from_secs(1),
            on_out_of_memory: OnOutOfMemory::default(),
            finalizes: true,
            verifies_jdk: false,
            processors: 1,
            verify_heap: false,
            collect_every: None,
            verbose_class: false,
            verbose_gc: false,
            output: VmOutput::default(),
            enable_preview: false,
        }
    }
}

static OPTIONS: OnceLock<&'static Options> = OnceLock::new();

pub(crate) fn install(options: &'static Options) {
    OPTIONS.get_or_init(|| options);
}

/// Those of the process's virtual machine.
#[inline]
pub(crate) fn options() -> &'static Options {
    OPTIONS.get().expect("the virtual machine has been created")
}
