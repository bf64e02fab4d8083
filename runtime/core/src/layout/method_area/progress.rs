//! How far a method has come through the tiers. `execution::tiering` and `promotion` decide by this.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Method;
use super::profile::{Counter, Profile};
use crate::platform::options::options;

/// How many loop iterations count as much as one call.
pub(crate) const ITERATIONS_PER_CALL: u32 = 8;

/// An application that has run before will run again, so it pays to compile what is this much less hot.
pub(crate) const EAGERNESS: i64 = 8;

pub(crate) const USUAL_TICK_MASK: u32 = 31;

/// Says how often the interpreter is to tick in a method. It is set before the first class is loaded.
pub(crate) static TICK_MASK: OnceLock<fn(&Method) -> u32> = OnceLock::new();

/// A method's way through the levels.
#[derive(Default)]
pub(crate) struct Levels {
    pub is_promoted: AtomicBool,
    /// How often it has had counting code since its counts were last cleared.
    pub rounds: Counter,
    pub has_asked_for_entry: AtomicBool,
    pub has_deoptimized: AtomicBool,
    pub is_refused: AtomicBool,
}

/// A method's way through the tiers. Each pair is for the whole method, and for its loops.
#[derive(Default)]
pub(crate) struct Progress {
    pub is_queued: [AtomicBool; 2],
    pub is_refused: AtomicBool,
    /// Whether it has ever had code for on-stack replacement.
    pub has_osr_code: AtomicBool,
    pub invalidations: Counter,
    /// One more than that of the last code that was retired.
    pub generation: [Counter; 2],
    /// The heat at which to look for code again.
    pub next_look: [Counter; 2],
    /// The heat, and the iterations, that do not count towards the next compilation.
    pub spent_heat: Counter,
    pub spent_iterations: Counter,
    /// How often sampling has found the method's code hot and provisional.
    pub specializations: Counter,
    pub promotion: Levels,
    /// Whether the profile holds counts from an earlier run.
    has_earlier_counts: AtomicBool,
    /// Whether the method has been sent back to be profiled again.
    is_renewed: AtomicBool,
    /// The heat at which the profile was last emptied.
    forgotten_heat: Counter,
}

impl Profile {
    pub fn heat(&self) -> u32 {
        self.invocations.get().wrapping_add(self.iterations.get() / ITERATIONS_PER_CALL)
    }

    /// Whether the method is compiled for this run alone.
    pub fn is_specialized(&self) -> bool {
        self.tiering.specializations.get() > 0
    }

    pub fn has_earlier_counts(&self) -> bool {
        self.tiering.has_earlier_counts.load(Ordering::Relaxed)
    }

    pub fn note_earlier_counts(&self) {
        self.tiering.has_earlier_counts.store(true, Ordering::Relaxed);
    }

    pub fn is_renewed(&self) -> bool {
        self.tiering.is_renewed.load(Ordering::Relaxed)
    }

    /// Whether this run alone has seen enough of the method to compile it.
    pub fn is_mature(&self) -> bool {
        let heat = self.heat().wrapping_sub(self.tiering.forgotten_heat.get());
        i64::from(heat) >= i64::from(options().compile_threshold) / EAGERNESS
    }

    /// Forgets what earlier runs have added, and gives the method no new code until it has got hot all over again.
    pub(crate) fn renew(&self) {
        let progress = &self.tiering;
        let is_first_time = !progress.is_renewed.swap(true, Ordering::Relaxed);
        if is_first_time && progress.has_earlier_counts.swap(false, Ordering::Relaxed) {
            self.forget_sites();
            progress.forgotten_heat.set(self.heat());
        }
        for next_look in &progress.next_look {
            next_look.set(self.heat().saturating_add(options().compile_threshold));
        }
    }

    /// Puts off the next compilation until `share` of the threshold has been reached again.
    pub(crate) fn cool(&self, share: f32) {
        let credit = (options().compile_threshold as f32 * (1.0 - share)) as i32;
        self.tiering.spent_heat.set(self.heat().wrapping_sub(credit as u32));
        let credit = credit.saturating_mul(ITERATIONS_PER_CALL as i32);
        self.tiering.spent_iterations.set(self.iterations.get().wrapping_sub(credit as u32));
    }
}
