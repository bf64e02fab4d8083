//! The beans of `java.lang.management`: here the runtime, class loading and the VM's flags.
//!
//! The library asks which optional features there are, and refuses the others itself.

mod memory;
mod threads;

use std::time::SystemTime;

use brolga_classfile::Kind;
use brolga_runtime::execution::{self, array_from};
use brolga_runtime::heap::{self, string};
use brolga_runtime::vm::vm;
use brolga_runtime::{Handle, Reference, Thread, Throws, Value, linking};
pub use memory::NATIVES as MEMORY;
pub use threads::NATIVES as THREADS;

use super::{Natives, natives, system, unsupported};
use crate::fields::required;
use crate::flags::{self, FlagValue, Origin};
use crate::library::library;
use crate::{os_text, packages};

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
        "initOptionalSupportFields" => |thread: &Thread| {
            for field in SUPPORTED.map(|name| required(MANAGEMENT, name)) {
                field.class().mirror(thread).set(field, 1u8);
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
        "setVerboseClass" => |thread: &mut Thread, wanted: bool| {
            keep_verbosity(thread, vm().options.verbose_class, wanted)
        },
    }
    "com/sun/management/internal/Flag" {
        "initialize" => || (),
        "getInternalFlagCount" => || flags::listed().len() as i32,
        "getAllFlagNames" => |thread: &mut Thread| system::string_array(thread, flags::listed().into_keys()),
        "getFlags" => fill_flags,
    }
    "com/sun/management/internal/HotSpotDiagnostic" {
        "dumpHeap0" => |thread: &mut Thread| unsupported(thread, "heap dumps"),
    }
};

fn keep_verbosity(thread: &mut Thread, current: bool, wanted: bool) -> Throws<()> {
    if current == wanted { Ok(()) } else { Err(unsupported(thread, "changing -verbose while running")) }
}

/// Describes the named flags, or all, and returns how many there were.
fn fill_flags(thread: &mut Thread, names: Option<Handle>, results: Handle) -> Throws<i32> {
    let is_named = |names: Handle, name| {
        (0..names.length()).any(|at| names.object(thread).element(at).is_some_and(|it| string::text(it) == name))
    };
    let wanted = flags::listed().into_iter().filter(|flag| names.is_none_or(|names| is_named(names, flag.0)));
    let wanted: Vec<_> = wanted.take(results.length()).collect();
    let class = linking::boot_class(thread, "com/sun/management/internal/Flag")?;
    let found = array_from(thread, class, wanted, |thread, (name, (value, origin))| {
        const CONSTRUCTOR: &str = "(Ljava/lang/String;Ljava/lang/Object;ZZLcom/sun/management/VMOption$Origin;)V";
        let (name, value) = (string::new(thread, name)?, flag_value(thread, value)?);
        let arguments = [name.into(), value.into(), false.into(), true.into(), flag_origin(thread, origin)?];
        execution::construct(thread, class, CONSTRUCTOR, &arguments)
    })?;
    for index in 0..found.length() {
        results.set_element(index, found.object(thread).element(index));
    }
    Ok(found.length() as i32)
}

fn flag_value(thread: &mut Thread, value: FlagValue) -> Throws<Option<Handle>> {
    match value {
        FlagValue::Switch(is_on) => execution::boxed(thread, Kind::Boolean, is_on.into()),
        // An unsigned value keeps its bits, as on HotSpot.
        FlagValue::Integer(number) => execution::boxed(thread, Kind::Long, Value::Long(number as i64)),
        FlagValue::Real(number) => execution::boxed(thread, Kind::Double, Value::Double(number)),
        FlagValue::Text(text) => os_text::decode(thread, &text).map(Some),
    }
}

fn flag_origin(thread: &mut Thread, origin: Origin) -> Throws<Value> {
    const ORIGIN: &str = "com/sun/management/VMOption$Origin";
    let origins = linking::boot_class(thread, ORIGIN)?;
    linking::initialize(thread, origins)?;
    let constant = match origin {
        Origin::Default => "DEFAULT",
        Origin::Ergonomic => "ERGONOMIC",
        Origin::CommandLine => "VM_CREATION",
        Origin::Environment => "ENVIRON_VAR",
        Origin::ConfigFile => "CONFIG_FILE",
    };
    Ok(Value::of_field(thread, required(ORIGIN, constant), origins.mirror(thread)))
}
