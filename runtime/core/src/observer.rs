//! The one interface through which a tool watches the VM.
//!
//! An ordinary run has no observer. Events arise only on slow paths, and code that is translated or compiled without
//! an observer has no trace of one.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;
use std::time::Duration;

use crate::heap::Contents;
use crate::method_area::code_cache::CompiledMethod;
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
    Halting(&'a Thread, i32),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    None,
    /// The decisions and positions. Each guard also names its own instruction when it fails.
    Decisions,
    /// The graph and the machine code too.
    Listings,
}

/// What the compiler has noted about one compilation. Scopes are indices into [`CompiledMethod::scopes`].
#[derive(Default)]
pub struct Notes {
    pub decisions: Vec<Decision>,
    pub vectorizations: Vec<Vectorization>,
    /// The scopes that ranges of the machine code come from, in order. There are gaps.
    pub positions: Vec<(Range<u32>, u32)>,
    pub graph: Option<String>,
    pub machine_code: Option<String>,
}

/// What the compiler did with a call.
#[derive(Clone, Copy)]
pub struct Decision {
    /// The call's position.
    pub scope: u32,
    pub callee: &'static Method,
    /// Why it was not inlined.
    pub refusal: Option<&'static str>,
}

/// What the compiler did with a loop.
pub struct Vectorization {
    /// The position of the loop's start.
    pub scope: u32,
    /// The loops around it, outermost first, as indices into [`Notes::vectorizations`].
    pub around: Vec<usize>,
    /// How many iterations it is expected to make for each run of the method.
    pub frequency: f32,
    /// The positions of all that it does, in inner loops too.
    pub body: BTreeSet<u32>,
    /// How many of its iterations run side by side, or why none do.
    pub outcome: Result<usize, Obstacle>,
    /// How many of its iterations share one pass of the loop inside it.
    pub jam: usize,
    /// Whether it may be shared among cores, or why not. `None` if that has not been considered.
    pub sharing: Option<Result<(), Obstacle>>,
}

/// Why a loop is not vectorised, or is not shared among cores.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Obstacle {
    /// It follows "because".
    pub reason: &'static str,
    /// What the program's author could change. It may be empty.
    pub advice: &'static str,
}

static OBSERVER: OnceLock<&'static dyn Observer> = OnceLock::new();

/// Gives the process its one observer, before the first class is loaded.
pub fn install(observer: &'static dyn Observer) {
    assert!(OBSERVER.set(observer).is_ok(), "the process already has an observer");
}

#[inline]
pub fn notify(event: Event) {
    OBSERVER.get().inspect(|observer| observer.observe(event));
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
