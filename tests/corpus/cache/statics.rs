//! Each `static` of the crates that run while a snapshot is built is saved with it, or is known not to need that.

use std::fs;

use libtest_mimic::Failed;

use crate::program::files;

const SOURCES: [&str; 3] = ["runtime/core/src/**/*.rs", "runtime/jdk/src/**/*.rs", "interp/src/**/*.rs"];
const FRESH: &str = include_str!("statics.txt");
/// Types that hold no state between uses.
const STATELESS: [&str; 5] = ["Mutex<()>", "RwLock<()>", "Condvar", "Selection", "Member"];

pub fn check() -> Result<(), Failed> {
    let mut undecided = Vec::new();
    for path in SOURCES.into_iter().flat_map(files) {
        let (text, file) = (fs::read_to_string(&path)?, path.file_name().unwrap_or_default().to_string_lossy());
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.starts_with("//")).collect();
        for [before, line] in lines.array_windows() {
            let Some((name, declared)) = declaration(line).filter(|_| !before.ends_with("saved! {")) else { continue };
            let is_listed =
                |entry: &str| entry.starts_with(&format!("{file} ")) && entry.split(' ').any(|it| it == name);
            if !STATELESS.contains(&declared) && !FRESH.lines().any(is_listed) {
                undecided.push(format!("{}: {name}", path.display()));
            }
        }
    }
    let advice = "Declare each with `saved!`, or list it in tests/corpus/cache/statics.txt";
    if undecided.is_empty() { Ok(()) } else { Err(format!("{advice}:\n{}", undecided.join("\n")).into()) }
}

/// The name and type, if the line starts a `static`.
fn declaration(line: &str) -> Option<(&str, &str)> {
    let line = if line.starts_with("pub") { line.split_once(' ')?.1 } else { line };
    let (name, rest) = line.strip_prefix("static ")?.trim_start_matches("mut ").split_once(": ")?;
    Some((name, rest.split(" =").next()?))
}
