//! `brolga fuzz`: differential execution. docs/fuzz.md is its manual.
//!
//! | Modules | Their job |
//! |---|---|
//! | [`generator`], [`tree`], [`harness`] | programs, and the Java classes that observe them |
//! | [`schedule`], [`conductor`] | the choices of one run, and their making inside the VM |
//! | [`cores`], [`stall`], [`footprint`] | where threads race, and whether they reach safepoints soon |
//! | [`process`], [`runner`], [`own_program`], [`watchdog`], [`protocol`], [`worker`] | the processes in which programs run |
//! | [`campaign`], [`leaning`], [`trial`], [`summary`] | what is run, how it is judged, and what that came to |
//! | [`finding`], [`narrowing`], [`reduction`], [`replay`] | from a failure to a small program, one method and one pass |

mod campaign;
mod conductor;
mod cores;
mod finding;
mod footprint;
mod generator;
mod harness;
mod leaning;
mod narrowing;
mod own_program;
mod process;
mod protocol;
mod reduction;
mod replay;
mod runner;
mod schedule;
mod stall;
mod summary;
mod tree;
mod trial;
mod watchdog;
mod worker;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::Launcher;
use crate::arguments::JavaCommand;

const USAGE: &str = "brolga fuzz [OPTIONS] [-X options for the VM, such as -XX:DisablePasses=unrolling]
       brolga fuzz [OPTIONS] [java's options] <main class | -jar file> [arguments...]";

/// Finds programs that can tell the interpreter from compiled code, and reduces them.
///
/// Each program runs interpreted, and then under seeded schedules that choose what is compiled and inlined, where loops
/// are entered, and where to deoptimise and collect. The programs are generated, unless the arguments name yours.
///
/// The exit status is 0 if nothing was found, 1 if something was, and 2 if the fuzzer could not do its job.
#[derive(Parser)]
#[command(name = "brolga fuzz", override_usage = USAGE)]
struct Arguments {
    /// Chooses the programs and their schedules [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Start nothing new after this long [default: 60, without --count or a program of yours]
    #[arg(long, value_name = "N")]
    seconds: Option<u32>,
    /// How many programs to generate, or how many schedules to give yours [default for yours: 20]
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Where findings are saved
    #[arg(long, value_name = "FOLDER", default_value = "fuzz-findings")]
    out: PathBuf,
    /// How many worker processes run at once [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Do only part I of N of the campaign, counting from 1
    #[arg(long, value_name = "I/N", value_parser = parse_shard, requires = "seed")]
    shard: Option<(u64, u64)>,
    /// The share of programs to steer towards the compiler's rarely fired rules [default: 25, or 0 with --count or --shard]
    #[arg(long, value_name = "PERCENT", value_parser = clap::value_parser!(u32).range(..=100))]
    lean: Option<u32>,
    /// Also compare the interpreter with this `java`, of the same Java release
    #[arg(long, value_name = "JAVA")]
    against: Option<PathBuf>,
    /// Stop when this many different faults have been found
    #[arg(long, value_name = "N")]
    max_findings: Option<NonZeroUsize>,
    /// The most time to spend on narrowing and reducing one finding
    #[arg(long, value_name = "N", default_value_t = 120)]
    reduce_seconds: u32,
    /// How long one run of a generated program may take before it counts as a hang
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..), overrides_with = "hang_seconds")]
    hang_seconds: u32,
    /// Run a saved finding again
    #[arg(long, value_name = "FOLDER", conflicts_with_all = ["seed", "seconds", "count", "against"])]
    replay: Option<PathBuf>,
    /// Print the summary as one JSON object
    #[arg(long)]
    json: bool,
    /// The user's program, or options for the VM that runs generated ones.
    #[arg(skip)]
    java: Vec<String>,

    /// Be a worker for generated programs.
    #[arg(long, hide = true)]
    serve: bool,
    /// Run the user's program under the schedule in this file.
    #[arg(long, hide = true)]
    journal: Option<PathBuf>,
}

impl Arguments {
    fn has_own_program(&self) -> bool {
        self.java.iter().any(|argument| !argument.starts_with("-X"))
    }
}

fn parse_shard(text: &str) -> Result<(u64, u64), &'static str> {
    let numbers = text.split_once('/').and_then(|(part, parts)| Some((part.parse().ok()?, parts.parse().ok()?)));
    numbers.filter(|&(part, parts)| (1..=parts).contains(&part)).ok_or("it must be like 2/8, from 1/N to N/N")
}

/// Why the fuzzer cannot go on.
#[derive(Debug)]
enum Stop {
    /// By Ctrl-C.
    Interrupted,
    Failed(String),
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Stop {
        Stop::Failed(error.to_string())
    }
}

impl From<String> for Stop {
    fn from(cause: String) -> Stop {
        Stop::Failed(cause)
    }
}

pub fn main(words: Vec<OsString>, launcher: &Launcher) -> Result<ExitCode, String> {
    let ((mut arguments, java), create_vm) = (JavaCommand::split::<Arguments>(words, launcher), launcher.create_vm);
    let texts = java.after(&[]).into_iter().map(OsString::into_string).collect::<Result<_, _>>();
    arguments.java = texts.map_err(|word| format!("{word:?} is not UTF-8, so a finding could not record it"))?;
    let outcome = match (&arguments.journal, &arguments.replay) {
        _ if arguments.serve => worker::serve(&arguments.java, create_vm).map(|never| match never {}),
        (Some(journal), _) => worker::run_own(journal, &arguments.java, create_vm).map(|never| match never {}),
        (_, Some(folder)) => replay::run(folder, &arguments),
        _ => campaign::run(&arguments),
    };
    match outcome {
        Ok(has_found) => Ok(u8::from(has_found).into()),
        Err(Stop::Interrupted) => Err("interrupted".into()),
        Err(Stop::Failed(cause)) => Err(cause),
    }
}
