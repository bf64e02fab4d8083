//! Remembers from run to run which class files have passed the format checks and the verifier.
//!
//! A file is known by its digest. The format checks depend on nothing else. Verification also depends on other classes,
//! so what is kept is each question that the verifier asked about them, with its answer. A later run asks the same
//! questions in the same order, which loads the same classes, and runs the verifier only if an answer has changed.

use std::ops::Range;
use std::sync::LazyLock;

use brolga_cache::{Key, Ledger};
use brolga_classfile::{Hierarchy, Unloadable, Utf8};
use hashbrown::HashSet;
use serde::{Deserialize, Serialize};

use crate::Class;
use crate::engine::vm::vm;

/// Checking fewer bytes of class files than this takes less time than saving the verdicts.
const LEAST_NEW_BYTES: usize = 8 << 10;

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
        note(digest, &postcard::to_extend(&self.transcript, Vec::new()).expect("plain data"), self.file);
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

/// Each digest has a transcript, or nothing if the class was never verified.
static VERDICTS: LazyLock<Option<Ledger>> = LazyLock::new(|| {
    let store = vm().cache.as_ref()?;
    Some(Ledger::open(store, store.for_application("classes")))
});

/// Whether there is any point in a [`Recorder`].
pub fn are_kept() -> bool {
    VERDICTS.is_some()
}

/// Whether the file has passed the format checks in an earlier run.
pub fn is_well_formed(digest: Key) -> bool {
    VERDICTS.as_ref().is_some_and(|verdicts| verdicts.get(digest).is_some())
}

/// The file has just passed the format checks.
pub fn note_well_formed(digest: Key, file: &[u8]) {
    note(digest, &[], file);
}

fn note(digest: Key, transcript: &[u8], file: &[u8]) {
    if let Some(verdicts) = VERDICTS.as_ref() {
        verdicts.insert(digest, transcript, file.len());
    }
}

/// Whether an earlier run's verification of the class holds in this one.
pub fn replay(class: &Class, hierarchy: &mut dyn Hierarchy) -> Result<bool, Unloadable> {
    let transcript = VERDICTS.as_ref().and_then(|verdicts| postcard::from_bytes(verdicts.get(class.digest)?).ok());
    let Some::<Vec<(Question, bool)>>(transcript) = transcript else { return Ok(false) };
    for (question, answer) in transcript {
        if question.ask(hierarchy, class.pool.symbolic.bytes)? != answer {
            if let Some(store) = &vm().cache {
                store.log(format_args!("rejected the verdict on {class}: another class has changed"));
            }
            return Ok(false);
        }
    }
    Ok(true)
}

/// Saves what the run has learned, if that is worth it.
pub fn save() {
    if let (Some(Some(verdicts)), Some(store)) = (LazyLock::get(&VERDICTS), &vm().cache) {
        verdicts.save(store, LEAST_NEW_BYTES);
    }
}
