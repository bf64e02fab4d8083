//! Times one method, by running `MethodHarness.java` as the main class. Any JVM can run it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use brolga_jdk::Settings;

use super::outcome::Outcome;
use super::probe::Log;
use super::process;
use super::results::Run;
use super::statistics::median;
use super::subject::this_executable;
use crate::arguments::{JavaCommand, class_path};
use crate::pattern::{MethodPattern, names_type, suggest};
use crate::report::text::count;

pub const MAIN_CLASS: &str = "brolga.MethodHarness";
const JAVAC: [&str; 9] = [
    "-m",
    "jdk.compiler/com.sun.tools.javac.Main",
    "-source",
    "17",
    "-target",
    "17",
    "-Xlint:-options",
    "-proc:none",
    "-d",
];

pub struct Harness {
    /// `java`'s arguments.
    pub arguments: Vec<OsString>,
    /// Where the harness leaves what it has found: lines of fields that are separated by tabs.
    answers: PathBuf,
}

/// A method that the harness has listed.
struct Candidate {
    class: String,
    name: String,
    is_static: bool,
    parameters: Vec<String>,
}

impl Candidate {
    fn spelled(&self) -> String {
        format!("{}.{}({})", self.class, self.name, self.parameters.join(", "))
    }
}

/// The method's arguments take the place of a main class, so `-jar FILE` only says where the classes are.
pub fn with_jar_as_class_path(mut java: JavaCommand) -> JavaCommand {
    if let Some(index) = java.options.iter().position(|option| option == "-jar").filter(|_| !java.operands.is_empty()) {
        java.options.remove(index);
        java.options.extend(["-cp".into(), java.operands.remove(0)]);
    }
    java
}

impl Harness {
    /// Compiles the harness, finds the method, and checks its arguments.
    pub fn prepare(
        pattern: &MethodPattern,
        java: &JavaCommand,
        settings: &Settings,
        folder: &Path,
    ) -> Result<Harness, String> {
        let (source, classes, brolga) = (folder.join("MethodHarness.java"), folder.join("harness"), this_executable()?);
        std::fs::write(&source, include_str!("MethodHarness.java")).map_err(|error| error.to_string())?;
        process::run(Command::new(&brolga).args(JAVAC).args([&classes, &source]), "javac, which --method needs,")?;

        let mut path = class_path(settings);
        path.push(":");
        path.push(classes);
        let answers = folder.join("answers");
        let mut arguments = java.options.clone();
        arguments.extend(["-cp".into(), path, MAIN_CLASS.into(), answers.clone().into()]);
        let mut harness = Harness { arguments, answers };
        let ask = |question: &[&str]| {
            let mut command = Command::new(&brolga);
            process::run(
                command.arg("-XX:-UseCache").args(&harness.arguments).args(question),
                "the search for the method",
            )?;
            harness.answers()
        };
        let known: Vec<_> = ask(&["classes"])?.into_iter().flatten().collect();
        let matching = known.iter().map(String::as_str).filter(|class| names_type(&pattern.class, class));
        // The JDK's classes are not listed.
        let question: Vec<_> = ["methods", &pattern.class].into_iter().chain(matching).collect();
        let candidate = |mut fields: Vec<String>| {
            let parameters = fields.split_off(3.min(fields.len()));
            let [class, name, is_static] = fields.try_into().ok()?;
            Some(Candidate { class, name, is_static: is_static == "true", parameters })
        };
        let candidates: Vec<_> = ask(&question)?.into_iter().filter_map(candidate).collect();
        if candidates.is_empty() {
            let nearest = suggest(&pattern.class, known.into_iter().map(|class| (class, false)));
            return Err(format!("no class on the class path matches {}.{nearest}", pattern.class));
        }
        let chosen = choose(pattern, &candidates, java.operands.len())?;
        let words = ["time", &chosen.class, &chosen.name, &chosen.parameters.join(",")].map(OsString::from);
        harness.arguments.extend(words.into_iter().chain(java.operands.iter().cloned()));
        Ok(harness)
    }

    fn answers(&self) -> Result<Vec<Vec<String>>, String> {
        let text = std::fs::read(&self.answers).map_err(|_| "the method ended the process instead of returning.")?;
        let _ = std::fs::remove_file(&self.answers);
        Ok(String::from_utf8_lossy(&text).lines().map(|line| line.split('\t').map(Into::into).collect()).collect())
    }

    /// Replaces the figures of the whole process with those of one call.
    pub fn read_timings(&self, run: &mut Run, log: Option<&Log>) -> Result<Outcome, String> {
        let (mut measured, mut calls, mut results, mut heap) = (Vec::new(), 0.0, Vec::new(), Vec::new());
        for fields in self.answers()? {
            let numbers: Vec<f64> = fields.iter().skip(1).filter_map(|field| field.parse().ok()).collect();
            match (&*fields[0], &numbers[..]) {
                (phase @ ("warming" | "measured"), &[end, nanoseconds, count]) => {
                    run.curve.push((end / 1e9, nanoseconds / 1e9 / count));
                    if phase == "measured" {
                        measured.push(nanoseconds / 1e9 / count);
                        calls += count;
                    }
                }
                ("heap", &[at, used]) => heap.push((at / 1e9, used)),
                ("unsteady", _) => run.is_unsteady = true,
                _ => results.push(fields[1..].join("\t")),
            }
        }
        (run.time, run.processor_time) = (median(&measured), None);
        if let (Some(internals), Some(log), &[(start, before), (end, after)]) = (&mut run.internals, log, &heap[..]) {
            let freed = log.freed.iter().filter(|(at, _)| (start..end).contains(at)).map(|&(_, bytes)| bytes as f64);
            internals.allocated = (after - before + freed.sum::<f64>()).max(0.0) / calls;
        }
        let [first, last] = results.try_into().map_err(|_| "the harness gave no result.")?;
        Ok(Outcome::Results(first, last))
    }
}

fn choose<'a>(pattern: &MethodPattern, candidates: &'a [Candidate], arguments: usize) -> Result<&'a Candidate, String> {
    let list = |methods: &[&Candidate]| methods.iter().map(|it| format!("\n  {}", it.spelled())).collect::<String>();
    let named: Vec<_> =
        candidates.iter().filter(|it| pattern.matches_parts(&it.class, &it.name, &it.parameters)).collect();
    let statics: Vec<_> = named.iter().copied().filter(|it| it.is_static).collect();
    let fitting: Vec<_> = statics.iter().copied().filter(|it| it.parameters.len() == arguments).collect();
    Err(match fitting[..] {
        [only] => return Ok(only),
        [] if named.is_empty() => {
            let spell = |it: &Candidate| match pattern.parameters {
                Some(_) => (it.spelled(), false),
                None => (format!("{}.{}", it.class, it.name), false),
            };
            format!("no method matches {pattern}.{}", suggest(&pattern.to_string(), candidates.iter().map(spell)))
        }
        [] if statics.is_empty() => format!("{pattern} is not static. Time a static method that calls it."),
        [] => format!("no method that matches {pattern} takes {}:{}", count(arguments, "argument"), list(&statics)),
        _ => format!("{pattern} matches several methods. Name one of them in full:{}", list(&fitting)),
    })
}
