//! Adds the rows of a chunk to a profile.

use super::codes::{KINDS, PROBLEMS, STATES, WALKS, decode, decode_role};
use super::deltas::from_deltas;
use super::handles::Handles;
use super::schema::{self, Chunk};
use crate::{
    Attributes, AttributesId, Counterpart, FrameId, Label, Marker, ModuleId, Process, ProcessId, Profile, Run, Sample,
    StackId, StrId, Symbol, Thread, ThreadId,
};

/// Linux has none longer, and many modules can share one.
const LONGEST_PATH: usize = 4096;

#[derive(Default)]
pub(super) struct Reader {
    pub profile: Profile,
    strings: Handles<StrId>,
    modules: Handles<ModuleId>,
    frames: Handles<FrameId>,
    stacks: Handles<StackId>,
    processes: Handles<ProcessId>,
    threads: Handles<ThreadId>,
    attributes: Handles<AttributesId>,
    unknown_frame: Option<FrameId>,
}

impl Reader {
    /// Whether a chunk comes after those read so far, which the first of another recording does not.
    pub(super) fn continues_with(&self, before: schema::Rows) -> bool {
        before.strings as usize >= self.strings.len()
            && before.modules as usize >= self.modules.len()
            && before.frames as usize >= self.frames.len()
            && before.stacks as usize >= self.stacks.len()
            && before.processes as usize >= self.processes.len()
            && before.threads as usize >= self.threads.len()
            && before.attributes as usize >= self.attributes.len()
            && before.samples as usize >= self.profile.samples.len()
    }

    pub(super) fn add(&mut self, chunk: &Chunk) {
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
        chunk.starts.iter().for_each(|starts| self.add_starts(starts));
        self.add_stacks(chunk);
        self.add_threads(chunk);
        self.add_attributes(chunk);
        self.add_samples(&chunk.samples, 0);
        if !chunk.other_runs.is_empty() {
            self.profile.tracks_mut().skip(1).for_each(|track| track.runs.clear());
        }
        for run in &chunk.other_runs {
            self.profile.track_mut(run.track as usize + 1).runs.push(run.into());
        }
        chunk.other_samples.iter().for_each(|samples| self.add_samples(samples, samples.track as usize + 1));
    }

    fn add_attributes(&mut self, chunk: &Chunk) {
        let rows = chunk.attributes.iter().map(|row| {
            let schema::Attributes { wait_count, wait_length, file, peer, counterpart, counterpart_pid } = *row;
            let pid = counterpart_pid.try_into().ok();
            let counterpart = self.strings.get(counterpart).map(|name| Counterpart { name, pid });
            let (file, peer) = (self.strings.get(file), self.strings.get(peer));
            Some(self.profile.add_attributes(Attributes { wait_count, wait_length, file, peer, counterpart }))
        });
        self.attributes.extend_at(chunk.before.attributes, rows);
    }

    fn add_modules(&mut self, chunk: &Chunk) {
        let modules = chunk.modules.iter().map(|module| {
            let path = &self.profile[self.strings.get(module.path)?];
            let path = path[..path.floor_char_boundary(LONGEST_PATH)].to_owned();
            Some(self.profile.add_module(&path, &module.build_id, decode(&KINDS, module.kind)))
        });
        self.modules.extend_at(chunk.before.modules, modules);
        for row in &chunk.problems {
            if let Some(module) = self.modules.get(row.module) {
                self.profile.set_problem(module, decode(&PROBLEMS, row.problem));
            }
        }
        for row in &chunk.roles {
            if let Some(module) = self.modules.get(row.module) {
                self.profile.set_role(module, decode_role(row.role));
            }
        }
    }

    fn add_names(&mut self, names: &schema::Names) {
        let start_lines = names.start_line.iter().map(|&line| line.try_into().ok()).chain(std::iter::repeat(None));
        let mut rows = names.name.iter().zip(&names.file).zip(names.line.iter().zip(start_lines));
        let mut symbols = Vec::new();
        for (frame, &depth) in from_deltas(&names.frame_delta).zip(&names.depth) {
            symbols.clear();
            symbols.extend(rows.by_ref().take(depth as usize).filter_map(|((&name, &file), (&line, start_line))| {
                let (name, file) = (self.strings.get(name)?, self.strings.get(file));
                Some(Symbol { file, line: optional(line), start_line, ..Symbol::named(name) })
            }));
            // With a function missing, the others would seem to call each other.
            if let Some(frame) = self.frames.get(frame).filter(|_| symbols.len() == depth as usize) {
                self.profile.name_frame(frame, &symbols);
            }
        }
    }

    fn add_starts(&mut self, starts: &schema::Starts) {
        for (frame, &distance) in from_deltas(&starts.frame_delta).zip(&starts.distance) {
            if let Some(frame) = self.frames.get(frame)
                && let Some(start) = self.profile[frame].address.and_then(|address| address.checked_sub(distance))
            {
                self.profile.set_function_start(frame, start);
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
            let label = |&[key, value]: &[u32; 2]| Some(Label { key: strings.get(key)?, value: strings.get(value)? });
            let labels = row.labels.as_chunks().0.iter().filter_map(label).collect();
            let labels = profile.add_label_rows(labels);
            Some(profile.add_thread(Thread { process, tid: row.tid, name, labels }))
        };
        threads.extend_at(chunk.before.threads, chunk.threads.iter().map(thread));
    }

    fn add_samples(&mut self, columns: &schema::Samples, track: usize) {
        let mut samples = std::mem::take(&mut self.profile.track_mut(track).samples);
        let deltas = from_deltas(&columns.time_delta).zip(from_deltas(&columns.stack_delta));
        let deltas = deltas.zip(from_deltas(&columns.period_delta));
        let plain = columns.thread.iter().zip(&columns.cpu).zip(columns.walk.iter().zip(&columns.state));
        for (index, (((time, stack), period), ((&thread, &cpu), (&walk, &state)))) in deltas.zip(plain).enumerate() {
            let count = columns.count.get(index).copied().unwrap_or(1.0);
            samples.push(Sample {
                time: optional(time),
                thread: self.threads.get(thread),
                cpu: optional(cpu),
                stack: (stack > 0).then(|| self.stack(stack)),
                count: if (0.0..=u64::MAX as f64).contains(&count) { count } else { 0.0 },
                period,
                walk: decode(&WALKS, walk),
                state: decode(&STATES, state),
                attributes: columns.attributes.get(index).and_then(|&row| self.attributes.get(row)),
            });
        }
        self.profile.track_mut(track).samples = samples;
    }
}

fn optional<T: TryFrom<u64>>(stored: u64) -> Option<T> {
    T::try_from(stored.checked_sub(1)?).ok()
}
