//! `brolga`, which stands where `java` does: runs a tool, or the program that the command line names.

use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;

use brolga::command_line::{self, Configuration, Request};
use brolga::{Process, complain, failure};
use brolga_jdk::{Jdk, Launch, Stream};
use brolga_tools::Launcher;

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
    brolga::create_vm(Jdk::find().map_err(failure)?, configuration, Some(&launch))?;
    Ok(launch)
}
