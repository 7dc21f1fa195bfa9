//! The profile that is being made, and the runs of each of its tracks.

use prof_model::{Notice, Profile, Run, Sample};

use super::runs::Runs;

pub(super) struct Output {
    pub profile: Profile,
    /// Every record before then has been taken. It is on the clock of the records.
    pub now: u64,
    /// For each track, and there is at least one. All begin and end together.
    runs: Vec<Runs>,
}

impl Output {
    /// Each profile starts with a copy of these runs, one for each track.
    pub(super) fn new(templates: impl Iterator<Item = Run>, start: u64, clock_offset: u64) -> Self {
        let runs = templates.map(|run| Runs::new(run, start, clock_offset)).collect();
        Self { profile: Profile::default(), now: start, runs }
    }

    /// Moves the start of runs that have no samples yet.
    pub(super) fn start_at(&mut self, start: u64) {
        self.now = start;
        self.runs.iter_mut().for_each(|runs| runs.start = start);
    }

    /// When the current runs began, on the clock of the records.
    pub(super) fn began(&self) -> u64 {
        self.runs[0].start
    }

    /// The time that a sample gets for that of a record.
    pub(super) fn date(&self, time: u64) -> u64 {
        time.wrapping_add(self.runs[0].clock_offset)
    }

    pub(super) fn add(&mut self, track: usize, samples: impl IntoIterator<Item = Sample>) {
        self.profile.track_mut(track).samples.extend(samples);
    }

    pub(super) fn samples(&self, track: usize) -> &[Sample] {
        self.profile.tracks().nth(track).map_or(&[], |track| &track.samples)
    }

    pub(super) fn runs(&mut self, track: usize) -> &mut Runs {
        let track = if track < self.runs.len() { track } else { 0 };
        &mut self.runs[track]
    }

    /// It is of the whole recording, so whichever event is read has it.
    pub(super) fn notify(&mut self, notice: &Notice) {
        self.runs.iter_mut().for_each(|runs| runs.notify(notice));
    }

    pub(super) fn is_stepped_to(&self, clock_offset: u64) -> bool {
        self.runs[0].is_stepped_to(clock_offset)
    }

    /// Starts new runs, whose samples are dated by this offset.
    pub(super) fn step(&mut self, clock_offset: u64) {
        self.runs.iter_mut().for_each(|runs| runs.step(self.now, clock_offset));
    }

    /// Brings the profile's runs up to date. Each also gets the `standing` notices.
    pub(super) fn publish(&mut self, standing: &[Notice]) {
        for (track, runs) in self.runs.iter_mut().enumerate() {
            let mut runs = runs.until(self.now);
            runs.iter_mut().for_each(|run| run.notices.extend_from_slice(standing));
            self.profile.track_mut(track).runs = runs;
        }
    }

    /// Gives the profile, and starts the next where it ends.
    pub(super) fn cut(&mut self, standing: &[Notice]) -> Profile {
        self.publish(standing);
        let mut finished = std::mem::take(&mut self.profile);
        for track in finished.tracks_mut().filter(|track| track.runs.len() > 1) {
            // The clock was set at this very moment.
            track.runs.pop_if(|run| run.span.as_ref().is_some_and(|span| span.is_empty()));
        }
        self.runs.iter_mut().for_each(|runs| runs.forget_profile(self.now));
        self.publish(standing);
        finished
    }
}
