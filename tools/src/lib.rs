//! The subcommands that test and examine the virtual machine.
//!
//! | Module | Job |
//! |---|---|
//! | `fuzz` | `brolga fuzz`: runs programs under many schedules, and reduces those that tell them apart |
//! | `assembler` | class files from text |

mod assembler;
mod fuzz;

use std::ffi::OsString;
use std::process::ExitCode;

use brolga_jdk::Launch;

/// Creates the process's VM from the arguments of `java`, and says what they ask it to run.
pub type CreateVm = fn(Vec<OsString>) -> Result<Launch, String>;

/// The exit status of a tool that could not do its job.
const TROUBLE: u8 = 2;

/// Runs a tool if the first argument names one.
pub fn dispatch(arguments: &[OsString], create_vm: CreateVm) -> Option<ExitCode> {
    let outcome = match arguments.first()?.to_str()? {
        "fuzz" => fuzz::main(arguments, create_vm),
        _ => return None,
    };
    Some(outcome.unwrap_or_else(|complaint| {
        eprintln!("brolga {}: {complaint}", arguments[0].display());
        ExitCode::from(TROUBLE)
    }))
}
