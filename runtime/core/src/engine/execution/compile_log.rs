//! Tells the user, and `perf`, what has been compiled.

use std::fmt::Display;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use crate::Method;
use crate::engine::vm::vm;
use crate::layout::method_area::code_cache::CompiledMethod;
use crate::platform::{clock, console};

fn label(method: &Method, osr_pc: Option<u16>) -> String {
    format!("{}::{}{}", method.class(), method.name, osr_pc.map(|pc| format!(" @ {pc}")).unwrap_or_default())
}

/// `-XX:+PrintCompilation`.
pub fn log(method: &Method, osr_pc: Option<u16>, event: impl Display) {
    if vm().options.print_compilation {
        console::display(format!("{:7} {} {event}\n", clock::elapsed().as_millis(), label(method, osr_pc)).as_bytes());
    }
}

/// `-XX:+PerfMap`: the file in which `perf` looks up generated code.
pub fn add_to_perf_map(code: &CompiledMethod) {
    let mut options = std::fs::File::options();
    options.create(true).append(true).custom_flags(libc::O_NOFOLLOW);
    let line = format!("{:x} {:x} {}\n", code.entry(), code.code.range().len(), label(code.method, code.osr_pc));
    if let Ok(mut map) = options.open(format!("/tmp/perf-{}.map", std::process::id())) {
        let _ = map.write_all(line.as_bytes());
    }
}
