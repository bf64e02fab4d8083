//! `java`'s command line.
//!
//! It is read in two steps, as in the JDK. The [launcher](launcher) expands argument files, finds what to run and
//! respells its own options as options of the VM. Then [`Configuration`] applies the VM's options in order, so that a
//! later one wins. An error is the whole text for standard error; the exit status is then 1.
//!
//! Arguments need not be UTF-8, so all text here is [escaped](brolga_jdk::os_text).

mod argument_file;
mod class_path;
mod flags;
mod launcher;
mod modules;
mod sizes;
mod vm_options;

use std::ffi::OsString;

use brolga_jdk::flags::Origin;
use brolga_jdk::{Action, Launch, Stream};
pub use launcher::takes_value;
pub use vm_options::Configuration;

const USAGE: &str = include_str!("usage.txt");
const EXTRA_USAGE: &str = include_str!("extra_usage.txt");

/// What a command line asks for.
#[derive(Debug)]
pub enum Request {
    Help(Stream, &'static str),
    Run(Box<Configuration>, Launch),
}

/// The process's surroundings, which tests replace.
pub trait Environment {
    fn variable(&self, name: &str) -> Option<String>;
    /// Tells the user something that does not stop the run.
    fn notice(&mut self, text: String);
}

/// Reads the arguments after the program's name.
pub fn parse(arguments: Vec<OsString>, environment: &mut dyn Environment) -> Result<Request, String> {
    let command = launcher::Command::parse(arguments, environment)?;
    if let Some((stream, text)) = command.help {
        return Ok(Request::Help(stream, text));
    }
    let options = with_variables(command.vm_options, environment)?;
    let configuration = Configuration::new(options, false, environment).map_err(|problem| {
        format!(
            "{problem}\nError: Could not create the Java Virtual Machine.\n\
             Error: A fatal exception has occurred. Program will exit."
        )
    })?;
    let mut launch = command.launch;
    if configuration.only_dumps || flags::run_no_program(&configuration.settings.flags) {
        launch = Launch::default();
    } else if command.lacks_target {
        // Scripts read the flags without naming a program.
        if !configuration.settings.flags.contains_key("PrintFlagsFinal") {
            return Err(USAGE.trim_end().to_owned());
        }
        launch.action = Action::Usage(USAGE.trim_end());
    }
    Ok(Request::Run(Box::new(configuration), launch))
}

/// Reads the options that a host has given to `JNI_CreateJavaVM`. No launcher has seen them.
pub fn configure_for_host(
    options: Vec<String>,
    ignores_unrecognized: bool,
    environment: &mut dyn Environment,
) -> Result<Configuration, String> {
    let class_path =
        environment.variable("CLASSPATH").map(|path| (format!("-Djava.class.path={path}"), Origin::Environment));
    let options = class_path.into_iter().chain(with_variables(options, environment)?).collect();
    Configuration::new(options, ignores_unrecognized, environment)
}

/// Puts the options between those of the two variables that the VM reads.
fn with_variables(given: Vec<String>, environment: &mut dyn Environment) -> Result<Vec<(String, Origin)>, String> {
    let mut options = picked_up("JAVA_TOOL_OPTIONS", environment)?;
    options.extend(given.into_iter().map(|option| (option, Origin::CommandLine)));
    options.extend(picked_up("_JAVA_OPTIONS", environment)?);
    Ok(options)
}

fn picked_up(variable: &str, environment: &mut dyn Environment) -> Result<Vec<(String, Origin)>, String> {
    let Some(text) = environment.variable(variable).filter(|text| !text.is_empty()) else { return Ok(Vec::new()) };
    environment.notice(format!("Picked up {variable}: {text}"));
    Ok(argument_file::split_variable(variable, &text)?
        .into_iter()
        .map(|option| (option, Origin::Environment))
        .collect())
}

#[cfg(test)]
mod tests;
