//! Folders and jars that the boot loader reads itself: `-Xbootclasspath/a` and `--patch-module`.
//!
//! Every other path is read by the JDK's own class loaders. As with `java`, an entry that cannot be read is skipped.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use rawzip::{CompressionMethod, FileReader, RECOMMENDED_BUFFER_SIZE, ZipArchive, ZipArchiveEntryWayfinder};

use crate::os_text::unescape;

#[derive(Default)]
pub struct SearchPath {
    /// The path of each entry, and its contents if it is a jar.
    entries: Vec<(String, Option<Jar>)>,
}

impl SearchPath {
    /// Opens the entries of a path that is separated by colons.
    pub fn open(path: &str) -> SearchPath {
        let entries = path.split(':').filter(|entry| !entry.is_empty());
        SearchPath { entries: entries.map(|entry| (entry.to_owned(), Jar::open(entry))).collect() }
    }

    /// The class file of `class` (`java/lang/Object`), and the entry that has it.
    pub fn class_file(&self, class: &str) -> Option<(Vec<u8>, &str)> {
        self.entries.iter().find_map(|(entry, jar)| {
            let file = format!("{class}.class");
            let bytes = match jar {
                Some(jar) => jar.read(file.as_bytes()),
                None => fs::read(Path::new(&unescape(entry)).join(file.trim_start_matches('/'))).ok(),
            };
            Some((bytes?, entry.as_str()))
        })
    }
}

/// The manifest of a jar. Anything may come before the archive, such as a script.
pub fn manifest(path: &str) -> Option<Vec<u8>> {
    const NAME: &[u8] = b"META-INF/MANIFEST.MF";
    let jar = Jar::open_part(path, |name| name.eq_ignore_ascii_case(NAME), 1)?;
    jar.read(jar.members.keys().next()?)
}

struct Jar {
    archive: ZipArchive<FileReader>,
    members: HashMap<Vec<u8>, (ZipArchiveEntryWayfinder, CompressionMethod)>,
}

impl Jar {
    fn open(path: &str) -> Option<Jar> {
        Jar::open_part(path, |_| true, usize::MAX)
    }

    /// Lists the first `most` members whose names are wanted.
    fn open_part(path: &str, is_wanted: impl Fn(&[u8]) -> bool, most: usize) -> Option<Jar> {
        let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
        let archive = ZipArchive::from_file(File::open(unescape(path)).ok()?, &mut buffer).ok()?;
        let mut members = HashMap::new();
        let mut entries = archive.entries(&mut buffer);
        while members.len() < most
            && let Some(entry) = entries.next_entry().ok()?
        {
            if is_wanted(entry.file_path().as_ref()) {
                members.insert(entry.file_path().as_ref().to_vec(), (entry.wayfinder(), entry.compression_method()));
            }
        }
        Some(Jar { archive, members })
    }

    fn read(&self, name: &[u8]) -> Option<Vec<u8>> {
        let &(place, compression) = self.members.get(name)?;
        let mut stored = Vec::new();
        self.archive.get_entry(place).ok()?.reader().read_to_end(&mut stored).ok()?;
        match compression {
            CompressionMethod::STORE => Some(stored),
            _ => miniz_oxide::inflate::decompress_to_vec(&stored).ok(),
        }
    }
}
