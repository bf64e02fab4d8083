//! What differs between the supported releases of the JDK.
//!
//! Two kinds of difference need nothing here: a native whose name or signature changed is listed under each, and a
//! field that only some releases have is an `optional_field!`.

use brolga_runtime::{Class, Field, Handle, Object, Reference, Thread, Throws, Value, execution};

use crate::fields::{field, optional_field, required};
use crate::library::library;

pub fn release() -> u16 {
    library().jdk.release
}

pub fn jni_version() -> i32 {
    jni_version_of(release())
}

/// The newest version of JNI that a release defines.
pub fn jni_version_of(release: u16) -> i32 {
    match release {
        ..21 => jni_sys::JNI_VERSION_10,
        21..24 => jni_sys::JNI_VERSION_21,
        _ => jni_sys::JNI_VERSION_24,
    }
}

/// The module and class that compile and run a source file.
pub fn source_launcher() -> &'static str {
    match release() {
        ..22 => "jdk.compiler/com.sun.tools.javac.launcher.Main",
        _ => "jdk.compiler/com.sun.tools.javac.launcher.SourceLauncher",
    }
}

/// Whether the `main` that the launcher's helper has just validated is static, and whether it takes arguments.
pub fn main_form(thread: &Thread, helper: &'static Class) -> (bool, bool) {
    let read = |name| required("sun/launcher/LauncherHelper", name);
    match release() {
        ..21 => (true, true),
        21 => {
            let form: i32 = helper.mirror(thread).get(read("mainType"));
            (form & 2 == 0, form & 1 == 0)
        }
        _ => (
            helper.mirror(thread).get::<u8>(read("isStaticMain")) != 0,
            helper.mirror(thread).get::<u8>(read("noArgMain")) == 0,
        ),
    }
}

/// Where a mirror keeps its protection domain: the library has had a field for it since JDK 25.
pub fn protection_domain_field() -> &'static Field {
    optional_field!("java/lang/Class", "protectionDomain")
        .unwrap_or_else(|| field!("java/lang/Class", "vm_protection_domain"))
}

/// A platform thread's own fields. JDK 21 moved them from `Thread` into a holder, which the constructor makes.
pub struct ThreadFields {
    holder: Option<&'static Field>,
    pub status: &'static Field,
    pub daemon: &'static Field,
    pub priority: &'static Field,
    pub stack_size: &'static Field,
}

impl ThreadFields {
    pub fn get() -> &'static ThreadFields {
        static FIELDS: std::sync::OnceLock<ThreadFields> = std::sync::OnceLock::new();
        FIELDS.get_or_init(|| {
            let [status, daemon, priority, stack_size] =
                ["threadStatus", "daemon", "priority", "stackSize"].map(|name| required(Self::class(), name));
            ThreadFields { holder: optional_field!("java/lang/Thread", "holder"), status, daemon, priority, stack_size }
        })
    }

    /// The class that declares them, which must be loaded before [`Self::get`].
    pub fn class() -> &'static str {
        if release() < 21 { "java/lang/Thread" } else { "java/lang/Thread$FieldHolder" }
    }

    /// The object that has the fields.
    pub fn of<'t>(&self, object: Object<'t>) -> Option<Object<'t>> {
        self.holder.map_or(Some(object), |holder| object.get_reference(holder))
    }
}

/// Tells a group about a thread that the VM has made. Since JDK 21 groups keep no list.
pub fn add_to_group(thread: &mut Thread, group: Handle, member: Handle) -> Throws<()> {
    if release() < 21 {
        execution::call_virtual(thread, group, "add", "(Ljava/lang/Thread;)V", &[member.into()])?;
    }
    Ok(())
}

/// Before JDK 21 the first phase of booting adds the main thread to its group, so it must not be there yet.
pub fn leave_group_before_first_phase(thread: &mut Thread) -> Throws<()> {
    if release() < 21 {
        let main = thread.handle(thread.object.get(thread).expect("the main thread has been made"));
        let group = thread
            .handle(main.object(thread).get_reference(field!("java/lang/Thread", "group")).expect("a live thread"));
        execution::call_virtual(thread, group, "threadStartFailed", "(Ljava/lang/Thread;)V", &[main.into()])?;
    }
    Ok(())
}

/// Whether `Method.invoke` and `Constructor.newInstance` call method handles.
pub fn reflects_through_method_handles() -> bool {
    release() >= 21
}

/// The static field in which `java.io.File` keeps its file system.
pub fn file_system_field() -> &'static str {
    if release() < 21 { "fs" } else { "FS" }
}

/// Asks a class's loader for the address of a symbol in the libraries that it has loaded; zero if there is none.
pub fn find_native(thread: &mut Thread, class: &'static Class, symbol: Handle, method_name: Handle) -> Throws<Value> {
    let loader = thread.handle_of(class.loader.object(thread)).into();
    let (descriptor, arguments): (_, &[Value]) = match release() {
        ..24 => ("(Ljava/lang/ClassLoader;Ljava/lang/String;)J", &[loader, symbol.into()]),
        _ => (
            "(Ljava/lang/ClassLoader;Ljava/lang/Class;Ljava/lang/String;Ljava/lang/String;)J",
            &[loader, thread.handle(class.mirror(thread)).into(), symbol.into(), method_name.into()],
        ),
    };
    execution::call_static(thread, "java/lang/ClassLoader", "findNative", descriptor, arguments)
}

/// Whether `StackWalker`'s natives take a buffer's size and return a count of frames, as since JDK 22. Before, they
/// took a count and returned the index after the last frame.
pub fn stack_walker_counts_frames() -> bool {
    release() >= 22
}
