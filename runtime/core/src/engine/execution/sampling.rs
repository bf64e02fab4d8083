//! Finds the provisional code in which a run spends its time, and has it replaced by code for this run alone.
//!
//! Code is *provisional* if it rests on an earlier run's profile, which may not fit this run's input, or if it loads
//! constants that it could have folded, so that they stay off the disk (see [`Fit`]). Such code never deoptimises just
//! for being slow, so something else has to notice it:
//!
//! 1. A timer asks each running thread for a sample, which the thread takes at its next poll.
//! 2. Once some code has had enough samples to pay for a compilation, its method is *specialised*. From then on the
//!    compiler folds every constant in it, prefers this run's profiles, and saves nothing.
//! 3. If the code rests on earlier profiles, it is withdrawn, with that of the methods that it inlines. The interpreter
//!    profiles them as in a run without a cache, and then the saved code is installed again.
//! 4. The next sample in the method's provisional code asks for the compilation, and that code runs until it is done.
//!    It also stands in whenever the specialised code has deoptimised.
//! 5. A frame that is stuck in a loop of replaced code exits at a poll, and enters the new code from the interpreter.
//!
//! Specialised code may inline further methods that have only an earlier run's profile. It is then provisional too, and
//! the steps repeat. That ends, because each method is profiled again at most once.
//!
//! The samples of all other code go to [`promotion`].

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use hashbrown::HashSet;

use super::compile_log::log;
use super::{compile_queue, promotion, schedule};
use crate::engine::execution::installed_code;
use crate::engine::vm::vm;
use crate::layout::method_area::code_cache::{CompiledMethod, Fit};
use crate::platform::{clock, os_thread};
use crate::thread::safepoint;
use crate::{MethodBody, Thread};

/// The least that the C library accepts on AArch64.
const STACK_SIZE: usize = 128 << 10;
/// The time between samples is this share of the run's age, within these limits.
const SAMPLES_PER_AGE: u32 = 2000;
const SHORTEST_PERIOD: Duration = Duration::from_millis(1);
const LONGEST_PERIOD: Duration = Duration::from_millis(100);
/// With very many threads, the period is at least this many times what asking them takes.
const RESTRAINT: u32 = 100;

/// Code is worth replacing after this many samples, and one more for so many of its bytes.
const LEAST_SAMPLES: u32 = 4;
const BYTES_PER_SAMPLE: usize = 256;

/// Starts the timer, unless it is running or compilation has to repeat itself.
pub(super) fn start() {
    static HAS_STARTED: AtomicBool = AtomicBool::new(false);
    if vm().options.batch || schedule::current().is_some() || HAS_STARTED.swap(true, Relaxed) {
        return;
    }
    let timer = os_thread::spawn([STACK_SIZE], keep_time);
    HAS_STARTED.store(timer.is_ok(), Relaxed);
}

fn keep_time() {
    os_thread::set_name("sampler");
    let mut cost = Duration::ZERO;
    loop {
        std::thread::sleep(
            (clock::elapsed() / SAMPLES_PER_AGE).max(cost * RESTRAINT).clamp(SHORTEST_PERIOD, LONGEST_PERIOD),
        );
        let start = Instant::now();
        safepoint::request_samples();
        cost = start.elapsed();
    }
}

/// Counts a sample for code that a frame of the thread is in.
pub(super) fn count(thread: &mut Thread, code: &CompiledMethod) {
    if code.fit == Fit::Final {
        return promotion::count(thread, code);
    }
    let rounds = code.body.profile().tiering.specializations.get();
    let samples = code.samples.bump();
    let price = LEAST_SAMPLES + (code.code.range().len() / BYTES_PER_SAMPLE) as u32;
    // What only stands in for specialised code has been paid for.
    let is_standing_in = rounds > 0 && !code.is_specialized;
    let is_stuck = code.osr_pc.is_some() || samples >= price;
    let is_due =
        if installed_code::is_live(code) { is_standing_in || samples >= price * rounds.max(1) } else { is_stuck };
    if is_due {
        code.samples.set(0);
        replace(thread, code);
    }
}

/// Takes the next step for provisional code that is hot.
pub(super) fn replace(thread: &mut Thread, code: &CompiledMethod) {
    if code.fit == Fit::Final {
        if schedule::current().is_some_and(|schedule| schedule.promotes(code.method)) {
            promotion::advance(thread, code);
        }
        return;
    }
    if !installed_code::is_live(code) {
        return code.evict_frames();
    }
    let specializations = &code.body.profile().tiering.specializations;
    if specializations.get() > 0 && !code.is_specialized {
        return compile_queue::request(thread, code.body, code.osr_pc);
    }
    specializations.bump();
    if code.fit == Fit::LoadsConstants {
        log(code.method, code.osr_pc, "specialised: it is hot, and loads constants");
        return compile_queue::request(thread, code.body, code.osr_pc);
    }
    log(code.method, code.osr_pc, "specialised: it is hot, and rests on an earlier run's profile");
    let inlined = code.scopes.iter().map(|scope| scope.body);
    let mut bodies: HashSet<&'static MethodBody> = inlined.filter(|body| !body.profile().is_renewed()).collect();
    bodies.insert(code.body);
    installed_code::withdraw(|other| other.fit == Fit::EarlierProfile && bodies.contains(other.body));
    for body in bodies {
        body.profile().renew();
    }
}
