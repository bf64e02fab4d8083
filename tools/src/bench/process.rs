//! Runs a command to its end, and measures it.
//!
//! Linux starts a child's peak resident size at its parent's. So this process has to stay smaller than any JVM, and
//! never holds a command's output in memory.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};

use crate::clock;

/// How much of a failed command's standard error is quoted.
const LINES_QUOTED: usize = 12;
const BYTES_QUOTED: u64 = 4096;

pub struct Finished {
    /// By [`clock::now`].
    pub started: f64,
    pub elapsed: f64,
    pub processor_time: f64,
    pub peak_memory: f64,
    pub output: File,
}

/// Fails unless the command succeeds. Its output goes to files, so that no reader competes with it.
pub fn run(command: &mut Command, name: &str) -> Result<Finished, String> {
    let (finished, status, errors) = wait_for(command).map_err(|error| format!("cannot run {name}: {error}"))?;
    if status.success() {
        return Ok(finished);
    }
    let text =
        [errors, finished.output].into_iter().flat_map(start_of).find(|text| !text.is_empty()).unwrap_or_default();
    let quoted: String = text.lines().take(LINES_QUOTED).map(|line| format!("\n  {line}")).collect();
    Err(format!("{name} failed with {status}{quoted}"))
}

fn wait_for(command: &mut Command) -> io::Result<(Finished, ExitStatus, File)> {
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
        output,
    };
    Ok((finished, ExitStatus::from_raw(status), errors))
}

fn start_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(BYTES_QUOTED).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
