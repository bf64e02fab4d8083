//! The `-XX:` flags: those that take effect, and HotSpot's tuning flags, which are accepted and change nothing.

use std::str::FromStr;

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
    ("BackgroundCompilation", Switch(|c, on| c.options.batch = !on)),
    ("CollectEvery", Value(|c, v| within(v, 1, u32::MAX).map(|n| c.options.collect_every = Some(n)))),
    ("CompileOnly", Value(|c, v| list(&v.replace("::", ".")).map(|names| c.options.compile_only.extend(names)))),
    ("CompileThreshold", Value(|c, v| within(v, 0, 1 << 30).map(|n| c.options.compile_threshold = n))),
    ("CrashOnOutOfMemoryError", Switch(|c, on| c.options.on_out_of_memory.aborts = on)),
    ("DisableExplicitGC", Switch(|c, on| c.settings.ignores_explicit_collections = on)),
    (
        "DisablePasses",
        Value(|c, v| list(v).filter(|names| are_passes(names)).map(|passes| c.options.disabled_passes.extend(passes))),
    ),
    ("ExitOnOutOfMemoryError", Switch(|c, on| c.options.on_out_of_memory.exits = on)),
    ("InitialHeapSize", Value(|c, v| sizes::parse(v).map(|size| c.heap.initial = Some(size)))),
    ("InitialRAMPercentage", Value(|c, v| within(v, 0.0, 100.0).map(|share| c.heap.initial_percentage = share))),
    ("MaxCacheSize", Value(|c, v| sizes::parse(v).map(|size| c.cache.limit = size as u64))),
    ("MaxDirectMemorySize", Value(|c, v| sizes::parse(v).map(|size| c.define("sun.nio.MaxDirectMemorySize", size)))),
    ("MaxHeapSize", Value(|c, v| sizes::parse(v).map(|size| c.heap.max = Some(size)))),
    ("MaxJavaStackTraceDepth", Value(|c, v| v.parse().ok().map(|depth| c.settings.stack_trace_depth = Some(depth)))),
    ("MaxMetaspaceSize", Value(|c, v| sizes::parse(v).map(|size| c.options.max_metaspace_size = size))),
    ("MaxRAM", Value(|c, v| sizes::parse(v).map(|size| c.heap.memory = Some(size)))),
    ("MaxRAMPercentage", Value(|c, v| within(v, 0.0, 100.0).map(|share| c.heap.max_percentage = share))),
    ("MinRAMPercentage", Value(|c, v| within(v, 0.0, 100.0).map(|share| c.heap.min_percentage = share))),
    ("OnOutOfMemoryError", Value(|c, v| v.parse().ok().map(|it| c.options.on_out_of_memory.commands.push(it)))),
    ("PerfMap", Switch(|c, on| c.options.perf_map = on)),
    ("PrintCompilation", Switch(|c, on| c.options.print_compilation = on)),
    ("PrintGC", Switch(|c, on| c.options.verbose_gc = on)),
    ("PrintGraph", Value(|c, v| v.parse().ok().map(|pattern| c.options.print_graph = Some(pattern)))),
    ("ReduceSignalUsage", Switch(|c, on| c.settings.reduces_signals = on)),
    ("ReservedCodeCacheSize", Value(|c, v| sizes::parse(v).map(|size| c.set_code_cache_size(size)))),
    ("ShowCodeDetailsInExceptionMessages", Switch(|c, on| c.settings.hides_code_details = !on)),
    ("SoftRefLRUPolicyMSPerMB", Value(|c, v| within(v, 0, u32::MAX).map(|n| c.options.soft_reference_lifetime = n))),
    ("ThreadStackSize", Value(|c, v| c.set_stack_size(sizes::parse(v)?.checked_mul(1024)?).ok())),
    ("ReuseCode", Switch(|c, on| c.options.reuses_code = on)),
    ("UseCache", Switch(|c, on| c.cache.is_enabled = on)),
    ("UseContainerSupport", Switch(|c, on| c.settings.ignores_container = !on)),
    ("UseIntrinsics", Switch(|c, on| c.options.uses_intrinsics = on)),
    ("VerifyHeap", Switch(|c, on| c.options.verify_heap = on)),
];

/// HotSpot's flags that tune parts which brolga does not have.
const ACCEPTED: &str = include_str!("tuning_flags.txt");

/// Flags that ask for a feature which brolga lacks.
const UNSUPPORTED: [(&str, &str); 3] =
    [("StartFlightRecording", "JFR"), ("FlightRecorderOptions", "JFR"), ("EnableJVMCI", "JVMCI")];

/// Applies the part of an option after `-XX:`. An unknown flag is an error unless `is_lenient`.
pub fn apply(flag: &str, configuration: &mut Configuration, is_lenient: bool) -> Result<(), String> {
    let text = flag.strip_prefix(['+', '-']).unwrap_or(flag);
    let switch = (text != flag).then_some(flag.starts_with('+'));
    let (name, value) = text.split_once(['=', ':']).map_or((text, None), |(name, value)| (name, Some(value)));
    match (FLAGS.iter().find(|known| known.0 == name).map(|known| &known.1), switch, value) {
        (Some(Switch(set)), Some(on), None) => set(configuration, on),
        (Some(Switch(_)), None, _) => return Err(format!("Missing +/- setting for VM option '{text}'")),
        (Some(Value(_)), Some(_), _) => return Err(format!("Unexpected +/- setting in VM option '{text}'")),
        (Some(Value(set)), None, Some(value)) if set(configuration, value).is_some() => {}
        (Some(_), ..) => return Err(format!("Improperly specified VM option '{text}'")),
        (None, ..) => match UNSUPPORTED.iter().find(|known| known.0 == name) {
            Some((_, feature)) if switch != Some(false) => {
                return Err(format!("-XX:{flag} needs {feature}, which brolga does not support"));
            }
            None if !is_lenient && !ACCEPTED.split_whitespace().any(|accepted| accepted == name) => {
                return Err(format!("Unrecognized VM option '{text}'{}", suggestion(name).unwrap_or_default()));
            }
            _ => {}
        },
    }
    Ok(())
}

/// The name of every flag that is taken without complaint.
pub fn names() -> impl Iterator<Item = &'static str> {
    FLAGS.iter().map(|flag| flag.0).chain(ACCEPTED.split_whitespace())
}

fn suggestion(mistyped: &str) -> Option<String> {
    let closest = names().min_by_key(|name| strsim::levenshtein(name, mistyped))?;
    (strsim::normalized_levenshtein(closest, mistyped) > 0.7).then(|| format!("\nDid you mean '{closest}'?"))
}

fn within<T: FromStr + PartialOrd>(text: &str, least: T, most: T) -> Option<T> {
    text.parse().ok().filter(|value| (least..=most).contains(value))
}

fn positive(number: i32) -> Option<usize> {
    usize::try_from(number).ok().filter(|&number| number > 0)
}

fn list(text: &str) -> Option<Vec<String>> {
    text.split(',').map(|item| (!item.is_empty()).then(|| item.to_owned())).collect()
}

fn are_passes(names: &[String]) -> bool {
    names.iter().all(|name| brolga_jit::passes::names().any(|pass| pass == name))
}
