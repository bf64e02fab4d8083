//! What the interpreter has seen one body of a method do. The compiler takes it as a hint.
//!
//! Counters are updated without synchronisation, so counts may be lost. All of a body's translations share them.

use std::sync::atomic::{AtomicU8, AtomicU32, Ordering::Relaxed};

use brolga_classfile::{Instruction, Selection};
use smallvec::SmallVec;

use super::progress::{Progress, TICK_MASK, USUAL_TICK_MASK};
use super::{Class, Lane, Link, Loader, Method, MethodBody, address_of};
use crate::platform::memory::widen;

/// A count that wraps around.
#[derive(Default)]
#[repr(transparent)]
pub struct Counter(AtomicU32);

impl Counter {
    /// Returns the new count.
    #[inline(always)]
    pub fn bump(&self) -> u32 {
        let count = self.get().wrapping_add(1);
        self.0.store(count, Relaxed);
        count
    }

    #[inline(always)]
    pub fn get(&self) -> u32 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, count: u32) {
        self.0.store(count, Relaxed);
    }
}

/// The commonest classes that a site has seen, roughly, and how many objects were of any other.
#[derive(Default)]
#[repr(C)]
pub struct Receivers {
    pub classes: [Link<Class>; 4],
    pub counts: [Counter; 4],
    pub others: Counter,
}

impl Receivers {
    #[inline(always)]
    pub fn record(&self, class: &'static Class) {
        self.counter(class).bump();
    }

    /// Where objects of the class are counted.
    #[inline(always)]
    pub fn counter(&self, class: &'static Class) -> &Counter {
        // Most sites only ever see one class.
        if self.classes[0].get() == Some(class) {
            return &self.counts[0];
        }
        std::hint::cold_path();
        for (seen, count) in self.classes.iter().zip(&self.counts) {
            if seen.get().is_none() {
                seen.set(Some(class));
            }
            if seen.get() == Some(class) {
                return count;
            }
        }
        &self.others
    }

    /// Frees the place of a class that has turned out to be rare, for one that came later. It is called now and then.
    pub(crate) fn make_room(&self) {
        let rarest = self.counts.iter().zip(&self.classes).min_by_key(|(count, _)| count.get());
        if let Some((count, class)) = rarest.filter(|(count, _)| count.get() < self.others.get() / 8) {
            self.others.set(self.others.get() / 4 + count.get());
            count.set(0);
            class.set(None);
        }
    }

    pub(crate) fn clear(&self) {
        self.forget(|_| true);
        self.others.set(0);
    }

    /// Makes room for other classes in place of those that are about to be unloaded.
    pub(crate) fn forget(&self, is_dead: impl Fn(&Class) -> bool) {
        for (seen, count) in self.classes.iter().zip(&self.counts).filter(|(seen, _)| seen.get().is_some_and(&is_dead))
        {
            seen.set(None);
            count.set(0);
        }
    }
}

bitflags::bitflags! {
    /// What has ever happened at one instruction. Each stops the compiler from speculating that it will not.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Events: u8 {
        /// The instruction threw, or an exception came out of the method that it called.
        const THREW = 1;
        /// `checkcast`, `instanceof` or `aastore` saw null.
        const NULL = 1 << 1;
        /// On the first instruction of an exception handler: it has been entered.
        const CAUGHT = 1 << 2;
        /// A speculation about this instruction's operands has failed.
        const MISPREDICTED = 1 << 3;
        /// On a loop's header: a check that had been moved out of the loop has failed once, and a second time.
        const HOISTING_FAILED_ONCE = 1 << 4;
        const HOISTING_FAILED_TWICE = 1 << 5;
        /// A loop, or a copy of an array, has been too long to do without a poll.
        const LONG = 1 << 6;
    }
}

/// The sites of one kind, in the order of their pcs.
struct Sites<T: 'static> {
    pcs: &'static [u16],
    cells: &'static [T],
}

impl<T: Default> Sites<T> {
    fn new(method: &Method, pcs: SmallVec<[u16; 64]>) -> Self {
        if pcs.is_empty() {
            return Sites { pcs: &[], cells: &[] };
        }
        let owner = method.class().owner;
        let cells = owner.arena_for(Lane::Counters).store_defaults(pcs.len());
        Sites { cells, pcs: owner.arena_for(Lane::Cold).store_all(pcs) }
    }

    fn at(&self, pc: u16) -> &'static [T] {
        &self.cells[self.pcs.partition_point(|&site| site < pc)..self.pcs.partition_point(|&site| site <= pc)]
    }
}

pub struct Profile {
    pub invocations: Counter,
    /// Backward branches taken.
    pub iterations: Counter,
    pub(crate) tick_mask: Counter,
    pub(crate) tiering: Progress,
    counters: Sites<Counter>,
    receivers: Sites<Receivers>,
    /// The first of a byte for each of the bytecode's. Most methods never have an event, and so have none.
    events: Link<AtomicU8>,
    code_length: u16,
    owner: Link<Loader>,
}

impl Profile {
    pub(super) fn new(body: &MethodBody) -> &'static Profile {
        static SITES: Selection =
            Selection::with(&["invokevirtual", "invokeinterface", "checkcast", "instanceof", "aastore"]);
        let (method, code) = (body.method(), body.code());
        let (mut counters, mut receivers) = (SmallVec::new(), SmallVec::new());
        let scanned = code.scan(&SITES, |pc, selected| match selected {
            Some((Instruction::If(..) | Instruction::IfCompare(..) | Instruction::IfNull(..), _)) => {
                counters.extend([pc; 2])
            }
            Some((Instruction::Switch(switch), _)) => counters.extend(std::iter::repeat_n(pc, switch.len() + 1)),
            Some((
                Instruction::Invoke(..)
                | Instruction::CheckCast(_)
                | Instruction::InstanceOf(_)
                | Instruction::ArrayStore(_),
                _,
            )) => receivers.push(pc),
            _ => {}
        });
        scanned.expect("verified code decodes");
        let owner = method.class().owner;
        owner.arena_for(Lane::Counters).store(Profile {
            invocations: Counter::default(),
            iterations: Counter::default(),
            tick_mask: Counter(TICK_MASK.get().map_or(USUAL_TICK_MASK, |choose| choose(method)).into()),
            tiering: Default::default(),
            counters: Sites::new(method, counters),
            receivers: Sites::new(method, receivers),
            events: Link::null(),
            code_length: code.bytecode.len() as u16,
            owner: Link::new(Some(owner)),
        })
    }

    /// Makes it as new, for a method that has never been compiled.
    pub(crate) fn clear(&self) {
        self.tick_mask.set(USUAL_TICK_MASK);
        self.invocations.set(0);
        self.iterations.set(0);
        self.forget_sites();
        self.events.set(None);
    }

    /// Forgets what has happened at each instruction.
    pub(crate) fn forget_sites(&self) {
        self.counters.cells.iter().for_each(|count| count.set(0));
        self.receivers.cells.iter().for_each(Receivers::clear);
        self.event_cells().iter().for_each(|cell| cell.store(0, Relaxed));
    }

    /// Counts a call, and says whether it is time for a tick.
    #[inline(always)]
    pub fn count_invocation(&self) -> bool {
        self.invocations.bump() & self.tick_mask.get() == 0
    }

    /// Counts a backward branch, and says whether it is time for a tick.
    #[inline(always)]
    pub fn count_iteration(&self) -> bool {
        self.iterations.bump() & (self.tick_mask.get() << 3 | 7) == 0
    }

    /// How often compiled code of this method has been thrown away because a speculation failed.
    pub fn invalidations(&self) -> u32 {
        self.tiering.invalidations.get()
    }

    /// The generation that the next code for an entry has.
    pub fn generation(&self, osr_pc: Option<u16>) -> u32 {
        self.tiering.generation[usize::from(osr_pc.is_some())].get()
    }

    pub fn all_counters(&self) -> &'static [Counter] {
        self.counters.cells
    }

    /// Each pc at which anything has happened.
    pub fn all_events(&self) -> impl Iterator<Item = (u16, Events)> {
        (0..self.event_cells().len())
            .map(|pc| (pc as u16, self.events(pc as u16)))
            .filter(|(_, events)| !events.is_empty())
    }

    /// For a conditional branch: taken, then not taken. For a switch: each case in order, then the default.
    pub fn counters(&self, pc: u16) -> &'static [Counter] {
        self.counters.at(pc)
    }

    /// The receivers of a virtual or interface call, the operands of `checkcast` and `instanceof`, or the
    /// *arrays* of `aastore`.
    pub fn receivers(&self, pc: u16) -> Option<&'static Receivers> {
        self.receivers.at(pc).first()
    }

    pub fn all_receivers(&self) -> &'static [Receivers] {
        self.receivers.cells
    }

    pub fn events(&self, pc: u16) -> Events {
        Events::from_bits_retain(self.event_cells().get(usize::from(pc)).map_or(0, |cell| cell.load(Relaxed)))
    }

    #[inline]
    fn event_cells(&self) -> &'static [AtomicU8] {
        // SAFETY: `add_event` allocated that many.
        let all = |first| unsafe { std::slice::from_raw_parts(widen(address_of(first)) as _, self.code_length.into()) };
        self.events.get().map_or(&[], all)
    }

    #[cold]
    fn add_event(&self, pc: u16, event: Events) {
        if self.events.get().is_none() {
            let arena = &self.owner.get().expect("a profile has an owner").arena;
            self.events.set_once(&arena.store_defaults(self.code_length.into())[0]);
        }
        self.event_cells()[usize::from(pc)].fetch_or(event.bits(), Relaxed);
    }

    #[inline]
    pub fn record(&self, pc: u16, event: Events) {
        if !self.events(pc).contains(event) {
            self.add_event(pc, event);
        }
    }
}
