//! The VM's own messages. Unlike `println!`, these survive a stream that is closed or full, and write a line at once.

use std::io::Write;

use crate::platform::host::Hooks;
use crate::platform::options::{VmOutput, options};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Output,
    Error,
}

/// Writes a line to standard error.
#[macro_export]
macro_rules! complain {
    ($($argument:tt)*) => { $crate::console::write_line($crate::console::Stream::Error, format_args!($($argument)*)) };
}

/// Writes a line to standard output.
#[macro_export]
macro_rules! inform {
    ($($argument:tt)*) => { $crate::console::write_line($crate::console::Stream::Output, format_args!($($argument)*)) };
}

/// Writes a report that `-XX:+DisplayVMOutputToStderr` moves and `-XX:-DisplayVMOutput` hides. Logs are not such.
pub fn display(text: &[u8]) {
    match options().output {
        VmOutput { is_hidden: true, .. } => {}
        VmOutput { is_to_stderr: true, .. } => write(Stream::Error, text),
        _ => write(Stream::Output, text),
    }
}

pub fn write(stream: Stream, text: &[u8]) {
    match (Hooks::current().print, stream) {
        (Some(print), _) => print(stream, text),
        (None, Stream::Output) => _ = std::io::stdout().write_all(text),
        (None, Stream::Error) => _ = std::io::stderr().write_all(text),
    }
}

#[doc(hidden)]
pub fn write_line(stream: Stream, line: std::fmt::Arguments) {
    write(stream, format!("{line}\n").as_bytes());
}

/// Ends the process, when a limit is met where no Java error can be thrown.
pub fn fatal(cause: impl std::fmt::Display) -> ! {
    crate::complain!("brolga: fatal: {cause}");
    crate::platform::host::before_failing();
    // SAFETY: `_exit` has no preconditions. It skips exit handlers, which other threads could be holding up.
    unsafe { libc::_exit(1) }
}
