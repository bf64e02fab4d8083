//! Decides which code a long run compiles a second time, with more effort and a better profile.
//!
//! ```text
//!           hot, and the compiler is idle            it has run for a while
//! First ───────────────────────────────> Counting ───────────────────────────> Second
//!   ^                                     ^  │ inlining has exposed more to count  │
//!   │                                     ├──┘                                     │
//!   │                                     └── the run is much older, and it is hot ┤
//!   └────────────────────────────── it has deoptimised ────────────────────────────┘
//! ```
//!
//! The [samples](super::sampling) drive each step, and the old code runs until the new is ready. Counting code fills
//! the method's [`ContextProfile`]. The compiler skips that step when it has all the counts that it wants.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::compile_queue;
use super::tiering::FEW_CALLS;
use crate::engine::execution::installed_code;
use crate::engine::vm::vm;
use crate::layout::method_area::code_cache::{CompiledMethod, Level};
use crate::layout::method_area::context_profile::ContextProfile;
use crate::platform::clock;
use crate::thread::parallelism;
use crate::{MethodBody, Thread};

/// The name under which `-XX:DisablePasses` turns this off.
pub const PASS: &str = "second-level";

/// Code is hot after this many samples, and one more for so many of its bytes.
const LEAST_SAMPLES: u32 = 6;
const BYTES_PER_SAMPLE: usize = 4096;
/// A young run may be about to end, so it needs one more sample for so much of `-XX:SecondLevelDelay` that is left.
const YOUTH_PER_SAMPLE: Duration = Duration::from_millis(6);
/// Counting code is slow, so it gets one sample for so much of the run's age, within limits. Code that is seldom
/// sampled needs only the least, once it has had time to see the program's short phases.
const AGE_PER_COUNTING_SAMPLE: Duration = Duration::from_millis(50);
const MOST_COUNTING_SAMPLES: u32 = 40;
const LEAST_COUNTING_SAMPLES: u32 = 3;
const COUNTING_TIME: Duration = Duration::from_millis(300);
const COUNTING_ROUNDS: u32 = 3;
/// Hot code is counted again once the run is so many times older, since it may be in another phase.
const AGEING: u32 = 16;
/// The most of the run's age that the compiler spends on all this, where it has a core to itself and where it has not.
const IDLE_SHARE: f32 = 0.5;
const BUSY_SHARE: f32 = 0.05;

static COMPILING_NANOSECONDS: AtomicU64 = AtomicU64::new(0);

/// What the second level may do with a method.
#[derive(Clone, Copy)]
pub struct Promotion {
    pub may_count: bool,
    /// Whether it may leave out a path that only the context's counts have never seen.
    pub may_prune: bool,
}

/// `None` if the method's next code is of the first level.
pub fn of(body: &MethodBody) -> Option<Promotion> {
    let progress = &body.profile().tiering.promotion;
    progress.is_promoted.load(Relaxed).then(|| Promotion {
        // Without samples, nothing would end the counting.
        may_count: progress.rounds.get() < COUNTING_ROUNDS && !vm().options.batch,
        may_prune: !progress.has_deoptimized.load(Relaxed),
    })
}

pub(super) fn is_enabled() -> bool {
    !vm().options.disabled_passes.iter().any(|pass| pass == PASS)
}

/// For tests: whether every method starts at the second level.
pub(super) fn is_immediate() -> bool {
    vm().options.batch && vm().options.second_level_delay.is_zero() && is_enabled()
}

/// Counts a sample for code that is not provisional.
pub(super) fn count(thread: &mut Thread, code: &CompiledMethod) {
    let (now, samples) = (clock::elapsed(), code.samples.bump());
    let samples_in = |time: Duration, step: Duration| time.div_duration_f32(step) as u32;
    let youth = samples_in(vm().options.second_level_delay.saturating_sub(now), YOUTH_PER_SAMPLE);
    let price = (LEAST_SAMPLES + (code.code.range().len() / BYTES_PER_SAMPLE) as u32).saturating_add(youth);
    let is_hot = samples >= price.saturating_mul(1 + code.body.profile().invalidations() / 4);
    if is_hot && code.osr_pc.is_some() && is_enabled() && wants_entry(code.body) {
        code.samples.set(0);
        return compile_queue::request(thread, code.body, None);
    }
    let is_due = match code.level {
        // A frame that is stuck in replaced code.
        _ if !installed_code::is_live(code) => code.osr_pc.is_some() || samples >= price,
        // A nest that is shared spends its time in its own loops, which counting would keep from vectors and cores.
        Level::First => is_hot && code.shared_loops.is_none() && has_time_to_spare(now),
        Level::Counting => {
            let is_old = now >= code.born + COUNTING_TIME;
            let wanted = if is_old { 0 } else { samples_in(now, AGE_PER_COUNTING_SAMPLE) };
            samples >= wanted.clamp(LEAST_COUNTING_SAMPLES, MOST_COUNTING_SAMPLES)
        }
        Level::Second => is_hot && now >= code.born * AGEING && has_time_to_spare(now),
    };
    if is_due && is_enabled() {
        code.samples.set(0);
        advance(thread, code);
    }
}

/// Code for a loop cannot remove the objects and locks from before that loop, and keeps its method from getting hot. So a
/// method that is called again and again gets one request for code of its own.
fn wants_entry(body: &MethodBody) -> bool {
    let profile = body.profile();
    profile.invocations.get() > FEW_CALLS
        && !body.method().is_compiled()
        && !profile.tiering.is_refused.load(Relaxed)
        && !profile.tiering.promotion.has_asked_for_entry.swap(true, Relaxed)
}

fn has_time_to_spare(now: Duration) -> bool {
    let has_idle_core = vm().options.processors > 1 && !parallelism::is_parallel();
    let allowance = now.mul_f32(if has_idle_core { IDLE_SHARE } else { BUSY_SHARE });
    Duration::from_nanos(COMPILING_NANOSECONDS.load(Relaxed)) <= allowance && compile_queue::is_idle()
}

/// Takes the next step for hot code.
pub(super) fn advance(thread: &mut Thread, code: &CompiledMethod) {
    if !installed_code::is_live(code) {
        return code.evict_frames();
    }
    let progress = &code.body.profile().tiering.promotion;
    // Counting code is slow, so it is replaced even if only the first level is left.
    let is_final = progress.is_refused.load(Relaxed) && code.level != Level::Counting;
    if is_final || compile_queue::is_queued(code.body, code.osr_pc) {
        return;
    }
    match code.level {
        Level::First => promote(code.body),
        Level::Counting => _ = progress.rounds.bump(),
        Level::Second => {
            ContextProfile(code.method).clear();
            progress.rounds.set(0);
        }
    }
    compile_queue::request(thread, code.body, code.osr_pc);
}

/// Makes the method's next code be of the second level. That is for this run alone.
pub(super) fn promote(body: &MethodBody) {
    let tiering = &body.profile().tiering;
    tiering.specializations.set(tiering.specializations.get().max(1));
    tiering.promotion.is_promoted.store(!tiering.promotion.is_refused.load(Relaxed), Relaxed);
}

pub(super) fn note_compilation(time: Duration) {
    COMPILING_NANOSECONDS.fetch_add(time.as_nanos() as u64, Relaxed);
}

/// The method is interpreted now, so its next code should come quickly.
pub(super) fn on_retired(code: &CompiledMethod) {
    let progress = &code.body.profile().tiering.promotion;
    progress.is_promoted.store(false, Relaxed);
    progress.has_deoptimized.fetch_or(code.level == Level::Second, Relaxed);
}

/// Keeps the method at the first level for good.
pub(super) fn refuse(body: &MethodBody) {
    let progress = &body.profile().tiering.promotion;
    progress.is_refused.store(true, Relaxed);
    progress.is_promoted.store(false, Relaxed);
}
