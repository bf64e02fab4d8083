//! The files that one run leaves for the next.
//!
//! A [`Store`] maps a [`Name`] to bytes. It hands back exactly what the same build of brolga wrote under that name on
//! the same JDK, or nothing. It never fails a run: what goes wrong is only logged.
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
