//! The subcommands that test, examine and set up the virtual machine.
//!
//! | Module | Job |
//! |---|---|
//! | `fuzz` | `brolga fuzz`: runs programs under many schedules, and reduces those that tell them apart |
//! | `bench` | `brolga bench`: times a program or a method in each tier |
//! | `trace` | `brolga trace`: each bytecode that a method executes, with its frame |
//! | `explain` | `brolga explain`: where a program's time and memory went |
//! | `cache`, `home`, `completions` | the subcommands of those names, which run no Java |
//! | `arguments`, `pattern` | a tool's command line, and the methods that it names |
//! | `assembler`, `disassembly`, `sources` | class files from text, and methods as text |
//! | `classes` | the loaded classes, and which are the program's |
//! | `clock`, `allocation` | what two of the tools measure |
//! | `report` | text, JSON and pages |

mod allocation;
mod arguments;
mod assembler;
mod bench;
mod cache;
mod classes;
mod clock;
mod completions;
mod disassembly;
mod explain;
mod fuzz;
mod home;
mod pattern;
mod report;
mod sources;
mod trace;

use std::ffi::OsString;
use std::process::ExitCode;

use brolga_jdk::{Launch, Settings};
use clap::Parser;

/// Creates the process's VM from the arguments of `java`, and says what they ask it to run.
pub type CreateVm = fn(Vec<OsString>) -> Result<Launch, String>;

/// The executable's reader of `java`'s command line.
pub struct Launcher {
    /// Whether the argument after an option is its value.
    pub takes_value: fn(&str) -> bool,
    pub read: ReadArguments,
    pub create_vm: CreateVm,
}

/// Says what the arguments of `java` ask for, and does none of it.
pub type ReadArguments = fn(Vec<OsString>) -> Result<(Settings, Launch), String>;

/// The exit status of a tool that could not do its job.
const TROUBLE: u8 = 2;

/// What starts brolga again, if the kernel cannot run its executable. An emulator's wrapper names itself here.
fn wrapper() -> Option<OsString> {
    std::env::var_os("BROLGA_EXECUTABLE")
}

/// Runs a tool if the first argument names one.
pub fn dispatch(arguments: &[OsString], launcher: &Launcher) -> Option<ExitCode> {
    let outcome = match arguments.first()?.to_str()? {
        "bench" => bench::main(arguments[1..].to_vec(), launcher),
        "cache" => cache::main(Parser::parse_from(arguments)),
        "completions" => completions::main(Parser::parse_from(arguments)),
        "explain" => explain::main(arguments[1..].to_vec(), launcher),
        "fuzz" => fuzz::main(arguments[1..].to_vec(), launcher),
        "home" => home::main(Parser::parse_from(arguments)),
        "trace" => trace::main(arguments[1..].to_vec(), launcher),
        _ => return None,
    };
    Some(outcome.unwrap_or_else(|complaint| {
        eprintln!("brolga {}: {complaint}", arguments[0].display());
        ExitCode::from(TROUBLE)
    }))
}
