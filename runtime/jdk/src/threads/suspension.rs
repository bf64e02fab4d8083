//! A snapshot holds no running thread: those that the library starts while it is built wait for a later process.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use brolga_runtime::method_area::{Link, Root};
use brolga_runtime::{Handle, Loader, Thread, Throws, saved, snapshot};

use super::{bind, next_id, register, start};

/// While this is set, `Thread.start` does nothing.
static IS_MUTED: AtomicBool = AtomicBool::new(false);

saved! {
    /// In a snapshot: the main thread, then the threads that were to start while it was built.
    static SUSPENDED: [Link<Root>; 8] = [const { Link::null() }; 8];
}

/// Returns whether a thread is not to start in this process. A builder lists it, for the runs of its snapshot to start.
pub(super) fn intercept_start(object: Handle) -> bool {
    if IS_MUTED.load(Relaxed) {
        return true;
    }
    if snapshot::is_building() {
        suspend(object);
        return true;
    }
    false
}

pub(super) fn suspend(object: Handle) {
    let free = SUSPENDED.iter().find(|link| link.get().is_none()).expect("the library starts few threads");
    free.set(Some(Root::new(Loader::boot(), object)));
}

fn suspended() -> impl Iterator<Item = &'static Root> {
    SUSPENDED.iter().filter_map(Link::get)
}

/// Makes the calling thread the main thread of a snapshot.
pub fn resume_main(thread: &Thread) {
    bind(thread, suspended().next().and_then(|root| root.get(thread)).expect("a snapshot has a main thread"));
    register(thread);
}

/// Starts the other threads of a snapshot.
pub fn resume_others(thread: &mut Thread) -> Throws<()> {
    for root in suspended().skip(1) {
        let object = thread.handle(root.get(thread).expect("a suspended thread"));
        start(thread, object)?;
    }
    Ok(())
}

/// Runs an action that would start a second copy of some of the library's threads. They leave no trace.
pub fn without_new_threads<R>(action: impl FnOnce() -> R) -> R {
    let id = next_id().load(Relaxed);
    IS_MUTED.store(true, Relaxed);
    let result = action();
    IS_MUTED.store(false, Relaxed);
    next_id().store(id, Relaxed);
    result
}
