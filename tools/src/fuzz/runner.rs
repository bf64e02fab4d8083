//! Runs generated programs in long-lived servers, which start again when they are next needed.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use tempfile::TempDir;

use super::process::{self, Ending, Process, Run, contents};
use super::protocol::{self, Report};
use super::schedule::Schedule;
use super::watchdog::{self, Watchdog};
use super::{Stop, harness};

/// For a process that has closed its socket to end.
const EXIT_LIMIT: Duration = Duration::from_secs(3);
/// For starting a JVM, and for another one's runs.
const SLOW_LIMIT: Duration = Duration::from_secs(60);
/// A worker never frees the code that it has saved, so it is replaced after this many runs, between two programs.
const MAX_RUNS: u32 = 10_000;

struct Server {
    process: Process,
    socket: UnixStream,
    /// Its standard output and standard error.
    log: File,
    /// Its cache, or its class path.
    _folder: TempDir,
    runs: u32,
}

/// Reads from a server for as long as its watchdog allows.
struct Watched<'a>(&'a UnixStream, Watchdog);

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.0.read(buffer) {
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
                result => return result,
            }
            if self.1.has_hung().unwrap_or(true) {
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
    }
}

impl Server {
    /// Also returns its first message.
    fn start(command: &mut Command, folder: TempDir) -> Result<(Server, Vec<u8>), Stop> {
        let ((socket, other_end), log) = (UnixStream::pair()?, tempfile::tempfile()?);
        socket.set_read_timeout(Some(watchdog::INTERVAL))?;
        command.stdin(OwnedFd::from(other_end)).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let process = Process::spawn(command);
        // The command's copy of the socket would hide the server's end.
        command.stdin(Stdio::null());
        let mut server = Server { process: process?, socket, log, _folder: folder, runs: 0 };
        match protocol::receive_bytes(server.watched(SLOW_LIMIT)) {
            Ok(greeting) => Ok((server, greeting)),
            Err(error) => Err(Stop::Failed(match server.failure(&error)? {
                Ending::Crashed(log) => format!("a JVM did not start:\n{}", log.trim_end()),
                _ => "a JVM did not start in time".into(),
            })),
        }
    }

    fn watched(&self, limit: Duration) -> Watched<'_> {
        Watched(&self.socket, Watchdog::new(self.process.id(), limit))
    }

    /// Without the warning that every worker starts with, which says nothing about a run.
    fn printed(&self) -> io::Result<String> {
        Ok(contents(&self.log)?.replacen(harness::VECTOR_WARNING, "", 1))
    }

    /// Why talking to it has failed.
    fn failure(&mut self, error: &io::Error) -> Result<Ending, Stop> {
        watchdog::check_interruption()?;
        let status = if error.kind() == io::ErrorKind::TimedOut { None } else { self.process.wait(EXIT_LIMIT)? };
        let Some(status) = status else { return Ok(Ending::Hung) };
        Ok(Ending::crashed(&self.printed()?, status))
    }
}

/// One job's processes.
pub struct Runner {
    /// For brolga's VM.
    pub options: Vec<String>,
    run_limit: Duration,
    worker: Option<Server>,
    /// The worker's Java release.
    release: u16,
    /// Another JVM.
    other: Option<Server>,
}

impl Runner {
    pub fn new(options: Vec<String>, hang_seconds: u32) -> Runner {
        Runner { options, run_limit: Duration::from_secs(hang_seconds.into()), worker: None, release: 0, other: None }
    }

    /// Makes the next run independent of those so far.
    pub fn restart(&mut self) {
        self.worker = None;
    }

    /// What the worker has printed.
    pub fn log(&self) -> io::Result<String> {
        self.worker.as_ref().map_or(Ok(String::new()), Server::printed)
    }

    pub fn run_generated(&mut self, classes: &[u8], schedule: &Schedule) -> Result<Run, Stop> {
        let mut worker = match self.worker.take().filter(|worker| worker.runs < MAX_RUNS || schedule.compiles()) {
            Some(worker) => worker,
            None => {
                let cache = tempfile::tempdir()?;
                let (worker, greeting) =
                    Server::start(process::fuzzer(&cache).arg("--serve").args(&self.options), cache)?;
                if let Ok(Report::Started(release)) = serde_json::from_slice(&greeting) {
                    self.release = release;
                }
                worker
            }
        };
        worker.runs += 1;
        // No thread would ever be the sole one again, so this worker is replaced after the program.
        if !schedule.compiles() && harness::foreign::forbids_sole_thread(classes) {
            worker.runs = MAX_RUNS;
        }
        let mut run = Run::ended(Ending::Hung);
        let sent =
            protocol::send(&worker.socket, schedule).and_then(|()| protocol::send_bytes(&worker.socket, classes));
        match sent.and_then(|()| run.read(worker.watched(self.run_limit))) {
            // Only a worker that is put back is used again. Any other is killed as it is dropped.
            Ok(()) if run.ending == Ending::Stalled => {}
            Ok(()) => self.worker = Some(worker),
            Err(error) => run.ending = worker.failure(&error)?,
        }
        Ok(run)
    }

    /// Comes after a run of brolga's own.
    pub fn run_generated_on(&mut self, java: &Path, classes: &[u8]) -> Result<Run, Stop> {
        let mut server = match self.other.take() {
            Some(other) => other,
            None => self.start_other(java)?,
        };
        let sent = protocol::send_bytes(&server.socket, classes);
        Ok(Run::ended(match sent.and_then(|()| protocol::receive_bytes(server.watched(SLOW_LIMIT))) {
            Ok(transcript) => {
                self.other = Some(server);
                Ending::Finished(String::from_utf8_lossy(&transcript).into())
            }
            Err(error) => server.failure(&error)?,
        }))
    }

    fn start_other(&self, java: &Path) -> Result<Server, Stop> {
        let folder = tempfile::tempdir()?;
        harness::write(harness::CLASSES.iter(), folder.path())?;
        let (server, release) = Server::start(
            process::other_jvm(java).args([harness::EXPORT, "-cp"]).arg(folder.path()).arg("Runner"),
            folder,
        )?;
        let (release, own) = (String::from_utf8_lossy(&release), self.release);
        if release != own.to_string() {
            let problem =
                format!("{} is Java {release}, and brolga runs the class library of Java {own}", java.display());
            return Err(format!("{problem}: set JAVA_HOME to a JDK of the same release").into());
        }
        Ok(server)
    }
}
