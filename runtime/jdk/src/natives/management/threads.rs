//! The thread bean, which sees platform threads only and names them by their identifiers, and dumps to a file.

use std::sync::atomic::{AtomicBool, Ordering};

use brolga_classfile::{Access, Kind};
use brolga_runtime::clock::read_clock;
use brolga_runtime::execution::{self, array_from, instantiate};
use brolga_runtime::heap::allocation::primitive_array_of;
use brolga_runtime::known::known;
use brolga_runtime::thread::JavaFrame;
use brolga_runtime::{Carrier, Handle, Object, Reference, Thread, Throws, linking};
use hashbrown::{HashMap, HashSet};

use crate::backtrace;
use crate::diagnostics::{Snapshot, Synchronizers, deadlocks};
use crate::fields::field;
use crate::natives::thread::{all_threads, thread_array};
use crate::natives::{Natives, builtin, natives};
use crate::threads::{CENSUS, id_of, state, with_id, with_thread_of_id};

const INFO: &str = "java/lang/management/ThreadInfo";
const INFO_CONSTRUCTOR: &str = "(Ljava/lang/Thread;ILjava/lang/Object;Ljava/lang/Thread;JJJJ\
                                [Ljava/lang/StackTraceElement;[Ljava/lang/Object;[I[Ljava/lang/Object;)V";

/// A bit that a `ThreadInfo` takes along with the thread's state.
const IN_NATIVE: i32 = 1 << 22;

/// Linux's CPU clocks for a thread.
const USER_TIME: libc::clockid_t = 0b101;
const TOTAL_TIME: libc::clockid_t = 0b110;

static REPORTS_CPU_TIME: AtomicBool = AtomicBool::new(true);

pub const NATIVES: &[Natives] = natives! {
    "sun/management/VMManagementImpl" {
        "getTotalThreadCount" => || CENSUS.lock().started as i64,
        "getLiveThreadCount" => || CENSUS.lock().live as i32,
        "getPeakThreadCount" => || CENSUS.lock().peak as i32,
        "getDaemonThreadCount" => || CENSUS.lock().daemons as i32,
        "isThreadCpuTimeEnabled" => || REPORTS_CPU_TIME.load(Ordering::Relaxed),
        "isThreadContentionMonitoringEnabled" | "isThreadAllocatedMemoryEnabled" => || false,
    }
    "sun/management/ThreadImpl" {
        "getThreads" => all_threads,
        "resetPeakThreadCount0" => || {
            let mut census = CENSUS.lock();
            census.peak = census.live;
        },
        "getThreadInfo1" => |thread: &mut Thread, ids: Handle, depth: i32, results: Handle| -> Throws<()> {
            let found = describe_threads(thread, Some(ids), false, false, depth)?;
            for index in 0..found.length() {
                results.set_element(index, found.object(thread).element(index));
            }
            Ok(())
        },
        "dumpThreads0" => describe_threads,
        "findMonitorDeadlockedThreads0" => |thread: &mut Thread| deadlocked(thread, false),
        "findDeadlockedThreads0" => |thread: &mut Thread| deadlocked(thread, true),
        "setThreadCpuTimeEnabled0" => |is_enabled: bool| REPORTS_CPU_TIME.store(is_enabled, Ordering::Relaxed),
        "getThreadTotalCpuTime0" => cpu_time::<TOTAL_TIME>,
        "getThreadUserCpuTime0" => cpu_time::<USER_TIME>,
        "getThreadTotalCpuTime1" => cpu_times::<TOTAL_TIME>,
        "getThreadUserCpuTime1" => cpu_times::<USER_TIME>,
    }
    "jdk/internal/vm/ThreadSnapshot" {
        "create" => snapshot_for_file,
    }
};

/// In nanoseconds, or -1 if there is no such thread. The identifier 0 is the current thread's.
fn cpu_time<const CLOCK: libc::clockid_t>(thread: &Thread, id: i64) -> i64 {
    let read = |subject: &Carrier| read_clock(!subject.os_id << 3 | CLOCK);
    if id == 0 { read(thread) } else { with_thread_of_id(id, read).flatten() }.unwrap_or(-1)
}

fn cpu_times<const CLOCK: libc::clockid_t>(thread: &Thread, ids: Handle, results: Handle) {
    let times: Vec<_> = ids.primitives::<i64>().into_iter().map(|id| cpu_time::<CLOCK>(thread, id)).collect();
    results.set_primitives(&times);
}

fn deadlocked(thread: &mut Thread, with_synchronizers: bool) -> Throws<Option<Handle>> {
    let snapshots = Snapshot::take(thread, 0, |_| true);
    let members: Vec<_> =
        deadlocks(thread, &snapshots, with_synchronizers).concat().iter().map(|it| it.object).collect();
    if members.is_empty() {
        return Ok(None);
    }
    thread_array(thread, members).map(Some)
}

/// A `ThreadInfo[]` for these threads, or for all. A negative depth has no limit.
fn describe_threads(
    thread: &mut Thread,
    ids: Option<Handle>,
    monitors: bool,
    synchronizers: bool,
    depth: i32,
) -> Throws<Handle> {
    let ids = ids.map(|ids| ids.primitives::<i64>());
    let depth = usize::try_from(depth).unwrap_or(usize::MAX);
    // The innermost frame says whether a thread is in native code.
    let snapshots = snapshots_of(thread, ids.as_deref(), synchronizers, depth.max(1));
    let by_id: HashMap<_, _> = snapshots.iter().map(|snapshot| (id_of(snapshot.object), snapshot)).collect();
    let in_order: Vec<_> = match &ids {
        Some(ids) => ids.iter().map(|id| by_id.get(id).copied()).collect(),
        None => snapshots.iter().map(Some).collect(),
    };
    let class = linking::boot_class(thread, INFO)?;
    array_from(thread, class, in_order, |thread, snapshot| {
        snapshot.map(|snapshot| describe(thread, snapshot, monitors, synchronizers, depth)).transpose()
    })
}

/// Monitoring tools ask about each thread in turn, so one is described without stopping the others where that will do.
fn snapshots_of(thread: &mut Thread, ids: Option<&[i64]>, with_synchronizers: bool, depth: usize) -> Vec<Snapshot> {
    if let (Some(&[id]), false) = (ids, with_synchronizers) {
        let snapshot = with_id(thread, id).and_then(|object| Snapshot::take_alone(thread, object, depth));
        let Some(mut snapshot) = snapshot else { return Vec::new() };
        if snapshot.find_owner(thread) {
            return vec![snapshot];
        }
    }
    let ids: Option<HashSet<_>> = ids.map(|ids| ids.iter().collect());
    let is_wanted = |object: Object| ids.as_ref().is_none_or(|ids| ids.contains(&id_of(object)));
    let sought = if with_synchronizers { Synchronizers::All } else { Synchronizers::Contended };
    Snapshot::take_with(thread, depth, sought, is_wanted)
}

fn is_in_native_code(snapshot: &Snapshot) -> bool {
    let is_jni = |frame: &JavaFrame| frame.method.access.contains(Access::NATIVE) && builtin(frame.method).is_none();
    snapshot.frames.first().is_some_and(is_jni)
}

fn describe(
    thread: &mut Thread,
    snapshot: &Snapshot,
    monitors: bool,
    synchronizers: bool,
    depth: usize,
) -> Throws<Handle> {
    let mut objects = |all: &[Handle], is_wanted| {
        array_from(thread, known().object, if is_wanted { all } else { &[] }, |_, &it| Ok(it))
    };
    let monitors = objects(&snapshot.locked, monitors)?;
    let synchronizers = objects(&snapshot.synchronizers, synchronizers)?;
    let trace = backtrace::elements(thread, &snapshot.frames[..snapshot.frames.len().min(depth)])?;
    // A lock stack does not say which frame took a lock, nor is the time spent waiting measured.
    let (depths, unmeasured) = (primitive_array_of(thread, Kind::Int, &vec![-1; monitors.length()])?.handle(), -1i64);
    let arguments = [
        snapshot.object.into(),
        (snapshot.state | if is_in_native_code(snapshot) { IN_NATIVE } else { 0 }).into(),
        snapshot.blocker.into(),
        snapshot.owner.into(),
        (snapshot.times_blocked as i64).into(),
        unmeasured.into(),
        (snapshot.times_waited as i64).into(),
        unmeasured.into(),
        trace.into(),
        monitors.into(),
        depths.into(),
        synchronizers.into(),
    ];
    let class = linking::boot_class(thread, INFO)?;
    execution::construct(thread, class, INFO_CONSTRUCTOR, &arguments)
}

/// One thread of `HotSpotDiagnosticMXBean.dumpThreads`, or `None` if it has ended.
fn snapshot_for_file(thread: &mut Thread, subject: Handle) -> Throws<Option<Handle>> {
    const SNAPSHOT: &str = "jdk/internal/vm/ThreadSnapshot";
    const LOCK: &str = "jdk/internal/vm/ThreadSnapshot$ThreadLock";
    let Some(snapshot) = Snapshot::take_alone(thread, subject, backtrace::depth_limit()) else { return Ok(None) };
    let frames = &snapshot.frames;
    let (trace, lock_class) = (backtrace::elements(thread, frames)?, linking::boot_class(thread, LOCK)?);
    // The library prints a lock only under a frame, and a lock stack does not say which one took it.
    let locks = array_from(thread, lock_class, &snapshot.locked, |thread, &monitor| {
        let lock = instantiate(thread, lock_class)?.handle();
        lock.set(field!(LOCK, "depth"), frames.len() as i32 - 1);
        lock.set_reference(field!(LOCK, "obj"), monitor);
        Ok(lock)
    })?;
    // The order of the library's `BlockerLockType`.
    let reason =
        [state::PARKED, state::BLOCKED, state::IN_OBJECT_WAIT].iter().position(|bit| snapshot.state & bit != 0);
    let class = linking::boot_class(thread, SNAPSHOT)?;
    let result = instantiate(thread, class)?.handle();
    result.set_reference(
        field!(SNAPSHOT, "name"),
        subject.object(thread).get_reference(field!("java/lang/Thread", "name")),
    );
    result.set(field!(SNAPSHOT, "threadStatus"), snapshot.state);
    result.set_reference(field!(SNAPSHOT, "carrierThread"), snapshot.carrier);
    result.set_reference(field!(SNAPSHOT, "stackTrace"), trace);
    result.set_reference(field!(SNAPSHOT, "locks"), locks);
    if let Some(reason) = reason {
        result.set(field!(SNAPSHOT, "blockerTypeOrdinal"), reason as i32);
        result.set_reference(field!(SNAPSHOT, "blockerObject"), snapshot.blocker);
    }
    Ok(Some(result))
}
