//! The just-in-time compiler.

use brolga_runtime::method_area::code_cache::CompiledMethod;
use brolga_runtime::vm::{Compiler, Refusal};
use brolga_runtime::{Method, Thread};

pub struct Jit;

impl Compiler for Jit {
    fn compile(&self, _: &Thread, _: &'static Method, _: Option<u16>) -> Result<CompiledMethod, Refusal> {
        Err(Refusal::Unsupported("no back end".into()))
    }
}
