//! `brolga bench`: times a program, or one method, in each tier and on other JVMs.
//!
//! | Module | Job |
//! |---|---|
//! | `rounds` | which runs are made, and in what order |
//! | `subject`, `process`, `outcome` | the JVMs under test, one run of one, and what it has computed |
//! | `probe` | the observer through which a brolga process tells of its compiler and collector |
//! | `method`, `MethodHarness.java` | the main class that times one method |
//! | `statistics`, `results`, `baseline`, `noise` | intervals, comparisons and warnings |
//! | `text`, `page.js` | the report |

mod baseline;
mod method;
mod noise;
mod outcome;
mod probe;
mod process;
mod results;
mod rounds;
mod statistics;
mod subject;
mod text;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use self::baseline::Baseline;
use self::method::Harness;
use self::results::Report;
use self::subject::{Subject, Tier, Workload};
use crate::Launcher;
use crate::arguments::JavaCommand;
use crate::pattern::MethodPattern;
use crate::report::{Output, OutputOptions, Progress};

/// Times a program, or one static method, in the interpreter and with the JIT, and against other JVMs.
#[derive(Parser)]
#[command(
    name = "brolga bench",
    override_usage = "brolga bench [options] [java options] <main class> [arguments...]\n       \
                      brolga bench --method <Class.name> [options] [java options] [method's arguments...]",
    after_help = "Examples:\n  brolga bench --against java -cp out Main\n  \
                  brolga bench --method Collatz.steps -cp out 837799\n  \
                  brolga bench --json -jar app.jar > before.json; brolga bench --baseline before.json -jar app.jar"
)]
struct Options {
    /// Time one static method, of primitives, strings, enums, and arrays as 1,2,3
    #[arg(long, value_name = "Class.name")]
    method: Option<MethodPattern>,
    /// Also time another JVM: a command, which may have options, or a JDK's folder
    #[arg(long, value_name = "JAVA")]
    against: Vec<String>,
    /// What to time; cold and warm are the JIT
    #[arg(
        long,
        hide_possible_values = true,
        value_name = "LIST",
        value_delimiter = ',',
        default_value = "interpreted,cold,warm"
    )]
    tiers: Vec<Tier>,
    /// Measure for at least this long, and at least ten runs of each
    #[arg(long, value_name = "N", default_value_t = 10)]
    seconds: u32,
    /// Measure exactly this many runs of each instead
    #[arg(long, value_name = "N", conflicts_with = "seconds", value_parser = clap::value_parser!(u16).range(3..))]
    runs: Option<u16>,
    /// Compare with an earlier --json result, and fail if time or memory has grown
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// The growth that --baseline lets pass
    #[arg(long, value_name = "PERCENT", default_value_t = 5, requires = "baseline")]
    tolerance: u16,
    /// Let the output differ between runs, as it does when a program prints timings
    #[arg(long)]
    ignore_output: bool,
    #[command(flatten)]
    output: OutputOptions,
}

pub fn main(arguments: Vec<OsString>, launcher: &Launcher) -> Result<ExitCode, String> {
    if let [flag, log, java @ ..] = &arguments[..]
        && flag == probe::FLAG
    {
        probe::install(log.into());
        brolga_jdk::run((launcher.create_vm)(java.to_vec())?);
    }
    let (options, java) = JavaCommand::split::<Options>(arguments, launcher);
    let java = if options.method.is_some() { method::with_jar_as_class_path(java) } else { java };
    let (settings, _) = match options.method {
        Some(_) => JavaCommand { operands: vec![method::MAIN_CLASS.into()], ..java.clone() }.read(launcher),
        None => java.read(launcher),
    }?;
    let output = Output::open(&options.output)?;
    let baseline = options.baseline.as_deref().map(Baseline::read).transpose()?;
    let folder = tempfile::Builder::new().prefix("brolga-bench").tempdir().map_err(|error| error.to_string())?;
    let (progress, folder) = (Progress::start(), folder.path());
    progress.show(0, 1, "preparing");
    let (workload, command) = match &options.method {
        Some(pattern) => {
            let harness = Harness::prepare(pattern, &java, &settings, folder)?;
            (Workload::Method(harness), format!("--method {pattern} {}", java.spelled()))
        }
        None => (Workload::Program(java.after(&[])), java.spelled()),
    };
    let mut subjects = Subject::all(&options.tiers, &options.against, folder)?;
    if let Some(baseline) = &baseline {
        baseline.check(&subjects, &workload)?;
    }
    rounds::measure(&mut subjects, &workload, &options, &progress)?;
    drop(progress);
    let mut report = Report::new(command.trim_end().to_owned(), &workload, subjects);
    if let Some(baseline) = &baseline {
        baseline.compare(&mut report, options.tolerance);
    }
    output.print(&text::of(&report));
    output.publish("bench", include_str!("page.js"), &report)?;
    Ok(if report.changes.iter().any(|change| change.is_regression) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
