//! Feeds the pipeline from the `perf.data` of `perf record`.

mod description;
mod header;

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::PathBuf;
use std::time::SystemTime;

use description::describe;
use linux_perf_data::linux_perf_event_reader::RecordType;
use linux_perf_data::{Feature, PerfFileReader, PerfFileRecord};
use prof_model::Profile;

use crate::naming::Naming;
use crate::pipeline::Pipeline;
use crate::process::Opener;
use crate::records::{Change, Identity, Record};

/// The end of a file says how to read its start, so one that comes through a pipe is held in memory.
const LARGEST_STREAMED_FILE: u64 = 4 << 30;
/// How often addresses are sent off to be named.
const RECORDS_A_ROUND: u64 = 2048;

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
        let formats = header::check_file(&mut input)?;
        self.read(PerfFileReader::parse_file(input).map_err(|_| PerfDataError::Damaged)?, &formats, written)
    }

    fn read_pipe(
        &self,
        mut head: Vec<u8>,
        mut rest: impl Read,
        written: Option<SystemTime>,
    ) -> Result<Profile, PerfDataError> {
        let formats = header::check_pipe(&mut rest, &mut head)?;
        self.read(
            PerfFileReader::parse_pipe(Cursor::new(head).chain(rest)).map_err(|_| PerfDataError::Damaged)?,
            &formats,
            written,
        )
    }

    fn read(
        &self,
        reader: PerfFileReader<impl Read>,
        read_formats: &[u64],
        written: Option<SystemTime>,
    ) -> Result<Profile, PerfDataError> {
        let PerfFileReader { mut perf_file, mut record_iter } = reader;
        if perf_file.features().has_feature(Feature::DIR_FORMAT) {
            return Err(PerfDataError::Threaded);
        }
        let (mut description, settings) = describe(&perf_file, self.event.as_deref())?;
        description.events.iter_mut().zip(read_formats).for_each(|((layout, _), &format)| layout.read_format = format);
        let mut opener = Opener::recorded(written, settings.kernel_is_running);
        let mut pipeline = Pipeline::new(settings, Naming::start(&self.debug_dirs)?, 0);
        for count in 1_u64.. {
            let (index, raw) = match record_iter.next_record(&mut perf_file) {
                Ok(Some(PerfFileRecord::EventRecord { attr_index, record })) => (attr_index, record),
                Ok(Some(PerfFileRecord::UserRecord(_))) => continue,
                Ok(None) => break,
                Err(_) => {
                    pipeline.note("The perf.data is cut short or damaged, so its last samples are missing.");
                    break;
                }
            };
            let (body, Some(&(layout, is_wanted))) = (raw.data.as_slice(), description.events.get(index)) else {
                continue;
            };
            let Some((stamp, mut record)) = layout.parse_body(raw.record_type.0, raw.misc, &body) else {
                if raw.record_type == RecordType::SAMPLE && is_wanted {
                    pipeline.take(Default::default(), Record::Lost(1));
                }
                continue;
            };
            match &mut record {
                Record::Sample(_) if !is_wanted => continue,
                // perf never opens two events on one thread, but ids change with the type of core.
                Record::Sample(sample) => sample.facts.event_id = None,
                Record::Change(change) => {
                    if let Change::Map { region, .. } = &mut **change
                        && !matches!(region.identity, Identity::BuildId(_))
                        && let Some(build_id) = description.build_ids.get(&region.path).filter(|id| !id.is_empty())
                    {
                        region.identity = Identity::BuildId(build_id.clone());
                    }
                }
                _ => {}
            }
            pipeline.take(stamp, opener.open(stamp.time, record));
            if count % RECORDS_A_ROUND == 0 {
                pipeline.advance(stamp.time);
            }
        }
        let mut profile = pipeline.cut();
        let times = || profile.samples.iter().filter_map(|sample| sample.time);
        let span = times().min().zip(times().max()).map(|(first, last)| first..last.saturating_add(1));
        profile.runs.iter_mut().for_each(|run| run.span.clone_from(&span));
        Ok(profile)
    }
}
