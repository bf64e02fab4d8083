//! Answers the VM's questions from a [`Schedule`], inside a worker, and counts what the VM does.
//!
//! A choice depends on the schedule and on names, never on addresses or on earlier runs. So in a worker for generated
//! programs the class library stays interpreted, and the compiler is not shown the profile that it has gathered.
//!
//! Choices are made in two ways:
//!
//! - A question about a method, such as whether to inline it, is answered from a hash of the schedule's seed, the
//!   method's name and the question. No random state is consumed, so when narrowing turns one thing off, the other
//!   hashes stay.
//! - Something that happens now and then, a forced deoptimisation or a collection, has a `Trigger`. Compiled code
//!   counts it down at each exit or poll, and the conductor at each of that code's allocations. At zero it fires, and
//!   is armed again with a count whose mean grows each time. So the start of a run is disturbed often, and a long run
//!   still ends.
//!
//! The harness's Java code asks for services by calling methods that the conductor watches: see `at_call`.

use std::fs::File;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use brolga_runtime::execution::promotion;
use brolga_runtime::execution::schedule::{self as hooks, Countdown, Event, Hint};
use brolga_runtime::method_area::profile::Events;
use brolga_runtime::thread::safepoint::stop_the_world;
use brolga_runtime::vm::vm;
use brolga_runtime::{Carrier, Method, Object, Reference, Thread, heap};
use parking_lot::{Mutex, RwLock};

use super::cores::Cores;
use super::footprint;
use super::harness::{DRIVER, GAME, MAKER, TEAM, YIELDER};
use super::protocol::{self, Report, Tally};
use super::schedule::{STABLE_HASH, Schedule};
use super::stall::{self, Stall};
use super::trial::FORBIDDEN;

/// Limits on one run of a generated program, which keep it to milliseconds.
const MAX_COMPILATIONS: u64 = 12;
const MAX_COLLECTIONS: u64 = 16;
/// The same for a run with a team.
const MAX_TEAM_COLLECTIONS: u64 = 40;
/// Each member of a team takes its own paths through a game, and the race takes others, so its code is retired often.
const GAME_RECOMPILATIONS: u32 = 3;
/// The method of a game that is to run until another thread stops it.
const SPIN: &str = "spin";
/// The method of a game that is there to be called from a loop, and so is never inlined.
const TOUCH: &str = "touch";
/// The methods that a generated program or a game is about.
const NEVER_SKIPPED: [&str; 5] = ["run", SPIN, TOUCH, "work", "descend"];
/// How many stops come in one burst.
const STOPS: u32 = 24;

/// A countdown that fires again and again, after more and more events.
#[derive(Default)]
struct Trigger {
    left: AtomicU32,
    period: AtomicU32,
}

impl Trigger {
    /// Starts a count of about `period` events, and makes the next period longer by one and `growth` percent.
    fn arm(&self, seed: u64, period: u32, growth: u32) {
        let gap = STABLE_HASH.hash_one((seed, period)) % (2 * u64::from(period) + 1);
        self.left.store(1 + gap as u32, Relaxed);
        self.period.store((period + 1 + (u64::from(period) * u64::from(growth) / 100) as u32).min(1 << 29), Relaxed);
    }

    /// Threads that race may count it past zero.
    fn has_expired(&self) -> bool {
        self.left.load(Relaxed) as i32 <= 0
    }
}

pub struct Conductor {
    /// Whether the program is the user's, which has the process to itself, the class library included.
    is_own_program: bool,
    reports: File,
    schedule: RwLock<Schedule>,
    tally: Mutex<Tally>,
    exits: &'static Trigger,
    polls: &'static Trigger,
    allocations: Trigger,
    /// How many batches the members of a team have started.
    batches: AtomicU32,
    cores: Cores,
    stall: Mutex<Stall>,
    /// What is forbidden, and only the conductor can see.
    has_touched_too_much: AtomicBool,
    has_run_while_stopped: AtomicBool,
}

/// The part of a class's name that is the same in every run.
fn stable_name(method: &Method) -> &[u8] {
    let name = method.class().name.0;
    let end = name.windows(2).position(|pair| pair == b"$$" || pair == b"+0");
    &name[..end.filter(|_| method.class().is_hidden).unwrap_or(name.len())]
}

fn label(method: &Method) -> String {
    format!("{}.{}", String::from_utf8_lossy(stable_name(method)).replace('/', "."), method.name)
}

fn is_of_game(method: &Method) -> bool {
    method.class().name.0.starts_with(GAME.as_bytes())
}

/// The object in a field of the method's class, which the harness has set.
fn static_field<'t>(thread: &'t Thread, method: &Method, name: &str) -> Object<'t> {
    let field = method.class().field_named(name).expect("the harness declares it");
    method.class().mirror(thread).get_reference(field).expect("the harness sets it")
}

impl Schedule {
    fn draw(&self, method: &Method, question: impl Hash) -> u32 {
        STABLE_HASH.hash_one((self.seed, stable_name(method), method.name.0, question)) as u32
    }
}

impl Conductor {
    pub fn install(is_own_program: bool, reports: File) -> &'static Conductor {
        let [exits, polls] = [(); 2].map(|()| &*Box::leak(Box::default()));
        let (schedule, tally, allocations, batches, stall) = Default::default();
        let cores = Cores::of_process();
        let conductor = Box::leak(Box::new(Conductor {
            is_own_program,
            reports,
            schedule,
            tally,
            exits,
            polls,
            allocations,
            batches,
            cores,
            stall,
            has_touched_too_much: AtomicBool::new(false),
            has_run_while_stopped: AtomicBool::new(false),
        }));
        hooks::install(conductor);
        conductor
    }

    pub fn begin(&self, schedule: Schedule) {
        self.exits.arm(schedule.seed, schedule.exit_period, 0);
        self.polls.arm(schedule.seed, 8 * schedule.collection_period, 0);
        self.allocations.arm(schedule.seed, schedule.collection_period, 0);
        self.batches.store(0, Relaxed);
        *self.schedule.write() = schedule;
    }

    pub fn finish(&self, mut transcript: String) {
        if self.has_touched_too_much.swap(false, Relaxed) {
            let megabytes = footprint::LIMIT >> 20;
            transcript += &format!("{FORBIDDEN}a thread touched over {megabytes} MB between two safepoints\n");
        }
        if self.has_run_while_stopped.swap(false, Relaxed) {
            transcript += &format!("{FORBIDDEN}a thread ran while the world was stopped\n");
        }
        let tally = Tally { points: brolga_jit::coverage::take_fired(), ..std::mem::take(&mut *self.tally.lock()) };
        self.report(&Report::Finished { transcript, tally });
    }

    /// If nobody listens, the next read ends the worker.
    pub fn report(&self, report: &Report) {
        let _ = protocol::send(&self.reports, report);
    }

    fn is_subject(&self, method: &Method) -> bool {
        self.is_own_program
            || !method.class().loader.is_boot()
                && [DRIVER, MAKER].iter().all(|&name| method.class().name != name)
                && method.name != "describe"
    }

    /// Returns whether the trigger had expired.
    fn rearm_if_expired(&self, trigger: &Trigger) -> bool {
        if !trigger.has_expired() {
            return false;
        }
        let growth = if self.is_own_program { 3 } else { 20 };
        trigger.arm(self.schedule.read().seed, trigger.period.load(Relaxed), growth);
        true
    }

    fn may_collect(&self) -> bool {
        self.schedule.read().collection_period > 0
            && (self.is_own_program || self.tally.lock().collections < MAX_COLLECTIONS)
    }

    fn collect(&self, thread: &mut Thread) {
        // Three in a row make every object old, and so show a missing card mark.
        let count = if self.tally.lock().collections % 5 == 1 { 3 } else { 1 };
        self.tally.lock().collections += count;
        for _ in 0..count {
            heap::collect_young(thread);
        }
    }

    /// Moves the frozen frames' objects after some of the first yields. Now and then it collects in full, which also frees
    /// the code that is retired, unless they are in it.
    fn while_frozen(&self, thread: &mut Thread) {
        self.tally.lock().yields += 1;
        let yields = self.tally.lock().yields;
        let draw = STABLE_HASH.hash_one((self.schedule.read().seed, yields));
        if draw % (8 + yields) >= 2 || self.tally.lock().collections >= MAX_COLLECTIONS {
            return;
        }
        self.collect(thread);
        if (draw >> 32).is_multiple_of(16) {
            heap::collect(thread);
        }
    }

    fn between_batches(&self, thread: &mut Thread) {
        // A thread must not hold the schedule's lock at a safepoint.
        let Schedule { seed, batch_period, .. } = *self.schedule.read();
        let draw = STABLE_HASH.hash_one((seed, self.batches.fetch_add(1, Relaxed)));
        if draw.checked_rem(batch_period.into()) == Some(0) {
            self.collect_for_team(thread);
        }
        self.offer_to_be_sole(thread);
    }

    fn collect_for_team(&self, thread: &mut Thread) {
        if self.tally.lock().collections < MAX_TEAM_COLLECTIONS {
            self.collect(thread);
        }
    }

    fn offer_to_be_sole(&self, thread: &Thread) {
        if self.schedule.read().favours_sole_thread && !thread.is_sole() {
            thread.try_to_be_sole();
            self.tally.lock().sole_threads += u64::from(thread.is_sole());
        }
    }

    /// Stops the world several times, and watches the members' counters meanwhile. The stops grow from no time to
    /// about a microsecond, so that a request meets each step of another thread's way back from the one before.
    fn stop_others(&self, thread: &mut Thread, team: &Method) {
        for length in 0..STOPS {
            stop_the_world(thread, |world| {
                let beats = static_field(world.thread, team, "beats");
                let before = beats.primitives::<i32>();
                for _ in 0..2 * length {
                    std::hint::spin_loop();
                }
                if beats.primitives::<i32>() != before {
                    self.has_run_while_stopped.store(true, Relaxed);
                }
            });
        }
    }
}

impl hooks::Schedule for Conductor {
    fn watches(&self, method: &Method) -> bool {
        !self.is_own_program && (self.is_subject(method) || [TEAM, YIELDER].iter().any(|&it| method.class().name == it))
    }

    fn compiles(&self, method: &'static Method, osr_pc: Option<u16>) -> bool {
        let (schedule, profile) = (self.schedule.read(), method.profile());
        let (count, mean) = match osr_pc {
            None => (profile.invocations.get(), schedule.calls),
            Some(_) => (profile.iterations.get(), schedule.iterations),
        };
        let invalidations = profile.invalidations();
        let is_game = !self.is_own_program && is_of_game(method);
        mean > 0
            && self.is_subject(method)
            && invalidations <= schedule.recompilations + if is_game { GAME_RECOMPILATIONS } else { 0 }
            && count >= mean / 2 + schedule.draw(method, "threshold") % mean
            && (schedule.draw(method, "skipped") % 100 >= schedule.skipped
                || !self.is_own_program && NEVER_SKIPPED.iter().any(|&name| method.name == name))
            && (invalidations == 0 || schedule.draw(method, count).is_multiple_of(2))
            && schedule.only.as_ref().is_none_or(|only| only.contains(&label(method)))
            && (self.is_own_program || is_game || self.tally.lock().compilations < MAX_COMPILATIONS)
    }

    fn promotes(&self, method: &'static Method) -> bool {
        let schedule = self.schedule.read();
        schedule.promotes
            && !schedule.disabled_passes.iter().any(|pass| pass == promotion::PASS)
            && !schedule.draw(method, "promoted").is_multiple_of(4)
    }

    fn reuses_code(&self) -> bool {
        self.schedule.read().after.is_some()
    }

    fn disabled_passes(&self) -> Vec<String> {
        self.schedule.read().disabled_passes.clone()
    }

    fn inlines(&self, callee: &'static Method) -> Option<bool> {
        // Where it is not an intrinsic it is empty, and only a call keeps a racy wait reading its field.
        if !self.is_own_program && callee.name == "onSpinWait" {
            return Some(false);
        }
        if !self.is_subject(callee) {
            return ["Observer", MAKER, TEAM].iter().any(|&name| callee.class().name == name).then_some(false);
        }
        if self.exits_when_stopped(callee) || !self.is_own_program && callee.name == TOUCH {
            return Some(false);
        }
        let schedule = self.schedule.read();
        schedule.inlined.map(|percentage| schedule.draw(callee, "inlined") % 100 < percentage)
    }

    fn distort(&self, method: &'static Method, hint: Hint) {
        let schedule = self.schedule.read();
        // Random bits from which to make up the profile of a site, if it is one of those that are falsified.
        let noise_at = |pc: u16| {
            Some(schedule.draw(method, pc)).filter(|draw| draw % 100 < schedule.falsified).map(|draw| draw / 100)
        };
        match (hint, self.is_subject(method)) {
            (Hint::Invalidations(count), _) => *count += schedule.caution,
            (Hint::IsParallel(is_parallel), _) => *is_parallel = schedule.draw(method, u16::MAX).is_multiple_of(3),
            // Generated loops are short, so their strips must be too.
            (Hint::MaxWork(work), _) => *work >>= [0, 0, 9, 11, 13][schedule.draw(method, "work") as usize % 5],
            (Hint::VectorBytes(bytes), _) => *bytes = (*bytes).min(32 << (schedule.draw(method, "width") % 2)),
            (Hint::VectorizesEagerly(is_eager), _) => *is_eager = !schedule.draw(method, "eager").is_multiple_of(4),
            (Hint::SharesEagerly(is_eager), _) => *is_eager = schedule.shares_eagerly,
            (Hint::Counts(_, counts), false) => counts.fill(100),
            (Hint::Events(_, events), false) => *events = Events::empty(),
            (Hint::Types(_, classes, others), false) => (*classes, *others) = (Vec::new(), 100),
            (Hint::Counts(pc, counts), true) => {
                let factor = if schedule.is_confident { 20 } else { 1 };
                for (index, count) in counts.iter_mut().enumerate() {
                    let false_count = |noise: u32| [0, 1, 50, 5000][(noise >> (2 * (index % 8))) as usize % 4];
                    *count = noise_at(pc).map_or(count.saturating_mul(factor), false_count);
                }
            }
            (Hint::Events(pc, events), true) => {
                *events = noise_at(pc).map_or(*events, |noise| Events::from_bits_truncate(noise as u8))
            }
            (Hint::Types(pc, classes, others), true) => {
                if let Some(noise) = noise_at(pc) {
                    let first = noise as usize % classes.len().max(1);
                    classes.rotate_left(first);
                    classes.truncate(noise as usize / 2 % 3);
                    *others = noise / 6 % 2;
                }
            }
        }
    }

    fn countdown(&self, at: Countdown) -> Option<&'static AtomicU32> {
        let schedule = self.schedule.read();
        let (period, trigger) = match at {
            Countdown::Exit => (schedule.exit_period, self.exits),
            Countdown::Poll => (schedule.collection_period, self.polls),
        };
        (period > 0).then_some(&trigger.left)
    }

    fn at_poll(&self, thread: &mut Thread) -> bool {
        if !self.may_collect() || !self.rearm_if_expired(self.polls) {
            return false;
        }
        self.collect(thread);
        self.is_own_program || self.tally.lock().compilations < MAX_COMPILATIONS
    }

    fn at_allocation(&self, thread: &mut Thread) -> bool {
        if !self.may_collect() {
            return false;
        }
        let is_compiled_subject = |frame: brolga_runtime::thread::CompiledFrame| self.is_subject(frame.code.method);
        if thread.compiled_frames().next().is_some_and(is_compiled_subject) {
            self.allocations.left.fetch_sub(1, Relaxed);
            if self.rearm_if_expired(&self.allocations) {
                self.collect(thread);
            }
        }
        // A long program would crawl without buffers, so after a while an event is the end of one.
        !self.is_own_program || self.allocations.period.load(Relaxed) < 2000
    }

    fn at_call(&self, thread: &mut Thread, method: &'static Method) {
        if self.is_own_program || method.class().name != TEAM && method.class().name != YIELDER {
            return;
        }
        match method.name.0 {
            b"choosePeriod" if vm().library.version() >= 21 => {
                let period = method.class().field_named("period").expect("the harness declares it");
                method.class().mirror(thread).set(period, self.schedule.read().yield_period);
            }
            b"whileFrozen" => self.while_frozen(thread),
            b"betweenBatches" => self.between_batches(thread),
            b"takeCore" => {
                self.tally.lock().threads += 1;
                thread.outside(|| self.cores.take());
            }
            b"leaveCore" => self.cores.leave(),
            b"collect" => self.collect_for_team(thread),
            b"becomeSole" => self.offer_to_be_sole(thread),
            b"stopOthers" => self.stop_others(thread, method),
            b"evictOperand" => footprint::evict(static_field(thread, method, "operand")),
            b"beginMeasuring" => footprint::begin(thread),
            b"endMeasuring" => {
                let is_over_limit = footprint::end(thread) > footprint::LIMIT;
                self.has_touched_too_much.fetch_or(is_over_limit, Relaxed);
            }
            _ => {}
        }
    }

    fn exits_when_stopped(&self, method: &Method) -> bool {
        !self.is_own_program && is_of_game(method) && method.name == SPIN
    }

    fn favours_sole_thread(&self) -> bool {
        self.schedule.read().favours_sole_thread
    }

    fn at_late_thread(&self, late: &Carrier, looks: u32) {
        // The user's program may ask the VM for something that takes long, such as an array of gigabytes.
        if !self.is_own_program && self.stall.lock().is_too_long(stall::processor_time(late.os_id), looks == 0) {
            self.report(&Report::Stalled);
        }
    }

    fn at_safepoint(&self, thread: &Carrier) {
        footprint::end_stretch(thread);
    }

    fn after_safepoint(&self) {
        footprint::begin_stretch();
    }

    fn note(&self, event: Event) {
        let mut tally = self.tally.lock();
        match event {
            Event::Compiling(method, osr_pc) => {
                tally.compilations += 1;
                tally.loop_entries += u64::from(osr_pc.is_some());
                self.report(&Report::Compiling(label(method)));
            }
            Event::Parsed(method, pc) if self.is_subject(method) => {
                tally.opcodes.extend(method.code().map(|code| code.bytecode[usize::from(pc)]));
            }
            Event::Parsed(..) => {}
            Event::Reused(method) => {
                tally.reuses += 1;
                self.report(&Report::Compiling(label(method)));
            }
            Event::Optimized(pass) => *tally.passes.entry(pass.into()).or_default() += 1,
            Event::Shared { is_undone } => {
                tally.batches += 1;
                tally.undone_batches += u64::from(is_undone);
            }
            Event::Deoptimized => {
                tally.deoptimisations += 1;
                self.rearm_if_expired(self.exits);
            }
        }
    }
}
