//! Runs every Java program under `tests/corpus` in every mode, on every supported JDK that is installed.
//!
//! A trial is named `jdk25::interpreted::opcodes/Switches`, so the usual filters pick a JDK, a mode or a
//! program. [`program`] describes a test file. Two variables change what runs:
//!
//! - `BLESS=1` runs the chosen programs on HotSpot and writes what they print into their files.
//! - `BROLGA=command` runs that command in place of the built executable, as in `BROLGA=scripts/aarch64`.

mod barriers;
mod cache;
mod graphs;
mod jdk;
mod older_cpus;
mod program;
mod snapshots;
mod vm;

use std::{env, path::Path, process::Command, process::Stdio};

use libtest_mimic::{Arguments, Failed, Trial};
use similar::TextDiff;

use jdk::Jdk;
use program::Program;
use vm::VM;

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

/// On a JDK other than the newest, the other modes run only with `--include-ignored` or `BROLGA`.
const QUICK_MODES: [&str; 2] = ["interpreted", "default"];

/// How the names start of the programs that also run with the method area above 4 GB.
const HIGH_LAYOUT: [&str; 7] = [
    "opcodes/",
    "tiers/",
    "heap/",
    "threads/Virtual",
    "library/Native",
    "library/ForeignCalls",
    "passes/Parallelization",
];

fn main() {
    let programs: &[Program] = Program::find_all().leak();
    let mut jdks = Jdk::find_all();
    assert!(!jdks.is_empty(), "found no JDK 17, 21 or 25: scripts/test installs one");
    if let Some(version) = VM.foreign_jdk {
        // The oldest JDK here only lends its javac.
        jdks = vec![Jdk { version, ..jdks.remove(0) }];
    }
    let (jdks, has_older_cpus): (&[Jdk], _) = (jdks.leak(), older_cpus::can_be_emulated());

    let mut trials = Vec::new();
    for program in programs {
        let oldest = &jdks[0];
        let jdks = &jdks[jdks.partition_point(|jdk| Some(jdk.version) < program.since())..];
        let Some(newest) = jdks.last() else { continue };
        if env::var_os("BLESS").is_some() {
            let trial = Trial::test(&program.name, move || bless(program, jdks, oldest.compile(programs)?));
            trials.push(trial.with_ignored_flag(program.setting("unlike HotSpot").next().is_some()));
            continue;
        }
        let on = move |jdk| oldest.compile(programs).map(|classes| Launch::new(program, jdk, classes));
        for jdk in jdks {
            for (mode, flags) in MODES.into_iter().filter(|(mode, _)| program.runs_in(mode)) {
                let name = format!("jdk{}::{mode}::{}", jdk.version, program.name);
                // Compiling every method of the JDK that a program calls takes many seconds.
                let own_methods = (mode == "compiled" && program.setting("modes").next().is_none())
                    .then(|| format!("-XX:CompileOnly={}", program.class()));
                let run = move || {
                    let flags: Vec<_> = flags.iter().copied().chain(own_methods.as_deref()).collect();
                    on(jdk)?.check(&flags)
                };
                let is_routine = jdk.version == newest.version || QUICK_MODES.contains(&mode);
                trials.push(Trial::test(name, run).with_ignored_flag(!is_routine && env::var_os("BROLGA").is_none()));
            }
        }
        let run = move |flags: &[&str]| on(newest)?.run(flags).map(|(_, output)| output);
        if program.setting("pass").next().is_some() {
            trials.push(Trial::test(format!("graphs::{}", program.name), move || Ok(graphs::check(program, run)?)));
        }
        for line in program.settings("snapshot") {
            let name = format!("snapshots::{}", line.split(' ').next().unwrap_or(line));
            trials.push(Trial::test(name, move || Ok(snapshots::check(program, line, run)?)));
        }
        if program.setting("barriers").next().is_some() {
            let name = format!("barriers::{}", program.name);
            trials.push(Trial::test(name, move || Ok(barriers::check(program, run)?)));
        }
        for cpu in older_cpus::CPUS.into_iter().filter(|_| has_older_cpus && older_cpus::matters_to(program)) {
            let run = move || Launch { emulator: &older_cpus::emulating(cpu), ..on(newest)? }.check(&["-Xbatch"]);
            let is_quick = older_cpus::QUICK.contains(&(cpu, &program.name));
            trials.push(Trial::test(format!("cpu::{cpu}::{}", program.name), run).with_ignored_flag(!is_quick));
        }
        for level in program.setting("also with UseAVX") {
            let run =
                move || on(newest)?.check(&["-Xbatch", "-XX:CompileThreshold=200", &format!("-XX:UseAVX={level}")]);
            trials.push(Trial::test(format!("avx{level}::{}", program.name), run));
        }
        for (number, flags) in program.settings("also with").enumerate() {
            let run = move || on(newest)?.check(&Vec::from_iter(flags.split(' ')));
            trials.push(Trial::test(format!("flags{number}::{}", program.name), run));
        }
        if HIGH_LAYOUT.iter().any(|start| program.name.starts_with(start)) && program.runs_in("eager") {
            let run = move || on(newest)?.check(&["-XX:-UseLowAddresses", "-Xbatch", "-XX:CompileThreshold=200"]);
            trials.push(Trial::test(format!("high::{}", program.name), run));
        }
        if ["tiers/", "passes/"].iter().any(|folder| program.name.starts_with(folder)) && program.runs_in("eager") {
            trials.push(Trial::test(format!("warm::{}", program.name), move || on(newest)?.check_warm()));
            let run = move || on(newest)?.check(&["-Xbatch", "-XX:SecondLevelDelay=0", "-XX:CompileThreshold=200"]);
            trials.push(Trial::test(format!("second::{}", program.name), run));
        }
    }
    if env::var_os("BLESS").is_none() {
        trials.extend(cache::trials(jdks));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

/// How a program is started.
#[derive(Clone, Copy)]
struct Launch<'a> {
    program: &'a Program,
    jdk: &'a Jdk,
    classes: &'a Path,
    /// The command that goes before the VM's.
    emulator: &'a [String],
    /// Without a cache of its own, a run shares the booted VM with the others, but no code.
    cache: Option<&'a Path>,
}

impl<'a> Launch<'a> {
    fn new(program: &'a Program, jdk: &'a Jdk, classes: &'a Path) -> Launch<'a> {
        Launch { program, jdk, classes, emulator: &[], cache: None }
    }

    fn run(self, mode: &[&str]) -> Result<(String, String), String> {
        // The program's own flags come last, so they override the mode's.
        let flags = self.cache.is_none().then_some("-XX:-ReuseCode").into_iter().chain(mode.iter().copied());
        observe(self, &VM.command, flags.chain(self.program.setting("brolga flags"))).map_err(|error| error.to_string())
    }

    fn check(self, mode: &[&str]) -> Result<(), Failed> {
        let (command, actual) = self.run(mode)?;
        compare(&self.program.expected(), &actual).map_err(|difference| format!("{command}\n{difference}").into())
    }

    /// The second run uses the first one's code.
    fn check_warm(self) -> Result<(), Failed> {
        let cache = tempfile::tempdir()?;
        let launch = Launch { cache: Some(cache.path()), ..self };
        (0..2).try_for_each(|_| launch.check(&["-Xbatch", "-XX:CompileThreshold=100"]))
    }
}

fn bless(program: &Program, jdks: &[Jdk], classes: &Path) -> Result<(), Failed> {
    let on_hotspot = |jdk: &Jdk| {
        // Left to itself, HotSpot drops the message and trace of an exception that compiled code often throws.
        let flags = ["-XX:-OmitStackTraceInFastThrow"];
        observe(Launch::new(program, jdk, classes), &jdk.home.join("bin/java"), flags).map(|(_, output)| output)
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
    launch: Launch,
    vm: &Path,
    flags: impl IntoIterator<Item = &'a str>,
) -> std::io::Result<(String, String)> {
    let Launch { program, jdk, classes, emulator, cache } = launch;
    let mut command = Command::new("timeout");
    command.args(["--kill-after=1", TIME_LIMIT]).args(emulator).arg(vm).args(flags).args(program.setting("flags"));
    command.arg("-cp").arg(classes).arg(program.class()).env("JAVA_HOME", &jdk.home).stdin(Stdio::null());
    command.env("XDG_CACHE_HOME", cache.unwrap_or(Path::new(env!("CARGO_TARGET_TMPDIR"))));
    // For `support/Child.java`.
    command.env("VM", vm).env("CC", VM.c_compiler());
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
