//! The program that copies a thread's live stack whenever a perf event samples it.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aya::Ebpf;
use aya::maps::{HashMap, MapData};
use perf_event_open::count::Counter;
use prof_pipeline::records::Message;
use prof_runtimes::{Layout, LayoutWords};
use prof_unwind::HintWords;

use super::object::{BpfOutputs, as_file, load_for_perf_event, load_for_tracepoint, load_probe, take_map};
use super::obstacle::{BpfObstacle, behind};
use super::variants::{Loader, Variants};

static FOR_EVENTS: &[u8] = aya::include_bytes_aligned!("programs/sample.o");
static FOR_PROBES: &[u8] = aya::include_bytes_aligned!("programs/probe.o");
static FOR_WAKERS: &[u8] = aya::include_bytes_aligned!("programs/waker.o");

/// Each has an entry point and rings of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trigger {
    Tick,
    Switch,
    Probe,
    /// The heap's program makes the copy itself.
    Allocation,
    /// The scheduler's program hands over to it.
    Waking,
}

pub(crate) struct StackCopier {
    /// Those of the recording's other events.
    followers: Mutex<Vec<Arc<Self>>>,
    entries: Vec<Entry>,
    /// Absent if one program has the code of all runtimes.
    variants: Option<Mutex<Variants>>,
    hints: Mutex<HashMap<MapData, u32, HintWords>>,
    runtimes: Mutex<HashMap<MapData, u32, LayoutWords>>,
}

struct Entry {
    trigger: Trigger,
    /// Absent if it is part of another.
    program: Option<File>,
    outputs: BpfOutputs,
}

impl StackCopier {
    pub(crate) fn load(size_limit: u32, triggers: &[Trigger]) -> Result<Self, BpfObstacle> {
        Self::load_with(&[("size_limit", size_limit)], triggers)
    }

    fn load_with(constants: &[(&str, u32)], triggers: &[Trigger]) -> Result<Self, BpfObstacle> {
        let (object, loader): (_, Loader) = match triggers {
            [Trigger::Probe] => (FOR_PROBES, load_probe),
            [Trigger::Waking] => (FOR_WAKERS, load_for_tracepoint),
            _ => (FOR_EVENTS, load_for_perf_event),
        };
        let mut object = super::load(object, constants)?;
        let copier = Self::within(&mut object, triggers)?;
        Ok(Self { variants: Some(Mutex::new(Variants::new(object, loader)?)), ..copier })
    }

    /// Otherwise a runtime's code is loaded when its first process is seen, which takes some tens of milliseconds.
    pub(crate) fn prepare_for_any_runtime(&self) -> Result<(), BpfObstacle> {
        self.variants.iter().try_for_each(|variants| lock(variants).load_all())
    }

    /// Of an object that includes `sample.h`.
    pub(crate) fn within(object: &mut Ebpf, triggers: &[Trigger]) -> Result<Self, BpfObstacle> {
        let entries = triggers.iter().map(|&trigger| Entry::load(object, trigger)).collect::<Result<_, _>>()?;
        let hints = Mutex::new(take_map(object, "thread_hints")?.try_into().map_err(behind)?);
        let runtimes = Mutex::new(take_map(object, "runtimes")?.try_into().map_err(behind)?);
        Ok(Self { followers: Mutex::default(), entries, variants: None, hints, runtimes })
    }

    /// Has the program run before each sample of `event`, and of the events that tasks inherit from it.
    pub(crate) fn attach(&self, trigger: Trigger, event: &Counter) -> io::Result<()> {
        self.entry(trigger)?.program.iter().try_for_each(|program| event.attach_bpf(program))
    }

    pub(super) fn program(&self, trigger: Trigger) -> Option<&File> {
        self.entry(trigger).ok()?.program.as_ref()
    }

    /// `output` is a `bpf-output` event that writes into the ring of that CPU's samples.
    pub(crate) fn connect(&self, trigger: Trigger, cpu: u32, output: &Counter) -> io::Result<()> {
        self.entry(trigger)?.outputs.connect(cpu, output)
    }

    pub(crate) fn pass_on_to(&self, follower: Arc<Self>) {
        lock(&self.followers).push(follower);
    }

    pub(crate) fn hint(&self, tid: u32, hints: HintWords) {
        lock(&self.followers).iter().for_each(|follower| follower.hint(tid, hints));
        // Without it, more is copied.
        let _ = lock(&self.hints).insert(tid, hints, 0);
    }

    /// Says which runtime a process runs, if any.
    pub(crate) fn set_runtime(&self, pid: u32, layout: Option<Layout>) {
        lock(&self.followers).iter().for_each(|follower| follower.set_runtime(pid, layout));
        // If the variant is refused or the map is full, the verdict counts the stacks that lack their frames.
        if let Some((variants, layout)) = self.variants.as_ref().zip(layout) {
            let _ = lock(variants).load(layout.runtime());
        }
        let mut runtimes = lock(&self.runtimes);
        let _ = match layout {
            Some(layout) => runtimes.insert(pid, layout.words(), 0),
            None => runtimes.remove(&pid),
        };
    }

    fn entry(&self, trigger: Trigger) -> io::Result<&Entry> {
        self.entries.iter().find(|entry| entry.trigger == trigger).ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Entry {
    fn load(object: &mut Ebpf, trigger: Trigger) -> Result<Self, BpfObstacle> {
        let (program, rings) = match trigger {
            Trigger::Tick => (Some(load_for_perf_event(object, "on_tick")?), "tick_rings"),
            Trigger::Switch => (Some(load_for_perf_event(object, "on_switch")?), "switch_rings"),
            Trigger::Probe => (Some(load_probe(object, "on_probe")?), "tick_rings"),
            Trigger::Waking => (Some(load_for_tracepoint(object, "on_waker")?), "tick_rings"),
            Trigger::Allocation => (None, "tick_rings"),
        };
        Ok(Self { trigger, program: program.map(as_file).transpose()?, outputs: BpfOutputs::take(object, rings)? })
    }
}

fn lock<T>(map: &Mutex<T>) -> MutexGuard<'_, T> {
    map.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Joins the messages of one ring. A copy belongs to the record that follows it, if that is a sample of its
/// thread: a probe's program can be preempted.
#[derive(Default)]
pub(crate) struct PendingCopy {
    copy: Vec<u8>,
    /// The thread that it is of, while it waits for its sample.
    pending: Option<u32>,
}

impl PendingCopy {
    pub(crate) fn add(&mut self, tid: u32, message: &Message<'_>) {
        if message.is_first {
            self.copy.clear();
            self.pending = Some(tid);
        }
        if self.pending == Some(tid) {
            self.copy.extend_from_slice(message.parts);
        }
    }

    /// To be called for every other record.
    pub(crate) fn take(&mut self, tid: Option<u32>) -> &[u8] {
        if self.pending.take().is_some_and(|owner| Some(owner) == tid) { &self.copy } else { &[] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::bpf::obstacle;

    /// Without them the current task is a plain number to the verifier, so a field that is not read by `READ` is
    /// rejected here as it would be by Linux 5.10.
    #[test]
    fn the_programs_load_without_the_helpers_for_tasks() {
        if let Some(obstacle) = obstacle::plain() {
            return assert!(std::env::var_os("CI").is_none(), "{obstacle}");
        }
        for trigger in [Trigger::Tick, Trigger::Probe, Trigger::Waking] {
            let copier = StackCopier::load_with(&[("size_limit", 1 << 20), ("has_task_helpers", 0)], &[trigger]);
            assert_eq!(copier.and_then(|copier| copier.prepare_for_any_runtime()).err(), None);
        }
    }
}
