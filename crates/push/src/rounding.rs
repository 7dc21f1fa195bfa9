//! Servers have only whole numbers, and folded text may have fractions.

/// The share of all counts that rounding may move.
const ROUNDING_ERROR: f64 = 0.005;

/// If some counts are not whole, this is the least power of ten that keeps their shares.
pub(crate) fn scale_for(counts: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let total: f64 = counts.clone().sum();
    let error = |scale: f64| counts.clone().map(|count| ((count * scale).round() / scale - count).abs()).sum::<f64>();
    let mut scales = (0..=f64::MAX_10_EXP).map(|exponent| 10f64.powi(exponent));
    scales.find(|&scale| error(scale) <= total * ROUNDING_ERROR).filter(|_| error(1.0) > 0.0)
}
