//! Takes the class library from nothing to a system class loader, and shuts it down again.
//!
//! # Booting
//!
//! [`prepare_process`] installs the signal handlers, and maps a [`snapshot`] if there is one. It comes before any
//! thread attaches, because a snapshot replaces the whole method area and heap. The main thread then calls [`boot`].
//!
//! Without a snapshot, the run is *cold*, and follows the library's three phases:
//!
//! 1. Load the classes that the VM itself needs. No Java code runs yet.
//! 2. Initialise `String`, and the classes in `FIRST`.
//! 3. Make the first thread groups and the main `Thread`. Only from here on is there a `Thread.currentThread()`.
//! 4. Call `System.initPhase1`, which reads the properties, opens the standard streams and handles signals.
//! 5. Call `System.initPhase2`, which sets up the modules. Before it, only the classes of `java.base` can be loaded.
//! 6. Call `System.initPhase3`, which sets up the system class loader, and start dispatching signals.
//!
//! A snapshot holds the state after step 5, and a run that has one is *warm*. In place of those steps it takes over the
//! snapshot's main `Thread`, [replaces](surroundings) what the library had read from the builder's process, and starts
//! the library's threads. Step 6 may run the program's own class loader, so every run does it.
//!
//! # Shutting down
//!
//! 1. [`finish_program`] ends the main thread, waits until only daemons are left, and runs the shutdown hooks.
//!    `System.exit` runs the hooks itself, and goes straight to the next step.
//! 2. [`halt`] stops the world, and never resumes it.
//! 3. [`close`] writes to the cache and ends JNI. Then the process exits, with the daemons still stopped.
//!
//! An [embedded](crate::embedding) VM that is destroyed takes the same steps, except that the process goes on.

use brolga_runtime::observer::{self, Event};
use brolga_runtime::thread::safepoint;
use brolga_runtime::vm::vm;
use brolga_runtime::{Object, Reference, Thread, Thrown, Throws, Value, errors, execution, host, known, linking};

use crate::fields::field;
use crate::library::library;
use crate::release::ThreadFields;
use crate::snapshot::surroundings;
use crate::{backtrace, faults, machine, packages, signals, snapshot, threads};

/// The library's initialisers depend on each other in cycles, which come out right only in this order, after `String`.
const FIRST: [&str; 4] = ["java/lang/System", "java/lang/Class", "java/lang/ThreadGroup", "java/lang/Thread"];
const BEFORE_PHASE_1: [&str; 3] = ["java/lang/Module", "java/lang/reflect/Method", "java/lang/ref/Finalizer"];

/// Errors that must be throwable when there is no room to initialise them, and the classes of `java.lang.invoke`
/// whose initialisers would deadlock if two threads began at different ends.
const BEFORE_PHASE_2: [&str; 6] = [
    errors::OUT_OF_MEMORY,
    errors::STACK_OVERFLOW,
    errors::NULL_POINTER,
    "java/lang/invoke/MethodHandle",
    "java/lang/invoke/MemberName",
    "java/lang/invoke/MethodHandleNatives",
];

/// Why the class library has not booted.
pub enum Failure {
    /// An exception is pending.
    Thrown,
    /// The library has printed the cause, on standard output and without a stack trace.
    Modules,
}

impl From<Thrown> for Failure {
    fn from(_: Thrown) -> Failure {
        Failure::Thrown
    }
}

impl Failure {
    pub fn describe(self, thread: &Thread) -> String {
        match self {
            Failure::Thrown => describe_pending(thread),
            Failure::Modules => "the module system could not be initialised".to_owned(),
        }
    }
}

/// Does what comes before the main thread attaches, and says whether that has restored a snapshot.
///
/// # Safety
/// As for [`snapshot::restore`].
pub unsafe fn prepare_process() -> bool {
    faults::install_handlers();
    signals::install();
    if !library().settings.keeps_open_file_limit {
        machine::raise_open_file_limit();
    }
    // SAFETY: the caller's contract.
    unsafe { snapshot::restore() }
}

/// Boots on the main thread, from the start or from a snapshot that has been restored.
pub fn boot(thread: &mut Thread, has_snapshot: bool) -> Result<(), Failure> {
    if has_snapshot {
        surroundings::reattach(thread)?;
        surroundings::renew(thread)?;
        threads::resume_others(thread)?;
    } else {
        load_first_classes(thread)?;
        start_library(thread)?;
    }
    // From here on, a cold run and a warm one give out the same identity hashes.
    thread.seed_hashes(u64::MAX - 1);
    phase(thread, "initPhase3", "()V", &[])?;
    backtrace::note_permanent_loaders(thread)?;
    signals::start_dispatcher();
    execution::tiering::finish_booting();
    Ok(())
}

fn phase(thread: &mut Thread, name: &str, descriptor: &str, arguments: &[Value]) -> Throws<Value> {
    execution::call_static(thread, "java/lang/System", name, descriptor, arguments)
}

/// Runs no Java code.
pub fn load_first_classes(thread: &mut Thread) -> Throws<()> {
    linking::bootstrap(thread)?;
    linking::boot_class(thread, ThreadFields::class()).map(drop)
}

fn initialize(thread: &mut Thread, classes: &[&str]) -> Throws<()> {
    for name in classes {
        let class = linking::boot_class(thread, name)?;
        linking::initialize(thread, class)?;
    }
    Ok(())
}

/// The part of booting that a snapshot holds.
pub fn start_library(thread: &mut Thread) -> Result<(), Failure> {
    initialize(thread, &["java/lang/String"])?;
    if vm().options.variant.has_wide_strings {
        let is_compact = field!("java/lang/String", "COMPACT_STRINGS");
        is_compact.class().mirror(thread).set(is_compact, 0u8);
    }
    initialize(thread, &FIRST)?;
    threads::adopt_main(thread)?;
    initialize(thread, &BEFORE_PHASE_1)?;
    phase(thread, "initPhase1", "()V", &[])?;
    initialize(thread, &BEFORE_PHASE_2)?;
    if !matches!(phase(thread, "initPhase2", "(ZZ)I", &[Value::Int(0), Value::Int(0)])?, Value::Int(0)) {
        return Err(Failure::Modules);
    }
    // Every program finds the cleaner's thread running, as it does on HotSpot.
    initialize(thread, &["jdk/internal/ref/CleanerFactory"])?;
    packages::note_booted();
    Ok(())
}

/// Waits for the last thread that is not a daemon, and runs the shutdown hooks.
pub fn finish_program(thread: &mut Thread) {
    threads::await_others(thread);
    if execution::call_static(thread, "java/lang/Shutdown", "shutdown", "()V", &[]).is_err() {
        thread.clear_exception();
    }
}

/// Ends the process. The other threads are stopped first, so that none runs while native libraries tear down.
pub fn halt(thread: &mut Thread, status: i32) -> ! {
    observer::notify(Event::Halting(thread, status));
    safepoint::stop_the_world(thread, |world| {
        close(world.thread);
        host::exit(status)
    })
}

/// Saves what the next run can use, and tells C code that the VM has ended. The world is stopped for good.
pub fn close(thread: &Thread) {
    if !brolga_runtime::snapshot::is_building() {
        vm().compiler.before_exit(thread);
        linking::verdicts::save();
        crate::natives::lambda_archive::save();
        snapshot::before_exit(thread);
    }
    crate::jni::end(thread);
}

/// Describes the pending exception without running any Java code, for when the library cannot.
pub fn describe_pending(thread: &Thread) -> String {
    fn cause<'t>(exception: &Object<'t>) -> Option<Object<'t>> {
        exception.get_reference(known::known().throwable_cause).filter(|cause| cause != exception)
    }
    let descriptions = std::iter::successors(thread.pending_exception(), cause).take(8).map(|exception| {
        let message = exception.get_reference(known::known().throwable_message).map(brolga_runtime::heap::string::text);
        let frames = backtrace::of_throwable(exception)
            .into_iter()
            .map(|frame| format!("\n\tat {}", backtrace::describe(frame)));
        format!("{}: {}{}", exception.class(), message.unwrap_or_default(), frames.collect::<String>())
    });
    descriptions.collect::<Vec<_>>().join("\nCaused by: ")
}
