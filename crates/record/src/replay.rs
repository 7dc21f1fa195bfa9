//! For the benchmark and fixtures alone: captures a command's records, and plays them back as if from a large machine.

use std::process::Command;

use prof_model::Profile;
use prof_pipeline::files::Mapping;
use prof_pipeline::records::{Change, Layout, Record, Sample, Stamp, Task, field};
use prof_pipeline::{Batch, Naming, Pipeline};
use prof_unwind::REGISTER_MASK;
use prof_unwind::copy::split;

use crate::source::perf::{Drain, Events};
use crate::tracks;
use crate::{Options, SECOND};

/// A quarter of a second at 99 Hz, roughly.
const SAMPLES_A_ROUND: usize = 25;

pub struct Capture {
    options: Options,
    events: Events,
    /// Since the command's last exec.
    changes: Vec<Change<Mapping>>,
    /// As they lie in a ring, from the chain on, each with its copy.
    samples: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Capture {
    pub fn of(command: &mut Command, options: Options) -> Result<Self, Box<dyn std::error::Error>> {
        let events = Events::open(&options)?;
        let (settings, copier) = (tracks::of(&options, &events), events.copier());
        let (queue, stopper, start) = Drain::start(events, &options, |_| {})?;
        // Without its hints, copies would be larger than in a recording.
        let mut pipeline = Pipeline::new(settings, Naming::start(&[])?, start);
        let mut child = command.spawn()?;
        let pid = child.id();
        std::thread::spawn(move || (child.wait(), stopper.stop()));
        let (mut changes, mut samples) = (Vec::new(), Vec::new());
        let mut keep = |stamp: Stamp, record: &Record<&[u8], Mapping>| match record {
            Record::Sample(sample) if stamp.task.pid == pid => samples.push((encode(sample), sample.copy.to_vec())),
            Record::Change(change) if stamp.task.pid == pid => match **change {
                Change::Exec { .. } => (changes, samples) = (vec![*change.clone()], Vec::new()),
                Change::Map { .. } => changes.push(*change.clone()),
                _ => {}
            },
            _ => {}
        };
        let mut take = |stamp, record: Record<&[u8], Mapping>| {
            keep(stamp, &record);
            pipeline.take(stamp, record);
            copier.iter().for_each(|copier| pipeline.new_hints().for_each(|(tid, hints)| copier.hint(tid, hints)));
        };
        while queue.receive(|delivery| delivery.batch.drain(&mut take)) {}
        Ok(Self { events: Events::open(&options)?, options, changes, samples })
    }

    pub fn sample_count(&self) -> usize {
        self.samples.len()
    }

    /// Of each sample, the parts that a runtime wrote, as they lie in its copy.
    pub fn runtime_parts(&self) -> impl Iterator<Item = Vec<u8>> {
        self.samples.iter().map(|(_, copy)| split(copy).0.to_vec())
    }

    /// Parses, orders, unwinds and names about `samples` samples. `every_second` sees the profile grow.
    pub fn replay(
        &self,
        (rings, processes, samples): (u32, u32, usize),
        mut every_second: impl FnMut(&Profile),
    ) -> std::io::Result<Profile> {
        let mut pipeline = Pipeline::new(tracks::of(&self.options, &self.events), Naming::start(&[])?, SECOND);
        for pid in 1..=processes {
            for mut change in self.changes.iter().cloned() {
                if let Change::Exec { task, .. } | Change::Map { task, .. } = &mut change {
                    *task = Task { pid, tid: pid };
                }
                pipeline.take(Stamp::default(), Record::Change(Box::new(change)));
            }
        }
        let fields = field::CALLCHAIN | field::REGS_USER | field::STACK_USER;
        let layout = Layout { fields, register_mask: REGISTER_MASK, ..Layout::default() };
        let (mut batch, mut captured) = (Batch::default(), self.samples.iter().cycle().zip((1..=processes).cycle()));
        for round in 0..samples.div_ceil(rings as usize * SAMPLES_A_ROUND) as u64 {
            let start = SECOND + round * SECOND / 4;
            for cpu in 0..rings {
                for (tick, ((bytes, copy), pid)) in (0..).zip(captured.by_ref().take(SAMPLES_A_ROUND)) {
                    let time = start + tick * SECOND / 100 + u64::from(cpu) * 37_000 % (SECOND / 100);
                    if let Some((_, Record::Sample(sample))) = layout.parse(bytes) {
                        batch.push(
                            Stamp { time, task: Task { pid, tid: pid }, cpu: Some(cpu), track: 0 },
                            Record::Sample(Sample { copy, ..sample }),
                        );
                    }
                }
            }
            batch.drain(|stamp, record| pipeline.take(stamp, record));
            pipeline.advance(start + SECOND / 4);
            if round % 4 == 3 {
                every_second(pipeline.profile());
            }
        }
        Ok(pipeline.cut())
    }
}

fn encode(sample: &Sample<&[u8]>) -> Vec<u8> {
    let word = |value: usize| (value as u64).to_ne_bytes();
    let (header, kernel, user) = (word(9), (-128_i64).to_ne_bytes(), (-512_i64).to_ne_bytes());
    let chain = [&kernel, sample.kernel_chain, &user, sample.user_chain].concat();
    let abi = word(if sample.registers.is_empty() { 0 } else { 2 });
    let padding = if sample.facts.dump_is_full { [].as_slice() } else { &[0; 8] };
    let (size, valid) = (word(sample.stack.len() + padding.len()), word(sample.stack.len()));
    [&header, &word(chain.len() / 8), chain.as_slice(), &abi, sample.registers, &size, sample.stack, padding, &valid]
        .concat()
}
