//! One JVM, as all its readers need it.

use std::sync::Arc;

use super::history::{History, Moment};
use super::layout::Layout;
use crate::Memory;

pub(super) struct Process {
    pub memory: Arc<dyn Memory>,
    pub layout: Layout,
    pub history: History,
    /// That of the sample which is being walked.
    pub moment: Moment,
    /// The highest id of any code that a sample has run in. Ids rise, so all lower ones had been given out by then.
    pub highest_id: u64,
}

impl Process {
    pub(super) fn read_counters(&mut self) -> Option<()> {
        self.history.read(&*self.memory, self.layout.counters.read_static(&*self.memory))
    }

    pub(super) fn begin_sample(&mut self, time: u64) {
        if !self.history.reaches(time) {
            self.read_counters();
        }
        self.moment = self.history.moment(time);
    }
}
