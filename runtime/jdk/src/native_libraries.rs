//! Shared libraries, and the linking of native methods to their functions.
//!
//! The class library keeps track of which loader has loaded which library. The VM itself opens only `libjava`, which
//! the class library needs before it can do that.

use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::LazyLock;

use brolga_runtime::heap::string;
use brolga_runtime::thread::single_thread;
use brolga_runtime::vm::fatal;
use brolga_runtime::{Method, Thread, Throws, Value, errors, memory};

use crate::library::library;
use crate::{late_exports, mangling, release};

static LIBJAVA: LazyLock<usize> = LazyLock::new(|| open_own("libjava.so") as usize);

/// Opens one of the JDK's libraries that it cannot run without.
pub fn open_own(name: &str) -> *mut c_void {
    try_open_own(name).unwrap_or_else(|error| fatal(error))
}

pub fn try_open_own(name: &str) -> Result<*mut c_void, String> {
    let path = CString::new(library().jdk.libraries().join(name).into_os_string().into_vec());
    // SAFETY: the JDK is trusted.
    unsafe { open(&path.unwrap_or_default()) }
}

/// Room for a `fenv_t`, which takes 32 bytes on x86-64 and 8 on AArch64.
type FloatEnvironment = [u64; 4];

unsafe extern "C" {
    fn fegetenv(environment: &mut FloatEnvironment) -> c_int;
    fn fesetenv(environment: &FloatEnvironment) -> c_int;
}

/// Enough to map any of the JDK's libraries.
const LIBRARY_BYTES: usize = 4 << 20;

/// Opens a library, or says why not. What its initialisers do to floating-point arithmetic is undone: one that was
/// linked with `-ffast-math` turns subnormal numbers off.
///
/// # Safety
/// The library's initialisers run, so it must be trusted as any native code is.
pub unsafe fn open(path: &CStr) -> Result<*mut c_void, String> {
    if !Path::new(OsStr::from_bytes(path.to_bytes())).starts_with(library().jdk.libraries()) {
        single_thread::forbid();
    }
    // SAFETY: the caller's contract. After a failure, `dlerror` has a message for this thread.
    let open = || unsafe {
        let mut environment = FloatEnvironment::default();
        fegetenv(&mut environment);
        let handle = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        fesetenv(&environment);
        if handle.is_null() { Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()) } else { Ok(handle) }
    };
    // Each attempt names one missing symbol. The same error twice means that defining it has not helped.
    let mut last_error = String::new();
    loop {
        // The JDK loads its own libraries when it first needs them, and a class that has failed to do so stays unusable.
        let error = match memory::lend_for(LIBRARY_BYTES, open) {
            Ok(handle) => return Ok(handle),
            Err(error) => error,
        };
        if error == last_error {
            return Err(error);
        }
        let Some(symbol) = late_exports::missing_in(&error) else { return Err(error) };
        if !late_exports::define(symbol) {
            return Err(error);
        }
        last_error = error;
    }
}

/// The address of the JNI function of a native method.
pub fn link(thread: &mut Thread, method: &'static Method) -> Throws<usize> {
    let class = method.class();
    if class.loader.is_boot() && method.name == "map0" {
        // It maps a file, which other processes may share.
        single_thread::forbid();
    }
    let symbols = mangling::symbols(class.name, method.name, method.descriptor);
    if class.loader.is_boot()
        && let Some(address) = symbols.iter().find_map(|symbol| thread.outside(|| in_libjava(symbol)))
    {
        return Ok(address);
    }
    for symbol in &symbols {
        let (symbol, name) = (string::new(thread, symbol)?, string::from_utf8(thread, method.name)?);
        let found = release::find_native(thread, class, symbol, name)?;
        if let Value::Long(address @ 1..) = found {
            return Ok(address as usize);
        }
    }
    Err(thread.throw(errors::UNSATISFIED_LINK, format_args!("'{}'", method.signature())))
}

pub fn in_libjava(symbol: &str) -> Option<usize> {
    let symbol = CString::new(symbol).ok()?;
    // SAFETY: the library stays open.
    let address = unsafe { libc::dlsym(*LIBJAVA as *mut c_void, symbol.as_ptr()) };
    (!address.is_null()).then_some(address as usize)
}
