//! What a thread needs from the layers above it.

use std::sync::OnceLock;
use std::time::Duration;

use super::{Carrier, Frame, Handle, Thread, Thrown};
use crate::Object;
use crate::layout::method_area::BytecodePosition;

/// What `Thread.getState` is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Runnable,
    Blocked,
    Waiting { timed: bool },
    Parked { timed: bool },
    Sleeping,
}

/// What a virtual thread has left its carrier for, where that is the VM's doing.
#[derive(Clone, Copy)]
pub enum Unmounted {
    Entering,
    /// With its timeout.
    Waiting(Option<Duration>),
    Notified,
}

pub(crate) trait Runtime: Sync {
    /// These construct an exception, which runs Java code, and throw it.
    fn throw_new(&self, thread: &mut Thread, class: &str, message: Option<&str>, cause: Option<Handle>) -> Thrown;
    fn stack_overflow(&self, thread: &mut Thread) -> Thrown;
    fn out_of_memory(&self, thread: &mut Thread, what: &str) -> Thrown;

    /// The instruction that an interpreted frame is at.
    fn bytecode_position(&self, frame: &Frame) -> BytecodePosition;
    /// Visits the index of each slot of an interpreted frame that holds a live reference, once, and always in the same order.
    fn visit_references(&self, frame: &Frame, visit: &mut dyn FnMut(usize));

    /// These tell the class library what a thread is doing.
    fn set_status(&self, thread: &Thread, subject: &Carrier, status: Status);
    fn set_unmounted_status(&self, virtual_thread: Object, status: Unmounted);
}

static RUNTIME: OnceLock<&'static dyn Runtime> = OnceLock::new();

/// Comes before the first thread attaches.
pub(crate) fn set_runtime(runtime: &'static dyn Runtime) {
    RUNTIME.get_or_init(|| runtime);
}

#[inline]
pub(crate) fn runtime() -> &'static dyn Runtime {
    *RUNTIME.get().expect("the virtual machine has been created")
}
