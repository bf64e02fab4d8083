//! The choices that no program can observe, gathered so that a test can make them: what is compiled when, what the
//! compiler is told about the profile, and where the VM deoptimises and collects.
//!
//! An ordinary run has no schedule. The VM asks for one only on its slow paths, and code that is compiled without one
//! has no trace of it.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;

use crate::layout::method_area::profile::Events;
use crate::{Carrier, Class, Method, Thread};

/// Something that the VM has done.
#[derive(Clone, Copy)]
pub enum Event {
    /// The compiler starts on a method, or on the entry at one of its loops.
    Compiling(&'static Method, Option<u16>),
    /// Saved code has been installed for the method.
    Reused(&'static Method),
    /// The compiler has read the instruction at this pc.
    Parsed(&'static Method, u16),
    /// The pass of this name has changed the graph.
    Optimized(&'static str),
    Deoptimized,
    /// Several threads have run a batch of a loop's iterations.
    Shared {
        is_undone: bool,
    },
}

/// A part of the profile on its way to the compiler.
pub enum Hint<'a> {
    Invalidations(&'a mut u32),
    IsParallel(&'a mut bool),
    /// About how many cycles a loop may run between polls. It may only be lowered.
    MaxWork(&'a mut u32),
    /// The most bytes that a vector may have. It may only be lowered.
    VectorBytes(&'a mut usize),
    /// Whether a loop is vectorised even where that does not pay.
    VectorizesEagerly(&'a mut bool),
    /// Whether a loop is shared among threads even where that does not pay.
    SharesEagerly(&'a mut bool),
    /// Each of these is about the instruction at a pc.
    Counts(u16, &'a mut [u32]),
    Events(u16, &'a mut Events),
    /// The classes that were seen, and the count of all others.
    Types(u16, &'a mut Vec<(&'static Class, u32)>, &'a mut u32),
}

/// The places at which compiled code can count down a word. Where the word reaches zero, the code takes its slow way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Countdown {
    /// Wherever the code could deoptimise.
    Exit,
    Poll,
}

pub trait Schedule: Sync {
    /// Whether [`Self::compiles`] is to be asked at each of the method's calls, and at every eighth iteration.
    fn watches(&self, method: &Method) -> bool;
    /// Whether to compile the method now, or its entry at a loop. The thread waits for the code.
    fn compiles(&self, method: &'static Method, osr_pc: Option<u16>) -> bool;
    /// Whether the method's code is of the second level from the start, and takes its next step when it is replaced.
    fn promotes(&self, method: &'static Method) -> bool;
    /// Whether code is saved, and saved code is used. It takes a cache as well.
    fn reuses_code(&self) -> bool;
    fn disabled_passes(&self) -> Vec<String>;
    /// `None` leaves it to the compiler, which also keeps its limits on the graph's size.
    fn inlines(&self, callee: &'static Method) -> Option<bool>;
    fn distort(&self, method: &'static Method, hint: Hint);
    /// The word that the code which is being compiled counts down, if any.
    fn countdown(&self, at: Countdown) -> Option<&'static AtomicU32>;

    /// Compiled code has stopped at a poll. This may collect. Returns whether to replace the code, if it is provisional
    /// or [promoted](Self::promotes).
    fn at_poll(&self, thread: &mut Thread) -> bool;
    /// An allocation has found no room in the thread's buffer. This may collect. Returns whether to withhold a new
    /// buffer, so that the next allocation comes here too.
    fn at_allocation(&self, thread: &mut Thread) -> bool;
    /// The interpreter has entered a method that is watched. This may collect.
    fn at_call(&self, thread: &mut Thread, method: &'static Method);
    /// Whether a frame of the method's compiled code goes on in the interpreter after another thread has stopped it.
    fn exits_when_stopped(&self, method: &Method) -> bool;
    /// Whether a thread may try to be the sole one again at once.
    fn favours_sole_thread(&self) -> bool;
    /// `late` has been asked to stop, and has not done so for a few milliseconds. `looks` is how often this has been
    /// called for the same request.
    fn at_late_thread(&self, late: &Carrier, looks: u32);
    /// A thread that [reports its safepoints](Carrier::report_safepoints) polls, leaves the VM or stops others. It may be in
    /// the middle of parking, so this must take no lock.
    fn at_safepoint(&self, thread: &Carrier);
    /// That thread goes on inside the VM. Not every way back is reported.
    fn after_safepoint(&self);
    fn note(&self, event: Event);
}

static SCHEDULE: OnceLock<&'static dyn Schedule> = OnceLock::new();

/// Gives the process its one schedule, before the VM is created.
pub fn install(schedule: &'static dyn Schedule) {
    assert!(SCHEDULE.set(schedule).is_ok(), "the process already has a schedule");
}

#[inline]
pub fn current() -> Option<&'static dyn Schedule> {
    SCHEDULE.get().copied()
}

#[inline]
pub fn note(event: Event) {
    current().inspect(|schedule| schedule.note(event));
}

#[inline]
pub fn distort(method: &'static Method, hint: Hint) {
    current().inspect(|schedule| schedule.distort(method, hint));
}
