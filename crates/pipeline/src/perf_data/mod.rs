//! Feeds the pipeline from the `perf.data` of `perf record`.

mod deferred;
mod description;
mod feed;
mod group;
mod header;
mod pipe;

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::PathBuf;
use std::time::SystemTime;

use description::describe;
use feed::Feed;
use header::RawAttributes;
use linux_perf_data::{Feature, PerfFileReader, PerfFileRecord};
use pipe::PipedRecords;
use prof_model::{Notice, Profile, Track};

use crate::files::{Opener, Recorded};
use crate::naming::Naming;
use crate::pipeline::Pipeline;

/// The end of a file says how to read its start, so one that comes through a pipe is held in memory.
const LARGEST_STREAMED_FILE: u64 = 4 << 30;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PerfDataError {
    #[error("this perf.data is cut short or damaged; copy it again, or see whether `perf script` can read it")]
    Damaged,
    #[error("perf has not finished this perf.data; wait for it, or if it was killed, record again")]
    Unfinished,
    #[error("this perf.data comes from a big-endian machine; give prof the output of `perf script`")]
    BigEndian,
    #[error("`perf record --threads` keeps its samples in other files; give prof the output of `perf script`")]
    Threaded,
    #[error("this perf.data has no samples of that event; it has: {present}")]
    NoSuchEvent { present: String },
    #[error("a perf.data of over 4 GiB cannot be read from a pipe or gzipped; name the plain file")]
    TooLarge,
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Reads a `perf.data` with the recorder's own unwinder and names, from the binaries on this machine.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct PerfData {
    /// Without one, the first.
    pub event: Option<String>,
    /// Read each event that matches as a track, and not just the first.
    pub all_events: bool,
    pub debug_dirs: Vec<PathBuf>,
}

impl PerfData {
    pub fn read_file(&self, file: File) -> Result<Profile, PerfDataError> {
        let written = file.metadata()?.modified().ok();
        let (mut input, mut start) = (BufReader::with_capacity(256 << 10, file), Vec::new());
        input.by_ref().take(header::PIPE_HEADER_SIZE as u64).read_to_end(&mut start)?;
        if header::is_pipe(&start)? {
            self.read_pipe(start, input, written)
        } else {
            self.read_seekable(input, written)
        }
    }

    pub fn read_stream(&self, input: impl Read) -> Result<Profile, PerfDataError> {
        let (mut input, mut start) = (BufReader::with_capacity(256 << 10, input), Vec::new());
        input.by_ref().take(header::PIPE_HEADER_SIZE as u64).read_to_end(&mut start)?;
        if header::is_pipe(&start)? {
            return self.read_pipe(start, input, None);
        }
        if input.take(LARGEST_STREAMED_FILE).read_to_end(&mut start)? as u64 == LARGEST_STREAMED_FILE {
            return Err(PerfDataError::TooLarge);
        }
        self.read_seekable(Cursor::new(start), None)
    }

    fn read_seekable(
        &self,
        mut input: impl Read + Seek,
        written: Option<SystemTime>,
    ) -> Result<Profile, PerfDataError> {
        let raw = header::check_file(&mut input)?;
        let reader = PerfFileReader::parse_file(input).map_err(|_| PerfDataError::Damaged)?;
        self.read(reader, &raw, written, &Cell::new(false))
    }

    fn read_pipe(
        &self,
        mut head: Vec<u8>,
        rest: impl Read,
        written: Option<SystemTime>,
    ) -> Result<Profile, PerfDataError> {
        let is_cut = Cell::new(false);
        let mut rest = PipedRecords::new(rest, &is_cut);
        let raw = header::check_pipe(&mut rest, &mut head)?;
        let reader = PerfFileReader::parse_pipe(Cursor::new(head).chain(rest)).map_err(|_| PerfDataError::Damaged)?;
        self.read(reader, &raw, written, &is_cut)
    }

    fn read(
        &self,
        reader: PerfFileReader<impl Read>,
        raw: &[RawAttributes],
        written: Option<SystemTime>,
        is_cut: &Cell<bool>,
    ) -> Result<Profile, PerfDataError> {
        let PerfFileReader { mut perf_file, mut record_iter } = reader;
        if perf_file.features().has_feature(Feature::DIR_FORMAT) {
            return Err(PerfDataError::Threaded);
        }
        let (description, settings) = describe(&perf_file, raw, self)?;
        let opener = Opener::new(Recorded { at: written, by_this_kernel: settings.kernel_is_running });
        let pipeline = Pipeline::new(settings, Naming::start(&self.debug_dirs)?, 0);
        let mut feed = Feed::new(description, opener, pipeline);
        while let Some(record) =
            record_iter.next_record(&mut perf_file).inspect_err(|_| is_cut.set(true)).ok().flatten()
        {
            if let PerfFileRecord::EventRecord { attr_index, record } = record {
                feed.take(attr_index, record.record_type, record.misc, &record.data.as_slice());
            }
        }
        let mut pipeline = feed.finish();
        if is_cut.get() {
            pipeline.notify(Notice::PerfDataCutShort);
        }
        let mut profile = pipeline.cut();
        profile.tracks_mut().for_each(span_the_samples);
        Ok(profile)
    }
}

fn span_the_samples(track: &mut Track) {
    let times = || track.samples.iter().filter_map(|sample| sample.time);
    let span = times().min().zip(times().max()).map(|(first, last)| first..last.saturating_add(1));
    track.runs.iter_mut().for_each(|run| run.span.clone_from(&span));
}
