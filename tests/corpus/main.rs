//! Runs every Java program under `tests/corpus` in every mode, on every supported JDK that is installed.
//!
//! A trial is named `jdk25::interpreted::opcodes/Switches`, so the usual filters pick a JDK, a mode or a
//! program. [`program`] describes a test file. Two variables change what runs:
//!
//! - `BLESS=1` runs the chosen programs on HotSpot and writes what they print into their files.
//! - `BROLGA=command` runs that command in place of the built executable, as in `BROLGA=scripts/aarch64`.

mod jdk;
mod program;

use std::{env, path::Path, process::Command, process::Stdio};

use libtest_mimic::{Arguments, Failed, Trial};
use similar::TextDiff;

use jdk::Jdk;
use program::Program;

/// Seconds after which a run counts as hung.
const TIME_LIMIT: &str = "300";

/// The ways to run a program. It must print the same in each.
const MODES: [(&str, &[&str]); 5] = [
    ("interpreted", &["-Xint"]),
    ("default", &[]),
    ("eager", &["-Xbatch", "-XX:CompileThreshold=20"]),
    ("compiled", &["-Xcomp"]),
    ("collecting", &["-XX:+VerifyHeap", "-XX:CollectEvery=1000"]),
];

fn main() {
    let programs: &[Program] = Program::find_all().leak();
    let jdks: &[Jdk] = Jdk::find_all().leak();
    assert!(!jdks.is_empty(), "found no JDK 17, 21 or 25: scripts/test installs one");

    let mut trials = Vec::new();
    for program in programs {
        if env::var_os("BLESS").is_some() {
            trials.push(Trial::test(&program.name, move || bless(program, jdks, jdks[0].compile(programs)?)));
            continue;
        }
        for jdk in jdks {
            for (mode, flags) in MODES.into_iter().filter(|(mode, _)| program.runs_in(mode)) {
                let name = format!("jdk{}::{mode}::{}", jdk.version, program.name);
                trials.push(Trial::test(name, move || check(program, jdk, flags, jdks[0].compile(programs)?)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn check(program: &Program, jdk: &Jdk, mode: &[&str], classes: &Path) -> Result<(), Failed> {
    let brolga = env::var("BROLGA").unwrap_or_else(|_| env!("CARGO_BIN_EXE_brolga").to_owned());
    // The program's own flags come last, so they override the mode's.
    let flags = mode.iter().copied().chain(program.setting("brolga flags"));
    let (command, actual) = observe(Path::new(&brolga), flags, program, jdk, classes)?;
    compare(&program.expected(), &actual).map_err(|difference| format!("{command}\n{difference}").into())
}

fn bless(program: &Program, jdks: &[Jdk], classes: &Path) -> Result<(), Failed> {
    let on_hotspot = |jdk: &Jdk| {
        // Left to itself, HotSpot drops the message and trace of an exception that compiled code often throws.
        let flags = ["-XX:-OmitStackTraceInFastThrow"];
        observe(&jdk.home.join("bin/java"), flags, program, jdk, classes).map(|(_, output)| output)
    };
    let expected = on_hotspot(&jdks[0])?;
    for jdk in &jdks[1..] {
        compare(&expected, &on_hotspot(jdk)?)
            .map_err(|difference| format!("JDK {} and {} disagree\n{difference}", jdks[0].version, jdk.version))?;
    }
    Ok(program.expect(&expected)?)
}

/// Runs a program. Returns the command, and its standard output, standard error and exit status as one text.
fn observe<'a>(
    vm: &Path,
    flags: impl IntoIterator<Item = &'a str>,
    program: &Program,
    jdk: &Jdk,
    classes: &Path,
) -> Result<(String, String), Failed> {
    let mut command = Command::new("timeout");
    command.args(["--kill-after=1", TIME_LIMIT]).arg(vm).args(flags).args(program.setting("flags"));
    command.arg("-cp").arg(classes).arg(program.class()).env("JAVA_HOME", &jdk.home).stdin(Stdio::null());
    command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
    let shown = format!("{command:?}").replace('"', "");
    for variable in ["JDK_JAVA_OPTIONS", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS"] {
        command.env_remove(variable);
    }
    let output = command.output()?;
    let mut text = String::from_utf8_lossy(&output.stdout).into_owned();
    if !output.stderr.is_empty() {
        text += &format!("[standard error]\n{}", String::from_utf8_lossy(&output.stderr));
    }
    if !output.status.success() {
        text += &format!("[{}]\n", output.status);
    }
    Ok((shown, text))
}

fn compare(expected: &str, actual: &str) -> Result<(), String> {
    if expected == actual {
        return Ok(());
    }
    Err(TextDiff::from_lines(expected, actual).unified_diff().context_radius(1).to_string())
}
