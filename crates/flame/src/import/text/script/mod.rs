//! `perf script` text: for each sample a header, then its frames from the leaf to the root.

mod chain;
mod deferred;
mod events;
mod frame;
mod repeats;
mod tasks;

use std::ops::Range;

use prof_model::{Allowance, Marker, Run, Sample, printable};

use super::comment::is_comment;
use super::header::{Header, first_word};
use super::scan::{Line, Reader};
use crate::import::lines::decode;
use crate::import::tables::{Step, Tables};
use crate::import::{Error, Format, Input, Options, Unreadable};
use chain::Entry;
use deferred::{Deferred, Waiting};
use events::Events;
use frame::{FrameLine, SourceLine, without_instruction};
use repeats::{Parts, Repeats};
use tasks::Tasks;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Headers {
    /// They have a time or an event, so a line without is none.
    Recognisable,
    /// They are whatever comes between the call chains, which may be nothing.
    Bare,
    /// There are no call chains, so each line is a bare header and one frame.
    WithFrame,
}

/// The fields of a line, and the one frame that follows them.
pub(super) fn split_frame(line: &str) -> Option<(&str, &str)> {
    let (fields, frame) = line.split_at(FrameLine::last_start(line).filter(|_| !line.starts_with('\t'))?);
    (!first_word(frame).1.is_empty()).then_some((fields, frame))
}

pub(super) fn is_frame(line: &str) -> bool {
    FrameLine::parse(line).is_some_and(|frame| line.starts_with('\t') || frame.module.is_some())
}

enum Current {
    /// A frame here has no header, and so may be part of a stack only.
    None,
    /// A sample of another event.
    Skipped,
    /// With its track.
    Sample(usize, Sample),
    /// The user frames of the samples that end in this cookie.
    Deferred(u64),
}

pub(super) struct Script {
    headers: Headers,
    keeps_addresses: bool,
    tables: Tables,
    deferred: Deferred,
    tasks: Tasks,
    events: Events,
    repeats: Repeats,
    /// What holds for every event.
    run: Run,
    unreadable: Unreadable,
    current: Current,
    /// The current sample's frames, from the leaf.
    entries: Vec<Entry>,
    /// Its one entry came from its header, and a call chain replaces it.
    entry_is_from_header: bool,
    after_blank: bool,
    steps: Vec<Step>,
}

impl Script {
    pub(super) fn new(options: &Options, headers: Headers) -> Self {
        Self {
            headers,
            keeps_addresses: options.addresses,
            tables: Tables::default(),
            deferred: Deferred::default(),
            tasks: Tasks::default(),
            events: Events::new(options),
            repeats: Repeats::default(),
            run: Run::default(),
            unreadable: Unreadable::default(),
            current: Current::None,
            entries: Vec::new(),
            entry_is_from_header: false,
            after_blank: true,
            steps: Vec::new(),
        }
    }

    fn add_entry(&mut self, entry: Entry, line: Line) {
        match self.current {
            Current::None if self.headers == Headers::Bare => self.current = Current::Sample(0, Sample::default()),
            Current::None => return self.unreadable.add(line.number, line.text),
            Current::Skipped => return,
            Current::Sample(..) | Current::Deferred(_) => {}
        }
        if std::mem::take(&mut self.entry_is_from_header) {
            self.entries.clear();
        }
        self.entries.push(entry);
    }

    /// Any line but a frame under a tab.
    fn add_other(&mut self, line: Line) {
        let parts = Parts::of(line.text);
        if let Some((track, sample)) = parts.as_ref().and_then(|parts| self.repeats.recall(parts)) {
            self.close_sample();
            self.current = Current::Sample(track, sample);
            return;
        }
        let text = decode(line.text);
        if is_comment(line.text) {
            self.add_comment(&text);
        } else if let Some(cookie) = deferred::cookie_of(&text) {
            self.close_sample();
            self.current = Current::Deferred(cookie);
        } else if let Some(header) = Header::parse(&text) {
            self.open_sample(&header);
            if let (Some(parts), &Current::Sample(track, sample), Some(_), "") =
                (parts, &self.current, header.event, header.details)
            {
                self.repeats.remember(&parts, track, sample);
            }
        } else if let Some((fields, details)) = split_frame(&text).filter(|_| self.headers == Headers::WithFrame) {
            self.open_sample(&Header { details, ..Header::parse_bare(fields) });
        } else if let Some(source) = SourceLine::parse(&text) {
            if let Some(entry) = self.entries.last_mut() {
                entry.add_source(&source, &mut self.tables);
            }
        } else if let Some(frame) = FrameLine::parse(&text).filter(|frame| self.may_be_frame(frame)) {
            let entry = self.entry(&frame);
            self.add_entry(entry, line);
        } else if self.headers == Headers::Bare && self.after_blank {
            self.open_sample(&Header::parse_bare(&text));
        } else if !text.starts_with("PERF_RECORD_") && !without_instruction(&text).is_empty() {
            self.unreadable.add(line.number, line.text);
            // It may have been a header, and then the frames under it belong to no sample that we know.
            if self.after_blank {
                self.close_sample();
            } else {
                self.add_gap();
            }
        }
    }

    /// A bare header such as `  4100` reads as a frame too.
    fn may_be_frame(&self, frame: &FrameLine) -> bool {
        self.headers == Headers::Recognisable || !self.after_blank || frame.module.is_some()
    }

    /// Stands for a line in a call chain that cannot be read.
    fn add_gap(&mut self) {
        if matches!(self.current, Current::Sample(..) | Current::Deferred(_)) && !self.entry_is_from_header {
            let gap = Entry::marker(Marker::Gap, &mut self.tables);
            self.entries.push(gap);
        }
    }

    fn add_comment(&mut self, comment: &str) {
        match comment.split_once(':').map(|(key, value)| (key.trim_end(), printable(value.trim()))) {
            Some(("# hostname", host)) => {
                self.tasks.host = Some(self.tables.profile.intern(&host));
                self.run.host = host.into_owned();
            }
            Some(("# cmdline", command)) => self.run.target = command.into_owned(),
            _ => {}
        }
    }

    fn open_sample(&mut self, header: &Header) {
        self.close_sample();
        self.current = Current::Skipped;
        let track = match header.event {
            Some("PERF_RECORD_LOST") => {
                let lost = first_word(first_word(header.details).1).0.parse().unwrap_or(0);
                self.run.lost = self.run.lost.saturating_add(lost);
                return;
            }
            Some(event) if event.starts_with("PERF_RECORD_") => return,
            Some(event) => self.events.track_of(event),
            None => Some(0),
        };
        let Some(track) = track else { return };
        let (time, cpu, period) = (header.time, header.cpu, header.period.unwrap_or(0));
        let thread = self.tasks.thread(&mut self.tables.profile, header);
        self.current = Current::Sample(track, Sample { time, thread, cpu, period, ..Sample::default() });
        if let Some(frame) = FrameLine::parse_last(header.details) {
            let entry = self.entry(&frame);
            self.entries.push(entry);
            self.entry_is_from_header = true;
        }
    }

    fn entry(&mut self, line: &FrameLine) -> Entry {
        Entry::of(line, self.keeps_addresses, &mut self.tables)
    }

    fn close_sample(&mut self) {
        let mut entries = std::mem::take(&mut self.entries);
        match (std::mem::replace(&mut self.current, Current::None), entries.last()) {
            (Current::Sample(track, sample), Some(&Entry { is_cookie: true, address: cookie, .. })) => {
                self.deferred.hold(cookie, (track, sample, entries.clone()));
            }
            (Current::Sample(track, sample), _) => self.add_sample(track, sample, &entries),
            (Current::Deferred(cookie), Some(_)) => {
                self.deferred.release(cookie).into_iter().for_each(|waiting| self.complete(waiting, &entries));
            }
            _ => {}
        }
        entries.clear();
        (self.entries, self.entry_is_from_header) = (entries, false);
    }

    fn complete(&mut self, (track, sample, mut entries): Waiting, user_frames: &[Entry]) {
        entries.pop();
        entries.extend(user_frames);
        self.add_sample(track, sample, &entries);
    }

    fn add_sample(&mut self, track: usize, sample: Sample, from_leaf: &[Entry]) {
        self.steps.clear();
        self.steps.extend(chain::steps(from_leaf));
        self.events.add(track, Sample { stack: self.tables.stack(&self.steps), ..sample });
    }
}

impl Reader for Script {
    /// `None` if the line cannot be read.
    type Piece = Option<Entry>;

    fn split(line: &[u8], mut found: impl FnMut(Range<usize>)) -> usize {
        if !line.starts_with(b"\t") {
            return 0;
        }
        found(0..line.len());
        line.len()
    }

    fn parse(&mut self, piece: &[u8]) -> Option<Entry> {
        FrameLine::parse(&decode(piece)).map(|line| self.entry(&line))
    }

    fn add(&mut self, line: Line, mut pieces: impl ExactSizeIterator<Item = Option<Entry>>) {
        match pieces.next() {
            Some(Some(entry)) => self.add_entry(entry, line),
            Some(None) => {
                self.unreadable.add(line.number, line.text);
                self.add_gap();
            }
            None if !line.text.is_empty() => self.add_other(line),
            // Where a header will end the sample, a stray blank line need not.
            None if self.headers == Headers::Bare => self.close_sample(),
            None => {}
        }
        self.after_blank = line.text.is_empty() || (self.after_blank && line.text.starts_with(b"#"));
    }

    fn finish(mut self) -> Result<Input, Error> {
        self.close_sample();
        // A cookie's frame is the marker for a missing root.
        self.deferred.release_all().for_each(|(track, sample, entries)| self.add_sample(track, sample, &entries));
        let (tracks, other_events) = self.events.finish(&self.run)?;
        let profile = self.tables.finish(tracks);
        if profile.tracks().flat_map(|track| &track.samples).all(|sample| sample.stack.is_none()) {
            return Err(Error::NoStacks);
        }
        Ok(Input { unreadable: self.unreadable.if_any(), other_events, ..Input::new(Format::Text, profile) })
    }

    fn fits(&self, allowance: Allowance) -> bool {
        allowance.has_room_for(&self.tables.profile, self.events.rows + self.deferred.rows + self.entries.len())
    }
}
