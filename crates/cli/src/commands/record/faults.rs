//! The verdict of a continuous recording. Whoever runs one should learn of a fault now, not during the incident.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};

use prof_flame::{Cause, Finding};
use prof_model::{Profile, Walk};

use crate::advice;

/// Past this many, a machine on which ever new binaries run would flood the log.
const MOST_TOLD: usize = 1000;

/// A finding without its figures, which differ from one interval to the next.
#[derive(PartialEq, Eq, Hash)]
struct Fault {
    cause: Discriminant<Cause>,
    walk: Option<Walk>,
    /// The path of the module that is most to blame, or the words of a note.
    subject: String,
}

impl Fault {
    fn of(finding: &Finding, profile: &Profile) -> Self {
        let (walk, module) = match finding.cause {
            Cause::BrokenWalk { walk, module } => (Some(walk), module),
            Cause::Unnamed { module } => (None, module),
            Cause::DamagedDebugInfo { module } => (None, Some(module)),
            _ => (None, None),
        };
        let subject = match module {
            Some(module) => &profile[profile[module].path],
            None if finding.cause == Cause::Other => &finding.problem,
            None => "",
        };
        // Ids are digits too, as in `perf-1234.map`, and so are figures with their units.
        let words = subject.split(' ').filter(|word| !matches!(*word, "ns" | "µs" | "ms" | "s" | "min"));
        let subject = words.flat_map(str::chars).filter(|c| c.is_alphabetic()).collect();
        Self { cause: discriminant(&finding.cause), walk, subject }
    }
}

#[derive(Default)]
pub(super) struct Faults {
    told: HashSet<Fault>,
}

impl Faults {
    /// The findings of an interval, in any of its events, that no earlier one had.
    pub(super) fn new_in(&mut self, interval: &Profile) -> Vec<Finding> {
        interval.by_event().flat_map(|event| self.new_in_event(&event)).collect()
    }

    fn new_in_event(&mut self, interval: &Profile) -> Vec<Finding> {
        let mut findings = advice::verdict(interval).findings;
        // A quiet interval is no fault, and the shares of a few samples are chance.
        let is_quiet = |finding: &Finding| {
            use Cause::{FewSamples, Idle, NothingRan, TooFewEvents, TooShort};
            matches!(finding.cause, FewSamples | Idle | NothingRan | TooFewEvents | TooShort)
        };
        if findings.iter().any(is_quiet) {
            findings.retain(|finding| finding.cause == Cause::Other);
        }
        findings.retain(|finding| self.told.len() < MOST_TOLD && self.told.insert(Fault::of(finding, interval)));
        findings
    }
}
