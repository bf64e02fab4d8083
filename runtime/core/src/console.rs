//! The VM's own messages. Unlike `println!`, these survive a stream that is closed or full, and write a line at once.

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

#[doc(hidden)]
pub fn write_line(mut stream: impl std::io::Write, line: std::fmt::Arguments) {
    let _ = stream.write_all(format!("{line}\n").as_bytes());
}
