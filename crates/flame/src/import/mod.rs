//! Reads a profile of any format, told apart by content. Each format has a module.
//!
//! A `perf.data` is recognised here but read by `prof-record`, which needs Linux. `prof-input` joins the two.

mod content;
mod foreign;
pub mod text;

use std::io::{self, Read};

use prof_model::file::{self, Damage, Recording};
use prof_model::{Allowance, Profile};

use crate::select::Simplify;
pub use content::Content;

/// A recording is read into memory whole.
const MAX_RECORDING_SIZE: u64 = 2 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    Recording,
    PerfData,
    /// `perf script` text or folded text, if it is anything.
    Text,
}

impl Format {
    fn of(start: &[u8]) -> Self {
        match start.first_chunk() {
            Some(file::MAGIC) => Self::Recording,
            // As a little-endian machine writes it, and as a big-endian one does.
            Some(b"PERFILE2" | b"2ELIFREP") => Self::PerfData,
            _ => Self::Text,
        }
    }
}

/// What to keep of an input. The default is all of it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub events: Events,
    /// As in [`text::Options`].
    pub times: bool,
    pub addresses: bool,
    /// Read it even past the [`Allowance`] of its size.
    pub is_trusted: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { events: Events::All, times: true, addresses: true, is_trusted: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Events {
    /// Each as a track, with the first selected.
    All,
    First,
    /// The first that [matches](prof_model::event_matches).
    Named(String),
}

impl Events {
    pub fn name(&self) -> Option<&str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }
}

/// A profile, and what a user should hear about reading it.
#[derive(Debug)]
#[non_exhaustive]
pub struct Input {
    pub format: Format,
    pub profile: Profile,
    /// The first column of two-column folded text.
    pub baseline: Option<Profile>,
    pub damage: Option<Damage>,
    pub unreadable: Option<text::Unreadable>,
    /// The events whose samples were left out.
    pub other_events: Vec<String>,
}

impl Input {
    pub fn new(format: Format, profile: Profile) -> Self {
        Self { format, profile, baseline: None, damage: None, unreadable: None, other_events: Vec::new() }
    }

    /// For a reader that has kept every event.
    fn keeping(mut self, events: &Events) -> Result<Self, Error> {
        let profile = &mut self.profile;
        if let Some(wanted) = events.name().filter(|wanted| profile.event().is_some() && !profile.select_event(wanted))
        {
            let (wanted, present) = (wanted.to_owned(), profile.events().map(str::to_owned).collect());
            return Err(text::Error::NoSuchEvent { wanted, present }.into());
        }
        if *events != Events::All && !profile.other_tracks.is_empty() {
            self.other_events = profile.events().skip(1).map(str::to_owned).collect();
            profile.other_tracks.clear();
            *profile = Simplify::default().apply(profile);
        }
        Ok(self)
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Io(io::Error),
    #[error(transparent)]
    Recording(file::ReadError),
    #[error(transparent)]
    Text(text::Error),
    #[error("it is past the limit of 2 GiB for a recording: record in intervals")]
    LargeRecording,
    #[error("it unpacks to far more than a real profile of its size")]
    PastAllowance,
    #[error("it is a perf.data, which only prof-record reads")]
    PerfData,
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl From<file::ReadError> for Error {
    fn from(error: file::ReadError) -> Self {
        if error == file::ReadError::PastAllowance { Self::PastAllowance } else { Self::Recording(error) }
    }
}

impl From<text::Error> for Error {
    fn from(error: text::Error) -> Self {
        if matches!(error, text::Error::PastAllowance) { Self::PastAllowance } else { Self::Text(error) }
    }
}

/// Reads any format but `perf.data`, plain or gzipped.
pub fn read(input: impl Read, options: &Options) -> Result<Input, Error> {
    Content::of(input)?.into_input(options)
}

impl Content<'_> {
    pub fn into_input(self, options: &Options) -> Result<Input, Error> {
        match self.format() {
            Format::Recording => read_recording(self, options),
            Format::PerfData => Err(Error::PerfData),
            Format::Text => read_text(self, options),
        }
    }
}

fn read_recording(content: Content<'_>, options: &Options) -> Result<Input, Error> {
    let (allowance, mut bytes) = (content.allowance(options), Vec::new());
    if content.within_allowance(options).take(MAX_RECORDING_SIZE + 1).read_to_end(&mut bytes)? as u64
        > MAX_RECORDING_SIZE
    {
        return Err(Error::LargeRecording);
    }
    let Recording { profile, damage, .. } = file::read_within(&bytes, allowance())?;
    Input { damage, ..Input::new(Format::Recording, profile) }.keeping(&options.events)
}

fn read_text(content: Content<'_>, options: &Options) -> Result<Input, Error> {
    let text_options =
        text::Options { event: options.events.name(), times: options.times, addresses: options.addresses };
    // Plain text spells out all that it stands for.
    let (so_far, is_limited) = (content.allowance(options), content.is_compressed());
    let allowance = || if is_limited { so_far() } else { Allowance::UNLIMITED };
    let text::Text { mut profile, mut baseline, unreadable, other_events } =
        text::read_within(content, &text_options, options.events == Events::All, &allowance)?;
    for profile in baseline.iter_mut().chain([&mut profile]) {
        profile.allowance = Some(allowance()).filter(|all| all.admits(profile)).ok_or(Error::PastAllowance)?;
    }
    Ok(Input { baseline, unreadable, other_events, ..Input::new(Format::Text, profile) })
}
