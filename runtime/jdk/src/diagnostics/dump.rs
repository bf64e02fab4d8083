//! The text that `SIGQUIT` prints, in the layout that tools for HotSpot's dumps read.

use std::fmt::{self, Write};

use brolga_runtime::{Handle, Reference, Thread};

use super::{Snapshot, deadlocks};
use crate::backtrace;
use crate::threads::{self, state};

pub fn thread_dump(thread: &mut Thread) -> String {
    let snapshots = Snapshot::take(thread, backtrace::depth_limit(), |_| true);
    let mut dump = Dump { thread, text: String::new() };
    dump.write(&snapshots).expect("a string takes any text");
    dump.text
}

struct Dump<'a> {
    thread: &'a Thread,
    text: String,
}

impl Dump<'_> {
    fn write(&mut self, snapshots: &[Snapshot]) -> fmt::Result {
        writeln!(self.text, "Full thread dump Brolga ({}):\n", env!("CARGO_PKG_VERSION"))?;
        for snapshot in snapshots {
            self.write_thread(snapshot)?;
        }
        let cycles = deadlocks(self.thread, snapshots, true);
        for cycle in &cycles {
            writeln!(self.text, "Found one Java-level deadlock:\n=============================")?;
            for member in cycle {
                let (Some(lock), Some(owner)) = (member.blocker, member.owner) else { continue };
                let (name, lock, owner) = (threads::name_of(member.object), self.lock(lock), threads::name_of(owner));
                writeln!(self.text, "\"{name}\":\n  waiting to lock {lock},\n  which is held by \"{owner}\"\n")?;
            }
        }
        match cycles.len() {
            0 => Ok(()),
            1 => writeln!(self.text, "Found 1 deadlock.\n"),
            count => writeln!(self.text, "Found {count} deadlocks.\n"),
        }
    }

    fn write_thread(&mut self, snapshot: &Snapshot) -> fmt::Result {
        let has = |bit| snapshot.state & bit != 0;
        let waiting = if has(state::WITH_TIMEOUT) { "TIMED_WAITING" } else { "WAITING" };
        let (state, reason, wait) = match () {
            _ if has(state::BLOCKED) => ("BLOCKED", " (on object monitor)", "waiting to lock"),
            _ if has(state::IN_OBJECT_WAIT) => (waiting, " (on object monitor)", "waiting on"),
            _ if has(state::PARKED) => (waiting, " (parking)", "parking to wait for"),
            _ if has(state::SLEEPING) => (waiting, " (sleeping)", ""),
            _ => ("RUNNABLE", "", "waiting to lock"),
        };
        let (name, id) = (threads::name_of(snapshot.object), threads::id_of(snapshot.object));
        let daemon = if threads::is_daemon(snapshot.object) { " daemon" } else { "" };
        writeln!(self.text, "\"{name}\" #{id}{daemon}\n   java.lang.Thread.State: {state}{reason}")?;
        self.write_stack(snapshot, wait)?;
        if let Some(mounted) = &snapshot.mounted {
            writeln!(self.text, "   Mounted virtual thread #{}", threads::id_of(mounted.object))?;
            self.write_stack(mounted, wait)?;
        }
        writeln!(self.text)
    }

    /// `wait` says what the thread does with its blocker.
    fn write_stack(&mut self, snapshot: &Snapshot, wait: &str) -> fmt::Result {
        for (index, &frame) in snapshot.frames.iter().enumerate() {
            writeln!(self.text, "\tat {}", backtrace::describe(frame))?;
            if index == 0
                && let Some(blocker) = snapshot.blocker
            {
                let blocker = self.lock(blocker);
                writeln!(self.text, "\t- {wait} {blocker}")?;
            }
        }
        for &monitor in snapshot.locked.iter().chain(&snapshot.synchronizers) {
            let monitor = self.lock(monitor);
            writeln!(self.text, "\t- locked {monitor}")?;
        }
        Ok(())
    }

    /// Objects move, so a lock is known by its identity hash.
    fn lock(&self, object: Handle) -> String {
        format!("<{:#018x}> (a {})", self.thread.identity_hash(object), object.class())
    }
}
