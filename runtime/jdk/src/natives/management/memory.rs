//! The memory beans. The heap is one pool with two collectors, and the method area's class data is another.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use brolga_runtime::execution::{self, array_from};
use brolga_runtime::heap::{self, Collections, Usage, string};
use brolga_runtime::method_area::{self, OwnedRoot};
use brolga_runtime::vm::vm;
use brolga_runtime::{Handle, Loader, Object, Reference, Thread, Throws, Value, linking};

use super::keep_verbosity;
use crate::natives::{Natives, natives};

/// Threshold notifications are not supported.
const NO_THRESHOLD: Value = Value::Long(-1);

#[derive(Clone, Copy, PartialEq)]
enum Bean {
    Heap,
    ClassData,
    YoungCollector,
    FullCollector,
    ClassDataManager,
}
use Bean::*;

const POOLS: [Bean; 2] = [Heap, ClassData];
const MANAGERS: [Bean; 3] = [YoungCollector, FullCollector, ClassDataManager];

/// The library compares beans by identity, so each is made once.
static BEANS: [OnceLock<OwnedRoot>; 5] = [const { OnceLock::new() }; 5];
/// The most class data that has been observed.
static CLASS_DATA_PEAK: AtomicUsize = AtomicUsize::new(0);

pub const NATIVES: &[Natives] = natives! {
    "sun/management/MemoryImpl" {
        "getMemoryPools0" => |thread: &mut Thread| pools(thread, &POOLS),
        "getMemoryManagers0" => |thread: &mut Thread| managers(thread, &MANAGERS),
        "getMemoryUsage0" => |thread: &mut Thread, _: Handle, is_heap: bool| usage(thread, is_heap, false),
        "setVerboseGC" => |thread: &mut Thread, _: Handle, wanted: bool| {
            keep_verbosity(thread, vm().options.verbose_gc, wanted)
        },
    }
    "sun/management/MemoryManagerImpl" {
        "getMemoryPools0" => |thread: &mut Thread, this: Handle| {
            pools(thread, if ClassDataManager.is(this) { &[ClassData] } else { &[Heap] })
        },
    }
    "sun/management/MemoryPoolImpl" {
        "getUsage0" => |thread: &mut Thread, this: Handle| usage(thread, Heap.is(this), false),
        "getPeakUsage0" => |thread: &mut Thread, this: Handle| usage(thread, Heap.is(this), true),
        "resetPeakUsage0" => |this: Handle| {
            if Heap.is(this) { heap::reset_peak() } else { CLASS_DATA_PEAK.store(0, Ordering::Relaxed) }
        },
        // Null says that the pool does not record it.
        "getCollectionUsage0" => || None::<Object>,
        "getMemoryManagers0" => |thread: &mut Thread, this: Handle| {
            managers(thread, if Heap.is(this) { &[YoungCollector, FullCollector] } else { &[ClassDataManager] })
        },
    }
    "sun/management/GarbageCollectorImpl" {
        "getCollectionCount" => |this: Handle| collections(this).count as i64,
        "getCollectionTime" => |this: Handle| collections(this).time.as_millis() as i64,
    }
    // Monitoring libraries listen to every collector when they start. They hear nothing, and null is "no details".
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        "setNotificationEnabled" => || (),
    }
    "com/sun/management/internal/GcInfoBuilder" {
        "getNumGcExtAttributes" => || 0,
        "fillGcAttributeInfo" => || (),
        "getLastGcInfo0" => || None::<Object>,
    }
};

impl Bean {
    fn is(self, object: Handle) -> bool {
        BEANS[self as usize].get().is_some_and(|root| object.inspect(|object| root.get(&object) == Some(object)))
    }

    fn object(self, thread: &mut Thread) -> Throws<Option<Handle>> {
        if BEANS[self as usize].get().is_none() {
            let _ = BEANS[self as usize].set(OwnedRoot::global(self.construct(thread)?));
        }
        Ok(thread.handle_of(BEANS[self as usize].get().and_then(|root| root.get(thread))))
    }

    fn construct(self, thread: &mut Thread) -> Throws<Handle> {
        let (class, name) = match self {
            Heap => ("sun/management/MemoryPoolImpl", "Heap"),
            ClassData => ("sun/management/MemoryPoolImpl", "Metaspace"),
            YoungCollector => ("sun/management/GarbageCollectorImpl", "Young Collection"),
            FullCollector => ("sun/management/GarbageCollectorImpl", "Full Collection"),
            ClassDataManager => ("sun/management/MemoryManagerImpl", "Metaspace Manager"),
        };
        // Where there is a `jdk.management`, its collector bean is the one that programs cast to.
        let is_collector = matches!(self, YoungCollector | FullCollector);
        let extended = "com/sun/management/internal/GarbageCollectorExtImpl";
        let class = match linking::find_class(thread, Loader::boot(), extended.into())? {
            Some(extended) if is_collector => extended,
            _ => linking::boot_class(thread, class)?,
        };
        let name = string::new(thread, name)?.into();
        if POOLS.contains(&self) {
            let arguments = [name, (self == Heap).into(), NO_THRESHOLD, NO_THRESHOLD];
            execution::construct(thread, class, "(Ljava/lang/String;ZJJ)V", &arguments)
        } else {
            execution::construct(thread, class, "(Ljava/lang/String;)V", &[name])
        }
    }
}

fn pools(thread: &mut Thread, beans: &[Bean]) -> Throws<Handle> {
    let class = linking::boot_class(thread, "java/lang/management/MemoryPoolMXBean")?;
    array_from(thread, class, beans, |thread, bean| bean.object(thread))
}

fn managers(thread: &mut Thread, beans: &[Bean]) -> Throws<Handle> {
    let class = linking::boot_class(thread, "java/lang/management/MemoryManagerMXBean")?;
    array_from(thread, class, beans, |thread, bean| bean.object(thread))
}

fn collections(collector: Handle) -> Collections {
    heap::collections()[usize::from(FullCollector.is(collector))]
}

/// A `MemoryUsage` of the heap or of the class data: the present one, or the peak.
fn usage(thread: &mut Thread, is_heap: bool, is_peak: bool) -> Throws<Handle> {
    let options = &vm().options;
    let (initial, Usage { used, committed, max }) = if is_heap {
        (options.initial_heap_size, if is_peak { heap::peak_usage() } else { heap::usage() })
    } else {
        let now = method_area::used_bytes();
        let peak = CLASS_DATA_PEAK.fetch_max(now, Ordering::Relaxed).max(now);
        let used = if is_peak { peak } else { now };
        (0, Usage { used, committed: used, max: options.max_metaspace_size })
    };
    // The class insists that the sizes are in order, but a thread's reserve may exceed the limit. No limit is -1.
    let sizes = [initial, used, committed.max(used), max.max(committed).max(used)];
    let class = linking::boot_class(thread, "java/lang/management/MemoryUsage")?;
    execution::construct(thread, class, "(JJJJ)V", &sizes.map(|size| Value::Long(size as i64)))
}
