//! The operating system's threads, beneath Java's.
//!
//! `std::thread` maps a signal stack for each new thread and aborts the process if it cannot, whereas running out of
//! threads must be an ordinary error.

use std::ffi::c_void;
use std::io;
use std::mem::MaybeUninit;

use brolga_runtime::thread::native_stack_sizes;

/// Runs `body` on a new thread, which nobody joins. `stack_size` is its `-Xss`.
pub fn spawn<F: FnOnce() + Send + 'static>(stack_size: usize, body: F) -> io::Result<()> {
    extern "C" fn start<F: FnOnce()>(body: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` has handed the box over.
        let body = unsafe { Box::from_raw(body.cast::<F>()) };
        body();
        std::ptr::null_mut()
    }
    let body = Box::into_raw(Box::new(body));
    let (mut attributes, mut id) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the attributes are initialised first and destroyed last. The box is the new thread's, if there is one.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setdetachstate(attributes.as_mut_ptr(), libc::PTHREAD_CREATE_DETACHED);
        let mut error = 0;
        for size in native_stack_sizes(stack_size) {
            libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), size);
            error = libc::pthread_create(id.as_mut_ptr(), attributes.as_ptr(), start::<F>, body.cast());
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
    Ok(())
}

/// Names the calling thread for `top` and `perf`.
pub fn set_name(name: &str) {
    let mut bytes = [0u8; 16];
    bytes.iter_mut().zip(name.bytes().take(15)).for_each(|(byte, source)| *byte = source);
    // SAFETY: the name ends with a zero.
    unsafe { libc::prctl(libc::PR_SET_NAME, bytes.as_ptr()) };
}
