//! A failure as it is kept: a folder with the program, both transcripts, and how to run it again.
//!
//! [`narrowing`] and [`reduction`] propose variations, and this module is their test. A variation is adopted if its
//! symptom has the same kind and cause, so that the search does not slip to another fault. Once the time limit has
//! passed, every variation is refused without a run, and both searches end with the smallest that they have found.
//!
//! A race fails only in some runs. So a program with a team first has its failure rate estimated, which sets how many
//! runs a variation gets, and a variation must fail twice.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::generator::games_alone;
use super::own_program::OwnProgram;
use super::runner::Runner;
use super::tree::Node;
use super::trial::{Kind, Rival, Subject, Symptom};
use super::{Stop, harness, narrowing, reduction, watchdog};
use crate::assembler::assemble;

const RECORD: &str = "finding.json";
const LISTING: &str = "program.listing";
/// How many runs a program with threads gets to fail again.
pub const MOST_TRIES: u32 = 300;
/// How many a variation of it gets, for each of the two failures that it must show. The first that is enough is used.
const VARIATION_TRIES: [u32; 3] = [8, 30, 100];

/// All that a replay needs, besides a generated program's listing.
#[derive(Clone, Serialize, Deserialize)]
pub struct Recipe {
    #[serde(flatten)]
    pub rival: Rival,
    /// For the VM.
    #[serde(default)]
    pub options: Vec<String>,
    own_program: Option<OwnProgram>,
}

/// What `finding.json` holds, and the summary shows.
#[derive(Clone, Serialize)]
pub struct Record {
    pub kind: Kind,
    pub detail: String,
    /// The methods that must be compiled, once it has been narrowed.
    pub methods: Vec<String>,
    pub pass: Option<String>,
    /// Whether it happened again in a new process. `None` until that has been tried.
    pub repeats: Option<bool>,
    /// The campaign's other programs, or schedules, that failed in the same way.
    pub duplicates: Vec<u64>,
    pub folder: PathBuf,
    pub command: String,
    #[serde(flatten)]
    recipe: Recipe,
}

pub struct Finding {
    pub record: Record,
    subject: Subject,
    symptom: Symptom,
    deadline: Instant,
    /// One of [`VARIATION_TRIES`].
    tries: u32,
}

fn replay_command(folder: &Path) -> String {
    let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).unwrap_or_default().into_owned();
    let home = std::env::var_os("JAVA_HOME").map(|home| format!("JAVA_HOME={} ", quoted(home.as_ref())));
    let program = std::env::args_os().next().unwrap_or_default();
    format!("{}{} fuzz --replay {}", home.unwrap_or_default(), quoted(program.as_ref()), quoted(folder))
}

fn in_folder<T>(folder: &Path, result: Result<T, impl std::fmt::Display>) -> Result<T, Stop> {
    result.map_err(|error| Stop::Failed(format!("{}: {error}", folder.display())))
}

impl Record {
    pub fn save(&self) -> Result<(), Stop> {
        let text = in_folder(&self.folder, serde_json::to_string_pretty(self))?;
        in_folder(&self.folder, fs::write(self.folder.join(RECORD), text + "\n"))
    }

    pub fn describe(&self) -> String {
        let mut text = self.kind.to_string();
        match &self.recipe.rival {
            Rival::Against(java) => text += &format!(" against {}", java.display()),
            Rival::Schedule(schedule) if !schedule.compiles() => text += " in the interpreter",
            Rival::Schedule(_) if self.methods.is_empty() => {}
            Rival::Schedule(_) => {
                let pass =
                    self.pass.as_ref().map_or("with every pass off".into(), |pass| format!("by the pass {pass}"));
                text += &format!(" in {}, {pass}", self.methods.join(" and "));
            }
        }
        if self.repeats == Some(false) {
            text += ", which did not happen again in a new process";
        }
        if !self.duplicates.is_empty() {
            text += &format!(" (and {} more like it)", self.duplicates.len());
        }
        let lines = self.detail.lines().chain([&self.command[..]]);
        lines.fold(text, |text, line| format!("{text}\n    {line}"))
    }
}

/// The program that is saved in a finding's folder, and how it was run.
pub fn load(folder: &Path) -> Result<(Subject, Recipe), Stop> {
    let read = |name: &str| in_folder(&folder.join(name), fs::read_to_string(folder.join(name)));
    let recipe: Recipe = in_folder(&folder.join(RECORD), serde_json::from_str(&read(RECORD)?))?;
    let subject = match &recipe.own_program {
        Some(program) => Subject::Own(program.clone()),
        None => in_folder(&folder.join(LISTING), Subject::generated(read(LISTING)?))?,
    };
    Ok((subject, recipe))
}

impl Finding {
    /// It has `time_limit` to spend on narrowing and reducing.
    pub fn new(
        folder: PathBuf,
        subject: Subject,
        rival: Rival,
        symptom: Symptom,
        options: &[String],
        time_limit: Duration,
    ) -> Finding {
        let own_program = if let Subject::Own(program) = &subject { Some(program.clone()) } else { None };
        let record = Record {
            kind: symptom.kind,
            detail: symptom.detail(),
            methods: Vec::new(),
            pass: None,
            repeats: None,
            duplicates: Vec::new(),
            command: replay_command(&folder),
            folder,
            recipe: Recipe { rival, options: options.into(), own_program },
        };
        Finding { record, subject, symptom, deadline: Instant::now() + time_limit, tries: VARIATION_TRIES[0] }
    }

    pub fn save(&mut self) -> Result<(), Stop> {
        self.record.detail = self.symptom.detail();
        let folder = &self.record.folder;
        let write = || {
            fs::create_dir_all(folder)?;
            if let Subject::Generated { listing, .. } = &self.subject {
                fs::write(folder.join(LISTING), listing)?;
                let (classes, class_path) = (assemble(listing).map_err(std::io::Error::other)?, folder.join("classes"));
                let _ = fs::remove_dir_all(&class_path);
                harness::write(classes.iter().chain(harness::CLASSES.iter()), &class_path)?;
            }
            fs::write(folder.join("expected.txt"), &self.symptom.expected)?;
            fs::write(folder.join("actual.txt"), &self.symptom.actual)
        };
        in_folder(folder, write())?;
        self.record.save()
    }

    /// What a duplicate has in common with it. `None` if that is not known before it is narrowed.
    pub fn signature(&self) -> Option<String> {
        let Record { kind, pass, repeats, recipe, .. } = &self.record;
        match recipe.rival {
            _ if !self.symptom.cause.is_empty() => Some(self.symptom.cause.clone()),
            Rival::Against(_) => {
                let words = self.symptom.detail().replace(|letter: char| !letter.is_alphabetic(), "");
                Some(format!("{kind} against {words}"))
            }
            Rival::Schedule(_) => repeats.map(|repeats| format!("{kind} {repeats} {pass:?}")),
        }
    }

    /// The symptom, if the program fails in the same way. None does once the time is up.
    fn recurrence(
        &self,
        runner: &mut Runner,
        subject: &Subject,
        rival: &Rival,
        tries: u32,
    ) -> Result<Option<Symptom>, Stop> {
        watchdog::check_interruption()?;
        if Instant::now() >= self.deadline {
            return Ok(None);
        }
        let expected = self.record.recipe.own_program.is_some().then_some(&self.symptom.expected[..]);
        Ok(subject.try_out(runner, rival, expected, tries)?.filter(|symptom| symptom.is_like(&self.symptom)))
    }

    /// Adopts a variation if it fails in the same way.
    fn still_fails(&mut self, runner: &mut Runner, subject: Option<Subject>, rival: Rival) -> Result<bool, Stop> {
        let varied = subject.as_ref().unwrap_or(&self.subject);
        let Some(symptom) = self.recurrence(runner, varied, &rival, self.tries)? else { return Ok(false) };
        // Among hundreds of variations, one that hardly ever fails would do so once, and a replay would then show nothing.
        if varied.has_team() && self.recurrence(runner, varied, &rival, self.tries)?.is_none() {
            return Ok(false);
        }
        (self.symptom, self.record.recipe.rival) = (symptom, rival);
        if let Some(subject) = subject {
            self.subject = subject;
        }
        Ok(true)
    }

    /// How many runs all but surely show the failure: half of them are enough, twice in a row.
    fn tries_needed(&self, runner: &mut Runner) -> Result<u32, Stop> {
        for tries in VARIATION_TRIES {
            let mut recurs = || self.recurrence(runner, &self.subject, &self.record.recipe.rival, tries / 2);
            if recurs()?.is_some() && recurs()?.is_some() {
                return Ok(tries);
            }
        }
        Ok(VARIATION_TRIES[VARIATION_TRIES.len() - 1])
    }

    /// Repeats the failure in a new process, and then looks for the methods and the pass that it needs.
    pub fn narrow(&mut self, runner: &mut Runner) -> Result<(), Stop> {
        if Instant::now() >= self.deadline {
            return Ok(());
        }
        runner.restart();
        let symptom = self.recurrence(runner, &self.subject, &self.record.recipe.rival, MOST_TRIES)?;
        let (repeats, is_first) = (symptom.is_some(), self.record.repeats.is_none());
        self.record.repeats = Some(repeats);
        if let Some(symptom) = symptom {
            self.symptom = symptom;
        }
        if repeats && self.subject.has_team() {
            self.tries = self.tries_needed(runner)?;
            // Narrowing takes many runs, and those of the reduced program are far shorter.
            if is_first && !self.symptom.cause.is_empty() {
                return Ok(());
            }
        }
        let (Rival::Schedule(mut schedule), true) = (self.record.recipe.rival.clone(), repeats) else { return Ok(()) };
        if schedule.compiles() {
            let compiled = self.symptom.compiled.clone();
            narrowing::narrow(&mut schedule, compiled, |schedule| {
                self.still_fails(runner, None, Rival::Schedule(schedule.clone()))
            })?;
            // A narrowing that was cut short has not tried to do without every pass.
            if Instant::now() < self.deadline {
                self.record.pass = narrowing::blamed_pass(&schedule).map(String::from);
                self.record.methods = schedule.only.unwrap_or_default();
            }
        }
        Ok(())
    }

    /// Shrinks the program, and then narrows again, since the smaller one may need less of the schedule.
    pub fn reduce(&mut self, runner: &mut Runner, mut program: Node) -> Result<(), Stop> {
        // Almost any cut makes a program that does not link, for a reason of its own.
        if self.record.repeats != Some(true) || self.record.kind == Kind::Rejection {
            return Ok(());
        }
        let mut fails = |candidate: &Node| {
            if Instant::now() >= self.deadline {
                return Ok(false);
            }
            let listing = candidate.listing();
            // The failure does not need `main`, but whoever runs the saved classes does.
            if !listing.contains("method static main(") {
                return Ok(false);
            }
            let Ok(subject) = Subject::generated(listing) else { return Ok(false) };
            self.still_fails(runner, Some(subject), self.record.recipe.rival.clone())
        };
        // A cut that loses a rare failure takes many runs to tell, so the one that gains most comes first.
        if let Some(games) = games_alone(&program)
            && fails(&games)?
        {
            program = games;
        }
        reduction::reduce(&mut program, fails)?;
        self.narrow(runner)
    }
}
