//! `prof report --by time`.

use std::num::NonZeroU64;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use prof_flame::Weight;
use prof_flame::report::{self, Interval};
use prof_model::{Profile, State};
use serde_json::json;

use super::{Page, View};
use crate::tables;
use crate::values::parse_length;

const MILLISECOND: u64 = 1_000_000;
const SECOND: u64 = 1000 * MILLISECOND;
const DAY: u64 = 86_400 * SECOND;
/// In milliseconds.
const ROUND_LENGTHS: [u64; 16] =
    [10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 30_000, 60_000, 300_000, 900_000, 3_600_000, 21_600_000];
const DEFAULT_ROWS: u64 = 64;
const MOST_ROWS: u64 = 100_000;
const MOST_PIECES: u128 = 100_000_000;
/// With fewer in the average interval, chance decides which function leads.
const FEWEST_SAMPLES: u64 = 100;

pub(super) fn parse_interval(text: &str) -> Result<NonZeroU64, &'static str> {
    let nanoseconds = parse_length(text).ok();
    nanoseconds.filter(|&length| length >= MILLISECOND).and_then(NonZeroU64::new).ok_or("write 1ms or more, as in 30s")
}

/// How many samples the selected time has before any other filter.
pub(super) fn samples_within(profile: &Profile, window: Option<&Range<u64>>) -> usize {
    let is_within = |time: &u64| window.is_none_or(|window| window.contains(time));
    profile.samples.iter().filter_map(|sample| sample.time).filter(is_within).count()
}

/// The length of a row goes by the `unfiltered` samples: longer rows would blur the spike that a filter picks out.
pub(super) fn view(page: &Page<'_>, unfiltered: usize) -> anyhow::Result<View> {
    let profile = page.profile;
    let span = profile.span().context("the input has no times: report on the recording or the perf script text")?;
    let duration = span.end - span.start;
    let samples = unfiltered.max(profile.samples.len()) as u64;
    let length = page.args.interval.unwrap_or_else(|| round_length(duration, samples));
    ensure!(duration / length < MOST_ROWS, "that would be over {MOST_ROWS} rows: give a longer --interval");
    // Rows start at round times of day.
    let origin = if profile.has_dates() { span.start - span.start % length } else { span.start };
    let waits = profile.samples.iter().filter(|sample| sample.state != State::Running);
    let has_only_waits = !profile.samples.is_empty() && waits.clone().count() == profile.samples.len();
    let with_waits = has_only_waits || page.args.select.asks_for_waits();
    if with_waits {
        ensure!(
            page.weight == Weight::Period,
            "a wait lasts through rows, so only its time can be shared out among them"
        );
        let pieces: u128 = waits.map(|wait| u128::from(wait.period / length)).sum();
        ensure!(pieces < MOST_PIECES, "that would cut the waits into too many pieces: give a longer --interval");
    }
    let mut intervals = report::intervals(profile, page.weight, origin, length, with_waits);
    hide_cpu_of_slivers(&mut intervals, span.start, span.end);
    keep_busiest(&mut intervals, page.args.limit);

    let format = match (duration >= DAY, length.get() % SECOND) {
        (true, _) => "%F %T",
        (false, 0) => "%T",
        (false, _) => "%T%.3f",
    };
    let time = |time: u64| match Timestamp::from_nanosecond(time.into()) {
        Ok(moment) if profile.has_dates() => moment.to_zoned(TimeZone::system()).strftime(format).to_string(),
        _ => format!("{}s", ((time - origin) / MILLISECOND) as f64 / 1e3),
    };
    let remark = format!(
        "Each row is {}. --since and --until take the times of the first column.",
        humantime::format_duration(Duration::from_nanos(length.get()))
    );
    let table = tables::intervals(&intervals, time, page.whole(), page.width);
    Ok(View {
        tables: vec![table, tables::remark(&remark, page.width)],
        json: json!({ "by": "time", "rows": intervals }),
    })
}

/// The rows of a long recording are chosen before it is read, so that its samples need not all be kept.
pub(super) fn length_if_long(duration: u64) -> Option<NonZeroU64> {
    (duration >= DAY / 24).then(|| round_length(duration, u64::MAX))
}

fn round_length(duration: u64, samples: u64) -> NonZeroU64 {
    let least = duration / (samples / FEWEST_SAMPLES).clamp(4, DEFAULT_ROWS);
    let round = ROUND_LENGTHS.into_iter().map(|length| length * MILLISECOND).find(|&length| length >= least);
    NonZeroU64::new(round.unwrap_or((least / DAY + 1) * DAY)).unwrap_or(NonZeroU64::MAX)
}

/// One sample in the millisecond that was recorded of an interval would pass for a spike of ten cores.
fn hide_cpu_of_slivers(intervals: &mut [Interval], start: u64, end: u64) {
    for interval in intervals {
        let recorded = interval.end.min(end).saturating_sub(interval.start.max(start));
        if recorded < (interval.end - interval.start) / 10 && recorded < SECOND {
            interval.cpu = None;
        }
    }
}

fn keep_busiest(intervals: &mut Vec<Interval>, limit: Option<usize>) {
    if let Some(limit) = limit.filter(|&limit| limit > 0) {
        intervals.sort_by(|a, b| b.total.total_cmp(&a.total));
        intervals.truncate(limit);
        intervals.sort_by_key(|interval| interval.start);
    }
}
