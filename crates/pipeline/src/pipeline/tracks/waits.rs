//! Turns waits into rows. Equal ones share a row, so that the rate of switches cannot flood a recording.

use foldhash::HashMap;
use prof_model::{Attributes, Counterpart, Marker, Profile, Sample, State, ThreadId, Walk};

use crate::SECOND;
use crate::pipeline::output::Output;
use crate::pipeline::timeline::{Awaited, Cause, Wait, WalkedStack};

/// Rows are written this often.
pub(super) const WINDOW: u64 = SECOND / 5;
/// A row is read as one unbroken wait, so the time between its waits is how far it misplaces them.
const LEAST_SLACK: u64 = SECOND / 500;
/// With more in a window, the slack grows.
const MOST_ROWS: usize = 1000;
/// Shorter waits share a row whatever their lengths.
const SHORT: u64 = 1 << 18;
/// A longer wait keeps its place among the thread's others, which tells calls apart. This grows with the slack.
const LEAST_LASTING: u64 = 1 << 20;
/// Lengths are stored with so many leading bits, so that rows share their attributes.
const STORED_BITS: u32 = 7;

/// The waits of the current window.
#[derive(Default)]
pub(super) struct Rows {
    rows: Vec<Row>,
    positions: HashMap<RowKey, usize>,
    /// Where each thread waited last, and how often that has changed.
    turns: HashMap<ThreadId, (Cause, u32)>,
    /// How often the slack has been doubled.
    coarseness: u32,
}

struct Row {
    sample: Sample,
    /// The sum of the time between its waits.
    slack: u64,
    /// Time that is not known to be a wait has none.
    lengths: Option<Attributes>,
}

/// What the waits of one row have in common.
#[derive(PartialEq, Eq, Hash)]
struct RowKey {
    thread: ThreadId,
    stack: WalkedStack,
    state: State,
    awaited: Option<Awaited>,
    counterpart: Option<Counterpart>,
    rough_length: u64,
    turn: Option<u32>,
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
        let (time, count, state) = (output.date(wait.start), f64::from(wait.count), wait.state);
        let length = wait.earlier.saturating_add(period) / u64::from(wait.count.max(1));
        let is_measured = state != State::Running && wait.cause != Cause::LostSwitches;
        let lengths = is_measured.then(|| Attributes {
            wait_count: if wait.earlier == 0 { wait.count } else { 0 },
            wait_length: leading_bits(length, STORED_BITS),
            file: wait.awaited.filter(|it| !it.is_socket).map(|it| it.name),
            peer: wait.awaited.filter(|it| it.is_socket).map(|it| it.name),
            counterpart: wait.counterpart,
        });
        let turn = self.turn(thread, wait.cause);
        // A reader joins the pieces of a wait by their exact times.
        if wait.earlier == 0 && !wait.is_open {
            let (rough_length, turn) = match length {
                ..SHORT => (0, None),
                _ if length < LEAST_LASTING << self.coarseness => (leading_bits(length, 1), None),
                _ => (leading_bits(length, 5), Some(turn)),
            };
            let Wait { awaited, counterpart, .. } = *wait;
            let key = RowKey { thread, stack: (stack, walk), state, awaited, counterpart, rough_length, turn };
            let position = self.positions.entry(key).or_insert(self.rows.len());
            if let Some(row) = self.rows.get_mut(*position)
                && let slack = time.saturating_sub(row.sample.time.unwrap_or(time).saturating_add(row.sample.period))
                && slack <= LEAST_SLACK << self.coarseness
            {
                return row.extend(count, period, slack, lengths);
            }
            *position = self.rows.len();
        }
        let (time, thread) = (Some(time), Some(thread));
        let sample = Sample { time, thread, cpu: None, stack, count, period, walk, state, attributes: None };
        self.rows.push(Row { sample, slack: 0, lengths });
    }

    /// Each row lies in the middle of its waits.
    pub(super) fn write(&mut self, track: usize, output: &mut Output) {
        match self.rows.len() {
            rows if rows > MOST_ROWS && LEAST_SLACK << self.coarseness < WINDOW => self.coarseness += 1,
            rows if rows < MOST_ROWS / 4 => self.coarseness = self.coarseness.saturating_sub(1),
            _ => {}
        }
        self.positions.clear();
        self.turns.clear();
        let finish = |Row { sample, slack, lengths }| Sample {
            time: sample.time.map(|time| time.wrapping_add(slack / 2)),
            attributes: lengths.map(|lengths| output.profile.add_attributes(lengths)),
            ..sample
        };
        let samples: Vec<Sample> = self.rows.drain(..).map(finish).collect();
        output.add(track, samples);
    }

    fn turn(&mut self, thread: ThreadId, cause: Cause) -> u32 {
        let (latest, turn) = self.turns.entry(thread).or_insert((cause, 0));
        *turn = turn.wrapping_add(u32::from(std::mem::replace(latest, cause) != cause));
        *turn
    }
}

impl Row {
    fn extend(&mut self, count: f64, period: u64, slack: u64, lengths: Option<Attributes>) {
        self.sample.count += count;
        (self.sample.period, self.slack) = (self.sample.period.saturating_add(period), slack);
        if let Some((own, added)) = self.lengths.as_mut().zip(lengths) {
            own.wait_count = own.wait_count.saturating_add(added.wait_count);
            own.wait_length = own.wait_length.max(added.wait_length);
        }
    }
}

/// Rounds down, but never to 0.
fn leading_bits(length: u64, bits: u32) -> u64 {
    let dropped = (u64::BITS - length.leading_zeros()).saturating_sub(bits);
    (length >> dropped << dropped).max(1)
}
