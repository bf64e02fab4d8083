//! The command line of a tool that runs a Java program: the tool's own options, mixed with `java`'s.

use std::ffi::OsString;

use brolga_jdk::{Launch, Settings};
use brolga_runtime::vm::vm;
use clap::Parser;

use crate::Launcher;

/// What is left for `java`.
#[derive(Debug, Default, PartialEq)]
pub struct JavaCommand {
    pub options: Vec<OsString>,
    /// From the first argument that is not an option: as a rule, the main class and its arguments.
    pub operands: Vec<OsString>,
}

impl JavaCommand {
    /// Takes out the tool's options. As with `java`, whatever follows the main class belongs to the program.
    /// Ends the process after `--help` or a mistake.
    pub fn split<Options: Parser>(arguments: Vec<OsString>, launcher: &Launcher) -> (Options, JavaCommand) {
        let mut tool = Options::command();
        tool.build();
        let (mut own, mut java) = (vec![OsString::from(tool.get_name())], JavaCommand::default());
        let mut arguments = arguments.into_iter();
        while let Some(argument) = arguments.next() {
            let word = argument.to_string_lossy().into_owned();
            let (name, value) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
            let known = tool.get_arguments().find(|known| {
                name.strip_prefix("--").is_some_and(|long| known.get_long() == Some(long))
                    || known.get_short().is_some_and(|short| name == format!("-{short}"))
            });
            if let Some(known) = known {
                own.push(argument);
                own.extend((value.is_none() && known.get_action().takes_values()).then(|| arguments.next()).flatten());
            } else if word == "--" {
                break;
            } else if matches!(name, "-m" | "--module") || !word.starts_with(['-', '@']) || word.parse::<f64>().is_ok()
            {
                java.operands.push(argument);
                break;
            } else {
                java.options.push(argument);
                java.options.extend((launcher.takes_value)(&word).then(|| arguments.next()).flatten());
            }
        }
        java.operands.extend(arguments);
        (Options::parse_from(own), java)
    }

    /// The arguments, after some that the user's can override.
    pub fn after(&self, defaults: &[&str]) -> Vec<OsString> {
        defaults.iter().map(OsString::from).chain(self.options.iter().chain(&self.operands).cloned()).collect()
    }

    /// Checks that there is a program to run.
    pub fn read(&self, launcher: &Launcher) -> Result<(Settings, Launch), String> {
        if self.operands.is_empty() && !self.options.iter().any(|option| option.as_encoded_bytes().starts_with(b"@")) {
            return Err("name the program to run. --help shows how.".into());
        }
        (launcher.read)(self.after(&[]))
    }

    /// Code from the cache comes without its bytecode having run, and without the compiler's reasons.
    pub fn create_vm_without_cache(&self, defaults: &[&str], launcher: &Launcher) -> Result<Launch, String> {
        let launch = (launcher.create_vm)(self.after(&[&["-XX:-UseCache"], defaults].concat()))?;
        if vm().cache.is_some() { Err("it cannot watch a run that has -XX:+UseCache.".into()) } else { Ok(launch) }
    }

    /// As a shell would take it.
    pub fn spelled(&self) -> String {
        let words = self.after(&[]).into_iter().map(|word| word.to_string_lossy().into_owned());
        words.map(|word| shlex::try_quote(&word).unwrap_or_default().into_owned()).collect::<Vec<_>>().join(" ")
    }
}

pub fn class_path(settings: &Settings) -> &str {
    settings.property("java.class.path").filter(|path| !path.is_empty()).unwrap_or(".")
}
