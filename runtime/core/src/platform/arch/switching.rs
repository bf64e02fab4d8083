//! The two jumps that continuations need: out of frames that have been frozen, and into frames that have been thawed.

use std::cell::Cell;
use std::ffi::c_void;

use super::{Returned, target};

/// The registers that a callee preserves, as both stubs save them right below their frame records.
pub type Preserved = [u64; target::PRESERVED_WORDS];

/// A place on the native stack to come back to, as `setjmp` marks one.
#[derive(Default)]
pub struct EscapePoint(Cell<usize>);

impl EscapePoint {
    /// Returns zero if `body` returns, and otherwise what it has escaped with.
    pub fn run<F: FnMut()>(&self, mut body: F) -> usize {
        extern "C" fn call<F: FnMut()>(body: *mut c_void) -> usize {
            // SAFETY: it is the closure below.
            unsafe { (*body.cast::<F>())() };
            0
        }
        // SAFETY: the function takes that closure, and the cell can be written.
        unsafe { target::escapable((&raw mut body).cast(), call::<F>, self.0.as_ptr()) }
    }

    /// Makes [`Self::run`] return `value`.
    ///
    /// # Safety
    /// The calling thread is in its body, and no frame from there on owns anything with a destructor.
    pub unsafe fn escape(&self, value: usize) -> ! {
        // SAFETY: the caller's contract.
        unsafe { target::escape(self.0.get(), value) }
    }
}

/// What the architecture's `resume` reads and writes.
#[repr(C)]
pub(super) struct Resumption {
    /// Writes the image at the stack pointer that it is given.
    fill: unsafe extern "C" fn(&mut Resumption, *mut u64),
    saved_bytes: usize,
    frame_bytes: usize,
    /// The result for the innermost frame. Afterwards, these have the outermost one's.
    integer: u64,
    float: u64,
    preserved: *mut Preserved,
    closure: *mut c_void,
}

// The stubs have these as numbers.
const _: () = assert!(std::mem::offset_of!(Resumption, integer) == 24 && size_of::<Resumption>() == 56);

/// Makes room on the native stack, has `fill` write compiled frames there, and returns into the innermost with `result`.
/// Returns when the outermost does, and leaves in `preserved` what those registers then have.
///
/// # Safety
/// The image starts with `saved_words` of registers, as one of the stubs saves them. The `frame_words` after those are each
/// frame's callee's record and then the frame. A record's frame pointer leads to the next, and the last to the image's end.
#[inline(always)]
pub unsafe fn resume<F: FnMut(&mut [u64])>(
    thread: usize,
    saved_words: usize,
    frame_words: usize,
    mut fill: F,
    result: u64,
    preserved: &mut Preserved,
) -> Returned {
    unsafe extern "C" fn call<F: FnMut(&mut [u64])>(resumption: &mut Resumption, image: *mut u64) {
        let words = (resumption.saved_bytes + resumption.frame_bytes) / size_of::<u64>();
        // SAFETY: it is the closure below, and the stub has made that much room.
        unsafe { (*resumption.closure.cast::<F>())(std::slice::from_raw_parts_mut(image, words)) };
    }
    let mut resumption = Resumption {
        fill: call::<F>,
        saved_bytes: saved_words * size_of::<u64>(),
        frame_bytes: frame_words * size_of::<u64>(),
        integer: result,
        float: 0,
        preserved,
        closure: (&raw mut fill).cast(),
    };
    // SAFETY: the caller's contract.
    unsafe { target::resume(&mut resumption, thread) };
    Returned { integer: resumption.integer, float: resumption.float }
}
