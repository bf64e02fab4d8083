//! `--replay`: runs a saved finding again, and shows what the VM prints.

use std::path::Path;

use super::runner::Runner;
use super::trial::{Kind, Symptom};
use super::{Arguments, Stop, finding, summary, watchdog};

/// Returns whether the finding still fails.
pub fn run(folder: &Path, arguments: &Arguments) -> Result<bool, Stop> {
    if arguments.has_own_program() {
        return Err("--replay takes only -X options for the VM, and no program".to_owned().into());
    }
    let (subject, recipe) = finding::load(folder)?;
    watchdog::catch_interruptions();
    let mut runner = Runner::new([&recipe.options[..], &arguments.java].concat(), arguments.hang_seconds);
    let (transcript, symptom) = match subject.interpret(&mut runner)? {
        Ok(transcript) => (
            Some(transcript.clone()),
            subject.try_out(&mut runner, &recipe.rival, Some(&transcript), finding::MOST_TRIES)?,
        ),
        Err(symptom) => (None, Some(symptom)),
    };
    eprint!("{}", runner.log()?);
    if let Some(Symptom { kind: Kind::Crash, actual, .. }) = &symptom {
        eprint!("{actual}");
    }
    let (kind, detail) = symptom.as_ref().map(|symptom| (symptom.kind, symptom.detail())).unzip();
    summary::print(&match kind.zip(detail.as_ref()) {
        _ if arguments.json => {
            serde_json::json!({ "kind": kind, "detail": detail, "expected": transcript }).to_string()
        }
        Some((kind, detail)) => format!("{kind}\n{detail}"),
        None => "The runs agree.".into(),
    });
    Ok(symptom.is_some())
}
