//! The name of one interval of a continuous recording, which tells when it starts.

use std::ffi::OsStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// In UTC, so that names sort by time even when the clocks go back.
const FORMAT: &str = "prof-%Y%m%dT%H%M%S%.3fZ.data";

pub(crate) fn starting_at(unix_nanoseconds: u64) -> String {
    Timestamp::from_nanosecond(unix_nanoseconds.into()).unwrap_or_default().strftime(FORMAT).to_string()
}

pub(crate) fn start_of(name: &OsStr) -> Option<Timestamp> {
    TimeZone::UTC.to_timestamp(DateTime::strptime(FORMAT, name.as_encoded_bytes()).ok()?).ok()
}
