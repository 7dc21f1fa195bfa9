//! A thread that is on a CPU has its registers there, where only an interrupt can get them.

use std::time::Duration;

use foldhash::HashMap;
use prof_model::CallGraph;
use prof_pipeline::Pipeline;
use prof_pipeline::records::{Record, Stamp};

use super::{ThreadState, add_sample};
use crate::source::perf::{Drain, Events};
use crate::{BpfObstacle, Error, Event, Mode, Options, Rate, Selector, Target};

const SAMPLING_TIME: Duration = Duration::from_millis(50);

/// Samples the threads that have kept moving, and takes the first sample of each. Returns why their stacks could not be
/// copied whole, if so.
pub(super) fn sample(
    all: &mut HashMap<u32, ThreadState>,
    has_bpf: bool,
    pipeline: &mut Pipeline,
) -> Result<Option<BpfObstacle>, Error> {
    let moves = |seen: &&ThreadState| seen.status.state == 'R' || (has_bpf && !matches!(seen.status.state, 'Z' | 'X'));
    let threads: Vec<u32> =
        all.values().filter(|seen| seen.sample.is_none()).filter(moves).map(|it| it.task.tid).collect();
    if threads.is_empty() {
        return Ok(None);
    }
    let mut options = Options::new(Target::Tasks { processes: Vec::new(), threads, selector: Selector::default() });
    options.call_graph = CallGraph::FULL;
    (options.mode, options.duration) = (Mode::of(Event::default(), Rate::Frequency(999)), Some(SAMPLING_TIME));
    let mut obstacle = None;
    let events = loop {
        match (Events::open(&options), &mut options.target) {
            (Err(Error::NoSuchTask(gone)), Target::Tasks { threads, .. }) => {
                threads.retain(|&tid| tid != gone);
                if threads.is_empty() {
                    return Ok(None);
                }
            }
            (Err(Error::NoBpf(met)), _) => {
                (obstacle, options.call_graph) = (Some(met), CallGraph::Dwarf { dump_size: CallGraph::LARGEST_DUMP });
            }
            (opened, _) => break opened?,
        }
    };
    let (queue, _stopper, _) = Drain::start(events, &options, |_| {})?;
    let mut take = |stamp: Stamp, record: Record<&[u8], _>| match record {
        Record::Sample(sample) => {
            if let Some(seen) = all.get_mut(&stamp.task.tid).filter(|seen| seen.sample.is_none()) {
                (seen.status.state, seen.call, seen.futex) = ('R', None, None);
                seen.sample = add_sample(stamp, sample, pipeline);
            }
        }
        // The snapshot at time 0 has only these threads' processes, and would end all others.
        Record::Change(_) if stamp.time > 0 => pipeline.take(stamp, record),
        _ => {}
    };
    while queue.receive(|delivery| delivery.batch.drain(&mut take)) {}
    Ok(obstacle)
}
