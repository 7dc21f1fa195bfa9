//! Turns waits into rows. Equal ones share a row, so that the rate of switches cannot flood a recording.

use foldhash::HashMap;
use prof_model::{Marker, Profile, Sample, State, ThreadId, Walk};

use crate::SECOND;
use crate::pipeline::output::Output;
use crate::pipeline::timeline::{Cause, Wait, WalkedStack};

/// Rows are written this often.
pub(super) const WINDOW: u64 = SECOND / 5;
/// A row is read as one unbroken wait, so the time between its waits is how far it misplaces them.
const LEAST_SLACK: u64 = SECOND / 500;
/// With more in a window, the slack grows.
const MOST_ROWS: usize = 1000;

/// The waits of the current window.
#[derive(Default)]
pub(super) struct Rows {
    /// Each with the sum of the time between its waits.
    rows: Vec<(Sample, u64)>,
    positions: HashMap<(ThreadId, WalkedStack, State), usize>,
    /// How often the slack has been doubled.
    coarseness: u32,
}

pub(super) fn stack_of(cause: Cause, profile: &mut Profile) -> WalkedStack {
    let (marker, walk) = match cause {
        Cause::Stack(stack) => return stack,
        Cause::LostStack => (Marker::Truncated, Walk::Lost),
        Cause::LostSwitches => (Marker::LostSwitches, Walk::Lost),
        Cause::Unseen(marker) => (marker, Walk::Imported),
    };
    let frame = profile.marker(marker);
    (Some(profile.stack(None, frame)), walk)
}

impl Rows {
    pub(super) fn add(&mut self, wait: &Wait, (stack, walk): WalkedStack, thread: ThreadId, output: &Output) {
        let Some(period) = wait.length() else { return };
        let (time, count) = (output.date(wait.start), f64::from(wait.count));
        let position = self.positions.entry((thread, (stack, walk), wait.state)).or_insert(self.rows.len());
        if let Some((row, slack)) = self.rows.get_mut(*position)
            && let between = time.saturating_sub(row.time.unwrap_or(time).saturating_add(row.period))
            && between <= LEAST_SLACK << self.coarseness
        {
            (row.count, row.period, *slack) = (row.count + count, row.period.saturating_add(period), between);
        } else {
            *position = self.rows.len();
            let (time, thread, state) = (Some(time), Some(thread), wait.state);
            self.rows
                .push((Sample { time, thread, cpu: None, stack, count, period, walk, state, attributes: None }, 0));
        }
    }

    /// Each lies in the middle of its waits.
    pub(super) fn take(&mut self) -> impl Iterator<Item = Sample> {
        match self.rows.len() {
            rows if rows > MOST_ROWS && LEAST_SLACK << self.coarseness < WINDOW => self.coarseness += 1,
            rows if rows < MOST_ROWS / 4 => self.coarseness = self.coarseness.saturating_sub(1),
            _ => {}
        }
        self.positions.clear();
        self.rows
            .drain(..)
            .map(|(row, slack)| Sample { time: row.time.map(|time| time.wrapping_add(slack / 2)), ..row })
    }
}
