//! The description of the current profile: how it was taken, over what time, and what went wrong.

use prof_model::{Notice, Run};

use crate::SECOND;

/// Less is noise in reading two clocks.
const LEAST_STEP: u64 = SECOND / 100;

/// A profile has one run, and one more for each time that the clock was set.
pub(super) struct Runs {
    pub current: Run,
    /// When it began, on the clock of the records.
    pub start: u64,
    /// Added to the time of a record to give that of a sample.
    pub clock_offset: u64,
    earlier: Vec<Run>,
    template: Run,
}

impl Runs {
    pub(super) fn new(template: Run, start: u64, clock_offset: u64) -> Self {
        Self { current: template.clone(), start, clock_offset, earlier: Vec::new(), template }
    }

    pub(super) fn notify(&mut self, notice: &Notice) {
        if !self.current.notices.contains(notice) {
            self.current.notices.push(notice.clone());
        }
    }

    pub(super) fn until(&mut self, now: u64) -> Vec<Run> {
        self.extend_to(now);
        self.earlier.iter().chain([&self.current]).cloned().collect()
    }

    pub(super) fn is_stepped_to(&self, clock_offset: u64) -> bool {
        self.step_to(clock_offset).unsigned_abs() >= LEAST_STEP
    }

    pub(super) fn step(&mut self, now: u64, clock_offset: u64) {
        let step = self.step_to(clock_offset);
        self.notify(&Notice::ClockStepped { by: step.unsigned_abs(), is_ahead: step > 0 });
        self.extend_to(now);
        self.earlier.push(std::mem::replace(&mut self.current, self.template.clone()));
        (self.start, self.clock_offset) = (now, clock_offset);
    }

    pub(super) fn forget_profile(&mut self, now: u64) {
        (self.current, self.earlier, self.start) = (self.template.clone(), Vec::new(), now);
    }

    fn step_to(&self, clock_offset: u64) -> i64 {
        clock_offset.wrapping_sub(self.clock_offset) as i64
    }

    fn extend_to(&mut self, now: u64) {
        let [start, end] = [self.start, now].map(|time| time.wrapping_add(self.clock_offset));
        self.current.span = (now > 0).then_some(start..end);
    }
}
