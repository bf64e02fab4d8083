//! What the builder expects of a branch or a receiver, and the counting that tells the second level more about that.
//!
//! The first level has each method's own profile. The second prefers the counts of the instruction's *context*: the
//! chain of inlined calls that has led to it. Those cover only a moment of the run. So a path that the method has taken,
//! and the context has not, is left out only if it is so common elsewhere that its absence here can hardly be chance.

use brolga_classfile::Kind;
use brolga_runtime::method_area::context_profile::Context;

use super::Builder;
use super::analysis::{DEFAULT_TRIPS, LoopSummary};
use crate::ir::{Leaf, Op, Value};
use crate::oracle::TypeProfile;

/// A context with fewer counts says less than the method's profile.
const MIN_COUNT: f32 = 30.0;
/// A path is left out if the context has so many counts without it, and it has this share of the method's.
const CONVINCING_COUNT: f32 = 1000.0;
const COMMON: f32 = 0.1;
/// The count for a path that stays although the context has not taken it.
const UNSEEN: f32 = 0.1;

pub fn total(counts: &[u32]) -> f32 {
    counts.iter().map(|&count| count as f32).sum()
}

impl Builder<'_> {
    pub(super) fn context_at(&self, pc: u16) -> Context {
        self.top().context.then(self.body(), pc)
    }

    /// `missing` is the share of the method's profile that is on the paths in question.
    fn may_prune(&self, context_total: f32, missing: f32) -> bool {
        // The compiled method's own instructions have no other context, so a difference there is one of phase.
        self.strategy.prunes && self.activations.len() > 1 && context_total >= CONVINCING_COUNT && missing >= COMMON
    }

    /// Notes a site at which the context's counts would matter, and returns whether there are enough.
    fn has_enough(&mut self, context_total: f32) -> bool {
        let (frequency, is_enough) = (self.frequency(), context_total >= MIN_COUNT);
        *if is_enough { &mut self.survey.counted } else { &mut self.survey.uncounted } += frequency;
        is_enough
    }

    /// How often the current instruction has gone to each successor.
    pub(super) fn counts(&mut self) -> Vec<f32> {
        let (body, pc) = (self.body(), self.top().pc);
        let general = self.oracle.counts(body, pc);
        if self.strategy.is_second_level() && general.iter().filter(|&&count| count > 0).count() != 1 {
            let own = self.oracle.context_counts(body, pc, self.context_at(pc));
            let (own_total, general_total) = (total(&own), total(&general));
            if self.has_enough(own_total) {
                fired!("second level/counts of a context");
                let weigh = |(&own, &general): (&u32, &u32)| match (own, general) {
                    (0, 1..) if !self.may_prune(own_total, general as f32 / general_total) => UNSEEN,
                    _ => own as f32,
                };
                return own.iter().zip(&general).map(weigh).collect();
            }
        }
        general.into_iter().map(|count| count as f32).collect()
    }

    /// Counts that the current instruction goes to this successor. `is_open` says whether it could go to another.
    pub(super) fn count_successor(&mut self, index: usize, is_open: bool) {
        let (activation, pc) = (self.top(), self.top().pc);
        let is_in_loop = || activation.analysis.loops.values().any(|summary| summary.body.contains(activation.block));
        if self.strategy.counts && (is_open || is_in_loop()) {
            fired!("second level/counted branch");
            let counter = self.oracle.context_counter(self.body(), pc, self.context_at(pc), index);
            self.emit(Op::Count(counter), &[], Kind::Void);
        }
    }

    /// How often a loop of the current method goes round.
    pub(super) fn trips(&self, summary: &LoopSummary) -> f32 {
        let body = self.body();
        let own = || summary.trips(MIN_COUNT, |pc| self.oracle.context_counts(body, pc, self.context_at(pc)));
        let general = || summary.trips(1.0, |pc| self.oracle.counts(body, pc));
        self.strategy.is_second_level().then(own).flatten().or_else(general).unwrap_or(DEFAULT_TRIPS)
    }

    /// The classes that the current instruction has seen where it now has `object`, which is not null.
    pub(super) fn types(&mut self, object: Value) -> TypeProfile {
        let (body, pc) = (self.body(), self.top().pc);
        let general = self.oracle.types(body, pc);
        if !self.strategy.is_second_level() || general.classes.len() == 1 && general.others == 0 {
            return general;
        }
        let context = self.context_at(pc);
        if self.strategy.counts {
            fired!("second level/counted receiver");
            let class = self.class_of(object);
            self.emit(Op::Leaf(Leaf::Record(self.oracle.context_receivers(context))), &[class], Kind::Void);
        }
        let mut own = self.oracle.context_types(body, pc, context);
        if !self.has_enough(own.total()) {
            return general;
        }
        fired!("second level/receivers of a context");
        let is_missing = |class| own.classes.iter().all(|&(seen, _)| seen != class);
        let missing = general.classes.iter().filter(|&&(class, _)| is_missing(class)).map(|&(_, count)| count as f32);
        let missing = missing.sum::<f32>() + general.others as f32;
        if missing > 0.0 && !self.may_prune(own.total(), missing / general.total()) {
            own.others = own.others.max(1);
        }
        own
    }
}
