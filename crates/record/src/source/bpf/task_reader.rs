//! The task iterator that reads threads which are on no CPU.

use std::collections::btree_map::{BTreeMap, Entry};
use std::io::{self, Read};

use aya::maps::{HashMap, MapData, RingBuf};
use aya::programs::Iter;
use aya::{Btf, Ebpf};
use prof_pipeline::records::{Message, Record, Sample, Stamp, Task, parse_report};
use prof_runtimes::{Layout, LayoutWords};

use super::PendingCopy;
use super::locked_memory::with_locked_memory;
use super::object::{program, take_map};
use super::obstacle::{BpfObstacle, behind};
use super::variants::NO_RUNTIME;

static OBJECT: &[u8] = aya::include_bytes_aligned!("programs/sleepers.o");
/// The first version of Linux whose iterators can read the memory of another process.
const OLDEST_KERNEL: (u32, u32) = (5, 18);
const SIZE_LIMIT: u32 = 1 << 20;
/// `struct sleeper`. Asked for that much, the iterator goes on to the next thread that it can read, and no further.
const SNAPSHOT_SIZE: usize = 344 + 127 * 8;
/// What the program's map holds.
const MOST_WANTED: usize = 4096;
/// Threads are read one after another, so their copies need not be told apart.
const ANY_THREAD: u32 = 0;

pub(crate) struct TaskReader {
    /// Why it reads only registers, and no stacks, if so.
    pub obstacle_to_stacks: Option<BpfObstacle>,
    btf: Btf,
    /// The program for each runtime that has been met, and for none.
    programs: BTreeMap<u8, String>,
    runtime_of: BTreeMap<u32, u8>,
    object: Ebpf,
    wanted: HashMap<MapData, u32, u32>,
    runtimes: HashMap<MapData, u32, LayoutWords>,
    copies: RingBuf<MapData>,
}

impl TaskReader {
    pub(crate) fn load() -> Result<Self, BpfObstacle> {
        let mut object = super::load(OBJECT, &[("size_limit", SIZE_LIMIT)])?;
        let btf = Btf::from_sys_fs().map_err(behind)?;
        let variant = reader_for(NO_RUNTIME);
        let (program, obstacle_to_stacks) = match load_iterator(&mut object, variant, &btf) {
            Ok(program) => (program, None),
            Err(obstacle) => {
                let program = load_iterator(&mut object, "read_registers".to_owned(), &btf)?;
                (program, Some(obstacle.on_kernel_before(OLDEST_KERNEL)))
            }
        };
        Ok(Self {
            obstacle_to_stacks,
            btf,
            programs: BTreeMap::from([(NO_RUNTIME, program)]),
            runtime_of: BTreeMap::new(),
            wanted: take_map(&mut object, "wanted")?.try_into().map_err(behind)?,
            runtimes: take_map(&mut object, "runtimes")?.try_into().map_err(behind)?,
            copies: take_map(&mut object, "copies")?.try_into().map_err(behind)?,
            object,
        })
    }

    pub(crate) fn set_runtime(&mut self, pid: u32, layout: Layout) {
        if self.obstacle_to_stacks.is_some() {
            return;
        }
        // If the program is refused or the map is full, its stacks lack the runtime's frames.
        let runtime = layout.runtime();
        if let Entry::Vacant(entry) = self.programs.entry(runtime) {
            let Ok(program) = load_iterator(&mut self.object, reader_for(runtime), &self.btf) else { return };
            entry.insert(program);
        }
        self.runtime_of.insert(pid, runtime);
        let _ = self.runtimes.insert(pid, layout.words(), 0);
    }

    /// Leaves out the threads that ran meanwhile.
    pub(crate) fn read(&mut self, tasks: &[Task], mut take: impl FnMut(Stamp, Sample<&[u8]>)) -> io::Result<()> {
        for (runtime, program) in self.programs.clone() {
            let has_it = |task: &Task| *self.runtime_of.get(&task.pid).unwrap_or(&NO_RUNTIME) == runtime;
            let tasks: Vec<Task> = tasks.iter().copied().filter(has_it).collect();
            self.read_by(&program, &tasks, &mut take)?;
        }
        Ok(())
    }

    fn read_by(&mut self, name: &str, tasks: &[Task], take: &mut impl FnMut(Stamp, Sample<&[u8]>)) -> io::Result<()> {
        for some in tasks.chunks(MOST_WANTED) {
            some.iter().try_for_each(|task| self.wanted.insert(task.tid, 0, 0)).map_err(io::Error::other)?;
            let outcome = self.read_wanted(name, take);
            // The program removes those that it meets.
            let gone: Vec<u32> = self.wanted.keys().flatten().collect();
            gone.iter().for_each(|tid| drop(self.wanted.remove(tid)));
            outcome?;
        }
        Ok(())
    }

    fn read_wanted(&mut self, name: &str, take: &mut impl FnMut(Stamp, Sample<&[u8]>)) -> io::Result<()> {
        let iterator = program::<Iter>(&mut self.object, name).map_err(io::Error::other)?;
        let link = iterator.attach().and_then(|id| iterator.take_link(id)).map_err(io::Error::other)?;
        let mut file = link.into_file().map_err(io::Error::other)?;
        let (mut snapshot, mut pending_copy, mut room) = ([0; SNAPSHOT_SIZE], PendingCopy::default(), Vec::new());
        loop {
            let outcome = file.read_exact(&mut snapshot);
            while let Some(message) = self.copies.next() {
                Message::of(&message).iter().for_each(|message| pending_copy.add(ANY_THREAD, message));
            }
            match outcome {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
                outcome => outcome?,
            }
            if let Some((stamp, Record::Sample(sample))) = parse_report(&snapshot, &mut room) {
                take(stamp, Sample { copy: pending_copy.take(Some(ANY_THREAD)), ..sample });
            }
        }
    }
}

fn reader_for(runtime: u8) -> String {
    format!("read_sleeper_{runtime}")
}

/// Gives the name back.
fn load_iterator(object: &mut Ebpf, name: String, btf: &Btf) -> Result<String, BpfObstacle> {
    let iterator = program::<Iter>(object, &name)?;
    with_locked_memory(|| iterator.load("task", btf))?;
    Ok(name)
}
