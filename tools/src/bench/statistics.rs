//! Means and ratios with 99% confidence intervals, from Student's t distribution.
//!
//! A ratio is found from logarithms, so that it has the same interval whichever way round it is taken.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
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

impl Interval {
    fn around(value: f64, variance: f64, freedom: f64) -> Interval {
        let margin = t_value(freedom) * variance.sqrt();
        Interval { value, low: value - margin, high: value + margin }
    }

    fn exponential(self) -> Interval {
        Interval { value: self.value.exp(), low: self.low.exp(), high: self.high.exp() }
    }

    pub fn of_mean(values: &[f64]) -> Interval {
        let count = values.len() as f64;
        Interval::around(mean(values), variance(values) / count, count - 1.0)
    }

    /// For values that were measured in pairs, so that what disturbs both cancels out.
    pub fn of_paired_ratio(above: &[f64], below: &[f64]) -> Interval {
        let logarithms: Vec<_> = above.iter().zip(below).map(|(above, below)| (above / below).ln()).collect();
        Interval::of_mean(&logarithms).exponential()
    }

    /// For independent samples, by Welch's method.
    pub fn of_ratio(above: &[f64], below: &[f64]) -> Interval {
        let samples = [above, below].map(logarithms);
        let errors = samples.each_ref().map(|sample| variance(sample) / sample.len() as f64);
        let spread: f64 = errors.iter().zip(&samples).map(|(error, it)| error.powi(2) / (it.len() - 1) as f64).sum();
        let error = errors[0] + errors[1];
        let freedom = if spread > 0.0 { error.powi(2) / spread } else { 1.0 };
        Interval::around(mean(&samples[0]) - mean(&samples[1]), error, freedom).exponential()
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

    #[test]
    fn intervals_cover_the_true_ratio_99_times_in_100() {
        let mut random = fastrand::Rng::with_seed(1);
        // Timings are skewed: most are close to the least, and a few are far above it.
        let mut sample = |scale: f64| -> Vec<_> { (0..10).map(|_| scale * (1.0 - 0.05 * random.f64().ln())).collect() };
        let trials: Vec<_> = (0..2000).map(|_| (sample(2.0), sample(1.0))).collect();
        for ratio in [Interval::of_paired_ratio, Interval::of_ratio] {
            let misses = trials.iter().filter(|(above, below)| !ratio(above, below).contains(2.0)).count();
            assert!((3..=30).contains(&misses), "{misses}");
            assert!(trials.iter().all(|(above, below)| !ratio(above, below).contains(1.0)));
        }
    }
}
