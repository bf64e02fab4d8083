//! Opens the start-up cache for a run, and carries out `brolga cache`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::time::Duration;

use brolga_cache::{Folder, Key, Store};
use brolga_jdk::{Action, Jdk, Launch};

use crate::command_line::Configuration;

pub fn open(jdk: &Jdk, configuration: &Configuration, launch: &Launch) -> Option<Store> {
    // The launcher of source files is one application, whatever it compiles.
    let (main, paths): (&str, &[&str]) = match &launch.action {
        Action::Class(name) | Action::Jar(name) => (name, &["java.class.path"]),
        Action::Module(name) => (name, &["jdk.module.path"]),
        Action::Source => ("source files", &[]),
        _ => ("the launcher", &[]),
    };
    let entries = paths.iter().flat_map(|path| configuration.settings.property(path).unwrap_or(".").split(':'));
    let application = entries.fold(Key::of(main.as_bytes()), |key, entry| key.with(std::path::absolute(entry).ok()));
    let jdk = (jdk.key(), format!("JDK {} in {}", jdk.release, jdk.home.display()));
    Store::open(Folder::of_user, configuration.cache, jdk, (application, main.to_owned()))
}

const USAGE: &str = "Usage: brolga cache [clear]\n\nLists the start-up cache's files, or removes them.";

/// Takes the arguments after `cache`.
pub fn command(arguments: &[OsString]) -> Result<(), String> {
    let act = match arguments {
        [] => show,
        [word] if word == "clear" => clear,
        [word] if word == "--help" || word == "-h" => {
            println!("{USAGE}");
            return Ok(());
        }
        _ => return Err(USAGE.to_owned()),
    };
    let folder = Folder::of_user().map_err(|error| format!("Error: there is no cache: {error}"))?;
    match act(&folder, &mut io::stdout()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("Error: {}: {error}", folder.path().display()))
        }
        _ => Ok(()),
    }
}

fn show(folder: &Folder, out: &mut dyn Write) -> io::Result<()> {
    let files = folder.list()?;
    let total = size(files.iter().map(|file| file.size).sum());
    writeln!(out, "{}: {}, {total}", folder.path().display(), count(files.len() as u64, "file"))?;
    if let Err(cause) = folder.check() {
        writeln!(out, "It is not used, because {cause}.")?;
    }
    if !files.is_empty() {
        writeln!(out, "\n{:10} {:>9}  {:16} For", "Kind", "Size", "Last used")?;
    }
    files.iter().try_for_each(|file| {
        let age = age(file.last_use.elapsed().unwrap_or_default());
        writeln!(out, "{:10} {:>9}  {age:16} {}", file.kind(), size(file.size), file.label())
    })
}

fn clear(folder: &Folder, out: &mut dyn Write) -> io::Result<()> {
    let files = folder.list()?;
    files.iter().try_for_each(|file| file.remove())?;
    let total = size(files.iter().map(|file| file.size).sum());
    writeln!(out, "Removed {}, {total}, from {}", count(files.len() as u64, "file"), folder.path().display())
}

fn size(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / f64::from(1 << 20))
}

fn age(age: Duration) -> String {
    match age.as_secs() / 3600 {
        0 => "this hour".to_owned(),
        hours @ 1..48 => count(hours, "hour") + " ago",
        hours => count(hours / 24, "day") + " ago",
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
