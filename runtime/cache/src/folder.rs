//! The cache's folder: where it is, who may own it, and which files it has.
//!
//! There is no lock. A file is written under a name of its own and then renamed, so a reader sees a whole file or none,
//! and keeps the one that it opened. A file's modification time is the time of its last use.

use std::fs::{self, DirBuilder, File, Metadata};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io};

use crate::{Key, entry, eviction, location, seal};

/// How stale the time of last use may be. Most runs then write nothing at all.
const USE_RESOLUTION: Duration = Duration::from_secs(3600);

const EXTENSION: &str = "brolga";
/// The extension of a file that is being written, or whose writer was killed.
const UNFINISHED: &str = "unfinished";

pub struct Folder(PathBuf);

/// One of the cache's files.
pub struct Listed {
    path: PathBuf,
    pub size: u64,
    pub last_use: SystemTime,
}

impl Folder {
    pub fn at(path: impl Into<PathBuf>) -> Folder {
        Folder(path.into())
    }

    /// `$XDG_CACHE_HOME/brolga`, or else `~/.cache/brolga`, or the local stand-in for that.
    pub fn of_user() -> io::Result<Folder> {
        let absolute = |path: &PathBuf| path.is_absolute();
        let chosen = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(absolute);
        let base = chosen.or_else(|| Some(env::home_dir().filter(absolute)?.join(".cache")));
        let wanted = base.ok_or_else(|| io::Error::other("neither XDG_CACHE_HOME nor HOME is set"))?.join("brolga");
        Ok(Folder(location::choose(wanted, user(), &location::LOCAL_PLACES.map(Path::new), location::is_remote)))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Fails if anybody else could write to the folder, or if it would have to be made in another user's.
    pub fn check(&self) -> io::Result<()> {
        if let Ok(status) = self.0.metadata() {
            return if status.is_dir() { check_private(&status) } else { Err(io::ErrorKind::NotADirectory.into()) };
        }
        match self.0.ancestors().skip(1).find_map(|folder| folder.metadata().ok()) {
            Some(status) if status.uid() == user() || status.uid() == 0 => Ok(()),
            _ => Err(io::Error::other("it would be inside another user's folder")),
        }
    }

    /// Makes the folder if there is none, and fails unless files can be added to it.
    pub(crate) fn prepare(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        self.check()?;
        let path = std::ffi::CString::new(self.0.as_os_str().as_encoded_bytes())?;
        // SAFETY: the path is a C string.
        let is_denied = unsafe { libc::access(path.as_ptr(), libc::W_OK) } != 0;
        if is_denied {
            return Err(io::Error::last_os_error());
        }
        // The superuser could write anyway, but is asking not to.
        if self.0.metadata()?.permissions().readonly() { Err(io::ErrorKind::PermissionDenied.into()) } else { Ok(()) }
    }

    pub(crate) fn file(&self, kind: &str, key: Key) -> PathBuf {
        self.0.join(format!("{kind}-{key}.{EXTENSION}"))
    }

    pub(crate) fn open(&self, kind: &str, key: Key) -> io::Result<File> {
        let file = open(&self.file(kind, key))?;
        let status = file.metadata()?;
        check_private(&status)?;
        if status.modified()?.elapsed().is_ok_and(|age| age > USE_RESOLUTION) {
            // On a read-only file system, nothing is evicted either.
            _ = file.set_modified(SystemTime::now());
        }
        Ok(file)
    }

    /// The folder has been prepared.
    pub(crate) fn replace(&self, kind: &str, key: Key, write: impl FnOnce(&File) -> io::Result<()>) -> io::Result<()> {
        let writer = key.with((std::process::id(), std::thread::current().id(), SystemTime::now()));
        let unfinished = self.file(kind, writer).with_extension(UNFINISHED);
        let file = File::options().write(true).create_new(true).mode(0o600).open(&unfinished)?;
        let written = write(&file).and_then(|()| fs::rename(&unfinished, self.file(kind, key)));
        if written.is_err() {
            _ = fs::remove_file(&unfinished);
        }
        written
    }

    pub(crate) fn remove(&self, kind: &str, key: Key) -> io::Result<()> {
        fs::remove_file(self.file(kind, key))
    }

    /// The cache's files, the most recently used first. Files of any other name are left alone.
    pub fn list(&self) -> io::Result<Vec<Listed>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut files: Vec<Listed> = entries.flatten().filter_map(|entry| Listed::at(entry.path())).collect();
        files.sort_by_key(|file| std::cmp::Reverse(file.last_use));
        Ok(files)
    }

    /// Removes what [`Self::list`] has found.
    pub fn clear(&self, files: &[Listed]) -> io::Result<()> {
        _ = fs::remove_file(self.0.join(eviction::TALLY));
        files.iter().try_for_each(Listed::remove)
    }
}

impl Listed {
    /// `None` if it is not one of the cache's files.
    pub(crate) fn at(path: PathBuf) -> Option<Listed> {
        let extension = path.extension()?;
        if extension != EXTENSION && extension != UNFINISHED {
            return None;
        }
        let status = path.symlink_metadata().ok().filter(|status| !status.is_dir())?;
        Some(Listed { path, size: status.len(), last_use: status.modified().ok()? })
    }

    /// Whether its writer was killed.
    pub(crate) fn is_abandoned(&self) -> bool {
        self.is_unfinished() && self.last_use.elapsed().is_ok_and(|age| age > USE_RESOLUTION)
    }

    fn is_unfinished(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == UNFINISHED)
    }

    pub fn kind(&self) -> &str {
        let name = self.path.file_name().and_then(|name| name.to_str()?.rsplit_once('-'));
        name.filter(|_| !self.is_unfinished()).map_or(UNFINISHED, |(kind, _)| kind)
    }

    /// What the entry is for, fit to print even if the file is damaged.
    pub fn label(&self) -> String {
        let (_, label) = open(&self.path).and_then(|file| entry::split(&file)).unwrap_or_default();
        String::from_utf8_lossy(&label).replace(char::is_control, "?")
    }

    pub fn remove(&self) -> io::Result<()> {
        _ = fs::remove_file(self.path.with_extension(seal::EXTENSION));
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

/// Neither follows a link nor waits for a pipe.
pub(crate) fn open(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

fn check_private(status: &Metadata) -> io::Result<()> {
    if status.uid() != user() {
        Err(io::Error::other("it belongs to another user"))
    } else if status.mode() & 0o022 != 0 {
        Err(io::Error::other("others can write to it"))
    } else {
        Ok(())
    }
}

fn user() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}
