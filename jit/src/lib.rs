//! The just-in-time compiler: bytecode → SSA graph → passes → Cranelift → code cache.
//!
//! | Module | Job |
//! |---|---|
//! | [`oracle`] | the one interface through which the compiler learns about the running VM |
//! | [`ir`] | the graph, and the analyses and rewrites that passes share |
//! | `builder` | bytecode to graph, with inlining and speculation |
//! | `second_level` | what the second compilation of a hot method inlines |
//! | [`passes`] | one optimisation per file |
//! | `loops` | what the iterations of a loop nest need from each other |
//! | `vector` | a loop nest to a routine that runs iterations side by side |
//! | `tasks` | a loop nest to a function that several cores run at once |
//! | `lowering` | graph to Cranelift, with the metadata for stack walks and deoptimisation |
//! | `backend` | Cranelift to machine code |
//! | `peephole` | x86-64 machine code to shorter machine code |
//! | `linking` | machine code to the code cache |
//! | `reuse` | code and profiles from earlier runs |

#![deny(unsafe_code)]

#[macro_use]
pub mod coverage;

mod backend;
mod builder;
pub mod ir;
mod linking;
mod loops;
mod lowering;
pub mod oracle;
pub mod passes;
mod peephole;
mod reuse;
mod second_level;
mod tasks;
mod vector;

use std::io::{self, Write};
use std::time::Instant;

use brolga_runtime::execution::promotion;
use brolga_runtime::execution::schedule::{self, Event};
use brolga_runtime::method_area::code_cache::{CompiledMethod, Level};
use brolga_runtime::observer::{self, Detail, Notes};
use brolga_runtime::vm::{Absence, Compiler, Refusal, vm};
use brolga_runtime::{Carrier, MethodBody, Thread};

use self::builder::Strategy;
use self::linking::Unit;
use self::oracle::Recorder;
use self::reuse::Memory;
pub use self::reuse::forget_saved_code;

/// The passes that this CPU lacks the instructions for.
pub fn unavailable_passes() -> impl Iterator<Item = &'static str> {
    let widest = vector::Target::widest();
    let needs = [
        ("vectorization", widest.is_some()),
        (passes::WIDE_VECTORIZATION, widest > Some(vector::Target::Portable)),
        (passes::PEEPHOLE, peephole::is_available()),
    ];
    needs.into_iter().filter_map(|(pass, is_available)| (!is_available).then_some(pass))
}

/// The size of the widest vectors that the CPU has, and that the options allow.
fn vector_bytes() -> usize {
    let allowed = [16, 16, 32, 64][usize::from(vm().options.avx_level)];
    vector::Target::widest().map_or(16, |widest| widest.within(allowed).bytes())
}

pub struct Jit;

impl Compiler for Jit {
    fn compile(
        &self,
        thread: &Carrier,
        body: &'static MethodBody,
        osr_pc: Option<u16>,
    ) -> Result<CompiledMethod, Refusal> {
        let (method, options, memory, start) = (body.method(), &vm().options, Memory::get(), Instant::now());
        if !options.compile_only.is_empty()
            && !options.compile_only.iter().any(|name| method.to_string().contains(name))
        {
            return Err(Refusal::Unsupported("-XX:CompileOnly leaves it out".into()));
        }
        let (promotion, generation) = (promotion::of(body), body.profile().generation(osr_pc));
        let recorder =
            || Recorder::for_compiling(thread, body, memory, promotion.is_some() || body.profile().is_specialized());
        let mut disabled = schedule::current().map(|schedule| schedule.disabled_passes()).unwrap_or_default();
        disabled.extend_from_slice(&options.disabled_passes);
        disabled.extend(unavailable_passes().map(String::from));
        let (strategy, level) = match promotion {
            None => (Strategy::default(), Level::First),
            Some(promotion) => {
                schedule::note(Event::Optimized(promotion::PASS));
                let plan = second_level::plan(&recorder(), body, osr_pc, &disabled, promotion);
                let strategy = plan.map_err(Refusal::Unsupported)?;
                let level = if strategy.counts { Level::Counting } else { Level::Second };
                (strategy, level)
            }
        };
        let oracle = recorder();
        let (mut graph, _) =
            builder::build(&oracle, body, osr_pc, &disabled, &strategy).map_err(Refusal::Unsupported)?;
        let prints = options.print_graph.as_ref().is_some_and(|pattern| method.to_string().contains(pattern));
        let is_listed = observer::detail(method) == Detail::Listings;
        graph.lists_routines = prints || is_listed;
        passes::optimize(&mut graph, &oracle, &disabled, if prints { &options.shown_passes } else { &[] });
        let fails = options.fail_compilation.as_ref().is_some_and(|pattern| method.to_string().contains(pattern));
        assert!(!fails, "-XX:FailCompilation names it");
        if prints {
            let without: String = disabled.iter().map(|pass| format!(", without {pass}")).collect();
            let _ = writeln!(io::stdout(), "\n{method}{}{without}\n{graph}", method.descriptor);
        }
        let text = is_listed.then(|| graph.to_string());
        let backend::Output { machine_code, symbols, is_self_contained, positions, listing } =
            backend::generate(&graph, graph.lists_routines, !disabled.iter().any(|pass| pass == passes::PEEPHOLE))?;
        if prints && let Some(listing) = &listing {
            let _ = writeln!(io::stdout(), "{listing}");
        }
        let (decisions, vectorizations) = (graph.decisions, graph.vectorizations);
        let notes = Notes { decisions, vectorizations, positions, graph: text, machine_code: listing };
        let unit = Unit { osr_pc, generation, machine_code, symbols, scopes: graph.scopes };
        if let Some(memory) = memory
            && is_self_contained
            && oracle.may_be_saved()
        {
            memory.remember(&unit, &oracle, start.elapsed());
        }
        let code = unit.link(&oracle.vm).ok_or(Refusal::CodeCacheFull)?;
        let notes = graph.is_observed.then(|| Box::new(notes));
        Ok(CompiledMethod { fit: oracle.fit(), level, is_specialized: oracle.is_specialized, notes, ..code })
    }

    fn recall(
        &self,
        thread: &Carrier,
        body: &'static MethodBody,
        osr_pc: Option<u16>,
    ) -> Result<CompiledMethod, Absence> {
        Memory::get().ok_or(Absence::FirstRun)?.recall(thread, body, osr_pc)
    }

    fn vector_bytes(&self) -> usize {
        vector_bytes()
    }

    fn before_exit(&self, _: &Thread) {
        Memory::save();
    }
}
