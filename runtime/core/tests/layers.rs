//! No layer of the crate uses a later one.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

const LAYERS: [&str; 6] = ["platform", "layout", "thread", "heap", "engine", "snapshot"];
/// The macros that are exported from the crate's root, which are all the platform's.
const MACROS: [&str; 3] = ["complain", "inform", "saved"];

fn source_root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// Without its comments, which may mention anything.
fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    text.lines().map(|line| line.split("//").next().unwrap_or_default()).collect::<Vec<_>>().join("\n")
}

/// Each file but `lib.rs`, with its layer and its code.
fn sources() -> Vec<(PathBuf, usize, String)> {
    let (mut found, mut paths) = (Vec::new(), vec![source_root()]);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("src/lib.rs") {
            let top = Path::new(path.strip_prefix(source_root()).unwrap().iter().next().unwrap()).file_stem().unwrap();
            let layer =
                LAYERS.iter().position(|&layer| top == layer).unwrap_or_else(|| panic!("{path:?} is in no layer"));
            found.push((path.clone(), layer, code_of(&path)));
        }
    }
    found
}

fn identifier(text: &str) -> &str {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next().unwrap_or_default()
}

/// The first name of each path in `a::b`, or in `{a::{b, c}, d}`.
fn first_names(paths: &str) -> Vec<&str> {
    if !paths.starts_with('{') {
        return vec![identifier(paths)];
    }
    let (mut names, mut depth) = (Vec::new(), 0);
    for (index, letter) in paths.char_indices() {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        if depth == 0 {
            break;
        }
        if depth == 1 && matches!(letter, '{' | ',') {
            names.push(identifier(paths[index + 1..].trim_start()));
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// The layer of each name at the crate's root.
fn root_names() -> HashMap<String, usize> {
    let mut names: HashMap<_, _> = LAYERS.iter().zip(0..).map(|(name, layer)| (name.to_string(), layer)).collect();
    names.extend(MACROS.map(|name| (name.to_owned(), 0)));
    for export in code_of(&source_root().join("lib.rs")).split("pub use ").skip(1) {
        let (layer, (_, last)) = (names[identifier(export)], export.rsplit_once("::").unwrap());
        names.extend(first_names(last).into_iter().map(|name| (name.to_owned(), layer)));
    }
    names
}

fn upward_names<'a>(code: &'a str, layer: usize, root: &HashMap<String, usize>) -> Vec<&'a str> {
    let named = code.split("crate::").skip(1).flat_map(first_names);
    named.filter(|&name| root.get(name).is_none_or(|&other| other > layer)).collect()
}

#[test]
fn no_import_points_upwards() {
    let (root, mut faults) = (root_names(), Vec::new());
    for (file, layer, code) in sources() {
        faults.extend(upward_names(&code, layer, &root).into_iter().map(|name| format!("{}: {name}", file.display())));
        // `super` must not lead out of the layer either.
        let depth = file.strip_prefix(source_root()).unwrap().iter().count() - usize::from(file.ends_with("mod.rs"));
        if code.contains(&"super::".repeat(depth)) {
            faults.push(format!("{}: super", file.display()));
        }
    }
    assert!(faults.is_empty(), "these name a later layer:\n{}", faults.join("\n"));
}

/// A method needs no import, so the earlier layer could call one that a later layer has added to its type.
#[test]
fn no_layer_adds_methods_to_a_type_of_another() {
    let sources = sources();
    for (file, layer, code) in &sources {
        let blocks = code.lines().filter(|line| line.starts_with("impl") && !line.contains(" for "));
        for name in blocks.map(|line| identifier(line.split_once("> ").or(line.split_once(' ')).unwrap().1)) {
            let declares = |code: &str| {
                ["struct ", "enum "]
                    .iter()
                    .any(|keyword| code.split(keyword).skip(1).any(|rest| identifier(rest) == name))
            };
            let is_own = sources.iter().any(|(_, other, code)| other == layer && declares(code));
            assert!(is_own || name.is_empty(), "{} adds methods to {name}", file.display());
        }
    }
}

#[test]
fn an_upward_import_is_found_in_each_form() {
    let code = "use crate::heap::collect; use crate::{Class, platform::{arch, clock}, Value}; crate::vm::vm();";
    assert_eq!(upward_names(code, 2, &root_names()), ["heap", "Value", "vm"]);
}
