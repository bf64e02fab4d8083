//! Walks the stack of a thread that a signal has interrupted, from the handler, for a sampling profiler.
//!
//! The ordinary walker needs a safepoint, and a sample that waits for one lands in the wrong method. This one needs
//! no metadata and takes no lock. In return it gives bare addresses, and a frame that is being pushed may show the
//! method that its record last held, so whoever resolves an address must check it.

use std::ffi::{c_int, c_void};

use super::{Carrier, FrameKind};
use crate::platform::arch::{self, Interruption};
use crate::platform::memory::CODE_CACHE;

/// More than any compiled frame takes.
const LARGEST_FRAME: usize = 64 << 10;
/// The handler's own frames, and those of a leaf function.
const RUST_FRAMES_SEARCHED: usize = 14;

/// One frame of an interrupted thread.
#[derive(Clone, Copy)]
pub enum Place {
    /// The narrow address of a method.
    Interpreted(u32),
    Native(u32),
    /// A narrow address within the instruction that compiled code is executing.
    Compiled(u32),
}

impl Carrier {
    /// Visits the frames, innermost first, until `visit` returns false.
    ///
    /// # Safety
    /// This is the calling thread, and it is in the handler that was given `context`.
    pub unsafe fn walk_interrupted(&self, context: &libc::ucontext_t, mut visit: impl FnMut(Place) -> bool) {
        let records = self.frame_records();
        let is_compiled = |kind| matches!(kind, FrameKind::Compiled | FrameKind::Deoptimized);
        let recorded = records.iter().find(|frame| is_compiled(frame.kind.get())).map_or(usize::MAX, |it| it.pc.get());
        // SAFETY: the caller's contract.
        let Interruption { pc, frame_pointer, return_address } = unsafe { arch::interruption(context) };
        // Compiled code has no record while it runs, nor while it calls a leaf function.
        let running = if CODE_CACHE.contains(&pc) {
            Some((pc, return_address, frame_pointer))
        } else {
            let caller = (!self.is_outside()).then(compiled_caller).flatten();
            caller.filter(|&(_, pointer)| pointer < recorded).map(|(address, pointer)| (address - 1, None, pointer))
        };
        let running = running.into_iter().flat_map(|(pc, return_address, frame_pointer)| {
            let has_compiled_caller = return_address.is_none_or(|address| CODE_CACHE.contains(&address));
            let callers = return_address.map(|address| address - 1).into_iter().chain(calls_above(frame_pointer));
            std::iter::once(pc).chain(callers.take_while(move |_| has_compiled_caller))
        });
        let compiled = |address: usize| Place::Compiled(address as u32);
        let recorded = records.iter().flat_map(|frame| {
            let kind = frame.kind.get();
            let own = match kind {
                FrameKind::Interpreted => Some(Place::Interpreted(frame.method)),
                FrameKind::Native => Some(Place::Native(frame.method)),
                _ => None,
            };
            let calls = calls_above(if is_compiled(kind) { frame.pc.get() } else { 0 });
            own.into_iter().chain(calls.skip(usize::from(kind == FrameKind::Deoptimized)).map(compiled))
        });
        running.map(compiled).chain(recorded).all(&mut visit);
    }
}

/// The calls of the compiled frames above the one with this frame pointer, as far as the chain is plausible.
fn calls_above(mut frame_pointer: usize) -> impl Iterator<Item = usize> {
    let mut allowed = arch::stack_pointer()..usize::MAX;
    std::iter::from_fn(move || {
        // SAFETY: the pointer is, or lately was, one of this stack's, and lies in the part that is in use.
        let (caller, address) = allowed.contains(&frame_pointer).then(|| unsafe { arch::caller_of(frame_pointer) })?;
        (allowed, frame_pointer) = (frame_pointer + 1..frame_pointer + LARGEST_FRAME, caller);
        CODE_CACHE.contains(&address).then(|| address - 1)
    })
}

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: extern "C" fn(*mut c_void, &mut Search) -> c_int, search: &mut Search) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    fn _Unwind_GetGR(context: *mut c_void, register: c_int) -> usize;
}

#[repr(C)]
#[derive(Default)]
struct Search {
    frames: usize,
    return_address: usize,
    frame_pointer: usize,
}

/// The return address and the frame pointer of compiled code that is a few Rust frames up the stack. Rust keeps no
/// frame pointers, so this takes the system's unwinder, which stops at the first frame that has no unwind table.
fn compiled_caller() -> Option<(usize, usize)> {
    extern "C" fn visit(context: *mut c_void, search: &mut Search) -> c_int {
        const GO_ON: c_int = 0;
        const STOP: c_int = 4;
        // SAFETY: the unwinder passes a context, and the signal's frame has given it every register.
        unsafe {
            if CODE_CACHE.contains(&_Unwind_GetIP(context)) {
                search.return_address = _Unwind_GetIP(context);
                search.frame_pointer = _Unwind_GetGR(context, arch::DWARF_FRAME_POINTER);
            }
        }
        search.frames += 1;
        if search.return_address == 0 && search.frames < RUST_FRAMES_SEARCHED { GO_ON } else { STOP }
    }
    let mut search = Search::default();
    // SAFETY: it only reads the stack.
    unsafe { _Unwind_Backtrace(visit, &mut search) };
    (search.return_address != 0).then_some((search.return_address, search.frame_pointer))
}
