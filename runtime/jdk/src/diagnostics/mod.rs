//! What the VM can say about its threads: snapshots, deadlocks, the dump on `SIGQUIT` and the crash report.

pub mod crash;
mod dump;

use std::collections::HashSet;

use brolga_runtime::thread::{JavaFrame, monitor, safepoint};
use brolga_runtime::{Handle, Object, Reference, Thread};
pub use dump::thread_dump;

use crate::backtrace;
use crate::fields::field;
use crate::threads::{self, state};

const SYNCHRONIZER: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";

/// One thread at one moment. The handles are in the scope of whoever took it, and so are some that keep the frames'
/// classes loaded.
pub struct Snapshot {
    pub object: Handle,
    /// The bits of [`state`].
    pub state: i32,
    /// The visible frames, innermost first.
    pub frames: Vec<JavaFrame>,
    /// The monitor that the thread wants or waits on, or what it is parked for.
    pub blocker: Option<Handle>,
    /// The thread that holds `blocker`.
    pub owner: Option<Handle>,
    /// The monitors that it holds, innermost first.
    pub locked: Vec<Handle>,
    /// The locks of `java.util.concurrent` that it holds and that another thread is parked for.
    pub contended_synchronizers: Vec<Handle>,
    pub times_blocked: u64,
    pub times_waited: u64,
}

impl Snapshot {
    /// Stops the world, and describes each thread whose `java.lang.Thread` is wanted.
    pub fn take(thread: &Thread, is_wanted: impl Fn(Object) -> bool) -> Vec<Snapshot> {
        safepoint::stop_the_world(thread, |world| {
            let wanted = world
                .threads
                .iter()
                .filter_map(|&other| Some((other, other.carrier.get().filter(|&it| is_wanted(it))?)));
            wanted.map(|(other, object)| Snapshot::of(thread, other, object, world.threads)).collect()
        })
    }

    /// The innermost frames, up to that many.
    pub fn top(&self, depth: usize) -> &[JavaFrame] {
        &self.frames[..self.frames.len().min(depth)]
    }

    fn of(thread: &Thread, subject: &Thread, object: Object, all: &[&'static Thread]) -> Snapshot {
        let frames: Vec<_> = subject.java_frames().filter(backtrace::is_visible).collect();
        for frame in frames.iter().filter(|frame| !frame.method.class().owner.is_boot()) {
            thread.handle(frame.method.class().mirror());
        }
        let owner = match subject.awaited.get() {
            Some(monitor) => {
                all.iter().find(|other| held(other).any(|it| it == monitor)).and_then(|other| other.carrier.get())
            }
            None => parked_for(object).and_then(synchronizer_owner),
        };
        let mut locked: Vec<_> = held(subject).map(|monitor| thread.handle(monitor)).collect();
        locked.reverse();
        let wanted = all.iter().filter_map(|other| parked_for(other.carrier.get()?));
        let owned: HashSet<_> = wanted.filter(|&lock| synchronizer_owner(lock) == Some(object)).collect();
        Snapshot {
            object: thread.handle(object),
            state: threads::state_of(object),
            frames,
            blocker: thread.handle_of(subject.awaited.get().or(parked_for(object))),
            owner: thread.handle_of(owner),
            locked,
            contended_synchronizers: owned.into_iter().map(|lock| thread.handle(lock)).collect(),
            times_blocked: subject.times_blocked.get(),
            times_waited: subject.times_waited.get(),
        }
    }
}

fn parked_for(object: Object) -> Option<Object> {
    let is_parked = threads::state_of(object) & state::PARKED != 0;
    object.get_reference(field!("java/lang/Thread", "parkBlocker")).filter(|_| is_parked)
}

/// A thread that waits on a monitor has let go of it for now.
fn held(thread: &Thread) -> impl Iterator<Item = Object> {
    monitor::locked_objects(thread).filter(|&monitor| Some(monitor) != thread.awaited.get())
}

fn synchronizer_owner(blocker: Object) -> Option<Object> {
    blocker
        .class()
        .extends(SYNCHRONIZER)
        .then(|| blocker.get_reference(field!(SYNCHRONIZER, "exclusiveOwnerThread")))?
}

/// The cycles of threads that each wait for a lock which the next one holds. Locks of `java.util.concurrent` count
/// only `with_synchronizers`.
pub fn deadlocks(snapshots: &[Snapshot], with_synchronizers: bool) -> Vec<Vec<&Snapshot>> {
    let stuck = state::BLOCKED | if with_synchronizers { state::PARKED } else { 0 };
    let awaited = |&index: &usize| {
        let owner = snapshots[index].owner.filter(|_| snapshots[index].state & stuck != 0)?;
        snapshots.iter().position(|other| other.object.object() == owner.object())
    };
    let cycles = (0..snapshots.len()).filter_map(|first| {
        // Each cycle is found once, from its first member.
        let later =
            std::iter::successors(awaited(&first), awaited).take(snapshots.len()).take_while(|&index| index > first);
        let cycle: Vec<_> = [first].into_iter().chain(later).collect();
        (awaited(cycle.last()?) == Some(first)).then(|| cycle.into_iter().map(|index| &snapshots[index]).collect())
    });
    cycles.collect()
}
