//! The options `vfprintf`, `exit` and `abort`, whose values are functions of the host's.

use std::ffi::{c_char, c_int, c_void};
use std::mem::transmute;

use brolga_runtime::host::Hooks;
use parking_lot::Mutex;

use crate::Stream;
use crate::arch::VaList;

type Vfprintf = unsafe extern "C" fn(*mut libc::FILE, *const c_char, &mut VaList) -> c_int;

static VFPRINTF: Mutex<Option<Vfprintf>> = Mutex::new(None);

pub fn vfprintf_hook() -> Option<Vfprintf> {
    *VFPRINTF.lock()
}

/// Forgets those of an earlier attempt.
pub fn clear() {
    *VFPRINTF.lock() = None;
    Hooks::NONE.install();
}

/// Installs the hook that an option names. False if it names none.
///
/// # Safety
/// With such an option, `function` is null or has the signature that JNI's specification gives it.
pub unsafe fn take(option: &[u8], function: *mut c_void) -> bool {
    let mut hooks = Hooks::current();
    // SAFETY: the caller's contract.
    unsafe {
        match option {
            b"exit" => hooks.exit = transmute::<*mut c_void, Option<extern "C" fn(i32)>>(function),
            b"abort" => hooks.abort = transmute::<*mut c_void, Option<extern "C" fn()>>(function),
            b"vfprintf" => {
                *VFPRINTF.lock() = transmute::<*mut c_void, Option<Vfprintf>>(function);
                hooks.print = if function.is_null() { None } else { Some(print) };
            }
            _ => return false,
        }
    }
    hooks.install();
    true
}

/// Goes by way of `jio_fprintf`, which makes the `va_list` that the hook takes.
fn print(stream: Stream, text: &[u8]) {
    type Fprintf = unsafe extern "C" fn(*mut libc::FILE, *const c_char, ...) -> c_int;
    unsafe extern "C" {
        #[link_name = "stdout"]
        static mut OUTPUT: *mut libc::FILE;
        #[link_name = "stderr"]
        static mut ERRORS: *mut libc::FILE;
    }
    if text.is_empty() {
        return;
    }
    // SAFETY: that is the function's C signature, and the format reads no more than the text.
    unsafe {
        let fprintf = transmute::<unsafe extern "C" fn(), Fprintf>(crate::exports::jio_fprintf);
        let file = if stream == Stream::Error { ERRORS } else { OUTPUT };
        fprintf(file, c"%.*s".as_ptr(), c_int::try_from(text.len()).unwrap_or(c_int::MAX), text.as_ptr());
    }
}
