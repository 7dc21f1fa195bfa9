//! Fisher's exact test: could two counts come from one and the same share?

use statrs::function::gamma::ln_gamma;

/// Whether the chance of a change at least as large, in the same direction, is below `limit`.
///
/// `hits` of `samples`, before and after; all are whole numbers. The test is exact because most functions have a
/// handful of samples, where the normal approximation raises false alarms. The tail is summed here because
/// `statrs` sums every term of it, one for each hit, and this runs for each box of a graph on counts of any size.
pub(crate) fn is_rarer_than(limit: f64, hits: [f64; 2], samples: [f64; 2]) -> bool {
    let [gained, lost] = if hits[1] * samples[0] > hits[0] * samples[1] { [1, 0] } else { [0, 1] };
    let (mut more, mut fewer) = (hits[gained], hits[lost]);
    let (n, m) = (samples[gained], samples[lost]);
    let mut term = (ln_choose(n, more) + ln_choose(m, fewer) - ln_choose(n + m, more + fewer)).exp();
    let mut chance = term;
    // Each turn moves one more hit to the side that gained. The terms only shrink.
    while chance < limit && term > limit * 1e-9 && fewer > 0.0 && more < n {
        term *= (n - more) * fewer / ((more + 1.0) * (m - fewer + 1.0));
        (more, fewer) = (more + 1.0, fewer - 1.0);
        chance += term;
    }
    chance < limit
}

fn ln_choose(n: f64, k: f64) -> f64 {
    ln_gamma(n + 1.0) - ln_gamma(k + 1.0) - ln_gamma(n - k + 1.0)
}

#[cfg(test)]
mod tests {
    use super::is_rarer_than;

    #[test]
    fn no_change_is_never_rare() {
        for (hits, samples) in [([0.0, 0.0], [9.0, 5.0]), ([9.0, 5.0], [9.0, 5.0]), ([1e9, 2e9], [4e9, 8e9])] {
            assert!(!is_rarer_than(0.005, hits, samples), "{hits:?} of {samples:?}");
        }
    }
}
