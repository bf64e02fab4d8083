//! Runs programs in other processes, so that a crash or a hang is only a result.
//!
//! Generated programs go to long-lived servers, which start again when they are next needed. The user's program gets a
//! process for each run. Children have a process group of their own, so Ctrl-C reaches only the fuzzer.

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

use tempfile::{NamedTempFile, TempDir};

use super::protocol::{self, Report, Tally};
use super::schedule::Schedule;
use super::watchdog::{self, Watchdog};
use super::{Stop, harness};

/// A generated program takes milliseconds. Starting a JVM, or another one's first runs, may take longer.
const RUN_LIMIT: Duration = Duration::from_secs(3);
const SLOW_LIMIT: Duration = Duration::from_secs(60);
/// A worker never frees the code that it has saved, so it is replaced after this many runs, between two programs.
const MAX_RUNS: u32 = 10_000;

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
}

pub struct Run {
    pub ending: Ending,
    /// The methods that were compiled, each once.
    pub compiled: Vec<String>,
    pub tally: Tally,
}

impl Run {
    fn ended(ending: Ending) -> Run {
        Run { ending, compiled: Vec::new(), tally: Tally::default() }
    }

    /// Goes on with another run, unless this one has not finished.
    pub fn then(self, next: impl FnOnce() -> Result<Run, Stop>) -> Result<Run, Stop> {
        let Ending::Finished(_) = self.ending else { return Ok(self) };
        let mut run = next()?;
        run.tally.add(&self.tally);
        run.compiled.retain(|method| !self.compiled.contains(method));
        run.compiled.extend(self.compiled);
        Ok(run)
    }

    /// Takes in reports, up to the last. Without that one, the ending is for the caller to set.
    fn read(&mut self, mut reports: impl Read) -> io::Result<()> {
        loop {
            match protocol::receive(&mut reports)? {
                Report::Compiling(method) if !self.compiled.contains(&method) => self.compiled.push(method),
                Report::Compiling(_) | Report::Started(_) => {}
                Report::Finished { transcript, tally } => {
                    (self.ending, self.tally) = (Ending::Finished(transcript), tally);
                    return Ok(());
                }
            }
        }
    }
}

/// A child that is killed when it is dropped.
struct Process(Child);

impl Process {
    fn spawn(command: &mut Command) -> Result<Process, Stop> {
        let child = command.process_group(0).spawn();
        Ok(Process(child.map_err(|error| format!("cannot start {}: {error}", command.get_program().display()))?))
    }

    /// `None` if it hangs.
    fn wait(&mut self, limit: Duration) -> Result<Option<ExitStatus>, Stop> {
        let mut watchdog = Watchdog::new(self.0.id(), limit);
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
fn fuzzer(cache: &TempDir) -> Command {
    // Unlike its path, this is still the same executable after a rebuild.
    let mut command = Command::new(crate::wrapper().unwrap_or("/proc/self/exe".into()));
    command.arg0("brolga").arg("fuzz").env("XDG_CACHE_HOME", cache.path());
    command
}

/// Bytes that are not UTF-8 are escaped, so that different ones stay different.
fn contents(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect())
}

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
        Watched(&self.socket, Watchdog::new(self.process.0.id(), limit))
    }

    /// Why talking to it has failed.
    fn failure(&mut self, error: &io::Error) -> Result<Ending, Stop> {
        watchdog::check_interruption()?;
        let status = if error.kind() == io::ErrorKind::TimedOut { None } else { self.process.wait(RUN_LIMIT)? };
        let Some(status) = status else { return Ok(Ending::Hung) };
        Ok(Ending::Crashed(format!("{}\nThe process ended with {status}\n", contents(&self.log)?.trim())))
    }
}

/// One job's processes.
pub struct Runner {
    /// For brolga's VM.
    pub options: Vec<String>,
    worker: Option<Server>,
    /// The worker's Java release.
    release: u16,
    /// Another JVM.
    other: Option<Server>,
}

impl Runner {
    pub fn new(options: Vec<String>) -> Runner {
        Runner { options, worker: None, release: 0, other: None }
    }

    /// Makes the next run independent of those so far.
    pub fn restart(&mut self) {
        self.worker = None;
    }

    /// What the worker has printed.
    pub fn log(&self) -> io::Result<String> {
        self.worker.as_ref().map_or(Ok(String::new()), |worker| contents(&worker.log))
    }

    pub fn run_generated(&mut self, classes: &[u8], schedule: &Schedule) -> Result<Run, Stop> {
        let mut worker = match self.worker.take().filter(|worker| worker.runs < MAX_RUNS || schedule.compiles()) {
            Some(worker) => worker,
            None => {
                let cache = tempfile::tempdir()?;
                let (worker, greeting) = Server::start(fuzzer(&cache).arg("--serve").args(&self.options), cache)?;
                if let Ok(Report::Started(release)) = serde_json::from_slice(&greeting) {
                    self.release = release;
                }
                worker
            }
        };
        worker.runs += 1;
        let mut run = Run::ended(Ending::Hung);
        let sent =
            protocol::send(&worker.socket, schedule).and_then(|()| protocol::send_bytes(&worker.socket, classes));
        match sent.and_then(|()| run.read(worker.watched(RUN_LIMIT))) {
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
        let (server, release) =
            Server::start(Command::new(java).args(OTHER_OPTIONS).arg("-cp").arg(folder.path()).arg("Runner"), folder)?;
        let (release, own) = (String::from_utf8_lossy(&release), self.release);
        if release != own.to_string() {
            let problem =
                format!("{} is Java {release}, and brolga runs the class library of Java {own}", java.display());
            return Err(format!("{problem}: set JAVA_HOME to a JDK of the same release").into());
        }
        Ok(server)
    }
}

/// Its transcript is what it prints and its exit status. Its standard input is empty.
fn run_to_end(command: &mut Command, limit: Duration) -> Result<Ending, Stop> {
    let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let Some(status) = Process::spawn(command)?.wait(limit)? else { return Ok(Ending::Hung) };
    let (output, errors) = (contents(&output)?, contents(&errors)?);
    Ok(match status.signal() {
        Some(_) => Ending::Crashed(format!("{}\nThe process ended with {status}\n", errors.trim())),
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
        let ending = self.run_with(fuzzer(cache).arg("--journal").arg(journal.path()).arg("--").args(options))?;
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
        self.run_with(Command::new(java).args(OTHER_OPTIONS)).map(Run::ended)
    }
}
