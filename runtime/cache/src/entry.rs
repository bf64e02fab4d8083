//! One file of the cache: its contents, then a label for people, then a trailer.
//!
//! The contents come first, so that their pages can be mapped. The trailer is the label's length and a checksum of the
//! entry's key and of all that precedes it. So a file that is cut short, damaged or renamed is refused.

use std::fs::File;
use std::io::{self, Read, Write};
use std::ops::Deref;
use std::os::unix::fs::FileExt;

use memmap2::{Mmap, MmapOptions};
use twox_hash::XxHash3_128;

use crate::Key;

const CHECKSUM_SIZE: u64 = 16;
/// Linux caches what one call writes as one unit, all of which becomes resident when a reader touches any of it.
const LARGEST_WRITE: usize = 64 << 10;

/// The contents of a file whose checksum is right. They are mapped, so only the pages that are used take memory.
pub struct Entry {
    file: Option<File>,
    contents: Mmap,
}

impl Entry {
    pub(crate) fn check(file: File, key: Key) -> io::Result<Entry> {
        let (length, label) = split(&file)?;
        let checked = length + label.len() as u64 + 1;
        let mut hasher = XxHash3_128::new();
        hasher.write(&key.0);
        // Reading through the mapping would make the whole file resident.
        let (mut rest, mut buffer) = ((&file).take(checked), [0; 64 << 10]);
        while let count @ 1.. = rest.read(&mut buffer)? {
            hasher.write(&buffer[..count]);
        }
        let mut checksum = [0; CHECKSUM_SIZE as usize];
        file.read_exact_at(&mut checksum, checked)?;
        if checksum != hasher.finish_128().to_le_bytes() {
            return Err(damaged());
        }
        Entry::map(file)
    }

    /// For a file that has not changed since it was checked.
    pub(crate) fn map(file: File) -> io::Result<Entry> {
        let (length, _) = split(&file)?;
        // SAFETY: only its owner can write the file, and brolga replaces a file rather than changing it.
        let contents = unsafe { MmapOptions::new().len(length as usize).map(&file)? };
        Ok(Entry { file: Some(file), contents })
    }

    /// For mapping parts of the contents elsewhere. They start at offset 0.
    pub fn file(&self) -> Option<&File> {
        self.file.as_ref()
    }

    /// For an entry that is kept while the program runs, which should not find a descriptor taken.
    pub fn close_file(self) -> Entry {
        Entry { file: None, ..self }
    }
}

impl Deref for Entry {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.contents
    }
}

pub(crate) fn write(mut file: &File, key: Key, label: &str, parts: &[&[u8]]) -> io::Result<()> {
    let label = &label[..label.floor_char_boundary(u8::MAX.into())];
    let label = [label.as_bytes(), &[label.len() as u8]].concat();
    let mut hasher = XxHash3_128::new();
    hasher.write(&key.0);
    for part in parts.iter().chain([&&label[..]]) {
        hasher.write(part);
        part.chunks(LARGEST_WRITE).try_for_each(|piece| file.write_all(piece))?;
    }
    file.write_all(&hasher.finish_128().to_le_bytes())
}

/// The length of a file's contents, and its label. Neither has been checked.
pub(crate) fn split(file: &File) -> io::Result<(u64, Vec<u8>)> {
    let end = file.metadata()?.len().checked_sub(CHECKSUM_SIZE + 1).ok_or_else(damaged)?;
    let mut length = [0];
    file.read_exact_at(&mut length, end)?;
    let start = end.checked_sub(length[0].into()).ok_or_else(damaged)?;
    let mut label = vec![0; length[0].into()];
    file.read_exact_at(&mut label, start)?;
    Ok((start, label))
}

fn damaged() -> io::Error {
    io::Error::other("the file is damaged")
}
