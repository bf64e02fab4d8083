//! `brolga explain`: runs a program, and reports where its time and its memory went.
//!
//! | Module | Job |
//! |---|---|
//! | `recorder` | the observer, which hands each event to one of the next three |
//! | `sampler`, `profile` | takes samples in a signal handler, and adds them up |
//! | `compilations`, `deoptimization` | what the compiler did and why, and what became of its code |
//! | `memory`, `thinned`, `census`, `layout` | the data areas over time, the classes in the heap, and their objects' parts |
//! | `methods` | the names by which all of those refer to methods, which may be unloaded |
//! | `findings`, `text`, `page.js` | the report |

mod census;
mod compilations;
mod deoptimization;
mod findings;
mod layout;
mod loops;
mod memory;
mod methods;
mod profile;
mod recorder;
mod sampler;
mod text;
mod thinned;

use std::ffi::OsString;
use std::process::ExitCode;

use brolga_runtime::observer;
use clap::Parser;
use serde::Serialize;

use self::recorder::Recorder;
use crate::Launcher;
use crate::arguments::JavaCommand;
use crate::disassembly::Disassembly;
use crate::pattern::MethodPattern;
use crate::report::{Output, OutputOptions};
use crate::sources::{SourceOptions, Sources};

/// Runs a program, and says why it is slow and where its memory went.
#[derive(Parser)]
#[command(
    name = "brolga explain",
    override_usage = "brolga explain [options] [java options] <main class> [arguments...]",
    after_help = "It reports the hottest methods, what the compiler inlined, what it did not and why, each\n\
                  deoptimisation, and the stacks, the heap and the method area over time.\n\n\
                  Examples:\n  brolga explain --html report.html -cp out Main\n  \
                  brolga explain --method Shapes.total --class Circle -cp out Shapes"
)]
struct Options {
    /// Also show a method's source, bytecode, inlining, graph and machine code
    #[arg(long, value_name = "Class.name")]
    method: Vec<MethodPattern>,
    /// Also show the layout of a class's objects
    #[arg(long, value_name = "CLASS")]
    class: Vec<String>,
    /// How many methods and classes the text lists
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    #[command(flatten)]
    sources: SourceOptions,
    #[command(flatten)]
    output: OutputOptions,
}

/// Times are in seconds since the start, and sizes in bytes. A method is an index into `methods`.
#[derive(Serialize)]
struct Report {
    command: String,
    status: i32,
    elapsed: f64,
    processor_time: f64,
    findings: Vec<String>,
    methods: Vec<methods::Name>,
    profile: profile::Summary,
    compilations: Vec<compilations::Compilation>,
    refusals: Vec<compilations::Refusal>,
    chosen: Vec<Chosen>,
    memory: memory::Summary,
    layouts: Vec<layout::Layout>,
}

impl Report {
    fn name(&self, method: methods::Id) -> &str {
        &self.methods[method as usize].name
    }

    fn place(&self, method: methods::Id, line: Option<u16>) -> String {
        format!("{}{}", self.name(method), line.map(|line| format!(", line {line}")).unwrap_or_default())
    }
}

/// A method that `--method` names.
#[derive(Serialize)]
struct Chosen {
    method: methods::Id,
    code: Disassembly,
    /// For each instruction: the samples of compiled code that was at it, or in a call from it.
    samples: Vec<usize>,
}

pub fn main(arguments: Vec<OsString>, launcher: &Launcher) -> Result<ExitCode, String> {
    let (options, java) = JavaCommand::split::<Options>(arguments, launcher);
    let (settings, launch) = java.read(launcher)?;
    let (sources, output) = (Sources::new(&options.sources, &settings, &launch), Output::open(&options.output)?);
    let cannot_sample = |error| format!("cannot start the profiler: {error}");
    let recorder =
        &*Box::leak(Box::new(Recorder::new(options, java.spelled(), &launch, sources, output).map_err(cannot_sample)?));
    observer::install(recorder);
    let launch = java.create_vm_without_cache(&[], launcher)?;
    recorder.start().map_err(cannot_sample)?;
    brolga_jdk::run(launch)
}
