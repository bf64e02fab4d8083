//! `Thread`.

use std::time::Duration;

use brolga_runtime::execution::array_from;
use brolga_runtime::thread::{monitor, safepoint};
use brolga_runtime::{Handle, Object, Reference, Thread, Throws, errors, linking, os_thread};
use hashbrown::HashMap;

use super::{Natives, natives, unsupported};
use crate::diagnostics::Snapshot;
use crate::fields::field;
use crate::release::ThreadFields;
use crate::{backtrace, threads};

const THREAD: &str = "java/lang/Thread";

pub const NATIVES: &[Natives] = natives! {
    "java/lang/Thread" {
        "registerNatives" => || (),
        "currentThread" => |thread: &Thread| thread.object.get(),
        "currentCarrierThread" => |thread: &Thread| thread.carrier.get(),
        "setCurrentThread" => |thread: &Thread, _: Object, current: Object| thread.object.set(Some(current)),
        "getNextThreadIdOffset" => || threads::next_id().as_ptr() as i64,
        "start0" => threads::start,
        "isAlive" => |this: Object| threads::with_thread(this, |_| ()).is_some(),
        "yield" | "yield0" => |thread: &Thread| thread.outside(std::thread::yield_now),
        "sleep" => |thread: &Thread, milliseconds: i64| sleep(thread, milliseconds, Duration::from_millis),
        "sleep0" | "sleepNanos0" => |thread: &Thread, nanoseconds: i64| sleep(thread, nanoseconds, Duration::from_nanos),
        "interrupt0" => |this: Object| threads::with_thread(this, Thread::interrupt).unwrap_or_default(),
        // Only Windows has such an event.
        "clearInterruptEvent" => || (),
        "holdsLock" => monitor::holds,
        "setPriority0" => |this: Object, priority: i32| {
            let fields = ThreadFields::get();
            fields.of(this).map_or((), |holder| holder.set(fields.priority, priority))
        },
        "setNativeName" => |thread: &Thread, this: Object, name: String| {
            if thread.carrier.get() == Some(this) {
                os_thread::set_name(&name);
            }
        },
        "getThreads" => all_threads,
        "getStackTrace0" => stack_trace,
        "dumpThreads" => dump_threads,
        "scopedValueCache" => |thread: &Thread| thread.scoped_value_cache.get(),
        "setScopedValueCache" => |thread: &Thread, cache: Option<Object>| thread.scoped_value_cache.set(cache),
        // HotSpot clears the field after a stack overflow, and searches the stack. Here it is never cleared.
        "findScopedValueBindings" => |thread: &Thread| thread.object.get()?.get_reference(field!(THREAD, "scopedValueBindings")),
        "ensureMaterializedForStackWalk" => || (),
        "stop0" | "suspend0" | "resume0" => |thread: &Thread| unsupported(thread, "stopping or suspending a thread"),
    }
};

fn sleep(thread: &Thread, time: i64, unit: fn(u64) -> Duration) -> Throws<()> {
    let time = u64::try_from(time).map_err(|_| thread.throw(errors::ILLEGAL_ARGUMENT, "timeout value is negative"))?;
    thread.sleep(unit(time))
}

/// A `Thread[]`.
pub fn thread_array(thread: &Thread, objects: Vec<Handle>) -> Throws<Handle> {
    array_from(thread, linking::boot_class(thread, THREAD)?, objects, Ok)
}

/// The platform threads that are alive.
pub fn all_threads(thread: &Thread) -> Throws<Handle> {
    let objects = safepoint::with_threads(thread, threads::in_order).into_iter().map(|(_, object)| object);
    thread_array(thread, objects.map(|it| thread.handle(it)).collect())
}

fn stack_trace(thread: &Thread, this: Handle) -> Throws<Option<Handle>> {
    let snapshot = Snapshot::take_alone(thread, this, backtrace::depth_limit());
    snapshot.map(|snapshot| backtrace::elements(thread, &snapshot.frames)).transpose()
}

fn dump_threads(thread: &Thread, wanted: Handle) -> Throws<Handle> {
    let wanted: Vec<_> = (0..wanted.length()).map(|index| thread.handle_of(wanted.element(index))).collect();
    let snapshots = match wanted[..] {
        // This is `getStackTrace` in JDK 17.
        [Some(only)] => Vec::from_iter(Snapshot::take_alone(thread, only, usize::MAX)),
        _ => Snapshot::take(thread, usize::MAX, |_| true),
    };
    let by_id: HashMap<_, _> = snapshots.iter().map(|snapshot| (threads::id_of(snapshot.object), snapshot)).collect();
    array_from(thread, linking::boot_class(thread, "[Ljava/lang/StackTraceElement;")?, wanted, |object| {
        let snapshot = object.and_then(|object| by_id.get(&threads::id_of(object)));
        snapshot.map(|snapshot| backtrace::elements(thread, &snapshot.frames)).transpose()
    })
}
