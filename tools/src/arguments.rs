//! The command line of a tool that runs a Java program: the tool's own options, mixed with `java`'s.

use std::ffi::OsString;

use brolga_jdk::{Launch, Settings, os_text};
use brolga_runtime::vm::vm;
use clap::error::ErrorKind;
use clap::{Arg, Command, Parser};

use crate::Launcher;

/// A long option that is no more than this many edits from one of the tool's is a mistyping. None of `java`'s is so near.
const MISTYPED: usize = 2;

/// What is left for `java`.
#[derive(Clone, Default)]
pub struct JavaCommand {
    pub options: Vec<OsString>,
    /// From the first argument that is not an option: as a rule, the main class and its arguments.
    pub operands: Vec<OsString>,
    /// An operand that is spelt as one of the tool's options, and was probably meant as one.
    pub misplaced: Option<String>,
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
            if let Some(known) = option_of(&tool, &word) {
                let takes_next = known.get_action().takes_values() && !word.contains('=');
                own.push(argument);
                if takes_next {
                    own.extend(arguments.next());
                }
            } else if word == "--" {
                java.operands.extend(&mut arguments);
            } else if starts_operands(&word) {
                java.operands.extend(std::iter::once(argument).chain(&mut arguments));
                let mut words = java.operands.iter().filter_map(|word| word.to_str());
                java.misplaced =
                    words.find(|word| word.starts_with("--") && option_of(&tool, word).is_some()).map(Into::into);
            } else if let Some(meant) = nearest_option(&tool, &word) {
                let complaint = format!("there is no option {word}. Did you mean --{meant}?");
                tool.error(ErrorKind::UnknownArgument, complaint).exit();
            } else {
                java.options.push(argument);
                if (launcher.takes_value)(&word) {
                    java.options.extend(arguments.next());
                }
            }
        }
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
        if let Some(option) = &self.misplaced {
            eprintln!("Note: {option} goes to the program. To give it to brolga, put it before the program's name.");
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

fn without_value(word: &str) -> &str {
    word.split_once('=').map_or(word, |(name, _)| name)
}

fn option_of<'a>(tool: &'a Command, word: &str) -> Option<&'a Arg> {
    let name = without_value(word);
    tool.get_arguments().find(|known| {
        name.strip_prefix("--").is_some_and(|long| known.get_long() == Some(long))
            || known.get_short().is_some_and(|short| name == format!("-{short}"))
    })
}

fn nearest_option<'a>(tool: &'a Command, word: &str) -> Option<&'a str> {
    let name = without_value(word).strip_prefix("--")?;
    let options = tool.get_arguments().filter(|known| !known.is_hide_set()).filter_map(Arg::get_long);
    let (distance, nearest) = options.map(|long| (strsim::levenshtein(long, name), long)).min()?;
    (distance <= MISTYPED).then_some(nearest)
}

/// A negative number is the first argument of a method that `bench` times.
fn starts_operands(word: &str) -> bool {
    matches!(without_value(word), "-m" | "--module") || !word.starts_with(['-', '@']) || word.parse::<f64>().is_ok()
}

pub fn class_path(settings: &Settings) -> OsString {
    os_text::unescape(settings.property("java.class.path").filter(|path| !path.is_empty()).unwrap_or("."))
}
