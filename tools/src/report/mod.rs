//! Where a tool's report goes: to the terminal as text, to standard output as JSON, and into a page.
//!
//! A page is one file: the report's JSON, and a script that draws it. The scripts make elements and text nodes and
//! never parse markup, so whatever comes from the program stays text.

mod progress;
pub mod text;

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::ExitCode;

pub use progress::Progress;
use serde::Serialize;

#[derive(clap::Args)]
pub struct OutputOptions {
    /// Print the report as JSON, and nothing else, on standard output
    #[arg(long)]
    json: bool,
    /// Also write the report as one page that works offline
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

pub struct Output {
    standard: File,
    is_json: bool,
    page: Option<PathBuf>,
}

impl Output {
    /// Fails now, and not after a long run, if the page cannot be written.
    pub fn open(options: &OutputOptions) -> Result<Output, String> {
        if let Some(path) = &options.html {
            let existed = path.exists();
            let probe = File::options().append(true).create(true).open(path);
            probe.map_err(|error| format!("cannot write {}: {error}", path.display()))?;
            if !existed {
                let _ = std::fs::remove_file(path);
            }
        }
        // A copy, since the program may close its standard output.
        let standard = io::stdout().as_fd().try_clone_to_owned().map_err(|error| error.to_string())?.into();
        if options.json {
            // SAFETY: both descriptors are the process's standard ones.
            unsafe { libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) };
        }
        Ok(Output { standard, is_json: options.json, page: options.html.clone() })
    }

    /// Whether [`Self::publish`] has any use for the report.
    pub fn needs_data(&self) -> bool {
        self.is_json || self.page.is_some()
    }

    /// Prints text, unless JSON was asked for. A name from the program cannot send the terminal a command.
    pub fn print(&self, text: &str) {
        if !self.is_json {
            let text = text.replace(|letter: char| letter.is_control() && letter != '\n', "\u{fffd}");
            // A reader that has gone away, as `head` does, is no failure.
            let _ = (&self.standard).write_all(text.as_bytes());
        }
    }

    /// Writes the JSON and the page, if they were asked for.
    pub fn publish(&self, tool: &str, script: &str, report: &impl Serialize) -> Result<(), String> {
        if !self.needs_data() {
            return Ok(());
        }
        let json = serde_json::to_string(report).map_err(|error| error.to_string())?;
        if self.is_json {
            let _ = writeln!(&self.standard, "{json}");
        }
        let Some(path) = &self.page else { return Ok(()) };
        let written = std::fs::write(path, page(tool, script, &json));
        written.map_err(|error| format!("cannot write {}: {error}", path.display()))
    }
}

fn page(tool: &str, script: &str, json: &str) -> String {
    format!(
        include_str!("page.html"),
        tool = tool,
        style = include_str!("page.css"),
        // In JSON a `<` occurs only inside a string. Without one, nothing can end the element.
        json = json.replace('<', "\\u003c"),
        library = include_str!("page.js"),
        script = script,
    )
}

/// Prints all that a tool has to say. A reader that has gone away, as `head` does, is no failure.
pub fn print(text: &str) -> Result<ExitCode, String> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(format!("cannot print: {error}")),
        _ => Ok(ExitCode::SUCCESS),
    }
}

/// Ends a process whose program has ended with `status`. A failure of the tool's own makes a success a failure.
pub fn exit(tool: &str, failures: &[String], status: i32) -> ! {
    for failure in failures {
        eprintln!("brolga {tool}: {failure}");
    }
    std::process::exit(if status == 0 && !failures.is_empty() { crate::TROUBLE.into() } else { status })
}
