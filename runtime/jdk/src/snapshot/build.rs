//! Builds a snapshot in a child process, which has ended before the program starts.
//!
//! The child boots, or restores the last snapshot, among placeholders for the run's surroundings. Whatever goes wrong
//! in it, the parent is untouched, and boots by itself.
//!
//! The parent forks, and reads a pipe to its end. The child writes `SAVED` or the cause of its failure there, so an
//! empty pipe means that it has crashed or was killed. In between, the child does this:
//!
//! 1. Isolate itself. Its standard streams lead to `/dev/null`, and it dies with its parent or at the time limit.
//! 2. Boot up to the end of the second phase, or restore the last snapshot and renew it. The properties that vary
//!    between runs all have the first placeholder as their value. Threads that the library starts are only listed.
//! 3. [Audit](audit) the native methods that have run.
//! 4. For a first snapshot, [link](rehearsal) one call site of each sort. Then prepare all that the [`Usage`] lists.
//! 5. Audit again. This time only pure native methods pass, since no later run repeats step 4.
//! 6. Renew with the second placeholder, just as a run will with its real values.
//! 7. Collect until no reference is pending, so that only live objects are left.
//! 8. Search those for the text of the first placeholder. A match is a copy that renewing has missed, and that would be
//!    stale in every run, so nothing is saved. Otherwise write the snapshot.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::time::Instant;

use brolga_runtime::snapshot::{self, Image};
use brolga_runtime::{Options, Thread, Throws, execution, heap};

use super::audit::{self, Stage};
use super::surroundings::{self, Placeholder};
use super::usage::Usage;
use super::{Entries, rehearsal};
use crate::{boot, signals, threads};

/// A child that is stuck must not hold up the program for good.
const TIME_LIMIT_SECONDS: u32 = 60;

/// Says whether a snapshot was saved.
///
/// # Safety
/// As for [`super::restore`], and the process has one thread.
pub unsafe fn in_child(entries: &Entries, usage: &[u8]) -> bool {
    let start = Instant::now();
    entries.store.log(format_args!("building {}", entries.snapshot));
    // The parent learns the outcome through a pipe, because it may have inherited a `SIGCHLD` that is ignored.
    let Ok((mut outcome, report)) = std::io::pipe() else { return false };
    // SAFETY: the process has one thread, so the child may do anything.
    let child = unsafe { libc::fork() };
    if child == 0 {
        // SAFETY: the caller's contract.
        let problem = unsafe { in_isolation(entries, usage) }.err();
        _ = std::io::Write::write_all(&mut &report, problem.as_deref().unwrap_or(SAVED).as_bytes());
        // SAFETY: `_exit` has no preconditions. The exit handlers are the parent's.
        unsafe { libc::_exit(0) }
    }
    // The pipe ends only once every copy of its writing end is closed.
    drop(report);
    let outcome = std::io::read_to_string(&mut outcome).unwrap_or_default();
    if child > 0 {
        // SAFETY: the child is ours.
        unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) };
    }
    let name = &entries.snapshot;
    match outcome.as_str() {
        SAVED => entries.store.log(format_args!("built {name} in {} ms", start.elapsed().as_millis())),
        "" => entries.store.log(format_args!("could not build {name}: the builder did not finish")),
        why => entries.store.log(format_args!("could not build {name}: {why}")),
    }
    outcome == SAVED
}

const SAVED: &str = "saved";

/// # Safety
/// As for [`super::restore`].
unsafe fn in_isolation(entries: &Entries, usage: &[u8]) -> Result<(), String> {
    let null = File::options().read(true).write(true).open("/dev/null").map_err(|error| error.to_string())?;
    let log = std::io::stderr().as_fd().try_clone_to_owned().map_err(|error| error.to_string())?;
    for stream in 0..3 {
        redirect(stream, null.as_fd());
    }
    // The alarm must kill, whatever mask and handler the child has inherited.
    signals::unblock(&[libc::SIGALRM]);
    // SAFETY: these calls touch no memory.
    unsafe {
        signals::swap_handler(libc::SIGALRM, Some(libc::SIG_DFL), 0);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
        libc::alarm(TIME_LIMIT_SECONDS);
    }
    snapshot::start_building();
    let earlier = entries.snapshot();
    let is_growing = earlier.is_some();
    if let Some(earlier) = earlier {
        audit::inherit(&earlier);
        // SAFETY: the caller's contract.
        unsafe { earlier.restore() }.map_err(|error| error.to_string())?;
    }
    let work = || {
        let thread = threads::attach_bare(Options::default().stack_size).map_err(|error| error.to_string())?;
        build(thread, is_growing, usage)?;
        // No more Java code runs, so only the log will be printed.
        redirect(2, log.as_fd());
        save(thread, entries)
    };
    let builder = std::thread::Builder::new().stack_size(16 << 20);
    std::thread::scope(|scope| {
        if let Ok(worker) = builder.spawn_scoped(scope, work)
            && let Ok(outcome) = worker.join()
        {
            return outcome;
        }
        Err("it has no thread".into())
    })
}

fn redirect(stream: i32, file: BorrowedFd) {
    // SAFETY: nothing in the child owns the standard streams.
    unsafe { libc::dup2(file.as_raw_fd(), stream) };
}

fn run(thread: &mut Thread, step: impl FnOnce(&mut Thread) -> Throws<()>) -> Result<(), String> {
    thread.scope(step).map_err(|_| boot::describe_pending(thread))
}

fn build(thread: &mut Thread, is_growing: bool, usage: &[u8]) -> Result<(), String> {
    Placeholder::First.choose();
    run(thread, |thread| if is_growing { surroundings::reattach(thread) } else { boot::load_first_classes(thread) })?;
    run(thread, audit::watch_properties)?;
    if is_growing {
        run(thread, surroundings::renew)?;
    } else {
        thread.scope(boot::start_library).map_err(|failure| failure.describe(thread))?;
    }
    audit::check_natives(Stage::Booting)?;

    // Identity hashes should not repeat those of the objects that are already there, nor those of any thread.
    thread.seed_hashes(!(brolga_runtime::method_area::used_bytes() as u64));
    if !is_growing {
        crate::natives::reflection::order::archived_names();
        run(thread, rehearsal::perform_basics)?;
    }
    let usage: Usage = postcard::from_bytes(usage).map_err(|error| error.to_string())?;
    run(thread, |thread| usage.prepare(thread))?;
    audit::check_natives(Stage::Preparing)?;

    // Whatever still holds a first placeholder after this would keep a stale value in a real run.
    Placeholder::Second.choose();
    run(thread, surroundings::renew)?;
    run(thread, collect_until_stable)
}

fn save(thread: &mut Thread, entries: &Entries) -> Result<(), String> {
    let write = |image: Image| {
        if Placeholder::First.is_in(image.objects) {
            return Err("the class library has kept a property that differs between runs".into());
        }
        if !entries.store.write(&entries.snapshot, image.parts) {
            return Err("it could not be saved".into());
        }
        Ok(())
    };
    snapshot::save(thread, &audit::notes(), write)?
}

/// Collects, and does the work of the reference handler, until there is none left.
fn collect_until_stable(thread: &mut Thread) -> Throws<()> {
    loop {
        heap::collect(thread);
        if !heap::references::has_pending() {
            return Ok(());
        }
        execution::call_static(thread, "java/lang/ref/Reference", "processPendingReferences", "()V", &[])?;
    }
}
