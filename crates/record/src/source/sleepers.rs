//! The stacks of threads that are on no CPU, which no event would report: by BPF, or else by way of `/proc`.

use foldhash::HashMap;
use prof_symbols::KernelNames;

use super::bpf::TaskReader;
use crate::process::{Mapping, thread};
use crate::records::{Facts, Found, Pose, Sample, Stamp, Task};
use crate::{BpfObstacle, interpreter, machine};

/// Where the stack ends is not known, and reading it brings its pages in.
const DUMP_SIZE: usize = 128 << 10;

pub(crate) struct Sleepers {
    reader: Result<TaskReader, BpfObstacle>,
    /// `/proc` gives the kernel's frames by name.
    kernel: Option<Option<KernelNames>>,
    functions: HashMap<String, Option<u64>>,
}

impl Sleepers {
    pub(crate) fn new() -> Self {
        Self { reader: TaskReader::load(), kernel: None, functions: HashMap::default() }
    }

    pub(crate) fn obstacle(&self) -> Option<&BpfObstacle> {
        self.reader.as_ref().err()
    }

    /// Has the frames of these processes' interpreters read too.
    pub(crate) fn learn_interpreters(&mut self, processes: &[Found<Mapping>]) {
        let Ok(reader) = &mut self.reader else { return };
        for process in processes {
            let layout = process.regions.iter().find_map(interpreter::cpython_in);
            layout.into_iter().for_each(|layout| reader.set_cpython(process.pid, layout));
        }
    }

    /// Leaves out the threads that ran meanwhile, and those that are closed to us.
    pub(crate) fn read(&mut self, tasks: &[Task], mut take: impl FnMut(Stamp, Sample<&[u8]>)) {
        if !self.reader.as_mut().is_ok_and(|reader| reader.read(tasks, &mut take).is_ok()) {
            let mut dump = vec![0; DUMP_SIZE];
            tasks.iter().for_each(|&task| _ = self.read_by_proc(task, &mut dump, &mut take));
        }
    }

    fn read_by_proc(&mut self, task: Task, dump: &mut [u8], take: impl FnOnce(Stamp, Sample<&[u8]>)) -> Option<()> {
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
            pose: Some(Pose::Away { is_runnable: false, switches, exit_word: 0 }),
            has_only_sp_and_pc: true,
            ..Facts::default()
        };
        let registers = if entry.pc == 0 { &[] } else { registers.as_flattened() };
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
