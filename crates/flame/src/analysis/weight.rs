//! What the width of a box measures.

use std::fmt;

use prof_model::{Profile, Run, Sample, State, Unit};

use crate::decimal::Exact;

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
        // Text that was printed without periods has no time to add up.
        let is_timed = profile.is_wall_clock() && (first.is_none() || profile.samples.iter().any(|row| row.period > 0));
        if is_timed || (uneven && Self::Period.is_known_for(profile)) { Self::Period } else { Self::Samples }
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

    /// The weight of all samples.
    pub fn total(self, profile: &Profile) -> f64 {
        profile.samples.iter().fold(0.0, |sum, sample| sum + self.of(sample))
    }

    /// What to write after a number: `samples`, `ns`, `B` for bytes, or the event's name.
    pub fn unit(self, profile: &Profile) -> &str {
        match (self, profile.runs.iter().find(|run| !run.event.is_empty())) {
            (Self::Samples, _) => "samples",
            (Self::Period, Some(Run { unit: Unit::Nanoseconds, .. })) => "ns",
            (Self::Period, Some(Run { unit: Unit::Bytes, .. })) => "B",
            (Self::Period, Some(run)) => &run.event,
            (Self::Period, None) => "events",
        }
    }
}

/// A weight and its [unit](Weight::unit), for people: `12,345 samples`, `1.25 s`.
#[derive(Clone, Copy, Debug)]
pub struct Amount<'a>(pub f64, pub &'a str);

impl fmt::Display for Amount<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, unit) = match *self {
            Self(time @ 1e9.., "ns") => (time / 1e9, "s"),
            Self(time @ 1e6.., "ns") => (time / 1e6, "ms"),
            Self(time @ 1e3.., "ns") => (time / 1e3, "µs"),
            Self(size @ 1e9.., "B") => (size / 1e9, "GB"),
            Self(size @ 1e6.., "B") => (size / 1e6, "MB"),
            Self(size @ 1e3.., "B") => (size / 1e3, "KB"),
            Self(1.0, "samples") => (1.0, "sample"),
            Self(value, unit) => (value, unit),
        };
        if value < 1000.0 && value.fract() == 0.0 {
            return write!(f, "{} {unit}", Exact(value));
        }
        let decimals = (2.0 - value.log10().floor()).clamp(2.0, 12.0) as usize;
        let digits = if value.fract() == 0.0 { Exact(value).to_string() } else { format!("{value:.decimals$}") };
        let (whole, fraction) = digits.split_once('.').unwrap_or((&digits, ""));
        for (index, group) in whole.as_bytes().rchunks(3).rev().flat_map(str::from_utf8).enumerate() {
            f.write_str(if index > 0 { "," } else { "" })?;
            f.write_str(group)?;
        }
        match fraction.trim_end_matches('0') {
            "" => write!(f, " {unit}"),
            fraction => write!(f, ".{fraction} {unit}"),
        }
    }
}
