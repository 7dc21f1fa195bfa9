//! The values of `--since` and `--until`.

use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan, civil};
use prof_model::Profile;

use crate::caption::local_time;
use crate::messages;

/// All in nanoseconds.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Moment {
    AfterStart(u64),
    BeforeEnd(u64),
    /// A reading of the profile's own clock, as `prof script` prints it.
    Reading(u64),
    Unix(u64),
    TimeOfDay(civil::Time),
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text.trim(), &TimeZone::system()).ok_or(
            "write an offset from the start (90s, 2.5) or the end (-5m), '5m ago', a time of day (03:10), \
             a date ('2025-03-01 03:10'), or @ and the seconds that prof script prints",
        )
    }
}

/// `SINCE..UNTIL`, of which either may be missing.
#[derive(Clone, Debug)]
pub(crate) struct Period {
    pub(super) since: Option<Moment>,
    pub(super) until: Option<Moment>,
}

impl FromStr for Period {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (since, until) = text.split_once("..").ok_or("write two times, as in 03:10..03:15 or 0..90s")?;
        let moment = |text: &str| Some(text).filter(|text| !text.is_empty()).map(str::parse).transpose();
        Ok(Self { since: moment(since)?, until: moment(until)? })
    }
}

impl Moment {
    fn parse(text: &str, zone: &TimeZone) -> Option<Self> {
        if let Some(seconds) = text.strip_prefix('@') {
            return length(seconds).map(Self::Reading);
        } else if let Some(offset) = text.strip_prefix('-') {
            return length(offset).map(Self::BeforeEnd);
        } else if let Some(age) = text.strip_suffix("ago") {
            return Some(Self::Unix(nanoseconds(Timestamp::now()).saturating_sub(length(age.trim())?)));
        } else if let Some(offset) = length(text.strip_prefix('+').unwrap_or(text)) {
            return Some(Self::AfterStart(offset));
        }
        let local = || zone.to_timestamp(text.parse().ok()?).ok();
        if let Some(timestamp) = text.parse().ok().or_else(local) {
            return Some(Self::Unix(nanoseconds(timestamp)));
        }
        let time = ["%H:%M", "%H:%M:%S%.f"].iter().find_map(|format| civil::Time::strptime(format, text).ok());
        time.map(Self::TimeOfDay)
    }

    /// A time of day means its first occurrence after `after`; without that, the one nearest to the profile.
    fn resolve(&self, span: &Range<u64>, after: Option<u64>, zone: &TimeZone) -> Option<u64> {
        match *self {
            Self::AfterStart(offset) => Some(span.start.saturating_add(offset)),
            Self::BeforeEnd(offset) => Some(span.end.saturating_sub(offset)),
            Self::Reading(time) | Self::Unix(time) => Some(time),
            Self::TimeOfDay(time) => {
                let day = zone.to_datetime(timestamp(after.unwrap_or(span.end))?).date();
                let on_day = |days: i32| zone.to_timestamp(day.checked_add(days.days()).ok()?.to_datetime(time)).ok();
                let latest_first = [1, 0, -1].into_iter().filter_map(on_day).map(nanoseconds);
                match after {
                    Some(after) => latest_first.filter(|&time| time > after).min(),
                    None => latest_first
                        .min_by_key(|&time| span.start.saturating_sub(time).max(time.saturating_sub(span.end))),
                }
            }
        }
    }
}

/// Seconds, or a duration with units. Decimals are read as digits, since an `f64` cannot hold a Unix time exactly.
fn length(text: &str) -> Option<u64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let in_seconds = || format!("{whole}{fraction:0<9.9}").parse().ok();
    let with_units = || humantime::parse_duration(text).ok()?.as_nanos().try_into().ok();
    let is_number = text.contains(|c: char| c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_digit() || c == '.');
    if is_number { in_seconds() } else { with_units() }
}

fn nanoseconds(timestamp: Timestamp) -> u64 {
    timestamp.as_nanosecond().clamp(0, u64::MAX.into()) as u64
}

fn timestamp(nanoseconds: u64) -> Option<Timestamp> {
    Timestamp::from_nanosecond(nanoseconds.into()).ok()
}

fn span(profile: &Profile) -> Option<Range<u64>> {
    let times = || profile.samples.iter().filter_map(|sample| sample.time);
    profile.span().or_else(|| Some(times().min()?..times().max()?))
}

/// The times to keep, on the profile's clock.
pub(super) fn window(
    since: Option<&Moment>,
    until: Option<&Moment>,
    profile: &Profile,
) -> anyhow::Result<Option<Range<u64>>> {
    if since.is_none() && until.is_none() {
        return Ok(None);
    }
    // The filter will say that there are no times.
    let Some(span) = span(profile) else { return Ok(Some(0..u64::MAX)) };
    ensure!(
        profile.has_dates()
            || ![since, until].iter().any(|end| matches!(end, Some(Moment::Unix(_) | Moment::TimeOfDay(_)))),
        "the input's times do not say what time of day it was: give --since and --until as offsets, such as 90s"
    );
    window_in(since, until, &span).map(Some)
}

pub(super) fn window_in(
    since: Option<&Moment>,
    until: Option<&Moment>,
    span: &Range<u64>,
) -> anyhow::Result<Range<u64>> {
    let zone = TimeZone::system();
    let resolve = |moment: &Moment, after| {
        moment.resolve(span, after, &zone).context("--since or --until lies outside the calendar")
    };
    let start = since.map(|since| resolve(since, None)).transpose()?;
    let end = until.map(|until| resolve(until, start)).transpose()?;
    if start.zip(end).is_some_and(|(start, end)| start >= end) {
        return Err(messages::wrong_usage(
            "--until must be later than --since; offsets count from the profile's start",
        ));
    }
    Ok(start.unwrap_or(0)..end.unwrap_or(u64::MAX))
}

pub(super) fn describe_span(profile: &Profile) -> String {
    let span = span(profile).unwrap_or_default();
    let length = humantime::format_duration(Duration::from_millis(span.end.saturating_sub(span.start) / 1_000_000));
    match local_time(profile, span.start).zip(local_time(profile, span.end)) {
        Some((start, end)) => format!("the input lasts {length}, from {start} to {end}"),
        _ => format!("the input lasts {length}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: u64 = 1_000_000_000;

    fn zone() -> TimeZone {
        TimeZone::fixed(jiff::tz::offset(2))
    }

    fn at(local: &str) -> u64 {
        nanoseconds(zone().to_timestamp(local.parse().unwrap()).unwrap())
    }

    fn resolve(text: &str, span: Range<&str>, after: Option<&str>) -> u64 {
        Moment::parse(text, &zone()).unwrap().resolve(&(at(span.start)..at(span.end)), after.map(at), &zone()).unwrap()
    }

    #[test]
    fn reads_each_form() {
        let forms = [
            ("2.5", Moment::AfterStart(2_500_000_000)),
            ("+1m 30s", Moment::AfterStart(90 * SECOND)),
            ("1.5s", Moment::AfterStart(1_500_000_000)),
            ("-5m", Moment::BeforeEnd(300 * SECOND)),
            ("@1740791400.000001", Moment::Reading(1_740_791_400_000_001_000)),
            ("3:10", Moment::TimeOfDay(civil::time(3, 10, 0, 0))),
            ("03:10:20.5", Moment::TimeOfDay(civil::time(3, 10, 20, 500_000_000))),
            ("2025-03-01", Moment::Unix(at("2025-03-01 00:00"))),
            ("2025-03-01 03:10", Moment::Unix(1_740_791_400 * SECOND)),
            ("2025-03-01T01:10:00Z", Moment::Unix(1_740_791_400 * SECOND)),
        ];
        for (text, moment) in forms {
            assert_eq!(Moment::parse(text, &zone()), Some(moment), "{text}");
        }
        for text in ["", ".", "1.2.3", "soon", "25:00", "--thread", "99999999999999999999"] {
            assert_eq!(Moment::parse(text, &zone()), None, "{text}");
        }
    }

    #[test]
    fn a_time_of_day_is_the_one_in_or_nearest_to_the_profile() {
        let night = "2025-03-01 23:00".."2025-03-02 01:00";
        assert_eq!(resolve("23:30", night.clone(), None), at("2025-03-01 23:30"));
        assert_eq!(resolve("22:00", night.clone(), None), at("2025-03-01 22:00"));
        assert_eq!(resolve("01:30", night, None), at("2025-03-02 01:30"));
    }

    #[test]
    fn over_several_days_since_is_the_latest_and_until_follows_it() {
        let days = "2025-03-01 00:00".."2025-03-03 03:12";
        assert_eq!(resolve("03:10", days.clone(), None), at("2025-03-03 03:10"));
        assert_eq!(resolve("03:15", days, Some("2025-03-03 03:10")), at("2025-03-03 03:15"));
    }
}
