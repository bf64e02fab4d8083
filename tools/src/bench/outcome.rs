//! What a run has computed, which must be the same in every tier and on every JVM.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};

/// How much of a line that differs is quoted.
const LETTERS_QUOTED: usize = 100;
/// A longer line is compared in parts.
const LONGEST_LINE: u64 = 4096;

pub enum Outcome {
    Output(File),
    /// Of a method's first call, and of its last.
    Results(String, String),
}

impl Outcome {
    /// Fails if a later outcome differs from this one, which is the first, and says how.
    pub fn compare(&self, name: &str, later: &Outcome, later_name: &str) -> Result<(), String> {
        let (what, texts) = match (self, later) {
            (Outcome::Output(one), Outcome::Output(other)) => {
                let difference =
                    first_difference(one, other).map_err(|error| format!("cannot read the output: {error}"))?;
                let Some((line, texts)) = difference else { return Ok(()) };
                (format!("line {line} of the output"), texts)
            }
            (Outcome::Results(one, _), Outcome::Results(other, _)) if one != other => {
                ("the result of the first call".into(), [one.clone(), other.clone()])
            }
            // The calls are not equally many, so the last results of a method that keeps a state must differ.
            (Outcome::Results(first, one), Outcome::Results(_, other)) if first == one && one != other => {
                ("the result of the last call".into(), [one.clone(), other.clone()])
            }
            _ => return Ok(()),
        };
        let [one, other] = texts.map(|text| text.chars().take(LETTERS_QUOTED).collect::<String>());
        Err(format!(
            "the results differ, in {what}:\n  {name}: {one:?}\n  {later_name}: {other:?}\n\
             If they are meant to vary, as timings and identity hashes do, add --ignore-output."
        ))
    }
}

/// The number of the first line that differs, and its two texts.
fn first_difference(one: &File, other: &File) -> io::Result<Option<(usize, [String; 2])>> {
    let (mut readers, mut parts, mut line) = ([one, other].map(BufReader::new), [Vec::new(), Vec::new()], 1);
    readers.iter_mut().try_for_each(Seek::rewind)?;
    loop {
        for (reader, part) in readers.iter_mut().zip(&mut parts) {
            part.clear();
            reader.take(LONGEST_LINE).read_until(b'\n', part)?;
        }
        if parts[0] != parts[1] {
            return Ok(Some((line, parts.map(|part| String::from_utf8_lossy(&part).into_owned()))));
        }
        match parts[0].last() {
            None => return Ok(None),
            Some(b'\n') => line += 1,
            Some(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn outputs_are_compared_to_their_ends() {
        let file =
            |text: &str| tempfile::tempfile().and_then(|mut it| it.write_all(text.as_bytes()).map(|_| it)).unwrap();
        let long = "x".repeat(3 * LONGEST_LINE as usize) + "\n";
        let difference =
            |one, other| first_difference(&file(&(long.clone() + one)), &file(&(long.clone() + other))).unwrap();
        assert_eq!(difference("a\nb", "a\nb"), None);
        assert_eq!(difference("a\nb\n", "a\nc\n"), Some((3, ["b\n".into(), "c\n".into()])));
        assert_eq!(difference("a\n", "a\nb"), Some((3, ["".into(), "b".into()])));
    }
}
