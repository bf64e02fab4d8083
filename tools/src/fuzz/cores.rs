//! Puts the threads of a race on different cores.
//!
//! A race lasts milliseconds. When every core has a job, the kernel would leave threads that wake each other on one
//! core for longer than that, where they take turns and never meet.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Cores {
    /// Those that the process may use.
    allowed: Vec<usize>,
    next: AtomicUsize,
}

/// Confines the calling thread. If the system refuses, races are only less likely to show anything.
fn run_on(cores: &[usize]) {
    // SAFETY: zeros are the empty set, each core came from such a set, and the size is the set's.
    unsafe {
        let mut set = std::mem::zeroed();
        for &core in cores {
            libc::CPU_SET(core, &mut set);
        }
        libc::sched_setaffinity(0, size_of_val(&set), &set);
    }
}

impl Cores {
    pub fn of_process() -> Cores {
        // SAFETY: zeros are the empty set, the size is the set's, and each core is within it.
        let allowed = unsafe {
            let mut set = std::mem::zeroed();
            libc::sched_getaffinity(0, size_of_val(&set), &mut set);
            (0..libc::CPU_SETSIZE as usize).filter(|&core| libc::CPU_ISSET(core, &set)).collect()
        };
        // Workers start at different cores.
        Cores { allowed, next: AtomicUsize::new(std::process::id() as usize) }
    }

    /// Moves the calling thread to the core after the last one that was taken.
    pub fn take(&self) {
        if let Some(index) = self.next.fetch_add(1, Relaxed).checked_rem(self.allowed.len()) {
            run_on(&self.allowed[index..=index]);
        }
    }

    pub fn leave(&self) {
        run_on(&self.allowed);
    }
}
