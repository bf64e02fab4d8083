//! The native methods that the VM implements, as [builtins](binding) that skip JNI.
//!
//! A builtin takes precedence over a function in the JDK's libraries. Where `libjava` would only forward a call to
//! one of the `JVM_*` functions, or register them, the method is here instead.

mod access_control;
mod binding;
mod caller;
mod class;
mod class_loader;
mod continuation;
pub mod lambda_archive;
mod linker;
pub mod management;
mod method_handles;
mod object;
pub mod reflection;
mod scoped_memory;
mod stack_walker;
pub mod system;
mod thread;
mod unsafe_memory;
mod unsafe_support;

pub(crate) use binding::natives;
pub use binding::{Binding, Natives};
use brolga_runtime::execution::Builtin;
use brolga_runtime::{Method, Thread, Thrown, errors};

const TABLES: &[&[Natives]] = &[
    object::NATIVES,
    class::NATIVES,
    class_loader::NATIVES,
    thread::NATIVES,
    continuation::NATIVES,
    system::NATIVES,
    caller::NATIVES,
    stack_walker::NATIVES,
    access_control::NATIVES,
    management::NATIVES,
    management::MEMORY,
    management::THREADS,
    unsafe_memory::NATIVES,
    unsafe_support::NATIVES,
    scoped_memory::NATIVES,
    method_handles::NATIVES,
    lambda_archive::NATIVES,
    linker::NATIVES,
    reflection::MEMBERS,
    reflection::INVOCATION,
    reflection::ARRAY,
    reflection::CONSTANT_POOL,
];

pub fn builtin(method: &Method) -> Option<Builtin> {
    let class = Some(method.class()).filter(|class| class.loader.is_boot())?;
    let tables = TABLES.iter().copied().flatten().filter(|table| table.classes.iter().any(|&name| class.name == name));
    let mut methods = tables.flat_map(|table| table.methods);
    let (_, binding) =
        methods.find(|(names, binding)| names.iter().any(|&name| method.name == name) && binding.fits(method))?;
    Some(binding.function)
}

/// The error for a feature that brolga lacks. Each is listed in `docs/compatibility.md`.
pub fn unsupported(thread: &mut Thread, feature: &str) -> Thrown {
    thread.throw(errors::UNSUPPORTED_OPERATION, format_args!("brolga does not support {feature}"))
}
