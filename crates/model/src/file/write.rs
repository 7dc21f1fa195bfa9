//! Appends to a recording what its profile has gained.

use std::io::{self, Write};
use std::ops::Range;

use prost::Message;

use super::codes::{KINDS, PROBLEMS, STATES, WALKS, encode, encode_role};
use super::cost::Cost;
use super::deltas::to_deltas;
use super::limits::{self, RowCount};
use super::run::Run;
use super::schema::{self, Chunk};
use super::{MAGIC, VERSION, framing};
use crate::allowance::{Footprint, Needs};
use crate::{Allowance, Attributes, FrameId, Problem, Profile, Role, Sample, Stack, ThreadId};

/// About the most bytes in a chunk, before compression. A smaller chunk loses less when it is damaged.
const CHUNK_BUDGET: usize = 4 << 20;
/// A generous size for any row but a string.
const ROW_COST: usize = 16;

macro_rules! reference {
    ($handle:expr) => {
        Option::map_or($handle, 0, |handle| handle.index() as u32 + 1)
    };
}

/// Writes one growing [`Profile`]. Whatever has been appended stays readable, even if nothing follows it.
///
/// Its events must keep their order from one call to the next. A reader finds the first one selected.
///
/// It writes nothing that a reader would refuse: it fails at a [`Limit`](super::Limit), and pads a file that would be
/// too small for its [`Allowance`].
#[derive(Debug)]
pub struct Writer<W> {
    output: W,
    written: schema::Rows,
    /// Frames whose symbols lie below this index have their names in the file.
    symbols: u32,
    /// How many starts of functions are in the file.
    starts: u32,
    /// What the file says of each module.
    modules: Vec<(Option<Problem>, Option<Role>)>,
    /// How many samples of each event are in the file.
    samples: Vec<u32>,
    /// The bytes in the file.
    size: u64,
    /// What a reader will count against its limits and its allowance.
    rows: RowCount,
    decoding_cost: Needs,
    footprint: Footprint,
}

impl<W: Write> Writer<W> {
    pub fn new(mut output: W) -> io::Result<Self> {
        let header = [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat();
        output.write_all(&header)?;
        Ok(Self {
            output,
            written: schema::Rows::default(),
            symbols: 0,
            starts: 0,
            modules: Vec::new(),
            samples: Vec::new(),
            size: header.len() as u64,
            rows: RowCount::default(),
            decoding_cost: Needs::default(),
            footprint: Footprint::default(),
        })
    }

    /// Appends the rows and names that `profile` has gained since the last call, and its runs.
    pub fn append(&mut self, profile: &Profile) -> io::Result<()> {
        self.write(profile, false)
    }

    /// Appends the rest, and marks the recording as finished.
    pub fn finish(mut self, profile: &Profile) -> io::Result<W> {
        self.write(profile, true)?;
        Ok(self.output)
    }

    fn write(&mut self, profile: &Profile, finished: bool) -> io::Result<()> {
        let named = profile.frames().filter(|(_, frame)| frame.symbols.start >= self.symbols);
        let named: Vec<FrameId> = named.filter(|(_, frame)| frame.symbols.end > 0).map(|(id, _)| id).collect();
        self.symbols = profile.tables.symbols.len() as u32;
        let footprint = self.footprint.grow(profile, &named);
        let mut names_written = 0;
        let mut with_runs = runs(profile);
        loop {
            let mut chunk = Chunk { before: self.written, ..std::mem::take(&mut with_runs) };
            let complete = self.fill(&mut chunk, profile, &named, &mut names_written);
            chunk.last = complete && finished;
            self.write_chunk(chunk, if complete { footprint } else { Needs::default() })?;
            if complete {
                return self.output.flush();
            }
        }
    }

    /// Afterwards the file's allowance covers both `footprint` and the decoding of its chunks.
    fn write_chunk(&mut self, mut chunk: Chunk, footprint: Needs) -> io::Result<()> {
        self.rows.add(&chunk).map_err(io::Error::other)?;
        loop {
            let content = chunk.encode_to_vec();
            let (cost, stored) = (Cost::of(&content), framing::wrap(&content)?);
            let (size, decoding_cost) = (self.size + stored.len() as u64, self.decoding_cost.plus(cost.needs));
            limits::check_size(size, &cost).map_err(io::Error::other)?;
            let shortfall = Allowance::for_stored(size).lack_for(decoding_cost.max(footprint));
            if shortfall == 0 {
                (self.size, self.decoding_cost) = (size, decoding_cost);
                return self.output.write_all(&stored);
            }
            // The padding has a cost of its own.
            chunk.padding = Allowance::padding(chunk.padding.len() + shortfall + shortfall / 16);
        }
    }

    /// Takes the tables in an order in which no row refers to a later one. Returns whether all rows fitted.
    fn fill(&mut self, chunk: &mut Chunk, profile: &Profile, named: &[FrameId], names_written: &mut u32) -> bool {
        let (written, mut budget) = (&mut self.written, Budget(CHUNK_BUDGET));
        let strings =
            budget.take_each(&mut written.strings, profile.tables.strings.len(), |at| profile.tables.strings[at].len());
        chunk.strings = profile.tables.strings[strings].iter().map(|text| text.to_string()).collect();
        chunk.modules = (budget.take(&mut written.modules, &profile.tables.modules).iter())
            .map(|module| schema::Module {
                path: reference!(Some(module.path)),
                build_id: module.build_id.clone(),
                kind: encode(&KINDS, module.kind),
            })
            .collect();
        let frames = budget.take(&mut written.frames, &profile.tables.frames);
        chunk.frames = schema::Frames {
            module: frames.iter().map(|frame| reference!(frame.module)).collect(),
            address_delta: to_deltas(frames.iter().map(|frame| optional(frame.address))),
        };
        let rows = budget.take_each(names_written, named.len(), |at| profile.symbols(named[at]).len() * ROW_COST);
        chunk.names = names(profile, &named[rows]);
        let rows = budget.take_each(&mut self.starts, profile.tables.unnamed.len(), |_| 0);
        chunk.starts = (!rows.is_empty()).then(|| starts(profile, rows));
        chunk.stacks = stacks(written.stacks as usize, budget.take(&mut written.stacks, &profile.tables.stacks));
        chunk.processes = (budget.take(&mut written.processes, &profile.tables.processes).iter())
            .map(|row| schema::Process { pid: row.pid, name: reference!(Some(row.name)), host: reference!(row.host) })
            .collect();
        let threads = budget.take_each(&mut written.threads, profile.tables.threads.len(), |_| ROW_COST);
        chunk.threads = threads.map(|index| thread(profile, ThreadId::at(index))).collect();
        let rows = budget.take_each(&mut written.attributes, profile.tables.attributes.len(), |_| ROW_COST);
        chunk.attributes = profile.tables.attributes[rows].iter().map(attributes).collect();
        self.samples.resize(profile.tracks().len(), 0);
        for ((position, track), written) in (0_u32..).zip(profile.tracks()).zip(&mut self.samples) {
            let rows = budget.take(written, &track.samples);
            match position.checked_sub(1) {
                None => chunk.samples = samples(rows),
                Some(_) if rows.is_empty() => {}
                Some(track) => chunk.other_samples.push(schema::Samples { track, ..samples(rows) }),
            }
        }
        self.written.samples = self.samples[0];
        self.update_modules(chunk, profile);
        budget.0 > 0
    }

    fn update_modules(&mut self, chunk: &mut Chunk, profile: &Profile) {
        self.modules.resize(self.written.modules as usize, (None, None));
        for ((id, row), (problem, role)) in profile.modules().zip(&mut self.modules) {
            let module = reference!(Some(id));
            if std::mem::replace(problem, row.problem) != row.problem {
                chunk.problems.push(schema::ModuleProblem { module, problem: encode(&PROBLEMS, row.problem) });
            }
            if std::mem::replace(role, row.role) != row.role {
                chunk.roles.push(schema::ModuleRole { module, role: encode_role(row.role) });
            }
        }
    }
}

/// The room left in a chunk.
struct Budget(usize);

impl Budget {
    fn take<'a, T>(&mut self, written: &mut u32, table: &'a [T]) -> &'a [T] {
        &table[self.take_each(written, table.len(), |_| 0)]
    }

    fn take_each(&mut self, written: &mut u32, rows: usize, extra_cost: impl Fn(usize) -> usize) -> Range<usize> {
        let start = rows.min(*written as usize);
        let mut end = start;
        while end < rows && self.0 > 0 {
            self.0 = self.0.saturating_sub(ROW_COST + extra_cost(end));
            end += 1;
        }
        *written = end as u32;
        start..end
    }
}

fn optional(value: Option<impl Into<u64>>) -> u64 {
    value.map_or(0, |value| value.into().saturating_add(1))
}

/// A chunk with nothing but the runs.
fn runs(profile: &Profile) -> Chunk {
    let mut chunk = Chunk::default();
    for (position, track) in (0_u32..).zip(profile.tracks()) {
        for mut run in track.runs.iter().map(Run::from) {
            run.track = position.saturating_sub(1);
            let runs = if position == 0 { &mut chunk.runs } else { &mut chunk.other_runs };
            runs.push(run);
        }
    }
    chunk
}

fn attributes(&Attributes { wait_count, wait_length, file, peer, counterpart }: &Attributes) -> schema::Attributes {
    schema::Attributes {
        wait_count,
        wait_length,
        file: reference!(file),
        peer: reference!(peer),
        counterpart: reference!(counterpart.map(|it| it.name)),
        counterpart_pid: counterpart.and_then(|it| it.pid).map_or(0, u32::from),
    }
}

fn thread(profile: &Profile, id: ThreadId) -> schema::Thread {
    let labels = profile.label_rows(id).iter().flat_map(|label| [label.key, label.value]);
    schema::Thread {
        process: reference!(Some(profile[id].process)),
        tid: profile[id].tid,
        name: reference!(Some(profile[id].name)),
        labels: labels.map(|text| reference!(Some(text))).collect(),
    }
}

fn names(profile: &Profile, frames: &[FrameId]) -> schema::Names {
    let symbols = || frames.iter().flat_map(|&frame| profile.symbols(frame));
    let start_lines: Vec<u32> = symbols().map(|symbol| symbol.start_line.map_or(0, u32::from)).collect();
    schema::Names {
        frame_delta: to_deltas(frames.iter().map(|&frame| reference!(Some(frame)).into())),
        depth: frames.iter().map(|&frame| profile.symbols(frame).len() as u32).collect(),
        name: symbols().map(|symbol| reference!(Some(symbol.name))).collect(),
        file: symbols().map(|symbol| reference!(symbol.file)).collect(),
        line: symbols().map(|symbol| optional(symbol.line)).collect(),
        start_line: if start_lines.iter().any(|&line| line > 0) { start_lines } else { Vec::new() },
    }
}

fn starts(profile: &Profile, rows: Range<usize>) -> schema::Starts {
    let rows = &profile.tables.unnamed[rows];
    schema::Starts {
        frame_delta: to_deltas(rows.keys().map(|&frame| reference!(Some(frame)).into())),
        distance: rows.iter().map(|(&frame, function)| profile[frame].address.unwrap_or(0) - function.start).collect(),
    }
}

fn stacks(first: usize, stacks: &[Stack]) -> schema::Stacks {
    let distance = |(index, stack): (usize, &Stack)| stack.parent.map_or(0, |parent| (index - parent.index()) as u32);
    schema::Stacks {
        parent_distance: (first..).zip(stacks).map(distance).collect(),
        frame_delta: to_deltas(stacks.iter().map(|stack| reference!(Some(stack.frame)).into())),
    }
}

fn samples(samples: &[Sample]) -> schema::Samples {
    let all_single = samples.iter().all(|sample| sample.count == 1.0);
    let has_attributes = samples.iter().any(|sample| sample.attributes.is_some());
    schema::Samples {
        time_delta: to_deltas(samples.iter().map(|sample| optional(sample.time))),
        thread: samples.iter().map(|sample| reference!(sample.thread)).collect(),
        cpu: samples.iter().map(|sample| optional(sample.cpu)).collect(),
        stack_delta: to_deltas(samples.iter().map(|sample| reference!(sample.stack).into())),
        count: if all_single { Vec::new() } else { samples.iter().map(|sample| sample.count).collect() },
        period_delta: to_deltas(samples.iter().map(|sample| sample.period)),
        walk: samples.iter().map(|sample| encode(&WALKS, sample.walk)).collect(),
        state: samples.iter().map(|sample| encode(&STATES, sample.state)).collect(),
        track: 0,
        attributes: if has_attributes {
            samples.iter().map(|it| reference!(it.attributes)).collect()
        } else {
            Vec::new()
        },
    }
}
