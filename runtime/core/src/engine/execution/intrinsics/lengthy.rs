//! Keeps an intrinsic with much to do from holding up a safepoint.
//!
//! A shortcut passes its work through [`run`]. Brief work is just done. For more, the shortcut at first declines, and
//! notes why. Compiled code then exits to the interpreter, at no cost to the code. The interpreter, whose frame can be
//! walked at the call, calls the shortcut again with [`patiently`]. This time [`run`] pins the arrays and does the work
//! outside the VM, so collections go on around it.

use std::cell::Cell;

use crate::heap::array_copy::BRIEF_BYTES;
use crate::{Carrier, Object, Thread};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Usual,
    HasDeclined,
    MayLeave,
}

thread_local! {
    static STATE: Cell<State> = const { Cell::new(State::Usual) };
}

/// Does work that takes about as long as copying `bytes` bytes. It touches no object but `arrays`, which are of
/// primitives, and every other object that the shortcut has is stale afterwards.
#[inline(always)]
pub(super) fn run<R, const N: usize>(bytes: usize, arrays: [Option<Object>; N], work: impl FnOnce() -> R) -> Option<R> {
    let thread = if bytes <= BRIEF_BYTES { None } else { Some(leave(&arrays)?) };
    let result = work();
    if let Some(thread) = thread {
        enter(thread, &arrays);
    }
    Some(result)
}

/// Like [`run`], for a search of `length` bytes that may end early. `search` looks at as many as it is told.
#[inline(always)]
pub(super) fn search<R, const N: usize>(
    length: usize,
    arrays: [Option<Object>; N],
    mut search: impl FnMut(usize) -> Option<R>,
) -> Option<Option<R>> {
    // With its one call here, `search` is inlined.
    let (mut part, mut outside) = (length.min(BRIEF_BYTES), None);
    loop {
        let found = search(part);
        if let Some(thread) = outside {
            enter(thread, &arrays);
        }
        if found.is_some() || part == length {
            return Some(found);
        }
        (part, outside) = (length, Some(leave(&arrays)?));
    }
}

#[cold]
fn leave(arrays: &[Option<Object>]) -> Option<&'static Carrier> {
    if STATE.get() != State::MayLeave {
        STATE.set(State::HasDeclined);
        return None;
    }
    let thread = Carrier::current()?;
    arrays.iter().flatten().for_each(|&array| thread.pin(array));
    thread.leave();
    Some(thread)
}

#[cold]
fn enter(thread: &Carrier, arrays: &[Option<Object>]) {
    thread.enter();
    arrays.iter().flatten().for_each(|&array| thread.unpin(array));
}

/// Whether a shortcut has declined for having too much to do, since this was last asked.
#[inline]
pub fn take_refusal() -> bool {
    STATE.replace(State::Usual) == State::HasDeclined
}

/// Calls a shortcut where the thread may reach a safepoint.
pub fn patiently<R>(_: &mut Thread, call: impl FnOnce() -> R) -> R {
    STATE.set(State::MayLeave);
    let result = call();
    STATE.set(State::Usual);
    result
}
