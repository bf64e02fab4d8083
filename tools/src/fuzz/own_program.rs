//! Runs the user's program, in a process for each run.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::{NamedTempFile, TempDir};

use super::process::{self, Ending, Process, Run, contents};
use super::schedule::Schedule;
use super::{Stop, protocol};

/// Its transcript is what it prints and its exit status. Its standard input is empty.
fn run_to_end(command: &mut Command, limit: Duration) -> Result<Ending, Stop> {
    let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let Some(status) = Process::spawn(command)?.wait(limit)? else { return Ok(Ending::Hung) };
    let (output, errors) = (contents(&output)?, contents(&errors)?);
    Ok(match status.signal() {
        Some(_) => Ending::crashed(&errors, status),
        None => Ending::Finished(format!("{output}\n--- standard error\n{errors}\n--- {status}\n")),
    })
}

/// A command line of `java`, and the folder that it runs in.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct OwnProgram {
    pub arguments: Vec<String>,
    pub folder: PathBuf,
    /// The seconds after which a run counts as hanging.
    pub limit: u32,
}

impl OwnProgram {
    fn run_with(&self, command: &mut Command) -> Result<Ending, Stop> {
        run_to_end(command.args(&self.arguments).current_dir(&self.folder), Duration::from_secs(self.limit.into()))
    }

    pub fn run(&self, options: &[String], schedule: &Schedule, cache: &TempDir) -> Result<Run, Stop> {
        let journal = NamedTempFile::new()?;
        protocol::send(&journal, schedule)?;
        let ending =
            self.run_with(process::fuzzer(cache).arg("--journal").arg(journal.path()).arg("--").args(options))?;
        let (written, mut run) = (fs::read(journal.path())?, Run::ended(Ending::Hung));
        let mut reports = &written[..];
        protocol::receive_bytes(&mut reports)?;
        if let (Ending::Finished(transcript), []) = (&ending, reports) {
            let complaint = transcript.lines().filter(|line| !line.is_empty() && !line.starts_with("--- "));
            let complaint = complaint.collect::<Vec<_>>().join("\n");
            return Err(complaint.trim_start_matches("brolga fuzz: ").to_owned().into());
        }
        // A run that has crashed leaves no last report.
        let _ = run.read(reports);
        Ok(Run { ending, ..run })
    }

    pub fn run_on(&self, java: &Path) -> Result<Run, Stop> {
        self.run_with(&mut process::other_jvm(java)).map(Run::ended)
    }
}
