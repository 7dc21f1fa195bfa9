//! Reads whatever is intact in a recording.

use prost::Message;

use super::cost::Cost;
use super::framing::{self, Piece};
use super::limits::{self, Limit, RowCount};
use super::rows::Reader;
use super::schema::Chunk;
use super::{MAGIC, VERSION};
use crate::allowance::{Footprint, Needs};
use crate::{Allowance, Notice, Profile, Run};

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
    /// What could not be read. The profile's last run also has it among its notices.
    pub damage: Option<Notice>,
}

#[derive(Default)]
struct Damage {
    skipped_bytes: usize,
    cut_bytes: usize,
    /// The tables start over, as they do where two recordings were joined.
    starts_over: bool,
}

impl Damage {
    fn notice(&self) -> Option<Notice> {
        let bytes = (self.skipped_bytes + self.cut_bytes) as u64;
        match self.skipped_bytes {
            _ if self.starts_over => Some(Notice::SeveralRecordings),
            0 => (bytes > 0).then_some(Notice::CutShort { bytes }),
            _ => Some(Notice::Damaged { bytes }),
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
    let (mut decoding, mut rows) = (Needs::default(), RowCount::default());
    for piece in framing::unwrap_all(chunks) {
        match piece {
            Piece::Content(content) => {
                let cost = Cost::of(&content);
                limits::check_size(bytes.len() as u64, &cost)?;
                decoding = decoding.plus(cost.needs);
                if !allowance.covers(decoding) {
                    return Err(ReadError::PastAllowance);
                }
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
    let (mut profile, damage) = (reader.profile, damage.notice());
    if !allowance.covers(Footprint::default().grow(&profile, &[])) {
        return Err(ReadError::PastAllowance);
    }
    profile.allowance = allowance;
    if profile.runs.is_empty() && (!finished || damage.is_some()) {
        profile.runs.push(Run::default());
    }
    for run in profile.tracks_mut().filter_map(|track| track.runs.last_mut()) {
        run.unfinished |= !finished;
        run.notices.extend(damage.clone());
    }
    Ok(Recording { profile, damage })
}
