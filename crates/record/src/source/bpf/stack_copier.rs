//! The program that copies a thread's live stack whenever a perf event samples it.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aya::Ebpf;
use aya::maps::{Array, HashMap, Map, MapData};
use aya::programs::PerfEvent;
use perf_event_open::count::Counter;

use super::obstacle::{BpfObstacle, behind};
use crate::interpreter::CpythonLayout;
use crate::records::Message;
use crate::unwind::HintWords;

static OBJECT: &[u8] = aya::include_bytes_aligned!("programs/sample.o");

/// Each has an entry point and rings of its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trigger {
    Tick,
    Switch,
}

pub(crate) struct StackCopier {
    /// Those of the recording's other events.
    followers: Mutex<Vec<Arc<Self>>>,
    entries: Vec<Entry>,
    hints: Mutex<HashMap<MapData, u32, HintWords>>,
    cpythons: Mutex<HashMap<MapData, u32, [u32; 24]>>,
}

struct Entry {
    trigger: Trigger,
    program: File,
    /// By CPU.
    outlets: Mutex<Array<MapData, i32>>,
}

impl StackCopier {
    pub(crate) fn load(size_limit: u32, triggers: &[Trigger]) -> Result<Self, BpfObstacle> {
        let mut object = super::load(OBJECT, &[("size_limit", size_limit)])?;
        let entries = triggers.iter().map(|&trigger| Entry::load(&mut object, trigger)).collect::<Result<_, _>>()?;
        let hints = take_map(&mut object, "thread_hints")?.try_into().map_err(behind)?;
        let cpythons = take_map(&mut object, "cpythons")?.try_into().map_err(behind)?;
        Ok(Self { followers: Mutex::default(), entries, hints: Mutex::new(hints), cpythons: Mutex::new(cpythons) })
    }

    /// Has the program run before each sample of `event`, and of the events that tasks inherit from it.
    pub(crate) fn attach(&self, trigger: Trigger, event: &Counter) -> io::Result<()> {
        event.attach_bpf(&self.entry(trigger)?.program)
    }

    /// `outlet` is a `bpf-output` event that writes into the ring of that CPU's samples.
    pub(crate) fn connect(&self, trigger: Trigger, cpu: u32, outlet: &Counter) -> io::Result<()> {
        lock(&self.entry(trigger)?.outlets).set(cpu, outlet.file().as_raw_fd(), 0).map_err(io::Error::other)
    }

    pub(crate) fn pass_on_to(&self, follower: Arc<Self>) {
        lock(&self.followers).push(follower);
    }

    pub(crate) fn hint(&self, tid: u32, hints: HintWords) {
        lock(&self.followers).iter().for_each(|follower| follower.hint(tid, hints));
        // Without it, more is copied.
        let _ = lock(&self.hints).insert(tid, hints, 0);
    }

    /// Says which CPython a process runs, if any.
    pub(crate) fn set_cpython(&self, pid: u32, layout: Option<CpythonLayout>) {
        lock(&self.followers).iter().for_each(|follower| follower.set_cpython(pid, layout));
        let mut cpythons = lock(&self.cpythons);
        // If the map is full, the verdict counts the stacks that lack their frames.
        let _ = match layout {
            Some(layout) => cpythons.insert(pid, layout.words(), 0),
            None => cpythons.remove(&pid),
        };
    }

    fn entry(&self, trigger: Trigger) -> io::Result<&Entry> {
        self.entries.iter().find(|entry| entry.trigger == trigger).ok_or(io::ErrorKind::NotFound.into())
    }
}

impl Entry {
    fn load(object: &mut Ebpf, trigger: Trigger) -> Result<Self, BpfObstacle> {
        let (name, rings) = match trigger {
            Trigger::Tick => ("on_tick", "tick_rings"),
            Trigger::Switch => ("on_switch", "switch_rings"),
        };
        let program: &mut PerfEvent =
            object.program_mut(name).ok_or_else(|| lacks(name))?.try_into().map_err(behind)?;
        program.load().map_err(behind)?;
        let program = program.fd().map_err(behind)?.as_fd().try_clone_to_owned().map_err(behind)?.into();
        // aya's type for this map opens rings of its own. To the kernel it is an array of descriptors.
        let Map::PerfEventArray(outlets) = take_map(object, rings)? else { return Err(lacks(rings)) };
        Ok(Self { trigger, program, outlets: Mutex::new(Map::Array(outlets).try_into().map_err(behind)?) })
    }
}

fn take_map(object: &mut Ebpf, name: &str) -> Result<Map, BpfObstacle> {
    object.take_map(name).ok_or_else(|| lacks(name))
}

fn lacks(name: &str) -> BpfObstacle {
    BpfObstacle::Rejected { reason: format!("its object lacks {name}") }
}

fn lock<T>(map: &Mutex<T>) -> MutexGuard<'_, T> {
    map.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Joins the messages of one ring. A copy belongs to the record that follows it, if that is a sample.
#[derive(Default)]
pub(crate) struct Arrivals {
    copy: Vec<u8>,
    is_pending: bool,
}

impl Arrivals {
    pub(crate) fn add(&mut self, message: &Message<'_>) {
        if message.is_first {
            self.copy.clear();
            self.is_pending = true;
        }
        if self.is_pending {
            self.copy.extend_from_slice(message.parts);
        }
    }

    /// To be called for every other record.
    pub(crate) fn take(&mut self) -> &[u8] {
        if std::mem::take(&mut self.is_pending) { &self.copy } else { &[] }
    }
}
