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
    /// `-XX:Name=64m`.
    Size(fn(&mut Configuration, usize)),
    /// `-XX:Name=value`, which the function parses.
    Value(fn(&mut Configuration, &str) -> Result<(), BadValue>),
}
use Effect::{Size, Switch, Value};

/// A flag does not take the value that it was given.
struct BadValue;

const FLAGS: &[(&str, Effect)] = &[
    ("ActiveProcessorCount", Value(|c, v| set(&mut c.settings.processors, positive(parse(v)?)))),
    ("AggressiveHeap", Switch(|c, on| c.heap.max_percentage = if on { 50.0 } else { c.heap.max_percentage })),
    ("AllowParallelDefineClass", Switch(|c, on| c.options.variant.allows_parallel_definition = on)),
    ("AutoBoxCacheMax", Value(|c, v| set(&mut c.box_cache_max, Some(parse(v)?)))),
    ("BackgroundCompilation", Switch(|c, on| c.options.batch = !on)),
    ("BytecodeVerificationLocal", Switch(|c, on| c.options.verifies_jdk = on)),
    ("CollectEvery", Value(|c, v| set(&mut c.options.collect_every, Some(within(v, 1, u32::MAX)?)))),
    ("CompactStrings", Switch(|c, on| c.options.variant.has_wide_strings = !on)),
    ("CompileOnly", Value(|c, v| append(&mut c.options.compile_only, list(&v.replace("::", "."))?))),
    ("CompileThreshold", Value(|c, v| set(&mut c.options.compile_threshold, saturated(v)?.min(1 << 30)))),
    ("CrashOnOutOfMemoryError", Switch(|c, on| c.options.on_out_of_memory.aborts = on)),
    ("DisableExplicitGC", Switch(|c, on| c.settings.ignores_explicit_collections = on)),
    ("DisablePasses", Value(|c, v| append(&mut c.options.disabled_passes, passes(v)?))),
    ("DisplayVMOutput", Switch(|c, on| c.options.output.is_hidden = !on)),
    ("DisplayVMOutputToStderr", Switch(|c, on| c.options.output.is_to_stderr = on)),
    ("DisplayVMOutputToStdout", Switch(|c, on| c.options.output.is_to_stderr &= !on)),
    ("ErgoHeapSizeLimit", Size(|c, size| c.heap.default_limit = size)),
    ("ExitOnOutOfMemoryError", Switch(|c, on| c.options.on_out_of_memory.exits = on)),
    ("FailCompilation", Value(|c, v| set(&mut c.options.fail_compilation, Some(parse(v)?)))),
    ("InitialHeapSize", Size(|c, size| c.heap.initial = Some(size))),
    ("InitialRAMFraction", Value(|c, v| set_fraction(c, "InitialRAMPercentage", v))),
    ("InitialRAMPercentage", Value(|c, v| set(&mut c.heap.initial_percentage, within(v, 0.0, 100.0)?))),
    ("MaxCacheSize", Size(|c, size| c.cache.limit = size as u64)),
    ("MaxDirectMemorySize", Size(|c, size| c.define("sun.nio.MaxDirectMemorySize", size))),
    ("MaxFDLimit", Switch(|c, on| c.settings.keeps_open_file_limit = !on)),
    ("MaxHeapSize", Size(|c, size| c.heap.max = Some(size))),
    ("MaxJavaStackTraceDepth", Value(|c, v| set(&mut c.settings.stack_trace_depth, Some(parse(v)?)))),
    ("MaxMetaspaceSize", Size(|c, size| c.options.max_metaspace_size = size)),
    ("MaxRAM", Size(|c, size| c.heap.memory = Some(size))),
    ("MaxRAMFraction", Value(|c, v| set_fraction(c, "MaxRAMPercentage", v))),
    ("MaxRAMPercentage", Value(|c, v| set(&mut c.heap.max_percentage, within(v, 0.0, 100.0)?))),
    ("MinRAMFraction", Value(|c, v| set_fraction(c, "MinRAMPercentage", v))),
    ("MinRAMPercentage", Value(|c, v| set(&mut c.heap.min_percentage, within(v, 0.0, 100.0)?))),
    ("OnOutOfMemoryError", Value(|c, v| append(&mut c.options.on_out_of_memory.commands, [unescape(v)]))),
    ("PerfMap", Switch(|c, on| c.options.perf_map = on)),
    ("PrintCompilation", Switch(|c, on| c.options.print_compilation = on)),
    ("PrintGC", Switch(|c, on| c.options.verbose_gc = on)),
    ("PrintGraph", Value(|c, v| set(&mut c.options.print_graph, Some(parse(v)?)))),
    ("PrintPass", Value(|c, v| set(&mut c.options.shown_passes, passes(v)?))),
    ("ReduceSignalUsage", Switch(|c, on| c.settings.reduces_signals = on)),
    ("ReservedCodeCacheSize", Size(|c, size| c.set_code_cache_size(size))),
    ("RestrictContended", Switch(|c, on| c.options.variant.pads_any_class = !on)),
    ("ShareLoopsEagerly", Switch(|c, on| c.options.shares_eagerly = on)),
    ("ShowCodeDetailsInExceptionMessages", Switch(|c, on| c.settings.hides_code_details = !on)),
    ("ShowHiddenFrames", Switch(|c, on| c.settings.shows_hidden_frames = on)),
    ("SecondLevelDelay", Value(|c, v| set(&mut c.options.second_level_delay, Duration::from_millis(parse(v)?)))),
    ("SoftRefLRUPolicyMSPerMB", Value(|c, v| set(&mut c.options.soft_reference_lifetime, saturated(v)?))),
    ("StackTraceInThrowable", Switch(|c, on| c.settings.omits_stack_traces = !on)),
    ("ThreadStackSize", Value(set_stack_kilobytes)),
    ("ReuseCode", Switch(|c, on| c.options.reuses_code = on)),
    ("UseAVX", Value(|c, v| set(&mut c.options.avx_level, within(v, 0, 3)?))),
    ("UseCache", Switch(|c, on| c.cache.is_enabled = on)),
    ("UseContainerSupport", Switch(|c, on| c.settings.ignores_container = !on)),
    ("UseIntrinsics", Switch(|c, on| c.options.uses_intrinsics = on)),
    ("UseLibmIntrinsic", Switch(|c, on| c.options.variant.has_strict_math = !on)),
    ("UseLowAddresses", Switch(|c, on| c.avoids_low_addresses = !on)),
    ("VerifyHeap", Switch(|c, on| c.options.verify_heap = on)),
    // The other modes promise nothing but arbitrary numbers.
    ("hashCode", Value(|c, v| set(&mut c.options.variant.has_equal_hashes, parse::<i64>(v)? == 2))),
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
        (None, Some((name, Size(_) | Value(_)))) => (*name, "ccstr"),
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
    take_effect(name, &value, configuration).map_err(|BadValue| format!("{IMPROPER} VM option '{text}'"))?;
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

fn take_effect(name: &str, value: &FlagValue, configuration: &mut Configuration) -> Result<(), BadValue> {
    match (own(name), value) {
        (Some((_, Switch(set))), FlagValue::Switch(is_on)) => set(configuration, *is_on),
        (Some((_, Size(set))), _) => set(configuration, sizes::parse(&value.to_string()).ok_or(BadValue)?),
        (Some((_, Value(set))), _) => set(configuration, &value.to_string())?,
        _ => {}
    }
    Ok(())
}

/// The effect of a flag whose last value counts.
fn set<T>(option: &mut T, value: T) -> Result<(), BadValue> {
    *option = value;
    Ok(())
}

/// The effect of a flag whose values add up.
fn append<T>(option: &mut Vec<T>, values: impl IntoIterator<Item = T>) -> Result<(), BadValue> {
    option.extend(values);
    Ok(())
}

fn set_stack_kilobytes(configuration: &mut Configuration, text: &str) -> Result<(), BadValue> {
    let bytes = sizes::parse(text).and_then(|kilobytes| kilobytes.checked_mul(1024)).ok_or(BadValue)?;
    configuration.set_stack_size(bytes).map_err(|_| BadValue)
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
fn set_fraction(configuration: &mut Configuration, percentage_flag: &str, text: &str) -> Result<(), BadValue> {
    let share = FlagValue::Real(100.0 / within(text, 1.0, f64::MAX)?);
    if configuration.settings.flags.contains_key(percentage_flag) {
        return Ok(());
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

fn parse<T: FromStr>(text: &str) -> Result<T, BadValue> {
    text.parse().map_err(|_| BadValue)
}

fn within<T: FromStr + PartialOrd>(text: &str, least: T, most: T) -> Result<T, BadValue> {
    let value = parse(text)?;
    if (least..=most).contains(&value) { Ok(value) } else { Err(BadValue) }
}

fn saturated(text: &str) -> Result<u32, BadValue> {
    Ok(parse::<u64>(text)?.try_into().unwrap_or(u32::MAX))
}

fn positive(number: i32) -> Option<usize> {
    usize::try_from(number).ok().filter(|&number| number > 0)
}

fn list(text: &str) -> Result<Vec<String>, BadValue> {
    text.split_terminator(',').map(|item| if item.is_empty() { Err(BadValue) } else { Ok(item.to_owned()) }).collect()
}

fn passes(text: &str) -> Result<Vec<String>, BadValue> {
    let names = list(text)?;
    let are_known = names.iter().all(|name| brolga_jit::passes::names().any(|pass| pass == name));
    if are_known { Ok(names) } else { Err(BadValue) }
}
