//! The beans of `java.lang.management`: here the runtime, class loading and the VM's flags.
//!
//! The library asks which optional features there are, and refuses the others itself.

mod memory;
mod threads;

use std::time::SystemTime;

use brolga_classfile::Kind;
use brolga_runtime::heap::allocation::array_from;
use brolga_runtime::heap::object::ALIGNMENT;
use brolga_runtime::heap::{self, string};
use brolga_runtime::vm::vm;
use brolga_runtime::{Handle, Reference, Thread, Throws, Value, execution, linking};
pub use memory::NATIVES as MEMORY;
pub use threads::NATIVES as THREADS;

use super::{Natives, natives, system, unsupported};
use crate::fields::required;
use crate::library::library;
use crate::packages;

const MANAGEMENT: &str = "sun/management/VMManagementImpl";

const SUPPORTED: [&str; 4] = [
    "currentThreadCpuTimeSupport",
    "otherThreadCpuTimeSupport",
    "objectMonitorUsageSupport",
    "synchronizerUsageSupport",
];

pub const NATIVES: &[Natives] = natives! {
    "sun/management/VMManagementImpl" {
        "getVersion0" => || "4.0".to_owned(),
        "initOptionalSupportFields" => || {
            for field in SUPPORTED.map(|name| required(MANAGEMENT, name)) {
                field.class().mirror().set(field, 1u8);
            }
        },
        "getProcessId" => || std::process::id() as i32,
        "getVmArguments0" => system::vm_arguments,
        "getStartupTime" => || library().start.1.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as i64,
        "getUptime0" => || library().start.0.elapsed().as_millis() as i64,
        "getAvailableProcessors" => system::processors,
        "getTotalClassCount" => || (packages::class_count() + heap::unloaded_classes()) as i64,
        "getUnloadedClassCount" => || heap::unloaded_classes() as i64,
        "getVerboseClass" => || vm().options.verbose_class,
        "getVerboseGC" => || vm().options.verbose_gc,
    }
    "sun/management/ClassLoadingImpl" {
        "setVerboseClass" => |thread: &Thread, wanted: bool| keep_verbosity(thread, vm().options.verbose_class, wanted),
    }
    "com/sun/management/internal/Flag" {
        "initialize" => || (),
        "getInternalFlagCount" => || flags().len() as i32,
        "getAllFlagNames" => |thread: &Thread| system::string_array(thread, flags().map(|flag| flag.0)),
        "getFlags" => fill_flags,
    }
    "com/sun/management/internal/HotSpotDiagnostic" {
        "dumpHeap0" => |thread: &Thread| unsupported(thread, "heap dumps"),
    }
};

fn keep_verbosity(thread: &Thread, current: bool, wanted: bool) -> Throws<()> {
    if current == wanted { Ok(()) } else { Err(unsupported(thread, "changing -verbose while running")) }
}

/// HotSpot's flags that libraries read to estimate sizes, with the values that describe brolga.
fn flags() -> [(&'static str, Kind, Value); 9] {
    let options = &vm().options;
    let switch = |name, is_on: bool| (name, Kind::Boolean, is_on.into());
    let size = |name, size: usize| (name, Kind::Long, Value::Long(size.try_into().unwrap_or(i64::MAX)));
    [
        switch("UseCompressedOops", true),
        switch("UseCompressedClassPointers", true),
        switch("UseCompactObjectHeaders", true),
        size("ObjectAlignmentInBytes", ALIGNMENT),
        size("InitialHeapSize", options.initial_heap_size),
        size("MaxHeapSize", options.max_heap_size),
        size("MaxMetaspaceSize", options.max_metaspace_size),
        size("ReservedCodeCacheSize", options.code_cache_size),
        size("ThreadStackSize", options.stack_size >> 10),
    ]
}

/// `-XX:+PrintFlagsFinal`, in the columns that scripts pick values from.
pub fn flags_table() -> String {
    let row = |(name, _, value)| {
        let (kind, value) = match value {
            Value::Long(size) => ("size_t", size.to_string()),
            switch => ("bool", matches!(switch, Value::Int(1)).to_string()),
        };
        format!("{kind:>9} {name:40} = {value:30} {{product}}\n")
    };
    format!("[Global flags]\n{}", flags().map(row).concat())
}

/// Describes the named flags, or all, and returns how many there were.
fn fill_flags(thread: &Thread, names: Option<Handle>, results: Handle) -> Throws<i32> {
    const ORIGIN: &str = "com/sun/management/VMOption$Origin";
    const CONSTRUCTOR: &str = "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";
    let origins = linking::boot_class(thread, ORIGIN)?;
    linking::initialize(thread, origins)?;
    let origin = required(ORIGIN, "OTHER").value(thread, origins.mirror());
    let is_named = |names: Handle, name| {
        (0..names.length()).any(|at| names.element(at).is_some_and(|it| string::text(it) == name))
    };
    let wanted = flags().into_iter().filter(|flag| names.is_none_or(|names| is_named(names, flag.0)));
    let class = linking::boot_class(thread, "com/sun/management/internal/Flag")?;
    let found = array_from(thread, class, wanted.take(results.length()).collect::<Vec<_>>(), |(name, kind, value)| {
        let (name, value) = (string::new(thread, name)?, execution::boxed(thread, kind, value)?);
        execution::construct(
            thread,
            class,
            CONSTRUCTOR,
            &[name.into(), value.into(), false.into(), true.into(), origin],
        )
    })?;
    (0..found.length()).for_each(|index| results.set_element(index, found.element(index)));
    Ok(found.length() as i32)
}
