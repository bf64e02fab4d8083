//! The observer through which a brolga process tells of its compiler and collector. It notes only events that are
//! slow anyway, and asks the compiler for nothing, so the process runs the code that it would run alone.

use std::path::PathBuf;

use brolga_runtime::heap;
use brolga_runtime::observer::{self, Event, Observer};
use brolga_runtime::thread::safepoint::stop_the_world;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::allocation::Totals;
use crate::clock;

/// `brolga bench --probe FILE ARGUMENTS` runs as `brolga ARGUMENTS` does, and leaves a [`Log`] in the file.
pub const FLAG: &str = "--probe";

/// Times are by [`clock::now`].
#[derive(Default, Serialize, Deserialize)]
pub struct Log {
    pub totals: Totals,
    pub compile_time: f64,
    pub marks: Vec<Mark>,
    /// When each collection ended, and the bytes that it freed.
    pub freed: Vec<(f64, usize)>,
}

/// Code has been installed, or has deoptimised.
#[derive(Serialize, Deserialize)]
pub struct Mark {
    pub at: f64,
    pub method: String,
    /// The size of new code. A deoptimisation has none.
    pub bytes: Option<usize>,
}

struct Probe {
    file: PathBuf,
    log: Mutex<Log>,
}

pub fn install(file: PathBuf) {
    observer::install(Box::leak(Box::new(Probe { file, log: Mutex::default() })));
}

impl Observer for Probe {
    fn observe(&self, event: Event) {
        let mark = |method: &dyn ToString, bytes| {
            self.log.lock().marks.push(Mark { at: clock::now(), method: method.to_string(), bytes })
        };
        match event {
            Event::Compiled { time, .. } => self.log.lock().compile_time += time.as_secs_f64(),
            Event::Installed(code, _) => mark(code.method, Some(code.code.range().len())),
            Event::Deoptimizing(frame) => mark(frame.code.method, None),
            Event::Collecting(contents) => self.log.lock().totals.count_allocation(contents),
            Event::Collected { contents, is_full, pause } => {
                let log = &mut *self.log.lock();
                let freed = log.totals.count_collection(contents, is_full, pause);
                log.freed.push((clock::now(), freed));
            }
            Event::Halting(thread, _) => stop_the_world(thread, |world| {
                let log = &mut *self.log.lock();
                heap::inspect(world, |contents| log.totals.count_allocation(contents));
                // If this fails, the run is reported without these figures.
                if let Ok(json) = serde_json::to_vec(log) {
                    let _ = std::fs::write(&self.file, json);
                }
            }),
            _ => {}
        }
    }
}
