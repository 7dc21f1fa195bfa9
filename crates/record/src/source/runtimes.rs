//! Follows which processes have a runtime, on a thread of its own, since telling takes a look into files.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use foldhash::HashMap;
use prof_pipeline::files::Mapping;
use prof_pipeline::records::{Change, Region};
use prof_runtimes::{Build, Layout};

use crate::source::bpf::StackCopier;

/// Past it, an update is dropped, and the verdict counts the stacks that then lack their frames.
const LONGEST_QUEUE: usize = 1 << 14;
const PATIENCE: Duration = Duration::from_secs(5);
/// Half of what the program's map holds.
const CROWD: usize = 1 << 13;
/// A build can hold its file open.
const MOST_BUILDS: usize = 256;

enum Update {
    Mapped(Box<Mapping>),
    ForkedFrom(u32),
    /// By exec or by exit.
    Left,
    /// Its sender waits for this to be dropped.
    Fence {
        _reply: mpsc::Sender<()>,
    },
}

pub(crate) struct Watcher(SyncSender<(u64, u32, Update)>);

impl Watcher {
    pub(crate) fn start(copier: Arc<StackCopier>) -> io::Result<Self> {
        let (sender, inbox) = mpsc::sync_channel(LONGEST_QUEUE);
        let mut processes = Processes { copier, builds: Builds::default(), known: HashMap::default(), crowd: CROWD };
        let follow = move || inbox.iter().for_each(|(time, pid, update)| processes.take(time, pid, update));
        std::thread::Builder::new().name("prof-runtimes".to_owned()).spawn(follow)?;
        Ok(Self(sender))
    }

    pub(crate) fn observe(&self, time: u64, change: &Change<Mapping>) {
        let tell = |pid, update| _ = self.0.try_send((time, pid, update));
        let tell_of = |pid, mapping: &Mapping| {
            if mapping.may_be_runtime() {
                tell(pid, Update::Mapped(Box::new(mapping.clone())));
            }
        };
        match change {
            Change::Map { task, region } => tell_of(task.pid, region),
            Change::Snapshot(processes) => {
                processes.iter().for_each(|found| found.regions.iter().for_each(|region| tell_of(found.pid, region)));
            }
            Change::Fork { child, parent } if child.pid == child.tid => tell(child.pid, Update::ForkedFrom(parent.pid)),
            Change::Exec { task, .. } | Change::Exit(task) if task.pid == task.tid => tell(task.pid, Update::Left),
            _ => {}
        }
    }

    /// Waits, though not for long, until the program knows of all that was observed.
    pub(crate) fn catch_up(&self) {
        let (_reply, done) = mpsc::channel();
        let _ = self.0.try_send((0, 0, Update::Fence { _reply }));
        let _ = done.recv_timeout(PATIENCE);
    }
}

struct Processes {
    copier: Arc<StackCopier>,
    builds: Builds,
    /// With the time since which each has been so.
    known: HashMap<u32, (u64, Layout)>,
    crowd: usize,
}

impl Processes {
    fn take(&mut self, time: u64, pid: u32, update: Update) {
        // Each CPU has its own ring, so an update comes out of order.
        if self.known.get(&pid).is_some_and(|&(since, _)| since > time) {
            return;
        }
        let layout = match update {
            Update::Mapped(mapping) => match self.builds.layout_in(&mapping) {
                None => return,
                found => found,
            },
            Update::ForkedFrom(parent) => self.known.get(&parent).map(|&(_, layout)| layout),
            Update::Left | Update::Fence { .. } => None,
        };
        match layout {
            Some(layout) => self.add(time, pid, layout),
            None => self.remove(pid),
        }
    }

    fn add(&mut self, time: u64, pid: u32, layout: Layout) {
        self.copier.set_runtime(pid, Some(layout));
        self.known.insert(pid, (time, layout));
        // An exit can be lost, or be told before the start.
        if self.known.len() > self.crowd {
            let is_gone = |pid: &u32| !Path::new(&format!("/proc/{pid}")).exists();
            let gone: Vec<u32> = self.known.keys().copied().filter(is_gone).collect();
            gone.into_iter().for_each(|pid| self.remove(pid));
            self.crowd = self.known.len() + CROWD;
        }
    }

    fn remove(&mut self, pid: u32) {
        if self.known.remove(&pid).is_some() {
            self.copier.set_runtime(pid, None);
        }
    }
}

/// What each file has turned out to be, by its build id. A server can have hundreds of workers.
#[derive(Default)]
pub(super) struct Builds(HashMap<Vec<u8>, Option<Arc<dyn Build>>>);

impl Builds {
    pub(super) fn layout_in(&mut self, mapping: &Mapping) -> Option<Layout> {
        mapping.may_be_runtime().then_some(())?;
        let (file, Region { addresses, file_offset, .. }) = (mapping.file.as_ref()?, &mapping.region);
        let binary = file.binary().ok()?;
        let bias = binary.load_bias(addresses.start, addresses.end - addresses.start, *file_offset)?;
        let recognise = || prof_runtimes::recognise(&binary, &file.path)?.build.ok();
        if binary.build_id().is_empty() {
            return recognise()?.layout(bias);
        }
        if self.0.len() >= MOST_BUILDS {
            self.0.clear();
        }
        self.0.entry(binary.build_id().to_vec()).or_insert_with(recognise).as_ref()?.layout(bias)
    }
}
