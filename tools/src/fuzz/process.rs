//! The processes in which programs run, so that a crash or a hang is only a way for a run to end.
//!
//! Each has a process group of its own, so Ctrl-C reaches only the fuzzer.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use tempfile::TempDir;

use super::Stop;
use super::protocol::{self, Report, Tally};
use super::watchdog::Watchdog;

/// Without these, HotSpot leaves the message and the stack trace out of an exception that is thrown often, and
/// its interpreter blames a failing `caload` on the instruction before it.
const OTHER_OPTIONS: [&str; 3] =
    ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:-RewriteFrequentPairs", "-XX:-OmitStackTraceInFastThrow"];

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// With the transcript.
    Finished(String),
    /// With what the process printed.
    Crashed(String),
    Hung,
    /// A thread kept the others waiting at a safepoint.
    Stalled,
}

impl Ending {
    pub fn crashed(log: &str, status: ExitStatus) -> Ending {
        Ending::Crashed(format!("{}\nThe process ended with {status}\n", log.trim()))
    }
}

pub struct Run {
    pub ending: Ending,
    /// The methods that were compiled, each once.
    pub compiled: Vec<String>,
    pub tally: Tally,
}

impl Run {
    pub fn ended(ending: Ending) -> Run {
        Run { ending, compiled: Vec::new(), tally: Tally::default() }
    }

    /// Goes on with another run, unless this one has not finished.
    pub fn followed_by(self, next: impl FnOnce() -> Result<Run, Stop>) -> Result<Run, Stop> {
        let Ending::Finished(_) = self.ending else { return Ok(self) };
        let mut run = next()?;
        run.tally.add(&self.tally);
        run.compiled.retain(|method| !self.compiled.contains(method));
        run.compiled.extend(self.compiled);
        Ok(run)
    }

    /// Takes in reports, up to the last. Without that one, the ending is for the caller to set.
    pub fn read(&mut self, mut reports: impl Read) -> io::Result<()> {
        loop {
            match protocol::receive(&mut reports)? {
                Report::Compiling(method) if !self.compiled.contains(&method) => self.compiled.push(method),
                Report::Compiling(_) | Report::Started(_) => {}
                Report::Stalled => {
                    self.ending = Ending::Stalled;
                    return Ok(());
                }
                Report::Finished { transcript, tally } => {
                    (self.ending, self.tally) = (Ending::Finished(transcript), tally);
                    return Ok(());
                }
            }
        }
    }
}

/// A child that is killed when it is dropped.
pub struct Process(Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Process, Stop> {
        let child = command.process_group(0).spawn();
        Ok(Process(child.map_err(|error| format!("cannot start {}: {error}", command.get_program().display()))?))
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// `None` if it hangs.
    pub fn wait(&mut self, limit: Duration) -> Result<Option<ExitStatus>, Stop> {
        let mut watchdog = Watchdog::new(self.id(), limit);
        while self.0.try_wait()?.is_none() {
            if watchdog.has_hung()? {
                return Ok(None);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(self.0.try_wait()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Its cache is in that folder, so that it depends on no run that the fuzzer has not chosen.
pub fn fuzzer(cache: &TempDir) -> Command {
    // Unlike its path, this is still the same executable after a rebuild.
    let mut command = Command::new(crate::wrapper().unwrap_or("/proc/self/exe".into()));
    command.arg0("brolga").arg("fuzz").env("XDG_CACHE_HOME", cache.path());
    command
}

pub fn other_jvm(java: &Path) -> Command {
    let mut command = Command::new(java);
    command.args(OTHER_OPTIONS);
    command
}

/// Bytes that are not UTF-8 are escaped, so that different ones stay different.
pub fn contents(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect())
}
