//! Finds and defines classes.

use std::ffi::c_char;

use brolga_classfile::Utf8;
use brolga_runtime::linking::{self, Definition};
use brolga_runtime::{Carrier, Class, Handle, Loader, Reference, Thread, Throws, errors, execution};

use super::entry::{self, Argument, Buffer};
use super::references::Jobject;

/// The loader of the native method that is running. In `JNI_OnLoad` it is that of the class that is loading the
/// library. In `JNI_OnUnload`, and on a thread with no Java frames, it is the system class loader.
fn context_loader(thread: &mut Thread) -> Throws<&'static Loader> {
    const LIBRARIES: &str = "jdk/internal/loader/NativeLibraries";
    let context = match thread.java_frames().next().map(|frame| frame.method.class()) {
        Some(class) if class.is(LIBRARIES) => {
            let loading = execution::call_static(thread, LIBRARIES, "getFromClass", "()Ljava/lang/Class;", &[])?;
            loading.reference().map(Handle::mirrored)
        }
        running => running,
    };
    if let Some(class) = context {
        return Ok(class.loader);
    }
    let (name, descriptor) = ("getSystemClassLoader", "()Ljava/lang/ClassLoader;");
    Ok(Loader::of(execution::call_static(thread, "java/lang/ClassLoader", name, descriptor, &[])?.reference()))
}

pub fn find(thread: &mut Thread, name: Option<Utf8<'static>>) -> Throws<&'static Class> {
    let name = name.ok_or_else(|| thread.throw(errors::NO_CLASS_DEF_FOUND, "No class name given"))?;
    // HotSpot also takes a class's descriptor, and libraries rely on it.
    let name = if let [b'L', inner @ .., b';'] = name.0 { Utf8(inner) } else { name };
    let loader = context_loader(thread)?;
    let class = linking::load_class(thread, loader, name)?;
    linking::initialize(thread, class)?;
    Ok(class)
}

/// A launcher finds its helper with this. A class that is missing is null, with no exception.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindClassFromBootLoader(carrier: &Carrier, name: *const c_char) -> Jobject {
    entry::run(carrier, |thread| {
        // SAFETY: the name is null or a C string, as for `FindClass`.
        let Some(name) = (unsafe { Utf8::from_c(thread, name) }) else { return Ok(None) };
        linking::find_class(thread, Loader::boot(), name)
    })
}

pub fn define(
    thread: &mut Thread,
    name: Option<Utf8<'static>>,
    loader: Option<Handle>,
    bytes: Buffer<u8>,
    length: i32,
) -> Throws<&'static Class> {
    let bytes = bytes.items(length.max(0) as usize);
    linking::define_class(thread, &Definition { name, ..Definition::new(Loader::of(loader), bytes) })
}
