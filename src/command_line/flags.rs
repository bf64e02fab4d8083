//! The `-XX:` flags.
//!
//! Brolga takes its own, and every flag that HotSpot takes in any supported release. A value is checked against the
//! flag's type in [HotSpot's table](brolga_jdk::flags). Then the flag has its effect in [`FLAGS`], or draws a warning
//! because it is in [`MISSING`], or else only tunes or observes HotSpot and changes nothing.

use std::str::FromStr;
use std::time::Duration;

use brolga_jdk::flags::{self as hotspot, FlagValue, Origin};
use brolga_jdk::os_text::unescape;

use super::sizes;
use super::vm_options::Configuration;

/// What a flag is given, and where that goes.
enum Effect {
    /// `-XX:+Name` or `-XX:-Name`.
    Switch(fn(&mut Configuration, bool)),
    /// `-XX:Name=value`. `None` refuses the value.
    Value(fn(&mut Configuration, &str) -> Option<()>),
}
use Effect::{Switch, Value};

const FLAGS: &[(&str, Effect)] = &[
    ("ActiveProcessorCount", Value(|c, v| v.parse::<i32>().ok().map(|n| c.settings.processors = positive(n)))),
    ("AggressiveHeap", Switch(|c, on| c.heap.max_percentage = if on { 50.0 } else { c.heap.max_percentage })),
    ("AllowParallelDefineClass", Switch(|c, on| c.options.variant.allows_parallel_definition = on)),
    ("AutoBoxCacheMax", Value(|c, v| v.parse().ok().map(|most| c.box_cache_max = Some(most)))),
    ("BackgroundCompilation", Switch(|c, on| c.options.batch = !on)),
    ("BytecodeVerificationLocal", Switch(|c, on| c.options.verifies_jdk = on)),
    ("CollectEvery", Value(|c, v| within(v, 1, u32::MAX).map(|n| c.options.collect_every = Some(n)))),
    ("CompactStrings", Switch(|c, on| c.options.variant.has_wide_strings = !on)),
    ("CompileOnly", Value(|c, v| list(&v.replace("::", ".")).map(|names| c.options.compile_only.extend(names)))),
    ("CompileThreshold", Value(|c, v| saturated(v).map(|n| c.options.compile_threshold = n.min(1 << 30)))),
    ("CrashOnOutOfMemoryError", Switch(|c, on| c.options.on_out_of_memory.aborts = on)),
    ("DisableExplicitGC", Switch(|c, on| c.settings.ignores_explicit_collections = on)),
    (
        "DisablePasses",
        Value(|c, v| list(v).filter(|names| are_passes(names)).map(|passes| c.options.disabled_passes.extend(passes))),
    ),
    ("DisplayVMOutput", Switch(|c, on| c.options.output.is_hidden = !on)),
    ("DisplayVMOutputToStderr", Switch(|c, on| c.options.output.is_to_stderr = on)),
    ("DisplayVMOutputToStdout", Switch(|c, on| c.options.output.is_to_stderr &= !on)),
    ("ErgoHeapSizeLimit", Value(|c, v| sizes::parse(v).map(|size| c.heap.default_limit = size))),
    ("ExitOnOutOfMemoryError", Switch(|c, on| c.options.on_out_of_memory.exits = on)),
    ("FailCompilation", Value(|c, v| v.parse().ok().map(|pattern| c.options.fail_compilation = Some(pattern)))),
    ("InitialHeapSize", Value(|c, v| sizes::parse(v).map(|size| c.heap.initial = Some(size)))),
    ("InitialRAMFraction", Value(|c, v| set_fraction(c, "InitialRAMPercentage", v))),
    ("InitialRAMPercentage", Value(|c, v| within(v, 0.0, 100.0).map(|share| c.heap.initial_percentage = share))),
    ("MaxCacheSize", Value(|c, v| sizes::parse(v).map(|size| c.cache.limit = size as u64))),
    ("MaxDirectMemorySize", Value(|c, v| sizes::parse(v).map(|size| c.define("sun.nio.MaxDirectMemorySize", size)))),
    ("MaxFDLimit", Switch(|c, on| c.settings.keeps_open_file_limit = !on)),
    ("MaxHeapSize", Value(|c, v| sizes::parse(v).map(|size| c.heap.max = Some(size)))),
    ("MaxJavaStackTraceDepth", Value(|c, v| v.parse().ok().map(|depth| c.settings.stack_trace_depth = Some(depth)))),
    ("MaxMetaspaceSize", Value(|c, v| sizes::parse(v).map(|size| c.options.max_metaspace_size = size))),
    ("MaxRAM", Value(|c, v| sizes::parse(v).map(|size| c.heap.memory = Some(size)))),
    ("MaxRAMFraction", Value(|c, v| set_fraction(c, "MaxRAMPercentage", v))),
    ("MaxRAMPercentage", Value(|c, v| within(v, 0.0, 100.0).map(|share| c.heap.max_percentage = share))),
    ("MinRAMFraction", Value(|c, v| set_fraction(c, "MinRAMPercentage", v))),
    ("MinRAMPercentage", Value(|c, v| within(v, 0.0, 100.0).map(|share| c.heap.min_percentage = share))),
    ("OnOutOfMemoryError", Value(|c, v| Some(unescape(v)).map(|it| c.options.on_out_of_memory.commands.push(it)))),
    ("PerfMap", Switch(|c, on| c.options.perf_map = on)),
    ("PrintCompilation", Switch(|c, on| c.options.print_compilation = on)),
    ("PrintGC", Switch(|c, on| c.options.verbose_gc = on)),
    ("PrintGraph", Value(|c, v| v.parse().ok().map(|pattern| c.options.print_graph = Some(pattern)))),
    ("PrintPass", Value(|c, v| list(v).filter(|names| are_passes(names)).map(|names| c.options.shown_passes = names))),
    ("ReduceSignalUsage", Switch(|c, on| c.settings.reduces_signals = on)),
    ("ReservedCodeCacheSize", Value(|c, v| sizes::parse(v).map(|size| c.set_code_cache_size(size)))),
    ("RestrictContended", Switch(|c, on| c.options.variant.pads_any_class = !on)),
    ("ShareLoopsEagerly", Switch(|c, on| c.options.shares_eagerly = on)),
    ("ShowCodeDetailsInExceptionMessages", Switch(|c, on| c.settings.hides_code_details = !on)),
    ("ShowHiddenFrames", Switch(|c, on| c.settings.shows_hidden_frames = on)),
    ("SecondLevelDelay", Value(|c, v| v.parse().ok().map(|n| c.options.second_level_delay = Duration::from_millis(n)))),
    ("SoftRefLRUPolicyMSPerMB", Value(|c, v| saturated(v).map(|n| c.options.soft_reference_lifetime = n))),
    ("StackTraceInThrowable", Switch(|c, on| c.settings.omits_stack_traces = !on)),
    ("ThreadStackSize", Value(|c, v| c.set_stack_size(sizes::parse(v)?.checked_mul(1024)?).ok())),
    ("ReuseCode", Switch(|c, on| c.options.reuses_code = on)),
    ("UseAVX", Value(|c, v| within(v, 0, 3).map(|level| c.options.avx_level = level))),
    ("UseCache", Switch(|c, on| c.cache.is_enabled = on)),
    ("UseContainerSupport", Switch(|c, on| c.settings.ignores_container = !on)),
    ("UseIntrinsics", Switch(|c, on| c.options.uses_intrinsics = on)),
    ("UseLibmIntrinsic", Switch(|c, on| c.options.variant.has_strict_math = !on)),
    ("UseLowAddresses", Switch(|c, on| c.avoids_low_addresses = !on)),
    ("VerifyHeap", Switch(|c, on| c.options.verify_heap = on)),
    // The other modes promise nothing but arbitrary numbers.
    ("hashCode", Value(|c, v| v.parse().ok().map(|mode: i64| c.options.variant.has_equal_hashes = mode == 2))),
];

/// Flags that ask for a feature which brolga lacks, and whose user would wait for it in vain.
const MISSING: [(&str, &[&str]); 8] = [
    ("JFR", &["StartFlightRecording", "FlightRecorderOptions"]),
    ("JVMCI", &["EnableJVMCI", "EnableJVMCIProduct", "UseJVMCICompiler", "UseGraalJIT"]),
    ("the JMX agent", &["ManagementServer"]),
    ("heap dumps", &["HeapDumpBeforeFullGC", "HeapDumpAfterFullGC"]),
    ("HotSpot's testing interface", &["WhiteBoxAPI"]),
    ("pausing or ending a run", &["PauseAtStartup", "PauseAtExit", "SelfDestructTimer", "AbortVMOnException"]),
    ("checking locks on value-based classes", &["DiagnoseSyncOnValueBasedClasses"]),
    ("undoing what native code does to floating-point modes", &["RestoreMXCSROnJNICalls"]),
];

const IMPROPER: &str = "Improperly specified";

/// Applies the part of an option after `-XX:`. An unknown flag is an error unless `is_lenient`.
pub fn apply(flag: &str, origin: Origin, configuration: &mut Configuration, is_lenient: bool) -> Result<(), String> {
    let text = flag.strip_prefix(['+', '-']).unwrap_or(flag);
    let switch = (text != flag).then_some(flag.starts_with('+'));
    let (name, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()));
    let known = hotspot::find(name);
    let (name, type_name) = match (known, own(name)) {
        (Some(known), _) => (known.name, known.type_name),
        (None, Some((name, Switch(_)))) => (*name, "bool"),
        (None, Some((name, Value(_)))) => (*name, "ccstr"),
        // Only debugging builds of HotSpot have this one, but scripts that were written for brolga may carry it.
        (None, None) if is_lenient || name == "AlwaysIncrementalInline" => return Ok(()),
        (None, None) => return Err(format!("Unrecognized VM option '{text}'{}", suggestion(name).unwrap_or_default())),
    };
    let value = match (type_name, switch) {
        ("bool", None) => Err("Missing +/- setting for"),
        ("bool", Some(is_on)) if rest.is_empty() => Ok(FlagValue::Switch(is_on)),
        ("bool" | "", _) => Err(IMPROPER),
        (_, Some(_)) => Err("Unexpected +/- setting in"),
        // These two take their options after a colon too, or none.
        _ if matches!(name, "StartFlightRecording" | "FlightRecorderOptions") => {
            Ok(FlagValue::Text(rest.get(1..).unwrap_or("dumponexit=false").to_owned()))
        }
        _ => parse_value(type_name, rest).ok_or(IMPROPER),
    };
    let mut value = match value {
        Ok(value) => value,
        Err(_) if known.is_some_and(|known| known.is_lax) => return Ok(()),
        Err(problem) => return Err(format!("{problem} VM option '{text}'")),
    };
    take_effect(name, &value, configuration).ok_or_else(|| format!("{IMPROPER} VM option '{text}'"))?;
    if let (FlagValue::Text(text), Some((FlagValue::Text(earlier), _))) =
        (&mut value, configuration.settings.flags.get(name))
        && type_name == "ccstrlist"
        && !rest.starts_with(":=")
    {
        text.insert_str(0, &format!("{earlier}\n"));
    }
    configuration.settings.flags.insert(name, (value, origin));
    Ok(())
}

fn own(name: &str) -> Option<&'static (&'static str, Effect)> {
    FLAGS.iter().find(|flag| flag.0 == name)
}

/// Reads what follows the name of a flag that is not a switch.
fn parse_value(type_name: &str, rest: &str) -> Option<FlagValue> {
    if type_name.starts_with("ccstr") {
        return Some(FlagValue::Text(rest.strip_prefix(":=").or(rest.strip_prefix('='))?.to_owned()));
    }
    let text = rest.strip_prefix('=')?;
    let range = match type_name {
        "double" => {
            let number = text.parse().ok().or(sizes::parse(text).map(|size| size as f64))?;
            return number.is_finite().then_some(FlagValue::Real(number));
        }
        "int" => i32::MIN.into()..=i32::MAX.into(),
        "uint" => 0..=u32::MAX.into(),
        "intx" => i64::MIN.into()..=i64::MAX.into(),
        _ => 0..=u64::MAX.into(),
    };
    let number = match text.strip_prefix('-') {
        Some(magnitude) => -(sizes::parse(magnitude)? as i128),
        None => sizes::parse(text)? as i128,
    };
    range.contains(&number).then_some(FlagValue::Integer(number))
}

/// `None` if the flag refuses the value.
fn take_effect(name: &str, value: &FlagValue, configuration: &mut Configuration) -> Option<()> {
    match (own(name), value) {
        (Some((_, Switch(set))), FlagValue::Switch(is_on)) => set(configuration, *is_on),
        (Some((_, Value(set))), _) => set(configuration, &value.to_string())?,
        _ => {}
    }
    Some(())
}

/// A warning for each flag in force that asks for what brolga lacks.
pub fn warnings(flags: &hotspot::Flags) -> Vec<String> {
    let mut warnings = Vec::new();
    for (name, (value, _)) in flags {
        let is_off = matches!(value.to_string().as_str(), "" | "false" | "0" | "0.000000");
        if let Some((feature, _)) = MISSING.iter().find(|(_, names)| names.contains(name))
            && !is_off
        {
            warnings.push(format!("Warning: brolga does not support {feature}, so -XX:{name} has no effect"));
        }
    }
    warnings
}

/// Whether a flag makes `java` write or print something in place of running a program.
pub fn run_no_program(flags: &hotspot::Flags) -> bool {
    flags.iter().any(|(name, (value, _))| match value {
        FlagValue::Switch(true) => {
            matches!(*name, "PrintFlagsInitial" | "PrintSharedArchiveAndExit")
        }
        FlagValue::Text(mode) => *name == "AOTMode" && mode == "create",
        _ => false,
    })
}

/// Turns `-XX:MaxRAMFraction` and its like into a share, unless the flag for that share was given.
fn set_fraction(configuration: &mut Configuration, percentage_flag: &str, text: &str) -> Option<()> {
    let share = FlagValue::Real(100.0 / within(text, 1.0, f64::MAX)?);
    if configuration.settings.flags.contains_key(percentage_flag) {
        return Some(());
    }
    take_effect(percentage_flag, &share, configuration)
}

/// The name of every flag that is taken without complaint.
pub fn names() -> impl Iterator<Item = &'static str> {
    FLAGS.iter().map(|flag| flag.0).chain(hotspot::names())
}

fn suggestion(mistyped: &str) -> Option<String> {
    let closest = names().min_by_key(|name| strsim::levenshtein(name, mistyped))?;
    (strsim::normalized_levenshtein(closest, mistyped) > 0.7).then(|| format!("\nDid you mean '{closest}'?"))
}

fn within<T: FromStr + PartialOrd>(text: &str, least: T, most: T) -> Option<T> {
    text.parse().ok().filter(|value| (least..=most).contains(value))
}

fn saturated(text: &str) -> Option<u32> {
    text.parse::<u64>().ok().map(|number| number.try_into().unwrap_or(u32::MAX))
}

fn positive(number: i32) -> Option<usize> {
    usize::try_from(number).ok().filter(|&number| number > 0)
}

fn list(text: &str) -> Option<Vec<String>> {
    text.split_terminator(',').map(|item| (!item.is_empty()).then(|| item.to_owned())).collect()
}

fn are_passes(names: &[String]) -> bool {
    names.iter().all(|name| brolga_jit::passes::names().any(|pass| pass == name))
}
