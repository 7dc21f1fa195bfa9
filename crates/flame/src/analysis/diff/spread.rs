//! Could two sets of runs differ by chance? Student's t-test, with sampling noise as the least spread.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

/// One figure in each run of one side.
pub(super) struct Runs<'a> {
    pub values: &'a [f64],
    /// What sampling alone gives one run's figure, if that is known.
    pub sampling_variance: Option<f64>,
}

/// The chance of a difference of the means at least as large, in the same direction. `None` if nothing tells.
pub(super) fn chance(sides: [Runs<'_>; 2]) -> Option<f64> {
    let counts = sides.each_ref().map(|side| side.values.len() as f64);
    let means = [0, 1].map(|side| sides[side].values.iter().sum::<f64>() / counts[side]);
    let squares = |side: usize| sides[side].values.iter().map(|value| (value - means[side]).powi(2)).sum::<f64>();
    let freedom = sides[0].values.len() + sides[1].values.len() - 2;
    let seen = (freedom > 0).then(|| (squares(0) + squares(1)) / freedom as f64 * (1.0 / counts[0] + 1.0 / counts[1]));
    let sampled =
        sides[0].sampling_variance.zip(sides[1].sampling_variance).map(|(a, b)| a / counts[0] + b / counts[1]);
    let variance = seen.into_iter().chain(sampled).reduce(f64::max)?;
    let distance = (means[1] - means[0]).abs();
    Some(if distance == 0.0 { 0.5 } else { tail(distance / variance.sqrt(), freedom) })
}

/// The share of Student's distribution that lies above `t`; with no degrees of freedom, of the normal one.
fn tail(t: f64, freedom: usize) -> f64 {
    if freedom == 0 {
        return libm::erfc(t / SQRT_2) / 2.0;
    }
    // For whole degrees of freedom it is a finite sum of powers of the cosine.
    let angle = (t / (freedom as f64).sqrt()).atan();
    let (first, cosine) = (freedom % 2, angle.cos());
    let (mut term, mut sum) = (cosine.powi(first as i32), 0.0);
    for power in (first..freedom - 1).step_by(2) {
        sum += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
    }
    let within = if first == 1 { FRAC_2_PI * (angle + angle.sin() * sum) } else { angle.sin() * sum };
    (1.0 - within) / 2.0
}

#[cfg(test)]
mod tests {
    use super::tail;

    #[test]
    fn agrees_with_printed_tables() {
        let critical = [(0, 2.326), (1, 31.821), (2, 6.965), (3, 4.541), (8, 2.896), (15, 2.602), (120, 2.358)];
        for (freedom, t) in critical {
            assert!((tail(t, freedom) - 0.01).abs() < 2e-5, "{freedom}: {}", tail(t, freedom));
        }
    }
}
