//! The stacks of threads that are on no CPU, which no event would report: by BPF, or else by way of `/proc`.

use foldhash::HashMap;
use prof_pipeline::files::Mapping;
use prof_pipeline::records::{ExistingProcess, Facts, Sample, Scheduling, Stamp, Task};
use prof_symbols::KernelNames;

use super::bpf::TaskReader;
use crate::process::thread;
use crate::{BpfObstacle, machine};

/// Where the stack ends is not known, and reading it brings its pages in.
const DUMP_SIZE: usize = 128 << 10;

pub(crate) struct Sleepers {
    reader: Result<TaskReader, BpfObstacle>,
    has_met_interpreter: bool,
    /// `/proc` gives the kernel's frames by name.
    kernel: Option<Option<KernelNames>>,
    functions: HashMap<String, Option<u64>>,
}

/// What BPF gives of a thread where it cannot read its stack.
struct Registers {
    facts: Facts,
    all: Vec<u8>,
}

impl Registers {
    fn is_of_wait(&self, switches_now: u64) -> bool {
        matches!(self.facts.scheduling, Some(Scheduling::OffCpu { switches, .. }) if switches == switches_now)
    }
}

impl Sleepers {
    pub(crate) fn new() -> Self {
        Self { reader: TaskReader::load(), has_met_interpreter: false, kernel: None, functions: HashMap::default() }
    }

    /// Why stacks are read by way of `/proc`.
    pub(crate) fn obstacle(&self) -> Option<&BpfObstacle> {
        self.reader.as_ref().map_or_else(Some, |reader| reader.obstacle_to_stacks.as_ref())
    }

    /// Whether going without BPF loses nothing but the roots of very deep stacks.
    pub(crate) fn proc_will_do(&self) -> bool {
        self.reader.is_ok() && !self.has_met_interpreter
    }

    /// Has the frames of these processes' interpreters read too.
    pub(crate) fn learn_interpreters(&mut self, processes: &[ExistingProcess<Mapping>]) {
        let Ok(reader) = &mut self.reader else { return };
        let mut builds = super::runtimes::Builds::default();
        for process in processes {
            let layout = process.regions.iter().find_map(|region| builds.layout_in(region));
            self.has_met_interpreter |= layout.is_some();
            layout.into_iter().for_each(|layout| reader.set_runtime(process.pid, layout));
        }
    }

    /// Leaves out the threads that ran meanwhile, and those that are closed to us.
    pub(crate) fn read(&mut self, tasks: &[Task], mut take: impl FnMut(Stamp, Sample<&[u8]>)) {
        let mut known = HashMap::default();
        if let Ok(reader) = &mut self.reader {
            if reader.obstacle_to_stacks.is_some() {
                // Without them, `/proc` still gives two.
                let _ = reader.read(tasks, |stamp, Sample { facts, registers, .. }| {
                    known.insert(stamp.task.tid, Registers { facts, all: registers.to_vec() });
                });
            } else if reader.read(tasks, &mut take).is_ok() {
                return;
            }
        }
        let mut dump = vec![0; DUMP_SIZE];
        tasks.iter().for_each(|&task| _ = self.read_by_proc(task, known.get(&task.tid), &mut dump, &mut take));
    }

    fn read_by_proc(
        &mut self,
        task: Task,
        known: Option<&Registers>,
        dump: &mut [u8],
        take: impl FnOnce(Stamp, Sample<&[u8]>),
    ) -> Option<()> {
        let is_waiting = |status: &thread::Status| !matches!(status.state, 'R' | 'Z' | 'X');
        let (switches, time) = (thread::status(task).filter(is_waiting)?.switches, machine::now());
        let entry = thread::entry(task)?;
        let registers = [entry.sp, entry.pc].map(u64::to_ne_bytes);
        let stack = thread::read_memory(task, entry.sp, dump);
        let frames = thread::kernel_stack(task).into_iter();
        let addresses = frames.filter_map(|(function, offset)| self.address_of(function)?.checked_add(offset));
        let kernel_chain: Vec<u8> = addresses.flat_map(u64::to_ne_bytes).collect();
        thread::status(task).filter(|status| is_waiting(status) && status.switches == switches)?;
        let facts = Facts {
            dump_is_full: stack.len() == DUMP_SIZE,
            at_switch: true,
            scheduling: Some(Scheduling::OffCpu { is_runnable: false, switches, exit_word: 0 }),
            has_only_sp_and_pc: true,
            ..Facts::default()
        };
        let (facts, registers) = match known.filter(|known| known.is_of_wait(switches)) {
            Some(known) => (Facts { dump_is_full: facts.dump_is_full, ..known.facts }, &known.all[..]),
            None if entry.pc == 0 => (facts, &[][..]),
            None => (facts, registers.as_flattened()),
        };
        let sample =
            Sample { facts, kernel_chain: &kernel_chain[..], user_chain: &[], registers, stack, copy: &[], raw: &[] };
        take(Stamp { time, task, ..Stamp::default() }, sample);
        Some(())
    }

    fn address_of(&mut self, function: String) -> Option<u64> {
        let kernel = self.kernel.get_or_insert_with(|| KernelNames::load().ok()).as_ref()?;
        *self.functions.entry(function).or_insert_with_key(|function| kernel.address_of(function))
    }
}
