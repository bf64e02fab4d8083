//! Remembers from run to run which class files have passed the format checks and the verifier.
//!
//! A file is known by its digest. The format checks depend on nothing else. Verification also depends on other classes,
//! so what is kept is each question that the verifier asked about them, with its answer. A later run asks the same
//! questions in the same order, which loads the same classes, and runs the verifier only if an answer has changed.

use std::ops::Range;
use std::sync::LazyLock;

use brolga_cache::{Entry, Key, Name};
use brolga_classfile::{Hierarchy, Unloadable, Utf8};
use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::vm::vm;

/// Checking fewer bytes of class files than this takes less time than saving the verdicts.
const LEAST_NEW_BYTES: usize = 8 << 10;
/// Beyond this many, the verdicts that a run did not use are dropped.
const MOST_VERDICTS: usize = 50_000;

/// A name, as a range of the class file if it is one.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Text {
    Within(Range<u32>),
    Other(Vec<u8>),
}

impl Text {
    fn new(text: Utf8, file: &[u8]) -> Text {
        match text.first().and_then(|first| file.element_offset(first)) {
            Some(start) => Text::Within(start as u32..(start + text.len()) as u32),
            None => Text::Other(text.to_vec()),
        }
    }

    fn get<'a>(&'a self, file: &'a [u8]) -> Utf8<'a> {
        Utf8(match self {
            Text::Within(range) => &file[range.start as usize..range.end as usize],
            Text::Other(text) => text,
        })
    }
}

/// The methods of [`Hierarchy`].
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Question {
    Interface([Text; 1]),
    Subclass([Text; 2]),
    ProtectedElsewhere([Text; 3]),
}

impl Question {
    fn ask(&self, hierarchy: &mut dyn Hierarchy, file: &[u8]) -> Result<bool, Unloadable> {
        match self {
            Question::Interface([class]) => hierarchy.is_interface(class.get(file)),
            Question::Subclass([class, ancestor]) => hierarchy.is_subclass(class.get(file), ancestor.get(file)),
            Question::ProtectedElsewhere([class, name, descriptor]) => {
                Ok(hierarchy.is_protected_elsewhere(class.get(file), name.get(file), descriptor.get(file)))
            }
        }
    }
}

/// Passes the verifier's questions on, and notes the first time that each is asked.
pub struct Recorder<'a> {
    hierarchy: &'a mut dyn Hierarchy,
    file: &'a [u8],
    asked: HashSet<Question>,
    transcript: Vec<(Question, bool)>,
}

impl<'a> Recorder<'a> {
    pub fn new(hierarchy: &'a mut dyn Hierarchy, file: &'a [u8]) -> Self {
        Recorder { hierarchy, file, asked: HashSet::new(), transcript: Vec::new() }
    }

    fn ask<const N: usize>(&mut self, sort: fn([Text; N]) -> Question, names: [Utf8; N]) -> Result<bool, Unloadable> {
        let question = sort(names.map(|name| Text::new(name, self.file)));
        let answer = question.ask(self.hierarchy, self.file)?;
        if self.asked.insert(question.clone()) {
            self.transcript.push((question, answer));
        }
        Ok(answer)
    }

    /// The class has been verified.
    pub fn finish(self, digest: Key) {
        note(digest, postcard::to_extend(&self.transcript, Vec::new()).expect("plain data"), self.file.len());
    }
}

impl Hierarchy for Recorder<'_> {
    fn is_interface(&mut self, class: Utf8) -> Result<bool, Unloadable> {
        self.ask(Question::Interface, [class])
    }

    fn is_subclass(&mut self, class: Utf8, ancestor: Utf8) -> Result<bool, Unloadable> {
        self.ask(Question::Subclass, [class, ancestor])
    }

    fn is_protected_elsewhere(&mut self, class: Utf8, name: Utf8, descriptor: Utf8) -> bool {
        self.ask(Question::ProtectedElsewhere, [class, name, descriptor]).is_ok_and(|answer| answer)
    }
}

/// The cache's entry lists digests, each with a transcript that is empty if the class was never verified.
type Verdicts<'a> = Vec<([u8; 16], &'a [u8])>;

struct Memory {
    name: Name,
    earlier: HashMap<Key, &'static [u8]>,
    run: Mutex<Run>,
}

/// What this run has done.
#[derive(Default)]
struct Run {
    used: Vec<Key>,
    new: HashMap<Key, Vec<u8>>,
    new_bytes: usize,
    replayed: usize,
    outdated: usize,
}

static MEMORY: LazyLock<Option<Memory>> = LazyLock::new(|| {
    let store = vm().cache.as_ref()?;
    let name = store.for_application("classes");
    let entry: Option<&Entry> = store.read(&name).map(|entry| &*Box::leak(Box::new(entry.close_file())));
    let verdicts: Verdicts = entry.and_then(|entry| postcard::from_bytes(entry).ok()).unwrap_or_default();
    let earlier = verdicts.into_iter().map(|(digest, transcript)| (Key(digest), transcript)).collect();
    Some(Memory { name, earlier, run: Mutex::default() })
});

/// Whether there is any point in a [`Recorder`].
pub fn are_kept() -> bool {
    MEMORY.is_some()
}

/// Whether the file has passed the format checks in an earlier run.
pub fn is_well_formed(digest: Key) -> bool {
    let memory = MEMORY.as_ref().filter(|memory| memory.earlier.contains_key(&digest));
    memory.map(|memory| memory.run.lock().used.push(digest)).is_some()
}

/// The file has just passed the format checks.
pub fn note_well_formed(digest: Key, bytes: usize) {
    note(digest, Vec::new(), bytes);
}

fn note(digest: Key, transcript: Vec<u8>, bytes: usize) {
    let Some(memory) = &*MEMORY else { return };
    let mut run = memory.run.lock();
    let is_news = run.new.get(&digest).map_or(run.new.len() < MOST_VERDICTS, |_| !transcript.is_empty());
    if is_news {
        run.new.insert(digest, transcript);
        run.new_bytes += bytes;
    }
}

/// Whether an earlier run's verification of the file holds in this one.
pub fn replay(digest: Key, file: &[u8], hierarchy: &mut dyn Hierarchy) -> Result<bool, Unloadable> {
    let Some(memory) = &*MEMORY else { return Ok(false) };
    let transcript = memory.earlier.get(&digest).and_then(|transcript| postcard::from_bytes(transcript).ok());
    let Some::<Vec<(Question, bool)>>(transcript) = transcript else { return Ok(false) };
    for (question, answer) in transcript {
        if question.ask(hierarchy, file)? != answer {
            memory.run.lock().outdated += 1;
            return Ok(false);
        }
    }
    memory.run.lock().replayed += 1;
    Ok(true)
}

/// Saves what the run has learned, if that is worth it.
pub fn save() {
    let (Some(Some(memory)), Some(store)) = (LazyLock::get(&MEMORY), &vm().cache) else { return };
    let run = memory.run.lock();
    store.log(format_args!(
        "reused the checks of {} class files and the verification of {}; {} had to be verified again",
        run.used.len(),
        run.replayed,
        run.outdated
    ));
    if run.new_bytes < LEAST_NEW_BYTES {
        return;
    }
    let mut kept = memory.earlier.clone();
    if kept.len() + run.new.len() > MOST_VERDICTS {
        kept = run.used.iter().map(|digest| (*digest, memory.earlier[digest])).collect();
    }
    let new = run.new.iter().map(|(digest, transcript)| (digest.0, &transcript[..]));
    let earlier = kept.iter().filter(|(digest, _)| !run.new.contains_key(*digest));
    let verdicts: Verdicts = new.chain(earlier.map(|(digest, transcript)| (digest.0, *transcript))).collect();
    store.write(&memory.name, &[&postcard::to_extend(&verdicts, Vec::new()).expect("plain data")]);
}
