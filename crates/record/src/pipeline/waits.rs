//! Turns waits into rows. Equal ones share a row, so that the rate of switches cannot flood a recording.

use foldhash::HashMap;
use prof_model::{Marker, Profile, Sample, StackId, State, ThreadId, Walk};

use super::timeline::{Cause, Wait, WalkedStack};
use crate::SECOND;

/// Rows are written this often.
const WINDOW: u64 = SECOND / 5;
/// A row is read as one unbroken wait, so the time between its waits is how far it misplaces them.
const LEAST_SLACK: u64 = SECOND / 500;
/// With more in a window, the slack grows.
const MOST_ROWS: usize = 1000;
const LOST_SWITCHES: &str = "[unknown: switches were lost]";

/// The waits of the current window.
#[derive(Default)]
pub(super) struct Waits {
    /// Each with the sum of the time between its waits.
    rows: Vec<(Sample, u64)>,
    positions: HashMap<(ThreadId, WalkedStack, State), usize>,
    window_start: u64,
    /// How often the slack has been doubled.
    coarseness: u32,
    stand_ins: HashMap<&'static str, StackId>,
    /// Until then, switches on some CPU are missing.
    pub lossy_until: u64,
}

impl Waits {
    pub(super) fn add(&mut self, wait: Wait, thread: ThreadId, clock_offset: u64, profile: &mut Profile) {
        let Some(period) = wait.length() else { return };
        let (stack, walk) = match wait.cause {
            Cause::Stack(stack) => stack,
            Cause::LostStack => {
                let marker = profile.marker(Marker::Truncated);
                (Some(profile.stack(None, marker)), Walk::Lost)
            }
            Cause::LostSwitches => (Some(self.stand_in(LOST_SWITCHES, profile)), Walk::Lost),
            Cause::Unseen(reason) => (Some(self.stand_in(reason, profile)), Walk::Imported),
        };
        let time = wait.start.wrapping_add(clock_offset);
        let position = self.positions.entry((thread, (stack, walk), wait.state)).or_insert(self.rows.len());
        if let Some((row, slack)) = self.rows.get_mut(*position)
            && let between = time.saturating_sub(row.time.unwrap_or(time).saturating_add(row.period))
            && between <= LEAST_SLACK << self.coarseness
        {
            (row.count, row.period, *slack) = (row.count + 1.0, row.period.saturating_add(period), between);
        } else {
            *position = self.rows.len();
            let (time, thread, state) = (Some(time), Some(thread), wait.state);
            self.rows.push((Sample { time, thread, cpu: None, stack, count: 1.0, period, walk, state }, 0));
        }
    }

    pub(super) fn window_is_over(&self, now: u64) -> bool {
        now.saturating_sub(self.window_start) >= WINDOW
    }

    pub(super) fn close_window(&mut self, now: u64, profile: &mut Profile) {
        match self.rows.len() {
            rows if rows > MOST_ROWS && LEAST_SLACK << self.coarseness < WINDOW => self.coarseness += 1,
            rows if rows < MOST_ROWS / 4 => self.coarseness = self.coarseness.saturating_sub(1),
            _ => {}
        }
        let centred =
            |(row, slack): (Sample, u64)| Sample { time: row.time.map(|time| time.wrapping_add(slack / 2)), ..row };
        profile.samples.extend(self.rows.drain(..).map(centred));
        self.positions.clear();
        self.window_start = now;
    }

    pub(super) fn forget_profile(&mut self) {
        self.stand_ins.clear();
    }

    fn stand_in(&mut self, name: &'static str, profile: &mut Profile) -> StackId {
        *self.stand_ins.entry(name).or_insert_with(|| {
            let frame = profile.add_named_frame(None, name);
            profile.stack(None, frame)
        })
    }
}
