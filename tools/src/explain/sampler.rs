//! Takes a sample of whichever thread is running, each time that the process has used a slice of processor time.
//!
//! A signal handler may not lock or allocate, so it writes the stack as bare addresses to a pipe. Each sample is one
//! write that the pipe keeps whole: its number of frames, its activity, then its frames, innermost first.

use std::cell::Cell;
use std::ffi::c_int;
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use brolga_runtime::Carrier;
use brolga_runtime::memory::{CODE_CACHE, widen};
use brolga_runtime::thread::Place;

/// The kernel rounds this up to its own tick.
const INTERVAL_MICROSECONDS: i64 = 1000;
const PIPE_BYTES: c_int = 1 << 20;
const MAX_FRAMES: usize = 512;
const HEADER_WORDS: usize = 2;
/// Set in the address of a native method.
const NATIVE: u32 = 1;

const _: () = assert!((HEADER_WORDS + MAX_FRAMES) * size_of::<u32>() <= libc::PIPE_BUF);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    Running,
    Collecting,
    Compiling,
    /// The profiler's own work, which is not sampled.
    Observing,
}

thread_local! {
    pub static ACTIVITY: Cell<Activity> = const { Cell::new(Activity::Running) };
}

/// Other threads may help the one that collects.
pub static IS_COLLECTING: AtomicBool = AtomicBool::new(false);
static WRITER: OnceLock<PipeWriter> = OnceLock::new();

pub struct Sample {
    pub activity: Activity,
    /// Innermost first.
    pub places: Vec<Place>,
}

impl Sample {
    pub fn is_truncated(&self) -> bool {
        self.places.len() == MAX_FRAMES
    }
}

pub struct Sampler(PipeReader);

impl Sampler {
    pub fn new() -> io::Result<Sampler> {
        let (reader, writer) = io::pipe()?;
        // SAFETY: the descriptors are open. If the pipe cannot grow, some samples may be lost.
        unsafe {
            libc::fcntl(writer.as_raw_fd(), libc::F_SETPIPE_SZ, PIPE_BYTES);
            for end in [reader.as_raw_fd(), writer.as_raw_fd()] {
                libc::fcntl(end, libc::F_SETFL, libc::O_NONBLOCK);
            }
        }
        WRITER.get_or_init(|| writer);
        Ok(Sampler(reader))
    }

    pub fn start(&self) -> io::Result<()> {
        let handler = Some(take_sample as *const () as usize);
        // SAFETY: the handler takes the three arguments, and no lock.
        unsafe { brolga_jdk::swap_handler(libc::SIGPROF, handler, libc::SA_SIGINFO) }
            .ok_or_else(io::Error::last_os_error)?;
        let slice = libc::timeval { tv_sec: 0, tv_usec: INTERVAL_MICROSECONDS };
        let timer = libc::itimerval { it_interval: slice, it_value: slice };
        // SAFETY: the old timer is not asked for.
        match unsafe { libc::setitimer(libc::ITIMER_PROF, &timer, std::ptr::null_mut()) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// The samples since the last call.
    pub fn drain(&self) -> Vec<Sample> {
        let mut bytes = Vec::new();
        // It fails when the pipe is empty, which is between samples.
        let _ = (&self.0).read_to_end(&mut bytes);
        let mut words = bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word));
        let place = |word: u32| match word {
            _ if CODE_CACHE.contains(&widen(word)) => Place::Compiled(word),
            _ if word & NATIVE != 0 => Place::Native(word - NATIVE),
            _ => Place::Interpreted(word),
        };
        let next = || {
            let (count, activity) = (words.next()? as usize, words.next()? as usize);
            let activity = [Activity::Running, Activity::Collecting, Activity::Compiling][activity];
            Some(Sample { activity, places: words.by_ref().take(count).map(place).collect() })
        };
        std::iter::from_fn(next).collect()
    }
}

extern "C" fn take_sample(_signal: c_int, _information: &libc::siginfo_t, context: &libc::ucontext_t) {
    let Some(mut writer) = WRITER.get().filter(|_| ACTIVITY.get() != Activity::Observing) else { return };
    let (mut words, mut count) = ([[0; 4]; HEADER_WORDS + MAX_FRAMES], 0);
    let add = |place| {
        words[HEADER_WORDS + count] = u32::to_ne_bytes(match place {
            Place::Interpreted(address) | Place::Compiled(address) => address,
            Place::Native(address) => address | NATIVE,
        });
        count += 1;
        count < MAX_FRAMES
    };
    if let Some(thread) = Carrier::current() {
        // SAFETY: this is the handler.
        unsafe { thread.walk_interrupted(context, add) };
    }
    let is_collecting = IS_COLLECTING.load(Relaxed) && !Carrier::current().is_some_and(Carrier::is_outside);
    let activity = if is_collecting { Activity::Collecting } else { ACTIVITY.get() };
    words[..HEADER_WORDS].copy_from_slice(&[count as u32, activity as u32].map(u32::to_ne_bytes));
    // SAFETY: `errno` belongs to this thread, whose interrupted code may be about to read it.
    unsafe {
        let errno = *libc::__errno_location();
        let _ = writer.write(words[..HEADER_WORDS + count].as_flattened());
        *libc::__errno_location() = errno;
    }
}
