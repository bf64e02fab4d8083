//! `Thread`.

use std::time::Duration;

use brolga_runtime::execution::array_from;
use brolga_runtime::thread::{monitor, safepoint};
use brolga_runtime::{Carrier, Handle, Object, Reference, Thread, Throws, errors, linking, os_thread};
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
        "currentThread" => current,
        "currentCarrierThread" => current_carrier,
        "setCurrentThread" => |thread: &Thread, _: Object, current: Object| thread.object.set(Some(current)),
        "getNextThreadIdOffset" => || threads::next_id().as_ptr() as i64,
        "start0" => threads::start,
        "isAlive" => |this: Object| threads::with_thread(this, |_| ()).is_some(),
        "yield" | "yield0" => |thread: &mut Thread| thread.outside(std::thread::yield_now),
        "sleep" => |thread: &mut Thread, milliseconds: i64| sleep(thread, milliseconds, Duration::from_millis),
        "sleep0" | "sleepNanos0" => |thread: &mut Thread, nanoseconds: i64| {
            sleep(thread, nanoseconds, Duration::from_nanos)
        },
        "interrupt0" => |this: Object| threads::with_thread(this, Carrier::interrupt).unwrap_or_default(),
        // Only Windows has such an event.
        "clearInterruptEvent" => || (),
        "holdsLock" => monitor::holds,
        "setPriority0" => |this: Object, priority: i32| {
            let fields = ThreadFields::get();
            if let Some(holder) = fields.of(this) {
                holder.set(fields.priority, priority);
            }
        },
        "setNativeName" => |thread: &Thread, this: Object, name: String| {
            if thread.platform_object.get(thread) == Some(this) {
                os_thread::set_name(&name);
            }
        },
        "getThreads" => all_threads,
        "getStackTrace0" => stack_trace,
        "dumpThreads" => dump_threads,
        "scopedValueCache" => scoped_value_cache,
        "setScopedValueCache" => |thread: &Thread, cache: Option<Object>| thread.scoped_value_cache.set(cache),
        // HotSpot clears the field after a stack overflow, and searches the stack. Here it is never cleared.
        "findScopedValueBindings" => scoped_value_bindings,
        "ensureMaterializedForStackWalk" => || (),
        "stop0" | "suspend0" | "resume0" => |thread: &mut Thread| {
            unsupported(thread, "stopping or suspending a thread")
        },
    }
};

fn current(thread: &Thread) -> Option<Object<'_>> {
    thread.object.get(thread)
}

fn current_carrier(thread: &Thread) -> Option<Object<'_>> {
    thread.platform_object.get(thread)
}

fn scoped_value_cache(thread: &Thread) -> Option<Object<'_>> {
    thread.scoped_value_cache.get(thread)
}

fn scoped_value_bindings(thread: &Thread) -> Option<Object<'_>> {
    current(thread)?.get_reference(field!(THREAD, "scopedValueBindings"))
}

fn sleep(thread: &mut Thread, time: i64, unit: fn(u64) -> Duration) -> Throws<()> {
    let time = u64::try_from(time).map_err(|_| thread.throw(errors::ILLEGAL_ARGUMENT, "timeout value is negative"))?;
    thread.sleep(unit(time))
}

/// A `Thread[]`.
pub fn thread_array(thread: &mut Thread, objects: Vec<Handle>) -> Throws<Handle> {
    let class = linking::boot_class(thread, THREAD)?;
    array_from(thread, class, objects, |_, it| Ok(it))
}

/// The platform threads that are alive.
pub fn all_threads(thread: &mut Thread) -> Throws<Handle> {
    let objects = safepoint::with_threads(thread, |thread, all| {
        threads::in_order(thread, all).into_iter().map(|(_, object)| thread.handle(object)).collect()
    });
    thread_array(thread, objects)
}

fn stack_trace(thread: &mut Thread, this: Handle) -> Throws<Option<Handle>> {
    let snapshot = Snapshot::take_alone(thread, this, backtrace::depth_limit());
    snapshot.map(|snapshot| backtrace::elements(thread, &snapshot.frames)).transpose()
}

fn dump_threads(thread: &mut Thread, wanted: Handle) -> Throws<Handle> {
    let wanted: Vec<_> =
        (0..wanted.length()).map(|index| thread.handle_of(wanted.object(thread).element(index))).collect();
    let snapshots = match wanted[..] {
        // This is `getStackTrace` in JDK 17.
        [Some(only)] => Vec::from_iter(Snapshot::take_alone(thread, only, usize::MAX)),
        _ => Snapshot::take(thread, usize::MAX, |_| true),
    };
    let by_id: HashMap<_, _> = snapshots.iter().map(|snapshot| (threads::id_of(snapshot.object), snapshot)).collect();
    let class = linking::boot_class(thread, "[Ljava/lang/StackTraceElement;")?;
    array_from(thread, class, wanted, |thread, object| {
        let snapshot = object.and_then(|object| by_id.get(&threads::id_of(object)));
        snapshot.map(|snapshot| backtrace::elements(thread, &snapshot.frames)).transpose()
    })
}
