//! A test: one Java file, in a folder that names its subject.
//!
//! The file ends with the line `// Expected:` and then what the program prints, each line behind `//|`.
//! Its first lines may hold settings:
//!
//! - `// flags: ...` go to brolga, and to HotSpot when the output is blessed;
//! - `// brolga flags: ...` go to brolga alone;
//! - `// since: 22` keeps it from older JDKs, and has the newest one compile it;
//! - `// modes: ...` limits the modes in which the program runs;
//! - `// also with: ...` adds a run with those flags, and `// also with UseAVX: ...` one for each of those levels;
//! - `// unlike HotSpot: ...` says why the expected output is written by hand, and keeps it from being blessed;
//! - `// pass: ...` and `// graph: ...` are for [`crate::graphs`], and `// barriers: ...` for [`crate::barriers`].
//!
//! `support/` holds classes that programs share. All classes are in the unnamed package.

use std::{fs, io, path::PathBuf};

const EXPECTED: &str = "\n// Expected:\n";
const LINE: &str = "//|";

pub struct Program {
    /// The folder and the class, as in `opcodes/Switches`.
    pub name: String,
    pub path: PathBuf,
    source: String,
}

/// The files that a pattern matches, relative to the repository's root.
pub fn files(pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let root = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
    glob::glob(&format!("{root}/{pattern}")).expect("a valid pattern").map(|path| path.expect("a readable folder"))
}

impl Program {
    pub fn find_all() -> Vec<Program> {
        let read = |path: PathBuf| {
            let folder = path.parent()?.file_name()?.to_str().filter(|&folder| folder != "support")?;
            let name = format!("{folder}/{}", path.file_stem()?.to_str()?);
            Some(Program { name, source: fs::read_to_string(&path).expect("a readable test"), path })
        };
        files("tests/corpus/*/*.java").filter_map(read).collect()
    }

    pub fn class(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or(&self.name)
    }

    /// The lines of a setting.
    pub fn settings(&self, name: &str) -> impl Iterator<Item = &str> {
        let header = self.source.lines().map_while(|line| line.strip_prefix("// "));
        header.filter_map(move |line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
    }

    /// The words of a setting, or none.
    pub fn setting(&self, name: &str) -> impl Iterator<Item = &str> {
        self.settings(name).flat_map(str::split_whitespace)
    }

    /// The oldest JDK that can run it, if that is not the oldest of all.
    pub fn since(&self) -> Option<u32> {
        self.setting("since").next().map(|version| version.parse().expect("a JDK's version"))
    }

    pub fn runs_in(&self, mode: &str) -> bool {
        self.setting("modes").next().is_none() || self.setting("modes").any(|allowed| allowed == mode)
    }

    pub fn expected(&self) -> String {
        let Some((_, block)) = self.source.split_once(EXPECTED) else {
            return "[no expected output: run with BLESS=1]\n".to_owned();
        };
        block.split_inclusive('\n').filter_map(|line| line.strip_prefix(LINE)).collect()
    }

    /// Rewrites the file's expected output.
    pub fn expect(&self, output: &str) -> io::Result<()> {
        let code = self.source.split_once(EXPECTED).map_or(&*self.source, |(code, _)| code);
        let block: String = output.lines().map(|line| format!("{LINE}{line}\n")).collect();
        fs::write(&self.path, format!("{code}{EXPECTED}{block}"))
    }
}
