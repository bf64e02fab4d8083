//! Runs a command to its end, and measures it.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};

use crate::clock;

/// How much of a failed command's standard error is quoted.
const LINES_QUOTED: usize = 12;

pub struct Finished {
    /// By [`clock::now`].
    pub started: f64,
    pub elapsed: f64,
    pub processor_time: f64,
    pub peak_memory: f64,
    pub output: Vec<u8>,
}

/// Fails unless the command succeeds. Its output goes to files, so that no reader competes with it.
pub fn run(command: &mut Command, name: &str) -> Result<Finished, String> {
    let (finished, status, errors) = wait_for(command).map_err(|error| format!("cannot run {name}: {error}"))?;
    if status.success() {
        return Ok(finished);
    }
    let text = String::from_utf8_lossy(if errors.is_empty() { &finished.output } else { &errors });
    let quoted: String = text.lines().take(LINES_QUOTED).map(|line| format!("\n  {line}")).collect();
    Err(format!("{name} failed with {status}{quoted}"))
}

fn wait_for(command: &mut Command) -> io::Result<(Finished, ExitStatus, Vec<u8>)> {
    let (output, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let started = clock::now();
    let (id, mut status) = (command.spawn()?.id(), 0);
    // SAFETY: zero is a valid `rusage`, and the child is ours. `Child::wait` would not give its usage.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        if libc::wait4(id as libc::pid_t, &mut status, 0, &mut usage) < 0 {
            return Err(io::Error::last_os_error());
        }
        usage
    };
    let (elapsed, seconds) =
        (clock::now() - started, |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6);
    let finished = Finished {
        started,
        elapsed,
        processor_time: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_memory: usage.ru_maxrss as f64 * 1024.0,
        output: contents(output)?,
    };
    Ok((finished, ExitStatus::from_raw(status), contents(errors)?))
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}
