//! The life of a VM in another program, its *host*: `JNI_CreateJavaVM` and `DestroyJavaVM`.
//!
//! ```text
//!           create             booted             destroy           the world has stopped
//! Absent ──────────> Starting ────────> Running ──────────> Ending ───────────────────────> Gone
//!    ^                │    │                                                                 ^
//!    └─ bad options ──┘    └─────────────────────── any later failure ───────────────────────┘
//! ```
//!
//! The VM's state is in statics that are set once, so a process gets one VM. Destroying it frees no memory: it stops the
//! world for good, so that no Java code runs while the host goes on.

mod hooks;
pub(crate) mod host_signals;

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::mpsc;

use brolga_runtime::thread::{safepoint, single_thread};
use brolga_runtime::vm::vm;
use brolga_runtime::{Carrier, Thread, console};
use jni_sys::{JNI_EEXIST, JNI_EINVAL, JNI_ERR, JNI_EVERSION, JNI_OK, JavaVMInitArgs};
use parking_lot::Mutex;

pub(crate) use self::hooks::vfprintf_hook;
use crate::diagnostics::crash;
use crate::{Jdk, Stream, boot, flags, jni, library, native_libraries, os_text, signals, threads};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    Absent,
    /// Brolga's own launcher has created the VM, and there is no host.
    Launched,
    Starting,
    Running,
    Ending,
    Gone,
}

static STAGE: Mutex<Stage> = Mutex::new(Stage::Absent);

impl Stage {
    pub(crate) fn current() -> Stage {
        *STAGE.lock()
    }

    pub(crate) fn enter(self) {
        *STAGE.lock() = self;
    }

    /// Moves from this stage to the next, or else returns the stage that the VM is at.
    fn advance(self, next: Stage) -> Result<(), Stage> {
        let mut stage = STAGE.lock();
        if *stage != self {
            return Err(*stage);
        }
        *stage = next;
        Ok(())
    }
}

/// What a host asks for.
pub struct Request {
    pub jdk: Jdk,
    /// Options of the VM, [escaped](os_text). The hooks are not among them.
    pub options: Vec<String>,
    pub ignores_unrecognized: bool,
}

/// The JDK that the VM runs, or would. That is the one whose `lib/server` the host has loaded this library from.
pub(crate) fn jdk() -> Result<Jdk, String> {
    if let Some(library) = library::opened() {
        return Ok(library.jdk.clone());
    }
    // The file itself is a link to brolga's installation, so only its folder is resolved.
    let folder = own_file().and_then(|file| file.parent()?.canonicalize().ok());
    match folder {
        Some(folder) if folder.ends_with("lib/server") => Jdk::at(&folder.join("../..")),
        _ => Jdk::find(),
    }
}

/// The path by which this library was loaded.
fn own_file() -> Option<PathBuf> {
    // SAFETY: zero is a valid `Dl_info`, and `dladdr` sets the name when it succeeds.
    unsafe {
        let mut information: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(own_file as *const libc::c_void, &mut information) == 0 {
            return None;
        }
        Some(OsStr::from_bytes(CStr::from_ptr(information.dli_fname).to_bytes()).into())
    }
}

/// `JNI_CreateJavaVM`. `create_vm` makes the VM that a request describes, or returns the whole text of a complaint.
///
/// # Safety
/// Each pointer is null, or is what JNI's specification asks for.
pub unsafe fn create(
    java_vm: *mut usize,
    env: *mut usize,
    arguments: *const JavaVMInitArgs,
    create_vm: impl FnOnce(Request) -> Result<(), String>,
) -> i32 {
    if java_vm.is_null() || env.is_null() || arguments.is_null() {
        return JNI_EINVAL;
    }
    match Stage::Absent.advance(Stage::Starting) {
        Ok(()) => {}
        Err(Stage::Gone) => return JNI_ERR,
        Err(_) => return JNI_EEXIST,
    }
    // SAFETY: the caller's contract.
    let request = unsafe { read_request(&*arguments) };
    let started = request.and_then(|request| {
        create_vm(request).map_err(refuse)?;
        start().map_err(refuse)
    });
    let (stage, status, results) = match started {
        Ok(thread) => (Stage::Running, JNI_OK, [jni::java_vm(), thread.address()]),
        // The class library can be opened only once. Until it has been, the host may try again.
        Err(status) if library::opened().is_none() => (Stage::Absent, status, [0, 0]),
        Err(status) => {
            signals::restore_host_handlers();
            (Stage::Gone, status, [0, 0])
        }
    };
    stage.enter();
    // SAFETY: the caller's contract.
    unsafe { [*java_vm, *env] = results };
    status
}

/// Tells the user why there is no VM, and returns the status for the host.
fn refuse(complaint: String) -> i32 {
    console::write(Stream::Error, os_text::unescape(&format!("{complaint}\n")).as_bytes());
    JNI_ERR
}

/// Installs the hooks too, so that they get any complaint about the other options.
///
/// # Safety
/// The arguments are as JNI's specification asks.
unsafe fn read_request(arguments: &JavaVMInitArgs) -> Result<Request, i32> {
    let jdk = jdk();
    if jdk.as_ref().is_ok_and(|jdk| !jni::has_options(jdk.release, arguments.version)) {
        return Err(JNI_EVERSION);
    }
    let given = match usize::try_from(arguments.nOptions) {
        Ok(0) => &[],
        // SAFETY: the caller's contract.
        Ok(count) if !arguments.options.is_null() => unsafe { std::slice::from_raw_parts(arguments.options, count) },
        _ => return Err(JNI_EINVAL),
    };
    let mut options = Vec::new();
    hooks::clear();
    for option in given {
        if option.optionString.is_null() {
            return Err(JNI_EINVAL);
        }
        // SAFETY: the caller's contract.
        let text = unsafe { CStr::from_ptr(option.optionString) }.to_bytes();
        // SAFETY: as above.
        if !unsafe { hooks::take(text, option.extraInfo) } {
            options.push(os_text::escape(OsStr::from_bytes(text)));
        }
    }
    let jdk = jdk.map_err(|problem| refuse(format!("Error: {problem}")))?;
    // SAFETY: the field has one byte. C may have put any number there, which Rust's `bool` must not be read as.
    let ignores_unrecognized = unsafe { (&raw const arguments.ignoreUnrecognized).cast::<u8>().read() } != 0;
    Ok(Request { jdk, options, ignores_unrecognized })
}

/// Boots the class library on the calling thread, which becomes `main`, and leaves it outside the VM.
fn start() -> Result<&'static Carrier, String> {
    // The host's threads can see an array's elements, or a direct buffer, at any time.
    single_thread::forbid();
    // A host may have loaded this library with `RTLD_LOCAL`, and not every JNI library names it as a dependency.
    // SAFETY: the library is loaded already, so no initialiser runs.
    unsafe { libc::dlopen(c"libjvm.so".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_GLOBAL) };
    native_libraries::try_open_own("libjava.so").map_err(|error| format!("Error: {error}"))?;
    host_signals::remember();
    crash::report_panics();
    // SAFETY: the VM has just been created, and has no thread.
    let has_snapshot = unsafe { boot::prepare_process() };
    let thread = threads::attach_bare(vm().options.stack_size)
        .map_err(|error| format!("Error: cannot attach the main thread: {error}"))?;
    let booted = thread.scope(|thread| boot::boot(thread, has_snapshot)).map_err(|failure| failure.describe(thread));
    let carrier = thread.stay_outside();
    booted.map_err(|cause| format!("Error occurred during initialization of VM\n{cause}"))?;
    console::display(os_text::unescape(&flags::report()).as_bytes());
    Ok(carrier)
}

/// `DestroyJavaVM`. Any thread may call it, attached or not, unless Java code is among its callers.
pub(crate) fn destroy() -> i32 {
    let is_called_from_java = |carrier: &Carrier| carrier.inside(|thread| thread.java_frames().next().is_some());
    if Stage::current() != Stage::Running || Carrier::current().is_some_and(is_called_from_java) {
        return JNI_ERR;
    }
    if Stage::Running.advance(Stage::Ending).is_err() {
        return JNI_ERR;
    }
    // SAFETY: the host has called this, and no Java code has called the host. The thread detaches below.
    let attached = Carrier::current().map(|carrier| unsafe { carrier.stay_inside() });
    let Some(thread) = attached.or_else(|| threads::attach_bare(vm().options.stack_size).ok()) else {
        Stage::Running.enter();
        return JNI_ERR;
    };
    boot::finish_program(thread);
    // SAFETY: this is the calling thread, it has no frames, and JNI forbids any later use of its `JNIEnv`.
    unsafe { threads::detach(thread) };
    if !stop_for_good() {
        return JNI_ERR;
    }
    signals::restore_host_handlers();
    Stage::Gone.enter();
    JNI_OK
}

/// The world is stopped only while its stopper's action runs, so a thread of its own stays in that action. False if the
/// system has no room for one.
fn stop_for_good() -> bool {
    let (report, outcome) = mpsc::channel();
    let stop = move |thread: std::io::Result<&'static mut Thread>| {
        let Ok(thread) = thread else { return };
        safepoint::stop_the_world(thread, |world| {
            boot::close(world.thread);
            let _ = report.send(());
            loop {
                std::thread::park();
            }
        })
    };
    threads::spawn(vm().options.stack_size, stop).is_ok() && outcome.recv().is_ok()
}

/// Whether a forked child could do anything. A lock that another of a host's threads holds would stay locked there.
pub(crate) fn can_fork() -> bool {
    Stage::current() == Stage::Launched || std::fs::read_dir("/proc/self/task").is_ok_and(|tasks| tasks.count() == 1)
}
