//! Reads a profile of any format, told apart by content. Each format has a module.
//!
//! A `perf.data` is recognised here but read by `prof-pipeline`, which needs Linux. `prof-input` joins the two.

mod content;
mod cpuprofile;
mod error;
mod foreign;
mod json;
mod lines;
mod modules;
mod otlp;
mod pprof;
mod speedscope;
mod tables;
mod text;
mod tracers;
mod units;
mod unreadable;

use std::io::Read;

use prof_model::file::{self, Recording};
use prof_model::{Allowance, Notice, Profile};

use crate::output::pprof::schema;
use crate::select::Simplify;
pub use content::Content;
pub use error::Error;
pub use unreadable::Unreadable;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Recording,
    PerfData,
    Pprof,
    Otlp,
    /// speedscope's or a `.cpuprofile`, if it is anything.
    Json,
    Bpftrace,
    Bcc,
    /// `perf script` text or folded text, if it is anything.
    Text,
}

impl Format {
    fn of(start: &[u8]) -> Self {
        match start.first_chunk() {
            Some(file::MAGIC) => Self::Recording,
            // As a little-endian machine writes it, and as a big-endian one does.
            Some(b"PERFILE2" | b"2ELIFREP") => Self::PerfData,
            _ if otlp::is_otlp(start) => Self::Otlp,
            _ if pprof::is_pprof(start) => Self::Pprof,
            _ => foreign::format(start).unwrap_or(Self::Text),
        }
    }
}

/// What to keep of an input. The default is all of it.
#[derive(Clone, Debug)]
pub struct Options {
    pub events: Events,
    /// Keep every sample of text, in order and with its time. Without this, memory follows the distinct stacks.
    pub times: bool,
    /// Keep the address of each frame of text. Without this, frames of one name and module are one frame.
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
pub struct Input {
    pub format: Format,
    pub profile: Profile,
    /// The first column of two-column folded text. It has the tables of `profile`, which is the second.
    pub baseline: Option<Profile>,
    pub damage: Option<Notice>,
    pub unreadable: Option<Unreadable>,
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
            return Err(Error::NoSuchEvent { wanted, present });
        }
        if *events != Events::All && profile.has_several_events() {
            self.other_events = profile.unselected().filter_map(|other| other.event().map(str::to_owned)).collect();
            profile.keep_selected();
            *profile = Simplify::default().apply(profile);
        }
        Ok(self)
    }
}

/// Reads any format but `perf.data`, plain or packed by gzip, zstd or xz.
pub fn read(input: impl Read, options: &Options) -> Result<Input, Error> {
    Content::of(input)?.into_input(options)
}

impl Content<'_> {
    pub fn into_input(self, options: &Options) -> Result<Input, Error> {
        let read: fn(&[u8], Allowance) -> Result<Input, Error> = match self.format() {
            Format::PerfData => return Err(Error::PerfData),
            Format::Text => return read_text(self, options),
            Format::Recording => |bytes, allowance| {
                let Recording { profile, damage, .. } = file::read_within(bytes, allowance)?;
                Ok(Input { damage, ..Input::new(Format::Recording, profile) })
            },
            Format::Pprof => |bytes, allowance| Ok(Input::new(Format::Pprof, pprof::read(bytes, allowance)?)),
            Format::Otlp => otlp::read,
            Format::Json => |bytes, allowance| Ok(Input::new(Format::Json, json::read(bytes, allowance)?)),
            Format::Bpftrace => |bytes, allowance| tracers::bpftrace::read(room_for_lines(bytes, allowance)?),
            Format::Bcc => |bytes, allowance| tracers::bcc::read(room_for_lines(bytes, allowance)?),
        };
        // Every format but text is read into memory whole.
        let (most, too_large) = match self.format() {
            Format::Recording => (file::MAX_SIZE, Error::Recording(file::Limit::Size.into())),
            _ => (schema::MAX_SIZE, Error::TooLarge),
        };
        let (allowance, mut bytes) = (self.allowance(options), Vec::new());
        if self.within_allowance(options).take(most + 1).read_to_end(&mut bytes)? as u64 > most {
            return Err(too_large);
        }
        let mut input = read(&bytes, allowance())?;
        if input.format != Format::Recording {
            hold_to(allowance(), &mut input.profile)?;
        }
        input.keeping(&options.events)
    }
}

/// Each line or key can become a string, a frame and a stack.
fn room_for_lines(bytes: &[u8], allowance: Allowance) -> Result<&[u8], Error> {
    let pieces = memchr::memchr2_iter(b'\n', b',', bytes).count() as u64;
    (pieces <= allowance.bytes() / 128).then_some(bytes).ok_or(Error::PastAllowance)
}

fn hold_to(allowance: Allowance, profile: &mut Profile) -> Result<(), Error> {
    profile.allowance = allowance;
    allowance.admits(profile).then_some(()).ok_or(Error::PastAllowance)
}

fn read_text(content: Content<'_>, options: &Options) -> Result<Input, Error> {
    // Plain text spells out all that it stands for.
    let (so_far, is_limited) = (content.allowance(options), content.is_compressed());
    let allowance = || if is_limited { so_far() } else { Allowance::UNLIMITED };
    let mut input = text::read(content.streamed(options), options, &allowance)?;
    input.baseline.iter_mut().chain([&mut input.profile]).try_for_each(|profile| hold_to(allowance(), profile))?;
    Ok(input)
}
