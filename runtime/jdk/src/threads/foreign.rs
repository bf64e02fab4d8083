//! Threads of C code's own that make an upcall. Each becomes a daemon Java thread, and stays one until it ends.

use std::ffi::c_void;
use std::sync::LazyLock;

use brolga_runtime::Carrier;

/// A key's destructor runs when its thread ends, but unlike that of a `thread_local!` not when the thread calls `exit`.
static ATTACHED: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: the key can be written.
    (unsafe { libc::pthread_key_create(&mut key, Some(detach)) } == 0).then_some(key)
});

/// Leaves the calling thread outside the VM. `None` if there is no room for it.
pub fn attach() -> Option<&'static Carrier> {
    let key = (*ATTACHED)?;
    let thread = super::attach(None, |_| None, true)?;
    // SAFETY: the key exists. Any value but null has its destructor run.
    unsafe { libc::pthread_setspecific(key, thread.address() as *const c_void) };
    Some(thread)
}

extern "C" fn detach(_: *mut c_void) {
    // C code may have detached the thread through JNI.
    crate::jni::detach_current_thread();
}
