//! The just-in-time compiler: bytecode → SSA graph → passes → Cranelift → code cache.
//!
//! | Module | Job |
//! |---|---|
//! | [`oracle`] | the one interface through which the compiler learns about the running VM |
//! | [`ir`] | the graph, and the analyses and rewrites that passes share |
//! | `builder` | bytecode to graph, with inlining and speculation |
//! | [`passes`] | one optimisation per file |
//! | `lowering` | graph to Cranelift, with the metadata for stack walks and deoptimisation |
//! | `backend` | Cranelift to the code cache |

#![deny(unsafe_code)]

mod backend;
mod builder;
pub mod ir;
mod lowering;
pub mod oracle;
pub mod passes;

use brolga_runtime::execution::schedule;
use brolga_runtime::method_area::code_cache::CompiledMethod;
use brolga_runtime::vm::{Compiler, Refusal, vm};
use brolga_runtime::{Method, Thread};

pub struct Jit;

impl Compiler for Jit {
    fn compile(
        &self,
        thread: &Thread,
        method: &'static Method,
        osr_pc: Option<u16>,
    ) -> Result<CompiledMethod, Refusal> {
        let options = &vm().options;
        let oracle = oracle::LiveVm::new(thread, method);
        let mut disabled = schedule::current().map(|schedule| schedule.disabled_passes()).unwrap_or_default();
        disabled.extend_from_slice(&options.disabled_passes);
        let mut graph = builder::build(&oracle, method, osr_pc, &disabled).map_err(Refusal::Unsupported)?;
        passes::optimize(&mut graph, &oracle, &disabled);
        let prints = options.print_graph.as_ref().is_some_and(|pattern| method.to_string().contains(pattern));
        if prints {
            println!("{method}{}\n{graph}", method.descriptor);
        }
        let output = backend::generate(&graph, &oracle, prints)?;
        Ok(oracle.finish(&graph, osr_pc, output))
    }
}
