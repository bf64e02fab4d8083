//! `brolga cache`: lists the start-up cache's files, or removes them.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use brolga_cache::{Folder, Listed};
use clap::{Parser, Subcommand};

use crate::report::text::{bytes, count, table};

/// Lists the start-up cache's files, or removes them.
#[derive(Parser)]
#[command(bin_name = "brolga cache", disable_help_subcommand = true)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Remove them all
    Clear,
}

pub fn main(options: Options) -> Result<ExitCode, String> {
    let folder = Folder::of_user().map_err(|error| format!("there is no cache: {error}"))?;
    let text = folder.list().and_then(|files| match options.action {
        None => Ok(listing(&folder, &files)),
        Some(Action::Clear) => clear(&folder, &files),
    });
    crate::report::print(&text.map_err(|error| format!("{}: {error}", folder.path().display()))?)
}

fn listing(folder: &Folder, files: &[Listed]) -> String {
    let mut text = format!("{}: {}\n", folder.path().display(), total(files));
    if let Err(cause) = folder.check() {
        text += &format!("It is not used, because {cause}.\n");
    }
    let row = |file: &Listed| {
        let age = age(file.last_use.elapsed().unwrap_or_default());
        vec![file.kind().to_owned(), bytes(file.size as f64), age, file.label()]
    };
    if !files.is_empty() {
        text += &format!("\n{}", table(&["kind", ">size", "last used", "for"], files.iter().map(row)));
    }
    text
}

fn clear(folder: &Folder, files: &[Listed]) -> io::Result<String> {
    folder.clear(files)?;
    Ok(format!("Removed {}, from {}\n", total(files), folder.path().display()))
}

fn total(files: &[Listed]) -> String {
    format!("{}, {}", count(files.len(), "file"), bytes(files.iter().map(|file| file.size).sum::<u64>() as f64))
}

fn age(age: Duration) -> String {
    match age.as_secs() as usize / 3600 {
        0 => "this hour".to_owned(),
        hours @ 1..48 => count(hours, "hour") + " ago",
        hours => count(hours / 24, "day") + " ago",
    }
}
