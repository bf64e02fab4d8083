//! The one virtual machine of the process, and the interfaces through which its other parts plug in.

use std::fmt::Display;
use std::io;
use std::sync::OnceLock;

use brolga_cache::Store;
use brolga_classfile::Utf8;

use super::lower_layers::Engine;
use crate::engine::execution::{FrameState, Native, Resume, stubs, tiering};
use crate::layout::method_area::code_cache::{self, CompiledMethod};
use crate::layout::method_area::{self, BytecodePosition, progress};
pub use crate::platform::console::fatal;
use crate::platform::{memory, options};
use crate::thread::{self, Frame, Status, Unmounted};
use crate::{Carrier, Class, Handle, Loader, Method, MethodBody, Object, Options, Slot, Thread, Throws, heap};

/// The first tier. It owns the meaning of an interpreted [`Frame`]'s `pc`.
///
/// A result is raw, so it must be used before the next safepoint. It means nothing if an exception is pending.
pub trait Interpreter: Sync {
    /// Runs a method that has bytecode, taking its lock if it is synchronized.
    ///
    /// # Safety
    /// `arguments` holds the method's arguments, and the VM stack is free from there on.
    unsafe fn execute(&self, thread: &mut Thread, method: &'static Method, arguments: *mut Slot) -> Slot;

    /// Does ahead of time what it can of a first call's work, for a method that has bytecode. Resolves nothing, and
    /// initialises no class.
    fn prepare(&self, thread: &mut Thread, method: &'static Method) -> Throws<()>;

    /// Finishes the frames of deoptimised code, outermost first, and returns the outermost one's result.
    ///
    /// The states hold raw references: all frames are pushed, with [`Thread::push_frame_into_reserve`], before any
    /// safepoint. The states are dropped by then.
    ///
    /// # Safety
    /// Each state has what the verifier expects at its pc. Each but the last is in the middle of its invoke
    /// instruction, with the arguments popped.
    unsafe fn resume(&self, thread: &mut Thread, frames: Vec<FrameState>, how: Resume) -> Slot;

    /// Finishes frames that a continuation has frozen, and returns the outermost one's result.
    ///
    /// # Safety
    /// `push_frames` pushes them at the free slots, and reaches no safepoint. The innermost has stopped in a call, whose
    /// result it returns if there is one, or in taking a monitor, which the thread now has. An exception may be pending.
    unsafe fn thaw(&self, thread: &mut Thread, push_frames: &mut dyn FnMut(&Thread) -> Option<Slot>) -> Slot;

    /// The instruction that an interpreted frame is at.
    fn bytecode_position(&self, frame: &Frame) -> BytecodePosition;

    /// Visits the index of each slot of an interpreted frame that holds a live reference, once, and always in the
    /// same order. Reaches no safepoint, and loads no class.
    fn visit_references(&self, frame: &Frame, visit: &mut dyn FnMut(usize));
}

/// The second tier.
pub trait Compiler: Sync {
    /// Compiles a method's body, or its entry at the loop header `osr_pc`, into the code cache.
    /// `thread` is the compiler's own, and is outside the VM.
    fn compile(
        &self,
        thread: &Carrier,
        body: &'static MethodBody,
        osr_pc: Option<u16>,
    ) -> Result<CompiledMethod, Refusal>;

    /// Looks for code that has been compiled before, and that is valid now. `thread` runs the method, and is outside
    /// the VM.
    fn recall(
        &self,
        thread: &Carrier,
        body: &'static MethodBody,
        osr_pc: Option<u16>,
    ) -> Result<CompiledMethod, Absence>;

    /// The size of the vectors that it makes code for, which the Vector API prefers.
    fn vector_bytes(&self) -> usize;

    /// Runs once, on the thread that ends the process, with the world stopped. A compilation may be under way.
    fn before_exit(&self, _thread: &Thread) {}
}

/// Why no code was recalled.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Absence {
    /// Nothing is known about the application.
    FirstRun,
    /// Earlier runs did not find the method hot.
    NeverCompiled,
    /// There is code, but it needs something that has not been loaded, initialised or linked yet.
    NotYet,
}

/// Why a method was not compiled.
#[derive(Debug)]
pub enum Refusal {
    /// Worth another try later.
    CodeCacheFull,
    Unsupported(String),
}

/// The JDK's side: where its classes are, and what it keeps in objects.
pub trait Library: Sync {
    /// The JDK's feature release, such as 25.
    fn version(&self) -> u16;

    /// The bytes of one of the boot loader's classes, and where they came from.
    fn boot_class(&self, name: Utf8) -> Option<(Vec<u8>, String)>;

    /// Sets the JDK's own fields of a new mirror (module, modifiers and so on). The class pointer, `classLoader`
    /// and `componentType` are already set. Must not reach a safepoint.
    fn mirror_created(&self, thread: &Thread, class: &'static Class, mirror: Object);

    /// The `java.lang.Module` that a loader's classes in a package belong to.
    fn module_of<'t>(&self, thread: &'t Thread, loader: &'static Loader, package: Utf8) -> Option<Object<'t>>;

    /// Why the class `from`, in `module`, may not use the public class `to`, if it may not.
    fn module_denial(
        &self,
        thread: &mut Thread,
        from: &dyn Display,
        module: Handle,
        to: &'static Class,
    ) -> Throws<Option<String>>;

    /// Finds a native method's implementation, or throws `UnsatisfiedLinkError`.
    fn link_native(&self, thread: &mut Thread, method: &'static Method) -> Throws<Native>;

    /// Makes a Java thread of one that C code has started, and leaves it outside the VM. `None` if there is no room.
    fn attach_for_upcall(&self) -> Option<&'static Carrier>;

    /// Publishes what `Thread.getState` reports of `subject`. Must not reach a safepoint.
    fn set_status(&self, thread: &Thread, subject: &Carrier, status: Status);

    /// Tells the scheduler what a `VirtualThread` is leaving its carrier for, or that it has been notified since. Must not
    /// reach a safepoint.
    fn set_unmounted_status(&self, virtual_thread: Object, status: Unmounted);
}

pub struct Vm {
    pub options: Options,
    pub interpreter: &'static dyn Interpreter,
    pub compiler: &'static dyn Compiler,
    pub library: &'static dyn Library,
    /// What earlier runs left, unless it is turned off or unsafe to use.
    pub cache: Option<Store>,
}

static VM: OnceLock<Vm> = OnceLock::new();

/// Maps the shared data areas. Next, attach a thread and call [`crate::engine::linking::bootstrap`] on it.
pub fn create(parts: Vm) -> io::Result<()> {
    VM.set(parts).map_err(|_| io::Error::other("the process already has a virtual machine"))?;
    // SAFETY: only one call gets here, and it has yet to map anything or start a thread.
    unsafe { vm().options.variant.layout.adopt() };
    options::install(&vm().options);
    thread::set_runtime(&Engine);
    progress::TICK_MASK.get_or_init(|| tiering::tick_mask);
    code_cache::initialize(vm().options.code_cache_size)?;
    stubs::install()?;
    memory::ballast::initialize(vm().options.max_heap_size);
    method_area::initialize()?;
    heap::initialize(&vm().options, &Engine)
}

#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("the virtual machine has been created")
}
