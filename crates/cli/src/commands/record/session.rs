//! A recording is a rule for cutting the samples into intervals, and the sinks that get each interval.

use std::time::{Duration, Instant};

use prof_flame::Finding;
use prof_model::{Failure, Profile};
use prof_record::Recorder;

use super::faults::Faults;
use super::sinks::Sink;
use super::summary::{Progress, Totals};
use crate::launch::Launched;
use crate::memory::return_free_memory;
use crate::messages;

/// Samples arrive four times a second or once, so this appends at least once a second.
const APPEND_AFTER: Duration = Duration::from_millis(740);

#[derive(Clone, Copy)]
pub(super) enum Cutting {
    Never,
    Every(Duration),
}

impl Cutting {
    /// Counting from the very start keeps late rounds from adding up. A step of the clock begins a new run.
    fn is_due(self, last_cut: Duration, recorder: &Recorder) -> bool {
        let Self::Every(length) = self else { return false };
        let number = |time: Duration| time.as_nanos() / length.as_nanos();
        number(recorder.elapsed()) > number(last_cut) || recorder.profile().runs.len() > 1
    }
}

pub(super) struct Session {
    pub recorder: Recorder,
    pub cutting: Cutting,
    pub sinks: Vec<Box<dyn Sink>>,
    /// Neither a graph nor a command is a reason to go on.
    pub ends_with_sinks: bool,
    pub progress: Progress,
}

pub(super) struct Ended {
    /// Of the last interval.
    pub profile: Profile,
    /// By each sink.
    pub saved: Vec<anyhow::Result<()>>,
    pub totals: Totals,
    pub is_only_interval: bool,
}

impl Session {
    /// Runs until sampling stops, and calls `on_stop` before it waits for the last names. That gives how the
    /// command failed.
    pub(super) fn run(&mut self, command: Option<&Launched>, on_stop: impl FnOnce() -> Option<Failure>) -> Ended {
        let (mut totals, mut last_append, mut last_cut) = (Totals::default(), self.now(), Duration::ZERO);
        self.grow();
        let (mut is_only_interval, mut faults) = (true, Faults::default());
        self.progress.show(totals);
        while self.recorder.advance() {
            command.into_iter().for_each(Launched::go_on);
            if self.cutting.is_due(last_cut, &self.recorder) {
                last_cut = self.recorder.elapsed();
                let profile = self.recorder.cut();
                let failures = self.complete(&profile).into_iter().filter_map(Result::err);
                failures.for_each(|error| messages::warning(format_args!("{error:#}")));
                (totals, last_append, is_only_interval) = (totals.plus(&profile), self.now(), false);
                self.grow();
                self.warn_of(faults.new_in(&profile));
                drop(profile);
                return_free_memory();
            } else if self.time_since(last_append) >= APPEND_AFTER {
                last_append = self.now();
                self.recorder.await_names();
                self.grow();
                self.progress.show(totals.plus(self.recorder.profile()));
            }
        }
        let failure = on_stop();
        // A second Ctrl-C may not wait for the names.
        self.grow();
        self.progress.draw("Naming the last frames");
        let mut profile = self.recorder.cut();
        self.progress.erase();
        profile.tracks_mut().flat_map(|track| &mut track.runs).for_each(|run| run.failure = failure);
        let saved = self.complete(&profile);
        if !is_only_interval {
            self.warn_of(faults.new_in(&profile));
        }
        Ended { totals: totals.plus(&profile), saved, profile, is_only_interval }
    }

    /// By the clock, and in the recording, which may lag behind it or be catching up.
    fn now(&self) -> (Instant, Duration) {
        (Instant::now(), self.recorder.elapsed())
    }

    fn time_since(&self, (instant, elapsed): (Instant, Duration)) -> Duration {
        instant.elapsed().max(self.recorder.elapsed().saturating_sub(elapsed))
    }

    fn grow(&mut self) {
        self.sinks.iter_mut().for_each(|sink| sink.grow(self.recorder.profile()));
        if self.ends_with_sinks && self.sinks.iter().all(|sink| sink.is_gone()) {
            self.recorder.stopper().stop();
        }
    }

    fn complete(&mut self, profile: &Profile) -> Vec<anyhow::Result<()>> {
        self.sinks.iter_mut().map(|sink| sink.complete(profile)).collect()
    }

    fn warn_of(&self, findings: Vec<Finding>) {
        for finding in findings.into_iter().filter(|finding| !finding.is_among(self.recorder.notices())) {
            self.progress.erase();
            messages::warning(format!("{} {}", finding.problem, finding.fix.unwrap_or_default()).trim_end());
        }
    }
}
