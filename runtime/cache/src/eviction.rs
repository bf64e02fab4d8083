//! Keeps the folder within its limit, in a time that does not depend on how many files it has.
//!
//! A writer looks at one *window* of the directory. Most folders fit it, and then their size is known and the least
//! recently used files go. A larger folder gets a *tally*: a file with an estimate of its size, to which each writer
//! adds. While the estimate is within the limit, nobody looks. Otherwise each writer takes the next window of a *sweep*,
//! and evicts the least recently used files of that window. A sweep also measures the folder, which corrects the
//! additions that writers have lost by racing: there is no lock.
//!
//! Before it writes a file, a writer does this:
//!
//! 1. Read the tally. If there is one, the new file fits by its estimate, and no sweep is under way, go to step 6.
//! 2. List the window at the sweep's position, or the first if there is no sweep.
//! 3. Estimate the total. In the last window, it is what the sweep has measured. Before that, it is the tally's
//!    estimate, or what has been measured so far if that is more.
//! 4. Remove the window's least recently used files, until the new one fits. Unless the window is the whole folder,
//!    only its oldest quarter may go, so the folder can stay over its limit for some writes. Remove abandoned files
//!    too.
//! 5. If the window was the whole folder, remove any tally, and that is all. Otherwise move the sweep on.
//! 6. Add the new file's size to the tally, less that of the file which it replaces, and write the tally.
//!
//! So a large folder gets an approximation of LRU, by sampling. An exact one would read every file's status at each
//! write.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use rustix::fs::Dir;

use crate::folder::{self, Listed};

/// How many of the directory's entries a writer reads.
pub(crate) const WINDOW: usize = 256;
pub(crate) const TALLY: &str = "tally";

#[derive(Default)]
struct Tally {
    /// The estimate.
    bytes: u64,
    /// Where the sweep goes on in the directory. Zero if there is no sweep.
    position: u64,
    /// The size of what the sweep has passed and kept.
    swept: u64,
}

impl Tally {
    fn read(folder: &Path) -> Option<Tally> {
        let mut words = [[0; 8]; 3];
        folder::open(&folder.join(TALLY)).ok()?.read_exact(words.as_flattened_mut()).ok()?;
        let [bytes, position, swept] = words.map(u64::from_le_bytes);
        Some(Tally { bytes, position, swept })
    }

    /// Any contents are safe to act on, so it is written in place, and a failure is ignored.
    fn write(&self, folder: &Path) {
        let mut options = File::options();
        options.write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK);
        let words = [self.bytes, self.position, self.swept].map(u64::to_le_bytes);
        if let Ok(mut file) = options.open(folder.join(TALLY)) {
            _ = file.write_all(words.as_flattened());
        }
    }
}

/// The cache's files in the window at `position`, and the position of the next window, or zero after the last.
fn window(folder: &Path, position: u64) -> io::Result<(Vec<Listed>, u64)> {
    let mut directory = Dir::new(File::open(folder)?)?;
    let mut files = Vec::new();
    if directory.seek(position as i64).is_err() {
        return Ok((files, 0));
    }
    for (entry, count) in directory.map_while(Result::ok).zip(1..) {
        files.extend(Listed::at(folder.join(OsStr::from_bytes(entry.file_name().to_bytes()))));
        if count == WINDOW {
            return Ok((files, entry.offset() as u64));
        }
    }
    Ok((files, 0))
}

/// Makes room for `size` bytes at `path`, and removes the files that were never finished. Returns what it has removed.
pub(crate) fn make_room(folder: &Path, path: &Path, size: u64, limit: u64) -> io::Result<Vec<Listed>> {
    let room = limit.checked_sub(size).ok_or_else(|| io::Error::other("it exceeds the size limit"))?;
    let earlier = Tally::read(folder);
    let has_tally = earlier.is_some();
    let mut tally = earlier.unwrap_or_default();
    let mut evicted = Vec::new();
    if !has_tally || tally.bytes > room || tally.position != 0 {
        let (files, next) = window(folder, tally.position)?;
        let is_whole = tally.position == 0 && next == 0;
        let found: u64 = files.iter().map(|file| file.size).sum();
        let seen = if tally.position == 0 { found } else { tally.swept.saturating_add(found) };
        let total = if next == 0 { seen } else { tally.bytes.max(seen) };
        // A window's newer files may be the newest of all.
        let most = if is_whole { files.len() } else { files.len() / 4 };
        evicted = evict(files, total.saturating_sub(room), most);
        let freed: u64 = evicted.iter().map(|file| file.size).sum();
        if is_whole {
            if has_tally {
                _ = fs::remove_file(folder.join(TALLY));
            }
            return Ok(evicted);
        }
        tally = Tally { bytes: total - freed, position: next, swept: seen - freed };
    }
    let replaced = path.metadata().map_or(0, |status| status.len());
    tally.bytes = tally.bytes.saturating_add(size).saturating_sub(replaced);
    tally.write(folder);
    Ok(evicted)
}

/// Removes files until `excess` bytes are free, but only among the `most` that were least recently used.
fn evict(mut files: Vec<Listed>, mut excess: u64, most: usize) -> Vec<Listed> {
    files.sort_by_key(|file| file.last_use);
    let mut evicted = Vec::new();
    for (rank, file) in files.into_iter().enumerate() {
        let should_go = (excess > 0 && rank < most) || file.is_abandoned();
        if !should_go {
            continue;
        }
        if file.remove().is_ok() {
            excess = excess.saturating_sub(file.size);
            evicted.push(file);
        }
    }
    evicted
}
