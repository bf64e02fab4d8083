//! The loaded classes, as the program's author knows them: by their names in Java, and apart from the JDK's.

use brolga_classfile::{Access, descriptor};
use brolga_runtime::method_area::MethodFlags;
use brolga_runtime::{Class, Loader, Method};

/// The caller is inside the VM.
pub fn loaded_classes() -> impl Iterator<Item = &'static Class> {
    Loader::all().flat_map(Loader::classes)
}

/// Whether the method only passes on a call to a lambda's body, or to a method handle's target.
pub fn is_adapter(method: &Method) -> bool {
    let class = method.class();
    method.flags.contains(MethodFlags::HIDDEN) && (class.loader.is_boot() || class.access.contains(Access::SYNTHETIC))
}

/// Some of the JDK's modules, such as the compiler's, belong to the application's loader.
pub fn is_jdk_class(class: &Class) -> bool {
    let module = || if class.mirror_root.is_null() { None } else { class.module_name() };
    class.loader.is_boot() || module().is_some_and(|name| name.starts_with("java.") || name.starts_with("jdk."))
}

pub fn java_name(class: &Class) -> String {
    if class.is_array() { descriptor::java_name(class.name) } else { class.to_string() }
}

/// The descriptor of an array is left as it is.
pub fn without_package(class: &str) -> &str {
    class.rsplit('.').next().filter(|_| !class.starts_with('[')).unwrap_or(class)
}
