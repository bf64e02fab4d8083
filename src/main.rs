//! `brolga`, which stands where `java` does: reads the command line, and wires the parts of the VM together.

mod cache;
mod command_line;

use std::io::Write;
use std::process::ExitCode;

use brolga_jdk::{ClassLibrary, Jdk, Stream};
use brolga_runtime::vm::{self, Vm};
use command_line::{Environment, Request, USAGE};

struct Process;

impl Environment for Process {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
    }

    fn notice(&mut self, text: String) {
        eprintln!("{text}");
    }
}

fn main() -> ExitCode {
    let Err(complaint) = run() else { return ExitCode::SUCCESS };
    eprintln!("{complaint}");
    ExitCode::FAILURE
}

/// Returns only if the VM was not started.
fn run() -> Result<(), String> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if arguments.first().is_some_and(|word| word == "cache") {
        return cache::command(&arguments[1..]);
    }
    let (configuration, launch) = match command_line::parse(arguments, &mut Process)? {
        Request::Run(configuration, launch) => (configuration, launch),
        Request::Help(Stream::Output) => return std::io::stdout().write_all(USAGE.as_bytes()).map_err(failure),
        Request::Help(Stream::Error) => return std::io::stderr().write_all(USAGE.as_bytes()).map_err(failure),
    };
    let jdk = Jdk::find().map_err(failure)?;
    let cache = cache::open(&jdk, &configuration, &launch);
    let library = ClassLibrary::open(jdk, configuration.settings).map_err(failure)?;
    let (interpreter, compiler) = (&brolga_interp::RegisterInterpreter, &brolga_jit::Jit);
    vm::create(Vm { options: configuration.options, interpreter, compiler, library, cache }).map_err(failure)?;
    brolga_jdk::run(launch)
}

fn failure(cause: impl std::fmt::Display) -> String {
    format!("Error: {cause}")
}
