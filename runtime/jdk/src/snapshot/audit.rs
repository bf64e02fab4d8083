//! Checks that the builder has learned nothing about its process that a snapshot would carry into another.
//!
//! Java code sees the world only through native methods and system properties. So each native method that has run must
//! be a known one, and each property that was read is noted: a run that defines one of those boots by itself.
//!
//! A native method is bound at its first call, so the bound ones are those that have run. The methods that read a
//! property are given a watcher, which notes the name.

use std::collections::BTreeSet;

use brolga_runtime::execution::{self, watchers};
use brolga_runtime::heap::string;
use brolga_runtime::snapshot::{Snapshot, all_methods};
use brolga_runtime::{Method, Object, Reference, Thread, Throws, linking};
use parking_lot::Mutex;

/// Native methods whose effects stay within the method area and the heap. No names stand for all of the class's.
const PURE: &[(&str, &[&str])] = &[
    ("java/lang/Class", &[]),
    ("java/lang/ClassLoader", &[]),
    ("java/lang/Double", &[]),
    ("java/lang/Float", &[]),
    ("java/lang/Module", &[]),
    ("java/lang/Object", &[]),
    ("java/lang/String", &[]),
    ("java/lang/StringUTF16", &[]),
    ("java/lang/System", &["registerNatives", "arraycopy", "identityHashCode"]),
    ("java/lang/Thread", &["registerNatives", "currentThread", "currentCarrierThread", "holdsLock"]),
    ("java/lang/Throwable", &[]),
    ("java/lang/invoke/LambdaProxyClassArchive", &[]),
    ("java/lang/invoke/MethodHandleNatives", &[]),
    ("java/lang/ref/Finalizer", &["isFinalizationEnabled"]),
    ("java/lang/ref/PhantomReference", &[]),
    ("java/lang/ref/Reference", &[]),
    ("java/lang/reflect/Array", &[]),
    ("java/security/AccessController", &[]),
    ("jdk/internal/misc/CDS", &[]),
    ("jdk/internal/misc/PreviewFeatures", &[]),
    ("jdk/internal/misc/ScopedMemoryAccess", &["registerNatives"]),
    ("jdk/internal/misc/Unsafe", &[]),
    ("jdk/internal/reflect/ConstantPool", &[]),
    ("jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor", &[]),
    ("jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor", &[]),
    ("jdk/internal/reflect/NativeMethodAccessorImpl", &[]),
    ("jdk/internal/reflect/NativeConstructorAccessorImpl", &[]),
    ("jdk/internal/reflect/Reflection", &[]),
    ("jdk/internal/vm/ContinuationSupport", &[]),
];

/// The exceptions to the above.
const IMPURE: [&str; 4] = ["allocateMemory0", "reallocateMemory0", "getLoadAverage0", "park"];

/// Native methods that booting calls, whose effects are in the snapshot's key or are [renewed](super::surroundings).
const RENEWED: &[(&str, &[&str])] = &[
    ("java/io/FileDescriptor", &["initIDs", "getHandle", "getAppend"]),
    ("java/io/FileInputStream", &["initIDs"]),
    ("java/io/FileOutputStream", &["initIDs"]),
    ("java/io/UnixFileSystem", &["initIDs", "canonicalize0", "getBooleanAttributes0"]),
    ("java/lang/Runtime", &["availableProcessors", "maxMemory"]),
    ("java/lang/System", &["setIn0", "setOut0", "setErr0", "nanoTime"]),
    ("java/lang/Thread", &["getNextThreadIdOffset", "setPriority0", "start0", "isAlive"]),
    ("jdk/internal/loader/BootLoader", &["setBootLoaderUnnamedModule0"]),
    ("jdk/internal/misc/Signal", &["findSignal0", "handle0"]),
    ("jdk/internal/misc/VM", &["initialize"]),
    ("jdk/internal/util/SystemProps$Raw", &[]),
];

/// The methods whose first parameter names a property.
const READERS: [(&str, &[&str]); 2] = [
    ("java/util/Properties", &["getProperty", "get", "getOrDefault", "containsKey", "remove"]),
    ("jdk/internal/misc/VM", &["getSavedProperty"]),
];

static PROPERTIES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

#[derive(PartialEq)]
pub enum Stage {
    Booting,
    Preparing,
}

/// Checks the native methods that have run since the last check.
pub fn check_natives(stage: Stage) -> Result<(), String> {
    let is_in = |table: &[(&str, &[&str])], method: &Method| {
        let names = table.iter().find(|(class, _)| method.class().name == *class).map(|(_, names)| names);
        names.is_some_and(|names| names.is_empty() || names.iter().any(|&name| method.name == name))
    };
    let mut unknown = Vec::new();
    for method in all_methods().filter(|method| execution::is_bound(method)) {
        // So the next check sees it only if it is called again.
        execution::unbind_native(method);
        let is_pure = is_in(PURE, method) && !IMPURE.iter().any(|&name| method.name == name);
        let is_renewed = stage == Stage::Booting && is_in(RENEWED, method);
        if !is_pure && !is_renewed {
            unknown.push(method.to_string());
        }
    }
    if unknown.is_empty() { Ok(()) } else { Err(format!("it called {}", unknown.join(", "))) }
}

/// Notes the properties that are read from now on.
pub fn watch_properties(thread: &mut Thread) -> Throws<()> {
    for (class, names) in READERS {
        let methods = linking::boot_class(thread, class)?.methods.iter();
        for method in methods.filter(|method| names.iter().any(|&name| method.name == name)) {
            watchers::watch(method, note);
        }
    }
    Ok(())
}

fn note(name: Option<Object>) {
    PROPERTIES.lock().extend(name.filter(|name| name.class().name == "java/lang/String").map(string::text));
}

/// Takes over the properties that an earlier builder read.
pub fn inherit(snapshot: &Snapshot) {
    PROPERTIES.lock().extend(properties_in(snapshot).into_iter().map(str::to_owned));
}

/// What [`properties_in`] reads back.
pub fn notes() -> Vec<u8> {
    PROPERTIES.lock().iter().flat_map(|name| [name, "\n"]).collect::<String>().into_bytes()
}

pub fn properties_in(snapshot: &Snapshot) -> Vec<&str> {
    str::from_utf8(snapshot.notes()).expect("the builder wrote text").lines().collect()
}
