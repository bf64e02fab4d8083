//! The system properties that come from the VM. The class library adds those of the platform.

use brolga_runtime::Mode;
use brolga_runtime::vm::vm;

use crate::library::library;
use crate::os_text::escape;

/// Where Debian's and other distributions' JDKs look for native libraries. `{}` is the multiarch triple.
const LIBRARY_PATH: &str =
    "/usr/java/packages/lib:/usr/lib/{}/jni:/lib/{}:/usr/lib/{}:/usr/lib/jni:/usr/lib64:/lib64:/lib:/usr/lib";

/// Names and values, [escaped](crate::os_text). A later one replaces an earlier one.
pub fn all() -> Vec<(String, String)> {
    let (jdk, settings) = (&library().jdk, &library().settings);
    let mut library_path = LIBRARY_PATH.replace("{}", &format!("{}-linux-gnu", std::env::consts::ARCH));
    if let Some(first) = std::env::var_os("LD_LIBRARY_PATH") {
        library_path = format!("{}:{library_path}", escape(first));
    }
    let (mode, compiler) = match vm().options.mode {
        Mode::Interpreted => ("interpreted mode", None),
        Mode::Mixed => ("mixed mode", Some("Brolga JIT")),
        Mode::Compiled => ("compiled mode", Some("Brolga JIT")),
    };
    let (release, libraries) = (jdk.release.to_string(), jdk.libraries());
    let own = [
        ("java.vm.specification.name", "Java Virtual Machine Specification"),
        ("java.vm.specification.vendor", "Oracle Corporation"),
        ("java.vm.specification.version", &release),
        ("java.vm.name", "Brolga 64-Bit VM"),
        ("java.vm.vendor", "Brolga"),
        ("java.vm.version", env!("CARGO_PKG_VERSION")),
        ("java.vm.info", mode),
        ("jdk.debug", "release"),
        // Otherwise the Vector API looks for native routines that only HotSpot calls.
        ("jdk.incubator.vector.VectorMathLibrary", "java"),
        ("java.home", &escape(&jdk.home)),
        ("sun.boot.library.path", &escape(libraries)),
        ("java.library.path", &library_path),
        ("java.class.path", ""),
    ];
    let optional = [
        compiler.map(|name| ("sun.management.compiler", name)),
        settings.boot_class_path.strip_prefix(':').map(|path| ("jdk.boot.class.path.append", path)),
    ];
    let own = own.into_iter().chain(optional.into_iter().flatten());
    own.map(|(name, value)| (name.to_owned(), value.to_owned()))
        .chain(crate::snapshot::surroundings::defined_properties())
        .collect()
}
