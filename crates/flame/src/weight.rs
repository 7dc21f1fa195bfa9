//! What the width of a box measures.

use prof_model::{Profile, Run, Sample, State, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// Each sample counts once.
    Samples,
    /// Each sample counts as the time or the events that it stands for.
    Period,
}

impl Weight {
    /// Samples when all stand for the same period, or some for none that is known; else the period.
    pub fn default_for(profile: &Profile) -> Self {
        let mut periods = profile.samples.iter().map(|sample| sample.period as f64 / sample.count);
        let first = periods.next();
        let uneven = profile.runs.iter().any(|run| run.uneven_periods) || periods.any(|period| Some(period) != first);
        let timed = profile.runs.iter().any(|run| run.event == Run::WALL_CLOCK);
        if timed || (uneven && Self::Period.is_known_for(profile)) { Self::Period } else { Self::Samples }
    }

    /// Whether every sample has this weight. Folded text, for one, has no periods.
    pub fn is_known_for(self, profile: &Profile) -> bool {
        let has_period = |sample: &Sample| sample.period > 0 || sample.state != State::Running;
        self == Self::Samples || profile.samples.iter().all(has_period)
    }

    pub fn of(self, sample: &Sample) -> f64 {
        match self {
            Self::Samples => sample.count,
            Self::Period => sample.period as f64,
        }
    }

    /// What to write after a number: `samples`, `ns`, or the event's name.
    pub fn unit(self, profile: &Profile) -> &str {
        match (self, profile.runs.iter().find(|run| !run.event.is_empty())) {
            (Self::Samples, _) => "samples",
            (Self::Period, Some(Run { unit: Unit::Nanoseconds, .. })) => "ns",
            (Self::Period, Some(run)) => &run.event,
            (Self::Period, None) => "events",
        }
    }
}
