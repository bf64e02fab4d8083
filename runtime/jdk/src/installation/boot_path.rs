//! Folders and jars that the boot loader reads itself: `-Xbootclasspath/a` and `--patch-module`.
//!
//! Every other path is read by the JDK's own class loaders. As with `java`, an entry that cannot be read is skipped.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use rawzip::{CompressionMethod, FileReader, RECOMMENDED_BUFFER_SIZE, ZipArchive, ZipArchiveEntryWayfinder};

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
                Some(jar) => jar.read(&file),
                None => fs::read(Path::new(entry).join(file.trim_start_matches('/'))).ok(),
            };
            Some((bytes?, entry.as_str()))
        })
    }
}

/// Whether a file ends as a zip archive does. Anything may come first, such as a script.
pub fn is_jar(path: &str) -> bool {
    open_archive(path, &mut vec![0; RECOMMENDED_BUFFER_SIZE]).is_some()
}

fn open_archive(path: &str, buffer: &mut [u8]) -> Option<ZipArchive<FileReader>> {
    ZipArchive::from_file(File::open(path).ok()?, buffer).ok()
}

struct Jar {
    archive: ZipArchive<FileReader>,
    members: HashMap<Vec<u8>, (ZipArchiveEntryWayfinder, CompressionMethod)>,
}

impl Jar {
    fn open(path: &str) -> Option<Jar> {
        let mut buffer = vec![0; RECOMMENDED_BUFFER_SIZE];
        let archive = open_archive(path, &mut buffer)?;
        let mut members = HashMap::new();
        let mut entries = archive.entries(&mut buffer);
        while let Some(entry) = entries.next_entry().ok()? {
            members.insert(entry.file_path().as_ref().to_vec(), (entry.wayfinder(), entry.compression_method()));
        }
        Some(Jar { archive, members })
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        let &(place, compression) = self.members.get(name.as_bytes())?;
        let mut stored = Vec::new();
        self.archive.get_entry(place).ok()?.reader().read_to_end(&mut stored).ok()?;
        match compression {
            CompressionMethod::STORE => Some(stored),
            _ => miniz_oxide::inflate::decompress_to_vec(&stored).ok(),
        }
    }
}
