//! Carries profiles from run to run. Code that comes from the cache is hardly interpreted, so its next compilation
//! would otherwise know too little.

use brolga_runtime::method_area::profile::{Counter, Events, Profile};

use crate::oracle::ClassName;

/// Saved counts are scaled down to about this, so that what a program does now can outweigh them.
const MAX_COUNT: u32 = 1 << 16;

/// The counters, the receivers with the count of all others, and the events by pc.
type Saved<'a> = (Vec<u32>, Vec<(Vec<(ClassName<'a>, u32)>, u32)>, Vec<(u16, u8)>);

/// Keeps a count's two leading bits. An exact count may be a value of the run: the number that a loop has counted up to.
fn coarse(count: u32) -> u32 {
    let dropped = count.checked_ilog2().unwrap_or(0).saturating_sub(1);
    count >> dropped << dropped
}

/// The caller is inside the VM.
pub fn encode(profile: &Profile) -> Vec<u8> {
    let scale = profile.all_counters().iter().map(Counter::get).max().unwrap_or(0) / MAX_COUNT + 1;
    let count = |counter: &Counter| coarse(counter.get().div_ceil(scale));
    let receivers = profile.all_receivers().iter().map(|site| {
        let seen = site.classes.iter().zip(&site.counts);
        (
            seen.filter_map(|(class, times)| Some((ClassName::of(class.get()?), count(times)))).collect(),
            count(&site.others),
        )
    });
    let events = profile.all_events().map(|(pc, events)| (pc, events.bits()));
    let saved: Saved = (profile.all_counters().iter().map(count).collect(), receivers.collect(), events.collect());
    postcard::to_allocvec(&saved).expect("plain data")
}

/// Adds to a profile what was saved for the same bytecode. The caller is inside the VM.
pub fn restore(profile: &Profile, bytes: &[u8]) {
    let Ok((counts, receivers, events)): Result<Saved, _> = postcard::from_bytes(bytes) else { return };
    let add = |counter: &Counter, count: u32| counter.set(counter.get().saturating_add(count));
    for (counter, count) in profile.all_counters().iter().zip(counts) {
        add(counter, count);
    }
    for (site, (seen, others)) in profile.all_receivers().iter().zip(receivers) {
        add(&site.others, others);
        for (class, count) in seen.into_iter().filter_map(|(name, count)| Some((name.find()?, count))) {
            add(site.counter(class), count);
        }
    }
    for (pc, events) in events {
        profile.record(pc, Events::from_bits_retain(events));
    }
}
