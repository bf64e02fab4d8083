//! The files that one run leaves for the next.
//!
//! A [`Store`] maps a [`Name`] to bytes. It hands back exactly what the same build of brolga wrote under that name on
//! the same JDK, or nothing. It never fails a run: what goes wrong is only logged.
//!
//! # Sharing the folder
//!
//! Any number of processes use the folder at once, and any of them may be killed. There is no lock to wait for or to
//! leave behind. Each race is made harmless instead:
//!
//! | Race | Outcome |
//! |---|---|
//! | A reader and a writer | A finished file is renamed into place, so the reader has the old or the new, whole. |
//! | Two writers | Each has a temporary file of its own. The later rename wins, and the other's additions are lost. |
//! | A reader and an eviction | The file is only unlinked, so whoever has opened or mapped it keeps it. |
//! | Two calls of [`Store::take`] | Both may open the file, but only one can unlink it. The other gets nothing. |
//! | A writer is killed | Its temporary file is never read. After an hour, an eviction that meets it removes it. |
//! | The machine crashes | Nothing is synced, so a file may have lost data. Its checksum then fails. |
//!
//! # The parts
//!
//! | Module | What it does |
//! |---|---|
//! | `key` | hashes of what an entry depends on |
//! | `entry` | the format of a file, and its checksum |
//! | `seal` | when a checksum need not be computed again |
//! | `folder` | where the files are, and who may own them |
//! | `location` | the stand-in for a folder on a network file system |
//! | `eviction` | which files leave when the folder is full |
//! | `store` | reading and writing by name |
//! | `ledger` | an entry that holds many small values |

mod entry;
mod eviction;
mod folder;
mod key;
mod ledger;
mod location;
mod seal;
mod store;

pub use entry::Entry;
pub use folder::{Folder, Listed};
pub use key::Key;
pub use ledger::Ledger;
pub use store::{Name, Policy, Store};

#[cfg(test)]
mod tests;
