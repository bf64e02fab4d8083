//! What `Thread.getState` is made from.

use brolga_runtime::thread::Status;
use brolga_runtime::{Carrier, Object, Reference, Thread};

use crate::release::ThreadFields;

/// The bits of `threadStatus`, which are those of JVMTI.
pub mod state {
    pub const ALIVE: i32 = 0x1;
    pub const TERMINATED: i32 = 0x2;
    pub const RUNNABLE: i32 = 0x4;
    pub const INDEFINITELY: i32 = 0x10;
    pub const WITH_TIMEOUT: i32 = 0x20;
    pub const SLEEPING: i32 = 0x40;
    pub const WAITING: i32 = 0x80;
    pub const IN_OBJECT_WAIT: i32 = 0x100;
    pub const PARKED: i32 = 0x200;
    pub const BLOCKED: i32 = 0x400;
}

pub fn publish_status(thread: &Thread, subject: &Carrier, status: Status) {
    if let Some(object) = subject.platform_object.get(thread) {
        set_state(object, bits_of(status));
    }
}

pub(super) fn bits_of(status: Status) -> i32 {
    use state::*;
    let waiting = |timed| WAITING | if timed { WITH_TIMEOUT } else { INDEFINITELY };
    let bits = match status {
        Status::Runnable => RUNNABLE,
        Status::Blocked => BLOCKED,
        Status::Waiting { timed } => waiting(timed) | IN_OBJECT_WAIT,
        Status::Parked { timed } => waiting(timed) | PARKED,
        Status::Sleeping => waiting(true) | SLEEPING,
    };
    ALIVE | bits
}

pub(super) fn set_state(object: Object, bits: i32) {
    let fields = ThreadFields::get();
    if let Some(holder) = fields.of(object) {
        holder.set(fields.status, bits);
    }
}

pub fn state_of(object: impl Reference) -> i32 {
    let fields = ThreadFields::get();
    object.inspect(|object| fields.of(object).map_or(0, |holder| holder.get(fields.status)))
}
