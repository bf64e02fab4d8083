//! `brolga completions`. Each script reads the options from `--help` as it completes, so it never goes out of date.

use std::process::ExitCode;

use clap::{Parser, ValueEnum};

/// Prints the completions for a shell.
#[derive(Parser)]
#[command(
    bin_name = "brolga completions",
    after_help = "For the shell's start-up file:\n  source <(brolga completions bash)\n  \
                  source <(brolga completions zsh)\n  brolga completions fish | source"
)]
pub struct Options {
    shell: Shell,
}

#[derive(Clone, ValueEnum)]
enum Shell {
    Bash,
    Zsh,
    Fish,
}

pub fn main(options: Options) -> Result<ExitCode, String> {
    crate::report::print(match options.shell {
        Shell::Bash => include_str!("brolga.bash"),
        Shell::Zsh => include_str!("brolga.zsh"),
        Shell::Fish => include_str!("brolga.fish"),
    })
}
