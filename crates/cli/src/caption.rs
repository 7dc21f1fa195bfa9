//! One line that says what a profile is of.

use std::collections::BTreeSet;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use prof_flame::outline::{Elide, elide};
use prof_flame::{Amount, Weight};
use prof_model::{Profile, Run};

const LONGEST_TARGET: usize = 60;

/// `unit` replaces the weight's own.
pub(crate) fn of(profile: &Profile, weight: Weight, unit: Option<&str>) -> String {
    of_mean(profile, weight, unit, 1)
}

/// For a profile that holds `repeats` runs of one job: its amount is their mean.
pub(crate) fn of_mean(profile: &Profile, weight: Weight, unit: Option<&str>, repeats: usize) -> String {
    let runs = &profile.runs;
    let common = |field: fn(&Run) -> &str, plural: &str| {
        let values: BTreeSet<&str> = runs.iter().map(field).filter(|value| !value.is_empty()).collect();
        if values.len() > 1 {
            Some(format!("{} {plural}", values.len()))
        } else {
            values.first().map(|&one| one.to_owned())
        }
    };
    let target =
        common(|run| &run.target, "targets").map(|target| elide(&target, LONGEST_TARGET, Elide::End).into_owned());
    let frequency =
        runs.first().and_then(|run| run.frequency).filter(|&hz| runs.iter().all(|run| run.frequency == Some(hz)));
    let rate = frequency.map(|hz| format!(" at {hz} Hz")).unwrap_or_default();
    let event = common(|run| &run.event, "events").map(|event| event + &rate);
    let mean = weight.total(profile) / repeats as f64;
    let mut amount = Amount(mean, unit.unwrap_or_else(|| weight.unit(profile))).to_string();
    // Several threads make it longer than the recording.
    if profile.is_wall_clock() && weight == Weight::Period {
        amount.push_str(" of thread time");
    }
    if repeats > 1 {
        amount += &format!(" (the mean of {repeats} runs)");
    }
    let parts = [Some(amount), event, target, common(|run| &run.host, "hosts"), when(profile)];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn when(profile: &Profile) -> Option<String> {
    let span = profile.span().filter(|span| !span.is_empty())?;
    let length = Amount((span.end - span.start) as f64, "ns");
    Some(match local_time(profile, span.start) {
        Some(start) => format!("{length} from {start}"),
        None => format!("over {length}"),
    })
}

pub(crate) fn local_time(profile: &Profile, time: u64) -> Option<String> {
    let timestamp = Timestamp::from_nanosecond(time.into()).ok().filter(|_| profile.has_dates())?;
    Some(timestamp.to_zoned(TimeZone::system()).strftime("%F %T %Z").to_string())
}

#[cfg(test)]
mod tests {
    use prof_model::Sample;

    use super::*;

    #[test]
    fn repeated_runs_are_captioned_with_their_mean() {
        let mut profile = Profile::default();
        profile.samples.push(Sample { count: 600.0, ..Sample::default() });
        assert_eq!(of(&profile, Weight::Samples, None), "600 samples");
        assert_eq!(of_mean(&profile, Weight::Samples, None, 3), "200 samples (the mean of 3 runs)");
    }
}
