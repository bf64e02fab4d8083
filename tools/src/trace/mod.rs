//! `brolga trace`: each bytecode that the interpreter executes in a method, with the frame as it then is.
//!
//! The interpreter runs a traced frame in a translation that reports every step. [`tracer`] follows the kind of each
//! slot along the path that is really taken, and [`values`] reads the slots by those kinds.

mod events;
mod tracer;
mod values;

use std::ffi::OsString;
use std::process::ExitCode;

use brolga_runtime::observer;
use clap::Parser;

use self::tracer::Tracer;
use crate::Launcher;
use crate::arguments::JavaCommand;
use crate::pattern::MethodPattern;
use crate::report::{Output, OutputOptions};
use crate::sources::{SourceOptions, Sources};

/// Prints each bytecode that a method executes, with the operand stack and the local variables before it.
#[derive(Parser)]
#[command(
    name = "brolga trace",
    override_usage = "brolga trace --method <Class.name> [options] [java options] <main class> [arguments...]",
    after_help = "Compile with `javac -g` to see the names of variables.\n\n\
                  Example:\n  brolga trace --method Frames.add --html trace.html -cp out Frames"
)]
struct Options {
    /// The method to trace, with what it calls; `Class.name(int)` picks an overload
    #[arg(long, value_name = "Class.name")]
    method: MethodPattern,
    /// Stop tracing after this many bytecodes; the program then runs on
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u64).range(1..))]
    steps: u64,
    /// Also follow calls into the JDK's methods
    #[arg(long)]
    jdk: bool,
    #[command(flatten)]
    sources: SourceOptions,
    #[command(flatten)]
    output: OutputOptions,
}

pub fn main(arguments: Vec<OsString>, launcher: &Launcher) -> Result<ExitCode, String> {
    let (options, java) = JavaCommand::split::<Options>(arguments, launcher);
    let (settings, launch) = java.read(launcher)?;
    let (sources, output) = (Sources::new(&options.sources, &settings, &launch), Output::open(&options.output)?);
    observer::install(Box::leak(Box::new(Tracer::new(options, java.spelled(), sources, output))));
    // An intrinsic would run a method without its bytecode.
    brolga_jdk::run(java.create_vm_without_cache(&["-XX:-UseIntrinsics"], launcher)?)
}
