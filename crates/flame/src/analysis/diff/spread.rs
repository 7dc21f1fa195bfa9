//! Could two sets of runs differ by chance? They can if their spread, by Student's t-test, or sampling noise
//! explains the difference.

use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// Two runs of one program differ by this many standard deviations of a run once in 20 times.
const USUAL_DEVIATIONS: f64 = 2.8;
/// A change that is this many standard errors past the threshold is caught four times in five.
const MARGIN: f64 = 0.84;

/// One figure in each run of one side.
pub(super) struct Runs<'a> {
    pub values: &'a [f64],
    /// What sampling alone gives one run's figure, if that is known.
    pub sampling_variance: Option<f64>,
}

pub(super) struct Difference {
    /// Of a difference of the means at least as large, in the same direction.
    pub chance: f64,
    /// The standard deviation of a run, as seen or else as is usual.
    pub deviation: f64,
}

impl Runs<'_> {
    fn count(&self) -> f64 {
        self.values.len() as f64
    }

    fn mean(&self) -> f64 {
        self.values.iter().sum::<f64>() / self.count()
    }

    fn squares(&self) -> f64 {
        let mean = self.mean();
        self.values.iter().map(|value| (value - mean).powi(2)).sum()
    }

    fn noise(&self) -> f64 {
        self.sampling_variance.unwrap_or(0.0)
    }
}

/// One run may be `usual_ratio` times another of the same program. That is all there is to go by with one run a side.
pub(super) fn difference([a, b]: [Runs<'_>; 2], usual_ratio: f64) -> Difference {
    let (low, high) = if a.mean() <= b.mean() { (a, b) } else { (b, a) };
    let gap = high.values.iter().copied().fold(f64::INFINITY, f64::min)
        - usual_ratio * low.values.iter().copied().fold(0.0, f64::max);
    let unusual = tail(gap, high.noise() + usual_ratio.powi(2) * low.noise(), None);

    let (freedom, noise) = (low.count() + high.count() - 2.0, low.noise().midpoint(high.noise()));
    if freedom == 0.0 {
        let usual = low.mean().midpoint(high.mean()) * usual_ratio.ln() / USUAL_DEVIATIONS;
        return Difference { chance: unusual, deviation: usual.max(noise.sqrt()) };
    }
    let seen = (low.squares() + high.squares()) / freedom;
    let distance = high.mean() - low.mean();
    let by_spread = tail(distance, seen / low.count() + seen / high.count(), Some(freedom));
    // This variance is known, not estimated from a few runs, so the normal distribution holds.
    let by_sampling = tail(distance, low.noise() / low.count() + high.noise() / high.count(), None);
    let chance = by_spread.max(by_sampling);
    Difference { chance: chance.min(unusual), deviation: seen.max(noise).sqrt() }
}

/// The fewest runs a side, up to `most`, that would probably show a difference to be rarer than `rarity`.
pub(super) fn runs_to_settle(distance: f64, deviation: f64, rarity: f64, most: usize) -> Option<usize> {
    (2..=most).find(|&runs| {
        let variance = 2.0 * deviation.powi(2) / runs as f64;
        tail(distance - MARGIN * variance.sqrt(), variance, Some(2.0 * runs as f64 - 2.0)) < rarity
    })
}

/// The share of Student's distribution, or of the normal one, that lies above `distance`. It is at most a half.
fn tail(distance: f64, variance: f64, freedom: Option<f64>) -> f64 {
    let t = distance / variance.sqrt();
    if t.is_nan() || t <= 0.0 {
        return 0.5;
    }
    let student = freedom.and_then(|freedom| StudentsT::new(0.0, 1.0, freedom).ok());
    student.map_or_else(|| Normal::standard().sf(t), |student| student.sf(t))
}

#[cfg(test)]
mod tests {
    use super::{runs_to_settle, tail};

    #[test]
    fn agrees_with_printed_tables() {
        for (freedom, t) in [(None, 2.326), (Some(1.0), 31.821), (Some(8.0), 2.896), (Some(120.0), 2.358)] {
            assert!((tail(t, 1.0, freedom) - 0.01).abs() < 2e-5, "{freedom:?}");
        }
        assert_eq!([tail(1.0, 0.0, Some(2.0)), tail(1.0, 0.0, None), tail(0.0, 0.0, None)], [0.0, 0.0, 0.5]);
        // Cohen's tables: one standard deviation, 1% on one side, and a power of 0.8.
        assert_eq!(runs_to_settle(1.0, 1.0, 0.01, 200), Some(22));
    }
}
