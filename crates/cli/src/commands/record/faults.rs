//! The verdict of a continuous recording. Whoever runs one should learn of a fault now, not during the incident.

use std::collections::HashSet;
use std::mem::{Discriminant, discriminant};

use prof_flame::{Cause, Finding};
use prof_model::{ModuleId, Profile, Walk};

use crate::advice;

/// Past this many, a machine on which ever new binaries run would flood the log.
const MOST_TOLD: usize = 1000;

/// A finding without its figures, which differ from one interval to the next.
#[derive(PartialEq, Eq, Hash)]
struct Fault {
    cause: Discriminant<Cause>,
    walk: Option<Walk>,
    notice: Option<u32>,
    /// The path of the module that is most to blame, what a notice is about, or else the finding's words.
    subject: String,
}

impl Fault {
    fn of(finding: &Finding, profile: &Profile) -> Self {
        let path = |module: Option<ModuleId>| module.map_or("", |module| &profile[profile[module].path]).to_owned();
        let (walk, notice, subject) = match finding.cause {
            Cause::BrokenWalk { walk, module } => (Some(walk), None, path(module)),
            Cause::Unnamed { module } => (None, None, path(module)),
            Cause::DamagedDebugInfo { module } => (None, None, path(Some(module))),
            Cause::UnsupportedInterpreter(language) => (None, None, language.key()),
            Cause::Notice(ref notice) => {
                let (code, subject) = notice.topic();
                (None, Some(code), subject)
            }
            Cause::Other => (None, None, finding.problem.clone()),
            _ => (None, None, String::new()),
        };
        // Ids differ too, as in `perf-1234.map`.
        let subject = subject.chars().filter(|c| c.is_alphabetic()).collect();
        Self { cause: discriminant(&finding.cause), walk, notice, subject }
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
            findings.retain(|finding| {
                matches!(finding.cause, Cause::Notice(_) | Cause::UnsupportedInterpreter(_) | Cause::Other)
            });
        }
        findings.retain(|finding| self.told.len() < MOST_TOLD && self.told.insert(Fault::of(finding, interval)));
        findings
    }
}
