//! The VM's own messages. Unlike `println!`, these survive a stream that is closed or full, and write a line at once.

use std::io::Write;

use crate::options::VmOutput;
use crate::vm::vm;

/// Writes a line to standard error.
#[macro_export]
macro_rules! complain {
    ($($argument:tt)*) => { $crate::console::write_line(std::io::stderr(), format_args!($($argument)*)) };
}

/// Writes a line to standard output.
#[macro_export]
macro_rules! inform {
    ($($argument:tt)*) => { $crate::console::write_line(std::io::stdout(), format_args!($($argument)*)) };
}

/// Writes a report that `-XX:+DisplayVMOutputToStderr` moves and `-XX:-DisplayVMOutput` hides. Logs are not such.
pub fn display(text: &[u8]) {
    let _ = match vm().options.output {
        VmOutput { is_hidden: true, .. } => Ok(()),
        VmOutput { is_to_stderr: true, .. } => std::io::stderr().write_all(text),
        _ => std::io::stdout().write_all(text),
    };
}

#[doc(hidden)]
pub fn write_line(mut stream: impl Write, line: std::fmt::Arguments) {
    let _ = stream.write_all(format!("{line}\n").as_bytes());
}
