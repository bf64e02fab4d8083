//! Spares a large file its checksum while it stays as it was when it was last checked.
//!
//! A seal is a small file beside it, which holds a hash of its status and of the identity of this boot of the machine.
//! Every write moves a file's time of status change, and a crash that lost data is followed by another boot.

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

use crate::{Entry, Key, folder};

/// A smaller file is checked in less time than a seal is.
const LEAST_SIZE: u64 = 256 << 10;

pub(crate) const EXTENSION: &str = "seal";

/// Checks the file that was opened at `path`, unless it is sealed.
pub(crate) fn check(file: File, path: &Path, key: Key, may_write: impl FnOnce() -> bool) -> io::Result<Entry> {
    let status = file.metadata()?;
    if status.len() < LEAST_SIZE {
        return Entry::check(file, key);
    }
    let Ok(boot) = fs::read("/proc/sys/kernel/random/boot_id") else { return Entry::check(file, key) };
    let (path, seal) = (path.with_extension(EXTENSION), key.with_status(&status).with(boot));
    let mut found = Key::default();
    if folder::open(&path).and_then(|mut file| file.read_exact(&mut found.0)).is_ok() && found == seal {
        return Entry::map(file);
    }
    // The time is taken first, so that a write during the check breaks the seal.
    let is_settled = is_settled(&status);
    let entry = Entry::check(file, key)?;
    if is_settled && may_write() {
        // A seal that is missing or cut short only costs the next run a check.
        _ = fs::remove_file(&path);
        if let Ok(mut file) = File::options().write(true).create_new(true).mode(0o600).open(&path) {
            _ = file.write(&seal.0);
        }
    }
    Ok(entry)
}

/// Whether a write from now on would get a later time. The kernel's clock for files advances in ticks, and some file
/// systems keep only seconds.
fn is_settled(status: &Metadata) -> bool {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_REALTIME_COARSE, &mut now) };
    status.ctime_nsec() != 0 && (now.tv_sec, now.tv_nsec) > (status.ctime(), status.ctime_nsec())
}
