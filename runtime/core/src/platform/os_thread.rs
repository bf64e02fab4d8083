//! The operating system's threads, beneath Java's and the VM's own.
//!
//! `std::thread` maps a signal stack for each new thread and aborts the process if it cannot, whereas running out of
//! threads must be an ordinary error.
//!
//! The C library usually provides the stack. Where the system limits what is mapped, a Java thread gets an [`Area`]
//! instead, which grows as the thread needs it. A thread cannot unmap its own stack, so a later one does.

use std::cell::Cell;
use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::platform::area::Area;
use crate::platform::memory::{self, ballast};

/// Stays free below Java's limit, for Rust and C.
pub(crate) const NATIVE_RESERVE: usize = 160 << 10;
/// Room to construct a `StackOverflowError`.
pub(crate) const ERROR_RESERVE: usize = 96 << 10;
/// Compiled frames and crossings between the tiers take more room than HotSpot's, and a program that fits an
/// `-Xss` there must fit it here.
pub(crate) const FRAME_FACTOR: usize = 4;
/// The two reserves, and what the C library keeps at the top of a stack.
const RESERVES: usize = NATIVE_RESERVE + ERROR_RESERVE + (64 << 10);
/// Stays unmapped below a stack that grows.
pub(crate) const GUARD: usize = 1 << 20;

/// The sizes of OS stack for a thread with this `-Xss`, best first. The kernel refuses a stack that is larger than
/// the machine's memory, and the thread must start if the size that it asked for is not.
fn native_stack_sizes(stack_size: usize) -> impl Iterator<Item = usize> {
    (1..=FRAME_FACTOR).rev().map(move |factor| stack_size.saturating_mul(factor).saturating_add(RESERVES))
}

/// A stack that is mapped as Java's stack checks find that it must be, and the part of it that may be used. C code makes
/// no such checks, so the stack starts with as much as that has on HotSpot.
fn growing_native_stack(stack_size: usize) -> io::Result<(Area, Range<usize>)> {
    let bytes = stack_size.saturating_mul(FRAME_FACTOR).saturating_add(RESERVES + GUARD);
    let area = Area::new(bytes, 0, stack_size.saturating_sub(32 << 10).max(RESERVES))?;
    let usable = area.start::<u8>() as usize + GUARD..area.end::<u8>() as usize;
    Ok((area, usable))
}

/// The threads that have finished with an [`Area`], and may still be in the C library's code.
static ENDING: Mutex<Vec<(libc::pthread_t, Arc<Area>)>> = Mutex::new(Vec::new());

thread_local! {
    static OWN_STACK: Cell<Option<&'static Area>> = const { Cell::new(None) };
}

/// The calling thread's stack, if it is one that grows. It lasts until the thread ends.
pub(crate) fn own_stack() -> Option<&'static Area> {
    OWN_STACK.get()
}

enum Stack {
    OfSize(usize),
    At(Range<usize>),
}

/// Starts a joinable thread on the first of the stacks that the system accepts.
///
/// # Safety
/// What `body` borrows outlives the thread, and so does a stack at a given place, whose top is mapped.
unsafe fn start<F: FnOnce() + Send>(stacks: impl IntoIterator<Item = Stack>, body: F) -> io::Result<libc::pthread_t> {
    extern "C" fn run<F: FnOnce()>(body: *mut c_void) -> *mut c_void {
        // SAFETY: `start` has handed the box over.
        let body = unsafe { Box::from_raw(body.cast::<F>()) };
        body();
        std::ptr::null_mut()
    }
    let body = Box::into_raw(Box::new(body));
    let (mut attributes, mut id, mut error) = (MaybeUninit::uninit(), 0, libc::EINVAL);
    // SAFETY: the attributes are initialised first and destroyed last. The box is the new thread's, if there is one.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        for stack in stacks {
            let bytes = match stack {
                Stack::OfSize(bytes) => {
                    libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), bytes);
                    bytes
                }
                Stack::At(range) => {
                    libc::pthread_attr_setstack(attributes.as_mut_ptr(), range.start as _, range.len());
                    0
                }
            };
            error = match ballast::leaves_margin(bytes) {
                true => libc::pthread_create(&mut id, attributes.as_ptr(), run::<F>, body.cast()),
                false => libc::ENOMEM,
            };
            if error == 0 {
                break;
            }
        }
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if error != 0 {
            drop(Box::from_raw(body));
            return Err(io::Error::from_raw_os_error(error));
        }
    }
    Ok(id)
}

/// Runs `body` on a new thread, which nobody joins. Its stack has the first of the sizes that the system accepts.
pub fn spawn(sizes: impl IntoIterator<Item = usize>, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    // SAFETY: the body borrows nothing, and the thread is detached once.
    unsafe {
        let id = start(sizes.into_iter().map(Stack::OfSize), body)?;
        libc::pthread_detach(id);
    }
    Ok(())
}

/// The same for a thread that will run Java code. `stack_size` is its `-Xss`.
pub fn spawn_for_java(stack_size: usize, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    if !memory::is_limited() {
        return spawn(native_stack_sizes(stack_size), body);
    }
    free_stacks();
    let (area, usable) = growing_native_stack(stack_size)?;
    let area = Arc::new(area);
    let body = move || {
        // SAFETY: the area is kept until the thread has been joined.
        OWN_STACK.set(Some(unsafe { &*Arc::as_ptr(&area) }));
        body();
        free_stacks();
        // SAFETY: `pthread_self` has no preconditions.
        ENDING.lock().push((unsafe { libc::pthread_self() }, area));
    };
    // SAFETY: the body borrows nothing, and holds its stack.
    unsafe { start([Stack::At(usable)], body) }.map(drop)
}

/// Frees the stacks of the threads that have ended.
fn free_stacks() {
    // SAFETY: each thread is joinable, and leaves the list when it has been joined.
    ENDING.lock().retain(|&(id, _)| unsafe { libc::pthread_tryjoin_np(id, std::ptr::null_mut()) } != 0);
}

/// Runs `action` while each of the `helpers` runs on a thread of its own, and waits for them all. A helper for which
/// the system has no thread does not run.
pub(crate) fn alongside<F: FnOnce() + Send>(
    stack_size: usize,
    helpers: impl Iterator<Item = F>,
    action: impl FnOnce(),
) {
    struct Joining(libc::pthread_t);
    impl Drop for Joining {
        fn drop(&mut self) {
            // SAFETY: the thread is joinable, and is joined only here.
            unsafe { libc::pthread_join(self.0, std::ptr::null_mut()) };
        }
    }
    let mut threads = Vec::new();
    for helper in helpers {
        // SAFETY: the thread is joined before this function returns or unwinds.
        threads.extend(unsafe { start([Stack::OfSize(stack_size)], helper) }.map(Joining));
    }
    action();
}

/// Names the calling thread for `top` and `perf`.
pub fn set_name(name: &str) {
    let mut bytes = [0u8; 16];
    bytes.iter_mut().zip(name.bytes().take(15)).for_each(|(byte, source)| *byte = source);
    // SAFETY: the name ends with a zero.
    unsafe { libc::prctl(libc::PR_SET_NAME, bytes.as_ptr()) };
}

/// See `membarrier(2)`.
pub(crate) fn membarrier(command: libc::c_int) -> io::Result<()> {
    // SAFETY: it takes no pointers.
    if unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) } == 0 {
        return Ok(());
    }
    Err(io::Error::last_os_error())
}
