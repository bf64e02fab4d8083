//! What a hot method's compiled code has seen at each branch and call, for each place at which that is inlined.
//!
//! A method's own [`Profile`](super::profile::Profile) mixes all its callers, and ends when it is first compiled. Here
//! `HashMap.get` has one set of counts for each call of it that the hot method has inlined. The cells are in the hot
//! method's arena, and code that is compiled for [counting](crate::engine::execution::promotion) fills them.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use hashbrown::HashMap;
use parking_lot::Mutex;

use super::profile::{Counter, Receivers};
use super::{Class, Lane, Loader, Method, MethodBody, address_of};

/// An instruction with the inlined calls that lead to it, as a hash. A collision only gives a wrong hint. The default
/// stands for the compiled method's caller.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Context(u64);

impl Context {
    /// An instruction of the method that is called here.
    pub fn then(self, body: &'static MethodBody, pc: u16) -> Context {
        Context(foldhash::quality::FixedState::default().hash_one((self, address_of(body), pc)))
    }
}

#[derive(Default)]
struct Cells {
    /// By context and by number of successors.
    counters: HashMap<(Context, usize), &'static [Counter]>,
    receivers: HashMap<Context, &'static Receivers>,
}

/// Nobody holds this at a safepoint.
static CELLS: LazyLock<Mutex<HashMap<&'static Method, Cells>>> = LazyLock::new(Mutex::default);

/// That of one compiled method, which its entries at loops share.
#[derive(Clone, Copy)]
pub struct ContextProfile(pub &'static Method);

impl ContextProfile {
    fn with<R>(self, action: impl FnOnce(&mut Cells) -> R) -> R {
        action(CELLS.lock().entry(self.0).or_default())
    }

    pub fn counters(self, context: Context, successors: usize) -> Option<&'static [Counter]> {
        self.with(|cells| cells.counters.get(&(context, successors)).copied())
    }

    pub fn receivers(self, context: Context) -> Option<&'static Receivers> {
        self.with(|cells| cells.receivers.get(&context).copied())
    }

    pub fn add_counters(self, context: Context, successors: usize) -> &'static [Counter] {
        let new = || &*self.0.class().owner.arena_for(Lane::Counters).store_defaults(successors);
        self.with(|cells| *cells.counters.entry((context, successors)).or_insert_with(new))
    }

    pub fn add_receivers(self, context: Context) -> &'static Receivers {
        let new = || &*self.0.class().owner.arena_for(Lane::Counters).store(Receivers::default());
        self.with(|cells| *cells.receivers.entry(context).or_insert_with(new))
    }

    pub(crate) fn clear(self) {
        self.with(|cells| {
            cells.counters.values().copied().flatten().for_each(|counter| counter.set(0));
            cells.receivers.values().for_each(|receivers| receivers.clear());
        });
    }
}

/// What counting code calls with the class of a receiver.
pub extern "C" fn record(receivers: &Receivers, class: &'static Class) {
    receivers.record(class);
    if receivers.others.get() % 64 == 63 {
        receivers.make_room();
    }
}

/// For the collector: forgets the methods and the classes that are about to be unloaded.
pub(crate) fn unload(is_dead: impl Fn(&Loader) -> bool) {
    let mut all = CELLS.lock();
    all.retain(|method, _| !is_dead(method.class().owner));
    for receivers in all.values().flat_map(|cells| cells.receivers.values()) {
        receivers.forget(|class| is_dead(class.owner));
    }
}
