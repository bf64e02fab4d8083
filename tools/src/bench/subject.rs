//! A JVM under test, with a cache folder of its own, and one run of it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::method::Harness;
use super::outcome::Outcome;
use super::probe::{self, Log};
use super::process;
use super::results::{Internals, Run};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Tier {
    Interpreted,
    Cold,
    Warm,
}

impl Tier {
    fn name(self) -> &'static str {
        match self {
            Tier::Interpreted => "interpreted",
            Tier::Cold => "JIT, cold cache",
            Tier::Warm => "JIT, warm cache",
        }
    }
}

pub enum Workload {
    /// `java`'s arguments.
    Program(Vec<OsString>),
    Method(Harness),
}

pub struct Subject {
    pub name: String,
    /// `None` for another JVM.
    tier: Option<Tier>,
    command: Vec<OsString>,
    folder: PathBuf,
    /// The times of the runs that are not measured.
    pub warm_up: Vec<f64>,
    pub runs: Vec<Run>,
    /// Further runs of a program, which have the probe and whose times do not count.
    pub probed: Vec<Run>,
}

pub fn this_executable() -> Result<OsString, String> {
    let path = crate::wrapper().map_or_else(|| std::env::current_exe().map(Into::into), Ok);
    path.map_err(|error| format!("cannot find brolga's executable: {error}"))
}

impl Subject {
    pub fn all(tiers: &[Tier], others: &[String], folder: &Path) -> Result<Vec<Subject>, String> {
        let own = tiers.iter().map(|&tier| Ok((tier.name(), Some(tier), vec![this_executable()?])));
        let others = others.iter().map(|other| Ok::<_, String>((other.as_str(), None, command_of(other)?)));
        let mut subjects: Vec<Subject> = Vec::new();
        for (index, description) in own.chain(others).enumerate() {
            let (name, tier, command) = description?;
            let is_taken = subjects.iter().any(|subject| subject.name == name);
            subjects.push(Subject {
                name: if is_taken { format!("{name} ({})", index + 1) } else { name.to_owned() },
                tier,
                command,
                folder: folder.join(index.to_string()),
                warm_up: Vec::new(),
                runs: Vec::new(),
                probed: Vec::new(),
            });
        }
        Ok(subjects)
    }

    pub fn is_brolga(&self) -> bool {
        self.tier.is_some()
    }

    /// One run brings the files into memory. A cache takes more, and compiled code is the last to settle in it.
    pub fn least_warm_up_runs(&self) -> usize {
        match self.tier {
            Some(Tier::Cold) => 1,
            Some(Tier::Interpreted) => 3,
            Some(Tier::Warm) | None => 4,
        }
    }

    /// `has_probe` makes no difference to another JVM.
    pub fn run(&self, workload: &Workload, has_probe: bool) -> Result<(Run, Outcome), String> {
        let (cache, log) = (self.folder.join("cache"), self.folder.join("log.json"));
        if self.tier == Some(Tier::Cold) {
            let _ = std::fs::remove_dir_all(&cache);
        }
        let _ = std::fs::remove_file(&log);
        std::fs::create_dir_all(&cache).map_err(|error| format!("cannot create {}: {error}", cache.display()))?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).env("XDG_CACHE_HOME", cache);
        if let Some(tier) = self.tier {
            if has_probe {
                command.args(["bench", probe::FLAG]).arg(&log);
            }
            // Coming first, the option also keeps a main class from being taken for one of brolga's tools.
            command.arg(if tier == Tier::Interpreted { "-Xint" } else { "-Xmixed" });
        }
        match workload {
            Workload::Program(arguments) => command.args(arguments),
            Workload::Method(harness) => command.args(&harness.arguments),
        };
        let finished = process::run(&mut command, &format!("the run on \"{}\"", self.name))?;
        let log: Option<Log> = std::fs::read(log).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let mut run = Run {
            time: finished.elapsed,
            processor_time: Some(finished.processor_time),
            peak_memory: finished.peak_memory,
            internals: log.as_ref().map(Internals::new),
            ..Run::default()
        };
        let outcome = match workload {
            Workload::Program(_) => Outcome::Output(finished.output),
            Workload::Method(harness) => harness.read_timings(&mut run, log.as_ref())?,
        };
        run.marks = log.map(|log| log.marks).unwrap_or_default();
        for mark in &mut run.marks {
            mark.at -= finished.started;
        }
        for (at, _) in &mut run.curve {
            *at -= finished.started;
        }
        Ok((run, outcome))
    }
}

/// What `--against` names: a JDK's folder, a file, or a command with options.
fn command_of(other: &str) -> Result<Vec<OsString>, String> {
    let words: Vec<OsString> = match Path::new(other) {
        path if path.is_dir() => vec![path.join("bin/java").into()],
        path if path.is_file() => vec![path.into()],
        _ => shlex::split(other).into_iter().flatten().map(Into::into).collect(),
    };
    if words.is_empty() { Err(format!("--against {other:?} is not a command.")) } else { Ok(words) }
}
