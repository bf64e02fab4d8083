//! Reads profiles for the compiler, with what earlier runs have added to them.
//!
//! The first time that a compilation reads a method's branches, receivers or events, the saved profile is added to it, and
//! the sum is saved for the next run. That is skipped if the compilation wants this run's own counts and there are enough
//! of them. Under a schedule, as in the fuzzer, hints may be distorted, which must not change what the code computes.

use brolga_runtime::execution::installed_code;
use brolga_runtime::execution::schedule::{self, Hint};
use brolga_runtime::method_area::address_of;
use brolga_runtime::method_area::context_profile::{Context, ContextProfile};
use brolga_runtime::method_area::profile::{Counter, Events, Profile, Receivers};
use brolga_runtime::thread::parallelism;
use brolga_runtime::{Method, MethodBody};

use super::{Hints, Recorder, TypeProfile};

impl Recorder<'_> {
    fn profile(&self, body: &'static MethodBody) -> &'static Profile {
        let profile = body.profile();
        if let Some(memory) = self.memory
            && self.profiled.borrow_mut().insert(body)
        {
            let wants_own_counts = self.is_specialized || profile.is_renewed();
            if !wants_own_counts || !profile.is_mature() {
                self.vm.thread.inside(|_| memory.exchange_profile(body));
            }
            if profile.has_earlier_counts() && !profile.is_renewed() {
                self.has_earlier_profile.set(true);
            }
        }
        profile
    }

    fn context_profile(&self) -> ContextProfile {
        ContextProfile(self.vm.method)
    }

    fn read_types(&self, body: &'static MethodBody, pc: u16, receivers: Option<&Receivers>) -> TypeProfile {
        let Some(receivers) = receivers else { return TypeProfile::default() };
        let seen = receivers.classes.iter().zip(&receivers.counts);
        let mut classes: Vec<_> = self.vm.thread.inside(|thread| {
            seen.filter_map(|(class, count)| Some((self.vm.keep_loaded(thread, class.get()?), count.get()))).collect()
        });
        let mut others = receivers.others.get();
        schedule::distort(body.method(), Hint::Types(pc, &mut classes, &mut others));
        classes.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        TypeProfile { classes, others }
    }
}

fn read_counts(body: &'static MethodBody, pc: u16, counters: &[Counter]) -> Vec<u32> {
    let mut counts: Vec<_> = counters.iter().map(Counter::get).collect();
    schedule::distort(body.method(), Hint::Counts(pc, &mut counts));
    counts
}

impl Hints for Recorder<'_> {
    fn invocations(&self, method: &'static Method) -> u32 {
        method.profile().invocations.get()
    }

    fn invalidations(&self, body: &'static MethodBody) -> u32 {
        let mut count = body.profile().invalidations();
        schedule::distort(body.method(), Hint::Invalidations(&mut count));
        count
    }

    fn code_size(&self, method: &'static Method) -> Option<usize> {
        if method.is_compiled() { installed_code::code_size(method) } else { None }
    }

    fn counts(&self, body: &'static MethodBody, pc: u16) -> Vec<u32> {
        read_counts(body, pc, self.profile(body).counters(pc))
    }

    fn types(&self, body: &'static MethodBody, pc: u16) -> TypeProfile {
        self.read_types(body, pc, self.profile(body).receivers(pc))
    }

    fn context_counts(&self, body: &'static MethodBody, pc: u16, context: Context) -> Vec<u32> {
        let counters = self.context_profile().counters(context, body.profile().counters(pc).len());
        read_counts(body, pc, counters.unwrap_or_default())
    }

    fn context_types(&self, body: &'static MethodBody, pc: u16, context: Context) -> TypeProfile {
        self.read_types(body, pc, self.context_profile().receivers(context))
    }

    fn context_counter(&self, body: &'static MethodBody, pc: u16, context: Context, successor: usize) -> u32 {
        address_of(&self.context_profile().add_counters(context, body.profile().counters(pc).len())[successor])
    }

    fn context_receivers(&self, context: Context) -> u32 {
        address_of(self.context_profile().add_receivers(context))
    }

    fn events(&self, body: &'static MethodBody, pc: u16) -> Events {
        let mut events = self.profile(body).events(pc);
        schedule::distort(body.method(), Hint::Events(pc, &mut events));
        events
    }

    fn is_parallel(&self, method: &'static Method) -> bool {
        let mut is_parallel = schedule::current().is_none() && parallelism::is_parallel();
        schedule::distort(method, Hint::IsParallel(&mut is_parallel));
        is_parallel
    }

    fn inlines(&self, method: &'static Method) -> Option<bool> {
        schedule::current()?.inlines(method)
    }
}
