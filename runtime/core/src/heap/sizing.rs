//! How large eden is, when objects are promoted, and when the whole heap is collected.
//!
//! A young collection costs what survives it, and a larger eden gives objects longer to die. So eden starts small,
//! doubles while its collections take a noticeable share of the time, and halves when they take next to none. The old
//! space may double between full collections, so their cost is proportional to what is promoted.
//!
//! Ageing pays only if survivors die. While they do not, it is suspended, and each object is copied once.

use std::time::Duration;

use crate::Options;

pub const FIRST_EDEN: usize = 4 << 20;
/// Up to this, eden may grow however little is live. Beyond it, eden stays in proportion to what is.
const FREE_EDEN: usize = 32 << 20;
/// A run this old, whose brief young collections take this share of the time, may have so large an eden in any case.
const LONG_RUN: Duration = Duration::from_secs(2);
const COSTLY: f64 = 0.15;
const BRIEF_PAUSE: Duration = Duration::from_millis(40);
const EARNED_EDEN: usize = 256 << 20;
const GROW_ABOVE: f64 = 0.04;
const SHRINK_BELOW: f64 = 0.004;
/// The least growth of the tenured spaces, and of the method area, between two full collections.
pub const LEAST_GROWTH: usize = 24 << 20;
const LEAST_CLASS_GROWTH: usize = 64 << 20;
/// An object is promoted by the collection that finds it with this age.
pub const TENURING_AGE: u32 = 2;
/// The most young collections between two trials of ageing.
const LONGEST_SUSPENSION: u32 = 16;

/// What a young collection found, in bytes.
#[derive(Clone, Copy)]
pub struct Survival {
    /// What eden held, and how much of that was live.
    pub born: usize,
    pub newborn: usize,
    /// The same for the survivor space.
    pub offered: usize,
    pub aged: usize,
}

pub struct Sizing {
    pub initial_heap: usize,
    pub max_heap: usize,
    /// What eden gets, if the heap has room.
    pub eden: usize,
    least_eden: usize,
    most_eden: usize,
    /// The size that eden keeps however little is live.
    free_eden: usize,
    age: Duration,
    /// What the last full collection kept.
    live: usize,
    /// The tenured bytes at which the next full collection is due.
    pub full_at: usize,
    /// The same for the method area, since only a full collection unloads classes.
    unload_at: usize,
    /// The share of time that recent young collections of an eden of this size took, and how many there were.
    share: f64,
    samples: u32,
    /// For how many more young collections ageing is suspended, and for how many it was last.
    suspended: u32,
    last_suspension: u32,
}

impl Sizing {
    pub fn new(options: &Options, most_eden: usize) -> Sizing {
        let (initial_heap, max_heap) = (options.initial_heap_size.min(options.max_heap_size), options.max_heap_size);
        let eden = (initial_heap / 4).max(FIRST_EDEN).min(most_eden);
        let mut sizing = Sizing {
            initial_heap,
            max_heap,
            eden,
            least_eden: eden,
            most_eden,
            free_eden: FREE_EDEN,
            age: Duration::ZERO,
            live: 0,
            full_at: 0,
            unload_at: 0,
            share: 0.0,
            samples: 0,
            suspended: 0,
            last_suspension: 0,
        };
        sizing.after_full(0, 0);
        sizing
    }

    /// The heap counts as full when less than this is free, since collections would then follow without pause.
    pub fn reserve(&self) -> usize {
        (self.max_heap / 200).max(512 << 10)
    }

    /// How far the heap's resident size may pass `max_heap`, its tables aside.
    pub fn overdraft(&self) -> usize {
        self.max_heap / 40
    }

    pub fn tenuring_age(&self) -> u32 {
        if self.suspended > 0 { 0 } else { TENURING_AGE }
    }

    pub fn note_survival(&mut self, Survival { born, newborn, offered, aged }: Survival) {
        self.suspended = self.suspended.saturating_sub(1);
        if newborn <= born / 32 || aged < offered * 2 / 3 {
            (self.suspended, self.last_suspension) = (0, 0);
        } else if offered > 0 {
            self.last_suspension = (2 * self.last_suspension).clamp(4, LONGEST_SUSPENSION);
            self.suspended = self.last_suspension;
        }
    }

    /// `running` is how long the program ran before a pause, and `kept` is what the heap holds after it.
    pub fn after_young(&mut self, running: Duration, pause: Duration, kept: usize) {
        self.samples += 1;
        let share = pause.as_secs_f64() / (pause + running).as_secs_f64().max(1e-9);
        self.share += (share - self.share) / f64::from(self.samples.min(8));
        self.age += running + pause;
        let is_costly = self.age >= LONG_RUN && self.samples >= 4 && self.share > COSTLY && pause < BRIEF_PAUSE;
        if is_costly && self.eden >= self.free_eden && 2 * self.eden <= EARNED_EDEN.min(self.max_heap / 8) {
            self.free_eden = 2 * self.eden;
        }
        // One slow pause may be the scheduler's doing.
        let wanted = match self.share {
            ..SHRINK_BELOW if self.samples >= 16 => self.eden / 2,
            GROW_ABOVE.. if self.samples >= 2 && share > GROW_ABOVE && self.eden < self.free_eden.max(kept / 4) => {
                self.eden * 2
            }
            _ => self.eden,
        };
        let wanted = wanted.clamp(self.least_eden, self.most_eden);
        if wanted < self.eden {
            self.free_eden = self.free_eden.min(wanted).max(FREE_EDEN);
        }
        if wanted != self.eden {
            (self.eden, self.samples) = (wanted, 0);
            self.schedule_full();
        }
    }

    pub fn is_full_due(&self, tenured: usize, class_data: usize) -> bool {
        tenured >= self.full_at || class_data >= self.unload_at
    }

    pub fn after_full(&mut self, live: usize, class_data: usize) {
        self.unload_at = class_data + class_data.max(LEAST_CLASS_GROWTH);
        while self.eden / 2 >= self.free_eden.max(live / 4).max(self.least_eden) {
            self.eden /= 2;
        }
        self.live = live;
        self.schedule_full();
    }

    fn schedule_full(&mut self) {
        let earned = self.free_eden - FREE_EDEN;
        let growth = self.live.max(LEAST_GROWTH).max(2 * self.eden.saturating_sub(earned));
        let wanted = (self.live + growth).max(self.initial_heap - self.initial_heap / 4);
        // Leave eden a fair part of what is free.
        self.full_at = wanted.min(self.max_heap - self.max_heap.saturating_sub(self.live) / 3);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: usize = 1 << 20;

    fn eden_after(sizing: &mut Sizing, collections: usize, pause_per_mille: u64, kept: usize) -> usize {
        for _ in 0..collections {
            sizing.after_young(Duration::from_millis(1000), Duration::from_millis(pause_per_mille), kept);
        }
        sizing.eden
    }

    #[test]
    fn eden_follows_the_cost_of_its_collections() {
        let sizing = &mut Sizing::new(&Options::default(), 256 * MB);
        assert_eq!(eden_after(sizing, 100, 20, MB), FIRST_EDEN);
        assert_eq!(eden_after(sizing, 100, 200, MB), FREE_EDEN);
        assert_eq!(eden_after(sizing, 100, 200, 900 * MB), 256 * MB);
        assert_eq!(eden_after(sizing, 200, 1, MB), FIRST_EDEN);
    }

    #[test]
    fn a_long_run_earns_a_larger_eden_with_costly_collections() {
        let sizing = &mut Sizing::new(&Options { max_heap_size: 4096 * MB, ..Options::default() }, 512 * MB);
        let mut eden_after = |collections: usize, pause: u64| {
            for _ in 0..collections {
                sizing.after_young(Duration::from_millis(30), Duration::from_micros(pause), MB);
                sizing.after_full(MB, 0);
            }
            sizing.eden
        };
        assert_eq!(eden_after(40, 10_000), FREE_EDEN);
        assert_eq!(eden_after(100, 10_000), EARNED_EDEN);
        assert_eq!(eden_after(100, 1000), EARNED_EDEN);
        assert_eq!(eden_after(200, 10), FIRST_EDEN);
        assert_eq!(eden_after(100, 3000), FREE_EDEN);
    }

    #[test]
    fn ageing_is_suspended_while_survivors_do_not_die() {
        let mut sizing = Sizing::new(&Options::default(), 256 * MB);
        let mut age_after = |newborn, offered, aged| {
            sizing.note_survival(Survival { born: 8 * MB, newborn, offered, aged });
            sizing.tenuring_age()
        };
        assert_eq!(age_after(MB, 2 * MB, MB), TENURING_AGE);
        assert_eq!(age_after(MB, MB, MB), 0);
        assert_eq!([(); 4].map(|()| age_after(MB, 0, 0)), [0, 0, 0, TENURING_AGE]);
        assert_eq!(age_after(MB, MB, MB), 0);
        assert_eq!(age_after(1000, 0, 0), TENURING_AGE);
    }

    #[test]
    fn a_full_collection_is_due_before_the_heap_is_full() {
        let mut sizing = Sizing::new(&Options { max_heap_size: 100 * MB, ..Options::default() }, 32 * MB);
        for live in (0..100).map(|megabytes| megabytes * MB) {
            sizing.after_full(live, 0);
            assert!((live + 1..100 * MB).contains(&sizing.full_at));
        }
    }
}
