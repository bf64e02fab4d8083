//! The signals that an instruction raises. One is compiled code's test for null, and one an access to a mapped file
//! that has failed. The rest are for the host's handler, or else mean that the VM has failed.
//!
//! The handler takes the first of these that applies:
//!
//! 1. A `SIGSEGV` in the null page, at a pc that compiled code has listed, is an implicit null check. The thread goes
//!    on at the exit that is listed with it.
//! 2. A `SIGBUS` in a raw access, as to a file that was truncated, is noted in the thread, and the instruction is
//!    skipped. The thread throws `InternalError` later: see [`raw_access`].
//! 3. If a host had a handler before the VM's, that is called (signal chaining). Not so in a snapshot's builder.
//! 4. Otherwise the crash report is printed, and the signal is raised again with its default action, which ends the
//!    process.

use std::ffi::c_int;

use brolga_runtime::memory::NULL_PAGE;
use brolga_runtime::method_area::code_cache;
use brolga_runtime::thread::raw_access;
use brolga_runtime::{host, snapshot};

use crate::diagnostics::crash;
use crate::embedding::{Stage, host_signals};
use crate::{arch, signals};

pub const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

pub fn install_handlers() {
    for signal in SIGNALS {
        // SAFETY: the handler takes the three arguments.
        unsafe {
            signals::swap_handler(signal, Some(on_fault as *const () as usize), libc::SA_SIGINFO | libc::SA_ONSTACK)
        };
    }
}

/// A thread may inherit a mask from the parent process or from native code, and a fault that is blocked is fatal.
pub fn unblock() {
    signals::unblock(&SIGNALS);
}

extern "C" fn on_fault(signal: c_int, information: &libc::siginfo_t, context: &mut libc::ucontext_t) {
    // SAFETY: each of these signals comes with an address.
    let (pc, address) = (arch::program_counter(context), unsafe { information.si_addr() } as usize);
    // SAFETY: code is not freed while it is running. It holds no lock of the allocator's, so the lookup may allocate.
    let code = unsafe { code_cache::containing(pc + 1) };
    if signal == libc::SIGSEGV
        && NULL_PAGE.contains(&address)
        && let Some(exit) = code.and_then(|code| code.exit_for_null(pc))
    {
        return arch::set_program_counter(context, exit);
    }
    // In a library, a thread's first use of a thread-local variable may allocate. The allocator touches no mapped file, so
    // it is not what this signal has interrupted.
    if signal == libc::SIGBUS && information.si_code == libc::BUS_ADRERR && raw_access::note_fault(code.is_some()) {
        // SAFETY: that is what the signal reports.
        return unsafe { arch::skip_access(context) };
    }
    if !snapshot::is_building() && host_signals::pass_on(signal, information, context) {
        return;
    }
    // Until the report is out, other threads still need the handler for their tests for null.
    if Stage::current() != Stage::Gone {
        crash::report_fault(signal, information, pc, address);
        host::before_failing();
    }
    // SAFETY: that is no function.
    unsafe { signals::swap_handler(signal, Some(libc::SIG_DFL), 0) };
    signals::raise(signal);
}
