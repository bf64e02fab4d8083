//! The one interface through which a tool watches the VM.
//!
//! An ordinary run has no observer. Events arise only on slow paths, and code that is translated or compiled without
//! an observer has no trace of one.

use std::sync::OnceLock;
use std::time::Duration;

use crate::heap::Contents;
use crate::layout::method_area::code_cache::CompiledMethod;
pub use crate::layout::method_area::code_cache::{Decision, Notes, Obstacle, Vectorization};
use crate::thread::CompiledFrame;
use crate::{Method, Thread};

/// An observer is called on the thread on which something happens. It reaches no safepoint, except when `Halting`.
pub trait Observer: Sync {
    fn observe(&self, event: Event);

    /// How much the compiler is to note about its work on a method.
    fn detail(&self, _method: &'static Method) -> Detail {
        Detail::None
    }

    /// While this holds, nothing is compiled, and [`Self::traces`] is asked about every call.
    fn is_tracing(&self) -> bool {
        false
    }

    /// Whether to report each step of the thread's top frame, which holds its arguments and is about to start.
    fn traces(&self, _thread: &Thread) -> bool {
        false
    }
}

pub enum Event<'a> {
    /// No call has entered the code yet.
    Installed(&'a CompiledMethod, Option<&'a Notes>),
    /// The compiler has finished with a method or with one of its loops. It has a reason if it made no code.
    Compiled {
        method: &'static Method,
        osr_pc: Option<u16>,
        time: Duration,
        refusal: Option<&'a str>,
    },
    /// New calls no longer enter the code, for this reason.
    Retired(&'a CompiledMethod, &'a str),
    Deoptimizing(CompiledFrame<'a>),

    /// The world is stopped during these three.
    Collecting(Contents<'a>),
    /// Some loaders are about to be freed.
    Unloading,
    Collected {
        contents: Contents<'a>,
        is_full: bool,
        pause: Duration,
    },

    /// The thread is about to throw this error for want of room.
    Exhausted {
        thread: &'a Thread,
        class: &'a str,
        message: Option<&'a str>,
    },

    /// The top frame is a traced one, and is exactly as the JVMS describes it before the instruction at this pc.
    Step(&'a Thread, u16),
    /// An exception is pending in the top frame, an interpreted one. The frame goes on at this handler, or is popped.
    Unwinding(&'a Thread, Option<u16>),

    /// The process is about to end with this status.
    Halting(&'a mut Thread, i32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    None,
    /// The decisions and positions. Each guard also names its own instruction when it fails.
    Decisions,
    /// The graph and the machine code too.
    Listings,
}

static OBSERVER: OnceLock<&'static dyn Observer> = OnceLock::new();

/// Gives the process its one observer, before the first class is loaded.
pub fn install(observer: &'static dyn Observer) {
    assert!(OBSERVER.set(observer).is_ok(), "the process already has an observer");
}

#[inline]
pub fn notify(event: Event) {
    if let Some(observer) = OBSERVER.get() {
        observer.observe(event);
    }
}

#[inline]
pub fn detail(method: &'static Method) -> Detail {
    OBSERVER.get().map_or(Detail::None, |observer| observer.detail(method))
}

/// The observer, while it [is tracing](Observer::is_tracing).
#[inline]
pub fn tracer() -> Option<&'static dyn Observer> {
    OBSERVER.get().copied().filter(|observer| observer.is_tracing())
}
