//! Runs the tools as a user does. The tests that need Chromium, Ant or JPype run with `--ignored`.

mod bench;
mod docs;
mod embedding;
mod explain;
mod installation;
mod pages;
mod trace;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

const BROLGA: &str = env!("CARGO_BIN_EXE_brolga");
const SOURCES: [&str; 3] = ["examples/Frames.java", "examples/Shapes.java", "tests/tools/Subjects.java"];

struct Ran {
    status: i32,
    output: String,
    errors: String,
}

impl Ran {
    fn of(command: &mut Command) -> Ran {
        let ended = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let [output, errors] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ran { status: ended.status.code().unwrap_or(-1), output, errors }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.output).unwrap_or_else(|error| panic!("{error}\n{}{}", self.output, self.errors))
    }

    #[track_caller]
    fn succeeded(self) -> Ran {
        assert_eq!(self.status, 0, "{}{}", self.output, self.errors);
        self
    }

    /// Checks that a tool could not do its job, and said why.
    #[track_caller]
    fn complained(&self, cause: &str) {
        assert!(self.status == 2 && self.errors.contains(cause), "status {}: {}", self.status, self.errors);
    }
}

fn scratch() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR"))
}

fn run(command: &mut Command) -> Ran {
    command.current_dir(env!("CARGO_MANIFEST_DIR")).env("XDG_CACHE_HOME", scratch().join("tools-cache"));
    Ran::of(command)
}

static CLASSES: LazyLock<PathBuf> = LazyLock::new(|| {
    let classes = scratch().join("tools classes");
    let javac = ["-m", "jdk.compiler/com.sun.tools.javac.Main", "-g", "-encoding", "UTF-8", "-d"];
    run(Command::new(BROLGA).args(javac).arg(&classes).args(SOURCES)).succeeded();
    classes
});

/// Runs a tool with the tests' classes on the class path.
fn tool<'a>(name: &str, arguments: impl IntoIterator<Item = &'a str>) -> Ran {
    run(Command::new(BROLGA).arg(name).arg("-cp").arg(&*CLASSES).args(arguments))
}

/// The same, for a command line whose arguments have no spaces.
fn brolga(line: &str) -> Ran {
    let (name, arguments) = line.split_once(' ').expect("a tool and its arguments");
    tool(name, arguments.split(' '))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().expect("a list").iter()
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("a number")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(words.contains(part), "{part:?} is not in:\n{text}"));
}
