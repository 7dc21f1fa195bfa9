//! One JVM, as all its readers need it.

use std::sync::Arc;

use super::counters::{Counters, Counts};
use super::history::{History, Moment, Reading};
use super::layout::Layout;
use crate::Memory;

pub(super) struct Process {
    pub memory: Arc<dyn Memory>,
    pub layout: Layout,
    pub counters: Counters,
    pub history: History,
    /// That of the sample which is being walked.
    pub moment: Moment,
}

impl Process {
    pub(super) fn new(memory: Arc<dyn Memory>, layout: Layout, counters: Counters) -> Self {
        Self { memory, layout, counters, history: History::default(), moment: Moment::default() }
    }

    /// As they are now.
    pub(super) fn counts(&self) -> Option<Counts> {
        self.counters.read(&*self.memory)
    }

    pub(super) fn take_reading(&mut self) -> Option<()> {
        self.counters.look_for_more(&*self.memory);
        let (began, counts) = (self.memory.now(), self.counts()?);
        self.history.add(Reading { began, ended: self.memory.now(), counts });
        Some(())
    }

    pub(super) fn begin_sample(&mut self, time: u64) {
        if !self.history.reaches(time) {
            self.take_reading();
        }
        self.moment = self.history.moment(time);
    }
}
