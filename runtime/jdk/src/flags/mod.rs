//! The `-XX:` flags as a program or a start script sees them: through `-XX:+PrintFlagsFinal` and `getVMOption`.
//!
//! Both show the same list. It has each of HotSpot's flags that was given, with its origin, and those that describe
//! brolga or that launchers look up without having given them. The others are left out, since HotSpot's defaults for
//! them would say nothing true about this VM.

mod table;

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use brolga_runtime::heap::object::ALIGNMENT;
use brolga_runtime::vm::vm;
pub use table::{Flag, find, names};

use crate::library::library;

#[derive(Clone, Debug, PartialEq)]
pub enum FlagValue {
    Switch(bool),
    Integer(i128),
    Real(f64),
    /// For a flag that adds up, each value has a line.
    Text(String),
}
use FlagValue::{Integer, Real, Switch, Text};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    Default,
    /// The VM has chosen the value.
    Ergonomic,
    #[default]
    CommandLine,
    /// `JAVA_TOOL_OPTIONS` or `_JAVA_OPTIONS`.
    Environment,
    /// `-XX:Flags`.
    ConfigFile,
}

/// The flags that have been set, by name.
pub type Flags = BTreeMap<&'static str, (FlagValue, Origin)>;

/// Flags that launchers and monitoring libraries ask for, with what holds unless they are given.
const DEFAULTS: &[(&str, FlagValue)] = &[
    ("ActiveProcessorCount", Integer(-1)),
    ("AutoBoxCacheMax", Integer(128)),
    ("CompactStrings", Switch(true)),
    ("CrashOnOutOfMemoryError", Switch(false)),
    ("DisableExplicitGC", Switch(false)),
    ("ExitOnOutOfMemoryError", Switch(false)),
    ("G1HeapRegionSize", Integer(0)),
    ("G1ReservePercent", Integer(10)),
    ("HeapDumpOnOutOfMemoryError", Switch(false)),
    ("HeapDumpPath", Text(String::new())),
    ("InitialRAMPercentage", Real(0.0)),
    ("InitiatingHeapOccupancyPercent", Integer(45)),
    ("MaxDirectMemorySize", Integer(0)),
    ("MaxFDLimit", Switch(true)),
    ("MaxJavaStackTraceDepth", Integer(1024)),
    ("MaxRAMPercentage", Real(25.0)),
    ("MinHeapSize", Integer(0)),
    ("MinRAMPercentage", Real(50.0)),
    ("OnError", Text(String::new())),
    ("OnOutOfMemoryError", Text(String::new())),
    ("ReduceSignalUsage", Switch(false)),
    ("ShowCodeDetailsInExceptionMessages", Switch(true)),
    ("SoftRefLRUPolicyMSPerMB", Integer(1000)),
    ("StackTraceInThrowable", Switch(true)),
    ("UseContainerSupport", Switch(true)),
    ("UseG1GC", Switch(false)),
    ("UseParallelGC", Switch(false)),
    ("UseSerialGC", Switch(false)),
    ("UseShenandoahGC", Switch(false)),
    ("UseZGC", Switch(false)),
];

/// Libraries work out sizes and offsets from these, so they tell the truth whatever was given.
const LAYOUT: [(&str, FlagValue); 4] = [
    ("ObjectAlignmentInBytes", Integer(ALIGNMENT as i128)),
    ("UseCompactObjectHeaders", Switch(true)),
    ("UseCompressedClassPointers", Switch(true)),
    ("UseCompressedOops", Switch(true)),
];

pub(crate) fn listed() -> Flags {
    let options = &vm().options;
    let mut flags: Flags = DEFAULTS.iter().map(|(name, value)| (*name, (value.clone(), Origin::Default))).collect();
    for (name, size, origin) in [
        ("InitialHeapSize", options.initial_heap_size, Origin::Ergonomic),
        ("MaxHeapSize", options.max_heap_size, Origin::Ergonomic),
        ("MaxMetaspaceSize", options.max_metaspace_size, Origin::Default),
        ("ReservedCodeCacheSize", options.code_cache_size, Origin::Ergonomic),
        ("ThreadStackSize", options.stack_size >> 10, Origin::Default),
    ] {
        flags.insert(name, (Integer(size as i128), origin));
    }
    flags.extend(library().settings.flags.clone());
    for (name, value) in LAYOUT {
        if flags.get(name).is_none_or(|(given, _)| *given != value) {
            flags.insert(name, (value, Origin::Ergonomic));
        }
    }
    flags
}

/// What `-XX:+PrintCommandLineFlags` and `-XX:+PrintFlagsFinal` print, if they were given.
pub(crate) fn report() -> String {
    let is_on = |name| matches!(library().settings.flags.get(name), Some((Switch(true), _)));
    let mut report = String::new();
    if is_on("PrintCommandLineFlags") {
        report += &as_options(&listed());
    }
    if is_on("PrintFlagsFinal") || is_on("PrintFlagsInitial") {
        report += &as_table(&listed());
    }
    report
}

fn as_options(flags: &Flags) -> String {
    let mut options = String::new();
    for (name, (value, _)) in flags.iter().filter(|(_, (_, origin))| *origin != Origin::Default) {
        match value {
            Switch(is_on) => options += &format!("-XX:{}{name} ", if *is_on { '+' } else { '-' }),
            _ => options.extend(value.to_string().split('\n').map(|value| format!("-XX:{name}={value} "))),
        }
    }
    options + "\n"
}

/// In HotSpot's columns, which scripts cut and match.
fn as_table(flags: &Flags) -> String {
    let mut table = "[Global flags]\n".to_owned();
    for (name, (value, origin)) in flags {
        let Some(Flag { type_name, kind, .. }) = find(name) else { continue };
        let value = value.to_string();
        let mut lines = value.split('\n');
        let mut row = format!("{type_name:>9} {name:39}  = {}", lines.next().unwrap_or_default());
        for line in lines {
            table += &(row + "\n");
            row = format!("{:9} {name:39} += {line}", "");
        }
        let _ = writeln!(table, "{row:83} {:>20} {{{origin}}}", format!("{{{kind}}}"));
    }
    table
}

impl fmt::Display for FlagValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Switch(is_on) => is_on.fmt(f),
            Integer(number) => number.fmt(f),
            Real(number) => write!(f, "{number:.6}"),
            Text(text) => text.fmt(f),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Origin::Default => "default",
            Origin::Ergonomic => "ergonomic",
            Origin::CommandLine => "command line",
            Origin::Environment => "environment",
            Origin::ConfigFile => "config file",
        })
    }
}
