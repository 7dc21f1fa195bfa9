//! The units in which other profilers give weights.

use prof_model::{Run, Unit, printable};

/// Ours, and how many of those one of theirs is. `None` for a plain count.
pub(super) fn convert(unit: &str) -> Option<(Unit, f64)> {
    Some(match unit {
        "nanoseconds" | "ns" => (Unit::Nanoseconds, 1.0),
        "microseconds" | "us" => (Unit::Nanoseconds, 1e3),
        "milliseconds" | "ms" => (Unit::Nanoseconds, 1e6),
        "seconds" | "s" => (Unit::Nanoseconds, 1e9),
        "bytes" => (Unit::Bytes, 1.0),
        _ => return None,
    })
}

/// Our name for a type of sample, as pprof and OpenTelemetry name them.
pub(super) fn event_name(sample_type: &str, unit: Unit) -> &str {
    match (sample_type, unit) {
        ("cpu", Unit::Nanoseconds) => "cpu-clock",
        ("wall", Unit::Nanoseconds) => Run::WALL_CLOCK,
        _ => sample_type,
    }
}

/// Of rows that are weighed by their periods.
pub(super) fn weighed_run(event: &str, unit: Unit) -> Run {
    Run { event: printable(event).into_owned(), unit, uneven_periods: true, ..Run::default() }
}
