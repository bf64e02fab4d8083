//! `brolga`, which stands where `java` does: reads the command line, and wires the parts of the VM together.

mod cache;
mod command_line;

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use brolga_jdk::{ClassLibrary, Jdk, Launch, Stream, os_text};
use brolga_runtime::memory;
use brolga_runtime::vm::{self, Vm};
use brolga_tools::Launcher;
use command_line::{Configuration, Environment, Request};

#[global_allocator]
static ALLOCATOR: memory::Allocator = memory::Allocator;

struct Process {
    is_quiet: bool,
}

impl Environment for Process {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(os_text::escape)
    }

    fn notice(&mut self, text: String) {
        if !self.is_quiet {
            complain(&text);
        }
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if let Some(status) = brolga_tools::dispatch(&arguments, &LAUNCHER) {
        return status;
    }
    let Err(complaint) = run(arguments) else { return ExitCode::SUCCESS };
    complain(&complaint);
    ExitCode::FAILURE
}

/// Returns only if the VM was not started.
fn run(arguments: Vec<OsString>) -> Result<(), String> {
    match command_line::parse(arguments, &mut Process { is_quiet: false })? {
        Request::Run(configuration, launch) => brolga_jdk::run(create_vm(*configuration, launch)?),
        Request::Help(Stream::Output, text) => std::io::stdout().write_all(text.as_bytes()).map_err(failure),
        Request::Help(Stream::Error, text) => std::io::stderr().write_all(text.as_bytes()).map_err(failure),
    }
}

const LAUNCHER: Launcher = Launcher {
    takes_value: command_line::takes_value,
    read: |arguments| {
        read_for_tool(arguments, &mut Process { is_quiet: true }).map(|(it, launch)| (it.settings, launch))
    },
    create_vm: |arguments| {
        let (configuration, launch) = read_for_tool(arguments, &mut Process { is_quiet: false })?;
        create_vm(configuration, launch)
    },
};

fn read_for_tool(arguments: Vec<OsString>, process: &mut Process) -> Result<(Configuration, Launch), String> {
    match command_line::parse(arguments, process)? {
        Request::Run(configuration, launch) => Ok((*configuration, launch)),
        Request::Help(..) => Err("Error: the arguments name no program to run".into()),
    }
}

fn create_vm(configuration: Configuration, launch: Launch) -> Result<Launch, String> {
    let jdk = Jdk::find().map_err(failure)?;
    let cache = cache::open(&jdk, &configuration, &launch);
    let library = ClassLibrary::open(jdk, configuration.settings).map_err(failure)?;
    let (interpreter, compiler) = (&brolga_interp::RegisterInterpreter, &brolga_jit::Jit);
    vm::create(Vm { options: configuration.options, interpreter, compiler, library, cache }).map_err(failure)?;
    Ok(launch)
}

/// Writes a line to standard error. What it quotes of the command line keeps its bytes.
fn complain(text: &str) {
    let _ = std::io::stderr().write_all(os_text::unescape(&format!("{text}\n")).as_encoded_bytes());
}

fn failure(cause: impl std::fmt::Display) -> String {
    format!("Error: {cause}")
}
