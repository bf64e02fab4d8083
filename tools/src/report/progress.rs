//! A progress bar on standard error, if that is a terminal.

use std::io::{self, IsTerminal};

const WIDTH: usize = 30;
const CLEAR_LINE: &str = "\r\x1b[K";

/// Dropping it clears its line.
pub struct Progress {
    is_shown: bool,
}

impl Progress {
    pub fn start() -> Progress {
        Progress { is_shown: io::stderr().is_terminal() }
    }

    pub fn show(&self, done: usize, total: usize, activity: &str) {
        if self.is_shown {
            let filled = (WIDTH * done / total.max(1)).min(WIDTH);
            eprint!("{CLEAR_LINE}{}{} {done}/{total} {activity:.36}", "█".repeat(filled), "░".repeat(WIDTH - filled));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            eprint!("{CLEAR_LINE}");
        }
    }
}
