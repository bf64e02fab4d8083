//! The VM's share of the command line, from every source in order of precedence.

use std::fmt::Display;

use brolga_cache::Policy;
use brolga_jdk::flags::{FlagValue, Origin};
use brolga_jdk::{Settings, machine, os_text};
use brolga_runtime::heap::largest_heap;
use brolga_runtime::memory::{CODE_CACHE, Layout};
use brolga_runtime::{Mode, Options};

use super::sizes::{self, HeapRequest};
use super::{Environment, argument_file, flags, modules};

const STACK_SIZES: std::ops::RangeInclusive<usize> = 64 << 10..=1 << 30;

/// HotSpot's options that change nothing here. A `*` stands for any text.
const ACCEPTED: &str = "-Xshare:* -Xverify -Xverify:* -noverify -Xnoclassgc -Xcheck:jni -Xfuture -Xdebug -Xlog -Xlog:* \
    -Xloggc:* -verbose:* --illegal-access=* -splash:* -Xmaxf* -Xminf* -Xmaxjitcodesize* -Xnoagent -Xprof -cs \
    -checksource -noasyncgc";

/// The properties through which the launcher talks to the class library. They are not among the VM's arguments.
const LAUNCHER_PROPERTIES: [&str; 3] = ["java.class.path", "sun.java.command", "sun.java.launcher"];

#[derive(Debug, Default)]
pub struct Configuration {
    pub options: Options,
    pub settings: Settings,
    pub cache: Policy,
    pub(super) heap: HeapRequest,
    /// `-Xshare:dump`, which runs no program.
    pub(super) only_dumps: bool,
    /// `-XX:AutoBoxCacheMax`, which overrides the property that it stands for.
    pub(super) box_cache_max: Option<i64>,
    /// `-XX:-UseLowAddresses`.
    pub(super) avoids_low_addresses: bool,
}

impl Configuration {
    pub(super) fn new(
        options: Vec<(String, Origin)>,
        ignores_unrecognized: bool,
        environment: &mut dyn Environment,
    ) -> Result<Configuration, String> {
        let mut configuration = Configuration::default();
        let options = options.into_iter().map(expand_file).collect::<Result<Vec<_>, _>>()?.concat();
        let is_lenient =
            ignores_unrecognized || options.iter().any(|(option, _)| option == "-XX:+IgnoreUnrecognizedVMOptions");
        for (option, origin) in options {
            match option.strip_prefix("-XX:") {
                Some(flag) => flags::apply(flag, origin, &mut configuration, is_lenient)?,
                None => configuration.apply(&option, environment, is_lenient)?,
            }
            let property = option.strip_prefix("-D").and_then(|definition| definition.split('=').next());
            if property.is_none_or(|property| !LAUNCHER_PROPERTIES.contains(&property)) {
                configuration.settings.vm_arguments.push(option);
            }
        }
        if let Some(most) = configuration.box_cache_max {
            configuration.define("java.lang.Integer.IntegerCache.high", most);
        }
        let Configuration { options, settings, heap, cache, avoids_low_addresses, .. } = &mut configuration;
        options.variant.layout = Layout::find(*avoids_low_addresses)?;
        heap.largest = largest_heap(options.variant.layout);
        // What the cache holds was linked without those checks.
        cache.is_enabled &= !options.verifies_jdk;
        for warning in flags::warnings(&settings.flags) {
            environment.notice(warning);
        }
        let limit = std::cell::LazyCell::new(|| machine::container_memory().filter(|_| !settings.ignores_container));
        (options.initial_heap_size, options.max_heap_size) =
            heap.resolve(|| machine::physical_memory().min(limit.unwrap_or(usize::MAX)), machine::mappable_memory)?;
        if settings.properties.iter().any(|property| property.0.starts_with("com.sun.management.jmxremote")) {
            environment.notice("Warning: brolga does not support the JMX agent, so it is not started".to_owned());
        }
        options.processors = settings.processors.unwrap_or_else(|| {
            let quota = machine::container_processors().filter(|_| !settings.ignores_container);
            machine::processors().min(quota.unwrap_or(usize::MAX))
        });
        Ok(configuration)
    }

    fn apply(&mut self, option: &str, environment: &mut dyn Environment, is_lenient: bool) -> Result<(), String> {
        let size = |what: &str| sizes::parse(&option[4..]).ok_or_else(|| format!("Invalid {what} size: {option}"));
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let (kind, detail) = option.split_once(':').map_or((option, None), |(kind, detail)| (kind, Some(detail)));
        match (kind, detail) {
            _ if option.starts_with("-D") && modules::reserves(&name[2..]) => {
                environment.notice(format!("Warning: ignoring {name}, which is reserved for the module options"))
            }
            _ if option.starts_with("-D") => self.define(&name[2..], value),
            _ if option.starts_with("-Xms") => {
                self.heap.initial = Some(self.note_size(&["InitialHeapSize", "MinHeapSize"], size("initial heap")?))
            }
            _ if option.starts_with("-Xmx") => {
                self.heap.max = Some(self.note_size(&["MaxHeapSize"], size("maximum heap")?))
            }
            _ if option.starts_with("-Xmn") => {
                _ = self.note_size(&["NewSize", "MaxNewSize"], size("initial young generation")?)
            }
            _ if option.starts_with("-Xss") => {
                self.set_stack_size(size("thread stack")?)?;
                self.note_size(&["ThreadStackSize"], size("thread stack")?.div_ceil(1024));
            }
            ("-Xint", None) => self.options.mode = Mode::Interpreted,
            ("-Xmixed", None) => self.options.mode = Mode::Mixed,
            ("-Xcomp", None) => self.options.mode = Mode::Compiled,
            ("-Xbatch", None) => flags::apply("-BackgroundCompilation", Origin::CommandLine, self, false)?,
            ("-Xverify", Some("all")) => self.options.verifies_jdk = true,
            ("-Xshare", Some("dump")) => self.only_dumps = true,
            ("-Xrs", None) => flags::apply("+ReduceSignalUsage", Origin::CommandLine, self, false)?,
            ("-Xbootclasspath/a", Some(path)) => self.settings.boot_class_path += &format!(":{path}"),
            ("--finalization=enabled" | "--finalization=disabled", None) => self.options.finalizes = value == "enabled",
            ("-Xlog", Some("class+load" | "class+load=info")) | ("-verbose", None | Some("class")) => {
                self.options.verbose_class = true
            }
            ("-verbose" | "-Xlog", Some("cache")) => {
                self.cache.logger = Some(|line| brolga_runtime::complain!("[cache] {line}"))
            }
            ("-verbose" | "-Xlog", Some("gc" | "gc*" | "gc=info" | "gc:stdout")) => self.options.verbose_gc = true,
            ("-ea" | "-enableassertions", _) => self.set_assertions(detail, true),
            ("-da" | "-disableassertions", _) => self.set_assertions(detail, false),
            ("-esa" | "-enablesystemassertions", None) => self.settings.assertions.system = true,
            ("-dsa" | "-disablesystemassertions", None) => self.settings.assertions.system = false,
            ("--enable-preview", None) => self.options.enable_preview = true,
            ("--show-module-resolution", None) => self.define("jdk.module.showModuleResolution", true),
            ("--validate-modules", None) => self.define("jdk.module.validation", true),
            ("-javaagent" | "-agentlib" | "-agentpath", _) => return Err(needs_agents(option)),
            _ if option.starts_with("-Xrun") => return Err(needs_agents(option)),
            _ if modules::apply(name, value, &mut self.settings)? || is_accepted(option) || is_lenient => {}
            _ => return Err(format!("Unrecognized option: {option}")),
        }
        Ok(())
    }

    /// Lists the flags that a `-X` option stands for. HotSpot gives them this origin even in an environment variable.
    fn note_size(&mut self, flags: &[&'static str], size: usize) -> usize {
        for flag in flags {
            self.settings.flags.insert(flag, (FlagValue::Integer(size as i128), Origin::CommandLine));
        }
        size
    }

    pub(super) fn define(&mut self, property: &str, value: impl Display) {
        self.settings.properties.push((property.to_owned(), value.to_string()));
    }

    /// Zero asks for the default.
    pub(super) fn set_stack_size(&mut self, size: usize) -> Result<(), String> {
        if size != 0 && !STACK_SIZES.contains(&size) {
            let (least, most) = (STACK_SIZES.start() >> 10, STACK_SIZES.end() >> 30);
            return Err(format!("The Java thread stack size must be between {least}k and {most}g"));
        }
        self.options.stack_size = if size == 0 { Options::default().stack_size } else { size };
        Ok(())
    }

    /// Start scripts ask HotSpot for more than the range that relative calls can span here.
    pub(super) fn set_code_cache_size(&mut self, size: usize) {
        self.options.code_cache_size = size.min(CODE_CACHE.bytes);
    }

    fn set_assertions(&mut self, scope: Option<&str>, enabled: bool) {
        let assertions = &mut self.settings.assertions;
        match scope.filter(|scope| !scope.is_empty()).map(|scope| (scope, scope.strip_suffix("..."))) {
            None => assertions.user = enabled,
            Some((_, Some(package))) => assertions.packages.push((package.to_owned(), enabled)),
            Some((class, None)) => assertions.classes.push((class.to_owned(), enabled)),
        }
    }
}

/// The options in the file that an option names, or else the option itself.
fn expand_file((option, origin): (String, Origin)) -> Result<Vec<(String, Origin)>, String> {
    let (file, prefix, origin) = match option.split_once('=') {
        Some(("-XX:VMOptionsFile", file)) => (file, "", origin),
        Some(("-XX:Flags", file)) => (file, "-XX:", Origin::ConfigFile),
        _ => return Ok(vec![(option, origin)]),
    };
    let text = os_text::read(file).map_err(|error| format!("Could not open options file '{file}': {error}"))?;
    let words = argument_file::split_file(&text);
    Ok(words.into_iter().map(|word| (format!("{prefix}{word}"), origin)).collect())
}

fn is_accepted(option: &str) -> bool {
    ACCEPTED.split(' ').any(|known| known.strip_suffix('*').map_or(option == known, |start| option.starts_with(start)))
}

pub(super) fn needs_agents(option: &str) -> String {
    format!("{option} needs agents and JVMTI, which brolga does not support")
}
