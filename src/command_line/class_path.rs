//! Expands the wildcards of a class path.

use std::fs;
use std::path::Path;

use brolga_jdk::os_text::{escape, unescape};

/// Replaces each entry `folder/*` with the jars in that folder, sorted by name. An entry that matches nothing stays.
pub fn expand(class_path: &str) -> String {
    class_path.split(':').map(|entry| jars(entry).unwrap_or_else(|| entry.to_owned())).collect::<Vec<_>>().join(":")
}

fn jars(entry: &str) -> Option<String> {
    let folder = entry.strip_suffix('*').filter(|folder| folder.is_empty() || folder.ends_with('/'))?;
    if Path::new(&unescape(entry)).exists() {
        return None;
    }
    let mut jars: Vec<String> = fs::read_dir(Path::new(".").join(unescape(folder)))
        .ok()?
        .filter_map(|file| Some(escape(file.ok()?.file_name())))
        .filter(|name| (name.ends_with(".jar") || name.ends_with(".JAR")) && !name.contains(':'))
        .map(|name| format!("{folder}{name}"))
        .collect();
    jars.sort();
    (!jars.is_empty()).then(|| jars.join(":"))
}
