//! Starts from a snapshot of the booted class library, and decides when to build one.
//!
//! A run that had no snapshot, or that loaded many of the JDK's classes beyond it, leaves a note of its [`usage`]. The
//! next run finds the note, and first waits for a child process to [`build`] a snapshot that covers it. So a JDK that
//! runs once pays for nothing, and a snapshot never holds anything of a program's.
//!
//! # The protocol
//!
//! Runs communicate only through three entries of the cache. Each is named by the JDK and by [`surroundings::key`].
//!
//! | Entry | Written by | Means |
//! |---|---|---|
//! | `usage` | A run, as it exits | A snapshot that covered this much would have saved time |
//! | `snapshot` | The builder | The method area and the heap, and the names of the properties that were read |
//! | `refusal` | A run whose builder has failed | Leave no note for the rest of the day, which is part of the name |
//!
//! At the start of a run ([`restore`]):
//!
//! 1. Take the note out of the cache, if this process can fork a builder. Of the runs that start at once, only one gets
//!    it, so one note leads to at most one build. The others use the snapshot that is already there.
//! 2. With a note, wait for the builder. If it fails, write a refusal, or every second run would wait for it in vain.
//! 3. Read the snapshot. Without one, boot cold.
//! 4. Boot cold too if this run defines a property that the builder found undefined. Such a run leaves no note.
//! 5. Map the snapshot, and remember its newest class and loader. Whatever is newer was loaded by this run.
//!
//! At its end ([`before_exit`]), write a note if enough was loaded, unless the snapshot has reached its largest size.
//!
//! ```text
//! run 1:  boots cold ── program ── writes a note
//! run 2:  takes the note ── waits for the builder ── maps the snapshot ── program
//! run 3:  maps the snapshot ── program, which loads much more ── writes a note
//! run 4:  takes the note ── waits for the builder to extend the snapshot ── maps it ── program
//! ```
//!
//! # The parts
//!
//! | Module | Its job |
//! |---|---|
//! | `surroundings` | what is part of a snapshot's key, and what is set again in each run |
//! | `usage` | which of the JDK's classes, methods and constants a run used, and how to get them ready |
//! | `purity` | which initialisers can run ahead of time |
//! | `shapes`, `rehearsal` | the first use of lambdas, string concatenation and records |
//! | `audit` | proof that the builder has captured nothing else |
//! | `build` | the child process |

mod audit;
mod build;
mod purity;
mod rehearsal;
mod shapes;
pub mod surroundings;
mod usage;

use std::sync::OnceLock;

use brolga_cache::{Name, Store};
use brolga_runtime::execution::schedule;
use brolga_runtime::snapshot::Snapshot;
use brolga_runtime::vm::{fatal, vm};
use brolga_runtime::{Loader, Thread};

use crate::embedding;
use usage::{Usage, Watermark};

/// A snapshot stops growing at this size.
const LARGEST_SNAPSHOT: usize = 64 << 20;

struct Entries {
    store: &'static Store,
    snapshot: Name,
    usage: Name,
    /// Says that building has failed today.
    refusal: Name,
}

/// Set if this run may leave a note of its usage: where, and what it started with.
static GROWTH: OnceLock<(Entries, Watermark)> = OnceLock::new();

impl Entries {
    fn of_this_run() -> Option<Entries> {
        let store = vm().cache.as_ref()?;
        let key = match surroundings::key() {
            Ok(key) => key,
            Err(why) => {
                store.log(format_args!("using no snapshot: {why}"));
                return None;
            }
        };
        let [snapshot, usage, refusal] = ["snapshot", "usage", "refusal"].map(|kind| store.for_jdk(kind).with(key));
        let day = brolga_runtime::clock::since_epoch().as_secs() / 86_400;
        Some(Entries { store, snapshot, usage, refusal: refusal.with(day) })
    }

    fn snapshot(&self) -> Option<Snapshot> {
        // SAFETY: only the builder writes under this name.
        self.store.read(&self.snapshot).map(|entry| unsafe { Snapshot::new(entry) })
    }
}

/// Puts a snapshot in place, if there is one for this run, and says whether there was.
///
/// # Safety
/// The VM has only just been created, and has no thread.
pub unsafe fn restore() -> bool {
    let Some(entries) = Entries::of_this_run() else { return false };
    let store = entries.store;
    // Either would take part in the builder's run.
    let may_build = schedule::current().is_none() && vm().options.collect_every.is_none();
    if may_build
        && embedding::can_fork()
        && let Some(usage) = store.take(&entries.usage)
    {
        // SAFETY: the caller's contract, and the process has one thread.
        if !unsafe { build::in_child(&entries, &usage) } {
            store.write(&entries.refusal, &[]);
        }
    }
    let Some(snapshot) = entries.snapshot() else {
        GROWTH.get_or_init(|| (entries, Watermark::default()));
        return false;
    };
    if let Some(property) = surroundings::conflict(&audit::properties_in(&snapshot)) {
        store.log(format_args!("rejected {}: it was built without the property {property}", entries.snapshot));
        return false;
    }
    let has_room = snapshot.size() < LARGEST_SNAPSHOT;
    // SAFETY: the caller's contract.
    unsafe { snapshot.restore() }.unwrap_or_else(|error| fatal(format_args!("cannot map the snapshot: {error}")));
    store.log(format_args!("reused {}", entries.snapshot));
    if vm().options.verbose_class {
        let classes: Vec<_> = Loader::all().flat_map(Loader::classes).collect();
        let loaded = classes.into_iter().rev().filter(|class| !class.is_array() && !class.is_primitive());
        for class in loaded {
            brolga_runtime::linking::log_loading(class, "snapshot");
        }
    }
    if has_room {
        GROWTH.get_or_init(|| (entries, Watermark::now()));
    }
    true
}

/// Leaves a note for the next run, if this one could have started warmer. The world is stopped.
pub fn before_exit(thread: &Thread) {
    let Some((entries, start)) = GROWTH.get() else { return };
    if let Some(usage) = Usage::of_this_run(thread, *start)
        && entries.store.is_writable()
        && !entries.store.has(&entries.refusal)
    {
        entries.store.write(&entries.usage, &[&postcard::to_extend(&usage, Vec::new()).expect("plain data")]);
    }
}
