//! The VM's side of `java.lang.VirtualThread`, whose scheduler and states are the library's own.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::fence;

use brolga_runtime::thread::{self, Status, Unmounted};
use brolga_runtime::{Object, Reference, Thread};

use super::status;
use crate::fields::{field, optional_field};

const VIRTUAL_THREAD: &str = "java/lang/VirtualThread";

/// Values of `state`. A thread is *blocking* until the library has unmounted it, and then
/// *blocked*, and so on.
const NEW: i32 = 0;
const PARKED: i32 = 4;
const TIMED_PARKED: i32 = 7;
const BLOCKING: i32 = 12;
const BLOCKED: i32 = 13;
const WAITING: i32 = 15;
const WAIT: i32 = 16;
const TIMED_WAITING: i32 = 17;
const TIMED_WAIT: i32 = 18;
const TERMINATED: i32 = 99;
/// A bit that is set while the library reads its stack.
const SUSPENDED: i32 = 1 << 8;

pub fn is_virtual(object: impl Reference) -> bool {
    object.class().is(VIRTUAL_THREAD)
}

pub fn continuation_of(virtual_thread: Object) -> Option<Object> {
    virtual_thread.get_reference(field!(VIRTUAL_THREAD, "cont"))
}

/// The bits of [`super::state`] for a thread that is on no carrier. `None` if it has not started, or has ended.
pub fn unmounted_state(virtual_thread: impl Reference) -> Option<i32> {
    let status = match virtual_thread.get::<i32>(field!(VIRTUAL_THREAD, "state")) & !SUSPENDED {
        NEW | TERMINATED => return None,
        PARKED => Status::Parked { timed: false },
        TIMED_PARKED => Status::Parked { timed: true },
        BLOCKING | BLOCKED => Status::Blocked,
        WAIT => Status::Waiting { timed: false },
        TIMED_WAIT => Status::Waiting { timed: true },
        _ => Status::Runnable,
    };
    Some(status::bits_of(status))
}

pub fn set_unmounted_status(virtual_thread: Object, status: Unmounted) {
    let (state, notified) = (field!(VIRTUAL_THREAD, "state"), field!(VIRTUAL_THREAD, "notified"));
    match status {
        Unmounted::Entering => virtual_thread.set(state, BLOCKING),
        Unmounted::Waiting(timeout) => {
            virtual_thread.set(notified, 0u8);
            virtual_thread.set(field!(VIRTUAL_THREAD, "timeout"), timeout.map_or(0, |it| it.as_millis() as i64));
            if let Some(is_interruptible) = optional_field!(VIRTUAL_THREAD, "interruptibleWait") {
                virtual_thread.set(is_interruptible, 1u8);
            }
            virtual_thread.set(state, if timeout.is_some() { TIMED_WAITING } else { WAITING });
        }
        Unmounted::Notified => {
            // The library sets the state and then reads `notified`, so one of the two sides makes the thread blocked.
            virtual_thread.set(notified, 1u8);
            fence(SeqCst);
            for waiting in [WAIT, TIMED_WAIT] {
                virtual_thread.compare_and_set(state, waiting, BLOCKED);
            }
        }
    }
}

/// `takeVirtualThreadListToUnblock`. Each list has one thread, so a thread that is woken twice is not on it twice.
pub fn take_unblocked(thread: &mut Thread) -> Option<Object<'_>> {
    let virtual_thread = thread::take_unblocked(thread)?;
    virtual_thread.set(field!(VIRTUAL_THREAD, "onWaitingList"), 1u8);
    Some(virtual_thread)
}
