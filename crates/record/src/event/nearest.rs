//! The events that a wrong name may have meant.

use super::counters;

const MOST_NEAREST: usize = 3;

/// A sentence with the names that are most like `wanted`, of the counters and of these tracepoints.
pub(crate) fn nearest(wanted: &str, tracepoints: &[String]) -> String {
    let counters = counters::names();
    let event_of = |name: &'_ str| name.rsplit(':').next().unwrap_or_default().to_lowercase();
    let likeness = |name: &str| {
        let whole = strsim::normalized_damerau_levenshtein(wanted, name);
        let (own, asked) = (event_of(name), event_of(wanted));
        let without_group = strsim::normalized_damerau_levenshtein(&asked, &own);
        whole.max(without_group) + if own.ends_with(&asked) { 0.5 } else { 0.0 } + whole / 10.0
    };
    let mut ranked: Vec<(f64, &str)> =
        counters.iter().chain(tracepoints).map(|name| (likeness(name), &**name)).collect();
    ranked.sort_by(|left, right| right.0.total_cmp(&left.0));
    let names: Vec<&str> = ranked.into_iter().take(MOST_NEAREST).map(|(_, name)| name).collect();
    format!("The nearest: {}; `prof list` shows all", names.join(", "))
}
