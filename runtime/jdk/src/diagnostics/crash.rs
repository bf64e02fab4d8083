//! The report that is printed if the VM itself fails: what happened, the Java stack, and how to repeat the run.
//!
//! The process is beyond saving by then, so the report takes the risk of allocating in a signal handler. Each part is
//! written before the next is attempted.

use std::ffi::{c_int, c_void};
use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};

use brolga_runtime::method_area::code_cache;
use brolga_runtime::{Carrier, complain, execution};

use crate::{backtrace, signals};

const FRAMES_SHOWN: usize = 64;

pub fn report_panics() {
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        print_panic(panic);
        execution::survive_panic();
        report("an internal check failed", None);
        // A debug build unwinds, for the sake of its tests, and would go on without this thread.
        brolga_runtime::host::abort();
    }));
}

/// Reports a fault that is not one of compiled code's tests for null.
pub fn report_fault(signal: c_int, information: &libc::siginfo_t, pc: usize, address: usize) {
    let reason = match (signal, information.si_code) {
        (libc::SIGBUS, libc::BUS_ADRERR) => ": a mapped file has been truncated, or its disk is full or has failed",
        _ => "",
    };
    report(format_args!("SIG{} at pc {pc:#x}, for address {address:#x}{reason}", signals::name(signal)), Some(pc));
}

fn report(cause: impl Display, pc: Option<usize>) {
    static IS_REPORTING: AtomicBool = AtomicBool::new(false);
    if IS_REPORTING.swap(true, Ordering::SeqCst) {
        return;
    }
    complain!("\nbrolga {} has failed: {cause}", env!("CARGO_PKG_VERSION"));
    let arguments =
        std::env::args_os().map(|word| shlex::try_quote(&word.to_string_lossy()).unwrap_or_default().into_owned());
    let home = crate::library::library().jdk.home.display();
    complain!("To repeat the run: JAVA_HOME={home} {}", arguments.collect::<Vec<_>>().join(" "));
    complain!(
        "Add -Xint to rule out the compiler, -Xbatch to make it deterministic, or -XX:+VerifyHeap to check the heap."
    );
    // SAFETY: code is not freed while it is running.
    if let Some(code) = pc.and_then(|pc| unsafe { code_cache::containing(pc) }) {
        complain!("In the compiled code of {}", code.method.signature());
    } else if let Some(library) = pc.and_then(library_at) {
        complain!("In {library}");
    }
    let Some(thread) = Carrier::current() else { return };
    complain!("Java stack, as of each frame's last call:");
    for frame in thread.java_frames().take(FRAMES_SHOWN) {
        complain!("\tat {}", backtrace::describe(frame));
    }
    if let Some(frame) = thread.compiled_frames().next() {
        complain!("The innermost compiled method that has made a call is {}", frame.code.method.signature());
    }
}

/// The file that machine code was loaded from, and its offset there.
fn library_at(pc: usize) -> Option<String> {
    // SAFETY: zero is a valid `Dl_info`, and `dladdr` sets the name when it succeeds.
    unsafe {
        let mut information: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(pc as *const c_void, &mut information) == 0 {
            return None;
        }
        let file = std::ffi::CStr::from_ptr(information.dli_fname).to_string_lossy();
        Some(format!("{file}+{:#x}", pc - information.dli_fbase as usize))
    }
}
