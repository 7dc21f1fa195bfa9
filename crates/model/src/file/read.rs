//! Reads whatever is intact in a recording.

use std::fmt;

use prost::Message;

use super::framing::{self, Piece};
use super::handles::Handles;
use super::schema::{self, Chunk, KINDS, PROBLEMS, STATES, WALKS, decode, from_deltas};
use super::{MAGIC, VERSION};
use crate::{
    FrameId, Marker, ModuleId, Process, ProcessId, Profile, Run, Sample, StackId, StrId, Symbol, Thread, ThreadId,
};

/// The most rows that a recording may have in all its tables together.
const MAX_ROWS: usize = 200_000_000;
const MAX_RUNS: usize = 1_000_000;
/// The most bytes that its chunks may hold once decompressed.
const MAX_CONTENT_SIZE: u64 = 4 << 30;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error("this is not a prof recording")]
    NotARecording,
    #[error("the recording ends inside its header, so nothing is left of it: copy it again")]
    CutInHeader,
    #[error("the recording has format version {0} and this prof reads up to {VERSION}: use a newer prof")]
    NewerVersion(u32),
    #[error(
        "the recording is past the limit of 200 million rows, a million runs or 4 GiB of tables: record with --rotate"
    )]
    TooLarge,
}

#[derive(Debug)]
#[non_exhaustive]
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
    let rest = bytes.strip_prefix(MAGIC).ok_or(ReadError::NotARecording)?;
    let (&version, chunks) = rest.split_first_chunk().ok_or(ReadError::CutInHeader)?;
    match u32::from_le_bytes(version) {
        0 => return Err(ReadError::NotARecording),
        version if version > VERSION => return Err(ReadError::NewerVersion(version)),
        _ => {}
    }
    let (mut reader, mut damage, mut content_size, mut finished) = (Reader::default(), Damage::default(), 0, false);
    for piece in framing::unwrap_all(chunks) {
        match piece {
            Piece::Content(content) => {
                content_size += content.len() as u64;
                let mut count = schema::RunCount::default();
                // Damage further on would not keep the runs before it from being decoded.
                let _ = count.merge(content.as_slice());
                if count.runs.len() > MAX_RUNS {
                    return Err(ReadError::TooLarge);
                }
                let Some(chunk) = Chunk::decode(content.as_slice()).ok().filter(Chunk::has_even_columns) else {
                    damage.skipped_bytes += content.len();
                    continue;
                };
                if content_size > MAX_CONTENT_SIZE || reader.rows_with(&chunk) > MAX_ROWS {
                    return Err(ReadError::TooLarge);
                }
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
    if profile.runs.is_empty() && (!finished || damage.is_some()) {
        profile.runs.push(Run::default());
    }
    if let Some(run) = profile.runs.last_mut() {
        run.unfinished |= !finished;
        run.notes.extend(damage.map(|damage| damage.to_string()));
    }
    Ok(Recording { profile, damage })
}

#[derive(Default)]
struct Reader {
    profile: Profile,
    strings: Handles<StrId>,
    modules: Handles<ModuleId>,
    frames: Handles<FrameId>,
    stacks: Handles<StackId>,
    processes: Handles<ProcessId>,
    threads: Handles<ThreadId>,
    unknown_frame: Option<FrameId>,
}

impl Reader {
    fn rows_with(&self, chunk: &Chunk) -> usize {
        let schema::Rows { strings, modules, frames, stacks, processes, threads, samples } = chunk.before;
        let tables = [strings, modules, frames, stacks, processes, threads, samples];
        tables.iter().fold(self.profile.symbols.len(), |sum, &rows| sum.saturating_add(rows as usize))
    }

    /// Whether a chunk comes after those read so far, which the first of another recording does not.
    fn continues_with(&self, before: schema::Rows) -> bool {
        before.strings as usize >= self.strings.len()
            && before.modules as usize >= self.modules.len()
            && before.frames as usize >= self.frames.len()
            && before.stacks as usize >= self.stacks.len()
            && before.processes as usize >= self.processes.len()
            && before.threads as usize >= self.threads.len()
            && before.samples as usize >= self.profile.samples.len()
    }

    fn add(&mut self, chunk: &Chunk) {
        if !chunk.runs.is_empty() {
            self.profile.runs = chunk.runs.iter().map(Run::from).collect();
        }
        self.strings.extend_at(chunk.before.strings, chunk.strings.iter().map(|text| Some(self.profile.intern(text))));
        self.add_modules(chunk);
        let frames = chunk.frames.module.iter().zip(from_deltas(&chunk.frames.address_delta));
        let frames =
            frames.map(|(&module, address)| self.profile.add_frame(self.modules.get(module), optional(address)));
        self.frames.extend_at(chunk.before.frames, frames.map(Some));
        self.add_names(&chunk.names);
        self.add_stacks(chunk);
        self.add_threads(chunk);
        self.add_samples(&chunk.samples);
    }

    fn add_modules(&mut self, chunk: &Chunk) {
        let modules = chunk.modules.iter().map(|module| {
            let path = self.profile[self.strings.get(module.path)?].to_owned();
            Some(self.profile.add_module(&path, &module.build_id, decode(&KINDS, module.kind)))
        });
        self.modules.extend_at(chunk.before.modules, modules);
        for row in &chunk.problems {
            if let Some(module) = self.modules.get(row.module) {
                self.profile.set_problem(module, decode(&PROBLEMS, row.problem));
            }
        }
    }

    fn add_names(&mut self, names: &schema::Names) {
        let mut rows = names.name.iter().zip(&names.file).zip(&names.line);
        let mut symbols = Vec::new();
        for (frame, &depth) in from_deltas(&names.frame_delta).zip(&names.depth) {
            symbols.clear();
            symbols.extend(rows.by_ref().take(depth as usize).filter_map(|((&name, &file), &line)| {
                Some(Symbol { name: self.strings.get(name)?, file: self.strings.get(file), line: optional(line) })
            }));
            // With a function missing, the others would seem to call each other.
            if let Some(frame) = self.frames.get(frame).filter(|_| symbols.len() == depth as usize) {
                self.profile.name_frame(frame, &symbols);
            }
        }
    }

    fn add_stacks(&mut self, chunk: &Chunk) {
        self.stacks.extend_at(chunk.before.stacks, []);
        for (&distance, frame) in chunk.stacks.parent_distance.iter().zip(from_deltas(&chunk.stacks.frame_delta)) {
            let own_reference = self.stacks.len() as u64 + 1;
            let parent = (distance > 0).then(|| self.stack(own_reference.saturating_sub(distance.into())));
            let frame = (self.frames.get(frame))
                .unwrap_or_else(|| *self.unknown_frame.get_or_insert_with(|| self.profile.add_frame(None, None)));
            self.stacks.push(Some(self.profile.stack(parent, frame)));
        }
    }

    fn stack(&mut self, reference: u64) -> StackId {
        self.stacks.get(reference).unwrap_or_else(|| {
            let truncated = self.profile.marker(Marker::Truncated);
            self.profile.stack(None, truncated)
        })
    }

    fn add_threads(&mut self, chunk: &Chunk) {
        let Self { profile, strings, processes, threads, .. } = self;
        let process = |row: &schema::Process| {
            Some(profile.add_process(Process {
                pid: row.pid,
                name: strings.get(row.name)?,
                host: strings.get(row.host),
            }))
        };
        processes.extend_at(chunk.before.processes, chunk.processes.iter().map(process));
        let thread = |row: &schema::Thread| {
            let (process, name) = (processes.get(row.process)?, strings.get(row.name)?);
            Some(profile.add_thread(Thread { process, tid: row.tid, name }))
        };
        threads.extend_at(chunk.before.threads, chunk.threads.iter().map(thread));
    }

    fn add_samples(&mut self, columns: &schema::Samples) {
        let deltas = from_deltas(&columns.time_delta).zip(from_deltas(&columns.stack_delta));
        let deltas = deltas.zip(from_deltas(&columns.period_delta));
        let plain = columns.thread.iter().zip(&columns.cpu).zip(columns.walk.iter().zip(&columns.state));
        for (index, (((time, stack), period), ((&thread, &cpu), (&walk, &state)))) in deltas.zip(plain).enumerate() {
            let count = columns.count.get(index).copied().unwrap_or(1.0);
            let sample = Sample {
                time: optional(time),
                thread: self.threads.get(thread),
                cpu: optional(cpu),
                stack: (stack > 0).then(|| self.stack(stack)),
                count: if (0.0..=u64::MAX as f64).contains(&count) { count } else { 0.0 },
                period,
                walk: decode(&WALKS, walk),
                state: decode(&STATES, state),
            };
            self.profile.samples.push(sample);
        }
    }
}

fn optional<T: TryFrom<u64>>(stored: u64) -> Option<T> {
    T::try_from(stored.checked_sub(1)?).ok()
}
