//! The limits of a recording. The writer keeps to them too, so that the reader takes whatever it wrote.

use super::cost::Cost;
use super::schema::{Chunk, Rows};
use crate::Track;

/// The most bytes in a recording. Its recorder holds ten times as many in memory.
pub const MAX_SIZE: u64 = 16 << 30;
/// In all tables together. A handle has 32 bits.
const MAX_ROWS: u64 = 4_000_000_000;
const MAX_RUNS: usize = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Limit {
    #[error("the recording is past the limit of 16 GiB, 4 billion rows or a million runs: record in intervals")]
    Size,
    #[error("the recording has over {} events", Track::MOST)]
    Events,
}

/// What can be told of a chunk before it is decoded. `size` is that of the recording.
pub(super) fn check_size(size: u64, cost: &Cost) -> Result<(), Limit> {
    if size > MAX_SIZE || cost.runs > MAX_RUNS { Err(Limit::Size) } else { Ok(()) }
}

/// Counts the rows that [`Chunk::before`] does not.
#[derive(Debug, Default)]
pub(super) struct RowCount(u64);

impl RowCount {
    pub(super) fn add(&mut self, chunk: &Chunk) -> Result<(), Limit> {
        let other_samples: usize = chunk.other_samples.iter().map(|samples| samples.thread.len()).sum();
        self.0 += (chunk.names.name.len() + other_samples) as u64;
        let Rows { strings, modules, frames, stacks, processes, threads, samples, attributes } = chunk.before;
        let rows: u64 =
            [strings, modules, frames, stacks, processes, threads, samples, attributes].map(u64::from).iter().sum();
        if self.0 + rows > MAX_ROWS {
            return Err(Limit::Size);
        }
        let mut tracks =
            chunk.other_runs.iter().map(|run| run.track).chain(chunk.other_samples.iter().map(|rows| rows.track));
        if tracks.any(|track| track as usize >= Track::MOST) { Err(Limit::Events) } else { Ok(()) }
    }
}
