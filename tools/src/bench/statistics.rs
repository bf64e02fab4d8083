//! Means and ratios with 99% confidence intervals, from Student's t distribution.
//!
//! A machine's speed drifts, so runs that follow each other are alike, and their spread understates the error of their
//! mean. That error is therefore taken from the means of a few long stretches of runs, which are nearly independent
//! (the method of batch means). Drift that is much slower than a stretch cannot be seen, by this or any other method.
//!
//! A ratio is found from logarithms, so that it has the same interval whichever way round it is taken.
//!
//! Split `n` values with the mean `m` into `k` batches of consecutive ones, where batch `i` has `n[i]` with the mean
//! `m[i]`:
//!
//! ```text
//! variance of m = sum(n[i] * (m[i] - m)^2) / (k - 1) / n
//! interval      = m ± t(k - 1) * sqrt(variance of m)
//! ```
//!
//! `t(f)` is the 99.5th percentile for `f` degrees of freedom. With `k = n`, this is the textbook interval.
//!
//! | Question | The values | `k` |
//! |---|---|---|
//! | How long does a subject take? | Its times | 4 |
//! | How do two subjects compare? | The logarithm of their ratio in each round, from which drift cancels out | `n` |
//! | What has changed since a baseline? | The logarithms of each series, apart | 4 for each |
//!
//! For the last, the two means are subtracted and their variances added, with the degrees of freedom of the
//! Welch–Satterthwaite equation. Both ratios are thus of geometric means. Two subjects differ significantly if the
//! interval of their ratio leaves out 1.

use serde::Serialize;

/// Fewer batches withstand slower drift, but each is a degree of freedom: with four, the interval of runs that are
/// independent after all is twice as wide as it need be, and with three it would be three times.
const BATCHES: usize = 4;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Interval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(values.len() / 2).map_or(f64::NAN, |upper| upper.midpoint(sorted[(values.len() - 1) / 2]))
}

/// Of a sample of at least two.
pub fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64
}

/// The 99.5th percentile: from a table for few degrees of freedom, and then by the Cornish–Fisher expansion.
fn t_value(freedom: f64) -> f64 {
    const FIRST: [f64; 8] = [63.657, 9.925, 5.841, 4.604, 4.032, 3.707, 3.499, 3.355];
    const Z: f64 = 2.5758;
    FIRST.get((freedom as usize).saturating_sub(1)).copied().unwrap_or_else(|| {
        let terms = [
            (Z.powi(3) + Z) / 4.0,
            (5.0 * Z.powi(5) + 16.0 * Z.powi(3) + 3.0 * Z) / 96.0,
            (3.0 * Z.powi(7) + 19.0 * Z.powi(5) + 17.0 * Z.powi(3) - 15.0 * Z) / 384.0,
        ];
        Z + terms.iter().zip(1..).map(|(term, power)| term / freedom.powi(power)).sum::<f64>()
    })
}

fn logarithms(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value.ln()).collect()
}

/// A mean, with the square of its standard error.
struct Estimate {
    value: f64,
    variance: f64,
    freedom: f64,
}

impl Estimate {
    /// Takes so many batches of consecutive values to be independent. There are at least two values.
    fn of(values: &[f64], batches: usize) -> Estimate {
        let (value, count, batches) = (mean(values), values.len(), batches.min(values.len()));
        let batch = |index: usize| &values[index * count / batches..(index + 1) * count / batches];
        let squares: f64 = (0..batches).map(batch).map(|it| it.len() as f64 * (mean(it) - value).powi(2)).sum();
        let freedom = (batches - 1) as f64;
        Estimate { value, variance: squares / freedom / count as f64, freedom }
    }

    /// By Welch's method.
    fn minus(self, other: Estimate) -> Estimate {
        let variance = self.variance + other.variance;
        let spread = self.variance.powi(2) / self.freedom + other.variance.powi(2) / other.freedom;
        let freedom = if spread > 0.0 { variance.powi(2) / spread } else { 1.0 };
        Estimate { value: self.value - other.value, variance, freedom }
    }

    fn interval(self) -> Interval {
        let margin = t_value(self.freedom) * self.variance.sqrt();
        Interval { value: self.value, low: self.value - margin, high: self.value + margin }
    }
}

impl Interval {
    fn exponential(self) -> Interval {
        Interval { value: self.value.exp(), low: self.low.exp(), high: self.high.exp() }
    }

    /// The values are in the order in which they were measured.
    pub fn of_mean(values: &[f64]) -> Interval {
        Estimate::of(values, BATCHES).interval()
    }

    /// For values that were measured in pairs, each in a random order. Drift cancels out, so the pairs are independent.
    pub fn of_paired_ratio(above: &[f64], below: &[f64]) -> Interval {
        let logarithms: Vec<_> = above.iter().zip(below).map(|(above, below)| (above / below).ln()).collect();
        Estimate::of(&logarithms, logarithms.len()).interval().exponential()
    }

    /// For two series that were measured at different times.
    pub fn of_ratio(above: &[f64], below: &[f64]) -> Interval {
        let [above, below] = [above, below].map(|values| Estimate::of(&logarithms(values), BATCHES));
        above.minus(below).interval().exponential()
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_values_are_those_of_the_tables() {
        for (freedom, expected) in [(1.0, 63.657), (9.0, 3.250), (20.0, 2.845), (120.0, 2.617)] {
            assert!((t_value(freedom) - expected).abs() < 0.003, "{freedom}");
        }
        assert_eq!([median(&[3.0, 1.0, 2.0]), median(&[4.0, 1.0, 2.0, 3.0])], [2.0, 2.5]);
    }

    const TRIALS: usize = 1000;
    /// Ten seconds of runs.
    const RUNS: usize = 60;

    /// The times of consecutive runs, whose true mean is 1. Each has a skewed noise of its own, of 2%. The machine's
    /// speed also wanders by 3% either way, and takes `memory` runs to forget where it was.
    fn timings(random: &mut fastrand::Rng, count: usize, memory: f64) -> Vec<f64> {
        let normal = |random: &mut fastrand::Rng| (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let (kept, mut drift) = ((-1.0 / memory).exp(), normal(random));
        let next = |_| {
            drift = kept * drift + (1.0 - kept * kept).sqrt() * normal(random);
            1.0 + 0.03 * drift - 0.02 * (1.0 + (1.0 - random.f64()).ln())
        };
        (0..count).map(next).collect()
    }

    /// In percent.
    fn how_often(mut holds: impl FnMut(&mut fastrand::Rng) -> bool) -> f64 {
        let mut random = fastrand::Rng::with_seed(1);
        100.0 * (0..TRIALS).filter(|_| holds(&mut random)).count() as f64 / TRIALS as f64
    }

    #[test]
    fn the_interval_of_a_mean_covers_it_although_the_machine_drifts() {
        // With no memory, and with one of a third of a second, a second and three seconds.
        for (memory, least) in [(0.0, 98.0), (2.0, 97.5), (6.0, 96.5), (18.0, 92.0)] {
            let coverage = how_often(|random| Interval::of_mean(&timings(random, RUNS, memory)).contains(1.0));
            assert!((least..=99.8).contains(&coverage), "{coverage}% with a memory of {memory}");
        }
        let unbatched = how_often(|random| Estimate::of(&timings(random, RUNS, 6.0), RUNS).interval().contains(1.0));
        assert!(unbatched < 70.0, "the simulated drift is too weak to matter: {unbatched}%");
    }

    #[test]
    fn drift_is_not_taken_for_a_difference_between_pairs_and_does_not_hide_one() {
        for memory in [0.0, 6.0, 100.0] {
            let ratio = |random: &mut fastrand::Rng, factor: f64| {
                let mut times = timings(random, 2 * RUNS, memory);
                times.chunks_mut(2).for_each(|pair| random.shuffle(pair));
                let (above, below): (Vec<_>, Vec<_>) = times.chunks(2).map(|pair| (factor * pair[0], pair[1])).unzip();
                Interval::of_paired_ratio(&above, &below)
            };
            let coverage = how_often(|random| ratio(random, 1.0).contains(1.0));
            assert!((98.0..=99.8).contains(&coverage), "{coverage}% with a memory of {memory}");
            assert!(how_often(|random| ratio(random, 1.04).low > 1.0) > 99.0);
        }
    }

    #[test]
    fn drift_is_not_taken_for_a_change_since_a_baseline_and_does_not_hide_one() {
        let ratio = |random: &mut fastrand::Rng, factor: f64| {
            let now: Vec<_> = timings(random, RUNS, 6.0).iter().map(|time| factor * time).collect();
            Interval::of_ratio(&now, &timings(random, RUNS, 6.0))
        };
        assert!(how_often(|random| ratio(random, 1.0).contains(1.0)) > 97.5);
        assert!(how_often(|random| ratio(random, 1.25).low > 1.05) > 95.0);
    }
}
