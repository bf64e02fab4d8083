//! What a campaign has run, exercised and found.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Instant;

use brolga_classfile::mnemonic;
use brolga_jit::{coverage, passes};
use serde_json::json;

use super::finding::Record;
use super::leaning::Leaning;
use super::protocol::Tally;
use super::trial::{Kind, Rival};
use super::{Stop, watchdog};

/// The compiler leaves methods with subroutines to the interpreter.
const NEVER_COMPILED: [&str; 3] = ["jsr", "jsr_w", "ret"];
/// No more missing opcodes than this are named in the text.
const MOST_NAMED: usize = 12;

pub struct Summary {
    seed: u64,
    start: Instant,
    pub programs: u64,
    /// How many generated programs have each number of bytecodes.
    sizes: BTreeMap<usize, u64>,
    schedules: u64,
    /// The runs on another JVM.
    comparisons: u64,
    pub tally: Tally,
    pub leaning: Leaning,
    /// Duplicates included.
    failures: Vec<Kind>,
    /// Each with its signature.
    pub findings: Vec<(Option<String>, Record)>,
}

/// A reader that has gone away is no error.
pub fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{text}");
}

impl Summary {
    pub fn new(seed: u64) -> Summary {
        let (programs, sizes, schedules, comparisons, tally, failures, findings) = Default::default();
        let (start, leaning) = (Instant::now(), Leaning::new(coverage::points()));
        Summary { seed, start, programs, sizes, schedules, comparisons, tally, leaning, failures, findings }
    }

    pub fn add_program(&mut self, bytecodes: usize) {
        self.programs += 1;
        *self.sizes.entry(bytecodes).or_default() += 1;
    }

    pub fn add_run(&mut self, rival: &Rival, tally: &Tally) {
        *if matches!(rival, Rival::Schedule(_)) { &mut self.schedules } else { &mut self.comparisons } += 1;
        self.tally.add(tally);
    }

    pub fn add_failure(&mut self, kind: Kind) {
        self.failures.push(kind);
    }

    /// Returns the place of a new finding. A duplicate is noted in the record of the first.
    pub fn file(&mut self, signature: Option<String>, record: &Record, number: u64) -> Result<Option<usize>, Stop> {
        if let Some((_, first)) = self.findings.iter_mut().find(|(other, _)| signature.is_some() && *other == signature)
        {
            first.duplicates.push(number);
            first.save()?;
            return Ok(None);
        }
        self.findings.push((signature, record.clone()));
        Ok(Some(self.findings.len() - 1))
    }

    fn count(&self, kind: Kind) -> usize {
        self.failures.iter().filter(|&&other| other == kind).count()
    }

    fn median_bytecodes(&self) -> Option<usize> {
        let mut seen = 0;
        for (&size, count) in &self.sizes {
            seen += count;
            if 2 * seen > self.programs {
                return Some(size);
            }
        }
        None
    }

    fn missing_opcodes(&self) -> Vec<&'static str> {
        let missing = (0..=u8::MAX).filter(|opcode| !self.tally.opcodes.contains(opcode)).filter_map(mnemonic);
        missing.filter(|name| !NEVER_COMPILED.contains(name)).collect()
    }

    /// Every pass, even one that has done nothing.
    fn passes(&self) -> impl Iterator<Item = (&'static str, u64)> {
        passes::names()
            .filter(|&pass| brolga_jit::unavailable_passes().all(|other| other != pass))
            .map(|pass| (pass, self.tally.passes.get(pass).copied().unwrap_or(0)))
    }

    fn unused_passes(&self) -> Vec<&'static str> {
        self.passes().filter(|&(_, count)| count == 0).map(|(pass, _)| pass).collect()
    }

    fn missing_points(&self) -> Vec<&'static str> {
        let missing = coverage::points().iter().enumerate().filter(|(number, _)| !self.tally.points.contains(number));
        missing.map(|(_, name)| name.as_str()).collect()
    }

    fn describe_points(&self) -> String {
        let fired =
            format!("{} of the compiler's {} rules and paths fired", self.tally.points.len(), coverage::points().len());
        match self.leaning.steered {
            0 => fired,
            steered => format!("{fired}, with {steered} programs steered towards the rare ones"),
        }
    }

    /// A line for each family.
    fn describe_missing_points(&self) -> Option<String> {
        let mut lines = Vec::new();
        for points in self.missing_points().chunk_by(|a, b| coverage::family(a) == coverage::family(b)) {
            let family = coverage::family(points[0]);
            let cases: Vec<_> = points.iter().map(|point| &point[family.len() + 1..]).collect();
            lines.push(format!("{family}: {}", cases.join("; ")));
        }
        if lines.is_empty() { None } else { Some(lines.join(&format!("\n{:10}", ""))) }
    }

    pub fn progress(&self) -> String {
        let (Summary { programs, schedules, .. }, seconds) = (self, self.start.elapsed().as_secs());
        let (compilations, findings) = (self.tally.compilations, self.findings.len());
        format!(
            "{seconds} s: {programs} programs, {schedules} schedules, {compilations} compilations, {findings} findings"
        )
    }

    fn describe_programs(&self, times: [f64; 2]) -> Option<String> {
        let (programs, median) = (self.programs, self.median_bytecodes()?);
        let [rate, processor_rate] = times.map(|time| programs as f64 / time.max(0.01));
        let rates = format!("{rate:.0} a second, {processor_rate:.0} a CPU second");
        Some(format!("{programs} ({rates}), with a median of {median} bytecodes"))
    }

    fn describe_runs(&self) -> String {
        match self.comparisons {
            0 => format!("{} under a schedule", self.schedules),
            others => format!("{} under a schedule, and {others} on another JVM", self.schedules),
        }
    }

    fn describe_events(&self) -> String {
        let Tally { compilations, loop_entries, reuses, deoptimisations, collections, yields, .. } = &self.tally;
        format!(
            "{compilations} compilations ({loop_entries} for on-stack replacement), {reuses} reuses, \
             {deoptimisations} deoptimisations, {collections} forced collections, {yields} yields"
        )
    }

    fn describe_threads(&self) -> Option<String> {
        let Tally { threads, sole_threads, .. } = self.tally;
        (threads > 0).then(|| format!("{threads} raced in teams, and became the sole thread {sole_threads} times"))
    }

    fn describe_batches(&self) -> Option<String> {
        let Tally { batches, undone_batches, .. } = self.tally;
        (batches > 0).then(|| format!("{batches} shared among threads, of which {undone_batches} were partly undone"))
    }

    fn describe_opcodes(&self) -> String {
        let (compiled, missing) = (self.tally.opcodes.len(), self.missing_opcodes());
        let count = format!("{compiled} of {} compiled", compiled + missing.len());
        if (1..=MOST_NAMED).contains(&missing.len()) { format!("{count}; not {}", missing.join(", ")) } else { count }
    }

    pub fn text(&self) -> String {
        let [seconds, processor] = [self.start.elapsed(), watchdog::processor_time()].map(|time| time.as_secs_f64());
        let passes: Vec<_> = self.passes().map(|(pass, count)| format!("{pass} {count}")).collect();
        let findings = if self.findings.is_empty() { "none".into() } else { self.findings.len().to_string() };
        let rows = [
            ("Seed", Some(self.seed.to_string())),
            ("Time", Some(format!("{seconds:.1} s, and {processor:.1} s of CPU"))),
            ("Programs", self.describe_programs([seconds, processor])),
            ("Runs", Some(self.describe_runs())),
            ("Events", Some(self.describe_events())),
            ("Threads", self.describe_threads()),
            ("Batches", self.describe_batches()),
            ("Opcodes", Some(self.describe_opcodes())),
            ("Passes", Some(passes.join(", "))),
            ("Unused", Some(self.unused_passes().join(", ")).filter(|names| !names.is_empty())),
            ("Points", Some(self.describe_points())),
            ("Unfired", self.describe_missing_points()),
            ("Findings", Some(findings)),
        ];
        let table = rows.into_iter().filter_map(|(name, text)| Some(format!("{name:10}{}", text?)));
        let records = self.findings.iter().map(|(_, record)| format!("\n{}", record.describe()));
        table.chain(records).collect::<Vec<_>>().join("\n")
    }

    pub fn json(&self) -> String {
        let object = json!({
            "seed": self.seed,
            "seconds": self.start.elapsed().as_secs_f64(),
            "cpu_seconds": watchdog::processor_time().as_secs_f64(),
            "programs": self.programs,
            "median_bytecodes": self.median_bytecodes(),
            "schedules": self.schedules,
            "runs_on_other_jvm": self.comparisons,
            "compilations": self.tally.compilations,
            "on_stack_replacements": self.tally.loop_entries,
            "reuses": self.tally.reuses,
            "deoptimisations": self.tally.deoptimisations,
            "collections": self.tally.collections,
            "yields": self.tally.yields,
            "threads": self.tally.threads,
            "sole_threads": self.tally.sole_threads,
            "batches": self.tally.batches,
            "undone_batches": self.tally.undone_batches,
            "opcodes_compiled": self.tally.opcodes.len(),
            "opcodes_missing": self.missing_opcodes(),
            "passes": self.passes().collect::<BTreeMap<_, _>>(),
            "points_fired": self.tally.points.len(),
            "points_missing": self.missing_points(),
            "points": self.leaning.counts().collect::<BTreeMap<_, _>>(),
            "steered": self.leaning.steered,
            "mismatches": self.count(Kind::Mismatch),
            "crashes": self.count(Kind::Crash),
            "hangs": self.count(Kind::Hang),
            "rejections": self.count(Kind::Rejection),
            "findings": self.findings.iter().map(|(_, record)| serde_json::to_value(record).ok()).collect::<Vec<_>>(),
        });
        object.to_string()
    }
}
