//! The invocation interface: the `JavaVM` through which C code's own threads attach.

use std::ffi::CStr;
use std::sync::LazyLock;

use brolga_classfile::Utf8;
use brolga_runtime::Thread;
use jni_sys::{JNI_EDETACHED, JNI_ERR, JNI_EVERSION, JNI_OK, JavaVMAttachArgs};

use super::entry::Buffer;
use super::is_supported_version;
use super::references::Jobject;
use crate::threads;

/// The process's `JavaVM *`.
pub fn java_vm() -> usize {
    static FUNCTIONS: LazyLock<[usize; 8]> = LazyLock::new(|| {
        let null = std::ptr::null::<()>();
        [null, null, null, destroy as _, attach::<false> as _, detach as _, get_env as _, attach::<true> as _]
            .map(|function| function as usize)
    });
    static VM: LazyLock<usize> = LazyLock::new(|| FUNCTIONS.as_ptr() as usize);
    &raw const *VM as usize
}

/// The launcher created the VM, and only the launcher ends it.
extern "C" fn destroy(_vm: usize) -> i32 {
    JNI_ERR
}

extern "C" fn get_env(_vm: usize, env: Buffer<usize>, version: i32) -> i32 {
    let (status, address) = match Thread::current() {
        None => (JNI_EDETACHED, 0),
        Some(thread) if is_supported_version(version) => (JNI_OK, thread.address()),
        Some(_) => (JNI_EVERSION, 0),
    };
    env.write(&[address]);
    status
}

extern "C" fn attach<const IS_DAEMON: bool>(_vm: usize, env: Buffer<usize>, options: Option<&JavaVMAttachArgs>) -> i32 {
    let thread = Thread::current().or_else(|| {
        let options = options.filter(|options| is_supported_version(options.version));
        let name = options.map(|options| options.name).filter(|name| !name.is_null());
        // SAFETY: JNI's contract.
        let name = name.map(|name| Utf8(unsafe { CStr::from_ptr(name) }.to_bytes()).to_string());
        let group = || Jobject(options?.group as u64).get();
        threads::attach(name.as_deref(), group, IS_DAEMON).inspect(|thread| thread.leave())
    });
    env.write(&[thread.map_or(0, Thread::address)]);
    thread.map_or(JNI_ERR, |_| JNI_OK)
}

extern "C" fn detach(_vm: usize) -> i32 {
    let Some(thread) = Thread::current() else { return JNI_OK };
    thread.enter();
    if thread.java_frames().next().is_some() {
        thread.leave();
        return JNI_ERR;
    }
    // SAFETY: this is the calling thread, it has no frames, and JNI forbids any later use of its `JNIEnv`.
    unsafe { threads::detach(thread) };
    JNI_OK
}
