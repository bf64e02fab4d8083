//! The native methods of the class `Foreign`, which stand in for a program's C code and for another process.
//!
//! They are JNI functions in the worker itself, so the fuzzer needs no C compiler. The VM treats them as any others: they
//! run outside it, and reach an array only through a critical section.

use std::ffi::{CStr, c_void};
use std::io;
use std::os::fd::IntoRawFd;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};

use brolga_runtime::Class;
use brolga_runtime::execution::bind_native;

/// A `JNIEnv *`, which leads to the table of functions.
type Env = *const *const usize;
type Jobject = *const c_void;

/// Places in that table.
const GET_PRIMITIVE_ARRAY_CRITICAL: usize = 222;
const RELEASE_PRIMITIVE_ARRAY_CRITICAL: usize = 223;

/// Starts the name of each method of `Foreign` that ends the sole thread's mode for good.
const SHARES: &[u8] = b"shareWith";

/// Whether a program's class files call such a method.
pub fn forbids_sole_thread(classes: &[u8]) -> bool {
    classes.windows(SHARES.len()).any(|window| window == SHARES)
}

/// The options that give `Foreign` a library to load, which is the C library, and a file to map.
pub fn properties() -> io::Result<[String; 2]> {
    // SAFETY: zeros are a valid `Dl_info`, and after a success its name is a string that lasts.
    let library = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(libc::getrusage as *const c_void, &mut info) == 0 {
            return Err(io::Error::other("cannot find the C library"));
        }
        CStr::from_ptr(info.dli_fname).to_string_lossy()
    };
    let file = tempfile::tempfile()?.into_raw_fd();
    Ok([format!("-Dbrolga.fuzz.library={library}"), format!("-Dbrolga.fuzz.file=/proc/self/fd/{file}")])
}

/// Gives the native methods of one of the harness's classes their functions.
pub fn bind_natives(class: &Class) {
    if class.name != "Foreign" {
        return;
    }
    let natives = [
        ("add0", "(JI)V", add as *const ()),
        ("add0", "([II)V", add_to_array as *const ()),
        ("hold0", "([I)V", hold as *const ()),
        ("dekker0", "(JI)I", dekker as *const ()),
    ];
    for (name, descriptor, function) in natives {
        let method = class.declared_method(name.into(), descriptor.into()).expect("the listing declares it");
        // SAFETY: each function has the parameters and the result of its descriptor.
        unsafe { bind_native(method, function as usize) };
    }
}

/// Runs `action` on the elements of an `int[]`, in a critical section.
///
/// # Safety
/// The arguments are those of a JNI function.
unsafe fn with_elements(env: Env, array: Jobject, action: impl FnOnce(*const AtomicI32)) {
    type Get = extern "C" fn(Env, Jobject, *mut bool) -> *const AtomicI32;
    type Release = extern "C" fn(Env, Jobject, *const AtomicI32, i32);
    // SAFETY: the table has functions of these types at these places.
    let (get, release) = unsafe {
        let table = *env;
        (
            *table.add(GET_PRIMITIVE_ARRAY_CRITICAL).cast::<Get>(),
            *table.add(RELEASE_PRIMITIVE_ARRAY_CRITICAL).cast::<Release>(),
        )
    };
    let elements = get(env, array, std::ptr::null_mut());
    action(elements);
    release(env, array, elements, 0);
}

/// # Safety
/// The counter is valid.
unsafe extern "C" fn add(_: Env, _: Jobject, counter: *const AtomicI32, times: i32) {
    for _ in 0..times {
        // SAFETY: the caller's contract.
        unsafe { &*counter }.fetch_add(1, SeqCst);
    }
}

/// # Safety
/// The array has an element.
unsafe extern "C" fn add_to_array(env: Env, class: Jobject, array: Jobject, times: i32) {
    // SAFETY: the caller's contract.
    unsafe { with_elements(env, array, |elements| add(env, class, elements, times)) }
}

/// # Safety
/// The array has two elements.
unsafe extern "C" fn hold(env: Env, _: Jobject, array: Jobject) {
    let wait = |elements: *const AtomicI32| {
        // SAFETY: the caller's contract.
        let [state, may_end] = unsafe { &*elements.cast::<[AtomicI32; 2]>() };
        state.store(1, SeqCst);
        while may_end.load(SeqCst) == 0 {
            std::hint::spin_loop();
        }
        state.store(2, SeqCst);
    };
    // SAFETY: the VM calls this as a JNI function.
    unsafe { with_elements(env, array, wait) }
}

/// # Safety
/// The memory is valid.
unsafe extern "C" fn dekker(_: Env, _: Jobject, lines: *const [[AtomicI32; 16]; 3], tries: i32) -> i32 {
    // SAFETY: the caller's contract.
    let [[other_flag, ..], [own_flag, ..], [counter, ..]] = unsafe { &*lines };
    let mut added = 0;
    for _ in 0..tries {
        own_flag.store(1, SeqCst);
        if other_flag.load(SeqCst) == 0 {
            counter.store(counter.load(Relaxed) + 1, Relaxed);
            added += 1;
        }
        own_flag.store(0, Release);
    }
    added
}
