//! The observer that keeps what happens, and makes the report when the program ends.
//!
//! Three things feed it: the VM's events, on whichever thread has them; the sampler's pipe; and a thread of its own,
//! which now and then empties that pipe and stops the world to measure the data areas.
//!
//! A sample is only addresses, and an address can come to mean something else. So the pipe is also emptied before
//! classes are unloaded, and before new code is recorded where other code lay. From then on a method is known by its
//! number.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use brolga_jdk::{Action, Launch};
use brolga_runtime::observer::{Detail, Event, Observer};
use brolga_runtime::thread::safepoint::{World, stop_the_world};
use brolga_runtime::vm::vm;
use brolga_runtime::{Method, Thread, heap};
use parking_lot::Mutex;

use super::compilations::Compilations;
use super::layout::Layout;
use super::memory::Memory;
use super::methods::{Loaded, Methods};
use super::profile::Profile;
use super::sampler::{ACTIVITY, Activity, IS_COLLECTING, Sampler};
use super::{Chosen, Options, Report, findings, text};
use crate::classes::{is_jdk_class, java_name, loaded_classes};
use crate::clock;
use crate::disassembly::Disassembly;
use crate::pattern::{names_type, suggest};
use crate::report::{self, Output};
use crate::sources::Sources;

/// The data areas are looked at every so many seconds: often at first, for a short run's sake.
const INTERVALS: (f64, f64) = (0.004, 0.05);
const LOOKS_PER_RUN: f64 = 30.0;
/// A look that was costly puts off the next by this many times its cost, but not for longer than the pipe has room.
const BACKOFF: f64 = 100.0;
const LONGEST_INTERVAL: f64 = 0.25;
/// A pattern such as `*.*` gets listings of no more than this many methods.
const MAX_CHOSEN: usize = 40;

pub struct Recorder {
    options: Options,
    command: String,
    /// If the command line names it.
    main_class: Option<String>,
    sources: Sources,
    output: Output,
    sampler: Sampler,
    started: f64,
    /// Never held across a safepoint.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    methods: Methods,
    profile: Profile,
    compilations: Compilations,
    memory: Memory,
}

impl Recorder {
    pub(super) fn new(
        options: Options,
        command: String,
        launch: &Launch,
        sources: Sources,
        output: Output,
    ) -> io::Result<Recorder> {
        let (sampler, state) = (Sampler::new()?, Mutex::default());
        let main_class = if let Action::Class(name) = &launch.action { Some(name.replace('/', ".")) } else { None };
        Ok(Recorder { options, command, main_class, sources, output, sampler, started: clock::now(), state })
    }

    /// The VM has been created.
    pub fn start(&'static self) -> io::Result<()> {
        std::thread::Builder::new().name("explain".into()).spawn(|| self.watch())?;
        self.sampler.start()
    }

    fn elapsed(&self) -> f64 {
        clock::now() - self.started
    }

    fn watch(&self) {
        ACTIVITY.set(Activity::Observing);
        let thread = Thread::attach(vm().options.stack_size).unwrap_or_else(|error| brolga_runtime::vm::fatal(error));
        let mut spent = 0.0;
        loop {
            let before = std::mem::replace(&mut spent, clock::thread_time());
            let interval = (self.elapsed() / LOOKS_PER_RUN).clamp(INTERVALS.0, INTERVALS.1);
            let interval = interval.max(BACKOFF * (spent - before)).min(LONGEST_INTERVAL);
            thread.outside(|| std::thread::sleep(Duration::from_secs_f64(interval)));
            self.resolve_samples(&mut self.state.lock());
            stop_the_world(thread, |world| {
                let State { memory, compilations, .. } = &mut *self.state.lock();
                heap::inspect(world, |contents| memory.look(world, contents, compilations.live_bytes, self.elapsed()));
            });
        }
    }

    /// Comes before any address in a sample can change its meaning. The caller is inside the VM.
    fn resolve_samples(&self, state: &mut State) {
        let loaded = Loaded::default();
        for sample in self.sampler.drain() {
            state.profile.add(&sample, &mut state.methods, &loaded, &mut state.compilations);
        }
    }

    fn is_chosen(&self, method: &Method) -> bool {
        self.options.method.iter().any(|pattern| pattern.matches(method))
    }

    fn chosen(&self, state: &mut State) -> Vec<Chosen> {
        let methods = loaded_classes().flat_map(|class| class.methods);
        let mut methods: Vec<_> = methods.filter(|method| self.is_chosen(method) && method.code().is_some()).collect();
        methods.sort_by_cached_key(|method| (is_jdk_class(method.class()), method.signature()));
        let describe = |method: &'static Method| {
            let (id, code) = (state.methods.id(method), Disassembly::new(method, &self.sources));
            let samples = code.instructions.iter().map(|it| state.profile.by_position.get(&(id, it.pc)));
            Chosen { method: id, samples: samples.map(|count| count.copied().unwrap_or(0)).collect(), code }
        };
        let mut chosen: Vec<_> = methods.into_iter().map(describe).collect();
        chosen.sort_by_key(|chosen| std::cmp::Reverse(chosen.samples.iter().sum::<usize>()));
        chosen.truncate(MAX_CHOSEN);
        chosen
    }

    fn chosen_layouts(&self, failures: &mut Vec<String>) -> Vec<Layout> {
        let mut layouts = Vec::new();
        for pattern in &self.options.class {
            let classes = || loaded_classes().filter(|class| !class.is_interface() && !class.is_primitive());
            let (before, matching) = (layouts.len(), classes().filter(|class| names_type(pattern, &java_name(class))));
            layouts.extend(matching.map(|class| Layout { is_chosen: true, ..Layout::of(class) }));
            if layouts.len() == before {
                let nearest = suggest(pattern, classes().map(|class| (java_name(class), is_jdk_class(class))));
                failures.push(format!("no loaded class that has objects matches {pattern}.{nearest}"));
            }
        }
        layouts
    }

    fn lacks_main_class(&self) -> bool {
        self.main_class.as_ref().is_some_and(|name| loaded_classes().all(|class| class.to_string() != *name))
    }

    fn finish(&self, world: &World, status: i32) -> ! {
        let (elapsed, processor_time) = (self.elapsed(), clock::processor_time());
        let mut state = std::mem::take(&mut *self.state.lock());
        if self.lacks_main_class() && !state.memory.was_exhausted() {
            report::exit("explain", &["the program did not start, so there is no report.".into()], status);
        }
        self.resolve_samples(&mut state);
        let mut failures: Vec<_> = self.options.method.iter().filter_map(|pattern| pattern.complaint()).collect();
        let (chosen, mut layouts) = (self.chosen(&mut state), self.chosen_layouts(&mut failures));
        let State { methods, profile, compilations, memory } = state;
        let memory = heap::inspect(world, |contents| memory.finish(world, contents, compilations.live_bytes, elapsed));
        for layout in memory.kept.layouts.iter().chain(&memory.allocated.layouts) {
            if layouts.iter().all(|known| known.class != layout.class) {
                layouts.push(layout.clone());
            }
        }
        let mut report = Report {
            command: self.command.clone(),
            status,
            elapsed,
            processor_time,
            findings: Vec::new(),
            methods: methods.names,
            profile: profile.finish(),
            compilations: compilations.all,
            refusals: compilations.refusals,
            chosen,
            memory,
            layouts,
        };
        report.findings = findings::of(&report);
        self.output.print(&text::of(&report, self.options.top));
        failures.extend(self.output.publish("explain", include_str!("page.js"), &report).err());
        report::exit("explain", &failures, status)
    }
}

impl Observer for Recorder {
    fn detail(&self, method: &'static Method) -> Detail {
        // Only a compiler's thread asks.
        ACTIVITY.set(Activity::Compiling);
        if self.is_chosen(method) { Detail::Listings } else { Detail::Decisions }
    }

    fn observe(&self, event: Event) {
        if matches!(event, Event::Step(..) | Event::Unwinding(..)) {
            return;
        }
        let activity = ACTIVITY.replace(Activity::Observing);
        if let Event::Halting(thread, status) = event {
            stop_the_world(thread, |world| self.finish(world, status));
        }
        let (at, state) = (self.elapsed(), &mut *self.state.lock());
        match event {
            Event::Compiled { method, osr_pc, time, refusal } => {
                state.compilations.compiled(state.methods.id(method), osr_pc, time.as_secs_f64(), refusal)
            }
            Event::Installed(code, notes) => {
                if !state.compilations.overlapped_by(code.code.range()).is_empty() {
                    self.resolve_samples(state);
                }
                state.compilations.installed(code, notes, at, &mut state.methods);
            }
            Event::Retired(code, why) => state.compilations.retired(code, why, at),
            Event::Deoptimizing(frame) => state.compilations.deoptimizing(frame, at, &mut state.methods),
            Event::Collecting(contents) => {
                state.memory.collecting(contents, at);
                IS_COLLECTING.store(true, Relaxed);
            }
            Event::Unloading => {
                self.resolve_samples(state);
                state.methods.forget_dying();
            }
            Event::Collected { contents, is_full, pause } => {
                state.memory.collected(contents, is_full, pause, at);
                IS_COLLECTING.store(false, Relaxed);
            }
            Event::Exhausted { thread, class, message } => {
                state.memory.exhausted(thread, class, message, at, &mut state.methods)
            }
            Event::Step(..) | Event::Unwinding(..) | Event::Halting(..) => {}
        }
        ACTIVITY.set(activity);
    }
}
