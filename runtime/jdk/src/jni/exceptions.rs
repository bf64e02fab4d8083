//! Throws, inspects and clears the pending exception.

use std::ffi::{CStr, c_char};
use std::fmt;
use std::io::Write;

use brolga_classfile::Utf8;
use brolga_runtime::heap::string;
use brolga_runtime::{Carrier, Class, Object, Thread, Throws, complain, errors, execution};

use super::entry::{Outcome, Status, inside};
use super::references::Jobject;

pub fn throw(thread: &Thread, exception: Object) -> Status {
    thread.throw_object(exception);
    Status
}

pub fn throw_new(thread: &mut Thread, class: &'static Class, message: Option<Utf8<'static>>) -> Throws<Status> {
    let message = message.map(|text| string::from_utf8(thread, text)).transpose()?;
    let exception = errors::new_throwable(thread, class, message, None)?;
    thread.throw_object(exception);
    Ok(Status)
}

/// Needs no transition.
pub extern "C" fn check(carrier: &Carrier) -> bool {
    carrier.has_exception()
}

pub extern "C" fn occurred(carrier: &Carrier) -> Jobject {
    if check(carrier) { inside(carrier, |thread| thread.pending_exception().into_c(thread)) } else { Jobject::NULL }
}

pub extern "C" fn clear(carrier: &Carrier) {
    inside(carrier, |thread| _ = thread.clear_exception());
}

pub extern "C" fn describe(carrier: &Carrier) {
    let print = |thread: &mut Thread| {
        let Some(exception) = thread.handle_of(thread.clear_exception()) else { return Ok(()) };
        let _ = write!(
            std::io::stderr(),
            "Exception in thread \"{}\" ",
            thread.object.get(thread).map(crate::threads::name_of).unwrap_or_default()
        );
        execution::call_virtual(thread, exception, "printStackTrace", "()V", &[]).map(drop)
    };
    inside(carrier, |thread| {
        if thread.scope(print).is_err() {
            thread.clear_exception();
        }
    });
}

/// # Safety
/// `message` is a C string.
pub unsafe extern "C" fn fatal_error(carrier: &Carrier, message: *const c_char) -> ! {
    // SAFETY: the caller's contract.
    fatal(carrier, format_args!("{}", unsafe { CStr::from_ptr(message) }.to_string_lossy()))
}

/// Stops the VM for a fault of the C code's.
#[cold]
pub(super) fn fatal(carrier: &Carrier, message: fmt::Arguments) -> ! {
    complain!("FATAL ERROR in native method: {message}");
    inside(carrier, |thread| {
        for frame in thread.java_frames() {
            complain!("\tat {}", frame.method);
        }
    });
    brolga_runtime::host::abort()
}
