//! Makes threads and processes out of the names and ids in headers.

use foldhash::HashMap;
use prof_model::{Process, ProcessId, Profile, StrId, Thread, ThreadId};

use crate::import::text::header::Header;

#[derive(Default)]
pub(super) struct Tasks {
    pub host: Option<StrId>,
    threads: HashMap<(StrId, Option<u32>, Option<u32>), ThreadId>,
    /// The latest process of each pid, and whether its main thread has named it.
    by_pid: HashMap<u32, (ProcessId, bool)>,
    /// Without pids, threads of one name are the best guess at a process.
    by_name: HashMap<StrId, ProcessId>,
}

impl Tasks {
    pub(super) fn thread(&mut self, profile: &mut Profile, header: &Header) -> Option<ThreadId> {
        let name = match (header.comm, header.tid) {
            ("", None) => return None,
            ("", Some(tid)) => profile.intern(&format!(":{tid}")),
            (comm, _) => profile.intern(comm),
        };
        let key = (name, header.pid, header.tid);
        if !self.threads.contains_key(&key) {
            let process = self.process(profile, name, header);
            self.threads.insert(key, profile.add_thread(Thread::new(process, header.tid, name)));
        }
        self.threads.get(&key).copied()
    }

    fn process(&mut self, profile: &mut Profile, name: StrId, header: &Header) -> ProcessId {
        let row = Process { pid: header.pid, name, host: self.host };
        let Some(pid) = header.pid else {
            return *self.by_name.entry(name).or_insert_with(|| profile.add_process(row));
        };
        let (process, named) = self.by_pid.entry(pid).or_insert_with(|| (profile.add_process(row), false));
        if header.tid == Some(pid) {
            // A main thread under a second name is taken to have run another program.
            if std::mem::replace(named, true) {
                *process = profile.add_process(row);
            }
            profile.rename_process(*process, name);
        }
        *process
    }
}
