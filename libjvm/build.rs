//! Makes the library stand in for `libjvm.so`.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    // The JDK's native libraries find it by this name, wherever the host has loaded it from.
    println!("cargo:rustc-link-arg=-Wl,-soname,libjvm.so");
    // The cache tells builds apart by this.
    println!("cargo:rustc-link-arg=-Wl,--build-id");
    // Daemon threads are still in its code when a host calls `dlclose`.
    println!("cargo:rustc-link-arg=-Wl,-z,nodelete");
}
