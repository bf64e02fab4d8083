//! What a worker is sent and what it reports. Each message is a *frame*: a big-endian length, then that many bytes.
//!
//! A worker is sent a schedule, and for a generated program its classes too. Another JVM is sent only the classes, and
//! answers with the bare transcript.
//!
//! ```text
//! fuzzer:                schedule, classes                               schedule, classes
//! worker:  Started ──                     ── Compiling … ── Finished ──                   ── …
//! ```
//!
//! There is no message for a crash or a hang. The fuzzer finds the stream closed, or its watchdog runs out. The user's
//! program keeps its standard streams, so there the frames go through a file, which starts with the schedule.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::assembler::Assembled;

/// No message is nearly this long, so such a length is the sign of a broken peer.
const MAX_FRAME: usize = 1 << 28;

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// The VM has been created, for this Java release.
    Started(u16),
    /// Sent before the compiler starts, in case it never ends.
    Compiling(String),
    /// A thread has run for too long without reaching a safepoint.
    Stalled,
    Finished {
        transcript: String,
        tally: Tally,
    },
}

/// What the VM did during some runs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    pub compilations: u64,
    /// Those of them that were for on-stack replacement.
    pub loop_entries: u64,
    /// How often saved code was used in place of a compilation.
    pub reuses: u64,
    pub deoptimisations: u64,
    /// Those that a schedule asked for.
    pub collections: u64,
    /// How often a program's continuation yielded.
    pub yields: u64,
    /// How many threads raced in teams.
    pub threads: u64,
    /// How often one of them became the sole thread.
    pub sole_threads: u64,
    /// How many batches of a loop's iterations were shared among threads, and how many of them failed.
    pub batches: u64,
    pub undone_batches: u64,
    /// How often each pass changed a graph.
    pub passes: BTreeMap<String, u64>,
    /// The opcodes that were compiled.
    pub opcodes: BTreeSet<u8>,
    /// The numbers of the compiler's coverage points that fired.
    pub points: BTreeSet<usize>,
}

impl Tally {
    pub fn add(&mut self, other: &Tally) {
        self.compilations += other.compilations;
        self.loop_entries += other.loop_entries;
        self.reuses += other.reuses;
        self.deoptimisations += other.deoptimisations;
        self.collections += other.collections;
        self.yields += other.yields;
        self.threads += other.threads;
        self.sole_threads += other.sole_threads;
        self.batches += other.batches;
        self.undone_batches += other.undone_batches;
        for (pass, count) in &other.passes {
            *self.passes.entry(pass.clone()).or_default() += count;
        }
        self.opcodes.extend(&other.opcodes);
        self.points.extend(&other.points);
    }
}

fn frame(contents: &[u8]) -> Vec<u8> {
    [&(contents.len() as u32).to_be_bytes(), contents].concat()
}

/// A frame for each class's name, and one for its bytes.
pub fn pack(classes: &[Assembled]) -> Vec<u8> {
    let frames = classes.iter().flat_map(|class| [frame(class.name.as_bytes()), frame(&class.bytes)]);
    frames.collect::<Vec<_>>().concat()
}

pub fn send_bytes(mut to: impl Write, contents: &[u8]) -> io::Result<()> {
    to.write_all(&frame(contents))
}

pub fn receive_bytes(mut from: impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let length = Some(u32::from_be_bytes(length) as usize).filter(|&length| length <= MAX_FRAME);
    let mut contents = vec![0; length.ok_or(io::ErrorKind::InvalidData)?];
    from.read_exact(&mut contents)?;
    Ok(contents)
}

pub fn send(to: impl Write, message: &impl Serialize) -> io::Result<()> {
    send_bytes(to, &serde_json::to_vec(message)?)
}

pub fn receive<T: DeserializeOwned>(from: impl Read) -> io::Result<T> {
    Ok(serde_json::from_slice(&receive_bytes(from)?)?)
}
