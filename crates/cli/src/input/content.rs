//! Reads one input as what its first bytes show it to be.

use std::io::{self, Cursor, Read};

use anyhow::{anyhow, ensure};
use flate2::read::MultiGzDecoder;
use prof_flame::text;
use prof_model::file::{self, Recording};
use prof_model::{Profile, event_matches};

use super::source::{Origin, Source};
use super::{Input, Needs, ReadArgs, perf_data};
use crate::messages;

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
/// As a little-endian machine writes it, and as a big-endian one does.
const PERF_MAGICS: [&[u8]; 2] = [b"PERFILE2", b"2ELIFREP"];
/// A recording is read into memory whole.
const MAX_RECORDING_SIZE: u64 = 2 << 30;

pub(super) fn read(source: &Source, args: &ReadArgs, needs: Needs) -> anyhow::Result<Input> {
    let (mut magic, mut input) = peek(source.open()?)?;
    let mut path = source.seekable_path();
    if magic.starts_with(GZIP_MAGIC) {
        (magic, input) = peek(Gunzip(MultiGzDecoder::new(input)))?;
        path = None;
    }
    let event = args.event_filter.as_deref();
    let profile = if magic == file::MAGIC {
        read_recording(input, source, event)?
    } else if PERF_MAGICS.contains(&magic.as_slice()) {
        perf_data::read(input, path, event, &args.debug_dir)?
    } else {
        return read_text(input, source, &text::Options { event, times: needs.times, addresses: needs.addresses });
    };
    Ok(Input { profile, baseline: None })
}

/// The first bytes, and a reader that still starts with them.
fn peek(mut input: impl Read + 'static) -> io::Result<(Vec<u8>, Box<dyn Read>)> {
    let mut magic = Vec::new();
    input.by_ref().take(file::MAGIC.len() as u64).read_to_end(&mut magic)?;
    Ok((magic.clone(), Box::new(Cursor::new(magic).chain(input))))
}

/// Says in its errors that it is the compression which is at fault.
struct Gunzip<R>(MultiGzDecoder<R>);

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::other(format!("its gzip is damaged or cut short ({error}); `zcat` gives what is left")),
        })
    }
}

fn read_recording(input: impl Read, source: &Source, event: Option<&str>) -> anyhow::Result<Profile> {
    let mut bytes = Vec::new();
    let size = input.take(MAX_RECORDING_SIZE + 1).read_to_end(&mut bytes)?;
    ensure!(size as u64 <= MAX_RECORDING_SIZE, "it is past the limit of 2 GiB for a recording: record with --rotate");
    let Recording { mut profile, damage, .. } = file::read(&bytes)?;
    if let Some((wanted, present)) = event.zip(profile.event()) {
        ensure!(event_matches(present, wanted), "it has no samples of the event {wanted}, only of: {present}");
    }
    if let Some(damage) = damage {
        messages::warning(format_args!("{source}: {damage}"));
    } else if let Some(run) = profile.runs.last_mut().filter(|run| run.unfinished) {
        if source.origin == Origin::Newest {
            run.unfinished = false;
        } else {
            messages::warning(format_args!("{source} is unfinished: its recorder is still running, or was killed"));
        }
    }
    Ok(profile)
}

fn read_text(input: impl Read, source: &Source, options: &text::Options) -> anyhow::Result<Input> {
    let text = text::read(input, options).map_err(|error| match error {
        text::Error::Empty if source.origin == Origin::Implied => anyhow!("{error}; to read a file instead, name it"),
        _ => error.into(),
    })?;
    if let Some(unreadable) = text.unreadable {
        messages::warning(format_args!("{source}: {unreadable}"));
    }
    match (options.event, text.profile.event()) {
        (Some(_), None) => messages::warning(format_args!("{source} names no event, so all of it is read")),
        (None, Some(event)) if !text.other_events.is_empty() => messages::note(format_args!(
            "{source} has several events; this is {event}, and --event-filter picks another: {}",
            text.other_events.join(", ")
        )),
        _ => {}
    }
    Ok(Input { profile: text.profile, baseline: text.baseline })
}
