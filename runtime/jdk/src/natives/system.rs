//! `System`, `Runtime`, and the library's questions about the process and about the VM's features.

use brolga_classfile::Kind;
use brolga_runtime::clock::{current_time_millis, nano_time, nano_time_adjustment};
use brolga_runtime::execution::{self, array_from};
use brolga_runtime::heap::allocation::primitive_array_of;
use brolga_runtime::heap::{self, array_copy, string};
use brolga_runtime::known::known;
use brolga_runtime::vm::vm;
use brolga_runtime::{Handle, Object, Reference, Thread, Throws};

use super::{Natives, natives, unsupported};
use crate::library::library;
use crate::{boot, os_text, properties, signals};

/// A bit of `CDS.configStatus`.
const USES_ARCHIVE: i32 = 1 << 4;

pub const NATIVES: &[Natives] = natives! {
    "java/lang/System" {
        "registerNatives" => || (),
        "currentTimeMillis" => current_time_millis,
        "nanoTime" => nano_time,
        "arraycopy" => array_copy::copy,
        "identityHashCode" => |thread: &Thread, object: Option<Object>| object.map_or(0, |it| thread.identity_hash(it) as i32),
    }
    "java/lang/Runtime" {
        "availableProcessors" => processors,
        "totalMemory" => || heap::usage().committed as i64,
        "freeMemory" => || {
            let usage = heap::usage();
            usage.committed.saturating_sub(usage.used) as i64
        },
        "maxMemory" => || vm().options.max_heap_size as i64,
        "gc" => |thread: &mut Thread| {
            if !library().settings.ignores_explicit_collections {
                heap::collect(thread);
            }
        },
    }
    "java/lang/Shutdown" {
        "beforeHalt" => || (),
        "halt0" => halt,
    }
    "jdk/internal/util/SystemProps$Raw" {
        "vmProperties" => |thread: &mut Thread| {
            decode_all(thread, &properties::all().into_iter().flat_map(<[String; 2]>::from).collect::<Vec<_>>())
        },
    }
    "jdk/internal/misc/VM" {
        "initialize" => || (),
        "getNanoTimeAdjustment" => nano_time_adjustment,
        "getRuntimeArguments" => vm_arguments,
    }
    "jdk/internal/misc/Signal" {
        "findSignal0" => signals::number,
        "handle0" => signals::handle,
        "raise0" => signals::raise,
    }
    "jdk/internal/misc/PreviewFeatures" {
        "isPreviewEnabled" => || vm().options.enable_preview,
    }
    "jdk/internal/platform/CgroupMetrics" {
        "isUseContainerSupport" => || !library().settings.ignores_container,
        "isContainerized0" => || crate::machine::container_memory().is_some_and(|limit| limit < crate::machine::physical_memory()),
    }
    "jdk/internal/vm/VMSupport" {
        "initAgentProperties" => |properties: Handle| properties,
        "getVMTemporaryDirectory" => || "/tmp".to_owned(),
    }
    // No class data is shared with HotSpot. All that the library finds in the archive is the classes of lambdas.
    "jdk/internal/misc/CDS" {
        "isDumpingClassList0" | "isDumpingArchive0" | "needsClassInitBarrier0" => || false,
        "isSharingEnabled0" => || true,
        "getCDSConfigStatus" => || USES_ARCHIVE,
        "getRandomSeedForDumping" => || 0i64,
        "initializeFromArchive" => || (),
    }
    // The library's counters work, but no other process can read them.
    "jdk/internal/perf/Perf" {
        "registerNatives" => || (),
        "createLong" => |thread: &mut Thread, _: Handle, _: Handle, _: i32, _: i32, value: i64| {
            counter(thread, &value.to_ne_bytes())
        },
        "highResCounter" => || library().start.0.elapsed().as_nanos() as i64,
        "highResFrequency" => || 1_000_000_000i64,
        "createByteArray" | "attach" | "attach0" | "detach" => |thread: &mut Thread| {
            unsupported(thread, "shared performance counters")
        },
    }
    "java/util/concurrent/atomic/AtomicLong" {
        "VMSupportsCS8" => || true,
    }
    "jdk/internal/vm/vector/VectorSupport" {
        "registerNatives" => || 0,
        "getMaxLaneCount" => |lane: Option<Handle>| {
            let kind = lane.map(|lane| lane.mirrored().kind()).filter(|&kind| kind != Kind::Reference);
            kind.and_then(|kind| vm().compiler.vector_bytes().checked_div(kind.bytes())).map_or(-1, |lanes| lanes as i32)
        },
        "getCPUFeatures" => String::new,
    }
};

/// A `String[]`.
pub fn string_array(
    thread: &mut Thread,
    texts: impl IntoIterator<Item: AsRef<str>, IntoIter: ExactSizeIterator>,
) -> Throws<Handle> {
    array_from(thread, known().string, texts, |thread, text| string::new(thread, text.as_ref()))
}

/// The same for [escaped](os_text) texts.
fn decode_all(thread: &mut Thread, texts: &[String]) -> Throws<Handle> {
    array_from(thread, known().string, texts, |thread, text| os_text::decode(thread, text))
}

pub fn vm_arguments(thread: &mut Thread) -> Throws<Handle> {
    decode_all(thread, &library().settings.vm_arguments)
}

pub fn processors() -> i32 {
    vm().options.processors as i32
}

fn halt(thread: &mut Thread, status: i32) {
    boot::halt(thread, status)
}

fn counter(thread: &mut Thread, initial: &[u8]) -> Throws<Option<Handle>> {
    let bytes = primitive_array_of(thread, Kind::Byte, initial)?.handle();
    let buffer =
        execution::call_static(thread, "java/nio/ByteBuffer", "wrap", "([B)Ljava/nio/ByteBuffer;", &[bytes.into()])?;
    Ok(buffer.reference())
}
