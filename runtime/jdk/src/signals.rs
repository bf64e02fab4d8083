//! Signals that reach Java: those with a `sun.misc.Signal` handler, and `SIGQUIT`, which dumps the threads.
//!
//! A handler may do next to nothing, so it only counts the signal, and writes its number to a pipe that a thread reads.
//! No number is in the pipe twice, so the handler never blocks a thread that the collector may be waiting for.
//!
//! This is the self-pipe trick, with a counter for each signal in `PENDING`:
//!
//! - The handler (`forward`), on any thread, adds one to the counter. If that was zero, it writes the number to the
//!   pipe.
//! - The dispatcher reads a number, swaps its counter with zero, and delivers the signal that many times.
//!
//! A signal that comes before the swap is part of the count that the swap takes. One that comes after it finds zero,
//! and writes the number again, which the dispatcher has by then read. So none is missed, and the pipe never fills.
//!
//! Delivering is a call of `Signal.dispatch`, which runs the Java handler on a new thread. If the dispatcher cannot
//! attach to the VM, it drops the signals that it has counted, and tries again at the next.
//!
//! The signals that an instruction raises are not handled here, but in [`faults`].

use std::ffi::c_int;
use std::io::{PipeReader, PipeWriter, Read, Write};
use std::mem::MaybeUninit;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use brolga_runtime::os_thread;
use brolga_runtime::vm::vm;
use brolga_runtime::{Reference, Thread, complain, execution};

use crate::embedding::{Stage, host_signals};
use crate::library::library;
use crate::{diagnostics, faults, threads};

/// How `jdk.internal.misc.Signal` names what a signal does. Any other value is the address of a C function.
const DEFAULT: usize = 0;
const IGNORED: usize = 1;
const DISPATCHED: usize = 2;

/// By their numbers on Linux, from 1.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
                     TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
const ALIASES: [(&str, c_int); 2] = [("CLD", libc::SIGCHLD), ("POLL", libc::SIGIO)];

/// The highest number of a signal.
pub const LAST: usize = 64;

/// The library handles these by running the shutdown hooks.
const ENDING: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

static PIPE: OnceLock<(PipeReader, PipeWriter)> = OnceLock::new();
/// How many of each signal await the dispatcher.
static PENDING: [AtomicUsize; LAST + 1] = [const { AtomicUsize::new(0) }; LAST + 1];

extern "C" fn forward(signal: c_int) {
    // SAFETY: `errno` belongs to this thread, whose interrupted code may be about to read it.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    if let Some((_, pipe)) = PIPE.get()
        && PENDING[signal as usize].fetch_add(1, SeqCst) == 0
    {
        let _ = (&*pipe).write(&[signal as u8]);
    }
    // SAFETY: as above.
    unsafe { *errno = saved };
}

/// Makes the failing system call return an error. Unlike ignoring the signal, a child does not inherit this.
extern "C" fn disregard(_: c_int) {}

/// Sets a signal's handler, or only reads it. `None` if the signal cannot be handled.
///
/// # Safety
/// `handler` is `SIG_DFL`, `SIG_IGN`, or a function that takes the arguments that `flags` say and may run at any moment.
pub unsafe fn swap_handler(signal: c_int, handler: Option<usize>, flags: c_int) -> Option<usize> {
    // SAFETY: zero is a valid `sigaction`, and the rest is the caller's contract.
    unsafe {
        let [mut new, mut old]: [libc::sigaction; 2] = std::mem::zeroed();
        (new.sa_sigaction, new.sa_flags) = (handler.unwrap_or(DEFAULT), flags | libc::SA_RESTART);
        let new = if handler.is_some() { &raw const new } else { std::ptr::null() };
        (libc::sigaction(signal, new, &mut old) == 0).then_some(old.sa_sigaction)
    }
}

/// For the calling thread, and the threads that it goes on to start.
pub fn unblock(signals: &[c_int]) {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the set is initialised first.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, set.as_ptr(), std::ptr::null_mut());
    }
}

/// Installs the VM's own handlers, where a host has none. Signals queue up until [`start_dispatcher`].
pub fn install() {
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        if !host_signals::is_taken(signal) {
            // SAFETY: the handler does nothing.
            unsafe { swap_handler(signal, Some(disregard as *const () as usize), 0) };
        }
    }
    let Ok(pipe) = std::io::pipe() else { return };
    // Even under `-Xrs` a program may handle signals of its own, so the pipe comes first.
    if PIPE.set(pipe).is_err() || library().settings.reduces_signals {
        return;
    }
    if !host_signals::is_taken(libc::SIGQUIT) {
        // SAFETY: the handler only counts, and writes to the pipe.
        unsafe { swap_handler(libc::SIGQUIT, Some(forward as *const () as usize), 0) };
    }
    // The mask is the parent's, which may be a server that takes its own signals with `sigwait`. A host may be one itself.
    if !host_signals::has_host() {
        unblock(&[&ENDING[..], &[libc::SIGQUIT]].concat());
    }
}

/// Returns to the host the signals that reach Java, once no Java code can run. `SIGPIPE` stays harmless, since a daemon
/// may be in the middle of a write. The handler of faults stays too, since it passes them on.
pub fn restore_host_handlers() {
    for signal in 1..=LAST as c_int {
        // SAFETY: no handler is set.
        if unsafe { swap_handler(signal, None, 0) } == Some(forward as *const () as usize) {
            host_signals::restore(signal);
        }
    }
}

/// The dispatcher becomes a Java thread at the first signal, which most programs never get.
pub fn start_dispatcher() {
    let Some((pipe, _)) = PIPE.get() else { return };
    let dispatch = move || {
        let mut attached = None;
        let mut signal = [0];
        while (&*pipe).read_exact(&mut signal).is_ok() {
            if attached.is_none() {
                let group = |thread: &Thread| thread.handle_of(threads::system_group().get(thread));
                attached = threads::attach(Some("Signal Dispatcher"), group, true);
            }
            // Reset even if nothing can be delivered, or the handler would never write this number again.
            let count = PENDING[usize::from(signal[0])].swap(0, SeqCst);
            let Some(carrier) = attached else {
                complain!("brolga: warning: no memory to dispatch signal {}", signal[0]);
                continue;
            };
            for _ in 0..count {
                carrier.inside(|thread| thread.scope(|thread| deliver(thread, signal[0].into())));
            }
        }
    };
    if let Err(error) = os_thread::spawn_for_java(vm().options.stack_size, dispatch) {
        complain!("brolga: warning: signals will not be handled: {error}");
    }
}

fn deliver(thread: &mut Thread, signal: c_int) {
    if signal == libc::SIGQUIT {
        let dump = diagnostics::thread_dump(thread);
        thread.outside(|| brolga_runtime::console::display(dump.as_bytes()));
    } else if let Err(thrown) =
        execution::call_static(thread, "jdk/internal/misc/Signal", "dispatch", "(I)V", &[signal.into()])
    {
        complain!("brolga: warning: {} while dispatching signal {signal}", thread.take_exception(thrown).class());
    }
}

pub fn name(signal: c_int) -> &'static str {
    NAMES.split(' ').nth(signal as usize - 1).unwrap_or_default()
}

/// `Signal.findSignal0`.
pub fn number(name: String) -> i32 {
    NAMES.split(' ').zip(1..).chain(ALIASES).find(|known| known.0 == name).map_or(-1, |known| known.1)
}

/// `Signal.handle0`: the previous disposition, or -1 if the signal is not the program's to handle.
pub fn handle(signal: i32, disposition: i64) -> i64 {
    let ends_process = ENDING.contains(&signal);
    if faults::SIGNALS.contains(&signal)
        || signal == libc::SIGQUIT
        || (ends_process && library().settings.reduces_signals)
    {
        return -1;
    }
    // The library asks for these as it boots, but a host that handles one has its own way to end.
    if ends_process && Stage::current() == Stage::Starting && host_signals::is_taken(signal) {
        return -1;
    }
    // A parent such as `nohup` has asked for these to be ignored.
    // SAFETY: no handler is set.
    if ends_process && unsafe { swap_handler(signal, None, 0) } == Some(IGNORED) {
        return IGNORED as i64;
    }
    let forward = forward as *const () as usize;
    let handler = if disposition as usize == DISPATCHED { forward } else { disposition as usize };
    // SAFETY: the library passes only those dispositions, or what an earlier call has returned.
    match unsafe { swap_handler(signal, Some(handler), 0) } {
        None => -1,
        Some(old) if old == forward => DISPATCHED as i64,
        Some(old) => old as i64,
    }
}

/// `Signal.raise0`.
pub fn raise(signal: i32) {
    // SAFETY: `raise` has no preconditions.
    unsafe { libc::raise(signal) };
}
