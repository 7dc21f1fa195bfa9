//! How the lengths, times and threads of waits and calls are written.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use prof_flame::{Amount, Lengths};
use prof_model::Profile;

use super::QUIET;
use super::grid::Cell;

const DAY: u64 = 86_400 * 1_000_000_000;

/// With three digits.
pub(crate) fn length(nanoseconds: u64) -> String {
    let step = 10_u64.pow(nanoseconds.checked_ilog10().unwrap_or(0).saturating_sub(2));
    Amount((nanoseconds.saturating_add(step / 2) / step * step) as f64, "ns").to_string()
}

pub(super) fn count(count: u64) -> String {
    Amount(count as f64, "").to_string().trim_end().to_owned()
}

/// The count, the median, p99 and the maximum.
pub(super) fn cells(lengths: Option<&Lengths>) -> [Cell; 4] {
    let Some(lengths) = lengths else { return std::array::from_fn(|_| Cell::plain("")) };
    let [median, p99, max] = [lengths.median, lengths.p99, lengths.max].map(|it| Cell::plain(length(it)));
    [Cell::new(count(lengths.count), QUIET), median, p99, max]
}

pub(super) fn thread(name: &str, tid: Option<u32>) -> String {
    tid.map_or_else(|| name.to_owned(), |tid| format!("{name} ({tid})"))
}

/// Writes times as `--since` takes them.
pub(crate) struct Clock {
    /// Without dates there is none, and times count from `origin`.
    format: Option<&'static str>,
    origin: u64,
}

impl Clock {
    pub(crate) fn of(profile: &Profile) -> Self {
        let span = profile.span().unwrap_or_default();
        let format = if span.end.saturating_sub(span.start) < DAY { "%T%.3f" } else { "%F %T%.3f" };
        Self { format: profile.has_dates().then_some(format), origin: span.start }
    }

    pub(super) fn show(&self, time: u64) -> String {
        match self.format.zip(Timestamp::from_nanosecond(time.into()).ok()) {
            Some((format, moment)) => moment.to_zoned(TimeZone::system()).strftime(format).to_string(),
            None => format!("{:.3}s", time.saturating_sub(self.origin) as f64 / 1e9),
        }
    }
}
