//! The system's clocks, in seconds.

fn read(clock: libc::clockid_t) -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only writes the time.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// The clock of `System.nanoTime`, which all processes share.
pub fn now() -> f64 {
    read(libc::CLOCK_MONOTONIC)
}

/// What all of the process's threads have used.
pub fn processor_time() -> f64 {
    read(libc::CLOCK_PROCESS_CPUTIME_ID)
}

/// What the calling thread has used.
pub fn thread_time() -> f64 {
    brolga_runtime::clock::thread_time().as_secs_f64()
}
