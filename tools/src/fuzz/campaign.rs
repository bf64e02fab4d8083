//! Hands out the numbered programs of a campaign, or the schedules for the user's program, to its jobs.
//!
//! Unless the campaign [leans](super::leaning), a number and its seed decide everything about a run, so jobs and shards
//! change only who does what.
//!
//! This is differential testing, with the interpreter as the oracle. A *job* is a thread with a worker process of its
//! own. Until the time or the count is used up, each job does this:
//!
//! 1. Take the next number from a shared counter. Shard `i` of `n` has the numbers `i - 1`, `i - 1 + n`, and so on.
//! 2. Hash the number with the campaign's seed, and generate a program from that.
//! 3. Interpret the program. Its transcript is the expected one.
//! 4. Run it on the other JVM, if there is one, and then under each of its schedules. Stop at the first run that
//!    differs.
//! 5. Record which of the compiler's coverage points have fired.
//!
//! The user's program is interpreted before the jobs start, and a number then stands for one schedule.
//!
//! # A failure
//!
//! The job that meets a failure, in step 3 or 4, sees it through while the others go on:
//!
//! 1. Save it as it is, so that an interruption loses nothing.
//! 2. Find its *signature*, by which duplicates are known. A panic has one at once. A wrong result has to be
//!    [narrowed](super::narrowing) first, since its signature is the pass to blame.
//! 3. If an earlier finding has that signature, add the number to that one's record, remove the folder, and that is
//!    all.
//! 4. Narrow it, unless step 2 has, and [reduce](super::reduction) a generated program. Save it again, and replace the
//!    worker.

use std::collections::BTreeSet;
use std::fs;
use std::hash::BuildHasher;
use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::finding::Finding;
use super::generator::generate_in_style;
use super::own_program::OwnProgram;
use super::runner::Runner;
use super::schedule::{STABLE_HASH, Schedule};
use super::summary::{self, Summary};
use super::tree::Node;
use super::trial::{Rival, Subject, Symptom};
use super::{Arguments, Stop, watchdog};

/// For each generated program.
const SCHEDULES: u64 = 4;
/// One program in this many has another, which reuses code.
const REUSE_EVERY: u64 = 4;
const DEFAULT_SECONDS: u32 = 60;
const DEFAULT_LEAN: u32 = 25;
const DEFAULT_OWN_SCHEDULES: u64 = 20;
/// By about how much the user's program has more calls than a generated one.
const OWN_SCALES: [u32; 3] = [10, 40, 200];

struct Campaign<'a> {
    arguments: &'a Arguments,
    seed: u64,
    deadline: Option<Instant>,
    count: u64,
    /// The percentage of programs that are steered.
    lean: u32,
    against: Option<PathBuf>,
    /// The user's program, and its transcript.
    own: Option<(Subject, String)>,
    /// How many numbers this shard has handed out.
    taken: AtomicU64,
    has_failed: AtomicBool,
    summary: Mutex<Summary>,
}

/// A program, with the number that the campaign has for it or for its schedule.
#[derive(Clone, Copy)]
struct Case<'a> {
    number: u64,
    subject: &'a Subject,
    /// What a generated one is reduced from.
    tree: Option<&'a Node>,
}

/// Returns whether anything was found.
pub fn run(arguments: &Arguments) -> Result<bool, Stop> {
    watchdog::catch_interruptions();
    if let Some(java) = &arguments.against {
        share_class_library(java);
    }
    let (is_own, seed) = (arguments.has_own_program(), arguments.seed.unwrap_or_else(|| fastrand::u64(..1 << 32)));
    let is_unbounded = arguments.seconds.is_none() && arguments.count.is_none();
    let seconds = arguments.seconds.or((is_unbounded && !is_own).then_some(DEFAULT_SECONDS));
    let resolve =
        |java: &PathBuf| if java.components().count() > 1 { std::path::absolute(java) } else { Ok(java.clone()) };
    // What has fired depends on which worker ran what before, so a campaign that has to repeat itself cannot lean.
    let must_repeat = arguments.count.is_some() || arguments.shard.is_some();
    let mut campaign = Campaign {
        arguments,
        seed,
        deadline: seconds.map(|seconds| Instant::now() + Duration::from_secs(seconds.into())),
        count: arguments.count.unwrap_or(if is_unbounded && is_own { DEFAULT_OWN_SCHEDULES } else { u64::MAX }),
        lean: arguments.lean.unwrap_or(if must_repeat { 0 } else { DEFAULT_LEAN }),
        against: arguments.against.as_ref().map(resolve).transpose()?,
        own: None,
        taken: AtomicU64::new(0),
        has_failed: AtomicBool::new(false),
        summary: Mutex::new(Summary::new(seed)),
    };
    // A folder that cannot be made should not be noticed only when there is something to lose.
    let is_out_new = !arguments.out.exists();
    fs::create_dir_all(&arguments.out).map_err(|error| format!("cannot make {}: {error}", arguments.out.display()))?;
    let outcome = campaign.run_to_end();
    if is_out_new {
        // This fails, as it should, if the folder has a finding in it.
        let _ = fs::remove_dir(&arguments.out);
    }
    let summary = campaign.summary.into_inner();
    match outcome {
        Err(Stop::Failed(cause)) if summary.findings.is_empty() => return Err(cause.into()),
        Err(Stop::Failed(cause)) => eprintln!("brolga fuzz: {cause}"),
        Err(Stop::Interrupted) | Ok(()) => {}
    }
    summary::print(&if arguments.json { summary.json() } else { summary.text() });
    match summary.findings.is_empty() {
        true if summary.tally.compilations == 0 => Err("nothing was compiled, so nothing was tested".to_owned().into()),
        is_clean => Ok(!is_clean),
    }
}

/// Unless the user has chosen a JDK, workers take the one that the other JVM belongs to.
fn share_class_library(java: &Path) {
    let home = java.canonicalize().ok().and_then(|java| Some(java.parent()?.parent()?.to_owned()));
    if let (Some(home), None) = (home.filter(|home| home.join("lib/modules").exists()), std::env::var_os("JAVA_HOME")) {
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var("JAVA_HOME", home) };
    }
}

impl Campaign<'_> {
    fn runner(&self) -> Runner {
        let options = if self.arguments.has_own_program() { Vec::new() } else { self.arguments.java.clone() };
        Runner::new(options, self.arguments.hang_seconds)
    }

    fn run_to_end(&mut self) -> Result<(), Stop> {
        if self.arguments.has_own_program() {
            self.prepare_own()?;
        }
        self.run_jobs()
    }

    /// Runs the user's program interpreted, twice, since no other run can be judged unless those agree.
    fn prepare_own(&mut self) -> Result<(), Stop> {
        let (arguments, start) = (self.arguments.java.clone(), Instant::now());
        let mut program = OwnProgram { arguments, folder: std::env::current_dir()?, limit: u32::MAX };
        let (subject, runner) = (Subject::Own(program.clone()), &mut self.runner());
        self.summary.lock().programs = 1;
        let expected = match subject.interpret(runner)? {
            Ok(transcript) => transcript,
            Err(symptom) => {
                self.count = 0;
                return self.report(
                    runner,
                    Case { number: 0, subject: &subject, tree: None },
                    Rival::interpreter(),
                    symptom,
                );
            }
        };
        if let Some(line) =
            expected.lines().find(|line| line.starts_with("Error: ")).filter(|_| expected.starts_with("\n--- "))
        {
            return Err(format!("the program does not start: {line}").into());
        }
        // A schedule waits for thousands of compilations.
        program.limit = 120 + 10 * start.elapsed().as_secs() as u32;
        let subject = Subject::Own(program);
        if let Some(symptom) = subject.try_out(runner, &Rival::interpreter(), Some(&expected), 1)? {
            let problem = "the program does not repeat itself when it is interpreted, so schedules cannot be compared";
            return Err(format!("{problem}\n{}", symptom.detail()).into());
        }
        if let Some(java) = &self.against {
            let case = Case { number: 0, subject: &subject, tree: None };
            self.compare(runner, case, &expected, [Rival::Against(java.clone())])?;
        }
        self.own = Some((subject, expected));
        Ok(())
    }

    fn run_jobs(&self) -> Result<(), Stop> {
        let jobs = self.arguments.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        std::thread::scope(|scope| {
            // The scope waits for every job, so after an error the others are told to take no more numbers.
            let work = || {
                let outcome = self.work();
                if outcome.is_err() {
                    self.has_failed.store(true, Relaxed);
                }
                outcome
            };
            let mut handles = Vec::new();
            for _ in 0..jobs {
                match std::thread::Builder::new().spawn_scoped(scope, work) {
                    Ok(handle) => handles.push(handle),
                    Err(error) => {
                        self.has_failed.store(true, Relaxed);
                        return Err(error.into());
                    }
                }
            }
            if std::io::stderr().is_terminal() {
                while !handles.iter().all(|handle| handle.is_finished()) {
                    eprint!("\r\x1b[K{}", self.summary.lock().progress());
                    std::thread::sleep(watchdog::INTERVAL);
                }
                eprint!("\r\x1b[K");
            }
            let outcomes: Vec<_> =
                handles.into_iter().map(|handle| handle.join().expect("a job does not panic")).collect();
            outcomes.into_iter().collect()
        })
    }

    fn next_number(&self) -> Option<u64> {
        let (part, parts) = self.arguments.shard.unwrap_or((1, 1));
        let has_enough =
            self.arguments.max_findings.is_some_and(|most| self.summary.lock().findings.len() >= most.get());
        let is_over =
            has_enough || self.has_failed.load(Relaxed) || self.deadline.is_some_and(|end| Instant::now() >= end);
        let number = self.taken.fetch_add(1, Relaxed).checked_mul(parts)?.checked_add(part - 1)?;
        (!is_over && number < self.count).then_some(number)
    }

    fn work(&self) -> Result<(), Stop> {
        let runner = &mut self.runner();
        while let Some(number) = self.next_number() {
            watchdog::check_interruption()?;
            let seed = STABLE_HASH.hash_one((self.seed, number));
            match &self.own {
                Some((subject, expected)) => {
                    let schedule = Schedule::random(seed, number, OWN_SCALES[number as usize % OWN_SCALES.len()]);
                    let case = Case { number, subject, tree: None };
                    let fired = self.compare(runner, case, expected, [Rival::Schedule(schedule)])?;
                    self.summary.lock().leaning.learn(&fired, None);
                }
                None => self.try_generated(runner, number, seed)?,
            }
        }
        Ok(())
    }

    fn try_generated(&self, runner: &mut Runner, number: u64, seed: u64) -> Result<(), Stop> {
        let style = self.summary.lock().leaning.choose_style(seed, self.lean);
        let program = generate_in_style(style, seed, self.against.is_some());
        let subject =
            Subject::generated(program.tree.listing()).map_err(|cause| format!("program {number}: {cause}"))?;
        let case = Case { number, subject: &subject, tree: Some(&program.tree) };
        let interpreted = subject.interpret(runner)?;
        self.summary.lock().add_program(program.bytecodes);
        let expected = match interpreted {
            Ok(transcript) => transcript,
            Err(symptom) => return self.report(runner, case, Rival::interpreter(), symptom),
        };
        let positions = 0..SCHEDULES + u64::from(seed.is_multiple_of(REUSE_EVERY));
        let schedules = positions.map(|position| Schedule::random(STABLE_HASH.hash_one((seed, position)), position, 1));
        let other = self.against.clone().map(Rival::Against);
        let fired = self.compare(runner, case, &expected, other.into_iter().chain(schedules.map(Rival::Schedule)))?;
        // A team's games owe nothing to the style.
        self.summary.lock().leaning.learn(&fired, Some(style).filter(|_| !subject.has_team()));
        Ok(())
    }

    /// Goes no further than the first failure. Returns the coverage points that fired.
    fn compare(
        &self,
        runner: &mut Runner,
        case: Case,
        expected: &str,
        rivals: impl IntoIterator<Item = Rival>,
    ) -> Result<BTreeSet<usize>, Stop> {
        let mut fired = BTreeSet::new();
        for rival in rivals {
            let run = case.subject.run(runner, &rival)?;
            self.summary.lock().add_run(&rival, &run.tally);
            fired.extend(&run.tally.points);
            if let Some(symptom) = case.subject.judge(expected, &rival, run) {
                self.report(runner, case, rival, symptom)?;
                break;
            }
        }
        Ok(fired)
    }

    /// Saves a finding before anything else, and again as it gets smaller, however that ends.
    fn report(&self, runner: &mut Runner, case: Case, rival: Rival, symptom: Symptom) -> Result<(), Stop> {
        let Case { number, subject, tree } = case;
        self.summary.lock().add_failure(symptom.kind);
        let folder = self.arguments.out.join(format!("{}-{}-{number}", symptom.kind, self.seed));
        let time_limit = Duration::from_secs(self.arguments.reduce_seconds.into());
        let mut finding = Finding::new(folder, subject.clone(), rival, symptom, &runner.options, time_limit);
        finding.save()?;
        let is_narrowed = finding.signature().is_none();
        let mut outcome = if is_narrowed { finding.narrow(runner) } else { Ok(()) };
        let Some(position) = self.summary.lock().file(finding.signature(), &finding.record, number)? else {
            fs::remove_dir_all(&finding.record.folder)?;
            return outcome;
        };
        if !is_narrowed {
            outcome = finding.narrow(runner);
        }
        if outcome.is_ok()
            && let Some(tree) = tree
        {
            outcome = finding.reduce(runner, tree.clone());
        }
        let mut summary = self.summary.lock();
        // Other jobs may have met the same fault meanwhile.
        finding.record.duplicates = std::mem::take(&mut summary.findings[position].1.duplicates);
        let saved = finding.save();
        let clear = if std::io::stderr().is_terminal() { "\r\x1b[K" } else { "" };
        eprintln!("{clear}Found a {} in {}", finding.record.kind, finding.record.folder.display());
        summary.findings[position].1 = finding.record;
        // A wrong store may have damaged the worker.
        runner.restart();
        saved.and(outcome)
    }
}
