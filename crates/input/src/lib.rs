//! Opens any input with one call.
//!
//! ```
//! # std::env::set_current_dir("example")?;
//! let input = prof_input::open("perf.data")?;
//! println!("{} samples", input.profile.samples.len());
//! # assert!(!input.profile.samples.is_empty());
//! # Ok::<(), prof_input::Error>(())
//! ```
//!
//! A `perf.data` is unwound and named from this machine's binaries, so this crate needs Linux.
//! [`prof_flame::import::read`] reads every other format anywhere.

#![forbid(unsafe_code)]

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use prof_flame::import::{self, Content};
pub use prof_flame::import::{Events, Format, Input};
use prof_pipeline::{PerfData, PerfDataError};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Import(#[from] import::Error),
    #[error(transparent)]
    PerfData(#[from] PerfDataError),
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub import: import::Options,
    /// More places for the debug files of a `perf.data`'s binaries.
    pub debug_dirs: Vec<PathBuf>,
}

/// Reads all that a file holds.
pub fn open(path: impl AsRef<Path>) -> Result<Input, Error> {
    read(File::open(path)?, &Options::default())
}

/// Reads a file or a pipe, from where it stands.
pub fn read(mut file: File, options: &Options) -> Result<Input, Error> {
    let is_whole_file = file.metadata()?.is_file() && file.stream_position()? == 0;
    let content = Content::of(&file)?;
    if content.format() != Format::PerfData {
        return Ok(content.into_input(&options.import)?);
    }
    let mut reader = PerfData::default();
    reader.event = options.import.events.name().map(str::to_owned);
    reader.all_events = options.import.events == Events::All;
    reader.debug_dirs.clone_from(&options.debug_dirs);
    let profile = if is_whole_file && !content.is_compressed() {
        drop(content);
        file.seek(SeekFrom::Start(0))?;
        reader.read_file(file)?
    } else {
        reader.read_stream(content.within_allowance(&options.import))?
    };
    Ok(Input::new(Format::PerfData, profile))
}
