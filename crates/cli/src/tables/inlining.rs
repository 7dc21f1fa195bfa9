//! The remark that a table of Java methods needs where the JVM keeps no record of inlined code.

use prof_flame::{Weight, report};
use prof_model::Profile;

const MOST_METHODS: usize = 3;
const LEAST_PERCENT: f64 = 2.0;

/// Absent unless that can hide a method of some weight.
pub(crate) fn hidden_by_inlining(profile: &Profile, weight: Weight, width: usize) -> Option<String> {
    let total: f64 = profile.samples.iter().map(|sample| weight.of(sample)).sum();
    let shares = report::unplaced_java(profile, weight).into_iter().map(|(name, own)| (name, 100.0 * own / total));
    let large = shares.filter(|&(_, percent)| percent >= LEAST_PERCENT).take(MOST_METHODS);
    let methods = Vec::from_iter(large.map(|(name, percent)| format!("{name} ({percent:.0}%)")));
    let sentence = format!(
        "The time in {} may be that of callees which the JVM inlined and keeps no record of. To see those, start it \
         with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.",
        methods.join(", ")
    );
    (!methods.is_empty()).then(|| super::remark(&sentence, width))
}
