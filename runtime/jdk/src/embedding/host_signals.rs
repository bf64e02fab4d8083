//! What the host did with each signal before it created the VM. Without a host, it did nothing with any.
//!
//! The VM must have the first look at a fault, since compiled code's tests for null are faults. It passes any other on
//! to the host's handler, which is run as the kernel would have run it.

use std::ffi::c_int;
use std::mem::transmute;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::signals;

/// By the signals' numbers.
static ACTIONS: OnceLock<[libc::sigaction; signals::LAST + 1]> = OnceLock::new();
/// A bit for each signal whose handler was to run only once, and has.
static SPENT: AtomicU64 = AtomicU64::new(0);

/// Comes before the VM installs any handler.
pub fn remember() {
    ACTIONS.get_or_init(|| {
        // SAFETY: zero is the default action, which stands for a signal that cannot be asked about. No action is set.
        std::array::from_fn(|signal| unsafe {
            let mut action = std::mem::zeroed();
            libc::sigaction(signal as c_int, std::ptr::null(), &mut action);
            action
        })
    });
}

pub fn has_host() -> bool {
    ACTIONS.get().is_some()
}

fn action(signal: c_int) -> Option<&'static libc::sigaction> {
    ACTIONS.get()?.get(signal as usize)
}

/// Whether the host handles the signal, or ignores it.
pub fn is_taken(signal: c_int) -> bool {
    action(signal).is_some_and(|action| action.sa_sigaction != libc::SIG_DFL)
}

pub fn restore(signal: c_int) {
    if let Some(action) = action(signal) {
        // SAFETY: the host has installed this action itself.
        unsafe { libc::sigaction(signal, action, std::ptr::null_mut()) };
    }
}

/// Runs the host's handler for a fault, from the VM's. False if there is none. The handler may jump out of both.
pub fn pass_on(signal: c_int, information: &libc::siginfo_t, context: &mut libc::ucontext_t) -> bool {
    type Handler = extern "C" fn(c_int, &libc::siginfo_t, &mut libc::ucontext_t);
    let Some(action) = action(signal) else { return false };
    if matches!(action.sa_sigaction, libc::SIG_DFL | libc::SIG_IGN) {
        return false;
    }
    // Such a handler returns, and counts on the repeated fault to end the process.
    if action.sa_flags & libc::SA_RESETHAND != 0 && SPENT.fetch_or(1 << signal, Relaxed) & 1 << signal != 0 {
        return false;
    }
    if action.sa_flags & libc::SA_NODEFER != 0 {
        signals::unblock(&[signal]);
    }
    // SAFETY: the kernel restores the mask when the VM's handler returns. A handler without `SA_SIGINFO` ignores the
    // registers of the other two arguments.
    unsafe {
        libc::pthread_sigmask(libc::SIG_BLOCK, &action.sa_mask, std::ptr::null_mut());
        transmute::<usize, Handler>(action.sa_sigaction)(signal, information, context);
    }
    true
}
