//! What the VM can say about its threads: snapshots, deadlocks, the dump on `SIGQUIT` and the crash report.
//!
//! A monitor does not record its owner, so finding that takes a search of every thread's lock stack, with the world
//! stopped. [`Snapshot::take`] does so once for all threads, and leaves the owners that it has found as hints.
//!
//! A monitoring tool asks about one thread after another, and should not stop the world for each.
//! [`Snapshot::take_alone`] stops only the platform thread in question. If that awaits a monitor which is locked,
//! [`Snapshot::find_owner`] stops the thread that the hint names, to see whether it still holds it. The world is
//! stopped only if the hint is missing or wrong.

pub mod crash;
mod dump;

use std::collections::BTreeMap;

use brolga_runtime::heap::{self, Space};
use brolga_runtime::thread::safepoint::{self, World};
use brolga_runtime::thread::{FrozenStack, JavaFrame, JavaFrames, monitor};
use brolga_runtime::{Carrier, Handle, Loader, Object, Reference, Thread};
pub use dump::thread_dump;
use hashbrown::{HashMap, HashSet};
use parking_lot::Mutex;

use crate::backtrace;
use crate::fields::field;
use crate::threads::{self, state, virtual_threads};

const THREAD: &str = "java/lang/Thread";
const SYNCHRONIZER: &str = "java/util/concurrent/locks/AbstractOwnableSynchronizer";

/// A monitor does not say who owns it. These are the identifiers of the threads that awaited one when the world was
/// last described, each with that of the owner.
static OWNER_HINTS: Mutex<BTreeMap<i64, i64>> = Mutex::new(BTreeMap::new());

/// One thread at one moment. The handles are in the scope of whoever took it, and so are some that keep the frames'
/// classes loaded.
pub struct Snapshot {
    pub object: Handle,
    /// The bits of [`state`].
    pub state: i32,
    /// The innermost visible frames, innermost first.
    pub frames: Vec<JavaFrame>,
    /// The monitor that the thread wants or waits on, or what it is parked for.
    pub blocker: Option<Handle>,
    /// The thread that holds `blocker`.
    pub owner: Option<Handle>,
    /// The monitors that it holds, innermost first.
    pub locked: Vec<Handle>,
    /// The locks of `java.util.concurrent` that it holds, as far as they were [sought](Synchronizers).
    pub synchronizers: Vec<Handle>,
    /// The platform thread that a virtual thread is mounted on.
    pub carrier: Option<Handle>,
    /// The virtual thread that is mounted on a platform thread.
    pub mounted: Option<Box<Snapshot>>,
    pub times_blocked: u64,
    pub times_waited: u64,
}

/// Which locks of `java.util.concurrent` to look for. A thread keeps no list of those that it holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Synchronizers {
    /// Those that a thread is parked for.
    Contended,
    /// All, which takes a walk over the heap.
    All,
}

/// Who holds the locks, gathered once for all the threads that are described.
#[derive(Default)]
struct Owners<'t> {
    /// The `java.lang.Thread` that holds each monitor that a thread awaits.
    of_monitors: HashMap<Object<'t>, Option<Object<'t>>>,
    /// The synchronizers, by the `java.lang.Thread` that holds them.
    synchronizers: HashMap<Object<'t>, Vec<Object<'t>>>,
}

impl<'t> Owners<'t> {
    fn among(thread: &'t Thread, threads: &[(&Carrier, Object<'t>)]) -> Self {
        let awaited = threads.iter().filter_map(|(other, _)| other.awaited.get(thread));
        let mut owners = Owners { of_monitors: awaited.map(|monitor| (monitor, None)).collect(), ..Owners::default() };
        let mut seen = HashSet::new();
        for &(other, object) in threads {
            for monitor in held(thread, other) {
                owners.of_monitors.entry(monitor).and_modify(|owner| *owner = Some(object));
            }
            if let Some(lock) = parked_for(object)
                && let Some(owner) = synchronizer_owner(lock)
                && seen.insert(lock)
            {
                owners.synchronizers.entry(owner).or_default().push(lock);
            }
        }
        owners
    }

    /// Like HotSpot's search, this may meet locks that are garbage. Until a collection frees them, they are sound objects.
    fn find_all_synchronizers(&mut self, world: &World<'t>) {
        let Some(base) = Loader::boot().dictionary.get(SYNCHRONIZER.into()) else { return };
        self.synchronizers.clear();
        let mut note = |object: Object, _| {
            let object = object.object(world.thread);
            if object.is_instance_of(base)
                && let Some(owner) = synchronizer_owner(object)
            {
                self.synchronizers.entry(owner).or_default().push(object);
            }
        };
        heap::inspect(world, |contents| {
            for space in Space::ALL {
                contents.visit(space, &mut note);
            }
        });
    }
}

impl Snapshot {
    /// Stops the world, and describes each thread whose `java.lang.Thread` is wanted, with up to `depth` frames.
    pub fn take(thread: &mut Thread, depth: usize, is_wanted: impl Fn(Object) -> bool) -> Vec<Snapshot> {
        Snapshot::take_with(thread, depth, Synchronizers::Contended, is_wanted)
    }

    /// The same, with a choice of synchronizers.
    pub fn take_with(
        thread: &mut Thread,
        depth: usize,
        sought: Synchronizers,
        is_wanted: impl Fn(Object) -> bool,
    ) -> Vec<Snapshot> {
        safepoint::stop_the_world(thread, |world| {
            let thread = world.thread;
            let all = threads::in_order(thread, world.threads);
            let mut owners = Owners::among(thread, &all);
            if sought == Synchronizers::All {
                owners.find_all_synchronizers(world);
            }
            let hint = |&(other, object): &(&Carrier, Object)| {
                Some((threads::id_of(object), threads::id_of(owners.of_monitors[&other.awaited.get(thread)?]?)))
            };
            *OWNER_HINTS.lock() = all.iter().filter_map(hint).collect();
            let wanted = all.into_iter().filter(|&(_, object)| is_wanted(object));
            wanted.map(|(other, object)| Snapshot::of(thread, other, object, depth, &owners)).collect()
        })
    }

    /// Describes one thread, if it is alive, without the owner of a monitor and the synchronizers. For a platform thread, it
    /// stops no other.
    pub fn take_alone(thread: &mut Thread, object: Handle, depth: usize) -> Option<Snapshot> {
        if threads::is_virtual(object) {
            return safepoint::stop_the_world(thread, |world| Snapshot::of_virtual(world, object, depth));
        }
        threads::with_stopped_thread(thread, object, |thread, subject| {
            Snapshot::of(thread, subject, object.object(thread), depth, &Owners::default())
        })
    }

    /// Tries to complete the result of [`Self::take_alone`] with the owner of a monitor. Says whether it could.
    pub fn find_owner(&mut self, thread: &mut Thread) -> bool {
        let Some(monitor) =
            self.blocker.filter(|it| self.state & state::PARKED == 0 && monitor::is_locked(it.object(thread)))
        else {
            return true;
        };
        let hint = OWNER_HINTS.lock().get(&threads::id_of(self.object)).copied();
        let Some(candidate) = hint.and_then(|id| threads::with_id(thread, id)) else { return false };
        let holds_it = |thread: &Thread, other: &Carrier| held(thread, other).contains(&monitor.object(thread));
        if threads::with_stopped_thread(thread, candidate, holds_it) == Some(true) {
            self.owner = Some(candidate);
        }
        self.owner.is_some()
    }

    /// The platform thread's. While it carries a virtual thread, any monitor that it awaits is that one's.
    fn of(thread: &Thread, subject: &Carrier, object: Object, depth: usize, owners: &Owners) -> Snapshot {
        let mounted = Snapshot::of_mounted(thread, subject, depth).map(Box::new);
        let awaited = subject.awaited.get(thread).filter(|_| mounted.is_none());
        let owner = match awaited {
            Some(monitor) => owners.of_monitors.get(&monitor).copied().flatten(),
            None => parked_for(object).and_then(synchronizer_owner),
        };
        let synchronizers = owners.synchronizers.get(&object).into_iter().flatten();
        Snapshot {
            state: threads::state_of(object),
            blocker: thread.handle_of(awaited.or(parked_for(object))),
            owner: thread.handle_of(owner),
            synchronizers: synchronizers.map(|&lock| thread.handle(lock)).collect(),
            mounted,
            times_blocked: subject.times_blocked.get(),
            times_waited: subject.times_waited.get(),
            ..Snapshot::of_stack(thread, object, subject.carrier_frames(), depth, held(thread, subject))
        }
    }

    fn of_mounted(thread: &Thread, carrier: &Carrier, depth: usize) -> Option<Snapshot> {
        carrier.virtual_thread_entry()?;
        let (object, awaited) =
            (carrier.object.get(thread).filter(|&it| threads::is_virtual(it))?, carrier.awaited.get(thread));
        let [_, locked] = monitor::locked_objects(thread, carrier);
        Some(Snapshot {
            state: threads::state_of(carrier.platform_object.get(thread)?),
            blocker: thread.handle_of(awaited.or(object.get_reference(field!(THREAD, "parkBlocker")))),
            carrier: thread.handle_of(carrier.platform_object.get(thread)),
            ..Snapshot::of_stack(thread, object, carrier.java_frames(), depth, except(locked, awaited))
        })
    }

    /// Only with the world stopped does a virtual thread stay on its carrier, or off all of them.
    fn of_virtual(world: &World, object: Handle, depth: usize) -> Option<Snapshot> {
        let (thread, object) = (world.thread, object.object(world.thread));
        let continuation = virtual_threads::continuation_of(object)?;
        let runs_it = |other: &&&Carrier| {
            other.virtual_thread_entry().is_some_and(|it| it.continuation.object(thread) == continuation)
        };
        if let Some(carrier) = world.threads.iter().find(runs_it) {
            return Snapshot::of_mounted(thread, carrier, depth);
        }
        let state = virtual_threads::unmounted_state(object)?;
        let frozen = FrozenStack::of(continuation);
        let awaited = frozen.and_then(FrozenStack::awaited);
        let locked = except(frozen.map(FrozenStack::locked_objects).unwrap_or_default(), awaited);
        Some(Snapshot {
            state,
            blocker: thread.handle_of(awaited.or(object.get_reference(field!(THREAD, "parkBlocker")))),
            ..Snapshot::of_stack(thread, object, JavaFrames::frozen_in(thread.handle(continuation)), depth, locked)
        })
    }

    /// A thread that has these frames and monitors, and waits for nothing.
    fn of_stack(thread: &Thread, object: Object, frames: JavaFrames, depth: usize, locked: Vec<Object>) -> Snapshot {
        let frames: Vec<_> = frames.filter(backtrace::is_visible).take(depth).collect();
        for class in backtrace::keepers(frames.iter().map(|frame| frame.method.class())) {
            thread.handle(class.mirror(thread));
        }
        Snapshot {
            object: thread.handle(object),
            state: state::ALIVE | state::RUNNABLE,
            frames,
            blocker: None,
            owner: None,
            locked: locked.into_iter().rev().map(|monitor| thread.handle(monitor)).collect(),
            synchronizers: Vec::new(),
            carrier: None,
            mounted: None,
            times_blocked: 0,
            times_waited: 0,
        }
    }
}

fn parked_for(object: Object) -> Option<Object> {
    let is_parked = threads::state_of(object) & state::PARKED != 0;
    object.get_reference(field!(THREAD, "parkBlocker")).filter(|_| is_parked)
}

/// The platform thread's own monitors.
fn held<'t>(thread: &'t Thread, subject: &Carrier) -> Vec<Object<'t>> {
    let [locked, _] = monitor::locked_objects(thread, subject);
    except(locked, subject.awaited.get(thread))
}

/// A thread that waits on a monitor has let go of it for now.
fn except<'t>(mut locked: Vec<Object<'t>>, awaited: Option<Object<'t>>) -> Vec<Object<'t>> {
    locked.retain(|&monitor| Some(monitor) != awaited);
    locked
}

fn synchronizer_owner(blocker: Object) -> Option<Object> {
    if !blocker.class().extends(SYNCHRONIZER) {
        return None;
    }
    blocker.get_reference(field!(SYNCHRONIZER, "exclusiveOwnerThread"))
}

/// The cycles of threads that each wait for a lock which the next one holds. Locks of `java.util.concurrent` count
/// only `with_synchronizers`.
pub fn deadlocks<'s>(thread: &Thread, snapshots: &'s [Snapshot], with_synchronizers: bool) -> Vec<Vec<&'s Snapshot>> {
    let stuck = state::BLOCKED | if with_synchronizers { state::PARKED } else { 0 };
    let indices: HashMap<_, _> =
        snapshots.iter().zip(0..).map(|(it, index)| (it.object.object(thread), index)).collect();
    let awaited = |index: usize| {
        let owner = snapshots[index].owner.filter(|_| snapshots[index].state & stuck != 0)?;
        indices.get(&owner.object(thread)).copied()
    };
    // A thread awaits at most one other, so there is one path from each. It is followed until it meets a thread that
    // has been visited, and has a cycle if that thread is on the path itself.
    let mut is_visited = vec![false; snapshots.len()];
    let mut cycles = Vec::new();
    for first in 0..snapshots.len() {
        let (mut path, mut next) = (Vec::new(), Some(first));
        while let Some(index) = next
            && !is_visited[index]
        {
            is_visited[index] = true;
            path.push(index);
            next = awaited(index);
        }
        if let Some(start) = path.iter().position(|&index| Some(index) == next) {
            cycles.push(path[start..].iter().map(|&index| &snapshots[index]).collect());
        }
    }
    cycles
}
