//! The launcher's share of the command line: argument files, `JDK_JAVA_OPTIONS`, the class path and what to run.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use brolga_jdk::os_text::{self, escape, unescape};
use brolga_jdk::{Action, Launch, Stream};

use super::vm_options::needs_agents;
use super::{EXTRA_USAGE, Environment, USAGE, argument_file, class_path};

const OPTIONS_VARIABLE: &str = "JDK_JAVA_OPTIONS";

/// Options whose value may be the next argument: the long name, any short ones, and what the value is.
const WITH_VALUE: [(&str, &[&str], &str); 13] = [
    ("--class-path", &["-cp", "-classpath"], "class path specification"),
    ("--module", &["-m"], "module id"),
    ("--describe-module", &["-d"], "module name"),
    ("--source", &[], "source version"),
    ("--module-path", &["-p"], "module path specification"),
    ("--upgrade-module-path", &[], "module path specification"),
    ("--add-modules", &[], "modules to be specified"),
    ("--limit-modules", &[], "modules to be specified"),
    ("--add-exports", &[], "modules to be specified"),
    ("--add-opens", &[], "modules to be specified"),
    ("--add-reads", &[], "modules to be specified"),
    ("--patch-module", &[], "modules to be specified"),
    ("--enable-native-access", &[], "modules to be specified"),
];

/// Options that decide what runs, which an environment variable must not do.
const TERMINAL: [&str; 14] = [
    "-jar",
    "-m",
    "--module",
    "--dry-run",
    "-h",
    "-help",
    "--help",
    "-?",
    "-version",
    "--version",
    "-fullversion",
    "--full-version",
    "-X",
    "--help-extra",
];

/// The long name of an option that has a value, and what that is.
fn with_value(spelling: &str) -> Option<(&'static str, &'static str)> {
    let known = WITH_VALUE.iter().find(|(name, short, _)| *name == spelling || short.contains(&spelling));
    known.map(|&(name, _, what)| (name, what))
}

/// Whether the argument after this one is its value.
pub fn takes_value(option: &str) -> bool {
    with_value(option).is_some()
}

#[derive(Default)]
pub struct Command {
    /// The options for the VM. Each is one argument, with any value after `=`.
    pub vm_options: Vec<String>,
    pub launch: Launch,
    pub help: Option<(Stream, &'static str)>,
    /// Nothing says what to run.
    pub lacks_target: bool,
    source_version: Option<String>,
    runs_jar: bool,
}

impl Command {
    pub fn parse(arguments: Vec<OsString>, environment: &mut dyn Environment) -> Result<Command, String> {
        let mut command = Command::default();
        if let Some(path) = environment.variable("CLASSPATH") {
            command.set_class_path(&path);
        }
        let mut arguments = Arguments { rest: arguments.into(), from_file: VecDeque::new(), expands_files: true };
        if let Some(text) = environment.variable(OPTIONS_VARIABLE).filter(|text| !text.is_empty()) {
            command.take_variable(&text, &mut arguments.expands_files)?;
            environment.notice(format!("NOTE: Picked up {OPTIONS_VARIABLE}: {text}"));
        }
        while let Some(argument) = arguments.next()? {
            let is_last = if argument.starts_with('-') {
                command.take_option(argument, &mut arguments)?
            } else {
                command.take_target(argument)?;
                true
            };
            if is_last {
                command.launch.arguments.extend(arguments.into_rest());
                command.describe_to_class_library();
                return Ok(command);
            }
        }
        if command.runs_jar {
            return Err(format!("Error: -jar requires jar file specification\n{}", USAGE.trim_end()));
        }
        command.lacks_target = command.launch.action == Action::Nothing
            && !command.vm_options.iter().any(|option| option == "--validate-modules");
        Ok(command)
    }

    fn take_variable(&mut self, text: &str, expands_files: &mut bool) -> Result<(), String> {
        let rest = argument_file::split_variable(OPTIONS_VARIABLE, text)?.iter().map(|word| unescape(word)).collect();
        let mut arguments = Arguments { rest, from_file: VecDeque::new(), expands_files: true };
        while let Some(argument) = arguments.next()? {
            if TERMINAL.contains(&argument.as_str()) || argument.starts_with("--module=") {
                return Err(format!(
                    "Error: Option {argument} is not allowed in environment variable {OPTIONS_VARIABLE}"
                ));
            }
            if !argument.starts_with('-') {
                return Err(format!("Error: Cannot specify main class in environment variable {OPTIONS_VARIABLE}"));
            }
            self.take_option(argument, &mut arguments)?;
        }
        *expands_files = arguments.expands_files;
        Ok(())
    }

    /// Takes an option, and says whether it ends the options.
    fn take_option(&mut self, option: String, arguments: &mut Arguments) -> Result<bool, String> {
        match option.as_str() {
            "-h" | "-help" | "-?" => self.help = Some((Stream::Error, USAGE)),
            "--help" => self.help = Some((Stream::Output, USAGE)),
            "-X" => self.help = Some((Stream::Error, EXTRA_USAGE)),
            "--help-extra" => self.help = Some((Stream::Output, EXTRA_USAGE)),
            "-version" | "-fullversion" | "-Xinternalversion" | "--version" | "--full-version" => {
                self.launch.version = Some(if option.starts_with("--") { Stream::Output } else { Stream::Error });
                self.launch.action = Action::Nothing;
                return Ok(true);
            }
            "-showversion" => self.launch.version = Some(Stream::Error),
            "--show-version" => self.launch.version = Some(Stream::Output),
            "-jar" if self.source_version.is_some() => {
                return Err("Error: option -jar is not allowed with --source".to_owned());
            }
            "-jar" => self.runs_jar = true,
            "--list-modules" => self.launch.action = Action::ListModules,
            "--dry-run" => self.launch.is_dry_run = true,
            "--disable-@files" => arguments.expands_files = false,
            "-Xdiag" => self.define("sun.java.launcher.diag", "true"),
            "-server" | "-client" => {}
            // Old spellings.
            "-verbosegc" => self.vm_options.push("-verbose:gc".to_owned()),
            "-verify" => self.vm_options.push("-Xverify:all".to_owned()),
            "-verifyremote" => self.vm_options.push("-Xverify:remote".to_owned()),
            "-debug" | "-noclassgc" => self.vm_options.push(format!("-X{}", &option[1..])),
            _ if matches!(option.get(..3), Some("-ms" | "-mx" | "-ss")) => {
                self.vm_options.push(format!("-X{}", &option[1..]))
            }
            _ if option.split(':').next() == Some("-XshowSettings") => self.launch.show_settings = Some(option),
            _ => return self.take_option_with_value(option, arguments),
        }
        Ok(self.help.is_some())
    }

    fn take_option_with_value(&mut self, option: String, arguments: &mut Arguments) -> Result<bool, String> {
        let (spelling, attached) = match option.split_once('=') {
            Some((name, value)) if name.starts_with("--") => (name, Some(value.to_owned())),
            _ => (option.as_str(), None),
        };
        let Some((name, what)) = with_value(spelling) else {
            self.vm_options.push(option);
            return Ok(false);
        };
        let value = match attached {
            Some(value) => Some(value),
            None => arguments.next()?.filter(|value| name == "--class-path" || !value.starts_with('-')),
        };
        let value = value.filter(|value| name == "--class-path" || !value.is_empty());
        let value = value.ok_or_else(|| format!("Error: {spelling} requires {what}"))?;
        match name {
            "--class-path" => self.set_class_path(&value),
            "--source" => self.source_version = Some(value),
            "--describe-module" => self.launch.action = Action::DescribeModule(value),
            "--module" if self.source_version.is_some() => {
                return Err(format!("Error: option {spelling} is not allowed with --source"));
            }
            "--module" => {
                self.define("jdk.module.main", value.split('/').next().unwrap_or_default());
                self.launch.action = Action::Module(value);
                return Ok(true);
            }
            _ => self.vm_options.push(format!("{name}={value}")),
        }
        Ok(false)
    }

    /// Takes the first argument that is not an option.
    fn take_target(&mut self, target: String) -> Result<(), String> {
        if self.launch.action != Action::Nothing {
            return Ok(());
        }
        self.launch.action = if self.runs_jar {
            check_jar(&target)?;
            self.define("java.class.path", &target);
            Action::Jar(target)
        } else if self.source_version.is_some() || (target.ends_with(".java") && Path::new(&unescape(&target)).exists())
        {
            if let Some(version) = self.source_version.take() {
                self.define("jdk.internal.javac.source", &version);
            }
            self.vm_options.push("--add-modules=ALL-DEFAULT".to_owned());
            self.launch.arguments.push(unescape(&target));
            Action::Source
        } else {
            Action::Class(target)
        };
        Ok(())
    }

    fn describe_to_class_library(&mut self) {
        let target = match &self.launch.action {
            Action::Class(target) | Action::Jar(target) | Action::Module(target) => Some(target.clone()),
            _ => None,
        };
        let words = target.into_iter().chain(self.launch.arguments.iter().map(escape));
        let command = words.collect::<Vec<_>>().join(" ");
        self.define("sun.java.command", &command);
        self.define("sun.java.launcher", "SUN_STANDARD");
    }

    fn set_class_path(&mut self, path: &str) {
        self.define("java.class.path", &class_path::expand(path));
    }

    fn define(&mut self, property: &str, value: &str) {
        self.vm_options.push(format!("-D{property}={value}"));
    }
}

fn check_jar(path: &str) -> Result<(), String> {
    let file = PathBuf::from(unescape(path));
    if !file.is_file() {
        let problem = if file.exists() { "Invalid or corrupt" } else { "Unable to access" };
        return Err(format!("Error: {problem} jarfile {path}"));
    }
    let manifest = brolga_jdk::manifest(path).ok_or_else(|| format!("Error: Invalid or corrupt jarfile {path}"))?;
    match String::from_utf8_lossy(&manifest).lines().any(|line| line.starts_with("Launcher-Agent-Class:")) {
        true => Err(format!("Error: {}", needs_agents(&format!("The Launcher-Agent-Class of {path}")))),
        false => Ok(()),
    }
}

/// The arguments still to be read. A file is expanded only when it is reached, so the program's own are left alone.
struct Arguments {
    from_file: VecDeque<String>,
    rest: VecDeque<OsString>,
    expands_files: bool,
}

impl Arguments {
    fn next(&mut self) -> Result<Option<String>, String> {
        while self.from_file.is_empty() {
            let Some(argument) = self.rest.pop_front() else { break };
            let argument = escape(argument);
            match argument.strip_prefix('@').filter(|file| self.expands_files && !file.is_empty()) {
                // The kernel passes the options of a `#!` line as one argument.
                None if argument.starts_with("--source ") => {
                    self.from_file = argument_file::split_file(&argument).into()
                }
                None => return Ok(Some(argument)),
                Some(escaped) if escaped.starts_with('@') => return Ok(Some(escaped.to_owned())),
                Some(file) => {
                    let text = os_text::read(file).map_err(|_| format!("Error: could not open `{file}'"))?;
                    self.from_file = argument_file::split_file(&text).into();
                }
            }
        }
        Ok(self.from_file.pop_front())
    }

    fn into_rest(self) -> impl Iterator<Item = OsString> {
        self.from_file.into_iter().map(|word| unescape(&word)).chain(self.rest)
    }
}
