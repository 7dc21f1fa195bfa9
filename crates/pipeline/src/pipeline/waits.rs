//! Turns waits into rows. Equal ones share a row, so that the rate of switches cannot flood a recording.

use foldhash::HashMap;
use prof_model::{Marker, Profile, Sample, State, ThreadId, Walk};

use super::timeline::{Cause, Wait, WalkedStack};
use crate::SECOND;

/// Rows are written this often.
const WINDOW: u64 = SECOND / 5;
/// A row is read as one unbroken wait, so the time between its waits is how far it misplaces them.
const LEAST_SLACK: u64 = SECOND / 500;
/// With more in a window, the slack grows.
const MOST_ROWS: usize = 1000;

/// The waits of the current window.
#[derive(Default)]
pub(super) struct Waits {
    rows: Rows,
    pub wakeups: Rows,
    window_start: u64,
    /// Until then, switches on some CPU are missing.
    pub lossy_until: u64,
}

#[derive(Default)]
pub(super) struct Rows {
    /// Each with the sum of the time between its waits.
    rows: Vec<(Sample, u64)>,
    positions: HashMap<(ThreadId, WalkedStack, State), usize>,
    /// How often the slack has been doubled.
    coarseness: u32,
}

impl Waits {
    pub(super) fn add(&mut self, wait: Wait, thread: ThreadId, clock_offset: u64, profile: &mut Profile) {
        let (mut stack, walk) = self.stack_of(wait.cause, profile);
        if wait.is_after_wake_up {
            let leaf = profile.marker(Marker::RunQueue);
            stack = Some(profile.stack(stack, leaf));
        }
        self.rows.add(&wait, (stack, walk), thread, clock_offset);
    }

    pub(super) fn stack_of(&mut self, cause: Cause, profile: &mut Profile) -> WalkedStack {
        let (frame, walk) = match cause {
            Cause::Stack(stack) => return stack,
            Cause::LostStack => (profile.marker(Marker::Truncated), Walk::Lost),
            Cause::LostSwitches => (profile.marker(Marker::LostSwitches), Walk::Lost),
            Cause::Unseen(marker) => (profile.marker(marker), Walk::Imported),
        };
        (Some(profile.stack(None, frame)), walk)
    }

    pub(super) fn window_is_over(&self, now: u64) -> bool {
        now.saturating_sub(self.window_start) >= WINDOW
    }

    /// Where there are wake-ups, they are the last track.
    pub(super) fn close_window(&mut self, now: u64, profile: &mut Profile) {
        profile.samples.extend(self.rows.take());
        if let Some(track) = profile.tracks_mut().skip(1).last() {
            track.samples.extend(self.wakeups.take());
        }
        self.window_start = now;
    }
}

impl Rows {
    pub(super) fn add(&mut self, wait: &Wait, (stack, walk): WalkedStack, thread: ThreadId, clock_offset: u64) {
        let Some(period) = wait.length() else { return };
        let (time, count) = (wait.start.wrapping_add(clock_offset), f64::from(wait.count));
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
    fn take(&mut self) -> impl Iterator<Item = Sample> {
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
