//! Makes the executable stand in for `libjvm.so`.
//!
//! The JDK's native libraries name `libjvm.so` as a dependency and bind its symbols when they load. With that soname
//! and those symbols exported, the dynamic linker finds both in the running executable.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rustc-link-arg-bins=-Wl,-soname,libjvm.so");
    // The cache tells builds apart by this.
    println!("cargo:rustc-link-arg=-Wl,--build-id");
    for prefix in ["JVM_", "JNI_", "jio_"] {
        println!("cargo:rustc-link-arg-bins=-Wl,--export-dynamic-symbol={prefix}*");
    }
}
