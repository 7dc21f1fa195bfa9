//! The tasks that are on no thread, or else the notice that there are some.

use foldhash::{HashMap, HashSet};
use prof_model::Profile;
use prof_pipeline::Pipeline;
use prof_pipeline::files::Mapping;
use prof_pipeline::records::{ExistingProcess, Task};
use prof_runtimes::{Signs, TaskList, Unlisted};

use super::memory::OpenMemory;
use super::{DumpedThread, ThreadState};

/// The tasks of one kind in one process. A task's thread has the id that prof knows it by.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpedTasks {
    pub pid: u32,
    pub process: String,
    pub list: TaskList,
}

/// A process of which all threads are dumped.
pub(super) struct WholeProcess {
    holder: Task,
    name: String,
    file_names: Vec<String>,
    lists: Vec<TaskList>,
}

impl WholeProcess {
    pub(super) fn of(process: &ExistingProcess<Mapping>) -> Self {
        let files = process.regions.iter().filter_map(|mapping| mapping.region.path.file_name());
        Self {
            holder: Task { pid: process.pid, tid: process.holder },
            name: process.threads.first().map(|(_, name)| name.clone()).unwrap_or_default(),
            file_names: files.map(|name| name.to_string_lossy().into_owned()).collect(),
            lists: Vec::new(),
        }
    }

    pub(super) fn read(&mut self, pipeline: &mut Pipeline, states: &HashMap<u32, ThreadState>) {
        let memory = OpenMemory::of(self.holder);
        self.lists = pipeline.list_tasks(self.holder, &memory);
        for list in &mut self.lists {
            let own = states.values().filter(|seen| seen.task.pid == self.holder.pid);
            let ids: HashMap<u32, u32> = own.map(|seen| (seen.status.inner_tid, seen.task.tid)).collect();
            list.tasks.iter_mut().for_each(|task| task.thread = task.thread.and_then(|id| ids.get(&id).copied()));
        }
    }

    /// Adds the kinds of which there are only signs. `threads` are those of all processes, in order.
    pub(super) fn finish(mut self, threads: &[DumpedThread], profile: &Profile) -> impl Iterator<Item = DumpedTasks> {
        let pid = self.holder.pid;
        let own = &threads[threads.partition_point(|it| it.pid < pid)..threads.partition_point(|it| it.pid <= pid)];
        let stacks: HashSet<_> = own.iter().filter_map(|thread| profile.samples.get(thread.sample?)?.stack).collect();
        let frames = stacks.into_iter().flat_map(|stack| profile.frames_from_leaf(Some(stack)));
        let signs = Signs {
            files: self.file_names.iter().map(String::as_str).collect(),
            threads: own.iter().map(|thread| thread.name.as_str()).collect(),
            functions: frames.flat_map(|frame| profile.calls(frame)).map(|call| call.name).collect(),
        };
        for kind in signs.kinds() {
            if self.lists.iter().all(|list| list.kind != kind) {
                self.lists.push(TaskList::unlisted(kind, Unlisted::Kind));
            }
        }
        let name = self.name;
        self.lists.into_iter().map(move |list| DumpedTasks { pid, process: name.clone(), list })
    }
}
