//! A JVM under test, with a cache folder of its own, and one run of it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::method::Harness;
use super::probe::{self, Log};
use super::process;
use super::results::{Internals, Run};

/// How much of a line that differs is quoted.
const LETTERS_QUOTED: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Tier {
    Interpreted,
    Cold,
    Warm,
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
}

/// What a run has computed.
#[derive(Clone)]
pub enum Outcome {
    Output(Vec<u8>),
    /// Of a method's first call, and of its last.
    Results(String, String),
}

pub fn this_executable() -> Result<OsString, String> {
    std::env::current_exe().map(Into::into).map_err(|error| format!("cannot find brolga's executable: {error}"))
}

impl Subject {
    pub fn all(tiers: &[Tier], others: &[String], folder: &Path) -> Result<Vec<Subject>, String> {
        let mut subjects: Vec<Subject> = Vec::new();
        let mut add = |name: &str, tier, command: &dyn Fn(&Path) -> Vec<OsString>| {
            let folder = folder.join(subjects.len().to_string());
            let is_taken = subjects.iter().any(|subject| subject.name == name);
            let name = if is_taken { format!("{name} ({})", subjects.len() + 1) } else { name.to_owned() };
            subjects.push(Subject {
                name,
                tier,
                command: command(&folder),
                folder,
                warm_up: Vec::new(),
                runs: Vec::new(),
            });
        };
        let brolga = this_executable()?;
        for &tier in tiers {
            add(["interpreted", "JIT, cold cache", "JIT, warm cache"][tier as usize], Some(tier), &|folder| {
                let probed = [brolga.clone(), "bench".into(), probe::FLAG.into(), log_in(folder).into()];
                probed.into_iter().chain((tier == Tier::Interpreted).then(|| "-Xint".into())).collect()
            });
        }
        for other in others {
            let words: Vec<OsString> = match Path::new(other) {
                path if path.is_dir() => vec![path.join("bin/java").into()],
                path if path.is_file() => vec![path.into()],
                _ => shlex::split(other).into_iter().flatten().map(Into::into).collect(),
            };
            if words.is_empty() {
                return Err(format!("--against {other:?} is not a command."));
            }
            add(other, None, &|_| words.clone());
        }
        Ok(subjects)
    }

    /// One run brings the files into memory. A cache takes more, and compiled code is the last to settle in it.
    pub fn least_warm_up_runs(&self) -> usize {
        match self.tier {
            Some(Tier::Cold) => 1,
            Some(Tier::Interpreted) => 3,
            Some(Tier::Warm) | None => 4,
        }
    }

    pub fn run(&self, workload: &Workload) -> Result<(Run, Outcome), String> {
        let (cache, log) = (self.folder.join("cache"), log_in(&self.folder));
        if self.tier == Some(Tier::Cold) {
            let _ = std::fs::remove_dir_all(&cache);
        }
        let _ = std::fs::remove_file(&log);
        std::fs::create_dir_all(&cache).map_err(|error| format!("cannot create {}: {error}", cache.display()))?;
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).env("XDG_CACHE_HOME", cache);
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
        run.marks.iter_mut().for_each(|mark| mark.at -= finished.started);
        run.curve.iter_mut().for_each(|(at, _)| *at -= finished.started);
        Ok((run, outcome))
    }
}

fn log_in(folder: &Path) -> PathBuf {
    folder.join("log.json")
}

impl Outcome {
    /// Says how a later outcome differs from this one, which is the first, if it does.
    pub fn difference(&self, name: &str, later: &Outcome, later_name: &str) -> Option<String> {
        let (what, one, other) = match (self, later) {
            (Outcome::Output(one), Outcome::Output(other)) if one != other => {
                let lines = [one, other].map(|text| text.split_inclusive(|&byte| byte == b'\n'));
                let same = lines[0].clone().zip(lines[1].clone()).take_while(|(one, other)| one == other).count();
                let [one, other] = lines.map(|mut lines| String::from_utf8_lossy(lines.nth(same).unwrap_or_default()));
                (format!("line {} of the output", same + 1), one.into_owned(), other.into_owned())
            }
            (Outcome::Results(one, _), Outcome::Results(other, _)) if one != other => {
                ("the result of the first call".into(), one.clone(), other.clone())
            }
            // The calls are not equally many, so the last results of a method that keeps a state must differ.
            (Outcome::Results(first, one), Outcome::Results(_, other)) if first == one && one != other => {
                ("the result of the last call".into(), one.clone(), other.clone())
            }
            _ => return None,
        };
        let [one, other] = [one, other].map(|text| text.chars().take(LETTERS_QUOTED).collect::<String>());
        Some(format!(
            "the results differ, in {what}:\n  {name}: {one:?}\n  {later_name}: {other:?}\n\
             If they are meant to vary, as timings and identity hashes do, add --ignore-output."
        ))
    }
}
