//! Decides when a method is hot, and moves a running frame from the interpreter into compiled code.
//!
//! The interpreter counts each method's calls and loop iterations, and calls [`tick`] at intervals. A method's *heat* is its
//! calls, plus one for every `ITERATIONS_PER_CALL` iterations. A tick comes at one of two kinds of *entry*:
//!
//! - At the method's start. If the method has code by the end of the tick, this call already runs in it.
//! - At a loop's header. If there is code for that loop, it reads the frame's slots, takes over its monitor, and runs the rest
//!   of the method. That is on-stack replacement (OSR).
//!
//! In both cases the interpreted frame becomes invisible to stack walks, and the tick returns the method's result.
//!
//! # When to compile
//!
//! For an entry without code, `seek_code` first looks for code that an earlier run has saved, and installs that if it is
//! valid. Otherwise it queues a compilation (see `compile_queue`) once the entry has reached its threshold. The interpreter
//! goes on meanwhile.
//!
//! A method's threshold is a heat of `compile_threshold`, 2,000 by default. A loop's is as many iterations as make that heat,
//! or four times as many if the method is called often, since its next call will start in the method's own code. What the
//! cache says then scales the threshold. The first row that fits applies:
//!
//! | The cache | Threshold |
//! |---|---|
//! | Knows nothing of the application | As it is |
//! | Knows it, and the run is younger than `SHORT_RUN` (unless `-Xbatch`) | Times `RELUCTANCE` |
//! | Has code that is not valid yet | Times `PATIENCE` |
//! | Has no code for a method's start, and no speculation of the method has failed | Divided by `EAGERNESS` |
//! | Has no code otherwise | As it is |
//!
//! # After code is retired
//!
//! The counters keep running. `Profile::cool` instead records how much of them is *spent*, and only the rest counts towards
//! the threshold. `on_retired` makes the method earn a tenth of the threshold again after its first code, two tenths after
//! its second, and exponentially more after a dozen. So the profile has time to take in what has changed, and a method that keeps
//! deoptimising takes less and less of the compiler's time.
//!
//! The state here is read and written with `Relaxed`, and counts may be lost. A race changes only when a method is compiled.
//! Code is published by the code cache. `sampling` and `promotion` decide when code that works is replaced by better code.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::{compile_log, compile_queue, promotion, schedule, watchers};
use crate::engine::execution::installed_code;
use crate::engine::observer;
use crate::engine::vm::{Absence, vm};
use crate::layout::method_area::address_of;
use crate::layout::method_area::code_cache::CompiledMethod;
use crate::layout::method_area::profile::{Counter, Profile, Receivers};
use crate::layout::method_area::progress::{EAGERNESS, ITERATIONS_PER_CALL, USUAL_TICK_MASK};
use crate::platform::arch::Registers;
use crate::platform::saved::is_building;
use crate::thread::{FrameKind, Request, parallelism};
use crate::{Method, MethodBody, Mode, Slot, Thread};

/// A method with a hot loop that has had more calls than this is expected to get further ones.
pub(super) const FEW_CALLS: u32 = 2;

/// How many times the threshold a method waits for its saved code to become valid.
const PATIENCE: i64 = 2;
/// Until a run of an application that has run before is this old, a method must instead be this much hotter. The run may be about to end, and a
/// compilation that it abandons has only cost it memory.
const SHORT_RUN: Duration = Duration::from_millis(25);
const RELUCTANCE: i64 = 16;

/// The most times the threshold that a method waits after its code has been retired.
const MAX_COOLING: f32 = 500.0;

static HAS_BOOTED: AtomicBool = AtomicBool::new(false);

/// Ticks come every 32 calls, and more often when the threshold is low. The interpreter polls at each.
pub(crate) fn tick_mask(method: &Method) -> u32 {
    if schedule::current().is_some_and(|schedule| schedule.watches(method)) { 0 } else { general_tick_mask() }
}

fn general_tick_mask() -> u32 {
    match vm().options.mode {
        _ if observer::tracer().is_some() => 0,
        Mode::Compiled => 0,
        _ => USUAL_TICK_MASK.min((vm().options.compile_threshold / 8).next_power_of_two() - 1),
    }
}

/// Whether every method ticks as the profiles in a snapshot do.
pub(crate) fn ticks_as_usual() -> bool {
    schedule::current().is_none() && general_tick_mask() == USUAL_TICK_MASK
}

pub(crate) fn choose_ticks(method: &Method) {
    for profile in method.existing_profiles() {
        profile.tick_mask.set(tick_mask(method));
    }
}

/// Lets `-Xcomp` take effect. Until now, methods have been compiled only when hot.
pub fn finish_booting() {
    HAS_BOOTED.store(true, Ordering::Relaxed);
}

pub(crate) fn compiles_everything() -> bool {
    vm().options.mode == Mode::Compiled && HAS_BOOTED.load(Ordering::Relaxed)
}

pub(crate) fn on_failed_speculation(body: &MethodBody) {
    body.profile().tiering.invalidations.bump();
}

pub(crate) fn on_retired(code: &CompiledMethod, why: &str) {
    promotion::on_retired(code);
    let profile = code.body.profile();
    // The profile needs a little while to take in what has changed, and longer each time.
    let generation = if code.is_specialized { profile.invalidations() } else { code.generation } as f32;
    profile.cool((0.1 * (generation + 1.0) * 1.1f32.powf(generation - 12.0).max(1.0)).min(MAX_COOLING));
    let entry = usize::from(code.osr_pc.is_some());
    if code.is_specialized {
        // The saved code is still good, and stands in once the interpreter has seen the change.
        let pause = vm().options.compile_threshold / 10;
        profile.tiering.next_look[entry].set(profile.heat().saturating_add(pause));
    } else {
        profile.tiering.generation[entry].set(code.generation + 1);
        profile.tiering.next_look[entry].set(0);
    }
    compile_log::log(code.method, code.osr_pc, format_args!("retired: {why}"));
}

/// What the interpreter calls when a counter says so. It polls, and may ask for a compilation.
///
/// The thread's top frame is interpreting `body`: at its very start, before a synchronized method has locked, or with
/// every slot in place at the loop header `osr_pc`. If compiled code has taken the frame over and run it to its end,
/// unlocking included, this returns its raw result; the interpreter then pops the frame without looking for a handler.
pub fn tick(thread: &mut Thread, body: &'static MethodBody, osr_pc: Option<u16>) -> Option<Slot> {
    thread.poll();
    thread.take_request(Request::Sample);
    let frame = thread.carrier().top_frame();
    let (method, options) = (frame.method(), &vm().options);
    let (profile, progress) = (body.profile(), &body.profile().tiering);
    if is_building() {
        if osr_pc.is_none() {
            watchers::tell(frame);
        }
        return None;
    }
    if options.mode == Mode::Interpreted || progress.is_refused.load(Ordering::Relaxed) || thread.uses_reserves() {
        return None;
    }
    if observer::tracer().is_some() {
        return None;
    }
    parallelism::note_running(thread);
    let Some(pc) = osr_pc else {
        if !method.is_compiled() {
            seek_code(thread, body, None);
        }
        if !method.is_compiled() {
            return None;
        }
        frame.kind.set(FrameKind::Invisible);
        // SAFETY: at its start, a frame's locals are its arguments.
        return Some(unsafe { super::invoke_compiled(thread, method, frame.slots) });
    };
    // A frame that deoptimises goes on beneath its compiled self, and the code for a loop does not check the stack.
    if !thread.has_native_headroom() {
        return None;
    }
    let find_entry =
        || if progress.has_osr_code.load(Ordering::Relaxed) { installed_code::osr_entry(body, pc) } else { None };
    let mut entry = find_entry();
    if entry.is_none() {
        if !method.is_compiled() && profile.invocations.get() > FEW_CALLS && schedule::current().is_none() {
            seek_code(thread, body, None);
        }
        seek_code(thread, body, osr_pc);
        entry = find_entry();
    }
    let entry = entry?;
    let mut registers = Registers::default();
    let arguments =
        [Slot(address_of(method).into()), Slot(frame.slots as u64), Slot::from_reference(frame.monitor.take(thread))];
    registers.integers[..arguments.len()].copy_from_slice(&arguments.map(|slot| slot.0));
    frame.kind.set(FrameKind::Invisible);
    // SAFETY: the code was compiled for this body and pc, and reads the slots before its first safepoint.
    Some(Slot(unsafe { registers.call(thread.address(), entry, &[], method.result) }))
}

/// How near an entry is to being compiled, in what counts for it: heat for a method, and iterations for a loop.
struct Warmth {
    count: i64,
    threshold: i64,
    per_heat: i64,
}

impl Warmth {
    fn of(profile: &Profile, is_loop: bool) -> Warmth {
        let (progress, usual) = (&profile.tiering, i64::from(vm().options.compile_threshold));
        let since = |total: u32, spent: &Counter| i64::from(total.wrapping_sub(spent.get()) as i32);
        if !is_loop {
            return Warmth { count: since(profile.heat(), &progress.spent_heat), threshold: usual, per_heat: 1 };
        }
        // A method that is called often soon starts again in its own code, and needs none for its loop.
        let (weight, per_heat) =
            (if profile.invocations.get() > FEW_CALLS { 4 } else { 1 }, i64::from(ITERATIONS_PER_CALL));
        let count = since(profile.iterations.get(), &progress.spent_iterations);
        Warmth { count, threshold: usual * per_heat * weight, per_heat }
    }
}

/// Installs saved code for an entry, or asks for a compilation if it is time for one.
fn seek_code(thread: &mut Thread, body: &'static MethodBody, osr_pc: Option<u16>) {
    let (method, profile, is_loop) = (body.method(), body.profile(), osr_pc.is_some());
    let (progress, heat) = (&profile.tiering, profile.heat());
    if compile_queue::is_queued(body, osr_pc) {
        return;
    }
    if let Some(schedule) = schedule::current() {
        if !is_loop {
            schedule.at_call(thread, method);
        }
        if schedule.compiles(method, osr_pc) && compile_queue::recall(thread, body, osr_pc).is_some() {
            if schedule.promotes(method) {
                promotion::promote(body);
            }
            compile_queue::request(thread, body, osr_pc);
        }
        return;
    }
    let next_look = &progress.next_look[usize::from(is_loop)];
    let is_forced = compiles_everything() && !is_loop && progress.invalidations.get() < 3;
    if heat < next_look.get() && !is_forced {
        return;
    }
    profile.all_receivers().iter().for_each(Receivers::make_room);
    let Warmth { count, threshold, per_heat } = Warmth::of(profile, is_loop);
    let threshold = match compile_queue::recall(thread, body, osr_pc) {
        None => return,
        Some(Absence::FirstRun) => threshold,
        Some(_) if !vm().options.batch && crate::platform::clock::elapsed() < SHORT_RUN => threshold * RELUCTANCE,
        Some(Absence::NotYet) => threshold * PATIENCE,
        Some(Absence::NeverCompiled) if !is_loop && progress.invalidations.get() == 0 => threshold / EAGERNESS,
        Some(Absence::NeverCompiled) => threshold,
    };
    // Each look at the cache puts the next one further off, though not beyond when the method gets hot.
    next_look.set(heat.saturating_add(((threshold - count) / per_heat).clamp(0, i64::from(heat / 4)) as u32));
    if count >= threshold || is_forced {
        if promotion::is_immediate() {
            promotion::promote(body);
        }
        compile_queue::request(thread, body, osr_pc);
    }
}
