//! Recognises a header that differs from an earlier one only in its time and period, as nearly all do.

use foldhash::HashMap;
use prof_model::Sample;

use crate::import::text::header::{parse_digits, parse_time};

/// A header in perf's default layout: `task time: period event:`.
pub(super) struct Parts<'a> {
    task: &'a [u8],
    time: u64,
    period: u64,
    event: &'a [u8],
}

impl<'a> Parts<'a> {
    pub(super) fn of(line: &'a [u8]) -> Option<Self> {
        let colon = memchr::memchr_iter(b':', line).find(|&at| line.get(at + 1).is_none_or(u8::is_ascii_whitespace))?;
        let (before, after) = (&line[..colon], line[colon + 1..].trim_ascii_start());
        let (task, time) = before.split_at(before.iter().rposition(|&byte| byte == b' ')? + 1);
        let (period, event) = after.split_at(after.iter().position(|&byte| byte == b' ')?);
        Some(Self { task, time: parse_time(time)?, period: parse_digits(period)?, event })
    }
}

/// The parts of the headers that have opened samples.
#[derive(Default)]
pub(super) struct Repeats {
    tasks: HashMap<Box<[u8]>, Sample>,
    /// With their tracks.
    events: HashMap<Box<[u8]>, usize>,
}

impl Repeats {
    /// `sample` is what a full reading made of a header that has nothing after its event.
    pub(super) fn remember(&mut self, parts: &Parts, track: usize, sample: Sample) {
        if (sample.time, sample.period) == (Some(parts.time), parts.period) {
            self.tasks.insert(parts.task.into(), sample);
            self.events.insert(parts.event.into(), track);
        }
    }

    pub(super) fn recall(&self, parts: &Parts) -> Option<(usize, Sample)> {
        let (earlier, &track) = (self.tasks.get(parts.task)?, self.events.get(parts.event)?);
        Some((track, Sample { time: Some(parts.time), period: parts.period, ..*earlier }))
    }
}
