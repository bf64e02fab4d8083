//! Throws, inspects and clears the pending exception.

use std::ffi::{CStr, c_char};
use std::fmt;
use std::io::Write;

use brolga_classfile::Utf8;
use brolga_runtime::heap::string;
use brolga_runtime::{Class, Object, Thread, Throws, complain, errors, execution};

use super::entry::{Outcome, Status, inside};
use super::references::Jobject;

pub fn throw(thread: &Thread, exception: Object) -> Status {
    thread.throw_object(exception);
    Status
}

pub fn throw_new(thread: &Thread, class: &'static Class, message: Option<Utf8<'static>>) -> Throws<Status> {
    let message = message.map(|text| string::from_utf8(thread, text)).transpose()?;
    thread.throw_object(errors::new_throwable(thread, class, message, None)?);
    Ok(Status)
}

/// Needs no transition: the collector may move the exception, but never clears it.
pub extern "C" fn check(thread: &Thread) -> bool {
    thread.pending_exception().is_some()
}

pub extern "C" fn occurred(thread: &Thread) -> Jobject {
    if check(thread) { inside(thread, || thread.pending_exception().into_c(thread)) } else { Jobject::NULL }
}

pub extern "C" fn clear(thread: &Thread) {
    inside(thread, || thread.clear_exception());
}

pub extern "C" fn describe(thread: &Thread) {
    let print = || {
        let exception = thread.handle_of(thread.clear_exception())?;
        let _ = write!(
            std::io::stderr(),
            "Exception in thread \"{}\" ",
            thread.object.get().map(crate::threads::name_of).unwrap_or_default()
        );
        execution::call_virtual(thread, exception, "printStackTrace", "()V", &[]).ok()
    };
    inside(thread, || thread.scope(print).is_none().then(|| thread.clear_exception()));
}

/// # Safety
/// `message` is a C string.
pub unsafe extern "C" fn fatal_error(thread: &Thread, message: *const c_char) -> ! {
    // SAFETY: the caller's contract.
    fatal(thread, format_args!("{}", unsafe { CStr::from_ptr(message) }.to_string_lossy()))
}

/// Stops the VM for a fault of the C code's.
#[cold]
pub(super) fn fatal(thread: &Thread, message: fmt::Arguments) -> ! {
    complain!("FATAL ERROR in native method: {message}");
    inside(thread, || thread.java_frames().for_each(|frame| complain!("\tat {}", frame.method)));
    brolga_runtime::host::abort()
}
