//! Runs a program interpreted and in one other way, and judges the difference.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::own_program::OwnProgram;
use super::process::{Ending, Run};
use super::runner::Runner;
use super::schedule::Schedule;
use super::{Stop, protocol, stall, watchdog};
use crate::assembler::assemble;

/// No generated program is meant to meet these.
const LINKAGE_ERRORS: [&str; 8] = [
    "VerifyError",
    "ClassFormatError",
    "ClassNotFoundException",
    "NoSuchFieldError",
    "NoSuchMethodError",
    "AbstractMethodError",
    "IllegalAccessError",
    "IncompatibleClassChangeError",
];

/// Starts the line of a transcript by which a team says that it has seen what no correct JVM does.
pub const FORBIDDEN: &str = "Forbidden: ";

#[derive(Clone)]
pub enum Subject {
    Generated { listing: String, classes: Vec<u8> },
    Own(OwnProgram),
}

/// What a program's interpreted run is compared with.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rival {
    Schedule(Schedule),
    /// The `java` of another JVM.
    Against(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Mismatch,
    Crash,
    Hang,
    /// A generated program did not link, through a fault of the generator or of the VM.
    Rejection,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

pub struct Symptom {
    pub kind: Kind,
    /// What tells it from others of its kind, such as the place of a panic. It may be empty.
    pub cause: String,
    /// The transcript of the interpreted run.
    pub expected: String,
    pub actual: String,
    /// The methods that had been compiled.
    pub compiled: Vec<String>,
}

impl Subject {
    pub fn generated(listing: String) -> Result<Subject, String> {
        Ok(Subject::Generated { classes: protocol::pack(&assemble(&listing)?), listing })
    }

    pub fn run(&self, runner: &mut Runner, rival: &Rival) -> Result<Run, Stop> {
        match (self, rival) {
            (Subject::Generated { classes, listing }, Rival::Schedule(schedule)) => {
                let Some(difference) = schedule.after else { return runner.run_generated(classes, schedule) };
                let earlier = protocol::pack(&assemble(&difference.apply(listing))?);
                runner.run_generated(&earlier, schedule)?.followed_by(|| runner.run_generated(classes, schedule))
            }
            (Subject::Generated { classes, .. }, Rival::Against(java)) => runner.run_generated_on(java, classes),
            (Subject::Own(program), Rival::Schedule(schedule)) => {
                let cache = tempfile::tempdir()?;
                let run = || program.run(&runner.options, schedule, &cache);
                if schedule.after.is_some() { run()?.followed_by(run) } else { run() }
            }
            (Subject::Own(program), Rival::Against(java)) => program.run_on(java),
        }
    }

    /// The transcript of the interpreted run, unless even that goes wrong.
    pub fn interpret(&self, runner: &mut Runner) -> Result<Result<String, Symptom>, Stop> {
        let run = self.run(runner, &Rival::interpreter())?;
        let Ending::Finished(transcript) = run.ending else { return Ok(Err(Symptom::of("", run))) };
        let is_generated = matches!(self, Subject::Generated { .. });
        Ok(match LINKAGE_ERRORS.iter().find(|&&error| is_generated && transcript.contains(error)) {
            Some(&error) => {
                let run = Run { ending: Ending::Finished(transcript), ..run };
                Err(Symptom { kind: Kind::Rejection, cause: error.into(), ..Symptom::of("", run) })
            }
            None if is_generated && transcript.contains(FORBIDDEN) => {
                Err(Symptom::of("", Run { ending: Ending::Finished(transcript), ..run }))
            }
            None => Ok(transcript),
        })
    }

    /// Whether it is a generated program with threads, whose failure may show only in some runs.
    pub fn has_team(&self) -> bool {
        matches!(self, Subject::Generated { listing, .. } if listing.contains("Team.begin("))
    }

    pub fn judge(&self, expected: &str, rival: &Rival, run: Run) -> Option<Symptom> {
        let comparable = |transcript| match self {
            Subject::Generated { .. } => comparable(transcript, matches!(rival, Rival::Against(_))),
            Subject::Own(_) => String::from(transcript),
        };
        match &run.ending {
            Ending::Finished(actual) if actual == expected || comparable(actual) == comparable(expected) => None,
            Ending::Finished(actual) => {
                let (expected, ending) = (comparable(expected), Ending::Finished(comparable(actual)));
                Some(Symptom::of(&expected, Run { ending, ..run }))
            }
            _ => Some(Symptom::of(expected, run)),
        }
    }

    /// Both runs. `expected` saves the first, for a program that takes long. One with a team gets up to `tries` of the
    /// second.
    pub fn try_out(
        &self,
        runner: &mut Runner,
        rival: &Rival,
        expected: Option<&str>,
        tries: u32,
    ) -> Result<Option<Symptom>, Stop> {
        let expected = match expected {
            Some(transcript) => transcript.into(),
            None => match self.interpret(runner)? {
                Ok(transcript) => transcript,
                Err(symptom) => return Ok(Some(symptom)),
            },
        };
        for _ in 0..if self.has_team() { tries } else { 1 } {
            watchdog::check_interruption()?;
            if let Some(symptom) = self.judge(&expected, rival, self.run(runner, rival)?) {
                return Ok(Some(symptom));
            }
        }
        Ok(None)
    }
}

impl Rival {
    pub fn interpreter() -> Rival {
        Rival::Schedule(Schedule::default())
    }
}

/// Leaves out the identity hash by which a message names a class loader. For another JVM it also leaves out the class
/// library's frames, of which intrinsics hide some, and those of an `OutOfMemoryError`, which HotSpot gives only a few.
fn comparable(transcript: &str, is_for_other: bool) -> String {
    let mut is_out_of_memory = false;
    let is_shared = |line: &&str| {
        let Some(frame) = line.strip_prefix("\tat ") else {
            is_out_of_memory = line.starts_with("java.lang.OutOfMemoryError");
            return true;
        };
        !is_for_other
            || !is_out_of_memory && !["java.", "jdk.", "sun."].iter().any(|package| frame.starts_with(package))
    };
    let lines = transcript.split_inclusive('\n').filter(is_shared);
    let without_hashes = lines.flat_map(|line| {
        line.split_inclusive('@').enumerate().map(|(index, part)| match index {
            0 => part,
            _ => part.trim_start_matches(|digit: char| digit.is_ascii_hexdigit()),
        })
    });
    without_hashes.collect()
}

/// The line of a crash report that says most about its cause, and is the same each time.
fn crash_cause(log: &str) -> String {
    let after = |marker: &str| log.lines().find_map(|line| Some(line.split_once(marker)?.1));
    let mut lines = log.lines().skip_while(|line| !line.contains("panicked at ")).skip(1);
    let panic = after("panicked at ").map(|place| {
        let message = lines.next().unwrap_or_default().replace(|letter: char| letter.is_ascii_digit(), "");
        format!("panic at {place} {}", message.chars().take(60).collect::<String>())
    });
    panic.or(after("fatal: ").map(String::from)).unwrap_or_default()
}

impl Symptom {
    fn of(expected: &str, run: Run) -> Symptom {
        let (kind, cause, actual) = match run.ending {
            Ending::Finished(transcript) => {
                let forbidden = transcript.lines().find(|line| line.starts_with(FORBIDDEN));
                (Kind::Mismatch, forbidden.unwrap_or_default().into(), transcript)
            }
            Ending::Stalled => {
                let cause = format!("A thread ran for over {:?} without reaching a safepoint.", stall::LIMIT);
                (Kind::Hang, cause.clone(), cause + "\n")
            }
            Ending::Crashed(log) => (Kind::Crash, crash_cause(&log), log),
            Ending::Hung => (Kind::Hang, String::new(), "The run did not end.\n".into()),
        };
        Symptom { kind, cause, expected: expected.into(), actual, compiled: run.compiled }
    }

    pub fn is_like(&self, other: &Symptom) -> bool {
        self.kind == other.kind && self.cause == other.cause
    }

    /// A line or two on what went wrong.
    pub fn detail(&self) -> String {
        let shown =
            |line: Option<&str>| line.map_or("(nothing)".into(), |line| line.chars().take(200).collect::<String>());
        let line_with =
            |text: &str| shown(self.actual.lines().find(|line| line.contains(text)).or(self.actual.lines().last()));
        match self.kind {
            Kind::Mismatch | Kind::Crash | Kind::Hang if !self.cause.is_empty() => self.cause.clone(),
            Kind::Mismatch => first_difference(&self.expected, &self.actual)
                .map_or_else(String::new, |(expected, actual)| {
                    format!("expected: {}\n but was: {}", shown(expected), shown(actual))
                }),
            Kind::Rejection => line_with(&self.cause),
            Kind::Crash | Kind::Hang => line_with("has failed"),
        }
    }
}

fn first_difference<'a>(first: &'a str, second: &'a str) -> Option<(Option<&'a str>, Option<&'a str>)> {
    let (mut first, mut second) = (first.split('\n'), second.split('\n'));
    let pairs = std::iter::from_fn(|| Some((first.next(), second.next())).filter(|&pair| pair != (None, None)));
    pairs.into_iter().find(|(first, second)| first != second)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_may_differ_is_left_out() {
        let transcript = "E: loader Runner @1f2e; Runner @3c)\n\tat java.lang.Math.addExact:9\n\tat Main.run:4\n";
        assert_eq!(
            comparable(transcript, false),
            "E: loader Runner @; Runner @)\n\tat java.lang.Math.addExact:9\n\tat Main.run:4\n"
        );
        assert_eq!(comparable(transcript, true), "E: loader Runner @; Runner @)\n\tat Main.run:4\n");
    }

    #[test]
    fn a_panic_has_one_cause_whatever_its_numbers() {
        let log = |value| format!("\nthread 'compiler' (7{value}) panicked at jit/a.rs:3:9:\nv{value} is dead\nmore");
        assert_eq!(crash_cause(&log(4)), "panic at jit/a.rs:3:9: v is dead");
        assert_eq!(crash_cause(&log(4)), crash_cause(&log(51)));
    }

    #[test]
    fn a_missing_line_is_a_difference() {
        assert_eq!(first_difference("a\nb", "a"), Some((Some("b"), None)));
        assert_eq!(first_difference("a\nb", "a\nb"), None);
    }
}
