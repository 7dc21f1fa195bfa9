//! Reads whatever is intact in a recording.

use std::fmt;

use prost::Message;

use super::cost::Cost;
use super::framing::{self, Piece};
use super::limits::{self, Limit, RowCount};
use super::rows::Reader;
use super::schema::Chunk;
use super::{MAGIC, VERSION};
use crate::{Allowance, Profile, Run};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("this is not a prof recording")]
    NotARecording,
    #[error("the recording ends inside its header, so nothing is left of it: copy it again")]
    CutInHeader,
    #[error("the recording has format version {0} and this prof reads up to {VERSION}: use a newer prof")]
    NewerVersion(u32),
    #[error(transparent)]
    PastLimit(#[from] Limit),
    #[error("the recording unpacks to far more than a real one of its size")]
    PastAllowance,
}

#[derive(Debug)]
pub struct Recording {
    pub profile: Profile,
    pub damage: Option<Damage>,
}

/// What could not be read. It displays as a sentence, which the profile's last run also has among its notes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Damage {
    skipped_bytes: usize,
    cut_bytes: usize,
    /// The tables start over, as they do where two recordings were joined.
    starts_over: bool,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.skipped_bytes {
            _ if self.starts_over => f.write_str(
                "The file holds several recordings, and only the first is read: join them with `prof merge`.",
            ),
            0 => write!(f, "The recording is cut short: its last {} bytes are part of a chunk.", self.cut_bytes),
            skipped => write!(
                f,
                "{} bytes of the recording are damaged: the samples in them are missing, and frames that they \
                 defined show as [unknown] or [truncated].",
                skipped + self.cut_bytes
            ),
        }
    }
}

/// Reads a recording. One that its writer did not finish has [`Run::unfinished`] set.
pub fn read(bytes: &[u8]) -> Result<Recording, ReadError> {
    read_within(bytes, Allowance::for_stored(bytes.len() as u64))
}

/// As [`read()`], with another allowance than that of its size.
pub fn read_within(bytes: &[u8], allowance: Allowance) -> Result<Recording, ReadError> {
    let rest = bytes.strip_prefix(MAGIC).ok_or(ReadError::NotARecording)?;
    let (&version, chunks) = rest.split_first_chunk().ok_or(ReadError::CutInHeader)?;
    match u32::from_le_bytes(version) {
        0 => return Err(ReadError::NotARecording),
        version if version > VERSION => return Err(ReadError::NewerVersion(version)),
        _ => {}
    }
    let (mut reader, mut damage, mut finished) = (Reader::default(), Damage::default(), false);
    let (mut room, mut rows) = (allowance.bytes(), RowCount::default());
    for piece in framing::unwrap_all(chunks) {
        match piece {
            Piece::Content(content) => {
                let cost = Cost::of(&content);
                limits::check_size(bytes.len() as u64, &cost)?;
                room = room.checked_sub(cost.bytes).ok_or(ReadError::PastAllowance)?;
                let Some(chunk) = Chunk::decode(content.as_slice()).ok().filter(Chunk::has_even_columns) else {
                    damage.skipped_bytes += content.len();
                    continue;
                };
                rows.add(&chunk)?;
                // The chunks from here on would take this recording's rows for their own.
                if finished || !reader.continues_with(chunk.before) {
                    damage.starts_over = true;
                    break;
                }
                reader.add(&chunk);
                finished = chunk.last;
            }
            Piece::Damaged(size) => damage.skipped_bytes += size,
            Piece::Cut(size) => damage.cut_bytes += size,
        }
    }
    let (mut profile, damage) = (reader.profile, (damage != Damage::default()).then_some(damage));
    if !allowance.admits(&profile) {
        return Err(ReadError::PastAllowance);
    }
    profile.allowance = allowance;
    if profile.runs.is_empty() && (!finished || damage.is_some()) {
        profile.runs.push(Run::default());
    }
    for run in profile.tracks_mut().filter_map(|track| track.runs.last_mut()) {
        run.unfinished |= !finished;
        run.notes.extend(damage.map(|damage| damage.to_string()));
    }
    Ok(Recording { profile, damage })
}
