//! The choices of one run, as a few numbers that narrowing can turn off one by one.

use std::hash::{BuildHasherDefault, DefaultHasher};

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::generator::Difference;

/// Gives the same hashes in every process.
pub const STABLE_HASH: BuildHasherDefault<DefaultHasher> = BuildHasherDefault::new();

/// The default compiles nothing. A number of events that is zero means never.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    /// Makes the choices for each method and site.
    pub seed: u64,
    /// About how many calls get a method compiled.
    pub calls: u32,
    /// About how many iterations get a loop compiled for on-stack replacement.
    pub iterations: u32,
    /// The percentage of methods that are never compiled by themselves. A generated `Main.run` is not among them.
    pub skipped: u32,
    /// If given, no other method is.
    pub only: Option<Vec<String>>,
    /// How often a method may be compiled again after its code is thrown away.
    pub recompilations: u32,
    /// The percentage of methods that are inlined. Without one, the compiler decides.
    pub inlined: Option<u32>,
    pub disabled_passes: Vec<String>,
    /// Whether a few runs of a branch pass for many, so that the compiler speculates on them.
    pub is_confident: bool,
    /// Added to each method's count of invalidations, which makes the compiler cautious.
    pub caution: u32,
    /// The percentage of sites whose profile is falsified.
    pub falsified: u32,
    /// About how many exits compiled code passes before it takes one for no reason.
    pub exit_period: u32,
    /// About how many polls, or allocations, there are between collections. Saved code is replaced at those polls.
    pub collection_period: u32,
    /// How many values a generated program shows the observer between yields of the continuation that it then runs in.
    pub yield_period: u32,
    /// About how many batches a team's members play between collections.
    pub batch_period: u32,
    /// Whether a member becomes the sole thread whenever it can, however soon another will end that.
    pub favours_sole_thread: bool,
    /// Whether every loop that can be shared among threads is, in small pieces.
    pub shares_eagerly: bool,
    /// Whether most methods are compiled at the second level. Their code takes its next step where saved code is replaced.
    pub promotes: bool,
    /// If given, a run under this same schedule goes first and saves its code. A generated program differs in it.
    pub after: Option<Difference>,
}

impl Schedule {
    /// `number % 5` sets what the schedule stresses: method entry, on-stack replacement, deoptimisation, collection, or
    /// the reuse of saved code.
    /// `scale` is 1 for a generated program, and more for one that runs longer.
    pub fn random(seed: u64, number: u64, scale: u32) -> Schedule {
        let mut rng = Rng::with_seed(seed);
        let mut pick = |numbers: &[u32]| numbers[rng.usize(..numbers.len())];
        let focus = number % 5;
        let mut schedule = Schedule {
            seed,
            calls: scale * if focus == 1 { pick(&[0, 0, 16]) } else { pick(&[3, 5, 8, 12]) },
            iterations: scale * if focus == 1 { pick(&[8, 50, 200, 1000]) } else { 0 },
            skipped: if scale == 1 { pick(&[0, 50, 75, 100]) } else { pick(&[0, 0, 30]) },
            only: None,
            recompilations: pick(&[1, 1, 2, 3]) * scale.isqrt(),
            inlined: [None, None, None, Some(0), Some(50), Some(100), Some(100)][pick(&[0, 1, 2, 3, 4, 5, 6]) as usize],
            disabled_passes: Vec::new(),
            is_confident: pick(&[0, 0, 1]) == 1,
            caution: pick(&[0, 0, 0, 0, 1, 3, 12]),
            falsified: pick(&[0, 0, 0, 5, 30]),
            exit_period: scale * if focus == 2 { pick(&[10, 40, 200, 1000]) } else { 0 },
            collection_period: scale
                * match focus {
                    3 => pick(&[2, 6, 30]),
                    4 => pick(&[0, 2, 30]),
                    _ => 0,
                },
            yield_period: 0,
            batch_period: pick(&[0, 0, 10, 50]),
            favours_sole_thread: scale == 1 && pick(&[0, 1]) == 1,
            shares_eagerly: false,
            promotes: false,
            after: if focus == 4 { Some(Difference::ALL[pick(&[0, 1, 2, 3, 4, 4]) as usize]) } else { None },
        };
        // Another pass can hide a fault, by taking away what it is about.
        if pick(&[0, 0, 0, 1]) == 1 {
            for name in brolga_jit::passes::names() {
                if pick(&[0, 0, 0, 1]) == 1 {
                    schedule.disabled_passes.push(name.into());
                }
            }
        }
        // It would take nearly every loop from the narrower vectors, and many from unrolling.
        if pick(&[0, 0, 0, 1, 1]) == 1 && schedule.disabled_passes.is_empty() {
            schedule.disabled_passes.push("wide-vectorization".into());
        }
        // A method that is called once has only its loops.
        if scale > 1 && schedule.iterations == 0 {
            schedule.iterations = scale * pick(&[200, 1000]);
        }
        schedule.shares_eagerly = pick(&[0, 0, 0, 0, 0, 1]) == 1;
        schedule.favours_sole_thread |= schedule.shares_eagerly && scale == 1;
        schedule.promotes = focus == 3 && pick(&[0, 1, 1]) == 1;
        if scale == 1 {
            schedule.yield_period = pick(&[0, 0, 0, 0, 1, 3, 17]);
        }
        schedule
    }

    pub fn compiles(&self) -> bool {
        self.calls > 0 || self.iterations > 0
    }
}
