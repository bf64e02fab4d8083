//! Reads and writes entries by name, and logs what became of each.

use std::fmt::{self, Display};
use std::hash::Hash;
use std::io;

use crate::{Entry, Folder, Key, entry, eviction, seal};

/// What the command line says about the cache.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub is_enabled: bool,
    /// Where to say what becomes of each entry.
    pub logger: Option<fn(&dyn Display)>,
    /// In bytes.
    pub limit: u64,
}

impl Default for Policy {
    fn default() -> Self {
        Policy { is_enabled: true, logger: None, limit: 512 << 20 }
    }
}

impl Policy {
    fn log(&self, message: impl Display) {
        if let Some(logger) = self.logger {
            logger(&message);
        }
    }
}

/// Identifies an entry.
#[derive(Clone, Debug)]
pub struct Name {
    /// One word, such as `snapshot`.
    kind: &'static str,
    key: Key,
    /// Tells a person what the entry is for.
    label: String,
}

impl Name {
    /// The name of an entry that also depends on `part`.
    pub fn with(self, part: impl Hash) -> Name {
        Name { key: self.key.with(part), ..self }
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {}", self.kind, self.label)
    }
}

/// The cache as one run sees it.
pub struct Store {
    folder: Folder,
    policy: Policy,
    jdk: (Key, String),
    application: (Key, String),
}

impl Store {
    /// Opens the cache for a JDK and an application, each given as a key and a label. Touches no file.
    pub fn open(
        folder: impl FnOnce() -> io::Result<Folder>,
        policy: Policy,
        jdk: (Key, String),
        application: (Key, String),
    ) -> Option<Store> {
        if !policy.is_enabled {
            return None;
        }
        let unused = |cause: &dyn Display| policy.log(format_args!("not used: {cause}"));
        let folder = match folder() {
            Ok(folder) => folder,
            Err(error) => {
                unused(&error);
                return None;
            }
        };
        if let Err(error) = folder.check() {
            unused(&format_args!("{}: {error}", folder.path().display()));
            return None;
        }
        let Some(build) = Key::of_build() else {
            unused(&"this executable has no build ID");
            return None;
        };
        let jdk = (build.with(jdk.0), jdk.1);
        Some(Store { folder, policy, application: (jdk.0.with(application.0), application.1), jdk })
    }

    /// The name of an entry that every application on this JDK shares.
    pub fn for_jdk(&self, kind: &'static str) -> Name {
        Name { kind, key: self.jdk.0.with(kind), label: self.jdk.1.clone() }
    }

    /// The name of an entry of this application. That says nothing about its classes, which may have changed.
    pub fn for_application(&self, kind: &'static str) -> Name {
        Name { kind, key: self.application.0.with(kind), label: self.application.1.clone() }
    }

    /// Finds an entry that is undamaged.
    pub fn read(&self, name: &Name) -> Option<Entry> {
        let path = self.folder.file(name.kind, name.key);
        let may_write = || self.folder.prepare().is_ok();
        let entry =
            self.folder.open(name.kind, name.key).and_then(|file| seal::check(file, &path, name.key, may_write));
        match &entry {
            Ok(entry) => self.log(format_args!("read {name}: {} bytes", entry.len())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.log(format_args!("found no {name}")),
            Err(error) => self.log(format_args!("rejected {name}: {error}")),
        }
        entry.ok()
    }

    /// Reads an entry and removes it. Of the processes that try at once, one gets it.
    pub fn take(&self, name: &Name) -> Option<Entry> {
        let file = self.folder.open(name.kind, name.key).ok()?;
        if !self.is_writable() {
            return None;
        }
        // Whoever unlinks the file has taken it. It can still be read, since it is open.
        if self.folder.remove(name.kind, name.key).is_err() {
            return None;
        }
        let entry = Entry::check(file, name.key);
        if let Err(error) = &entry {
            self.log(format_args!("rejected {name}: {error}"));
        }
        entry.ok()
    }

    pub fn has(&self, name: &Name) -> bool {
        self.folder.open(name.kind, name.key).is_ok()
    }

    /// Whether it is worth preparing something to write.
    pub fn is_writable(&self) -> bool {
        if let Err(error) = self.folder.prepare() {
            self.log(format_args!("cannot save anything: {error}"));
            return false;
        }
        true
    }

    /// Adds or replaces an entry, whose contents are `parts` joined. Says whether it did.
    pub fn write(&self, name: &Name, parts: &[&[u8]]) -> bool {
        let size = parts.iter().map(|part| part.len() as u64).sum();
        let written = self.make_room(name, size).and_then(|()| {
            self.folder.replace(name.kind, name.key, |file| entry::write(file, name.key, &name.label, parts))
        });
        match &written {
            Ok(()) => self.log(format_args!("saved {name}: {size} bytes")),
            Err(error) => self.log(format_args!("could not save {name}: {error}")),
        }
        written.is_ok()
    }

    fn make_room(&self, name: &Name, size: u64) -> io::Result<()> {
        self.folder.prepare()?;
        let path = self.folder.file(name.kind, name.key);
        for file in eviction::make_room(self.folder.path(), &path, size, self.policy.limit)? {
            self.log(format_args!("evicted {}: {} bytes", file.kind(), file.size));
        }
        Ok(())
    }

    /// Prints a line for `-verbose:cache`.
    pub fn log(&self, message: impl Display) {
        self.policy.log(message);
    }
}
