//! What the command line asks of the class library and its launcher. The data areas have their own options.
//!
//! Text from the command line is [escaped](crate::os_text).

use std::ffi::OsString;

use crate::Stream;
use crate::flags::Flags;

/// What the class library can observe of the command line.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// System properties, in order. A later one replaces an earlier one.
    pub properties: Vec<(String, String)>,
    /// The VM's options, for `RuntimeMXBean.getInputArguments`.
    pub vm_arguments: Vec<String>,
    /// Those of HotSpot's flags that the options have set. This is only for show: each effect has a field of its own.
    pub flags: Flags,
    pub assertions: Assertions,
    /// `-Xbootclasspath/a`, separated by colons.
    pub boot_class_path: String,
    /// `--patch-module`: a module's name and a path.
    pub patches: Vec<(String, String)>,
    /// `-XX:ActiveProcessorCount`.
    pub processors: Option<usize>,
    /// `-XX:-UseContainerSupport`.
    pub ignores_container: bool,
    /// `-Xrs`: leaves `SIGINT`, `SIGTERM`, `SIGHUP` and `SIGQUIT` alone.
    pub reduces_signals: bool,
    /// `-XX:+DisableExplicitGC`.
    pub ignores_explicit_collections: bool,
    /// `-XX:MaxJavaStackTraceDepth`.
    pub stack_trace_depth: Option<usize>,
    /// `-XX:-ShowCodeDetailsInExceptionMessages`.
    pub hides_code_details: bool,
    /// `-XX:-StackTraceInThrowable`.
    pub omits_stack_traces: bool,
    /// `-XX:+ShowHiddenFrames`.
    pub shows_hidden_frames: bool,
    /// `-XX:-MaxFDLimit`.
    pub keeps_open_file_limit: bool,
}

impl Settings {
    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.iter().rfind(|property| property.0 == name).map(|property| property.1.as_str())
    }
}

/// Which classes have their assertions enabled: `-ea`, `-da`, `-esa` and `-dsa`.
#[derive(Clone, Debug, Default)]
pub struct Assertions {
    /// The default for the classes of the boot loader.
    pub system: bool,
    /// The default for all other classes.
    pub user: bool,
    /// Binary names of classes, in the order given.
    pub classes: Vec<(String, bool)>,
    /// Names of packages, which cover their subpackages. The unnamed package is the empty string.
    pub packages: Vec<(String, bool)>,
}

impl Assertions {
    /// Whether the class with this binary name has assertions. The most specific rule wins, then the last.
    pub fn are_enabled(&self, class: &str, is_system: bool) -> bool {
        let rule = |rules: &[(String, bool)], name: &str| rules.iter().rfind(|rule| rule.0 == name).map(|rule| rule.1);
        let mut packages = class.rmatch_indices('.').map(|(dot, _)| &class[..dot]);
        rule(&self.classes, class)
            .or_else(|| packages.find_map(|package| rule(&self.packages, package)))
            .or_else(|| rule(&self.packages, "").filter(|_| !class.contains('.')))
            .unwrap_or(if is_system { self.system } else { self.user })
    }
}

/// What to do once the class library has booted.
#[derive(Debug, Default)]
pub struct Launch {
    pub action: Action,
    /// The arguments of `main`.
    pub arguments: Vec<OsString>,
    /// Where to print the version first, if anywhere.
    pub version: Option<Stream>,
    /// The whole `-XshowSettings` option.
    pub show_settings: Option<String>,
    /// `--dry-run`: loads the main class but does not run it.
    pub is_dry_run: bool,
}

#[derive(Debug, Default, PartialEq)]
pub enum Action {
    /// Runs a class from the class path.
    Class(String),
    /// Runs the main class of a jar.
    Jar(String),
    /// Runs `module` or `module/class`.
    Module(String),
    /// Compiles and runs the source file that is the first argument.
    Source,
    ListModules,
    DescribeModule(String),
    /// Prints this to standard error, and fails.
    Usage(&'static str),
    /// Boots, and nothing more.
    #[default]
    Nothing,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_assertion_rule_wins() {
        let assertions = Assertions {
            system: false,
            user: true,
            classes: vec![("a.b.C".into(), false), ("a.b.C".into(), true)],
            packages: vec![("a.b".into(), false), ("a".into(), true), ("".into(), false)],
        };
        assert!(assertions.are_enabled("a.b.C", false));
        assert!(!assertions.are_enabled("a.b.c.D", false));
        assert!(assertions.are_enabled("a.D", true));
        assert!(!assertions.are_enabled("D", false));
        assert!(assertions.are_enabled("x.D", false));
        assert!(!assertions.are_enabled("x.D", true));
    }
}
