//! `brolga completions`. Each script reads the options from `--help` as it completes, so it never goes out of date.

use std::ffi::OsString;
use std::io::{self, Write};

const USAGE: &str = "Usage: brolga completions bash | zsh | fish

  bash:  source <(brolga completions bash)
  zsh:   source <(brolga completions zsh)
  fish:  brolga completions fish | source
";

/// Takes the arguments after `completions`.
pub fn command(arguments: &[OsString]) -> Result<(), String> {
    let text = match arguments.iter().map(|word| word.to_str()).collect::<Vec<_>>()[..] {
        [Some("bash")] => include_str!("brolga.bash"),
        [Some("zsh")] => include_str!("brolga.zsh"),
        [Some("fish")] => include_str!("brolga.fish"),
        [Some("--help" | "-h")] => USAGE,
        _ => return Err(USAGE.trim_end().to_owned()),
    };
    io::stdout().write_all(text.as_bytes()).map_err(crate::failure)
}
