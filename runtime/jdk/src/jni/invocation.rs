//! The invocation interface: the `JavaVM` through which C code's own threads attach, and how C code finds it.

use std::ffi::CStr;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use brolga_classfile::Utf8;
use brolga_runtime::{Carrier, Thread};
use jni_sys::{JNI_EDETACHED, JNI_ERR, JNI_EVERSION, JNI_OK, JNI_VERSION_1_1, JNI_VERSION_1_2, JavaVMAttachArgs};

use super::entry::Buffer;
use super::references::Jobject;
use super::{has_options, is_supported_version};
use crate::embedding::{self, Stage};
use crate::release::release;
use crate::threads;

/// The address of the thread for which the VM has ended, [`EVERY_THREAD`], or zero.
static ENDED_FOR: AtomicUsize = AtomicUsize::new(0);
const EVERY_THREAD: usize = usize::MAX;

/// Comes before the libraries' destructors, which run on `thread` while the world is stopped for good. They are told
/// that there is no VM, since using it would wait for ever. As on HotSpot, the other threads are told so too, unless
/// Java code is ending the process under them.
pub fn end(thread: &Thread) {
    let is_called_from_java = thread.java_frames().next().is_some();
    ENDED_FOR.store(if is_called_from_java { thread.address() } else { EVERY_THREAD }, Relaxed);
}

fn has_ended() -> bool {
    let ended_for = ENDED_FOR.load(Relaxed);
    ended_for == EVERY_THREAD || Carrier::current().is_some_and(|thread| thread.address() == ended_for)
}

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

#[unsafe(no_mangle)]
extern "C" fn JNI_GetCreatedJavaVMs(vms: Buffer<usize>, capacity: i32, count: Buffer<i32>) -> i32 {
    let exists = matches!(Stage::current(), Stage::Launched | Stage::Running | Stage::Ending) && !has_ended();
    if exists && capacity > 0 {
        vms.write(&[java_vm()]);
    }
    count.write(&[exists.into()]);
    JNI_OK
}

/// The version is the first field of the options. One that is too old is replaced with the oldest that would do.
#[unsafe(no_mangle)]
extern "C" fn JNI_GetDefaultJavaVMInitArgs(version: &mut i32) -> i32 {
    let status = if embedding::jdk().is_ok_and(|jdk| has_options(jdk.release, *version)) { JNI_OK } else { JNI_ERR };
    if *version == JNI_VERSION_1_1 {
        *version = JNI_VERSION_1_2;
    }
    status
}

extern "C" fn destroy(_vm: usize) -> i32 {
    embedding::destroy()
}

extern "C" fn get_env(_vm: usize, env: Buffer<usize>, version: i32) -> i32 {
    let (status, address) = match Carrier::current().filter(|_| !has_ended()) {
        None => (JNI_EDETACHED, 0),
        Some(thread) if is_supported_version(version) => (JNI_OK, thread.address()),
        Some(_) => (JNI_EVERSION, 0),
    };
    env.write(&[address]);
    status
}

extern "C" fn attach<const IS_DAEMON: bool>(_vm: usize, env: Buffer<usize>, options: Option<&JavaVMAttachArgs>) -> i32 {
    if has_ended() {
        return JNI_ERR;
    }
    let thread = Carrier::current().or_else(|| {
        let options = options.filter(|options| has_options(release(), options.version));
        let name = options.map(|options| options.name).filter(|name| !name.is_null());
        // SAFETY: JNI's contract.
        let name = name.map(|name| Utf8(unsafe { CStr::from_ptr(name) }.to_bytes()).to_string());
        let group = |thread: &Thread| thread.handle_of(Jobject(options?.group as u64).get(thread));
        threads::attach(name.as_deref(), group, IS_DAEMON)
    });
    env.write(&[thread.map_or(0, Carrier::address)]);
    if thread.is_some() { JNI_OK } else { JNI_ERR }
}

extern "C" fn detach(_vm: usize) -> i32 {
    detach_current_thread()
}

/// Ends the calling thread as a Java thread, unless it has Java frames. Returns JNI's status.
pub fn detach_current_thread() -> i32 {
    if has_ended() {
        return JNI_ERR;
    }
    let Some(carrier) = Carrier::current() else { return JNI_OK };
    if carrier.inside(|thread| thread.java_frames().next().is_some()) {
        return JNI_ERR;
    }
    // SAFETY: this is the calling thread, it has no frames, and JNI forbids any later use of its `JNIEnv`.
    unsafe { threads::detach(carrier.stay_inside()) };
    JNI_OK
}
